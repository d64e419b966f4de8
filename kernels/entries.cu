/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA entry point of each kernel. */
#include "list.h"

/* Turing has room for only 1024 threads. */
#if __CUDA_ARCH__ == 750
#define AT_MOST(n_blocks) ((n_blocks) < 4 ? (n_blocks) : 4)
#else
#define AT_MOST(n_blocks) (n_blocks)
#endif

extern __shared__ GpuFloat4 shared[];

#define ENTRY(name, Args, n_blocks, body) \
  extern "C" __global__ void __launch_bounds__ (GPU_BLOCK_WIDTH *GPU_BLOCK_HEIGHT, \
      AT_MOST (n_blocks)) gst_gpu_##name (const GPU_IN_PLACE Args value) \
  { \
    const Args *args = &value; \
    const int x = blockIdx.x; \
    const int y = blockIdx.y; \
    body; \
  }

GPU_KERNELS (ENTRY)
