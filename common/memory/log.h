/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sends a source file's log to the category "gpu", which the library and the plugin share.
 *
 * GST_INFO tells a user what was negotiated and chosen, and why, once for each decision. GST_LOG
 * follows each frame. */
#pragma once

#include <gst/gst.h>

GstDebugCategory *gst_gpu_get_debug_category (void);

#undef GST_CAT_DEFAULT
#define GST_CAT_DEFAULT gst_gpu_get_debug_category ()
