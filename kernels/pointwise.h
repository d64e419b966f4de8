/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pointwise skeleton, for pictures that keep their size. A thread makes a cell of 4x4 pixels in
 * registers. Chroma that changes its resolution or its siting is filtered from a small window
 * around the cell. */
#pragma once

#include "colour.h"

/* What happens to chroma along one axis. */
typedef enum {
  GPU_CHROMA_FULL,  /* it has full resolution in source and target */
  GPU_CHROMA_UP,    /* it is halved in the source only */
  GPU_CHROMA_DOWN,  /* it is halved in the target only */
  GPU_CHROMA_MOVED, /* it is halved in both, and may change its siting */
  GPU_CHROMA_KEPT,  /* it is halved in both, and keeps its siting */
} GpuChromaMode;

/* What a variant of the kernel is compiled for. */
typedef struct {
  GpuChromaMode mode; /* along rows; if it is GPU_CHROMA_MOVED, chroma does not mix with luma */
  GpuLayout layout;   /* says which components share their loads */
  int luma_step, chroma_step;
  int is_bytes;
  int components; /* the mask of those that it reads */
  int has_ops;

  /* A variant for aligned pictures takes only whole cells, and only one mode down a column. Without
   * the code for all else it needs fewer registers, so that more of its loads are in flight. */
  int is_aligned;
  GpuChromaMode vertical;
} GpuPointwiseClass;

#define GPU_WINDOW 6
#define GPU_CELL_WEIGHTS 10

/* Where the cells along one axis of the source find their samples. */
typedef struct {
  int n_cells;
  GpuChromaMode mode;
  int luma, luma_advance;     /* the first cell's first pixel, and the step to the next cell's */
  int window, window_advance; /* the same for the first sample of the window */
  GpuFloat2 weights[3][GPU_CELL_WEIGHTS / 2]; /* of the first cell, those between, and the last */
} GpuCellAxis;

typedef struct {
  GpuJob job;
  GpuCellAxis x, y;
  int mirrors, transposes;
  int row_step;            /* -1 to read the rows of each cell and window upwards, else 1 */
  int shift;               /* the log2 of a block's cells along a row of the target */
  int has_left, has_right; /* whether the outer columns of the window have any weight */
  int chroma_bottom;
  int n_whole_rows; /* of cells in the target */
  int ahead[2];     /* how many rows further on the blocks are that run next, and of chroma */
} GpuPointwiseJob;

typedef struct {
  GpuConversion conversion;
  GpuPointwiseJob jobs[GPU_MAX_JOBS (GpuPointwiseJob)];
} GpuPointwiseArgs;

/* Digit j is the mask of a cell's outputs that may weigh the window's sample j. */
GPU_FUNCTION u32
gpu_get_bands (GpuChromaMode mode)
{
  return mode == GPU_CHROMA_FULL ? 0x8421
      : mode == GPU_CHROMA_UP    ? 0xcf71
      : mode == GPU_CHROMA_DOWN  ? 0x223311
      : mode == GPU_CHROMA_MOVED ? 0x2331
                                 : 0x21;
}

GPU_FUNCTION int
gpu_count_inputs (GpuChromaMode mode)
{
  return mode == GPU_CHROMA_DOWN ? 6 : mode == GPU_CHROMA_KEPT ? 2 : 4;
}

/* The weights of one cell along one axis. They lie end to end, in the order of the bands' bits. */
typedef struct {
  GpuFloat2 pairs[GPU_CELL_WEIGHTS / 2];
} GpuCellWeights;

GPU_FUNCTION GpuCellWeights
gpu_get_cell_weights (const GpuCellAxis *axis, int cell)
{
  const GpuFloat2 *pairs = axis->weights[cell == 0 ? 0 : cell == axis->n_cells - 1 ? 2 : 1];
  GpuCellWeights weights;

  GPU_UNROLL
  for (int i = 0; i < GPU_CELL_WEIGHTS / 2; i++)
    weights.pairs[i] = pairs[i];
  return weights;
}

/* Adds what @sample, which is the window's sample @j, gives to the four @sums. They start from -0,
 * which lets the compiler drop the first addition. */
