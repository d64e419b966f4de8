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
} GpuLut;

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

/* Interpolates in the tetrahedron around pixel @i, which has the grey axis for an edge. */
GPU_FUNCTION void
gpu_look_up_cube (const GpuTable *cube, const GpuFloat4 *entries, GpuQuad *quad, int i)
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
  const GpuFloat4 e0 = gpu_read_only (entries + corner);
  const GpuFloat4 e1 = gpu_read_only (entries + (corner + first_step));
  const GpuFloat4 e2 = gpu_read_only (entries + (corner + all - last_step));
  const GpuFloat4 e3 = gpu_read_only (entries + (corner + all));

  GPU_UNROLL
  for (int k = 0; k < 3; k++)
    quad->v[k][i] = (1 - most) * e0.v[k] + (most - middle) * e1.v[k] + (middle - least) * e2.v[k] +
        least * e3.v[k];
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
  if (lut->cube.size) {
    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_look_up_cube (&lut->cube, entries + lut->curves.size, &quad, i);
  }
  return quad;
}
