/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The separable skeleton: scaling, blurring and moving chroma, in any combination and from any
 * format. A block makes a tile. It filters down from memory into shared memory, and then across
 * from there into cells of 4x4 samples.
 *
 * Both directions make four outputs at a time. Across, they come from one window with four weights
 * for each of its samples. Down, two windows give two each. That wastes some products on zeros, but
 * a sample is fetched once for several outputs. The tables also express mirroring, fields and the
 * picture's edges, so the kernel knows none of them.
 *
 * Luma and alpha share their filters, as do the two chroma components. Each such pair may have two
 * filters, whose results are added. The variants for packed pixels take all components through the
 * filters of the first pair, and so load each texel once. */
#pragma once

#include "colour.h"

#define GPU_MAX_TERMS 2

/* Four columns of outputs. Their window starts at @first. Those with equal weights share a
 * @pattern.
 */
typedef struct GPU_ALIGNED (8) {
  int first, pattern;
} GpuGroup;

/* A thread loads the rows of up to this many taps at once. */
#define GPU_MAX_BATCH 6

/* Where windows start, as a straight line in fixed point. With a table instead, a thread would wait
 * for memory twice before it has its samples. */
#define GPU_LINE_BITS 14

typedef struct {
  int origin, slope;
} GpuLine;

/* The first three are offsets into the job's two tables, in bytes. A tap down is a row of each
 * window, and the two weights of each. Those of an output sum to exactly GPU_WEIGHT_SCALE. */
typedef struct {
  int row_taps;                   /* GpuFloat4[group][tap] */
  int column_groups, column_taps; /* GpuGroup[], and GpuFloat4[tap][pattern] */
  GpuLine top, left;              /* of each window down, and of each tile */
  int n_row_taps, row_step;       /* an even number, and the rows from one to the next */
  int last_top;                   /* no window starts further down */
  int width;                      /* the columns of the widest tile */
  int n_column_taps, n_column_patterns;
  GpuDivisor n_runs; /* across the widest tile */
  int shared, pitch; /* in shared memory: the start, and the distance between groups of rows */
} GpuSeparableFilter;

/* How a thread reads a row: eight texels for one component, or four for both of a pair. */
typedef enum {
  GPU_READ_ANY, /* in a class: whichever the job names */
  GPU_READ_BYTES,
  GPU_READ_STEP_2,
  GPU_READ_STEP_4,
  GPU_READ_FLOATS,
  GPU_READ_V210,
  GPU_READ_PAIRS,
  GPU_READ_BYTE_PAIRS_STEP_2 = GPU_READ_PAIRS,
  GPU_READ_BYTE_PAIRS_STEP_3,
  GPU_READ_BYTE_PAIRS_STEP_4,
  GPU_READ_PAIRS_STEP_4,
  GPU_READ_PAIRS_STEP_8,
  GPU_READ_PAIRS_V210,
} GpuReader;

typedef struct {
  int n_components; /* 0, 1 or 2 */
  GpuReader reader;
  int left, right; /* the picture's columns; the tables count from the first */
  GpuSeparableFilter filters[GPU_MAX_TERMS];
} GpuPair;

/* Cells and tiles lie as the source does, and are transposed as they are stored. */
typedef struct {
  GpuJob job;
  const u8 *column_table, *row_table;
  int n_columns, n_rows;       /* of cells */
  int tile_columns, tile_rows; /* of cells */
  int transposes;
  GpuDivisor along; /* a tile's cells along a row of the target */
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
} GpuSeparableKind;

/* What a variant of the kernel is compiled for. */
typedef struct {
  GpuSeparableKind kind;
  GpuReader luma, chroma;
} GpuSeparableClass;

/* A tile of several chunks is one cell, whose sums so far take this much of shared memory. */
#define GPU_CHUNK_SUMS 16

