/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/caps.h"

#include "memory/allocator.h"
#include "memory/layout.h"
#include "process/formats/format.h"

static GstStructure *
picture_new (const gchar *media_type, const GPtrArray *formats)
{
  GstStructure *structure = gst_structure_new_empty (media_type);
  GValue list = G_VALUE_INIT;

  gst_value_list_init (&list, formats->len);
  for (guint i = 0; i < formats->len; i++) {
    GValue name = G_VALUE_INIT;

    /* Each caps query copies these lists several times, and an interned string needs no copy. */
    g_value_set_interned_string (
        g_value_init (&name, G_TYPE_STRING), g_intern_string (formats->pdata[i]));
    gst_value_list_append_and_take_value (&list, &name);
  }
  gst_structure_take_value (structure, "format", &list);
  gst_structure_set (structure, "width", GST_TYPE_INT_RANGE, 1, GST_GPU_MAX_SIDE, "height",
      GST_TYPE_INT_RANGE, 1, GST_GPU_MAX_SIDE, "framerate", GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT,
      1, NULL);
  return structure;
}

static GstStructure *
linear_video_new (void)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  guint n_formats;
  const GstVideoFormat *formats = gst_video_formats_raw (&n_formats);

  for (guint i = 0; i < n_formats; i++) {
    const GstVideoFormatInfo *format = gst_video_format_get_info (formats[i]);

    if (!GST_VIDEO_FORMAT_INFO_IS_TILED (format))
      g_ptr_array_add (names, (gpointer) format->name);
  }
  return picture_new ("video/x-raw", names);
}

static GstStructure *
bayer_new (void)
{
  static const gchar *const orders[] = { "bggr", "rggb", "grbg", "gbrg" };
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);

  for (gsize i = 0; i < G_N_ELEMENTS (orders); i++) {
    g_ptr_array_add (names, g_strdup (orders[i]));
    for (int depth = 10; depth <= 16; depth += 2) {
      g_ptr_array_add (names, g_strdup_printf ("%s%dle", orders[i], depth));
      g_ptr_array_add (names, g_strdup_printf ("%s%dbe", orders[i], depth));
    }
  }
  return picture_new ("video/x-bayer", names);
}

/* Changes @video to single fields. Caps have those last, as few want them. */
static GstStructure *
as_fields (GstStructure *video)
{
  gst_structure_set (video, "interlace-mode", G_TYPE_STRING, "alternate", NULL);
  return video;
}

static GstStructure *
tensor_new (void)
{
  return gst_structure_new (
      "other/tensors", "format", G_TYPE_STRING, "static", "num_tensors", G_TYPE_INT, 1, NULL);
}

GstCaps *
gst_gpu_caps_new_tensor (void)
{
  g_autoptr (GstCaps) caps = gst_caps_new_full (tensor_new (), NULL);

  return gst_gpu_caps_move (caps, GST_GPU_CAPS_GPU, NULL);
}

GstCaps *
gst_gpu_caps_new_transferable (GstGpuCapsMemory memory)
{
  g_autoptr (GstCaps) caps = gst_caps_new_full (
      linear_video_new (), bayer_new (), tensor_new (), as_fields (linear_video_new ()), NULL);

  return gst_gpu_caps_move (caps, memory, NULL);
}

GstCaps *
gst_gpu_caps_new_processable (GstPadDirection side)
{
  g_autoptr (GPtrArray) all = g_ptr_array_new ();
  g_autoptr (GPtrArray) preferred = g_ptr_array_new ();
  g_autoptr (GPtrArray) others = g_ptr_array_new ();
  g_autoptr (GstCaps) caps = NULL;

  /* A source that can give any format lists ARGB64 before RGBA64_LE. Programs count on getting the
   * second, so the first is in a later entry. */
  for (const GstGpuFormat *format = gst_gpu_formats (); format->name; format++) {
    const GstVideoFormat known = gst_video_format_from_string (format->name);

    if (known != GST_VIDEO_FORMAT_UNKNOWN) {
      g_ptr_array_add (all, (gpointer) format->name);
      g_ptr_array_add (
          known == GST_VIDEO_FORMAT_ARGB64 ? others : preferred, (gpointer) format->name);
    }
  }

  if (side == GST_PAD_SINK)
    caps = gst_caps_new_full (picture_new ("video/x-raw", preferred),
        picture_new ("video/x-raw", others), bayer_new (), NULL);
  else
    caps = gst_caps_new_full (picture_new ("video/x-raw", all), NULL);
  gst_caps_append_structure (caps, as_fields (picture_new ("video/x-raw", all)));
  return gst_gpu_caps_move (caps, GST_GPU_CAPS_GPU, NULL);
}

void
gst_gpu_add_pad_template (GstElementClass *klass, GstPadDirection side, GstCaps *caps)
{
  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (klass,
      gst_pad_template_new (side == GST_PAD_SINK ? "sink" : "src", side, GST_PAD_ALWAYS, caps));
  gst_caps_unref (caps);
}

void
gst_gpu_add_pad_templates (GstElementClass *klass, GstCaps *sink, GstCaps *src)
{
  gst_gpu_add_pad_template (klass, GST_PAD_SINK, sink);
  gst_gpu_add_pad_template (klass, GST_PAD_SRC, src);
}

static gboolean
names_a_memory (const GstCapsFeatures *features)
{
  for (guint i = 0; i < gst_caps_features_get_size (features); i++) {
    if (g_str_has_prefix (gst_caps_features_get_nth (features, i), "memory:"))
      return TRUE;
  }
  return FALSE;
}

