/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "compositor-pad.h"

#include <math.h>

G_DEFINE_TYPE (GstGpuCompositorPad, gst_gpu_compositor_pad, GST_TYPE_GPU_VIDEO_AGGREGATOR_PAD)

/* More than the rounding error in a length. */
#define SLACK 1e-6

static gint
to_length (double exact)
{
  return (gint) CLAMP (exact + SLACK, 0, G_MAXINT);
}

static gint
get_side (gint asked, gint own, gboolean zero_size_is_unscaled)
{
  return asked < 0 || (asked == 0 && zero_size_is_unscaled) ? own : asked;
}

GstVideoRectangle
gst_gpu_tile_place (
    const GstGpuTile *tile, GstGpuPictureSize picture, gboolean zero_size_is_unscaled)
{
  const gint width = get_side (tile->width, picture.width, zero_size_is_unscaled);
  const gint height = get_side (tile->height, picture.height, zero_size_is_unscaled);
  const double shape = picture.width * picture.pixel_shape / picture.height;
  GstVideoRectangle place = { tile->xpos, tile->ypos, width, height };
  gint n, d;

  if (width == 0 || height == 0)
    return (GstVideoRectangle){ 0 };

  if (tile->sizing_policy == GST_GPU_SIZING_KEEP_ASPECT_RATIO) {
    place.w = MIN (width, to_length (height * shape));
    place.h = MIN (height, to_length (width / shape));
    place.x = (gint) MIN ((gint64) place.x + (width - place.w) / 2, G_MAXINT);
    place.y = (gint) MIN ((gint64) place.y + (height - place.h) / 2, G_MAXINT);
  } else if (picture.pixel_shape != 1) {
    /* The sides count the input's pixels. The stock element corrects the height if these
     * remainders say so, and else the width. */
    gst_util_double_to_fraction (width * picture.pixel_shape / height, &n, &d);
    if (n > 0 && height % n != 0 && width % d == 0)
      place.h = to_length (height / picture.pixel_shape);
    else
      place.w = to_length (width * picture.pixel_shape);
  }
  return place;
}

GstGpuGrid
gst_gpu_grid_for (guint count, guint n_columns)
{
  const gint across = n_columns > 0 ? (gint) n_columns : (gint) ceil (sqrt (MAX (count, 1)));

  return (
      GstGpuGrid){ .n_columns = across, .n_rows = MAX (((gint) count + across - 1) / across, 1) };
}

static gint
fit (double ideal, gint cell, gint unit)
{
  return (gint) MIN (MAX (round (ideal / unit), 1) * unit, cell);
}

GstVideoRectangle
gst_gpu_grid_place (const GstGpuGrid *grid, guint index, GstGpuPictureSize picture)
{
  const gint width = GST_ROUND_DOWN_N (grid->width / grid->n_columns, grid->unit_x);
  const gint height = GST_ROUND_DOWN_N (grid->height / grid->n_rows, grid->unit_y);
  const double shape = picture.width * picture.pixel_shape / picture.height;
  const gint w = fit (height * shape, width, grid->unit_x);
  const gint h = fit (width / shape, height, grid->unit_y);

  return (GstVideoRectangle){
    .x = (gint) index % grid->n_columns * width + GST_ROUND_DOWN_N ((width - w) / 2, grid->unit_x),
    .y =
        (gint) index / grid->n_columns * height + GST_ROUND_DOWN_N ((height - h) / 2, grid->unit_y),
    .w = w,
    .h = h,
  };
}

GstGpuTile
gst_gpu_compositor_pad_get_tile (GstGpuCompositorPad *pad)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

  return pad->tile;
}

static void
gst_gpu_compositor_pad_set_property (
    GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  gst_gpu_settings_set (&GST_GPU_COMPOSITOR_PAD (object)->tile, id, value);
}

static void
gst_gpu_compositor_pad_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  gst_gpu_settings_get (&GST_GPU_COMPOSITOR_PAD (object)->tile, id, value);
}

#define FLAGS \
  (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_CONTROLLABLE | GST_PARAM_MUTABLE_PLAYING)
#define INSTALL(field, pspec) \
  g_object_class_install_property (object_class, offsetof (GstGpuTile, field) + 1, pspec)
#define INSTALL_INT(field, nick, blurb, value) \
  INSTALL (field, g_param_spec_int (#field, nick, blurb, G_MININT, G_MAXINT, value, FLAGS))
#define INSTALL_CROP(side) \
  INSTALL (crop.side, gst_gpu_settings_new_param_spec ("crop-" #side, FLAGS))

static void
gst_gpu_compositor_pad_class_init (GstGpuCompositorPadClass *klass)
{
  static const GEnumValue operators[] = {
    { GPU_OPERATOR_SOURCE, "Replace what lies under it, alpha included", "source" },
    { GPU_OPERATOR_OVER, "Blend over what lies under it", "over" },
    { GPU_OPERATOR_ADD, "Blend over it, and add the alphas", "add" },
    { 0 },
  };
  static const GEnumValue policies[] = {
    { GST_GPU_SIZING_NONE, "Stretch the picture", "none" },
    { GST_GPU_SIZING_KEEP_ASPECT_RATIO, "Keep its shape, and centre it", "keep-aspect-ratio" },
    { 0 },
  };
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->set_property = gst_gpu_compositor_pad_set_property;
  object_class->get_property = gst_gpu_compositor_pad_get_property;

  INSTALL_INT (xpos, "X position", "The picture's left edge on the canvas", 0);
  INSTALL_INT (ypos, "Y position", "The picture's top edge on the canvas", 0);
  INSTALL_INT (width, "Width", "The picture's width on the canvas; -1 keeps its own", -1);
  INSTALL_INT (height, "Height", "The picture's height on the canvas; -1 keeps its own", -1);
  INSTALL (alpha, g_param_spec_double ("alpha", "Alpha", "The picture's opacity", 0, 1, 1, FLAGS));
  INSTALL (op,
      g_param_spec_enum ("operator", "Operator", "How the picture covers what lies under it",
          gst_gpu_enum_type ("GstGpuCompositorOperator", operators), GPU_OPERATOR_OVER, FLAGS));
  INSTALL (sizing_policy,
      g_param_spec_enum ("sizing-policy", "Sizing policy",
          "How the picture fills its width and height",
          gst_gpu_enum_type ("GstGpuCompositorSizingPolicy", policies), GST_GPU_SIZING_NONE,
          FLAGS));
  INSTALL_CROP (left);
  INSTALL_CROP (right);
  INSTALL_CROP (top);
  INSTALL_CROP (bottom);
}

static void
gst_gpu_compositor_pad_init (GstGpuCompositorPad *pad)
{
  pad->tile = (GstGpuTile){ .width = -1, .height = -1, .alpha = 1, .op = GPU_OPERATOR_OVER };
}