/* A block's work. */
typedef struct {
  const GpuConversion *conversion;
  const GpuSeparableJob *job;
  GpuSeparableClass k;
  int x, y, chunk;
  GpuFloat4 *shared;
} GpuBlock;

/* A block's view of one filter of one pair. */
typedef struct {
  const GpuSeparableFilter *filter;
  GpuReader reader;
  int begin, end;   /* the source's columns that are in shared memory */
  GpuFloat4 *first; /* the first component's columns, with four rows each */
  int to_next;
} GpuTile;

/* Entry @i of the array that starts @offset bytes into @table. */
#define GPU_TABLE(Type, table, offset, i) \
  ((const Type *) ((table) + (u32) ((offset) + (i) * (int) sizeof (Type))))

GPU_FUNCTION int
gpu_follow_line (GpuLine line, int i)
{
  return (line.origin + i * line.slope) >> GPU_LINE_BITS;
}

/* The first row of window @i down. */
GPU_FUNCTION int
gpu_get_top (const GpuSeparableFilter *filter, int i)
{
  return gpu_clamp (gpu_follow_line (filter->top, i), 0, filter->last_top);
}

GPU_FUNCTION int
gpu_get_member (int pair, int member)
{
  return pair ? 1 + member : GPU_ALPHA * member;
}

/* How many components a variant with this reader of @luma takes from each packed pixel, or 0 if it
 * keeps the pairs apart. */
GPU_FUNCTION int
gpu_count_packed (GpuReader luma)
{
  return luma == GPU_READ_BYTE_PAIRS_STEP_4 ? 4 : luma == GPU_READ_BYTE_PAIRS_STEP_3 ? 3 : 0;
}

/* The texels that @reader takes from a row at once. */
GPU_FUNCTION int
gpu_get_run_length (GpuReader reader)
{
  return reader < GPU_READ_PAIRS ? 8 : 4;
}

GPU_FUNCTION GpuTile
gpu_get_tile (GpuBlock block, int p, int term)
{
  const GpuSeparableJob *job = block.job;
  const GpuPair *pair = &job->pairs[p];
  const GpuSeparableFilter *filter = &pair->filters[term];
  const GpuReader known = p ? block.k.chroma : block.k.luma,
                  reader = known == GPU_READ_ANY ? pair->reader : known;
  const int left = pair->left + gpu_max (gpu_follow_line (filter->left, block.x), 0);
  const int begin = (left & -gpu_get_run_length (reader)) + block.chunk * job->chunk;
  const int end = gpu_min (left + filter->width, pair->right);
  const GpuTile tile = { filter, reader, begin,
    block.k.kind == GPU_SEPARABLE_GENERAL ? gpu_min (end, begin + job->chunk) : end,
    block.shared + filter->shared, job->tile_rows * filter->pitch };

  return tile;
}

/* What a thread filters down: four samples of each row for each channel, from column @x on. In a
 * run of eight texels, both channels are the same. */
typedef struct {
  GpuChannel channels[GPU_MAX_COMPONENTS];
  int n_channels; /* a constant */
  GpuPlane plane;
  int x;
  int rows[2], row_step, last_row;
  const GpuFloat4 *taps;
  int n_taps;
} GpuStrip;

