/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference's colour: encodings, light and grading, each as its standard writes it. */
#include <math.h>

#include "support/layer.h"

#define SDR_WHITE 203

void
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

void
to_rgb (const GstVideoInfo *info, double *v)
{
  const double y = v[0], cb = v[1], cr = v[2];
  double k[3];

  if (GST_VIDEO_INFO_IS_RGB (info))
    return;

  luma_weights (info, k);
  v[0] = y + (2 - 2 * k[0]) * cr;
  v[1] = y - k[2] / k[1] * (2 - 2 * k[2]) * cb - k[0] / k[1] * (2 - 2 * k[0]) * cr;
  v[2] = y + (2 - 2 * k[2]) * cb;
}

void
from_rgb (const GstVideoInfo *info, double *v)
{
  const double red = v[0], blue = v[2];
  double k[3];

  if (GST_VIDEO_INFO_IS_RGB (info))
    return;

  luma_weights (info, k);
  v[0] = k[0] * red + k[1] * v[1] + k[2] * blue;
  v[1] = 0.5 * (blue - v[0]) / (1 - k[2]);
  v[2] = 0.5 * (red - v[0]) / (1 - k[0]);
}

void
unpack_border (const Reference *r, double *rgba)
{
  for (int c = 0; c < 4; c++)
    rgba[c] = (r->border >> (c == 3 ? 24 : 16 - 8 * c) & 255) / 255.0;
}

#define PQ GST_VIDEO_TRANSFER_SMPTE2084
#define HLG GST_VIDEO_TRANSFER_ARIB_STD_B67

static gboolean
is_hdr_change (GstVideoTransferFunction from, GstVideoTransferFunction to)
{
  return from != to && (from == PQ || from == HLG || to == PQ || to == HLG);
}

gboolean
light_changes (const Layer *layer)
{
  const GstVideoColorimetry *in = &layer->reference->in->info.colorimetry;
  const GstVideoColorimetry *out = &layer->reference->out->colorimetry;

  return is_hdr_change (in->transfer, out->transfer) ||
      (layer->settings->gamma_mode && in->transfer != out->transfer) ||
      (layer->settings->primaries_mode && in->primaries != out->primaries);
}

static double
pq_of (double nits)
{
  return gst_video_transfer_function_encode (PQ, nits / 10000);
}

static double
luminance (const double *v)
{
  return 0.2627 * v[0] + 0.678 * v[1] + 0.0593 * v[2];
}

/* To cd/m2. */
static void
decode (GstVideoTransferFunction transfer, gboolean on_display, double *v)
{
  for (int c = 0; c < 3; c++) {
    const double signal = CLAMP (v[c], 0, 1);

    v[c] = on_display && transfer == GST_VIDEO_TRANSFER_BT709
        ? pow (signal, 2.4)
        : gst_video_transfer_function_decode (transfer, signal);
  }

  const double gain = transfer == PQ ? 10000
      : transfer == HLG              ? 1000 * pow (luminance (v), 0.2)
                                     : SDR_WHITE;
  for (int c = 0; c < 3; c++)
    v[c] *= gain;
}

static void
encode (GstVideoTransferFunction transfer, gboolean on_display, double *v)
{
  const double gain = transfer == PQ ? 10000
      : transfer == HLG              ? 1000 * pow (MAX (luminance (v), 1e-12) / 1000, 0.2 / 1.2)
                                     : SDR_WHITE;

  for (int c = 0; c < 3; c++) {
    const double light = CLAMP (v[c] / gain, 0, 1);

    v[c] = on_display && transfer == GST_VIDEO_TRANSFER_BT709
        ? pow (light, 1 / 2.4)
        : gst_video_transfer_function_encode (transfer, light);
  }
}

static double
determinant (const double *a, const double *b, const double *c)
{
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - b[0] * (a[1] * c[2] - a[2] * c[1]) +
      c[0] * (a[1] * b[2] - a[2] * b[1]);
}

/* The cone responses of the three primaries and of the white, each at any brightness. */
static void
get_cones (GstVideoColorPrimaries primaries, double cones[4][3])
{
  static const double bradford[3][3] = { { 0.8951, 0.2664, -0.1614 }, { -0.7502, 1.7135, 0.0367 },
    { 0.0389, -0.0685, 1.0296 } };
  const GstVideoColorPrimariesInfo *p = gst_video_color_primaries_get_info (primaries);
  const gboolean is_xyz = primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTEST428;
  const double x[] = { p->Rx, p->Gx, p->Bx, is_xyz ? 1 / 3.0 : p->Wx };
  const double y[] = { p->Ry, p->Gy, p->By, is_xyz ? 1 / 3.0 : p->Wy };

  for (int i = 0; i < 4; i++)
    for (int k = 0; k < 3; k++)
      cones[i][k] =
          bradford[k][0] * x[i] + bradford[k][1] * y[i] + bradford[k][2] * (1 - x[i] - y[i]);
}

/* How much of primary @c there is in @colour, by Cramer's rule and but for a common factor. */
static double
share (double cones[4][3], int c, const double *colour)
{
  return determinant (
      c == 0 ? colour : cones[0], c == 1 ? colour : cones[1], c == 2 ? colour : cones[2]);
}

