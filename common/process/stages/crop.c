/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The crop stage: it only narrows what the next one reads. */
#include "process/stages/stage.h"

#define LEAVE_NOTHING "crop-%s=%d and crop-%s=%d leave nothing of the picture's %d pixels."

gboolean
gst_gpu_margins_check (
    const GstGpuMargins *m, gint width, gint height, GstGpuError code, GError **error)
{
  if (m->left + m->right >= width)
    g_set_error (
        error, GST_GPU_ERROR, code, LEAVE_NOTHING, "left", m->left, "right", m->right, width);
  else if (m->top + m->bottom >= height)
    g_set_error (
        error, GST_GPU_ERROR, code, LEAVE_NOTHING, "top", m->top, "bottom", m->bottom, height);
  else
    return TRUE;
  return FALSE;
}

static void
emit (GstGpuGraph *graph)
{
  const GstGpuMargins *margins = &graph->settings->framing.crop;
  GstVideoRectangle *picture = &graph->geometry.from;

  if ((margins->left | margins->right | margins->top | margins->bottom) == 0)
    return;

  picture->x += margins->left;
  picture->y += margins->top;
  graph->width = picture->w -= margins->left + margins->right;
  graph->height = picture->h -= margins->top + margins->bottom;
  gst_gpu_graph_add (graph, GST_GPU_OP_CROP)->crop = *picture;
}

#define MARGIN(side) \
  { \
    "crop-" #side, "Crop " #side, "Pixels to cut off that side", \
        GST_GPU_FIELD (framing.crop.side, G_TYPE_INT), .most = GST_GPU_MAX_SIDE - 1 \
  }

static const GstGpuProperty properties[] = { MARGIN (left), MARGIN (right), MARGIN (top),
  MARGIN (bottom), { NULL } };

const GstGpuStage gst_gpu_stage_crop = { "crop", properties, emit };
