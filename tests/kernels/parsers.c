/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The readers of .cube and .npy files. */
#include <locale.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/assets.h"
#include "support/suite.h"

static GstGpuLut *
parse_cube (const gchar *text)
{
  g_autoptr (GError) error = NULL;
  GstGpuLut *lut = gst_gpu_cube_parse (text, strlen (text), &error);

  fail_unless (lut, "%s", error ? error->message : "");
  return lut;
}

static void
assert_refused (gconstpointer result, const GError *error, const gchar *cause)
{
  fail_unless (!result && error && strstr (error->message, cause), "expected \"%s\", got \"%s\"",
      cause, error ? error->message : "success");
}

GST_START_TEST (cubes_as_tools_write_them)
{
  static const gchar *const spellings[] = {
    "LUT_1D_SIZE 2\n0 0.25 0\n1 1 -0.5\n",
    ("\xef\xbb\xbf# Made by a tool\r\nTITLE \"Caf\xe9 #2\"\r\n\r\nLUT_1D_SIZE 2\r\n0 .25 0\r\n1. 1 "
     "-.5\r\n\r\n"),
    "lut_1d_size\t2\r  0.0\t2.5E-01\t+0 # black\r1 1 -5e-1",
    "DOMAIN_MIN 0 0 0\nDOMAIN_MAX 1.0 1.0 1.0\nLUT_1D_SIZE 2\n0,0 0,25 0,0\n#\n1,0 1,0 -0,5 \n",
    "BMD_TITLE Gen 5 Film to Video\nLUT_1D_SIZE 2\n0 0.25 0\n1 1 -0.5\n\x1a",
    /* From a spreadsheet, in English and in German, and from a web page. */
    "LUT_1D_SIZE,2,\n0,0.25,0\n,,\n1, 1, -0.5\n",
    "\"LUT_1D_SIZE 2\";;\n0;0,25;0\n1;1;-0,5\n",
    ("LUT_1D_SIZE\xc2\xa0"
     "2\n0 0.25 0\n1 1 \xe2\x88\x92"
     "0.5\n"),
  };
  const float entries[] = { 0, 0.25f, 0, 0, 1, 1, -0.5f, 0 };
  g_autoptr (GBytes) expected = g_bytes_new (entries, sizeof entries);

  if (!setlocale (LC_NUMERIC, "de_DE.UTF-8"))
    g_print ("# not run: parsing with a decimal comma needs the locale de_DE.UTF-8\n");
  for (gsize i = 0; i < G_N_ELEMENTS (spellings); i++) {
    g_autoptr (GstGpuLut) lut = parse_cube (spellings[i]);

    fail_unless (g_bytes_equal (lut->entries, expected), "spelling %d", (int) i);
    fail_unless (lut->shape.curves.size == 2 && lut->shape.cube.size == 0);
    fail_unless (lut->shape.curves.scale[2] == 1 && lut->shape.curves.bias[2] == 0);
  }
  setlocale (LC_NUMERIC, "C");
}
GST_END_TEST;

#define CORNERS "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n"

GST_START_TEST (cube_domains)
{
  g_autoptr (GstGpuLut) adobe =
      parse_cube ("DOMAIN_MIN 0 -1 0\nDOMAIN_MAX 2 3 1\nLUT_3D_SIZE 2\n" CORNERS);
  g_autoptr (GstGpuLut) resolve =
      parse_cube ("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 4\nLUT_3D_SIZE 2\n"
                  "LUT_3D_INPUT_RANGE -1 1\n0 0 0\n1 1 1\n" CORNERS);
  g_autoptr (GstGpuLut) video =
      parse_cube ("LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\nLUT_3D_SIZE 2\n" CORNERS);
  const GpuTable *cube = &adobe->shape.cube;

  fail_unless (cube->scale[0] == 0.5 && cube->scale[1] == 0.25 && cube->bias[1] == 0.25);
  fail_unless (resolve->shape.curves.scale[0] == 0.25 && resolve->shape.cube.bias[0] == 0.5);

  /* The identity stays one. */
  const GpuQuad grey = gpu_look_up (
      &video->shape, g_bytes_get_data (video->on_device, NULL), (GpuQuad){ { { 0.25f } } });
  fail_unless (ABS (grey.v[0][0] - 0.25) < 1e-6 && ABS (grey.v[1][0]) < 1e-6);
  fail_unless_equals_float (video->shape.cube.bias[0], 64 / 1023.0f);
}
GST_END_TEST;

