/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoise stage: a bilateral filter. */
#include "process/draft.h"
#include "process/kernels.h"

#define SPATIAL_SIGMA 1.5
/* At a strength of one, for the root mean square of the differences in R', G' and B'. */
#define COLOUR_SIGMA 0.1

/* Times a squared distance, the log2 of its weight. */
static float
get_factor (double sigma)
{
  return (float) MAX (-1 / (2 * G_LN2 * sigma * sigma), -1e30);
}

static void
step_denoise (GstGpuDraft *draft)
{
  const GpuDenoiseArgs args = {
    .width = draft->dst.width,
    .height = gst_gpu_draft_count_rows (draft),
    .across = get_factor (SPATIAL_SIGMA),
    .down = get_factor (draft->field < 0 ? SPATIAL_SIGMA : SPATIAL_SIGMA / 2),
    .colour = get_factor (COLOUR_SIGMA * draft->settings->denoise) / 3,
    .sink = gst_gpu_draft_get_sink (draft),
  };

  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_denoise, &args, sizeof args,
      (GstGpuTiling){ args.width, args.height });
}

void
gst_gpu_stage_denoise (GstGpuDraft *draft)
{
  if (draft->settings->denoise > 0)
    gst_gpu_draft_begin_on_floats (draft, step_denoise);
}
