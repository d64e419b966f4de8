/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pixel formats that the engine reads and writes. A format is a row in a table, not a kernel.
 */
#pragma once

#include <glib.h>

#include "kernels/job.h"

#define GST_GPU_FLOAT_DEPTH 32

/* Where a component's samples lie. Sample x of a row is the @depth bits above the lowest @shift in
 * the word of @size bytes at @offset + x * @step. */
typedef struct {
  int plane, offset, step, size;
  int depth; /* 0 if the format lacks the component */
  int shift;
  int sub_x, sub_y; /* log2 of the subsampling */
  int big_endian;
} GpuComponent;

typedef enum {
  GST_GPU_MODEL_YUV,
  GST_GPU_MODEL_GREY, /* luma alone */
  GST_GPU_MODEL_RGB,
} GstGpuModel;

typedef struct {
  const gchar *name; /* as in caps, so a row may name a format that this GStreamer lacks */
  GstGpuModel model;
  GpuComponent components[GPU_MAX_COMPONENTS];
  gboolean is_v210; /* the components describe its samples once they are unpacked */
} GstGpuFormat;

/* All formats, best first among equals. The list ends with a row that has no name. */
const GstGpuFormat *gst_gpu_formats (void);

/* NULL if there is no such row. */
const GstGpuFormat *gst_gpu_format_find (const gchar *name);

/* GStreamer 1.22 does not flag the alpha of Y410. */
#define GST_GPU_HAS_ALPHA(video_info) (GST_VIDEO_INFO_N_COMPONENTS (video_info) > GPU_ALPHA)

GpuLayout gst_gpu_format_get_layout (const GstGpuFormat *format);
