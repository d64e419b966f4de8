/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pointwise skeleton, for pictures that keep their size. A thread makes a cell of 4x4 pixels in
 * registers. Chroma that changes its resolution or its siting is filtered from a small window
 * around the cell. */
#pragma once

#include "colour.h"

/* What happens to chroma along a row. */
typedef enum {
  GPU_CHROMA_FULL,  /* it has full resolution in source and target */
  GPU_CHROMA_UP,    /* it is halved in the source only */
  GPU_CHROMA_DOWN,  /* it is halved in the target only */
  GPU_CHROMA_APART, /* it is halved in both, or missing, and does not mix with luma */
} GpuChromaMode;

/* What a variant of the kernel is compiled for. */
typedef struct {
  GpuChromaMode mode;
  GpuLayout layout; /* says which components share their loads */
  int luma_step, chroma_step;
  int is_bytes;
  int has_ops;
} GpuPointwiseClass;

#define GPU_WINDOW 6

/* Where the cells along one axis of the source find their samples. */
typedef struct {
  int n_cells;
  int luma, luma_advance;     /* the first cell's first pixel, and the step to the next cell's */
  int window, window_advance; /* the same for the first sample of the window */
  u32 used;                   /* the window's samples that have any weight */
  float weights[3][16];       /* of the first cell, those between, and the last */
} GpuCellAxis;

typedef struct {
  GpuJob job;
  GpuCellAxis x, y;
  int transposes, mirrors, flips; /* done to each cell in this order; the first two only if apart */
  int chroma_rows, chroma_bottom; /* of a cell, and of the target */
} GpuPointwiseJob;

typedef struct {
  GpuColourOps ops;
  GpuPointwiseJob jobs[GPU_MAX_JOBS (GpuPointwiseJob)];
} GpuPointwiseArgs;

/* A block's cells. One that transposes is squarer, so that its stores too fill whole sectors. */
#define GPU_POINTWISE_COLUMNS(transposes) ((transposes) ? 8 : GPU_WARP_SIZE)

/* Byte i is the mask of the window's samples that output i of a cell may weigh. */
GPU_FUNCTION u32
gpu_get_bands (GpuChromaMode mode, int is_vertical)
{
  return mode == GPU_CHROMA_UP  ? 0x0c0e0607
      : is_vertical             ? 0x1c0e3e0f
      : mode == GPU_CHROMA_DOWN ? 0x3c0f
                                : 0x0e07;
}

/* The weights lie end to end. This gives the place of sample @j's in output @i, or -1. */
GPU_FUNCTION int
gpu_find_weight (u32 bands, int i, int j)
{
  const u32 bit = 1u << (8 * i + j);

  return bands & bit ? gpu_count_bits (bands & (bit - 1)) : -1;
}

/* The texels of a component. A filtered one has a window: a core, with a texel on each side. */
typedef struct {
  GpuRun left[GPU_WINDOW], core[GPU_WINDOW], right[GPU_WINDOW];
} GpuTexels;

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

GPU_FUNCTION void
gpu_load_texels (
    const GpuPointwiseJob *job, GpuPointwiseClass k, int c, int column, int row, GpuTexels *texels)
{
  const GpuChannel *channel = &job->job.channels[c];
  const int is_filtered = gpu_is_filtered (k, c), step = gpu_get_step (k, c);
  const int top = is_filtered ? job->y.window + row * job->y.window_advance
                              : job->y.luma + row * job->y.luma_advance;
  int rows[GPU_WINDOW];

  GPU_UNROLL
  for (int r = 0; r < GPU_WINDOW; r++)
    rows[r] = gpu_clamp (top + r, 0, channel->rows - 1);
  if (!is_filtered) {
    gpu_load_runs (channel, step, GPU_CHROMA >> c & 1, job->x.luma + column * job->x.luma_advance,
        4, rows, 4, 0xf, texels->core);
    return;
  }

  const int x = job->x.window + column * job->x.window_advance;
  const int n = k.mode == GPU_CHROMA_DOWN ? 4 : 2;
  const int n_rows = k.mode == GPU_CHROMA_UP ? 4 : GPU_WINDOW;
  const u32 used = k.mode == GPU_CHROMA_UP ? 0xf : job->y.used;

  gpu_load_runs (channel, step, 1, x + 1, n, rows, n_rows, used, texels->core);
  if (job->x.used & 1)
    gpu_load_runs (channel, step, 1, gpu_max (x, 0), 1, rows, n_rows, used, texels->left);
  if (job->x.used >> (n + 1) & 1)
    gpu_load_runs (channel, step, 1, x + n + 1, 1, rows, n_rows, used, texels->right);
}

