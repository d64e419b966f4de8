/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/log.h"

GstDebugCategory *
gst_gpu_get_debug_category (void)
{
  static GstDebugCategory *once;

  if (g_once_init_enter (&once)) {
    GstDebugCategory *category = NULL;

    GST_DEBUG_CATEGORY_INIT (category, "gpu", 0, "GPU elements");
    g_once_init_leave (&once, category);
  }
  return once;
}
