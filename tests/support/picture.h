/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames as plain arrays of codes. GStreamer's own unpack functions read them, so what the tests
 * know of formats owes nothing to the plugin's table. */
#pragma once

#include "memory/layout.h"

typedef struct {
  GstVideoInfo info;
  int n_components;
  int width[4], height[4], depth[4];
  guint16 *codes[4];
} Picture;

/* Reads the whole frame that the buffer's video meta, or else @info, describes. */
Picture *picture_new (const GstVideoInfo *info, GstBuffer *buffer);
/* The same for any picture that the elements take. A Bayer mosaic is read as grey. */
Picture *picture_new_from_frame_info (const GstGpuFrameInfo *info, GstBuffer *buffer);

void picture_free (Picture *picture);

static inline int
picture_at (const Picture *picture, int c, int x, int y)
{
  return picture->codes[c][(gsize) y * picture->width[c] + x];
}

gboolean pictures_are_equal (const Picture *a, const Picture *b);

/* The same bytes for the same seed. */
void fill_with_noise (guint8 *data, gsize size, guint32 seed);

GstBuffer *noise_buffer_new (gsize size, guint32 seed);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Picture, picture_free)
