/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/backend.h"
#include "device/timeline.h"

/* Between two fences, in microseconds. */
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
    .name = g_strdup (name),
    .n_waking = GST_GPU_WAKING_FENCES,
    .pace = 16 * SLOW_INTERVAL,
  };
  return queue;
}

void
gst_gpu_queue_free (GstGpuQueue *queue)
{
  queue->backend->stream_finish (queue->device, queue->stream);
  queue->backend->stream_free (queue->device, queue->stream);
  gst_gpu_fence_unref (queue->awaited);
  gst_gpu_queue_unref (queue);
}

void
gst_gpu_queue_unref (GstGpuQueue *queue)
{
  if (g_atomic_int_dec_and_test (&queue->refs)) {
    g_object_unref (queue->device);
    g_free (queue->name);
    g_free (queue);
  }
}

void
gst_gpu_queue_set_owner (GstGpuQueue *queue, gconstpointer owner)
{
  queue->owner = owner;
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
  if (!fence || fence->queue == queue || gst_gpu_fence_has_succeeded (fence))
    return TRUE;

  g_assert (fence->queue->device == queue->device);
  if (!finish_on_failure (
          queue, queue->backend->wait (queue->device, queue->stream, fence->event, error)))
    return FALSE;

  gst_gpu_fence_unref (gst_gpu_fence_exchange (&queue->awaited, gst_gpu_fence_ref (fence)));
  return TRUE;
}

/* One of @copy and @launch is set. */
static gboolean
submit (GstGpuQueue *queue, const GstGpuCopy *copy, const GstGpuLaunch *launch, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_SUBMIT);
  GstGpuTiming *timing = gst_gpu_timing_begin (queue, &range_);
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

static GstGpuFence *
record (GstGpuQueue *queue, GstGpuEventKind kind, GError **error)
{
  g_autoptr (GstGpuFence) earlier = gst_gpu_fence_exchange (&queue->awaited, NULL);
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

/* Notes a new fence. Says whether they come so fast that a nap ends about as soon as an interrupt
 * would, and finds several. Interrupts at that rate slow down the thread that submits. */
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
