/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of a recording's index, as docs/storage.md describes it. Every version that was ever
 * written must stay readable. */
#pragma once

#include "storage/catalog.h"

#define GST_GPU_INDEX_MAGIC "gst-gpu-index "
#define GST_GPU_INDEX_VERSION 1
#define GST_GPU_INDEX_HEADER GST_GPU_INDEX_MAGIC G_STRINGIFY (GST_GPU_INDEX_VERSION) "\n"

gchar *gst_gpu_index_get_path (const gchar *location);

void gst_gpu_index_append_take (GString *text, const GstCaps *caps, const GstGpuLayout *layout);
void gst_gpu_index_append_frame (GString *text, guint64 offset, GstBuffer *buffer);

gboolean gst_gpu_index_load (GstGpuCatalog *catalog, const gchar *path, GError **error);
