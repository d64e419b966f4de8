/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tables of weights for kernels/separable.h, and the shape of its tiles. Each axis is a
 * resource of its own, so that regions of many sizes find most of theirs ready. */
#pragma once

#include "kernels/separable.h"
#include "process/graph/builder.h"

/* All that the table of one axis depends on. It has no padding. Sources count from the picture's
 * corner, so that a crop which moves finds the same table again. */
typedef struct {
  GstGpuAxis axes[2][GPU_MAX_TERMS];
  gint n_components[2];
  gint n_terms;
  gint lead; /* the outputs of the first cell that are not written */
} GstGpuAxisKey;

/* The same for the columns, whose resource also remembers tiles. */
typedef struct {
  GstGpuAxisKey axis;
  double gains[GPU_MAX_TERMS];
  gint readers[2];
  gint n_outputs, transposes;
  gint64 n_alike; /* about how many inputs share the launch */
} GstGpuColumnKey;

/* Those fields of a job that its tables decide. */
typedef struct {
  GpuSeparableJob job;
  gsize shared_size;
  gint most_runs[2][GPU_MAX_TERMS]; /* for a source that does not start on a whole run */
  GstGpuResource *columns, *rows;
} GstGpuTiling;

GstGpuTiling gst_gpu_builder_get_tiling (
    GstGpuPlanBuilder *builder, const GstGpuColumnKey *across, const GstGpuAxisKey *down);
