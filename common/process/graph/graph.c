/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/graph/graph.h"

#include "process/stages/stage.h"

void
gst_gpu_graph_build (GstGpuGraph *graph, GstVideoRectangle visible, GstVideoRectangle region)
{
  graph->width = visible.w;
  graph->height = visible.h;
  graph->geometry = (GstGpuGeometry){ .from = visible, .to = region };
  graph->n_ops = 0;
  for (const GstGpuStage *const *stage = gst_gpu_stages; *stage; stage++) {
    graph->stage = (*stage)->name;
    if ((*stage)->emit)
      (*stage)->emit (graph);
  }
}

GstGpuOp *
gst_gpu_graph_add (GstGpuGraph *graph, GstGpuOpKind kind)
{
  g_assert (graph->n_ops < GST_GPU_MAX_OPS);

  GstGpuOp *op = memset (&graph->ops[graph->n_ops++], 0, sizeof *op);
  op->kind = kind;
  op->stage = graph->stage;
  op->width = graph->width;
  op->height = graph->height;
  return op;
}

void
gst_gpu_graph_add_sampled (
    GstGpuGraph *graph, const GstGpuSampledOp *op, gconstpointer args, gsize args_size)
{
  GstGpuSampledOp *added = &gst_gpu_graph_add (graph, GST_GPU_OP_SAMPLED)->sampled;

  *added = *op;
  added->params_size = args_size - sizeof (GpuSampledArgs);
  g_assert (added->params_size <= GST_GPU_MAX_PARAMS);
  memcpy (added->params, (const GpuSampledArgs *) args + 1, added->params_size);
}

static const GstGpuFormat *
find_format (const GstGpuFrameInfo *info)
{
  return info->video.finfo ? gst_gpu_format_find (info->video.finfo->name) : NULL;
}

gboolean
gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error)
{
  if (!find_format (in) || !find_format (out) || !out->is_video) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "The %s format is not one that can be processed.", find_format (in) ? "output" : "input");
    return FALSE;
  }
  if (in->video.interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "Buffers with separate fields (interlace-mode=fields) cannot be processed.");
    return FALSE;
  }
  return gst_gpu_encoding_check (&in->video, error) && gst_gpu_encoding_check (&out->video, error);
}

gboolean
gst_gpu_plan_keeps_format (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out)
{
  const GstVideoInfo *a = &in->video;
  const GstVideoInfo *b = &out->video;
  const GpuComponent *chroma = &find_format (in)->components[1];
  const GstVideoChromaSite moved = a->chroma_site ^ b->chroma_site;

  return in->is_video && a->finfo == b->finfo && a->width == b->width && a->height == b->height &&
      gst_util_fraction_compare (a->par_n, a->par_d, b->par_n, b->par_d) == 0 &&
      gst_gpu_encodings_agree (a, b) &&
      !(chroma->sub_x && moved & GST_VIDEO_CHROMA_SITE_H_COSITED) &&
      !(chroma->sub_y && moved & GST_VIDEO_CHROMA_SITE_V_COSITED);
}

gboolean
gst_gpu_plan_is_idle (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuSettings *settings)
{
  const GstVideoRectangle whole = { 0, 0, in->video.width, in->video.height };
  GstGpuGraph graph = { .settings = settings, .in = in, .out = out };

  gst_gpu_graph_build (&graph, whole, whole);
  return graph.n_ops == 0;
}
