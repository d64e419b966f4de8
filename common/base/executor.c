/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/executor.h"

#include "base/caps.h"
#include "base/messages.h"
#include "base/meta.h"
#include "base/selection.h"
#include "device/release-queue.h"
#include "memory/log.h"
#include "memory/pool.h"

static GQuark
executor_quark (void)
{
  return g_quark_from_static_string ("gst-gpu-executor");
}

static void
executor_free (gpointer data)
{
  GstGpuExecutor *executor = data;

  /* The element has been finalised, so neither it nor its lock may be used. */
  g_clear_pointer (&executor->engine, gst_gpu_engine_free);
  g_clear_pointer (&executor->release_queue, gst_gpu_release_queue_free);
  g_clear_pointer (&executor->element_queue, gst_gpu_element_queue_free);
  g_hash_table_unref (executor->notes);
  gst_gpu_stats_unref (executor->stats);
  g_free (executor);
}

GstGpuExecutor *
gst_gpu_executor_new (GstElement *element)
{
  GstGpuExecutor *executor = g_new (GstGpuExecutor, 1);

  *executor = (GstGpuExecutor){
    .element = element,
    .stats = gst_gpu_stats_new (),
    .downstream = GST_GPU_ALLOCATION_DEFAULT,
    .notes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL),
  };
  g_object_set_qdata_full (G_OBJECT (element), executor_quark (), executor, executor_free);
  return executor;
}

GstGpuExecutor *
gst_gpu_executor_of (gpointer object)
{
  return object ? g_object_get_qdata (object, executor_quark ()) : NULL;
}

static void
get_stats (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  g_value_take_boxed (value, gst_gpu_stats_to_structure (gst_gpu_executor_of (object)->stats));
}

void
gst_gpu_executor_install_stats (GObjectClass *klass)
{
  klass->get_property = get_stats;
  g_object_class_install_property (klass, 1, gst_gpu_param_spec_stats ());
}

void
gst_gpu_executor_start (GstGpuExecutor *executor)
{
  gst_gpu_stats_reset (executor->stats);
  gst_gpu_report_reset (executor->element);
  executor->downstream = GST_GPU_ALLOCATION_DEFAULT;
  executor->shortage_seen = FALSE;
}

static void
publish_context (GstGpuExecutor *executor, GstGpuContext *context)
{
  GST_OBJECT_LOCK (executor->element);
  executor->context = context;
  GST_OBJECT_UNLOCK (executor->element);
}

void
gst_gpu_executor_stop (GstGpuExecutor *executor)
{
  gst_gpu_executor_drop_engine (executor);
  if (executor->leave)
    executor->leave (executor->element);
  publish_context (executor, NULL);
  g_clear_pointer (&executor->release_queue, gst_gpu_release_queue_free);
  g_clear_pointer (&executor->element_queue, gst_gpu_element_queue_free);
}

GstFlowReturn
gst_gpu_executor_report (GstGpuExecutor *executor, const GError *error)
{
  return gst_gpu_report_error (executor->element, executor->stats, error);
}

gboolean
gst_gpu_executor_fail (GstGpuExecutor *executor, const GError *error)
{
  gst_gpu_executor_report (executor, error);
  return FALSE;
}

void
gst_gpu_executor_note (GstGpuExecutor *executor, const gchar *format, ...)
{
  va_list args;

  if (gst_debug_category_get_threshold (GST_CAT_DEFAULT) < GST_LEVEL_INFO)
    return;

  va_start (args, format);
  gchar *text = g_strdup_vprintf (format, args);
  va_end (args);

  const GstDebugLevel level =
      g_hash_table_add (executor->notes, text) ? GST_LEVEL_INFO : GST_LEVEL_LOG;
  GST_CAT_LEVEL_LOG (GST_CAT_DEFAULT, level, executor->element, "%s", text);
}

gboolean
gst_gpu_executor_is_on (const GstGpuExecutor *executor, const GstGpuContext *context)
{
  return executor->element_queue && executor->element_queue->context == context;
}

