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

/* Fills in the sides that follow the input, unless @in is NULL. */
GstGpuTensorSpec gst_gpu_tensor_spec_with_size (GstGpuTensorSpec spec, const GstVideoInfo *in);

/* Sets the "types" of other/tensors, and the "dimensions" if @spec has both sides. */
void gst_gpu_tensor_describe (const GstGpuTensorSpec *spec, guint n_rows, GstStructure *fields);

/* The output and the settings with which the engine makes one row. @spec has both sides. */
GstGpuFrameInfo gst_gpu_tensor_get_picture (const GstGpuTensorSpec *spec);
GstGpuSettings gst_gpu_tensor_get_settings (const GstGpuTensorSpec *spec);
