/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/filter.h"

#include "base/messages.h"
#include "device/release-queue.h"
#include "memory/log.h"
#include "memory/pool.h"

enum {
  PROP_STATS = 1,
};

G_DEFINE_ABSTRACT_TYPE (GstGpuFilter, gst_gpu_filter, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_filter_parent_class)

gboolean
gst_gpu_filter_fail (GstGpuFilter *self, const GError *error)
{
  gst_gpu_report_error (GST_ELEMENT (self), self->stats, error);
  return FALSE;
}

/* Sleeps until at most @count inputs are held. */
static gboolean
trim (GstGpuFilter *self, guint count)
{
  g_autoptr (GError) error = NULL;

  if (!self->release_queue)
    return TRUE;

  const GstClockTime start = gst_util_get_timestamp ();
  const gboolean ok = gst_gpu_release_queue_trim (self->release_queue, count, &error);
  gst_gpu_stats_add (self->stats, GST_GPU_STAT_WAIT_TIME, gst_util_get_timestamp () - start);
  return ok || gst_gpu_filter_fail (self, error);
}

static void
leave_context (GstGpuFilter *self)
{
  g_clear_pointer (&self->release_queue, gst_gpu_release_queue_free);
  g_clear_pointer (&self->element_queue, gst_gpu_element_queue_free);
}

gboolean
gst_gpu_filter_use_context (GstGpuFilter *self, GstGpuContext *context, GError **error)
{
  if (self->element_queue && self->element_queue->context == context)
    return TRUE;

  leave_context (self);
  GST_INFO_OBJECT (self, "on %s", gst_gpu_device_get_name (gst_gpu_context_get_device (context)));
  self->element_queue = gst_gpu_element_queue_new (context, GST_ELEMENT (self), self->stats, error);
  if (self->element_queue)
    self->release_queue = gst_gpu_release_queue_new ();
  return self->element_queue != NULL;
}

void
gst_gpu_filter_hold (
    GstGpuFilter *self, GstGpuFence *fence, GstBuffer *input, gpointer data, GDestroyNotify release)
{
  /* A camera has few buffers, and stalls without them. */
  const gboolean missed = input && !gst_gpu_buffer_has_unlimited_pool (input);

  gst_gpu_release_queue_add (self->release_queue, fence, data, release,
      missed ? GST_GPU_RELEASE_AT_ONCE : GST_GPU_RELEASE_SOON);
}

gboolean
gst_gpu_filter_commit (
    GstGpuFilter *self, const GstGpuFrame *input, const GstGpuFrame *output, GError **error)
{
  g_autoptr (GstGpuFence) done = gst_gpu_element_queue_commit (self->element_queue, output, error);

  if (done)
    gst_gpu_filter_hold (self, done, input->buffer, gst_buffer_ref (input->buffer),
        (GDestroyNotify) gst_buffer_unref);
  return done != NULL;
}

gboolean
gst_gpu_filter_acquire (
    GstGpuFilter *self, const GstGpuLayout *layout, GstGpuFrame *output, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (self->element_queue->context);
  const GstGpuOutputParams params = {
    .place = gst_gpu_resolve_is_mapped (self->downstream.mode, device) ? GST_GPU_PLACE_MAPPED
                                                                       : GST_GPU_PLACE_DEVICE,
    .min_buffers = self->downstream.min_buffers + 1,
  };

  return gst_gpu_element_queue_acquire (self->element_queue, layout, &params, output, error);
}

guint
gst_gpu_filter_get_limit (GstGpuFilter *self, gsize frame_size)
{
  return gst_gpu_resolve_max_in_flight (g_atomic_int_get (&self->max_in_flight), frame_size);
}

static gboolean
gst_gpu_filter_start (GstBaseTransform *trans)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);

  gst_gpu_stats_reset (self->stats);
  gst_gpu_report_reset (GST_ELEMENT (self));
  self->downstream = GST_GPU_ALLOCATION_DEFAULT;
  self->shortage_seen = FALSE;
  return TRUE;
}

static gboolean
gst_gpu_filter_stop (GstBaseTransform *trans)
{
  leave_context (GST_GPU_FILTER (trans));
  return TRUE;
}

static gboolean
gst_gpu_filter_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  g_autoptr (GError) error = NULL;

  return (gst_gpu_frame_info_from_caps (&self->in, in_caps, &error) &&
             gst_gpu_frame_info_from_caps (&self->out, out_caps, &error)) ||
      gst_gpu_filter_fail (self, error);
}

/* Only takes note. The pool is made with the first frame, whose device and layout it depends on. */
static gboolean
gst_gpu_filter_decide_allocation (GstBaseTransform *trans, GstQuery *query)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);

  self->downstream = gst_gpu_allocation_from_query (query);
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  if (self->element_queue)
    gst_gpu_element_queue_drop_pool (self->element_queue);
  return TRUE;
}

