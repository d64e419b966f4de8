/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What goes to another process with a frame's memory: its caps, times, flags and metas. */
#pragma once

#include <gst/gst.h>

/* When a frame was shown in the writer's process. */
typedef struct {
  GstClockTime running_time, stream_time;
  gint64 sent; /* as g_get_monotonic_time() gives it */
} GstGpuFrameTimes;

/* Fails with GST_GPU_ERROR_BAD_FRAME if the metas do not fit into a message. */
GBytes *gst_gpu_description_write (
    GstBuffer *buffer, const gchar *caps, const GstGpuFrameTimes *times, GError **error);

/* Gives a new @buffer what the @description says, and returns the text of its caps. */
gchar *gst_gpu_description_read (
    GBytes *description, GstBuffer *buffer, GstGpuFrameTimes *times, GError **error);
