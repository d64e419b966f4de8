/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Scaling of pictures whose pixels are one access: four bytes of RGB, or floats. All components are
 * filtered at once. */
#pragma once

#include "sink.h"

/* A block filters vertically into shared memory, and from there horizontally. A thread makes a
 * group of rows from one reading of all their taps, which saves more than the zero weights cost. */
#define GPU_SCALE_GROUP 4
#define GPU_SCALE_HEIGHT 16
#define GPU_SCALE_WIDTH 128 /* in input pixels */
#define GPU_SCALE_COLUMNS 2 /* for a thread */

/* The rows that a thread loads before it uses any. A group has a whole number of these. */
#define GPU_SCALE_BATCH 3

/* Up to this many taps each way, a thread may as well read them all for one pixel. */
#define GPU_SHORT_TAPS 4

enum {
  GPU_SCALE_RGB_32, /* to four bytes of the same RGB */
  GPU_SCALE_WORDS,
  GPU_SCALE_FLOATS,
};

/* Both count GpuFloat4 in the tables. */
typedef struct {
  int start, size;
} GpuRecords;

typedef struct {
  GpuBindings bound;
  GpuAxis x, y;
  /* Frames stream through the cache, so weights would not stay there. Instead a block copies two
   * records of the tables to shared memory, in one go. That for its columns has the first input of
   * each, and then each tap's weights. That for its rows has the first input of each group, and
   * then for each group and tap the weights of its rows, which for words are times GPU_FULL_BOOST.
   */
  GpuRecords columns, rows;
  int group_taps;
  int run;                 /* output pixels across a block */
  int last_left, last_row; /* of the input: where a block may start at the latest, and its end */
  int picks[4]; /* the input byte for each component; for GPU_SCALE_RGB_32, for each output byte */
  u32 filler;
  GpuSink sink;
} GpuScaleArgs;

/* Copies a block's two records to @to. */
GPU_FUNCTION void
gpu_fetch_records (const GpuBindings *bound, GpuRecords rows, GpuRecords columns, int block_x,
    int block_y, GpuFloat4 *to)
{
  const GpuWord4 *tables = (const GpuWord4 *) bound->tables;

  GPU_NO_UNROLL
  GPU_FOR_ALL (i, rows.size + columns.size)
    ((GpuWord4 *) to)[i] =
        tables[i < rows.size ? rows.start + block_y * rows.size + i
                             : columns.start + block_x * columns.size + i - rows.size];
}

/* Filters input column @column, and the one GPU_BLOCK_WIDTH further on. */
GPU_FUNCTION void
gpu_scale_group (const GpuScaleArgs *args, int kind, int first, int column,
    const GpuFloat4 *weights, GpuFloat4 *out)
{
  const int batch = GPU_SCALE_BATCH;

  const float boost = kind == GPU_SCALE_FLOATS ? 1 : GPU_BYTE_BOOST / GPU_FULL_BOOST;
  GpuFloat4 sums[GPU_SCALE_GROUP][GPU_SCALE_COLUMNS] = { { { { 0 } } } };

  GPU_NO_UNROLL
  for (int top = first; top < first + args->group_taps; top += batch, weights += batch) {
    GpuFloat4 floats[GPU_SCALE_BATCH][GPU_SCALE_COLUMNS];
    u32 words[GPU_SCALE_BATCH][GPU_SCALE_COLUMNS];

    GPU_UNROLL
    for (int b = 0; b < batch; b++) {
      const u8 *row = gpu_row (&args->bound.src, 0, gpu_min (top + b, args->last_row));

      GPU_UNROLL
      for (int i = 0; i < GPU_SCALE_COLUMNS; i++) {
        if (kind == GPU_SCALE_FLOATS)
          floats[b][i] = ((const GpuFloat4 *) row + column)[(i64) i * GPU_BLOCK_WIDTH];
        else
          words[b][i] = ((const GpuWord *) row + column)[(i64) i * GPU_BLOCK_WIDTH].v;
      }
    }

    GPU_UNROLL
    for (int b = 0; b < batch; b++) {
      const GpuFloat4 weight = weights[b];

      GPU_UNROLL
      for (int i = 0; i < GPU_SCALE_COLUMNS; i++) {
        const GpuFloat4 p =
            kind == GPU_SCALE_FLOATS ? floats[b][i] : gpu_faint_pixel (words[b][i], args->picks);

        GPU_UNROLL
        for (int r = 0; r < GPU_SCALE_GROUP; r++)
          gpu_accumulate (&sums[r][i], weight.v[r] * boost, p);
      }
    }
  }

  GPU_UNROLL
  for (int r = 0; r < GPU_SCALE_GROUP; r++) {
    GPU_UNROLL
    for (int i = 0; i < GPU_SCALE_COLUMNS; i++)
      out[r * GPU_SCALE_WIDTH + i * GPU_BLOCK_WIDTH] = sums[r][i];
  }
}

