/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA entry points of one family of kernels. */
#include "family.h"

/* The threads that a multiprocessor has room for. */
#if __CUDA_ARCH__ == 750
#define MOST_THREADS 1024
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define MOST_THREADS 2048
#else
#define MOST_THREADS 1536
#endif

#define AT_MOST(n) ((n) *GPU_THREADS < MOST_THREADS ? (n) : MOST_THREADS / GPU_THREADS)

extern __shared__ GpuFloat4 shared[];

#define ENTRY(name, n_blocks, ...) \
  extern "C" __global__ void __launch_bounds__ (GPU_THREADS, AT_MOST (n_blocks)) \
      ENTRY_NAME (name) (const GPU_IN_PLACE FAMILY_ARGS args) \
  { \
    BODY (&args, blockIdx.x, blockIdx.y, shared, __VA_ARGS__); \
  }

FAMILY_KERNELS (ENTRY)
