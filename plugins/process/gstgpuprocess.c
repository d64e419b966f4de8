/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuprocess
 *
 * Converts and scales video on the GPU to whatever downstream asks for, with the matrix, range and
 * chroma siting that the caps give. On the way it can crop, demosaic, warp, turn, tone-map, grade
 * and filter the picture, and run a CUDA kernel of yours. Frames that need no change pass through.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! video/x-raw,format=NV12,width=3840,height=2160 ! gpuupload ! \
 *     gpuprocess ! gpudownload ! video/x-raw,format=BGRx,width=1280 ! autovideosink
 * ]|
 */
#include "base/caps.h"
#include "base/fields.h"
#include "base/filter-private.h"
#include "base/fixation.h"
#include "base/meta.h"
#include "base/orientation.h"
#include "controls.h"
#include "elements.h"

G_DECLARE_FINAL_TYPE (GstGpuProcess, gst_gpu_process, GST, GPU_PROCESS, GstGpuFilter)

struct _GstGpuProcess {
  GstGpuFilter parent;

  GstGpuControls *controls;
  gint has_new_framing; /* atomic; a property of the framing was set since it was last chosen */

  /* Of the last frame; NULL if it passed through. Written under the stream and the object lock. */
  GstGpuPlan *plan;
  GstGpuGeometry geometry; /* the plan's, in the rows of whole frames */

  /* Under the stream lock. */
  GstGpuSettings negotiated;           /* for its framing, which the caps suit; never auto */
  gboolean has_negotiated;             /* since the start */
  GstCaps *allowed;                    /* by downstream, at the last negotiation */
  GstVideoOrientationMethod direction; /* the property, when the framing was negotiated */
  GstGpuOrientation orientation;
  GstGpuKernelSlot *kernel;
  gboolean keeps_format;
  gboolean takes_overlays; /* as upstream was last told */
};

G_DEFINE_TYPE_WITH_CODE (GstGpuProcess, gst_gpu_process, GST_TYPE_GPU_FILTER,
    G_IMPLEMENT_INTERFACE (GST_TYPE_VIDEO_DIRECTION, NULL))
GST_ELEMENT_REGISTER_DEFINE (gpuprocess, "gpuprocess", GST_RANK_NONE, gst_gpu_process_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_process_parent_class)

static void
note_plan (GstGpuProcess *self, GstGpuPlan *plan)
{
  if (plan == self->plan)
    return;

  GST_OBJECT_LOCK (self);
  g_autoptr (GstGpuPlan) last = self->plan;
  self->plan = plan ? g_atomic_rc_box_acquire (plan) : NULL;
  if (plan)
    self->geometry = gst_gpu_fields_get_geometry (
        plan->geometries[0], &self->parent.priv->in.layout, &self->parent.priv->out.layout);
  GST_OBJECT_UNLOCK (self);
}

static gboolean
gst_gpu_process_start (GstBaseTransform *trans)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  g_autoptr (GError) error = NULL;

  return PARENT_CLASS->start (trans) &&
      (gst_gpu_controls_start (self->controls, &error) ||
          gst_gpu_executor_fail (self->parent.priv->executor, error));
}

static gboolean
gst_gpu_process_stop (GstBaseTransform *trans)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);

  PARENT_CLASS->stop (trans);
  note_plan (self, NULL);
  gst_gpu_controls_stop (self->controls);
  gst_gpu_settings_clear (&self->negotiated);
  self->has_negotiated = FALSE;
  gst_clear_caps (&self->allowed);
  gst_gpu_orientation_clear (&self->orientation);
  return TRUE;
}

static GstCaps *
gst_gpu_process_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  return gst_gpu_caps_filter (gst_gpu_caps_widen (caps, direction), filter);
}

/* The framing takes effect together with the caps that go with it. A bad value leaves the last in
 * place, if that still suits the input. */