GPU_FUNCTION const float *
gpu_get_cell_weights (const GpuCellAxis *axis, int cell)
{
  return axis->weights[cell == 0 ? 0 : cell == axis->n_cells - 1 ? 2 : 1];
}

/* Filters the window of component @c into the first rows and columns of @cell. */
GPU_FUNCTION void
gpu_filter_window (const GpuPointwiseJob *job, GpuPointwiseClass k, int c, int column, int row,
    const GpuTexels *texels, GpuQuad *cell)
{
  const GpuChannel *channel = &job->job.channels[c];
  const float *across = gpu_get_cell_weights (&job->x, column);
  const float *down = gpu_get_cell_weights (&job->y, row);
  const int step = gpu_get_step (k, c), n = k.mode == GPU_CHROMA_DOWN ? 4 : 2;

  GPU_UNROLL
  for (int j = 0; j < (k.mode == GPU_CHROMA_UP ? 4 : GPU_WINDOW); j++) {
    float samples[GPU_WINDOW];

    if (k.mode != GPU_CHROMA_UP && !(job->y.used >> j & 1))
      continue;

    samples[0] = gpu_extract (channel, step, k.is_bytes, &texels->left[j], 0);
    samples[n + 1] = gpu_extract (channel, step, k.is_bytes, &texels->right[j], 0);
    GPU_UNROLL
    for (int i = 0; i < n; i++)
      samples[i + 1] = gpu_extract (channel, step, k.is_bytes, &texels->core[j], i);

    GPU_UNROLL
    for (int i = 0; i < (k.mode == GPU_CHROMA_UP ? 4 : 2); i++) {
      float sum = 0;

      GPU_UNROLL
      for (int t = 0; t < n + 2; t++) {
        const int index = gpu_find_weight (gpu_get_bands (k.mode, 0), i, t);

        if (index >= 0)
          sum += across[index] * samples[t];
      }
      GPU_UNROLL
      for (int r = 0; r < 4; r++) {
        const int index = gpu_find_weight (gpu_get_bands (k.mode, 1), r, j);

        if (index >= 0)
          cell[r].v[c][i] += down[index] * sum;
      }
    }
  }
}

/* Puts row @r of the pixels' own samples of component @c into @quad. */
GPU_FUNCTION void
gpu_extract_row (const GpuPointwiseJob *job, GpuPointwiseClass k, int c, int r,
    const GpuTexels *texels, GpuQuad *quad)
{
  const int owner = gpu_get_owner (k, c);

  if (c == GPU_ALPHA && !job->job.channels[c].data)
    return;

  GPU_UNROLL
  for (int i = 0; i < 4; i++)
    quad->v[c][i] = gpu_extract (&job->job.channels[c], gpu_get_step (k, c), k.is_bytes,
        &texels[owner].core[r + gpu_is_filtered (k, owner)], i);
}

/* Turns the first @n columns of component @c. */
GPU_FUNCTION void
gpu_turn_cell (const GpuPointwiseJob *job, int c, int n, GpuQuad *cell)
{
  if (job->transposes)
    gpu_transpose (cell, c, n);
  if (job->mirrors) {
    GPU_UNROLL
    for (int i = 0; i < 2 * n; i++)
      gpu_swap (&cell[i % 4].v[c][i / 4], &cell[i % 4].v[c][n - 1 - i / 4]);
  }
}

