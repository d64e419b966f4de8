/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The text of a recording's index, as docs/storage.md describes it. Every version that was ever
 * written must stay readable. */
#pragma once

#include "storage/catalog.h"

#define GST_GPU_INDEX_MAGIC "gst-gpu-index"
#define GST_GPU_INDEX_VERSION 2
#define GST_GPU_INDEX_HEADER GST_GPU_INDEX_MAGIC " " G_STRINGIFY (GST_GPU_INDEX_VERSION) "\n"

gchar *gst_gpu_index_get_path (const gchar *location);

/* Fails, with @text left as it is, for caps that could not be read back. */
gboolean gst_gpu_index_append_section (
    GString *text, const GstCaps *caps, const GstGpuLayout *layout, GError **error);
void gst_gpu_index_append_frame (GString *text, guint64 offset, GstBuffer *buffer);

/* Puts a line at the start of @text that ties the index to its file, by a digest of the frame that
 * lies @skew bytes into @bounce and at @offset in the file. */
gboolean gst_gpu_index_prepend_check (GString *text, const GstGpuStore *store,
    const GstGpuBounceBuffer *bounce, gsize skew, guint64 offset, gsize size, GError **error);

/* Reads the index at @path, and fails unless its checks hold for the file of frames @fd. */
gboolean gst_gpu_index_load (GstGpuCatalog *catalog, const gchar *path, int fd, GError **error);
