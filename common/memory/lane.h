/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one element needs to work on a device: a queue of its own, and a pool for its output. A lane
 * is used by one thread at a time; its queue and counters by any. */
#pragma once

#include "memory/allocator.h"
#include "memory/frame.h"

typedef struct {
  GstGpuPlace place;
  guint min_buffers;   /* allocated at once, so that none is later */
  gboolean video_meta; /* describe the layout; without, it must be the caps' default */
} GstGpuOutputParams;

typedef struct {
  GstGpuContext *context;
  GstGpuQueue *queue;
  GstGpuStats *stats;

  /*< private >*/
  GstBufferPool *pool;
  GstAllocator *allocator;
  GstGpuOutputParams params;
  gsize size;
  gboolean zeroed;
} GstGpuLane;

/* For the element @owner, whose name the queue gets. Tests may give NULL. */
GstGpuLane *gst_gpu_lane_new (
    GstGpuContext *context, GstElement *owner, GstGpuStats *stats, GError **error);

/* Waits for the queue's work first. Buffers that are still out stay valid. */
void gst_gpu_lane_free (GstGpuLane *lane);

/* Gets an output frame with @layout, making a new pool if the last one does not fit. Never waits.
 * Padding that the caller does not write holds zeros, not pieces of other streams. */
gboolean gst_gpu_lane_acquire (GstGpuLane *lane, const GstGpuLayout *layout,
    const GstGpuOutputParams *params, GstGpuFrame *frame, GError **error);

/* Marks an output frame as written by the work queued so far, and returns that work's fence. The
 * frame can then go downstream at once. */
GstGpuFence *gst_gpu_lane_commit (const GstGpuLane *lane, const GstGpuFrame *frame, GError **error);

/* Lets go of the pool. The next frame makes a new one. */
void gst_gpu_lane_drop_pool (GstGpuLane *lane);
