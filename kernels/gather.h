/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The general kernel for short filters: conversions, crops, turns and enlargements. A thread makes
 * a few rows of one column, and reads their taps straight from the input, whose rows are aligned to
 * four bytes. */
#pragma once

#include "grid.h"

#define GPU_GATHER_ROWS 4
#define GPU_GATHER_WIDTH (2 * GPU_BLOCK_WIDTH)
#define GPU_GATHER_HEIGHT (2 * GPU_GATHER_ROWS * GPU_BLOCK_HEIGHT)

/* What a kernel is compiled for. */
enum {
  GPU_GATHER_SAMPLES, /* any format */
  GPU_GATHER_SHADED,  /* the same, with a shade */
  GPU_GATHER_WORDS,   /* a pixel is two or four bytes, aligned */
  GPU_GATHER_FLOATS,
};

/* Filters input @k into @pixels, at column @x and @rows of the picture. */
GPU_FUNCTION void
gpu_gather_input (
    const GpuGridArgs *args, const GpuGrid *grid, int k, int x, const int *rows, GpuFloat4 *pixels)
{
  const int *tables = args->bound.tables;
  const GpuComponent *in = &args->inputs[k];
  const GpuAxis *across = &grid->x[k], *down = &grid->y[k];
  const u32 start = in->offset + in->shift / 8 + tables[across->first + x] * in->step;
  /* A sample stays where it is in its two bytes, and is scaled down at the end. */
  const int shift = in->shift % 8;
  const u32 mask = 0xffff0000 | ((1u << in->depth) - 1) << shift;
  const float centre = GPU_ROUNDER + (float) (1 << (in->depth + shift - 1));
  const u8 *lines[GPU_GATHER_ROWS];

  GPU_UNROLL
  for (int r = 0; r < GPU_GATHER_ROWS; r++)
    lines[r] = gpu_row (&args->bound.src, in->plane, tables[down->first + rows[r]]);

  GPU_NO_UNROLL
  for (int j = 0; j < down->taps; j++) {
    float sums[GPU_GATHER_ROWS] = { 0 };
    u32 at = start;

    GPU_NO_UNROLL
    for (int i = 0; i < across->taps; i++, at += in->step) {
      const float weight = *gpu_weights (tables, across, i * across->count + x);
      const u32 pick = (in->big_endian ? 0x7601 : 0x7610) + at % 4 * 0x11;

      GPU_UNROLL
      for (int r = 0; r < GPU_GATHER_ROWS; r++) {
        const u32 word = gpu_load_word (lines[r] + (at & ~3u));
        const u32 bits = gpu_permute (word, GPU_ROUNDER_BITS, pick) & mask;

        sums[r] += weight * (gpu_bits_to_float (bits) - centre);
      }
    }

    GPU_UNROLL
    for (int r = 0; r < GPU_GATHER_ROWS; r++) {
      pixels[r].v[k] += *gpu_weights (tables, down, j * down->count + rows[r]) * sums[r];
      lines[r] += args->bound.src.stride[in->plane];
    }
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_GATHER_ROWS; r++)
    pixels[r].v[k] *= gpu_bits_to_float ((127 - shift) << 23);
}

/* Centred samples from a word that starts with the pixel. */
GPU_FUNCTION GpuFloat4
gpu_split_word (const GpuComponent *inputs, u32 word)
{
  GpuFloat4 pixel;

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    const u32 most = (1u << inputs[k].depth) - 1;
    const u32 code = word >> (8 * inputs[k].offset + inputs[k].shift) & most;

    pixel.v[k] = gpu_bits_to_float (code | GPU_ROUNDER_BITS) -
        gpu_bits_to_float ((most + 1) / 2 | GPU_ROUNDER_BITS);
  }
  return pixel;
}

