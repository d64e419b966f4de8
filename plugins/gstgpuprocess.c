/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuprocess
 *
 * Converts and scales video on the GPU to whatever downstream asks for, with the matrix, range and
 * chroma siting that the caps give. Frames that need no change pass through.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! video/x-raw,format=NV12,width=3840,height=2160 ! gpuupload ! \
 *     gpuprocess ! gpudownload ! video/x-raw,format=BGRx,width=1280 ! autovideosink
 * ]|
 */
#include "gstgpucaps.h"
#include "gstgpuelements.h"
#include "gstgpufixate.h"
#include "gstgpumeta.h"
#include "gstgputransform.h"
#include "memory/span.h"
#include "process/engine.h"

G_DECLARE_FINAL_TYPE (GstGpuProcess, gst_gpu_process, GST, GPU_PROCESS, GstGpuTransform)

struct _GstGpuProcess {
  GstGpuTransform parent;

  GstGpuSettings settings; /* under the object lock */

  /* Under the stream lock. */
  GstGpuEngine *engine;
  gboolean is_identity;
};

enum {
  PROP_SCALE_METHOD = 1,
  PROP_ANTIALIAS,
  PROP_ADD_BORDERS,
  PROP_BORDER_COLOR,
};

static const GstGpuSettings defaults = GST_GPU_SETTINGS_DEFAULT;

G_DEFINE_TYPE (GstGpuProcess, gst_gpu_process, GST_TYPE_GPU_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE (gpuprocess, "gpuprocess", GST_RANK_NONE, gst_gpu_process_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_process_parent_class)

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

static gboolean
gst_gpu_process_stop (GstBaseTransform *trans)
{
  g_clear_pointer (&GST_GPU_PROCESS (trans)->engine, gst_gpu_engine_free);

  return PARENT_CLASS->stop (trans);
}

static GstCaps *
gst_gpu_process_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  /* The unchanged caps come first, so that a source which can make them does. */
  return gst_gpu_caps_filter (
      gst_caps_merge (gst_caps_copy (caps), gst_gpu_caps_widen (caps)), filter);
}

static GstCaps *
gst_gpu_process_fixate_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *allowed)
{
  return gst_gpu_caps_fixate (caps, allowed);
}

static gboolean
gst_gpu_process_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  GstGpuTransform *base = &self->parent;
  g_autoptr (GError) error = NULL;

  g_clear_pointer (&self->engine, gst_gpu_engine_free);
  if (!PARENT_CLASS->set_caps (trans, in_caps, out_caps))
    return FALSE;
  if (!gst_gpu_plan_check (&base->in, &base->out, &error))
    return gst_gpu_transform_fail (base, error);

  self->is_identity = gst_gpu_plan_is_identity (&base->in, &base->out);
  return TRUE;
}

static gboolean
gst_gpu_process_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  GstGpuTransform *base = &self->parent;
  const guint n_held = gst_gpu_transform_get_limit (base, base->in.layout.size);
  const GstGpuNeeds needs = {
    .video_meta = TRUE,
    .crop_meta = TRUE,
    .min_buffers = self->is_identity ? MAX (n_held, base->downstream.min_buffers) : n_held,
    .mode = GST_GPU_TRANSFER_DMA,
  };

  gst_gpu_needs_to_query (&needs, query, &base->in, NULL);
  return TRUE;
}

/* The element works wherever its frames are. */
static gboolean
follow_frame (GstGpuProcess *self, const GstGpuFrame *frame, GError **error)
{
  GstGpuTransform *base = &self->parent;
  GstGpuContext *context = gst_gpu_frame_get_context (frame);

  if (!context) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "A frame is not in GPU memory, although its caps say so. Put a gpuupload before this "
        "element.");
    return FALSE;
  }
  if (self->engine && base->lane->context == context)
    return TRUE;

  g_clear_pointer (&self->engine, gst_gpu_engine_free);
  if (!gst_gpu_transform_use_context (base, context, error))
    return FALSE;
  self->engine = gst_gpu_engine_new (base->lane, &base->in, &base->out);
  return TRUE;
}

static gboolean
acquire_output (GstGpuTransform *base, GstGpuFrame *output, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (base->lane->context);
  const GstGpuOutputParams params = {
    .place = gst_gpu_resolve_is_mapped (base->downstream.mode, device) ? GST_GPU_PLACE_MAPPED
                                                                       : GST_GPU_PLACE_DEVICE,
    .min_buffers = base->downstream.min_buffers + 1,
  };

  return gst_gpu_lane_acquire (base->lane, &base->out.layout, &params, output, error);
}

