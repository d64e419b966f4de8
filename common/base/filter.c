/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/filter-private.h"

#include "base/fields.h"
#include "base/messages.h"
#include "base/meta.h"

#define WIDEST_WINDOW 64

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstGpuFilter, gst_gpu_filter, GST_TYPE_BASE_TRANSFORM)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_filter_parent_class)

static const GstGpuFilterClass *
class_of (const GstGpuFilter *self)
{
  return (const GstGpuFilterClass *) G_OBJECT_GET_CLASS (self);
}

void
gst_gpu_filter_set_window (GstGpuFilter *filter, guint n_past, guint n_future)
{
  g_return_if_fail (GST_IS_GPU_FILTER (filter));
  g_return_if_fail (n_past <= WIDEST_WINDOW && n_future <= WIDEST_WINDOW);

  GST_OBJECT_LOCK (filter);
  const gboolean changes_latency = filter->priv->n_future != n_future;
  filter->priv->n_past = n_past;
  filter->priv->n_future = n_future;
  GST_OBJECT_UNLOCK (filter);

  if (changes_latency)
    gst_element_post_message (GST_ELEMENT (filter), gst_message_new_latency (GST_OBJECT (filter)));
}

GstGpuFrame *
gst_gpu_filter_get_frame (GstGpuFilter *self, gint offset)
{
  const GstGpuFilterPrivate *priv = self->priv;
  const gint64 index = (gint64) priv->present + offset;

  return index >= 0 && index < priv->window->len ? &g_array_index (priv->window, GstGpuFrame, index)
                                                 : NULL;
}

const GstGpuPlanes *
gst_gpu_filter_get_input (GstGpuFilter *filter, gint offset)
{
  g_return_val_if_fail (GST_IS_GPU_FILTER (filter), NULL);
  g_return_val_if_fail (filter->priv->planes->len > 0, NULL);

  return gst_gpu_filter_get_frame (filter, offset)
      ? &g_array_index (filter->priv->planes, GstGpuPlanes, (gint) filter->priv->present + offset)
      : NULL;
}

gboolean
gst_gpu_filter_take_frame (GstGpuFilter *self, GstGpuFrame *output, GError **error)
{
  const GstGpuFilterPrivate *priv = self->priv;
  GstGpuFrame *frame = gst_gpu_filter_get_frame (self, 0);
  const gboolean is_needed_again = priv->n_past > 0 || priv->index + 1 < priv->n_outputs;

  *output = *frame;
  if (!is_needed_again && gst_buffer_is_writable (frame->buffer)) {
    frame->buffer = NULL;
  } else {
    gst_gpu_executor_note (priv->executor, "Drawing on a copy, because the frame is %s.",
        is_needed_again ? "needed again" : "shared");
    output->buffer = gst_buffer_copy_region (frame->buffer, GST_BUFFER_COPY_MEMORY, 0, -1);
    if (frame->layout.format && gst_buffer_get_video_meta (frame->buffer))
      gst_gpu_buffer_describe (output->buffer, &frame->layout);
    gst_gpu_copy_metadata (output->buffer, frame->buffer, &(GstGpuChange){ .keep_crop = TRUE });
  }
  return gst_gpu_buffer_begin_write (output->buffer, error);
}

gboolean
gst_gpu_filter_commit (GstGpuFilter *self, const GstGpuFrame *output, GError **error)
{
  const GArray *window = self->priv->window;

  return gst_gpu_executor_commit (
      self->priv->executor, (GstGpuFrame *) window->data, window->len, output, error);
}

/* Gives a new @output the metadata of @frame, whose @input planes it is made from. */
static void
copy_metadata (const GstGpuFilterPrivate *priv, const GstGpuFrame *frame, const GstGpuPlanes *input,
    const GstGpuFrame *output)
{
  const GstVideoRectangle whole = { .w = (gint) input->width, .h = (gint) input->height };
  const gboolean is_cropped = frame->visible.w == whole.w && frame->visible.h == whole.h;
  const gboolean is_picture = priv->in.layout.format && priv->out.layout.format;
  const gboolean keeps_size =
      !is_picture || (output->visible.w == whole.w && output->visible.h == whole.h);
  const GstGpuGeometry geometry = {
    .from = is_cropped ? frame->visible : whole,
    .to = keeps_size ? whole : output->visible,
  };
  GstGpuChange change = {
    .geometry = gst_gpu_fields_get_geometry (geometry, &frame->layout, &frame->layout),
    .keep_crop = !is_cropped && is_picture && keeps_size,
  };

  if (is_picture && (!keeps_size || priv->in.layout.format != priv->out.layout.format)) {
    change.in = &priv->in;
    change.out = &priv->out;
  }
  gst_gpu_copy_metadata (output->buffer, frame->buffer, &change);
}

