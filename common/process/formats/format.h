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
  gboolean is_v210; /* the components describe its samples once they are unpacked */
} GstGpuFormat;

/* All formats, best first among equals. The list ends with a row that has no name. */
const GstGpuFormat *gst_gpu_formats (void);

/* NULL if there is no such row. */
const GstGpuFormat *gst_gpu_format_find (const gchar *name);

/* The bytes from one pixel to the next if the format has one plane and no subsampling, else 0. */
guint gst_gpu_format_get_pixel_size (const GstGpuFormat *format);

/* The same for packed 8-bit RGB, which gives 3 or 4, and else 0. */
guint gst_gpu_format_get_rgb_size (const GstGpuFormat *format);

gboolean gst_gpu_format_is_subsampled (const GstGpuFormat *format);

/* What pictures have between two passes. It is in no list. */
const GstGpuFormat *gst_gpu_format_float (void);

/* An 8-bit @format whose codes lie in floats of @size bytes. */
GstGpuFormat gst_gpu_format_widen (const GstGpuFormat *format, int size);

/* For two kinds of four-byte RGB. Gives the byte of @in that each byte of @out takes, or 4 if none,
 * and returns a word with 0xff in those last. */
guint32 gst_gpu_format_match_bytes (const GstGpuFormat *in, const GstGpuFormat *out, int picks[4]);
