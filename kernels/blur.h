/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gaussian blur and unsharp masking, with the picture's edges repeated. */
#pragma once

#include "sink.h"

/* Up to this radius, one pass filters along one axis into shared memory, and from there along the
 * other. */
#define GPU_BLUR_RADIUS 4
#define GPU_BLUR_TAPS (2 * GPU_BLUR_RADIUS + 1)
#define GPU_BLUR_RUN 8 /* pixels that a thread makes along the first axis */

/* Words go horizontally first, which lets a thread load four at once. */
#define GPU_BLUR_ROWS 64
#define GPU_BLUR_WIDTH GPU_BLOCK_WIDTH
#define GPU_BLUR_HEIGHT (GPU_BLUR_ROWS - 2 * GPU_BLUR_RADIUS)
/* A gap after each run keeps the threads on different banks. */
#define GPU_BLUR_PITCH (GPU_BLUR_WIDTH + GPU_BLUR_WIDTH / GPU_BLUR_RUN)

/* Floats go vertically first, so that neighbouring threads load neighbouring pixels. */
#define GPU_FLOAT_BLUR_WIDTH (GPU_BLOCK_WIDTH - 2 * GPU_BLUR_RADIUS)
#define GPU_FLOAT_BLUR_HEIGHT (GPU_BLUR_RUN * GPU_BLOCK_HEIGHT)

typedef struct {
  GpuBindings bound;
  int left, top, width, height; /* the picture in the input */
  float across[GPU_BLUR_TAPS], down[GPU_BLUR_TAPS];
  float original; /* the weight that the unfiltered pixel has as well */

  /* From four bytes of RGB to the same, for which the weights across and @original take in 128 /
   * 255. */
  int picks[4];
  u32 filler;
  int is_aligned; /* the picture's rows, to 16 bytes */

  GpuSink sink;
} GpuBlurArgs;

GPU_FUNCTION void
gpu_blur_run (const GpuBlurArgs *args, int x, int y, GpuFloat4 *out)
{
  enum {
    COUNT = GPU_BLUR_RUN + 2 * GPU_BLUR_RADIUS
  };
  const u8 *row = gpu_row (&args->bound.src, 0, args->top + gpu_clamp (y, 0, args->height - 1));
  const int start = x - GPU_BLUR_RADIUS;
  GpuFloat4 sums[GPU_BLUR_RUN] = { { { 0 } } };
  GpuWord4 words[COUNT / 4];

  if (args->is_aligned && start >= 0 && start + COUNT <= args->width) {
    GPU_UNROLL
    for (int i = 0; i < COUNT / 4; i++)
      words[i] = ((const GpuWord4 *) row)[(args->left + start) / 4 + i];
  } else {
    GPU_UNROLL
    for (int i = 0; i < COUNT; i++)
      words[i / 4].v[i % 4] =
          ((const GpuWord *) row)[args->left + gpu_clamp (start + i, 0, args->width - 1)].v;
  }

  GPU_UNROLL
  for (int i = 0; i < COUNT; i++) {
    const GpuFloat4 pixel = gpu_faint_pixel (words[i / 4].v[i % 4], args->picks);

    GPU_UNROLL
    for (int o = 0; o < GPU_BLUR_RUN; o++) {
      if (i >= o && i - o < GPU_BLUR_TAPS)
        gpu_accumulate (&sums[o], args->across[i - o] * GPU_BYTE_BOOST, pixel);
    }
  }

  GPU_UNROLL
  for (int o = 0; o < GPU_BLUR_RUN; o++)
    out[o] = sums[o];
}

/* Makes several rows, so that each shared pixel is read once for all of them. */
GPU_FUNCTION void
gpu_blur_words (const GpuBlurArgs *args, int x, int top, const GpuFloat4 *column)
{
  enum {
    COUNT = GPU_BLUR_HEIGHT / GPU_BLOCK_HEIGHT
  };
  GpuFloat4 sums[COUNT] = { { { 0 } } };

  if (args->original != 0) {
    GPU_UNROLL
    for (int o = 0; o < COUNT; o++) {
      const u8 *row =
          gpu_row (&args->bound.src, 0, args->top + gpu_min (top + o, args->height - 1));

      gpu_accumulate (&sums[o], args->original * GPU_BYTE_BOOST,
          gpu_faint_pixel (((const GpuWord *) row)[args->left + x].v, args->picks));
    }
  }

  GPU_UNROLL
  for (int i = 0; i < COUNT + 2 * GPU_BLUR_RADIUS; i++) {
    const GpuFloat4 pixel = column[(i64) i * GPU_BLUR_PITCH];

    GPU_UNROLL
    for (int o = 0; o < COUNT; o++) {
      if (i >= o && i - o < GPU_BLUR_TAPS)
        gpu_accumulate (&sums[o], args->down[i - o], pixel);
    }
  }

  GPU_UNROLL
  for (int o = 0; o < COUNT; o++) {
    const float *v = sums[o].v;
    const u32 word = gpu_pack_bytes (gpu_quantise_unit (v[0]), gpu_quantise_unit (v[1]),
        gpu_quantise_unit (v[2]), gpu_quantise_unit (v[3]));

    if (top + o < args->height)
      ((GpuWord *) gpu_row (&args->bound.dst, 0, top + o))[x].v = word | args->filler;
  }
}

