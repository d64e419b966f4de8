/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A timer looks at the queues that hold inputs, and releases those that are overdue. Urgent inputs
 * go to a pool of workers instead, because their release functions are other people's code and may
 * block. A worker sleeps on the input's fence. Only some of the workers may do that at a time, so
 * that slow streams cannot occupy them all, and the timer polls for the queues beyond those. */
#include "device/release-queue.h"

#include "device/range.h"
#include "device/timer.h"

#define GRACE_TIME (20 * G_TIME_SPAN_MILLISECOND)
#define POLL_INTERVAL G_TIME_SPAN_MILLISECOND

#define MOST_WORKERS 16
#define MOST_SLEEPERS 8

typedef struct {
  GList link;
  GstGpuFence *fence;
  gpointer data;
  GDestroyNotify release;
  gint64 due; /* when the timer steps in; 0 for an urgent input */
} Input;

/* It is refcounted, because the timer, a worker or a submitting thread may look at it after its
 * owner has freed it. */
struct _GstGpuReleaseQueue {
  GMutex lock;
  GCond released;
  GQueue inputs;
  guint n_urgent;
  gboolean releasing;       /* A thread is dealing with the oldest input. */
  gboolean is_watched;      /* The timer has the queue. */
  gboolean has_worker;      /* A worker has it, or is about to. */
  gboolean may_sleep;       /* That worker counts as one of the sleepers. */
  gboolean is_closed;       /* Its owner has freed it. */
  const GThread *submitter; /* the last one; only ever compared */
  GError *error;
};

static void visit_queues (void);

static GstGpuTimer timer = { .name = "gpu:complete", .run = visit_queues };

/* This lock is taken after a queue's. */
static struct {
  GMutex lock;
  GQueue watched;
  GThreadPool *workers;
  gint n_threads, n_busy, n_sleepers;
} shared;

/* The queues that this thread has added to, in a GPtrArray. */
static GPrivate own_queues = G_PRIVATE_INIT ((GDestroyNotify) g_ptr_array_unref);

static void
clear_queue (gpointer data)
{
  GstGpuReleaseQueue *queue = data;

  g_cond_clear (&queue->released);
  g_mutex_clear (&queue->lock);
}

static void
queue_unref (gpointer queue)
{
  g_atomic_rc_box_release_full (queue, clear_queue);
}

/* The functions from here to release_urgent() are called with the queue's lock held. This one drops
 * it while it waits and releases. */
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

/* Whether the oldest input is due by @time, and can be released with no wait. */
static gboolean
can_release (GstGpuReleaseQueue *queue, gint64 time)
{
  const Input *oldest = g_queue_peek_head (&queue->inputs);

  return oldest && !queue->releasing && oldest->due <= time &&
      gst_gpu_fence_has_ended (oldest->fence);
}

static void
release_urgent (GstGpuReleaseQueue *queue)
{
  while (queue->n_urgent > 0 && (queue->may_sleep || can_release (queue, G_MAXINT64))) {
    if (queue->releasing)
      g_cond_wait (&queue->released, &queue->lock);
    else
      release_oldest (queue);
  }
}

static void
work (gpointer data, gpointer unused)
{
  GstGpuReleaseQueue *queue = data;

  g_mutex_lock (&queue->lock);
  release_urgent (queue);
  queue->has_worker = FALSE;
  if (queue->n_urgent > 0)
    gst_gpu_timer_schedule (&timer, POLL_INTERVAL);

  g_mutex_lock (&shared.lock);
  shared.n_busy--;
  shared.n_sleepers -= queue->may_sleep;
  g_mutex_unlock (&shared.lock);
  g_mutex_unlock (&queue->lock);
  queue_unref (queue);
}

/* Starts another worker if all are busy. Called with the shared lock held. */
static void
add_worker (void)
{
  if (shared.n_busy < shared.n_threads || shared.n_threads == MOST_WORKERS)
    return;

  if (!shared.workers)
    shared.workers = g_thread_pool_new (work, NULL, 0, TRUE, NULL);
  shared.n_threads += g_thread_pool_set_max_threads (shared.workers, shared.n_threads + 1, NULL);
}

/* Gives a queue with urgent inputs to a worker, or else has the timer try again soon. Returns FALSE
 * if the process cannot start the thread for either. Called with the queue's lock held. */
static gboolean
find_worker (GstGpuReleaseQueue *queue)
{
  const gboolean has_ended = can_release (queue, G_MAXINT64);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&shared.lock);

  queue->may_sleep = shared.n_sleepers < MOST_SLEEPERS;
  if (queue->may_sleep || has_ended) {
    add_worker ();
    if (shared.n_threads == 0)
      return FALSE;

    queue->has_worker = TRUE;
    shared.n_busy++;
    shared.n_sleepers += queue->may_sleep;
    g_thread_pool_push (shared.workers, g_atomic_rc_box_acquire (queue), NULL);
    return TRUE;
  }
  return gst_gpu_timer_schedule (&timer, POLL_INTERVAL);
}

