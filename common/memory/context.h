/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The private side of GstGpuContext. Safe to use from any thread. */
#pragma once

#include "device/link.h"
#include "gst/gpu/gpu.h"
#include "memory/staging.h"

/* $GST_GPU_DEVICE, else "auto". */
const gchar *gst_gpu_default_device (void);

/* Returns the context of the device called @name, opening the device if nobody has it open. */
GstGpuContext *gst_gpu_context_get (const gchar *name, GError **error);

/* That of the first GPU, or else that of the CPU. Then @no_gpu says why. */
GstGpuContext *gst_gpu_context_get_best (GError **no_gpu, GError **error);

GstGpuDevice *gst_gpu_context_get_device (GstGpuContext *self);
GstGpuStaging *gst_gpu_context_get_staging (GstGpuContext *self);

GstGpuLink *gst_gpu_context_get_link (GstGpuContext *self, gboolean to_host);

/* A queue for occasional copies that the caller waits for. */
GstGpuQueue *gst_gpu_context_get_queue (GstGpuContext *self);

/* Returns a GstContext that selects the device. */
GstContext *gst_gpu_context_to_selector (GstGpuContext *self, gboolean persistent);

/* Returns a reference, or NULL if @selector holds no context. */
GstGpuContext *gst_gpu_context_from_selector (const GstContext *selector);
