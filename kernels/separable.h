/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The separable skeleton: scaling, blurring and moving chroma, in any combination and from any
 * format. A block makes a tile. It filters down from memory into shared memory, and then across
 * from there into cells of 4x4 samples.
 *
 * Both directions make four outputs at a time, from one window with four weights for each of its
 * samples. That wastes some products on zeros, but each sample is fetched and converted once. The
 * tables also express mirroring, fields and the picture's edges, so the kernel knows none of them.
 *
 * Luma and alpha share their filters, as do the two chroma components. Each such pair may have two
 * filters, whose results are added. */
#pragma once

#include "colour.h"

#define GPU_MAX_TERMS 2

/* Four outputs. Their window starts at @first, and those with equal weights share a @pattern. */
typedef struct GPU_ALIGNED (8) {
  int first, pattern;
} GpuGroup;

/* A row in a window. The load of its offset brings its weights into the cache. */
typedef struct GPU_ALIGNED (32) {
  GpuFloat4 weights;
  int offset;
} GpuRowTap;

/* The columns that a tile needs. */
typedef struct GPU_ALIGNED (8) {
  int begin, end;
} GpuRange;

/* The first five are offsets into the job's tables, in bytes. */
typedef struct {
  int row_groups, row_taps;       /* GpuGroup[], and GpuRowTap[pattern][tap] */
  int column_groups, column_taps; /* GpuGroup[], and GpuFloat4[tap][pattern] */
  int ranges;                     /* GpuRange[tile] */
  int n_row_taps, n_column_taps, n_column_patterns;
  int shared, pitch; /* in shared memory: the start, and the distance between groups of rows */
} GpuSeparableFilter;

/* How a thread reads a row: eight texels for one component, or four for both of a pair. */
typedef enum {
  GPU_READ_BYTES,
  GPU_READ_STEP_2,
  GPU_READ_STEP_3,
  GPU_READ_STEP_4,
  GPU_READ_V210,
  GPU_READ_PAIRS,
  GPU_READ_BYTE_PAIRS_STEP_2 = GPU_READ_PAIRS,
  GPU_READ_BYTE_PAIRS_STEP_4,
  GPU_READ_PAIRS_STEP_4,
  GPU_READ_PAIRS_STEP_8,
  GPU_READ_PAIRS_V210,
} GpuReader;

typedef struct {
  int n_components; /* 0, 1 or 2 */
  GpuReader reader;
  int left; /* the column that the tables count from */
  GpuSeparableFilter filters[GPU_MAX_TERMS];
} GpuPair;

/* Cells and tiles lie as the source does, and are transposed as they are stored. */
typedef struct {
  GpuJob job;
  const u8 *tables;
  int n_columns, n_rows;       /* of cells */
  int tile_columns, tile_rows; /* of cells */
  int transposes;
  int n_terms;
  int n_chunks, chunk; /* a tile's columns pass through shared memory this many at a time */
  GpuPair pairs[2];
} GpuSeparableJob;

typedef struct {
  GpuColourOps ops;
  GpuSeparableJob jobs[GPU_MAX_JOBS (GpuSeparableJob)];
} GpuSeparableArgs;

typedef enum {
  GPU_SEPARABLE_PLANES,  /* reads and writes components 1 and 2 only */
  GPU_SEPARABLE_PIXELS,  /* any components */
  GPU_SEPARABLE_GENERAL, /* also colour operations, and more than one chunk */
} GpuSeparableClass;

/* A tile of several chunks is one cell, whose sums so far take this much of shared memory. */
#define GPU_CHUNK_SUMS 16

/* A block's view of one filter of one pair. */
typedef struct {
  const GpuSeparableJob *job;
  const GpuSeparableFilter *filter;
  int begin, end;   /* the source's columns that are in shared memory */
  int top, n_rows;  /* the tile's groups of rows */
  GpuFloat4 *first; /* the first component's columns, with four rows each */
  int to_second;
} GpuTile;

GPU_FUNCTION int
gpu_get_member (int pair, int member)
{
  return pair ? 1 + member : GPU_ALPHA * member;
}

