/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The grade stage: videobalance's four controls, and then a look-up table. */
#include <math.h>

#include "process/stages/stage.h"

/* videobalance works on 8-bit Y'CbCr, and takes RGB there by BT.601. */
static GstGpuEncoding
get_working_encoding (const GstGpuGraph *graph)
{
  GstGpuEncoding encoding = { .limited = TRUE, .kr = 0.299, .kb = 0.114 };

  if (GST_VIDEO_INFO_IS_YUV (&graph->out->video))
    encoding = gst_gpu_encoding_of (&graph->out->video);
  else if (GST_VIDEO_INFO_IS_YUV (&graph->in->video))
    encoding = gst_gpu_encoding_of (&graph->in->video);
  encoding.format = gst_gpu_format_find ("AYUV");
  return encoding;
}

static GstGpuAffine
get_balance (const GstGpuGraph *graph)
{
  const GstGpuSettings *s = graph->settings;
  const GstGpuEncoding encoding = get_working_encoding (graph);
  const double keep = s->saturation * cos (G_PI * s->hue),
               turn = s->saturation * sin (G_PI * s->hue);
  const GstGpuAffine codes_to_centred = { {
      { s->contrast, 0, 0, 0, 16 * (1 - s->contrast) + 255 * s->brightness - 128 },
      { 0, keep, turn, 0, -128 * (keep + turn) },
      { 0, -turn, keep, 0, -128 * (keep - turn) },
      { 0, 0, 0, 1, -128 },
  } };

  return gst_gpu_affine_chain (
      gst_gpu_affine_chain (gst_gpu_encoding_get_encoder (&encoding), codes_to_centred),
      gst_gpu_encoding_get_decoder (&encoding));
}

static void
emit (GstGpuGraph *graph)
{
  const GstGpuSettings *s = graph->settings;

  if (s->brightness != 0 || s->contrast != 1 || s->saturation != 1 || s->hue != 0)
    gst_gpu_graph_add (graph, GST_GPU_OP_MATRIX)->matrix = get_balance (graph);
  if (s->lut)
    gst_gpu_graph_add (graph, GST_GPU_OP_LUT)->lut = s->lut;
}

static gboolean
load_lut (gpointer field, const GValue *value, GError **error)
{
  return (*(GstGpuLut **) field = gst_gpu_cube_load (g_value_get_string (value), error)) != NULL;
}

#define AS_VIDEOBALANCE(field) "As in videobalance", GST_GPU_FIELD (field, G_TYPE_DOUBLE)

static const GstGpuProperty properties[] = {
  { "brightness", "Brightness", AS_VIDEOBALANCE (brightness), .least = -1, .most = 1 },
  { "contrast", "Contrast", AS_VIDEOBALANCE (contrast), .most = 2 },
  { "saturation", "Saturation", AS_VIDEOBALANCE (saturation), .most = 2 },
  { "hue", "Hue", AS_VIDEOBALANCE (hue), .least = -1, .most = 1 },
  { "lut-location", "Look-up table location", "A .cube file, 1D or 3D",
      GST_GPU_SHARED_FIELD (lut, g_atomic_rc_box_acquire, gst_gpu_lut_unref), .load = load_lut },
  { NULL },
};

const GstGpuStage gst_gpu_stage_grade = { "grade", properties, emit };
