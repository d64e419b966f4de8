/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuipcsrc
 *
 * Reads the frames of a gpuipcsink in another process, where they lie on the GPU.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 gpuipcsrc socket-path=/tmp/camera ! gpuprocess ! gpudownload ! autovideosink
 * ]|
 */
#include <gst/base/gstpushsrc.h>

#include "base/caps.h"
#include "base/executor.h"
#include "base/messages.h"
#include "base/orientation.h"
#include "base/selection.h"
#include "description.h"
#include "elements.h"
#include "interop/ipc-reader.h"
#include "memory/type-names.h"

/* A stream that falls this far behind the clock, as when its writer pauses, gets a new segment. */
#define MOST_LATENESS (20 * GST_MSECOND)

G_DECLARE_FINAL_TYPE (GstGpuIpcSrc, gst_gpu_ipc_src, GST, GPU_IPC_SRC, GstPushSrc)

struct _GstGpuIpcSrc {
  GstPushSrc parent;

  GstGpuExecutor *executor;
  gchar *path; /* under the object lock */

  /* From start to stop. The reader is set under the object lock. */
  GstGpuIpcReader *reader;
  gchar *caps_text; /* of the last frame, as are the next two */
  GstCaps *caps;
  GstGpuFrameInfo info;

  /* What the present segment was made for. */
  struct {
    gboolean is_set;
    GstClockTime base_time;
    GstClockTime to_running_time, to_stream_time; /* from a timestamp, in the writer's process */
  } anchor;
  GstClockTime running_time; /* of the last frame */
};

enum {
  PROP_SOCKET_PATH = 1,
  PROP_STATS,
};

G_DEFINE_TYPE (GstGpuIpcSrc, gst_gpu_ipc_src, GST_TYPE_PUSH_SRC)
GST_ELEMENT_REGISTER_DEFINE (gpuipcsrc, "gpuipcsrc", GST_RANK_NONE, gst_gpu_ipc_src_get_type ())

#define PARENT_CLASS GST_BASE_SRC_CLASS (gst_gpu_ipc_src_parent_class)

static gboolean
gst_gpu_ipc_src_start (GstBaseSrc *src)
{
  GstGpuIpcSrc *self = GST_GPU_IPC_SRC (src);
  g_autoptr (GError) error = NULL;

  gst_gpu_executor_start (self->executor);
  self->anchor.is_set = FALSE;
  self->running_time = 0;

  GST_OBJECT_LOCK (self);
  self->reader = gst_gpu_ipc_reader_new (self->path, self->executor->stats, &error);
  GST_OBJECT_UNLOCK (self);
  return !error || gst_gpu_executor_fail (self->executor, error);
}

static gboolean
gst_gpu_ipc_src_stop (GstBaseSrc *src)
{
  GstGpuIpcSrc *self = GST_GPU_IPC_SRC (src);

  GST_OBJECT_LOCK (self);
  GstGpuIpcReader *reader = g_steal_pointer (&self->reader);
  GST_OBJECT_UNLOCK (self);

  g_clear_pointer (&reader, gst_gpu_ipc_reader_free);
  gst_gpu_executor_stop (self->executor);
  g_clear_pointer (&self->caps_text, g_free);
  gst_clear_caps (&self->caps);
  return TRUE;
}

static gboolean
set_flushing (GstBaseSrc *src, gboolean is_flushing)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (src));
  GstGpuIpcReader *reader = GST_GPU_IPC_SRC (src)->reader;

  if (reader)
    gst_gpu_ipc_reader_set_flushing (reader, is_flushing);
  return TRUE;
}

static gboolean
gst_gpu_ipc_src_unlock (GstBaseSrc *src)
{
  return set_flushing (src, TRUE);
}

static gboolean
gst_gpu_ipc_src_unlock_stop (GstBaseSrc *src)
{
  return set_flushing (src, FALSE);
}

/* The caps come with the frames. */
static gboolean
gst_gpu_ipc_src_negotiate (GstBaseSrc *src)
{
  return TRUE;
}

static gboolean
gst_gpu_ipc_src_decide_allocation (GstBaseSrc *src, GstQuery *query)
{
  gst_gpu_query_decline_pools (query);
  return TRUE;
}

