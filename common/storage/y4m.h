/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YUV4MPEG2 files, as FFmpeg and y4menc write them. */
#pragma once

#include "storage/catalog.h"

gboolean gst_gpu_y4m_is_one (int fd);

/* Reads every frame's header. The last frame that it lists may be incomplete. */
gboolean gst_gpu_y4m_load (GstGpuCatalog *catalog, int fd, guint64 file_size, GError **error);

/* For a take that needs repacking: the size of a frame in the file, and the work itself, which
 * fills @frame in the take's layout. */
gsize gst_gpu_y4m_get_planar_size (const GstGpuTake *take);
void gst_gpu_y4m_repack (const GstGpuTake *take, const guint8 *stored, guint8 *frame);