GST_START_TEST (bad_cubes)
{
  static const gchar *const cases[][2] = {
    { "", "no LUT_1D_SIZE" },
    { "0 0 0\n", "Line 1: An entry comes before" },
    { "LUT_3D_SIZE 2\n0 0 0\n", "1 of its 8 entries" },
    { "LUT_3D_SIZE 2\r\n" CORNERS "1 1 1", "Line 10: More entries than the 8" },
    { "LUT_3D_SIZE 257\n", "from 2 to 256" },
    { "LUT_1D_SIZE 1\n", "from 2 to 65536" },
    { "LUT_1D_SIZE 2.5\n", "whole number" },
    { "LUT_1D_SIZE 2\n0 0 0\n1 1", "Line 3: 3 numbers are needed, and there are 2" },
    { "LUT_1D_SIZE 2\n0,5 1\n", "3 numbers are needed, and there are 2" },
    { "LUT_1D_SIZE 2\n0 0 0 0\n", "More than 3" },
    { "LUT_1D_SIZE 2\nNaN 0 0\n", "\"NaN\" is not a number" },
    { "LUT_1D_SIZE 2\n0 1e99 0\n", "\"1e99\" is not a number" },
    { "LUT_1D_SIZE 2\n0 0.5x 0\n", "\"0.5x\" is not a number" },
    { "LUT_1D_SIZE 2\n0 0 0\nLUT_3D_SIZE 2\n", "among the entries" },
    { "DOMAIN_MAX 1 0 1\nLUT_3D_SIZE 2\n" CORNERS, "domain from 0 to 0" },
    { "<?xml \xff", "no keyword" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (GstGpuLut) lut = gst_gpu_cube_parse (cases[i][0], strlen (cases[i][0]), &error);

    assert_refused (lut, error, cases[i][1]);
  }
}
GST_END_TEST;

static GstGpuArray *
parse_npy (GBytes *file, gsize size, GError **error)
{
  /* A copy of just that size, so that a sanitizer sees a read beyond it. */
  g_autoptr (GBytes) copy = g_bytes_new (g_bytes_get_data (file, NULL), size);

  return gst_gpu_npy_parse (copy, error);
}

GST_START_TEST (arrays_as_numpy_writes_them)
{
  const float c_order[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };
  const double fortran[] = { 0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11 };
  guint32 swapped[12];

  for (int i = 0; i < 12; i++)
    swapped[i] = GUINT32_SWAP_LE_BE (gpu_float_to_bits (c_order[i]));

  GBytes *files[] = {
    npy_new (
        1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3, 2), }    \n", c_order, 48),
    npy_new (2, "{'descr': '<f8', 'fortran_order': True, 'shape': (2L, 3L, 2L), }\n", fortran, 96),
    npy_new (3, "{\"shape\":(2,3,2,),\"fortran_order\":False,\"descr\":\">f4\"}", swapped, 48),
  };
  for (gsize f = 0; f < G_N_ELEMENTS (files); f++) {
    g_autoptr (GBytes) file = files[f];
    g_autoptr (GstGpuArray) array = parse_npy (file, g_bytes_get_size (file), NULL);

    fail_unless (array && array->n_dimensions == 3 && array->shape[0] == 2 && array->shape[1] == 3);
    for (int i = 0; i < 12; i++)
      fail_unless_equals_float (gst_gpu_array_get (array, i), i);

    for (gsize size = 0; size < g_bytes_get_size (file); size++) {
      g_autoptr (GError) error = NULL;
      g_autoptr (GstGpuArray) cut = parse_npy (file, size, &error);

      assert_refused (cut, error, size < 6 ? "not a .npy" : "truncated");
    }
  }
}
GST_END_TEST;

#define HEADER(type, shape) "{'descr': " type ", 'fortran_order': False, 'shape': (" shape "), }"

GST_START_TEST (bad_arrays)
{
  static const struct {
    int version;
    const gchar *header, *cause;
  } cases[] = {
    { 4, HEADER ("'<f4'", "2,"), "version 4" },
    { 1, HEADER ("'<c8'", "1,"), "\"<c8\". It must hold integers, or floats" },
    { 1, HEADER ("'|O'", "1,"), "must hold" },
    { 1, HEADER ("[('x', '<f4')]", "2,"), "must hold" },
    { 1, HEADER ("'<f4'", "1,"), "too long" },
    { 1, HEADER ("'<f4'", "0, 2"), "empty" },
    { 1, HEADER ("'<f4'", "4294967296, 4294967296, 2"), "too large" },
    { 1, HEADER ("'<f4'", "1, 1, 1, 1, 2"), "more than 4" },
    { 1, HEADER ("'<f4'", "-2,"), "damaged" },
    { 1, "{'descr': '<f4'}", "damaged" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GBytes) file = npy_new (cases[i].version, cases[i].header, (float[2]){ 0 }, 8);
    g_autoptr (GError) error = NULL;
    g_autoptr (GstGpuArray) array = parse_npy (file, g_bytes_get_size (file), &error);

    assert_refused (array, error, cases[i].cause);
  }
}
GST_END_TEST;