static void
convert_primaries (GstVideoColorPrimaries from, GstVideoColorPrimaries to, double *v)
{
  double in[4][3], out[4][3], colour[3] = { 0 };

  get_cones (from, in);
  get_cones (to, out);
  for (int c = 0; c < 3; c++)
    for (int k = 0; k < 3; k++)
      colour[k] += v[c] * share (in, c, in[3]) / determinant (in[0], in[1], in[2]) * in[c][k] *
          out[3][k] / in[3][k];
  for (int c = 0; c < 3; c++)
    v[c] = MAX (share (out, c, colour) / share (out, c, out[3]), 0);
}

/* ITU-R BT.2390, section 5.4, with black at zero. */
static void
map_tones (double source, double target, double *v)
{
  const double largest = MAX (v[0], MAX (v[1], v[2]));
  const double max_lum = pq_of (target) / pq_of (source), ks = 1.5 * max_lum - 0.5;
  const double t = (MIN (pq_of (largest) / pq_of (source), 1) - ks) / (1 - ks);
  const double e2 = (2 * t * t * t - 3 * t * t + 1) * ks + (t * t * t - 2 * t * t + t) * (1 - ks) +
      (-2 * t * t * t + 3 * t * t) * max_lum;

  for (int c = 0; c < 3 && t > 0 && source > target; c++)
    v[c] *= 10000 * gst_video_transfer_function_decode (PQ, e2 * pq_of (source)) / largest;
}

static void
convert_light (const Layer *layer, double *v)
{
  const Reference *r = layer->reference;
  const GstVideoColorimetry *in = &r->in->info.colorimetry, *out = &r->out->colorimetry;
  const gboolean hdr = is_hdr_change (in->transfer, out->transfer);

  decode (in->transfer, hdr, v);
  if (hdr || layer->settings->primaries_mode)
    convert_primaries (in->primaries, out->primaries, v);
  if ((in->transfer == PQ || in->transfer == HLG) && hdr && out->transfer != PQ &&
      layer->settings->tone_mapping)
    map_tones (r->peak ? r->peak : 1000, out->transfer == HLG ? 1000 : SDR_WHITE, v);
  encode (hdr || layer->settings->gamma_mode ? out->transfer : in->transfer, hdr, v);
}

static void
balance (const Layer *layer, double *v)
{
  const GstGpuSettings *s = layer->settings;
  const Reference *r = layer->reference;
  double offset[3], scale[3], code[3];
  GstVideoInfo yuv;

  gst_video_info_set_format (&yuv, GST_VIDEO_FORMAT_AYUV, 1, 1);
  if (GST_VIDEO_INFO_IS_YUV (r->out) || GST_VIDEO_INFO_IS_YUV (&r->in->info))
    yuv.colorimetry = (GST_VIDEO_INFO_IS_YUV (r->out) ? r->out : &r->in->info)->colorimetry;

  from_rgb (&yuv, v);
  for (int c = 0; c < 3; c++) {
    quantisation (&yuv, c, &offset[c], &scale[c]);
    code[c] = offset[c] + scale[c] * v[c] - (c == 0 ? 16 : 128);
  }
  v[0] = (16 + code[0] * s->contrast + 255 * s->brightness - offset[0]) / scale[0];
  v[1] = s->saturation * (code[1] * cos (G_PI * s->hue) + code[2] * sin (G_PI * s->hue)) / scale[1];
  v[2] = s->saturation * (code[2] * cos (G_PI * s->hue) - code[1] * sin (G_PI * s->hue)) / scale[2];
  to_rgb (&yuv, v);
}

/* Walks from the cell's lowest corner to its highest, along the largest fraction first. A curve's
 * cells have one dimension, so each component walks alone there. */
static void
look_up (const GpuTable *table, const GpuFloat4 *entries, gboolean is_cube, double *v)
{
  double fractions[3];
  int corner = 0;

  for (int c = 0, step = 1; c < 3; c++, step *= table->size) {
    const double at = CLAMP (v[c] * table->scale[c] + table->bias[c], 0, 1) * (table->size - 1);
    const int i = MIN ((int) at, table->size - 2);

    fractions[c] = at - i;
    if (!is_cube) {
      v[c] = (1 - fractions[c]) * entries[i].v[c] + fractions[c] * entries[i + 1].v[c];
      step = 0;
    }
    corner += i * step;
  }

  for (int c = 0; c < 3 && is_cube; c++)
    v[c] = entries[corner].v[c];
  for (int n = 0; n < 3 && is_cube; n++) {
    const int axis = fractions[0] >= MAX (fractions[1], fractions[2]) ? 0
        : fractions[1] >= fractions[2]                                ? 1
                                                                      : 2;
    const int next = corner + (int) pow (table->size, axis);

    for (int c = 0; c < 3; c++)
      v[c] += fractions[axis] * ((double) entries[next].v[c] - entries[corner].v[c]);
    fractions[axis] = -1;
    corner = next;
  }
}

void
recolour (const Layer *layer, double *rgba)
{
  const GstGpuSettings *s = layer->settings;
  const GpuFloat4 *entries = s->lut ? g_bytes_get_data (s->lut->entries, NULL) : NULL;

  if (light_changes (layer))
    convert_light (layer, rgba);
  if (s->brightness != 0 || s->contrast != 1 || s->saturation != 1 || s->hue != 0)
    balance (layer, rgba);
  if (entries && s->lut->shape.curves.size > 0)
    look_up (&s->lut->shape.curves, entries, FALSE, rgba);
  if (entries && s->lut->shape.cube.size > 0)
    look_up (&s->lut->shape.cube, entries + s->lut->shape.curves.size, TRUE, rgba);
}