static gboolean
choose_framing (GstGpuProcess *self, const GstGpuFrameInfo *in, GError **error)
{
  GstGpuFraming last = self->negotiated.framing;
  const gboolean has_fallback =
      self->has_negotiated && gst_gpu_framing_check_or_revert (&last, in, NULL, NULL);

  g_atomic_int_set (&self->has_new_framing, FALSE);
  if (!gst_gpu_controls_fit (
          self->controls, in, has_fallback ? &last : NULL, &self->negotiated, error))
    return FALSE;

  self->direction = self->negotiated.framing.direction;
  self->negotiated.framing.direction =
      gst_gpu_orientation_resolve (&self->orientation, self->direction);
  self->has_negotiated = TRUE;
  return TRUE;
}

static GstCaps *
gst_gpu_process_fixate_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *allowed)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  g_autoptr (GError) error = NULL;
  GstGpuFrameInfo in;

  gst_caps_unref (allowed);
  gst_clear_caps (&self->allowed);
  if (gst_gpu_frame_info_from_caps (&in, caps, &error) && choose_framing (self, &in, &error))
    self->allowed =
        gst_gpu_caps_query_allowed (trans->srcpad, caps, &in, &self->negotiated.framing, &error);

  if (!error)
    return gst_gpu_caps_fixate (self->allowed, caps, &in, &self->negotiated.framing);
  gst_gpu_executor_fail (self->parent.priv->executor, error);
  return gst_caps_new_empty ();
}

/* Takes up a new framing, and returns whether the present caps serve for it. It asks downstream
 * nothing, because even a negotiation that ends in the same caps drains the pipeline. */
static gboolean
reframe (GstGpuProcess *self)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (self);
  g_autoptr (GstCaps) in_caps = gst_pad_get_current_caps (trans->sinkpad);
  g_autoptr (GstCaps) out_caps = gst_pad_get_current_caps (trans->srcpad);
  g_auto (GstGpuSettings) before = gst_gpu_settings_copy (&self->negotiated, NULL);
  GstGpuFrameInfo in;

  return in_caps && out_caps && self->allowed && !gst_pad_needs_reconfigure (trans->srcpad) &&
      gst_gpu_frame_info_from_caps (&in, in_caps, NULL) && choose_framing (self, &in, NULL) &&
      gst_gpu_caps_still_serve (
          out_caps, self->allowed, in_caps, &in, &before.framing, &self->negotiated.framing);
}

static gboolean
gst_gpu_process_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  GstGpuFilterPrivate *base = self->parent.priv;
  g_autoptr (GError) error = NULL;

  if (!PARENT_CLASS->set_caps (trans, in_caps, out_caps))
    return FALSE;

  gst_gpu_fields_treat_as_picture (&base->in);
  gst_gpu_fields_treat_as_picture (&base->out);
  gst_gpu_colorimetry_complete (&base->in.video.colorimetry, &base->out.video.colorimetry);
  if (!gst_gpu_plan_check (&base->in, &base->out, &error))
    return gst_gpu_executor_fail (base->executor, error);

  self->keeps_format = gst_gpu_plan_keeps_format (&base->in, &base->out);
  return TRUE;
}

/* An overlay's bitmap can follow a crop and a new size, but it cannot be turned or warped. */
static gboolean
can_take_overlays (const GstGpuProcess *self, const GstGpuSettings *settings)
{
  const GpuTurn turn = gst_gpu_turn_for (settings->framing.direction);

  return self->parent.priv->executor->downstream.overlay_meta && gst_gpu_turn_is_none (&turn) &&
      !gst_gpu_settings_have_warp (settings);
}

static gboolean
gst_gpu_process_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  GstGpuExecutor *executor = self->parent.priv->executor;
  GstGpuAllocation allocation = gst_gpu_filter_get_allocation (&self->parent);
  g_auto (GstGpuSettings) settings =
      gst_gpu_controls_read (self->controls, &self->negotiated.framing);

  allocation.overlay_meta = self->takes_overlays = can_take_overlays (self, &settings);

  /* Frames that pass through are held downstream instead. */
  if (self->keeps_format)
    allocation.min_buffers = MAX (allocation.min_buffers, executor->downstream.min_buffers);
  return gst_gpu_executor_propose_allocation (executor, trans->sinkpad, &allocation, query);
}

