/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A holder keeps the inputs of queued work alive until that work has ended, and releases them in
 * order. It has a completion thread, so an input comes back even when no more work follows.
 * Release functions run on that thread or the submitting one, with no lock held. */
#pragma once

#include "device/queue.h"

typedef struct _GstGpuReleaseQueue GstGpuReleaseQueue;

typedef enum {
  /* Somebody may be waiting for the input: release it the moment that its work ends. */
  GST_GPU_RELEASE_AT_ONCE,
  /* Nobody is. A later submission usually releases it, which saves waking a thread; the
   * completion thread steps in after a few milliseconds. */
  GST_GPU_RELEASE_SOON,
} GstGpuRelease;

GstGpuReleaseQueue *gst_gpu_release_queue_new (const gchar *name);

/* Waits for, and releases, everything first. */
void gst_gpu_release_queue_free (GstGpuReleaseQueue *queue);

/* Calls @release on @data once @fence has completed, successfully or not. */
void gst_gpu_release_queue_add (GstGpuReleaseQueue *queue, GstGpuFence *fence, gpointer data,
    GDestroyNotify release, GstGpuRelease when);

/* Sleeps until at most @count inputs remain unreleased. Fails if any work has failed since the
 * last call. */
gboolean gst_gpu_release_queue_trim (GstGpuReleaseQueue *queue, guint count, GError **error);
