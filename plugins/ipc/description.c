/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A description is a serialised GVariant. Each meta in it has a name and a value, and a reader
 * skips those whose names it does not know. */
#include "description.h"

#include "base/meta.h"
#include "interop/ipc-protocol.h"
#include "memory/tensor-meta.h"
#include "memory/type-names.h"

/* The caps; the buffer's three times, two offsets and flags; GstGpuFrameTimes; and the metas. */
#define DESCRIPTION "(stttttuttxa(sv))"

#define SENT_FLAGS (~(guint) (GST_MINI_OBJECT_FLAG_LAST - 1) & ~(guint) GST_BUFFER_FLAG_TAG_MEMORY)

#define CROP "(uuuu)"
#define REGION "(ayiiuuuuas)"
#define TENSOR "(uudddd)"
#define TIMESTAMP "(stt)"
#define TIME_CODE "(uuuuuuuu)"

static GVariant *
take_text (gchar *text)
{
  GVariant *value = g_variant_new_take_string (g_utf8_make_valid (text, -1));

  g_free (text);
  return value;
}

static GVariant *
write_region (const GstVideoRegionOfInterestMeta *region)
{
  GVariantBuilder params;

  g_variant_builder_init (&params, G_VARIANT_TYPE_STRING_ARRAY);
  for (const GList *link = region->params; link; link = link->next)
    g_variant_builder_add_value (&params, take_text (gst_structure_to_string (link->data)));
  return g_variant_new ("(^ayiiuuuuas)",
      region->roi_type ? g_quark_to_string (region->roi_type) : "", region->id, region->parent_id,
      region->x, region->y, region->w, region->h, &params);
}

static void
add (GVariantBuilder *metas, const gchar *name, GVariant *value)
{
  g_variant_builder_add (metas, "(sv)", name, value);
}

/* GStreamer cannot serialise its analytics meta, so the detections go as regions of interest. */
static gboolean
write_detections (GVariantBuilder *metas, GstMeta *meta, GstBuffer *buffer, GError **error)
{
  g_autoptr (GstBuffer) alone = gst_buffer_new ();
  g_autoptr (GArray) detections = g_array_new (FALSE, FALSE, sizeof (GstGpuDetection));

  gst_gpu_analytics_copy (alone, meta, buffer);
  if (!gst_gpu_buffer_list_detections (alone, detections, error))
    return FALSE;

  for (guint i = 0; i < detections->len; i++) {
    const GstGpuDetection *found = &g_array_index (detections, GstGpuDetection, i);
    const GstVideoRectangle box = found->box;
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta (
        alone, found->label, box.x, box.y, box.w, box.h);
    GstStructure *details =
        gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, found->confidence, NULL);

    if (found->has_track)
      gst_structure_set (details, "track", G_TYPE_UINT64, found->track, NULL);
    gst_video_region_of_interest_meta_add_param (region, details);
    add (metas, "region", write_region (region));
  }
  return TRUE;
}

static void
write_meta (GVariantBuilder *metas, GstMeta *meta, GstBuffer *buffer)
{
  const GType api = meta->info->api;

  if (api == GST_VIDEO_CROP_META_API_TYPE) {
    const GstVideoCropMeta *crop = (GstVideoCropMeta *) meta;

    add (metas, "crop", g_variant_new (CROP, crop->x, crop->y, crop->width, crop->height));
  } else if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    add (metas, "region", write_region ((GstVideoRegionOfInterestMeta *) meta));
  } else if (meta == (GstMeta *) gst_gpu_buffer_get_tensor_meta (buffer)) {
    const GstGpuTensorMeta *tensor = (GstGpuTensorMeta *) meta;

    add (metas, "tensor",
        g_variant_new (TENSOR, tensor->width, tensor->height, tensor->scale_x, tensor->scale_y,
            tensor->offset_x, tensor->offset_y));
  } else if (api == GST_REFERENCE_TIMESTAMP_META_API_TYPE) {
    const GstReferenceTimestampMeta *stamp = (GstReferenceTimestampMeta *) meta;

    add (metas, "timestamp",
        g_variant_new ("(@stt)", take_text (gst_caps_to_string (stamp->reference)),
            stamp->timestamp, stamp->duration));
  } else if (api == GST_VIDEO_TIME_CODE_META_API_TYPE) {
    const GstVideoTimeCode *code = &((GstVideoTimeCodeMeta *) meta)->tc;

    add (metas, "time-code",
        g_variant_new (TIME_CODE, code->config.fps_n, code->config.fps_d, code->config.flags,
            code->hours, code->minutes, code->seconds, code->frames, code->field_count));
  } else if (gst_meta_info_is_custom (meta->info)) {
    GstCustomMeta *custom = (GstCustomMeta *) meta;

    add (metas, "custom",
        take_text (gst_structure_to_string (gst_custom_meta_get_structure (custom))));
  }
}

