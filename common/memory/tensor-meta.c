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

static gboolean
batch_meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  *(GstGpuBatchMeta *) meta = (GstGpuBatchMeta){ .meta = *meta };
  return TRUE;
}

static void
batch_meta_free (GstMeta *meta, GstBuffer *buffer)
{
  const GstGpuBatchMeta *batch = (GstGpuBatchMeta *) meta;

  for (guint i = 0; i < batch->n_rows; i++) {
    gst_object_unref (batch->rows[i].pad);
    gst_sample_unref (batch->rows[i].frame);
  }
  g_free (batch->rows);
}

static gboolean
batch_meta_transform (GstBuffer *dst, GstMeta *meta, GstBuffer *src, GQuark type, gpointer data)
{
  const GstGpuBatchMeta *batch = (GstGpuBatchMeta *) meta;

  if (!GST_META_TRANSFORM_IS_COPY (type))
    return FALSE;

  gst_gpu_buffer_add_batch_meta (dst, batch->rows, batch->n_rows);
  return TRUE;
}

static const GstMetaInfo *
get_batch_info (void)
{
  static const gchar *tags[] = { NULL };
  static const GstMetaInfo *info;

  if (g_once_init_enter (&info))
    g_once_init_leave (&info,
        gst_meta_register (gst_meta_api_type_register ("GstGpuBatchMetaAPI", tags),
            "GstGpuBatchMeta", sizeof (GstGpuBatchMeta), batch_meta_init, batch_meta_free,
            batch_meta_transform));
  return info;
}

GstGpuBatchMeta *
gst_gpu_buffer_get_batch_meta (GstBuffer *buffer)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);

  return (GstGpuBatchMeta *) gst_buffer_get_meta (buffer, get_batch_info ()->api);
}

void
gst_gpu_buffer_add_batch_meta (GstBuffer *buffer, const GstGpuBatchRow *rows, guint n_rows)
{
  GstGpuBatchMeta *meta = (GstGpuBatchMeta *) gst_buffer_add_meta (buffer, get_batch_info (), NULL);

  meta->rows = g_memdup2 (rows, n_rows * sizeof *rows);
  meta->n_rows = n_rows;
  for (guint i = 0; i < n_rows; i++) {
    gst_object_ref (rows[i].pad);
    gst_sample_ref (rows[i].frame);
  }
}
