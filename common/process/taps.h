/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The weights that resample one row or column of samples into another. */
#pragma once

#include "kernels/args.h"
#include "process/filters.h"

/* Samples along one axis of a frame. Positions are in pixels; the first pixel's centre is at 0.5.
 */
typedef struct {
  double origin, step; /* sample i lies at origin + i * step */
  int begin, end;      /* the samples that belong to the picture */
  int start, length;   /* the picture, in pixels */
} GstGpuSamples;

/* The samples of one field. A @field of -1 changes nothing. */
GstGpuSamples gst_gpu_samples_of_field (GstGpuSamples samples, gint field);

/* Appends to @tables the filter that stretches the picture of @from over that of @to. As in Pillow,
 * the filter widens by as much as the picture shrinks, and at an edge the taps that remain are
 * scaled to sum to one. If the picture keeps its length, only chroma can move, and it does so
 * bilinearly whatever the filter. */
GpuAxis gst_gpu_taps_append (
    GArray *tables, const GstGpuFilter *filter, const GstGpuSamples *from, const GstGpuSamples *to);

/* The most inputs that any @count neighbouring outputs of @axis read. */
int gst_gpu_taps_get_span (const GArray *tables, const GpuAxis *axis, int count);
