/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a frame's pixels go, for whatever has to follow them. */
#pragma once

#include <gst/video/video.h>

#include "kernels/map.h"
#include "process/parsers/npy.h"

typedef struct {
  gint width, height; /* of the warped picture; 0 if there is no warp */
  GpuWarp maths;
  const GstGpuArray *remap;
} GstGpuWarp;

/* The rectangle @from of the input is warped, turned, and stretched over @to of the output. */
typedef struct {
  GstVideoRectangle from, to;
  GpuTurn turn;
  GstGpuWarp warp;
} GstGpuGeometry;

/* Any @direction that names no turn gives none. */
GpuTurn gst_gpu_turn_for (GstVideoOrientationMethod direction);

gboolean gst_gpu_turn_is_none (const GpuTurn *turn);

/* Whether the picture is only moved and stretched. */
gboolean gst_gpu_geometry_is_upright (const GstGpuGeometry *geometry);

/* Positions have the first pixel's centre at 0.5. */
void gst_gpu_geometry_to_input (const GstGpuGeometry *geometry, double *x, double *y);

/* Turns a box in the input, given as left, top, right and bottom, into the upright box around it in
 * the output. After a warp that is cut to the picture, and the result says whether any is left. */
gboolean gst_gpu_geometry_move_box (const GstGpuGeometry *geometry, double box[4]);

/* The same in whole pixels. The result is empty if nothing is left. */
GstVideoRectangle gst_gpu_geometry_move_rectangle (
    const GstGpuGeometry *geometry, double x, double y, double width, double height);
