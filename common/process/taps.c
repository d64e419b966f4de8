/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/taps.h"

#include <math.h>

/* Rounding can put a tap just inside the support that should be on its edge. */
#define TOLERANCE 1e-9

typedef struct {
  double centre; /* in input samples */
  int first, last;
} Window;

GstGpuSamples
gst_gpu_samples_of_field (GstGpuSamples samples, gint field)
{
  if (field >= 0) {
    samples.origin += field * samples.step;
    samples.step *= 2;
    samples.begin = (samples.begin + 1 - field) / 2;
    samples.end = (samples.end + 1 - field) / 2;
  }
  return samples;
}

static Window
get_window (const GstGpuSamples *from, const GstGpuSamples *to, int i, double reach)
{
  const double position = to->origin + (to->begin + i) * to->step - to->start;
  /* Filters with negative lobes would go wild beyond the picture's edge. */
  const double centre =
      CLAMP ((from->start + position * from->length / to->length - from->origin) / from->step,
          from->begin - 0.5, from->end - 0.5);
  const int last = (int) floor (centre + reach - TOLERANCE);
  const int first = MIN ((int) ceil (centre - reach + TOLERANCE), last);

  return (Window){
    .centre = centre,
    .first = CLAMP (first, from->begin, from->end - 1),
    .last = CLAMP (last, from->begin, from->end - 1),
  };
}

GpuAxis
gst_gpu_taps_append (
    GArray *tables, const GstGpuFilter *filter, const GstGpuSamples *from, const GstGpuSamples *to)
{
  const GstGpuScaleMethod method =
      from->length == to->length ? GST_GPU_SCALE_BILINEAR : filter->method;
  const gboolean widens = filter->antialias || method == GST_GPU_SCALE_AREA;
  /* Subsampling chroma widens the filter even so. */
  const double width = (widens ? (double) from->length / to->length : 1) * to->step / from->step;
  const double reach = gst_gpu_filter_get_reach (method, width);
  GpuAxis axis = { .first = (int) tables->len, .taps = 1, .count = to->end - to->begin };

  for (int i = 0; i < axis.count; i++) {
    const Window window = get_window (from, to, i, reach);
    axis.taps = MAX (axis.taps, window.last - window.first + 1);
  }

  axis.weights = axis.first + axis.count;
  g_array_set_size (tables, axis.weights + axis.count * axis.taps);

  for (int i = 0; i < axis.count; i++) {
    const Window window = get_window (from, to, i, reach);
    const int first = MIN (window.first, from->end - axis.taps);
    double sum = 0;

    g_array_index (tables, int, axis.first + i) = first;
    for (int s = window.first; s <= window.last; s++)
      sum += gst_gpu_filter_weigh (method, width, s - window.centre);
    for (int s = window.first; s <= window.last; s++) {
      const double weight = window.first == window.last
          ? 1
          : gst_gpu_filter_weigh (method, width, s - window.centre) / sum;
      g_array_index (tables, float, axis.weights + (s - first) * axis.count + i) = (float) weight;
    }
  }
  return axis;
}

int
gst_gpu_taps_get_span (const GArray *tables, const GpuAxis *axis, int count)
{
  const int *first = &g_array_index (tables, int, axis->first);
  int span = 0;

  for (int i = 0; i < axis->count; i++)
    span = MAX (span, first[MIN (i + count, axis->count) - 1] - first[i] + axis->taps);
  return span;
}
