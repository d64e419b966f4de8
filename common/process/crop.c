/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The crop stage: it only narrows what the next one reads. */
#include "process/draft.h"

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

void
gst_gpu_stage_crop (GstGpuDraft *draft)
{
  const GstGpuMargins *margins = &draft->settings->framing.crop;
  GstVideoRectangle *picture = &draft->src.picture;

  picture->x += margins->left;
  picture->y += margins->top;
  draft->width = picture->w -= margins->left + margins->right;
  draft->height = picture->h -= margins->top + margins->bottom;
  draft->plan->geometry.from = *picture;
}