gboolean
gst_gpu_executor_use_context (
    GstGpuExecutor *executor, GstGpuContext *context, const gchar *reason, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (context);

  if (gst_gpu_executor_is_on (executor, context))
    return TRUE;

  gst_gpu_executor_stop (executor);
  GST_INFO_OBJECT (executor->element, "Working on %s (%s), because %s.",
      gst_gpu_device_get_name (device), gst_gpu_device_get_model (device), reason);
  executor->element_queue =
      gst_gpu_element_queue_new (context, executor->element, executor->stats, error);
  if (executor->element_queue)
    publish_context (executor, context);
  return executor->element_queue != NULL;
}

gboolean
gst_gpu_executor_follow (GstGpuExecutor *executor, const GstGpuFrame *frame, GError **error)
{
  GstGpuContext *context = gst_gpu_frame_require_context (frame, error);

  return context && gst_gpu_executor_use_context (executor, context, "the frames are there", error);
}

gboolean
gst_gpu_executor_import (GstGpuExecutor *executor, GstGpuFrame *frame, GError **error)
{
  GstGpuContext *context = gst_gpu_frame_require_context (frame, error);

  if (!context || gst_gpu_executor_is_on (executor, context))
    return context != NULL;

  g_autoptr (GstAllocator) allocator = gst_gpu_allocator_new (
      executor->element_queue->context, GST_GPU_PLACE_DEVICE, executor->stats);
  g_auto (GstGpuFrame) copy = *frame;

  copy.layout = gst_gpu_frame_get_mirror_layout (frame);
  copy.buffer = gst_buffer_new_allocate (allocator, copy.layout.size, NULL);
  if (!copy.buffer) {
    gst_gpu_allocator_take_error (allocator, error);
    return FALSE;
  }

  GstGpuTransfer *transfer = gst_gpu_transfer_start (executor->element_queue, frame, &copy, error);
  if (!transfer)
    return FALSE;

  gst_gpu_executor_note (executor, "Copying an input from %s through the host, which is slow.",
      gst_gpu_context_get_device_name (context));
  gst_gpu_executor_hold_transfer (executor, transfer);
  gst_gpu_copy_metadata (copy.buffer, frame->buffer, &(GstGpuChange){ .keep_crop = TRUE });
  gst_buffer_replace (&frame->buffer, copy.buffer);
  frame->layout = copy.layout;
  return TRUE;
}

static GstGpuContext *
ref_context (GstGpuExecutor *executor)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (executor->element));

  return executor->context ? gst_object_ref (executor->context) : NULL;
}

gboolean
gst_gpu_executor_answer_context_query (GstGpuExecutor *executor, GstQuery *query)
{
  g_autoptr (GstGpuContext) context =
      gst_gpu_query_asks_for_context (query, GST_GPU_CONTEXT_TYPE) ? ref_context (executor) : NULL;
  g_autoptr (GstContext) selector = context ? gst_gpu_context_to_selector (context, FALSE) : NULL;

  if (selector)
    gst_query_set_context (query, selector);
  return selector != NULL;
}

gboolean
gst_gpu_executor_set_caps (
    GstGpuExecutor *executor, GstPad *pad, const GstCaps *caps, GstGpuFrameInfo *info)
{
  g_autoptr (GError) error = NULL;

  GST_INFO_OBJECT (pad, "Negotiated %" GST_PTR_FORMAT, caps);
  g_hash_table_remove_all (executor->notes);
  return gst_gpu_frame_info_from_caps (info, caps, &error) ||
      gst_gpu_executor_fail (executor, error);
}

void
gst_gpu_executor_decide_allocation (GstGpuExecutor *executor, GstQuery *query)
{
  const GstGpuAllocation downstream = executor->downstream = gst_gpu_allocation_from_query (query);

  GST_INFO_OBJECT (executor->element, "Downstream holds up to %u frames, %s, and %s crop meta.",
      downstream.min_buffers,
      downstream.video_meta ? "takes any strides" : "takes only the default strides",
      downstream.crop_meta ? "applies" : "does not apply");
  if (executor->element_queue)
    gst_gpu_element_queue_drop_pool (executor->element_queue);
}

