/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiles CUDA source with NVRTC, which is opened on first use, and keeps the results on disk.
 * Needs no GPU. Safe to use from any thread. */
#pragma once

#include "device/module.h"

typedef struct {
  const gchar *name, *text;
} GstGpuText;

typedef struct {
  GstGpuText source;
  const GstGpuText *headers; /* up to one with no name */
  GstGpuTarget target;
  gboolean reads_files; /* it includes more than @headers, so no earlier result can be trusted */
} GstGpuJob;

/* Returns an image for gst_gpu_module_new(), and says whether it @was_cached. An error in the
 * source gives the compiler's messages. */
GBytes *gst_gpu_compile (const GstGpuJob *job, gboolean *was_cached, GError **error);
