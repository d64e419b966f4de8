/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/backend.h"
#include "device/cupti.h"
#include "device/range.h"

/* The device gives only the time between two events. So an event on an idle stream serves as an
 * anchor. The host time at which it is first seen complete is an upper bound on its true time, and
 * each new anchor inherits the lowest bound so far. */

/* An anchor is replaced after this many nanoseconds, because the driver gives intervals with only
 * the precision of a float. */
#define ANCHOR_LIFE 250000000
#define LONGEST_SPIN 100000

/* The two clocks may drift apart by one part in this many. */
#define DRIFT 20000

#define N_FIRST_ANCHORS 4

typedef struct {
  GstGpuDevice *device;
  const GstGpuDeviceClass *backend;
  GstGpuStream *stream;
  GstGpuEvent *anchor, *spare;
  gint64 time; /* of the anchor; 0 if there is none yet */
} Clock;

static void
free_clock (gpointer data, GObject *device)
{
  Clock *clock = data;

  if (clock->stream)
    clock->backend->stream_free (clock->device, clock->stream);
  if (clock->anchor)
    clock->backend->event_free (clock->device, clock->anchor);
  if (clock->spare)
    clock->backend->event_free (clock->device, clock->spare);
  g_free (clock);
}

/* A device gets its clock on first use. The weak reference frees the clock while the device is
 * being disposed of, when its backend still works. */
static Clock *
get_clock (GstGpuDevice *device)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);
  Clock *clock = g_object_get_data (G_OBJECT (device), "clock");

  if (clock)
    return clock;

  clock = g_new (Clock, 1);
  *clock = (Clock){
    .device = device,
    .backend = backend,
    .stream = backend->stream_new (device, "gpu:clock", NULL),
    .anchor = backend->event_new (device, GST_GPU_EVENT_TIMED, NULL),
    .spare = backend->event_new (device, GST_GPU_EVENT_TIMED, NULL),
  };
  g_object_set_data (G_OBJECT (device), "clock", clock);
  g_object_weak_ref (G_OBJECT (device), free_clock, clock);
  return clock;
}

static gboolean
move_anchor (Clock *clock)
{
  GstGpuEvent *next = clock->spare;
  const gint64 start = gst_gpu_now ();
  gboolean reached = FALSE;
  gint64 interval;

  if (!clock->backend->record (clock->device, clock->stream, next, NULL))
    return FALSE;
  while (!reached) {
    if (gst_gpu_now () - start > LONGEST_SPIN)
      g_usleep (LONGEST_SPIN / 1000);
    if (!clock->backend->event_poll (clock->device, next, &reached, NULL))
      return FALSE;
  }

  gint64 time = gst_gpu_now ();
  if (clock->time && clock->backend->event_interval (clock->device, clock->anchor, next, &interval))
    time = MIN (time, clock->time + interval + interval / DRIFT);
  clock->spare = clock->anchor;
  clock->anchor = next;
  clock->time = time;
  return TRUE;
}

/* Gives the times of gst_gpu_now() for two events that have been reached. */
static gboolean
read_clock (Clock *clock, GstGpuEvent *before, GstGpuEvent *after, gint64 *start, gint64 *end)
{
  gint64 offset, length;

  if (!clock->stream || !clock->anchor || !clock->spare)
    return FALSE;
  for (int i = !clock->time ? N_FIRST_ANCHORS : gst_gpu_now () - clock->time > ANCHOR_LIFE; i > 0;
       i--) {
    if (!move_anchor (clock))
      return FALSE;
  }
  if (!clock->backend->event_interval (clock->device, clock->anchor, before, &offset) ||
      !clock->backend->event_interval (clock->device, before, after, &length))
    return FALSE;

  *start = clock->time + offset;
  *end = *start + length;
  return TRUE;
}

/* Work beyond this goes untimed, if nobody collects it. */
#define MOST_PENDING 65536

/* Timing events make work look longer, and more so on a full link, which carries the commands too.
 * So one piece of work in this many gets a third event just before the others. The gap between
 * those two shows what an event costs at that time. */
#define GAP_PERIOD 4

/* How much the two events around a piece of work add to its length, in multiples of that gap. It
 * was fitted against Nsight Systems. */
#define EVENTS_COST 1.5

/* While sampling, one run of work in this many is timed. A run is long enough for frames to
 * overlap.
 */
#define SAMPLE_PERIOD 64
#define RUN_LENGTH 96

/* The host's ranges count in one run in this many. Those are not the timed runs, which are slow. */
#define HOST_PERIOD 8

/* Sampling starts once this many pieces of work have come at the first rate, in pieces a second. It
 * ends after they have come slower than the second for some nanoseconds. */
