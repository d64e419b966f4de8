/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Base class of the elements that queue work for a frame and push its output at once, with the work
 * still pending. It holds each input until that work ends, and bounds how much is queued. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "base/allocation.h"
#include "memory/element-queue.h"

#define GST_TYPE_GPU_FILTER (gst_gpu_filter_get_type ())
#define GST_GPU_FILTER(object) \
  (G_TYPE_CHECK_INSTANCE_CAST (object, GST_TYPE_GPU_FILTER, GstGpuFilter))
#define GST_GPU_FILTER_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST (klass, GST_TYPE_GPU_FILTER, GstGpuFilterClass))

typedef struct {
  GstBaseTransform parent;

  /*< protected >*/
  GstGpuStats *stats;
  guint max_in_flight; /* atomic; 0 chooses by frame size */

  /* Under the stream lock. */
  GstGpuElementQueue *element_queue; /* NULL until gst_gpu_filter_use_context() */
  GstGpuFrameInfo in, out;
  GstGpuAllocation downstream;

  /*< private >*/
  struct _GstGpuReleaseQueue *release_queue;
  gboolean shortage_seen;
} GstGpuFilter;

typedef struct {
  GstBaseTransformClass parent_class;

  /* Queues the work for @frame, and returns a reference to the output, which may be the input. */
  GstBuffer *(*submit) (GstGpuFilter *self, GstGpuFrame *frame, GError **error);
} GstGpuFilterClass;

GType gst_gpu_filter_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuFilter, gst_object_unref)

/* Moves the element to @context, after finishing its work on any other. */
gboolean gst_gpu_filter_use_context (GstGpuFilter *self, GstGpuContext *context, GError **error);

/* Calls @release on @data when @fence has completed. @input is the buffer that @data keeps from its
 * owner until then, or NULL. */
void gst_gpu_filter_hold (GstGpuFilter *self, GstGpuFence *fence, GstBuffer *input, gpointer data,
    GDestroyNotify release);

/* Marks @output as written by the work queued so far, and holds @input until that has ended. */
gboolean gst_gpu_filter_commit (
    GstGpuFilter *self, const GstGpuFrame *input, const GstGpuFrame *output, GError **error);

/* Gets an output frame with @layout, where downstream wants it. */
gboolean gst_gpu_filter_acquire (
    GstGpuFilter *self, const GstGpuLayout *layout, GstGpuFrame *output, GError **error);

/* The most inputs that the element holds at once, if they have @frame_size bytes. */
guint gst_gpu_filter_get_limit (GstGpuFilter *self, gsize frame_size);

/* Posts @error, and returns FALSE. */
gboolean gst_gpu_filter_fail (GstGpuFilter *self, const GError *error);
