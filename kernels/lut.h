/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Colour look-up tables: a curve for each component, a cube, or the first and then the second. */
#pragma once

#include "args.h"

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
  const float at = gpu_saturate (value * table->scale[k] + table->bias[k]) * (table->size - 1);
  const int entry = gpu_min ((int) at, table->size - 2);

  *fraction = at - entry;
  return entry;
}

/* Interpolates in the tetrahedron around @p, which has the grey axis for an edge. */
GPU_FUNCTION GpuFloat4
gpu_look_up_cube (const GpuTable *cube, const GpuFloat4 *entries, GpuFloat4 p)
{
  const int green = cube->size, blue = green * green, all = 1 + green + blue;
  float r, g, b;

  entries += gpu_find_entry (cube, 0, p.v[0], &r) + gpu_find_entry (cube, 1, p.v[1], &g) * green +
      gpu_find_entry (cube, 2, p.v[2], &b) * blue;

  const float most = gpu_max_float (r, gpu_max_float (g, b));
  const float least = gpu_min_float (r, gpu_min_float (g, b));
  const float middle = gpu_clamp_float (b, gpu_min_float (r, g), gpu_max_float (r, g));
  GpuFloat4 sum = { { 0, 0, 0, 0 } };

  gpu_accumulate (&sum, 1 - most, entries[0]);
  gpu_accumulate (&sum, most - middle, entries[most == r ? 1 : most == g ? green : blue]);
  gpu_accumulate (&sum, middle - least,
      entries[all -
          (least == r          ? 1
                  : least == g ? green
                               : blue)]);
  gpu_accumulate (&sum, least, entries[all]);
  sum.v[GPU_ALPHA] = p.v[GPU_ALPHA];
  return sum;
}

GPU_FUNCTION GpuFloat4
gpu_look_up (const GpuLut *lut, const GpuFloat4 *entries, GpuFloat4 p)
{
  if (lut->curves.size) {
    GPU_UNROLL
    for (int k = 0; k < 3; k++) {
      float fraction;
      const GpuFloat4 *entry = entries + gpu_find_entry (&lut->curves, k, p.v[k], &fraction);

      p.v[k] = entry[0].v[k] + fraction * (entry[1].v[k] - entry[0].v[k]);
    }
  }
  return lut->cube.size ? gpu_look_up_cube (&lut->cube, entries + lut->curves.size, p) : p;
}
