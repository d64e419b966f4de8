/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/parsers/npy.h"

#include <math.h>
#include <string.h>

#include "process/parsers/file.h"

#define MAGIC "\x93NUMPY"
#define ARCHIVE_MAGIC "PK\3\4"
#define LONGEST_HEADER 65535
#define CHUNK_SIZE ((gsize) 64 << 10)
#define LARGEST_EXACT (G_GINT64_CONSTANT (1) << 53)

typedef struct {
  gsize size; /* where the data start */
  gchar kind; /* 'f', 'i', 'u' or 'b' */
  gsize item_size;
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
  if (!g_regex_match_simple ("^[<>=|](f[248]|[iu][1248]|b1)$", type, G_REGEX_RAW, 0))
    return gst_gpu_refuse (
        error, "Its type is \"%.20s\". It must hold integers, or floats of up to 64 bits.", type);

  g_strlcpy (array->stored_type, type + 1, sizeof array->stored_type);
  header->kind = type[1];
  header->item_size = type[2] - '0';
  array->item_size = header->item_size > (header->kind == 'f' ? 4u : 2u) ? 8 : 4;
  header->is_swapped = type[0] == (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '>' : '<');
  header->is_fortran = g_str_equal (order, "True");
  return read_shape (array, shape, error);
}

static gboolean
read_header (GstGpuArray *array, Header *header, FILE *file, GError **error)
{
  guint8 start[12] = { 0 };
  const gsize n_read = fread (start, 1, 8, file);

  if (memcmp (start, ARCHIVE_MAGIC, strlen (ARCHIVE_MAGIC)) == 0)
    return gst_gpu_refuse (error,
        "It is a .npz archive. Unpack its .npy files with: python3 -m zipfile -e ARCHIVE.npz .");
  if (memcmp (start, MAGIC, strlen (MAGIC)) != 0)
    return gst_gpu_refuse (error, "It is not a .npy file, as numpy.save() writes them.");

  const gsize n_length = start[6] == 1 ? 2 : 4;
  if (n_read < 8 || fread (start + 8, n_length, 1, file) != 1)
    return gst_gpu_refuse (error, "It is truncated in its header.");
  if (start[6] < 1 || start[6] > 3)
    return gst_gpu_refuse (error, "It has version %d of the format. 1 to 3 are known.", start[6]);

  gsize length = 0;
  for (gsize at = 11; at >= 8; at--)
    length = length << 8 | start[at];
  if (length > LONGEST_HEADER)
    return gst_gpu_refuse (error, "Its header is damaged.");

  g_autofree gchar *text = g_malloc0 (length + 1);
  if (fread (text, 1, length, file) != length)
    return gst_gpu_refuse (error, "It is truncated in its header.");
  header->size = 8 + n_length + length;
  return read_dictionary (array, header, text, error);
}

static double
from_half (guint bits)
{
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double finite =
      exponent == 0 ? ldexp (fraction, -24) : ldexp (1024 + fraction, exponent - 25);
  const double size = exponent < 31 ? finite : fraction ? NAN : INFINITY;

  return bits >> 15 ? -size : size;
}

/* Fails for an integer that a double cannot hold. */
static gboolean
read_item (const Header *header, const guint8 *bytes, double *value)
{
  const gsize size = header->item_size;
  const gboolean is_little = header->is_swapped != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
  const gboolean is_negative = header->kind == 'i' && bytes[is_little ? size - 1 : 0] >> 7;
  guint64 bits = is_negative ? G_MAXUINT64 : 0;
  float single;

  for (gsize i = 0; i < size; i++)
    bits = bits << 8 | bytes[is_little ? size - 1 - i : i];

  if (header->kind != 'f') {
    *value = is_negative ? (double) (gint64) bits : (double) bits;
    return (is_negative ? -bits : bits) <= LARGEST_EXACT;
  }
  if (size == 8) {
    memcpy (value, &bits, sizeof *value);
  } else if (size == 4) {
    memcpy (&single, &(guint32){ (guint32) bits }, sizeof single);
    *value = single;
  } else {
    *value = from_half ((guint) bits);
  }
  return TRUE;
}

