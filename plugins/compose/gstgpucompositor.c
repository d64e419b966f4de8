/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpucompositor
 *
 * Puts several videos on one canvas, on the GPU, as compositor does on the CPU. The inputs may
 * differ in format, size, rate, colorimetry and device.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 gpucompositor name=wall layout=grid ! gpudownload ! autovideosink \
 *     videotestsrc ! gpuupload ! wall.  videotestsrc pattern=ball ! gpuupload ! wall.
 * ]|
 */
#include <math.h>

#include "base/aggregator-private.h"
#include "base/caps.h"
#include "base/fixation.h"
#include "base/meta.h"
#include "compositor-pad.h"
#include "elements.h"

#define MOST_INPUTS 256

typedef enum {
  LAYOUT_MANUAL,
  LAYOUT_GRID,
} Layout;

typedef struct {
  GstGpuBackground background; /* one less, as the property counts */
  gboolean zero_size_is_unscaled, ignore_inactive_pads;
  Layout layout;
  guint columns;
  GstGpuScaleMethod scale_method;
  gboolean antialias;
} Properties;

#define PROPERTY(field) (offsetof (Properties, field) + 1)

G_DECLARE_FINAL_TYPE (
    GstGpuCompositor, gst_gpu_compositor, GST, GPU_COMPOSITOR, GstGpuVideoAggregator)

struct _GstGpuCompositor {
  GstGpuVideoAggregator parent;

  Properties properties; /* under the object lock */
};

static void child_proxy_init (GstChildProxyInterface *iface);

G_DEFINE_TYPE_WITH_CODE (GstGpuCompositor, gst_gpu_compositor, GST_TYPE_GPU_VIDEO_AGGREGATOR,
    G_IMPLEMENT_INTERFACE (GST_TYPE_CHILD_PROXY, child_proxy_init))
GST_ELEMENT_REGISTER_DEFINE (
    gpucompositor, "gpucompositor", GST_RANK_NONE, gst_gpu_compositor_get_type ())

static int
compare_pad_numbers (gconstpointer a, gconstpointer b)
{
  return strverscmp (GST_PAD_NAME (*(GstPad *const *) a), GST_PAD_NAME (*(GstPad *const *) b));
}

/* Returns the sink pads in the order of their numbers, and the @properties at the same moment. */
static GPtrArray *
take_snapshot (gpointer self, Properties *properties)
{
  GPtrArray *pads = g_ptr_array_new_with_free_func (gst_object_unref);

  GST_OBJECT_LOCK (self);
  *properties = GST_GPU_COMPOSITOR (self)->properties;
  for (const GList *link = GST_ELEMENT (self)->sinkpads; link; link = link->next)
    g_ptr_array_add (pads, gst_object_ref (link->data));
  GST_OBJECT_UNLOCK (self);

  properties->background++;
  g_ptr_array_sort (pads, compare_pad_numbers);
  return pads;
}

static double
get_pixel_shape (const GstVideoInfo *info)
{
  return info->par_n > 0 ? (double) info->par_n / info->par_d : 1;
}

static GstGpuPictureSize
get_picture_size (const GstGpuTile *tile, gint width, gint height, double pixel_shape)
{
  return (GstGpuPictureSize){
    .width = MAX (width - tile->crop.left - tile->crop.right, 1),
    .height = MAX (height - tile->crop.top - tile->crop.bottom, 1),
    .pixel_shape = pixel_shape,
  };
}

/* What the inputs ask of the output. */
typedef struct {
  gint64 width, height;
  gint fps_n, fps_d;
  GstPad *model; /* whose format and colorimetry it should have; NULL if no pad has caps */
} Wish;

