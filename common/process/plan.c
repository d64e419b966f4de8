/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/draft.h"

static void (*const stages[]) (GstGpuDraft *draft) = {
  gst_gpu_stage_crop,
  gst_gpu_stage_orient,
  gst_gpu_stage_scale,
  gst_gpu_stage_colour,
};

static const GstGpuFormat *
find_format (const GstGpuFrameInfo *info)
{
  return info->is_video ? gst_gpu_format_find (info->video.finfo->name) : NULL;
}

gboolean
gst_gpu_is_cosited (const GstVideoInfo *info, gboolean vertically)
{
  return (info->chroma_site &
             (vertically ? GST_VIDEO_CHROMA_SITE_V_COSITED : GST_VIDEO_CHROMA_SITE_H_COSITED)) != 0;
}

gboolean
gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error)
{
  if (!find_format (in) || !find_format (out)) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "The %s format is not one that can be processed.", find_format (in) ? "output" : "input");
    return FALSE;
  }
  if (in->video.interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "Buffers with separate fields (interlace-mode=fields) cannot be processed.");
    return FALSE;
  }
  return gst_gpu_colour_check (&in->video, &out->video, error);
}

gboolean
gst_gpu_plan_is_identity (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out)
{
  const GstVideoInfo *a = &in->video;
  const GstVideoInfo *b = &out->video;
  const GpuComponent *chroma = &find_format (in)->components[1];

  return a->finfo == b->finfo && a->width == b->width && a->height == b->height &&
      gst_util_fraction_compare (a->par_n, a->par_d, b->par_n, b->par_d) == 0 &&
      gst_gpu_colour_is_same (a, b) &&
      (!chroma->sub_x || gst_gpu_is_cosited (a, FALSE) == gst_gpu_is_cosited (b, FALSE)) &&
      (!chroma->sub_y || gst_gpu_is_cosited (a, TRUE) == gst_gpu_is_cosited (b, TRUE));
}

/* Whether each field has a row of every component. */
static gboolean
has_two_fields (const GstGpuSide *side)
{
  return side->picture.h > 1 << side->format->components[1].sub_y;
}

GstGpuPlan *
gst_gpu_plan_new (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuRequest *request)
{
  GstGpuPlan *plan = g_new (GstGpuPlan, 1);
  GstGpuDraft draft = {
    .request = request,
    .in = { in, find_format (in), request->visible },
    .out = { out, find_format (out), { 0, 0, out->video.width, out->video.height } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (stages); i++)
    stages[i](&draft);

  plan->passes = g_array_new (FALSE, FALSE, sizeof (GstGpuPass));
  plan->tables = g_array_new (FALSE, TRUE, sizeof (guint32));
  plan->geometry = (GstGpuGeometry){ draft.in.picture, draft.out.picture, draft.turn };

  if (gst_gpu_plan_add_direct (plan, &draft))
    return plan;

  /* Fields that become columns are fields no more. */
  if (request->interlaced && !draft.turn.transpose && has_two_fields (&draft.in) &&
      has_two_fields (&draft.out)) {
    gst_gpu_plan_add_resample (plan, &draft, 0);
    gst_gpu_plan_add_resample (plan, &draft, 1);
  } else {
    gst_gpu_plan_add_resample (plan, &draft, -1);
  }
  return plan;
}

void
gst_gpu_plan_free (GstGpuPlan *plan)
{
  g_array_unref (plan->tables);
  g_array_unref (plan->passes);
  g_free (plan);
}
