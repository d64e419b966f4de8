/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Premultiplied alpha. This stage has no place of its own: the stages that mix pixels put its two
 * operations around theirs. */
#include "kernels/premultiply.h"

#include "process/stages/stage.h"

extern const GstGpuKernelCode gst_gpu_premultiply_kernels[];

static void
add (GstGpuGraph *graph, gboolean divides)
{
  const GstGpuKernelCode *code = gst_gpu_premultiply_kernels;
  const GstGpuSampledOp sampled = {
    .kernels = { { code, code }, { code + 1, code + 1 } },
    .reads_alpha = TRUE,
    .radius = divides ? 0.5 : 0,
    .gain = divides ? G_MAXFLOAT : 1,
  };
  const GpuPremultiplyArgs args = { .divides = divides };
  const gboolean has_alpha = (graph->in->is_video && GST_GPU_HAS_ALPHA (&graph->in->video)) ||
      (graph->geometry.warp.width > 0 && graph->settings->border_color >> 24 != 0xff);

  if (graph->settings->premultiply && has_alpha)
    gst_gpu_graph_add_sampled (graph, &sampled, &args, sizeof args);
}

void
gst_gpu_graph_premultiply (GstGpuGraph *graph)
{
  add (graph, FALSE);
}

void
gst_gpu_graph_unpremultiply (GstGpuGraph *graph)
{
  add (graph, TRUE);
}

static const GstGpuProperty properties[] = {
  { "premultiply", "Premultiply",
      "Weigh colours by their alpha when warping, scaling, blurring and sharpening",
      GST_GPU_FIELD (premultiply, G_TYPE_BOOLEAN) },
  { NULL },
};

const GstGpuStage gst_gpu_stage_premultiply = { "premultiply", properties };
