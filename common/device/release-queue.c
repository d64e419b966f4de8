/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/release-queue.h"

#include "device/range.h"

#define GRACE_TIME (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  GList link;
  GstGpuFence *fence;
  gpointer data;
  GDestroyNotify release;
  gint64 due; /* when the completion thread steps in; 0 for at once */
} Input;

struct _GstGpuReleaseQueue {
  GThread *thread;
  GMutex lock;
  GCond work;     /* wakes the completion thread */
  GCond released; /* wakes gst_gpu_release_queue_trim() */
  GQueue inputs;
  guint n_urgent;
  gboolean releasing; /* a thread is dealing with the oldest input */
  gboolean idle;      /* the completion thread sleeps with no deadline */
  gboolean quit;
  GError *error;
};

/* Called with the lock held; drops it while it waits and releases. */
static void
release_oldest (GstGpuReleaseQueue *queue)
{
  Input *input = g_queue_peek_head (&queue->inputs);
  g_autoptr (GError) error = NULL;

  queue->releasing = TRUE;
  g_mutex_unlock (&queue->lock);

  gst_gpu_fence_wait (input->fence, &error);
  input->release (input->data);
  gst_gpu_fence_unref (input->fence);

  g_mutex_lock (&queue->lock);
  queue->releasing = FALSE;
  g_queue_unlink (&queue->inputs, &input->link);
  queue->n_urgent -= input->due == 0;
  if (!queue->error)
    queue->error = g_steal_pointer (&error);
  g_cond_broadcast (&queue->released);
  g_free (input);
}

static gpointer
complete (gpointer data)
{
  GstGpuReleaseQueue *queue = data;

  g_mutex_lock (&queue->lock);
  while (!queue->quit) {
    const Input *oldest = g_queue_peek_head (&queue->inputs);

    if (!oldest) {
      queue->idle = TRUE;
      g_cond_wait (&queue->work, &queue->lock);
      queue->idle = FALSE;
    } else if (queue->n_urgent == 0 && g_get_monotonic_time () < oldest->due) {
      g_cond_wait_until (&queue->work, &queue->lock, oldest->due);
    } else if (queue->releasing) {
      g_cond_wait (&queue->released, &queue->lock);
    } else {
      release_oldest (queue);
    }
  }
  g_mutex_unlock (&queue->lock);
  return NULL;
}

GstGpuReleaseQueue *
gst_gpu_release_queue_new (const gchar *name)
{
  GstGpuReleaseQueue *queue = g_new0 (GstGpuReleaseQueue, 1);
  g_autofree gchar *thread_name = g_strconcat (name, ":done", NULL);

  g_mutex_init (&queue->lock);
  g_cond_init (&queue->work);
  g_cond_init (&queue->released);
  queue->thread = g_thread_new (thread_name, complete, queue);
  return queue;
}

void
gst_gpu_release_queue_free (GstGpuReleaseQueue *queue)
{
  gst_gpu_release_queue_trim (queue, 0, NULL);

  g_mutex_lock (&queue->lock);
  queue->quit = TRUE;
  g_cond_signal (&queue->work);
  g_mutex_unlock (&queue->lock);
  g_thread_join (queue->thread);

  g_cond_clear (&queue->released);
  g_cond_clear (&queue->work);
  g_mutex_clear (&queue->lock);
  g_free (queue);
}

void
gst_gpu_release_queue_add (GstGpuReleaseQueue *queue, GstGpuFence *fence, gpointer data,
    GDestroyNotify release, GstGpuRelease when)
{
  const gboolean urgent = when == GST_GPU_RELEASE_AT_ONCE;
  Input *input = g_new (Input, 1);

  *input = (Input){
    .link.data = input,
    .fence = gst_gpu_fence_ref (fence),
    .data = data,
    .release = release,
    .due = urgent ? 0 : g_get_monotonic_time () + GRACE_TIME,
  };

  g_mutex_lock (&queue->lock);
  g_queue_push_tail_link (&queue->inputs, &input->link);
  const gboolean wake = queue->idle || (urgent && queue->n_urgent == 0);
  queue->n_urgent += urgent;
  g_mutex_unlock (&queue->lock);

  if (wake)
    g_cond_signal (&queue->work);
}

gboolean
gst_gpu_release_queue_trim (GstGpuReleaseQueue *queue, guint count, GError **error)
{
  g_mutex_lock (&queue->lock);
  while (queue->inputs.length > count) {
    if (queue->releasing) {
      GST_GPU_RANGE (GST_GPU_WAIT_DEVICE);
      g_cond_wait (&queue->released, &queue->lock);
    } else {
      release_oldest (queue);
    }
  }
  GError *failure = g_steal_pointer (&queue->error);
  g_mutex_unlock (&queue->lock);

  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}
