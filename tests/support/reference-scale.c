/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference's resampling: crops, turns, scalers and chroma siting. */
#include <math.h>

#include "support/layer.h"

/* One axis of one component of a frame. */
typedef struct {
  int start, length; /* the picture, in pixels */
  int factor;        /* pixels per sample */
  gboolean cosited;
  gboolean reversed; /* runs against the input axis that it shows */
} Axis;

static Axis
axis_of (const GstVideoInfo *info, GstVideoRectangle picture, int c, gboolean vertical)
{

  if (vertical)
    return (Axis){ picture.y, picture.h, 1 << info->finfo->h_sub[c],
      info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED };
  return (Axis){ picture.x, picture.w, 1 << info->finfo->w_sub[c],
    info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED };
}

static double
position (const Axis *axis, int sample)
{
  return sample * axis->factor + (axis->cosited ? 0.5 : axis->factor / 2.0);
}

/* A filter over the input samples first, first + stride ... last. */
typedef struct {
  Axis axis;
  const char *method;
  double centre, pitch, footprint; /* in input pixels: between input samples, and of the output's */
  int first, last, stride;
} Window;

static gboolean
is (const Window *window, const char *method)
{
  return window->method && g_str_equal (window->method, method);
}

static Window
window_for (const Reference *r, const Axis *in, const Axis *out, int sample, gboolean by_field)
{
  const double ratio = (double) in->length / out->length;
  const double along = position (out, sample) - out->start;
  Window w = {
    .axis = *in,
    .method = ratio == 1 ? NULL : r->method,
    .first = in->start / in->factor,
    .last = (in->start + in->length - 1) / in->factor,
    .stride = by_field ? 2 : 1,
  };

  if (by_field) {
    /* The output's top row is of the same field as the row of the input that it shows. */
    const int top = out->reversed ? in->start + in->length - 1 : in->start;
    const int parity = (sample - out->start + top) & 1;

    w.first += w.first % 2 != parity;
    w.last -= w.last % 2 != parity;
  }
  w.pitch = w.stride * in->factor;
  w.footprint = w.stride * out->factor * (r->aliased && !is (&w, "area") ? 1 : ratio);
  w.centre = CLAMP (in->start + (out->reversed ? out->length - along : along) * ratio,
      position (in, w.first) - w.pitch / 2, position (in, w.last) + w.pitch / 2);

  /* Skip what lies far outside the filter. */
  const int reach =
      (int) ((w.method ? 3 : 1) * MAX (w.pitch, w.footprint) / in->factor) + 2 * w.stride;
  const int middle = (int) (w.centre / in->factor);
  w.first += MAX (middle - reach - w.first, 0) / w.stride * w.stride;
  w.last = MIN (middle + reach, w.last);
  return w;
}

static double
weight (const Window *w, int sample)
{
  const double offset = position (&w->axis, sample) - w->centre;
  const double t = fabs (offset) / MAX (w->pitch, w->footprint);

  /* A tie goes to the earlier sample, if there is one. */
  if (is (w, "nearest"))
    return (offset >= -w->pitch / 2 - 1e-9 && offset < w->pitch / 2 - 1e-9) ||
        (sample == w->first && offset > 0);
  if (is (w, "area"))
    return MAX (0,
        MIN (offset + w->pitch / 2, w->footprint / 2) -
            MAX (offset - w->pitch / 2, -w->footprint / 2));
  if (is (w, "lanczos"))
    return t < 1e-9 ? 1 : (t < 3) * 3 * sin (G_PI * t) * sin (G_PI * t / 3) / pow (G_PI * t, 2);
  if (is (w, "bicubic"))
    return t < 1 ? 1 - t * t * (5 - 3 * t) / 2 : (t < 2) * (1 - t) * (2 - t) * (2 - t) / 2;
  return MAX (0, 1 - t);
}

/* For each direction, the input's corner where the output's first row starts, and whether that row
 * then runs horizontally or vertically through the input. */
static const char *const corners[] = { "tlh", "blv", "brh", "trv", "trh", "blh", "tlv", "brv" };

static double
filter (const Layer *in, int k, const Window *across, const Window *down)
{
  g_autofree double *weights = g_new (double, down->last - down->first + 1);
  double sum = 0, total = 0;

  for (int j = down->first; j <= down->last; j += down->stride)
    weights[j - down->first] = weight (down, j);

  for (int i = across->first; i <= across->last; i++) {
    const double column_weight = weight (across, i);

    for (int j = down->first; j <= down->last && column_weight != 0; j += down->stride) {
      const double w = column_weight * weights[j - down->first];

      sum += w == 0 ? 0 : w * layer_at (in, k, i, j);
      total += w;
    }
  }
  return sum / total;
}

void
resample (const Layer *in, gboolean scaled, const GstVideoInfo *out, GstVideoRectangle to, int c,
    int x, int y, double *rgba)
{
  const Reference *r = in->reference;
  const char *corner = corners[scaled ? r->direction : 0];
  const gboolean sideways = corner[2] == 'v';
  Axis out_x = axis_of (out, to, c, sideways);
  Axis out_y = axis_of (out, to, c, !sideways);

  out_x.reversed = corner[1] == 'r';
  out_y.reversed = corner[0] == 'b';
  for (int k = 0; k < 4; k++) {
    rgba[k] = k == 3;
    if (k >= (int) in->info.finfo->n_components)
      continue;

    const Axis in_x = axis_of (&in->info, in->picture, k, FALSE);
    const Axis in_y = axis_of (&in->info, in->picture, k, TRUE);
    const Window across = window_for (r, &in_x, &out_x, sideways ? y : x, FALSE);
    const Window down = window_for (r, &in_y, &out_y, sideways ? x : y, r->interlaced);
    rgba[k] = filter (in, k, &across, &down);
  }
  to_rgb (&in->info, rgba);
}
