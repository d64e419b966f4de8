/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arrays in NumPy's .npy format, versions 1 to 3. Each becomes float32 or float64, whichever holds
 * its type exactly. */
#pragma once

#include <glib.h>

/* A float32 map of the largest picture fits. */
#define GST_GPU_NPY_LIMIT ((gsize) 2049 << 20)
#define GST_GPU_MAX_DIMENSIONS 4

/* Never changes. Refcounted with g_atomic_rc_box_acquire(). */
typedef struct {
  guint n_dimensions;
  gsize shape[GST_GPU_MAX_DIMENSIONS]; /* 1 beyond the dimensions; none is 0 */
  gsize item_size;                     /* 4 for float32, 8 for float64 */
  GBytes *data;         /* in C order and the host's byte order, whatever the file's were */
  gchar stored_type[4]; /* the file's, as NumPy abbreviates it: "f4", "u2" */
} GstGpuArray;

/* Errors give the cause, and leave it to the caller to say of what. */
GstGpuArray *gst_gpu_npy_parse (GBytes *file, GError **error);
GstGpuArray *gst_gpu_npy_load (const gchar *path, GError **error);

/* Whether the file is a .npz archive of arrays, which those two refuse. */
gboolean gst_gpu_npy_is_archive (const gchar *path);

gsize gst_gpu_array_count (const GstGpuArray *array);
double gst_gpu_array_get (const GstGpuArray *array, gsize index);

void gst_gpu_array_unref (GstGpuArray *array);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuArray, gst_gpu_array_unref)