GPU_FUNCTION GpuTile
gpu_get_tile (const GpuSeparableJob *job, int p, int term, int chunk, int block_x, int block_y,
    GpuFloat4 *shared)
{
  const GpuPair *pair = &job->pairs[p];
  const GpuSeparableFilter *filter = &pair->filters[term];
  const GpuRange range = gpu_read_only ((const GpuRange *) (job->tables + filter->ranges) + block_x);
  const int begin = ((pair->left + range.begin) & (pair->reader < GPU_READ_PAIRS ? -8 : -4)) +
      chunk * job->chunk;
  const int top = block_y * job->tile_rows;
  const GpuTile tile = { job, filter, begin, gpu_min (pair->left + range.end, begin + job->chunk),
    top, gpu_min (job->tile_rows, job->n_rows - top), shared + filter->shared,
    job->tile_rows * filter->pitch };

  return tile;
}

GPU_FUNCTION void
gpu_accumulate (GpuFloat4 *sums, GpuFloat4 weights, float sample)
{
  GPU_UNROLL
  for (int k = 0; k < 4; k++)
    sums->v[k] += weights.v[k] * sample;
}

#define GPU_MAX_BATCH 12

/* Filters eight samples of each row in a window. They come from column @x on, of channel @a, or
 * four each of @a and @b if it @is_pair. */
GPU_FUNCTION void
gpu_filter_rows (const GpuChannel *a, const GpuChannel *b, int step, int is_bytes, int is_pair,
    int x, int first_row, const GpuRowTap *taps, int n_taps, GpuFloat4 *sums)
{
  const int n = is_pair ? 4 : 8;
  const int batch = n * step <= 8 ? GPU_MAX_BATCH : n * step <= 16 ? 6 : 3;

  GPU_NO_UNROLL
  for (; n_taps > 0; n_taps -= batch, taps += batch) {
    const u32 used = n_taps < batch ? (1u << n_taps) - 1 : ~0u;
    GpuRun runs[GPU_MAX_BATCH] = { { { 0 } } };
    int rows[GPU_MAX_BATCH];

    GPU_UNROLL
    for (int t = 0; t < batch; t++)
      rows[t] = first_row + (t < n_taps ? gpu_read_only (&taps[t].offset) : 0);
    gpu_load_runs (a, step, is_pair, x, n, rows, batch, used, runs);

    GPU_UNROLL
    for (int t = 0; t < batch; t++) {
      if (t >= n_taps)
        break;

      const GpuFloat4 weights = gpu_read_only (&taps[t].weights);
      GPU_UNROLL
      for (int i = 0; i < 8; i++)
        gpu_accumulate (
            &sums[i], weights, gpu_extract (i < n ? a : b, step, is_bytes, &runs[t], i % n));
    }
  }
}

GPU_FUNCTION void
gpu_filter_rows_with (GpuReader reader, const GpuChannel *a, const GpuChannel *b, int x,
    int first_row, const GpuRowTap *taps, int n_taps, GpuFloat4 *sums)
{
#define GPU_CASE(name, step, is_bytes) \
  case name: \
    gpu_filter_rows ( \
        a, b, step, is_bytes, (name) >= GPU_READ_PAIRS, x, first_row, taps, n_taps, sums); \
    break

  switch (reader) {
    GPU_CASE (GPU_READ_BYTES, 1, 1);
    GPU_CASE (GPU_READ_STEP_2, 2, 0);
    GPU_CASE (GPU_READ_STEP_3, 3, 0);
    GPU_CASE (GPU_READ_STEP_4, 4, 0);
    GPU_CASE (GPU_READ_V210, GPU_STEP_V210, 0);
    GPU_CASE (GPU_READ_BYTE_PAIRS_STEP_2, 2, 1);
    GPU_CASE (GPU_READ_BYTE_PAIRS_STEP_4, 4, 1);
    GPU_CASE (GPU_READ_PAIRS_STEP_4, 4, 0);
    GPU_CASE (GPU_READ_PAIRS_STEP_8, 8, 0);
    GPU_CASE (GPU_READ_PAIRS_V210, GPU_STEP_V210, 0);
  }
#undef GPU_CASE
}

