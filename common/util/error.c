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
