/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the arguments of all kernels have in common. common/process fills them in.
 *
 * Components are numbered Y, Cb, Cr, alpha or R, G, B, alpha. Kernels read "centred" samples: the
 * code minus half its range. Neutral chroma is then exactly zero whatever is done to it, so grey
 * stays grey. Between two passes a picture is a GpuFloat4 for each pixel: R, G, B and alpha, from 0
 * to 1 and not clipped. */
#pragma once

#include "prelude.h"

#define GPU_MAX_PLANES 4
#define GPU_MAX_COMPONENTS 4
#define GPU_ALPHA 3
#define GPU_FLOAT_DEPTH 32

/* Where a component's samples lie. Sample x of a row is the @depth bits above the lowest @shift in
 * the word of @size bytes at @offset + x * @step. */
typedef struct {
  int plane, offset, step, size;
  int depth; /* 0 if the format lacks the component */
  int shift;
  int sub_x, sub_y; /* log2 of the subsampling */
  int big_endian;
} GpuComponent;

typedef struct {
  u8 *data[GPU_MAX_PLANES];
  int stride[GPU_MAX_PLANES];
} GpuPlanes;

/* Every kernel's arguments begin with this, which is all that changes from frame to frame. */
typedef struct {
  GpuPlanes src, dst;
  const int *tables;
  const GpuFloat4 *lut;
  const GpuWord2 *map;
} GpuBindings;

/* A filter along one axis. Output i is the sum, over t < @taps, of input first[i] + t times
 * weights[t * @count + i]. @first and @weights are indices into the tables. */
typedef struct {
  int first, weights;
  int taps, count;
} GpuAxis;

/* How a picture is turned: first mirrored, then transposed. */
typedef struct {
  int flip_x, flip_y, transpose;
} GpuTurn;

/* A pixel and 1, to another pixel. From RGB to RGB it takes R - G, G and B - G, so that grey stays
 * exactly grey. */
typedef struct {
  float minus_green; /* -1 for that, else 0 */
  float m[GPU_MAX_COMPONENTS][GPU_MAX_COMPONENTS + 1];
} GpuMatrix;

/* Most kernels give a thread one pixel in each of a few rows. */
#define GPU_TILE_WIDTH GPU_BLOCK_WIDTH
#define GPU_TILE_HEIGHT (2 * GPU_BLOCK_HEIGHT)

/* Runs a statement for the pixels (@x, @y) of a block's tile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FOR_EACH_PIXEL(x, y, block_x, block_y, width, height) \
  GPU_FOR_Y (row_, gpu_min (GPU_TILE_HEIGHT, (height) -GPU_TILE_HEIGHT * (block_y))) \
    GPU_FOR_X (column_, gpu_min (GPU_TILE_WIDTH, (width) -GPU_TILE_WIDTH * (block_x))) \
      for (int x = GPU_TILE_WIDTH * (block_x) + column_, y = GPU_TILE_HEIGHT * (block_y) + row_, \
               once_ = 1; \
           once_; once_ = 0)
/* NOLINTEND(bugprone-macro-parentheses) */
