/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading and writing files by descriptor, and saying why that failed. */
#pragma once

#include "util/error.h"

/* Adds the @count that a read or a write gave to @done, and says whether to go on. */
gboolean gst_gpu_io_advance (gssize count, gsize *done);

/* Plain reads and writes of all @size bytes. On failure errno says why, and is 0 at the file's end.
 */
gboolean gst_gpu_read_all (int fd, gpointer data, gsize size, guint64 offset);
gboolean gst_gpu_write_all (int fd, gconstpointer data, gsize size, guint64 offset);

/* Sets "Cannot @action @path" with errno's reason, and returns FALSE. */
gboolean gst_gpu_fail_on_file (
    GError **error, GstGpuError code, const gchar *action, const gchar *path);