GPU_FUNCTION void
gpu_weigh (GpuChromaMode mode, const GpuCellWeights *weights, int j, float sample, float *sums)
{
  if (mode == GPU_CHROMA_FULL || mode == GPU_CHROMA_KEPT) {
    sums[j] = sample;
    return;
  }

  const u32 bands = gpu_get_bands (mode), outputs = bands >> 4 * j;
  u32 index = gpu_count_bits (bands & ((1u << 4 * j) - 1));

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    if (outputs >> i & 1) {
      sums[i] += weights->pairs[index / 2].v[index % 2] * sample;
      index++;
    }
  }
}

/* The texels of a component. A filtered one has a window: a core, with a texel on each side. */
typedef struct {
  GpuRun left[GPU_WINDOW], core[GPU_WINDOW], right[GPU_WINDOW];
} GpuTexels;

/* A thread's work. It is passed by value, so that the compiler sees the class's constants. */
typedef struct {
  const GpuConversion *conversion;
  const GpuPointwiseJob *job;
  GpuPointwiseClass k;
  int x, y;        /* in the target */
  int column, row; /* in the source */
} GpuCell;

GPU_FUNCTION int
gpu_is_filtered (GpuPointwiseClass k, int c)
{
  return k.mode == GPU_CHROMA_DOWN ? c != GPU_ALPHA
                                   : k.mode != GPU_CHROMA_FULL && GPU_CHROMA >> c & 1;
}

/* The component whose texels hold the samples of @c. */
GPU_FUNCTION int
gpu_get_owner (GpuPointwiseClass k, int c)
{
  return k.layout == GPU_LAYOUT_PACKED ? 0 : k.layout == GPU_LAYOUT_SEMI_PLANAR && c == 2 ? 1 : c;
}

GPU_FUNCTION int
gpu_get_step (GpuPointwiseClass k, int c)
{
  return GPU_CHROMA >> c & 1 ? k.chroma_step : k.luma_step;
}

GPU_FUNCTION float
gpu_get_sample (GpuCell cell, int c, const GpuRun *run, int i)
{
  if (!(cell.k.components >> c & 1))
    return 0;
  return gpu_extract (
      &cell.conversion->channels[c], gpu_get_step (cell.k, c), cell.k.is_bytes, run, i);
}

/* Loads @n texels of component @c from column @x on. */
GPU_FUNCTION void
gpu_load_columns (GpuCell cell, int c, int x, int n, const int *rows, int n_rows, GpuRun *runs)
{
  const GpuPlane plane = cell.job->job.in[c];
  const int step = gpu_get_step (cell.k, c);

  if (cell.k.is_aligned)
    gpu_load_aligned_runs (plane, n > 1 ? x * step : gpu_min (x * step, plane.row_size - step),
        n * step, rows, n_rows, runs);
  else
    gpu_load_runs (plane, step, GPU_CHROMA >> c & 1, x, n, rows, n_rows, runs);
}

