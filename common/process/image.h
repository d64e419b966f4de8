/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A picture in memory, as a pass reads or writes it. Private to this folder. */
#pragma once

#include "process/formats/format.h"
#include "process/plan.h"
#include "process/taps.h"

typedef struct {
  const GstGpuFormat *format;
  GstGpuView view;
  gint width, height;
  gint rows[GPU_MAX_PLANES];
  GstVideoChromaSite site;
  guint alignment; /* a power of two that divides the address of every row */
  GstVideoRectangle picture;
  gboolean overflows; /* the picture may be larger than the frame, which shows part of it */
} GstGpuImage;

/* Whether chroma samples lie on luma samples, rather than midway between them. */
gboolean gst_gpu_image_is_cosited (const GstGpuImage *image, gboolean vertically);

/* Whether the picture leaves no room for borders. */
gboolean gst_gpu_image_is_full (const GstGpuImage *image);

gboolean gst_gpu_image_is_float (const GstGpuImage *image);

/* The picture's samples of component @c. A @field of -1 means both. */
GstGpuSamples gst_gpu_image_get_columns (const GstGpuImage *image, int c);
GstGpuSamples gst_gpu_image_get_rows (const GstGpuImage *image, int c, gint field);

GpuReader gst_gpu_image_get_reader (const GstGpuImage *image, gint field);

/* The weights, not normalised, of the four pixels around a subsampled chroma sample along one axis.
 */
void gst_gpu_image_get_chroma_weights (
    const GstGpuImage *image, gboolean vertically, float weights[4]);
