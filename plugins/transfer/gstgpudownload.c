/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpudownload
 *
 * Brings frames back from the GPU, bit for bit. It queues each copy and returns, and a thread of
 * its own pushes the frame the moment that it is complete. So the work on different frames overlaps
 * without a queue element, and downstream gets only finished, ordinary memory. An
 * element that asks for the memory of nvcodec or OpenGL gets that instead, and the frame stays on
 * the GPU.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc ! gpuupload ! gpuprocess ! gpudownload ! autovideosink
 * ]|
 */
#include "base/copy.h"
#include "base/messages.h"
#include "base/selection.h"
#include "elements.h"
#include "memory/log.h"
#include "negotiation.h"
#include "output-queue.h"

/* Finished frames that exist at once: one being pushed, and the last that a sink has kept. */
#define N_FINISHED 2

/* One frame for each of upload, kernels and download, so that they still overlap. */
#define N_BEHIND_SLOW_SINK 3

G_DECLARE_FINAL_TYPE (GstGpuDownload, gst_gpu_download, GST, GPU_DOWNLOAD, GstElement)

struct _GstGpuDownload {
  GstElement parent;

  GstPad *sinkpad, *srcpad;
  GstGpuOutputQueue *output;
  GstGpuExecutor *executor;

  /* Under the object lock. The last two change only under the stream lock too. */
  GstGpuTransferMode mode;
  GstClockTime latency; /* of the pipeline */
  GstGpuFrameInfo info;
  GstBufferPool *downstream_pool;

  /* Under the stream lock. */
  GstCaps *in_caps, *out_caps;
  gboolean input_on_gpu;
  gboolean prefer_host; /* another library had no good pool for these caps */
};

enum {
  PROP_MAX_IN_FLIGHT = 1,
  PROP_TRANSFER_MODE,
  PROP_STATS,
};

G_DEFINE_TYPE (GstGpuDownload, gst_gpu_download, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    gpudownload, "gpudownload", GST_RANK_NONE, gst_gpu_download_get_type ())

static guint
get_limit (GstGpuDownload *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  return gst_gpu_executor_get_limit (self->executor, self->info.layout.size);
}

/* A deep queue keeps the device busy, but behind a slow sink it only adds delay. So the queue is
 * kept short there, unless the user has set max-in-flight or the sink is waiting out the pipeline's
 * latency. */
static GstGpuOutputLimits
get_output_limits (GstGpuDownload *self)
{
  const guint limit = get_limit (self);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  const guint64 delayed = self->latency / MAX (self->info.frame_duration, 1);
  const guint behind = (guint) MIN (MAX (delayed + 1, N_BEHIND_SLOW_SINK), limit);

  return (GstGpuOutputLimits){
    .queued = limit,
    .behind = g_atomic_int_get (&self->executor->max_in_flight) > 0 ? limit : behind,
    .is_paused = GST_STATE (self) != GST_STATE_PLAYING,
  };
}

/* Takes over @pool. */
static void
set_downstream_pool (GstGpuDownload *self, GstBufferPool *pool)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (GstBufferPool) old = self->downstream_pool;
  self->downstream_pool = pool;
  GST_OBJECT_UNLOCK (self);

  if (old)
    gst_buffer_pool_set_active (old, FALSE);
}

static void
set_downstream_pool_flushing (GstGpuDownload *self, gboolean flushing)
{
  GST_OBJECT_LOCK (self);
  g_autoptr (GstBufferPool) pool =
      self->downstream_pool ? gst_object_ref (self->downstream_pool) : NULL;
  GST_OBJECT_UNLOCK (self);

  if (pool)
    gst_buffer_pool_set_flushing (pool, flushing);
}

static void
interrupt (GstGpuDownload *self)
{
  gst_gpu_output_queue_interrupt (self->output);
  set_downstream_pool_flushing (self, TRUE);
}

static gboolean
resume (GstGpuDownload *self)
{
  gst_gpu_output_queue_discard (self->output);
  set_downstream_pool_flushing (self, FALSE);
  return !gst_pad_is_active (self->srcpad) || gst_gpu_output_queue_start (self->output);
}

