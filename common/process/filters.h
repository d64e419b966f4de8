/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The shapes of the scalers. Distances are in input samples. */
#pragma once

#include "process/settings.h"

typedef struct {
  GstGpuScaleMethod method;
  gboolean antialias;
} GstGpuFilter;

/* The distance from which an input has no weight, for an output that is @width inputs wide. */
double gst_gpu_filter_get_reach (GstGpuScaleMethod method, double width);

/* Not normalised. */
double gst_gpu_filter_weigh (GstGpuScaleMethod method, double width, double distance);
