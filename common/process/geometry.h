/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a frame's pixels go, for whatever has to follow them. */
#pragma once

#include <gst/video/video.h>

#include "kernels/args.h"

/* The rectangle @from of the input is turned, and stretched over @to of the output. */
typedef struct {
  GstVideoRectangle from, to;
  GpuTurn turn;
} GstGpuGeometry;

/* Any @direction that names no turn gives none. */
GpuTurn gst_gpu_turn_for (GstVideoOrientationMethod direction);

gboolean gst_gpu_turn_is_none (const GpuTurn *turn);

void gst_gpu_geometry_to_output (const GstGpuGeometry *geometry, double *x, double *y);
void gst_gpu_geometry_to_input (const GstGpuGeometry *geometry, double *x, double *y);
