/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A network's input, as a picture that the engine can make. */
#pragma once

#include "process/graph/plan.h"

typedef enum {
  GST_GPU_TENSOR_NCHW,
  GST_GPU_TENSOR_NHWC,
} GstGpuTensorLayout;

typedef enum {
  GST_GPU_TENSOR_FLOAT32,
  GST_GPU_TENSOR_FLOAT16,
  GST_GPU_TENSOR_UINT8,
} GstGpuTensorType;

typedef enum {
  GST_GPU_CHANNELS_RGB,
  GST_GPU_CHANNELS_BGR,
  GST_GPU_CHANNELS_GRAY,
} GstGpuChannels;

typedef enum {
  GST_GPU_FIT_STRETCH,
  GST_GPU_FIT_LETTERBOX,
  GST_GPU_FIT_CROP,
} GstGpuFit;

/* docs/tensors.md describes each field as a property of gputensor. */
typedef struct {
  guint width, height; /* 0 to follow the input */
  GstGpuTensorLayout layout;
  GstGpuTensorType type;
  GstGpuChannels channels;
  GstGpuFit fit;
  guint pad_value;
  GstGpuScaleMethod scale_method;
  gboolean antialias;
  GstVideoOrientationMethod direction;
  double mean[3], std[3];
} GstGpuTensorSpec;

/* Sets the "types" of other/tensors, and the "dimensions" unless they depend on an @in that is
 * NULL. */
void gst_gpu_tensor_describe (
    const GstGpuTensorSpec *spec, const GstVideoInfo *in, GstStructure *fields);

/* The output and the settings with which the engine makes the tensor from frames of @in. */
GstGpuFrameInfo gst_gpu_tensor_get_picture (const GstGpuTensorSpec *spec, const GstVideoInfo *in);
GstGpuSettings gst_gpu_tensor_get_settings (const GstGpuTensorSpec *spec);
