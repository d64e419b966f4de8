/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/filters.h"

#include <math.h>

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

double
gst_gpu_filter_get_reach (GstGpuScaleMethod method, double width)
{
  static const double lobes[] = {
    [GST_GPU_SCALE_BILINEAR] = 1, [GST_GPU_SCALE_BICUBIC] = 2, [GST_GPU_SCALE_LANCZOS] = 3
  };

  if (method == GST_GPU_SCALE_NEAREST)
    return 0.5;
  return method == GST_GPU_SCALE_AREA ? (width + 1) / 2 : lobes[method] * MAX (width, 1);
}

double
gst_gpu_filter_weigh (GstGpuScaleMethod method, double width, double distance)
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
