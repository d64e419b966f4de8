/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/parsers/remap.h"

#include <string.h>

#include "util/error.h"

/* These pieces of Python go into the advice of an error. The first three set a and b to the two
 * maps that OpenCV's remap() takes. */
#define FROM_FILES "a, b = map(n.load, sys.argv[1:])"
#define FROM_STACK "a, b = n.load(sys.argv[1])"
/* A calibration's matrices and coefficients may be in the archive too, and are much smaller. */
#define FROM_ARCHIVE \
  "z = n.load(sys.argv[1]); m = [z[k] for k in sys.argv[2:] or sorted(z) if z[k].ndim > 1 and " \
  "min(z[k].shape[:2]) > 4]; a, b = m if m[1:] else (m[0], 0)"
/* With CV_16SC2, a has whole pixels, and b has 32nds of a pixel in two fields of five bits. */
#define JOIN "n.dstack([a, b]) if a.ndim == 2 else a + n.dstack([b & 31, b >> 5 & 31]) / 32"

static GstGpuArray *
refuse_with_command (GError **error, const gchar *form, const gchar *load, const gchar *arguments)
{
  gst_gpu_refuse (error,
      "%s The map must be one .npy file of the shape (height, width, 2). This makes it, as "
      "map-xy.npy: python3 -c \"import sys, numpy as n; %s; n.save('map-xy.npy', n.float32(" JOIN
      "))\" %s",
      form, load, arguments);
  return NULL;
}

/* The two files of a pair, quoted and in order, if the other differs from @path only by an x for a
 * y or a 1 for a 2. */
static gchar *
find_pair (const gchar *path)
{
  static const gchar letters[] = "xyXY12";
  const gchar *slash = strrchr (path, G_DIR_SEPARATOR);
  const gsize start = slash ? slash + 1 - path : 0;

  /* Skip the last letter, which is the y of ".npy". */
  for (gsize i = strlen (path) - 1; i-- > start;) {
    const gchar *letter = strchr (letters, path[i]);
    const gsize number = letter ? letter - letters : 0;
    g_autofree gchar *other = g_strdup (path);

    other[i] = letters[number ^ 1];
    if (letter && g_file_test (other, G_FILE_TEST_IS_REGULAR)) {
      g_autofree gchar *first = g_shell_quote (number % 2 ? other : path);
      g_autofree gchar *second = g_shell_quote (number % 2 ? path : other);

      return g_strjoin (" ", first, second, NULL);
    }
  }
  return NULL;
}

GstGpuArray *
gst_gpu_remap_load (const gchar *path, GError **error)
{
  g_autofree gchar *quoted = g_shell_quote (path);

  if (gst_gpu_npy_is_archive (path))
    return refuse_with_command (error,
        "It is a .npz archive. If it has several cameras' maps, add the names of two arrays to the "
        "command below.",
        FROM_ARCHIVE, quoted);

  g_autoptr (GstGpuArray) map = gst_gpu_npy_load (path, error);
  if (!map)
    return NULL;

  const gboolean has_pairs = map->n_dimensions == 3 && map->shape[2] == 2;
  const gboolean is_fixed_point = has_pairs
      ? g_str_equal (map->stored_type, "i2")
      : map->n_dimensions == 2 && g_str_equal (map->stored_type, "u2");
  if (is_fixed_point || map->n_dimensions == 2) {
    g_autofree gchar *pair = find_pair (path);

    if (is_fixed_point)
      return refuse_with_command (error,
          "It is one of a CV_16SC2 pair, whose second file has the fractions of a pixel.",
          FROM_FILES, pair ? pair : "map1.npy map2.npy");
    return refuse_with_command (error, "It has one number for each pixel, as mapx and mapy do.",
        FROM_FILES, pair ? pair : "mapx.npy mapy.npy");
  }
  if (map->n_dimensions == 3 && map->shape[0] == 2 && !has_pairs)
    return refuse_with_command (error, "It has all of x before all of y.", FROM_STACK, quoted);
  return g_steal_pointer (&map);
}