/* Copies entry @index, less a field that only its own memory has. */
static GstStructure *
copy_entry (const GstCaps *caps, guint index)
{
  GstStructure *structure = gst_structure_copy (gst_caps_get_structure (caps, index));
  const GstGpuInterop *interop = gst_gpu_interop_for_features (gst_caps_get_features (caps, index));

  if (interop && interop->field)
    gst_structure_remove_field (structure, interop->field);
  return structure;
}

/* Takes over @structure. @memory is a caps feature, or NULL for the host. */
static GstCaps *
merge_entry (GstCaps *result, GstStructure *structure, const gchar *memory, gboolean is_field)
{
  GstCapsFeatures *features = memory ? gst_caps_features_new_single (memory) : NULL;

  if (is_field && features)
    gst_caps_features_add (features, GST_CAPS_FEATURE_FORMAT_INTERLACED);
  else if (is_field)
    features = gst_caps_features_new_single (GST_CAPS_FEATURE_FORMAT_INTERLACED);
  return gst_caps_merge_structure_full (result, structure, features);
}

static gboolean
is_video (const GstCaps *caps, guint index)
{
  return gst_structure_has_name (gst_caps_get_structure (caps, index), "video/x-raw");
}

static gboolean
is_field (const GstCaps *caps, guint index)
{
  const gchar *mode =
      gst_structure_get_string (gst_caps_get_structure (caps, index), "interlace-mode");
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return is_video (caps, index) &&
      (g_strcmp0 (mode, "alternate") == 0 ||
          (!gst_caps_features_is_any (features) &&
              gst_caps_features_contains (features, GST_CAPS_FEATURE_FORMAT_INTERLACED)));
}

/* Of the other caps features, only the one that marks single fields is kept. */
static GstCaps *
merge_in_memory (GstCaps *result, const GstCaps *caps, const gchar *memory)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const gboolean is_any = gst_caps_features_is_any (gst_caps_get_features (caps, i));

    if (!is_field (caps, i))
      result = merge_entry (result, copy_entry (caps, i), memory, FALSE);
    if (is_field (caps, i) || (is_video (caps, i) && is_any))
      result = merge_entry (result, copy_entry (caps, i), memory, TRUE);
  }
  return result;
}

GstCaps *
gst_gpu_caps_move_to (const GstCaps *caps, const GstGpuInterop *interop)
{
  GstCaps *moved = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (!is_video (caps, i) || is_field (caps, i))
      continue;

    GstStructure *structure = copy_entry (caps, i);
    if (interop->field)
      gst_structure_set (structure, interop->field, G_TYPE_STRING, interop->field_value, NULL);
    moved = merge_entry (moved, structure, interop->feature, FALSE);
  }
  return moved;
}

GstCaps *
gst_gpu_caps_move (const GstCaps *caps, GstGpuCapsMemory memory, GstCaps *filter)
{
  GstCaps *moved = gst_caps_is_any (caps) ? gst_caps_new_any () : gst_caps_new_empty ();

  if (memory & GST_GPU_CAPS_GPU)
    moved = merge_in_memory (moved, caps, GST_CAPS_FEATURE_MEMORY_GPU);
  if (memory & GST_GPU_CAPS_HOST)
    moved = merge_in_memory (moved, caps, NULL);
  if (memory & GST_GPU_CAPS_INTEROP) {
    GST_GPU_FOREACH_INTEROP (interop)
      moved = gst_caps_merge (moved, gst_gpu_caps_move_to (caps, interop));
  }
  return gst_gpu_caps_filter (moved, filter);
}

static const gchar *
get_feature (GstGpuCapsMemory memory)
{
  return memory == GST_GPU_CAPS_GPU ? GST_CAPS_FEATURE_MEMORY_GPU
                                    : GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY;
}

GstCaps *
gst_gpu_caps_add_overlays (GstCaps *caps, GstGpuCapsMemory memory)
{
  g_autoptr (GstCapsFeatures) plain = gst_caps_features_new_single (get_feature (memory));

  for (guint i = 0, count = gst_caps_get_size (caps); i < count; i++) {
    if (is_video (caps, i) && gst_caps_features_is_equal (gst_caps_get_features (caps, i), plain))
      gst_caps_append_structure_full (caps, copy_entry (caps, i),
          gst_caps_features_new (
              get_feature (memory), GST_CAPS_FEATURE_META_GST_VIDEO_OVERLAY_COMPOSITION, NULL));
  }
  return caps;
}

/* @memory is a caps feature. */
static GstCaps *
select_in_memory (const GstCaps *caps, const gchar *memory)
{
  GstCaps *part = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GstCapsFeatures *features = gst_caps_get_features (caps, i);

    if (gst_caps_features_is_any (features) || !names_a_memory (features)
            ? g_str_equal (memory, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)
            : gst_caps_features_contains (features, memory))
      gst_caps_append (part, gst_caps_copy_nth (caps, i));
  }
  return part;
}

GstCaps *
gst_gpu_caps_select (const GstCaps *caps, GstGpuCapsMemory memory)
{
  return select_in_memory (caps, get_feature (memory));
}

GstCaps *
gst_gpu_caps_select_of (const GstCaps *caps, const GstGpuInterop *interop)
{
  return select_in_memory (caps, interop->feature);
}

GstCaps *
gst_gpu_caps_filter (GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) owned = caps;

  return filter ? gst_caps_intersect_full (filter, owned, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&owned);
}

gboolean
gst_gpu_caps_are_on_gpu (const GstCaps *caps)
{
  return gst_caps_get_size (caps) > 0 &&
      gst_caps_features_contains (gst_caps_get_features (caps, 0), GST_CAPS_FEATURE_MEMORY_GPU);
}
