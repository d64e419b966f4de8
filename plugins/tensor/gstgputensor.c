/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gputensor
 *
 * Turns each frame into a network's input, in one pass: it converts, sets upright, resizes with
 * antialiasing, pads or crops, and normalises. A GstGpuTensorMeta takes results back to the frame.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! gpuupload ! gputensor width=640 height=640 fit=letterbox ! fakesink
 * ]|
 */
#include <math.h>

#include "base/caps.h"
#include "base/fields.h"
#include "base/filter-private.h"
#include "base/meta.h"
#include "base/orientation.h"
#include "elements.h"
#include "memory/tensor-meta.h"
#include "process/tensor.h"

G_DECLARE_FINAL_TYPE (GstGpuTensor, gst_gpu_tensor, GST, GPU_TENSOR, GstGpuFilter)

struct _GstGpuTensor {
  GstGpuFilter parent;

  /* Properties, under the object lock. The lists are read into the spec at the start. */
  GstGpuTensorSpec asked;
  GValue mean, std;

  /* From start to stop. The first two change only under the object lock. */
  gboolean is_started;
  GstGpuTensorSpec spec;               /* its direction is never auto */
  GstVideoOrientationMethod direction; /* the property, at the start */
  GstGpuOrientation orientation;
  GstGpuFrameInfo picture;
};

/* gst_gpu_settings_set() needs a property's id to be one more than the offset of its field. */
#define ID(field) ((guint) offsetof (GstGpuTensorSpec, field) + 1)

G_DEFINE_TYPE (GstGpuTensor, gst_gpu_tensor, GST_TYPE_GPU_FILTER)
GST_ELEMENT_REGISTER_DEFINE (gputensor, "gputensor", GST_RANK_NONE, gst_gpu_tensor_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_tensor_parent_class)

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
read_spec (GstGpuTensor *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  GstGpuTensorSpec *spec = &self->spec;

  *spec = self->asked;
  self->direction = spec->direction;
  spec->direction = gst_gpu_orientation_resolve (&self->orientation, self->direction);
  if (self->direction == GST_VIDEO_ORIENTATION_CUSTOM)
    return gst_gpu_refuse (error, "video-direction=custom names no direction.");
  if (!read_channels ("mean", &self->mean, 0, spec->mean, error) ||
      !read_channels ("std", &self->std, 1, spec->std, error))
    return FALSE;

  for (int c = 0; c < 3; c++) {
    if (!((1 + fabs (spec->mean[c])) / fabs (spec->std[c]) < G_MAXFLOAT))
      return gst_gpu_refuse (error,
          "Cannot use a std of %g with a mean of %g. The values would be infinite.", spec->std[c],
          spec->mean[c]);
  }
  return self->is_started = TRUE;
}

static gboolean
gst_gpu_tensor_start (GstBaseTransform *trans)
{
  GstGpuTensor *self = GST_GPU_TENSOR (trans);
  const GstGpuTensorSpec *spec = &self->spec;
  g_autoptr (GError) error = NULL;
  gboolean normalises = FALSE;

  PARENT_CLASS->start (trans);
  if (!read_spec (self, &error))
    return gst_gpu_executor_fail (self->parent.priv->executor, error);

  for (int c = 0; c < 3; c++)
    normalises |= spec->mean[c] != 0 || spec->std[c] != 1;
  if (normalises && spec->type == GST_GPU_TENSOR_UINT8)
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("mean and std are not applied, because dtype is uint8."), (NULL));
  return TRUE;
}

static gboolean
gst_gpu_tensor_stop (GstBaseTransform *trans)
{
  GstGpuTensor *self = GST_GPU_TENSOR (trans);

  GST_OBJECT_LOCK (self);
  self->is_started = FALSE;
  GST_OBJECT_UNLOCK (self);
  gst_gpu_orientation_clear (&self->orientation);

  return PARENT_CLASS->stop (trans);
}

static GstCaps *
get_tensor_caps (GstGpuTensor *self, const GstCaps *video)
{
  GstCaps *caps = gst_gpu_caps_new_tensor ();
  GstGpuFrameInfo in;
  const gboolean is_known =
      gst_caps_is_fixed (video) && gst_gpu_frame_info_from_caps (&in, video, NULL);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  gst_gpu_tensor_describe (self->is_started ? &self->spec : &self->asked,
      is_known ? &in.video : NULL, gst_caps_get_structure (caps, 0));
  return caps;
}

/* The frame rate is all that the two sides share. */
static GstCaps *
gst_gpu_tensor_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) other = direction == GST_PAD_SINK
      ? get_tensor_caps (GST_GPU_TENSOR (trans), caps)
      : gst_pad_get_pad_template_caps (trans->sinkpad);
  GstCaps *result = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GValue *rate = gst_structure_get_value (gst_caps_get_structure (caps, i), "framerate");
    GstCaps *part = gst_caps_copy (other);

    if (rate)
      gst_caps_set_value (part, "framerate", rate);
    result = gst_caps_merge (result, part);
  }
  return gst_gpu_caps_filter (result, filter);
}

static gboolean
gst_gpu_tensor_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuTensor *self = GST_GPU_TENSOR (trans);
  GstGpuFilterPrivate *base = self->parent.priv;
  g_autoptr (GError) error = NULL;

  if (!PARENT_CLASS->set_caps (trans, in_caps, out_caps))
    return FALSE;

  self->picture = gst_gpu_tensor_get_picture (&self->spec, &base->in.video);
  gst_gpu_fields_treat_as_picture (&base->in);
  return gst_gpu_plan_check (&base->in, &self->picture, &error) ||
      gst_gpu_executor_fail (base->executor, error);
}

