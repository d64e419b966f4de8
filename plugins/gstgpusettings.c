/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpusettings.h"

#define LIVE (G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS)
#define CONTROLLABLE (LIVE | GST_PARAM_CONTROLLABLE)

/* A property's id is one more than the offset of its field, which has 32 bits. */
#define ID(field) ((guint) offsetof (GstGpuSettings, field) + 1)

static GType
scale_method_get_type (void)
{
  static const GEnumValue values[] = {
    { GST_GPU_SCALE_NEAREST, "The nearest pixel", "nearest" },
    { GST_GPU_SCALE_BILINEAR, "Bilinear", "bilinear" },
    { GST_GPU_SCALE_BICUBIC, "Bicubic, with a = -0.5", "bicubic" },
    { GST_GPU_SCALE_LANCZOS, "Lanczos, with three lobes", "lanczos" },
    { GST_GPU_SCALE_AREA, "The mean of exactly what each pixel covers", "area" },
    { 0 },
  };
  static GType type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, g_enum_register_static ("GstGpuScaleMethod", values));
  return type;
}

static GParamSpec *
margin_new (const gchar *name, const gchar *nick)
{
  return g_param_spec_int (
      name, nick, "Pixels to cut off that side", 0, GST_GPU_MAX_SIDE - 1, 0, CONTROLLABLE);
}

void
gst_gpu_settings_install_properties (GObjectClass *klass)
{
  const GstGpuSettings defaults = GST_GPU_SETTINGS_DEFAULT;

  g_object_class_install_property (klass, ID (crop.left), margin_new ("crop-left", "Crop left"));
  g_object_class_install_property (klass, ID (crop.right), margin_new ("crop-right", "Crop right"));
  g_object_class_install_property (klass, ID (crop.top), margin_new ("crop-top", "Crop top"));
  g_object_class_install_property (
      klass, ID (crop.bottom), margin_new ("crop-bottom", "Crop bottom"));

  g_object_class_override_property (klass, ID (direction), "video-direction");

  g_object_class_install_property (klass, ID (scale_method),
      g_param_spec_enum ("scale-method", "Scale method", "The filter that changes the size",
          scale_method_get_type (), (gint) defaults.scale_method, LIVE));
  g_object_class_install_property (klass, ID (antialias),
      g_param_spec_boolean ("antialias", "Antialias",
          "Widen the filter when shrinking, so that every input pixel counts", defaults.antialias,
          LIVE));
  g_object_class_install_property (klass, ID (add_borders),
      g_param_spec_boolean ("add-borders", "Add borders",
          "Keep the picture's shape with borders, if the output has another", defaults.add_borders,
          LIVE));
  g_object_class_install_property (klass, ID (border_color),
      g_param_spec_uint ("border-color", "Border colour", "The colour of borders, as 0xAARRGGBB", 0,
          G_MAXUINT32, defaults.border_color, CONTROLLABLE));

  gst_type_mark_as_plugin_api (scale_method_get_type (), 0);
}

gboolean
gst_gpu_settings_set (GstGpuSettings *settings, guint id, const GValue *value)
{
  gint *field = G_STRUCT_MEMBER_P (settings, id - 1);
  const gint before = *field;

  if (G_VALUE_HOLDS_INT (value))
    *field = g_value_get_int (value);
  else if (G_VALUE_HOLDS_UINT (value))
    *field = (gint) g_value_get_uint (value);
  else if (G_VALUE_HOLDS_ENUM (value))
    *field = g_value_get_enum (value);
  else
    *field = g_value_get_boolean (value);

  return *field != before && id <= ID (direction);
}

void
gst_gpu_settings_get (const GstGpuSettings *settings, guint id, GValue *value)
{
  const gint field = G_STRUCT_MEMBER (gint, settings, id - 1);

  if (G_VALUE_HOLDS_INT (value))
    g_value_set_int (value, field);
  else if (G_VALUE_HOLDS_UINT (value))
    g_value_set_uint (value, (guint) field);
  else if (G_VALUE_HOLDS_ENUM (value))
    g_value_set_enum (value, field);
  else
    g_value_set_boolean (value, field);
}
