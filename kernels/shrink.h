/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shrinking of 8-bit YUV whose chroma has half the width and planes of its own, as decoders give
 * it, to any output with no subsampling. Its tables and groups of rows are those of scale.h.
 *
 * A block filters 256 bytes of luma and 256 of chroma vertically into shared memory, where the rows
 * of a group lie side by side. A thread then filters all of those rows horizontally at once. */
#pragma once

#include "scale.h"

#define GPU_SHRINK_WIDTH 256
#define GPU_SHRINK_GROUPS (GPU_SCALE_HEIGHT / GPU_SCALE_GROUP)
#define GPU_SHRINK_BATCH 6

/* Every ninth place is left empty, which spreads a warp's accesses over the banks. */
#define GPU_SHRINK_PITCH (GPU_SHRINK_WIDTH / 8 * 9)
#define GPU_SHRINK_ROOM (2 * GPU_SHRINK_GROUPS * GPU_SHRINK_PITCH)

/* Luma, or both kinds of chroma. */
typedef struct {
  GpuRecords columns, rows;
  int taps, group_taps;      /* across, and down for a group */
  int step;                  /* in bytes */
  int planes[2], offsets[2]; /* what each half of the 256 bytes comes from */
  int last_word, last_row;   /* of the picture; the first in bytes */
} GpuShrinkSource;

typedef struct {
  GpuBindings bound;
  GpuShrinkSource sources[2];
  int places[3]; /* where each component's first sample lies among the 256 bytes */
  int run;       /* output pixels across a block */
  int width, height;
  int left, top, right, bottom; /* the picture; the rest is border */
  GpuSink sink;
} GpuShrinkArgs;

GPU_FUNCTION int
gpu_shrink_place (int byte)
{
  return byte + (byte >> 3);
}

/* Where source @s has its record of rows, which that of columns follows. */
GPU_FUNCTION GpuFloat4 *
gpu_shrink_records (const GpuShrinkArgs *args, int s, GpuFloat4 *shared)
{
  return shared +
      (GPU_SHRINK_ROOM + s * (args->sources[0].rows.size + args->sources[0].columns.size));
}

GPU_FUNCTION GpuFloat4 *
gpu_shrink_row (int s, int group, GpuFloat4 *shared)
{
  const int start = (s * GPU_SHRINK_GROUPS + group) * GPU_SHRINK_PITCH;

  return shared + start;
}

/* Filters word @word of one half of the source. */
GPU_FUNCTION void
gpu_shrink_down (const GpuShrinkArgs *args, int s, int group, int half, int word, GpuFloat4 *shared)
{
  const GpuShrinkSource *source = &args->sources[s];
  const GpuFloat4 *rows = gpu_shrink_records (args, s, shared);
  const GpuFloat4 *weights = rows + (1 + group * source->group_taps);
  const int first = ((const int *) rows)[group];
  const int start = *(const int *) (rows + source->rows.size) & ~3;
  const int plane = source->planes[half];
  const u8 *column = args->bound.src.data[plane] +
      gpu_min (start * source->step + source->offsets[half] + 4 * word, source->last_word);
  const int stride = args->bound.src.stride[plane];
  GpuFloat4 sums[4] = { { { 0 } } };

  GPU_NO_UNROLL
  for (int top = first; top < first + source->group_taps;
       top += GPU_SHRINK_BATCH, weights += GPU_SHRINK_BATCH) {
    u32 words[GPU_SHRINK_BATCH];

    GPU_UNROLL
    for (int b = 0; b < GPU_SHRINK_BATCH; b++)
      words[b] = gpu_load_word (column + (i64) gpu_min (top + b, source->last_row) * stride);

    GPU_UNROLL
    for (int b = 0; b < GPU_SHRINK_BATCH; b++) {
      const GpuFloat4 weight = weights[b];

      GPU_UNROLL
      for (int k = 0; k < 4; k++)
        gpu_accumulate (&sums[k], gpu_centre_byte (words[b], k), weight);
    }
  }

  GpuFloat4 *out =
      gpu_shrink_row (s, group, shared) + gpu_shrink_place (half * GPU_SHRINK_WIDTH / 2 + 4 * word);
  GPU_UNROLL
  for (int k = 0; k < 4; k++)
    out[k] = sums[k];
}

/* Adds to @sums, which hold a component's value in each row of the group. */
GPU_FUNCTION void
gpu_shrink_across (
    const GpuShrinkArgs *args, int s, int group, int column, GpuFloat4 *shared, GpuFloat4 *sums)
{
  const GpuShrinkSource *source = &args->sources[s];
  const int *first = (const int *) (gpu_shrink_records (args, s, shared) + source->rows.size);
  const float *weight = (const float *) first + (args->run + column);
  const GpuFloat4 *row = gpu_shrink_row (s, group, shared);
  int byte = (first[column] - (first[0] & ~3)) * source->step;

  GPU_UNROLL_BY_3
  for (int t = 0; t < source->taps; t++, weight += args->run, byte += source->step) {
    GPU_UNROLL
    for (int c = s; c <= 2 * s; c++)
      gpu_accumulate (&sums[c], *weight, row[gpu_shrink_place (byte + args->places[c])]);
  }
}

GPU_FUNCTION void
gpu_shrink_column (const GpuShrinkArgs *args, int x, int top, int group, int column,
    int has_picture, GpuFloat4 *shared)
{
  GpuFloat4 sums[3] = { { { 0 } } };

  if (has_picture) {
    gpu_shrink_across (args, 0, group, column, shared, sums);
    gpu_shrink_across (args, 1, group, column, shared, sums);
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_SCALE_GROUP; r++) {
    const int y = top + group * GPU_SCALE_GROUP + r;
    const GpuFloat4 p = { { sums[0].v[r], sums[1].v[r], sums[2].v[r], 0 } };
    const int inside = x >= args->left && x < args->right && y >= args->top && y < args->bottom;

    if (y < args->height)
      gpu_store (&args->bound, &args->sink, 0xf, x, y, p, inside);
  }
}

GPU_FUNCTION void
gpu_shrink (const GpuShrinkArgs *args, int block_x, int block_y, GpuFloat4 *shared)
{
  const int left = block_x * args->run, top = block_y * GPU_SCALE_HEIGHT;
  const int width = gpu_min (args->run, args->width - left);
  const int has_picture = left < args->right && left + width > args->left && top < args->bottom &&
      top + GPU_SCALE_HEIGHT > args->top;

  if (has_picture) {
    GPU_UNROLL
    for (int s = 0; s < 2; s++)
      gpu_fetch_records (&args->bound, args->sources[s].rows, args->sources[s].columns, block_x,
          block_y, gpu_shrink_records (args, s, shared));
    GPU_BARRIER ();

    GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
      GPU_FOR_X (i, GPU_BLOCK_WIDTH) {
        gpu_shrink_down (args, 0, j / 2, j % 2, i, shared);
        gpu_shrink_down (args, 1, j / 2, j % 2, i, shared);
      }
    }
    GPU_BARRIER ();
  }

  GPU_NO_UNROLL
  GPU_FOR_ALL (i, GPU_SHRINK_GROUPS * width)
    gpu_shrink_column (args, left + i % width, top, i / width, i % width, has_picture, shared);
}
