/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GstGpuAggregator and GstGpuVideoAggregator. They differ only in who chooses the frames, so most
 * functions here serve both. */
#include "base/aggregator-private.h"

#include "base/aggregator-pad.h"
#include "base/caps.h"
#include "base/messages.h"
#include "base/selection.h"

G_DEFINE_ABSTRACT_TYPE (GstGpuAggregator, gst_gpu_aggregator, GST_TYPE_AGGREGATOR)
G_DEFINE_ABSTRACT_TYPE (GstGpuVideoAggregator, gst_gpu_video_aggregator, GST_TYPE_VIDEO_AGGREGATOR)

static GstGpuAggregatorPrivate *
priv_of (gpointer self)
{
  return GST_IS_GPU_AGGREGATOR (self) ? GST_GPU_AGGREGATOR (self)->priv
                                      : GST_GPU_VIDEO_AGGREGATOR (self)->priv;
}

static GstAggregatorClass *
parent_of (gpointer self)
{
  return GST_IS_GPU_AGGREGATOR (self) ? gst_gpu_aggregator_parent_class
                                      : gst_gpu_video_aggregator_parent_class;
}

static gboolean
is_gap (GstBuffer *buffer)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;
}

GstFlowReturn
gst_gpu_aggregator_read_frame (
    GstAggregator *self, GstPad *pad, GstBuffer *buffer, GstGpuFrame *result)
{
  GstGpuExecutor *executor = priv_of (self)->executor;
  const GstGpuFrameInfo *info = gst_gpu_aggregator_get_pad_info (pad);
  g_auto (GstGpuFrame) frame = { NULL };
  g_autoptr (GError) error = NULL;

  if (is_gap (buffer))
    return GST_FLOW_OK;
  if (!info)
    return GST_FLOW_NOT_NEGOTIATED;

  if (!gst_gpu_frame_init (&frame, buffer, info, &error) ||
      !(executor->element_queue ? gst_gpu_executor_import (executor, &frame, &error)
                                : gst_gpu_executor_follow (executor, &frame, &error))) {
    if (error->code != GST_GPU_ERROR_DEVICE)
      g_prefix_error (&error, "On pad %s: ", GST_PAD_NAME (pad));

    const GstFlowReturn flow = gst_gpu_executor_report (executor, error);
    return MIN (flow, GST_FLOW_OK);
  }

  *result = frame;
  frame.buffer = NULL;
  return GST_FLOW_OK;
}

static GstFlowReturn
add_input (GstAggregator *self, GstPad *pad, GstBuffer *buffer)
{
  GstGpuFrame frame = { NULL };
  const GstFlowReturn flow = gst_gpu_aggregator_read_frame (self, pad, buffer, &frame);

  if (frame.buffer) {
    g_ptr_array_add (priv_of (self)->pads, gst_object_ref (pad));
    g_array_append_val (priv_of (self)->frames, frame);
  }
  return flow;
}

static void
clear_inputs (GstGpuAggregatorPrivate *priv)
{
  g_ptr_array_set_size (priv->pads, 0);
  g_array_set_size (priv->frames, 0);
}

/* Fills @output from the inputs, and forgets those. Any failure has been posted. */
static GstFlowReturn
submit (GstAggregator *self, const GstGpuFrame *output)
{
  GstGpuAggregatorPrivate *priv = priv_of (self);
  g_autoptr (GError) error = NULL;
  const gboolean ok = priv->submit (self, output, &error) &&
      gst_gpu_executor_commit (
          priv->executor, (GstGpuFrame *) priv->frames->data, priv->frames->len, output, &error);

  clear_inputs (priv);
  if (!ok)
    return gst_gpu_executor_report (priv->executor, error);

  gst_gpu_executor_count_frame (priv->executor);
  return gst_gpu_executor_make_room (priv->executor, output->layout.size) ? GST_FLOW_OK
                                                                          : GST_FLOW_ERROR;
}

typedef struct {
  GstAggregator *self;
  GstGpuPlanes output;
} Call;