static void
leave_device (GstElement *element)
{
  g_clear_pointer (&GST_GPU_PROCESS (element)->kernel, gst_gpu_kernel_slot_free);
}

/* Goes to the device of @frame, and makes a place there for a user's kernel. */
static gboolean
follow_frame (GstGpuProcess *self, const GstGpuFrame *frame, gboolean has_kernel, GError **error)
{
  GstGpuExecutor *executor = self->parent.priv->executor;

  /* A kernel that was set while frames were passing through is compiled in the background, so that
   * it does not stall them. */
  const gboolean is_first = has_kernel &&
      (executor->element_queue || gst_gpu_stats_get (executor->stats, GST_GPU_STAT_FRAMES) == 0);

  if (!gst_gpu_executor_follow (executor, frame, error))
    return FALSE;
  if (!self->kernel)
    self->kernel = gst_gpu_kernel_slot_new (GST_ELEMENT (self), executor->element_queue, is_first);
  return TRUE;
}

static GstBuffer *
gst_gpu_process_submit (GstGpuFilter *filter, GstGpuFrame *frame, GError **error)
{
  GstGpuProcess *self = GST_GPU_PROCESS (filter);
  const GstGpuFilterPrivate *base = filter->priv;
  g_auto (GstGpuSettings) settings =
      gst_gpu_controls_read (self->controls, &self->negotiated.framing);
  const gboolean has_kernel = settings.kernel_location || settings.kernel_source;
  g_auto (GstGpuFrame) output = { NULL };

  gst_gpu_orientation_update_tags (&self->orientation, filter->parent.srcpad, self->direction);
  if (self->takes_overlays && !can_take_overlays (self, &settings)) {
    self->takes_overlays = FALSE;
    gst_base_transform_reconfigure_sink (&filter->parent);
  }

  if ((self->kernel || has_kernel) &&
      (!follow_frame (self, frame, has_kernel, error) ||
          !gst_gpu_kernel_slot_update (self->kernel, &settings, error)))
    return NULL;

  if (self->keeps_format && gst_gpu_plan_is_idle (&base->in, &base->out, &settings) &&
      gst_gpu_frame_is_whole (frame, &base->in) &&
      gst_gpu_allocation_accepts (&base->executor->downstream, frame, &base->in)) {
    /* While frames pass through, the engine's scratch memory is not needed, and the previous frame
     * that it keeps for a user's kernel is out of date. */
    if (self->plan)
      gst_gpu_executor_drop_engine (base->executor);
    note_plan (self, NULL);
    gst_gpu_executor_note (base->executor, "The frame passes through, because nothing changes it.");
    return gst_buffer_ref (frame->buffer);
  }

  const GstGpuInput input = { .info = &base->in, .settings = &settings, .frame = frame };
  if (!gst_gpu_fields_adapt_settings (&settings, frame, error) ||
      !follow_frame (self, frame, has_kernel, error) ||
      !gst_gpu_executor_acquire (base->executor, &base->out.layout, &output, error) ||
      !gst_gpu_executor_run_engine (base->executor,
          &(GstGpuScene){ .inputs = &input, .n_inputs = 1 }, &base->out, &output, error) ||
      !gst_gpu_filter_commit (filter, &output, error))
    return NULL;

  note_plan (self, gst_gpu_engine_get_plan (base->executor->engine));
  gst_gpu_copy_metadata (output.buffer, frame->buffer,
      &(GstGpuChange){ .geometry = self->geometry, .in = &base->in, .out = &base->out });
  gst_gpu_fields_set_flags (output.buffer, frame, &base->in, &self->negotiated.framing);
  return g_steal_pointer (&output.buffer);
}

static gboolean
gst_gpu_process_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);

  if (GST_EVENT_TYPE (event) == GST_EVENT_TAG || GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    g_auto (GstGpuSettings) settings = gst_gpu_controls_read (self->controls, NULL);
    const GstVideoOrientationMethod asked = settings.framing.direction;
    const GstVideoOrientationMethod before =
        gst_gpu_orientation_resolve (&self->orientation, asked);

    event = gst_gpu_orientation_take_event (&self->orientation, trans->sinkpad, event, asked);
    if (gst_gpu_orientation_resolve (&self->orientation, asked) != before)
      gst_base_transform_reconfigure_src (trans);
  }
  return PARENT_CLASS->sink_event (trans, event);
}