GPU_FUNCTION void
gpu_blur_rgb32 (const GpuBlurArgs *args, int block_x, int block_y, GpuFloat4 *shared)
{
  const int left = block_x * GPU_BLUR_WIDTH, top = block_y * GPU_BLUR_HEIGHT;
  const int n_runs = GPU_BLUR_WIDTH / GPU_BLUR_RUN;

  GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
    GPU_FOR_X (i, GPU_BLOCK_WIDTH) {
      const int row = (j * GPU_BLOCK_WIDTH + i) / n_runs, run = i % n_runs;

      gpu_blur_run (args, left + run * GPU_BLUR_RUN, top + row - GPU_BLUR_RADIUS,
          shared + (row * GPU_BLUR_PITCH + run * (GPU_BLUR_RUN + 1)));
    }
  }
  GPU_BARRIER ();
  GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
    GPU_FOR_X (i, gpu_min (GPU_BLUR_WIDTH, args->width - left)) {
      const int row = j * (GPU_BLUR_HEIGHT / GPU_BLOCK_HEIGHT);
      const GpuFloat4 *column = shared + (row * GPU_BLUR_PITCH + i + i / GPU_BLUR_RUN);

      gpu_blur_words (args, left + i, top + row, column);
    }
  }
}

GPU_FUNCTION void
gpu_blur_column (const GpuBlurArgs *args, int x, int top, GpuFloat4 *out)
{
  GpuFloat4 sums[GPU_BLUR_RUN] = { { { 0 } } };

  GPU_UNROLL
  for (int i = 0; i < GPU_BLUR_RUN + 2 * GPU_BLUR_RADIUS; i++) {
    const GpuFloat4 pixel = gpu_float_row (
        &args->bound.src, gpu_clamp (top + i - GPU_BLUR_RADIUS, 0, args->height - 1))[x];

    GPU_UNROLL
    for (int o = 0; o < GPU_BLUR_RUN; o++) {
      if (i >= o && i - o < GPU_BLUR_TAPS)
        gpu_accumulate (&sums[o], args->down[i - o], pixel);
    }
  }

  GPU_UNROLL
  for (int o = 0; o < GPU_BLUR_RUN; o++)
    out[(i64) o * GPU_BLOCK_WIDTH] = sums[o];
}

GPU_FUNCTION void
gpu_blur_floats (const GpuBlurArgs *args, int block_x, int block_y, GpuFloat4 *shared)
{
  const int left = block_x * GPU_FLOAT_BLUR_WIDTH;

  GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
    const int top = block_y * GPU_FLOAT_BLUR_HEIGHT + j * GPU_BLUR_RUN;
    GpuFloat4 *rows = shared + (i64) j * GPU_BLUR_RUN * GPU_BLOCK_WIDTH;

    if (top >= args->height)
      continue;

    GPU_FOR_X (i, GPU_BLOCK_WIDTH)
      gpu_blur_column (
          args, gpu_clamp (left + i - GPU_BLUR_RADIUS, 0, args->width - 1), top, rows + i);
    GPU_ROW_BARRIER ();
    GPU_NO_UNROLL
    GPU_FOR_X (i, GPU_FLOAT_BLUR_WIDTH * gpu_min (GPU_BLUR_RUN, args->height - top)) {
      const int row = i / GPU_FLOAT_BLUR_WIDTH, column = i % GPU_FLOAT_BLUR_WIDTH;
      GpuFloat4 sum = { { 0, 0, 0, 0 } };

      if (left + column >= args->width)
        continue;
      GPU_UNROLL
      for (int t = 0; t < GPU_BLUR_TAPS; t++)
        gpu_accumulate (&sum, args->across[t], rows[row * GPU_BLOCK_WIDTH + column + t]);
      if (args->original != 0)
        gpu_accumulate (
            &sum, args->original, gpu_float_row (&args->bound.src, top + row)[left + column]);
      gpu_emit (&args->bound, &args->sink, left + column, top + row, sum);
    }
  }
}

/* A wider blur takes a pass for each direction. */
typedef struct {
  GpuBindings bound;
  int width, height;
  int is_vertical;
  int radius;
  int weights; /* where they start in the tables */
  GpuSink sink;
} GpuWideBlurArgs;

GPU_FUNCTION void
gpu_wide_blur (const GpuWideBlurArgs *args, int block_x, int block_y)
{
  const float *weights = (const float *) args->bound.tables + (args->weights + args->radius);

  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->width, args->height) {
    const GpuFloat4 *row = gpu_float_row (&args->bound.src, y);
    GpuFloat4 sum = { { 0, 0, 0, 0 } };

    for (int t = -args->radius; t <= args->radius; t++)
      gpu_accumulate (&sum, weights[t],
          args->is_vertical
              ? gpu_float_row (&args->bound.src, gpu_clamp (y + t, 0, args->height - 1))[x]
              : row[gpu_clamp (x + t, 0, args->width - 1)]);
    gpu_emit (&args->bound, &args->sink, x, y, sum);
  }
}
