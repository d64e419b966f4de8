/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pixel formats that the engine reads and writes. A format is a row in a table, not a kernel.
 */
#pragma once

#include <glib.h>

#include "kernels/args.h"

typedef enum {
  GST_GPU_MODEL_YUV,
  GST_GPU_MODEL_GREY, /* luma alone */
  GST_GPU_MODEL_RGB,
} GstGpuModel;

typedef struct {
  const gchar *name; /* as in caps, so a row may name a format that this GStreamer lacks */
  GstGpuModel model;
  GpuComponent components[GPU_MAX_COMPONENTS];
} GstGpuFormat;

/* All formats, best first among equals. The list ends with a row that has no name. */
const GstGpuFormat *gst_gpu_formats (void);

/* NULL if there is no such row. */
const GstGpuFormat *gst_gpu_format_find (const gchar *name);

/* The bytes from one pixel to the next if the format has one plane and no subsampling, else 0. */
guint gst_gpu_format_get_pixel_size (const GstGpuFormat *format);
