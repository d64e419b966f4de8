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

/* Four columns of outputs. Their window starts at @first. Those with equal weights share a @pattern.
 */
typedef struct GPU_ALIGNED (8) {
  int first, pattern;
} GpuGroup;

/* A thread loads up to this many rows at once. */
#define GPU_MAX_BATCH 12

/* The columns that a tile needs. */
typedef struct GPU_ALIGNED (8) {
  int begin, end;
} GpuRange;

/* The first six are offsets into the job's tables, in bytes. A window lists its rows, so those with
 * no weight cost nothing. The list is padded to whole batches, and the weights to whole pairs. */
typedef struct {
  int rows, row_patterns, row_taps; /* int[group][n_listed], int[group], GpuFloat4[pattern][tap] */
  int column_groups, column_taps;   /* GpuGroup[], and GpuFloat4[tap][pattern] */
  int ranges;                       /* GpuRange[tile] */
  int n_listed, n_row_taps, n_column_taps, n_column_patterns;
  int n_runs;        /* across the widest tile */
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
  GpuConversion conversion;
  GpuSeparableJob jobs[GPU_MAX_JOBS (GpuSeparableJob)];
} GpuSeparableArgs;

typedef enum {
  GPU_SEPARABLE_PLANES,  /* reads and writes one pair */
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
  int last_run;     /* the first column of the last run of those */
  int top, n_rows;  /* the tile's groups of rows */
  GpuFloat4 *first; /* the first component's columns, with four rows each */
  int to_second;
} GpuTile;

