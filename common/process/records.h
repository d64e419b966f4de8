/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A filter's weights, regrouped into the records that a block of kernels/scale.h or
 * kernels/shrink.h fetches. Private to this folder. */
#pragma once

#include <glib.h>

#include "kernels/scale.h"

/* As many output pixels, up to @longest, as @width inputs can feed, in whole sectors of memory. May
 * be 0. */
int gst_gpu_records_choose_run (const GArray *tables, const GpuAxis *axis, int width, int longest);

/* The taps of a group of rows, in whole batches. */
int gst_gpu_records_count_taps (const GArray *tables, const GpuAxis *axis, int batch);

/* These two give only the size. */
GpuRecords gst_gpu_records_for_columns (const GpuAxis *axis, int run);
GpuRecords gst_gpu_records_for_rows (int group_taps);

/* These append the records of a frame that is @length long, with the picture at @start. Those of
 * the border repeat the picture's edge. */
void gst_gpu_records_append_columns (
    GpuRecords *records, GArray *tables, const GpuAxis *axis, int run, int start, int length);
void gst_gpu_records_append_rows (
    GpuRecords *records, GArray *tables, const GpuAxis *axis, float boost, int start, int length);
