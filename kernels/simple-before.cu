/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Comes before the simple form of a user's kernel, and is what that sees. docs/kernels.md describes
 * it, and it must keep working as described. */
#define GPU_HAS_CUSTOM_PIXEL

namespace gst_gpu
{
#include "custom.h"
}

struct GpuFrame {
  int width, height;       /* of the output */
  int in_width, in_height; /* the same, unless the kernel resizes */
  unsigned long long number;
  double time;
  bool has_previous;
  const GpuParams *params;

  __device__ __forceinline__ float4
  read (int x, int y) const
  {
    return unwrap (gst_gpu::gpu_custom_read (&tile, x, y));
  }

  __device__ __forceinline__ float4
  sample (float x, float y) const
  {
    return unwrap (gst_gpu::gpu_custom_sample (tile.args, x, y));
  }

  __device__ __forceinline__ float4
  previous (int x, int y) const
  {
    return has_previous ? unwrap (gst_gpu::gpu_custom_previous (tile.args, x, y))
                        : make_float4 (0, 0, 0, 0);
  }

  /* Not for users. */
  gst_gpu::GpuCustomTile tile;

  static __device__ __forceinline__ float4
  unwrap (gst_gpu::GpuFloat4 p)
  {
    return make_float4 (p.v[0], p.v[1], p.v[2], p.v[3]);
  }
};

/* Templates, so that the user's own operators take their place. */
#define GPU_OPERATOR(op) \
  template <int = 0> __device__ float4 operator op (float4 a, float4 b) \
  { \
    return make_float4 (a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w); \
  } \
  template <int = 0> __device__ float4 operator op (float4 a, float b) \
  { \
    return a op make_float4 (b, b, b, b); \
  } \
  template <int = 0> __device__ float4 operator op (float a, float4 b) \
  { \
    return make_float4 (a, a, a, a) op b; \
  }

GPU_OPERATOR (+)
GPU_OPERATOR (-)
GPU_OPERATOR (*)
GPU_OPERATOR (/)
