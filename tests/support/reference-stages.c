/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference's stages that read a pixel's neighbours. */
#include <math.h>
#include <stdlib.h>

#include "support/layer.h"

static int
reflect (int i, int length)
{
  while (length > 1 && (i < 0 || i >= length))
    i = i < 0 ? -i : 2 * length - 2 - i;
  return length > 1 ? i : 0;
}

static char
colour_at (const Layer *mosaic, int x, int y)
{
  return mosaic->reference->bayer[(mosaic->picture.y + y) % 2 * 2 + (mosaic->picture.x + x) % 2];
}

static double
mosaic_at (const Layer *mosaic, int x, int y)
{
  const Reference *r = mosaic->reference;
  const int most = r->bayer[4] ? (1 << strtol (r->bayer + 4, NULL, 10)) - 1 : 255;
  const double black = mosaic->settings->framing.black_level;
  const double white =
      mosaic->settings->framing.white_level ? mosaic->settings->framing.white_level : (double) most;

  x = reflect (x, mosaic->picture.w);
  y = reflect (y, mosaic->picture.h);
  const char colour = colour_at (mosaic, x, y);
  const int code = picture_at (r->in, 0, mosaic->picture.x + x, mosaic->picture.y + y) & most;
  const double gain = mosaic->settings->white_balance[colour == 'r' ? 0 : colour == 'g' ? 1 : 2];
  return CLAMP (gain * (code - black) / (white - black), 0, 1);
}

/* A quarter of each filter in figure 2 of Malvar, He and Cutler, from the centre outwards. */
void
stage_demosaic (const Layer *layer, int x, int y, double *rgba)
{
  static const double same[3][3] = { { 8 } };
  static const double green[3][3] = { { 4, 2, -1 }, { 2 }, { -1 } };
  static const double beside[3][3] = { { 5, 4, -1 }, { 0, -1 }, { 0.5 } };
  static const double above[3][3] = { { 5, 0, 0.5 }, { 4, -1 }, { -1 } };
  static const double opposite[3][3] = { { 6, 0, -1.5 }, { 0, 2 }, { -1.5 } };
  const Layer *mosaic = layer->below;

  for (int c = 0; c < 3; c++) {
    const char wanted = "rgb"[c];
    const double (*filter)[3] = colour_at (mosaic, x, y) == wanted ? same
        : wanted == 'g'                                            ? green
        : colour_at (mosaic, x + 1, y) == wanted                   ? beside
        : colour_at (mosaic, x, y + 1) == wanted                   ? above
                                                                   : opposite;

    rgba[c] = 0;
    for (int j = -2; j <= 2; j++)
      for (int i = -2; i <= 2; i++)
        rgba[c] += filter[abs (j)][abs (i)] / 8 * mosaic_at (mosaic, x + i, y + j);
  }
  rgba[3] = 1;
}

/* The lower of the two samples around pixel position @at, and the weight of the one @stride above.
 */
static int
find_sample (double at, int start, int length, int sub, gboolean cosited, int stride, int parity,
    double *weight)
{
  const int factor = 1 << sub;
  int first = start / factor, last = (start + length - 1) / factor;

  first += first % stride != parity;
  last -= last % stride != parity;
  const double sample =
      CLAMP ((start + at - (cosited ? 0 : (factor - 1) / 2.0)) / factor, first, last);
  const int lower = first + (int) ((sample - first) / stride) * stride;
  *weight = (sample - lower) / stride;
  return lower;
}

static void
sample_at (const Layer *in, double x, double y, int field, double *rgba)
{
  const GstVideoFormatInfo *format = in->info.finfo;
  const int stride = in->reference->interlaced ? 2 : 1;

  for (int k = 0; k < 4; k++) {
    double across, down;

    rgba[k] = k == 3 && format->n_components < 4;
    if (k >= (int) format->n_components)
      continue;

    const int left = find_sample (x, in->picture.x, in->picture.w, (int) format->w_sub[k],
        in->info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED, 1, 0, &across);
    const int top = find_sample (y, in->picture.y, in->picture.h, (int) format->h_sub[k],
        in->info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED, stride, field % stride, &down);
    for (int i = 0; i < 4; i++) {
      const double weight = (i % 2 ? across : 1 - across) * (i / 2 ? down : 1 - down);

      rgba[k] += weight == 0 ? 0 : weight * layer_at (in, k, left + i % 2, top + i / 2 * stride);
    }
  }
  to_rgb (&in->info, rgba);
}

static double
coverage (const GstVideoRectangle *picture, double x, double y)
{
  return isfinite (x + y)
      ? CLAMP (MIN (x + 1, picture->w - x), 0, 1) * CLAMP (MIN (y + 1, picture->h - y), 0, 1)
      : 0;
}

/* Solves the two equations that say where the matrix takes a point. */
static void
undo_perspective (const double *m, double *x, double *y)
{
  const double a = m[0] - *x * m[6], b = m[1] - *x * m[7], p = *x * m[8] - m[2];
  const double c = m[3] - *y * m[6], d = m[4] - *y * m[7], q = *y * m[8] - m[5];

  *x = (p * d - b * q) / (a * d - b * c);
  *y = (a * q - p * c) / (a * d - b * c);
}