/* Sends the caps that suit downstream now, unless it has them. */
static GstFlowReturn
update_caps (GstGpuDownload *self, const GstGpuOutChoice *choice, guint32 seqnum)
{
  g_autoptr (GstCaps) caps = gst_gpu_out_caps_choose (choice, self->in_caps);

  if (self->out_caps && gst_caps_is_equal (caps, self->out_caps))
    return GST_FLOW_OK;

  GST_INFO_OBJECT (self->srcpad, "Negotiated %" GST_PTR_FORMAT, caps);
  GstEvent *event = gst_event_new_caps (caps);
  gst_event_set_seqnum (event, seqnum);
  const GstFlowReturn flow = gst_gpu_output_queue_add_event (self->output, event);
  if (flow == GST_FLOW_OK)
    gst_caps_replace (&self->out_caps, caps);
  return flow;
}

/* Asks downstream what it needs, once it has had the caps and every frame before @input. */
static GstFlowReturn
decide_allocation (GstGpuDownload *self, GstBuffer *input, GError **error)
{
  const GstGpuOutChoice choice = { .srcpad = self->srcpad,
    .context = gst_gpu_buffer_get_context (input),
    .prefer_host = self->prefer_host };
  GstFlowReturn flow = update_caps (self, &choice, gst_util_seqnum_next ());

  if (flow == GST_FLOW_OK)
    flow = gst_gpu_output_queue_drain (self->output);
  if (flow != GST_FLOW_OK)
    return flow;

  g_autoptr (GstQuery) query = gst_query_new_allocation (self->out_caps, TRUE);
  set_downstream_pool (self, NULL);

  /* A query that a flush cut short says nothing about downstream. */
  if (!gst_pad_peer_query (self->srcpad, query) && gst_gpu_pad_is_flushing (self->srcpad))
    return GST_FLOW_FLUSHING;

  gst_gpu_executor_decide_allocation (self->executor, query);
  set_downstream_pool (self,
      gst_gpu_adopt_downstream_pool (
          &choice, query, &self->info, get_limit (self) + N_FINISHED, error));
  if (self->downstream_pool)
    GST_INFO_OBJECT (self,
        "Filling downstream's own %s instead of our pinned pool, because it has special memory or "
        "a maximum.",
        G_OBJECT_TYPE_NAME (self->downstream_pool));
  return *error ? GST_FLOW_ERROR : gst_gpu_output_queue_get_flow (self->output);
}

/* The queued copies use the executor's queue, so they go out before it moves to another device. */
static GstFlowReturn
follow_frame (GstGpuDownload *self, const GstGpuFrame *frame, GError **error)
{
  GstGpuExecutor *executor = self->executor;
  GstGpuContext *context = gst_gpu_buffer_get_context (frame->buffer);

  if (context ? gst_gpu_executor_is_on (executor, context) : executor->element_queue != NULL)
    return GST_FLOW_OK;
  if (!context) {
    gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, GST_GPU_NOT_ON_GPU);
    return GST_FLOW_ERROR;
  }

  const GstFlowReturn flow =
      executor->element_queue ? gst_gpu_output_queue_drain (self->output) : GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    return flow;
  return gst_gpu_executor_use_context (executor, context, "the frames are there", error)
      ? GST_FLOW_OK
      : GST_FLOW_ERROR;
}

/* Sets @output, and @transfer if a copy fills it. Sets @error for failures that are ours to post.
 */
