/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpusettings.h"

#include "gstgpuproperties.h"
#include "gstgpuvalues.h"

#define LIVE (G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS)
#define CONTROLLABLE (LIVE | GST_PARAM_CONTROLLABLE)

/* A property's id is one more than the offset of its field. */
#define ID(field) ((guint) offsetof (GstGpuSettings, field) + 1)

static const GEnumValue scale_method_values[] = {
  { GST_GPU_SCALE_NEAREST, "The nearest pixel", "nearest" },
  { GST_GPU_SCALE_BILINEAR, "Bilinear", "bilinear" },
  { GST_GPU_SCALE_BICUBIC, "Bicubic, with a = -0.5", "bicubic" },
  { GST_GPU_SCALE_LANCZOS, "Lanczos, with three lobes", "lanczos" },
  { GST_GPU_SCALE_AREA, "The mean of exactly what each pixel covers", "area" },
  { 0 },
};

static const GEnumValue tone_mapping_values[] = {
  { GST_GPU_TONE_MAPPING_NONE, "Clip what is too bright", "none" },
  { GST_GPU_TONE_MAPPING_BT2390, "Compress highlights, by ITU-R BT.2390", "bt2390" },
  { 0 },
};

static const GEnumValue dither_values[] = {
  { GST_GPU_DITHER_NONE, "Round to the nearest code", "none" },
  { GST_GPU_DITHER_BAYER, "Ordered, with Bayer's 8x8 matrix", "bayer" },
  { 0 },
};

static GParamSpec *
margin_new (const gchar *name, const gchar *nick)
{
  return g_param_spec_int (
      name, nick, "Pixels to cut off that side", 0, GST_GPU_MAX_SIDE - 1, 0, CONTROLLABLE);
}

/* Its items have no type of their own, so that whole numbers are welcome too. */
static GParamSpec *
list_new (const gchar *name, const gchar *nick, const gchar *blurb)
{
  return gst_param_spec_array (name, nick, blurb, NULL, LIVE);
}

GParamSpec *
gst_gpu_param_spec_scale_method (GParamFlags flags)
{
  return g_param_spec_enum ("scale-method", "Scale method", "The filter that changes the size",
      gst_gpu_enum_type ("GstGpuScaleMethod", scale_method_values),
      (gint) gst_gpu_settings_default.scale_method, flags);
}

GParamSpec *
gst_gpu_param_spec_antialias (GParamFlags flags)
{
  return g_param_spec_boolean ("antialias", "Antialias",
      "Widen the filter when shrinking, so that every input pixel counts",
      gst_gpu_settings_default.antialias, flags);
}

static void
install_geometry (GObjectClass *klass)
{
  const GstGpuSettings *defaults = &gst_gpu_settings_default;

  g_object_class_install_property (
      klass, ID (framing.crop.left), margin_new ("crop-left", "Crop left"));
  g_object_class_install_property (
      klass, ID (framing.crop.right), margin_new ("crop-right", "Crop right"));
  g_object_class_install_property (
      klass, ID (framing.crop.top), margin_new ("crop-top", "Crop top"));
  g_object_class_install_property (
      klass, ID (framing.crop.bottom), margin_new ("crop-bottom", "Crop bottom"));

  g_object_class_install_property (klass, ID (undistort),
      list_new ("undistort", "Undistort",
          "The lens to correct, as OpenCV's <fx,fy,cx,cy,k1,k2,p1,p2,k3>"));
  g_object_class_install_property (klass, ID (perspective),
      list_new (
          "perspective", "Perspective", "A 3x3 matrix from source to destination, row by row"));
  g_object_class_install_property (klass, ID (framing.remap),
      g_param_spec_string ("remap-location", "Remap location",
          "A .npy file of height x width x 2 numbers: the source x and y of each pixel", NULL,
          LIVE));

  g_object_class_override_property (klass, ID (framing.direction), "video-direction");

  g_object_class_install_property (
      klass, ID (scale_method), gst_gpu_param_spec_scale_method (LIVE));
  g_object_class_install_property (klass, ID (antialias), gst_gpu_param_spec_antialias (LIVE));
  g_object_class_install_property (klass, ID (add_borders),
      g_param_spec_boolean ("add-borders", "Add borders",
          "Keep the picture's shape with borders, if the output has another", defaults->add_borders,
          LIVE));
  g_object_class_install_property (klass, ID (border_color),
      g_param_spec_uint ("border-color", "Border colour",
          "The colour of borders, and of what a warp finds outside the picture, as 0xAARRGGBB", 0,
          G_MAXUINT32, defaults->border_color, CONTROLLABLE));
}

static void
install_number (GObjectClass *klass, guint id, const gchar *name, const gchar *nick,
    const gchar *blurb, double least, double most)
{
  const double usual = G_STRUCT_MEMBER (double, &gst_gpu_settings_default, id - 1);

  g_object_class_install_property (
      klass, id, g_param_spec_double (name, nick, blurb, least, most, usual, CONTROLLABLE));
}

