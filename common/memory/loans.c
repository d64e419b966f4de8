/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/loans.h"

/* A host that never waits could otherwise fill the device with frames. */
#define MOST_PENDING 64

/* In microseconds. A later loan usually comes sooner, and releases the earlier ones itself. */
#define SWEEP_INTERVAL 10000

typedef struct {
  GstBuffer *buffer;
  GstGpuFence *fence;
  gpointer stream;
} Loan;

static struct {
  GMutex lock;
  GQueue pending; /* oldest first */
  gboolean has_sweeper;
} loans;

static void
loan_free (gpointer data)
{
  Loan *loan = data;

  gst_gpu_fence_unref (loan->fence);
  gst_buffer_unref (loan->buffer);
  g_free (loan);
}

/* Releases what has ended. Returns the oldest fence of @stream, if that has too many. */
static GstGpuFence *
sweep (gpointer stream)
{
  GQueue ended = G_QUEUE_INIT;
  GstGpuFence *oldest = NULL;
  guint count = 0;

  g_mutex_lock (&loans.lock);
  for (GList *link = loans.pending.head, *next; link; link = next) {
    const Loan *loan = link->data;
    const gboolean is_same = loan->stream == stream;

    next = link->next;
    if (!(is_same && oldest) && gst_gpu_fence_has_ended (loan->fence)) {
      g_queue_unlink (&loans.pending, link);
      g_queue_push_tail_link (&ended, link);
    } else if (is_same && count++ == 0) {
      oldest = loan->fence;
    }
  }
  oldest = count > MOST_PENDING ? gst_gpu_fence_ref (oldest) : NULL;
  g_mutex_unlock (&loans.lock);

  g_queue_clear_full (&ended, loan_free);
  return oldest;
}

/* The thread that releases the last loans. It ends when there are none. */
static gpointer
keep_sweeping (gpointer unused)
{
  for (gboolean more = TRUE; more;) {
    g_usleep (SWEEP_INTERVAL);
    gst_gpu_fence_unref (sweep (&loans));

    g_mutex_lock (&loans.lock);
    more = loans.has_sweeper = loans.pending.length > 0;
    g_mutex_unlock (&loans.lock);
  }
  return NULL;
}

void
gst_gpu_loans_add (GstBuffer *buffer, GstGpuFence *fence, gpointer stream)
{
  const Loan loan = { buffer, gst_gpu_fence_ref (fence), stream };

  g_mutex_lock (&loans.lock);
  g_queue_push_tail (&loans.pending, g_memdup2 (&loan, sizeof loan));
  if (!loans.has_sweeper)
    g_thread_unref (g_thread_new ("gpu:loans", keep_sweeping, NULL));
  loans.has_sweeper = TRUE;
  g_mutex_unlock (&loans.lock);

  g_autoptr (GstGpuFence) oldest = sweep (stream);
  gst_gpu_fence_wait (oldest, NULL);
}
