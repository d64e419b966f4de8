/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Look-up tables and arrays for tests, as files and as the engine takes them. */
#pragma once

#include "process/settings.h"

/* A .cube file with curves and a cube of these sizes, either of which may be 0. Its entries are the
 * identity's, and some noise. */
gchar *cube_text_new (int curves, int cube);
GstGpuLut *lut_new (int curves, int cube);

/* A .npy file of that @version, with @size bytes of @data after the dictionary. */
GBytes *npy_new (int version, const gchar *dictionary, gconstpointer data, gsize size);

/* A .npy file of @values as numbers of @item_size bytes. @shape is as in "4, 3, 2". */
GBytes *npy_of (const double *values, int item_size, const gchar *shape);
GstGpuArray *array_new (const double *values, int item_size, const gchar *shape);

/* The path of a new file, which is removed with it. */
typedef gchar TempFile;
TempFile *temp_file_new (gconstpointer data, gsize size);
TempFile *temp_file_take (GBytes *bytes);
void temp_file_free (TempFile *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TempFile, temp_file_free)
