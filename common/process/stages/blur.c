/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The blur stage: a Gaussian, and then unsharp masking. */
#include "process/stages/stage.h"

#define SHARPEN_SIGMA 1.0

static void
emit (GstGpuGraph *graph)
{
  const GstGpuSettings *settings = graph->settings;

  if (settings->blur == 0 && settings->sharpen == 0)
    return;

  gst_gpu_graph_premultiply (graph);
  if (settings->blur > 0)
    gst_gpu_graph_add (graph, GST_GPU_OP_GAUSSIAN)->gaussian =
        (GstGpuGaussian){ .sigma = settings->blur };
  if (settings->sharpen > 0)
    gst_gpu_graph_add (graph, GST_GPU_OP_GAUSSIAN)->gaussian =
        (GstGpuGaussian){ .sigma = SHARPEN_SIGMA, .original = 1 + settings->sharpen };
  gst_gpu_graph_unpremultiply (graph);
}

static const GstGpuProperty properties[] = {
  { "blur", "Blur", "The sigma of a Gaussian, in output pixels",
      GST_GPU_FIELD (blur, G_TYPE_DOUBLE), .most = 100 },
  { "sharpen", "Sharpen", "The amount of unsharp masking", GST_GPU_FIELD (sharpen, G_TYPE_DOUBLE),
      .most = 5 },
  { NULL },
};

const GstGpuStage gst_gpu_stage_blur = { "blur", properties, emit };