static Wish
find_wish (const GPtrArray *pads, const Properties *properties, double pixel_shape)
{
  const GstGpuGrid grid = gst_gpu_grid_for (pads->len, properties->columns);
  Wish wish = { .fps_d = 1 };
  gint64 best = 0;

  for (guint i = 0; i < pads->len; i++) {
    const GstGpuFrameInfo *frame = gst_gpu_aggregator_get_pad_info (pads->pdata[i]);

    if (!frame || gst_aggregator_pad_is_inactive (pads->pdata[i]))
      continue;

    const GstVideoInfo *info = &frame->video;
    const GstGpuTile tile = gst_gpu_compositor_pad_get_tile (pads->pdata[i]);
    const GstGpuPictureSize size =
        get_picture_size (&tile, info->width, info->height, get_pixel_shape (info) / pixel_shape);
    const GstVideoRectangle place =
        gst_gpu_tile_place (&tile, size, properties->zero_size_is_unscaled);
    const gboolean keeps_alpha =
        properties->background == GST_GPU_BACKGROUND_TRANSPARENT && GST_GPU_HAS_ALPHA (info);
    /* A logo does not choose the format, unless its alpha can show. */
    const gint64 weight = (gint64) info->width * info->height +
        (keeps_alpha || !GST_GPU_HAS_ALPHA (info)) * ((gint64) 1 << (32 + keeps_alpha));

    if (properties->layout == LAYOUT_GRID) {
      wish.width = MAX (wish.width, grid.n_columns * llround (size.width * size.pixel_shape));
      wish.height = MAX (wish.height, (gint64) grid.n_rows * size.height);
    } else if (place.w > 0 && place.h > 0) {
      /* The room around a centred picture counts on both of its sides. */
      wish.width = MAX (wish.width, place.w + MAX (2 * (gint64) place.x - tile.xpos, 0));
      wish.height = MAX (wish.height, place.h + MAX (2 * (gint64) place.y - tile.ypos, 0));
    }
    if (gst_util_fraction_compare (info->fps_n, info->fps_d, wish.fps_n, wish.fps_d) > 0) {
      wish.fps_n = info->fps_n;
      wish.fps_d = info->fps_d;
    }
    if (weight > best) {
      best = weight;
      wish.model = pads->pdata[i];
    }
  }
  wish.fps_n = wish.fps_n > 0 ? wish.fps_n : 25;
  wish.width = MAX (wish.width, 1);
  wish.height = MAX (wish.height, 1);
  return wish;
}

