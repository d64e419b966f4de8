/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpumeta.h"

#include <math.h>
#include <string.h>

#include "gstgpuelements.h"

static gint
to_pixel (double position)
{
  return (gint) lround (CLAMP (position, G_MININT / 4.0, G_MAXINT / 4.0));
}

/* Is empty if a warp leaves nothing of it. */
static GstVideoRectangle
move_rectangle (const GstGpuChange *change, double x, double y, double width, double height)
{
  double box[] = { x, y, x + width, y + height };

  if (!gst_gpu_geometry_move_box (&change->geometry, box))
    return (GstVideoRectangle){ 0 };
  return (GstVideoRectangle){
    .x = to_pixel (box[0]),
    .y = to_pixel (box[1]),
    .w = MAX (to_pixel (box[2]) - to_pixel (box[0]), 1),
    .h = MAX (to_pixel (box[3]) - to_pixel (box[1]), 1),
  };
}

static void
move_region (GstBuffer *dst, const GstVideoRegionOfInterestMeta *region, const GstGpuChange *change)
{
  const GstVideoRectangle *from = &change->geometry.from;
  const gint64 left = MAX ((gint64) region->x, from->x);
  const gint64 top = MAX ((gint64) region->y, from->y);
  const gint64 right = MIN ((gint64) region->x + region->w, from->x + from->w);
  const gint64 bottom = MIN ((gint64) region->y + region->h, from->y + from->h);

  if (left >= right || top >= bottom)
    return;

  const GstVideoRectangle moved = move_rectangle (change, left, top, right - left, bottom - top);
  if (moved.w == 0)
    return;

  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id (dst,
      region->roi_type, MIN (moved.x, change->geometry.to.x + change->geometry.to.w - 1),
      MIN (moved.y, change->geometry.to.y + change->geometry.to.h - 1), moved.w, moved.h);

  copy->id = region->id;
  copy->parent_id = region->parent_id;
  for (const GList *param = region->params; param; param = param->next)
    gst_video_region_of_interest_meta_add_param (copy, gst_structure_copy (param->data));
}

static void
move_overlay (GstBuffer *dst, GstVideoOverlayComposition *overlay, const GstGpuChange *change)
{
  g_autoptr (GstVideoOverlayComposition) result = NULL;

  for (guint i = 0; i < gst_video_overlay_composition_n_rectangles (overlay); i++) {
    g_autoptr (GstVideoOverlayRectangle) rectangle =
        gst_video_overlay_rectangle_copy (gst_video_overlay_composition_get_rectangle (overlay, i));
    gint x, y;
    guint width, height;

    gst_video_overlay_rectangle_get_render_rectangle (rectangle, &x, &y, &width, &height);
    const GstVideoRectangle moved = move_rectangle (change, x, y, width, height);
    if (moved.w == 0)
      continue;

    gst_video_overlay_rectangle_set_render_rectangle (
        rectangle, moved.x, moved.y, moved.w, moved.h);
    if (result)
      gst_video_overlay_composition_add_rectangle (result, rectangle);
    else
      result = gst_video_overlay_composition_new (rectangle);
  }
  if (result)
    gst_buffer_add_video_overlay_composition_meta (dst, result);
}

static gboolean
has_tag (const GstMeta *meta, const gchar *tag)
{
  return gst_meta_api_type_has_tag (meta->info->api, g_quark_from_static_string (tag));
}

static gboolean
is_whole (const GstVideoRectangle *rectangle, const GstVideoInfo *info)
{
  return info && rectangle->x == 0 && rectangle->y == 0 && rectangle->w == info->width &&
      rectangle->h == info->height;
}

static gboolean
stays_behind (const GstMeta *meta, const GstGpuChange *change)
{
  if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE)
    return !change->keep_crop;

  return !meta->info->transform_func || meta->info->api == GST_VIDEO_META_API_TYPE ||
      has_tag (meta, GST_META_TAG_MEMORY_STR) ||
      has_tag (meta, GST_META_TAG_MEMORY_REFERENCE_STR) ||
      (change->in && has_tag (meta, GST_META_TAG_VIDEO_COLORSPACE_STR));
}

void
gst_gpu_copy_metadata (GstBuffer *dst, GstBuffer *src, const GstGpuChange *change)
{
  const gboolean turned = !gst_gpu_geometry_is_upright (&change->geometry);
  const gboolean moved = turned ||
      memcmp (&change->geometry.from, &change->geometry.to, sizeof change->geometry.to) != 0;
  gpointer state = NULL;

  gst_buffer_copy_into (dst, src, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (src, &state));) {
    const GstMetaInfo *info = meta->info;

    if (stays_behind (meta, change))
      continue;

    if (moved && info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      move_region (dst, (GstVideoRegionOfInterestMeta *) meta, change);
    } else if (moved && info->api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE) {
      move_overlay (dst, ((GstVideoOverlayCompositionMeta *) meta)->overlay, change);
    } else if (turned &&
        (has_tag (meta, GST_META_TAG_VIDEO_ORIENTATION_STR) ||
            has_tag (meta, GST_META_TAG_VIDEO_SIZE_STR))) {
      GST_LOG ("dropping %s, which cannot be turned or warped", g_type_name (info->api));
    } else if (!moved || !has_tag (meta, GST_META_TAG_VIDEO_SIZE_STR)) {
      info->transform_func (dst, meta, src, g_quark_from_static_string ("gst-copy"),
          &(GstMetaTransformCopy){ .region = FALSE, .size = -1 });
    } else if (is_whole (&change->geometry.from, change->in) &&
        is_whole (&change->geometry.to, change->out)) {
      GstVideoInfo in = *change->in;
      GstVideoInfo out = *change->out;

      info->transform_func (dst, meta, src, gst_video_meta_transform_scale_get_quark (),
          &(GstVideoMetaTransform){ &in, &out });
    }
  }
}
