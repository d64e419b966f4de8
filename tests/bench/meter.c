/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Counts frames and CPU time, the same way for every contender. */
#include <stdlib.h>
#include <sys/resource.h>

#include "bench/bench.h"

#define WARM_UP_FRAMES 24
#define WARM_UP_TIME (200 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE (60 * G_TIME_SPAN_SECOND)

GstVideoInfo
workload_get_input (const Workload *workload)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, workload->in_format, workload->in_width, workload->in_height);
  info.fps_n = 60;

  /* Caps that name no chroma siting imply one. */
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  gst_video_info_from_caps (&info, caps);
  return info;
}

GstVideoInfo
workload_get_output (const Workload *workload)
{
  GstVideoInfo info;

  gst_video_info_set_format (
      &info, workload->out_format, workload->out_width, workload->out_height);
  return info;
}

gint64
pace (gint64 *next, int rate)
{
  const gint64 now = g_get_monotonic_time ();

  *next = MAX (*next + G_TIME_SPAN_SECOND / rate, now);
  g_usleep (*next - now);
  return g_get_monotonic_time ();
}

Meter *
meters_new (int count)
{
  Meter *meters = g_new0 (Meter, count);

  for (int i = 0; i < count; i++)
    meters[i].latencies = g_array_new (FALSE, FALSE, sizeof (double));
  return meters;
}

void
meters_free (Meter *meters, int count)
{
  for (int i = 0; i < count; i++)
    g_array_unref (meters[i].latencies);
  g_free (meters);
}

void
meter_tick (Meter *meter, gint64 sent)
{
  const double latency = sent ? (double) (g_get_monotonic_time () - sent) / 1000 : 0;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&meter->lock);

  meter->frames++;
  if (sent)
    g_array_append_val (meter->latencies, latency);
}

static guint64
count_frames (Meter *meter)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&meter->lock);

  return meter->frames;
}

gboolean
meters_warm_up (Meter *meters, int count, gboolean (*failed) (gpointer), gpointer data)
{
  const gint64 deadline = g_get_monotonic_time () + PATIENCE;

  /* In all, because some contenders starve a stream. */
  for (guint64 total = 0; total < (guint64) WARM_UP_FRAMES * count;) {
    if ((failed && failed (data)) || g_get_monotonic_time () > deadline)
      return FALSE;
    g_usleep (5 * G_TIME_SPAN_MILLISECOND);

    total = 0;
    for (int i = 0; i < count; i++)
      total += count_frames (&meters[i]);
  }
  g_usleep (WARM_UP_TIME);
  return TRUE;
}

static double
cpu_milliseconds (void)
{
  struct rusage usage;

  getrusage (RUSAGE_SELF, &usage);
  return (double) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
      (double) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static Result
measure_window (Meter *meters, int count, double seconds)
{
  g_autofree guint64 *before = g_new (guint64, count);
  double total = 0, fewest = G_MAXDOUBLE, most = 0;

  for (int i = 0; i < count; i++)
    before[i] = count_frames (&meters[i]);
  const gint64 start = g_get_monotonic_time ();
  const double cpu = cpu_milliseconds ();

  g_usleep ((gulong) (seconds * G_TIME_SPAN_SECOND));

  for (int i = 0; i < count; i++) {
    const double frames = (double) (count_frames (&meters[i]) - before[i]);

    total += frames;
    fewest = MIN (fewest, frames);
    most = MAX (most, frames);
  }
  return (Result){
    .ran = total > 0,
    .rate = total * G_TIME_SPAN_SECOND / (double) (g_get_monotonic_time () - start),
    .cpu = (cpu_milliseconds () - cpu) / total,
    .fairness = fewest / most,
  };
}

static int
compare_doubles (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static int
compare_rates (const void *a, const void *b)
{
  return compare_doubles (&((const Result *) a)->rate, &((const Result *) b)->rate);
}

Result
meters_measure (Meter *meters, int count, const Timing *timing)
{
  g_autofree Result *windows = g_new (Result, timing->n_windows);
  GArray *latencies = meters->latencies;

  g_mutex_lock (&meters->lock);
  g_array_set_size (latencies, 0);
  g_mutex_unlock (&meters->lock);

  for (int i = 0; i < timing->n_windows; i++)
    windows[i] = measure_window (meters, count, timing->seconds);
  qsort (windows, timing->n_windows, sizeof *windows, compare_rates);

  Result result = windows[timing->n_windows / 2];
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&meters->lock);
  if (latencies->len > 0) {
    g_array_sort (latencies, compare_doubles);
    result.latency = g_array_index (latencies, double, latencies->len / 2);
    result.latency_p99 = g_array_index (latencies, double, (latencies->len - 1) * 99 / 100);
  }
  return result;
}
