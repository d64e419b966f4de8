/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/graph/taps.h"

#include <math.h>

/* Rounding can put a tap just inside the support that should be on its edge. */
#define TOLERANCE 1e-9

/* Keys's cubic convolution, with a = -0.5. */
static double
cubic (double x)
{
  if (x < 1)
    return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

static double
sinc (double x)
{
  return x == 0 ? 1 : sin (G_PI * x) / (G_PI * x);
}

/* The distance from which an input has no weight, for an output that is @width inputs wide. */
static double
get_reach (GstGpuScaleMethod method, double width)
{
  static const double lobes[] = {
    [GST_GPU_SCALE_BILINEAR] = 1, [GST_GPU_SCALE_BICUBIC] = 2, [GST_GPU_SCALE_LANCZOS] = 3
  };

  if (method == GST_GPU_SCALE_NEAREST)
    return 0.5;
  return method == GST_GPU_SCALE_AREA ? (width + 1) / 2 : lobes[method] * MAX (width, 1);
}

/* Not normalised. */
static double
weigh (GstGpuScaleMethod method, double width, double distance)
{
  const double x = fabs (distance) / MAX (width, 1);

  switch (method) {
    case GST_GPU_SCALE_BILINEAR:
      return MAX (0, 1 - x);
    case GST_GPU_SCALE_BICUBIC:
      return cubic (x);
    case GST_GPU_SCALE_LANCZOS:
      return x < 3 ? sinc (x) * sinc (x / 3) : 0;
    case GST_GPU_SCALE_AREA:
      return CLAMP ((width + 1) / 2 - fabs (distance), 0, MIN (width, 1));
    case GST_GPU_SCALE_NEAREST:
      break;
  }
  return 1;
}

static GstGpuTaps *
taps_new (void)
{
  GstGpuTaps *taps = g_new (GstGpuTaps, 1);

  taps->windows = g_array_new (FALSE, FALSE, sizeof (GstGpuWindow));
  taps->weights = g_array_new (FALSE, TRUE, sizeof (double));
  return taps;
}

void
gst_gpu_taps_free (GstGpuTaps *taps)
{
  g_array_unref (taps->windows);
  g_array_unref (taps->weights);
  g_free (taps);
}

/* Adds an output that reads the inputs from @first to @last, and returns its weights as zeros. */
static double *
add_window (GstGpuTaps *taps, gint first, gint last)
{
  const GstGpuWindow window = { first, last + 1, taps->weights->len };

  g_array_append_val (taps->windows, window);
  g_array_set_size (taps->weights, window.weights + (window.end - first));
  return &g_array_index (taps->weights, double, window.weights);
}

double
gst_gpu_taps_get (const GstGpuTaps *taps, gint output, gint input)
{
  const GstGpuWindow *window = gst_gpu_taps_get_window (taps, output);

  if (input < window->begin || input >= window->end)
    return 0;

  const double weight =
      g_array_index (taps->weights, double, window->weights + (input - window->begin));
  return fabs (weight) > TOLERANCE ? weight : 0;
}

gint
gst_gpu_axis_get_source_field (const GstGpuAxis *axis, gint field)
{
  const gint top = axis->from.start + (axis->is_mirrored ? axis->from.length - 1 : 0);

  return field < 0 ? field : (field + top - axis->to.start) & 1;
}

/* Adds output @i, which counts from the frame's edge, of a plain change of size. */
static void
add_scaled (GstGpuTaps *taps, const GstGpuAxis *axis, gint i)
{
  const gint field = gst_gpu_axis_get_source_field (axis, axis->by_field ? i % 2 : -1);
  const gint stride = axis->by_field ? 2 : 1;
  const GstGpuSamples from = gst_gpu_samples_of_field (axis->from, field), *to = &axis->to;
  const GstGpuScaleMethod method =
      from.length == to->length ? GST_GPU_SCALE_BILINEAR : axis->filter.method;
  const gboolean widens = axis->filter.antialias || method == GST_GPU_SCALE_AREA;
  const double ratio = (double) from.length / to->length;
  /* Subsampling chroma widens the filter even so. */
  const double width = (widens ? ratio : 1) * stride * to->step / from.step;
  const double reach = get_reach (method, width);
  const double along = to->origin + i * to->step - to->start;
  const double position = from.start + (axis->is_mirrored ? to->length - along : along) * ratio;
  /* Filters with negative lobes would go wild beyond the picture's edge. */
  const double centre =
      CLAMP ((position - from.origin) / from.step, from.begin - 0.5, from.end - 0.5);
  const gint last = CLAMP ((gint) floor (centre + reach - TOLERANCE), from.begin, from.end - 1);
  const gint first = CLAMP ((gint) ceil (centre - reach + TOLERANCE), from.begin, last);
  double *weights =
      add_window (taps, first * stride + MAX (field, 0), last * stride + MAX (field, 0));
  double sum = 0;

  for (gint s = 0; s <= (last - first) * stride; s += stride)
    sum += weights[s] =
        first == last ? 1 : weigh (method, width, first + (double) s / stride - centre);
  for (gint s = 0; s <= (last - first) * stride; s += stride)
    weights[s] /= sum;
}

GstGpuTaps *
gst_gpu_taps_new_scaled (const GstGpuAxis *axis, gint begin, gint end)
{
  GstGpuTaps *taps = taps_new ();

  for (gint i = begin; i < end; i++)
    add_scaled (taps, axis, i);
  return taps;
}

/* A Gaussian over @length pixels, with the edges repeated. A field's rows are two pixels apart. */
static GstGpuTaps *
gaussian_new (double sigma, gint length, gboolean by_field)
{
  const gint stride = by_field ? 2 : 1;
  const gint radius = (gint) ceil (3 * sigma / stride) * stride;
  g_autofree double *bell = g_new0 (double, 2 * radius + 1);
  GstGpuTaps *taps = taps_new ();
  double sum = 0;

  for (gint t = -radius; t <= radius; t += stride)
    sum += bell[radius + t] = exp (-pow (t / sigma, 2) / 2);

  for (gint i = 0; i < length; i++) {
    const gint first = MAX (i - radius, i % stride);
    const gint last = MIN (i + radius, length - 1 - (length - 1 - i) % stride);
    double *weights = add_window (taps, first, last);

    for (gint t = -radius; t <= radius; t += stride)
      weights[CLAMP (i + t, first, last) - first] += bell[radius + t] / sum;
  }
  return taps;
}

/* Does @first and then @second, and frees both. */
static GstGpuTaps *
chain (GstGpuTaps *first, GstGpuTaps *second)
{
  GstGpuTaps *both = taps_new ();

  for (guint i = 0; i < second->windows->len; i++) {
    const GstGpuWindow *outer = gst_gpu_taps_get_window (second, i);
    gint begin = G_MAXINT, end = 0;

    for (gint j = outer->begin; j < outer->end; j++) {
      begin = MIN (begin, gst_gpu_taps_get_window (first, j)->begin);
      end = MAX (end, gst_gpu_taps_get_window (first, j)->end);
    }

    double *weights = add_window (both, begin, end - 1);
    for (gint j = outer->begin; j < outer->end; j++) {
      const GstGpuWindow *inner = gst_gpu_taps_get_window (first, j);
      const double *terms = &g_array_index (first->weights, double, inner->weights);
      const double factor = gst_gpu_taps_get (second, (gint) i, j);

      for (gint k = inner->begin; k < inner->end; k++)
        weights[k - begin] += factor * terms[k - inner->begin];
    }
  }
  gst_gpu_taps_free (first);
  gst_gpu_taps_free (second);
  return both;
}

GstGpuTaps *
gst_gpu_taps_new (const GstGpuAxis *axis)
{
  const gint length = axis->to.length;
  const GstGpuSamples pixels = { .origin = 0.5, .step = 1, .end = length, .length = length };
  const GstGpuAxis down = { .from = pixels, .to = axis->to, .by_field = axis->by_field };
  GstGpuAxis up = *axis;

  if (!axis->via_pixels)
    return gst_gpu_taps_new_scaled (axis, axis->to.begin, axis->to.end);

  up.to = pixels;
  GstGpuTaps *taps = gst_gpu_taps_new_scaled (&up, 0, length);
  for (gsize i = 0; i < G_N_ELEMENTS (axis->sigmas); i++) {
    if (axis->sigmas[i] > 0)
      taps = chain (taps, gaussian_new (axis->sigmas[i], length, axis->by_field));
  }
  return chain (taps, gst_gpu_taps_new_scaled (&down, axis->to.begin, axis->to.end));
}
