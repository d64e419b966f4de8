/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The conversions that matter most, with no scaling: 8-bit YUV or RGB to packed RGB. They compute
 * what the general kernel would, straight from registers and with whole-word accesses. The width is
 * a multiple of four, and rows are aligned for those accesses. */
#pragma once

#include "sample.h"

/* A kernel's source and destination are compile-time constants from this list. */
enum {
  GPU_SEMI_PLANAR_420,
  GPU_PLANAR_420,
  GPU_PACKED_422,
  GPU_RGB_24,
  GPU_RGB_32,
};

GPU_FUNCTION GpuWord4
gpu_load_rgb (const GpuDirectArgs *args, int from, int cell, int y)
{
  const u8 *row = gpu_row (&args->bound.src, 0, y);

  if (from == GPU_RGB_32)
    return ((const GpuWord4 *) row)[cell];

  const GpuWord *in = (const GpuWord *) row + (i64) 3 * cell;
  const u32 a = in[0].v, b = in[1].v, c = in[2].v;
  const GpuWord4 pixels = { { a, gpu_permute (a, b, 0x543), gpu_permute (b, c, 0x432), c >> 8 } };
  return pixels;
}

/* Three-byte pixels go to @staged, the shared memory of the thread's row. */
GPU_FUNCTION void
gpu_store_rgb (const GpuDirectArgs *args, int to, int cell, int y, GpuWord4 pixels, u32 *staged)
{
  GPU_UNROLL
  for (int i = 0; i < GPU_CELL_WIDTH; i++)
    pixels.v[i] = gpu_permute (pixels.v[i], 0xff, args->out_order);

  if (to == GPU_RGB_32) {
    ((GpuWord4 *) gpu_row (&args->bound.dst, 0, y))[cell] = pixels;
  } else {
    u32 *out = staged + 3 * (y % GPU_CELL_HEIGHT * GPU_BLOCK_WIDTH + cell % GPU_BLOCK_WIDTH);

    out[0] = gpu_permute (pixels.v[0], pixels.v[1], 0x4210);
    out[1] = gpu_permute (pixels.v[1], pixels.v[2], 0x5421);
    out[2] = gpu_permute (pixels.v[2], pixels.v[3], 0x6542);
  }
}

/* Stores what a row of threads has staged, with neighbouring threads writing neighbouring words.
 * Words that lie apart would each cross the link on their own if the frame is in host memory. */
GPU_FUNCTION void
gpu_flush_rgb24 (const GpuDirectArgs *args, int block_x, int top, const u32 *staged)
{
  const int pitch = 3 * GPU_BLOCK_WIDTH;
  const int n_words = args->width / GPU_CELL_WIDTH * 3 - block_x * pitch;

  GPU_ROW_BARRIER ();
  GPU_FOR_X (column, GPU_BLOCK_WIDTH) {
    GPU_UNROLL
    for (int r = 0; r < GPU_CELL_HEIGHT; r++) {
      GpuWord *out =
          (GpuWord *) gpu_row (&args->bound.dst, 0, top + r) + (block_x * pitch + column);

      GPU_UNROLL
      for (int i = 0; i < pitch; i += GPU_BLOCK_WIDTH) {
        if (column + i < n_words && top + r < args->height)
          out[i].v = staged[r * pitch + column + i];
      }
    }
  }
}

/* The two chroma samples of a cell's row, with one neighbour on each side. */
typedef struct {
  float cb[4], cr[4];
} GpuChromaRow;

/* Loads chroma row @y. From packed 4:2:2 it also gives the cell's four @luma bytes. */
GPU_FUNCTION GpuChromaRow
gpu_load_chroma (const GpuDirectArgs *args, int from, int cell, int y, u32 *luma)
{
  const GpuPlanes *src = &args->bound.src;
  const i64 columns[4] = { gpu_max (2 * cell - 1, 0), (i64) 2 * cell, 2 * cell + 1,
    gpu_min (2 * cell + 2, args->width / 2 - 1) };
  u32 words[4];
  GpuChromaRow row;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    u32 cb, cr;
    int cb_byte = 0, cr_byte = 0;

    if (from == GPU_PACKED_422) {
      words[i] = gpu_load_word (gpu_row (src, 0, y) + 4 * columns[i]);
      cb = cr = words[i] = gpu_permute (words[i], 0, args->in_order);
      cb_byte = 1;
      cr_byte = 3;
    } else if (from == GPU_SEMI_PLANAR_420) {
      cb = cr = gpu_load_half_word (gpu_row (src, 1, y) + 2 * columns[i]);
      cr_byte = 1;
    } else {
      cb = gpu_row (src, 1, y)[columns[i]];
      cr = gpu_row (src, 2, y)[columns[i]];
    }
    row.cb[i] = gpu_centre_byte (cb, cb_byte);
    row.cr[i] = gpu_centre_byte (cr, cr_byte);
  }
  if (from == GPU_PACKED_422)
    *luma = gpu_permute (words[1], words[2], 0x6420);
  return row;
}

