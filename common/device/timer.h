/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A function that runs on a background thread of its own whenever it is due. A timer is a static
 * variable, so the process has one such thread however many streams it runs. */
#pragma once

#include <glib.h>

typedef struct {
  const gchar *name; /* of the thread */
  void (*run) (void);

  /*< private >*/
  GMutex lock;
  GCond moved;
  gint64 due; /* 0 if no run is scheduled */
  gboolean has_thread;
} GstGpuTimer;

/* Has the function run once within @delay microseconds. Any thread may call this, and so may the
 * function. Returns FALSE if the thread cannot be started; the next call tries again. */
gboolean gst_gpu_timer_schedule (GstGpuTimer *timer, gint64 delay);
