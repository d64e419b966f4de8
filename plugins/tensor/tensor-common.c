/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor-common.h"

#include <math.h>

#include "base/fields.h"

/* gst_gpu_settings_set() needs a property's id to be one more than the offset of its field. */
#define ID(field) ((guint) offsetof (GstGpuTensorSpec, field) + 1)

void
gst_gpu_tensor_properties_install (GObjectClass *klass)
{
  static const GEnumValue layouts[] = {
    { GST_GPU_TENSOR_NCHW, "A plane for each channel", "nchw" },
    { GST_GPU_TENSOR_NHWC, "The channels of a pixel side by side", "nhwc" },
    { 0 },
  };
  static const GEnumValue types[] = {
    { GST_GPU_TENSOR_FLOAT32, "Normalised, in single precision", "float32" },
    { GST_GPU_TENSOR_FLOAT16, "Normalised, in half precision", "float16" },
    { GST_GPU_TENSOR_UINT8, "Pixels from 0 to 255", "uint8" },
    { 0 },
  };
  static const GEnumValue channels[] = {
    { GST_GPU_CHANNELS_RGB, "Red, green and blue", "rgb" },
    { GST_GPU_CHANNELS_BGR, "Blue, green and red", "bgr" },
    { GST_GPU_CHANNELS_GRAY, "Luma alone", "gray" },
    { 0 },
  };
  static const GEnumValue fits[] = {
    { GST_GPU_FIT_STRETCH, "Fill the tensor, whatever its shape", "stretch" },
    { GST_GPU_FIT_LETTERBOX, "Keep the shape, and pad", "letterbox" },
    { GST_GPU_FIT_CROP, "Keep the shape, and cut out the middle", "crop" },
    { 0 },
  };
  const GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS;

  g_object_class_install_property (klass, ID (width),
      g_param_spec_uint ("width", "Width", "The tensor's width (0 = follow the input)", 0,
          GST_GPU_MAX_SIDE, 0, flags));
  g_object_class_install_property (klass, ID (height),
      g_param_spec_uint ("height", "Height", "The tensor's height (0 = follow the input)", 0,
          GST_GPU_MAX_SIDE, 0, flags));
  g_object_class_install_property (klass, ID (layout),
      g_param_spec_enum ("layout", "Layout", "The order of the dimensions",
          gst_gpu_enum_type ("GstGpuTensorLayout", layouts), 0, flags));
  g_object_class_install_property (klass, ID (type),
      g_param_spec_enum ("dtype", "Data type", "The type of the values",
          gst_gpu_enum_type ("GstGpuTensorType", types), 0, flags));
  g_object_class_install_property (klass, ID (channels),
      g_param_spec_enum ("channels", "Channels", "The channels and their order",
          gst_gpu_enum_type ("GstGpuChannels", channels), 0, flags));
  g_object_class_install_property (klass, ID (fit),
      g_param_spec_enum ("fit", "Fit", "What to do with a picture of another shape",
          gst_gpu_enum_type ("GstGpuFit", fits), 0, flags));
  g_object_class_install_property (klass, ID (pad_value),
      g_param_spec_uint ("pad-value", "Pad value",
          "The grey of a letterbox, before it is normalised", 0, 255, 0, flags));
  g_object_class_install_property (
      klass, ID (scale_method), gst_gpu_settings_new_param_spec ("scale-method", flags));
  g_object_class_install_property (
      klass, ID (antialias), gst_gpu_settings_new_param_spec ("antialias", flags));
  g_object_class_install_property (klass, ID (direction),
      g_param_spec_enum ("video-direction", "Video direction",
          "How to turn the picture first (auto = as its image-orientation tag says)",
          GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO, flags));
  g_object_class_install_property (klass, ID (mean),
      gst_param_spec_array (
          "mean", "Mean", "The <r,g,b> to subtract from pixel / 255", NULL, flags));
  g_object_class_install_property (klass, ID (std),
      gst_param_spec_array (
          "std", "Standard deviation", "The <r,g,b> to divide by after that", NULL, flags));
}

void
gst_gpu_tensor_properties_init (GstGpuTensorProperties *properties)
{
  properties->spec.scale_method = gst_gpu_settings_default.scale_method;
  properties->spec.antialias = gst_gpu_settings_default.antialias;
  properties->spec.direction = GST_VIDEO_ORIENTATION_AUTO;
  g_value_init (&properties->mean, GST_TYPE_ARRAY);
  g_value_init (&properties->std, GST_TYPE_ARRAY);
}

void
gst_gpu_tensor_properties_clear (GstGpuTensorProperties *properties)
{
  g_value_unset (&properties->mean);
  g_value_unset (&properties->std);
}

