/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuoverlay
 *
 * Draws on frames that are on the GPU: the text and subtitles that elements upstream attach, and
 * labelled boxes for regions of interest and detections. It can also hide those regions.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! clockoverlay ! gpuupload ! gpuoverlay ! gpudownload ! autovideosink
 * ]|
 */
#include <math.h>

#include "base/caps.h"
#include "base/filter-private.h"
#include "base/meta.h"
#include "bitmaps.h"
#include "elements.h"

#define OPAQUE 0xff000000

typedef enum {
  REDACT_PIXELATE,
  REDACT_BLUR,
  REDACT_FILL,
} RedactMethod;

typedef struct {
  gboolean boxes, labels;
  guint line_width, color;
  RedactMethod redact_method;
  gchar *font_desc, *redact;
} Properties;

#define PROPERTY(field) (offsetof (Properties, field) + 1)

G_DECLARE_FINAL_TYPE (GstGpuOverlay, gst_gpu_overlay, GST, GPU_OVERLAY, GstGpuFilter)

struct _GstGpuOverlay {
  GstGpuFilter parent;

  Properties properties; /* under the object lock */

  /* Under the stream lock. */
  GstGpuBitmaps *bitmaps;
  GArray *primitives;
};

G_DEFINE_TYPE (GstGpuOverlay, gst_gpu_overlay, GST_TYPE_GPU_FILTER)
GST_ELEMENT_REGISTER_DEFINE (gpuoverlay, "gpuoverlay", GST_RANK_NONE, gst_gpu_overlay_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_overlay_parent_class)

static void
properties_clear (Properties *properties)
{
  g_free (properties->font_desc);
  g_free (properties->redact);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Properties, properties_clear)

static Properties
read_properties (GstGpuOverlay *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  Properties properties = self->properties;

  properties.font_desc = g_strdup (properties.font_desc);
  properties.redact = g_strdup (properties.redact);
  return properties;
}

static void
add (GstGpuOverlay *self, GstGpuPrimitive primitive)
{
  g_array_append_val (self->primitives, primitive);
}

static void
add_redactions (GstGpuOverlay *self, const Properties *properties, const GArray *detections)
{
  static const GpuPaint paints[] = { [REDACT_PIXELATE] = GPU_PAINT_MOSAIC,
    [REDACT_BLUR] = GPU_PAINT_BLUR,
    [REDACT_FILL] = GPU_PAINT_COLOUR };

  for (guint i = 0; i < detections->len; i++) {
    const GstGpuDetection *detection = &g_array_index (detections, GstGpuDetection, i);

    if (properties->redact && gst_gpu_detection_is_listed (detection, properties->redact))
      add (self,
          (GstGpuPrimitive){
              .paint = paints[properties->redact_method],
              .rectangle = detection->box,
              .colour = OPAQUE | properties->color,
              .hides = TRUE,
          });
  }
}

/* A bright colour whose hue depends only on the label. */
static guint32
choose_colour (const gchar *label)
{
  const double hue = 6 * fmod (g_str_hash (label) * 0.618033988749895, 1);
  guint32 colour = OPAQUE;

  for (int c = 0; c < 3; c++) {
    const double level = fabs (fmod (hue + 2 * c, 6) - 3) - 1;

    colour |= (guint32) (48 + 207 * CLAMP (level, 0, 1)) << 8 * c;
  }
  return colour;
}

static gboolean
is_dark (guint32 colour)
{
  return 0.3 * (colour >> 16 & 0xff) + 0.59 * (colour >> 8 & 0xff) + 0.11 * (colour & 0xff) < 128;
}

/* The name, the confidence and the track are bitmaps of their own, so that a change in one of them
 * sets and uploads no new text. The label stands on the box, and moves to stay within @visible. */
