/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuvalues.h"

#include <math.h>

#include "process/formats/affine.h"
#include "process/parsers/file.h"

#define LARGEST_GAIN 256

gboolean
gst_gpu_read_list (
    const GValue *list, double *numbers, guint count, const gchar *form, GError **error)
{
  if (gst_value_array_get_size (list) != count)
    return gst_gpu_refuse (error, "It takes %u numbers, %s, and has %u.", count, form,
        gst_value_array_get_size (list));

  for (guint i = 0; i < count; i++) {
    const GValue *item = gst_value_array_get_value (list, i);
    g_auto (GValue) number = G_VALUE_INIT;

    g_value_init (&number, G_TYPE_DOUBLE);
    if (!g_value_transform (item, &number) || !isfinite (g_value_get_double (&number))) {
      g_autofree gchar *text = gst_value_serialize (item);
      return gst_gpu_refuse (
          error, "Item %u is %s, which is not a finite number.", i + 1, GST_STR_NULL (text));
    }
    numbers[i] = g_value_get_double (&number);
  }
  return TRUE;
}

gboolean
gst_gpu_load_white_balance (GstGpuSettings *settings, const GValue *value, GError **error)
{
  double *gains = settings->white_balance;

  if (!gst_gpu_read_list (value, gains, 3, "<r,g,b>", error))
    return FALSE;
  for (int c = 0; c < 3; c++) {
    if (gains[c] < 0 || gains[c] > LARGEST_GAIN)
      return gst_gpu_refuse (error, "The gain %g is not between 0 and %d.", gains[c], LARGEST_GAIN);
  }
  return TRUE;
}

gboolean
gst_gpu_load_undistort (GstGpuSettings *settings, const GValue *value, GError **error)
{
  double *lens = settings->undistort;

  return gst_gpu_read_list (value, lens, 9, "<fx,fy,cx,cy,k1,k2,p1,p2,k3>", error) &&
      ((lens[0] != 0 && lens[1] != 0) ||
          gst_gpu_refuse (error, "A focal length is 0, so the camera matrix is singular."));
}

gboolean
gst_gpu_load_perspective (GstGpuSettings *settings, const GValue *value, GError **error)
{
  double inverse[9];

  return gst_gpu_read_list (value, settings->perspective, 9, "a 3x3 matrix row by row", error) &&
      (gst_gpu_invert_3x3 (settings->perspective, inverse) ||
          gst_gpu_refuse (error, "The matrix is singular."));
}

gboolean
gst_gpu_load_remap (GstGpuSettings *settings, const GValue *value, GError **error)
{
  const GstGpuArray *map = settings->framing.remap =
      gst_gpu_npy_load (g_value_get_string (value), error);

  if (!map)
    return FALSE;
  if (map->n_dimensions != 3 || map->shape[2] != 2)
    return gst_gpu_refuse (error,
        "Its shape must be (height, width, 2), but it has %u dimensions and the last is "
        "%" G_GSIZE_FORMAT " long.",
        map->n_dimensions, map->shape[MAX (map->n_dimensions, 1) - 1]);
  if (MAX (map->shape[0], map->shape[1]) > GST_GPU_MAX_SIDE)
    return gst_gpu_refuse (
        error, "It is too large. The limit is %d pixels a side.", GST_GPU_MAX_SIDE);

  for (gsize i = 0, count = gst_gpu_array_count (map); i < count; i++) {
    if (isnan (gst_gpu_array_get (map, i)))
      return gst_gpu_refuse (error,
          "It has a NaN in row %u, column %u. Use -1 for a pixel that has no source.",
          (guint) (i / 2 / map->shape[1]), (guint) (i / 2 % map->shape[1]));
  }
  return TRUE;
}

gboolean
gst_gpu_load_lut (GstGpuSettings *settings, const GValue *value, GError **error)
{
  settings->lut = gst_gpu_cube_load (g_value_get_string (value), error);
  return settings->lut != NULL;
}

gboolean
gst_gpu_load_kernel_location (GstGpuSettings *settings, const GValue *value, GError **error)
{
  settings->kernel_location = gst_gpu_source_load (g_value_get_string (value), error);
  return settings->kernel_location != NULL;
}

gboolean
gst_gpu_load_kernel_source (GstGpuSettings *settings, const GValue *value, GError **error)
{
  settings->kernel_source = gst_gpu_source_new ("kernel-source", g_value_get_string (value));
  return TRUE;
}

gboolean
gst_gpu_load_kernel_params (GstGpuSettings *settings, const GValue *value, GError **error)
{
  settings->kernel_params = g_ref_string_new (g_value_get_string (value));
  return TRUE;
}

gboolean
gst_gpu_load_kernel_data (GstGpuSettings *settings, const GValue *value, GError **error)
{
  settings->kernel_data = gst_gpu_arrays_load (g_value_get_string (value), error);
  return settings->kernel_data != NULL;
}
