/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sink pad of gpucompositor, and where its picture goes. */
#pragma once

#include "gst/gpu/aggregator.h"
#include "process/scene.h"

typedef enum {
  GST_GPU_SIZING_NONE,
  GST_GPU_SIZING_KEEP_ASPECT_RATIO,
} GstGpuSizingPolicy;

/* The pad's properties. */
typedef struct {
  gint xpos, ypos, width, height;
  double alpha;
  GpuOperator op;
  GstGpuSizingPolicy sizing_policy;
  GstGpuMargins crop;
} GstGpuTile;

#define GST_TYPE_GPU_COMPOSITOR_PAD (gst_gpu_compositor_pad_get_type ())
G_DECLARE_FINAL_TYPE (
    GstGpuCompositorPad, gst_gpu_compositor_pad, GST, GPU_COMPOSITOR_PAD, GstGpuVideoAggregatorPad)

struct _GstGpuCompositorPad {
  GstGpuVideoAggregatorPad parent;

  GstGpuTile tile; /* under the object lock */

  /* Only the source pad's thread uses these. */
  gboolean is_refused; /* its frames are left out, and the bus has been told why */
  gboolean is_woven;   /* the bus has been told that its fields are shown together */
};

GstGpuTile gst_gpu_compositor_pad_get_tile (GstGpuCompositorPad *pad);

/* A picture after its crop. */
typedef struct {
  gint width, height;
  double pixel_shape; /* a pixel's width over its height, as a multiple of the canvas's */
} GstGpuPictureSize;

/* Where the properties put a picture, as GStreamer's compositor does. It may be empty. */
GstVideoRectangle gst_gpu_tile_place (
    const GstGpuTile *tile, GstGpuPictureSize picture, gboolean zero_size_is_unscaled);

/* Equal cells, row by row. Their edges and those of their pictures lie on multiples of the unit. */
typedef struct {
  gint n_columns, n_rows;
  gint width, height;
  gint unit_x, unit_y;
} GstGpuGrid;

/* The grid for @count cells, with no size yet. If @n_columns is 0, it is as square as it can be. */
GstGpuGrid gst_gpu_grid_for (guint count, guint n_columns);

/* The largest rectangle with the picture's shape in the middle of cell @index. It may be empty. */
GstVideoRectangle gst_gpu_grid_place (
    const GstGpuGrid *grid, guint index, GstGpuPictureSize picture);
