/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/settings.h"

#include "process/demosaic.h"
#include "process/geometry.h"

const GstGpuSettings gst_gpu_settings_default = {
  .white_balance = { 1, 1, 1 },
  .contrast = 1,
  .saturation = 1,
  .std = { 1, 1, 1 },
  .scale_method = GST_GPU_SCALE_BILINEAR,
  .antialias = TRUE,
  .add_borders = TRUE,
  .border_color = 0xff000000,
  .tone_mapping = GST_GPU_TONE_MAPPING_BT2390,
};

GstGpuSettings
gst_gpu_settings_copy (const GstGpuSettings *settings, const GstGpuFraming *framing)
{
  GstGpuSettings copy = *settings;

  if (framing)
    copy.framing = *framing;

  gpointer const boxes[] = { copy.framing.remap, copy.lut, copy.kernel_location, copy.kernel_source,
    copy.custom };
  for (gsize i = 0; i < G_N_ELEMENTS (boxes); i++) {
    if (boxes[i])
      g_atomic_rc_box_acquire (boxes[i]);
  }
  if (copy.kernel_params)
    g_ref_string_acquire (copy.kernel_params);
  if (copy.kernel_data)
    g_hash_table_ref (copy.kernel_data);
  return copy;
}

void
gst_gpu_settings_clear (GstGpuSettings *settings)
{
  g_clear_pointer (&settings->framing.remap, gst_gpu_array_unref);
  g_clear_pointer (&settings->lut, gst_gpu_lut_unref);
  g_clear_pointer (&settings->kernel_location, gst_gpu_source_unref);
  g_clear_pointer (&settings->kernel_source, gst_gpu_source_unref);
  g_clear_pointer (&settings->kernel_params, g_ref_string_release);
  g_clear_pointer (&settings->kernel_data, g_hash_table_unref);
  g_clear_pointer (&settings->custom, gst_gpu_custom_unref);
}

gboolean
gst_gpu_framing_check_or_revert (GstGpuFraming *framing, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GError **error)
{
  if (!fallback)
    fallback = framing;

  if (framing->direction == GST_VIDEO_ORIENTATION_CUSTOM) {
    g_set_error (
        error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS, "video-direction=custom names no direction.");
    framing->direction = fallback->direction;
  } else if (!gst_gpu_margins_check (&framing->crop, in->video.width, in->video.height,
                 GST_GPU_ERROR_SETTINGS, error)) {
    framing->crop = fallback->crop;
  } else if (!gst_gpu_black_level_check (framing->black_level, in, error)) {
    framing->black_level = fallback->black_level;
  } else {
    return TRUE;
  }
  return FALSE;
}

void
gst_gpu_framing_apply (const GstGpuFraming *framing, GstVideoInfo *info)
{
  const GstGpuMargins *crop = &framing->crop;
  const GstGpuArray *remap = framing->remap;

  info->width = remap ? (gint) remap->shape[1] : info->width - crop->left - crop->right;
  info->height = remap ? (gint) remap->shape[0] : info->height - crop->top - crop->bottom;

  if (gst_gpu_turn_for (framing->direction).transpose) {
    const GstVideoInfo upright = *info;

    info->width = upright.height;
    info->height = upright.width;
    info->par_n = upright.par_d;
    info->par_d = MAX (upright.par_n, 1);
  }
}