/* Returns whether the queue still holds inputs. */
static gboolean
visit (GstGpuReleaseQueue *queue, gint64 now)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);

  while (queue->n_urgent == 0 && can_release (queue, now))
    release_oldest (queue);
  if (queue->n_urgent > 0 && !queue->has_worker)
    find_worker (queue);
  queue->is_watched = queue->inputs.length > 0;
  return queue->is_watched;
}

static void
visit_queues (void)
{
  const gint64 now = g_get_monotonic_time ();
  GQueue kept = G_QUEUE_INIT;
  GList *link;

  g_mutex_lock (&shared.lock);
  GQueue taken = shared.watched;
  g_queue_init (&shared.watched);
  g_mutex_unlock (&shared.lock);

  while ((link = g_queue_pop_head_link (&taken))) {
    if (visit (link->data, now))
      g_queue_push_tail_link (&kept, link);
    else
      g_list_free_full (link, queue_unref);
  }
  if (kept.length > 0)
    gst_gpu_timer_schedule (&timer, GRACE_TIME);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&shared.lock);
  while ((link = g_queue_pop_head_link (&kept)))
    g_queue_push_tail_link (&shared.watched, link);
}

/* Returns FALSE if the timer has no thread. Called with the queue's lock held. */
static gboolean
watch (GstGpuReleaseQueue *queue)
{
  if (queue->is_watched)
    return TRUE;

  /* The timer cannot look at the list before the queue is in it. */
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&shared.lock);
  queue->is_watched = gst_gpu_timer_schedule (&timer, GRACE_TIME);
  if (queue->is_watched)
    g_queue_push_tail (&shared.watched, g_atomic_rc_box_acquire (queue));
  return queue->is_watched;
}

void
gst_gpu_release_ended_inputs (void)
{
  GPtrArray *queues = g_private_get (&own_queues);

  for (guint i = queues ? queues->len : 0; i-- > 0;) {
    GstGpuReleaseQueue *queue = queues->pdata[i];

    g_mutex_lock (&queue->lock);
    while (queue->n_urgent == 0 && can_release (queue, G_MAXINT64))
      release_oldest (queue);
    g_mutex_unlock (&queue->lock);
  }
}

/* Puts @queue among this thread's own, and forgets those that have been freed. */
static void
remember (GstGpuReleaseQueue *queue)
{
  GPtrArray *queues = g_private_get (&own_queues);

  if (!queues) {
    queues = g_ptr_array_new_with_free_func (queue_unref);
    g_private_set (&own_queues, queues);
  }
  for (guint i = queues->len; i-- > 0;) {
    GstGpuReleaseQueue *known = queues->pdata[i];

    if (known == queue || g_atomic_int_get (&known->is_closed))
      g_ptr_array_remove_index_fast (queues, i);
  }
  g_ptr_array_add (queues, g_atomic_rc_box_acquire (queue));
}

GstGpuReleaseQueue *
gst_gpu_release_queue_new (void)
{
  GstGpuReleaseQueue *queue = g_atomic_rc_box_new0 (GstGpuReleaseQueue);

  g_mutex_init (&queue->lock);
  g_cond_init (&queue->released);
  return queue;
}

void
gst_gpu_release_queue_free (GstGpuReleaseQueue *queue)
{
  gst_gpu_release_queue_trim (queue, 0, NULL);
  g_atomic_int_set (&queue->is_closed, TRUE);
  queue_unref (queue);
}

/* Called with the lock held. */
static void
release_beyond (GstGpuReleaseQueue *queue, guint count)
{
  while (queue->inputs.length > count) {
    if (queue->releasing) {
      GST_GPU_RANGE (GST_GPU_WAIT_DEVICE);
      g_cond_wait (&queue->released, &queue->lock);
    } else {
      release_oldest (queue);
    }
  }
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

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&queue->lock);
  if (queue->submitter != g_thread_self ())
    remember (queue);
  queue->submitter = g_thread_self ();
  g_queue_push_tail_link (&queue->inputs, &input->link);
  queue->n_urgent += urgent;

  /* In a process that can start no more threads, the stream goes on without overlap. */
  if (!watch (queue) || (urgent && !queue->has_worker && !find_worker (queue)))
    release_beyond (queue, 0);
}

gboolean
gst_gpu_release_queue_trim (GstGpuReleaseQueue *queue, guint count, GError **error)
{
  g_mutex_lock (&queue->lock);
  release_beyond (queue, count);
  GError *failure = g_steal_pointer (&queue->error);
  g_mutex_unlock (&queue->lock);

  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}
