/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Changes of transfer function and primaries, and tone mapping. Linear light is in units of SDR
 * white, which ITU-R BT.2408 puts at 203 cd/m2. */
#pragma once

#include "args.h"

#define GPU_SDR_WHITE 203.0f
#define GPU_PQ_PEAK (10000 / GPU_SDR_WHITE)
#define GPU_HLG_PEAK (1000 / GPU_SDR_WHITE)
#define GPU_LN_2 0.69314718f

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

  /* BT.2390's curve, in PQ as a share of the source's peak. */
  int maps_tones;
  float source_peak, target_peak;
} GpuLight;

/* SMPTE ST 2084. Its formulas subtract nearly equal numbers and raise to the 79th power, which a
 * float does not survive. So these work with the small difference from one. */
#define GPU_PQ_M1 0.1593017578125f
#define GPU_PQ_M2 78.84375f
#define GPU_PQ_GAP 0.1640625f /* 1 - c1, and c2 - c3 */
#define GPU_PQ_C3 18.6875f

GPU_FUNCTION float
gpu_pq_to_light (float signal)
{
  const float x = gpu_log2 (gpu_max_float (signal, 1e-7f)) * (GPU_LN_2 / GPU_PQ_M2);
  /* 1 - e^x */
  const float q = -x * (1 + x * (0.5f + x * (1 / 6.0f + x * (1 / 24.0f + x * (1 / 120.0f)))));

  return GPU_PQ_PEAK *
      gpu_pow (gpu_divide (gpu_max_float (GPU_PQ_GAP - q, 0), GPU_PQ_GAP + GPU_PQ_C3 * q),
          1 / GPU_PQ_M1);
}

GPU_FUNCTION float
gpu_light_to_pq (float light)
{
  const float y = gpu_pow (gpu_saturate (light * (1 / GPU_PQ_PEAK)), GPU_PQ_M1);
  const float q = GPU_PQ_GAP * (1 - y);
  /* ln (1 - q / (1 + c3 y)) is -2 artanh (z) */
  const float z = gpu_divide (q, 2 + 2 * GPU_PQ_C3 * y - q);

  return gpu_exp2 (-2 * GPU_PQ_M2 / GPU_LN_2 * z * (1 + z * z * (1 / 3.0f + z * z * 0.2f)));
}

/* ITU-R BT.2100, table 5. */
#define GPU_HLG_A 0.17883277f
#define GPU_HLG_B 0.28466892f
#define GPU_HLG_C 0.55991073f

/* HLG's OOTF multiplies a pixel by a power of its luminance. */
GPU_FUNCTION void
gpu_scale_by_luminance (GpuFloat4 *p, float exponent, float gain)
{
  const float luminance = 0.2627f * p->v[0] + 0.678f * p->v[1] + 0.0593f * p->v[2];
  const float factor = gain * gpu_pow (gpu_max_float (luminance, 1e-12f), exponent);

  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    p->v[k] *= factor;
}

GPU_FUNCTION float
gpu_decode (const GpuCurve *curve, float v)
{
  if (curve->kind == GPU_CURVE_PQ)
    return gpu_pq_to_light (v);
  if (curve->kind == GPU_CURVE_HLG)
    return v <= 0.5f
        ? v * v * (1 / 3.0f)
        : (gpu_exp2 ((v - GPU_HLG_C) * (1 / (GPU_HLG_A * GPU_LN_2))) + GPU_HLG_B) * (1 / 12.0f);
  if (curve->kind == GPU_CURVE_LOG)
    return v > 0 ? gpu_exp2 (curve->gamma * (v - 1)) : 0;
  return v < curve->slope * curve->knee
      ? gpu_divide (v, curve->slope)
      : gpu_pow (gpu_divide (v + curve->offset, 1 + curve->offset), curve->gamma);
}

GPU_FUNCTION float
gpu_encode (const GpuCurve *curve, float light)
{
  const float v = gpu_saturate (light);

  if (curve->kind == GPU_CURVE_PQ)
    return gpu_light_to_pq (light);
  if (curve->kind == GPU_CURVE_HLG)
    return v <= 1 / 12.0f ? gpu_sqrt (3 * v)
                          : GPU_HLG_A * GPU_LN_2 * gpu_log2 (12 * v - GPU_HLG_B) + GPU_HLG_C;
  if (curve->kind == GPU_CURVE_LOG)
    return gpu_max_float (1 + gpu_divide (gpu_log2 (v), curve->gamma), 0);
  return v < curve->knee
      ? curve->slope * v
      : (1 + curve->offset) * gpu_pow (v, gpu_divide (1.0f, curve->gamma)) - curve->offset;
}

/* The EETF of ITU-R BT.2390, applied to the largest component so that hues stay. */
GPU_FUNCTION void
gpu_map_tones (const GpuLight *light, GpuFloat4 *p)
{
  const float largest = gpu_max_float (p->v[0], gpu_max_float (p->v[1], p->v[2]));
  const float knee = 1.5f * light->target_peak - 0.5f;
  const float signal = gpu_divide (gpu_light_to_pq (largest), light->source_peak);

  if (signal <= knee)
    return;

  /* With this knee, the standard's Hermite spline is a plain cubic. */
  const float rest = 1 - gpu_saturate (gpu_divide (signal - knee, 1 - knee));
  const float mapped = light->target_peak - (light->target_peak - knee) * rest * rest * rest;
  const float factor = gpu_divide (gpu_pq_to_light (mapped * light->source_peak), largest);

  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    p->v[k] *= factor;
}

GPU_FUNCTION GpuFloat4
gpu_convert_light (const GpuLight *light, GpuFloat4 p)
{
  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    p.v[k] = gpu_decode (&light->from, gpu_saturate (p.v[k]));
  if (light->from.kind == GPU_CURVE_HLG)
    gpu_scale_by_luminance (&p, 0.2f, GPU_HLG_PEAK);

  const float red = p.v[0] - p.v[1], green = p.v[1], blue = p.v[2] - p.v[1];
  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    p.v[k] = gpu_max_float (green + light->gamut[k][0] * red + light->gamut[k][1] * blue, 0);
  if (light->maps_tones)
    gpu_map_tones (light, &p);

  if (light->to.kind == GPU_CURVE_HLG)
    gpu_scale_by_luminance (&p, -1 / 6.0f, gpu_pow (GPU_HLG_PEAK, -5 / 6.0f));
  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    p.v[k] = gpu_encode (&light->to, p.v[k]);
  return p;
}
