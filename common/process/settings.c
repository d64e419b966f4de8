/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/settings.h"

#include <math.h>

#include "process/parsers/file.h"
#include "process/stages/stage.h"

#define LIVE (G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS)

/* A property's id is one more than the offset of its field. */
#define ID(field) ((guint) offsetof (GstGpuSettings, field) + 1)

#define DECLARE(name, fields, defaults) extern const GstGpuStage gst_gpu_stage_##name;
#define ADDRESS(name, fields, defaults) &gst_gpu_stage_##name,
#define DEFAULTS(name, fields, defaults) GST_GPU_UNWRAP defaults

GST_GPU_STAGES (DECLARE)

const GstGpuStage *const gst_gpu_stages[] = { GST_GPU_STAGES (ADDRESS) NULL };
const GstGpuSettings gst_gpu_settings_default = { .std = { 1, 1, 1 }, GST_GPU_STAGES (DEFAULTS) };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_PROPERTY(property) \
  for (const GstGpuStage *const *stage_ = gst_gpu_stages; *stage_; stage_++) \
    for (const GstGpuProperty *property = (*stage_)->properties; property->name; property++)
/* NOLINTEND(bugprone-macro-parentheses) */

GstGpuSettings
gst_gpu_settings_copy (const GstGpuSettings *settings, const GstGpuFraming *framing)
{
  GstGpuSettings copy = *settings;

  if (framing)
    copy.framing = *framing;
  FOR_EACH_PROPERTY (property) {
    if (property->ref && G_STRUCT_MEMBER (gpointer, &copy, property->offset))
      property->ref (G_STRUCT_MEMBER (gpointer, &copy, property->offset));
  }
  if (copy.custom)
    g_atomic_rc_box_acquire (copy.custom);
  return copy;
}

void
gst_gpu_settings_clear (GstGpuSettings *settings)
{
  FOR_EACH_PROPERTY (property) {
    if (property->unref)
      g_clear_pointer (&G_STRUCT_MEMBER (gpointer, settings, property->offset), property->unref);
  }
  g_clear_pointer (&settings->custom, gst_gpu_custom_unref);
}

gboolean
gst_gpu_framing_check_or_revert (GstGpuFraming *framing, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GError **error)
{
  if (!fallback)
    fallback = framing;

  if (framing->direction == GST_VIDEO_ORIENTATION_CUSTOM) {
    g_set_error (
        error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS, "video-direction=custom names no direction.");
    framing->direction = fallback->direction;
  } else if (!gst_gpu_margins_check (&framing->crop, in->video.width, in->video.height,
                 GST_GPU_ERROR_SETTINGS, error)) {
    framing->crop = fallback->crop;
  } else if (!gst_gpu_levels_check (framing, in, error)) {
    framing->black_level = fallback->black_level;
    framing->white_level = fallback->white_level;
  } else {
    return TRUE;
  }
  return FALSE;
}

void
gst_gpu_framing_apply (const GstGpuFraming *framing, GstVideoInfo *info)
{
  const GstGpuMargins *crop = &framing->crop;
  const GstGpuArray *remap = framing->remap;

  info->width = remap ? (gint) remap->shape[1] : info->width - crop->left - crop->right;
  info->height = remap ? (gint) remap->shape[0] : info->height - crop->top - crop->bottom;

  if (gst_gpu_turn_for (framing->direction).transpose) {
    const GstVideoInfo upright = *info;

    info->width = upright.height;
    info->height = upright.width;
    info->par_n = upright.par_d;
    info->par_d = MAX (upright.par_n, 1);
  }
}

GType
gst_gpu_enum_type (const gchar *name, const GEnumValue *values)
{
  const GType type =
      g_type_from_name (name) ? g_type_from_name (name) : g_enum_register_static (name, values);

  gst_type_mark_as_plugin_api (type, 0);
  return type;
}

static GParamSpec *
param_spec_new (const GstGpuProperty *p, GParamFlags flags)
{
  gconstpointer usual = G_STRUCT_MEMBER_P (&gst_gpu_settings_default, p->offset);

  switch (p->type) {
    case G_TYPE_DOUBLE:
      return g_param_spec_double (p->name, p->nick, p->blurb, p->least, p->most,
          *(const double *) usual, flags | GST_PARAM_CONTROLLABLE);
    case G_TYPE_INT:
      return g_param_spec_int (p->name, p->nick, p->blurb, (gint) p->least, (gint) p->most,
          *(const gint *) usual, flags | GST_PARAM_CONTROLLABLE);
    case G_TYPE_UINT:
      return g_param_spec_uint (p->name, p->nick, p->blurb, (guint) p->least, (guint) p->most,
          *(const guint *) usual, flags | GST_PARAM_CONTROLLABLE);
    case G_TYPE_BOOLEAN:
      return g_param_spec_boolean (p->name, p->nick, p->blurb, *(const gboolean *) usual, flags);
    case G_TYPE_ENUM:
      return g_param_spec_enum (p->name, p->nick, p->blurb,
          p->get_type ? p->get_type () : gst_gpu_enum_type (p->enum_name, p->values),
          *(const gint *) usual, flags);
    case G_TYPE_STRING:
      return g_param_spec_string (p->name, p->nick, p->blurb, NULL, flags);
    default:
      /* Its items have no type of their own, so that whole numbers are welcome too. */
      return gst_param_spec_array (p->name, p->nick, p->blurb, NULL, flags);
  }
}

