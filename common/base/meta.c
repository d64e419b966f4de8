/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <dlfcn.h>
#include <string.h>

#include "base/meta.h"

#include "interop/interop.h"
#include "memory/log.h"

/* GstAnalyticsMtd: one result in the meta. */
typedef struct {
  guint id;
  GstMeta *meta;
} Result;

/* How the library stores a detection, for which it has no setter. Version 1.24 has no angle. */
typedef struct {
  GQuark label;
  GstVideoRectangle box;
  gfloat angle, confidence;
} Detection;

/* The library's symbol for each function is "gst_analytics_" followed by the field's name. */
typedef struct {
  gboolean (*relation_meta_iterate) (GstMeta *meta, gpointer *state, guintptr type, Result *result);
  gpointer (*relation_meta_get_mtd_data) (const GstMeta *meta, guint id);
  guintptr (*mtd_get_mtd_type) (const Result *result);
  gsize (*mtd_get_size) (const Result *result);
  guintptr (*od_mtd_get_mtd_type) (void);
  guintptr (*cls_mtd_get_mtd_type) (void);
  guintptr (*tracking_mtd_get_mtd_type) (void);
  gboolean (*od_mtd_get_location) (
      const Result *result, gint *x, gint *y, gint *width, gint *height, gfloat *confidence);
  GQuark (*od_mtd_get_obj_type) (const Result *result);
  gboolean (*relation_meta_get_direct_related) (
      GstMeta *meta, guint id, gint relations, guintptr type, gpointer *state, Result *result);
  gboolean (*tracking_mtd_get_info) (const Result *result, guint64 *id, GstClockTime *first,
      GstClockTime *last, gboolean *is_lost);
} Library;

static gpointer
open_library (gpointer unused)
{
  static Library found;

  /* Whoever made the meta has loaded it. */
  gpointer library = dlopen ("libgstanalytics-1.0.so.0", RTLD_NOW | RTLD_NOLOAD);

#define FIND(name) (found.name = dlsym (library, "gst_analytics_" #name))
  return library && FIND (relation_meta_iterate) && FIND (relation_meta_get_mtd_data) &&
          FIND (mtd_get_mtd_type) && FIND (mtd_get_size) && FIND (od_mtd_get_mtd_type) &&
          FIND (cls_mtd_get_mtd_type) && FIND (tracking_mtd_get_mtd_type) &&
          FIND (od_mtd_get_location) && FIND (od_mtd_get_obj_type) &&
          FIND (relation_meta_get_direct_related) && FIND (tracking_mtd_get_info)
      ? &found
      : NULL;
#undef FIND
}

static const Library *
get_library (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, open_library, NULL);
}

gboolean
gst_gpu_meta_is_analytics (const GstMeta *meta)
{
  return g_str_equal (g_type_name (meta->info->api), "GstAnalyticsRelationMetaAPI");
}

gboolean
gst_gpu_analytics_copy (GstBuffer *dst, GstMeta *meta, GstBuffer *src)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_GRAY8, 1, 1);
  return meta->info->transform_func (dst, meta, src, gst_video_meta_transform_scale_get_quark (),
      &(GstVideoMetaTransform){ .in_info = &info, .out_info = &info });
}

static gboolean
can_move (const Library *gst, GstMeta *meta)
{
  gpointer state = NULL;

  for (Result result; gst->relation_meta_iterate (meta, &state, 0, &result);) {
    const guintptr type = gst->mtd_get_mtd_type (&result);

    /* A result that GStreamer has removed has no type. */
    if (type == 0)
      continue;
    if (type == gst->od_mtd_get_mtd_type ()
            ? gst->mtd_get_size (&result) > sizeof (Detection)
            : type != gst->cls_mtd_get_mtd_type () && type != gst->tracking_mtd_get_mtd_type ())
      return FALSE;
  }
  return TRUE;
}