GBytes *
gst_gpu_description_write (
    GstBuffer *buffer, const gchar *caps, const GstGpuFrameTimes *times, GError **error)
{
  g_autoptr (GVariantBuilder) metas = g_variant_builder_new (G_VARIANT_TYPE ("a(sv)"));
  gpointer state = NULL;

  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (buffer, &state));) {
    if (!gst_gpu_meta_is_analytics (meta))
      write_meta (metas, meta, buffer);
    else if (!write_detections (metas, meta, buffer, error))
      return NULL;
  }

  g_autoptr (GVariant) description = g_variant_ref_sink (
      g_variant_new (DESCRIPTION, caps, buffer->pts, buffer->dts, buffer->duration, buffer->offset,
          buffer->offset_end, GST_BUFFER_FLAGS (buffer) & SENT_FLAGS, times->running_time,
          times->stream_time, times->sent, metas));
  if (g_variant_get_size (description) <= GST_GPU_IPC_LARGEST_DESCRIPTION)
    return g_variant_get_data_as_bytes (description);

  gst_gpu_fail (error, GST_GPU_ERROR_BAD_FRAME,
      "A frame's caps and metas take %" G_GSIZE_FORMAT " bytes, but the limit is %" G_GSIZE_FORMAT
      ".",
      g_variant_get_size (description), GST_GPU_IPC_LARGEST_DESCRIPTION);
  return NULL;
}

static GstStructure *
read_structure (const gchar *text)
{
  g_autofree gchar *known = gst_gpu_replace_unknown_types (text);

  return gst_structure_from_string (known, NULL);
}

/* Each of these returns FALSE if the value makes no sense. */

static gboolean
read_crop (GVariant *value, GstBuffer *buffer)
{
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  g_variant_get (value, CROP, &crop->x, &crop->y, &crop->width, &crop->height);
  return TRUE;
}

static gboolean
read_region (GVariant *value, GstBuffer *buffer)
{
  GstVideoRegionOfInterestMeta *region =
      gst_buffer_add_video_region_of_interest_meta_id (buffer, 0, 0, 0, 0, 0);
  g_autoptr (GVariantIter) params = NULL;
  const gchar *text;

  g_variant_get (value, "(^&ayiiuuuuas)", &text, &region->id, &region->parent_id, &region->x,
      &region->y, &region->w, &region->h, &params);
  region->roi_type = *text ? g_quark_from_string (text) : 0;

  /* A structure with a pointer or an object in it has no text that can be read back. */
  while (g_variant_iter_next (params, "&s", &text)) {
    GstStructure *param = read_structure (text);

    if (param)
      gst_video_region_of_interest_meta_add_param (region, param);
  }
  return TRUE;
}

static gboolean
read_tensor (GVariant *value, GstBuffer *buffer)
{
  GstGpuTensorMeta tensor = { .width = 0 };

  g_variant_get (value, TENSOR, &tensor.width, &tensor.height, &tensor.scale_x, &tensor.scale_y,
      &tensor.offset_x, &tensor.offset_y);
  gst_gpu_buffer_set_tensor_meta (buffer, &tensor);
  return TRUE;
}

