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

/* Reading a pipe or a device might never end. */
static gboolean
check_file (const gchar *path, gsize limit, gsize *size, GError **error)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0)
    return gst_gpu_refuse (error, "%s.", g_strerror (errno));
  if (!S_ISREG (status.st_mode))
    return gst_gpu_refuse (error, "It is not a regular file.");

  *size = (gsize) status.st_size;
  return *size <= limit ||
      gst_gpu_refuse (error,
          "It is too large: %" G_GSIZE_FORMAT " bytes, and the limit is %" G_GSIZE_FORMAT " MiB.",
          *size, limit >> 20);
}

FILE *
gst_gpu_file_open_regular (const gchar *path, gsize limit, gsize *size, GError **error)
{
  if (!check_file (path, limit, size, error))
    return NULL;

  FILE *file = fopen (path, "re");
  if (!file)
    gst_gpu_refuse (error, "%s.", g_strerror (errno));
  return file;
}

GBytes *
gst_gpu_file_read (const gchar *path, gsize limit, GError **error)
{
  g_autoptr (GError) failure = NULL;
  gchar *contents;
  gsize size;

  if (!check_file (path, limit, &size, error))
    return NULL;
  if (g_file_get_contents (path, &contents, &size, &failure))
    return g_bytes_new_take (contents, size);

  gst_gpu_refuse (error, "%s.", failure->message);
  return NULL;
}
