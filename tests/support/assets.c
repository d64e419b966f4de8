/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/assets.h"

#include <glib/gstdio.h>
#include <string.h>

static void
append_entry (GString *text, GRand *rand, int size, const int *indices)
{
  for (int c = 0; c < 3; c++) {
    gchar number[G_ASCII_DTOSTR_BUF_SIZE];
    const double value = (indices[c] + g_rand_double_range (rand, -0.6, 0.6)) / (size - 1);

    g_string_append (text, g_ascii_formatd (number, sizeof number, "%.6f", value));
    g_string_append_c (text, c < 2 ? ' ' : '\n');
  }
}

gchar *
cube_text_new (int curves, int cube)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);
  GString *text = g_string_new (NULL);

  if (curves > 0)
    g_string_append_printf (text, "LUT_1D_SIZE %d\nDOMAIN_MIN -0.1 0 0.1\n", curves);
  if (cube > 0)
    g_string_append_printf (text, "LUT_3D_SIZE %d\n", cube);
  for (int i = 0; i < curves; i++)
    append_entry (text, rand, curves, (int[]){ i, i, i });
  for (int i = 0; i < cube * cube * cube; i++)
    append_entry (text, rand, cube, (int[]){ i % cube, i / cube % cube, i / cube / cube });
  return g_string_free (text, FALSE);
}

GstGpuLut *
lut_new (int curves, int cube)
{
  g_autofree gchar *text = cube_text_new (curves, cube);
  GError *error = NULL;
  GstGpuLut *lut = gst_gpu_cube_parse (text, strlen (text), &error);

  g_assert_no_error (error);
  return lut;
}

GBytes *
npy_new (int version, const gchar *dictionary, gconstpointer data, gsize size)
{
  GString *file = g_string_new ("\x93NUMPY");
  const guint32 length = GUINT32_TO_LE (strlen (dictionary));

  g_string_append_len (file, ((gchar[]){ (gchar) version, 0 }), 2);
  g_string_append_len (file, (const gchar *) &length, version == 1 ? 2 : 4);
  g_string_append (file, dictionary);
  return g_string_free_to_bytes (g_string_append_len (file, data, (gssize) size));
}

GBytes *
npy_of (const double *values, int item_size, const gchar *shape)
{
  g_autofree gchar *dictionary = g_strdup_printf (
      "{'descr': '<f%d', 'fortran_order': False, 'shape': (%s,), }   \n", item_size, shape);
  g_auto (GStrv) sides = g_strsplit (shape, ",", -1);
  gsize count = 1;

  for (gchar **side = sides; *side; side++)
    count *= g_ascii_strtoull (*side, NULL, 10);

  g_autofree float *floats = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    floats[i] = (float) values[i];
  return npy_new (
      1, dictionary, item_size == 8 ? (gconstpointer) values : floats, count * item_size);
}

GstGpuArray *
array_new (const double *values, int item_size, const gchar *shape)
{
  g_autoptr (GBytes) file = npy_of (values, item_size, shape);
  GError *error = NULL;
  GstGpuArray *array = gst_gpu_npy_parse (file, &error);

  g_assert_no_error (error);
  return array;
}

TempFile *
temp_file_new (gconstpointer data, gsize size)
{
  gchar *path = NULL;

  g_assert_true (g_close (g_file_open_tmp ("gst-gpu-XXXXXX", &path, NULL), NULL));
  g_assert_true (
      g_file_set_contents_full (path, data, (gssize) size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return path;
}

TempFile *
temp_file_take (GBytes *bytes)
{
  g_autoptr (GBytes) owned = bytes;

  return temp_file_new (g_bytes_get_data (owned, NULL), g_bytes_get_size (owned));
}

void
temp_file_free (TempFile *path)
{
  g_unlink (path);
  g_free (path);
}
