/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/reference.h"

#include <math.h>

/* One axis of one component of a frame. */
typedef struct {
  int start, length; /* the picture, in pixels */
  int factor;        /* pixels per sample */
  gboolean cosited;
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

/* A triangle over the input samples first, first + stride ... last. */
typedef struct {
  Axis axis;
  double centre, radius; /* in input pixels */
  int first, last, stride;
} Tent;

static Tent
tent_for (const Axis *in, const Axis *out, int sample, gboolean aliased, gboolean by_field)
{
  const double ratio = (double) in->length / out->length;
  Tent tent = {
    .axis = *in,
    .centre = in->start + (position (out, sample) - out->start) * ratio,
    .first = in->start / in->factor,
    .last = (in->start + in->length - 1) / in->factor,
    .stride = by_field ? 2 : 1,
  };

  tent.radius = tent.stride * MAX (in->factor, out->factor * (aliased ? 1 : ratio));
  if (by_field) {
    tent.first += tent.first % 2 != sample % 2;
    tent.last -= tent.last % 2 != sample % 2;
  }

  /* Skip what lies far outside the triangle, always keeping one sample. */
  const int reach = (int) (tent.radius / in->factor) + 2 * tent.stride;
  const int middle = (int) (tent.centre / in->factor);
  tent.first += MAX (MIN (middle - reach, tent.last) - tent.first, 0) / tent.stride * tent.stride;
  tent.last = CLAMP (middle + reach, tent.first, tent.last);
  return tent;
}

static double
weight (const Tent *tent, int sample)
{
  const double distance = fabs (position (&tent->axis, sample) - tent->centre) / tent->radius;

  /* Far beyond the last sample nothing has weight, and the tail then picks the nearest. */
  return distance < 1 ? 1 - distance : 1e-30 * exp (-20 * MIN (distance, 8));
}

/* Input component @k where output component @c has its sample (@x, @y). */
static double
resample (const Reference *r, int k, int c, int x, int y)
{
  const Axis in_x = axis_of (&r->in->info, r->from, k, FALSE);
  const Axis in_y = axis_of (&r->in->info, r->from, k, TRUE);
  const Axis out_x = axis_of (r->out, r->to, c, FALSE);
  const Axis out_y = axis_of (r->out, r->to, c, TRUE);
  const Tent across = tent_for (&in_x, &out_x, x, r->aliased, FALSE);
  const Tent down = tent_for (&in_y, &out_y, y, r->aliased, r->interlaced);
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