static GstFlowReturn
start_frame (GstGpuDownload *self, GstBuffer *input, GstBuffer **output, GstGpuTransfer **transfer,
    GError **error)
{
  g_auto (GstGpuFrame) frame = { NULL };

  if (!gst_gpu_frame_init (&frame, input, &self->info, error))
    return GST_FLOW_ERROR;

  if (!self->downstream_pool && gst_gpu_buffer_is_on_host (input) &&
      gst_gpu_allocation_accepts (&self->executor->downstream, &frame, &self->info)) {
    gst_gpu_stats_add (self->executor->stats, GST_GPU_STAT_FRAMES_POOLED, 1);
    gst_gpu_executor_note (
        self->executor, "The frame is not copied, because it is in host memory already.");
    *output = gst_buffer_ref (input);
    return GST_FLOW_OK;
  }

  GstFlowReturn flow = follow_frame (self, &frame, error);
  if (flow == GST_FLOW_OK && self->downstream_pool) {
    GST_GPU_RANGE (GST_GPU_WAIT_POOL);
    flow = gst_buffer_pool_acquire_buffer (self->downstream_pool, output, NULL);
  }
  if (flow != GST_FLOW_OK)
    return flow;

  const GstGpuCopyParams copy = {
    .info = &self->info, .place = GST_GPU_PLACE_HOST, .n_held = get_limit (self) + N_FINISHED
  };
  *transfer = gst_gpu_copy_for_downstream (self->executor, &copy, &frame, output, error);
  return *transfer ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static GstFlowReturn
ensure_negotiated (GstGpuDownload *self, GstBuffer *input, GError **error)
{
  GstFlowReturn flow = gst_gpu_output_queue_get_flow (self->output);

  if (flow != GST_FLOW_OK)
    return flow;
  if (!self->in_caps)
    return GST_FLOW_NOT_NEGOTIATED;

  if (self->input_on_gpu && gst_pad_check_reconfigure (self->srcpad)) {
    flow = decide_allocation (self, input, error);
    if (*error && !self->prefer_host) {
      GST_INFO_OBJECT (self, "Sending frames through host memory instead. %s", (*error)->message);
      g_clear_error (error);
      self->prefer_host = TRUE;
      flow = decide_allocation (self, input, error);
    }
    if (flow != GST_FLOW_OK)
      gst_pad_mark_reconfigure (self->srcpad);
  }
  return flow;
}

static GstFlowReturn
gst_gpu_download_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);
  g_autoptr (GstBuffer) input = buffer;
  g_autoptr (GstBuffer) output = NULL;
  g_autoptr (GError) error = NULL;
  GstGpuTransfer *transfer = NULL;
  g_auto (GstGpuRange) range;

  gst_gpu_executor_begin_frame (self->executor, &range, input, gst_buffer_get_size (input));
  GstFlowReturn flow = ensure_negotiated (self, input, &error);

  /* Frames that need no copy take the same way out, or they would overtake the others. */
  if (flow == GST_FLOW_OK && self->input_on_gpu)
    flow = start_frame (self, input, &output, &transfer, &error);
  else
    output = gst_buffer_ref (input);
  gst_clear_buffer (&input);

  if (error)
    flow = gst_gpu_executor_report (self->executor, error);
  if (flow != GST_FLOW_OK)
    return flow == GST_BASE_TRANSFORM_FLOW_DROPPED ? GST_FLOW_OK : flow;

  gst_gpu_executor_count_frame (self->executor);
  return gst_gpu_output_queue_add_frame (
      self->output, g_steal_pointer (&output), transfer, get_output_limits (self));
}

static GstFlowReturn
set_caps (GstGpuDownload *self, GstEvent *event)
{
  GstGpuFrameInfo info;
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  gst_clear_caps (&self->in_caps);
  gst_clear_caps (&self->out_caps);
  if (!gst_gpu_executor_set_caps (self->executor, self->sinkpad, caps, &info))
    return GST_FLOW_NOT_NEGOTIATED;

  GST_OBJECT_LOCK (self);
  self->info = info;
  GST_OBJECT_UNLOCK (self);
  self->input_on_gpu = gst_gpu_caps_are_on_gpu (caps);
  self->prefer_host = FALSE;
  self->in_caps = gst_caps_ref (caps);
  gst_pad_mark_reconfigure (self->srcpad);
  if (!self->input_on_gpu)
    set_downstream_pool (self, NULL);

  g_autoptr (GstGpuContext) context = gst_gpu_ask_peer_for_context (self->sinkpad);
  return update_caps (self, &(GstGpuOutChoice){ .srcpad = self->srcpad, .context = context },
      gst_event_get_seqnum (event));
}

