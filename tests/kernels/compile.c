/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Users' kernels as far as no GPU is needed: NVRTC, its messages, the cache and the parameters.
 *
 * EXAMPLES names the folder of example kernels. */

#include <glib/gstdio.h>
#include <unistd.h>
#include <utime.h>

#include "device/compiler.h"
#include "process/user/params.h"
#include "support/assets.h"
#include "support/rig.h"

static const GstGpuTarget hopper = { 90, 13 };

#define RED "__device__ float4 process (const GpuFrame &f, int x, int y) { return { 1, 0, 0, 1 }; }"
#define EMPTY "__global__ void process_planes (const GpuKernelArgs args) {}"

/* Returns whether NVRTC ran. */
static gboolean
compile (const gchar *text, const GstGpuTarget *target)
{
  g_autoptr (GstGpuSource) source = gst_gpu_source_new ("mine.cu", text);
  g_autoptr (GError) error = NULL;
  gboolean has_compiled;
  g_autoptr (GBytes) image = gst_gpu_source_compile (source, target, &has_compiled, &error);

  fail_unless (image, "%s", error ? error->message : "");
  return has_compiled;
}

static void
assert_matches (const GError *error, const gchar *pattern)
{
  fail_unless (error && g_pattern_match_simple (pattern, error->message),
      "expected \"%s\", got \"%s\"", pattern, error ? error->message : "success");
}

static void
check_refusal (const gchar *text, gsize size, const gchar *pattern)
{
  g_autoptr (TempFile) path = temp_file_new (text, size ? size : strlen (text));
  g_autoptr (GstGpuSource) source = gst_gpu_source_load (path, NULL);
  g_autoptr (GError) error = NULL;
  gboolean has_compiled;

  fail_if (gst_gpu_source_compile (source, &hopper, &has_compiled, &error));
  assert_matches (error, pattern);
}

/* This comes first, because a library that has opened stays. */
GST_START_TEST (a_missing_nvrtc_is_explained)
{
  g_setenv ("GST_GPU_NVRTC", "/no/libnvrtc.so", TRUE);
  check_refusal (RED, 0, "*needs NVRTC*/no/libnvrtc.so*PTX or a fatbin*");
  fail_if (compile ("// by hand\n.version 8.0\n", &hopper));
  g_unsetenv ("GST_GPU_NVRTC");
}
GST_END_TEST;

GST_START_TEST (the_examples_compile)
{
  g_autoptr (GDir) folder = g_dir_open (g_getenv ("EXAMPLES"), 0, NULL);
  int count = 0;

  for (const gchar *name; (name = g_dir_read_name (folder));) {
    g_autofree gchar *path = g_build_filename (g_getenv ("EXAMPLES"), name, NULL);
    g_autofree gchar *text = NULL;

    if (g_str_has_suffix (name, ".cu") && g_file_get_contents (path, &text, NULL, NULL))
      count += compile (text, &hopper);
  }
  fail_unless (count >= 5);
}
GST_END_TEST;

GST_START_TEST (errors_name_the_file_and_line)
{
  check_refusal ("\xef\xbb\xbf// one\r\n\r\nint f () { return missing; }\r\n" RED, 0,
      "*gst-gpu-*(3): error*missing*");
  check_refusal ("\n__global__ void process_planes (const GpuKernelArgs args) { args.width; }", 0,
      "*gst-gpu-*(2): error*width*");
  check_refusal ("/* no __global__ */ int nothing;", 0, "*must define __device__ float4 process*");
  check_refusal ("\xff\xfei\0n\0", 6, "*not CUDA source*");
  check_refusal ("\x50\xed\x55\xba\1\0\x10\0\xff\0\0\0\0\0\0\0", 16, "*fatbin is truncated*");
}
GST_END_TEST;

static void
spoil_cache (void)
{
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "gst-gpu", "kernels", NULL);
  g_autoptr (GDir) folder = g_dir_open (path, 0, NULL);

  for (const gchar *name; folder && (name = g_dir_read_name (folder));) {
    g_autofree gchar *entry = g_build_filename (path, name, NULL);

    fail_unless_equals_int (truncate (entry, 200), 0);
  }
}

GST_START_TEST (the_cache)
{
  g_autoptr (TempFile) header = temp_file_new ("\n", 1);
  g_autofree gchar *including = g_strdup_printf ("#include \"%s\"\n" EMPTY, header);

  fail_unless (compile (EMPTY, &hopper));
  fail_if (compile (EMPTY, &hopper));
  fail_unless (compile (EMPTY " ", &hopper));
  fail_unless (compile (EMPTY, &(GstGpuTarget){ 86, 13 }));
  /* A GPU that NVRTC has not heard of. */
  fail_unless (compile (EMPTY, &(GstGpuTarget){ 990, 13 }));

  spoil_cache ();
  fail_unless (compile (EMPTY, &hopper));
  fail_if (compile (EMPTY, &hopper));

  fail_unless (compile (including, &hopper));
  fail_unless (compile (including, &hopper));
}
GST_END_TEST;

static GstGpuCustom *
bind (const gchar *declarations, const gchar *values, const gchar *arrays, GError **error)
{
  g_autoptr (GstGpuProgram) program = g_atomic_rc_box_new0 (GstGpuProgram);
  g_autoptr (GHashTable) table = arrays ? gst_gpu_arrays_load (arrays, error) : NULL;

  program->declarations = g_strdup (declarations);
  return arrays && !table ? NULL : gst_gpu_custom_new (program, values, table, error);
}

