/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gputensor and gpubatch share: their properties, and the way from a tensor back to its frame.
 */
#pragma once

#include "base/executor.h"
#include "process/tensor.h"

/* These are under the element's object lock. */
typedef struct {
  GstGpuTensorSpec spec; /* without the two lists */
  GValue mean, std;
} GstGpuTensorProperties;

/* The first property id that is free for the element's own. */
#define GST_GPU_TENSOR_FIRST_FREE_ID (sizeof (GstGpuTensorSpec) + 1)

void gst_gpu_tensor_properties_install (GObjectClass *klass);
void gst_gpu_tensor_properties_init (GstGpuTensorProperties *properties);
void gst_gpu_tensor_properties_clear (GstGpuTensorProperties *properties);

/* The caller of these two holds the lock. */
void gst_gpu_tensor_properties_set (
    GstGpuTensorProperties *properties, guint id, const GValue *value);
void gst_gpu_tensor_properties_get (
    const GstGpuTensorProperties *properties, guint id, GValue *value);

/* Checks the properties as the executor's element starts, and posts what is wrong with them. */
gboolean gst_gpu_tensor_properties_read (
    const GstGpuTensorProperties *properties, GstGpuExecutor *executor, GstGpuTensorSpec *spec);

typedef struct {
  GstGpuGeometry upright;   /* from the frame as it is stored to the whole upright frame */
  GstVideoRectangle region; /* the part of the upright frame that the tensor was made from */
  GstGpuTensorMeta mapping;
} GstGpuPlacement;

/* Where @frame has gone in a tensor that the engine has made with @geometry. That is empty if
 * the tensor shows nothing of the frame. */
GstGpuPlacement gst_gpu_placement_of (const GstGpuFrame *frame, const GstGpuGeometry *geometry);
