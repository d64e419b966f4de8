/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The bitmaps that gpuoverlay draws: labels, and the rectangles of overlay compositions. Each is
 * made once and keeps its address while it is in use, which is how the engine knows that it has it.
 */
#pragma once

#include <gst/video/video.h>

/* Premultiplied words of 0xAARRGGBB, with no padding. */
typedef struct {
  GBytes *pixels;
  gint width, height;
} GstGpuBitmap;

typedef struct _GstGpuBitmaps GstGpuBitmaps;

/* @element posts the warnings about fonts, and must outlive the result. */
GstGpuBitmaps *gst_gpu_bitmaps_new (GstElement *element);
void gst_gpu_bitmaps_free (GstGpuBitmaps *bitmaps);

/* Forgets what has not been used lately. The bitmaps that the functions below return are valid
 * until the next call. A @font without a size gets one that suits frames of this height. */
void gst_gpu_bitmaps_begin_frame (GstGpuBitmaps *bitmaps, const gchar *font, gint frame_height);

/* One line of plain @text, in black or white. NULL if it is empty, or if there is no Pango. */
const GstGpuBitmap *gst_gpu_bitmaps_get_text (
    GstGpuBitmaps *bitmaps, const gchar *text, gboolean is_white);

/* The pixels of @rectangle at its render size, without its global alpha. NULL, with a warning, if
 * they are too large or cannot be read. */
const GstGpuBitmap *gst_gpu_bitmaps_get_overlay (
    GstGpuBitmaps *bitmaps, GstVideoOverlayRectangle *rectangle);
