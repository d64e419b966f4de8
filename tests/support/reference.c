/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/reference.h"

#include <math.h>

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
  if (picture.w == 0)
    picture = (GstVideoRectangle){ 0, 0, info->width, info->height };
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

static gboolean
is_inside (const Axis *axis, int sample)
{
  return (sample + 1) * axis->factor > axis->start &&
      sample * axis->factor < axis->start + axis->length;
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
    w.first += w.first % 2 != sample % 2;
    w.last -= w.last % 2 != sample % 2;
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

/* Input component @k where output component @c has its sample (@x, @y). */
static double
resample (const Reference *r, int k, int c, int x, int y)
{
  const Axis in_x = axis_of (&r->in->info, r->from, k, FALSE);
  const Axis in_y = axis_of (&r->in->info, r->from, k, TRUE);
  const char *corner = corners[r->direction];
  const gboolean sideways = corner[2] == 'v';
  Axis out_x = axis_of (r->out, r->to, c, sideways);
  Axis out_y = axis_of (r->out, r->to, c, !sideways);

  out_x.reversed = corner[1] == 'r';
  out_y.reversed = corner[0] == 'b';
  const Window across = window_for (r, &in_x, &out_x, sideways ? y : x, FALSE);
  const Window down = window_for (r, &in_y, &out_y, sideways ? x : y, r->interlaced);
  double sum = 0, total = 0;

  for (int i = across.first; i <= across.last; i++) {
    const double column_weight = weight (&across, i);

    for (int j = down.first; j <= down.last; j += down.stride) {
      const double w = column_weight * weight (&down, j);
      sum += w * picture_at (r->in, k, i, j);
      total += w;
    }
  }
  return sum / total;
}

/* ITU-T H.273, section 8.3: code = offset + scale * value. */
static void
quantisation (const GstVideoInfo *info, int c, double *offset, double *scale)
{
  const int depth = (int) info->finfo->depth[c];
  const gboolean is_chroma = GST_VIDEO_INFO_IS_YUV (info) && (c == 1 || c == 2);

  if (c < 3 && info->colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235) {
    *offset = ldexp (is_chroma ? 128 : 16, depth - 8);
    *scale = ldexp (is_chroma ? 224 : 219, depth - 8);
  } else {
    *offset = is_chroma ? ldexp (1, depth - 1) : 0;
    *scale = ldexp (1, depth) - 1;
  }
}

static void
luma_weights (const GstVideoInfo *info, double k[3])
{
  switch (info->colorimetry.matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT709:
      k[0] = 0.2126, k[2] = 0.0722;
      break;
    case GST_VIDEO_COLOR_MATRIX_BT2020:
      k[0] = 0.2627, k[2] = 0.0593;
      break;
    default:
      k[0] = 0.299, k[2] = 0.114;
  }
  k[1] = 1 - k[0] - k[2];
}

/* The input's value where output component @c has its sample (@x, @y). */
static double
input_value (const Reference *r, int k, int c, int x, int y)
{
  double offset, scale;

  if (k >= r->in->n_components)
    return k == 3 ? 1 : 0;
  quantisation (&r->in->info, k, &offset, &scale);
  return (resample (r, k, c, x, y) - offset) / scale;
}

static double
output_value (const GstVideoInfo *out, int c, const double rgb[3])
{
  double k[3];

  if (GST_VIDEO_INFO_IS_RGB (out))
    return rgb[c];

  luma_weights (out, k);
  const double luma = k[0] * rgb[0] + k[1] * rgb[1] + k[2] * rgb[2];
  if (c == 0)
    return luma;
  return c == 1 ? 0.5 * (rgb[2] - luma) / (1 - k[2]) : 0.5 * (rgb[0] - luma) / (1 - k[0]);
}

static double
picture_value (const Reference *r, int c, int x, int y)
{
  const GstVideoInfo *in = &r->in->info;
  double v[3], k[3];

  if (c == 3 || (GST_VIDEO_INFO_IS_GRAY (r->out) && !GST_VIDEO_INFO_IS_RGB (in)))
    return input_value (r, c, c, x, y);

  for (int i = 0; i < 3; i++)
    v[i] = input_value (r, i, c, x, y);
  if (GST_VIDEO_INFO_IS_RGB (in))
    return output_value (r->out, c, v);

  luma_weights (in, k);
  const double rgb[3] = {
    v[0] + (2 - 2 * k[0]) * v[2],
    v[0] - k[2] / k[1] * (2 - 2 * k[2]) * v[1] - k[0] / k[1] * (2 - 2 * k[0]) * v[2],
    v[0] + (2 - 2 * k[2]) * v[1],
  };
  return output_value (r->out, c, rgb);
}

static double
border_value (const Reference *r, int c)
{
  const double rgb[3] = { (r->border >> 16 & 255) / 255.0, (r->border >> 8 & 255) / 255.0,
    (r->border & 255) / 255.0 };

  return c == 3 ? (r->border >> 24) / 255.0 : output_value (r->out, c, rgb);
}

double
reference_at (const Reference *r, int c, int x, int y)
{
  const Axis across = axis_of (r->out, r->to, c, FALSE);
  const Axis down = axis_of (r->out, r->to, c, TRUE);
  const gboolean inside = is_inside (&across, x) && is_inside (&down, y);
  double offset, scale;

  quantisation (r->out, c, &offset, &scale);
  const double code = offset + scale * (inside ? picture_value (r, c, x, y) : border_value (r, c));
  return CLAMP (code, 0, (1 << r->out->finfo->depth[c]) - 1);
}

Difference
reference_compare (const Reference *reference, const Picture *actual, gsize step)
{
  Difference difference = { 0 };
  gsize count = 0;

  for (int c = 0; c < actual->n_components; c++) {
    for (gsize i = 0; i < (gsize) actual->width[c] * actual->height[c]; i += step, count++) {
      const int x = (int) (i % actual->width[c]);
      const int y = (int) (i / actual->width[c]);
      const double error = picture_at (actual, c, x, y) - reference_at (reference, c, x, y);

      if (!(fabs (error) <= difference.largest))
        difference =
            (Difference){ isnan (error) ? INFINITY : fabs (error), difference.mean, c, x, y };
      difference.mean += error;
    }
  }
  difference.mean /= (double) count;
  return difference;
}