gboolean
gst_gpu_executor_propose_allocation (
    GstGpuExecutor *executor, GstPad *sinkpad, const GstGpuAllocation *allocation, GstQuery *query)
{
  g_autoptr (GstBufferPool) pool = NULL;
  GstGpuFrameInfo info;
  gboolean wants_pool;
  GstCaps *caps;

  /* These are not always the negotiated caps: videocrop passes on the query for its own input. */
  gst_query_parse_allocation (query, &caps, &wants_pool);
  if (!caps || !gst_gpu_frame_info_from_caps (&info, caps, NULL))
    return FALSE;

  if (gst_gpu_caps_are_on_gpu (caps) && info.layout.size <= G_MAXUINT) {
    /* Upstream's kernels can write only to the device that their own input is on. */
    g_autoptr (GstGpuContext) context = gst_gpu_ask_peer_for_context (sinkpad);
    if (!context)
      context = ref_context (executor);
    if (!context)
      context = gst_gpu_get_selected_context (executor->element);

    g_autoptr (GstAllocator) allocator =
        gst_gpu_allocator_new (context, gst_gpu_allocation_get_place (allocation), executor->stats);
    gst_query_add_allocation_param (query, allocator, NULL);
    if (wants_pool)
      pool = gst_gpu_pool_new (allocator, caps, (guint) info.layout.size, allocation->min_buffers,
          gst_gpu_layout_has_padding (&info.layout));

    GST_INFO_OBJECT (sinkpad, "Offering upstream memory on %s, and holding up to %u frames.",
        context ? gst_gpu_context_get_device_name (context) : "the default device",
        allocation->min_buffers);
  }
  gst_gpu_allocation_to_query (allocation, query, &info, pool);
  return TRUE;
}

void
gst_gpu_executor_begin_frame (
    GstGpuExecutor *executor, GstGpuRange *range, GstBuffer *buffer, gsize size)
{
  const GstGpuTask task = {
    .owner = executor->element,
    .frame = gst_gpu_stats_get (executor->stats, GST_GPU_STAT_FRAMES),
    .size = size,
  };

  GST_LOG_OBJECT (executor->element,
      "Frame %" G_GUINT64_FORMAT " has %" G_GSIZE_FORMAT " bytes and the time %" GST_TIME_FORMAT
      ".",
      task.frame, size, GST_TIME_ARGS (buffer ? GST_BUFFER_PTS (buffer) : GST_CLOCK_TIME_NONE));
  gst_gpu_range_begin_task (range, GST_GPU_RANGE_FRAME, GST_OBJECT_NAME (executor->element), task);
}

gboolean
gst_gpu_executor_acquire (
    GstGpuExecutor *executor, const GstGpuLayout *layout, GstGpuFrame *output, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (executor->element_queue->context);
  const gboolean is_mapped = gst_gpu_resolve_is_mapped (executor->downstream.mode, device);
  const GstGpuOutputParams params = {
    .place =
        is_mapped ? GST_GPU_PLACE_MAPPED : gst_gpu_allocation_get_place (&executor->downstream),
    .min_buffers = executor->downstream.min_buffers + 1,
  };

  gst_gpu_executor_note (executor, "The kernels write into %s.",
      is_mapped ? "pinned host memory, because gpudownload takes mapped frames" : "device memory");
  return gst_gpu_element_queue_acquire (executor->element_queue, layout, &params, output, error);
}

gboolean
gst_gpu_executor_run_engine (GstGpuExecutor *executor, const GstGpuScene *scene,
    const GstGpuFrameInfo *out, const GstGpuFrame *output, GError **error)
{
  if (!executor->engine)
    executor->engine = gst_gpu_engine_new (executor->element_queue, out);
  return gst_gpu_engine_run (executor->engine, scene, output, error);
}

void
gst_gpu_executor_drop_engine (GstGpuExecutor *executor)
{
  g_clear_pointer (&executor->engine, gst_gpu_engine_free);
}

gboolean
gst_gpu_executor_get_planes (GstGpuExecutor *executor, const GstGpuFrame *frame,
    const GstGpuFrameInfo *info, GstGpuPlanes *planes, GError **error)
{
  GstGpuFence *writes[GST_VIDEO_MAX_PLANES];

  if (!gst_gpu_frame_get_planes (frame, info, planes, writes, error))
    return FALSE;

  for (guint p = 0; p < planes->n_planes; p++) {
    if ((p == 0 || writes[p] != writes[p - 1]) &&
        !gst_gpu_queue_wait (executor->element_queue->queue, writes[p], error))
      return FALSE;
  }
  return TRUE;
}

typedef struct {
  GstElement *element;
  GstGpuExternalFunc func;
  gpointer data;
} ExternalCall;