/* Fills shared memory for pair @p: for its one @member, or for both if they are read together.
 * Returns the first thread of a warp that had the least to do. */
GPU_FUNCTION int
gpu_filter_down (const GpuTile *tile, int p, int member, int first_thread)
{
  const GpuSeparableJob *job = tile->job;
  const GpuSeparableFilter *filter = tile->filter;
  const GpuReader reader = job->pairs[p].reader;
  const int shift = reader < GPU_READ_PAIRS ? 3 : 2;
  const int n_runs = gpu_max (((tile->end - tile->begin - 1) >> shift) + 1, 0);

  GPU_FOR_ALL_FROM (item, n_runs * tile->n_rows, first_thread) {
    const int row = gpu_divide_small (item, n_runs), column = (item - row * n_runs) << shift;
    const GpuGroup group =
        gpu_read_only ((const GpuGroup *) (job->tables + filter->row_groups) + tile->top + row);
    const GpuRowTap *taps = (const GpuRowTap *) (job->tables + filter->row_taps);
    GpuFloat4 *low =
        tile->first + (member * tile->to_second + row * filter->pitch + GPU_SKEWED (column));
    GpuFloat4 *high = low + (reader < GPU_READ_PAIRS ? 4 : tile->to_second);
    GpuFloat4 sums[8] = { { { 0 } } };

    gpu_filter_rows_with (reader, &job->job.channels[gpu_get_member (p, member)],
        &job->job.channels[gpu_get_member (p, 1)], tile->begin + column, group.first,
        taps + (i64) group.pattern * filter->n_row_taps, filter->n_row_taps, sums);
    GPU_UNROLL
    for (int i = 0; i < 4; i++) {
      low[i] = sums[i];
      high[i] = sums[4 + i];
    }
  }
  return first_thread + ((n_runs * tile->n_rows + GPU_WARP_SIZE - 1) & -GPU_WARP_SIZE);
}

/* Adds to the @n components of pair @p in @cell. */
GPU_FUNCTION void
gpu_filter_across (
    const GpuTile *tile, int p, int n, int has_chunks, int column, int row, GpuQuad *cell)
{
  const GpuSeparableJob *job = tile->job;
  const GpuSeparableFilter *filter = tile->filter;
  const GpuGroup group =
      gpu_read_only ((const GpuGroup *) (job->tables + filter->column_groups) + column);
  const int first = job->pairs[p].left + group.first - tile->begin;
  const int skipped = has_chunks ? gpu_max (-first, 0) : 0;
  const int end = has_chunks ? gpu_min (first + filter->n_column_taps, tile->end - tile->begin)
                             : first + filter->n_column_taps;
  const GpuFloat4 *taps = (const GpuFloat4 *) (job->tables + filter->column_taps) +
      (group.pattern + skipped * filter->n_column_patterns);
  const GpuFloat4 *columns = tile->first + (i64) row * filter->pitch;

  GPU_UNROLL_BY_2
  for (int x = first + skipped; x < end; x++, taps += filter->n_column_patterns) {
    const GpuFloat4 weights = gpu_read_only (taps);

    GPU_UNROLL
    for (int member = 0; member < n; member++) {
      const GpuFloat4 samples = columns[member * tile->to_second + GPU_SKEWED (x)];

      GPU_UNROLL
      for (int i = 0; i < 16; i++)
        cell[i / 4].v[gpu_get_member (p, member)][i % 4] += weights.v[i % 4] * samples.v[i / 4];
    }
  }
}

