/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/parsers/npy.h"

#include <string.h>

#include "process/parsers/file.h"

#define MAGIC "\x93NUMPY"
#define LONGEST_HEADER 65535

typedef struct {
  gsize size; /* where the data start */
  gboolean is_swapped, is_fortran;
} Header;

/* The header is a Python dictionary. Gives the part of the value of @key that @pattern captures. */
static gchar *
find_value (const gchar *header, const gchar *key, const gchar *pattern)
{
  g_autofree gchar *whole = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (regex, header, 0, &match) ? g_match_info_fetch (match, 1) : NULL;
}

static gboolean
read_shape (GstGpuArray *array, const gchar *text, GError **error)
{
  g_auto (GStrv) sides = g_strsplit (text, ",", GST_GPU_MAX_DIMENSIONS + 2);
  gsize room = GST_GPU_NPY_LIMIT / array->item_size;

  for (gchar **side = sides; *side; side++) {
    guint64 length;

    /* Python 2 wrote "3L". */
    if (*g_strstrip (g_strdelimit (*side, "L", ' ')) == '\0' && !side[1])
      break;
    if (array->n_dimensions == GST_GPU_MAX_DIMENSIONS)
      return gst_gpu_refuse (error, "It has more than %d dimensions.", GST_GPU_MAX_DIMENSIONS);
    if (!g_ascii_string_to_unsigned (*side, 10, 1, room, &length, NULL))
      return gst_gpu_refuse (error,
          "Its shape (%.60s) is empty, or too large for the limit of %d MiB.", text,
          (int) (GST_GPU_NPY_LIMIT >> 20));
    array->shape[array->n_dimensions++] = length;
    room /= length;
  }
  return TRUE;
}

static gboolean
read_dictionary (GstGpuArray *array, Header *header, const gchar *text, GError **error)
{
  g_autofree gchar *type = find_value (text, "descr", "['\"]?([^'\",]*)");
  g_autofree gchar *order = find_value (text, "fortran_order", "(True|False)");
  g_autofree gchar *shape = find_value (text, "shape", "\\(([0-9L,\\s]*)\\)");

  if (!type || !order || !shape)
    return gst_gpu_refuse (error, "Its header is damaged.");
  if (!g_regex_match_simple ("^[<>=]f[48]$", type, G_REGEX_RAW, 0))
    return gst_gpu_refuse (error, "Its type is \"%.20s\". Save it as float32 or float64.", type);

  array->item_size = type[2] - '0';
  header->is_swapped = type[0] == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
  header->is_fortran = g_str_equal (order, "True");
  return read_shape (array, shape, error);
}

static gboolean
read_header (GstGpuArray *array, Header *header, const guint8 *file, gsize size, GError **error)
{
  const gsize n_magic = strlen (MAGIC);

  if (size < n_magic || memcmp (file, MAGIC, n_magic) != 0)
    return gst_gpu_refuse (error, "It is not a .npy file, as numpy.save() writes them.");
  if (size < 12)
    return gst_gpu_refuse (error, "It is truncated in its header.");
  if (file[6] < 1 || file[6] > 3)
    return gst_gpu_refuse (error, "It has version %d of the format. 1 to 3 are known.", file[6]);

  const gsize start = file[6] == 1 ? 10 : 12;
  gsize length = 0;
  for (gsize at = start - 1; at >= 8; at--)
    length = length << 8 | file[at];
  if (length > LONGEST_HEADER)
    return gst_gpu_refuse (error, "Its header is damaged.");
  if (start + length > size)
    return gst_gpu_refuse (error, "It is truncated in its header.");

  g_autofree gchar *text = g_strndup ((const gchar *) file + start, length);
  header->size = start + length;
  return read_dictionary (array, header, text, error);
}

static GBytes *
read_data (const GstGpuArray *array, const Header *header, GBytes *file)
{
  const guint8 *from = (const guint8 *) g_bytes_get_data (file, NULL) + header->size;
  const gsize item = array->item_size, count = gst_gpu_array_count (array);
  const gsize flip = header->is_swapped ? item - 1 : 0;
  const gsize *n = array->shape;

  g_assert (item > 0);
  if (!header->is_fortran && !header->is_swapped)
    return (guintptr) from % item == 0 ? g_bytes_new_from_bytes (file, header->size, count * item)
                                       : g_bytes_new (from, count * item);

  guint8 *data = g_malloc (count * item);
  for (gsize i = 0; i < count; i++) {
    gsize place = i;

    /* In Fortran order the first index changes fastest. */
    if (header->is_fortran) {
      gsize rest = i;

      place = 0;
      for (guint d = 0; d < array->n_dimensions; rest /= n[d++])
        place = place * n[d] + rest % n[d];
    }
    for (gsize byte = 0; byte < item; byte++)
      data[place * item + byte] = from[i * item + (byte ^ flip)];
  }
  return g_bytes_new_take (data, count * item);
}

GstGpuArray *
gst_gpu_npy_parse (GBytes *file, GError **error)
{
  const gsize size = g_bytes_get_size (file);
  GstGpuArray array = { .shape = { 1, 1, 1, 1 } };
  Header header = { 0 };

  if (!read_header (&array, &header, g_bytes_get_data (file, NULL), size, error))
    return NULL;

  const gsize needed = gst_gpu_array_count (&array) * array.item_size;
  if (size - header.size != needed) {
    gst_gpu_refuse (error,
        "It is %s: it has %" G_GSIZE_FORMAT
        " bytes of data, and its shape calls for %" G_GSIZE_FORMAT ".",
        size - header.size < needed ? "truncated" : "too long", size - header.size, needed);
    return NULL;
  }

  array.data = read_data (&array, &header, file);
  return g_atomic_rc_box_dup (sizeof array, &array);
}

GstGpuArray *
gst_gpu_npy_load (const gchar *path, GError **error)
{
  g_autoptr (GBytes) file = gst_gpu_file_read (path, GST_GPU_NPY_LIMIT, error);

  return file ? gst_gpu_npy_parse (file, error) : NULL;
}

gsize
gst_gpu_array_count (const GstGpuArray *array)
{
  return array->shape[0] * array->shape[1] * array->shape[2] * array->shape[3];
}

double
gst_gpu_array_get (const GstGpuArray *array, gsize index)
{
  gconstpointer data = g_bytes_get_data (array->data, NULL);

  return array->item_size == 8 ? ((const double *) data)[index] : ((const float *) data)[index];
}

static void
clear_array (gpointer array)
{
  g_bytes_unref (((GstGpuArray *) array)->data);
}

void
gst_gpu_array_unref (GstGpuArray *array)
{
  g_atomic_rc_box_release_full (array, clear_array);
}
