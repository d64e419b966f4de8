/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/timer.h"

static void
wait_until_due (GstGpuTimer *timer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&timer->lock);

  while (!timer->due || g_get_monotonic_time () < timer->due) {
    if (timer->due)
      g_cond_wait_until (&timer->moved, &timer->lock, timer->due);
    else
      g_cond_wait (&timer->moved, &timer->lock);
  }
  timer->due = 0;
}

static gpointer
keep_running (gpointer data)
{
  GstGpuTimer *timer = data;

  for (;;) {
    wait_until_due (timer);
    timer->run ();
  }
  return NULL;
}

gboolean
gst_gpu_timer_schedule (GstGpuTimer *timer, gint64 delay)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&timer->lock);
  const gint64 due = g_get_monotonic_time () + delay;

  if (!timer->due || due < timer->due) {
    timer->due = due;
    g_cond_signal (&timer->moved);
  }
  if (!timer->has_thread) {
    g_autoptr (GThread) thread = g_thread_try_new (timer->name, keep_running, timer, NULL);

    timer->has_thread = thread != NULL;
  }
  return timer->has_thread;
}