/* Adds the strip's next @n_taps, which is an even constant, to @sums. */
GPU_FUNCTION void
gpu_filter_batch (GpuStrip *strip, GpuReader reader, int step, int is_bytes, int is_aligned,
    int n_taps, GpuFloat4 *sums)
{
  const int n = gpu_get_run_length (reader);
  GpuRun runs[2 * GPU_MAX_BATCH];
  int rows[2 * GPU_MAX_BATCH];

  GPU_UNROLL
  for (int w = 0; w < 2; w++) {
    const u8 *at = gpu_advance (
        strip->plane.data + (u32) (strip->x * step), strip->rows[w], strip->plane.stride);

    GPU_UNROLL
    for (int t = 0; t < n_taps; t++, strip->rows[w] += strip->row_step) {
      rows[2 * t + w] = gpu_min (strip->rows[w], strip->last_row);
      if (is_aligned)
        gpu_load_aligned (at, n * step, &runs[2 * t + w]);
      at += (i64) strip->row_step * strip->plane.stride;
    }
  }
  if (!is_aligned)
    gpu_load_runs (strip->plane, step, n == 4, strip->x, n, rows, 2 * n_taps, runs);
  GPU_ISSUE_LOADS ();

  GPU_UNROLL
  for (int t = 0; t < n_taps; t++) {
    const GpuFloat4 weights = gpu_read_only (strip->taps++);

    /* With n_channels in its bound the loop is unrolled too late, and the sums leave the registers.
     */
    GPU_UNROLL
    for (int m = 0; m < 8 * GPU_MAX_COMPONENTS; m++) {
      const int i = m / 2, w = m % 2;

      if (i >= 4 * strip->n_channels)
        continue;

      const u32 bits =
          gpu_pick (&strip->channels[i / 4], step, is_bytes, &runs[2 * t + w], i % n, 0);

      GPU_UNROLL
      for (int k = 2 * w; k < 2 * w + 2; k++)
        sums[i].v[k] += reader == GPU_READ_FLOATS
            ? weights.v[k] * (1 / GPU_WEIGHT_SCALE) * gpu_bits_to_float (bits)
            : gpu_weigh_code (weights.v[k], bits);
    }
  }
  strip->n_taps -= n_taps;
}

/* Takes the largest batches that fit into registers, since each waits once for memory. */
GPU_FUNCTION void
gpu_filter_strip (GpuStrip strip, GpuReader reader, int step, int is_bytes, GpuFloat4 *sums)
{
  const int size = gpu_get_run_length (reader) * step;
  const int bottom = gpu_max (strip.rows[0], strip.rows[1]) + (strip.n_taps - 1) * strip.row_step;

  if (size > 16 ||
      (bottom > strip.last_row) | !gpu_has_aligned_run (strip.plane, strip.x * step, size)) {
    GPU_NO_UNROLL
    while (strip.n_taps > 0)
      gpu_filter_batch (&strip, reader, step, is_bytes, 0, 2, sums);
    return;
  }

  if ((size <= 8 || strip.n_channels > 2) && strip.n_taps & 2 && strip.n_taps >= GPU_MAX_BATCH)
    gpu_filter_batch (&strip, reader, step, is_bytes, 1, GPU_MAX_BATCH, sums);
  else if (strip.n_taps & 2)
    gpu_filter_batch (&strip, reader, step, is_bytes, 1, 2, sums);
  GPU_NO_UNROLL
  while (strip.n_taps > 0)
    gpu_filter_batch (&strip, reader, step, is_bytes, 1, 4, sums);
}

GPU_FUNCTION void
gpu_filter_strip_with (GpuReader reader, GpuStrip strip, GpuFloat4 *sums)
{
#define GPU_CASE(name, step, is_bytes) \
  case name: \
    gpu_filter_strip (strip, name, step, is_bytes, sums); \
    break

  switch (reader) {
    default:
      GPU_CASE (GPU_READ_BYTES, 1, 1);
      GPU_CASE (GPU_READ_STEP_2, 2, 0);
      GPU_CASE (GPU_READ_STEP_4, 4, 0);
      GPU_CASE (GPU_READ_FLOATS, 4, 0);
      GPU_CASE (GPU_READ_V210, GPU_STEP_V210, 0);
      GPU_CASE (GPU_READ_BYTE_PAIRS_STEP_2, 2, 1);
      GPU_CASE (GPU_READ_BYTE_PAIRS_STEP_3, 3, 1);
      GPU_CASE (GPU_READ_BYTE_PAIRS_STEP_4, 4, 1);
      GPU_CASE (GPU_READ_PAIRS_STEP_4, 4, 0);
      GPU_CASE (GPU_READ_PAIRS_STEP_8, 8, 0);
      GPU_CASE (GPU_READ_PAIRS_V210, GPU_STEP_V210, 0);
  }
#undef GPU_CASE
}

