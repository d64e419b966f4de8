/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/toolkit.h"

#include <dlfcn.h>

static gpointer
open_file (const gchar *file, int flags)
{
  const gchar *const toolkits[] = { g_getenv ("CUDA_HOME"), g_getenv ("CUDA_PATH"),
    "/usr/local/cuda" };
  gpointer library = dlopen (file, flags);

  /* NVIDIA's installers use lib64, and conda and pip use lib. */
  for (gsize i = 0; i < 2 * G_N_ELEMENTS (toolkits) && !library; i++) {
    g_autofree gchar *path = toolkits[i / 2]
        ? g_build_filename (toolkits[i / 2], i % 2 ? "lib" : "lib64", file, NULL)
        : NULL;

    library = path ? dlopen (path, flags) : NULL;
  }
  return library;
}

gpointer
gst_gpu_toolkit_open (const gchar *name, const gchar *variable, int cuda_version, int flags)
{
  const gchar *chosen = g_getenv (variable);
  gpointer library = NULL;

  if (chosen && *chosen)
    return dlopen (chosen, flags);

  for (int version = MAX (cuda_version, GST_GPU_OLDEST_TOOLKIT);
       version >= GST_GPU_OLDEST_TOOLKIT && !library; version--) {
    g_autofree gchar *file = g_strdup_printf ("lib%s.so.%d", name, version);

    library = open_file (file, flags);
  }
  return library;
}
