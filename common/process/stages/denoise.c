/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The denoise stage: a bilateral filter. */
#include "kernels/denoise.h"

#include "process/stages/stage.h"

#define SPATIAL_SIGMA 1.5
/* At a strength of one, for the root mean square of the differences in R', G' and B'. */
#define COLOUR_SIGMA 0.1

extern const GstGpuKernelCode gst_gpu_denoise_kernels[];

/* Times a squared distance, the log2 of its weight. */
static float
get_factor (double sigma)
{
  return (float) MAX (-1 / (2 * G_LN2 * sigma * sigma), -1e30);
}

static void
emit (GstGpuGraph *graph)
{
  const GstGpuKernelCode *code = gst_gpu_denoise_kernels;
  const GstGpuSampledOp sampled = {
    .kernels = { { code, code }, { code + 1, code + 1 }, { code + 2, code + 2 } },
    .shared_size = GPU_STAGED_SIZE (GPU_DENOISE_RADIUS),
    .gain = 3,
  };

  if (graph->settings->denoise == 0)
    return;

  const GpuDenoiseArgs args = {
    .space = get_factor (SPATIAL_SIGMA),
    .colour = get_factor (COLOUR_SIGMA * graph->settings->denoise) / 3,
  };
  gst_gpu_graph_add_sampled (graph, &sampled, &args, sizeof args);
}

static const GstGpuProperty properties[] = {
  { "denoise", "Denoise", "The strength of a bilateral filter; 1 suits clearly visible noise",
      GST_GPU_FIELD (denoise, G_TYPE_DOUBLE), .most = 10 },
  { NULL },
};

const GstGpuStage gst_gpu_stage_denoise = { "denoise", properties, emit };