void
gst_gpu_filter_share_time (
    const GstGpuFilter *self, GstBuffer *output, GstClockTime duration, guint nth)
{
  const GstGpuFilterPrivate *priv = self->priv;

  if (priv->index > 0)
    GST_BUFFER_FLAG_UNSET (output, GST_BUFFER_FLAG_DISCONT);
  GST_BUFFER_DTS (output) = GST_CLOCK_TIME_NONE;
  GST_BUFFER_OFFSET (output) = GST_BUFFER_OFFSET_END (output) = GST_BUFFER_OFFSET_NONE;
  if (!GST_CLOCK_TIME_IS_VALID (duration)) {
    if (nth > 0)
      GST_BUFFER_PTS (output) = GST_CLOCK_TIME_NONE;
    return;
  }

  const GstClockTime start = gst_util_uint64_scale (duration, nth, priv->n_outputs);
  if (GST_BUFFER_PTS_IS_VALID (output))
    GST_BUFFER_PTS (output) += start;
  GST_BUFFER_DURATION (output) = gst_util_uint64_scale (duration, nth + 1, priv->n_outputs) - start;
}

typedef struct {
  GstGpuFilter *self;
  GstGpuPlanes output;
} Call;

static gboolean
call_process (gpointer stream, gpointer data, GError **error)
{
  const Call *call = data;
  GstGpuFilter *self = call->self;

  if (class_of (self)->process_in_place)
    return class_of (self)->process_in_place (self, stream, &call->output, error);
  return class_of (self)->process (
      self, stream, gst_gpu_filter_get_input (self, 0), &call->output, self->priv->index, error);
}