static gboolean
call_process (gpointer stream, gpointer data, GError **error)
{
  const Call *call = data;
  const GstGpuAggregatorPrivate *priv = priv_of (call->self);
  gpointer self = call->self, klass = G_OBJECT_GET_CLASS (self);
  GstPad **pads = (GstPad **) priv->pads->pdata;
  const GstGpuPlanes *inputs = (GstGpuPlanes *) priv->planes->data;

  if (GST_IS_GPU_AGGREGATOR (self) && GST_GPU_AGGREGATOR_CLASS (klass)->process)
    return GST_GPU_AGGREGATOR_CLASS (klass)->process (
        self, stream, pads, inputs, priv->pads->len, &call->output, error);
  if (GST_IS_GPU_VIDEO_AGGREGATOR (self) && GST_GPU_VIDEO_AGGREGATOR_CLASS (klass)->process)
    return GST_GPU_VIDEO_AGGREGATOR_CLASS (klass)->process (
        self, stream, pads, inputs, priv->pads->len, &call->output, error);
  return gst_gpu_refuse (error, "%s must set process.", G_OBJECT_TYPE_NAME (self));
}

/* The submit function for a subclass that has only the public API. */
static gboolean
submit_planes (GstAggregator *self, const GstGpuFrame *output, GError **error)
{
  const GstGpuAggregatorPrivate *priv = priv_of (self);
  Call call = { .self = self };

  g_array_set_size (priv->planes, priv->frames->len);
  for (guint i = 0; i < priv->frames->len; i++) {
    if (!gst_gpu_executor_get_planes (priv->executor, &g_array_index (priv->frames, GstGpuFrame, i),
            gst_gpu_aggregator_get_pad_info (priv->pads->pdata[i]),
            &g_array_index (priv->planes, GstGpuPlanes, i), error))
      return FALSE;
  }
  return gst_gpu_executor_get_planes (priv->executor, output, &priv->out, &call.output, error) &&
      gst_gpu_executor_run_external (priv->executor, call_process, &call, error);
}

GPtrArray *
gst_gpu_aggregator_ref_sink_pads (gpointer self)
{
  GPtrArray *pads = g_ptr_array_new_with_free_func (gst_object_unref);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  for (const GList *link = GST_ELEMENT (self)->sinkpads; link; link = link->next)
    g_ptr_array_add (pads, gst_object_ref (link->data));
  return pads;
}

static gboolean
aggregator_start (GstAggregator *self)
{
  gst_gpu_executor_start (priv_of (self)->executor);
  return !parent_of (self)->start || parent_of (self)->start (self);
}

static gboolean
aggregator_stop (GstAggregator *self)
{
  gst_gpu_executor_stop (priv_of (self)->executor);
  clear_inputs (priv_of (self));
  return !parent_of (self)->stop || parent_of (self)->stop (self);
}

/* GstAggregator has stopped the source pad's thread when it calls this. */
static GstFlowReturn
aggregator_flush (GstAggregator *self)
{
  gst_gpu_executor_drain (priv_of (self)->executor);
  clear_inputs (priv_of (self));
  return parent_of (self)->flush ? parent_of (self)->flush (self) : GST_FLOW_OK;
}

/* Each class takes caps events in its own way first. */
static gboolean
aggregator_sink_event (GstAggregator *self, GstAggregatorPad *pad, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    gst_gpu_executor_drain (priv_of (self)->executor);
  return parent_of (self)->sink_event (self, pad, event);
}

static GstFlowReturn gst_gpu_aggregator_update_src_caps (
    GstAggregator *self, GstCaps *allowed, GstCaps **result);

/* Whether the output has the caps of @pad. */
static gboolean
gives_output_caps (GstAggregator *self, GstPad *pad)
{
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);

  return GST_AGGREGATOR_GET_CLASS (self)->update_src_caps == gst_gpu_aggregator_update_src_caps &&
      pads->len > 0 && pads->pdata[0] == pad;
}

/* GstVideoAggregator's own answer leaves only system memory when downstream takes no alpha. */
static gboolean
answer_caps_query (GstAggregator *self, GstPad *pad, GstQuery *query)
{
  g_autoptr (GstCaps) caps = gst_pad_get_pad_template_caps (pad);
  GstCaps *asked;

  if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps (query, &asked);
    gst_query_set_accept_caps_result (query, gst_caps_can_intersect (asked, caps));
    return TRUE;
  }

  if (gives_output_caps (self, pad))
    gst_caps_take (&caps, gst_pad_peer_query_caps (self->srcpad, caps));
  gst_query_parse_caps (query, &asked);
  caps = gst_gpu_caps_filter (caps, asked);
  gst_query_set_caps_result (query, caps);
  return TRUE;
}

