/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/parsers/file.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

gsize
gst_gpu_text_get_start (const gchar *text, gsize size)
{
  static const gchar mark[] = "\xef\xbb\xbf";

  return size >= strlen (mark) && memcmp (text, mark, strlen (mark)) == 0 ? strlen (mark) : 0;
}

GBytes *
gst_gpu_file_read (const gchar *path, gsize limit, GError **error)
{
  g_autoptr (GError) failure = NULL;
  GStatBuf status;
  gchar *contents;
  gsize size;

  /* Reading a pipe or a device might never end. */
  if (g_stat (path, &status) != 0)
    gst_gpu_refuse (error, "%s.", g_strerror (errno));
  else if (!S_ISREG (status.st_mode))
    gst_gpu_refuse (error, "It is not a regular file.");
  else if ((gsize) status.st_size > limit)
    gst_gpu_refuse (error,
        "It is too large: %" G_GSIZE_FORMAT " bytes, and the limit is %" G_GSIZE_FORMAT " MiB.",
        (gsize) status.st_size, limit >> 20);
  else if (!g_file_get_contents (path, &contents, &size, &failure))
    gst_gpu_refuse (error, "%s.", failure->message);
  else
    return g_bytes_new_take (contents, size);
  return NULL;
}
