/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels for the conversions that matter most, at the input's size. Private to this folder. */
#pragma once

#include "process/draft.h"

/* Adds a pass of kernels/direct.h or kernels/subsample.h, if one does the whole resampling step. */
gboolean gst_gpu_add_direct_pass (GstGpuDraft *draft);

/* For the kernels on kernels/cell.h that make @dst. */
GstGpuTiling gst_gpu_cell_tiling (const GstGpuImage *dst);

/* The order that gpu_pack_rgb() needs to make @format. */
guint32 gst_gpu_cell_order (const GstGpuFormat *format, gboolean first_is_red);