#define N_FAST 4000
#define FAST_RATE 20000
#define SLOW_RATE 10000
#define SLOW_TIME 100000000

/* A rate is measured over this many nanoseconds at least. */
#define SHORTEST_RATE_TIME 10000000

struct _GstGpuTrack {
  GstGpuDevice *device;
  const GstGpuDeviceClass *backend;
  GstGpuStream *stream; /* valid only while the queue submits work */
  guint id;
  gchar *name;
  gconstpointer owner;
  gint n_timed; /* atomic */

  /* Only the thread that collects uses the latest gaps. */
  guint n_gaps;
  gint64 gaps[7];
};

struct _GstGpuTiming {
  GList link;
  GstGpuTrack *track;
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

static struct {
  gint is_on, is_forbidden, n_submitted; /* atomic */

  /* Only the thread that collects uses these. */
  guint n_counted, n_fast;
  gint64 counted_at, fast_at;
} sampling;

static gboolean
is_in_run (guint number)
{
  return number / RUN_LENGTH % SAMPLE_PERIOD == 0;
}

void
gst_gpu_timeline_forbid_sampling (void)
{
  g_atomic_int_set (&sampling.is_forbidden, TRUE);
}

gboolean
gst_gpu_timeline_is_timing (void)
{
  return !g_atomic_int_get (&sampling.is_on) ||
      is_in_run (g_atomic_int_get (&sampling.n_submitted));
}

guint
gst_gpu_timeline_get_host_weight (void)
{
  const guint run = (guint) g_atomic_int_get (&sampling.n_submitted) / RUN_LENGTH;

  if (!g_atomic_int_get (&sampling.is_on))
    return 1;
  return run % HOST_PERIOD == HOST_PERIOD / 2 ? HOST_PERIOD : 0;
}

void
gst_gpu_timeline_follow_rate (gint64 now)
{
  const guint count = (guint) g_atomic_int_get (&sampling.n_submitted) - sampling.n_counted;
  const gboolean was_on = g_atomic_int_get (&sampling.is_on);

  if (now - sampling.counted_at < SHORTEST_RATE_TIME || g_atomic_int_get (&sampling.is_forbidden))
    return;

  if (1e9 * count > (was_on ? SLOW_RATE : FAST_RATE) * (double) (now - sampling.counted_at)) {
    sampling.n_fast = MIN (sampling.n_fast + count, N_FAST);
    sampling.fast_at = now;
  } else if (now - sampling.fast_at > SLOW_TIME) {
    sampling.n_fast = 0;
  }
  sampling.n_counted += count;
  sampling.counted_at = now;

  /* CUPTI slows every call to the driver, so it rests meanwhile. */
  if (was_on != (sampling.n_fast == N_FAST)) {
    g_atomic_int_set (&sampling.is_on, !was_on);
    gst_gpu_cupti_set_paused (!was_on);
  }
}

GstGpuTrack *
gst_gpu_track_new (GstGpuDevice *device, gpointer stream, guint id, const gchar *name)
{
  GstGpuTrack track = {
    .device = g_object_ref (device),
    .backend = GST_GPU_DEVICE_GET_CLASS (device),
    .stream = stream,
    .id = id,
    .name = g_strdup (name),
  };

  return g_atomic_rc_box_dup (sizeof track, &track);
}

static void
clear_track (gpointer data)
{
  GstGpuTrack *track = data;

  g_object_unref (track->device);
  g_free (track->name);
}

void
gst_gpu_track_unref (GstGpuTrack *track)
{
  g_atomic_rc_box_release_full (track, clear_track);
}

void
gst_gpu_track_set_owner (GstGpuTrack *track, gconstpointer owner)
{
  track->owner = owner;
}

static gboolean
stamp (const GstGpuTrack *track, GstGpuEvent **event)
{
  *event = gst_gpu_device_take_event (track->device, GST_GPU_EVENT_TIMED, NULL);
  return *event && track->backend->record (track->device, track->stream, *event, NULL);
}

GstGpuTiming *
gst_gpu_timing_begin (GstGpuTrack *track, const GstGpuRange *range)
{
  if (!range->is_open || !gst_gpu_range_has_listener ())
    return NULL;

  const gboolean is_sampling = g_atomic_int_get (&sampling.is_on);
  if (!is_in_run (g_atomic_int_add (&sampling.n_submitted, 1)) && is_sampling)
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

  timing->track = g_atomic_rc_box_acquire (track);
  timing->work.weight = is_sampling ? SAMPLE_PERIOD : 1;
  timing->work.task = range->task;
  timing->work.task.owner = track->owner;
  timing->work.since = track->owner && range->task.owner == track->owner ? range->since : 0;
  if ((guint) g_atomic_int_add (&track->n_timed, 1) % GAP_PERIOD == 0)
    timing->has_failed = !stamp (track, &timing->extra);
  timing->has_failed |= !stamp (track, &timing->before);
  /* Discard any launch that the application has made on this thread. */
  gst_gpu_cupti_take_launch ();
  return timing;
}

static GstGpuWork
classify (const GstGpuTrack *track, const GstGpuCopy *copy)
{
  return gst_gpu_work_of_copy (track->backend->is_on_host (track->device, copy->src),
      track->backend->is_on_host (track->device, copy->dst));
}

void
gst_gpu_timing_end (GstGpuTiming *timing, const GstGpuCopy *copy, const GstGpuLaunch *launch)
{
  static const gchar *const copies[GST_GPU_N_WORK] = { "upload", "copy", "download" };

  if (!timing)
    return;

  const GstGpuTrack *track = timing->track;
  GstGpuTimedWork *work = &timing->work;

  timing->queued = gst_gpu_now ();
  const guint32 last_launch = gst_gpu_cupti_take_launch ();
  timing->launch = launch && launch->kernel ? last_launch : 0;
  timing->has_failed |= !stamp (track, &timing->after);
  work->kind = copy ? classify (track, copy) : GST_GPU_WORK_COMPUTE;
  work->name = launch ? launch->name : copies[work->kind];
  work->size = copy ? copy->width * copy->rows : 0;
  work->queue_id = track->id;
  work->queue_name = track->name;
  work->device_name = gst_gpu_device_get_name (track->device);
  work->thread = gettid ();
  g_atomic_int_set (&timing->is_submitted, TRUE);
}

static gboolean
has_ended (GstGpuTiming *timing)
{
  const GstGpuTrack *track = timing->track;
  gboolean reached = FALSE;

  timing->has_failed = timing->has_failed ||
      !track->backend->event_poll (track->device, timing->after, &reached, NULL);
  return reached || timing->has_failed;
}

static int
compare_times (const void *a, const void *b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

/* The estimate uses the lower quartile of the queue's latest gaps, because they have a long
 * tail. */
static gint64
estimate_events_cost (const GstGpuTiming *timing)
{
  GstGpuTrack *track = timing->track;
  gint64 gap, sorted[G_N_ELEMENTS (track->gaps)];

  if (timing->extra &&
      track->backend->event_interval (track->device, timing->extra, timing->before, &gap))
    track->gaps[track->n_gaps++ % G_N_ELEMENTS (sorted)] = gap;

  const gsize count = MIN (track->n_gaps, G_N_ELEMENTS (sorted));
  memcpy (sorted, track->gaps, sizeof sorted);
  qsort (sorted, count, sizeof *sorted, compare_times);
  const gint64 quartile = sorted[count / 4];
  return (gint64) (EVENTS_COST * (double) quartile);
}

static gboolean
read_times (GstGpuTiming *timing)
{
  Clock *clock = get_clock (timing->track->device);
  GstGpuTimedWork *work = &timing->work;

  if (!read_clock (clock, timing->before, timing->after, &work->start, &work->end))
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
      gst_gpu_device_return_event (timing->track->device, events[i], GST_GPU_EVENT_TIMED);
  }
  gst_gpu_track_unref (timing->track);
  g_free (timing);
}

gint64
gst_gpu_timeline_collect (GstGpuTimedWorkFunc func, gpointer data)
{
  g_autoptr (GHashTable) busy_tracks = g_hash_table_new (NULL, NULL);
  gint64 settled = gst_gpu_now ();
  GQueue left = G_QUEUE_INIT;

  g_mutex_lock (&timeline.lock);
  GQueue taken = timeline.pending;
  g_queue_init (&timeline.pending);
  g_mutex_unlock (&timeline.lock);

  for (GList *link; (link = g_queue_pop_head_link (&taken));) {
    GstGpuTiming *timing = link->data;
    const gboolean is_submitted = g_atomic_int_get (&timing->is_submitted);

    if (is_submitted && !g_hash_table_contains (busy_tracks, timing->track) && has_ended (timing)) {
      if (!timing->has_failed && read_times (timing))
        func (&timing->work, data);
      timing_free (timing);
      continue;
    }
    if (is_submitted)
      g_hash_table_add (busy_tracks, timing->track);
    settled = MIN (settled, timing->work.submitted);
    g_queue_push_tail_link (&left, link);
  }

  g_mutex_lock (&timeline.lock);
  for (GList *link; (link = g_queue_pop_tail_link (&left));)
    g_queue_push_head_link (&timeline.pending, link);
  g_mutex_unlock (&timeline.lock);
  return settled;
}