GPU_FUNCTION float
gpu_mix (float nearest, float neighbour, float weight)
{
  return nearest + weight * (neighbour - nearest);
}

GPU_FUNCTION GpuWord4
gpu_yuv_to_rgb (const GpuDirectArgs *args, u32 luma, const GpuChromaRow *chroma)
{
  GpuWord4 pixels;

  GPU_UNROLL
  for (int i = 0; i < GPU_CELL_WIDTH; i++) {
    const int nearest = 1 + i / 2;
    const int neighbour = i % 2 ? nearest + 1 : nearest - 1;
    const float y = gpu_centre_byte (luma, i);
    const float cb = gpu_mix (chroma->cb[nearest], chroma->cb[neighbour], args->neighbour_x[i % 2]);
    const float cr = gpu_mix (chroma->cr[nearest], chroma->cr[neighbour], args->neighbour_x[i % 2]);
    u32 rgb[3];

    GPU_UNROLL
    for (int k = 0; k < 3; k++) {
      const float *m = args->matrix[k];
      rgb[k] = gpu_quantise_unit (m[3] + m[0] * y + m[1] * cb + m[2] * cr);
    }
    pixels.v[i] = gpu_permute (gpu_permute (rgb[0], rgb[1], 0x40), rgb[2], 0x410);
  }
  return pixels;
}

GPU_FUNCTION GpuWord4
gpu_load_420 (const GpuDirectArgs *args, int from, int cell, int y, int odd, GpuChromaRow chroma)
{
  const int neighbour_y =
      odd ? gpu_min (y / 2 + 1, (args->height - 1) / 2) : gpu_max (y / 2 - 1, 0);
  u32 luma = gpu_load_word (gpu_row (&args->bound.src, 0, y) + (i64) 4 * cell);
  const GpuChromaRow neighbour = gpu_load_chroma (args, from, cell, neighbour_y, &luma);

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    chroma.cb[i] = gpu_mix (chroma.cb[i], neighbour.cb[i], args->neighbour_y[odd]);
    chroma.cr[i] = gpu_mix (chroma.cr[i], neighbour.cr[i], args->neighbour_y[odd]);
  }
  return gpu_yuv_to_rgb (args, luma, &chroma);
}

GPU_FUNCTION void
gpu_convert_cell (const GpuDirectArgs *args, int from, int to, int cell, int top, u32 *staged)
{
  const int is_420 = from == GPU_SEMI_PLANAR_420 || from == GPU_PLANAR_420;
  GpuWord4 rows[GPU_CELL_HEIGHT];
  GpuChromaRow chroma;
  u32 luma = 0;

  if (is_420)
    chroma = gpu_load_chroma (args, from, cell, top / 2, &luma);

  /* All loads come before any store, so that they are in flight together. */
  GPU_UNROLL
  for (int r = 0; r < GPU_CELL_HEIGHT; r++) {
    const int y = gpu_min (top + r, args->height - 1);

    if (is_420) {
      rows[r] = gpu_load_420 (args, from, cell, y, r, chroma);
    } else if (from == GPU_PACKED_422) {
      chroma = gpu_load_chroma (args, from, cell, y, &luma);
      rows[r] = gpu_yuv_to_rgb (args, luma, &chroma);
    } else {
      rows[r] = gpu_load_rgb (args, from, cell, y);
    }
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_CELL_HEIGHT; r++) {
    if (top + r < args->height)
      gpu_store_rgb (args, to, cell, top + r, rows[r], staged);
  }
}

GPU_FUNCTION void
gpu_convert (const GpuDirectArgs *args, int block_x, int block_y, int from, int to, u32 *shared)
{
  GPU_FOR_Y (row, GPU_BLOCK_HEIGHT) {
    const int top = (block_y * GPU_BLOCK_HEIGHT + row) * GPU_CELL_HEIGHT;
    u32 *staged = to == GPU_RGB_24 ? shared + row * GPU_STAGED_WORDS : shared;

    GPU_FOR_X (column, GPU_BLOCK_WIDTH) {
      const int cell = block_x * GPU_BLOCK_WIDTH + column;

      if (cell * GPU_CELL_WIDTH < args->width && top < args->height)
        gpu_convert_cell (args, from, to, cell, top, staged);
    }
    if (to == GPU_RGB_24)
      gpu_flush_rgb24 (args, block_x, top, staged);
  }
}
