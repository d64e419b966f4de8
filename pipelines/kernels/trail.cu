/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Bright things leave a trail, which loses @fade of white on each frame.
 *
 *   gpuprocess kernel-location=trail.cu kernel-params="fade=0.02" */
GPU_PARAMS (float fade = 0.04;)
GPU_USE_PREVIOUS

__device__ float4
process (const GpuFrame &frame, int x, int y)
{
  const float4 now = frame.read (x, y);
  const float4 trail = frame.previous (x, y) - frame.params->fade;

  return make_float4 (fmaxf (now.x, trail.x), fmaxf (now.y, trail.y), fmaxf (now.z, trail.z), now.w);
}