static gboolean
call_external (gpointer stream, gpointer data, GError **error)
{
  const ExternalCall *call = data;

  if (call->func (stream, call->data, error))
    return TRUE;
  if (!*error)
    g_set_error (error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED,
        "%s could not process a frame, and gave no reason.", G_OBJECT_TYPE_NAME (call->element));
  return FALSE;
}

gboolean
gst_gpu_executor_run_external (
    GstGpuExecutor *executor, GstGpuExternalFunc func, gpointer data, GError **error)
{
  ExternalCall call = { .element = executor->element, .func = func, .data = data };

  return gst_gpu_queue_run_external (executor->element_queue->queue,
      G_OBJECT_TYPE_NAME (executor->element), call_external, &call, error);
}

/* A camera has few buffers, and stalls while they are away. */
static gboolean
is_missed (GstBuffer *input)
{
  return input && !gst_gpu_buffer_has_unlimited_pool (input);
}

static void
hold (GstGpuExecutor *executor, GstGpuFence *fence, gpointer data, GDestroyNotify release,
    gboolean at_once)
{
  if (!executor->release_queue)
    executor->release_queue = gst_gpu_release_queue_new ();
  gst_gpu_release_queue_add (executor->release_queue, fence, data, release,
      at_once ? GST_GPU_RELEASE_AT_ONCE : GST_GPU_RELEASE_SOON);
}

/* Frees an array of buffers that ends with NULL. */
static void
release_buffers (gpointer buffers)
{
  for (GstBuffer **buffer = buffers; *buffer; buffer++)
    gst_buffer_unref (*buffer);
  g_free (buffers);
}

gboolean
gst_gpu_executor_commit (GstGpuExecutor *executor, const GstGpuFrame *inputs, guint n_inputs,
    const GstGpuFrame *output, GError **error)
{
  g_autoptr (GstGpuFence) done =
      gst_gpu_element_queue_commit (executor->element_queue, output, error);
  gboolean at_once = FALSE;

  if (!done)
    return FALSE;

  GstBuffer **held = g_new0 (GstBuffer *, n_inputs + 1);
  for (guint i = 0, n_held = 0; i < n_inputs; i++) {
    at_once |= is_missed (inputs[i].buffer);
    if (inputs[i].buffer)
      held[n_held++] = gst_buffer_ref (inputs[i].buffer);
  }
  hold (executor, done, held, release_buffers, at_once);
  return TRUE;
}

void
gst_gpu_executor_hold_transfer (GstGpuExecutor *executor, GstGpuTransfer *transfer)
{
  hold (executor, gst_gpu_transfer_get_fence (transfer), transfer,
      (GDestroyNotify) gst_gpu_transfer_free, is_missed (gst_gpu_transfer_get_source (transfer)));
}

void
gst_gpu_executor_count_frame (GstGpuExecutor *executor)
{
  gst_gpu_stats_add (executor->stats, GST_GPU_STAT_FRAMES, 1);
  gst_gpu_report_shortage (executor->element, executor->stats, &executor->shortage_seen);
}

guint
gst_gpu_executor_get_limit (GstGpuExecutor *executor, gsize frame_size)
{
  return gst_gpu_resolve_max_in_flight (g_atomic_int_get (&executor->max_in_flight), frame_size);
}

/* Sleeps until the inputs of at most @count frames are held. */
static gboolean
trim (GstGpuExecutor *executor, guint count)
{
  g_autoptr (GError) error = NULL;

  if (!executor->release_queue)
    return TRUE;

  const GstClockTime start = gst_util_get_timestamp ();
  const gboolean ok = gst_gpu_release_queue_trim (executor->release_queue, count, &error);
  const GstClockTime waited = gst_util_get_timestamp () - start;

  gst_gpu_stats_add (executor->stats, GST_GPU_STAT_WAIT_TIME, waited);
  GST_LOG_OBJECT (executor->element,
      "Waited %" G_GUINT64_FORMAT " us until at most %u frames were in flight.",
      waited / GST_USECOND, count);
  return ok || gst_gpu_executor_fail (executor, error);
}

gboolean
gst_gpu_executor_make_room (GstGpuExecutor *executor, gsize frame_size)
{
  return trim (executor, gst_gpu_executor_get_limit (executor, frame_size) - 1);
}

gboolean
gst_gpu_executor_drain (GstGpuExecutor *executor)
{
  return trim (executor, 0);
}
