/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The warp stage: undistortion, perspective and remapping, with one sampling for them all. */
#include <math.h>
#include <string.h>

#include "process/parsers/remap.h"
#include "process/stages/stage.h"

#define LENS_FORM "<fx,fy,cx,cy,k1,k2,p1,p2[,k3[,k4,k5,k6[,s1,s2,s3,s4]]]>"
#define FISHEYE_FORM "<fx,fy,cx,cy,k1,k2,k3,k4>"

G_STATIC_ASSERT (sizeof (GpuLens) == G_SIZEOF_MEMBER (GstGpuSettings, undistort));
G_STATIC_ASSERT (sizeof (GpuFisheye) == G_SIZEOF_MEMBER (GstGpuSettings, fisheye));

gboolean
gst_gpu_settings_have_warp (const GstGpuSettings *settings)
{
  double inverse[9];

  return settings->framing.remap || settings->undistort[0] != 0 || settings->fisheye[0] != 0 ||
      gst_gpu_invert_3x3 (settings->perspective, inverse);
}

static void
emit (GstGpuGraph *graph)
{
  const GstGpuSettings *settings = graph->settings;
  const GstGpuArray *remap = settings->framing.remap;
  GpuWarp maths = { .width = graph->width, .height = graph->height };

  if (!gst_gpu_settings_have_warp (settings))
    return;

  memcpy (&maths.lens, settings->undistort, sizeof maths.lens);
  memcpy (&maths.fisheye, settings->fisheye, sizeof maths.fisheye);
  maths.has_perspective = gst_gpu_invert_3x3 (settings->perspective, maths.perspective);

  const GstGpuWarp warp = { remap ? (gint) remap->shape[1] : graph->width,
    remap ? (gint) remap->shape[0] : graph->height, maths, remap };

  graph->geometry.warp = warp;
  gst_gpu_graph_premultiply (graph);
  graph->width = warp.width;
  graph->height = warp.height;
  gst_gpu_graph_add (graph, GST_GPU_OP_WARP)->warp = warp;
  gst_gpu_graph_unpremultiply (graph);
}

static gboolean
read_lens (const GValue *value, double *lens, guint count, const gchar *form, GError **error)
{
  return gst_gpu_read_list (value, lens, count, form, error) &&
      ((lens[0] != 0 && lens[1] != 0) ||
          gst_gpu_refuse (error, "A focal length is 0, so the camera matrix is singular."));
}

static gboolean
load_undistort (gpointer field, const GValue *value, GError **error)
{
  const guint count = gst_value_array_get_size (value);

  if (count == 8 || count == 9 || count == 12 || count == 16)
    return read_lens (value, field, count, LENS_FORM, error);
  return gst_gpu_refuse (error,
      "It takes 8, 9, 12 or 16 numbers, " LENS_FORM ", and has %u. For another model, give the "
      "maps of initUndistortRectifyMap to remap-location.",
      count);
}

static gboolean
load_fisheye (gpointer field, const GValue *value, GError **error)
{
  return read_lens (value, field, 8, FISHEYE_FORM, error);
}

static gboolean
load_perspective (gpointer field, const GValue *value, GError **error)
{
  double inverse[9];

  return gst_gpu_read_list (value, field, 9, "a 3x3 matrix row by row", error) &&
      (gst_gpu_invert_3x3 (field, inverse) || gst_gpu_refuse (error, "The matrix is singular."));
}

static gboolean
load_remap (gpointer field, const GValue *value, GError **error)
{
  const GstGpuArray *map = *(GstGpuArray **) field =
      gst_gpu_remap_load (g_value_get_string (value), error);

  if (!map)
    return FALSE;
  if (map->n_dimensions != 3 || map->shape[2] != 2)
    return gst_gpu_refuse (error,
        "Its shape must be (height, width, 2), but it has %u dimensions and the last is "
        "%" G_GSIZE_FORMAT " long.",
        map->n_dimensions, map->shape[MAX (map->n_dimensions, 1) - 1]);
  if (MAX (map->shape[0], map->shape[1]) > GST_GPU_MAX_SIDE)
    return gst_gpu_refuse (
        error, "It is too large. The limit is %d pixels a side.", GST_GPU_MAX_SIDE);

  for (gsize i = 0, count = gst_gpu_array_count (map); i < count; i++) {
    if (isnan (gst_gpu_array_get (map, i)))
      return gst_gpu_refuse (error,
          "It has a NaN in row %u, column %u. Use -1 for a pixel that has no source.",
          (guint) (i / 2 / map->shape[1]), (guint) (i / 2 % map->shape[1]));
  }
  return TRUE;
}

static const GstGpuProperty properties[] = {
  { "undistort", "Undistort", "The lens to correct, as OpenCV's " LENS_FORM,
      GST_GPU_FIELD (undistort, G_TYPE_BOXED), .load = load_undistort },
  { "undistort-fisheye", "Undistort fisheye",
      "The fisheye lens to correct, as OpenCV's " FISHEYE_FORM,
      GST_GPU_FIELD (fisheye, G_TYPE_BOXED), .load = load_fisheye },
  { "perspective", "Perspective", "A 3x3 matrix from source to destination, row by row",
      GST_GPU_FIELD (perspective, G_TYPE_BOXED), .load = load_perspective },
  { "remap-location", "Remap location",
      "A .npy file of height x width x 2 numbers: the source x and y of each pixel",
      GST_GPU_SHARED_FIELD (framing.remap, g_atomic_rc_box_acquire, gst_gpu_array_unref),
      .load = load_remap },
  { NULL },
};

const GstGpuStage gst_gpu_stage_warp = { "warp", properties, emit };