/* Loads @n_rows rows of component @c: of its window if it is filtered, and else of the cell. */
GPU_FUNCTION void
gpu_load_texels (GpuCell cell, int c, int n_rows, GpuTexels *texels)
{
  const GpuPointwiseJob *job = cell.job;
  const GpuPlane plane = job->job.in[c];
  const int is_filtered = gpu_is_filtered (cell.k, c), is_chroma = GPU_CHROMA >> c & 1;
  const int step = gpu_get_step (cell.k, c), n = gpu_count_inputs (cell.k.mode) - 2;
  const int x = is_filtered ? job->x.window + cell.column * job->x.window_advance
                            : job->x.luma + cell.column * job->x.luma_advance;
  const int y = is_filtered ? job->y.window + cell.row * job->y.window_advance
                            : job->y.luma + cell.row * job->y.luma_advance;
  int rows[GPU_WINDOW];

  if (gpu_get_owner (cell.k, c) != c || !(cell.k.components >> c & 1) || !plane.row_size)
    return;

  GPU_UNROLL
  for (int r = 0; r < n_rows; r++) {
    rows[r] = y + r * job->row_step;
    if (is_filtered || !cell.k.is_aligned)
      rows[r] = gpu_clamp (rows[r], 0, job->job.last_row[is_chroma]);
  }
  gpu_load_columns (cell, c, x + is_filtered, is_filtered ? n : 4, rows, n_rows, texels->core);

  /* Neighbouring threads share a line of the cache, so each fetches only one of the rows. The
   * other classes gain nothing by it. */
  if (step != GPU_STEP_V210 && cell.k.mode == GPU_CHROMA_UP && !cell.k.has_ops)
    gpu_prefetch (gpu_advance (plane.data + (u32) (gpu_max (x + is_filtered, 0) * step),
        gpu_clamp (y + job->ahead[is_chroma] + (cell.x & 3), 0, job->job.last_row[is_chroma]),
        plane.stride));
  if (is_filtered && job->has_left)
    gpu_load_columns (cell, c, gpu_max (x, 0), 1, rows, n_rows, texels->left);
  if (is_filtered && job->has_right)
    gpu_load_columns (cell, c, x + n + 1, 1, rows, n_rows, texels->right);
}

/* Filters column @j of the window down, and adds its share to @filtered. */
GPU_FUNCTION void
gpu_filter_column (GpuCell cell, GpuChromaMode vertical, const GpuCellWeights *across,
    const GpuCellWeights *down, const GpuTexels *texels, int j, GpuQuad *filtered)
{
  const int last = gpu_count_inputs (cell.k.mode) - 1;

  GPU_UNROLL
  for (int c = 0; c < 3; c++) {
    const GpuTexels *own = &texels[gpu_get_owner (cell.k, c)];
    const GpuRun *runs = j == 0 ? own->left : j == last ? own->right : own->core;
    float sums[4] = { -0.0f, -0.0f, -0.0f, -0.0f };

    if (!gpu_is_filtered (cell.k, c) || !(cell.k.components >> c & 1))
      continue;

    GPU_UNROLL
    for (int r = 0; r < gpu_count_inputs (vertical); r++)
      gpu_weigh (vertical, down, r,
          gpu_get_sample (cell, c, &runs[r], j == 0 || j == last ? 0 : j - 1), sums);
    GPU_UNROLL
    for (int r = 0; r < (vertical >= GPU_CHROMA_DOWN ? 2 : 4); r++)
      gpu_weigh (cell.k.mode, across, j, sums[r], filtered[r].v[c]);
  }
}

/* Takes the pixels' own samples from texels, of which the filtered start @skipped rows earlier. */
GPU_FUNCTION void
gpu_extract_pixels (
    GpuCell cell, const GpuTexels *texels, int skipped, const GpuQuad *filtered, GpuQuad *pixels)
{
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const int owner = gpu_get_owner (cell.k, c);
    const int is_own = cell.k.mode == GPU_CHROMA_DOWN || !gpu_is_filtered (cell.k, c);
    const GpuRun *runs = &texels[owner].core[gpu_is_filtered (cell.k, owner) ? skipped : 0];

    GPU_UNROLL
    for (int r = 0; r < 4; r++) {
      GPU_UNROLL
      for (int i = 0; i < 4; i++)
        pixels[r].v[c][i] = is_own ? gpu_get_sample (cell, c, &runs[r], i) : filtered[r].v[c][i];
    }
  }
}

