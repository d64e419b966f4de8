/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/workers.h"

#include "device/range.h"

/* One core copies 5 to 9 GB/s, and less with others beside it. */
#define MAX_THREADS 8

/* Refcounted, because a thread may get to it only after the caller has finished it alone. */
typedef struct {
  gint refs;
  GMutex lock;
  GCond idle;
  GstGpuPieceFunc func;
  gpointer data;
  guint n_pieces, next, n_running;
  GError *error;
} Job;

static void
job_unref (Job *job)
{
  if (g_atomic_int_dec_and_test (&job->refs)) {
    g_cond_clear (&job->idle);
    g_mutex_clear (&job->lock);
    g_free (job);
  }
}

/* Called with the lock held; drops it around each piece. */
static void
run_pieces (Job *job)
{
  while (job->next < job->n_pieces) {
    const guint index = job->next++;
    g_autoptr (GError) error = NULL;

    job->n_running++;
    g_mutex_unlock (&job->lock);
    const gboolean ok = job->func (index, job->data, &error);
    g_mutex_lock (&job->lock);
    job->n_running--;

    if (!ok && !job->error) {
      job->error = g_steal_pointer (&error);
      job->next = job->n_pieces;
    }
  }
}

static void
help (gpointer data, gpointer unused)
{
  Job *job = data;

  GST_GPU_RANGE (GST_GPU_RANGE_STAGING);
  g_mutex_lock (&job->lock);
  run_pieces (job);
  if (job->n_running == 0)
    g_cond_signal (&job->idle);
  g_mutex_unlock (&job->lock);
  job_unref (job);
}

static GThreadPool *
get_pool (void)
{
  static GThreadPool *pool;

  if (g_once_init_enter (&pool)) {
    const gint n_threads = CLAMP ((gint) g_get_num_processors () / 2, 2, MAX_THREADS) - 1;
    g_once_init_leave (&pool, g_thread_pool_new (help, NULL, n_threads, TRUE, NULL));
  }
  return pool;
}

guint
gst_gpu_workers_count (void)
{
  return (guint) g_thread_pool_get_max_threads (get_pool ()) + 1;
}

gboolean
gst_gpu_workers_run (guint n_pieces, GstGpuPieceFunc func, gpointer data, GError **error)
{
  if (n_pieces == 1)
    return func (0, data, error);

  const guint n_threads = MIN (n_pieces, gst_gpu_workers_count ());
  Job *job = g_new (Job, 1);

  *job = (Job){ .refs = (gint) n_threads, .func = func, .data = data, .n_pieces = n_pieces };
  g_mutex_init (&job->lock);
  g_cond_init (&job->idle);
  g_mutex_lock (&job->lock);
  for (guint i = 1; i < n_threads; i++)
    g_thread_pool_push (get_pool (), job, NULL);
  run_pieces (job);
  while (job->n_running > 0)
    g_cond_wait (&job->idle, &job->lock);
  GError *failure = g_steal_pointer (&job->error);
  g_mutex_unlock (&job->lock);
  job_unref (job);

  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}