/* Fixes the pixel aspect ratio as near to square as downstream allows, and returns it. */
static double
fixate_pixel_shape (GstStructure *structure)
{
  gint n = 1, d = 1;

  if (gst_structure_has_field (structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction (structure, "pixel-aspect-ratio", n, d);
  gst_structure_get_fraction (structure, "pixel-aspect-ratio", &n, &d);
  gst_structure_set (structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, n, d, NULL);
  return (double) MAX (n, 1) / d;
}

/* The caps of a single input that would look like the whole canvas. */
static GstCaps *
describe_canvas (const Wish *wish, const GstStructure *allowed)
{
  g_autoptr (GstCaps) own = wish->model ? gst_pad_get_current_caps (wish->model) : NULL;
  GstCaps *caps = own
      ? gst_caps_copy (own)
      : gst_caps_from_string ("video/x-raw(" GST_CAPS_FEATURE_MEMORY_GPU "),format=NV12");
  GstStructure *structure = gst_caps_get_structure (caps, 0);
  const double shrink = MAX (MAX (wish->width, wish->height) / (double) GST_GPU_MAX_SIDE, 1);

  gst_structure_remove_fields (structure, "multiview-mode", "multiview-flags", NULL);
  gst_structure_set (structure, "width", G_TYPE_INT, MAX ((gint) (wish->width / shrink), 1),
      "height", G_TYPE_INT, MAX ((gint) (wish->height / shrink), 1), NULL);
  gst_structure_set_value (structure, "framerate", gst_structure_get_value (allowed, "framerate"));
  gst_structure_set_value (
      structure, "pixel-aspect-ratio", gst_structure_get_value (allowed, "pixel-aspect-ratio"));
  return caps;
}

static void
keep_field (GstStructure *structure, const GstStructure *model, const gchar *field)
{
  const gchar *value = gst_structure_get_string (model, field);

  if (value && gst_structure_has_field (structure, field))
    gst_structure_fixate_field_string (structure, field, value);
  else if (value)
    gst_structure_set (structure, field, G_TYPE_STRING, value, NULL);
}

/* Fails if the side would be cut off by our own limit, and not by downstream's. */
static gboolean
fixate_side (GstStructure *structure, const gchar *field, gint64 wanted)
{
  gint side = 0;

  gst_structure_fixate_field_nearest_int (structure, field, (gint) MIN (wanted, G_MAXINT));
  gst_structure_get_int (structure, field, &side);
  return side < GST_GPU_MAX_SIDE || wanted <= side;
}

/* The size and rate are those that the stock compositor chooses. The rest, and the size of a grid,
 * is what gpuprocess would make of the canvas. */
static GstCaps *
gst_gpu_compositor_fixate_src_caps (GstAggregator *aggregator, GstCaps *caps)
{
  Properties properties;
  g_autoptr (GPtrArray) pads = take_snapshot (aggregator, &properties);
  g_autoptr (GstCaps) allowed = gst_caps_make_writable (caps);
  g_autoptr (GstCaps) canvas = NULL;
  g_autoptr (GError) error = NULL;
  GstGpuFrameInfo info;

  for (guint i = gst_caps_get_size (allowed); i-- > 0;) {
    GstStructure *structure = gst_caps_get_structure (allowed, i);
    const Wish wish = find_wish (pads, &properties, fixate_pixel_shape (structure));

    gst_structure_fixate_field_nearest_fraction (structure, "framerate", wish.fps_n, wish.fps_d);
    gst_caps_take (&canvas, describe_canvas (&wish, structure));
    keep_field (structure, gst_caps_get_structure (canvas, 0), "interlace-mode");
    keep_field (structure, gst_caps_get_structure (canvas, 0), "field-order");
    if (properties.layout == LAYOUT_MANUAL && !error &&
        !(fixate_side (structure, "width", wish.width) &&
            fixate_side (structure, "height", wish.height)))
      gst_gpu_fail (&error, GST_GPU_ERROR_FORMAT,
          "The pads need a canvas of %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
          ", but a side can be at most %d. Move them, or set a size in a caps filter.",
          wish.width, wish.height, GST_GPU_MAX_SIDE);
  }

  if (error || !gst_gpu_frame_info_from_caps (&info, canvas, &error)) {
    gst_gpu_executor_fail (GST_GPU_COMPOSITOR (aggregator)->parent.priv->executor, error);
    return NULL;
  }
  if (gst_gpu_is_hdr (&info.video.colorimetry))
    allowed = gst_gpu_colorimetry_bypass_converters (allowed);
  return gst_gpu_caps_fixate (allowed, canvas, &info, &gst_gpu_settings_default.framing);
}

static GstCaps *
gst_gpu_compositor_update_caps (GstVideoAggregator *aggregator, GstCaps *allowed)
{
  return gst_caps_ref (allowed);
}

static gboolean
gst_gpu_compositor_negotiated_src_caps (GstAggregator *aggregator, GstCaps *caps)
{
  GstGpuAggregatorPrivate *base = GST_GPU_COMPOSITOR (aggregator)->parent.priv;
  GstVideoColorimetry hdr = { .transfer = GST_VIDEO_TRANSFER_SMPTE2084 };
  g_autoptr (GError) error = NULL;

  gst_gpu_executor_drop_engine (base->executor);
  if (!GST_AGGREGATOR_CLASS (gst_gpu_compositor_parent_class)
           ->negotiated_src_caps (aggregator, caps))
    return FALSE;

  /* Any input may turn out to be HDR. */
  gst_gpu_colorimetry_complete (&hdr, &base->out.video.colorimetry);
  return gst_gpu_plan_check (&base->out, &base->out, &error) ||
      gst_gpu_executor_fail (base->executor, error);
}

/* What an input of the engine points to. */
typedef struct {
  GstGpuFrameInfo info;
  GstGpuSettings settings;
} Layer;

/* Fails, so that the input is left out, if its frame and its properties do not go together. */
static gboolean
check_input (GstElement *self, GstGpuCompositorPad *pad, const GstGpuInput *input,
    const GstGpuFrameInfo *out)
{
  const GstVideoRectangle *visible = &input->frame->visible, *region = &input->region;
  g_autoptr (GError) error = NULL;

  if (gst_gpu_plan_check (input->info, out, &error) &&
      gst_gpu_margins_check (
          &input->settings->framing.crop, visible->w, visible->h, GST_GPU_ERROR_FORMAT, &error) &&
      MAX (region->w, region->h) > GST_GPU_MAX_SIDE)
    gst_gpu_fail (&error, GST_GPU_ERROR_FORMAT,
        "Its picture would be %dx%d, but a side can be at most %d. Zoom with its crop instead.",
        region->w, region->h, GST_GPU_MAX_SIDE);

  if (error && !pad->is_refused)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("Pad %s is left out. %s", GST_PAD_NAME (pad), error->message), (NULL));
  pad->is_refused = error != NULL;
  return !error;
}

/* Marks the @output as interlaced like the pad's @frame, unless a lower pad has done so. A
 * progressive output takes both fields as one picture. */
static void
take_fields (GstGpuCompositor *self, GstGpuCompositorPad *pad, const GstGpuFrame *frame,
    GstGpuFrameInfo *info, GstBuffer *output)
{
  if (GST_VIDEO_INFO_IS_INTERLACED (&self->parent.priv->out.video)) {
    if (!GST_BUFFER_FLAG_IS_SET (output, GST_VIDEO_BUFFER_FLAG_INTERLACED))
      GST_BUFFER_FLAG_SET (output,
          GST_VIDEO_BUFFER_FLAG_INTERLACED |
              (GST_BUFFER_FLAGS (frame->buffer) & GST_VIDEO_BUFFER_FLAG_TFF));
    return;
  }

  info->video.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  if (!pad->is_woven)
    GST_ELEMENT_WARNING (self, STREAM, FORMAT,
        ("Pad %s is interlaced and the output is not, so motion will show combing. Put a "
         "gpudeinterlace before the pad.",
            GST_PAD_NAME (pad)),
        (NULL));
  pad->is_woven = TRUE;
}

static GstGpuGrid
get_grid (const GstVideoInfo *out, guint count, guint n_columns)
{
  const GpuComponent *chroma = &gst_gpu_format_find (out->finfo->name)->components[1];
  GstGpuGrid grid = gst_gpu_grid_for (count, n_columns);

  grid.width = out->width;
  grid.height = out->height;
  grid.unit_x = 1 << chroma->sub_x;
  grid.unit_y = (GST_VIDEO_INFO_IS_INTERLACED (out) ? 2 : 1) << chroma->sub_y;
  return grid;
}

static gboolean
is_on_canvas (const GstVideoRectangle *place, const GstVideoInfo *out)
{
  return place->w > 0 && place->h > 0 && place->x < out->width && place->y < out->height &&
      (gint64) place->x + place->w > 0 && (gint64) place->y + place->h > 0;
}

/* Takes the input's regions of interest, detections and overlays into its tile. */
static void
add_metas (const GstGpuFrame *output, const GstGpuInput *input, const GstGpuFrameInfo *out)
{
  const GstGpuMargins *crop = &input->settings->framing.crop;
  const GstVideoRectangle *visible = &input->frame->visible;
  const GstGpuChange change = {
    .geometry.from = { visible->x + crop->left, visible->y + crop->top,
        visible->w - crop->left - crop->right, visible->h - crop->top - crop->bottom },
    .geometry.to = input->region,
    .in = input->info,
    .out = out,
  };

  gst_gpu_add_placed_metas (output->buffer, input->frame->buffer, &change);
}

static gboolean
gst_gpu_compositor_submit (GstAggregator *aggregator, const GstGpuFrame *output, GError **error)
{
  const GstGpuAggregatorPrivate *base = GST_GPU_COMPOSITOR (aggregator)->parent.priv;
  const GstVideoInfo *out = &base->out.video;
  Properties properties;
  g_autoptr (GPtrArray) all_pads = take_snapshot (aggregator, &properties);
  const GstGpuGrid grid = get_grid (out, all_pads->len, properties.columns);
  g_autofree Layer *layers = g_new (Layer, base->pads->len);
  g_autofree GstGpuInput *inputs = g_new (GstGpuInput, base->pads->len);
  GstGpuScene scene = { .inputs = inputs, .background = properties.background };

  for (guint i = 0; i < base->pads->len; i++) {
    GstGpuCompositorPad *pad = base->pads->pdata[i];
    const GstGpuFrame *frame = &g_array_index (base->frames, GstGpuFrame, i);
    const GstGpuTile tile = gst_gpu_compositor_pad_get_tile (pad);
    GstVideoColorimetry colorimetry = out->colorimetry;
    Layer *layer = &layers[i];
    guint cell;

    if (tile.alpha == 0 || !g_ptr_array_find (all_pads, pad, &cell))
      continue;

    layer->info = *gst_gpu_aggregator_get_pad_info (GST_PAD (pad));
    gst_gpu_colorimetry_complete (&layer->info.video.colorimetry, &colorimetry);
    layer->settings = gst_gpu_settings_default;
    layer->settings.framing.crop = tile.crop;
    layer->settings.scale_method = properties.scale_method;
    layer->settings.antialias = properties.antialias;
    layer->settings.add_borders = FALSE;
    layer->settings.premultiply = TRUE;

    const GstGpuPictureSize size = get_picture_size (&tile, frame->visible.w, frame->visible.h,
        get_pixel_shape (&layer->info.video) / get_pixel_shape (out));
    GstGpuInput input = {
      .info = &layer->info,
      .settings = &layer->settings,
      .frame = frame,
      .region = properties.layout == LAYOUT_GRID
          ? gst_gpu_grid_place (&grid, cell, size)
          : gst_gpu_tile_place (&tile, size, properties.zero_size_is_unscaled),
      .blend = { .op = tile.op, .transparency = (float) (1 - tile.alpha) },
    };

    /* A field's rows stay in that field. */
    if (GST_VIDEO_INFO_IS_INTERLACED (out))
      input.region.y = GST_ROUND_DOWN_N (input.region.y, grid.unit_y);
    if (is_on_canvas (&input.region, out) &&
        check_input (GST_ELEMENT (aggregator), pad, &input, &base->out)) {
      if (gst_gpu_buffer_is_interlaced (frame->buffer, &layer->info))
        take_fields (GST_GPU_COMPOSITOR (aggregator), pad, frame, &layer->info, output->buffer);
      add_metas (output, &input, &base->out);
      inputs[scene.n_inputs++] = input;
    }
  }
  return gst_gpu_executor_run_engine (base->executor, &scene, &base->out, output, error);
}

static GstPad *
gst_gpu_compositor_request_new_pad (
    GstElement *element, GstPadTemplate *template, const gchar *name, const GstCaps *caps)
{
  if (gst_child_proxy_get_children_count (GST_CHILD_PROXY (element)) >= MOST_INPUTS) {
    GST_ELEMENT_WARNING (element, CORE, PAD,
        ("A compositor takes at most %d inputs. Feed it from other compositors for more.",
            MOST_INPUTS),
        (NULL));
    return NULL;
  }

  GstPad *pad = GST_ELEMENT_CLASS (gst_gpu_compositor_parent_class)
                    ->request_new_pad (element, template, name, caps);
  if (pad)
    gst_child_proxy_child_added (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  return pad;
}

static void
gst_gpu_compositor_release_pad (GstElement *element, GstPad *pad)
{
  gst_child_proxy_child_removed (GST_CHILD_PROXY (element), G_OBJECT (pad), GST_PAD_NAME (pad));
  GST_ELEMENT_CLASS (gst_gpu_compositor_parent_class)->release_pad (element, pad);
}

static GObject *
get_child_by_index (GstChildProxy *proxy, guint index)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (proxy));
  gpointer pad = g_list_nth_data (GST_ELEMENT (proxy)->sinkpads, index);

  return pad ? gst_object_ref (pad) : NULL;
}