GPU_FUNCTION void
gpu_finish_separable (const GpuColourOps *ops, const GpuSeparableJob *job, GpuSeparableClass k,
    int column, int row, GpuQuad *cell)
{
  const GpuTarget *target = &job->job.target;
  const int x = 4 * (job->transposes ? row : column), y = 4 * (job->transposes ? column : row);

  if (job->transposes) {
    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
      gpu_transpose (cell, c, 4);
  }

  if (k == GPU_SEPARABLE_GENERAL) {
    gpu_finish_cell (ops, &job->job, x, y, 1, cell);
    return;
  }
  GPU_UNROLL
  for (int r = 0; r < 4; r++) {
    const GpuSpan span = { x, y + r, 4, target->left, target->right };

    if (k == GPU_SEPARABLE_PIXELS)
      gpu_finish_quad (0, &job->job, x, y + r, cell[r]);
    else if (y + r < target->bottom)
      gpu_store (target, GPU_CHROMA, span, gpu_transform_planes (&job->job.matrix, cell[r]));
  }
}

GPU_FUNCTION void
gpu_separable_cell (const GpuColourOps *ops, const GpuSeparableJob *job, GpuSeparableClass k,
    int chunk, int block_x, int block_y, int column, int row, GpuFloat4 *shared)
{
  const int has_chunks = k == GPU_SEPARABLE_GENERAL;
  GpuQuad cell[4] = { { { { 0 } } } };
  GpuQuad *sums = (GpuQuad *) shared;

  if (chunk > 0) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      cell[r] = sums[r];
  }

  GPU_UNROLL
  for (int p = k == GPU_SEPARABLE_PLANES; p < 2; p++) {
    const int n = job->pairs[p].n_components;

    GPU_NO_UNROLL
    for (int term = 0; term < (n ? job->n_terms : 0); term++) {
      const GpuTile tile = gpu_get_tile (job, p, term, chunk, block_x, block_y, shared);

      if (n == 2)
        gpu_filter_across (&tile, p, 2, has_chunks, column, row - tile.top, cell);
      else
        gpu_filter_across (&tile, p, 1, has_chunks, column, row - tile.top, cell);
    }
  }

  if (has_chunks && chunk + 1 < job->n_chunks) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      sums[r] = cell[r];
  } else {
    gpu_finish_separable (ops, job, k, column, row, cell);
  }
}

GPU_FUNCTION void
gpu_separable (
    const GpuSeparableArgs *args, int block_x, int block_y, GpuFloat4 *shared, GpuSeparableClass k)
{
  GPU_FIND_JOB (index, args->jobs, block_y);
  const GpuSeparableJob *job = &args->jobs[index];

  if (block_x >= job->job.columns)
    return;

  GPU_NO_UNROLL
  for (int chunk = 0; chunk < (k == GPU_SEPARABLE_GENERAL ? job->n_chunks : 1); chunk++) {
    int first_thread = 0;

    if (chunk > 0)
      GPU_BARRIER ();

    GPU_NO_UNROLL
    for (int p = k == GPU_SEPARABLE_PLANES; p < 2; p++) {
      const GpuPair *pair = &job->pairs[p];
      const int n_reads = gpu_min (pair->n_components, pair->reader < GPU_READ_PAIRS ? 2 : 1);

      GPU_NO_UNROLL
      for (int i = 0; i < n_reads * job->n_terms; i++) {
        const GpuTile tile =
            gpu_get_tile (job, p, i >> (n_reads - 1), chunk, block_x, block_y, shared);

        first_thread = gpu_filter_down (&tile, p, i & (n_reads - 1), first_thread);
      }
    }
    GPU_BARRIER ();

    /* Neighbouring threads take cells that lie side by side in the target. */
    const int along = job->transposes ? job->tile_rows : job->tile_columns;
    GPU_FOR_ALL (i, job->tile_columns * job->tile_rows) {
      const int y = gpu_divide_small (i, along), x = i - y * along;
      const int column = block_x * job->tile_columns + (job->transposes ? y : x);
      const int row = block_y * job->tile_rows + (job->transposes ? x : y);

      if (column < job->n_columns && row < job->n_rows)
        gpu_separable_cell (&args->ops, job, k, chunk, block_x, block_y, column, row, shared);
    }
  }
}

#define GPU_SEPARABLE_KERNELS(K) \
  K (planes, 5, GPU_SEPARABLE_PLANES) \
  K (pixels, 5, GPU_SEPARABLE_PIXELS) \
  K (general, 4, GPU_SEPARABLE_GENERAL)
