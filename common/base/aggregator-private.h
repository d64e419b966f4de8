/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The side of GstGpuAggregator and GstGpuVideoAggregator that our own elements see. They get frames
 * instead of planes, so that they can run the picture engine. */
#pragma once

#include "base/aggregator-pad.h"
#include "gst/gpu/aggregator.h"

/* Queues the work that fills @output from the inputs. The base class then commits it. */
typedef gboolean (*GstGpuAggregatorSubmit) (
    GstAggregator *self, const GstGpuFrame *output, GError **error);

/* Only the source pad's thread uses these fields. */
struct _GstGpuAggregatorPrivate {
  GstGpuExecutor *executor;
  GstGpuAggregatorSubmit submit; /* an instance sets it; the default calls the class's process */
  gboolean ignores_sink_caps;    /* an instance sets it if its output does not depend on them */
  GstGpuFrameInfo out;

  /* The inputs of the output that is being made, all on the executor's device. */
  GPtrArray *pads;
  GArray *frames; /* of GstGpuFrame */

  /*< private >*/
  GArray *planes; /* of the frames, for the class's process */
};

/* Adds "sink_%u" for pads of @pad_type, and "src". Takes over the caps. */
void gst_gpu_aggregator_add_pad_templates (
    GstElementClass *klass, GType pad_type, GstCaps *sink, GstCaps *src);

/* Any thread may call this. */
GPtrArray *gst_gpu_aggregator_ref_sink_pads (gpointer self);

/* These two are for a subclass with an aggregate function of its own. */

/* Sets @frame to the frame in @buffer from @pad, on the executor's device. It is left alone for a
 * gap, and for a bad frame, which gets a warning. Any other failure has been posted. */
GstFlowReturn gst_gpu_aggregator_read_frame (
    GstAggregator *self, GstPad *pad, GstBuffer *buffer, GstGpuFrame *frame);

/* Stamps @output with the position in the source pad's segment that has this running @time. */
void gst_gpu_aggregator_set_running_time (
    GstAggregator *self, GstBuffer *output, GstClockTime time);
