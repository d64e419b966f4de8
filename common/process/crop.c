/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The crop stage: it only narrows what the next one reads. */
#include "process/draft.h"

gboolean
gst_gpu_margins_are_zero (const GstGpuMargins *margins)
{
  return (margins->left | margins->right | margins->top | margins->bottom) == 0;
}

static gboolean
check_axis (
    const gchar *first, gint before, const gchar *second, gint after, gint length, GError **error)
{
  if (before + after < length)
    return TRUE;

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "crop-%s=%d and crop-%s=%d leave nothing of the picture's %d pixels.", first, before, second,
      after, length);
  return FALSE;
}

gboolean
gst_gpu_margins_check (const GstGpuMargins *margins, gint width, gint height, GError **error)
{
  return check_axis ("left", margins->left, "right", margins->right, width, error) &&
      check_axis ("top", margins->top, "bottom", margins->bottom, height, error);
}

void
gst_gpu_stage_crop (GstGpuDraft *draft)
{
  const GstGpuMargins *margins = &draft->request->settings.crop;
  GstVideoRectangle *picture = &draft->in.picture;

  picture->x += margins->left;
  picture->y += margins->top;
  picture->w -= margins->left + margins->right;
  picture->h -= margins->top + margins->bottom;
}
