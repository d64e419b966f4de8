/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The weights that turn one row or column of samples into another. */
#pragma once

#include "process/formats/image.h"
#include "process/graph/graph.h"

/* All that happens to one component along one axis. It has no padding, so it can be a key.
 *
 * The picture of @from is stretched over that of @to. As in Pillow, the filter widens by as much as
 * the picture shrinks, and at an edge the taps that remain are scaled to sum to one. If the picture
 * keeps its length, only chroma can move, and it does so bilinearly whatever the filter. */
typedef struct {
  GstGpuSamples from, to;
  GstGpuScaleFilter filter;
  gboolean is_mirrored;
  gboolean by_field; /* each row is made from rows of its own field */

  /* Whether to go by way of the new picture's pixels, and the Gaussians to apply to those. A sigma
   * of 0 stands for none. */
  gint64 via_pixels;
  double sigmas[2];
} GstGpuAxis;

/* The field of the source that the target's @field comes from. They differ after a flip or a crop
 * that puts an odd row at the top. -1 stands for both. */
gint gst_gpu_axis_get_source_field (const GstGpuAxis *axis, gint field);

typedef struct {
  gint begin, end; /* the inputs of one output */
  guint weights;
} GstGpuWindow;

/* A banded matrix. */
typedef struct {
  GArray *windows; /* one for each output */
  GArray *weights;
} GstGpuTaps;

/* For all samples of the new picture. Inputs count from the frame's edge. */
GstGpuTaps *gst_gpu_taps_new (const GstGpuAxis *axis);

/* For the samples from @begin to @end alone, of an axis that does not go by way of pixels. */
GstGpuTaps *gst_gpu_taps_new_scaled (const GstGpuAxis *axis, gint begin, gint end);

void gst_gpu_taps_free (GstGpuTaps *taps);

#define gst_gpu_taps_get_window(taps, output) \
  (&g_array_index ((taps)->windows, GstGpuWindow, output))

/* Zero outside the output's window, and for what is only rounding. */
double gst_gpu_taps_get (const GstGpuTaps *taps, gint output, gint input);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuTaps, gst_gpu_taps_free)
