/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuipcsink
 *
 * Lends frames on the GPU to any number of other processes, which read them with gpuipcsrc.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 v4l2src ! gpuupload ! gpuipcsink socket-path=/tmp/camera
 * ]|
 */
#include <gst/base/gstbasesink.h>

#include "base/caps.h"
#include "base/copy.h"
#include "base/messages.h"
#include "base/orientation.h"
#include "description.h"
#include "device/release-queue.h"
#include "elements.h"
#include "interop/ipc-protocol.h"
#include "interop/ipc-writer.h"

#define DEFAULT_MODE 0600
#define DEFAULT_MAX_HELD 16

G_DECLARE_FINAL_TYPE (GstGpuIpcSink, gst_gpu_ipc_sink, GST, GPU_IPC_SINK, GstBaseSink)

struct _GstGpuIpcSink {
  GstBaseSink parent;

  GstGpuExecutor *executor;

  /* Properties, under the object lock. */
  gchar *path;
  guint mode, max_held;
  gboolean waits;

  /* From PAUSED on. The writer is set under the object lock. */
  GstGpuIpcWriter *writer;
  GstGpuReleaseQueue *unfinished; /* the frames that the device is still writing */
  GstGpuFrameInfo info;
  GstGpuOrientation orientation;
  gchar *caps;
};

enum {
  PROP_SOCKET_PATH = 1,
  PROP_SOCKET_MODE,
  PROP_MAX_HELD,
  PROP_WAIT_FOR_CONNECTION,
  PROP_READERS,
  PROP_STATS,
};

G_DEFINE_TYPE (GstGpuIpcSink, gst_gpu_ipc_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE (gpuipcsink, "gpuipcsink", GST_RANK_NONE, gst_gpu_ipc_sink_get_type ())

#define PARENT_CLASS GST_BASE_SINK_CLASS (gst_gpu_ipc_sink_parent_class)

/* Readers get frames with the strides that the caps imply. */
static const GstGpuAllocation allocation = {
  .min_buffers = 2, .mode = GST_GPU_TRANSFER_DMA, .shares = TRUE
};

static gboolean
open_socket (GstGpuIpcSink *self)
{
  g_autofree gchar *path = NULL;
  g_autoptr (GError) error = NULL;
  guint mode;

  g_object_get (self, "socket-path", &path, "socket-mode", &mode, NULL);
  gst_gpu_executor_start (self->executor);

  GstGpuIpcWriter *writer =
      gst_gpu_ipc_writer_new (path, mode, GST_ELEMENT (self), self->executor->stats, &error);
  if (!writer)
    return gst_gpu_executor_fail (self->executor, error);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  self->unfinished = gst_gpu_release_queue_new ();
  self->writer = writer;
  return TRUE;
}

static void
close_socket (GstGpuIpcSink *self)
{
  g_clear_pointer (&self->unfinished, gst_gpu_release_queue_free);

  GST_OBJECT_LOCK (self);
  GstGpuIpcWriter *writer = g_steal_pointer (&self->writer);
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&writer, gst_gpu_ipc_writer_free);
  gst_gpu_executor_stop (self->executor);
  gst_gpu_orientation_clear (&self->orientation);
  g_clear_pointer (&self->caps, g_free);
}

/* GstBaseSink calls start and stop only between NULL and READY. */
static GstStateChangeReturn
gst_gpu_ipc_sink_change_state (GstElement *element, GstStateChange transition)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (element);
  const gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if (starts && !open_socket (self))
    return GST_STATE_CHANGE_FAILURE;

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (PARENT_CLASS)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    close_socket (self);
  return result;
}

/* The base class calls this with the preroll lock held, when it pauses or flushes. So the streaming
 * thread sees the new state once it has that lock back, which unlock() would not ensure. */
