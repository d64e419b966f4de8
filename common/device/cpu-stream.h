/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams and events of the cpu device. A stream is a thread. Streams share no lock, so only an
 * event orders their work, and ThreadSanitizer sees a missing fence as a data race. */
#pragma once

#include "device/backend.h"

GstGpuStream *gst_gpu_cpu_stream_new (const gchar *name, GError **error);
void gst_gpu_cpu_stream_free (GstGpuStream *stream);

/* Has the stream's thread call @run on @data, and then g_free() it. */
void gst_gpu_cpu_stream_push (GstGpuStream *stream, GDestroyNotify run, gpointer data);

/* For these two, a @stream of NULL is the calling thread. */
void gst_gpu_cpu_stream_record (GstGpuStream *stream, GstGpuEvent *event);
void gst_gpu_cpu_stream_wait (GstGpuStream *stream, GstGpuEvent *event);
void gst_gpu_cpu_stream_finish (GstGpuStream *stream);

/* Makes @event complete after the work that all of @streams have now. */
void gst_gpu_cpu_streams_record (const GList *streams, GstGpuEvent *event);

GstGpuEvent *gst_gpu_cpu_event_new (gboolean wakes);
void gst_gpu_cpu_event_free (GstGpuEvent *event);
/* When its latest recording was reached, or 0. */
gint64 gst_gpu_cpu_event_get_time (GstGpuEvent *event);
void gst_gpu_cpu_event_sync (GstGpuEvent *event);
