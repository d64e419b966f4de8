/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kernels share that make packed 8-bit RGB at the input's size. A thread makes a cell of
 * 4x4 pixels in registers, with whole-word accesses. The width is a multiple of four, and rows are
 * aligned for those accesses. */
#pragma once

#include "sample.h"

#define GPU_CELL 4

/* The shared memory that a row of threads needs for three-byte pixels. */
#define GPU_STAGED_WORDS (3 * GPU_BLOCK_WIDTH * GPU_CELL)

/* The byte numbers that an order picks from: a pixel's components, and 0xff. */
#define GPU_FIRST_BYTE 0
#define GPU_GREEN_BYTE 1
#define GPU_LAST_BYTE 4
#define GPU_OPAQUE_BYTE 5

typedef struct {
  GpuBindings bound;
  int width, height;
  u32 order; /* for each byte of an output pixel */
} GpuCellArgs;

/* Takes values from 0 to 1. Which of @first and @last is red is up to the order. */
GPU_FUNCTION u32
gpu_pack_rgb (const GpuCellArgs *args, float first, float green, float last)
{
  return gpu_permute (gpu_permute (gpu_quantise_unit (first), gpu_quantise_unit (green), 0x40),
      gpu_quantise_unit (last), args->order);
}

GPU_FUNCTION u32 *
gpu_staged_row (u32 *shared, int row)
{
  const int start = row * GPU_STAGED_WORDS;

  return shared + start;
}

/* Stores row @r of a cell, with pixels of @size bytes. Three-byte pixels go to @staged, the shared
 * memory of the thread's row. */
GPU_FUNCTION void
gpu_store_cell_row (
    const GpuCellArgs *args, int size, int cell, int top, int r, GpuWord4 pixels, u32 *staged)
{
  if (size == 3) {
    u32 *out = staged + (i64) 3 * (r * GPU_BLOCK_WIDTH + (cell & (GPU_BLOCK_WIDTH - 1)));

    out[0] = gpu_permute (pixels.v[0], pixels.v[1], 0x4210);
    out[1] = gpu_permute (pixels.v[1], pixels.v[2], 0x5421);
    out[2] = gpu_permute (pixels.v[2], pixels.v[3], 0x6542);
  } else if (top + r < args->height) {
    ((GpuWord4 *) gpu_row (&args->bound.dst, 0, top + r))[cell] = pixels;
  }
}

/* Stores what a row of threads has staged, with neighbouring threads writing neighbouring words.
 * Words that lie apart would each cross the link on their own if the frame is in host memory. */
GPU_FUNCTION void
gpu_flush_cells (const GpuCellArgs *args, int block_x, int top, const u32 *staged)
{
  const int pitch = 3 * GPU_BLOCK_WIDTH;
  const int n_words = args->width / GPU_CELL * 3 - block_x * pitch;

  GPU_ROW_BARRIER ();
  if (args->width % 16 == 0) {
    GPU_FOR_X (lane, GPU_BLOCK_WIDTH) {
      GPU_UNROLL
      for (int i = lane; i < lane + GPU_STAGED_WORDS / 4; i += GPU_BLOCK_WIDTH) {
        const int y = top + i / (pitch / 4), column = i % (pitch / 4);

        if (4 * column < n_words && y < args->height)
          ((GpuWord4 *) gpu_row (&args->bound.dst, 0, y))[block_x * pitch / 4 + column] =
              ((const GpuWord4 *) staged)[i];
      }
    }
    return;
  }

  for (int r = 0; r < gpu_min (GPU_CELL, args->height - top); r++) {
    GPU_FOR_X (column, gpu_min (pitch, n_words))
      ((GpuWord *) gpu_row (&args->bound.dst, 0, top + r))[block_x * pitch + column].v =
          staged[r * pitch + column];
  }
}
