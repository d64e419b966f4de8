/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/picture.h"

#include <string.h>

static void
read_row (Picture *picture, const GstVideoFrame *frame, int y, guint8 *unpacked)
{
  const GstVideoFormatInfo *format = frame->info.finfo;
  const int bits = (int) gst_video_format_get_info (format->unpack_format)->depth[0];

  format->unpack_func (format, GST_VIDEO_PACK_FLAG_TRUNCATE_RANGE, unpacked,
      (gpointer *) frame->data, frame->info.stride, 0, y, frame->info.width);

  for (int c = 0; c < picture->n_components; c++) {
    if (y % (1 << format->h_sub[c]) != 0)
      continue;

    guint16 *out = picture->codes[c] + (gsize) (y >> format->h_sub[c]) * picture->width[c];
    for (int x = 0; x < picture->width[c]; x++) {
      const int at = 4 * (x << format->w_sub[c]) + (c + 1) % 4; /* alpha comes first */
      out[x] =
          (bits == 8 ? unpacked[at] : ((guint16 *) unpacked)[at]) >> (bits - picture->depth[c]);
    }
  }
}

Picture *
picture_new (const GstVideoInfo *info, GstBuffer *buffer)
{
  Picture *picture = g_new0 (Picture, 1);
  GstVideoFrame frame;

  if (!gst_video_frame_map (&frame, info, buffer, GST_MAP_READ))
    g_error ("cannot map a %s frame", info->finfo->name);

  picture->info = *info;
  picture->n_components = (int) info->finfo->n_components;
  for (int c = 0; c < picture->n_components; c++) {
    picture->width[c] = GST_VIDEO_FRAME_COMP_WIDTH (&frame, c);
    picture->height[c] = GST_VIDEO_FRAME_COMP_HEIGHT (&frame, c);
    picture->depth[c] = (int) info->finfo->depth[c];
    picture->codes[c] = g_new (guint16, (gsize) picture->width[c] * picture->height[c]);
  }

  g_autofree guint8 *unpacked = g_malloc_n (frame.info.width + 8, 8);
  for (int y = 0; y < frame.info.height; y++)
    read_row (picture, &frame, y, unpacked);
  gst_video_frame_unmap (&frame);
  return picture;
}

Picture *
picture_new_from_frame_info (const GstGpuFrameInfo *info, GstBuffer *buffer)
{
  const GstVideoFormat format = g_str_has_suffix (info->bayer, "be") ? GST_VIDEO_FORMAT_GRAY16_BE
                                                                     : info->layout.format->format;
  GstVideoInfo grey;

  if (info->is_video)
    return picture_new (&info->video, buffer);

  gst_video_info_set_format (&grey, format, info->layout.width, info->layout.height);
  grey.stride[0] = (gint) info->layout.planes[0].stride;
  grey.colorimetry = info->video.colorimetry;
  return picture_new (&grey, buffer);
}

void
picture_free (Picture *picture)
{
  for (int c = 0; c < picture->n_components; c++)
    g_free (picture->codes[c]);
  g_free (picture);
}

gboolean
pictures_are_equal (const Picture *a, const Picture *b)
{
  for (int c = 0; c < MIN (a->n_components, b->n_components); c++) {
    if (a->width[c] != b->width[c] || a->height[c] != b->height[c] ||
        memcmp (a->codes[c], b->codes[c], sizeof (guint16) * a->width[c] * a->height[c]) != 0)
      return FALSE;
  }
  return TRUE;
}

void
fill_with_noise (guint8 *data, gsize size, guint32 seed)
{
  guint64 state = (seed + G_GUINT64_CONSTANT (1)) * 0x9e3779b97f4a7c15;

  for (gsize i = 0; i < size; i += sizeof state) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    if (size - i >= sizeof state)
      memcpy (data + i, &state, sizeof state);
    else
      memcpy (data + i, &state, size - i);
  }
}

GstBuffer *
noise_buffer_new (gsize size, guint32 seed)
{
  guint8 *data = g_malloc (size);

  fill_with_noise (data, size, seed);
  return gst_buffer_new_wrapped (data, size);
}
