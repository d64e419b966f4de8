/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/tensor-meta.h"

static gboolean
meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  *(GstGpuTensorMeta *) meta = (GstGpuTensorMeta){ .meta = *meta };
  return TRUE;
}

static gboolean
meta_transform (GstBuffer *dst, GstMeta *meta, GstBuffer *src, GQuark type, gpointer data)
{
  if (!GST_META_TRANSFORM_IS_COPY (type))
    return FALSE;

  gst_gpu_buffer_set_tensor_meta (dst, (GstGpuTensorMeta *) meta);
  return TRUE;
}

static const GstMetaInfo *
get_info (void)
{
  static const gchar *tags[] = { NULL };
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info,
        gst_meta_register (gst_meta_api_type_register ("GstGpuTensorMetaAPI", tags),
            "GstGpuTensorMeta", sizeof (GstGpuTensorMeta), meta_init, NULL, meta_transform));
  return info;
}

GstGpuTensorMeta *
gst_gpu_buffer_get_tensor_meta (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);

  return (GstGpuTensorMeta *) gst_buffer_get_meta (buffer, get_info ()->api);
}

void
gst_gpu_buffer_set_tensor_meta (GstBuffer *buffer, const GstGpuTensorMeta *values)
{
  GstGpuTensorMeta *meta = gst_gpu_buffer_get_tensor_meta (buffer);

  if (!meta)
    meta = (GstGpuTensorMeta *) gst_buffer_add_meta (buffer, get_info (), NULL);

  const GstMeta header = meta->meta;
  *meta = *values;
  meta->meta = header;
}
