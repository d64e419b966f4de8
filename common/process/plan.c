/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/draft.h"
#include "process/light.h"

static void (*const stages[]) (GstGpuDraft *draft) = {
  gst_gpu_stage_prepare_full_kernel,
  gst_gpu_stage_unpack,
  gst_gpu_stage_crop,
  gst_gpu_stage_demosaic,
  gst_gpu_stage_warp,
  gst_gpu_stage_orient,
  gst_gpu_stage_scale,
  gst_gpu_stage_colour,
  gst_gpu_stage_grade,
  gst_gpu_stage_denoise,
  gst_gpu_stage_blur,
  gst_gpu_stage_sharpen,
  gst_gpu_stage_custom,
  gst_gpu_stage_pack,
  gst_gpu_stage_full_kernel,
};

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
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuSettings *s)
{
  const GstGpuMargins *crop = &s->framing.crop;

  return (crop->left | crop->right | crop->top | crop->bottom) == 0 &&
      !gst_gpu_warp_is_wanted (s) && s->framing.direction == GST_VIDEO_ORIENTATION_IDENTITY &&
      !gst_gpu_light_changes (&in->video, &out->video, s) && !gst_gpu_balance_is_wanted (s) &&
      !s->lut && s->denoise == 0 && s->blur == 0 && s->sharpen == 0;
}

static void
clear_pass (gpointer pass)
{
  g_free (((GstGpuPass *) pass)->args);
}

GstGpuPlan *
gst_gpu_plan_new (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuRequest *request)
{
  GstGpuPlan *plan = g_atomic_rc_box_new0 (GstGpuPlan);
  g_autoptr (GArray) tables = g_array_new (FALSE, TRUE, sizeof (guint32));
  GstGpuDraft draft = {
    .plan = plan,
    .settings = &plan->request.settings,
    .in = in,
    .out = out,
    .out_view = { GST_GPU_SURFACE_OUTPUT },
    .tables = tables,
    .field = -1,
  };

  plan->request = *request;
  plan->request.settings = gst_gpu_settings_copy (&request->settings, NULL);
  plan->passes = g_array_new (FALSE, FALSE, sizeof (GstGpuPass));
  g_array_set_clear_func (plan->passes, clear_pass);

  for (gsize i = 0; i < G_N_ELEMENTS (stages); i++)
    stages[i](&draft);

  g_autoptr (GBytes) bytes = g_bytes_new (tables->data, tables->len * sizeof (guint32));
  gst_gpu_draft_send (&draft, GST_GPU_SURFACE_TABLES, bytes);
  return plan;
}

static void
clear_plan (gpointer data)
{
  GstGpuPlan *plan = data;

  for (int s = 0; s < GST_GPU_N_SURFACES; s++)
    g_clear_pointer (&plan->surfaces[s].contents, g_bytes_unref);
  g_array_unref (plan->passes);
  gst_gpu_settings_clear (&plan->request.settings);
}

void
gst_gpu_plan_unref (GstGpuPlan *plan)
{
  g_atomic_rc_box_release_full (plan, clear_plan);
}