/* Fills shared memory for pair @p: for its one @member, or for all if they are read together.
 * Returns the first thread of a warp that had the least to do. */
GPU_FUNCTION int
gpu_filter_down (GpuBlock block, GpuTile tile, int p, int member, int first_thread)
{
  const GpuSeparableJob *job = block.job;
  const GpuSeparableFilter *filter = tile.filter;
  const GpuChannel *channels = block.conversion->channels;
  const int c = gpu_get_member (p, member), n = gpu_get_run_length (tile.reader),
            top = block.y * job->tile_rows;
  const int n_packed = gpu_count_packed (block.k.luma), second = n == 4 ? gpu_get_member (p, 1) : c;
  const int n_channels = gpu_max (n_packed, 2);
  const int n_items = filter->n_runs.value * gpu_min (job->tile_rows, job->n_rows - top);

  GPU_FOR_ALL_FROM (item, n_items, first_thread) {
    const int row = gpu_divide (item, filter->n_runs),
              column = (item - row * filter->n_runs.value) * n;
    const GpuStrip strip = { { channels[c], channels[n_packed ? 1 : second], channels[2],
                                 channels[GPU_ALPHA] },
      n_channels, job->job.in[c], gpu_min (tile.begin + column, (tile.end - 1) & -n),
      { gpu_get_top (filter, 2 * (top + row)), gpu_get_top (filter, 2 * (top + row) + 1) },
      filter->row_step, job->job.last_row[p],
      GPU_TABLE (GpuFloat4, job->row_table, filter->row_taps, (top + row) * filter->n_row_taps),
      filter->n_row_taps };
    GpuFloat4 *low =
        tile.first + (member * tile.to_next + row * filter->pitch + GPU_SKEWED (column));
    GpuFloat4 sums[4 * GPU_MAX_COMPONENTS] = { { { 0 } } };

    gpu_filter_strip_with (tile.reader, strip, sums);
    GPU_UNROLL
    for (int i = 0; i < 4 * n_channels; i++) {
      const GpuChannel *channel = &strip.channels[i / 4];

      GPU_UNROLL
      for (int k = 0; k < 4; k++)
        sums[i].v[k] = sums[i].v[k] * channel->unit - channel->middle;
      low[i < n ? i : i / 4 * tile.to_next + i % 4] = sums[i];
    }
  }
  return first_thread + ((n_items + GPU_WARP_SIZE - 1) & -GPU_WARP_SIZE);
}

/* Adds to the @n components of pair @p in @cell, which is in @row of the tile. */
GPU_FUNCTION void
gpu_filter_across (GpuBlock block, GpuTile tile, int p, int n, int column, int row, GpuQuad *cell)
{
  const GpuSeparableJob *job = block.job;
  const GpuSeparableFilter *filter = tile.filter;
  const GpuGroup group =
      gpu_read_only (GPU_TABLE (GpuGroup, job->column_table, filter->column_groups, column));
  const int has_chunks = block.k.kind == GPU_SEPARABLE_GENERAL,
            first = job->pairs[p].left + group.first - tile.begin;
  const int skipped = has_chunks ? gpu_max (-first, 0) : 0;
  const int n_taps = has_chunks ? gpu_min (filter->n_column_taps, tile.end - tile.begin - first)
                                : filter->n_column_taps;
  const GpuFloat4 *taps =
      GPU_TABLE (GpuFloat4, job->column_table, filter->column_taps, group.pattern);
  const int tap_size = filter->n_column_patterns * (int) sizeof (GpuFloat4);
  const GpuFloat4 *columns = tile.first + (u32) (row * filter->pitch);

  GPU_UNROLL_BY_4
  for (int t = skipped; t < n_taps; t++) {
    const GpuFloat4 weights = gpu_read_only ((const GpuFloat4 *) gpu_advance (taps, t, tap_size));

    GPU_UNROLL
    for (int member = 0; member < n; member++) {
      const GpuFloat4 samples = columns[member * tile.to_next + GPU_SKEWED (first + t)];
      const int c = gpu_count_packed (block.k.luma) ? member : gpu_get_member (p, member);

      GPU_UNROLL
      for (int i = 0; i < 16; i++)
        cell[i / 4].v[c][i % 4] += weights.v[i % 4] * samples.v[i / 4];
    }
  }
}

