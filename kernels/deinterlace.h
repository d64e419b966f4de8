/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a frame from a field, by copying its rows and interpolating those between them. The filter
 * has taps only above, below, before and after a sample. So all that it needs to know of a format
 * is where the samples lie in four bytes. docs/deinterlace.md explains the filter. */
#pragma once

#include "store.h"

/* A thread makes four bytes of this many rows of each field. A warp makes such bytes side by side,
 * and the warps of a block lie one below the other. */
#define GPU_DEINTERLACE_ROWS 4
#define GPU_DEINTERLACE_BLOCK_BYTES (4 * GPU_WARP_SIZE)
#define GPU_DEINTERLACE_BLOCK_ROWS (GPU_DEINTERLACE_ROWS * GPU_THREADS / GPU_WARP_SIZE)

/* The fields that the filter reads, in the order of time. The previous and the next have the rows
 * that the present one lacks. */
enum {
  GPU_FIELD_EARLIEST,
  GPU_FIELD_PREVIOUS,
  GPU_FIELD_PRESENT,
  GPU_FIELD_NEXT,
  GPU_FIELD_LATEST,
  GPU_N_FIELDS,
};

/* Two pixels of RGB16 have this many samples. */
#define GPU_MOST_SAMPLES_IN_WORD 6

/* One plane. Each GpuPlane here has only the rows of one field. */
typedef struct {
  GpuPlane in[GPU_N_FIELDS];
  GpuPlane kept, missing; /* of the output */
  int n_kept, n_missing;
  int is_bottom;
  int rows; /* of blocks */
} GpuDeinterlaceJob;

typedef struct {
  GpuDeinterlaceJob jobs[GPU_MAX_COMPONENTS];

  /* The samples in a word whose bytes have been put in order. Variants for bytes ignore these. */
  u32 byte_order;
  int n_samples;
  u32 shifts[GPU_MOST_SAMPLES_IN_WORD], masks[GPU_MOST_SAMPLES_IN_WORD];
} GpuDeinterlaceArgs;

/* A thread's missing rows need this many rows of the present field, and fewer of the others. */
#define GPU_DEINTERLACE_SPAN (GPU_DEINTERLACE_ROWS + 3)

/* How many rows of a @field one missing sample needs. They are centred on it. */
GPU_FUNCTION int
gpu_deinterlace_count_taps (int field, int is_adaptive)
{
  if (field == GPU_FIELD_PRESENT)
    return 4;
  return !is_adaptive ? 0 : field == GPU_FIELD_PREVIOUS || field == GPU_FIELD_NEXT ? 3 : 2;
}

/* Returns missing sample @r, from each field's samples from @r on. */
GPU_FUNCTION float
gpu_deinterlace_adapt (float samples[][GPU_DEINTERLACE_SPAN], int r)
{
  const float *earliest = samples[GPU_FIELD_EARLIEST] + r, *latest = samples[GPU_FIELD_LATEST] + r;
  const float *previous = samples[GPU_FIELD_PREVIOUS] + r, *next = samples[GPU_FIELD_NEXT] + r;
  const float *present = samples[GPU_FIELD_PRESENT] + r;
  float sum[3], change[3], own_change[2], bend[2];

  GPU_UNROLL
  for (int i = 0; i < 3; i++) {
    sum[i] = previous[i] + next[i];
    change[i] = gpu_abs (previous[i] - next[i]);
  }
  GPU_UNROLL
  for (int i = 0; i < 2; i++) {
    const float before = present[1 + i] - earliest[i], after = present[1 + i] - latest[i];

    own_change[i] = gpu_abs (before) + gpu_abs (after);
    bend[i] = before + after;
  }

  const float inner = present[1] + present[2], outer = present[0] + present[3];
  const float high = sum[1] - 0.5f * (sum[0] + sum[2]);
  const float motion =
      0.5f * (own_change[0] + own_change[1]) + 0.85f * change[1] + 0.36f * (change[0] + change[2]);
  const float detail = 0.69f * gpu_abs (present[1] - present[2]) + 0.77f * gpu_abs (high);

  /* The small term only keeps a flat and still picture from dividing by zero. */
  const float moving =
      motion * motion * gpu_reciprocal (motion * motion + (detail * detail + 0x1p-30f));
  const float spatial = 0.569f * inner - 0.069f * outer + 0.171f * (1 - moving) * high;
  const float temporal = 0.5f * sum[1] + 0.0485f * (bend[0] + bend[1]);

  return gpu_mix (temporal, spatial, moving);
}

/* Puts sample @k into each of the @made words. */
GPU_FUNCTION void
gpu_deinterlace_column (const GpuDeinterlaceArgs *args, GpuRun runs[][GPU_DEINTERLACE_SPAN], int k,
    int is_bytes, int is_adaptive, u32 made[][GPU_ROW_WORDS])
{
  const u32 shift = is_bytes ? 8u * k : args->shifts[k], mask = is_bytes ? 0xff : args->masks[k];
  float samples[GPU_N_FIELDS][GPU_DEINTERLACE_SPAN];

  GPU_UNROLL
  for (int f = 0; f < GPU_N_FIELDS; f++) {
    const int n_taps = gpu_deinterlace_count_taps (f, is_adaptive);

    GPU_UNROLL
    for (int r = 0; n_taps > 0 && r < GPU_DEINTERLACE_ROWS - 1 + n_taps; r++) {
      const u32 word = runs[f][r].words[0];
      const u32 bits = is_bytes ? gpu_permute (word, GPU_ROUNDER_BITS, 0x7650 + k)
                                : (word >> shift & mask) | GPU_ROUNDER_BITS;

      samples[f][r] = gpu_bits_to_float (bits) - GPU_ROUNDER;
    }
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_DEINTERLACE_ROWS; r++) {
    const float *present = samples[GPU_FIELD_PRESENT] + r;
    const float value = is_adaptive
        ? gpu_clamp_float (gpu_deinterlace_adapt (samples, r), 0, (float) mask)
        : 0.5f * (present[1] + present[2]);
    const u32 code = gpu_float_to_bits (value + GPU_ROUNDER);

    made[r][0] = (made[r][0] & ~(mask << shift)) | (code << shift & mask << shift);
  }
}

