/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes Chrome's trace format, which Perfetto opens. Any thread may add events; they wait in a
 * bounded buffer for a flush. The file is valid JSON after each. Times are those of gst_gpu_now().
 */
#pragma once

#include "device/timeline.h"

typedef struct _GstGpuChrome GstGpuChrome;

/* It lasts as long as the process. */
GstGpuChrome *gst_gpu_chrome_new (const gchar *path, GError **error);

/* A slice on the calling thread's track. */
void gst_gpu_chrome_add_slice (
    GstGpuChrome *chrome, const gchar *category, const gchar *name, gint64 start, gint64 end);

/* A slice on its queue's track, and an arrow to it from its submission. */
void gst_gpu_chrome_add_work (GstGpuChrome *chrome, const GstGpuTimedWork *work);

/* For one thread at a time. After a failure nothing more is written, and it does not fail again. */
gboolean gst_gpu_chrome_flush (GstGpuChrome *chrome, GError **error);

/* How many events found the buffer full since the last call. */
guint64 gst_gpu_chrome_take_lost (GstGpuChrome *chrome);
