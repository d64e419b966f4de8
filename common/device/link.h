/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shares one direction of the link fairly between queues.
 *
 * A copy engine stays with the queues that it is serving for as long as they have work, and then
 * others get nothing for whole seconds. So each copy waits, on the device, for one that was queued
 * a few turns before it. It never waits for a copy whose input is not ready or whose
 * destination is busy, so a slow kernel holds up nobody else.
 *
 * When the driver's queue is full, a copy blocks inside the driver and locks other threads out of
 * it. So with a long backlog, the caller sleeps here instead. Safe to use from any thread. */
#pragma once

#include "device/queue.h"

typedef struct _GstGpuLink GstGpuLink;

GstGpuLink *gst_gpu_link_new (void);
void gst_gpu_link_free (GstGpuLink *link);

/* Call before queuing a copy. May sleep. */
gboolean gst_gpu_link_wait_turn (GstGpuLink *link, GstGpuQueue *queue, GError **error);

/* Says that @queue also waits for @fence, which may be NULL, so that none of its copies is waited
 * for until then. Call it before gst_gpu_link_add(). */
void gst_gpu_link_add_obstacle (GstGpuLink *link, const GstGpuQueue *queue, GstGpuFence *fence);

/* Sleeps until those fences of @queue have ended. */
void gst_gpu_link_wait_for_obstacles (GstGpuLink *link, const GstGpuQueue *queue);

/* Call after the copy is queued. It waits for @ready, which may be NULL, and ends with @done. */
void gst_gpu_link_add (GstGpuLink *link, GstGpuFence *ready, GstGpuFence *done);
