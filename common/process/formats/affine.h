/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Linear algebra for planning, in double precision. */
#pragma once

#include <glib.h>

#include "kernels/job.h"

/* A pixel and 1, to another pixel. */
typedef struct {
  double m[GPU_MAX_COMPONENTS][GPU_MAX_COMPONENTS + 1];
} GstGpuAffine;

#define GST_GPU_AFFINE_IDENTITY ((GstGpuAffine){ { { 1 }, { 0, 1 }, { 0, 0, 1 }, { 0, 0, 0, 1 } } })

/* Does @first and then @second. What is only rounding becomes an exact zero, which tells the passes
 * the inputs that an output does not need. */
GstGpuAffine gst_gpu_affine_chain (GstGpuAffine first, GstGpuAffine second);

/* For a map that keeps colour and alpha apart, and loses nothing. */
GstGpuAffine gst_gpu_affine_invert (GstGpuAffine affine);

void gst_gpu_affine_apply (const GstGpuAffine *affine, double pixel[GPU_MAX_COMPONENTS]);

/* For a map that keeps colour and alpha apart. Unless it is for a kernel that @mixes all three
 * colours, the result is not rewritten in terms of their differences from green. */
GpuMatrix gst_gpu_affine_to_matrix (const GstGpuAffine *affine, gboolean mixes);

/* The inputs that any of the @outputs depends on. Both are masks of components. */
guint gst_gpu_affine_get_inputs (const GstGpuAffine *affine, guint outputs);

gboolean gst_gpu_affine_is_diagonal (const GstGpuAffine *affine);

/* Row-major. Fails if @matrix is singular, or so nearly that rounding decides. */
gboolean gst_gpu_invert_3x3 (const double matrix[9], double inverse[9]);