void
gst_gpu_analytics_move (
    GstBuffer *dst, GstMeta *meta, GstBuffer *src, const GstGpuGeometry *geometry)
{
  const Library *gst = get_library ();
  gpointer state = NULL;

  if (!gst || !can_move (gst, meta) || !gst_gpu_analytics_copy (dst, meta, src))
    return;

  GstMeta *copy = gst_buffer_get_meta (dst, meta->info->api);
  for (Result result;
       copy && gst->relation_meta_iterate (copy, &state, gst->od_mtd_get_mtd_type (), &result);) {
    GstVideoRectangle *box =
        &((Detection *) gst->relation_meta_get_mtd_data (copy, result.id))->box;

    *box = gst_gpu_geometry_move_rectangle (geometry, box->x, box->y, box->w, box->h);
  }
  gst_gpu_analytics_mirror_angles (dst, meta, &geometry->turn);
}

void
gst_gpu_analytics_mirror_angles (GstBuffer *dst, const GstMeta *meta, const GpuTurn *turn)
{
  const gboolean mirrors = (turn->flip_x + turn->flip_y + turn->transpose) % 2 != 0;
  GstMeta *copy = gst_buffer_get_meta (dst, meta->info->api);
  const Library *gst = mirrors && copy ? get_library () : NULL;
  gpointer state = NULL, before_state = NULL;

  for (Result result, before; gst &&
       gst->relation_meta_iterate (copy, &state, gst->od_mtd_get_mtd_type (), &result) &&
       gst->relation_meta_iterate (
           (GstMeta *) meta, &before_state, gst->od_mtd_get_mtd_type (), &before);) {
    Detection *is = gst->relation_meta_get_mtd_data (copy, result.id);
    const Detection *was = gst->relation_meta_get_mtd_data (meta, before.id);

    /* A later GStreamer may have done it. */
    if (gst->mtd_get_size (&result) == sizeof *is && is->angle == was->angle)
      is->angle = 0 - is->angle;
  }
}

static const gchar *
get_label (GQuark quark)
{
  return quark ? g_quark_to_string (quark) : "";
}

static void
list_analytics (const Library *gst, GstMeta *meta, GArray *detections)
{
  gpointer state = NULL;

  for (Result result, track;
       gst->relation_meta_iterate (meta, &state, gst->od_mtd_get_mtd_type (), &result);) {
    GstGpuDetection found = { .label = get_label (gst->od_mtd_get_obj_type (&result)) };
    gpointer track_state = NULL;
    GstClockTime first, last;
    gboolean is_lost;

    gst->od_mtd_get_location (
        &result, &found.box.x, &found.box.y, &found.box.w, &found.box.h, &found.confidence);
    found.has_track = gst->relation_meta_get_direct_related (meta, result.id, G_MAXINT,
                          gst->tracking_mtd_get_mtd_type (), &track_state, &track) &&
        gst->tracking_mtd_get_info (&track, &found.track, &first, &last, &is_lost);
    g_array_append_val (detections, found);
  }
}

/* Detectors put negative corners into the unsigned fields. */
static GstGpuDetection
read_region (GstVideoRegionOfInterestMeta *region)
{
  const GstStructure *details = gst_video_region_of_interest_meta_get_param (region, "detection");
  double confidence = -1;

  if (details)
    gst_structure_get_double (details, "confidence", &confidence);
  return (GstGpuDetection){
    .label = get_label (region->roi_type),
    .box = { (gint) region->x, (gint) region->y, (gint) MIN (region->w, G_MAXINT),
        (gint) MIN (region->h, G_MAXINT) },
    .confidence = (float) confidence,
  };
}

gboolean
gst_gpu_buffer_list_detections (GstBuffer *buffer, GArray *detections, GError **error)
{
  gboolean is_complete = TRUE;
  gpointer state = NULL;

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (buffer, &state));) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
      g_array_append_vals (detections, (GstGpuDetection[]){ read_region ((gpointer) meta) }, 1);
    else if (gst_gpu_meta_is_analytics (meta) && get_library ())
      list_analytics (get_library (), meta, detections);
    else if (gst_gpu_meta_is_analytics (meta))
      is_complete = FALSE;
  }
  return is_complete ||
      gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
          "A frame has detections, but libgstanalytics-1.0.so.0 lacks the functions that read "
          "them.");
}

