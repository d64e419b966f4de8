/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The conversions that matter most: common YUV or RGB to packed RGB. They compute what the general
 * kernels would. */
#pragma once

#include "cell.h"

/* A kernel's source is a compile-time constant from this list. */
enum {
  GPU_SEMI_PLANAR_420,
  GPU_DEEP_SEMI_PLANAR_420,
  GPU_PLANAR_420,
  GPU_PACKED_422,
  GPU_RGB_24,
  GPU_RGB_32,
};

typedef struct {
  GpuCellArgs cells;

  /* The rest is for YUV. The two chroma components are taken in the order that they come in. */
  u32 in_order;                         /* permutes packed 4:2:2 into luma, chroma, luma, chroma */
  u32 mask;                             /* the bits of two 16-bit samples that count */
  float neighbour_x[2], neighbour_y[2]; /* the second nearest chroma's weight at even, odd pixels */
  float luma_gain, luma_bias;           /* from centred samples, to RGB from 0 to 1 */
  float first_gain, last_gain, green_gains[2];
} GpuDirectArgs;

GPU_FUNCTION GpuWord4
gpu_load_rgb (const GpuCellArgs *args, int from, int cell, int y)
{
  const u8 *row = gpu_row (&args->bound.src, 0, y);

  if (from == GPU_RGB_32)
    return ((const GpuWord4 *) row)[cell];

  const GpuWord *in = (const GpuWord *) row + (i64) 3 * cell;
  const u32 a = in[0].v, b = in[1].v, c = in[2].v;
  const GpuWord4 pixels = { { a, gpu_permute (a, b, 0x543), gpu_permute (b, c, 0x432), c >> 8 } };
  return pixels;
}

/* The first of two samples, or with @k = 1 the second, plus GPU_ROUNDER. Differences between such
 * numbers are exact. */
GPU_FUNCTION float
gpu_raise_sample (int from, u32 word, int k)
{
  return gpu_bits_to_float (gpu_permute (
      word, GPU_ROUNDER_BITS, from == GPU_DEEP_SEMI_PLANAR_420 ? 0x7610 + 0x22 * k : 0x7650 + k));
}

GPU_FUNCTION float
gpu_centre_raised (int from, float raised)
{
  return raised - (GPU_ROUNDER + (from == GPU_DEEP_SEMI_PLANAR_420 ? 32768 : 128));
}

/* From the two chroma samples of a cell and a neighbour on each side, to its four pixels. */
GPU_FUNCTION GpuFloat4
gpu_upsample (GpuFloat4 c, float first, float second, const float *neighbour)
{
  const float step = c.v[2] - c.v[1];
  const GpuFloat4 result = { { first + neighbour[0] * (c.v[0] - c.v[1]),
      first + neighbour[1] * step, second - neighbour[0] * step,
      second + neighbour[1] * (c.v[3] - c.v[2]) } };
  return result;
}

/* Loads chroma row @y, and gives both components at the cell's four columns. From packed 4:2:2 it
 * also gives the @luma bytes. */
GPU_FUNCTION void
gpu_load_chroma (
    const GpuDirectArgs *args, int from, int cell, int y, GpuFloat4 *chroma, GpuWord2 *luma)
{
  const GpuPlanes *src = &args->cells.bound.src;
  const u8 *row = gpu_row (src, from != GPU_PACKED_422, y);
  const u32 before = gpu_max (2 * cell - 1, 0), own = cell;
  const u32 after = gpu_min (2 * cell + 2, args->cells.width / 2 - 1);
  GpuFloat4 raised[2];

  if (from == GPU_PLANAR_420) {
    GPU_UNROLL
    for (int k = 0; k < 2; k++) {
      const u8 *plane = gpu_row (src, 1 + k, y);
      const u32 pair = ((const GpuHalfWord *) plane)[own].v;

      raised[k].v[0] = gpu_raise_sample (from, plane[before], 0);
      raised[k].v[1] = gpu_raise_sample (from, pair, 0);
      raised[k].v[2] = gpu_raise_sample (from, pair, 1);
      raised[k].v[3] = gpu_raise_sample (from, plane[after], 0);
    }
  } else if (from == GPU_SEMI_PLANAR_420) {
    const u32 left = ((const GpuHalfWord *) row)[before].v, pairs = ((const GpuWord *) row)[own].v;
    const u32 right = ((const GpuHalfWord *) row)[after].v;

    GPU_UNROLL
    for (int k = 0; k < 2; k++) {
      raised[k].v[0] = gpu_raise_sample (from, left, k);
      raised[k].v[1] = gpu_raise_sample (from, pairs, k);
      raised[k].v[2] = gpu_raise_sample (from, pairs, 2 + k);
      raised[k].v[3] = gpu_raise_sample (from, right, k);
    }
  } else {
    const GpuWord2 pairs = ((const GpuWord2 *) row)[own];
    u32 words[4] = { ((const GpuWord *) row)[before].v, pairs.v[0], pairs.v[1],
      ((const GpuWord *) row)[after].v };
    const int is_packed = from == GPU_PACKED_422;

    GPU_UNROLL
    for (int i = 0; i < 4; i++) {
      words[i] = is_packed ? gpu_permute (words[i], 0, args->in_order) : words[i] & args->mask;
      raised[0].v[i] = gpu_raise_sample (from, words[i], is_packed ? 1 : 0);
      raised[1].v[i] = gpu_raise_sample (from, words[i], is_packed ? 3 : 1);
    }
    if (is_packed)
      luma->v[0] = gpu_permute (words[1], words[2], 0x6420);
  }

  GPU_UNROLL
  for (int k = 0; k < 2; k++)
    chroma[k] = gpu_upsample (raised[k], gpu_centre_raised (from, raised[k].v[1]),
        gpu_centre_raised (from, raised[k].v[2]), args->neighbour_x);
}