/* Loads and filters the windows. Where they hold the @pixels too, it converts those. */
GPU_FUNCTION void
gpu_filter_windows (
    GpuCell cell, GpuChromaMode vertical, GpuTexels *texels, GpuQuad *filtered, GpuQuad *pixels)
{
  const GpuPointwiseJob *job = cell.job;
  const int last = gpu_count_inputs (cell.k.mode) - 1;

  GPU_UNROLL
  for (int c = 0; c < 3; c++) {
    if (gpu_is_filtered (cell.k, c))
      gpu_load_texels (cell, c, gpu_count_inputs (vertical), &texels[c]);
  }

  const GpuCellWeights across = gpu_get_cell_weights (&job->x, cell.column);
  const GpuCellWeights down = gpu_get_cell_weights (&job->y, cell.row);

  if (cell.k.mode == GPU_CHROMA_DOWN) {
    gpu_extract_pixels (cell, texels, vertical == GPU_CHROMA_DOWN, filtered, pixels);
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      pixels[r] = gpu_clip (gpu_transform_with (&cell.conversion->matrix, 0, pixels[r]));
  }
  GPU_UNROLL
  for (int j = 1; j < last; j++)
    gpu_filter_column (cell, vertical, &across, &down, texels, j, filtered);
  if (job->has_left)
    gpu_filter_column (cell, vertical, &across, &down, texels, 0, filtered);
  if (job->has_right)
    gpu_filter_column (cell, vertical, &across, &down, texels, last, filtered);
}

/* Turns the first @n columns of @components. */
GPU_FUNCTION void
gpu_turn_cell (const GpuPointwiseJob *job, int components, int n, GpuQuad *cell)
{
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (!(components >> c & 1))
      continue;

    GPU_UNROLL
    for (int i = 0; i < 2 * n; i++)
      gpu_swap_if (job->mirrors, &cell[i % 4].v[c][i / 4], &cell[i % 4].v[c][n - 1 - i / 4]);
    gpu_transpose_if (job->transposes, cell, c, n);
  }
}

/* Where the cell goes, in a plane that has @width by @height samples of it. */
GPU_FUNCTION GpuArea
gpu_place_cell (GpuCell cell, int width, int height)
{
  const GpuJob *job = &cell.job->job;
  GpuArea area = { width, height, width * cell.x, height * cell.y };

  area.right = width == 4 ? job->right : (job->right + 1) >> 1;
  area.bottom = width == 4 ? job->bottom : cell.job->chroma_bottom;
  area.is_whole = (cell.x < job->right >> 2) & (cell.y < cell.job->n_whole_rows);
  area.is_aligned = cell.k.is_aligned;
  return area;
}

/* Finishes a cell of a target with subsampled chroma, or none. The @pixels are converted. */
GPU_FUNCTION void
gpu_finish_subsampled (GpuCell cell, int has_half_rows, GpuQuad *pixels, GpuQuad *chroma)
{
  const GpuMatrix *matrix = &cell.conversion->matrix;
  const GpuTarget *target = &cell.conversion->target;
  const GpuPlane *out = cell.job->job.out;
  const int mixes = cell.k.mode == GPU_CHROMA_DOWN, has_luma = cell.k.components & 1;
  const int interleaves = has_luma && target->layout == GPU_LAYOUT_PACKED_422;

  if (cell.job->mirrors | cell.job->transposes) {
    gpu_turn_cell (cell.job, cell.k.components & GPU_LUMA_AND_ALPHA, 4, pixels);
    gpu_turn_cell (cell.job, cell.k.components & (mixes ? GPU_COLOUR : GPU_CHROMA), 2, chroma);
  }
  if (has_luma && !interleaves)
    gpu_store (target, out, GPU_LUMA_AND_ALPHA, gpu_place_cell (cell, 4, 4), pixels);

  GPU_UNROLL
  for (int r = 0; r < 4; r++) {
    if (r == 2 && has_half_rows) {
      gpu_store (target, out, GPU_CHROMA, gpu_place_cell (cell, 2, 2), chroma);
      return;
    }
    chroma[r] = gpu_clip (mixes ? gpu_transform_with (matrix, 0, chroma[r])
                                : gpu_transform_planes (matrix, chroma[r]));
  }
  if (!interleaves) {
    gpu_store (target, out, GPU_CHROMA, gpu_place_cell (cell, 2, 4), chroma);
    return;
  }

  GPU_UNROLL
  for (int n = 0; n < 16; n++)
    chroma[n / 4].v[0][n % 4] = pixels[n / 4].v[0][n % 4];
  gpu_store_packed_422 (
      target, out, gpu_place_cell (cell, 4, 4), gpu_place_cell (cell, 2, 4), chroma);
}

