/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/cpu-stream.h"

#include "device/range.h"

/* One recording of an event. */
typedef struct {
  gint refs;
  GMutex lock;
  GCond cond;
  guint n_pending; /* the streams that have yet to reach it */
  gint64 reached;  /* when the last one did; 0 until then */
} Mark;

struct _GstGpuEvent {
  Mark *latest;
  gboolean wakes;
};

typedef struct {
  GList link;
  GDestroyNotify run;
  GDestroyNotify free;
  gpointer data;
} Job;

struct _GstGpuStream {
  GThread *thread;
  GMutex lock;
  GCond cond;
  GQueue jobs;
  gboolean quit;
};

static Mark *
mark_ref (Mark *mark)
{
  g_atomic_int_inc (&mark->refs);
  return mark;
}

static void
mark_unref (gpointer data)
{
  Mark *mark = data;

  if (g_atomic_int_dec_and_test (&mark->refs)) {
    g_cond_clear (&mark->cond);
    g_mutex_clear (&mark->lock);
    g_free (mark);
  }
}

static void
mark_reach (gpointer data)
{
  Mark *mark = data;

  g_mutex_lock (&mark->lock);
  if (--mark->n_pending == 0)
    mark->reached = gst_gpu_now ();
  g_cond_broadcast (&mark->cond);
  g_mutex_unlock (&mark->lock);
}

static void
mark_wait (gpointer data)
{
  Mark *mark = data;

  g_mutex_lock (&mark->lock);
  while (!mark->reached)
    g_cond_wait (&mark->cond, &mark->lock);
  g_mutex_unlock (&mark->lock);
}

static Job *
next_job (GstGpuStream *stream)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&stream->lock);

  while (g_queue_is_empty (&stream->jobs) && !stream->quit)
    g_cond_wait (&stream->cond, &stream->lock);

  const GList *link = g_queue_pop_head_link (&stream->jobs);
  return link ? link->data : NULL;
}

static gpointer
run_jobs (gpointer stream)
{
  for (Job *job; (job = next_job (stream)); g_free (job)) {
    job->run (job->data);
    job->free (job->data);
  }
  return NULL;
}

static void
push_job (GstGpuStream *stream, GDestroyNotify run, GDestroyNotify free_data, gpointer data)
{
  if (!stream) {
    run (data);
    free_data (data);
    return;
  }

  Job *job = g_new (Job, 1);
  *job = (Job){ .link.data = job, .run = run, .free = free_data, .data = data };
  g_mutex_lock (&stream->lock);
  g_queue_push_tail_link (&stream->jobs, &job->link);
  g_cond_signal (&stream->cond);
  g_mutex_unlock (&stream->lock);
}

GstGpuStream *
gst_gpu_cpu_stream_new (const gchar *name, GError **error)
{
  GstGpuStream *stream = g_new0 (GstGpuStream, 1);

  g_mutex_init (&stream->lock);
  g_cond_init (&stream->cond);
  stream->thread = gst_gpu_thread_new (name, run_jobs, stream, error);
  if (!stream->thread)
    g_clear_pointer (&stream, gst_gpu_cpu_stream_free);
  return stream;
}

void
gst_gpu_cpu_stream_free (GstGpuStream *stream)
{
  g_mutex_lock (&stream->lock);
  stream->quit = TRUE;
  g_cond_signal (&stream->cond);
  g_mutex_unlock (&stream->lock);
  g_clear_pointer (&stream->thread, g_thread_join);

  g_cond_clear (&stream->cond);
  g_mutex_clear (&stream->lock);
  g_free (stream);
}

void
gst_gpu_cpu_stream_push (GstGpuStream *stream, GDestroyNotify run, gpointer data)
{
  push_job (stream, run, g_free, data);
}

void
gst_gpu_cpu_streams_record (const GList *streams, GstGpuEvent *event)
{
  Mark *mark = g_new0 (Mark, 1);

  mark->refs = 1;
  mark->n_pending = g_list_length ((GList *) streams);
  mark->reached = streams ? 0 : gst_gpu_now ();
  g_mutex_init (&mark->lock);
  g_cond_init (&mark->cond);

  g_clear_pointer (&event->latest, mark_unref);
  event->latest = mark;
  for (; streams; streams = streams->next)
    push_job (streams->data, mark_reach, mark_unref, mark_ref (mark));
}

void
gst_gpu_cpu_stream_record (GstGpuStream *stream, GstGpuEvent *event)
{
  gst_gpu_cpu_streams_record (&(GList){ .data = stream }, event);
}

void
gst_gpu_cpu_stream_wait (GstGpuStream *stream, GstGpuEvent *event)
{
  push_job (stream, mark_wait, mark_unref, mark_ref (event->latest));
}

void
gst_gpu_cpu_stream_finish (GstGpuStream *stream)
{
  GstGpuEvent event = { NULL };

  gst_gpu_cpu_stream_record (stream, &event);
  mark_wait (event.latest);
  mark_unref (event.latest);
}

GstGpuEvent *
gst_gpu_cpu_event_new (gboolean wakes)
{
  GstGpuEvent *event = g_new0 (GstGpuEvent, 1);

  event->wakes = wakes;
  return event;
}

void
gst_gpu_cpu_event_free (GstGpuEvent *event)
{
  g_clear_pointer (&event->latest, mark_unref);
  g_free (event);
}

gint64
gst_gpu_cpu_event_get_time (GstGpuEvent *event)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&event->latest->lock);

  return event->latest->reached;
}

void
gst_gpu_cpu_event_sync (GstGpuEvent *event)
{
  g_warn_if_fail (event->wakes); /* a GPU's driver would spin */
  mark_wait (event->latest);
}
