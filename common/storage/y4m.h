/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YUV4MPEG2 files, as FFmpeg and y4menc write them. */
#pragma once

#include "storage/catalog.h"

gboolean gst_gpu_y4m_is_one (int fd);

/* Reads every frame's header. The last frame that it lists may be incomplete. */
gboolean gst_gpu_y4m_load (GstGpuCatalog *catalog, int fd, guint64 file_size, GError **error);

/* Repacks a frame as the file has it into @frame, which has the layout of @section. */
void gst_gpu_y4m_repack (const GstGpuSection *section, const guint8 *stored, guint8 *frame);
