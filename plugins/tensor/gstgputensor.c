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
#include "base/caps.h"
#include "base/fields.h"
#include "base/filter-private.h"
#include "base/meta.h"
#include "base/orientation.h"
#include "elements.h"
#include "memory/tensor-meta.h"
#include "tensor-common.h"

G_DECLARE_FINAL_TYPE (GstGpuTensor, gst_gpu_tensor, GST, GPU_TENSOR, GstGpuFilter)

struct _GstGpuTensor {
  GstGpuFilter parent;

  GstGpuTensorProperties properties;

  /* From start to stop. The first two change only under the object lock. */
  gboolean is_started;
  GstGpuTensorSpec spec;               /* its direction is never auto */
  GstVideoOrientationMethod direction; /* the property, at the start */
  GstGpuOrientation orientation;
  GstGpuFrameInfo picture;
};

G_DEFINE_TYPE (GstGpuTensor, gst_gpu_tensor, GST_TYPE_GPU_FILTER)
GST_ELEMENT_REGISTER_DEFINE (gputensor, "gputensor", GST_RANK_NONE, gst_gpu_tensor_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_tensor_parent_class)

static gboolean
gst_gpu_tensor_start (GstBaseTransform *trans)
{
  GstGpuTensor *self = GST_GPU_TENSOR (trans);
  GstGpuTensorSpec spec;

  PARENT_CLASS->start (trans);
  if (!gst_gpu_tensor_properties_read (&self->properties, self->parent.priv->executor, &spec))
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  self->direction = spec.direction;
  self->spec = spec;
  self->spec.direction = gst_gpu_orientation_resolve (&self->orientation, self->direction);
  return self->is_started = TRUE;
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
  const GstGpuTensorSpec spec = gst_gpu_tensor_spec_with_size (
      self->is_started ? self->spec : self->properties.spec, is_known ? &in.video : NULL);

  gst_gpu_tensor_describe (&spec, 1, gst_caps_get_structure (caps, 0));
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

  const GstGpuTensorSpec sized = gst_gpu_tensor_spec_with_size (self->spec, &base->in.video);
  self->picture = gst_gpu_tensor_get_picture (&sized);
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
  const GstGpuPlacement placement = gst_gpu_placement_of (frame, geometry);

  gst_gpu_copy_metadata (output, frame->buffer, &(GstGpuChange){ .geometry = placement.upright });
  gst_gpu_buffer_set_tensor_meta (output, &placement.mapping);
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

  add_metadata (output.buffer, frame, gst_gpu_engine_get_plan (base->executor->engine)->geometries);
  return g_steal_pointer (&output.buffer);
}

static void
gst_gpu_tensor_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  gst_gpu_tensor_properties_set (&GST_GPU_TENSOR (object)->properties, id, value);
}

static void
gst_gpu_tensor_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (object));

  gst_gpu_tensor_properties_get (&GST_GPU_TENSOR (object)->properties, id, value);
}

static void
gst_gpu_tensor_finalize (GObject *object)
{
  gst_gpu_tensor_properties_clear (&GST_GPU_TENSOR (object)->properties);

  G_OBJECT_CLASS (gst_gpu_tensor_parent_class)->finalize (object);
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
  gst_gpu_tensor_properties_install (object_class);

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
  gst_gpu_tensor_properties_init (&self->properties);
}