GPU_FUNCTION void
gpu_pointwise_cell (GpuCell cell)
{
  const GpuPointwiseClass k = cell.k;
  const GpuChromaMode vertical = k.is_aligned ? k.vertical : cell.job->y.mode;
  GpuTexels texels[GPU_MAX_COMPONENTS] GPU_UNSET;
  GpuQuad pixels[4], filtered[4];

  GPU_UNROLL
  for (int n = 0; n < 64; n++)
    filtered[n / 16].v[n / 4 % 4][n % 4] = -0.0f;
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (!gpu_is_filtered (k, c))
      gpu_load_texels (cell, c, 4, &texels[c]);
  }

  if (k.mode == GPU_CHROMA_DOWN && vertical == GPU_CHROMA_FULL)
    gpu_filter_windows (cell, GPU_CHROMA_FULL, texels, filtered, pixels);
  else if (k.mode == GPU_CHROMA_MOVED && vertical == GPU_CHROMA_KEPT)
    gpu_filter_windows (cell, GPU_CHROMA_KEPT, texels, filtered, pixels);
  else if (k.mode == GPU_CHROMA_MOVED && vertical == GPU_CHROMA_DOWN)
    gpu_filter_windows (cell, GPU_CHROMA_DOWN, texels, filtered, pixels);
  else if (k.mode == GPU_CHROMA_MOVED && vertical == GPU_CHROMA_UP)
    gpu_filter_windows (cell, GPU_CHROMA_UP, texels, filtered, pixels);
  else if (k.mode != GPU_CHROMA_FULL)
    gpu_filter_windows (cell, k.mode, texels, filtered, pixels);

  if (k.mode != GPU_CHROMA_DOWN)
    gpu_extract_pixels (cell, texels, 0, filtered, pixels);
  if (k.mode == GPU_CHROMA_MOVED) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      pixels[r] = gpu_clip (gpu_transform_planes (&cell.conversion->matrix, pixels[r]));
  }

  if (k.mode == GPU_CHROMA_DOWN || k.mode == GPU_CHROMA_MOVED) {
    gpu_finish_subsampled (cell, vertical >= GPU_CHROMA_DOWN, pixels, filtered);
  } else {
    if (cell.job->mirrors | cell.job->transposes)
      gpu_turn_cell (cell.job, k.components, 4, pixels);
    gpu_finish (cell.conversion, &cell.job->job,
        k.has_ops                     ? GPU_CELL_HAS_OPS
            : k.mode == GPU_CHROMA_UP ? GPU_CELL_IS_YUV
                                      : GPU_CELL_MAY_BE_DIAGONAL,
        gpu_place_cell (cell, 4, 4), pixels);
  }
}

GPU_FUNCTION void
gpu_pointwise (const GpuPointwiseArgs *args, int block_x, int block_y, GpuFloat4 *shared,
    GpuChromaMode mode, GpuLayout layout, int luma_step, int chroma_step, int is_bytes,
    int components, int has_ops, int is_aligned, GpuChromaMode vertical)
{
  GPU_FIND_JOB (index, args->jobs, block_y);
  const GpuPointwiseJob *job = &args->jobs[index];

  GPU_FOR_EACH_THREAD (i)
  {
    const int x = (block_x << job->shift) + (i & ((1 << job->shift) - 1));
    const int y = (block_y * GPU_THREADS + i) >> job->shift;
    const GpuCell cell = { &args->conversion, job,
      { mode, layout, luma_step, chroma_step, is_bytes, components, has_ops, is_aligned, vertical },
      x, y, job->transposes ? y : x, job->transposes ? x : y };

    if (cell.column < job->x.n_cells && cell.row < job->y.n_cells)
      gpu_pointwise_cell (cell);
  }
}

/* clang-format off */