/* Serialized queries come here on the source pad's thread. The output holds no input to drain. */
static gboolean
answer_query (GstAggregator *self, GstAggregatorPad *pad, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS || GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    return answer_caps_query (self, GST_PAD (pad), query);
  if (gst_gpu_query_wants_buffers_back (query))
    gst_gpu_executor_drain (priv_of (self)->executor);
  return GST_QUERY_TYPE (query) == GST_QUERY_DRAIN ||
      parent_of (self)->sink_query (self, pad, query);
}

static gboolean
aggregator_sink_query (GstAggregator *self, GstAggregatorPad *pad, GstQuery *query)
{
  return gst_gpu_aggregator_pad_answer_query (self, pad, query, answer_query);
}

static gboolean
aggregator_sink_query_pre_queue (GstAggregator *self, GstAggregatorPad *pad, GstQuery *query)
{
  const GstGpuPadQueryFunc enqueue = parent_of (self)->sink_query_pre_queue;

  return gst_gpu_query_wants_buffers_back (query)
      ? gst_gpu_aggregator_pad_queue_query (self, pad, query, enqueue)
      : enqueue (self, pad, query);
}

static gboolean
aggregator_src_query (GstAggregator *self, GstQuery *query)
{
  return gst_gpu_executor_answer_context_query (priv_of (self)->executor, query) ||
      parent_of (self)->src_query (self, query);
}

static gboolean
aggregator_negotiated_src_caps (GstAggregator *self, GstCaps *caps)
{
  GstGpuAggregatorPrivate *priv = priv_of (self);

  return gst_gpu_executor_set_caps (priv->executor, self->srcpad, caps, &priv->out) &&
      parent_of (self)->negotiated_src_caps (self, caps);
}

static gboolean
aggregator_decide_allocation (GstAggregator *self, GstQuery *query)
{
  gst_gpu_executor_decide_allocation (priv_of (self)->executor, query);
  gst_gpu_query_decline_pools (query);
  return TRUE;
}

static gboolean
aggregator_propose_allocation (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *decided, GstQuery *query)
{
  const GstGpuAggregatorPrivate *priv = priv_of (self);
  const gsize size = MAX (
      gst_gpu_aggregator_pad_get_latest (GST_PAD (pad))->info.layout.size, priv->out.layout.size);

  /* One more frame waits in the pad. */
  const GstGpuAllocation allocation = {
    .video_meta = TRUE,
    .crop_meta = TRUE,
    .min_buffers = gst_gpu_executor_get_limit (priv->executor, size) + 1,
    .mode = GST_GPU_TRANSFER_DMA,
  };
  return gst_gpu_executor_propose_allocation (priv->executor, GST_PAD (pad), &allocation, query);
}

static void
aggregator_pad_added (GstElement *self, GstPad *pad)
{
  if (GST_PAD_IS_SINK (pad))
    gst_gpu_refusal_watch (pad);
}

static void
aggregator_finalize (GObject *self)
{
  GstGpuAggregatorPrivate *priv = priv_of (self);

  g_ptr_array_unref (priv->pads);
  g_array_unref (priv->frames);
  g_array_unref (priv->planes);
  g_free (priv);

  G_OBJECT_CLASS (parent_of (self))->finalize (self);
}

static void
init_class (GstAggregatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = aggregator_finalize;
  gst_gpu_executor_install_stats (G_OBJECT_CLASS (klass));
  GST_ELEMENT_CLASS (klass)->pad_added = aggregator_pad_added;

  klass->start = aggregator_start;
  klass->stop = aggregator_stop;
  klass->flush = aggregator_flush;
  klass->sink_query = aggregator_sink_query;
  klass->sink_query_pre_queue = aggregator_sink_query_pre_queue;
  klass->src_query = aggregator_src_query;
  klass->negotiated_src_caps = aggregator_negotiated_src_caps;
  klass->decide_allocation = aggregator_decide_allocation;
  klass->propose_allocation = aggregator_propose_allocation;
}