/* Fills in the planes of the window. The present frame may have become the @output. */
static gboolean
get_window_planes (GstGpuFilterPrivate *priv, const GstGpuPlanes *output, GError **error)
{
  g_array_set_size (priv->planes, priv->window->len);
  for (guint i = 0; i < priv->window->len; i++) {
    const GstGpuFrame *frame = &g_array_index (priv->window, GstGpuFrame, i);
    GstGpuPlanes *planes = &g_array_index (priv->planes, GstGpuPlanes, i);

    if (!frame->buffer)
      *planes = *output;
    else if (!gst_gpu_executor_get_planes (priv->executor, frame, &priv->in, planes, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
check_class (const GstGpuFilter *self, GError **error)
{
  const GstGpuFilterClass *klass = class_of (self);

  if (!klass->process == !klass->process_in_place)
    return gst_gpu_refuse (error, "%s must set exactly one of process and process_in_place.",
        G_OBJECT_TYPE_NAME (self));
  if (klass->process_in_place &&
      (self->priv->in.layout.format != self->priv->out.layout.format ||
          !gst_gpu_layout_matches (&self->priv->in.layout, &self->priv->out.layout)))
    return gst_gpu_refuse (error,
        "%s works in place, but its output has another format or size than its input.",
        G_OBJECT_TYPE_NAME (self));
  return TRUE;
}

/* The submit function for a subclass that has only the public API. */
static GstBuffer *
submit_planes (GstGpuFilter *self, GstGpuFrame *frame, GError **error)
{
  GstGpuFilterPrivate *priv = self->priv;
  const gboolean in_place = class_of (self)->process_in_place != NULL;
  g_auto (GstGpuFrame) output = { NULL };
  Call call = { .self = self };

  gboolean ok = check_class (self, error) &&
      gst_gpu_executor_follow (priv->executor, frame, error) &&
      (in_place ? gst_gpu_filter_take_frame (self, &output, error)
                : gst_gpu_executor_acquire (priv->executor, &priv->out.layout, &output, error)) &&
      gst_gpu_executor_get_planes (priv->executor, &output, &priv->out, &call.output, error) &&
      get_window_planes (priv, &call.output, error);

  if (ok && !in_place)
    copy_metadata (priv, frame, gst_gpu_filter_get_input (self, 0), &output);
  if (ok && priv->n_outputs > 1)
    gst_gpu_filter_share_time (self, output.buffer,
        GST_BUFFER_DURATION_IS_VALID (output.buffer) ? GST_BUFFER_DURATION (output.buffer)
                                                     : priv->frame_duration,
        priv->index);
  ok = ok && gst_gpu_executor_run_external (priv->executor, call_process, &call, error) &&
      gst_gpu_filter_commit (self, &output, error);
  g_array_set_size (priv->planes, 0);
  return ok ? g_steal_pointer (&output.buffer) : NULL;
}

static void
clear_window (GstGpuFilterPrivate *priv)
{
  g_array_set_size (priv->window, 0);
  priv->present = priv->index = 0;
}

/* Goes on to the next frame, and forgets those that are now too far in the past. */
static void
advance (GstGpuFilterPrivate *priv)
{
  priv->index = 0;
  if (++priv->present > priv->n_past) {
    g_array_remove_range (priv->window, 0, priv->present - priv->n_past);
    priv->present = priv->n_past;
  }
}

static GstFlowReturn
submit_frame (GstGpuFilter *self, GstGpuFrame *frame, GstBuffer **output)
{
  GstGpuFilterPrivate *priv = self->priv;
  const gsize size = gst_buffer_get_size (frame->buffer);
  g_autoptr (GError) error = NULL;
  g_auto (GstGpuRange) range;

  gst_gpu_executor_begin_frame (priv->executor, &range, frame->buffer, size);
  g_autoptr (GstBuffer) made = priv->submit (self, frame, &error);
  if (!made)
    return gst_gpu_executor_report (priv->executor, error);

  gst_gpu_executor_count_frame (priv->executor);
  if (!gst_gpu_executor_make_room (priv->executor, size))
    return GST_FLOW_ERROR;
  *output = g_steal_pointer (&made);
  return GST_FLOW_OK;
}

/* Makes the next output of the frames that have @n_future frames after them. Sets @output to NULL
 * if there is none. */
static GstFlowReturn
make_output (GstGpuFilter *self, guint n_future, GstBuffer **output)
{
  GstGpuFilterPrivate *priv = self->priv;
  const GstGpuFilterClass *klass = class_of (self);
  GstFlowReturn flow = GST_FLOW_OK;

  *output = NULL;
  while (flow == GST_FLOW_OK && !*output && priv->present + n_future < priv->window->len) {
    GstGpuFrame *frame = gst_gpu_filter_get_frame (self, 0);
    const GstSegment *segment = &self->parent.segment;

    if (priv->index == 0 && priv->submit == submit_planes && segment->format == GST_FORMAT_TIME) {
      const GstClockTime time =
          gst_segment_to_stream_time (segment, GST_FORMAT_TIME, GST_BUFFER_PTS (frame->buffer));

      if (GST_CLOCK_TIME_IS_VALID (time))
        gst_object_sync_values (GST_OBJECT (self), time);
    }
    if (priv->index == 0)
      priv->n_outputs = klass->count_outputs ? klass->count_outputs (self, frame->buffer) : 1;
    if (priv->n_outputs > 0)
      flow = submit_frame (self, frame, output);
    if (flow != GST_FLOW_OK || ++priv->index >= priv->n_outputs)
      advance (priv);
  }
  return flow;
}

/* Pushes the outputs of the frames that still wait for their future, and empties the window. */
static GstFlowReturn
finish_window (GstGpuFilter *self)
{
  GstFlowReturn flow = GST_FLOW_OK;

  while (flow >= GST_FLOW_OK && self->priv->present < self->priv->window->len) {
    GstBuffer *output;

    flow = make_output (self, 0, &output);
    if (output)
      flow = gst_pad_push (self->parent.srcpad, output);
  }
  clear_window (self->priv);
  return MIN (flow, GST_FLOW_OK);
}

static GstFlowReturn
gst_gpu_filter_submit_input_buffer (GstBaseTransform *trans, gboolean is_discont, GstBuffer *buffer)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  GstGpuFilterPrivate *priv = self->priv;

  /* Outputs are left over when downstream refused the one before them. They must not pile up. */
  while (priv->is_pushing && priv->present + priv->n_future < priv->window->len)
    advance (priv);

  if (priv->window->len > 0 &&
      (GST_BUFFER_IS_DISCONT (buffer) || gst_base_transform_is_passthrough (trans) ||
          gst_gpu_buffer_get_context (buffer) !=
              gst_gpu_buffer_get_context (g_array_index (priv->window, GstGpuFrame, 0).buffer))) {
    const GstFlowReturn flow = finish_window (self);

    if (flow != GST_FLOW_OK) {
      gst_buffer_unref (buffer);
      return flow;
    }
  }
  return PARENT_CLASS->submit_input_buffer (trans, is_discont, buffer);
}

static GstFlowReturn
gst_gpu_filter_generate_output (GstBaseTransform *trans, GstBuffer **output)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  GstGpuFilterPrivate *priv = self->priv;

  if (trans->queued_buf && gst_base_transform_is_passthrough (trans)) {
    *output = g_steal_pointer (&trans->queued_buf);
    return GST_FLOW_OK;
  }

  if (trans->queued_buf) {
    g_autoptr (GstBuffer) input = g_steal_pointer (&trans->queued_buf);
    g_autoptr (GError) error = NULL;
    g_auto (GstGpuFrame) frame = { NULL };

    if (!priv->has_caps)
      gst_gpu_refuse (&error, "The set_caps of %s does not chain up to that of GstGpuFilter.",
          G_OBJECT_TYPE_NAME (self));
    if (error || !gst_gpu_frame_init (&frame, input, &priv->in, &error))
      return gst_gpu_executor_report (priv->executor, error);
    g_array_append_val (priv->window, frame);
    frame.buffer = NULL;
  }

  const GstFlowReturn flow = make_output (self, priv->n_future, output);
  priv->is_pushing = *output != NULL;

  /* The EOS that follows an error would try the waiting frames, and post the error again. */
  if (flow < GST_FLOW_OK)
    clear_window (priv);
  return flow;
}

/* generate_output does the work, but GstBaseTransform forces passthrough on a class without this.
 */
static GstFlowReturn
gst_gpu_filter_transform (GstBaseTransform *trans, GstBuffer *input, GstBuffer *output)
{
  g_return_val_if_reached (GST_FLOW_ERROR);
}

static gboolean
gst_gpu_filter_start (GstBaseTransform *trans)
{
  gst_gpu_executor_start (GST_GPU_FILTER (trans)->priv->executor);
  return TRUE;
}

static gboolean
gst_gpu_filter_stop (GstBaseTransform *trans)
{
  GstGpuFilterPrivate *priv = GST_GPU_FILTER (trans)->priv;

  gst_gpu_executor_stop (priv->executor);
  clear_window (priv);
  priv->has_caps = FALSE;
  return TRUE;
}

static gboolean
gst_gpu_filter_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GstGpuFilterPrivate *priv = GST_GPU_FILTER (trans)->priv;

  gst_gpu_executor_drop_engine (priv->executor);
  priv->has_caps = gst_gpu_executor_set_caps (priv->executor, trans->sinkpad, in_caps, &priv->in) &&
      gst_gpu_executor_set_caps (priv->executor, trans->srcpad, out_caps, &priv->out);
  if (!priv->has_caps)
    return FALSE;

  /* The caps of single fields give the rate of whole frames. */
  GstClockTime duration = priv->in.frame_duration;
  if (priv->in.layout.frame_height > 0 && GST_CLOCK_TIME_IS_VALID (duration))
    duration /= 2;

  GST_OBJECT_LOCK (trans);
  const gboolean changes_latency = priv->n_future > 0 && priv->frame_duration != duration;
  priv->frame_duration = duration;
  GST_OBJECT_UNLOCK (trans);

  if (changes_latency)
    gst_element_post_message (GST_ELEMENT (trans), gst_message_new_latency (GST_OBJECT (trans)));
  return TRUE;
}

static gboolean
gst_gpu_filter_decide_allocation (GstBaseTransform *trans, GstQuery *query)
{
  gst_gpu_executor_decide_allocation (GST_GPU_FILTER (trans)->priv->executor, query);
  gst_gpu_query_decline_pools (query);
  return TRUE;
}

GstGpuAllocation
gst_gpu_filter_get_allocation (GstGpuFilter *self)
{
  const GstGpuFilterPrivate *priv = self->priv;

  return (GstGpuAllocation){
    .video_meta = TRUE,
    .crop_meta = TRUE,
    .min_buffers = gst_gpu_executor_get_limit (priv->executor, priv->in.layout.size) +
        priv->n_past + priv->n_future,
    .mode = GST_GPU_TRANSFER_DMA,
  };
}

GstGpuAllocation
gst_gpu_filter_get_in_place_allocation (GstGpuFilter *self)
{
  const GstGpuAllocation *downstream = &self->priv->executor->downstream;
  GstGpuAllocation allocation = gst_gpu_filter_get_allocation (self);

  allocation.video_meta = downstream->video_meta;
  allocation.crop_meta = downstream->crop_meta;
  allocation.min_buffers += downstream->min_buffers;
  return allocation;
}

static gboolean
gst_gpu_filter_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);
  GstGpuExecutor *executor = self->priv->executor;
  const GstGpuAllocation allocation = class_of (self)->process_in_place
      ? gst_gpu_filter_get_in_place_allocation (self)
      : gst_gpu_filter_get_allocation (self);

  if (gst_base_transform_is_passthrough (trans))
    return PARENT_CLASS->propose_allocation (trans, decided, query);
  return gst_gpu_executor_propose_allocation (executor, trans->sinkpad, &allocation, query);
}

