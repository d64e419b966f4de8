/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packs v210, which has the samples of UYVY with ten bits each and three to a word. The other
 * kernels write those samples with two bytes each. */
#pragma once

#include "store.h"

/* The source's texels are samples, and the target's are words. */
typedef struct {
  GpuJob job;
} GpuV210Args;

/* A block makes part of a row, and a thread makes @n words. */
GPU_FUNCTION void
gpu_v210 (const GpuV210Args *args, int block_x, int y, GpuFloat4 *shared, int n)
{
  const GpuJob *job = &args->job;

  GPU_FOR_EACH_THREAD (i)
  {
    const int x = (block_x * GPU_THREADS + i) * n;
    u32 words[1][GPU_ROW_WORDS] = { { 0 } };
    GpuRun run;

    if (x >= job->right)
      continue;

    gpu_load_runs (job->in[0], 2, 0, 3 * x, 3 * n, &y, 1, &run);
    GPU_UNROLL
    for (int k = 0; k < 3 * n; k++) {
      if (2 * (3 * x + k) < job->in[0].row_size)
        words[0][k / 3] |= (run.words[k / 2] >> 16 * (k % 2) & 0x3ff) << 10 * (k % 3);
    }
    gpu_store_words (&job->out[0], gpu_get_area (job, 1, x, y), 4, words);
  }
}

#define GPU_V210_WORDS 4
#define GPU_V210_KERNELS(K) K (pack, 8, GPU_V210_WORDS)