/* Finishes a cell of a target with subsampled chroma, or none. @cell holds what was filtered. */
GPU_FUNCTION void
gpu_finish_subsampled (const GpuPointwiseJob *job, GpuPointwiseClass k, int column, int row,
    const GpuTexels *texels, GpuQuad *cell)
{
  const GpuTarget *target = &job->job.target;
  const GpuMatrix *matrix = &job->job.matrix;
  const int is_apart = k.mode == GPU_CHROMA_APART;
  const int has_alpha = k.layout != GPU_LAYOUT_SEMI_PLANAR;

  if (is_apart) {
    GPU_UNROLL
    for (int r = 0; r < 4; r++)
      gpu_extract_row (job, k, 0, r, texels, &cell[r]);
    if (job->transposes | job->mirrors) {
      GPU_UNROLL
      for (int c = 0; c < 3; c++)
        gpu_turn_cell (job, c, c == 0 ? 4 : 2, cell);
    }
  }

  GPU_UNROLL
  for (int r = 0; r < 4; r++) {
    const int n_rows = job->chroma_rows;
    const GpuSpan span = { 4 * column, 4 * row + (job->flips ? 3 - r : r), 4, 0, target->right };
    const GpuSpan chroma_span = { 2 * column, n_rows * row + (job->flips ? n_rows - 1 - r : r), 2,
      0, (target->right + 1) / 2 };
    GpuQuad luma = cell[r];

    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
      if (c == GPU_ALPHA ? has_alpha : !is_apart)
        gpu_extract_row (job, k, c, r, texels, &luma);
    }
    luma = is_apart ? gpu_transform_planes (matrix, luma) : gpu_transform (matrix, luma);

    if (r < n_rows) {
      GpuQuad chroma = is_apart ? luma : gpu_transform (matrix, cell[r]);

      if (target->layout == GPU_LAYOUT_PACKED_422) {
        GPU_UNROLL
        for (int i = 0; i < 4; i++)
          chroma.v[0][i] = luma.v[0][i];
        if (span.y < target->bottom)
          gpu_store_packed_422 (target, span, chroma);
        continue;
      }
      if (chroma_span.y < job->chroma_bottom)
        gpu_store (target, GPU_CHROMA, chroma_span, chroma);
    }
    if (span.y < target->bottom)
      gpu_store (target, GPU_LUMA_AND_ALPHA, span, luma);
  }
}

GPU_FUNCTION void
gpu_pointwise_cell (
    const GpuColourOps *ops, const GpuPointwiseJob *job, GpuPointwiseClass k, int column, int row)
{
  GpuTexels texels[GPU_MAX_COMPONENTS] = { { { { { 0 } } } } };
  GpuQuad cell[4] = { { { { 0 } } } };
  const int n_components = k.layout == GPU_LAYOUT_SEMI_PLANAR ? 3 : GPU_MAX_COMPONENTS;

  GPU_UNROLL
  for (int c = 0; c < n_components; c++) {
    if (gpu_get_owner (k, c) == c && job->job.channels[c].data)
      gpu_load_texels (job, k, c, column, row, &texels[c]);
  }
  GPU_UNROLL
  for (int c = 0; c < 3; c++) {
    if (gpu_is_filtered (k, c) && (k.mode == GPU_CHROMA_UP || job->job.channels[c].data))
      gpu_filter_window (job, k, c, column, row, &texels[gpu_get_owner (k, c)], cell);
  }

  if (k.mode == GPU_CHROMA_DOWN || k.mode == GPU_CHROMA_APART) {
    const int transposes = k.mode == GPU_CHROMA_APART && job->transposes;

    gpu_finish_subsampled (
        job, k, transposes ? row : column, transposes ? column : row, texels, cell);
    return;
  }

  const int y = 4 * row + 3 * job->flips, advance = job->flips ? -1 : 1;
  GPU_UNROLL
  for (int r = 0; r < 4; r++) {
    GPU_UNROLL
    for (int c = 0; c < n_components; c++) {
      if (!gpu_is_filtered (k, c))
        gpu_extract_row (job, k, c, r, texels, &cell[r]);
    }
    if (!k.has_ops)
      gpu_finish_quad (0, &job->job, 4 * column, y + r * advance, cell[r]);
  }
  if (k.has_ops)
    gpu_finish_cell (ops, &job->job, 4 * column, y, advance, cell);
}

GPU_FUNCTION void
gpu_pointwise (const GpuPointwiseArgs *args, int block_x, int block_y, GpuFloat4 *shared,
    GpuChromaMode mode, GpuLayout layout, int luma_step, int chroma_step, int is_bytes, int has_ops)
{
  const GpuPointwiseClass k = { mode, layout, luma_step, chroma_step, is_bytes, has_ops };

  GPU_FIND_JOB (index, args->jobs, block_y);
  const GpuPointwiseJob *job = &args->jobs[index];
  const int transposes = mode == GPU_CHROMA_APART && job->transposes;
  const int columns = GPU_POINTWISE_COLUMNS (transposes);
  const int shift = transposes ? 3 : 5;

  GPU_FOR_ALL (i, GPU_THREADS) {
    const int column = block_x * columns + (i & (columns - 1));
    const int row = block_y * (GPU_THREADS >> shift) + (i >> shift);

    if (column < job->x.n_cells && row < job->y.n_cells)
      gpu_pointwise_cell (&args->ops, job, k, column, row);
  }
}

