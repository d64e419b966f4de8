/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The caps and the waiting query of an aggregator's sink pads. They are attached to each pad, so
 * that a subclass may choose any type of pad. Only the source pad's thread uses the caps. */
#pragma once

#include <gst/base/gstaggregator.h>

#include "base/executor.h"

typedef struct {
  GstCaps *caps;
  GstGpuFrameInfo info;
} GstGpuPadCaps;

/* Posts an error if the @caps cannot be used. A GstVideoAggregator gets @for_parent instead. */
gboolean gst_gpu_aggregator_pad_set_caps (
    GstPad *pad, GstGpuExecutor *executor, GstCaps *caps, const GstCaps *for_parent);

/* All zeros until the pad has had caps. */
const GstGpuPadCaps *gst_gpu_aggregator_pad_get_latest (GstPad *pad);

/* Returns what the caps say about the pad's present frame. A GstVideoAggregatorPad goes on showing
 * its last frame, in the caps before, until the next one is due. */
const GstGpuFrameInfo *gst_gpu_aggregator_get_pad_info (GstPad *pad);

/* When a pad is flushed or released, GstAggregator lets upstream free a query that the source pad's
 * thread is still answering. So a stand-in goes through the pad's queue in its place. */

typedef gboolean (*GstGpuPadQueryFunc) (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *query);

/* For upstream's thread. Has @enqueue wait for the stand-in, and returns once @query is not in use.
 */
gboolean gst_gpu_aggregator_pad_queue_query (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *query, GstGpuPadQueryFunc enqueue);

/* Calls @answer for @query, or for the one that it stands for if that is still waiting. */
gboolean gst_gpu_aggregator_pad_answer_query (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *query, GstGpuPadQueryFunc answer);
