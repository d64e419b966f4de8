/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The step that crops, turns, scales and converts. Private to this folder. */
#pragma once

#include "kernels/grid.h"
#include "process/draft.h"

/* Picks the fastest kernel that can do the job. */
void gst_gpu_step_resample (GstGpuDraft *draft);

/* Adds a pass of kernels/scale.h, if that can do what @args describe. */
gboolean gst_gpu_add_scale_pass (GstGpuDraft *draft, const GpuGridArgs *args);

/* The same for kernels/shrink.h. */
gboolean gst_gpu_add_shrink_pass (GstGpuDraft *draft, const GpuGridArgs *args);

/* Adds a pass of kernels/resample.h, which can do anything. */
void gst_gpu_add_tiled_pass (GstGpuDraft *draft, const GpuGridArgs *args);

/* For a block that makes this many pixels of the first grid. */
GstGpuTiling gst_gpu_grid_tiling (const GpuGridArgs *args, gint tile_width, gint tile_height);
