/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/queue.h"

#include "device/backend.h"
#include "device/range.h"
#include "device/timeline.h"

/* Its fences keep the struct alive, but not the stream. */
struct _GstGpuQueue {
  gint refs;
  GstGpuDevice *device;
  const GstGpuDeviceClass *backend;
  GstGpuStream *stream;
  guint id;
  GstGpuTrack *track;

  /* An interrupt costs the host CPU time even when nobody waits for it. So fences raise one only on
   * a queue whose fences a thread has had to wait for lately. Atomic; counts down with each fence.
   */
  gint n_waking;

  /* Atomic, in microseconds: when the last fence was made, and sixteen times the usual interval. */
  gint last_signal, pace;

  GstGpuFence *awaited; /* atomic: the last that the queue was made to wait for, until it signals */
};

#define N_WAKING_FENCES 16

static void
queue_unref (GstGpuQueue *queue)
{
  if (g_atomic_int_dec_and_test (&queue->refs)) {
    g_object_unref (queue->device);
    g_free (queue);
  }
}

/* Atomically puts @fence, a reference or NULL, in @place, and returns what was there. */
static GstGpuFence *
exchange_fence (GstGpuFence **place, GstGpuFence *fence)
{
  return __atomic_exchange_n (place, fence, __ATOMIC_ACQ_REL);
}

struct _GstGpuFence {
  gint refs;
  GstGpuQueue *queue;
  GstGpuEvent *event;
  GstGpuEventKind kind;

  /* Atomic: NULL, then the fence itself if the host saw it succeed, or else a GError. It is set
   * once, so that all who wait get one answer even if the device is lost meanwhile. */
  gpointer outcome;

  /* Atomic, or NULL: a fence that comes before this one. Seeing this one succeed settles that one
   * too, which spares the earlier elements a driver call for each frame. */
  GstGpuFence *earlier;
};

static gboolean
has_succeeded (GstGpuFence *fence)
{
  return g_atomic_pointer_get (&fence->outcome) == fence;
}

/* A thread that waits for a fence with no interrupt polls it, and sleeps for this many microseconds
 * in between. */
#define FIRST_NAP 50
#define LONGEST_NAP 1000

GstGpuFence *
gst_gpu_fence_new_failed (GError *error)
{
  GstGpuFence *fence = g_new (GstGpuFence, 1);

  *fence = (GstGpuFence){ .refs = 1, .outcome = error };
  return fence;
}

GstGpuFence *
gst_gpu_fence_ref (GstGpuFence *fence)
{
  g_atomic_int_inc (&fence->refs);
  return fence;
}

void
gst_gpu_fence_unref (GstGpuFence *fence)
{
  while (fence && g_atomic_int_dec_and_test (&fence->refs)) {
    GstGpuFence *earlier = fence->earlier;

    if (fence->queue) {
      gst_gpu_device_return_event (fence->queue->device, fence->event, fence->kind);
      queue_unref (fence->queue);
    }
    if (gst_gpu_fence_has_failed (fence))
      g_error_free (fence->outcome);
    g_free (fence);
    fence = earlier;
  }
}

gboolean
gst_gpu_fence_has_failed (GstGpuFence *fence)
{
  gconstpointer outcome = fence ? g_atomic_pointer_get (&fence->outcome) : NULL;

  return outcome && outcome != fence;
}

/* Records a failure if there is one, and else success, unless the fence has its outcome. */
static void
settle (GstGpuFence *fence, GError *failure)
{
  if (failure) {
    if (!g_atomic_pointer_compare_and_exchange (&fence->outcome, NULL, failure))
      g_error_free (failure);
    return;
  }

  for (GstGpuFence *next = gst_gpu_fence_ref (fence); next;) {
    g_autoptr (GstGpuFence) settled = next;

    g_atomic_pointer_compare_and_exchange (&settled->outcome, NULL, settled);
    next = exchange_fence (&settled->earlier, NULL);
  }
}

