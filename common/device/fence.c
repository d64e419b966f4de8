/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/backend.h"
#include "device/range.h"

/* For a wait on a fence that raises no interrupt, in microseconds. */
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
      gst_gpu_queue_unref (fence->queue);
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
    next = gst_gpu_fence_exchange (&settled->earlier, NULL);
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
  g_atomic_int_set (&queue->n_waking, GST_GPU_WAKING_FENCES);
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
