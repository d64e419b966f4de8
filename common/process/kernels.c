/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "process/kernels.h"

#ifdef HAVE_CUDA
extern const unsigned long long gst_gpu_kernel_image[];
#define IMAGE gst_gpu_kernel_image
#else
#define IMAGE NULL
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE(name, Args, n_blocks, body) \
  static void run_##name (const void *value, int x, int y, void *shared) \
  { \
    const Args *args = value; \
    body; \
  } \
  const GstGpuKernelCode gst_gpu_kernel_##name = { "gst_gpu_" #name, IMAGE, run_##name };
/* NOLINTEND(bugprone-macro-parentheses) */

GPU_KERNELS (DEFINE)
