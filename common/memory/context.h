/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What all the users of one device in the process share. Safe to use from any thread.
 *
 * Properties: "device" and "model" (read-only strings), "pinned-limit" and "pinned-bytes" (guint64,
 * the second read-only). The last two are process-wide. */
#pragma once

#include <gst/gst.h>

#include "device/link.h"
#include "memory/staging.h"

#define GST_TYPE_GPU_CONTEXT (gst_gpu_context_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuContext, gst_gpu_context, GST, GPU_CONTEXT, GstObject)

/* The type of a GstContext that selects a device. Its field "context" holds the GstGpuContext. */
#define GST_GPU_CONTEXT_TYPE "gst.gpu.context"

/* Returns the context of the device called @name, opening the device if nobody has it open. */
GstGpuContext *gst_gpu_context_get (const gchar *name, GError **error);

GstGpuDevice *gst_gpu_context_get_device (GstGpuContext *self);
GstGpuStaging *gst_gpu_context_get_staging (GstGpuContext *self);

GstGpuLink *gst_gpu_context_get_link (GstGpuContext *self, gboolean to_host);

/* A queue for occasional copies that the caller waits for. */
GstGpuQueue *gst_gpu_context_get_queue (GstGpuContext *self);

void gst_gpu_context_store (GstGpuContext *self, GstContext *selector);

/* Returns a reference, or NULL if @selector holds no context. */
GstGpuContext *gst_gpu_context_from_selector (const GstContext *selector);