/* Where the file's item number @index goes. In Fortran order the first index changes fastest. */
static gsize
find_place (const GstGpuArray *array, const Header *header, gsize index)
{
  gsize place = 0;

  if (!header->is_fortran)
    return index;
  for (guint d = 0; d < array->n_dimensions; index /= array->shape[d++])
    place = place * array->shape[d] + index % array->shape[d];
  return place;
}

/* Converts a piece at a time, so that the file is never in memory beside the array. */
static gboolean
read_data (
    const GstGpuArray *array, const Header *header, FILE *file, gpointer data, GError **error)
{
  const gsize count = gst_gpu_array_count (array), per_chunk = CHUNK_SIZE / header->item_size;
  const gboolean is_ready = header->kind == 'f' && header->item_size == array->item_size &&
      !header->is_swapped && !header->is_fortran;
  g_autofree guint8 *chunk = g_malloc (CHUNK_SIZE);

  for (gsize first = 0; first < count; first += per_chunk) {
    const gsize n_items = MIN (per_chunk, count - first);
    guint8 *items = is_ready ? (guint8 *) data + first * array->item_size : chunk;

    if (fread (items, header->item_size, n_items, file) != n_items)
      return gst_gpu_refuse (error, "It cannot be read to the end.");

    for (gsize i = 0; i < n_items && !is_ready; i++) {
      const gsize place = find_place (array, header, first + i);
      double value;

      if (!read_item (header, chunk + i * header->item_size, &value))
        return gst_gpu_refuse (error, "It has an integer beyond 2^53, which float64 cannot hold.");
      if (array->item_size == 8)
        ((double *) data)[place] = value;
      else
        ((float *) data)[place] = (float) value;
    }
  }
  return TRUE;
}

static GstGpuArray *
read_array (FILE *file, gsize size, GError **error)
{
  GstGpuArray array = { .shape = { 1, 1, 1, 1 } };
  Header header = { .item_size = 1 };

  if (!read_header (&array, &header, file, error))
    return NULL;

  const gsize count = gst_gpu_array_count (&array), needed = count * header.item_size;
  if (size - header.size != needed) {
    gst_gpu_refuse (error,
        "It is %s: it has %" G_GSIZE_FORMAT
        " bytes of data, and its shape calls for %" G_GSIZE_FORMAT ".",
        size - header.size < needed ? "truncated" : "too long", size - header.size, needed);
    return NULL;
  }

  g_autofree gpointer data = g_try_malloc (count * array.item_size);
  if (!data)
    gst_gpu_fail (error, GST_GPU_ERROR_NO_MEMORY, "There is not enough memory to hold it.");
  if (!data || !read_data (&array, &header, file, data, error))
    return NULL;

  array.data = g_bytes_new_take (g_steal_pointer (&data), count * array.item_size);
  return g_atomic_rc_box_dup (sizeof array, &array);
}

GstGpuArray *
gst_gpu_npy_parse (GBytes *file, GError **error)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (file, &size);
  FILE *stream = fmemopen ((gpointer) (size > 0 ? data : ""), MAX (size, 1), "r");

  g_assert (stream);
  GstGpuArray *array = read_array (stream, size, error);
  fclose (stream);
  return array;
}

GstGpuArray *
gst_gpu_npy_load (const gchar *path, GError **error)
{
  gsize size;
  FILE *file = gst_gpu_file_open_regular (path, GST_GPU_NPY_LIMIT, &size, error);

  if (!file)
    return NULL;

  GstGpuArray *array = read_array (file, size, error);
  fclose (file);
  return array;
}

gboolean
gst_gpu_npy_is_archive (const gchar *path)
{
  gchar start[sizeof ARCHIVE_MAGIC] = "";
  gsize size;
  FILE *file = gst_gpu_file_open_regular (path, G_MAXSIZE, &size, NULL);

  if (!file)
    return FALSE;

  const gboolean is_archive =
      fgets (start, sizeof start, file) && g_str_equal (start, ARCHIVE_MAGIC);
  fclose (file);
  return is_archive;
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
