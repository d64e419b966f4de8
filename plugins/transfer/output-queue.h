/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The way out of the GPU: a queue of unfinished frames and the events between them, and a thread
 * that pushes each frame as soon as it is complete. Flow results, events and flushes behave as in
 * the queue element, except that frames which downstream has stopped taking since it asked for
 * other caps are dropped, and do not end the stream. */
#pragma once

#include "memory/transfer.h"

typedef struct _GstGpuOutputQueue GstGpuOutputQueue;

typedef struct {
  guint queued;       /* the most frames that are unfinished or waiting */
  guint behind;       /* the most of those behind one that a slow downstream has */
  gboolean is_paused; /* so downstream is known to be slow */
} GstGpuOutputLimits;

/* @pad, a source pad, and @stats must outlive it. It starts out flushing. */
GstGpuOutputQueue *gst_gpu_output_queue_new (GstPad *pad, GstGpuStats *stats);
void gst_gpu_output_queue_free (GstGpuOutputQueue *output);

/* What a frame that is added now would return. */
GstFlowReturn gst_gpu_output_queue_get_flow (GstGpuOutputQueue *output);

/* Takes over @buffer and the @transfer that fills it, which is NULL if there is none. Then sleeps
 * until @limits leave room for another. Returns downstream's last result. */
GstFlowReturn gst_gpu_output_queue_add_frame (GstGpuOutputQueue *output, GstBuffer *buffer,
    GstGpuTransfer *transfer, GstGpuOutputLimits limits);

/* Takes over a serialized event. If it is refused, the result says why. */
GstFlowReturn gst_gpu_output_queue_add_event (GstGpuOutputQueue *output, GstEvent *event);

/* Sleeps until everything has been pushed, or until that has become impossible. */
GstFlowReturn gst_gpu_output_queue_drain (GstGpuOutputQueue *output);

/* Wakes every waiter, and makes the pad's task pause itself. */
void gst_gpu_output_queue_interrupt (GstGpuOutputQueue *output);

/* Drops what is queued, once the device has finished with it. */
void gst_gpu_output_queue_discard (GstGpuOutputQueue *output);

/* Forgets the last flow result, and starts the task. */
gboolean gst_gpu_output_queue_start (GstGpuOutputQueue *output);

/* These go around the passing of a reconfigure event upstream. The first carries on if the pad was
 * not linked. */
void gst_gpu_output_queue_begin_reconfigure (GstGpuOutputQueue *output);
void gst_gpu_output_queue_end_reconfigure (GstGpuOutputQueue *output);