static gboolean
gst_gpu_ipc_sink_unlock_stop (GstBaseSink *sink)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (sink));
  GstGpuIpcWriter *writer = GST_GPU_IPC_SINK (sink)->writer;

  if (writer)
    gst_gpu_ipc_writer_wake (writer);
  return TRUE;
}

/* Sleeps without the preroll lock, because the change to PLAYING takes it and calls no unlock(). */
static GstFlowReturn
wait_for_reader (GstGpuIpcSink *self, GstBuffer *buffer)
{
  GstBaseSink *sink = GST_BASE_SINK (self);
  GstFlowReturn flow = GST_FLOW_OK;

  while (flow == GST_FLOW_OK && gst_gpu_ipc_writer_count_readers (self->writer) == 0) {
    GST_BASE_SINK_PREROLL_UNLOCK (sink);
    gst_gpu_ipc_writer_wait_for_reader (self->writer);
    GST_BASE_SINK_PREROLL_LOCK (sink);
    flow = GST_PAD_IS_FLUSHING (sink->sinkpad)
        ? GST_FLOW_FLUSHING
        : gst_base_sink_do_preroll (sink, GST_MINI_OBJECT (buffer));
  }
  return flow;
}

static gboolean
gst_gpu_ipc_sink_set_caps (GstBaseSink *sink, GstCaps *caps)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (sink);
  g_autoptr (GstCaps) oriented = gst_gpu_orientation_record (&self->orientation, caps);

  g_free (self->caps);
  self->caps = gst_caps_to_string (oriented);
  return gst_gpu_executor_set_caps (self->executor, sink->sinkpad, caps, &self->info);
}

static gboolean
gst_gpu_ipc_sink_propose_allocation (GstBaseSink *sink, GstQuery *query)
{
  return gst_gpu_executor_propose_allocation (
      GST_GPU_IPC_SINK (sink)->executor, sink->sinkpad, &allocation, query);
}

/* Sleeps until at most @count frames are waiting for the device. */
static gboolean
finish_frames (GstGpuIpcSink *self, guint count)
{
  g_autoptr (GError) error = NULL;

  return gst_gpu_release_queue_trim (self->unfinished, count, &error) ||
      gst_gpu_executor_fail (self->executor, error);
}

static gboolean
gst_gpu_ipc_sink_query (GstBaseSink *sink, GstQuery *query)
{
  if (gst_gpu_query_is_late (sink->sinkpad, query))
    return FALSE;
  if (gst_gpu_query_wants_buffers_back (query))
    gst_gpu_executor_drain (GST_GPU_IPC_SINK (sink)->executor);
  return PARENT_CLASS->query (sink, query);
}

/* Replaces @frame with a copy that readers can map, unless they can map it as it is. */
static gboolean
make_shareable (GstGpuIpcSink *self, GstGpuFrame *frame, GError **error)
{
  GstGpuExecutor *executor = self->executor;
  const GstGpuCopyParams params = {
    .info = &self->info, .place = GST_GPU_PLACE_SHAREABLE, .n_held = 2
  };
  g_autoptr (GstBuffer) copy = NULL;

  if (gst_gpu_ipc_get_block (frame->buffer) &&
      gst_gpu_allocation_accepts (&allocation, frame, &self->info)) {
    gst_gpu_executor_note (executor, "The frame is not copied, because it was made for sharing.");
    return TRUE;
  }

  GstGpuTransfer *transfer = gst_gpu_copy_for_downstream (executor, &params, frame, &copy, error);
  if (!transfer)
    return FALSE;
  gst_gpu_executor_hold_transfer (executor, transfer);
  gst_buffer_replace (&frame->buffer, copy);
  return TRUE;
}

typedef struct {
  GstGpuIpcWriter *writer;
  GstBuffer *buffer;
  GstGpuFence *written;
  GBytes *description;
  guint max_held;
} Outgoing;