gboolean
gst_gpu_fence_has_ended (GstGpuFence *fence)
{
  if (!fence || g_atomic_pointer_get (&fence->outcome))
    return TRUE;

  const GstGpuQueue *queue = fence->queue;
  gboolean reached = FALSE;
  GError *failure = NULL;

  if (queue->backend->event_poll (queue->device, fence->event, &reached, &failure) && !reached)
    return FALSE;
  settle (fence, failure);
  return TRUE;
}

static void
sleep_on (GstGpuFence *fence)
{
  GstGpuQueue *queue = fence->queue;
  GError *failure = NULL;

  GST_GPU_RANGE (GST_GPU_WAIT_DEVICE);
  g_atomic_int_set (&queue->n_waking, N_WAKING_FENCES);
  if (fence->kind == GST_GPU_EVENT_WAKING) {
    queue->backend->event_sync (queue->device, fence->event, &failure);
    settle (fence, failure);
  }
  for (gulong nap = FIRST_NAP; !gst_gpu_fence_has_ended (fence); nap = MIN (2 * nap, LONGEST_NAP))
    g_usleep (nap);
}

gboolean
gst_gpu_fence_wait (GstGpuFence *fence, GError **error)
{
  if (!gst_gpu_fence_has_ended (fence))
    sleep_on (fence);
  if (!gst_gpu_fence_has_failed (fence))
    return TRUE;

  g_propagate_error (error, g_error_copy (g_atomic_pointer_get (&fence->outcome)));
  return FALSE;
}

/* These are intervals between two fences of a queue, in microseconds. */
#define RACING_INTERVAL 80
#define SLOW_INTERVAL 1000

GstGpuQueue *
gst_gpu_queue_new (GstGpuDevice *device, const gchar *name, GError **error)
{
  static gint last_id;
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);
  GstGpuStream *stream = backend->stream_new (device, name, error);

  if (!stream)
    return NULL;

  GstGpuQueue *queue = g_new (GstGpuQueue, 1);
  *queue = (GstGpuQueue){
    .refs = 1,
    .device = g_object_ref (device),
    .backend = backend,
    .stream = stream,
    .id = (guint) g_atomic_int_add (&last_id, 1) + 1,

    .n_waking = N_WAKING_FENCES,
    .pace = 16 * SLOW_INTERVAL,
  };
  queue->track = gst_gpu_track_new (device, stream, queue->id, name);
  return queue;
}

void
gst_gpu_queue_free (GstGpuQueue *queue)
{
  queue->backend->stream_finish (queue->device, queue->stream);
  queue->backend->stream_free (queue->device, queue->stream);
  gst_gpu_fence_unref (queue->awaited);
  gst_gpu_track_unref (queue->track);
  queue_unref (queue);
}

void
gst_gpu_queue_set_owner (GstGpuQueue *queue, gconstpointer owner)
{
  gst_gpu_track_set_owner (queue->track, owner);
}

guint
gst_gpu_queue_get_id (GstGpuQueue *queue)
{
  return queue->id;
}

static gboolean
finish_on_failure (GstGpuQueue *queue, gboolean ok)
{
  if (!ok)
    queue->backend->stream_finish (queue->device, queue->stream);
  return ok;
}

gboolean
gst_gpu_queue_wait (GstGpuQueue *queue, GstGpuFence *fence, GError **error)
{
  if (gst_gpu_fence_has_failed (fence))
    return finish_on_failure (queue, gst_gpu_fence_wait (fence, error));
  if (!fence || fence->queue == queue || has_succeeded (fence))
    return TRUE;

  g_assert (fence->queue->device == queue->device);
  if (!finish_on_failure (
          queue, queue->backend->wait (queue->device, queue->stream, fence->event, error)))
    return FALSE;

  gst_gpu_fence_unref (exchange_fence (&queue->awaited, gst_gpu_fence_ref (fence)));
  return TRUE;
}