/* As gpu_gather_input(), for all components of a format that has them in one access. */
GPU_FUNCTION void
gpu_gather_pixels (const GpuGridArgs *args, const GpuGrid *grid, int kind, int x, const int *rows,
    GpuFloat4 *pixels)
{
  const int *tables = args->bound.tables;
  const GpuAxis *across = grid->x, *down = grid->y;
  const int step = args->inputs[0].step;
  const u32 start = tables[across->first + x] * step;
  const u8 *lines[GPU_GATHER_ROWS];

  GPU_UNROLL
  for (int r = 0; r < GPU_GATHER_ROWS; r++)
    lines[r] = gpu_row (&args->bound.src, 0, tables[down->first + rows[r]]);

  GPU_NO_UNROLL
  for (int j = 0; j < down->taps; j++) {
    float weights[GPU_GATHER_ROWS];
    u32 at = start;

    GPU_UNROLL
    for (int r = 0; r < GPU_GATHER_ROWS; r++)
      weights[r] = *gpu_weights (tables, down, j * down->count + rows[r]);

    GPU_NO_UNROLL
    for (int i = 0; i < across->taps; i++, at += step) {
      const float weight = *gpu_weights (tables, across, i * across->count + x);

      GPU_UNROLL
      for (int r = 0; r < GPU_GATHER_ROWS; r++)
        gpu_accumulate (&pixels[r], weight * weights[r],
            kind == GPU_GATHER_FLOATS ? *(const GpuFloat4 *) (lines[r] + at)
                                      : gpu_split_word (args->inputs,
                                            gpu_load_word (lines[r] + (at & ~3u)) >> at % 4 * 8));
    }

    GPU_UNROLL
    for (int r = 0; r < GPU_GATHER_ROWS; r++)
      lines[r] += args->bound.src.stride[0];
  }
}

GPU_FUNCTION void
gpu_gather_column (const GpuGridArgs *args, const GpuGrid *grid, int kind, int x, int top)
{
  GpuFloat4 pixels[GPU_GATHER_ROWS] = { { { 0 } } };
  int rows[GPU_GATHER_ROWS];

  /* In the border, any part of the picture will do. */
  GPU_UNROLL
  for (int r = 0; r < GPU_GATHER_ROWS; r++)
    rows[r] = gpu_clamp (top + r, grid->top, grid->bottom - 1) - grid->top;

  const int column = gpu_clamp (x, grid->left, grid->right - 1) - grid->left;

  if (kind == GPU_GATHER_WORDS || kind == GPU_GATHER_FLOATS) {
    gpu_gather_pixels (args, grid, kind, column, rows, pixels);
  } else {
    GPU_UNROLL
    for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
      if (grid->x[k].taps)
        gpu_gather_input (args, grid, k, column, rows, pixels);
    }
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_GATHER_ROWS; r++) {
    if (kind == GPU_GATHER_SHADED)
      pixels[r] = gpu_shade (&args->bound, &args->sink.shade, pixels[r]);
    if (top + r < grid->height)
      gpu_store_on_grid (args, grid, x, top + r, pixels[r]);
  }
}

GPU_FUNCTION void
gpu_gather (const GpuGridArgs *args, int block_x, int block_y, int kind)
{
  /* Only an output with no subsampling is shaded. */
  const int n_grids = kind == GPU_GATHER_SHADED ? 1 : GPU_MAX_GRIDS;

  GPU_UNROLL
  for (int g = 0; g < n_grids; g++) {
    const GpuGrid *grid = &args->grids[g];
    const int width = GPU_GATHER_WIDTH >> grid->sub_x, left = block_x * width;
    const int height = GPU_GATHER_HEIGHT >> grid->sub_y, top = block_y * height;
    const int n_rows = g < args->n_grids ? gpu_min (height, grid->height - top) : 0;

    GPU_NO_UNROLL
    GPU_FOR_Y (group, (n_rows + GPU_GATHER_ROWS - 1) / GPU_GATHER_ROWS) {
      GPU_NO_UNROLL
      GPU_FOR_X (column, gpu_min (width, grid->width - left))
        gpu_gather_column (args, grid, kind, left + column, top + group * GPU_GATHER_ROWS);
    }
  }
}