/* Entry @i of the table that starts @offset bytes into those of @job. */
#define GPU_TABLE(Type, job, offset, i) \
  ((const Type *) ((job)->tables + (u32) ((offset) + (i) * (int) sizeof (Type))))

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
  const GpuRange range = gpu_read_only (GPU_TABLE (GpuRange, job, filter->ranges, block_x));
  const int whole_runs = pair->reader < GPU_READ_PAIRS ? -8 : -4, top = block_y * job->tile_rows;
  const int begin = ((pair->left + range.begin) & whole_runs) + chunk * job->chunk;
  const int end = gpu_min (pair->left + range.end, begin + job->chunk);
  const GpuTile tile = { job, filter, begin, end, (end - 1) & whole_runs, top,
    gpu_min (job->tile_rows, job->n_rows - top), shared + filter->shared,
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

/* The rows that a thread loads at once, if it reads @size bytes of each. */
GPU_FUNCTION int
gpu_get_batch (int size)
{
  return size <= 8 ? GPU_MAX_BATCH : size <= 16 ? 6 : 2;
}

/* What a thread filters down: eight samples of each row. They come from column @x on, of channel @a,
 * or four each of @a and @b. */
typedef struct {
  const GpuChannel *a, *b;
  GpuPlane plane;
  int x;
  const GpuWord2 *rows;
  const GpuFloat4 *taps;
  int n_taps;
} GpuStrip;

GPU_FUNCTION void
gpu_filter_strip (GpuStrip strip, int step, int is_bytes, int is_pair, GpuFloat4 *sums)
{
  const int n = is_pair ? 4 : 8, batch = gpu_get_batch (n * step);
  const GpuChannel a = *strip.a, b = *strip.b;

  GPU_NO_UNROLL
  for (; strip.n_taps > 0; strip.n_taps -= batch, strip.taps += batch, strip.rows += batch / 2) {
    GpuRun runs[GPU_MAX_BATCH];
    int rows[GPU_MAX_BATCH];

    GPU_UNROLL
    for (int t = 0; t < batch; t += 2) {
      const GpuWord2 two = gpu_read_only (strip.rows + t / 2);

      rows[t] = (int) two.v[0];
      rows[t + 1] = (int) two.v[1];
    }
    gpu_load_runs (strip.plane, step, is_pair, strip.x, n, rows, batch, runs);

    GPU_UNROLL
    for (int t = 0; t < batch; t++) {
      if (t > 0 && t % 2 == 0 && t >= strip.n_taps)
        break;

      const GpuFloat4 weights = gpu_read_only (strip.taps + t);
      GPU_UNROLL
      for (int i = 0; i < 8; i++)
        gpu_accumulate (&sums[i], weights, gpu_extract (i < n ? &a : &b, step, is_bytes, &runs[t], i % n));
    }
  }
}

GPU_FUNCTION void
gpu_filter_strip_with (GpuReader reader, GpuStrip strip, GpuFloat4 *sums)
{
#define GPU_CASE(name, step, is_bytes) \
  case name: \
    gpu_filter_strip (strip, step, is_bytes, (name) >= GPU_READ_PAIRS, sums); \
    break

  switch (reader) {
    GPU_CASE (GPU_READ_BYTES, 1, 1);
    GPU_CASE (GPU_READ_STEP_2, 2, 0);
    GPU_CASE (GPU_READ_STEP_3, 3, 1);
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
gpu_filter_down (const GpuChannel *channels, const GpuTile *tile, int p, int member, int first_thread)
{
  const GpuSeparableJob *job = tile->job;
  const GpuSeparableFilter *filter = tile->filter;
  const GpuReader reader = job->pairs[p].reader;
  const int c = gpu_get_member (p, member), n_items = filter->n_runs * tile->n_rows;

  GPU_FOR_ALL_FROM (item, n_items, first_thread) {
    const int row = gpu_divide_small (item, filter->n_runs), group = tile->top + row;
    const int column = (item - row * filter->n_runs) << (reader < GPU_READ_PAIRS ? 3 : 2);
    const int pattern = gpu_read_only (GPU_TABLE (int, job, filter->row_patterns, group));
    const GpuStrip strip = { &channels[c], &channels[gpu_get_member (p, 1)], job->job.in[c],
      gpu_min (tile->begin + column, tile->last_run),
      GPU_TABLE (GpuWord2, job, filter->rows, group * (filter->n_listed >> 1)),
      GPU_TABLE (GpuFloat4, job, filter->row_taps, pattern * filter->n_row_taps), filter->n_row_taps };
    GpuFloat4 *low = tile->first + (member * tile->to_second + row * filter->pitch + GPU_SKEWED (column));
    GpuFloat4 *high = low + (reader < GPU_READ_PAIRS ? 4 : tile->to_second);
    GpuFloat4 sums[8] = { { { 0 } } };

    gpu_prefetch (strip.taps + gpu_min (2 * (item & 7), strip.n_taps - 1));
    gpu_filter_strip_with (reader, strip, sums);
    GPU_UNROLL
    for (int i = 0; i < 4; i++) {
      low[i] = sums[i];
      high[i] = sums[4 + i];
    }
  }
  return first_thread + ((n_items + GPU_WARP_SIZE - 1) & -GPU_WARP_SIZE);
}

/* Adds to the @n components of pair @p in @cell. */
GPU_FUNCTION void
gpu_filter_across (
    const GpuTile *tile, int p, int n, int has_chunks, int column, int row, GpuQuad *cell)
{
  const GpuSeparableJob *job = tile->job;
  const GpuSeparableFilter *filter = tile->filter;
  const GpuGroup group = gpu_read_only (GPU_TABLE (GpuGroup, job, filter->column_groups, column));
  const int first = job->pairs[p].left + group.first - tile->begin;
  const int skipped = has_chunks ? gpu_max (-first, 0) : 0;
  const int end = has_chunks ? gpu_min (first + filter->n_column_taps, tile->end - tile->begin)
                             : first + filter->n_column_taps;
  const GpuFloat4 *taps = GPU_TABLE (
      GpuFloat4, job, filter->column_taps, group.pattern + skipped * filter->n_column_patterns);
  const GpuFloat4 *columns = tile->first + (u32) (row * filter->pitch);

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

/* Makes and stores a cell. Its @flags say which pairs it has. */
GPU_FUNCTION void
gpu_separable_cell (const GpuConversion *conversion, const GpuSeparableJob *job, int flags,
    int chunk, int block_x, int block_y, int column, int row, GpuFloat4 *shared)
{
  const int has_chunks = flags & GPU_CELL_HAS_OPS;
  GpuQuad cell[4] = { { { { 0 } } } };
  GpuQuad *sums = (GpuQuad *) shared;

  if (chunk > 0) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      cell[r] = sums[r];
  }

  GPU_UNROLL
  for (int p = 0; p < 2; p++) {
    const int n = job->pairs[p].n_components;

    if (flags & (p ? GPU_CELL_WITHOUT_CHROMA : GPU_CELL_WITHOUT_LUMA))
      continue;

    GPU_NO_UNROLL
    for (int term = 0; term < (n ? job->n_terms : 0); term++) {
      const GpuTile tile = gpu_get_tile (job, p, term, chunk, block_x, block_y, shared);

      if (n == 2 || p == 1)
        gpu_filter_across (&tile, p, 2, has_chunks, column, row - tile.top, cell);
      else
        gpu_filter_across (&tile, p, 1, has_chunks, column, row - tile.top, cell);
    }
  }

  if (has_chunks && chunk + 1 < job->n_chunks) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      sums[r] = cell[r];
    return;
  }

  if (job->transposes) {
    GPU_KEEP_BRANCH ();
    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
      gpu_transpose (cell, c, 4);
  }
  gpu_finish (conversion, &job->job, flags,
      gpu_get_area (&job->job, 4, 4 * (job->transposes ? row : column), 4 * (job->transposes ? column : row)),
      cell);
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
    for (int p = 0; p < 2; p++) {
      const GpuPair *pair = &job->pairs[p];
      const int n_reads = gpu_min (pair->n_components, pair->reader < GPU_READ_PAIRS ? 2 : 1);

      GPU_NO_UNROLL
      for (int i = 0; i < n_reads * job->n_terms; i++) {
        const GpuTile tile =
            gpu_get_tile (job, p, i >> (n_reads - 1), chunk, block_x, block_y, shared);

        first_thread = gpu_filter_down (args->conversion.channels, &tile, p, i & (n_reads - 1), first_thread);
      }
    }
    GPU_BARRIER ();

    /* Neighbouring threads take cells that lie side by side in the target. */
    const int along = job->transposes ? job->tile_rows : job->tile_columns;
    GPU_FOR_ALL (i, job->tile_columns * job->tile_rows) {
      const int y = gpu_divide_small (i, along), x = i - y * along;
      const int column = block_x * job->tile_columns + (job->transposes ? y : x);
      const int row = block_y * job->tile_rows + (job->transposes ? x : y);

      if (column >= job->n_columns || row >= job->n_rows)
        continue;
      if (k == GPU_SEPARABLE_PLANES && job->pairs[0].n_components)
        gpu_separable_cell (&args->conversion, job, GPU_CELL_WITHOUT_CHROMA, 0, block_x, block_y, column, row, shared);
      else
        gpu_separable_cell (&args->conversion, job,
            k == GPU_SEPARABLE_PLANES ? GPU_CELL_WITHOUT_LUMA : (k == GPU_SEPARABLE_GENERAL) * GPU_CELL_HAS_OPS,
            chunk, block_x, block_y, column, row, shared);
    }
  }
}

#define GPU_SEPARABLE_KERNELS(K) \
  K (planes, 5, GPU_SEPARABLE_PLANES) \
  K (pixels, 5, GPU_SEPARABLE_PIXELS) \
  K (general, 4, GPU_SEPARABLE_GENERAL)