/* One of @copy and @launch is set. */
static gboolean
submit (GstGpuQueue *queue, const GstGpuCopy *copy, const GstGpuLaunch *launch, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_SUBMIT);
  GstGpuTiming *timing = gst_gpu_timing_begin (queue->track, &range_);
  const gboolean ok = copy ? queue->backend->copy (queue->device, queue->stream, copy, error)
                           : queue->backend->launch (queue->device, queue->stream, launch, error);

  gst_gpu_timing_end (timing, copy, launch);
  return finish_on_failure (queue, ok);
}

gboolean
gst_gpu_queue_copy (GstGpuQueue *queue, const GstGpuCopy *copy, GError **error)
{
  GstGpuCopy merged = *copy;

  if (copy->dst_stride == copy->width && copy->src_stride == copy->width) {
    merged.width *= copy->rows;
    merged.rows = 1;
  }
  return submit (queue, &merged, NULL, error) &&
      (!copy->pageable || gst_gpu_queue_sync (queue, error));
}

gboolean
gst_gpu_queue_launch (GstGpuQueue *queue, const GstGpuLaunch *launch, GError **error)
{
  return submit (queue, NULL, launch, error);
}

gboolean
gst_gpu_queue_clear (GstGpuQueue *queue, guint8 *address, gsize size, GError **error)
{
  return finish_on_failure (
      queue, queue->backend->clear (queue->device, queue->stream, address, size, error));
}

gboolean
gst_gpu_queue_run_external (
    GstGpuQueue *queue, const gchar *name, GstGpuExternalFunc func, gpointer data, GError **error)
{
  const gboolean has_streams = gst_gpu_device_get_cuda_context (queue->device) != NULL;
  g_autoptr (GError) failure = NULL;

  GST_GPU_RANGE (GST_GPU_RANGE_SUBMIT);
  GstGpuTiming *timing = gst_gpu_timing_begin (queue->track, &range_);
  gboolean ok = has_streams || gst_gpu_queue_sync (queue, &failure);
  if (ok) {
    gst_gpu_device_enter (queue->device);
    ok = func (has_streams ? queue->stream : NULL, data, &failure);
    gst_gpu_device_leave (queue->device);
  }
  gst_gpu_timing_end (timing, NULL, &(GstGpuLaunch){ .name = name });

  /* A device that has been lost makes every launch fail, and is then the real cause. */
  if (!ok && gst_gpu_queue_sync (queue, error))
    g_propagate_error (error, g_steal_pointer (&failure));
  return ok;
}

const GstGpuQueue *
gst_gpu_fence_get_queue (const GstGpuFence *fence)
{
  return fence->queue;
}

static GstGpuFence *
record (GstGpuQueue *queue, GstGpuEventKind kind, GError **error)
{
  g_autoptr (GstGpuFence) earlier = exchange_fence (&queue->awaited, NULL);
  GstGpuEvent *event = gst_gpu_device_take_event (queue->device, kind, error);

  if (!finish_on_failure (
          queue, event && queue->backend->record (queue->device, queue->stream, event, error))) {
    if (event)
      gst_gpu_device_return_event (queue->device, event, kind);
    return NULL;
  }

  GstGpuFence *fence = g_new (GstGpuFence, 1);
  g_atomic_int_inc (&queue->refs);
  *fence = (GstGpuFence){
    .refs = 1, .queue = queue, .event = event, .kind = kind, .earlier = g_steal_pointer (&earlier)
  };
  return fence;
}

/* Records the time of a new fence, and returns whether fences come so fast that polling is cheaper
 * than interrupts. At that rate, interrupts slow down the thread that submits. */
