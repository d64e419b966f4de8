/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/clock.h"
#include "device/cupti.h"

/* Work beyond this goes untimed, if nobody collects it. */
#define MOST_PENDING 65536

/* Events make work look longer: by 3 microseconds on an idle link, and by 13 on a full one, which
 * carries the commands too. So one piece of work in this many gets a third event, just before the
 * others, and the gap between those two shows the cost of the moment. */
#define GAP_PERIOD 4

/* In gaps. It was fitted against Nsight Systems on an H200. */
#define EVENTS_COST 1.5

struct _GstGpuTiming {
  GList link;
  GstGpuQueue *queue;
  GstGpuEvent *extra, *before, *after;
  gint is_submitted; /* atomic */
  gboolean has_failed;
  gint64 queued;  /* when the driver had the work */
  guint32 launch; /* to CUPTI, or 0 */
  GstGpuTimedWork work;
};

static struct {
  GMutex lock;
  GQueue pending; /* in the order of submission */
} timeline;

static gboolean
stamp (const GstGpuQueue *queue, GstGpuEvent **event)
{
  *event = gst_gpu_device_take_event (queue->device, GST_GPU_EVENT_TIMED, NULL);
  return *event && queue->backend->record (queue->device, queue->stream, *event, NULL);
}

GstGpuTiming *
gst_gpu_timing_begin (GstGpuQueue *queue, const GstGpuRange *range)
{
  if (!range->is_open || !gst_gpu_range_has_listener ())
    return NULL;

  g_mutex_lock (&timeline.lock);
  GstGpuTiming *timing = timeline.pending.length < MOST_PENDING ? g_new0 (GstGpuTiming, 1) : NULL;
  if (timing) {
    timing->link.data = timing;
    timing->work.submitted = range->start;
    g_queue_push_tail_link (&timeline.pending, &timing->link);
  }
  g_mutex_unlock (&timeline.lock);
  if (!timing)
    return NULL;

  g_atomic_int_inc (&queue->refs);
  timing->queue = queue;
  timing->work.task = range->task;
  timing->work.task.owner = queue->owner;
  timing->work.since = queue->owner && range->task.owner == queue->owner ? range->since : 0;
  if ((guint) g_atomic_int_add (&queue->n_timed, 1) % GAP_PERIOD == 0)
    timing->has_failed = !stamp (queue, &timing->extra);
  timing->has_failed |= !stamp (queue, &timing->before);
  gst_gpu_cupti_take_launch (); /* one of the application's */
  return timing;
}

static GstGpuWork
classify (const GstGpuQueue *queue, const GstGpuCopy *copy)
{
  return gst_gpu_work_of_copy (queue->backend->is_on_host (queue->device, copy->src),
      queue->backend->is_on_host (queue->device, copy->dst));
}

void
gst_gpu_timing_end (GstGpuTiming *timing, const GstGpuCopy *copy, const GstGpuLaunch *launch)
{
  static const gchar *const copies[GST_GPU_N_WORK] = { "upload", "copy", "download" };

  if (!timing)
    return;

  const GstGpuQueue *queue = timing->queue;
  GstGpuTimedWork *work = &timing->work;

  timing->queued = gst_gpu_now ();
  timing->launch = gst_gpu_cupti_take_launch ();
  timing->has_failed |= !stamp (queue, &timing->after);
  work->kind = copy ? classify (queue, copy) : GST_GPU_WORK_COMPUTE;
  work->name = copy ? copies[work->kind] : launch->name;
  work->size = copy ? copy->width * copy->rows : 0;
  work->queue_id = queue->id;
  work->queue_name = queue->name;
  work->device_name = gst_gpu_device_get_name (queue->device);
  work->thread = gettid ();
  g_atomic_int_set (&timing->is_submitted, TRUE);
}

static gboolean
has_ended (GstGpuTiming *timing)
{
  const GstGpuQueue *queue = timing->queue;
  gboolean reached = FALSE;

  timing->has_failed = timing->has_failed ||
      !queue->backend->event_poll (queue->device, timing->after, &reached, NULL);
  return reached || timing->has_failed;
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

/* By the lower quartile of the queue's latest gaps, which have a long tail. */
static gint64
estimate_events_cost (const GstGpuTiming *timing)
{
  GstGpuQueue *queue = timing->queue;
  gint64 gap, sorted[G_N_ELEMENTS (queue->gaps)];

  if (timing->extra &&
      queue->backend->event_interval (queue->device, timing->extra, timing->before, &gap))
    queue->gaps[queue->n_gaps++ % G_N_ELEMENTS (sorted)] = gap;

  const gsize count = MIN (queue->n_gaps, G_N_ELEMENTS (sorted));
  memcpy (sorted, queue->gaps, sizeof sorted);
  qsort (sorted, count, sizeof *sorted, compare_times);
  const gint64 quartile = sorted[count / 4];
  return (gint64) (EVENTS_COST * (double) quartile);
}

static gboolean
read_times (GstGpuTiming *timing)
{
  GstGpuClock *clock = gst_gpu_device_get_clock (timing->queue->device);
  GstGpuTimedWork *work = &timing->work;

  if (!gst_gpu_clock_read (clock, timing->before, timing->after, &work->start, &work->end))
    return FALSE;

  const gint64 cost = estimate_events_cost (timing);
  const gint64 length = gst_gpu_cupti_get_length (timing->launch);

  /* On an idle queue, the first event is reached while the host is still submitting the work. */
  const gint64 lead = MAX (cost, timing->queued - work->start);

  work->is_exact = length > 0;
  work->start =
      work->is_exact ? work->end - length : work->start + MIN (lead, (work->end - work->start) / 2);

  /* The clocks agree only to a few microseconds. */
  const gint64 early = MAX (work->submitted - work->start, 0);
  work->start += early;
  work->end += early;
  return TRUE;
}

static void
timing_free (GstGpuTiming *timing)
{
  GstGpuEvent *const events[] = { timing->extra, timing->before, timing->after };

  for (gsize i = 0; i < G_N_ELEMENTS (events); i++) {
    if (events[i])
      gst_gpu_device_return_event (timing->queue->device, events[i], GST_GPU_EVENT_TIMED);
  }
  gst_gpu_queue_unref (timing->queue);
  g_free (timing);
}

gint64
gst_gpu_timeline_collect (GstGpuTimedWorkFunc func, gpointer data)
{
  g_autoptr (GHashTable) busy_queues = g_hash_table_new (NULL, NULL);
  gint64 settled = gst_gpu_now ();
  GQueue left = G_QUEUE_INIT;

  g_mutex_lock (&timeline.lock);
  GQueue taken = timeline.pending;
  g_queue_init (&timeline.pending);
  g_mutex_unlock (&timeline.lock);

  for (GList *link; (link = g_queue_pop_head_link (&taken));) {
    GstGpuTiming *timing = link->data;
    const gboolean is_submitted = g_atomic_int_get (&timing->is_submitted);

    if (is_submitted && !g_hash_table_contains (busy_queues, timing->queue) && has_ended (timing)) {
      if (!timing->has_failed && read_times (timing))
        func (&timing->work, data);
      timing_free (timing);
      continue;
    }
    if (is_submitted)
      g_hash_table_add (busy_queues, timing->queue);
    settled = MIN (settled, timing->work.submitted);
    g_queue_push_tail_link (&left, link);
  }

  g_mutex_lock (&timeline.lock);
  for (GList *link; (link = g_queue_pop_tail_link (&left));)
    g_queue_push_head_link (&timeline.pending, link);
  g_mutex_unlock (&timeline.lock);
  return settled;
}
