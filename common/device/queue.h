/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A queue runs copies and kernels in the order given, while the caller goes on. Work on different
 * queues overlaps unless a fence orders it. Several threads may submit to one queue.
 *
 * When a call fails, the queue's earlier work has ended by the time that it returns. So an error
 * path may release whatever that work used. */
#pragma once

#include "device/fence.h"

typedef struct _GstGpuQueue GstGpuQueue;

typedef enum {
  GST_GPU_WORK_UPLOAD,
  GST_GPU_WORK_COMPUTE, /* kernels, and copies that do not cross the link */
  GST_GPU_WORK_DOWNLOAD,
  GST_GPU_N_WORK,
} GstGpuWork;

/* @rows runs of @width bytes. The strides are at least @width, and are ignored for one row. */
typedef struct {
  guint8 *dst;
  const guint8 *src;
  gsize dst_stride, src_stride;
  gsize width, rows;
  /* One side is ordinary host memory rather than an address. The call then blocks. */
  gboolean pageable;
} GstGpuCopy;

/* What every GPU gives a block. */
#define GST_GPU_MOST_SHARED ((gsize) 48 << 10)

typedef struct {
  const GstGpuKernel *kernel;
  const gchar *name; /* static; for traces */
  guint grid[2];     /* in blocks */
  guint block[2];    /* in threads */
  gsize shared_size;
  gconstpointer args; /* the kernel's one argument, which the call copies */
  gsize args_size;
} GstGpuLaunch;

GstGpuQueue *gst_gpu_queue_new (GstGpuDevice *device, const gchar *name, GError **error);

/* Waits for the queue's work first. */
void gst_gpu_queue_free (GstGpuQueue *queue);

/* Says whose work a trace should take the queue's for. Call it before any is submitted. */
void gst_gpu_queue_set_owner (GstGpuQueue *queue, gconstpointer owner);

/* A number that no other queue in the process has had. */
guint gst_gpu_queue_get_id (GstGpuQueue *queue);

/* Makes later work on @queue wait for @fence, which is NULL or comes from the same device. */
gboolean gst_gpu_queue_wait (GstGpuQueue *queue, GstGpuFence *fence, GError **error);

gboolean gst_gpu_queue_copy (GstGpuQueue *queue, const GstGpuCopy *copy, GError **error);
gboolean gst_gpu_queue_launch (GstGpuQueue *queue, const GstGpuLaunch *launch, GError **error);

/* Returns a fence that completes after all the work submitted so far. */
GstGpuFence *gst_gpu_queue_signal (GstGpuQueue *queue, GError **error);

/* Sleeps until all the work submitted so far has ended, and says whether it succeeded. */
gboolean gst_gpu_queue_sync (GstGpuQueue *queue, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuQueue, gst_gpu_queue_free)
