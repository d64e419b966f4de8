/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A queue runs copies and kernels in the order given, while the caller goes on. Work on different
 * queues overlaps unless a fence orders it. Several threads may submit to one queue.
 *
 * When a call fails, the queue's earlier work has ended by the time that it returns. So an error
 * path may release whatever that work used. */
#pragma once

#include "device/device.h"

/* A fence marks a point in a queue's work. It is refcounted and safe to share between threads, it
 * may outlive its queue, and it never changes its meaning. When the device fails, every fence that
 * is still pending completes as failed. */

typedef struct _GstGpuFence GstGpuFence;

/* A fence that stands for work which could not be done. Takes over @error. */
GstGpuFence *gst_gpu_fence_new_failed (GError *error);

GstGpuFence *gst_gpu_fence_ref (GstGpuFence *fence);
/* Takes NULL too. */
void gst_gpu_fence_unref (GstGpuFence *fence);

/* Sleeps until the work before @fence has ended, and says whether it succeeded. NULL stands for
 * no work. */
gboolean gst_gpu_fence_wait (GstGpuFence *fence, GError **error);

/* Whether that wait would return at once. */
gboolean gst_gpu_fence_has_ended (GstGpuFence *fence);

/* Whether @fence, which may be NULL, is already known to have failed. Never sleeps. */
gboolean gst_gpu_fence_has_failed (GstGpuFence *fence);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuFence, gst_gpu_fence_unref)

typedef struct _GstGpuQueue GstGpuQueue;

GstGpuQueue *gst_gpu_queue_new (GstGpuDevice *device, const gchar *name, GError **error);

/* Waits for the queue's work first. */
void gst_gpu_queue_free (GstGpuQueue *queue);

/* Says whose work a trace should take the queue's for. Call it before any is submitted. */
void gst_gpu_queue_set_owner (GstGpuQueue *queue, gconstpointer owner);

/* A number that no other queue in the process has had. */
guint gst_gpu_queue_get_id (GstGpuQueue *queue);

/* Makes later work on @queue wait for @fence, which is NULL or comes from the same device. */
gboolean gst_gpu_queue_wait (GstGpuQueue *queue, GstGpuFence *fence, GError **error);

gboolean gst_gpu_queue_copy (GstGpuQueue *queue, const GstGpuCopy *copy, GError **error);
gboolean gst_gpu_queue_launch (GstGpuQueue *queue, const GstGpuLaunch *launch, GError **error);

/* Fills device memory with zeros. */
gboolean gst_gpu_queue_clear (GstGpuQueue *queue, guint8 *address, gsize size, GError **error);

/* Queues work on @stream, which is a CUstream. On the cpu device @stream is NULL, and the function
 * does the work before it returns. It sets @error if it fails. */
typedef gboolean (*GstGpuExternalFunc) (gpointer stream, gpointer data, GError **error);

/* Lets code that launches its own kernels add to the queue, with the device's CUDA context current.
 * On the cpu device this first waits for the queue's earlier work. Traces call the work @name,
 * which must be static. */
gboolean gst_gpu_queue_run_external (
    GstGpuQueue *queue, const gchar *name, GstGpuExternalFunc func, gpointer data, GError **error);

/* The queue that made @fence. It may have been freed, so the result serves only for comparing. */
const GstGpuQueue *gst_gpu_fence_get_queue (const GstGpuFence *fence);

/* Returns a fence that completes after all the work submitted so far. */
GstGpuFence *gst_gpu_queue_signal (GstGpuQueue *queue, GError **error);

/* Sleeps until all the work submitted so far has ended, and says whether it succeeded. */
gboolean gst_gpu_queue_sync (GstGpuQueue *queue, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuQueue, gst_gpu_queue_free)

/* Streams and memory that belong to somebody else: the application, or another library.
 *
 * On a GPU, a stream is a CUstream of any context. The default streams are those of the calling
 * thread's context if that is on this GPU, and else those of the primary context. On the cpu device
 * NULL stands for the calling thread, and any other stream must be a queue's. */

/* Makes later work on @stream wait for @fence, which may be NULL. For all streams, and for
 * one that is capturing a CUDA graph, it sleeps. */
gboolean gst_gpu_foreign_wait (
    GstGpuDevice *device, gpointer stream, GstGpuFence *fence, GError **error);

/* Returns a fence that completes after all the work submitted to @stream so far. It does not need
 * the stream to live on. It fails for a stream that is capturing a CUDA graph. */
GstGpuFence *gst_gpu_foreign_signal (GstGpuDevice *device, gpointer stream, GError **error);

/* If @stream is capturing a CUDA graph, returns TRUE and has @notify called once that graph can no
 * longer run. @notify must make no call to the device. */
gboolean gst_gpu_foreign_attach_to_graph (
    GstGpuDevice *device, gpointer stream, GDestroyNotify notify, gpointer data);

/* Lets queues use @size bytes at @address, if the device can reach them, until they are disowned.
 */
gboolean gst_gpu_foreign_adopt (GstGpuDevice *device, guint8 *address, gsize size, GError **error);
void gst_gpu_foreign_disown (GstGpuDevice *device, guint8 *address, gsize size);

/* The CUcontext, or NULL if @device is no GPU. */
gpointer gst_gpu_device_get_cuda_context (GstGpuDevice *device);

/* The stream under @queue, with which a test can play the application on either device. */
gpointer gst_gpu_queue_get_stream (GstGpuQueue *queue);