static gboolean
is_racing (GstGpuQueue *queue)
{
  const guint now = (guint) g_get_monotonic_time ();
  const guint interval = now - (guint) g_atomic_int_get (&queue->last_signal);
  const gint pace = g_atomic_int_get (&queue->pace);

  g_atomic_int_set (&queue->last_signal, (gint) now);
  g_atomic_int_set (&queue->pace, pace - pace / 16 + (gint) MIN (interval, SLOW_INTERVAL));
  return pace < 16 * RACING_INTERVAL;
}

GstGpuFence *
gst_gpu_queue_signal (GstGpuQueue *queue, GError **error)
{
  const gboolean wakes = !is_racing (queue) && g_atomic_int_get (&queue->n_waking) > 0;

  if (wakes)
    g_atomic_int_add (&queue->n_waking, -1);
  return record (queue, wakes ? GST_GPU_EVENT_WAKING : GST_GPU_EVENT_PLAIN, error);
}

gboolean
gst_gpu_queue_sync (GstGpuQueue *queue, GError **error)
{
  g_autoptr (GstGpuFence) fence = record (queue, GST_GPU_EVENT_WAKING, error);

  return fence && gst_gpu_fence_wait (fence, error);
}

static gboolean
is_capturing (GstGpuDevice *device, gpointer stream)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);

  return stream != GST_GPU_FOREIGN_ALL && backend->is_capturing &&
      backend->is_capturing (device, stream);
}

gboolean
gst_gpu_foreign_attach_to_graph (
    GstGpuDevice *device, gpointer stream, GDestroyNotify notify, gpointer data)
{
  return is_capturing (device, stream) &&
      GST_GPU_DEVICE_GET_CLASS (device)->attach_to_graph (device, stream, notify, data);
}

gboolean
gst_gpu_foreign_wait (GstGpuDevice *device, gpointer stream, GstGpuFence *fence, GError **error)
{
  if (stream == GST_GPU_FOREIGN_ALL || gst_gpu_fence_has_failed (fence) ||
      is_capturing (device, stream))
    return gst_gpu_fence_wait (fence, error);

  return !fence || has_succeeded (fence) ||
      GST_GPU_DEVICE_GET_CLASS (device)->foreign_wait (device, stream, fence->event, error);
}

GstGpuFence *
gst_gpu_foreign_signal (GstGpuDevice *device, gpointer stream, GError **error)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);

  if (is_capturing (device, stream)) {
    gst_gpu_refuse (
        error, "The stream is capturing a CUDA graph, so nothing can wait for its work.");
    return NULL;
  }

  GstGpuEvent *event = gst_gpu_device_take_event (device, GST_GPU_EVENT_PLAIN, error);
  if (!event)
    return NULL;

  /* Nobody submits to this queue, so no wait for its fence is ever skipped. */
  const GstGpuQueue queue = { .refs = 1, .device = g_object_ref (device), .backend = backend };
  g_autoptr (GstGpuFence) fence = g_new (GstGpuFence, 1);

  *fence = (GstGpuFence){ .refs = 1, .queue = g_memdup2 (&queue, sizeof queue), .event = event };
  return backend->foreign_record (device, stream, event, error) ? g_steal_pointer (&fence) : NULL;
}

gboolean
gst_gpu_foreign_adopt (GstGpuDevice *device, guint8 *address, gsize size, GError **error)
{
  return GST_GPU_DEVICE_GET_CLASS (device)->adopt (device, address, size, error);
}

void
gst_gpu_foreign_disown (GstGpuDevice *device, guint8 *address, gsize size)
{
  if (GST_GPU_DEVICE_GET_CLASS (device)->disown)
    GST_GPU_DEVICE_GET_CLASS (device)->disown (device, address, size);
}

gpointer
gst_gpu_device_get_cuda_context (GstGpuDevice *device)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);

  return backend->get_cuda_context ? backend->get_cuda_context (device) : NULL;
}

gpointer
gst_gpu_queue_get_stream (GstGpuQueue *queue)
{
  return queue->stream;
}
