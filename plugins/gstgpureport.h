/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the elements post on the bus, and tell profilers. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "device/range.h"
#include "memory/stats.h"

/* A reference to the outermost bin around @element, or to itself. */
GstObject *gst_gpu_get_pipeline (GstElement *element);

/* Posts @error, and returns the flow result that it calls for. A bad frame is only a warning, is
 * counted as dropped, and gives GST_BASE_TRANSFORM_FLOW_DROPPED. A failed device is reported once
 * per pipeline, however many elements notice. */
GstFlowReturn gst_gpu_report_error (GstElement *element, GstGpuStats *stats, const GError *error);

/* Begins the range of @element's work on its next frame, which has @size bytes. */
void gst_gpu_report_frame (GstGpuRange *range, gpointer element, GstGpuStats *stats, gsize size);

/* Warns of a property's value that came while playing, and is not used. */
void gst_gpu_report_bad_value (GstElement *element, const GError *error);

/* Warns, once per pipeline, if @stats show that pinned memory ran out. @seen is the caller's note
 * of having done so. */
void gst_gpu_report_shortage (GstElement *element, GstGpuStats *stats, gboolean *seen);

/* For an element that starts: lets its pipeline hear those two again. */
void gst_gpu_report_reset (GstElement *element);