void
gst_gpu_settings_install_properties (GObjectClass *klass)
{
  FOR_EACH_PROPERTY (property) {
    const guint id = (guint) property->offset + 1;

    if (property->type == G_TYPE_INTERFACE)
      g_object_class_override_property (klass, id, property->name);
    else
      g_object_class_install_property (klass, id, param_spec_new (property, LIVE));
  }
}

static const GstGpuProperty *
find_property (const gchar *name)
{
  FOR_EACH_PROPERTY (property) {
    if (g_str_equal (property->name, name))
      return property;
  }
  g_assert_not_reached ();
}

GParamSpec *
gst_gpu_settings_new_param_spec (const gchar *name, GParamFlags flags)
{
  return param_spec_new (find_property (name), flags);
}

gboolean
gst_gpu_settings_is_framing (guint id)
{
  return id >= ID (framing) && id < ID (framing) + sizeof (GstGpuFraming);
}

void
gst_gpu_settings_set (gpointer settings, guint id, const GValue *value)
{
  gpointer field = G_STRUCT_MEMBER_P (settings, id - 1);

  if (G_VALUE_HOLDS_DOUBLE (value))
    *(double *) field = g_value_get_double (value);
  else if (G_VALUE_HOLDS_INT (value))
    *(gint *) field = g_value_get_int (value);
  else if (G_VALUE_HOLDS_UINT (value))
    *(guint *) field = g_value_get_uint (value);
  else if (G_VALUE_HOLDS_ENUM (value))
    *(gint *) field = g_value_get_enum (value);
  else
    *(gboolean *) field = g_value_get_boolean (value);
}

void
gst_gpu_settings_get (gconstpointer settings, guint id, GValue *value)
{
  gconstpointer field = G_STRUCT_MEMBER_P (settings, id - 1);

  if (G_VALUE_HOLDS_DOUBLE (value))
    g_value_set_double (value, *(const double *) field);
  else if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, *(const gint *) field);
  else if (G_VALUE_HOLDS_UINT (value))
    g_value_set_uint (value, *(const guint *) field);
  else if (G_VALUE_HOLDS_ENUM (value))
    g_value_set_enum (value, *(const gint *) field);
  else
    g_value_set_boolean (value, *(const gboolean *) field);
}

gboolean
gst_gpu_settings_is_loaded (const GParamSpec *pspec)
{
  return pspec->value_type == GST_TYPE_ARRAY || pspec->value_type == G_TYPE_STRING;
}

gboolean
gst_gpu_settings_load (
    GstGpuSettings *loaded, const GParamSpec *pspec, const GValue *value, GError **error)
{
  const gchar *text = G_VALUE_HOLDS_STRING (value) ? g_value_get_string (value) : NULL;
  const gboolean is_empty =
      G_VALUE_HOLDS_STRING (value) ? !text || !*text : gst_value_array_get_size (value) == 0;
  const GstGpuProperty *property = find_property (pspec->name);

  if (is_empty || property->load (G_STRUCT_MEMBER_P (loaded, property->offset), value, error))
    return TRUE;

  g_autofree gchar *shown = g_filename_display_name (text ? text : "");
  g_prefix_error (error, "Cannot use %s%s%s. ", pspec->name, text ? "=" : "", shown);
  return FALSE;
}

void
gst_gpu_settings_swap (GstGpuSettings *a, GstGpuSettings *b, const GParamSpec *pspec)
{
  const GstGpuProperty *property = find_property (pspec->name);
  const GstGpuSettings was = *a;
  const gsize offset = property->offset;

  memcpy (G_STRUCT_MEMBER_P (a, offset), G_STRUCT_MEMBER_P (b, offset), property->size);
  memcpy (G_STRUCT_MEMBER_P (b, offset), G_STRUCT_MEMBER_P (&was, offset), property->size);
}

gboolean
gst_gpu_read_list (
    const GValue *list, double *numbers, guint count, const gchar *form, GError **error)
{
  if (gst_value_array_get_size (list) != count)
    return gst_gpu_refuse (error, "It takes %u numbers, %s, and has %u.", count, form,
        gst_value_array_get_size (list));

  for (guint i = 0; i < count; i++) {
    const GValue *item = gst_value_array_get_value (list, i);
    g_auto (GValue) number = G_VALUE_INIT;

    g_value_init (&number, G_TYPE_DOUBLE);
    if (!g_value_transform (item, &number) || !isfinite (g_value_get_double (&number))) {
      g_autofree gchar *text = gst_value_serialize (item);
      return gst_gpu_refuse (
          error, "Item %u is %s, which is not a finite number.", i + 1, GST_STR_NULL (text));
    }
    numbers[i] = g_value_get_double (&number);
  }
  return TRUE;
}
