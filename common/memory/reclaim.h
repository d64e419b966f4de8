/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Gets idle memory back from whatever keeps some: once a second on a thread of its own, and at once
 * when memory is short or the application asks. Safe to use from any thread. */
#pragma once

#include "memory/slab.h"

typedef struct {
  GstGpuDevice *device; /* whose memory it keeps */
  /* Frees what has not been needed since the last call, or @everything that is idle. Only one such
   * function runs at a time, and it may not allocate. */
  void (*reclaim) (gpointer data, gboolean everything);
  gpointer data;

  /*< private >*/
  GList link;
} GstGpuReclaimer;

void gst_gpu_reclaimer_add (GstGpuReclaimer *reclaimer);

/* Waits if its function is running. It does nothing for one that has not been added. */
void gst_gpu_reclaimer_remove (GstGpuReclaimer *reclaimer);

/* Frees everything of @device's that is idle, and then trims its slabs. */
void gst_gpu_reclaim (GstGpuDevice *device, GstGpuTrim how);
