/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Comes after the simple form of a user's kernel. */
__device__ __forceinline__ gst_gpu::GpuFloat4
gst_gpu::gpu_custom_pixel (const GpuCustomTile *tile, int x, int y)
{
  const GpuCustomArgs *args = tile->args;
  const GpuSampledArgs *sampled = &args->sampled;
  const GpuFrame frame = { sampled->job.right, sampled->job.bottom, sampled->sampler.width,
    sampled->sampler.height, args->number, args->time, args->has_previous != 0,
    (const GpuParams *) args->params, *tile };
#line 1 "A kernel must define __device__ float4 process (const GpuFrame &frame, int x, int y)"
  const float4 p = ::process (frame, x, y);

  return { { p.x, p.y, p.z, p.w } };
}

extern "C" __global__ void
__launch_bounds__ (GPU_THREADS) gst_gpu_custom (const GPU_IN_PLACE gst_gpu::GpuCustomArgs args)
{
  extern __shared__ gst_gpu::GpuFloat4 gst_gpu_pixels[];

  gst_gpu::gpu_custom (&args, blockIdx.x, blockIdx.y, gst_gpu_pixels);
}