static void
send_frame (gpointer data)
{
  g_autofree Outgoing *frame = data;

  if (!gst_gpu_fence_has_failed (frame->written))
    gst_gpu_ipc_writer_send (frame->writer, frame->buffer, frame->description, frame->max_held);
  gst_buffer_unref (frame->buffer);
  gst_gpu_fence_unref (frame->written);
  g_bytes_unref (frame->description);
}

/* A completion thread sends the frame when its fence ends. If readers waited for that fence on the
 * GPU instead, a writer that died before reaching it would hang them or tear the frame. */
static gboolean
send_when_written (GstGpuIpcSink *self, GstBuffer *buffer, guint max_held, GError **error)
{
  const GstSegment *segment = &self->parent.segment;
  const gboolean has_time = segment->format == GST_FORMAT_TIME;
  const GstGpuFrameTimes times = {
    .running_time = has_time ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, buffer->pts)
                             : buffer->pts,
    .stream_time =
        has_time ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, buffer->pts) : buffer->pts,
    .sent = g_get_monotonic_time (),
  };
  GstGpuFence *last_write = gst_gpu_ipc_get_block (buffer)->written;
  g_autoptr (GstGpuFence) written = last_write
      ? gst_gpu_fence_ref (last_write)
      : gst_gpu_queue_signal (self->executor->element_queue->queue, error);
  GBytes *description =
      written ? gst_gpu_description_write (buffer, self->caps, &times, error) : NULL;

  if (!description)
    return FALSE;

  const Outgoing frame = {
    .writer = self->writer,
    .buffer = gst_buffer_ref (buffer),
    .written = gst_gpu_fence_ref (written),
    .description = description,
    .max_held = max_held,
  };
  gst_gpu_release_queue_add (self->unfinished, written, g_memdup2 (&frame, sizeof frame),
      send_frame, GST_GPU_RELEASE_AT_ONCE);
  return TRUE;
}

static GstFlowReturn
gst_gpu_ipc_sink_render (GstBaseSink *sink, GstBuffer *buffer)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (sink);
  GstGpuExecutor *executor = self->executor;
  const gsize size = self->info.layout.size;
  g_auto (GstGpuFrame) frame = { NULL };
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  const gboolean waits = self->waits;
  const guint max_held = self->max_held;
  GST_OBJECT_UNLOCK (self);

  const GstFlowReturn waited = waits ? wait_for_reader (self, buffer) : GST_FLOW_OK;
  if (waited != GST_FLOW_OK)
    return waited;

  g_auto (GstGpuRange) range;
  gst_gpu_executor_begin_frame (executor, &range, buffer, size);
  if (!gst_gpu_frame_init (&frame, buffer, &self->info, &error) ||
      !gst_gpu_executor_follow (executor, &frame, &error) ||
      !make_shareable (self, &frame, &error) ||
      !send_when_written (self, frame.buffer, max_held, &error)) {
    const GstFlowReturn flow = gst_gpu_executor_report (executor, error);

    return MIN (flow, GST_FLOW_OK);
  }

  gst_gpu_executor_count_frame (executor);
  return finish_frames (self, gst_gpu_executor_get_limit (executor, size) - 1) &&
          gst_gpu_executor_make_room (executor, size)
      ? GST_FLOW_OK
      : GST_FLOW_ERROR;
}

static gboolean
gst_gpu_ipc_sink_event (GstBaseSink *sink, GstEvent *event)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (sink);

  if (gst_gpu_orientation_watch (&self->orientation, sink->sinkpad, event)) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (sink->sinkpad);

    if (caps)
      gst_gpu_ipc_sink_set_caps (sink, caps);
  }
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS) {
    if (!finish_frames (self, 0)) {
      gst_event_unref (event);
      return FALSE;
    }
    gst_gpu_ipc_writer_end (self->writer);
  }
  return PARENT_CLASS->event (sink, event);
}