/* clang-format off */

/* The classes of sources. The first that fits is used, so narrower classes come first. */
#define GPU_PLANAR_8 GPU_LAYOUT_PLANAR, 1, 1, 1
#define GPU_PLANAR_16 GPU_LAYOUT_PLANAR, 2, 2, 0
#define GPU_SEMI_PLANAR_8 GPU_LAYOUT_SEMI_PLANAR, 1, 2, 1
#define GPU_SEMI_PLANAR_16 GPU_LAYOUT_SEMI_PLANAR, 2, 4, 0 /* 8-bit packed 4:2:2 as well */
#define GPU_Y210 GPU_LAYOUT_SEMI_PLANAR, 4, 8, 0
#define GPU_V210 GPU_LAYOUT_SEMI_PLANAR, GPU_STEP_V210, GPU_STEP_V210, 0
#define GPU_PACKED_24 GPU_LAYOUT_PACKED, 3, 3, 0
#define GPU_PACKED_32 GPU_LAYOUT_PACKED, 4, 4, 0
#define GPU_PACKED_64 GPU_LAYOUT_PACKED, 8, 8, 0

#define GPU_POINTWISE_KERNELS(K) \
  K (full_planar8, 8, GPU_CHROMA_FULL, GPU_PLANAR_8, 0) \
  K (full_planar16, 8, GPU_CHROMA_FULL, GPU_PLANAR_16, 0) \
  K (full_semi8, 8, GPU_CHROMA_FULL, GPU_SEMI_PLANAR_8, 0) \
  K (full_packed24, 8, GPU_CHROMA_FULL, GPU_PACKED_24, 0) \
  K (full_packed32, 8, GPU_CHROMA_FULL, GPU_PACKED_32, 0) \
  K (full_packed64, 6, GPU_CHROMA_FULL, GPU_PACKED_64, 0) \
  K (up_planar8, 7, GPU_CHROMA_UP, GPU_PLANAR_8, 0) \
  K (up_planar16, 6, GPU_CHROMA_UP, GPU_PLANAR_16, 0) \
  K (up_semi8, 7, GPU_CHROMA_UP, GPU_SEMI_PLANAR_8, 0) \
  K (up_semi16, 7, GPU_CHROMA_UP, GPU_SEMI_PLANAR_16, 0) \
  K (up_y210, 5, GPU_CHROMA_UP, GPU_Y210, 0) \
  K (up_v210, 5, GPU_CHROMA_UP, GPU_V210, 0) \
  K (down_planar8, 5, GPU_CHROMA_DOWN, GPU_PLANAR_8, 0) \
  K (down_planar16, 4, GPU_CHROMA_DOWN, GPU_PLANAR_16, 0) \
  K (down_packed24, 6, GPU_CHROMA_DOWN, GPU_PACKED_24, 0) \
  K (down_packed32, 6, GPU_CHROMA_DOWN, GPU_PACKED_32, 0) \
  K (down_packed64, 4, GPU_CHROMA_DOWN, GPU_PACKED_64, 0) \
  K (apart_planar8, 8, GPU_CHROMA_APART, GPU_PLANAR_8, 0) \
  K (apart_planar16, 7, GPU_CHROMA_APART, GPU_PLANAR_16, 0) \
  K (apart_semi8, 9, GPU_CHROMA_APART, GPU_SEMI_PLANAR_8, 0) \
  K (apart_semi16, 8, GPU_CHROMA_APART, GPU_SEMI_PLANAR_16, 0) \
  K (apart_y210, 5, GPU_CHROMA_APART, GPU_Y210, 0) \
  K (apart_v210, 5, GPU_CHROMA_APART, GPU_V210, 0) \
  K (full_packed32_ops, 4, GPU_CHROMA_FULL, GPU_PACKED_32, 1) \
  K (up_planar8_ops, 4, GPU_CHROMA_UP, GPU_PLANAR_8, 1) \
  K (up_planar16_ops, 4, GPU_CHROMA_UP, GPU_PLANAR_16, 1) \
  K (up_semi8_ops, 5, GPU_CHROMA_UP, GPU_SEMI_PLANAR_8, 1) \
  K (up_semi16_ops, 5, GPU_CHROMA_UP, GPU_SEMI_PLANAR_16, 1)

/* clang-format on */
