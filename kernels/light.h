/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Changes of transfer function and primaries, and tone mapping. Linear light is in units of SDR
 * white, which ITU-R BT.2408 puts at 203 cd/m2. */
#pragma once

#include "job.h"

#define GPU_SDR_WHITE 203.0f
#define GPU_PQ_PEAK (10000 / GPU_SDR_WHITE)
#define GPU_HLG_PEAK (1000 / GPU_SDR_WHITE)
#define GPU_LN_2 0.69314718f
#define GPU_TONE_TERMS 8

enum {
  GPU_CURVE_POWER,
  GPU_CURVE_LOG,
  GPU_CURVE_PQ,
  GPU_CURVE_HLG,
};

/* A power curve is @slope * light below @knee, and above it (1 + @offset) * light^(1 / @gamma) -
 * @offset. A logarithmic one spans @gamma stops. */
typedef struct {
  int kind;
  float gamma, offset, slope, knee;
} GpuCurve;

typedef struct {
  GpuCurve from, to;
  float gamut[3][2]; /* what R - G and B - G add to G, so that grey stays exactly grey */

  /* The tone curve leaves light alone up to @knee, in stops, and ends 1 / @per_stop above it.
   * Between the two, as u goes from 0 to 1, it rises from the knee by u times this polynomial of u.
   */
  int maps_tones;
  float knee, per_stop, tones[GPU_TONE_TERMS];
} GpuLight;

/* Runs a statement for each colour sample of @quad, to which @v points. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FOR_EACH_COLOUR(v, quad) \
  GPU_UNROLL \
  for (int n_ = 0; n_ < 12; n_++) \
    for (float *v = gpu_colour_at (quad, n_), *once_ = v; once_; once_ = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

GPU_FUNCTION float *
gpu_colour_at (GpuQuad *quad, int n)
{
  return &quad->v[n / 4][n % 4];
}

/* SMPTE ST 2084. Its formulas subtract nearly equal numbers and raise to the 79th power, which a
 * float does not survive. So these work with the small difference from one. They take and give the
 * base 2 logarithm of light, as a share of PQ's peak. */
#define GPU_PQ_M1 0.1593017578125f
#define GPU_PQ_M2 78.84375f
#define GPU_PQ_GAP 0.1640625f /* 1 - c1, and c2 - c3 */
#define GPU_PQ_C3 18.6875f

GPU_FUNCTION float
gpu_pq_to_stops (float signal)
{
  const float x = gpu_log2 (gpu_max_float (signal, 1e-7f)) * (GPU_LN_2 / GPU_PQ_M2);
  /* 1 - e^x */
  const float q = -x * (1 + x * (0.5f + x * (1 / 6.0f + x * (1 / 24.0f + x * (1 / 120.0f)))));

  return gpu_log2 (gpu_saturate (GPU_PQ_GAP - q) * gpu_reciprocal (GPU_PQ_GAP + GPU_PQ_C3 * q)) *
      (1 / GPU_PQ_M1);
}

GPU_FUNCTION float
gpu_stops_to_pq (float stops)
{
  const float y = gpu_exp2 (gpu_min_float (stops, 0) * GPU_PQ_M1);
  const float q = GPU_PQ_GAP * (1 - y);
  /* ln (1 - q / (1 + c3 y)) is -2 artanh (z) */
  const float z = q * gpu_reciprocal (2 + 2 * GPU_PQ_C3 * y - q);

  return gpu_exp2 (-2 * GPU_PQ_M2 / GPU_LN_2 * z * (1 + z * z * (1 / 3.0f + z * z * 0.2f)));
}

GPU_FUNCTION float
gpu_light_to_pq (float light)
{
  return gpu_stops_to_pq (gpu_log2 (light * (1 / GPU_PQ_PEAK)));
}

/* ITU-R BT.2100, table 5. */
#define GPU_HLG_A 0.17883277f
#define GPU_HLG_B 0.28466892f
#define GPU_HLG_C 0.55991073f

/* HLG's OOTF multiplies a pixel by a power of its luminance. */
GPU_FUNCTION void
gpu_scale_by_luminance (GpuQuad *quad, float exponent, float gain)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float luminance =
        0.2627f * quad->v[0][i] + 0.678f * quad->v[1][i] + 0.0593f * quad->v[2][i];
    const float factor = gain * gpu_pow (gpu_max_float (luminance, 1e-12f), exponent);

    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      quad->v[k][i] *= factor;
  }
}