/* This returns a flow result, so that upstream can tell a flush from a failure. A plain FALSE for
 * an event that a flush cut short would stop upstream with an error. */
static GstFlowReturn
gst_gpu_download_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);
  GstFlowReturn flow;
  gboolean ok;

  switch (GST_EVENT_TYPE (event)) {
    case GST_EVENT_FLUSH_START:
      ok = gst_pad_push_event (self->srcpad, event);
      interrupt (self);
      gst_pad_pause_task (self->srcpad);
      break;
    case GST_EVENT_FLUSH_STOP:
      ok = gst_pad_push_event (self->srcpad, event);
      ok &= resume (self);
      break;
    case GST_EVENT_CAPS:
      flow = set_caps (self, event);
      gst_event_unref (event);
      return flow;
    default:
      if (GST_EVENT_IS_SERIALIZED (event))
        return gst_gpu_output_queue_add_event (self->output, event);
      ok = gst_pad_event_default (pad, parent, event);
  }
  return ok ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean
gst_gpu_download_src_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);

  if (GST_EVENT_TYPE (event) == GST_EVENT_LATENCY) {
    GST_OBJECT_LOCK (self);
    gst_event_parse_latency (event, &self->latency);
    GST_OBJECT_UNLOCK (self);
  }
  if (GST_EVENT_TYPE (event) != GST_EVENT_RECONFIGURE)
    return gst_pad_event_default (pad, parent, event);

  gst_gpu_output_queue_begin_reconfigure (self->output);
  const gboolean ok = gst_pad_event_default (pad, parent, event);
  gst_gpu_output_queue_end_reconfigure (self->output);
  return ok;
}

static gboolean
propose_allocation (GstGpuDownload *self, GstQuery *query)
{
  GstGpuAllocation allocation = {
    .video_meta = TRUE, .crop_meta = TRUE, .min_buffers = get_limit (self)
  };

  if (!self->input_on_gpu)
    return gst_pad_peer_query (self->srcpad, query);

  GST_OBJECT_LOCK (self);
  allocation.mode = self->mode;
  GST_OBJECT_UNLOCK (self);

  /* Mapped frames are not copied, so upstream's pool must also cover the frames that downstream
   * holds. */
  if (allocation.mode == GST_GPU_TRANSFER_MAPPED)
    allocation.min_buffers += N_FINISHED - 1;
  return gst_gpu_executor_propose_allocation (self->executor, self->sinkpad, &allocation, query);
}

static gboolean
gst_gpu_download_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);

  if (GST_QUERY_IS_SERIALIZED (query) && gst_gpu_output_queue_drain (self->output) != GST_FLOW_OK)
    return FALSE;

  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_CAPS:
      return gst_gpu_out_caps_query (pad, self->srcpad, query);
    case GST_QUERY_ACCEPT_CAPS:
      return gst_gpu_out_caps_accept (pad, self->srcpad, query);
    case GST_QUERY_ALLOCATION:
      return propose_allocation (self, query);
    default:
      return gst_pad_query_default (pad, parent, query);
  }
}

/* Frames are pushed as soon as they are complete, so only the maximum latency grows. */
static void
add_latency (GstGpuDownload *self, GstQuery *query)
{
  GstClockTime min, max;
  gboolean live;

  GST_OBJECT_LOCK (self);
  const GstClockTime duration = self->info.frame_duration;
  GST_OBJECT_UNLOCK (self);

  gst_query_parse_latency (query, &live, &min, &max);
  if (GST_CLOCK_TIME_IS_VALID (max) && GST_CLOCK_TIME_IS_VALID (duration))
    gst_query_set_latency (query, live, min, max + get_limit (self) * duration);
}

static gboolean
gst_gpu_download_src_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    return gst_gpu_out_caps_query (pad, self->sinkpad, query);
  if (!gst_pad_query_default (pad, parent, query))
    return FALSE;

  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY)
    add_latency (self, query);
  return TRUE;
}