static void
add_label (GstGpuOverlay *self, const GstGpuDetection *detection, guint32 colour,
    const GstVideoRectangle *visible)
{
  g_autofree gchar *confidence =
      detection->confidence >= 0 ? g_strdup_printf ("%.0f%%", 100 * detection->confidence) : NULL;
  g_autofree gchar *track =
      detection->has_track ? g_strdup_printf ("#%" G_GUINT64_FORMAT, detection->track) : NULL;
  const gchar *const texts[] = { detection->label, confidence, track };
  const GstGpuBitmap *parts[G_N_ELEMENTS (texts)];
  GstVideoRectangle plate = { 0 };
  gint n_parts = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++) {
    const GstGpuBitmap *part = texts[i] && *texts[i]
        ? gst_gpu_bitmaps_get_text (self->bitmaps, texts[i], is_dark (colour))
        : NULL;

    if (part) {
      plate.w += part->width;
      plate.h = MAX (plate.h, part->height);
      parts[n_parts++] = part;
    }
  }
  if (n_parts == 0)
    return;

  const gint space = plate.h / 4;
  plate.w += (n_parts + 1) * space;
  plate.x = MAX (MIN (detection->box.x, visible->x + visible->w - plate.w), visible->x);
  plate.y = MAX (detection->box.y, visible->y + plate.h) - plate.h;
  add (self, (GstGpuPrimitive){ .rectangle = plate, .colour = colour });

  for (gint i = 0, x = plate.x + space; i < n_parts; x += parts[i++]->width + space)
    add (self,
        (GstGpuPrimitive){
            .paint = GPU_PAINT_BITMAP,
            .rectangle = { x, plate.y + (plate.h - parts[i]->height) / 2, parts[i]->width,
                parts[i]->height },
            .colour = OPAQUE,
            .bitmap = parts[i]->pixels,
        });
}

static gboolean
shows (const GstVideoRectangle *box, const GstVideoRectangle *visible)
{
  return box->w > 0 && box->h > 0 && box->x < visible->x + visible->w &&
      box->y < visible->y + visible->h && (gint64) box->x + box->w > visible->x &&
      (gint64) box->y + box->h > visible->y;
}

/* Adds the outlines, or else the labels. */
static void
add_detections (GstGpuOverlay *self, const Properties *properties, const GArray *detections,
    const GstVideoRectangle *visible, gboolean are_labels)
{
  for (guint i = 0; i < detections->len; i++) {
    const GstGpuDetection *detection = &g_array_index (detections, GstGpuDetection, i);
    const guint32 colour = properties->color ? properties->color : choose_colour (detection->label);

    if (!shows (&detection->box, visible))
      continue;
    if (are_labels)
      add_label (self, detection, colour, visible);
    else
      add (self,
          (GstGpuPrimitive){
              .rectangle = detection->box,
              .line_width = (gint) properties->line_width,
              .colour = colour,
          });
  }
}

static void
add_composition (
    GstGpuOverlay *self, GstVideoOverlayComposition *composition, const GstVideoRectangle *visible)
{
  for (guint i = 0; i < gst_video_overlay_composition_n_rectangles (composition); i++) {
    GstVideoOverlayRectangle *rectangle =
        gst_video_overlay_composition_get_rectangle (composition, i);
    const guint32 alpha =
        (guint32) lroundf (255 * gst_video_overlay_rectangle_get_global_alpha (rectangle));
    GstVideoRectangle place;

    gst_video_overlay_rectangle_get_render_rectangle (
        rectangle, &place.x, &place.y, (guint *) &place.w, (guint *) &place.h);

    const GstGpuBitmap *bitmap =
        shows (&place, visible) ? gst_gpu_bitmaps_get_overlay (self->bitmaps, rectangle) : NULL;
    if (bitmap)
      add (self,
          (GstGpuPrimitive){ .paint = GPU_PAINT_BITMAP,
              .rectangle = place,
              .colour = alpha << 24,
              .bitmap = bitmap->pixels });
  }
}

