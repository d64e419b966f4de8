/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading the files that settings name. */
#pragma once

#include "device/error.h"

/* The whole of a regular file of at most @limit bytes, followed by a zero that is not counted. The
 * error gives the cause alone. */
GBytes *gst_gpu_file_read (const gchar *path, gsize limit, GError **error);

/* Sets an error about a setting, and returns FALSE. */
gboolean gst_gpu_refuse (GError **error, const gchar *format, ...) G_GNUC_PRINTF (2, 3);
