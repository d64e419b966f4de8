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
gpu_get_row (const GpuPlane *plane, int y)
{
  return gpu_advance (plane->data, y, plane->stride);
}

/* Whether an access of @size bytes is aligned at @at, and in every other row. */
GPU_FUNCTION int
gpu_is_aligned (i64 at, int stride, int size)
{
  return (((u32) at | stride) & (gpu_access_size (size) - 1)) == 0;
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

/* The aligned word around the byte of row @y that is nearest to @offset. */
GPU_FUNCTION u32
gpu_load_word_around (GpuPlane plane, int offset, int y)
{
  const int nearest = gpu_clamp (offset, 0, plane.row_size - 1);
  /* If the product were that of aligned loads, the compiler would share it, which slows those. */
  const u8 *at = gpu_advance (plane.data + (u32) nearest, -y, -plane.stride);

#ifdef __CUDACC__
  return gpu_read_only ((const GpuWord *) ((i64) at & -4)).v;
#else
  /* In C, the rest of the word may lie outside the allocation. */
  const int skew = (int) ((i64) at & 3);
  u32 word = 0;

  for (int k = gpu_max (skew - nearest, 0); k < gpu_min (plane.row_size - nearest + skew, 4); k++)
    word |= (u32) at[k - skew] << 8 * k;
  return word;
#endif
}

/* Loads the words around the run, and shifts them into place. */
GPU_FUNCTION void
gpu_load_unaligned (GpuPlane plane, int offset, int y, int size, GpuRun *run)
{
  const u32 skew = (u32) (i64) plane.data + (u32) offset + (u32) y * (u32) plane.stride;
  u32 low = gpu_load_word_around (plane, offset, y);

  GPU_UNROLL
  for (int i = 0; 4 * i < size; i++) {
    const u32 high = size == 1 ? 0 : gpu_load_word_around (plane, offset + 4 * i + 4, y);

    run->words[i] = gpu_funnel (low, high, 8 * skew % 32);
    low = high;
  }
}

/* Unpacks @n texels of v210 from column @x on into a word each, which holds luma, or Cb and Cr if
 * it @is_chroma. A row's samples come in the order Cb, Y, Cr, Y. */
GPU_FUNCTION void
gpu_load_v210 (const u8 *row, int row_size, int is_chroma, int x, int n, GpuRun *run)
{
  /* Every second sample is wanted. These lie alike in each two words, which hold three. */
  const int n_samples = is_chroma ? 2 * n : n, first = is_chroma ? 2 * x : x;
  const int group = (int) ((u32) (first + 6) / 3) - 2, skipped = first - 3 * group;
  u32 samples[12];

  GPU_UNROLL
  for (int i = 0; 3 * i < n_samples + 2; i++) {
    const u8 *at = row + gpu_clamp (8 * (group + i), 0, row_size - 8);
    const GpuWord2 words = gpu_read_only ((const GpuWord2 *) at);

    samples[(i64) 3 * i] = words.v[0] >> (is_chroma ? 0 : 10);
    samples[3 * i + 1] = is_chroma ? words.v[0] >> 20 : words.v[1];
    samples[3 * i + 2] = words.v[1] >> (is_chroma ? 10 : 20);
  }
  GPU_UNROLL
  for (int i = 0; i < n_samples; i++)
    samples[i] = skipped == 0 ? samples[i] : skipped == 1 ? samples[i + 1] : samples[i + 2];
  GPU_UNROLL
  for (int i = 0; i < n; i++)
    run->words[i] =
        is_chroma ? gpu_permute (samples[(i64) 2 * i], samples[2 * i + 1], 0x5410) : samples[i];
}

/* Whether gpu_load_aligned() can load @size bytes from @offset on, in every row. */
GPU_FUNCTION int
gpu_has_aligned_run (GpuPlane plane, int offset, int size)
{
  return size != 3 && gpu_is_aligned ((i64) plane.data + offset, plane.stride, size) &&
      (u32) offset < (u32) gpu_max (plane.row_size - size + 1, 0);
}

/* Loads @size bytes from @offset on, in each of the @n_rows @rows. */
GPU_FUNCTION void
gpu_load_aligned_runs (
    GpuPlane plane, int offset, int size, const int *rows, int n_rows, GpuRun *runs)
{
  GPU_UNROLL
  for (int r = 0; r < n_rows; r++)
    gpu_load_aligned (
        gpu_advance (plane.data + (u32) offset, rows[r], plane.stride), size, &runs[r]);
}

/* Loads @n texels from column @x on, in each of the @n_rows @rows. Texels outside the frame are
 * undefined. */
GPU_FUNCTION void
gpu_load_runs (GpuPlane plane, int step, int is_chroma, int x, int n, const int *rows, int n_rows,
    GpuRun *runs)
{
  const int offset = x * step, size = n * step;

  if (step == GPU_STEP_V210) {
    GPU_UNROLL
    for (int r = 0; r < n_rows; r++)
      gpu_load_v210 (gpu_get_row (&plane, rows[r]), plane.row_size, is_chroma, x, n, &runs[r]);
  } else if (gpu_has_aligned_run (plane, offset, size)) {
    gpu_load_aligned_runs (plane, offset, size, rows, n_rows, runs);
  } else {
    GPU_UNROLL
    for (int r = 0; r < n_rows; r++)
      gpu_load_unaligned (plane, offset, rows[r], size, &runs[r]);
  }
}

/* The bits of @channel in texel @i of @run, and those of @above. If it @is_byte, the selector alone
 * can join the two, which saves an instruction. */
GPU_FUNCTION u32
gpu_pick (const GpuChannel *channel, int step, int is_byte, const GpuRun *run, int i, u32 above)
{
  const int size = step == GPU_STEP_V210 ? 4 : step, skew = i * size % 4;
  const u32 first = run->words[i * size / 4], last = run->words[(i * size + size - 1) / 4];

  if (!is_byte)
    return (gpu_permute (first, last, channel->selector + 0x11 * skew) & channel->mask) | above;
  if (skew + size > 4)
    return gpu_permute (gpu_funnel (first, last, 8 * skew), above, channel->selector);
  return gpu_permute (first, above, channel->selector + skew);
}

/* The same as a centred sample. */
GPU_FUNCTION float
gpu_extract (const GpuChannel *channel, int step, int is_byte, const GpuRun *run, int i)
{
  return gpu_bits_to_float (gpu_pick (channel, step, is_byte, run, i, channel->exponent)) -
      channel->centre;
}