static GstBuffer *
gst_gpu_process_submit (GstGpuTransform *base, GstGpuFrame *frame, GError **error)
{
  GstGpuProcess *self = GST_GPU_PROCESS (base);
  g_auto (GstGpuFrame) output = { NULL };

  if (self->is_identity && gst_gpu_frame_is_whole (frame, &base->in) &&
      gst_gpu_needs_are_met (&base->downstream, frame, &base->in))
    return gst_buffer_ref (frame->buffer);

  if (!follow_frame (self, frame, error) || !acquire_output (base, &output, error))
    return NULL;

  GST_OBJECT_LOCK (self);
  const GstGpuSettings settings = self->settings;
  GST_OBJECT_UNLOCK (self);

  g_autoptr (GstGpuFence) done =
      gst_gpu_engine_run (self->engine, &settings, frame, &output, error);
  if (!done)
    return NULL;
  gst_gpu_transform_hold (
      base, done, frame->buffer, gst_buffer_ref (frame->buffer), (GDestroyNotify) gst_buffer_unref);

  const GstGpuChange change = {
    .from = frame->visible,
    .to = gst_gpu_engine_get_picture (self->engine),
    .in = &base->in.video,
    .out = &base->out.video,
  };
  gst_gpu_copy_metadata (output.buffer, frame->buffer, &change);
  return g_steal_pointer (&output.buffer);
}

static void
gst_gpu_process_before_transform (GstBaseTransform *trans, GstBuffer *buffer)
{
  if (trans->segment.format != GST_FORMAT_TIME)
    return;

  const GstClockTime time =
      gst_segment_to_stream_time (&trans->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer));
  if (GST_CLOCK_TIME_IS_VALID (time))
    gst_object_sync_values (GST_OBJECT (trans), time);
}

static void
gst_gpu_process_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuSettings *settings = &GST_GPU_PROCESS (object)->settings;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  switch (id) {
    case PROP_SCALE_METHOD:
      settings->scale_method = g_value_get_enum (value);
      break;
    case PROP_ANTIALIAS:
      settings->antialias = g_value_get_boolean (value);
      break;
    case PROP_ADD_BORDERS:
      settings->add_borders = g_value_get_boolean (value);
      break;
    case PROP_BORDER_COLOR:
      settings->border_color = g_value_get_uint (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_process_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  const GstGpuSettings *settings = &GST_GPU_PROCESS (object)->settings;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  switch (id) {
    case PROP_SCALE_METHOD:
      g_value_set_enum (value, (gint) settings->scale_method);
      break;
    case PROP_ANTIALIAS:
      g_value_set_boolean (value, settings->antialias);
      break;
    case PROP_ADD_BORDERS:
      g_value_set_boolean (value, settings->add_borders);
      break;
    case PROP_BORDER_COLOR:
      g_value_set_uint (value, settings->border_color);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_process_class_init (GstGpuProcessClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);
  const GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS;

  object_class->set_property = gst_gpu_process_set_property;
  object_class->get_property = gst_gpu_process_get_property;

  g_object_class_install_property (object_class, PROP_SCALE_METHOD,
      g_param_spec_enum ("scale-method", "Scale method", "The filter that changes the size",
          scale_method_get_type (), (gint) defaults.scale_method, flags));
  gst_type_mark_as_plugin_api (scale_method_get_type (), 0);
  g_object_class_install_property (object_class, PROP_ANTIALIAS,
      g_param_spec_boolean ("antialias", "Antialias",
          "Widen the filter when shrinking, so that every input pixel counts", defaults.antialias,
          flags));
  g_object_class_install_property (object_class, PROP_ADD_BORDERS,
      g_param_spec_boolean ("add-borders", "Add borders",
          "Keep the picture's shape with borders, if the output has another", defaults.add_borders,
          flags));
  g_object_class_install_property (object_class, PROP_BORDER_COLOR,
      g_param_spec_uint ("border-color", "Border colour", "The colour of borders, as 0xAARRGGBB", 0,
          G_MAXUINT32, defaults.border_color, flags | GST_PARAM_CONTROLLABLE));

  gst_element_class_set_static_metadata (element_class, "GPU picture processor",
      "Filter/Converter/Video/Scaler/Colorspace/Hardware", "Converts and scales video on the GPU",
      GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (
      element_class, gst_gpu_caps_new_processable (), gst_gpu_caps_new_processable ());

  trans_class->stop = gst_gpu_process_stop;
  trans_class->transform_caps = gst_gpu_process_transform_caps;
  trans_class->fixate_caps = gst_gpu_process_fixate_caps;
  trans_class->set_caps = gst_gpu_process_set_caps;
  trans_class->propose_allocation = gst_gpu_process_propose_allocation;
  trans_class->before_transform = gst_gpu_process_before_transform;
  GST_GPU_TRANSFORM_CLASS (klass)->submit = gst_gpu_process_submit;
}

static void
gst_gpu_process_init (GstGpuProcess *self)
{
  self->settings = defaults;
}
