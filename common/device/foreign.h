/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams and memory that belong to somebody else: the application, or another library.
 *
 * On a GPU, a stream is a CUstream of any context. The default streams are those of the calling
 * thread's context if that is on this GPU, and else those of the primary context. On the cpu device
 * NULL stands for the calling thread, and any other stream must be a queue's. */
#pragma once

#include "device/queue.h"

/* Stands for every stream of the primary context. The public API calls it GST_GPU_ALL_STREAMS. */
#define GST_GPU_FOREIGN_ALL ((gpointer) -1)

/* Makes later work on @stream wait for @fence, which may be NULL. For all streams, it sleeps. */
gboolean gst_gpu_foreign_wait (
    GstGpuDevice *device, gpointer stream, GstGpuFence *fence, GError **error);

/* Returns a fence that completes after all the work submitted to @stream so far. It does not need
 * the stream to live on. */
GstGpuFence *gst_gpu_foreign_signal (GstGpuDevice *device, gpointer stream, GError **error);

/* Lets queues use @size bytes at @address, if the device can reach them, until they are disowned.
 */
gboolean gst_gpu_foreign_adopt (GstGpuDevice *device, guint8 *address, gsize size, GError **error);
void gst_gpu_foreign_disown (GstGpuDevice *device, guint8 *address, gsize size);

/* The CUcontext, or NULL if @device is no GPU. */
gpointer gst_gpu_device_get_cuda_context (GstGpuDevice *device);

/* The stream under @queue, with which a test can play the application on either device. */
gpointer gst_gpu_queue_get_stream (GstGpuQueue *queue);
