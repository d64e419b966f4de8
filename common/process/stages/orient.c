/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The orient stage: turning and mirroring. */
#include "process/stages/stage.h"

static void
emit (GstGpuGraph *graph)
{
  const GpuTurn turn = gst_gpu_turn_for (graph->settings->framing.direction);
  const gint width = graph->width;

  if (gst_gpu_turn_is_none (&turn))
    return;

  if (turn.transpose) {
    graph->width = graph->height;
    graph->height = width;
  }
  gst_gpu_graph_add (graph, GST_GPU_OP_TURN)->turn = graph->geometry.turn = turn;
}

static const GstGpuProperty properties[] = {
  { "video-direction", GST_GPU_FIELD (framing.direction, G_TYPE_INTERFACE) },
  { NULL },
};

const GstGpuStage gst_gpu_stage_orient = { "orient", properties, emit };