static gboolean
read_timestamp (GVariant *value, GstBuffer *buffer)
{
  GstClockTime timestamp, duration;
  const gchar *text;

  g_variant_get (value, "(&stt)", &text, &timestamp, &duration);
  g_autofree gchar *known = gst_gpu_replace_unknown_types (text);
  g_autoptr (GstCaps) reference = gst_caps_from_string (known);
  return reference && GST_CLOCK_TIME_IS_VALID (timestamp) &&
      gst_buffer_add_reference_timestamp_meta (buffer, reference, timestamp, duration);
}

static gboolean
read_time_code (GVariant *value, GstBuffer *buffer)
{
  GstVideoTimeCode code = GST_VIDEO_TIME_CODE_INIT;

  g_variant_get (value, TIME_CODE, &code.config.fps_n, &code.config.fps_d, &code.config.flags,
      &code.hours, &code.minutes, &code.seconds, &code.frames, &code.field_count);
  if (gst_video_time_code_is_valid (&code))
    gst_buffer_add_video_time_code_meta (buffer, &code);
  return TRUE;
}

/* A custom meta arrives only in a process that has registered it. */
static gboolean
read_custom (GVariant *value, GstBuffer *buffer)
{
  g_autoptr (GstStructure) fields = read_structure (g_variant_get_string (value, NULL));
  const GstMetaInfo *info = fields ? gst_meta_get_info (gst_structure_get_name (fields)) : NULL;

  if (info && gst_meta_info_is_custom (info)) {
    GstCustomMeta *meta = gst_buffer_add_custom_meta (buffer, gst_structure_get_name (fields));

    for (gint i = 0; i < gst_structure_n_fields (fields); i++) {
      const gchar *field = gst_structure_nth_field_name (fields, i);

      gst_structure_set_value (
          gst_custom_meta_get_structure (meta), field, gst_structure_get_value (fields, field));
    }
  }
  return TRUE;
}

static gboolean
read_meta (const gchar *name, GVariant *value, GstBuffer *buffer, GError **error)
{
  static const struct {
    const gchar *name, *type;
    gboolean (*read) (GVariant *value, GstBuffer *buffer);
  } kinds[] = {
    { "crop", CROP, read_crop },
    { "region", REGION, read_region },
    { "tensor", TENSOR, read_tensor },
    { "timestamp", TIMESTAMP, read_timestamp },
    { "time-code", TIME_CODE, read_time_code },
    { "custom", "s", read_custom },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++) {
    if (g_str_equal (name, kinds[i].name) &&
        !(g_str_equal (g_variant_get_type_string (value), kinds[i].type) &&
            kinds[i].read (value, buffer)))
      return gst_gpu_fail (error, GST_GPU_ERROR_READ, "A frame's %s meta is damaged.", name);
  }
  return TRUE;
}

gchar *
gst_gpu_description_read (
    GBytes *description, GstBuffer *buffer, GstGpuFrameTimes *times, GError **error)
{
  g_autoptr (GVariant) whole = g_variant_ref_sink (
      g_variant_new_from_bytes (G_VARIANT_TYPE (DESCRIPTION), description, FALSE));
  g_autoptr (GVariantIter) metas = NULL;
  g_autofree gchar *caps = NULL;
  const gchar *name;
  guint flags;

  if (!g_variant_is_normal_form (whole)) {
    gst_gpu_fail (error, GST_GPU_ERROR_READ, "A frame's description is damaged.");
    return NULL;
  }

  g_variant_get (whole, DESCRIPTION, &caps, &buffer->pts, &buffer->dts, &buffer->duration,
      &buffer->offset, &buffer->offset_end, &flags, &times->running_time, &times->stream_time,
      &times->sent, &metas);
  GST_BUFFER_FLAG_SET (buffer, flags & SENT_FLAGS);
  for (GVariant *next; g_variant_iter_next (metas, "(&sv)", &name, &next);) {
    g_autoptr (GVariant) value = next;

    if (!read_meta (name, value, buffer, error))
      return NULL;
  }
  return g_steal_pointer (&caps);
}
