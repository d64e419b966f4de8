/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The full form: gives each square of 16x16 pixels its mean, by way of shared memory. For formats with
 * four bytes a pixel, such as BGRx.
 *
 *   gpuprocess kernel-location=mosaic.cu kernel-params="amount=0.8" ! gpudownload ! video/x-raw,format=BGRx
 *
 * Ahead of time:  nvcc --fatbin -arch=all-major -I PREFIX/include/gstreamer-1.0 mosaic.cu */
#include <gst/gpu/kernel.h>

GPU_PARAMS (float amount = 1;)
GPU_BLOCK_SIZE (16, 16)

__global__ void
process_planes (const GpuKernelArgs args)
{
  __shared__ int sums[4], count;
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const bool inside = x < args.out.width && y < args.out.height &&
      4 * x + 4 <= min (args.in.strides[0], args.out.strides[0]);
  const unsigned char *in = args.in.planes[0] + (size_t) y * args.in.strides[0] + 4 * x;
  unsigned char *out = args.out.planes[0] + (size_t) y * args.out.strides[0] + 4 * x;

  if (threadIdx.y == 0 && threadIdx.x == 0)
    sums[0] = sums[1] = sums[2] = sums[3] = count = 0;
  __syncthreads ();

  for (int k = 0; inside && k < 4; k++)
    atomicAdd (&sums[k], in[k]);
  atomicAdd (&count, inside);
  __syncthreads ();

  for (int k = 0; inside && k < 4; k++)
    out[k] = rintf (in[k] + args.params ()->amount * ((float) sums[k] / count - in[k]));
}
