/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/backend.h"

gboolean
gst_gpu_foreign_wait (GstGpuDevice *device, gpointer stream, GstGpuFence *fence, GError **error)
{
  if (stream == GST_GPU_FOREIGN_ALL || gst_gpu_fence_has_failed (fence))
    return gst_gpu_fence_wait (fence, error);

  return !fence || gst_gpu_fence_has_succeeded (fence) ||
      GST_GPU_DEVICE_GET_CLASS (device)->foreign_wait (device, stream, fence->event, error);
}

GstGpuFence *
gst_gpu_foreign_signal (GstGpuDevice *device, gpointer stream, GError **error)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);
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