static gboolean
gst_gpu_filter_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  if (gst_gpu_query_is_late (trans->sinkpad, query))
    return FALSE;

  /* Upstream asks these when it wants its buffers back. */
  if (direction == GST_PAD_SINK &&
      (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN || GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION))
    trim (GST_GPU_FILTER (trans), 0);

  return PARENT_CLASS->query (trans, direction, query);
}

static gboolean
gst_gpu_filter_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    trim (GST_GPU_FILTER (trans), 0);

  return PARENT_CLASS->sink_event (trans, event);
}

/* With a plain FALSE for an event that a flush cuts short, upstream would stop with an error. */
static GstFlowReturn
handle_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstBaseTransform *trans = GST_BASE_TRANSFORM (parent);
  g_autoptr (GstEvent) caps_event =
      GST_EVENT_TYPE (event) == GST_EVENT_CAPS ? gst_event_ref (event) : NULL;
  GstCaps *caps;

  if (GST_BASE_TRANSFORM_GET_CLASS (trans)->sink_event (trans, event))
    return GST_FLOW_OK;
  if (gst_gpu_pad_is_flushing (trans->srcpad))
    return GST_FLOW_FLUSHING;
  if (!caps_event)
    return GST_FLOW_ERROR;

  gst_event_parse_caps (caps_event, &caps);
  gst_gpu_refusal_explain (pad, caps);
  return GST_FLOW_NOT_NEGOTIATED;
}

static GstFlowReturn
gst_gpu_filter_generate_output (GstBaseTransform *trans, GstBuffer **output)
{
  g_auto (GstGpuRange) range = { FALSE };

  if (trans->queued_buf)
    gst_gpu_report_frame (
        &range, trans, GST_GPU_FILTER (trans)->stats, gst_buffer_get_size (trans->queued_buf));
  return PARENT_CLASS->generate_output (trans, output);
}

/* Which buffer comes out depends on the frame, so this step queues the work too. */
static GstFlowReturn
gst_gpu_filter_prepare_output_buffer (GstBaseTransform *trans, GstBuffer *input, GstBuffer **output)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  const GstGpuFilterClass *klass = (GstGpuFilterClass *) G_OBJECT_GET_CLASS (self);
  g_auto (GstGpuFrame) frame = { NULL };
  g_autoptr (GError) error = NULL;

  *output = gst_gpu_frame_init (&frame, input, &self->in, &error)
      ? klass->submit (self, &frame, &error)
      : NULL;
  if (!*output)
    return gst_gpu_report_error (GST_ELEMENT (self), self->stats, error);

  /* The base class passes its own reference on. */
  if (*output == input)
    gst_buffer_unref (input);

  gst_gpu_stats_add (self->stats, GST_GPU_STAT_FRAMES, 1);
  gst_gpu_report_shortage (GST_ELEMENT (self), self->stats, &self->shortage_seen);
  return GST_FLOW_OK;
}

/* All that is left is back-pressure: make room for the next frame. */
static GstFlowReturn
gst_gpu_filter_transform (GstBaseTransform *trans, GstBuffer *input, GstBuffer *output)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  const guint limit = gst_gpu_filter_get_limit (self, gst_buffer_get_size (input));

  return trim (self, limit - 1) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static void
gst_gpu_filter_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_STATS)
    g_value_take_boxed (value, gst_gpu_stats_to_structure (GST_GPU_FILTER (object)->stats));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gst_gpu_filter_constructed (GObject *object)
{
  G_OBJECT_CLASS (gst_gpu_filter_parent_class)->constructed (object);

  gst_pad_set_event_full_function (GST_BASE_TRANSFORM_SINK_PAD (object), handle_sink_event);
  gst_gpu_refusal_watch (GST_BASE_TRANSFORM_SINK_PAD (object));
}

static void
gst_gpu_filter_finalize (GObject *object)
{
  gst_gpu_stats_unref (GST_GPU_FILTER (object)->stats);

  G_OBJECT_CLASS (gst_gpu_filter_parent_class)->finalize (object);
}

static void
gst_gpu_filter_class_init (GstGpuFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->get_property = gst_gpu_filter_get_property;
  object_class->constructed = gst_gpu_filter_constructed;
  object_class->finalize = gst_gpu_filter_finalize;
  g_object_class_install_property (object_class, PROP_STATS, gst_gpu_param_spec_stats ());

  trans_class->start = gst_gpu_filter_start;
  trans_class->stop = gst_gpu_filter_stop;
  trans_class->set_caps = gst_gpu_filter_set_caps;
  trans_class->decide_allocation = gst_gpu_filter_decide_allocation;
  trans_class->query = gst_gpu_filter_query;
  trans_class->sink_event = gst_gpu_filter_sink_event;
  trans_class->generate_output = gst_gpu_filter_generate_output;
  trans_class->prepare_output_buffer = gst_gpu_filter_prepare_output_buffer;
  trans_class->transform = gst_gpu_filter_transform;

  gst_type_mark_as_plugin_api (GST_TYPE_GPU_FILTER, 0);
}

static void
gst_gpu_filter_init (GstGpuFilter *self)
{
  self->stats = gst_gpu_stats_new ();
}
