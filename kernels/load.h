/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loading runs of neighbouring texels, and taking samples from them. The two are apart so that a
 * thread has all its loads in flight before it needs the first. */
#pragma once

#include "job.h"

#define GPU_RUN_WORDS 8

typedef struct {
  u32 words[GPU_RUN_WORDS];
} GpuRun;

/* The widest access that divides @size bytes. */
GPU_FUNCTION int
gpu_access_size (int size)
{
  return gpu_min (size & -size, 16);
}

GPU_FUNCTION const u8 *
gpu_channel_row (const GpuChannel *channel, int y)
{
  return channel->data + (i64) y * channel->stride;
}

GPU_FUNCTION void
gpu_load_aligned (const u8 *at, int size, GpuRun *run)
{
  const int access = gpu_access_size (size);

  GPU_UNROLL
  for (int i = 0; i < size / access; i++) {
    if (access == 16) {
      const GpuWord4 loaded = gpu_read_only ((const GpuWord4 *) at + i);

      GPU_UNROLL
      for (int k = 0; k < 4; k++)
        run->words[4 * i + k] = loaded.v[k];
    } else if (access == 8) {
      const GpuWord2 loaded = gpu_read_only ((const GpuWord2 *) at + i);

      GPU_UNROLL
      for (int k = 0; k < 2; k++)
        run->words[2 * i + k] = loaded.v[k];
    } else if (access == 4) {
      run->words[i] = gpu_read_only ((const GpuWord *) at + i).v;
    } else {
      run->words[0] = size == 2 ? gpu_read_only ((const GpuHalfWord *) at).v : gpu_read_only (at);
    }
  }
}

/* The aligned word at @offset in @row, or zero if the row's @size bytes have no part in it. */
GPU_FUNCTION u32
gpu_load_edge_word (const u8 *row, int offset, int size)
{
  u32 word = 0;

#ifdef __CUDACC__
  if ((u32) (offset + 3) < (u32) (size + 3))
    word = gpu_read_only ((const GpuWord *) (row + offset)).v;
#else
  /* In C, the rest of the word may lie outside the allocation. */
  for (int k = gpu_max (-offset, 0); k < gpu_min (size - offset, 4); k++)
    word |= (u32) row[offset + k] << 8 * k;
#endif
  return word;
}

/* Loads the words around the run, and shifts them into place. */
GPU_FUNCTION void
gpu_load_unaligned (const u8 *row, int row_size, int offset, int size, GpuRun *run)
{
  const int skew = (int) (((i64) row + offset) & 3);
  u32 low = gpu_load_edge_word (row, offset - skew, row_size);

  GPU_UNROLL
  for (int i = 0; 4 * i < size; i++) {
    const u32 high = gpu_load_edge_word (row, offset - skew + 4 * i + 4, row_size);

    run->words[i] = gpu_funnel (low, high, 8 * skew);
    low = high;
  }
}

/* Sample @n of a row, in the order Cb, Y, Cr, Y. It is in the result's ten lowest bits. */
GPU_FUNCTION u32
gpu_load_v210_sample (const GpuChannel *channel, const u8 *row, int n)
{
  const u32 word = (u32) gpu_max (n, 0) / 3;
  const u8 *at = row + gpu_min (4 * (int) word, channel->row_size - 4);

  return gpu_read_only ((const GpuWord *) at).v >> 10 * ((u32) gpu_max (n, 0) - 3 * word);
}

/* Loads @n texels from column @x on, in each of the @n_rows @rows whose bit is set in @used. Texels
 * outside the frame are undefined. v210 gives a word for each, which holds luma, or Cb and Cr if it
 * @is_chroma. */
GPU_FUNCTION void
gpu_load_runs (const GpuChannel *channel, int step, int is_chroma, int x, int n, const int *rows,
    int n_rows, u32 used, GpuRun *runs)
{
  const int offset = x * step, size = n * step;

  if (step == GPU_STEP_V210) {
    GPU_UNROLL
    for (int r = 0; r < n_rows; r++) {
      const u8 *row = gpu_channel_row (channel, rows[r]);

      GPU_UNROLL
      for (int i = 0; i < n; i++) {
        if (used >> r & 1)
          runs[r].words[i] = is_chroma
              ? gpu_permute (gpu_load_v210_sample (channel, row, 4 * (x + i)),
                    gpu_load_v210_sample (channel, row, 4 * (x + i) + 2), 0x5410)
              : gpu_load_v210_sample (channel, row, 2 * (x + i) + 1);
      }
    }
  } else if (size != 3 && ((offset | channel->alignment) & (gpu_access_size (size) - 1)) == 0 &&
      offset >= 0 && offset + size <= channel->row_size) {
    GPU_UNROLL
    for (int r = 0; r < n_rows; r++) {
      if (used >> r & 1)
        gpu_load_aligned (gpu_channel_row (channel, rows[r]) + offset, size, &runs[r]);
    }
  } else {
    GPU_UNROLL
    for (int r = 0; r < n_rows; r++) {
      if (used >> r & 1)
        gpu_load_unaligned (
            gpu_channel_row (channel, rows[r]), channel->row_size, offset, size, &runs[r]);
    }
  }
}

/* The centred sample of @channel in texel @i of @run. If it @is_byte, the selector alone can put it
 * into a float, which saves an instruction. That needs texels that lie within a word. */
GPU_FUNCTION float
gpu_extract (const GpuChannel *channel, int step, int is_byte, const GpuRun *run, int i)
{
  const int size = step == GPU_STEP_V210 ? 4 : step;
  const int first = i * size / 4, last = (i * size + size - 1) / 4, skew = i * size % 4;
  const u32 bits = is_byte
      ? gpu_permute (run->words[first], GPU_ROUNDER_BITS, channel->selector + skew)
      : (gpu_permute (run->words[first], run->words[last], channel->selector + 0x11 * skew) &
            channel->mask) |
          channel->exponent;

  return gpu_bits_to_float (bits) - channel->centre;
}
