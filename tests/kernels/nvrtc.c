/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels must compile with NVRTC, which has no standard headers. That needs no GPU. */
#include <glib.h>
#include <nvrtc.h>

int
main (int argc, char **argv)
{
  g_autofree gchar *folder = g_path_get_dirname (argv[1]);
  const char *options[] = { "--gpu-architecture=compute_75", "-I", folder };
  g_autofree gchar *source = NULL;
  nvrtcProgram program;
  size_t size;

  g_assert_true (g_file_get_contents (argv[1], &source, NULL, NULL));
  g_assert_cmpint (
      nvrtcCreateProgram (&program, source, argv[1], 0, NULL, NULL), ==, NVRTC_SUCCESS);
  const nvrtcResult result = nvrtcCompileProgram (program, G_N_ELEMENTS (options), options);

  nvrtcGetProgramLogSize (program, &size);
  g_autofree gchar *log = g_malloc (size);
  nvrtcGetProgramLog (program, log);
  g_printerr ("%s", log);
  nvrtcDestroyProgram (&program);
  return result != NVRTC_SUCCESS;
}
