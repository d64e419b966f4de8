/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Bayer to RGB, with the filters of Malvar, He and Cutler, "High-quality linear interpolation for
 * demosaicing of Bayer-patterned color images" (2004). The picture is mirrored at its edges, which
 * keeps the pattern. The "first" colour is the one that shares the top row with green. */
#pragma once

#include "cell.h"
#include "sink.h"

typedef struct {
  GpuCellArgs cells;
  GpuComponent source;
  int left, top; /* of the picture, in the frame */
  int starts_green, first_is_red;
  float gains[2][2], biases[2][2]; /* from codes to 0 to 1, by the parity of row and column */
  GpuSink sink;
} GpuDemosaicArgs;

/* A sample, and the sums of those around it: one and two steps away, and diagonally. */
typedef struct {
  float centre, across, down, far_across, far_down, diagonal;
} GpuSurround;

/* Returns the first colour, green and the last. */
GPU_FUNCTION GpuFloat4
gpu_malvar (GpuSurround s, int is_green, int is_odd_row)
{
  float own, green, other; /* the colour of this row, and that of the next */

  if (is_green) {
    const float shared = 0.625f * s.centre - 0.125f * s.diagonal;

    own = shared + 0.5f * s.across - 0.125f * s.far_across + 0.0625f * s.far_down;
    other = shared + 0.5f * s.down - 0.125f * s.far_down + 0.0625f * s.far_across;
    green = s.centre;
  } else {
    const float far = s.far_across + s.far_down;

    own = s.centre;
    other = 0.75f * s.centre + 0.25f * s.diagonal - 0.1875f * far;
    green = 0.5f * s.centre + 0.25f * (s.across + s.down) - 0.125f * far;
  }

  const GpuFloat4 pixel = { { is_odd_row ? other : own, green, is_odd_row ? own : other, 1 } };
  return pixel;
}

/* For @i at most two outside. */
GPU_FUNCTION int
gpu_mirror (int i, int length)
{
  const int turned = gpu_min (gpu_max (i, -i), 2 * (length - 1) - gpu_max (i, -i));

  return gpu_min (gpu_max (turned, -turned), length - 1);
}

/* The surround of (@x, @y) in a window of 8x8 samples. */
GPU_FUNCTION GpuSurround
gpu_surround (float w[8][8], int x, int y)
{
  const GpuSurround s = { w[y][x], w[y][x - 1] + w[y][x + 1], w[y - 1][x] + w[y + 1][x],
    w[y][x - 2] + w[y][x + 2], w[y - 2][x] + w[y + 2][x],
    (w[y - 1][x - 1] + w[y - 1][x + 1]) + (w[y + 1][x - 1] + w[y + 1][x + 1]) };
  return s;
}

/* For any depth, position and output. */
GPU_FUNCTION void
gpu_demosaic (const GpuDemosaicArgs *args, int block_x, int block_y)
{
  const GpuCellArgs *cells = &args->cells;
  const float half = (float) (1 << (args->source.depth - 1));

  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, cells->width, cells->height) {
    float window[8][8];

    GPU_UNROLL
    for (int j = 0; j < 5; j++) {
      const int row = gpu_mirror (y + j - 2, cells->height);

      GPU_UNROLL
      for (int i = 0; i < 5; i++) {
        const int column = gpu_mirror (x + i - 2, cells->width);
        const u8 *at = gpu_row (&cells->bound.src, 0, args->top + row) +
            (i64) (args->left + column) * args->source.step;

        if ((i - 2) * (i - 2) + (j - 2) * (j - 2) <= 4)
          window[j][i] = gpu_saturate (args->biases[row & 1][column & 1] +
              args->gains[row & 1][column & 1] * (gpu_load_sample (&args->source, at) + half));
      }
    }

    const GpuFloat4 p =
        gpu_malvar (gpu_surround (window, 2, 2), ((x + y) & 1) != args->starts_green, y & 1);
    const GpuFloat4 swapped = { { p.v[2], p.v[1], p.v[0], 1 } };
    gpu_emit (&cells->bound, &args->sink, x, y, args->first_is_red ? p : swapped);
  }
}

/* The gains must be under this, to be boosted. */
#define GPU_DEMOSAIC_GAIN_LIMIT (1 / 32.0f)

GPU_FUNCTION void
gpu_demosaic_cell (
    const GpuDemosaicArgs *args, int starts_green, int size, int cell, int top, u32 *staged)
{
  const GpuCellArgs *cells = &args->cells;
  const int is_first = cell == 0, is_last = (cell + 1) * GPU_CELL == cells->width;
  float window[8][8];

  GPU_UNROLL
  for (int j = 0; j < 8; j++) {
    const int y = gpu_mirror (gpu_min (top + j - 2, cells->height + 1), cells->height);
    const GpuWord *at =
        (const GpuWord *) gpu_row (&cells->bound.src, 0, args->top + y) + (args->left / 4 + cell);
    const u32 own = at[0].v;
    const u32 words[3] = { is_first ? gpu_permute (own, 0, 0x1200) : at[-1].v, own,
      is_last ? gpu_permute (own, 0, 0x12) : at[1].v };

    GPU_UNROLL
    for (int i = 0; i < 8; i++)
      window[j][i] = gpu_saturate (args->biases[j & 1][i & 1] +
          args->gains[j & 1][i & 1] * 128 * GPU_BYTE_BOOST *
              gpu_faint_byte (words[(i + 2) / 4], (i + 2) % 4));
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_CELL; r++) {
    GpuWord4 pixels;

    GPU_UNROLL
    for (int i = 0; i < GPU_CELL; i++) {
      const GpuFloat4 p =
          gpu_malvar (gpu_surround (window, i + 2, r + 2), ((i + r) & 1) != starts_green, r & 1);

      pixels.v[i] = gpu_pack_rgb (cells, p.v[0], p.v[1], p.v[2]);
    }
    gpu_store_cell_row (cells, size, cell, top, r, pixels, staged);
  }
}

/* From 8 bits to packed RGB, with pixels of @size bytes. */
GPU_FUNCTION void
gpu_demosaic_cells (const GpuDemosaicArgs *args, int block_x, int block_y, int size, u32 *shared)
{
  GPU_FOR_Y (row, GPU_BLOCK_HEIGHT) {
    const int top = (block_y * GPU_BLOCK_HEIGHT + row) * GPU_CELL;
    u32 *staged = size == 3 ? gpu_staged_row (shared, row) : shared;

    GPU_FOR_X (column, GPU_BLOCK_WIDTH) {
      const int cell = block_x * GPU_BLOCK_WIDTH + column;

      if (cell * GPU_CELL >= args->cells.width || top >= args->cells.height)
        continue;
      if (args->starts_green)
        gpu_demosaic_cell (args, 1, size, cell, top, staged);
      else
        gpu_demosaic_cell (args, 0, size, cell, top, staged);
    }
    if (size == 3)
      gpu_flush_cells (&args->cells, block_x, top, staged);
  }
}
