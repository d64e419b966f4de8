/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* For the kernels that gpuprocess runs. Source that gpuprocess compiles has this included already;
 * include it yourself to compile ahead of time. docs/kernels.md is the guide.
 *
 * The structs here only ever grow at their end, so a compiled kernel keeps working. */
#ifndef GST_GPU_KERNEL_H
#define GST_GPU_KERNEL_H

#define GPU_KERNEL_VERSION 1
#define GPU_PARAMS_SIZE 1024

/* An array from kernel-data. */
typedef struct GpuArray {
  const void *data; /* in C order */
  int is_double;    /* else float */
  int shape[4];     /* 1 beyond its dimensions */

#ifdef __CUDACC__
  /* Indices are clamped to the array. */
  __device__ double
  at (int i, int j = 0, int k = 0, int l = 0) const
  {
    const int indices[] = { i, j, k, l };
    long long place = 0;

    for (int d = 0; d < 4; d++)
      place = place * shape[d] + min (max (indices[d], 0), shape[d] - 1);
    return is_double ? ((const double *) data)[place] : ((const float *) data)[place];
  }
#endif
} GpuArray;

/* A frame's planes, in the order and format that GStreamer has them. Rows start on multiples of
 * four bytes. */
typedef struct GpuImage {
  unsigned char *planes[4];
  int strides[4];
  int width, height;
} GpuImage;

struct GpuParams;

/* The argument of the full form. */
typedef struct GpuKernelArgs {
  int version;      /* of the gpuprocess that runs it */
  int has_previous; /* 0 on the first frame, after a discontinuity, and without GPU_USE_PREVIOUS */
  char format[32];  /* of all three images, as in caps */
  GpuImage in, out, previous;
  unsigned long long number; /* of the frame, from 0 */
  double time;               /* its timestamp in seconds, or -1 */
  double param_bytes[GPU_PARAMS_SIZE / sizeof (double)];

#ifdef __CUDACC__
  __device__ const GpuParams *
  params () const
  {
    return (const GpuParams *) param_bytes;
  }
#endif
} GpuKernelArgs;

#ifdef __CUDACC__

/* gpuprocess learns about a kernel from these symbols. */
#define GPU_EXPORT(declaration, ...) \
  extern "C" { \
  __device__ declaration = __VA_ARGS__; \
  }
#define GPU_QUOTE(...) #__VA_ARGS__

GPU_EXPORT (int gst_gpu_version, GPU_KERNEL_VERSION)

/* Declares parameters and arrays: GPU_PARAMS (float gain = 1.5; int mode = 2; GpuArray table;) */
#define GPU_PARAMS(...) \
  struct GpuParams { \
    __VA_ARGS__ \
  }; \
  GPU_EXPORT (char gst_gpu_params[], GPU_QUOTE (__VA_ARGS__))

/* Asks for the previous output frame, which costs a copy of each. */
#define GPU_USE_PREVIOUS GPU_EXPORT (int gst_gpu_uses_previous, 1)

/* For the full form; 32x8 without it. */
#define GPU_BLOCK_SIZE(width, height) GPU_EXPORT (int gst_gpu_block_size[2], { width, height })

/* The full form defines this. It gets a thread for each output pixel, in whole blocks. */
extern "C" __global__ void process_planes (const GpuKernelArgs args);

#endif
#endif
