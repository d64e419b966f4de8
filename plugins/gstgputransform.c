/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgputransform.h"

#include "device/holder.h"
#include "gstgpuelements.h"
#include "gstgpuflushing.h"
#include "gstgpurefusal.h"
#include "gstgpureport.h"
#include "memory/pool.h"

enum {
  PROP_STATS = 1,
};

G_DEFINE_ABSTRACT_TYPE (GstGpuTransform, gst_gpu_transform, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_transform_parent_class)

gboolean
gst_gpu_transform_fail (GstGpuTransform *self, const GError *error)
{
  gst_gpu_report_error (GST_ELEMENT (self), self->stats, error);
  return FALSE;
}

/* Sleeps until at most @count inputs are held. */
static gboolean
trim (GstGpuTransform *self, guint count)
{
  g_autoptr (GError) error = NULL;

  if (!self->holder)
    return TRUE;

  const GstClockTime start = gst_util_get_timestamp ();
  const gboolean ok = gst_gpu_holder_trim (self->holder, count, &error);
  gst_gpu_stats_add (self->stats, GST_GPU_STAT_WAIT_TIME, gst_util_get_timestamp () - start);
  return ok || gst_gpu_transform_fail (self, error);
}

static void
leave_context (GstGpuTransform *self)
{
  g_clear_pointer (&self->holder, gst_gpu_holder_free);
  g_clear_pointer (&self->lane, gst_gpu_lane_free);
}

gboolean
gst_gpu_transform_use_context (GstGpuTransform *self, GstGpuContext *context, GError **error)
{
  if (self->lane && self->lane->context == context)
    return TRUE;

  g_autofree gchar *name = gst_element_get_name (self);
  leave_context (self);
  GST_INFO_OBJECT (self, "on %s", gst_gpu_device_get_name (gst_gpu_context_get_device (context)));
  self->lane = gst_gpu_lane_new (context, GST_ELEMENT (self), self->stats, error);
  if (self->lane)
    self->holder = gst_gpu_holder_new (name);
  return self->lane != NULL;
}

void
gst_gpu_transform_hold (GstGpuTransform *self, GstGpuFence *fence, GstBuffer *input, gpointer data,
    GDestroyNotify release)
{
  /* A camera has few buffers, and stalls without them. */
  const gboolean missed = input && !gst_gpu_buffer_is_plentiful (input);

  gst_gpu_holder_add (
      self->holder, fence, data, release, missed ? GST_GPU_RELEASE_AT_ONCE : GST_GPU_RELEASE_SOON);
}

gboolean
gst_gpu_transform_commit (
    GstGpuTransform *self, const GstGpuFrame *input, const GstGpuFrame *output, GError **error)
{
  g_autoptr (GstGpuFence) done = gst_gpu_lane_commit (self->lane, output, error);

  if (done)
    gst_gpu_transform_hold (self, done, input->buffer, gst_buffer_ref (input->buffer),
        (GDestroyNotify) gst_buffer_unref);
  return done != NULL;
}

gboolean
gst_gpu_transform_acquire (
    GstGpuTransform *self, const GstGpuLayout *layout, GstGpuFrame *output, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (self->lane->context);
  const GstGpuOutputParams params = {
    .place = gst_gpu_resolve_is_mapped (self->downstream.mode, device) ? GST_GPU_PLACE_MAPPED
                                                                       : GST_GPU_PLACE_DEVICE,
    .min_buffers = self->downstream.min_buffers + 1,
  };

  return gst_gpu_lane_acquire (self->lane, layout, &params, output, error);
}

guint
gst_gpu_transform_get_limit (GstGpuTransform *self, gsize frame_size)
{
  return gst_gpu_resolve_max_in_flight (g_atomic_int_get (&self->max_in_flight), frame_size);
}

static gboolean
gst_gpu_transform_start (GstBaseTransform *trans)
{
  GstGpuTransform *self = GST_GPU_TRANSFORM (trans);

  gst_gpu_stats_reset (self->stats);
  gst_gpu_report_reset (GST_ELEMENT (self));
  self->downstream = GST_GPU_NEEDS_NOTHING;
  self->shortage_seen = FALSE;
  return TRUE;
}

static gboolean
gst_gpu_transform_stop (GstBaseTransform *trans)
{
  leave_context (GST_GPU_TRANSFORM (trans));
  return TRUE;
}