static void
distort (const double *lens, double *x, double *y)
{
  const double u = (*x - lens[2]) / lens[0], v = (*y - lens[3]) / lens[1], r = hypot (u, v);
  const double radial = (1 + lens[4] * pow (r, 2) + lens[5] * pow (r, 4) + lens[8] * pow (r, 6)) /
      (1 + lens[9] * pow (r, 2) + lens[10] * pow (r, 4) + lens[11] * pow (r, 6));

  *x = lens[2] + lens[0] * (u * radial + 2 * lens[6] * u * v + lens[7] * (r * r + 2 * u * u));
  *y = lens[3] + lens[1] * (v * radial + lens[6] * (r * r + 2 * v * v) + 2 * lens[7] * u * v);
  *x += lens[0] * (lens[12] * pow (r, 2) + lens[13] * pow (r, 4));
  *y += lens[1] * (lens[14] * pow (r, 2) + lens[15] * pow (r, 4));
}

static void
distort_fisheye (const double *lens, double *x, double *y)
{
  const double u = (*x - lens[2]) / lens[0], v = (*y - lens[3]) / lens[1];
  const double angle = atan (hypot (u, v)), bearing = atan2 (v, u);
  double radius = angle;

  for (int i = 0; i < 4; i++)
    radius += lens[4 + i] * pow (angle, 3 + 2 * i);
  *x = lens[2] + lens[0] * radius * cos (bearing);
  *y = lens[3] + lens[1] * radius * sin (bearing);
}

void
stage_warp (const Layer *layer, int x, int y, double *rgba)
{
  const GstGpuSettings *s = layer->settings;
  const GstVideoRectangle *picture = &layer->below->picture;
  const gsize entry = 2 * ((gsize) y * layer->picture.w + x);
  double u = s->framing.remap ? gst_gpu_array_get (s->framing.remap, entry) : x;
  double v = s->framing.remap ? gst_gpu_array_get (s->framing.remap, entry + 1) : y;
  double inside[4];

  if (s->perspective[8] != 0 && coverage (picture, u, v) > 0)
    undo_perspective (s->perspective, &u, &v);
  if (s->fisheye[0] != 0 && coverage (picture, u, v) > 0)
    distort_fisheye (s->fisheye, &u, &v);
  if (s->undistort[0] != 0 && coverage (picture, u, v) > 0)
    distort (s->undistort, &u, &v);

  unpack_border (layer->reference, rgba);
  for (int c = 0; c < 3 && s->premultiply; c++)
    rgba[c] *= rgba[3];
  if (coverage (picture, u, v) == 0)
    return;

  sample_at (layer->below, u, v, picture->y + y, inside);
  for (int c = 0; c < 4; c++)
    rgba[c] += coverage (picture, u, v) * (inside[c] - rgba[c]);
}

/* A Gaussian mean within @reach pixels, of the rows in the pixel's own field. A @colour_sigma other
 * than 0 makes it bilateral. */
static void
smooth (
    const Layer *in, int x, int y, double sigma, double reach, double colour_sigma, double *rgba)
{
  const int stride = in->reference->interlaced ? 2 : 1;
  const int across = (int) ceil (reach), down = (int) ceil (colour_sigma ? reach : reach / stride);
  const int first = y % stride, last = first + (in->picture.h - 1 - first) / stride * stride;
  double sums[4] = { 0 }, total = 0;

  for (int j = -down * stride; j <= down * stride; j += stride) {
    for (int i = -across; i <= across; i++) {
      double p[4], difference = 0;

      for (int c = 0; c < 4; c++)
        p[c] = layer_at (in, c, CLAMP (x + i, 0, in->picture.w - 1), CLAMP (y + j, first, last));
      for (int c = 0; c < 3 && colour_sigma; c++)
        difference += pow ((p[c] - layer_at (in, c, x, y)) / colour_sigma, 2) / 3;

      const double weight = exp (-((i * i + j * j) / (sigma * sigma) + difference) / 2);
      for (int c = 0; c < 4; c++)
        sums[c] += weight * p[c];
      total += weight;
    }
  }
  for (int c = 0; c < 4; c++)
    rgba[c] = sums[c] / total;
}

void
stage_denoise (const Layer *layer, int x, int y, double *rgba)
{
  smooth (layer->below, x, y, 1.5, 2, layer->settings->denoise / 10, rgba);
}

void
stage_blur (const Layer *layer, int x, int y, double *rgba)
{
  smooth (layer->below, x, y, layer->settings->blur, 3 * layer->settings->blur, 0, rgba);
}

void
stage_sharpen (const Layer *layer, int x, int y, double *rgba)
{
  smooth (layer->below, x, y, 1, 3, 0, rgba);
  for (int c = 0; c < 4; c++) {
    const double original = layer_at (layer->below, c, x, y);

    rgba[c] = original + layer->settings->sharpen * (original - rgba[c]);
  }
}
