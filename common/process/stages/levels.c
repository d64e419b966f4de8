/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The levels stage: a sensor's codes for black and white. It stretches grey input. For Bayer input
 * the demosaic stage does that, together with the white balance. */
#include "process/stages/stage.h"

static gboolean
is_grey (const GstGpuFrameInfo *in)
{
  return in->is_video && GST_VIDEO_INFO_IS_GRAY (&in->video);
}

/* Black and white as the caps define them. */
static GstGpuLevels
get_nominal_levels (const GstGpuFrameInfo *in)
{
  if (!is_grey (in))
    return (GstGpuLevels){ .white = (1u << gst_gpu_bayer_get_depth (in)) - 1 };

  const guint n_codes = 1u << GST_VIDEO_INFO_COMP_DEPTH (&in->video, 0);
  if (in->video.colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235)
    return (GstGpuLevels){ .black = 16 * n_codes / 256, .white = 235 * n_codes / 256 };
  return (GstGpuLevels){ .white = n_codes - 1 };
}

GstGpuLevels
gst_gpu_levels_get (const GstGpuFraming *framing, const GstGpuFrameInfo *in)
{
  const GstGpuLevels nominal = get_nominal_levels (in);

  return (GstGpuLevels){
    .black = framing->black_level > 0 ? framing->black_level : nominal.black,
    .white = framing->white_level > 0 ? framing->white_level : nominal.white,
  };
}

gboolean
gst_gpu_levels_check (const GstGpuFraming *framing, const GstGpuFrameInfo *in, GError **error)
{
  const guint depth = is_grey (in) ? GST_VIDEO_INFO_COMP_DEPTH (&in->video, 0)
                                   : (guint) gst_gpu_bayer_get_depth (in);

  if (depth == 0)
    return TRUE;

  const gchar *format = is_grey (in) ? in->video.finfo->name : in->bayer;
  const GstGpuLevels levels = gst_gpu_levels_get (framing, in);

  if (levels.white >= 1u << depth)
    return gst_gpu_fail (error, GST_GPU_ERROR_SETTINGS,
        "white-level=%u is no code of %s, whose largest is %u.", levels.white, format,
        (1u << depth) - 1);
  if (levels.black < levels.white)
    return TRUE;
  if (framing->black_level == 0)
    return gst_gpu_fail (error, GST_GPU_ERROR_SETTINGS,
        "white-level=%u leaves nothing of %s, whose black is %u.", levels.white, format,
        levels.black);
  return gst_gpu_fail (error, GST_GPU_ERROR_SETTINGS,
      "black-level=%u leaves nothing of %s, whose white is %u.", levels.black, format,
      levels.white);
}

static void
emit (GstGpuGraph *graph)
{
  if (!is_grey (graph->in))
    return;

  const GstGpuLevels nominal = get_nominal_levels (graph->in);
  const GstGpuLevels levels = gst_gpu_levels_get (&graph->settings->framing, graph->in);
  const double span = levels.white - levels.black;
  GstGpuAffine stretch = GST_GPU_AFFINE_IDENTITY;

  if (levels.black == nominal.black && levels.white == nominal.white)
    return;

  for (int c = 0; c < 3; c++) {
    stretch.m[c][c] = (nominal.white - nominal.black) / span;
    stretch.m[c][GPU_MAX_COMPONENTS] = ((double) nominal.black - levels.black) / span;
  }
  gst_gpu_graph_add (graph, GST_GPU_OP_MATRIX)->matrix = stretch;
}

static const GstGpuProperty properties[] = {
  { "black-level", "Black level", "The code of black in grey or Bayer input; 0 for the format's",
      GST_GPU_FIELD (framing.black_level, G_TYPE_UINT), .most = G_MAXUINT16 },
  { "white-level", "White level", "The code of white in grey or Bayer input; 0 for the format's",
      GST_GPU_FIELD (framing.white_level, G_TYPE_UINT), .most = G_MAXUINT16 },
  { NULL },
};

const GstGpuStage gst_gpu_stage_levels = { "levels", properties, emit };
