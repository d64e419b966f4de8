/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the elements post on the bus, and when a flush means that they must keep quiet. */
#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/gst.h>

#include "memory/stats.h"

gboolean gst_gpu_pad_is_flushing (GstPad *pad);

/* Whether @query is serialized and @pad is flushing, so that it must be refused. One can arrive
 * even after its element has stopped. */
gboolean gst_gpu_query_is_late (GstPad *pad, GstQuery *query);

/* A reference to the outermost bin around @element, or to itself. */
GstObject *gst_gpu_get_pipeline (GstElement *element);

/* Posts @error, and returns the flow result that it calls for. A bad frame is only a warning, is
 * counted as dropped, and gives GST_BASE_TRANSFORM_FLOW_DROPPED. A failed device is reported once
 * per pipeline, however many elements notice. */
GstFlowReturn gst_gpu_report_error (GstElement *element, GstGpuStats *stats, const GError *error);

/* Warns of a property's value that came while playing, and is not used. */
void gst_gpu_report_bad_value (GstElement *element, const GError *error);

/* Warns, once per pipeline, if @stats show that pinned memory ran out. @seen is the caller's note
 * of having done so. */
void gst_gpu_report_shortage (GstElement *element, GstGpuStats *stats, gboolean *seen);

/* For an element that starts: lets its pipeline hear those two again. */
void gst_gpu_report_reset (GstElement *element);

/* Says on the bus why caps were refused, where GStreamer would give a bare "not negotiated".
 *
 * Before an element has had caps that is an error. Later it is a warning, since upstream may go
 * back to the caps that worked. Only the first element of a pipeline to notice speaks. */

/* Makes @sinkpad explain caps that its element cannot take, and an upstream that has no others. */
void gst_gpu_refusal_watch (GstPad *sinkpad);

/* Explains why the element of @pad could not serve @caps, if that is for want of a taker. @pad is
 * the sink pad that got them, or the pad of a source that is about to send them. */
void gst_gpu_refusal_explain (GstPad *pad, const GstCaps *caps);
