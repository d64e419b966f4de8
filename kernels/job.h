/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the arguments of all kernels have in common. common/process/graph fills them in.
 *
 * A launch takes a table of jobs. Each job reads one picture and writes one rectangle, and has rows
 * of the grid to itself. The jobs of a launch share their formats and colour maths, because a GPU
 * reads an argument for free only if it lies at a fixed place.
 *
 * Components are numbered Y, Cb, Cr, alpha or R, G, B, alpha. Kernels read "centred" samples: the
 * code minus half its range. Neutral chroma is then exactly zero whatever is done to it, so grey
 * stays grey. A texel is the bytes from one sample of a component to the next. */
#pragma once

#include "prelude.h"

#define GPU_MAX_COMPONENTS 4
#define GPU_ALPHA 3

/* Sets of components. */
#define GPU_LUMA_AND_ALPHA 0x9
#define GPU_CHROMA 0x6
#define GPU_COLOUR 0x7
#define GPU_ALL_COMPONENTS 0xf

/* What every GPU takes as a kernel's argument. */
#define GPU_MAX_ARGS_SIZE 4096

/* Stands for the step of v210, whose samples lie three to a word. */
#define GPU_STEP_V210 16

/* How a source holds one component. @selector picks a sample's bytes from its texel. Those bits of
 * them that are in @mask, together with @exponent, are a float that is @centre more than the
 * sample.
 */
typedef struct {
  int step;
  u32 selector, mask, exponent;
  float centre;
  float unit, middle; /* of those bits alone, once they are weighed */
} GpuChannel;

/* An affine map of the three colour components, and one of alpha. From RGB to RGB it takes R - G, G
 * and B - G, so that grey stays exactly grey. */
typedef struct {
  float minus_green; /* -1 for that, else 0 */
  float colour[3][4];
  float alpha[2];
} GpuMatrix;

typedef enum {
  GPU_LAYOUT_PLANAR,
  GPU_LAYOUT_SEMI_PLANAR,
  GPU_LAYOUT_PACKED,
  GPU_LAYOUT_PACKED_422,
} GpuLayout;

/* How a target holds one component. Values from 0 to 1 span its codes. */
typedef struct {
  int step;
  float most;       /* the largest code */
  u32 place[2];     /* a code is multiplied by these to take its place in each word of a texel */
  float dither;     /* the size of one code if the pattern is added, else 0 */
  float gain, bias; /* from a value to a stored float */
} GpuOutput;

typedef struct {
  GpuOutput outputs[GPU_MAX_COMPONENTS];
  GpuLayout layout;
  u32 filler[2];  /* is added to each word of a texel that components share */
  u32 byte_order; /* the selector that joins two texels of two bytes */
  int dithers;
  int float_size;  /* 2 or 4 if values are stored as floats, without rounding; else 0 */
  float low, high; /* those values are clipped to this range */
} GpuTarget;

/* Where the texels of one component lie. */
typedef struct GPU_ALIGNED (16) {
  u8 *data;
  int stride;
  int row_size; /* nothing beyond these bytes of a row is read; 0 if the job leaves it alone */
} GpuPlane;

/* The start of every kernel's job. */
typedef struct {
  int rows, columns; /* of blocks */
  int last_row[2];   /* of the source's first component and alpha, and of the other two */
  int left, right;   /* only the target's texels between these are written */
  int bottom;
  GpuPlane in[GPU_MAX_COMPONENTS], out[GPU_MAX_COMPONENTS];
} GpuJob;

/* Four pixels of a row, as v[component][pixel]. Four such rows are a cell. */
typedef struct {
  float v[GPU_MAX_COMPONENTS][4];
} GpuQuad;

/* How a picture is turned: first mirrored, then transposed. */
typedef struct {
  int flip_x, flip_y, transpose;
} GpuTurn;

/* Declares @index, the job in @jobs that has row @block_y of the grid, and makes that row relative
 * to the job. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FIND_JOB(index, jobs, block_y) \
  int index = 0; \
  while (block_y >= (jobs)[index].job.rows) \
  block_y -= (jobs)[index++].job.rows
/* NOLINTEND(bugprone-macro-parentheses) */

/* A caller that knows the matrix not to lead from RGB to RGB may clear @is_any. */
GPU_FUNCTION GpuQuad
gpu_transform_with (const GpuMatrix *matrix, int is_any, GpuQuad in)
{
  GpuQuad out;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const float first = is_any ? in.v[0][i] + matrix->minus_green * in.v[1][i] : in.v[0][i];
    const float third = is_any ? in.v[2][i] + matrix->minus_green * in.v[1][i] : in.v[2][i];

    GPU_UNROLL
    for (int c = 0; c < 3; c++) {
      const float *m = matrix->colour[c];

      out.v[c][i] = m[3] + m[0] * first + m[1] * in.v[1][i] + m[2] * third;
    }
    out.v[GPU_ALPHA][i] = matrix->alpha[1] + matrix->alpha[0] * in.v[GPU_ALPHA][i];
  }
  return out;
}

#define gpu_transform(matrix, in) gpu_transform_with (matrix, 1, in)

/* The same for a matrix that keeps the first component apart from the next two. */
GPU_FUNCTION GpuQuad
gpu_transform_planes (const GpuMatrix *matrix, GpuQuad in)
{
  GpuQuad out;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    out.v[0][i] = matrix->colour[0][3] + matrix->colour[0][0] * in.v[0][i];
    GPU_UNROLL
    for (int c = 1; c < 3; c++) {
      const float *m = matrix->colour[c];

      out.v[c][i] = m[3] + m[1] * in.v[1][i] + m[2] * in.v[2][i];
    }
    out.v[GPU_ALPHA][i] = matrix->alpha[1] + matrix->alpha[0] * in.v[GPU_ALPHA][i];
  }
  return out;
}

/* The same for one that keeps all components apart. */
GPU_FUNCTION GpuQuad
gpu_transform_diagonal (const GpuMatrix *matrix, GpuQuad quad)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    GPU_UNROLL
    for (int c = 0; c < 3; c++)
      quad.v[c][i] = matrix->colour[c][3] + matrix->colour[c][c] * quad.v[c][i];
    quad.v[GPU_ALPHA][i] = matrix->alpha[1] + matrix->alpha[0] * quad.v[GPU_ALPHA][i];
  }
  return quad;
}

GPU_FUNCTION void
gpu_swap_if (int condition, float *a, float *b)
{
  const float was = *a;

  *a = condition ? *b : was;
  *b = condition ? was : *b;
}

/* On a @condition, transposes the first @n rows and columns of component @c. */
GPU_FUNCTION void
gpu_transpose_if (int condition, GpuQuad *cell, int c, int n)
{
  GPU_UNROLL
  for (int r = 1; r < n; r++) {
    GPU_UNROLL
    for (int i = 0; i < r; i++)
      gpu_swap_if (condition, &cell[r].v[c][i], &cell[i].v[c][r]);
  }
}