static gboolean
list_primitives (GstGpuOverlay *self, const GstGpuFrame *frame, GError **error)
{
  g_auto (Properties) properties = read_properties (self);
  g_autoptr (GArray) detections = g_array_new (FALSE, FALSE, sizeof (GstGpuDetection));
  const gboolean must_hide = properties.redact && *properties.redact;
  gpointer state = NULL;

  if (!gst_gpu_buffer_list_detections (frame->buffer, detections, must_hide ? error : NULL) &&
      must_hide)
    return FALSE;

  gst_gpu_bitmaps_begin_frame (self->bitmaps, properties.font_desc, frame->visible.h);
  g_array_set_size (self->primitives, 0);
  add_redactions (self, &properties, detections);
  if (properties.boxes && properties.line_width > 0)
    add_detections (self, &properties, detections, &frame->visible, FALSE);
  if (properties.labels)
    add_detections (self, &properties, detections, &frame->visible, TRUE);
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered (
                           frame->buffer, &state, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE));)
    add_composition (self, ((GstVideoOverlayCompositionMeta *) meta)->overlay, &frame->visible);
  return TRUE;
}

static gboolean
remove_composition (GstBuffer *buffer, GstMeta **meta, gpointer unused)
{
  if ((*meta)->info->api == GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

static GstBuffer *
gst_gpu_overlay_submit (GstGpuFilter *filter, GstGpuFrame *frame, GError **error)
{
  GstGpuOverlay *self = GST_GPU_OVERLAY (filter);
  const GstGpuFilterPrivate *base = filter->priv;
  g_auto (GstGpuFrame) output = { NULL };

  if (!list_primitives (self, frame, error))
    return NULL;
  if (self->primitives->len == 0) {
    gst_gpu_executor_note (
        base->executor, "The frame passes through, because there is nothing to draw.");
    return gst_buffer_ref (frame->buffer);
  }

  const GstGpuScene scene = {
    .primitives = (GstGpuPrimitive *) self->primitives->data,
    .n_primitives = self->primitives->len,
  };
  if (!gst_gpu_executor_follow (base->executor, frame, error) ||
      !gst_gpu_filter_take_frame (filter, &output, error) ||
      !gst_gpu_executor_run_engine (base->executor, &scene, &base->out, &output, error) ||
      !gst_gpu_filter_commit (filter, &output, error))
    return NULL;

  /* Downstream must not draw them again. */
  gst_buffer_foreach_meta (output.buffer, remove_composition, NULL);
  return g_steal_pointer (&output.buffer);
}

static gboolean
gst_gpu_overlay_start (GstBaseTransform *trans)
{
  GST_GPU_OVERLAY (trans)->bitmaps = gst_gpu_bitmaps_new (GST_ELEMENT (trans));
  return PARENT_CLASS->start (trans);
}

static gboolean
gst_gpu_overlay_stop (GstBaseTransform *trans)
{
  g_clear_pointer (&GST_GPU_OVERLAY (trans)->bitmaps, gst_gpu_bitmaps_free);
  return PARENT_CLASS->stop (trans);
}

/* An element such as clockoverlay takes frames on the GPU only if the next one has that feature. */
static GstCaps *
gst_gpu_overlay_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  GstCaps *other = gst_gpu_caps_move (caps, GST_GPU_CAPS_GPU, NULL);

  return gst_gpu_caps_filter (
      direction == GST_PAD_SRC ? gst_gpu_caps_add_overlays (other, GST_GPU_CAPS_GPU) : other,
      filter);
}

static gboolean
gst_gpu_overlay_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  const GstGpuFilterPrivate *base = GST_GPU_FILTER (trans)->priv;
  g_autoptr (GError) error = NULL;

  return PARENT_CLASS->set_caps (trans, in_caps, out_caps) &&
      (gst_gpu_plan_check (&base->in, &base->out, &error) ||
          gst_gpu_executor_fail (base->executor, error));
}

static gboolean
gst_gpu_overlay_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  return gst_gpu_query_asks_for_overlays (query) || PARENT_CLASS->query (trans, direction, query);
}

static gboolean
gst_gpu_overlay_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  GstGpuAllocation allocation = gst_gpu_filter_get_in_place_allocation (GST_GPU_FILTER (trans));

  allocation.overlay_meta = TRUE;
  return gst_gpu_executor_propose_allocation (
      GST_GPU_FILTER (trans)->priv->executor, trans->sinkpad, &allocation, query);
}

static void
gst_gpu_overlay_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  Properties *properties = &GST_GPU_OVERLAY (object)->properties;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  if (G_VALUE_HOLDS_STRING (value)) {
    g_free (G_STRUCT_MEMBER (gchar *, properties, id - 1));
    G_STRUCT_MEMBER (gchar *, properties, id - 1) = g_value_dup_string (value);
  } else {
    gst_gpu_settings_set (properties, id, value);
  }
}