void
gst_gpu_aggregator_add_pad_templates (
    GstElementClass *klass, GType pad_type, GstCaps *sink, GstCaps *src)
{
  GST_MINI_OBJECT_FLAG_SET (sink, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  GST_MINI_OBJECT_FLAG_SET (src, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (klass,
      gst_pad_template_new_with_gtype ("sink_%u", GST_PAD_SINK, GST_PAD_REQUEST, sink, pad_type));
  gst_element_class_add_pad_template (klass,
      gst_pad_template_new_with_gtype (
          "src", GST_PAD_SRC, GST_PAD_ALWAYS, src, GST_TYPE_AGGREGATOR_PAD));
  gst_type_mark_as_plugin_api (pad_type, 0);
  gst_caps_unref (sink);
  gst_caps_unref (src);
}

static GstGpuAggregatorPrivate *
private_new (gpointer self)
{
  GstGpuAggregatorPrivate *priv = g_new (GstGpuAggregatorPrivate, 1);

  *priv = (GstGpuAggregatorPrivate){
    .executor = gst_gpu_executor_new (self),
    .submit = submit_planes,
    .pads = g_ptr_array_new_with_free_func (gst_object_unref),
    .frames = g_array_new (FALSE, FALSE, sizeof (GstGpuFrame)),
    .planes = g_array_new (FALSE, FALSE, sizeof (GstGpuPlanes)),
  };
  g_array_set_clear_func (priv->frames, (GDestroyNotify) gst_gpu_frame_clear);
  return priv;
}

/* GstGpuAggregator takes the next frame of each pad. */

static gboolean
gst_gpu_aggregator_sink_event (GstAggregator *self, GstAggregatorPad *pad, GstEvent *event)
{
  const GstGpuAggregatorPrivate *priv = priv_of (self);
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return aggregator_sink_event (self, pad, event);

  gst_event_parse_caps (event, &caps);
  if (!priv->ignores_sink_caps)
    gst_pad_mark_reconfigure (self->srcpad);
  if (gst_gpu_aggregator_pad_set_caps (GST_PAD (pad), priv->executor, caps, caps))
    return aggregator_sink_event (self, pad, event);

  gst_event_unref (event);
  return FALSE;
}

static GstFlowReturn
gst_gpu_aggregator_update_src_caps (GstAggregator *self, GstCaps *allowed, GstCaps **result)
{
  g_autoptr (GstCaps) present = gst_pad_get_current_caps (self->srcpad);
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);

  for (guint i = 0; i < pads->len; i++) {
    const GstGpuPadCaps *state = gst_gpu_aggregator_pad_get_latest (pads->pdata[i]);

    if (!state->caps)
      continue;

    /* When downstream asks for other caps, the frames that are waiting still have the old ones. */
    if (!gst_caps_can_intersect (state->caps, allowed) &&
        !(present && gst_caps_is_equal (present, state->caps))) {
      gst_gpu_refusal_explain (self->srcpad, state->caps);
      return GST_FLOW_NOT_NEGOTIATED;
    }
    *result = gst_caps_ref (state->caps);
    return GST_FLOW_OK;
  }
  return GST_AGGREGATOR_FLOW_NEED_DATA;
}

static GstClockTime
get_running_time (GstAggregatorPad *pad, GstBuffer *buffer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

  return pad->segment.format == GST_FORMAT_TIME
      ? gst_segment_to_running_time (&pad->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (buffer))
      : GST_CLOCK_TIME_NONE;
}

void
gst_gpu_aggregator_set_running_time (GstAggregator *self, GstBuffer *output, GstClockTime time)
{
  GstSegment *segment = &GST_AGGREGATOR_PAD (self->srcpad)->segment;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  if (GST_CLOCK_TIME_IS_VALID (time) && segment->format == GST_FORMAT_TIME)
    segment->position = GST_BUFFER_PTS (output) =
        gst_segment_position_from_running_time (segment, GST_FORMAT_TIME, time);
}

/* Gives @output the time of the earliest input. */
static void
set_time (GstAggregator *self, GstBuffer *output)
{
  const GstGpuAggregatorPrivate *priv = priv_of (self);
  GstClockTime earliest = GST_CLOCK_TIME_NONE;

  for (guint i = 0; i < priv->frames->len; i++) {
    GstBuffer *input = g_array_index (priv->frames, GstGpuFrame, i).buffer;
    const GstClockTime time = get_running_time (priv->pads->pdata[i], input);

    if (time < earliest) {
      earliest = time;
      GST_BUFFER_DURATION (output) = GST_BUFFER_DURATION (input);
    }
  }
  gst_gpu_aggregator_set_running_time (self, output, earliest);
}

/* Sets @output to NULL if no pad had a frame. */
static GstFlowReturn
make_output (GstAggregator *self, GstBuffer **output)
{
  GstGpuAggregatorPrivate *priv = priv_of (self);
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);
  g_auto (GstGpuFrame) frame = { NULL };
  g_autoptr (GError) error = NULL;
  GstFlowReturn flow = GST_FLOW_OK;
  gboolean has_ended = TRUE;
  guint n_buffers = 0;
  g_auto (GstGpuRange) range = { FALSE };

  for (guint i = 0; i < pads->len && flow == GST_FLOW_OK; i++) {
    g_autoptr (GstBuffer) input = gst_aggregator_pad_pop_buffer (pads->pdata[i]);

    has_ended &= !input && gst_aggregator_pad_is_eos (pads->pdata[i]);
    if (!input)
      continue;
    if (n_buffers++ == 0)
      gst_gpu_executor_begin_frame (priv->executor, &range, input, priv->out.layout.size);
    flow = add_input (self, pads->pdata[i], input);
  }
  if (flow != GST_FLOW_OK || priv->frames->len == 0)
    return has_ended ? GST_FLOW_EOS : flow;

  if (!gst_gpu_executor_acquire (priv->executor, &priv->out.layout, &frame, &error))
    return gst_gpu_executor_report (priv->executor, error);
  set_time (self, frame.buffer);
  flow = submit (self, &frame);
  if (flow == GST_FLOW_OK)
    *output = g_steal_pointer (&frame.buffer);
  return flow;
}