static void
gst_gpu_ipc_sink_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_SOCKET_PATH:
      g_free (self->path);
      self->path = g_value_dup_string (value);
      break;
    case PROP_SOCKET_MODE:
      self->mode = g_value_get_uint (value);
      break;
    case PROP_MAX_HELD:
      self->max_held = g_value_get_uint (value);
      break;
    case PROP_WAIT_FOR_CONNECTION:
      self->waits = g_value_get_boolean (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_ipc_sink_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuIpcSink *self = GST_GPU_IPC_SINK (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_SOCKET_PATH:
      g_value_set_string (value, self->path);
      break;
    case PROP_SOCKET_MODE:
      g_value_set_uint (value, self->mode);
      break;
    case PROP_MAX_HELD:
      g_value_set_uint (value, self->max_held);
      break;
    case PROP_WAIT_FOR_CONNECTION:
      g_value_set_boolean (value, self->waits);
      break;
    case PROP_READERS:
      g_value_set_uint (value, self->writer ? gst_gpu_ipc_writer_count_readers (self->writer) : 0);
      break;
    case PROP_STATS:
      g_value_take_boxed (value, gst_gpu_stats_to_structure (self->executor->stats));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_ipc_sink_finalize (GObject *object)
{
  g_free (GST_GPU_IPC_SINK (object)->path);

  G_OBJECT_CLASS (gst_gpu_ipc_sink_parent_class)->finalize (object);
}

static void
gst_gpu_ipc_sink_class_init (GstGpuIpcSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS (klass);
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  object_class->set_property = gst_gpu_ipc_sink_set_property;
  object_class->get_property = gst_gpu_ipc_sink_get_property;
  object_class->finalize = gst_gpu_ipc_sink_finalize;
  g_object_class_install_property (object_class, PROP_SOCKET_PATH,
      g_param_spec_string ("socket-path", "Socket path", "Where readers connect", NULL,
          flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_SOCKET_MODE,
      g_param_spec_uint ("socket-mode", "Socket mode",
          "Who may connect, as for chmod; write 0660 with its leading zero", 0, 0777, DEFAULT_MODE,
          flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_MAX_HELD,
      g_param_spec_uint ("max-held", "Most frames held",
          "A reader that holds this many frames loses the next ones", 1, GST_GPU_IPC_MOST_HELD,
          DEFAULT_MAX_HELD, flags | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property (object_class, PROP_WAIT_FOR_CONNECTION,
      g_param_spec_boolean ("wait-for-connection", "Wait for a connection",
          "Hold the stream up while there is no reader", FALSE, flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object_class, PROP_READERS,
      g_param_spec_uint ("readers", "Readers", "How many are connected", 0, G_MAXUINT, 0,
          G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_STATS, gst_gpu_param_spec_stats ());

  gst_element_class_set_static_metadata (element_class, "GPU interprocess sink",
      "Sink/Video/Hardware", "Lends frames on the GPU to other processes", GST_GPU_AUTHOR);
  gst_gpu_add_pad_template (
      element_class, GST_PAD_SINK, gst_gpu_caps_new_transferable (GST_GPU_CAPS_GPU));

  element_class->change_state = gst_gpu_ipc_sink_change_state;
  sink_class->unlock_stop = gst_gpu_ipc_sink_unlock_stop;
  sink_class->set_caps = gst_gpu_ipc_sink_set_caps;
  sink_class->propose_allocation = gst_gpu_ipc_sink_propose_allocation;
  sink_class->query = gst_gpu_ipc_sink_query;
  sink_class->render = gst_gpu_ipc_sink_render;
  sink_class->event = gst_gpu_ipc_sink_event;
}

static void
gst_gpu_ipc_sink_init (GstGpuIpcSink *self)
{
  self->executor = gst_gpu_executor_new (GST_ELEMENT (self));
  self->mode = DEFAULT_MODE;
  self->max_held = DEFAULT_MAX_HELD;
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
  gst_gpu_refusal_watch (GST_BASE_SINK_PAD (self));
}