/* The components of pair @p that a block with these @flags reads. A kernel that knows its reader of
 * luma has alpha only in packed pixels. */
GPU_FUNCTION int
gpu_count_members (GpuBlock block, int flags, int p)
{
  if (flags & (p ? GPU_CELL_WITHOUT_CHROMA : GPU_CELL_WITHOUT_LUMA))
    return 0;
  if (block.k.luma == GPU_READ_ANY)
    return block.job->pairs[p].n_components;
  if (gpu_count_packed (block.k.luma))
    return p ? 0 : gpu_count_packed (block.k.luma);
  return p ? 2 : 1;
}

/* Makes and stores the cell in @column of the picture and @row of the tile. */
GPU_FUNCTION void
gpu_separable_cell (GpuBlock block, int flags, int column, int row)
{
  const GpuSeparableJob *job = block.job;
  const int y = block.y * job->tile_rows + row;
  GpuQuad cell[4] = { { { { 0 } } } };
  GpuQuad *sums = (GpuQuad *) block.shared;

  if (block.chunk > 0) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      cell[r] = sums[r];
  }

  GPU_UNROLL
  for (int p = 0; p < 2; p++) {
    const int n = gpu_count_members (block, flags, p);
    int term = 0;

    if (n == 0)
      continue;

    GPU_NO_UNROLL
    do {
      const GpuTile tile = gpu_get_tile (block, p, term);

      if (n == 1 && p == 0)
        gpu_filter_across (block, tile, p, 1, column, row, cell);
      else
        gpu_filter_across (
            block, tile, p, gpu_max (gpu_count_packed (block.k.luma), 2), column, row, cell);
    } while (++term < job->n_terms);
  }

  if (block.k.kind == GPU_SEPARABLE_GENERAL && block.chunk + 1 < job->n_chunks) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      sums[r] = cell[r];
    return;
  }

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    gpu_transpose_if (job->transposes, cell, c, 4);
  gpu_finish (block.conversion, &job->job, flags,
      gpu_get_area (
          &job->job, 4, 4 * (job->transposes ? y : column), 4 * (job->transposes ? column : y)),
      cell);
}

GPU_FUNCTION int
gpu_filter_pair_down (GpuBlock block, int flags, int p, int first_thread)
{
  const int n = gpu_count_members (block, flags, p);

  GPU_NO_UNROLL
  for (int term = 0; n > 0 && (term == 0 || term < block.job->n_terms); term++) {
    const GpuTile tile = gpu_get_tile (block, p, term);

    /* Packed pixels leave no register to carry this from one term to the next. */
    if (gpu_count_packed (block.k.luma))
      first_thread = term * (GPU_THREADS / GPU_MAX_TERMS);

    GPU_NO_UNROLL
    for (int member = 0; member < (tile.reader < GPU_READ_PAIRS ? n : 1); member++)
      first_thread = gpu_filter_down (block, tile, p, member, first_thread);
  }
  return first_thread;
}

