/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiles CUDA source with NVRTC, which is opened on first use, and keeps the results on disk.
 * Needs no GPU. Safe to use from any thread. */
#pragma once

#include "device/device.h"

/* The entries that were used longest ago go, once the cache has more bytes than this. */
#define GST_GPU_KERNEL_CACHE_LIMIT ((gint64) 128 << 20)

typedef struct {
  const gchar *name, *text;
} GstGpuText;

typedef struct {
  GstGpuText source;
  const GstGpuText *headers; /* up to one with no name */
  GstGpuTarget target;
  gboolean reads_files; /* it includes more than @headers, so no earlier result can be trusted */
} GstGpuJob;

/* Gives a target with which source can be checked where there is no GPU. Fails without NVRTC. */
gboolean gst_gpu_compiler_get_any_target (GstGpuTarget *target);

/* Returns an image for gst_gpu_module_new(), and says whether it @was_cached. An error in the
 * source gives the compiler's messages. */
GBytes *gst_gpu_compile (const GstGpuJob *job, gboolean *was_cached, GError **error);