/* Turns the four chroma rows around a 4:2:0 cell into those of its own four rows. */
GPU_FUNCTION void
gpu_upsample_rows (const GpuDirectArgs *args, GpuFloat4 chroma[GPU_CELL][2], int k)
{
  GPU_UNROLL
  for (int i = 0; i < GPU_CELL; i++) {
    const GpuFloat4 column = { { chroma[0][k].v[i], chroma[1][k].v[i], chroma[2][k].v[i],
        chroma[3][k].v[i] } };
    const GpuFloat4 rows = gpu_upsample (column, column.v[1], column.v[2], args->neighbour_y);

    GPU_UNROLL
    for (int r = 0; r < GPU_CELL; r++)
      chroma[r][k].v[i] = rows.v[r];
  }
}

GPU_FUNCTION GpuWord4
gpu_yuv_to_rgb (const GpuDirectArgs *args, int from, GpuWord2 luma, const GpuFloat4 *chroma)
{
  GpuWord4 pixels;

  GPU_UNROLL
  for (int i = 0; i < GPU_CELL; i++) {
    const float raised = from == GPU_DEEP_SEMI_PLANAR_420
        ? gpu_raise_sample (from, luma.v[i / 2] & args->mask, i % 2)
        : gpu_raise_sample (from, luma.v[0], i);
    const float y = args->luma_bias + args->luma_gain * gpu_centre_raised (from, raised);
    const float a = chroma[0].v[i], b = chroma[1].v[i];

    pixels.v[i] = gpu_pack_rgb (&args->cells, y + args->first_gain * a,
        y + args->green_gains[0] * a + args->green_gains[1] * b, y + args->last_gain * b);
  }
  return pixels;
}

GPU_FUNCTION void
gpu_convert_cell (const GpuDirectArgs *args, int from, int size, int cell, int top, u32 *staged)
{
  const GpuCellArgs *cells = &args->cells;
  const int is_rgb = from == GPU_RGB_24 || from == GPU_RGB_32;
  GpuFloat4 chroma[GPU_CELL][2];
  GpuWord2 luma[GPU_CELL];
  GpuWord4 rows[GPU_CELL];

  /* All loads come before any store, so that they are in flight together. */
  GPU_UNROLL
  for (int r = 0; r < GPU_CELL; r++) {
    const int y = gpu_min (top + r, cells->height - 1);
    const int chroma_y =
        from == GPU_PACKED_422 ? y : gpu_clamp (top / 2 - 1 + r, 0, (cells->height - 1) / 2);

    if (is_rgb)
      rows[r] = gpu_load_rgb (cells, from, cell, y);
    else
      gpu_load_chroma (args, from, cell, chroma_y, chroma[r], &luma[r]);

    if (from == GPU_DEEP_SEMI_PLANAR_420)
      luma[r] = ((const GpuWord2 *) gpu_row (&cells->bound.src, 0, y))[cell];
    else if (from == GPU_SEMI_PLANAR_420 || from == GPU_PLANAR_420)
      luma[r].v[0] = ((const GpuWord *) gpu_row (&cells->bound.src, 0, y))[cell].v;
  }
  if (!is_rgb && from != GPU_PACKED_422) {
    gpu_upsample_rows (args, chroma, 0);
    gpu_upsample_rows (args, chroma, 1);
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_CELL; r++) {
    if (is_rgb) {
      GPU_UNROLL
      for (int i = 0; i < GPU_CELL; i++)
        rows[r].v[i] = gpu_permute (rows[r].v[i], 0xff00, cells->order);
    } else {
      rows[r] = gpu_yuv_to_rgb (args, from, luma[r], chroma[r]);
    }
    gpu_store_cell_row (cells, size, cell, top, r, rows[r], staged);
  }
}

GPU_FUNCTION void
gpu_convert (const GpuDirectArgs *args, int block_x, int block_y, int from, int size, u32 *shared)
{
  GPU_FOR_Y (row, GPU_BLOCK_HEIGHT) {
    const int top = (block_y * GPU_BLOCK_HEIGHT + row) * GPU_CELL;
    u32 *staged = size == 3 ? gpu_staged_row (shared, row) : shared;

    GPU_FOR_X (column, GPU_BLOCK_WIDTH) {
      const int cell = block_x * GPU_BLOCK_WIDTH + column;

      if (cell * GPU_CELL < args->cells.width && top < args->cells.height)
        gpu_convert_cell (args, from, size, cell, top, staged);
    }
    if (size == 3)
      gpu_flush_cells (&args->cells, block_x, top, staged);
  }
}