/* From words, @p is the codes over 128. */
GPU_FUNCTION void
gpu_store_scaled (const GpuScaleArgs *args, int kind, int x, int y, GpuFloat4 p)
{
  u32 codes[4];

  GPU_UNROLL
  for (int k = 0; k < 4; k++) {
    if (kind == GPU_SCALE_RGB_32)
      codes[k] = gpu_quantise_unit (128.0f / 255 * p.v[k]);
    else if (kind == GPU_SCALE_WORDS)
      p.v[k] = 128 * p.v[k] - 128;
  }

  if (kind == GPU_SCALE_RGB_32)
    ((GpuWord *) gpu_row (&args->bound.dst, 0, y))[x].v =
        gpu_pack_bytes (codes[0], codes[1], codes[2], codes[3]) | args->filler;
  else
    gpu_emit (&args->bound, &args->sink, x, y, p);
}

/* Makes rows @y and the next. @filtered starts with the first tap of column @x. */
GPU_FUNCTION void
gpu_scale_pair (const GpuScaleArgs *args, int kind, int x, int y, const float *weight,
    const GpuFloat4 *filtered)
{
  GpuFloat4 upper = { { 0, 0, 0, 0 } }, lower = upper;

  GPU_UNROLL_BY_3
  for (int t = 0; t < args->x.taps; t++, weight += args->run) {
    gpu_accumulate (&upper, *weight, filtered[t]);
    gpu_accumulate (&lower, *weight, filtered[GPU_SCALE_WIDTH + t]);
  }

  GPU_NO_UNROLL
  for (int r = y; r < gpu_min (y + 2, args->y.count); r++, upper = lower)
    gpu_store_scaled (args, kind, x, r, upper);
}

GPU_FUNCTION void
gpu_scale (const GpuScaleArgs *args, int block_x, int block_y, int kind, GpuFloat4 *shared)
{
  const int left = block_x * args->run, top = block_y * GPU_SCALE_HEIGHT;
  GpuFloat4 *rows = shared + (i64) GPU_SCALE_HEIGHT * GPU_SCALE_WIDTH;
  const int *first_rows = (const int *) rows,
            *first_columns = (const int *) (rows + args->rows.size);

  gpu_fetch_records (&args->bound, args->rows, args->columns, block_x, block_y, rows);
  GPU_BARRIER ();

  const int begin = gpu_min (first_columns[0], args->last_left);
  GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
    GPU_FOR_X (i, GPU_BLOCK_WIDTH) {
      const int group = j / 2, column = j % 2 * (GPU_SCALE_WIDTH / 2) + i;

      gpu_scale_group (args, kind, first_rows[group], begin + column,
          rows + (1 + group * args->group_taps),
          shared + (group * GPU_SCALE_GROUP * GPU_SCALE_WIDTH + column));
    }
  }
  GPU_BARRIER ();

  GPU_FOR_Y (j, gpu_min (GPU_SCALE_HEIGHT, args->y.count - top + 1) / 2) {
    GPU_NO_UNROLL
    GPU_FOR_X (i, gpu_min (args->run, args->x.count - left))
      gpu_scale_pair (args, kind, left + i, top + 2 * j,
          (const float *) first_columns + (args->run + i),
          shared + (2 * j * GPU_SCALE_WIDTH + first_columns[i] - begin));
  }
}

GPU_FUNCTION GpuFloat4
gpu_scale_short_pixel (const GpuScaleArgs *args, int x, int y)
{
  const int *tables = args->bound.tables;
  const int left = tables[args->x.first + x], top = tables[args->y.first + y];
  u32 words[GPU_SHORT_TAPS][GPU_SHORT_TAPS];
  float across[GPU_SHORT_TAPS], down[GPU_SHORT_TAPS];
  GpuFloat4 sum = { { 0, 0, 0, 0 } };

  GPU_UNROLL
  for (int j = 0; j < GPU_SHORT_TAPS; j++) {
    const GpuWord *row = (const GpuWord *) gpu_row (&args->bound.src, 0, top + j) + left;

    across[j] = j < args->x.taps ? *gpu_weights (tables, &args->x, j * args->x.count + x) : 0;
    down[j] = j < args->y.taps ? *gpu_weights (tables, &args->y, j * args->y.count + y) : 0;
    GPU_UNROLL
    for (int i = 0; i < GPU_SHORT_TAPS; i++)
      words[j][i] = j < args->y.taps && i < args->x.taps ? row[i].v : 0;
  }

  GPU_UNROLL
  for (int j = 0; j < GPU_SHORT_TAPS; j++) {
    GpuFloat4 row = { { 0, 0, 0, 0 } };

    GPU_UNROLL
    for (int i = 0; i < GPU_SHORT_TAPS; i++)
      gpu_accumulate (&row, across[i] * GPU_BYTE_BOOST, gpu_faint_pixel (words[j][i], args->picks));
    gpu_accumulate (&sum, down[j], row);
  }
  return sum;
}

/* GPU_SCALE_RGB_32 for short filters. */
GPU_FUNCTION void
gpu_scale_short (const GpuScaleArgs *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->x.count, args->y.count)
    gpu_store_scaled (args, GPU_SCALE_RGB_32, x, y, gpu_scale_short_pixel (args, x, y));
}