static GstFlowReturn
gst_gpu_aggregator_aggregate (GstAggregator *self, gboolean timeout)
{
  GstBuffer *output = NULL;
  const GstFlowReturn flow = make_output (self, &output);

  clear_inputs (priv_of (self));
  return output ? gst_aggregator_finish_buffer (self, output) : MIN (flow, GST_FLOW_OK);
}

static void
gst_gpu_aggregator_class_init (GstGpuAggregatorClass *klass)
{
  init_class (GST_AGGREGATOR_CLASS (klass));
  GST_AGGREGATOR_CLASS (klass)->sink_event = gst_gpu_aggregator_sink_event;
  GST_AGGREGATOR_CLASS (klass)->update_src_caps = gst_gpu_aggregator_update_src_caps;
  GST_AGGREGATOR_CLASS (klass)->aggregate = gst_gpu_aggregator_aggregate;
}

static void
gst_gpu_aggregator_init (GstGpuAggregator *self)
{
  self->priv = private_new (self);
}

/* GstGpuVideoAggregator takes the frames that GstVideoAggregator has chosen. */

/* GstVideoAggregator refuses caps with another interlace mode than its output's, or before it has
 * that, than its other pads'. It then takes the frames all the same. */
static GstCaps *
adopt_interlace_mode (GstVideoAggregator *self, const GstCaps *caps)
{
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);
  const GstVideoInfo *model = &self->info;
  GstCaps *result = gst_caps_copy (caps);

  for (guint i = 0; i < pads->len && model->width == 0; i++)
    model = &GST_VIDEO_AGGREGATOR_PAD (pads->pdata[i])->info;
  if (model->width > 0)
    gst_caps_set_simple (result, "interlace-mode", G_TYPE_STRING,
        gst_video_interlace_mode_to_string (model->interlace_mode), NULL);
  return result;
}

static gboolean
gst_gpu_video_aggregator_sink_event (GstAggregator *self, GstAggregatorPad *pad, GstEvent *event)
{
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return aggregator_sink_event (self, pad, event);

  g_autoptr (GstEvent) replaced = event;
  gst_event_parse_caps (replaced, &caps);

  g_autoptr (GstCaps) for_parent = adopt_interlace_mode (GST_VIDEO_AGGREGATOR (self), caps);
  return gst_gpu_aggregator_pad_set_caps (
             GST_PAD (pad), priv_of (self)->executor, caps, for_parent) &&
      aggregator_sink_event (self, pad, gst_event_new_caps (for_parent));
}