/* Loads the four bytes at @x, from the rows that the missing rows from @y on need. Beyond the top
 * and the bottom, a field repeats its own nearest row. */
GPU_FUNCTION void
gpu_deinterlace_load (const GpuDeinterlaceJob *job, int x, int y, int is_adaptive,
    GpuRun runs[][GPU_DEINTERLACE_SPAN])
{
  GPU_UNROLL
  for (int f = 0; f < GPU_N_FIELDS; f++) {
    const int n_taps = gpu_deinterlace_count_taps (f, is_adaptive), is_kept = f % 2 == 0;
    const int first = is_kept ? y - job->is_bottom + 1 - n_taps / 2 : y - 1;
    const int last = (is_kept ? job->n_kept : job->n_missing) - 1;
    int rows[GPU_DEINTERLACE_SPAN];

    GPU_UNROLL
    for (int r = 0; r < GPU_DEINTERLACE_SPAN; r++)
      rows[r] = gpu_clamp (first + r, 0, last);
    if (n_taps > 0)
      gpu_load_runs (job->in[f], 1, 0, x, 4, rows, GPU_DEINTERLACE_ROWS - 1 + n_taps, runs[f]);
  }
}

GPU_FUNCTION void
gpu_deinterlace_store (const GpuPlane *plane, int n_rows, int x, int y, u32 words[][GPU_ROW_WORDS])
{
  const GpuJob limits = { .right = plane->row_size, .bottom = n_rows };

  gpu_store_words (plane, gpu_get_area (&limits, GPU_DEINTERLACE_ROWS, x, y), 1, words);
}

GPU_FUNCTION void
gpu_deinterlace (const GpuDeinterlaceArgs *args, int block_x, int block_y, GpuFloat4 *shared,
    int is_bytes, int is_adaptive)
{
  const GpuDeinterlaceJob *job = args->jobs;

  for (; block_y >= job->rows; job++)
    block_y -= job->rows;

  GPU_FOR_EACH_THREAD (i)
  {
    const int x = block_x * GPU_DEINTERLACE_BLOCK_BYTES + 4 * (i % GPU_WARP_SIZE);
    const int y = block_y * GPU_DEINTERLACE_BLOCK_ROWS + GPU_DEINTERLACE_ROWS * (i / GPU_WARP_SIZE);
    GpuRun runs[GPU_N_FIELDS][GPU_DEINTERLACE_SPAN];
    u32 words[GPU_DEINTERLACE_ROWS][GPU_ROW_WORDS];

    if (x >= job->kept.row_size || y - job->is_bottom >= job->n_kept)
      continue;

    gpu_deinterlace_load (job, x, y, is_adaptive, runs);
    GPU_ISSUE_LOADS ();
    GPU_UNROLL
    for (int r = 0; r < GPU_DEINTERLACE_ROWS; r++)
      words[r][0] = runs[GPU_FIELD_PRESENT][1 + r].words[0];
    gpu_deinterlace_store (&job->kept, job->n_kept, x, y - job->is_bottom, words);

    GPU_UNROLL
    for (int f = 0; f < GPU_N_FIELDS && !is_bytes; f++) {
      const int n_taps = gpu_deinterlace_count_taps (f, is_adaptive);

      GPU_UNROLL
      for (int r = 0; n_taps > 0 && r < GPU_DEINTERLACE_ROWS - 1 + n_taps; r++)
        runs[f][r].words[0] = gpu_permute (runs[f][r].words[0], 0, args->byte_order);
    }

    /* Bits that belong to no sample come from the same place in the previous field. */
    GPU_UNROLL
    for (int r = 0; r < GPU_DEINTERLACE_ROWS; r++)
      words[r][0] = runs[is_adaptive ? GPU_FIELD_PREVIOUS : GPU_FIELD_PRESENT][1 + r].words[0];

    if (is_bytes) {
      GPU_UNROLL
      for (int k = 0; k < 4; k++)
        gpu_deinterlace_column (args, runs, k, is_bytes, is_adaptive, words);
    } else {
      GPU_NO_UNROLL
      for (int k = 0; k < args->n_samples; k++)
        gpu_deinterlace_column (args, runs, k, is_bytes, is_adaptive, words);
      GPU_UNROLL
      for (int r = 0; r < GPU_DEINTERLACE_ROWS; r++)
        words[r][0] = gpu_permute (words[r][0], 0, args->byte_order);
    }
    gpu_deinterlace_store (&job->missing, job->n_missing, x, y, words);
  }
}

/* common/process/deinterlace.c finds a variant by its place in this list. */
#define GPU_DEINTERLACE_KERNELS(K) \
  K (linear_words, 8, 0, 0) \
  K (linear_bytes, 8, 1, 0) \
  K (adaptive_words, 6, 0, 1) \
  K (adaptive_bytes, 6, 1, 1)
