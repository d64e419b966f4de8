/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/geometry.h"

GpuTurn
gst_gpu_turn_for (GstVideoOrientationMethod direction)
{
  static const GpuTurn turns[] = {
    [GST_VIDEO_ORIENTATION_90R] = { .flip_y = TRUE, .transpose = TRUE },
    [GST_VIDEO_ORIENTATION_180] = { .flip_x = TRUE, .flip_y = TRUE },
    [GST_VIDEO_ORIENTATION_90L] = { .flip_x = TRUE, .transpose = TRUE },
    [GST_VIDEO_ORIENTATION_HORIZ] = { .flip_x = TRUE },
    [GST_VIDEO_ORIENTATION_VERT] = { .flip_y = TRUE },
    [GST_VIDEO_ORIENTATION_UL_LR] = { .transpose = TRUE },
    [GST_VIDEO_ORIENTATION_UR_LL] = { .flip_x = TRUE, .flip_y = TRUE, .transpose = TRUE },
  };

  return turns[direction < G_N_ELEMENTS (turns) ? direction : GST_VIDEO_ORIENTATION_IDENTITY];
}

gboolean
gst_gpu_turn_is_none (const GpuTurn *turn)
{
  return !turn->flip_x && !turn->flip_y && !turn->transpose;
}

void
gst_gpu_geometry_to_output (const GstGpuGeometry *g, double *x, double *y)
{
  const double across = g->turn.flip_x ? g->from.x + g->from.w - *x : *x - g->from.x;
  const double down = g->turn.flip_y ? g->from.y + g->from.h - *y : *y - g->from.y;

  *x = g->to.x + (g->turn.transpose ? down * g->to.w / g->from.h : across * g->to.w / g->from.w);
  *y = g->to.y + (g->turn.transpose ? across * g->to.h / g->from.w : down * g->to.h / g->from.h);
}

void
gst_gpu_geometry_to_input (const GstGpuGeometry *g, double *x, double *y)
{
  const GpuTurn *turn = &g->turn;
  const GstGpuGeometry back = { g->to, g->from,
    turn->transpose ? (GpuTurn){ turn->flip_y, turn->flip_x, TRUE } : *turn };

  gst_gpu_geometry_to_output (&back, x, y);
}