void
gst_gpu_tensor_properties_set (GstGpuTensorProperties *properties, guint id, const GValue *value)
{
  if (GST_VALUE_HOLDS_ARRAY (value))
    g_value_copy (value, id == ID (mean) ? &properties->mean : &properties->std);
  else
    gst_gpu_settings_set (&properties->spec, id, value);
}

void
gst_gpu_tensor_properties_get (const GstGpuTensorProperties *properties, guint id, GValue *value)
{
  if (GST_VALUE_HOLDS_ARRAY (value))
    g_value_copy (id == ID (mean) ? &properties->mean : &properties->std, value);
  else
    gst_gpu_settings_get (&properties->spec, id, value);
}

/* Reads a list of three numbers. A single number serves every channel, and an empty list gives
 * @usual. */
static gboolean
read_channels (
    const gchar *name, const GValue *list, double usual, double numbers[3], GError **error)
{
  const guint count = gst_value_array_get_size (list);

  numbers[0] = usual;
  if (count > 0 && !gst_gpu_read_list (list, numbers, count == 1 ? 1 : 3, "<r,g,b>", error)) {
    g_prefix_error (error, "Cannot use %s. ", name);
    return FALSE;
  }
  if (count < 3)
    numbers[1] = numbers[2] = numbers[0];
  return TRUE;
}

static gboolean
read_spec (const GstGpuTensorProperties *properties, GstGpuTensorSpec *spec, GError **error)
{
  *spec = properties->spec;
  if (spec->direction == GST_VIDEO_ORIENTATION_CUSTOM)
    return gst_gpu_refuse (error, "video-direction=custom names no direction.");
  if (!read_channels ("mean", &properties->mean, 0, spec->mean, error) ||
      !read_channels ("std", &properties->std, 1, spec->std, error))
    return FALSE;

  for (int c = 0; c < 3; c++) {
    if (!((1 + fabs (spec->mean[c])) / fabs (spec->std[c]) < G_MAXFLOAT))
      return gst_gpu_refuse (error,
          "Cannot use a std of %g with a mean of %g. The values would be infinite.", spec->std[c],
          spec->mean[c]);
  }
  return TRUE;
}

gboolean
gst_gpu_tensor_properties_read (
    const GstGpuTensorProperties *properties, GstGpuExecutor *executor, GstGpuTensorSpec *spec)
{
  g_autoptr (GError) error = NULL;
  gboolean normalises = FALSE;

  GST_OBJECT_LOCK (executor->element);
  const gboolean ok = read_spec (properties, spec, &error);
  GST_OBJECT_UNLOCK (executor->element);
  if (!ok)
    return gst_gpu_executor_fail (executor, error);

  for (int c = 0; c < 3; c++)
    normalises |= spec->mean[c] != 0 || spec->std[c] != 1;
  if (normalises && spec->type == GST_GPU_TENSOR_UINT8)
    GST_ELEMENT_WARNING (executor->element, RESOURCE, SETTINGS,
        ("mean and std are not applied, because dtype is uint8."), (NULL));
  return TRUE;
}

GstGpuPlacement
gst_gpu_placement_of (const GstGpuFrame *frame, const GstGpuGeometry *geometry)
{
  const GstGpuLayout progressive = { NULL };
  const GstVideoRectangle from =
      gst_gpu_fields_get_geometry (*geometry, &frame->layout, &progressive).from;
  const GstVideoRectangle *to = &geometry->to;
  GstGpuGeometry upright = gst_gpu_fields_get_geometry (
      (GstGpuGeometry){ .from = frame->visible, .turn = geometry->turn }, &frame->layout,
      &progressive);

  upright.to.w = upright.turn.transpose ? upright.from.h : upright.from.w;
  upright.to.h = upright.turn.transpose ? upright.from.w : upright.from.h;

  if (to->w == 0)
    return (GstGpuPlacement){ .upright = upright,
      .mapping = { .width = upright.to.w, .height = upright.to.h } };

  const GstVideoRectangle region =
      gst_gpu_geometry_move_rectangle (&upright, from.x, from.y, from.w, from.h);
  const double scale_x = (double) region.w / to->w, scale_y = (double) region.h / to->h;

  return (GstGpuPlacement){
    .upright = upright,
    .region = region,
    .mapping = { .width = upright.to.w,
        .height = upright.to.h,
        .scale_x = scale_x,
        .scale_y = scale_y,
        .offset_x = region.x - to->x * scale_x,
        .offset_y = region.y - to->y * scale_y },
  };
}
