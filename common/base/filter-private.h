/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The side of GstGpuFilter that our own elements see. They get frames instead of planes, and choose
 * their output buffer themselves, so that they can run the picture engine or pass a frame on. */
#pragma once

#include "base/executor.h"
#include "gst/gpu/filter.h"

/* Queues the work for one output of @frame, and returns a reference to it, which may be the input.
 */
typedef GstBuffer *(*GstGpuFilterSubmit) (GstGpuFilter *self, GstGpuFrame *frame, GError **error);

/* Unless a comment says otherwise, the fields are under the stream lock. */
struct _GstGpuFilterPrivate {
  GstGpuExecutor *executor;
  GstGpuFilterSubmit submit; /* an instance sets it; the default calls the class's process */
  GstGpuFrameInfo in, out;
  guint index, n_outputs; /* which of the present frame's outputs is being made */

  /*< private >*/
  guint n_past, n_future;      /* written under the object lock too */
  GstClockTime frame_duration; /* likewise */
  gboolean has_caps;
  gboolean is_pushing; /* GstBaseTransform has not come back for the output after the last one */
  GArray *window;      /* of GstGpuFrame, oldest first */
  guint present;  /* the index in that of the first frame whose outputs have not all been made */
  GArray *planes; /* of the window, while the class's process runs */
};

/* Returns a frame of the window, as gst_gpu_filter_get_input() does its planes. */
GstGpuFrame *gst_gpu_filter_get_frame (GstGpuFilter *self, gint offset);

/* Makes @output the present frame if nobody else can see that, and else a copy on the device, so
 * that kernels may draw on it. The present frame may then have no buffer any more. */
gboolean gst_gpu_filter_take_frame (GstGpuFilter *self, GstGpuFrame *output, GError **error);

/* Marks @output as written by the work queued so far, and holds the window until that has ended. */
gboolean gst_gpu_filter_commit (GstGpuFilter *self, const GstGpuFrame *output, GError **error);

/* Gives the present @output, which has the times of its input, the @nth of the equal parts that the
 * outputs of that input have of @duration. */
void gst_gpu_filter_share_time (
    const GstGpuFilter *self, GstBuffer *output, GstClockTime duration, guint nth);

/* Returns what the element announces upstream: it takes any layout and crop, and holds as many
 * frames as it may queue, together with its window. */
GstGpuAllocation gst_gpu_filter_get_allocation (GstGpuFilter *self);

/* The same for an element that sends upstream's own buffers on, so that they have to suit
 * downstream. */
GstGpuAllocation gst_gpu_filter_get_in_place_allocation (GstGpuFilter *self);
