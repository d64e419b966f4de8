/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one element needs to work on a device: a queue of its own, and a pool for its output. An
 * element queue is used by one thread at a time; its queue and counters by any. */
#pragma once

#include "memory/allocator.h"
#include "memory/frame.h"

typedef struct {
  GstGpuPlace place;
  guint min_buffers;   /* the most that the stream usually has out at once */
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
} GstGpuElementQueue;

/* For the element @owner, whose name the queue gets. Tests may give NULL. */
GstGpuElementQueue *gst_gpu_element_queue_new (
    GstGpuContext *context, GstElement *owner, GstGpuStats *stats, GError **error);

/* Waits for the queue's work first. Buffers that are still out stay valid. */
void gst_gpu_element_queue_free (GstGpuElementQueue *element_queue);

/* Gets an output frame with @layout, making a new pool if the last one does not fit. Never waits.
 * Padding that the caller does not write holds zeros, not pieces of other streams. */
gboolean gst_gpu_element_queue_acquire (GstGpuElementQueue *element_queue,
    const GstGpuLayout *layout, const GstGpuOutputParams *params, GstGpuFrame *frame,
    GError **error);

/* Marks an output frame as written by the work queued so far, and returns that work's fence. The
 * frame can then go downstream at once. */
GstGpuFence *gst_gpu_element_queue_commit (
    const GstGpuElementQueue *element_queue, const GstGpuFrame *frame, GError **error);

/* Lets go of the pool. The next frame makes a new one. */
void gst_gpu_element_queue_drop_pool (GstGpuElementQueue *element_queue);