static gboolean
gst_gpu_download_activate_mode (GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (parent);

  if (mode != GST_PAD_MODE_PUSH)
    return FALSE;
  if (active)
    return resume (self);

  interrupt (self);
  return pad != self->srcpad || gst_pad_stop_task (pad);
}

static GstStateChangeReturn
gst_gpu_download_change_state (GstElement *element, GstStateChange transition)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
    gst_gpu_executor_start (self->executor);

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_gpu_download_parent_class)->change_state (element, transition);

  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    gst_gpu_output_queue_discard (self->output);
    set_downstream_pool (self, NULL);
    gst_gpu_executor_stop (self->executor);
    gst_clear_caps (&self->in_caps);
    gst_clear_caps (&self->out_caps);
  }
  return result;
}

static void
gst_gpu_download_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_MAX_IN_FLIGHT:
      g_atomic_int_set (&self->executor->max_in_flight, g_value_get_uint (value));
      break;
    case PROP_TRANSFER_MODE:
      self->mode = g_value_get_enum (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_download_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_MAX_IN_FLIGHT:
      g_value_set_uint (value, g_atomic_int_get (&self->executor->max_in_flight));
      break;
    case PROP_TRANSFER_MODE:
      g_value_set_enum (value, self->mode);
      break;
    case PROP_STATS:
      g_value_take_boxed (value, gst_gpu_stats_to_structure (self->executor->stats));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_download_finalize (GObject *object)
{
  GstGpuDownload *self = GST_GPU_DOWNLOAD (object);

  gst_gpu_output_queue_free (self->output);

  G_OBJECT_CLASS (gst_gpu_download_parent_class)->finalize (object);
}

static void
gst_gpu_download_class_init (GstGpuDownloadClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  object_class->set_property = gst_gpu_download_set_property;
  object_class->get_property = gst_gpu_download_get_property;
  object_class->finalize = gst_gpu_download_finalize;

  g_object_class_install_property (
      object_class, PROP_MAX_IN_FLIGHT, gst_gpu_param_spec_max_in_flight ());
  g_object_class_install_property (
      object_class, PROP_TRANSFER_MODE, gst_gpu_param_spec_transfer_mode ());
  g_object_class_install_property (object_class, PROP_STATS, gst_gpu_param_spec_stats ());

  gst_element_class_set_static_metadata (element_class, "GPU downloader", "Filter/Video/Hardware",
      "Brings frames back from the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (element_class, gst_gpu_caps_new_transferable (GST_GPU_CAPS_BOTH),
      gst_gpu_caps_new_transferable (GST_GPU_DOWNLOAD_OUTPUTS));
  element_class->change_state = gst_gpu_download_change_state;
}

static GstPad *
pad_new (GstGpuDownload *self, const gchar *name)
{
  GstPad *pad = gst_pad_new_from_template (
      gst_element_class_get_pad_template (GST_ELEMENT_GET_CLASS (self), name), name);

  gst_pad_set_activatemode_function (pad, gst_gpu_download_activate_mode);
  gst_element_add_pad (GST_ELEMENT (self), pad);
  return pad;
}

static void
gst_gpu_download_init (GstGpuDownload *self)
{
  self->sinkpad = pad_new (self, "sink");
  gst_pad_set_chain_function (self->sinkpad, gst_gpu_download_chain);
  gst_pad_set_event_full_function (self->sinkpad, gst_gpu_download_sink_event);
  gst_pad_set_query_function (self->sinkpad, gst_gpu_download_sink_query);
  gst_gpu_refusal_watch (self->sinkpad);

  self->srcpad = pad_new (self, "src");
  gst_pad_set_event_function (self->srcpad, gst_gpu_download_src_event);
  gst_pad_set_query_function (self->srcpad, gst_gpu_download_src_query);

  self->executor = gst_gpu_executor_new (GST_ELEMENT (self));
  self->output = gst_gpu_output_queue_new (self->srcpad, self->executor->stats);
  self->info.frame_duration = GST_CLOCK_TIME_NONE;
}