static gboolean
gst_gpu_transform_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuTransform *self = GST_GPU_TRANSFORM (trans);
  g_autoptr (GError) error = NULL;

  return (gst_gpu_frame_info_from_caps (&self->in, in_caps, &error) &&
             gst_gpu_frame_info_from_caps (&self->out, out_caps, &error)) ||
      gst_gpu_transform_fail (self, error);
}

/* Only takes note. The pool is made with the first frame, whose device and layout it depends on. */
static gboolean
gst_gpu_transform_decide_allocation (GstBaseTransform *trans, GstQuery *query)
{
  GstGpuTransform *self = GST_GPU_TRANSFORM (trans);

  self->downstream = gst_gpu_needs_from_query (query);
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  if (self->lane)
    gst_gpu_lane_drop_pool (self->lane);
  return TRUE;
}

static gboolean
gst_gpu_transform_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  if (gst_gpu_query_is_late (trans->sinkpad, query))
    return FALSE;

  /* Upstream asks these when it wants its buffers back. */
  if (direction == GST_PAD_SINK &&
      (GST_QUERY_TYPE (query) == GST_QUERY_DRAIN || GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION))
    trim (GST_GPU_TRANSFORM (trans), 0);

  return PARENT_CLASS->query (trans, direction, query);
}

static gboolean
gst_gpu_transform_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    trim (GST_GPU_TRANSFORM (trans), 0);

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
gst_gpu_transform_generate_output (GstBaseTransform *trans, GstBuffer **output)
{
  g_auto (GstGpuRange) range = { FALSE };

  if (trans->queued_buf)
    gst_gpu_report_frame (
        &range, trans, GST_GPU_TRANSFORM (trans)->stats, gst_buffer_get_size (trans->queued_buf));
  return PARENT_CLASS->generate_output (trans, output);
}

/* Which buffer comes out depends on the frame, so this step queues the work too. */
static GstFlowReturn
gst_gpu_transform_prepare_output_buffer (
    GstBaseTransform *trans, GstBuffer *input, GstBuffer **output)
{
  GstGpuTransform *self = GST_GPU_TRANSFORM (trans);
  const GstGpuTransformClass *klass = (GstGpuTransformClass *) G_OBJECT_GET_CLASS (self);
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
gst_gpu_transform_transform (GstBaseTransform *trans, GstBuffer *input, GstBuffer *output)
{
  GstGpuTransform *self = GST_GPU_TRANSFORM (trans);
  const guint limit = gst_gpu_transform_get_limit (self, gst_buffer_get_size (input));

  return trim (self, limit - 1) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static void
gst_gpu_transform_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  if (id == PROP_STATS)
    g_value_take_boxed (value, gst_gpu_stats_to_structure (GST_GPU_TRANSFORM (object)->stats));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gst_gpu_transform_constructed (GObject *object)
{
  G_OBJECT_CLASS (gst_gpu_transform_parent_class)->constructed (object);

  gst_pad_set_event_full_function (GST_BASE_TRANSFORM_SINK_PAD (object), handle_sink_event);
  gst_gpu_refusal_watch (GST_BASE_TRANSFORM_SINK_PAD (object));
}

static void
gst_gpu_transform_finalize (GObject *object)
{
  gst_gpu_stats_unref (GST_GPU_TRANSFORM (object)->stats);

  G_OBJECT_CLASS (gst_gpu_transform_parent_class)->finalize (object);
}

static void
gst_gpu_transform_class_init (GstGpuTransformClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->get_property = gst_gpu_transform_get_property;
  object_class->constructed = gst_gpu_transform_constructed;
  object_class->finalize = gst_gpu_transform_finalize;
  g_object_class_install_property (object_class, PROP_STATS, gst_gpu_param_spec_stats ());

  trans_class->start = gst_gpu_transform_start;
  trans_class->stop = gst_gpu_transform_stop;
  trans_class->set_caps = gst_gpu_transform_set_caps;
  trans_class->decide_allocation = gst_gpu_transform_decide_allocation;
  trans_class->query = gst_gpu_transform_query;
  trans_class->sink_event = gst_gpu_transform_sink_event;
  trans_class->generate_output = gst_gpu_transform_generate_output;
  trans_class->prepare_output_buffer = gst_gpu_transform_prepare_output_buffer;
  trans_class->transform = gst_gpu_transform_transform;

  gst_type_mark_as_plugin_api (GST_TYPE_GPU_TRANSFORM, 0);
}

static void
gst_gpu_transform_init (GstGpuTransform *self)
{
  self->stats = gst_gpu_stats_new ();
}
