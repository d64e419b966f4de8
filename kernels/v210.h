/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Packs v210, which has the samples of UYVY with ten bits each and three to a word. The other
 * kernels write those samples with two bytes each. */
#pragma once

#include "store.h"

/* The channel's texels are samples, and the target's are words. */
typedef struct {
  GpuJob job;
} GpuV210Args;

/* A block makes part of a row, and a thread makes @n words. */
GPU_FUNCTION void
gpu_v210 (const GpuV210Args *args, int block_x, int y, GpuFloat4 *shared, int n)
{
  const GpuChannel *channel = &args->job.channels[0];
  const GpuTarget *target = &args->job.target;

  GPU_FOR_ALL (i, GPU_THREADS) {
    const GpuSpan span = { (block_x * GPU_THREADS + i) * n, y, n, 0, target->right };
    u32 words[4] = { 0, 0, 0, 0 };
    GpuRun run = { { 0 } };

    if (span.x >= span.right)
      continue;

    gpu_load_runs (channel, 2, 0, 3 * span.x, 3 * n, &y, 1, 1, &run);
    GPU_UNROLL
    for (int k = 0; k < 3 * n; k++) {
      if (2 * (3 * span.x + k) < channel->row_size)
        words[k / 3] |= (run.words[k / 2] >> 16 * (k % 2) & 0x3ff) << 10 * (k % 3);
    }
    gpu_store_words (&target->outputs[0], span, 4, words);
  }
}

#define GPU_V210_WORDS 4
#define GPU_V210_KERNELS(K) K (pack, 8, GPU_V210_WORDS)
