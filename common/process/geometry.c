/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/geometry.h"

#include <math.h>

/* Points along each side: of a box, and of the grid where the search for a point starts. */
#define BOX_POINTS 5
#define GRID_POINTS 9
#define MOST_MOVES 200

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

gboolean
gst_gpu_geometry_is_upright (const GstGpuGeometry *geometry)
{
  return gst_gpu_turn_is_none (&geometry->turn) && geometry->warp.width == 0;
}

static void
stretch (const GstVideoRectangle *from, const GstVideoRectangle *to, const GpuTurn *turn, double *x,
    double *y)
{
  const double across = turn->flip_x ? from->x + from->w - *x : *x - from->x;
  const double down = turn->flip_y ? from->y + from->h - *y : *y - from->y;

  *x = to->x + (turn->transpose ? down * to->w / from->h : across * to->w / from->w);
  *y = to->y + (turn->transpose ? across * to->h / from->w : down * to->h / from->h);
}

/* One coordinate of the user's map, between its entries. */
static double
read_remap (const GstGpuWarp *warp, double x, double y, int k)
{
  const gint left = CLAMP ((gint) x, 0, MAX (warp->width - 2, 0));
  const gint top = CLAMP ((gint) y, 0, MAX (warp->height - 2, 0));
  double sum = 0;

  for (int i = 0; i < 4; i++) {
    const gsize entry = (gsize) MIN (top + i / 2, warp->height - 1) * warp->width +
        MIN (left + i % 2, warp->width - 1);

    sum += (i % 2 ? x - left : 1 - x + left) * (i / 2 ? y - top : 1 - y + top) *
        CLAMP (gst_gpu_array_get (warp->remap, 2 * entry + k), -G_MAXFLOAT, G_MAXFLOAT);
  }
  return sum;
}

/* From the warped picture to the input. */
static void
warp_back (const GstGpuGeometry *g, double *x, double *y)
{
  const double u = CLAMP (*x, 0, g->warp.width) - 0.5, v = CLAMP (*y, 0, g->warp.height) - 0.5;

  *x = g->warp.remap ? read_remap (&g->warp, u, v, 0) : u;
  *y = g->warp.remap ? read_remap (&g->warp, u, v, 1) : v;
  gpu_warp_back (&g->warp.maths, x, y);
  *x = g->from.x + 0.5 + (isfinite (*x) ? *x : -1);
  *y = g->from.y + 0.5 + (isfinite (*y) ? *y : -1);
}

typedef struct {
  double target_x, target_y; /* in the input */
  double x, y, distance;     /* the best so far, in the warped picture */
} Search;

static gboolean
try_point (const GstGpuGeometry *g, Search *search, double x, double y)
{
  double u = x = CLAMP (x, 0, g->warp.width), v = y = CLAMP (y, 0, g->warp.height);

  warp_back (g, &u, &v);
  const double distance = hypot (u - search->target_x, v - search->target_y);
  if (distance >= search->distance)
    return FALSE;

  *search = (Search){
    .target_x = search->target_x, .target_y = search->target_y, .x = x, .y = y, .distance = distance
  };
  return TRUE;
}

/* A warp maps only from the output to the input. So this searches the warped picture for the point
 * whose source is nearest to (@x, @y). */
static void
warp_forward (const GstGpuGeometry *g, double *x, double *y)
{
  Search search = { .target_x = *x, .target_y = *y, .distance = INFINITY };
  double step = MAX (g->warp.width, g->warp.height) / (GRID_POINTS - 1.0);

  for (int j = 0; j < GRID_POINTS; j++)
    for (int i = 0; i < GRID_POINTS; i++)
      try_point (g, &search, i * g->warp.width / (GRID_POINTS - 1.0),
          j * g->warp.height / (GRID_POINTS - 1.0));

  for (int move = 0; move < MOST_MOVES && step > 0.02; move++) {
    if (!try_point (g, &search, search.x + step, search.y) &&
        !try_point (g, &search, search.x - step, search.y) &&
        !try_point (g, &search, search.x, search.y + step) &&
        !try_point (g, &search, search.x, search.y - step))
      step /= 2;
  }
  *x = search.x;
  *y = search.y;
}

/* Returns the rectangle that is turned and stretched, which is the warped picture if there is a
 * warp. */
static GstVideoRectangle
get_picture (const GstGpuGeometry *g)
{
  return g->warp.width > 0 ? (GstVideoRectangle){ .w = g->warp.width, .h = g->warp.height }
                           : g->from;
}

void
gst_gpu_geometry_to_input (const GstGpuGeometry *g, double *x, double *y)
{
  const GstVideoRectangle picture = get_picture (g);
  const GpuTurn back = g->turn.transpose
      ? (GpuTurn){ .flip_x = g->turn.flip_y, .flip_y = g->turn.flip_x, .transpose = TRUE }
      : g->turn;

  stretch (&g->to, &picture, &back, x, y);
  if (g->warp.width > 0)
    warp_back (g, x, y);
}

gboolean
gst_gpu_geometry_move_box (const GstGpuGeometry *g, double box[4])
{
  const GstVideoRectangle picture = get_picture (g);
  const double was[] = { box[0], box[1], box[2], box[3] };
  const int last = g->warp.width > 0 ? BOX_POINTS - 1 : 1;

  box[0] = box[1] = INFINITY;
  box[2] = box[3] = -INFINITY;
  for (int j = 0; j <= last; j++) {
    for (int i = 0; i <= last; i += j % last == 0 ? 1 : last) {
      double x = was[0] + (was[2] - was[0]) * i / last, y = was[1] + (was[3] - was[1]) * j / last;

      if (g->warp.width > 0)
        warp_forward (g, &x, &y);
      stretch (&picture, &g->to, &g->turn, &x, &y);
      box[0] = MIN (box[0], x);
      box[1] = MIN (box[1], y);
      box[2] = MAX (box[2], x);
      box[3] = MAX (box[3], y);
    }
  }

  /* If the warp hides the box, the search has ended on another part of the picture. Mapping the
   * centre back detects that. */
  double x = (box[0] + box[2]) / 2, y = (box[1] + box[3]) / 2;
  gst_gpu_geometry_to_input (g, &x, &y);
  return g->warp.width == 0 || (x >= was[0] && x <= was[2] && y >= was[1] && y <= was[3]);
}

static gint
to_pixel (double position)
{
  return (gint) lround (CLAMP (position, G_MININT / 4.0, G_MAXINT / 4.0));
}

GstVideoRectangle
gst_gpu_geometry_move_rectangle (
    const GstGpuGeometry *g, double x, double y, double width, double height)
{
  double box[] = { x, y, x + width, y + height };

  if (!gst_gpu_geometry_move_box (g, box))
    return (GstVideoRectangle){ 0 };
  return (GstVideoRectangle){
    .x = to_pixel (box[0]),
    .y = to_pixel (box[1]),
    .w = MAX (to_pixel (box[2]) - to_pixel (box[0]), 1),
    .h = MAX (to_pixel (box[3]) - to_pixel (box[1]), 1),
  };
}
