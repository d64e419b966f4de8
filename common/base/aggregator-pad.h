/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The caps of an aggregator's sink pads. They are attached to each pad, so that a subclass may
 * choose any type of pad. Only the source pad's thread uses them. */
#pragma once

#include "base/executor.h"

typedef struct {
  GstCaps *caps;
  GstGpuFrameInfo info;
} GstGpuPadCaps;

/* For a new sink pad. */
void gst_gpu_aggregator_pad_prepare (GstPad *pad);

/* Posts an error if the @caps cannot be used. */
gboolean gst_gpu_aggregator_pad_set_caps (GstPad *pad, GstGpuExecutor *executor, GstCaps *caps);

/* All zeros until the pad has had caps. */
const GstGpuPadCaps *gst_gpu_aggregator_pad_get_latest (GstPad *pad);

/* Returns what the caps say about the pad's present frame. A GstVideoAggregatorPad goes on showing
 * its last frame, in the caps before, until the next one is due. */
const GstGpuFrameInfo *gst_gpu_aggregator_get_pad_info (GstPad *pad);