/* The parent compares the inputs' formats with downstream's as if both were in system memory. */
static void
gst_gpu_video_aggregator_find_best_format (
    GstVideoAggregator *self, GstCaps *allowed, GstVideoInfo *best, gboolean *has_alpha)
{
  g_autoptr (GstCaps) on_host = gst_gpu_caps_move (allowed, GST_GPU_CAPS_HOST, NULL);

  GST_VIDEO_AGGREGATOR_CLASS (parent_of (self))->find_best_format (self, on_host, best, has_alpha);
}

/* The output is needed before the inputs are read, and a live element may have none yet. */
static gboolean
choose_device (GstVideoAggregator *self, GError **error)
{
  GstGpuExecutor *executor = priv_of (self)->executor;
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);
  g_autoptr (GstGpuContext) context = NULL;

  for (guint i = 0; i < pads->len; i++) {
    GstBuffer *input = gst_video_aggregator_pad_get_current_buffer (pads->pdata[i]);
    GstGpuContext *its = input ? gst_gpu_buffer_get_context (input) : NULL;

    if (its)
      return gst_gpu_executor_use_context (executor, its, "the frames are there", error);
  }

  for (guint i = 0; i < pads->len && !context; i++)
    context = gst_gpu_ask_peer_for_context (pads->pdata[i]);
  if (!context)
    context = gst_gpu_get_selected_context (GST_ELEMENT (self));
  if (!context)
    context = gst_gpu_context_new (NULL, error);
  return context &&
      gst_gpu_executor_use_context (
          executor, context, "no frame has come yet, and that is the pipeline's device", error);
}

static GstFlowReturn
gst_gpu_video_aggregator_create_output_buffer (GstVideoAggregator *self, GstBuffer **output)
{
  const GstGpuAggregatorPrivate *priv = priv_of (self);
  g_autoptr (GError) error = NULL;
  GstGpuFrame frame;

  if (!(priv->executor->element_queue || choose_device (self, &error)) ||
      !gst_gpu_executor_acquire (priv->executor, &priv->out.layout, &frame, &error))
    return gst_gpu_executor_report (priv->executor, error);
  *output = frame.buffer;
  return GST_FLOW_OK;
}

static GstFlowReturn
gst_gpu_video_aggregator_aggregate_frames (GstVideoAggregator *self, GstBuffer *output)
{
  GstGpuAggregatorPrivate *priv = priv_of (self);
  const GstGpuLayout *layout = &priv->out.layout;
  const GstGpuFrame frame = {
    .buffer = output,
    .layout = *layout,
    .visible = { .w = (gint) layout->width, .h = (gint) layout->height },
  };
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (self);
  GstFlowReturn flow = GST_FLOW_OK;
  g_auto (GstGpuRange) range;

  gst_gpu_executor_begin_frame (priv->executor, &range, output, layout->size);
  for (guint i = 0; i < pads->len && flow == GST_FLOW_OK; i++) {
    GstBuffer *input = gst_video_aggregator_pad_get_current_buffer (pads->pdata[i]);

    if (input)
      flow = add_input (GST_AGGREGATOR (self), pads->pdata[i], input);
  }
  if (flow == GST_FLOW_OK)
    return submit (GST_AGGREGATOR (self), &frame);

  clear_inputs (priv);
  return flow;
}

static void
gst_gpu_video_aggregator_class_init (GstGpuVideoAggregatorClass *klass)
{
  GstVideoAggregatorClass *video_class = GST_VIDEO_AGGREGATOR_CLASS (klass);

  init_class (GST_AGGREGATOR_CLASS (klass));
  GST_AGGREGATOR_CLASS (klass)->sink_event = gst_gpu_video_aggregator_sink_event;
  video_class->find_best_format = gst_gpu_video_aggregator_find_best_format;
  video_class->create_output_buffer = gst_gpu_video_aggregator_create_output_buffer;
  video_class->aggregate_frames = gst_gpu_video_aggregator_aggregate_frames;
}

static void
gst_gpu_video_aggregator_init (GstGpuVideoAggregator *self)
{
  self->priv = private_new (self);
}
