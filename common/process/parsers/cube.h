/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Colour look-up tables in the .cube format, as Adobe specified it and as DaVinci Resolve extends
 * it. */
#pragma once

#include <glib.h>

#include "kernels/lut.h"

#define GST_GPU_CUBE_LIMIT ((gsize) 512 << 20)

/* Never changes. Refcounted with g_atomic_rc_box_acquire(). */
typedef struct {
  GpuLut shape;
  GBytes *entries;   /* of GpuFloat4 */
  GBytes *on_device; /* the same, as the shape says that kernels read them */
  double radius;     /* how far from 0.5 they are at most */
} GstGpuLut;

/* Errors give the cause, and leave it to the caller to say of what. */
GstGpuLut *gst_gpu_cube_parse (const gchar *text, gsize size, GError **error);
GstGpuLut *gst_gpu_cube_load (const gchar *path, GError **error);

void gst_gpu_lut_unref (GstGpuLut *lut);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuLut, gst_gpu_lut_unref)
