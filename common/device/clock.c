/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The device gives only the time between two events. So an event on an idle stream is the anchor,
 * and the moment that the host first sees it reached bounds its time from above. The lowest bound
 * so far is carried from each anchor to the next. */
#include "device/clock.h"

#include "device/range.h"

/* In nanoseconds. An interval has only the precision of a float, so anchors must be near. */
#define ANCHOR_LIFE 250000000
#define LONGEST_SPIN 100000

/* The two clocks may drift apart by one part in this many. */
#define DRIFT 20000

#define N_FIRST_ANCHORS 4

struct _GstGpuClock {
  GstGpuDevice *device;
  const GstGpuDeviceClass *backend;
  GstGpuStream *stream;
  GstGpuEvent *anchor, *spare;
  gint64 time; /* of the anchor; 0 if there is none yet */
};

GstGpuClock *
gst_gpu_clock_new (GstGpuDevice *device)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);
  const GstGpuClock clock = { device, backend, backend->stream_new (device, "gpu:clock", NULL),
    backend->event_new (device, GST_GPU_EVENT_TIMED, NULL),
    backend->event_new (device, GST_GPU_EVENT_TIMED, NULL) };

  return g_memdup2 (&clock, sizeof clock);
}

void
gst_gpu_clock_free (GstGpuClock *clock)
{
  if (clock->stream)
    clock->backend->stream_free (clock->device, clock->stream);
  if (clock->anchor)
    clock->backend->event_free (clock->device, clock->anchor);
  if (clock->spare)
    clock->backend->event_free (clock->device, clock->spare);
  g_free (clock);
}

static gboolean
move_anchor (GstGpuClock *clock)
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

gboolean
gst_gpu_clock_read (
    GstGpuClock *clock, GstGpuEvent *before, GstGpuEvent *after, gint64 *start, gint64 *end)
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
