/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/backend.h"

GstGpuFence *
gst_gpu_fence_new (GstGpuDevice *device, GstGpuEvent *event, guint queue_id)
{
  GstGpuFence *fence = g_new (GstGpuFence, 1);

  *fence = (GstGpuFence){
    .refs = 1, .device = g_object_ref (device), .event = event, .queue_id = queue_id
  };
  return fence;
}

GstGpuFence *
gst_gpu_fence_new_failed (GError *error)
{
  GstGpuFence *fence = g_new (GstGpuFence, 1);

  *fence = (GstGpuFence){ .refs = 1, .error = error };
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
  if (!g_atomic_int_dec_and_test (&fence->refs))
    return;

  if (fence->device) {
    gst_gpu_device_return_event (fence->device, fence->event);
    g_object_unref (fence->device);
  }
  g_clear_error (&fence->error);
  g_free (fence);
}

gboolean
gst_gpu_fence_has_failed (GstGpuFence *fence)
{
  return fence && g_atomic_pointer_get (&fence->error);
}

gboolean
gst_gpu_fence_wait (GstGpuFence *fence, GError **error)
{
  if (!fence || g_atomic_int_get (&fence->reached))
    return TRUE;

  if (!gst_gpu_fence_has_failed (fence)) {
    GstGpuDevice *device = fence->device;
    GError *failure = NULL;

    if (GST_GPU_DEVICE_GET_CLASS (device)->event_sync (device, fence->event, &failure)) {
      g_atomic_int_set (&fence->reached, TRUE);
      return TRUE;
    }
    if (!g_atomic_pointer_compare_and_exchange (&fence->error, NULL, failure))
      g_error_free (failure);
  }

  g_propagate_error (error, g_error_copy (g_atomic_pointer_get (&fence->error)));
  return FALSE;
}
