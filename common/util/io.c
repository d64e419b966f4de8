/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "util/io.h"

#include <errno.h>
#include <unistd.h>

gboolean
gst_gpu_fail_on_file (GError **error, GstGpuError code, const gchar *action, const gchar *path)
{
  const int cause = errno;
  g_autofree gchar *name = g_filename_display_name (path);

  g_set_error (error, GST_GPU_ERROR,
      cause == ENOSPC || cause == EDQUOT ? GST_GPU_ERROR_DISK_FULL : code, "Cannot %s %s: %s.",
      action, name, cause ? g_strerror (cause) : "it ends too soon");
  return FALSE;
}

gboolean
gst_gpu_io_advance (gssize count, gsize *done)
{
  if (count == 0)
    errno = 0;
  *done += MAX (count, 0);
  return count > 0 || (count == -1 && errno == EINTR);
}

gboolean
gst_gpu_read_all (int fd, gpointer data, gsize size, guint64 offset)
{
  gsize done = 0;

  while (done < size &&
      gst_gpu_io_advance (
          pread (fd, (guint8 *) data + done, size - done, (off_t) (offset + done)), &done))
    continue;
  return done == size;
}

gboolean
gst_gpu_write_all (int fd, gconstpointer data, gsize size, guint64 offset)
{
  gsize done = 0;

  while (done < size &&
      gst_gpu_io_advance (
          pwrite (fd, (const guint8 *) data + done, size - done, (off_t) (offset + done)), &done))
    continue;
  return done == size;
}