GST_START_TEST (parameters_lie_where_a_compiler_puts_them)
{
  g_autoptr (TempFile) file = temp_file_take (npy_of ((double[6]){ 0 }, 8, "2, 3"));
  g_autofree gchar *arrays = g_strconcat ("grid = ", file, NULL);
  g_autoptr (GstGpuCustom) custom =
      bind ("float a = 0.5f; double b, c = -1e-3; int d = 0x10; GpuArray grid; int e = 1;",
          " b=5400000.125, e=-7,", arrays, NULL);
  struct {
    float a;
    double b, c;
    int d;
    GpuArray grid;
    int e;
  } p;

  g_assert (custom);
  memcpy (&p, custom->params, sizeof p);
  fail_unless (p.a == 0.5f && p.b == 5400000.125 && p.c == -1e-3 && p.d == 16 && p.e == -7);
  fail_unless (p.grid.is_double && p.grid.shape[1] == 3 && p.grid.shape[2] == 1);
}
GST_END_TEST;

GST_START_TEST (bad_parameters_list_the_good_ones)
{
  g_autoptr (TempFile) file = temp_file_take (npy_of ((double[1]){ 0 }, 4, "1"));
  g_autofree gchar *array = g_strconcat ("map=", file, NULL);
  const gchar *two = "float gain = 1; int mode = 0;";
  const gchar *const cases[][4] = {
    { two, "gian=2", NULL,
        "*kernel-params. \"gian\" is unknown. The kernel takes: float gain, int mode." },
    { two, "mode=1.5", NULL,
        "*\"mode\" is \"1.5\", which is no int. The kernel takes: float gain, int mode." },
    { two, "gain=high", NULL, "*\"high\", which is no float*" },
    { two, "gain=nan", NULL, "*which is no float*" },
    { two, "gain=1e60", NULL, "*which is no float*" },
    { two, "gain", NULL, "*\"gain\" is \"\"*" },
    { "", "gain=1", NULL, "*takes: none." },
    { "double focal;", NULL, NULL, "*\"focal\" is missing*" },
    { "GpuArray grid;", NULL, NULL, "*kernel-data. \"grid\" is missing*GpuArray grid." },
    { "GpuArray grid;", NULL, array, "*kernel-data. \"map\" is unknown*GpuArray grid." },
    { "GpuArray grid;", NULL, "grid=/no/such.npy", "Array \"grid\": No such file*" },
    { "GpuArray grid;", NULL, "grid", "*name=file.npy*" },
    { "float2 size;", NULL, NULL, "*not \"float2 size\"*" },
    { "float k[3];", NULL, NULL, "*not \"float k[3]\"*" },
    { "float third = 1.0 / 3;", NULL, NULL, "*default of \"third\"*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GError) error = NULL;

    fail_if (bind (cases[i][0], cases[i][1], cases[i][2], &error));
    assert_matches (error, cases[i][3]);
  }
}
GST_END_TEST;

/* An entry of half the cache's limit, which takes no room on the disk. */
static gchar *
add_large_entry (const gchar *name, time_t last_use)
{
  gchar *path = g_build_filename (g_get_user_cache_dir (), "gst-gpu", "kernels", name, NULL);

  fail_unless (g_file_set_contents (path, "", 0, NULL));
  fail_unless_equals_int (truncate (path, GST_GPU_KERNEL_CACHE_LIMIT / 2), 0);
  fail_unless_equals_int (g_utime (path, &(struct utimbuf){ last_use, last_use }), 0);
  return path;
}

GST_START_TEST (the_cache_loses_what_was_used_longest_ago)
{
  compile (EMPTY "// often used", &hopper);
  g_autofree gchar *newer = add_large_entry ("newer", 2000);
  g_autofree gchar *older = add_large_entry ("older", 1000);

  fail_unless (compile (EMPTY "// new", &hopper));
  fail_unless (g_file_test (newer, G_FILE_TEST_EXISTS));
  fail_if (g_file_test (older, G_FILE_TEST_EXISTS));
  fail_if (compile (EMPTY "// often used", &hopper));
}
GST_END_TEST;

GST_START_TEST (the_integer_types_of_stdint_are_known)
{
  compile ("static_assert (sizeof (uint16_t) == 2 && int8_t (UINT8_MAX) == -1);\n" RED, &hopper);
  compile ("#include <cstdint>\nstatic_assert (sizeof (std::int64_t) == 8);\n" EMPTY, &hopper);
  /* Kernels used to need definitions of their own, which need not be the same. */
  compile ("typedef unsigned long long uint64_t;\n" EMPTY, &hopper);
}
GST_END_TEST;

GST_START_TEST (a_syntax_error_is_reported_without_a_gpu)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 ! gpuupload device=cpu ! "
                    "gpuprocess kernel-source=\"" RED " int f () { return 1 }\" ! fakesink");

  fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
  g_autofree gchar *reports = take_reports (pipeline);
  fail_unless (strstr (reports, "kernel-source(1): error: expected a \";\""), "%s", reports);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_missing_nvrtc_is_explained);
  tcase_add_test (tests, the_examples_compile);
  tcase_add_test (tests, errors_name_the_file_and_line);
  tcase_add_test (tests, the_cache);
  tcase_add_test (tests, parameters_lie_where_a_compiler_puts_them);
  tcase_add_test (tests, bad_parameters_list_the_good_ones);
  tcase_add_test (tests, the_cache_loses_what_was_used_longest_ago);
  tcase_add_test (tests, the_integer_types_of_stdint_are_known);
  tcase_add_test (tests, a_syntax_error_is_reported_without_a_gpu);
}
