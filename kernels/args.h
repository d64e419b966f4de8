/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels' arguments, which common/process fills in.
 *
 * Components are numbered Y, Cb, Cr, alpha or R, G, B, alpha. Kernels compute with "centred"
 * samples: the code minus half its range. Neutral chroma is then exactly zero whatever is done to
 * it, so grey stays grey. */
#pragma once

#include "prelude.h"

#define GPU_MAX_PLANES 4
#define GPU_MAX_COMPONENTS 4
#define GPU_ALPHA 3

/* Where a component's samples lie. Sample x of a row is the @depth bits above the lowest @shift in
 * the word of @size bytes at @offset + x * @step. */
typedef struct {
  u8 plane, offset, step, size;
  u8 depth; /* 0 if the format lacks the component */
  u8 shift;
  u8 sub_x, sub_y; /* log2 of the subsampling */
  u8 big_endian;
} GpuComponent;

typedef struct {
  u8 *data[GPU_MAX_PLANES];
  i64 stride[GPU_MAX_PLANES];
} GpuPlanes;

/* Every kernel's arguments begin with this, which is all that changes from frame to frame. */
typedef struct {
  GpuPlanes src, dst;
  const int *tables;
} GpuBindings;

/* A filter along one axis. Output i is the sum, over t < @taps, of input first[i] + t times
 * weights[t * @count + i]. @first and @weights are indices into the tables. */
typedef struct {
  int first, weights;
  int taps, count;
} GpuAxis;

/* The samples of one resolution in the output: all pixels, or subsampled chroma. */
typedef struct {
  int width, height;
  int sub_x, sub_y;
  int left, top, right, bottom;  /* the picture; the rest is border */
  int slots[GPU_MAX_COMPONENTS]; /* where each input's tile is in shared memory, or -1 */
  int outputs;                   /* a mask of the output components that lie on this grid */
} GpuGrid;

/* One input component on its way to one grid. Its sample x is element @offset + x * @step of the
 * strip's rows. */
typedef struct {
  GpuAxis x;
  int offset, step;
  int slot;
} GpuChannel;

/* Channels that are filtered vertically together: every byte of an 8-bit plane, or the samples of
 * one deeper component. */
typedef struct {
  GpuComponent source;
  GpuAxis y;
  int grid;
  int is_bytes;
  int n_channels;
  GpuChannel channels[GPU_MAX_COMPONENTS];
} GpuStrip;

/* How a picture is turned: first mirrored, then transposed. */
typedef struct {
  int flip_x, flip_y, transpose;
} GpuTurn;

#define GPU_MAX_GRIDS 2
#define GPU_MAX_STRIPS 7

typedef struct {
  GpuBindings bound;
  int tile_width, tile_height;
  int row_length; /* of the vertically filtered rows at the start of shared memory, in floats */
  GpuTurn turn;   /* grids lie as the input does, and are turned as they are stored */
  int n_grids, n_strips;
  GpuGrid grids[GPU_MAX_GRIDS];
  GpuStrip strips[GPU_MAX_STRIPS];

  float matrix[GPU_MAX_COMPONENTS][GPU_MAX_COMPONENTS + 1]; /* centred samples and 1, to codes */
  float border[GPU_MAX_COMPONENTS];
  GpuComponent outputs[GPU_MAX_COMPONENTS];
  int pixel_size; /* 2 or 4 if a pixel is one word, else 0 */
  u32 filler;     /* that word's unused bits */
} GpuResampleArgs;

/* For the kernels that convert without scaling. A thread makes a cell of 4x2 pixels. */
#define GPU_CELL_WIDTH 4
#define GPU_CELL_HEIGHT 2
/* The shared memory that a row of threads needs for three-byte pixels. */
#define GPU_STAGED_WORDS (3 * GPU_BLOCK_WIDTH * GPU_CELL_HEIGHT)

typedef struct {
  GpuBindings bound;
  int width, height;
  /* Permutes a pixel (R, G, B, - from YUV; its own bytes from RGB) and the byte 0xff, which is
   * number 4, into the output's order. */
  u32 out_order;

  /* The rest is for YUV. */
  u32 in_order;                         /* permutes packed 4:2:2 into Y, Cb, Y, Cr */
  float neighbour_x[2], neighbour_y[2]; /* the second nearest chroma's weight at even, odd pixels */
  float matrix[3][4];                   /* centred samples and 1, to RGB from 0 to 1 */
} GpuDirectArgs;
