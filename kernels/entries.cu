/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA entry points of one family of kernels. */
#include "family.h"

/* Turing has room for only 1024 threads. */
#if __CUDA_ARCH__ == 750
#define AT_MOST(n_blocks) ((n_blocks) < 8 ? (n_blocks) : 8)
#else
#define AT_MOST(n_blocks) (n_blocks)
#endif

extern __shared__ GpuFloat4 shared[];

#define ENTRY(name, n_blocks, ...) \
  extern "C" __global__ void __launch_bounds__ (GPU_THREADS, AT_MOST (n_blocks)) \
      ENTRY_NAME (name) (const GPU_IN_PLACE FAMILY_ARGS args) \
  { \
    BODY (&args, blockIdx.x, blockIdx.y, shared, __VA_ARGS__); \
  }

FAMILY_KERNELS (ENTRY)