static guint
get_children_count (GstChildProxy *proxy)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (proxy));

  return GST_ELEMENT (proxy)->numsinkpads;
}

static void
child_proxy_init (GstChildProxyInterface *iface)
{
  iface->get_child_by_index = get_child_by_index;
  iface->get_children_count = get_children_count;
}

static void
gst_gpu_compositor_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GST_OBJECT_LOCK (object);
  gst_gpu_settings_set (&GST_GPU_COMPOSITOR (object)->properties, id, value);
  GST_OBJECT_UNLOCK (object);

  if (id == PROPERTY (ignore_inactive_pads))
    gst_aggregator_set_ignore_inactive_pads (GST_AGGREGATOR (object), g_value_get_boolean (value));
  else if (id == PROPERTY (layout) || id == PROPERTY (columns))
    gst_pad_mark_reconfigure (GST_AGGREGATOR (object)->srcpad);
}

static void
gst_gpu_compositor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  gst_gpu_settings_get (&GST_GPU_COMPOSITOR (object)->properties, id, value);
}

#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define INSTALL(field, pspec) \
  g_object_class_install_property (object_class, PROPERTY (field), pspec)

static void
install_properties (GObjectClass *object_class)
{
  static const GEnumValue backgrounds[] = {
    { 0, "A checkerboard", "checker" },
    { 1, "Black", "black" },
    { 2, "White", "white" },
    { 3, "Transparent, or black in a format without alpha", "transparent" },
    { 0 },
  };
  static const GEnumValue layouts[] = {
    { LAYOUT_MANUAL, "As the pads' properties say", "manual" },
    { LAYOUT_GRID, "In equal cells, in the order of the pads' numbers", "grid" },
    { 0 },
  };

  INSTALL (background,
      g_param_spec_enum ("background", "Background", "What shows where no picture does",
          gst_gpu_enum_type ("GstGpuCompositorBackground", backgrounds), 0, FLAGS));
  INSTALL (zero_size_is_unscaled,
      g_param_spec_boolean ("zero-size-is-unscaled", "Zero size is unscaled",
          "Whether a pad's width or height of 0 keeps its own, or else hides it", TRUE, FLAGS));
  INSTALL (ignore_inactive_pads,
      g_param_spec_boolean ("ignore-inactive-pads", "Ignore inactive pads",
          "Do not wait for a live pad that has never had a frame", FALSE, FLAGS));
  INSTALL (layout,
      g_param_spec_enum ("layout", "Layout", "Where the pictures go",
          gst_gpu_enum_type ("GstGpuCompositorLayout", layouts), LAYOUT_MANUAL, FLAGS));
  INSTALL (columns,
      g_param_spec_uint ("columns", "Columns", "The columns of the grid; 0 makes it about square",
          0, MOST_INPUTS, 0, FLAGS));
  INSTALL (scale_method, gst_gpu_settings_new_param_spec ("scale-method", FLAGS));
  INSTALL (antialias, gst_gpu_settings_new_param_spec ("antialias", FLAGS));
}