static void
add_latency (GstGpuFilter *self, GstQuery *query)
{
  GstClockTime min, max;
  gboolean live;

  GST_OBJECT_LOCK (self);
  const GstClockTime duration = self->priv->frame_duration;
  const GstClockTime delay =
      GST_CLOCK_TIME_IS_VALID (duration) ? self->priv->n_future * duration : 0;
  GST_OBJECT_UNLOCK (self);

  gst_query_parse_latency (query, &live, &min, &max);
  gst_query_set_latency (
      query, live, min + delay, GST_CLOCK_TIME_IS_VALID (max) ? max + delay : max);
}

static gboolean
gst_gpu_filter_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);

  if (gst_gpu_query_is_late (trans->sinkpad, query))
    return FALSE;

  if (direction == GST_PAD_SINK && gst_gpu_query_wants_buffers_back (query)) {
    finish_window (self);
    gst_gpu_executor_drain (self->priv->executor);
  }
  if (!PARENT_CLASS->query (trans, direction, query))
    return FALSE;

  if (direction == GST_PAD_SRC && GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    add_latency (self, query);
  return TRUE;
}

static gboolean
changes_caps (GstPad *pad, GstEvent *event)
{
  g_autoptr (GstCaps) present = gst_pad_get_current_caps (pad);
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  return !present || !gst_caps_is_equal (caps, present);
}