static void
gst_gpu_overlay_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const Properties *properties = &GST_GPU_OVERLAY (object)->properties;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  if (G_VALUE_HOLDS_STRING (value))
    g_value_set_string (value, G_STRUCT_MEMBER (gchar *, properties, id - 1));
  else
    gst_gpu_settings_get (properties, id, value);
}

static void
gst_gpu_overlay_finalize (GObject *object)
{
  properties_clear (&GST_GPU_OVERLAY (object)->properties);
  g_array_unref (GST_GPU_OVERLAY (object)->primitives);

  G_OBJECT_CLASS (gst_gpu_overlay_parent_class)->finalize (object);
}

#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)
#define INSTALL(field, pspec) \
  g_object_class_install_property (object_class, PROPERTY (field), pspec)

static void
gst_gpu_overlay_class_init (GstGpuOverlayClass *klass)
{
  static const GEnumValue methods[] = {
    { REDACT_PIXELATE, "A few cells, each of its mean colour", "pixelate" },
    { REDACT_BLUR, "A smooth blend of a few mean colours", "blur" },
    { REDACT_FILL, "The property color, or black", "fill" },
    { 0 },
  };
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);
  GstCaps *caps = gst_caps_truncate (gst_gpu_caps_new_processable (GST_PAD_SRC));

  object_class->set_property = gst_gpu_overlay_set_property;
  object_class->get_property = gst_gpu_overlay_get_property;
  object_class->finalize = gst_gpu_overlay_finalize;

  INSTALL (boxes,
      g_param_spec_boolean (
          "boxes", "Boxes", "Outline regions of interest and detections", TRUE, FLAGS));
  INSTALL (labels,
      g_param_spec_boolean (
          "labels", "Labels", "Write their names, confidences and track numbers", TRUE, FLAGS));
  INSTALL (line_width,
      g_param_spec_uint ("line-width", "Line width",
          "The width of an outline, which lies inside its box", 0, GST_GPU_MAX_SIDE, 2, FLAGS));
  INSTALL (color,
      g_param_spec_uint ("color", "Colour",
          "The colour of boxes as 0xAARRGGBB; 0 gives each label its own", 0, G_MAXUINT32, 0,
          FLAGS));
  INSTALL (font_desc,
      g_param_spec_string ("font-desc", "Font",
          "Pango's description of the labels' font, such as \"Sans Bold 14\"", "", FLAGS));
  INSTALL (redact,
      g_param_spec_string ("redact", "Redact",
          "The labels whose regions are hidden, between commas, or * for all", NULL, FLAGS));
  INSTALL (redact_method,
      g_param_spec_enum ("redact-method", "Redact method", "What replaces a hidden region",
          gst_gpu_enum_type ("GstGpuRedactMethod", methods), REDACT_PIXELATE, FLAGS));

  gst_element_class_set_static_metadata (element_class, "GPU overlay",
      "Filter/Editor/Video/Overlay/Hardware",
      "Draws text and labelled boxes on the GPU, and hides regions", GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (
      element_class, gst_gpu_caps_add_overlays (gst_caps_copy (caps), GST_GPU_CAPS_GPU), caps);

  trans_class->start = gst_gpu_overlay_start;
  trans_class->stop = gst_gpu_overlay_stop;
  trans_class->transform_caps = gst_gpu_overlay_transform_caps;
  trans_class->set_caps = gst_gpu_overlay_set_caps;
  trans_class->query = gst_gpu_overlay_query;
  trans_class->propose_allocation = gst_gpu_overlay_propose_allocation;
}

static void
gst_gpu_overlay_init (GstGpuOverlay *self)
{
  self->parent.priv->submit = gst_gpu_overlay_submit;
  self->properties =
      (Properties){ .boxes = TRUE, .labels = TRUE, .line_width = 2, .font_desc = g_strdup ("") };
  self->primitives = g_array_new (FALSE, FALSE, sizeof (GstGpuPrimitive));
}