static void
gst_gpu_compositor_class_init (GstGpuCompositorClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstAggregatorClass *aggregator_class = GST_AGGREGATOR_CLASS (klass);
  GstCaps *caps = gst_caps_truncate (gst_gpu_caps_new_processable (GST_PAD_SRC));

  object_class->set_property = gst_gpu_compositor_set_property;
  object_class->get_property = gst_gpu_compositor_get_property;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU compositor",
      "Filter/Editor/Video/Compositor/Hardware", "Puts several videos on one canvas, on the GPU",
      GST_GPU_AUTHOR);
  gst_gpu_aggregator_add_pad_templates (
      element_class, GST_TYPE_GPU_COMPOSITOR_PAD, gst_caps_ref (caps), caps);

  element_class->request_new_pad = gst_gpu_compositor_request_new_pad;
  element_class->release_pad = gst_gpu_compositor_release_pad;
  aggregator_class->fixate_src_caps = gst_gpu_compositor_fixate_src_caps;
  aggregator_class->negotiated_src_caps = gst_gpu_compositor_negotiated_src_caps;
  GST_VIDEO_AGGREGATOR_CLASS (klass)->update_caps = gst_gpu_compositor_update_caps;
}

static void
gst_gpu_compositor_init (GstGpuCompositor *self)
{
  self->parent.priv->submit = gst_gpu_compositor_submit;
  self->properties = (Properties){
    .zero_size_is_unscaled = TRUE,
    .scale_method = gst_gpu_settings_default.scale_method,
    .antialias = gst_gpu_settings_default.antialias,
  };
}
