/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading the files that settings name. */
#pragma once

#include <stdio.h>

#include "util/error.h"

/* Opens a regular file of at most @limit bytes, and gives its @size. The error gives the cause
 * alone. */
FILE *gst_gpu_file_open_regular (const gchar *path, gsize limit, gsize *size, GError **error);

/* The whole of a regular file of at most @limit bytes, followed by a zero that is not counted. The
 * error gives the cause alone. */
GBytes *gst_gpu_file_read (const gchar *path, gsize limit, GError **error);

/* How many bytes at the start of @text are a byte-order mark. */
gsize gst_gpu_text_get_start (const gchar *text, gsize size);
