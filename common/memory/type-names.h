/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Caps and structures that another process has written as text. */
#pragma once

#include <glib.h>

/* The text names each field's type, and GStreamer refuses all of it if this process has not
 * registered one of them. This returns a copy in which such fields are strings. */
gchar *gst_gpu_replace_unknown_types (const gchar *text);
