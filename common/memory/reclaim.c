/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/reclaim.h"

#include "device/timer.h"

#define INTERVAL G_TIME_SPAN_SECOND

/* The lock is dropped around each function, so that pools can start and stop meanwhile. */
static struct {
  GMutex running; /* taken before the next */
  GMutex lock;
  GCond returned;
  GQueue list;
  const GList *current, *next;
} reclaimers;

static void reclaim_unneeded (void);

static GstGpuTimer timer = { .name = "gpu:reclaim", .run = reclaim_unneeded };

/* Asks for everything of @device's, or with NULL for what any device has not needed lately. Returns
 * whether there are any reclaimers. */
static gboolean
ask (const GstGpuDevice *device)
{
  g_autoptr (GMutexLocker) running = g_mutex_locker_new (&reclaimers.running);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reclaimers.lock);

  for (reclaimers.next = reclaimers.list.head; (reclaimers.current = reclaimers.next);) {
    const GstGpuReclaimer *reclaimer = reclaimers.current->data;

    reclaimers.next = reclaimers.current->next;
    if (!device || reclaimer->device == device) {
      g_mutex_unlock (&reclaimers.lock);
      reclaimer->reclaim (reclaimer->data, device != NULL);
      g_mutex_lock (&reclaimers.lock);
      g_cond_broadcast (&reclaimers.returned);
    }
  }
  return reclaimers.list.length > 0;
}

static void
reclaim_unneeded (void)
{
  if (ask (NULL))
    gst_gpu_timer_schedule (&timer, INTERVAL);
}

void
gst_gpu_reclaimer_add (GstGpuReclaimer *reclaimer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reclaimers.lock);

  reclaimer->link = (GList){ .data = reclaimer };
  g_queue_push_tail_link (&reclaimers.list, &reclaimer->link);
  gst_gpu_timer_schedule (&timer, INTERVAL);
}

void
gst_gpu_reclaimer_remove (GstGpuReclaimer *reclaimer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reclaimers.lock);

  if (!reclaimer->link.data)
    return;

  while (reclaimers.current == &reclaimer->link)
    g_cond_wait (&reclaimers.returned, &reclaimers.lock);
  if (reclaimers.next == &reclaimer->link)
    reclaimers.next = reclaimer->link.next;
  g_queue_unlink (&reclaimers.list, &reclaimer->link);
  reclaimer->link.data = NULL;
}

void
gst_gpu_reclaim (GstGpuDevice *device, GstGpuTrim how)
{
  ask (device);
  gst_gpu_slabs_trim (device, how);
}
