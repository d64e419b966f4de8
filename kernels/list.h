/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every kernel: its name; its argument's type; how many blocks a multiprocessor should have room
 * for, which sets its budget of registers; and its body, which is given args, the block's x and y,
 * and shared. */
#pragma once

#include "blur.h"
#include "demosaic.h"
#include "denoise.h"
#include "direct.h"
#include "gather.h"
#include "resample.h"
#include "scale.h"
#include "shrink.h"
#include "subsample.h"
#include "v210.h"
#include "warp.h"

/* clang-format off */

#define GPU_DIRECT_KERNELS(K, name, from) \
  K (name##_to_rgb24, GpuDirectArgs, 5, gpu_convert (args, x, y, from, 3, (u32 *) shared)) \
  K (name##_to_rgb32, GpuDirectArgs, 5, gpu_convert (args, x, y, from, 4, (u32 *) shared))

#define GPU_KERNELS(K) \
  K (gather, GpuGridArgs, 4, gpu_gather (args, x, y, GPU_GATHER_SAMPLES)) \
  K (gather_words, GpuGridArgs, 4, gpu_gather (args, x, y, GPU_GATHER_WORDS)) \
  K (gather_floats, GpuGridArgs, 4, gpu_gather (args, x, y, GPU_GATHER_FLOATS)) \
  K (gather_shaded, GpuGridArgs, 4, gpu_gather (args, x, y, GPU_GATHER_SHADED)) \
  K (resample, GpuResampleArgs, 4, gpu_resample (args, x, y, (float *) shared)) \
  K (scale_rgb32, GpuScaleArgs, 4, gpu_scale (args, x, y, GPU_SCALE_RGB_32, shared)) \
  K (scale_short, GpuScaleArgs, 6, gpu_scale_short (args, x, y)) \
  K (scale_words, GpuScaleArgs, 3, gpu_scale (args, x, y, GPU_SCALE_WORDS, shared)) \
  K (scale_floats, GpuScaleArgs, 3, gpu_scale (args, x, y, GPU_SCALE_FLOATS, shared)) \
  K (shrink, GpuShrinkArgs, 5, gpu_shrink (args, x, y, shared)) \
  GPU_DIRECT_KERNELS (K, semi_planar_420, GPU_SEMI_PLANAR_420) \
  GPU_DIRECT_KERNELS (K, deep_semi_planar_420, GPU_DEEP_SEMI_PLANAR_420) \
  GPU_DIRECT_KERNELS (K, planar_420, GPU_PLANAR_420) \
  GPU_DIRECT_KERNELS (K, packed_422, GPU_PACKED_422) \
  GPU_DIRECT_KERNELS (K, rgb24, GPU_RGB_24) \
  GPU_DIRECT_KERNELS (K, rgb32, GPU_RGB_32) \
  K (subsample, GpuSubsampleArgs, 4, gpu_subsample (args, x, y)) \
  K (unpack_v210, GpuV210Args, 4, gpu_unpack_v210 (args, x, y)) \
  K (pack_v210, GpuV210Args, 4, gpu_pack_v210 (args, x, y)) \
  K (demosaic, GpuDemosaicArgs, 4, gpu_demosaic (args, x, y)) \
  K (demosaic_to_rgb24, GpuDemosaicArgs, 3, gpu_demosaic_cells (args, x, y, 3, (u32 *) shared)) \
  K (demosaic_to_rgb32, GpuDemosaicArgs, 3, gpu_demosaic_cells (args, x, y, 4, (u32 *) shared)) \
  K (make_map, GpuMapArgs, 4, gpu_make_map (args, x, y)) \
  K (warp, GpuWarpArgs, 4, gpu_warp (args, x, y, 0)) \
  K (warp_bytes, GpuWarpArgs, 4, gpu_warp (args, x, y, 1)) \
  K (warp_to_floats, GpuWarpArgs, 2, gpu_warp_to_floats (args, x, y)) \
  K (denoise, GpuDenoiseArgs, 4, gpu_denoise (args, x, y)) \
  K (blur_rgb32, GpuBlurArgs, 4, gpu_blur_rgb32 (args, x, y, shared)) \
  K (blur_floats, GpuBlurArgs, 4, gpu_blur_floats (args, x, y, shared)) \
  K (wide_blur, GpuWideBlurArgs, 4, gpu_wide_blur (args, x, y))

/* clang-format on */