/* The classes of sources. The first that fits is used, so narrower classes come first. */
#define GPU_PLANAR_8(components) GPU_LAYOUT_PLANAR, 1, 1, 1, components
#define GPU_PLANAR_16 GPU_LAYOUT_PLANAR, 2, 2, 0, GPU_COLOUR
#define GPU_CHROMA_16 GPU_LAYOUT_PLANAR, 2, 2, 0, GPU_CHROMA
#define GPU_SEMI_PLANAR_8 GPU_LAYOUT_SEMI_PLANAR, 1, 2, 1, GPU_COLOUR
#define GPU_YUY2 GPU_LAYOUT_SEMI_PLANAR, 2, 4, 1, GPU_COLOUR
#define GPU_SEMI_PLANAR_16 GPU_LAYOUT_SEMI_PLANAR, 2, 4, 0, GPU_COLOUR
#define GPU_Y210 GPU_LAYOUT_SEMI_PLANAR, 4, 8, 0, GPU_COLOUR
#define GPU_V210 GPU_LAYOUT_SEMI_PLANAR, GPU_STEP_V210, GPU_STEP_V210, 0, GPU_COLOUR
#define GPU_PACKED_24 GPU_LAYOUT_PACKED, 3, 3, 1, GPU_COLOUR
#define GPU_PACKED_8888(components) GPU_LAYOUT_PACKED, 4, 4, 1, components
#define GPU_PACKED_32 GPU_LAYOUT_PACKED, 4, 4, 0, GPU_ALL_COMPONENTS
#define GPU_PACKED_64 GPU_LAYOUT_PACKED, 8, 8, 0, GPU_ALL_COMPONENTS

#define GPU_WHOLE_CELLS(vertical) 1, GPU_CHROMA_##vertical
#define GPU_ANY_CELLS 0, GPU_CHROMA_FULL