GPU_FUNCTION void
gpu_decode (const GpuCurve *curve, GpuQuad *quad)
{
  GPU_FOR_EACH_COLOUR (v, quad)
    *v = gpu_saturate (*v);

  if (curve->kind == GPU_CURVE_PQ) {
    GPU_FOR_EACH_COLOUR (v, quad)
      *v = GPU_PQ_PEAK * gpu_exp2 (gpu_pq_to_stops (*v));
  } else if (curve->kind == GPU_CURVE_HLG) {
    GPU_FOR_EACH_COLOUR (v, quad) {
      const float high = gpu_exp2 ((*v - GPU_HLG_C) * (1 / (GPU_HLG_A * GPU_LN_2))) + GPU_HLG_B;

      *v = *v <= 0.5f ? *v * *v * (1 / 3.0f) : high * (1 / 12.0f);
    }
    gpu_scale_by_luminance (quad, 0.2f, GPU_HLG_PEAK);
  } else if (curve->kind == GPU_CURVE_LOG) {
    GPU_FOR_EACH_COLOUR (v, quad)
      *v = *v > 0 ? gpu_exp2 (curve->gamma * (*v - 1)) : 0;
  } else {
    const float low_gain = gpu_reciprocal (curve->slope), gain = gpu_reciprocal (1 + curve->offset);

    GPU_FOR_EACH_COLOUR (v, quad) {
      const float high = gpu_pow ((*v + curve->offset) * gain, curve->gamma);

      *v = *v < curve->slope * curve->knee ? *v * low_gain : high;
    }
  }
}

GPU_FUNCTION void
gpu_encode (const GpuCurve *curve, GpuQuad *quad)
{
  const float exponent = gpu_reciprocal (curve->gamma);

  if (curve->kind == GPU_CURVE_PQ) {
    GPU_FOR_EACH_COLOUR (v, quad)
      *v = gpu_light_to_pq (*v);
  } else if (curve->kind == GPU_CURVE_HLG) {
    gpu_scale_by_luminance (quad, -1 / 6.0f, gpu_pow (GPU_HLG_PEAK, -5 / 6.0f));
    GPU_FOR_EACH_COLOUR (v, quad) {
      const float light = gpu_saturate (*v);
      const float high = GPU_HLG_A * GPU_LN_2 * gpu_log2 (12 * light - GPU_HLG_B) + GPU_HLG_C;

      *v = light <= 1 / 12.0f ? gpu_sqrt (3 * light) : high;
    }
  } else if (curve->kind == GPU_CURVE_LOG) {
    GPU_FOR_EACH_COLOUR (v, quad)
      *v = gpu_saturate (1 + gpu_log2 (*v) * exponent);
  } else {
    GPU_FOR_EACH_COLOUR (v, quad) {
      const float light = gpu_saturate (*v);
      const float high = (1 + curve->offset) * gpu_pow (light, exponent) - curve->offset;

      *v = light < curve->knee ? curve->slope * light : high;
    }
  }
}

/* The curve applies to the largest component, so that hues stay. */
GPU_FUNCTION void
gpu_map_tones (const GpuLight *light, GpuQuad *quad)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float largest =
        gpu_max_float (quad->v[0][i], gpu_max_float (quad->v[1][i], quad->v[2][i]));
    const float stops = gpu_max_float (gpu_log2 (largest) - light->knee, 0);
    const float u = gpu_saturate (stops * light->per_stop);
    float sum = light->tones[GPU_TONE_TERMS - 1];

    GPU_UNROLL
    for (int k = GPU_TONE_TERMS - 2; k >= 0; k--)
      sum = sum * u + light->tones[k];

    const float factor = gpu_exp2 (u * sum - stops);
    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      quad->v[k][i] *= factor;
  }
}

GPU_FUNCTION GpuQuad
gpu_convert_light (const GpuLight *light, GpuQuad quad)
{
  gpu_decode (&light->from, &quad);
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float green = quad.v[1][i], red = quad.v[0][i] - green, blue = quad.v[2][i] - green;

    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      quad.v[k][i] =
          gpu_max_float (green + light->gamut[k][0] * red + light->gamut[k][1] * blue, 0);
  }
  if (light->maps_tones)
    gpu_map_tones (light, &quad);
  gpu_encode (&light->to, &quad);
  return quad;
}
