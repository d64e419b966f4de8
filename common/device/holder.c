/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/holder.h"

#include "device/range.h"

#define GRACE_TIME (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
  GList link;
  GstGpuFence *fence;
  gpointer data;
  GDestroyNotify release;
  gint64 due; /* when the completion thread steps in; 0 for at once */
} Input;

struct _GstGpuHolder {
  GThread *thread;
  GMutex lock;
  GCond work;     /* wakes the completion thread */
  GCond released; /* wakes gst_gpu_holder_trim() */
  GQueue inputs;
  guint n_urgent;
  gboolean releasing; /* a thread is dealing with the oldest input */
  gboolean idle;      /* the completion thread sleeps with no deadline */
  gboolean quit;
  GError *error;
};

/* Called with the lock held; drops it while it waits and releases. */
static void
release_oldest (GstGpuHolder *holder)
{
  Input *input = g_queue_peek_head (&holder->inputs);
  g_autoptr (GError) error = NULL;

  holder->releasing = TRUE;
  g_mutex_unlock (&holder->lock);

  gst_gpu_fence_wait (input->fence, &error);
  input->release (input->data);
  gst_gpu_fence_unref (input->fence);

  g_mutex_lock (&holder->lock);
  holder->releasing = FALSE;
  g_queue_unlink (&holder->inputs, &input->link);
  holder->n_urgent -= input->due == 0;
  if (!holder->error)
    holder->error = g_steal_pointer (&error);
  g_cond_broadcast (&holder->released);
  g_free (input);
}

static gpointer
complete (gpointer data)
{
  GstGpuHolder *holder = data;

  g_mutex_lock (&holder->lock);
  while (!holder->quit) {
    const Input *oldest = g_queue_peek_head (&holder->inputs);

    if (!oldest) {
      holder->idle = TRUE;
      g_cond_wait (&holder->work, &holder->lock);
      holder->idle = FALSE;
    } else if (holder->n_urgent == 0 && g_get_monotonic_time () < oldest->due) {
      g_cond_wait_until (&holder->work, &holder->lock, oldest->due);
    } else if (holder->releasing) {
      g_cond_wait (&holder->released, &holder->lock);
    } else {
      release_oldest (holder);
    }
  }
  g_mutex_unlock (&holder->lock);
  return NULL;
}

GstGpuHolder *
gst_gpu_holder_new (const gchar *name)
{
  GstGpuHolder *holder = g_new0 (GstGpuHolder, 1);
  g_autofree gchar *thread_name = g_strconcat (name, ":done", NULL);

  g_mutex_init (&holder->lock);
  g_cond_init (&holder->work);
  g_cond_init (&holder->released);
  holder->thread = g_thread_new (thread_name, complete, holder);
  return holder;
}

void
gst_gpu_holder_free (GstGpuHolder *holder)
{
  gst_gpu_holder_trim (holder, 0, NULL);

  g_mutex_lock (&holder->lock);
  holder->quit = TRUE;
  g_cond_signal (&holder->work);
  g_mutex_unlock (&holder->lock);
  g_thread_join (holder->thread);

  g_cond_clear (&holder->released);
  g_cond_clear (&holder->work);
  g_mutex_clear (&holder->lock);
  g_free (holder);
}

void
gst_gpu_holder_add (GstGpuHolder *holder, GstGpuFence *fence, gpointer data, GDestroyNotify release,
    GstGpuRelease when)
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

  g_mutex_lock (&holder->lock);
  g_queue_push_tail_link (&holder->inputs, &input->link);
  const gboolean wake = holder->idle || (urgent && holder->n_urgent == 0);
  holder->n_urgent += urgent;
  g_mutex_unlock (&holder->lock);

  if (wake)
    g_cond_signal (&holder->work);
}

gboolean
gst_gpu_holder_trim (GstGpuHolder *holder, guint count, GError **error)
{
  g_mutex_lock (&holder->lock);
  while (holder->inputs.length > count) {
    if (holder->releasing) {
      GST_GPU_RANGE (GST_GPU_WAIT_DEVICE);
      g_cond_wait (&holder->released, &holder->lock);
    } else {
      release_oldest (holder);
    }
  }
  GError *failure = g_steal_pointer (&holder->error);
  g_mutex_unlock (&holder->lock);

  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}
