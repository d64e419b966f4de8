/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every kernel: its name, its argument's type, and its body, which is given args, the block's x and
 * y, and shared. */
#pragma once

#define GPU_DIRECT_KERNELS(K, name, from) \
  K (name##_to_rgb24, GpuDirectArgs, gpu_convert (args, x, y, from, GPU_RGB_24, (u32 *) shared)) \
  K (name##_to_rgb32, GpuDirectArgs, gpu_convert (args, x, y, from, GPU_RGB_32, (u32 *) shared))

#define GPU_KERNELS(K) \
  K (resample, GpuResampleArgs, gpu_resample (args, x, y, (float *) shared)) \
  GPU_DIRECT_KERNELS (K, semi_planar_420, GPU_SEMI_PLANAR_420) \
  GPU_DIRECT_KERNELS (K, planar_420, GPU_PLANAR_420) \
  GPU_DIRECT_KERNELS (K, packed_422, GPU_PACKED_422) \
  GPU_DIRECT_KERNELS (K, rgb24, GPU_RGB_24) \
  GPU_DIRECT_KERNELS (K, rgb32, GPU_RGB_32)
