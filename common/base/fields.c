/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/fields.h"

/* Whether the output's top row is an odd row of the frame, of which @rows from @top on show. */
static gboolean
swaps_fields (gint top, gint rows, const GstGpuFraming *framing)
{
  const GpuTurn turn = gst_gpu_turn_for (framing->direction);
  const gint first = turn.flip_y ? top + rows - 1 - framing->crop.bottom : top + framing->crop.top;

  return !turn.transpose && first % 2 != 0;
}

GstVideoFieldOrder
gst_gpu_fields_get_order (const GstVideoInfo *in, const GstGpuFraming *framing)
{
  const GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER (in);

  if (order == GST_VIDEO_FIELD_ORDER_UNKNOWN || !swaps_fields (0, in->height, framing))
    return order;
  return order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST ? GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST
                                                        : GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;
}

/* The height of the frame that @field belongs to, as far as it shows. */
static gint
get_frame_height (const GstGpuFrame *field)
{
  return field->has_crop ? 2 * field->visible.h : (gint) field->layout.frame_height;
}

void
gst_gpu_fields_set_flags (GstBuffer *output, const GstGpuFrame *input, const GstGpuFrameInfo *in,
    const GstGpuFraming *framing)
{
  const GstVideoInterlaceMode mode = in->video.interlace_mode;
  const gboolean is_field = in->layout.frame_height > 0;
  const gboolean has_both = gst_gpu_buffer_is_interlaced (output, in);

  if (is_field ? !swaps_fields (0, get_frame_height (input), framing)
               : !has_both || !swaps_fields (input->visible.y, input->visible.h, framing))
    return;

  /* On a single field, this flag marks the top field. On a whole frame the field order may be in
   * the caps instead of the flag. */
  if (GST_BUFFER_FLAG_IS_SET (output, GST_VIDEO_BUFFER_FLAG_TFF) ||
      (mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED &&
          GST_VIDEO_INFO_FIELD_ORDER (&in->video) == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST))
    GST_BUFFER_FLAG_UNSET (output, GST_VIDEO_BUFFER_FLAG_TFF);
  else
    GST_BUFFER_FLAG_SET (output, GST_VIDEO_BUFFER_FLAG_TFF);
}

void
gst_gpu_fields_treat_as_picture (GstGpuFrameInfo *info)
{
  GstVideoInfo *video = &info->video;

  if (video->interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE)
    return;

  /* A field has the shape of its frame, so its pixels are taller. */
  gst_util_fraction_multiply (video->par_n, video->par_d, (gint) info->layout.height, video->height,
      &video->par_n, &video->par_d);
  video->height = (gint) info->layout.height;
  video->interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  GST_VIDEO_INFO_FIELD_ORDER (video) = GST_VIDEO_FIELD_ORDER_UNKNOWN;
}

gboolean
gst_gpu_fields_adapt_settings (GstGpuSettings *settings, const GstGpuFrame *input, GError **error)
{
  GstGpuMargins *crop = &settings->framing.crop;

  if (input->layout.frame_height == 0)
    return TRUE;
  if (gst_gpu_settings_have_warp (settings))
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
        "Single fields (interlace-mode=alternate) cannot be warped. Deinterlace them first.");

  const gboolean is_top = GST_BUFFER_FLAG_IS_SET (input->buffer, GST_VIDEO_BUFFER_FLAG_TFF);
  const gint rows = MAX ((get_frame_height (input) - crop->top - crop->bottom + 1) / 2, 1);

  crop->top = MIN ((crop->top + is_top) / 2, input->visible.h - rows);
  crop->bottom = input->visible.h - rows - crop->top;
  return TRUE;
}

static void
to_frame_rows (GstVideoRectangle *rectangle, const GstGpuLayout *layout)
{
  if (layout->frame_height > 0) {
    rectangle->y *= 2;
    rectangle->h =
        rectangle->h == (gint) layout->height ? (gint) layout->frame_height : 2 * rectangle->h;
  }
}

GstGpuGeometry
gst_gpu_fields_get_geometry (
    GstGpuGeometry geometry, const GstGpuLayout *in, const GstGpuLayout *out)
{
  to_frame_rows (&geometry.from, in);
  to_frame_rows (&geometry.to, out);
  return geometry;
}