gboolean
gst_gpu_detection_is_listed (const GstGpuDetection *detection, const gchar *labels)
{
  g_auto (GStrv) names = g_strsplit (labels, ",", -1);

  for (gchar **name = names; *name; name++) {
    g_strstrip (*name);
    if (g_str_equal (*name, "*") || (**name && g_str_equal (*name, detection->label)))
      return TRUE;
  }
  return FALSE;
}

/* GstVideoMetaTransformMatrix of GStreamer 1.28, which an older build may run with. */
typedef struct {
  const GstVideoInfo *in_info;
  GstVideoRectangle in_rectangle;
  const GstVideoInfo *out_info;
  GstVideoRectangle out_rectangle;
  gfloat matrix[3][3];
} MatrixTransform;

#if GST_CHECK_VERSION(1, 28, 0)
G_STATIC_ASSERT (sizeof (MatrixTransform) == sizeof (GstVideoMetaTransformMatrix) &&
    offsetof (MatrixTransform, matrix) == offsetof (GstVideoMetaTransformMatrix, matrix));
#endif

static void
move_region (GstBuffer *dst, GstVideoRegionOfInterestMeta *region, const GstGpuChange *change)
{
  const GstVideoRectangle *from = &change->geometry.from, *to = &change->geometry.to;
  const GstVideoRectangle box = read_region (region).box;
  const gint64 left = MAX (box.x, from->x), top = MAX (box.y, from->y);
  const gint64 right = MIN ((gint64) box.x + box.w, from->x + from->w);
  const gint64 bottom = MIN ((gint64) box.y + box.h, from->y + from->h);

  if (left >= right || top >= bottom)
    return;

  const GstVideoRectangle moved =
      gst_gpu_geometry_move_rectangle (&change->geometry, left, top, right - left, bottom - top);
  const gint x = MIN (moved.x, to->x + to->w - 1), y = MIN (moved.y, to->y + to->h - 1);

  /* A compositor's tile can start outside the frame. */
  if (moved.w == 0 || x + moved.w <= 0 || y + moved.h <= 0)
    return;

  GstVideoRegionOfInterestMeta *copy = gst_buffer_add_video_region_of_interest_meta_id (
      dst, region->roi_type, MAX (x, 0), MAX (y, 0), moved.w + MIN (x, 0), moved.h + MIN (y, 0));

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
    const GstVideoRectangle moved =
        gst_gpu_geometry_move_rectangle (&change->geometry, x, y, width, height);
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

/* The frames of @info, or else just large enough a frame for the @picture. */
static GstVideoInfo
get_video (const GstGpuFrameInfo *info, const GstVideoRectangle *picture)
{
  GstVideoInfo video;

  if (!info) {
    gst_video_info_set_format (
        &video, GST_VIDEO_FORMAT_GRAY8, picture->x + picture->w, picture->y + picture->h);
    return video;
  }
  video = info->video;
  if (info->layout.frame_height > 0)
    video.height = (gint) info->layout.frame_height;
  return video;
}

static gboolean
is_whole (const GstVideoRectangle *rectangle, const GstVideoInfo *info)
{
  return rectangle->x == 0 && rectangle->y == 0 && rectangle->w == info->width &&
      rectangle->h == info->height;
}

static gboolean
has_matrix_transform (void)
{
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  return minor >= 28;
}

/* The matrix works from the corner of one rectangle to that of the other. */
static MatrixTransform
get_matrix (const GstGpuGeometry *g, const GstVideoInfo *in, const GstVideoInfo *out)
{
  MatrixTransform transform = { .in_info = in,
    .in_rectangle = g->from,
    .out_info = out,
    .out_rectangle = g->to,
    .matrix[2][2] = 1 };
  const gint from[] = { g->from.w, g->from.h }, to[] = { g->to.w, g->to.h };
  const gboolean flips[] = { g->turn.flip_x, g->turn.flip_y };

  for (int row = 0; row < 2; row++) {
    const int column = g->turn.transpose ? 1 - row : row;
    const gfloat scale = (gfloat) to[row] / (gfloat) from[column];

    transform.matrix[row][column] = flips[column] ? -scale : scale;
    transform.matrix[row][2] = flips[column] ? (gfloat) to[row] : 0;
  }
  return transform;
}

/* For a meta that the change makes untrue. It is dropped if it does not know how to follow. */
static void
move_other (GstBuffer *dst, GstMeta *meta, GstBuffer *src, const GstGpuChange *change)
{
  const GstGpuGeometry *geometry = &change->geometry;
  GstVideoInfo in = get_video (change->in, &geometry->from);
  GstVideoInfo out = get_video (change->out, &geometry->to);

  if (gst_gpu_geometry_is_upright (geometry) && is_whole (&geometry->from, &in) &&
      is_whole (&geometry->to, &out)) {
    meta->info->transform_func (dst, meta, src, gst_video_meta_transform_scale_get_quark (),
        &(GstVideoMetaTransform){ .in_info = &in, .out_info = &out });
  } else if (geometry->warp.width == 0 && has_matrix_transform ()) {
    MatrixTransform matrix = get_matrix (geometry, &in, &out);

    meta->info->transform_func (
        dst, meta, src, g_quark_from_static_string ("gst-video-matrix"), &matrix);
    if (gst_gpu_meta_is_analytics (meta))
      gst_gpu_analytics_mirror_angles (dst, meta, &geometry->turn);
  } else if (gst_gpu_meta_is_analytics (meta)) {
    gst_gpu_analytics_move (dst, meta, src, geometry);
  } else {
    GST_LOG ("Dropping %s, which cannot follow the picture.", g_type_name (meta->info->api));
  }
}

static gboolean
stays_behind (const GstMeta *meta, const GstGpuChange *change)
{
  if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE)
    return !change->keep_crop;

  return !meta->info->transform_func || meta->info->api == GST_VIDEO_META_API_TYPE ||
      gst_gpu_interop_is_sync_meta (meta) || has_tag (meta, GST_META_TAG_MEMORY_STR) ||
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
    } else if ((moved &&
                   (has_tag (meta, GST_META_TAG_VIDEO_SIZE_STR) ||
                       gst_gpu_meta_is_analytics (meta))) ||
        (turned && has_tag (meta, GST_META_TAG_VIDEO_ORIENTATION_STR))) {
      move_other (dst, meta, src, change);
    } else if (gst_gpu_meta_is_analytics (meta)) {
      gst_gpu_analytics_copy (dst, meta, src);
    } else {
      info->transform_func (dst, meta, src, g_quark_from_static_string ("gst-copy"),
          &(GstMetaTransformCopy){ .region = FALSE, .size = -1 });
    }
  }
}

void
gst_gpu_add_placed_metas (GstBuffer *dst, GstBuffer *src, const GstGpuChange *change)
{
  gpointer state = NULL;

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (src, &state));) {
    if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
      move_region (dst, (GstVideoRegionOfInterestMeta *) meta, change);
    } else if (meta->info->api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE) {
      move_overlay (dst, ((GstVideoOverlayCompositionMeta *) meta)->overlay, change);
    } else if (gst_gpu_meta_is_analytics (meta)) {
      /* Moving them on @dst would also move those that are there already. */
      g_autoptr (GstBuffer) alone = gst_buffer_new ();

      move_other (alone, meta, src, change);

      GstMeta *moved = gst_buffer_get_meta (alone, meta->info->api);
      if (moved)
        gst_gpu_analytics_copy (dst, moved, alone);
    }
  }
}
