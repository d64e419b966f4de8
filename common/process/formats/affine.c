/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/formats/affine.h"

#include <math.h>
#include <string.h>

#define N GPU_MAX_COMPONENTS

/* Of a sum, as a share of its terms. */
#define ROUNDING 1e-12

GstGpuAffine
gst_gpu_affine_chain (GstGpuAffine first, GstGpuAffine second)
{
  GstGpuAffine both;

  for (int row = 0; row < N; row++) {
    for (int column = 0; column <= N; column++) {
      double sum = column == N ? second.m[row][N] : 0;
      double size = 0;

      for (int k = 0; k < N; k++) {
        sum += second.m[row][k] * first.m[k][column];
        size += fabs (second.m[row][k] * first.m[k][column]);
      }
      both.m[row][column] = fabs (sum) < ROUNDING * size ? 0 : sum;
    }
  }
  return both;
}

GstGpuAffine
gst_gpu_affine_invert (GstGpuAffine affine)
{
  GstGpuAffine shift = GST_GPU_AFFINE_IDENTITY, linear = GST_GPU_AFFINE_IDENTITY;
  double colour[9], inverse[9] = { 0 };

  for (int i = 0; i < 9; i++)
    colour[i] = affine.m[i / 3][i % 3];
  gst_gpu_invert_3x3 (colour, inverse);
  for (int i = 0; i < 9; i++)
    linear.m[i / 3][i % 3] = inverse[i];
  linear.m[GPU_ALPHA][GPU_ALPHA] = 1 / affine.m[GPU_ALPHA][GPU_ALPHA];

  for (int row = 0; row < N; row++)
    shift.m[row][N] = -affine.m[row][N];
  return gst_gpu_affine_chain (shift, linear);
}

void
gst_gpu_affine_apply (const GstGpuAffine *affine, double pixel[N])
{
  double in[N];

  memcpy (in, pixel, sizeof in);
  for (int row = 0; row < N; row++) {
    pixel[row] = affine->m[row][N];
    for (int k = 0; k < N; k++)
      pixel[row] += affine->m[row][k] * in[k];
  }
}

GpuMatrix
gst_gpu_affine_to_matrix (const GstGpuAffine *affine, gboolean mixes)
{
  const double *alpha = affine->m[GPU_ALPHA];
  double sums[3];

  for (int row = 0; row < 3; row++)
    sums[row] = affine->m[row][0] + affine->m[row][1] + affine->m[row][2];

  const gboolean keeps_grey = mixes &&
      fabs (sums[0] - sums[1]) + fabs (sums[2] - sums[1]) < 1e3 * ROUNDING * fabs (sums[1]);
  GpuMatrix matrix = {
    .minus_green = keeps_grey ? -1 : 0,
    .alpha = { (float) alpha[GPU_ALPHA], (float) alpha[N] },
  };

  for (int row = 0; row < 3; row++) {
    for (int column = 0; column < 3; column++)
      matrix.colour[row][column] =
          (float) (keeps_grey && column == 1 ? sums[row] : affine->m[row][column]);
    matrix.colour[row][3] = (float) affine->m[row][N];
  }
  return matrix;
}

guint
gst_gpu_affine_get_inputs (const GstGpuAffine *affine, guint outputs)
{
  guint inputs = 0;

  for (int row = 0; row < N; row++)
    for (int column = 0; column < N; column++)
      inputs |= (outputs >> row & 1 && affine->m[row][column] != 0) << column;
  return inputs;
}

gboolean
gst_gpu_affine_is_diagonal (const GstGpuAffine *affine)
{
  for (int c = 0; c < N; c++) {
    if (gst_gpu_affine_get_inputs (affine, 1u << c) & ~(1u << c))
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_gpu_invert_3x3 (const double matrix[9], double inverse[9])
{
  double cofactors[9], determinant = 0, size = 0;

  for (int i = 0; i < 9; i++) {
    const int top = (i / 3 + 1) % 3 * 3, bottom = (i / 3 + 2) % 3 * 3;
    const int left = (i + 1) % 3, right = (i + 2) % 3;
    const double falling = matrix[top + left] * matrix[bottom + right];
    const double rising = matrix[top + right] * matrix[bottom + left];
    const double terms = fabs (falling) + fabs (rising);

    cofactors[i] = fabs (falling - rising) < ROUNDING * terms ? 0 : falling - rising;
    if (i < 3) {
      determinant += matrix[i] * cofactors[i];
      size += fabs (matrix[i]) * terms;
    }
  }
  if (!(fabs (determinant) > ROUNDING * size))
    return FALSE;

  for (int i = 0; i < 9; i++)
    inverse[i] = cofactors[i % 3 * 3 + i / 3] / determinant;
  return TRUE;
}
