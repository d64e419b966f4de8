/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "util/error.h"

gboolean
gst_gpu_fail (GError **error, GstGpuError code, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree gchar *text = g_strdup_vprintf (format, args);
  va_end (args);

  g_autofree gchar *valid = g_utf8_make_valid (text, -1);
  g_set_error_literal (error, GST_GPU_ERROR, (gint) code, valid);
  return FALSE;
}

GThread *
gst_gpu_thread_new (const gchar *name, GThreadFunc func, gpointer data, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GThread *thread = g_thread_try_new (name, func, data, &cause);

  if (!thread)
    gst_gpu_fail (error, GST_GPU_ERROR_NO_MEMORY,
        "Cannot start the thread %s (%s). Run fewer streams, or raise the limits on threads and "
        "address space (ulimit -u and -v).",
        name, cause->message);
  return thread;
}
