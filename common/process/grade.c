/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The grade stage: videobalance's four controls, and then a look-up table. */
#include <math.h>

#include "process/draft.h"

gboolean
gst_gpu_balance_is_wanted (const GstGpuSettings *s)
{
  return s->brightness != 0 || s->contrast != 1 || s->saturation != 1 || s->hue != 0;
}

/* videobalance works on 8-bit Y'CbCr, and takes RGB there by BT.601. */
static GstGpuEncoding
get_working_encoding (const GstGpuDraft *draft)
{
  GstGpuEncoding encoding = { .limited = TRUE, .kr = 0.299, .kb = 0.114 };

  if (GST_VIDEO_INFO_IS_YUV (&draft->out->video))
    encoding = gst_gpu_encoding_of (&draft->out->video);
  else if (GST_VIDEO_INFO_IS_YUV (&draft->in->video))
    encoding = gst_gpu_encoding_of (&draft->in->video);
  encoding.format = gst_gpu_format_find ("AYUV");
  return encoding;
}

static GstGpuAffine
get_balance (const GstGpuDraft *draft)
{
  const GstGpuSettings *s = draft->settings;
  const GstGpuEncoding encoding = get_working_encoding (draft);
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

void
gst_gpu_stage_grade (GstGpuDraft *draft)
{
  const GstGpuLut *lut = draft->settings->lut;

  if (gst_gpu_balance_is_wanted (draft->settings)) {
    draft->recoloured = TRUE;
    draft->matrix = gst_gpu_affine_chain (draft->matrix, get_balance (draft));
  }
  if (lut) {
    draft->recoloured = draft->shade.has_lut = TRUE;
    draft->shade.before_lut = gst_gpu_draft_take_matrix (draft);
    draft->shade.lut = lut->shape;
    gst_gpu_draft_send (draft, GST_GPU_SURFACE_LUT, lut->entries);
  }
}
