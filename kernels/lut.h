/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Colour look-up tables: a curve for each component, a cube, or the first and then the second. */
#pragma once

#include "job.h"

/* A value times @scale plus @bias runs from 0 to 1 across the table. */
typedef struct {
  int size; /* along each side; 0 if there is no such table */
  float scale[3], bias[3];
} GpuTable;

/* The cube's entries follow the curves', with red changing fastest. */
typedef struct {
  GpuTable curves, cube;
  int is_packed; /* the cube's entries are each a GpuWord2 */
} GpuLut;

/* A packed entry has three codes, which span the values from -0.5 to 1.5. The usual cube of 33
 * points then nearly fits into a multiprocessor's cache. */
#define GPU_PACKED_BITS 21
#define GPU_PACKED_LOW (-0.5f)
#define GPU_PACKED_STEP 0x1p-20f

/* The entry at or before @value, and how far it is from there to the next. */
GPU_FUNCTION int
gpu_find_entry (const GpuTable *table, int k, float value, float *fraction)
{
  const float last = (float) (table->size - 1);
  const float at = gpu_saturate (value * table->scale[k] + table->bias[k]) * last;
  const float entry = gpu_min_float (at - 0.5f, last - 1) + GPU_ROUNDER;

  *fraction = at - (entry - GPU_ROUNDER);
  return (int) gpu_float_to_bits (entry) - GPU_ROUNDER_BITS;
}

/* Adds entry @i times @weight to @sum. A packed one counts in codes that are weighed. */
GPU_FUNCTION void
gpu_add_entry (const GpuFloat4 *entries, int is_packed, int i, float weight, float *sum)
{
  if (is_packed) {
    const GpuWord2 words = gpu_read_only ((const GpuWord2 *) entries + i);
    const u32 mask = (1 << GPU_PACKED_BITS) - 1;
    const u32 codes[] = { words.v[0] & mask,
      gpu_funnel (words.v[0], words.v[1], GPU_PACKED_BITS) & mask,
      words.v[1] >> (2 * GPU_PACKED_BITS - 32) };

    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      sum[k] += gpu_weigh_code (weight * GPU_WEIGHT_SCALE, codes[k]);
  } else {
    const GpuFloat4 entry = gpu_read_only (entries + i);

    GPU_UNROLL
    for (int k = 0; k < 3; k++)
      sum[k] += weight * entry.v[k];
  }
}

/* Interpolates in the tetrahedron around pixel @i, which has the grey axis for an edge. */
GPU_FUNCTION void
gpu_look_up_cube (
    const GpuTable *cube, const GpuFloat4 *entries, int is_packed, GpuQuad *quad, int i)
{
  const int green = cube->size, blue = green * green, all = 1 + green + blue;
  float r, g, b;
  const int corner = gpu_find_entry (cube, 0, quad->v[0][i], &r) +
      gpu_find_entry (cube, 1, quad->v[1][i], &g) * green +
      gpu_find_entry (cube, 2, quad->v[2][i], &b) * blue;
  const float most = gpu_max_float (r, gpu_max_float (g, b));
  const float least = gpu_min_float (r, gpu_min_float (g, b));
  const float middle = gpu_clamp_float (b, gpu_min_float (r, g), gpu_max_float (r, g));
  const int first_step = most == r ? 1 : most == g ? green : blue;
  const int last_step = least == r ? 1 : least == g ? green : blue;
  float sum[] = { -0.0f, -0.0f, -0.0f };

  gpu_add_entry (entries, is_packed, corner, 1 - most, sum);
  gpu_add_entry (entries, is_packed, corner + first_step, most - middle, sum);
  gpu_add_entry (entries, is_packed, corner + all - last_step, middle - least, sum);
  gpu_add_entry (entries, is_packed, corner + all, least, sum);
  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    quad->v[k][i] =
        is_packed ? sum[k] * (GPU_PACKED_STEP / GPU_WEIGHED_UNIT) + GPU_PACKED_LOW : sum[k];
}

GPU_FUNCTION GpuQuad
gpu_look_up (const GpuLut *lut, const GpuFloat4 *entries, GpuQuad quad)
{
  if (lut->curves.size) {
    GPU_UNROLL
    for (int n = 0; n < 12; n++) {
      const int k = n / 4;
      float *value = &quad.v[k][n % 4], fraction;
      const GpuFloat4 *entry = entries + gpu_find_entry (&lut->curves, k, *value, &fraction);

      *value = gpu_mix (gpu_read_only (&entry[0].v[k]), gpu_read_only (&entry[1].v[k]), fraction);
    }
  }
  if (lut->is_packed) {
    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_look_up_cube (&lut->cube, entries + lut->curves.size, 1, &quad, i);
  } else if (lut->cube.size) {
    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_look_up_cube (&lut->cube, entries + lut->curves.size, 0, &quad, i);
  }
  return quad;
}