GPU_FUNCTION void
gpu_separable_block (GpuBlock block, int flags)
{
  const GpuSeparableJob *job = block.job;

  if (block.k.luma == GPU_READ_ANY) {
    GPU_NO_UNROLL
    for (int p = 0, first_thread = 0; p < 2; p++)
      first_thread = gpu_filter_pair_down (block, flags, p, first_thread);
  } else {
    gpu_filter_pair_down (block, flags, 1, gpu_filter_pair_down (block, flags, 0, 0));
  }
  GPU_BARRIER ();

  /* Neighbouring threads take cells that lie side by side in the target. */
  GPU_FOR_ALL (i, job->tile_columns * job->tile_rows) {
    const int y = gpu_divide (i, job->along), x = i - y * job->along.value;
    const int column = block.x * job->tile_columns + (job->transposes ? y : x),
              row = job->transposes ? x : y;

    if (column < job->n_columns && block.y * job->tile_rows + row < job->n_rows)
      gpu_separable_cell (block, flags, column, row);
  }
}

GPU_FUNCTION void
gpu_separable_job (const GpuConversion *conversion, const GpuSeparableJob *job, int block_x,
    int block_y, GpuFloat4 *shared, GpuSeparableClass k)
{
  const GpuSeparableKind kind = k.kind;
  GpuBlock block = { conversion, job, k, block_x, block_y, 0, shared };

  if (block_x >= job->job.columns)
    return;

  if (kind == GPU_SEPARABLE_PLANES && job->pairs[0].n_components) {
    gpu_separable_block (block, GPU_CELL_WITHOUT_CHROMA);
  } else if (kind == GPU_SEPARABLE_PLANES) {
    gpu_separable_block (block, GPU_CELL_WITHOUT_LUMA);
  } else if (kind == GPU_SEPARABLE_PIXELS) {
    gpu_separable_block (block, gpu_count_packed (k.luma) ? GPU_CELL_MAY_BE_DIAGONAL : 0);
  } else {
    GPU_NO_UNROLL
    for (; block.chunk < job->n_chunks; block.chunk++) {
      if (block.chunk > 0)
        GPU_BARRIER ();
      gpu_separable_block (block, GPU_CELL_HAS_OPS);
    }
  }
}

GPU_FUNCTION void
gpu_separable (const GpuSeparableArgs *args, int block_x, int block_y, GpuFloat4 *shared,
    GpuSeparableKind kind, GpuReader luma, GpuReader chroma)
{
  const GpuSeparableClass k = { kind, luma, chroma };

  GPU_FIND_JOB (index, args->jobs, block_y);
  gpu_separable_job (&args->conversion, &args->jobs[index], block_x, block_y, shared, k);
}

/* The first that fits is used. */
#define GPU_SEPARABLE_KERNELS(K) \
  K (planes_planar8, 6, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTES) \
  K (planes_planar16, 5, GPU_SEPARABLE_PLANES, GPU_READ_STEP_2, GPU_READ_STEP_2) \
  K (planes_semi8, 6, GPU_SEPARABLE_PLANES, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2) \
  K (planes_yuy2, 5, GPU_SEPARABLE_PLANES, GPU_READ_STEP_2, GPU_READ_BYTE_PAIRS_STEP_4) \
  K (planes_semi16, 5, GPU_SEPARABLE_PLANES, GPU_READ_STEP_2, GPU_READ_PAIRS_STEP_4) \
  K (pixels_planar8, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTES, GPU_READ_BYTES) \
  K (pixels_semi8, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTES, GPU_READ_BYTE_PAIRS_STEP_2) \
  K (pixels_packed24, 5, GPU_SEPARABLE_PIXELS, GPU_READ_BYTE_PAIRS_STEP_3, \
      GPU_READ_BYTE_PAIRS_STEP_3) \
  K (pixels_packed8888, 4, GPU_SEPARABLE_PIXELS, GPU_READ_BYTE_PAIRS_STEP_4, \
      GPU_READ_BYTE_PAIRS_STEP_4) \
  K (pixels, 4, GPU_SEPARABLE_PIXELS, GPU_READ_ANY, GPU_READ_ANY) \
  K (general, 4, GPU_SEPARABLE_GENERAL, GPU_READ_ANY, GPU_READ_ANY)