GST_START_TEST (oversized_files_are_not_read)
{
  g_autoptr (TempFile) path = temp_file_new ("", 0);
  g_autoptr (GError) cube_error = NULL;
  g_autoptr (GError) npy_error = NULL;

  fail_unless_equals_int (truncate (path, (off_t) 1 << 36), 0);
  g_autoptr (GstGpuLut) lut = gst_gpu_cube_load (path, &cube_error);
  g_autoptr (GstGpuArray) array = gst_gpu_npy_load (path, &npy_error);
  assert_refused (lut, cube_error, "limit is 512 MiB");
  assert_refused (array, npy_error, "limit is 2049 MiB");
}
GST_END_TEST;

GST_START_TEST (every_real_type_keeps_its_values)
{
  static const struct {
    const gchar *header, *bytes;
    gsize size;
    double first, second;
  } cases[] = {
    { HEADER ("'|b1'", "2,"), "\1\0", 2, 1, 0 },
    { HEADER ("'|i1'", "2,"), "\x80\x7f", 2, -128, 127 },
    { HEADER ("'<u2'", "2,"), "\xff\xff\1\2", 4, 65535, 513 },
    { HEADER ("'>i2'", "2,"), "\xff\xfe\1\2", 4, -2, 258 },
    { HEADER ("'<f2'", "2,"), "\0\xc1\1\0", 4, -2.5, 0x1p-24 },
    { HEADER ("'<u4'", "2,"), "\xff\xff\xff\xff\1\0\0\1", 8, 4294967295, 16777217 },
    { HEADER ("'<i8'", "2,"), "\xfd\xff\xff\xff\xff\xff\xff\xff\1\0\0\0\0\1\0\0", 16, -3,
        0x1p40 + 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GBytes) file = npy_new (1, cases[i].header, cases[i].bytes, cases[i].size);
    g_autoptr (GstGpuArray) array = parse_npy (file, g_bytes_get_size (file), NULL);

    fail_unless (array && gst_gpu_array_get (array, 0) == cases[i].first &&
            gst_gpu_array_get (array, 1) == cases[i].second,
        "%s", cases[i].header);
  }

  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) file = npy_new (1, HEADER ("'<i8'", "1,"), "\1\0\0\0\0\0\x20\0", 8);
  g_autoptr (GstGpuArray) inexact = parse_npy (file, g_bytes_get_size (file), &error);
  assert_refused (inexact, error, "beyond 2^53");
}
GST_END_TEST;

#ifndef WITH_TSAN
static gsize
get_peak_memory (void)
{
  struct rusage usage;

  getrusage (RUSAGE_SELF, &usage);
  return (gsize) usage.ru_maxrss << 10;
}

GST_START_TEST (an_array_is_in_memory_once_as_it_loads)
{
  const gsize size = 32 << 20;
  GBytes *header = npy_new (1, HEADER ("'>f8'", "1024, 2048, 2"), "", 0);
  const gsize header_size = g_bytes_get_size (header);
  g_autoptr (TempFile) path = temp_file_take (header);

  fail_unless_equals_int (truncate (path, (off_t) (header_size + size)), 0);
  const gsize before = get_peak_memory ();
  g_autoptr (GstGpuArray) array = gst_gpu_npy_load (path, NULL);
  fail_unless (array);
  fail_unless (get_peak_memory () - before < size * 3 / 2);
}
GST_END_TEST;
#endif

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, cubes_as_tools_write_them);
  tcase_add_test (tests, cube_domains);
  tcase_add_test (tests, bad_cubes);
  tcase_add_test (tests, arrays_as_numpy_writes_them);
  tcase_add_test (tests, bad_arrays);
  tcase_add_test (tests, oversized_files_are_not_read);
  tcase_add_test (tests, every_real_type_keeps_its_values);
  /* ThreadSanitizer keeps several bytes of its own for each of the program's. */
#ifndef WITH_TSAN
  tcase_add_test (tests, an_array_is_in_memory_once_as_it_loads);
#endif
}
