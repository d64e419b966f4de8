/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The side of GstGpuAggregator and GstGpuVideoAggregator that our own elements see. They get frames
 * instead of planes, so that they can run the picture engine. */
#pragma once

#include "base/executor.h"
#include "gst/gpu/aggregator.h"

/* Queues the work that fills @output from the inputs. The base class then commits it. */
typedef gboolean (*GstGpuAggregatorSubmit) (
    GstAggregator *self, const GstGpuFrame *output, GError **error);

/* Only the source pad's thread uses these fields. */
struct _GstGpuAggregatorPrivate {
  GstGpuExecutor *executor;
  GstGpuAggregatorSubmit submit; /* an instance sets it; the default calls the class's process */
  GstGpuFrameInfo out;

  /* The inputs of the output that is being made, all on the executor's device. */
  GPtrArray *pads;
  GArray *frames; /* of GstGpuFrame */

  /*< private >*/
  GArray *planes; /* of the frames, for the class's process */
};

/* Returns what the caps say about the present frame of a sink pad. */
const GstGpuFrameInfo *gst_gpu_aggregator_get_pad_info (GstPad *pad);

/* Adds @buffer to the inputs, as a frame of @pad. A gap is left out, and so is a bad frame, with a
 * warning. Any other failure has been posted. */
GstFlowReturn gst_gpu_aggregator_add_input (GstAggregator *self, GstPad *pad, GstBuffer *buffer);

/* Fills @output, which comes from gst_gpu_executor_acquire(), from the inputs, and forgets those.
 * Any failure has been posted. */
GstFlowReturn gst_gpu_aggregator_submit (GstAggregator *self, const GstGpuFrame *output);
