/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuflushing.h"

gboolean
gst_gpu_pad_is_flushing (GstPad *pad)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

  return GST_PAD_IS_FLUSHING (pad);
}

gboolean
gst_gpu_query_is_late (GstPad *pad, GstQuery *query)
{
  return GST_QUERY_IS_SERIALIZED (query) && gst_gpu_pad_is_flushing (pad);
}
