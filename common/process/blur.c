/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The blur and sharpen stages. */
#include <math.h>

#include "process/draft.h"
#include "process/kernels.h"

#define SHARPEN_SIGMA 1.0

static int
get_radius (double sigma)
{
  return (int) ceil (3 * sigma);
}

/* A field's rows are two pixels apart. */
static double
get_vertical_sigma (const GstGpuDraft *draft, double sigma)
{
  return draft->field < 0 ? sigma : MAX (sigma / 2, G_MINDOUBLE);
}

static double
gaussian (int distance, double sigma)
{
  return exp (-pow (distance / sigma, 2) / 2);
}

/* Fills in the weights on both sides of @centre, so that they sum to @total. */
static void
set_weights (float *centre, double sigma, double total)
{
  const int radius = get_radius (sigma);
  double sum = 0;

  for (int t = -radius; t <= radius; t++)
    sum += gaussian (t, sigma);
  for (int t = -radius; t <= radius; t++)
    centre[t] = (float) (gaussian (t, sigma) / sum * total);
}

/* Makes @original times the picture, plus the rest of one times its blur. */
static void
add_blur (GstGpuDraft *draft, double sigma, double original)
{
  const gboolean is_float = gst_gpu_image_is_float (&draft->src);
  const double scale = is_float ? 1 : 128.0 / 255;
  GpuBlurArgs args = {
    .left = draft->src.picture.x,
    .top = draft->src.picture.y,
    .width = draft->dst.width,
    .height = gst_gpu_draft_count_rows (draft),
    .original = (float) (original * scale),
    .is_aligned = draft->src.alignment >= 16 && draft->src.picture.x % 4 == 0,
    .sink = gst_gpu_draft_get_sink (draft),
  };

  set_weights (args.across + GPU_BLUR_RADIUS, sigma, scale);
  set_weights (args.down + GPU_BLUR_RADIUS, get_vertical_sigma (draft, sigma), 1 - original);
  if (is_float) {
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_blur_floats, &args, sizeof args,
        (GstGpuTiling){ args.width, args.height, GPU_FLOAT_BLUR_WIDTH, GPU_FLOAT_BLUR_HEIGHT,
            sizeof (GpuFloat4[GPU_FLOAT_BLUR_HEIGHT][GPU_BLOCK_WIDTH]) });
  } else {
    args.filler = gst_gpu_format_match_bytes (draft->src.format, draft->dst.format, args.picks);
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_blur_rgb32, &args, sizeof args,
        (GstGpuTiling){ args.width, args.height, GPU_BLUR_WIDTH, GPU_BLUR_HEIGHT,
            sizeof (GpuFloat4[GPU_BLUR_ROWS][GPU_BLUR_PITCH]) });
  }
}

static void
add_wide_blur (GstGpuDraft *draft, double sigma, gboolean is_vertical)
{
  const GpuWideBlurArgs args = {
    .width = draft->dst.width,
    .height = gst_gpu_draft_count_rows (draft),
    .is_vertical = is_vertical,
    .radius = get_radius (sigma),
    .weights = (int) draft->tables->len,
    .sink = gst_gpu_draft_get_sink (draft),
  };

  g_array_set_size (draft->tables, args.weights + 2 * args.radius + 1);
  set_weights (&g_array_index (draft->tables, float, args.weights + args.radius), sigma, 1);
  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_wide_blur, &args, sizeof args,
      (GstGpuTiling){ args.width, args.height });
}

static void
step_blur (GstGpuDraft *draft)
{
  add_blur (draft, draft->settings->blur, 0);
}

static void
step_blur_across (GstGpuDraft *draft)
{
  add_wide_blur (draft, draft->settings->blur, FALSE);
}

static void
step_blur_down (GstGpuDraft *draft)
{
  add_wide_blur (draft, get_vertical_sigma (draft, draft->settings->blur), TRUE);
}

static void
step_sharpen (GstGpuDraft *draft)
{
  add_blur (draft, SHARPEN_SIGMA, 1 + draft->settings->sharpen);
}

/* Four-byte RGB needs no floats, if @step is all that happens to it. */
static void
begin (GstGpuDraft *draft, GstGpuStep step, gboolean is_last)
{
  const GstVideoInfo *out = &draft->out->video;

  if (is_last && !draft->step && !draft->interlaced && gst_gpu_draft_keeps_rgb (draft) &&
      gst_gpu_format_get_rgb_size (draft->src.format) == 4 && draft->src.alignment >= 4 &&
      GST_VIDEO_INFO_COMP_PSTRIDE (out, 0) == 4 && draft->width == out->width &&
      draft->height == out->height)
    gst_gpu_draft_begin (draft, step);
  else
    gst_gpu_draft_begin_on_floats (draft, step);
}

void
gst_gpu_stage_blur (GstGpuDraft *draft)
{
  const GstGpuSettings *settings = draft->settings;

  if (get_radius (settings->blur) > GPU_BLUR_RADIUS) {
    gst_gpu_draft_begin_on_floats (draft, step_blur_across);
    gst_gpu_draft_begin_on_floats (draft, step_blur_down);
  } else if (settings->blur > 0) {
    begin (draft, step_blur, settings->sharpen == 0);
  }
}

void
gst_gpu_stage_sharpen (GstGpuDraft *draft)
{
  if (draft->settings->sharpen > 0)
    begin (draft, step_sharpen, TRUE);
}