/* Takes a pointer's position back to the input's pixels. */
static gboolean
gst_gpu_process_src_event (GstBaseTransform *trans, GstEvent *event)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  gdouble x, y;

  if (GST_EVENT_TYPE (event) == GST_EVENT_NAVIGATION &&
      gst_navigation_event_get_coordinates (event, &x, &y)) {
    GST_OBJECT_LOCK (self);
    g_autoptr (GstGpuPlan) plan = self->plan ? g_atomic_rc_box_acquire (self->plan) : NULL;
    const GstGpuGeometry geometry = self->geometry;
    GST_OBJECT_UNLOCK (self);

    if (plan) {
      gst_gpu_geometry_to_input (&geometry, &x, &y);
      event = gst_event_make_writable (event);
      gst_navigation_event_set_coordinates (event, x, y);
    }
  }
  return PARENT_CLASS->src_event (trans, event);
}

/* Controllers act before the base class looks at the caps, so that a crop is on time. */
static GstFlowReturn
gst_gpu_process_submit_input_buffer (
    GstBaseTransform *trans, gboolean is_discont, GstBuffer *buffer)
{
  GstGpuProcess *self = GST_GPU_PROCESS (trans);
  const GstClockTime time = trans->segment.format == GST_FORMAT_TIME
      ? gst_segment_to_stream_time (&trans->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer))
      : GST_CLOCK_TIME_NONE;

  if (GST_CLOCK_TIME_IS_VALID (time))
    gst_object_sync_values (GST_OBJECT (trans), time);
  if (g_atomic_int_get (&self->has_new_framing) && !reframe (self))
    gst_base_transform_reconfigure_src (trans);
  return PARENT_CLASS->submit_input_buffer (trans, is_discont, buffer);
}

static void
gst_gpu_process_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuProcess *self = GST_GPU_PROCESS (object);

  if (gst_gpu_controls_set (self->controls, id, value, pspec))
    g_atomic_int_set (&self->has_new_framing, TRUE);
}

static void
gst_gpu_process_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  gst_gpu_controls_get (GST_GPU_PROCESS (object)->controls, id, value, pspec);
}

static void
gst_gpu_process_finalize (GObject *object)
{
  gst_gpu_controls_free (GST_GPU_PROCESS (object)->controls);

  G_OBJECT_CLASS (gst_gpu_process_parent_class)->finalize (object);
}

static void
gst_gpu_process_class_init (GstGpuProcessClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_gpu_process_set_property;
  object_class->get_property = gst_gpu_process_get_property;
  object_class->finalize = gst_gpu_process_finalize;

  gst_gpu_settings_install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU picture processor",
      "Filter/Converter/Video/Scaler/Colorspace/Hardware",
      "Converts, scales, warps, grades and filters video on the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (element_class, gst_gpu_caps_new_processable (GST_PAD_SINK),
      gst_gpu_caps_new_processable (GST_PAD_SRC));

  trans_class->start = gst_gpu_process_start;
  trans_class->stop = gst_gpu_process_stop;
  trans_class->transform_caps = gst_gpu_process_transform_caps;
  trans_class->fixate_caps = gst_gpu_process_fixate_caps;
  trans_class->set_caps = gst_gpu_process_set_caps;
  trans_class->propose_allocation = gst_gpu_process_propose_allocation;
  trans_class->sink_event = gst_gpu_process_sink_event;
  trans_class->src_event = gst_gpu_process_src_event;
  trans_class->submit_input_buffer = gst_gpu_process_submit_input_buffer;
}

static void
gst_gpu_process_init (GstGpuProcess *self)
{
  self->parent.priv->submit = gst_gpu_process_submit;
  self->parent.priv->executor->leave = leave_device;
  self->controls = gst_gpu_controls_new (GST_ELEMENT (self));
}
