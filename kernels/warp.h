/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Undistortion, perspective and remapping, as OpenCV defines them. One kernel works out where each
 * output pixel comes from, in double precision and only when the settings change. The other samples
 * each frame there, once however many of the three are set. */
#pragma once

#include "read.h"
#include "sink.h"

typedef struct {
  int width, height; /* of the picture before any remapping */
  int has_perspective, has_lens;
  double perspective[9]; /* from destination to source */
  double fx, fy, cx, cy, k1, k2, p1, p2, k3;
} GpuWarp;

/* Whether any of the picture shows at this position. Not if it is no number. */
GPU_FUNCTION int
gpu_warp_reaches (const GpuWarp *warp, double x, double y)
{
  return x > -1 && x < warp->width && y > -1 && y < warp->height;
}

/* Takes a position back through the perspective and the lens, with pixel centres at whole numbers.
 * Stops as soon as it is outside the picture. */
GPU_FUNCTION void
gpu_warp_back (const GpuWarp *warp, double *x, double *y)
{
  if (warp->has_perspective && gpu_warp_reaches (warp, *x, *y)) {
    const double *m = warp->perspective;
    const double u = *x, v = *y, w = m[6] * u + m[7] * v + m[8];

    *x = (m[0] * u + m[1] * v + m[2]) / w;
    *y = (m[3] * u + m[4] * v + m[5]) / w;
  }
  if (warp->has_lens && gpu_warp_reaches (warp, *x, *y)) {
    const double u = (*x - warp->cx) / warp->fx, v = (*y - warp->cy) / warp->fy;
    const double r2 = u * u + v * v;
    const double radial = 1 + r2 * (warp->k1 + r2 * (warp->k2 + r2 * warp->k3));

    *x = warp->cx + warp->fx * (u * radial + 2 * warp->p1 * u * v + warp->p2 * (r2 + 2 * u * u));
    *y = warp->cy + warp->fy * (v * radial + warp->p1 * (r2 + 2 * v * v) + 2 * warp->p2 * u * v);
  }
}

typedef struct {
  GpuBindings bound; /* from the user's map, if there is one, to ours */
  int width, height;
  int remap_size; /* of one of its numbers; 0 if there is none */
  GpuWarp warp;
} GpuMapArgs;

/* A map's entries are positions plus one pixel, so that none is negative. */
GPU_FUNCTION void
gpu_make_map (const GpuMapArgs *args, int block_x, int block_y)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->width, args->height) {
    GpuWord2 entry = { { 0, 0 } };
    double u = x, v = y;

    if (args->remap_size) {
      const u8 *given = gpu_row (&args->bound.src, 0, y) + (i64) 2 * x * args->remap_size;

      u = args->remap_size == 8 ? ((const double *) given)[0] : ((const float *) given)[0];
      v = args->remap_size == 8 ? ((const double *) given)[1] : ((const float *) given)[1];
    }
    gpu_warp_back (&args->warp, &u, &v);
    if (gpu_warp_reaches (&args->warp, u, v)) {
      entry.v[0] = (u32) ((u + 1) * GPU_ONE_PIXEL + 0.5);
      entry.v[1] = (u32) ((v + 1) * GPU_ONE_PIXEL + 0.5);
    }
    ((GpuWord2 *) gpu_row (&args->bound.dst, 0, y))[x] = entry;
  }
}

typedef struct {
  GpuBindings bound;
  int width, height;
  int map_start, map_pitch; /* in entries */
  int source_width, source_height;
  GpuReader reader;
  GpuMatrix to_rgb;
  float outside[GPU_MAX_COMPONENTS];
  GpuSink sink;
} GpuWarpArgs;

/* The picture's share of a sample at this entry, which falls to nothing a pixel outside. */
GPU_FUNCTION float
gpu_coverage (u32 entry, int length)
{
  const int distance = gpu_min ((int) entry, (length + 1) * GPU_ONE_PIXEL - (int) entry);

  return gpu_saturate ((float) distance * (1.0f / GPU_ONE_PIXEL));
}

GPU_FUNCTION GpuFloat4
gpu_warp_pixel (const GpuWarpArgs *args, int is_bytes, int x, int y)
{
  const GpuWord2 entry = args->bound.map[args->map_start + y * args->map_pitch + x];
  const float coverage = gpu_coverage (entry.v[0], args->source_width) *
      gpu_coverage (entry.v[1], args->source_height);
  GpuFloat4 p = gpu_transform (&args->to_rgb,
      gpu_read (&args->bound.src, &args->reader, is_bytes, (int) entry.v[0] - GPU_ONE_PIXEL,
          (int) entry.v[1] - GPU_ONE_PIXEL));

  GPU_UNROLL
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
    p.v[k] = gpu_mix (args->outside[k], p.v[k], coverage);
  return p;
}

GPU_FUNCTION void
gpu_warp (const GpuWarpArgs *args, int block_x, int block_y, int is_bytes)
{
  GPU_FOR_EACH_PIXEL (x, y, block_x, block_y, args->width, args->height)
    gpu_emit (&args->bound, &args->sink, x, y, gpu_warp_pixel (args, is_bytes, x, y));
}

#define GPU_WARP_ROWS 4

/* For bytes that go on to another pass as they are. A thread has several rows in flight. */
GPU_FUNCTION void
gpu_warp_to_floats (const GpuWarpArgs *args, int block_x, int block_y)
{
  GPU_FOR_Y (j, GPU_BLOCK_HEIGHT) {
    GPU_FOR_X (i, gpu_min (GPU_BLOCK_WIDTH, args->width - block_x * GPU_BLOCK_WIDTH)) {
      const int x = block_x * GPU_BLOCK_WIDTH + i,
                top = (block_y * GPU_BLOCK_HEIGHT + j) * GPU_WARP_ROWS;
      GpuFloat4 pixels[GPU_WARP_ROWS];

      GPU_UNROLL
      for (int r = 0; r < GPU_WARP_ROWS; r++)
        pixels[r] = gpu_warp_pixel (args, 1, x, gpu_min (top + r, args->height - 1));
      GPU_UNROLL
      for (int r = 0; r < GPU_WARP_ROWS; r++) {
        if (top + r < args->height)
          gpu_float_row (&args->bound.dst, top + r)[x] = pixels[r];
      }
    }
  }
}
