/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A release queue keeps the inputs of queued work alive until that work has ended, and releases
 * them in order. A few completion threads serve all the queues of the process, so an input comes
 * back even when no more work follows. Release functions run on one of those threads or on a
 * submitting one, with no lock held. */
#pragma once

#include "device/queue.h"

typedef struct _GstGpuReleaseQueue GstGpuReleaseQueue;

typedef enum {
  /* Somebody may be waiting for the input: release it the moment that its work ends. */
  GST_GPU_RELEASE_AT_ONCE,
  /* Nobody is. A later submission usually releases it, which saves waking a thread; a
   * completion thread steps in after a few milliseconds. */
  GST_GPU_RELEASE_SOON,
} GstGpuRelease;

GstGpuReleaseQueue *gst_gpu_release_queue_new (void);

/* Waits for, and releases, everything first. */
void gst_gpu_release_queue_free (GstGpuReleaseQueue *queue);

/* Calls @release on @data once @fence has completed, successfully or not. */
void gst_gpu_release_queue_add (GstGpuReleaseQueue *queue, GstGpuFence *fence, gpointer data,
    GDestroyNotify release, GstGpuRelease when);

/* Sleeps until at most @count inputs remain unreleased. Fails if any work has failed since the
 * last call. */
gboolean gst_gpu_release_queue_trim (GstGpuReleaseQueue *queue, guint count, GError **error);

/* Releases the inputs whose work has ended, in every queue that the calling thread adds to. It
 * never waits for the device. A pool calls this before it grows. */
void gst_gpu_release_ended_inputs (void);
