/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA entry point of each kernel. */
#include "direct.h"
#include "list.h"
#include "resample.h"

/* Lets a kernel index its argument without first copying it to local memory. */
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

extern __shared__ GpuFloat4 shared[];

#define ENTRY(name, Args, body) \
  extern "C" __global__ void __launch_bounds__ (GPU_BLOCK_WIDTH *GPU_BLOCK_HEIGHT) \
      gst_gpu_##name (const IN_PLACE Args value) \
  { \
    const Args *args = &value; \
    const int x = blockIdx.x; \
    const int y = blockIdx.y; \
    body; \
  }

GPU_KERNELS (ENTRY)