#define GPU_POINTWISE_KERNELS(K) \
  K (up_planar8_aligned, 6, GPU_CHROMA_UP, GPU_PLANAR_8 (GPU_COLOUR), 0, GPU_WHOLE_CELLS (UP)) \
  K (up_semi8_aligned, 7, GPU_CHROMA_UP, GPU_SEMI_PLANAR_8, 0, GPU_WHOLE_CELLS (UP)) \
  K (up_yuy2_aligned, 7, GPU_CHROMA_UP, GPU_YUY2, 0, GPU_WHOLE_CELLS (UP)) \
  K (down_chroma16_aligned, 8, GPU_CHROMA_DOWN, GPU_CHROMA_16, 0, GPU_WHOLE_CELLS (DOWN)) \
  K (down_packed8888_aligned, 7, GPU_CHROMA_DOWN, GPU_PACKED_8888 (GPU_COLOUR), 0, \
      GPU_WHOLE_CELLS (DOWN)) \
  K (kept_planar8_aligned, 16, GPU_CHROMA_MOVED, GPU_PLANAR_8 (GPU_COLOUR), 0, \
      GPU_WHOLE_CELLS (KEPT)) \
  K (kept_semi8_aligned, 16, GPU_CHROMA_MOVED, GPU_SEMI_PLANAR_8, 0, GPU_WHOLE_CELLS (KEPT)) \
  K (moved_semi8_aligned, 10, GPU_CHROMA_MOVED, GPU_SEMI_PLANAR_8, 0, GPU_WHOLE_CELLS (MOVED)) \
  K (moved_yuy2_aligned, 10, GPU_CHROMA_MOVED, GPU_YUY2, 0, GPU_WHOLE_CELLS (DOWN)) \
  K (up_semi16_ops_aligned, 6, GPU_CHROMA_UP, GPU_SEMI_PLANAR_16, 1, GPU_WHOLE_CELLS (UP)) \
  K (full_planar8, 6, GPU_CHROMA_FULL, GPU_PLANAR_8 (GPU_ALL_COMPONENTS), 0, GPU_ANY_CELLS) \
  K (full_planar16, 6, GPU_CHROMA_FULL, GPU_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (full_semi8, 6, GPU_CHROMA_FULL, GPU_SEMI_PLANAR_8, 0, GPU_ANY_CELLS) \
  K (full_packed24, 6, GPU_CHROMA_FULL, GPU_PACKED_24, 0, GPU_ANY_CELLS) \
  K (full_packed32, 5, GPU_CHROMA_FULL, GPU_PACKED_32, 0, GPU_ANY_CELLS) \
  K (full_packed64, 5, GPU_CHROMA_FULL, GPU_PACKED_64, 0, GPU_ANY_CELLS) \
  K (up_planar8, 5, GPU_CHROMA_UP, GPU_PLANAR_8 (GPU_ALL_COMPONENTS), 0, GPU_ANY_CELLS) \
  K (up_planar16, 6, GPU_CHROMA_UP, GPU_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (up_semi8, 6, GPU_CHROMA_UP, GPU_SEMI_PLANAR_8, 0, GPU_ANY_CELLS) \
  K (up_yuy2, 6, GPU_CHROMA_UP, GPU_YUY2, 0, GPU_ANY_CELLS) \
  K (up_semi16, 6, GPU_CHROMA_UP, GPU_SEMI_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (up_y210, 5, GPU_CHROMA_UP, GPU_Y210, 0, GPU_ANY_CELLS) \
  K (up_v210, 5, GPU_CHROMA_UP, GPU_V210, 0, GPU_ANY_CELLS) \
  K (down_planar8, 5, GPU_CHROMA_DOWN, GPU_PLANAR_8 (GPU_ALL_COMPONENTS), 0, GPU_ANY_CELLS) \
  K (down_chroma16, 8, GPU_CHROMA_DOWN, GPU_CHROMA_16, 0, GPU_ANY_CELLS) \
  K (down_planar16, 5, GPU_CHROMA_DOWN, GPU_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (down_semi8, 6, GPU_CHROMA_DOWN, GPU_SEMI_PLANAR_8, 0, GPU_ANY_CELLS) \
  K (down_packed24, 6, GPU_CHROMA_DOWN, GPU_PACKED_24, 0, GPU_ANY_CELLS) \
  K (down_packed8888, 8, GPU_CHROMA_DOWN, GPU_PACKED_8888 (GPU_COLOUR), 0, GPU_ANY_CELLS) \
  K (down_packed32, 5, GPU_CHROMA_DOWN, GPU_PACKED_32, 0, GPU_ANY_CELLS) \
  K (down_packed64, 4, GPU_CHROMA_DOWN, GPU_PACKED_64, 0, GPU_ANY_CELLS) \
  K (moved_planar8, 8, GPU_CHROMA_MOVED, GPU_PLANAR_8 (GPU_COLOUR), 0, GPU_ANY_CELLS) \
  K (moved_planar8_alpha, 7, GPU_CHROMA_MOVED, GPU_PLANAR_8 (GPU_ALL_COMPONENTS), 0, GPU_ANY_CELLS) \
  K (moved_planar16, 8, GPU_CHROMA_MOVED, GPU_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (moved_semi8, 8, GPU_CHROMA_MOVED, GPU_SEMI_PLANAR_8, 0, GPU_ANY_CELLS) \
  K (moved_yuy2, 8, GPU_CHROMA_MOVED, GPU_YUY2, 0, GPU_ANY_CELLS) \
  K (moved_semi16, 8, GPU_CHROMA_MOVED, GPU_SEMI_PLANAR_16, 0, GPU_ANY_CELLS) \
  K (moved_y210, 5, GPU_CHROMA_MOVED, GPU_Y210, 0, GPU_ANY_CELLS) \
  K (moved_v210, 6, GPU_CHROMA_MOVED, GPU_V210, 0, GPU_ANY_CELLS) \
  K (full_packed32_ops, 4, GPU_CHROMA_FULL, GPU_PACKED_32, 1, GPU_ANY_CELLS) \
  K (up_planar8_ops, 5, GPU_CHROMA_UP, GPU_PLANAR_8 (GPU_COLOUR), 1, GPU_ANY_CELLS) \
  K (up_planar16_ops, 5, GPU_CHROMA_UP, GPU_PLANAR_16, 1, GPU_ANY_CELLS) \
  K (up_semi8_ops, 5, GPU_CHROMA_UP, GPU_SEMI_PLANAR_8, 1, GPU_ANY_CELLS) \
  K (up_semi16_ops, 5, GPU_CHROMA_UP, GPU_SEMI_PLANAR_16, 1, GPU_ANY_CELLS)

/* clang-format on */