static void
install_colour (GObjectClass *klass)
{
  const GstGpuSettings *defaults = &gst_gpu_settings_default;

  g_object_class_install_property (klass, ID (white_balance),
      list_new ("white-balance", "White balance", "The gains <r,g,b> for Bayer input"));
  g_object_class_install_property (klass, ID (framing.black_level),
      g_param_spec_uint ("black-level", "Black level", "The code of black in Bayer input", 0,
          G_MAXUINT16, 0, CONTROLLABLE));

  g_object_class_install_property (klass, ID (gamma_mode),
      g_param_spec_enum ("gamma-mode", "Gamma mode",
          "Whether to convert between SDR transfer functions", GST_TYPE_VIDEO_GAMMA_MODE,
          (gint) defaults->gamma_mode, LIVE));
  g_object_class_install_property (klass, ID (primaries_mode),
      g_param_spec_enum ("primaries-mode", "Primaries mode", "Whether to convert between primaries",
          GST_TYPE_VIDEO_PRIMARIES_MODE, (gint) defaults->primaries_mode, LIVE));
  g_object_class_install_property (klass, ID (tone_mapping),
      g_param_spec_enum ("tone-mapping", "Tone mapping", "How HDR is fitted into a smaller range",
          gst_gpu_enum_type ("GstGpuToneMapping", tone_mapping_values),
          (gint) defaults->tone_mapping, LIVE));

  install_number (klass, ID (brightness), "brightness", "Brightness", "As in videobalance", -1, 1);
  install_number (klass, ID (contrast), "contrast", "Contrast", "As in videobalance", 0, 2);
  install_number (klass, ID (saturation), "saturation", "Saturation", "As in videobalance", 0, 2);
  install_number (klass, ID (hue), "hue", "Hue", "As in videobalance", -1, 1);
  g_object_class_install_property (klass, ID (lut),
      g_param_spec_string (
          "lut-location", "Look-up table location", "A .cube file, 1D or 3D", NULL, LIVE));

  g_object_class_install_property (klass, ID (dither),
      g_param_spec_enum ("dither", "Dither", "How values become codes",
          gst_gpu_enum_type ("GstGpuDither", dither_values), (gint) defaults->dither, LIVE));
}

static void
install_kernel (GObjectClass *klass)
{
  g_object_class_install_property (klass, ID (kernel_location),
      g_param_spec_string ("kernel-location", "Kernel location",
          "A file with a kernel of your own: CUDA source, PTX or a fatbin", NULL, LIVE));
  g_object_class_install_property (klass, ID (kernel_source),
      g_param_spec_string ("kernel-source", "Kernel source",
          "The text of such a kernel, in place of a file", NULL, LIVE));
  g_object_class_install_property (klass, ID (kernel_params),
      g_param_spec_string ("kernel-params", "Kernel parameters",
          "The kernel's parameters, as name=value,...", NULL, LIVE));
  g_object_class_install_property (klass, ID (kernel_data),
      g_param_spec_string (
          "kernel-data", "Kernel data", "The kernel's arrays, as name=file.npy,...", NULL, LIVE));
  g_object_class_install_property (klass, ID (kernel_resizes),
      g_param_spec_boolean ("kernel-resizes", "Kernel resizes",
          "Skip scaling, and give the kernel an input and an output of different sizes", FALSE,
          LIVE));
}

void
gst_gpu_settings_install_properties (GObjectClass *klass)
{
  install_geometry (klass);
  install_colour (klass);
  install_kernel (klass);
  install_number (klass, ID (denoise), "denoise", "Denoise",
      "The strength of a bilateral filter; 1 suits clearly visible noise", 0, 10);
  install_number (klass, ID (blur), "blur", "Blur", "The sigma of a Gaussian, in output pixels", 0,
      GST_GPU_MAX_BLUR);
  install_number (klass, ID (sharpen), "sharpen", "Sharpen", "The amount of unsharp masking", 0,
      GST_GPU_MAX_SHARPEN);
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

typedef struct {
  guint id;
  gsize size;
  gboolean (*load) (GstGpuSettings *settings, const GValue *value, GError **error);
} Loader;

#define FIELD(field) ID (field), sizeof gst_gpu_settings_default.field

static const Loader *
find_loader (const GParamSpec *pspec)
{
  /* NOLINTBEGIN(bugprone-sizeof-expression) */
  static const Loader loaders[] = {
    { FIELD (white_balance), gst_gpu_load_white_balance },
    { FIELD (undistort), gst_gpu_load_undistort },
    { FIELD (perspective), gst_gpu_load_perspective },
    { FIELD (framing.remap), gst_gpu_load_remap },
    { FIELD (lut), gst_gpu_load_lut },
    { FIELD (kernel_location), gst_gpu_load_kernel_location },
    { FIELD (kernel_source), gst_gpu_load_kernel_source },
    { FIELD (kernel_params), gst_gpu_load_kernel_params },
    { FIELD (kernel_data), gst_gpu_load_kernel_data },
  };
  /* NOLINTEND(bugprone-sizeof-expression) */
  gsize i = 0;

  while (i < G_N_ELEMENTS (loaders) && loaders[i].id != pspec->param_id)
    i++;
  g_assert (i < G_N_ELEMENTS (loaders));
  return &loaders[i];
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

  if (is_empty || find_loader (pspec)->load (loaded, value, error))
    return TRUE;

  g_autofree gchar *shown = g_filename_display_name (text ? text : "");
  g_prefix_error (error, "Cannot use %s%s%s. ", pspec->name, text ? "=" : "", shown);
  return FALSE;
}

void
gst_gpu_settings_swap (GstGpuSettings *a, GstGpuSettings *b, const GParamSpec *pspec)
{
  const Loader *loader = find_loader (pspec);
  const GstGpuSettings was = *a;
  const gsize offset = loader->id - 1;

  memcpy (G_STRUCT_MEMBER_P (a, offset), G_STRUCT_MEMBER_P (b, offset), loader->size);
  memcpy (G_STRUCT_MEMBER_P (b, offset), G_STRUCT_MEMBER_P (&was, offset), loader->size);
}