static gboolean
gst_gpu_tensor_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstGpuTensor *self = GST_GPU_TENSOR (trans);

  if (GST_EVENT_IS_SERIALIZED (event)) {
    event =
        gst_gpu_orientation_take_event (&self->orientation, trans->sinkpad, event, self->direction);
    const GstVideoOrientationMethod direction =
        gst_gpu_orientation_resolve (&self->orientation, self->direction);

    if (direction != self->spec.direction) {
      GST_OBJECT_LOCK (self);
      self->spec.direction = direction;
      GST_OBJECT_UNLOCK (self);
      gst_base_transform_reconfigure_src (trans);
    }
  }
  return PARENT_CLASS->sink_event (trans, event);
}

/* The tensor meta maps results to the pixels of the upright frame, so regions of interest are moved
 * to that frame too. */
static void
add_metadata (GstBuffer *output, const GstGpuFrame *frame, const GstGpuGeometry *geometry)
{
  const GstVideoRectangle *to = &geometry->to;
  GstGpuGeometry upright = gst_gpu_fields_get_geometry (
      (GstGpuGeometry){ .from = frame->visible, .turn = geometry->turn }, &frame->layout,
      &(GstGpuLayout){ NULL });

  upright.to.w = upright.turn.transpose ? upright.from.h : upright.from.w;
  upright.to.h = upright.turn.transpose ? upright.from.w : upright.from.h;
  gst_gpu_copy_metadata (output, frame->buffer, &(GstGpuChange){ .geometry = upright });

  const double scale_x = (double) upright.to.w / to->w, scale_y = (double) upright.to.h / to->h;
  gst_gpu_buffer_set_tensor_meta (output,
      &(GstGpuTensorMeta){ .width = upright.to.w,
          .height = upright.to.h,
          .scale_x = scale_x,
          .scale_y = scale_y,
          .offset_x = -to->x * scale_x,
          .offset_y = -to->y * scale_y });
}

static GstBuffer *
gst_gpu_tensor_submit (GstGpuFilter *filter, GstGpuFrame *frame, GError **error)
{
  GstGpuTensor *self = GST_GPU_TENSOR (filter);
  const GstGpuFilterPrivate *base = filter->priv;
  const GstGpuSettings settings = gst_gpu_tensor_get_settings (&self->spec);
  GstGpuFrameInfo in = base->in;
  const GstGpuInput input = { .info = &in, .settings = &settings, .frame = frame };
  g_auto (GstGpuFrame) output = { NULL };

  /* A network sees both fields as one picture. */
  in.video.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  gst_gpu_orientation_update_tags (&self->orientation, filter->parent.srcpad, self->direction);
  if (!gst_gpu_executor_follow (base->executor, frame, error) ||
      !gst_gpu_executor_acquire (base->executor, &self->picture.layout, &output, error) ||
      !gst_gpu_executor_run_engine (base->executor,
          &(GstGpuScene){ .inputs = &input, .n_inputs = 1 }, &self->picture, &output, error) ||
      !gst_gpu_filter_commit (filter, &output, error))
    return NULL;

  add_metadata (output.buffer, frame, &gst_gpu_engine_get_plan (base->executor->engine)->geometry);
  return g_steal_pointer (&output.buffer);
}

static void
gst_gpu_tensor_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuTensor *self = GST_GPU_TENSOR (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  if (pspec->value_type == GST_TYPE_ARRAY)
    g_value_copy (value, id == ID (mean) ? &self->mean : &self->std);
  else
    gst_gpu_settings_set (&self->asked, id, value);
}

static void
gst_gpu_tensor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuTensor *self = GST_GPU_TENSOR (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  if (pspec->value_type == GST_TYPE_ARRAY)
    g_value_copy (id == ID (mean) ? &self->mean : &self->std, value);
  else
    gst_gpu_settings_get (&self->asked, id, value);
}

static void
gst_gpu_tensor_finalize (GObject *object)
{
  g_value_unset (&GST_GPU_TENSOR (object)->mean);
  g_value_unset (&GST_GPU_TENSOR (object)->std);

  G_OBJECT_CLASS (gst_gpu_tensor_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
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

static void
gst_gpu_tensor_class_init (GstGpuTensorClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_gpu_tensor_set_property;
  object_class->get_property = gst_gpu_tensor_get_property;
  object_class->finalize = gst_gpu_tensor_finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU tensor maker",
      "Filter/Converter/Video/Tensor/Hardware", "Turns video on the GPU into a network's input",
      GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (
      element_class, gst_gpu_caps_new_processable (GST_PAD_SINK), gst_gpu_caps_new_tensor ());

  trans_class->start = gst_gpu_tensor_start;
  trans_class->stop = gst_gpu_tensor_stop;
  trans_class->transform_caps = gst_gpu_tensor_transform_caps;
  trans_class->set_caps = gst_gpu_tensor_set_caps;
  trans_class->sink_event = gst_gpu_tensor_sink_event;
}

static void
gst_gpu_tensor_init (GstGpuTensor *self)
{
  self->parent.priv->submit = gst_gpu_tensor_submit;
  self->asked.scale_method = gst_gpu_settings_default.scale_method;
  self->asked.antialias = gst_gpu_settings_default.antialias;
  self->asked.direction = GST_VIDEO_ORIENTATION_AUTO;
  g_value_init (&self->mean, GST_TYPE_ARRAY);
  g_value_init (&self->std, GST_TYPE_ARRAY);
}