static gboolean
gst_gpu_filter_sink_event (GstBaseTransform *trans, GstEvent *event)
{
  GstGpuFilter *self = GST_GPU_FILTER (trans);

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_CAPS:
      if (changes_caps (trans->sinkpad, event))
        finish_window (self);
      break;
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_GAP:
      finish_window (self);
      break;
    case GST_EVENT_EOS:
      /* If downstream refused the last output, those that wait would leave a hole before them. */
      if (self->priv->is_pushing)
        clear_window (self->priv);
      finish_window (self);
      gst_gpu_executor_drain (self->priv->executor);
      break;
    case GST_EVENT_FLUSH_STOP:
      clear_window (self->priv);
      gst_gpu_executor_drain (self->priv->executor);
      break;
    default:
      break;
  }
  return PARENT_CLASS->sink_event (trans, event);
}

/* This returns a flow result, so that upstream can tell a flush from a failure. A plain FALSE for
 * an event that a flush cut short would stop upstream with an error. */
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
  g_array_unref (GST_GPU_FILTER (object)->priv->window);
  g_array_unref (GST_GPU_FILTER (object)->priv->planes);

  G_OBJECT_CLASS (gst_gpu_filter_parent_class)->finalize (object);
}

static void
gst_gpu_filter_class_init (GstGpuFilterClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->constructed = gst_gpu_filter_constructed;
  object_class->finalize = gst_gpu_filter_finalize;
  gst_gpu_executor_install_stats (object_class);

  trans_class->start = gst_gpu_filter_start;
  trans_class->stop = gst_gpu_filter_stop;
  trans_class->set_caps = gst_gpu_filter_set_caps;
  trans_class->decide_allocation = gst_gpu_filter_decide_allocation;
  trans_class->propose_allocation = gst_gpu_filter_propose_allocation;
  trans_class->query = gst_gpu_filter_query;
  trans_class->sink_event = gst_gpu_filter_sink_event;
  trans_class->submit_input_buffer = gst_gpu_filter_submit_input_buffer;
  trans_class->generate_output = gst_gpu_filter_generate_output;
  trans_class->transform = gst_gpu_filter_transform;
}

static void
gst_gpu_filter_init (GstGpuFilter *self)
{
  self->priv = gst_gpu_filter_get_instance_private (self);
  *self->priv = (GstGpuFilterPrivate){
    .executor = gst_gpu_executor_new (GST_ELEMENT (self)),
    .submit = submit_planes,
    .frame_duration = GST_CLOCK_TIME_NONE,
    .window = g_array_new (FALSE, FALSE, sizeof (GstGpuFrame)),
    .planes = g_array_new (FALSE, FALSE, sizeof (GstGpuPlanes)),
  };
  g_array_set_clear_func (self->priv->window, (GDestroyNotify) gst_gpu_frame_clear);
}