static gboolean
gst_gpu_ipc_src_query (GstBaseSrc *src, GstQuery *query)
{
  /* Frames that downstream is not ready for wait in the socket. */
  if (GST_QUERY_TYPE (query) == GST_QUERY_LATENCY) {
    gst_query_set_latency (query, TRUE, 0, GST_CLOCK_TIME_NONE);
    return TRUE;
  }
  return gst_gpu_executor_answer_context_query (GST_GPU_IPC_SRC (src)->executor, query) ||
      gst_gpu_answer_context_query (GST_ELEMENT (src), query) || PARENT_CLASS->query (src, query);
}

static GstFlowReturn
update_caps (GstGpuIpcSrc *self, const gchar *text, GError **error)
{
  GstPad *pad = GST_BASE_SRC_PAD (self);

  if (g_strcmp0 (text, self->caps_text) == 0)
    return GST_FLOW_OK;

  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (pad);
  g_autofree gchar *known = gst_gpu_replace_unknown_types (text);
  g_autoptr (GstCaps) given = gst_caps_from_string (known);
  if (!given || !gst_caps_is_fixed (given) || !gst_caps_is_subset (given, template)) {
    gst_gpu_fail (
        error, GST_GPU_ERROR_READ, "The writer's caps are not those of a frame: %s", text);
    return GST_FLOW_ERROR;
  }

  g_autoptr (GstCaps) caps = gst_caps_copy (given);
  gst_structure_remove_field (gst_caps_get_structure (caps, 0), GST_TAG_IMAGE_ORIENTATION);
  if (!gst_gpu_executor_set_caps (self->executor, pad, caps, &self->info))
    return GST_FLOW_NOT_NEGOTIATED;
  if (!gst_pad_peer_query_accept_caps (pad, caps))
    gst_gpu_refusal_explain (pad, caps);
  if (!gst_base_src_set_caps (GST_BASE_SRC (self), caps))
    return GST_PAD_IS_FLUSHING (pad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;

  gst_caps_replace (&self->caps, given);
  g_free (self->caps_text);
  self->caps_text = g_strdup (text);
  return GST_FLOW_OK;
}

/* This pipeline's running time when the writer @sent a frame. */
static GstClockTime
find_running_time (GstGpuIpcSrc *self, gint64 sent)
{
  const GstClockTime now = gst_element_get_current_running_time (GST_ELEMENT (self));
  const gint64 monotonic = g_get_monotonic_time ();
  const GstClockTime age = (monotonic - CLAMP (sent, 0, monotonic)) * GST_USECOND;

  return GST_CLOCK_TIME_IS_VALID (now) && now > age ? now - age : 0;
}

/* Frames keep their timestamps and stream times. The segment puts them on this pipeline's clock, so
 * that a sink shows each when the writer's does. */
static void
update_segment (GstGpuIpcSrc *self, GstClockTime pts, const GstGpuFrameTimes *times)
{
  const GstClockTime due = find_running_time (self, times->sent);
  const GstClockTime base_time = gst_element_get_base_time (GST_ELEMENT (self));
  const GstClockTime stream_time =
      GST_CLOCK_TIME_IS_VALID (times->stream_time) ? times->stream_time : 0;
  const GstClockTime next =
      gst_segment_to_running_time (&GST_BASE_SRC (self)->segment, GST_FORMAT_TIME, pts);
  GstSegment segment;

  if (self->anchor.is_set && self->anchor.base_time == base_time &&
      self->anchor.to_running_time == times->running_time - pts &&
      self->anchor.to_stream_time == stream_time - pts && GST_CLOCK_TIME_IS_VALID (next) &&
      next + MOST_LATENESS >= due) {
    self->running_time = next;
    return;
  }

  self->anchor.is_set = TRUE;
  self->anchor.base_time = base_time;
  self->anchor.to_running_time = times->running_time - pts;
  self->anchor.to_stream_time = stream_time - pts;
  self->running_time = MAX (self->running_time, due);

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.position = pts;
  segment.time = stream_time;
  segment.base = self->running_time;
  gst_base_src_new_segment (GST_BASE_SRC (self), &segment);
}

static GstFlowReturn
describe (GstGpuIpcSrc *self, GstBuffer *buffer, GBytes *description, GError **error)
{
  GstGpuFrameTimes times;
  g_autofree gchar *caps = gst_gpu_description_read (description, buffer, &times, error);
  g_auto (GstGpuFrame) frame = { NULL };

  if (!caps ||
      !gst_gpu_executor_use_context (self->executor, gst_gpu_buffer_get_context (buffer),
          "the writer's frames are there", error))
    return GST_FLOW_ERROR;

  const GstFlowReturn flow = update_caps (self, caps, error);
  if (flow != GST_FLOW_OK)
    return flow;
  if (!gst_gpu_frame_init (&frame, buffer, &self->info, error))
    return GST_FLOW_ERROR;

  gst_gpu_orientation_replay (GST_BASE_SRC (self), self->caps);
  if (GST_BUFFER_PTS_IS_VALID (buffer))
    update_segment (self, buffer->pts, &times);
  return GST_FLOW_OK;
}

static GstFlowReturn
gst_gpu_ipc_src_create (GstPushSrc *push, GstBuffer **output)
{
  GstGpuIpcSrc *self = GST_GPU_IPC_SRC (push);

  for (;;) {
    g_autoptr (GstBuffer) buffer = NULL;
    g_autoptr (GBytes) description = NULL;
    g_autoptr (GError) error = NULL;
    GstFlowReturn flow = gst_gpu_ipc_reader_receive (self->reader, &buffer, &description, &error);

    if (flow == GST_FLOW_OK &&
        (flow = describe (self, buffer, description, &error)) == GST_FLOW_OK) {
      g_auto (GstGpuRange) range;

      gst_gpu_executor_begin_frame (self->executor, &range, buffer, self->info.layout.size);
      gst_gpu_executor_count_frame (self->executor);
      *output = g_steal_pointer (&buffer);
      return GST_FLOW_OK;
    }

    if (flow == GST_GPU_FLOW_WRITER_LOST) {
      self->anchor.is_set = FALSE;
      GST_ELEMENT_WARNING (self, RESOURCE, READ,
          ("The writer has gone without ending its stream. Waiting for another."), (NULL));
    } else if (error) {
      flow = gst_gpu_executor_report (self->executor, error);
    }
    if (flow < GST_FLOW_OK)
      return flow;
  }
}

static void
gst_gpu_ipc_src_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuIpcSrc *self = GST_GPU_IPC_SRC (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  g_free (self->path);
  self->path = g_value_dup_string (value);
}

static void
gst_gpu_ipc_src_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuIpcSrc *self = GST_GPU_IPC_SRC (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  if (id == PROP_STATS)
    g_value_take_boxed (value, gst_gpu_stats_to_structure (self->executor->stats));
  else
    g_value_set_string (value, self->path);
}

static void
gst_gpu_ipc_src_finalize (GObject *object)
{
  g_free (GST_GPU_IPC_SRC (object)->path);

  G_OBJECT_CLASS (gst_gpu_ipc_src_parent_class)->finalize (object);
}

static void
gst_gpu_ipc_src_class_init (GstGpuIpcSrcClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSrcClass *src_class = GST_BASE_SRC_CLASS (klass);

  object_class->set_property = gst_gpu_ipc_src_set_property;
  object_class->get_property = gst_gpu_ipc_src_get_property;
  object_class->finalize = gst_gpu_ipc_src_finalize;
  g_object_class_install_property (object_class, PROP_SOCKET_PATH,
      g_param_spec_string ("socket-path", "Socket path", "Where the writer listens", NULL,
          G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (object_class, PROP_STATS, gst_gpu_param_spec_stats ());

  gst_element_class_set_static_metadata (element_class, "GPU interprocess source",
      "Source/Video/Hardware", "Reads frames that another process has on the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_template (
      element_class, GST_PAD_SRC, gst_gpu_caps_new_transferable (GST_GPU_CAPS_GPU));

  src_class->start = gst_gpu_ipc_src_start;
  src_class->stop = gst_gpu_ipc_src_stop;
  src_class->unlock = gst_gpu_ipc_src_unlock;
  src_class->unlock_stop = gst_gpu_ipc_src_unlock_stop;
  src_class->negotiate = gst_gpu_ipc_src_negotiate;
  src_class->decide_allocation = gst_gpu_ipc_src_decide_allocation;
  src_class->query = gst_gpu_ipc_src_query;
  GST_PUSH_SRC_CLASS (klass)->create = gst_gpu_ipc_src_create;
}

static void
gst_gpu_ipc_src_init (GstGpuIpcSrc *self)
{
  self->executor = gst_gpu_executor_new (GST_ELEMENT (self));
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
  gst_base_src_set_live (GST_BASE_SRC (self), TRUE);
}
