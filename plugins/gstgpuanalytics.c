/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuanalytics.h"

#include <dlfcn.h>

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

/* Each is called gst_analytics_ and its name. */
typedef struct {
  gboolean (*relation_meta_iterate) (GstMeta *meta, gpointer *state, guintptr type, Result *result);
  gpointer (*relation_meta_get_mtd_data) (const GstMeta *meta, guint id);
  guintptr (*mtd_get_mtd_type) (const Result *result);
  gsize (*mtd_get_size) (const Result *result);
  guintptr (*od_mtd_get_mtd_type) (void);
  guintptr (*cls_mtd_get_mtd_type) (void);
  guintptr (*tracking_mtd_get_mtd_type) (void);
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
          FIND (cls_mtd_get_mtd_type) && FIND (tracking_mtd_get_mtd_type)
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
      &(GstVideoMetaTransform){ &info, &info });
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
