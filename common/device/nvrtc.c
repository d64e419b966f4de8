/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/nvrtc.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/toolkit.h"
#include "util/error.h"

static gchar *
identify (gconstpointer function)
{
  GStatBuf status = { 0 };
  Dl_info info = { "" };

  if (dladdr (function, &info))
    g_stat (info.dli_fname, &status);
  return g_strdup_printf (
      "%s %ld %ld", info.dli_fname, (long) status.st_size, (long) status.st_mtime);
}

/* NVRTC opens its builtins by name as it compiles, and has no run path to its own folder. A library
 * that is loaded already answers to that name. */
static void
load_builtins (gpointer library)
{
  int (*get_version) (int *major, int *minor) = dlsym (library, "nvrtcVersion");
  int major = 0, minor = 0;
  Dl_info info;

  if (!get_version || get_version (&major, &minor) != 0 || !dladdr (get_version, &info))
    return;

  g_autofree gchar *real = realpath (info.dli_fname, NULL);
  g_autofree gchar *folder = g_path_get_dirname (real ? real : info.dli_fname);
  g_autofree gchar *path = g_strdup_printf ("%s/libnvrtc-builtins%s.so.%d.%d", folder,
      strstr (info.dli_fname, "libnvrtc.alt.") ? ".alt" : "", major, minor);
  if (!dlopen (path, RTLD_NOW))
    g_debug ("NVRTC must find its builtins by itself: %s", dlerror ());
}

static gboolean
open_library (GstGpuNvrtc *nvrtc, int cuda_version)
{
  gpointer library = gst_gpu_toolkit_open ("nvrtc", "GST_GPU_NVRTC", cuda_version, RTLD_NOW);

#define FIND(name) (nvrtc->name = dlsym (library, "nvrtc" #name))
  if (!library || !FIND (GetNumSupportedArchs) || !FIND (GetSupportedArchs) ||
      !FIND (CreateProgram) || !FIND (DestroyProgram) || !FIND (CompileProgram) ||
      !FIND (GetProgramLogSize) || !FIND (GetProgramLog) || !FIND (GetCUBINSize) ||
      !FIND (GetCUBIN) || !FIND (GetPTXSize) || !FIND (GetPTX))
    return FALSE;
#undef FIND

  load_builtins (library);
  nvrtc->identity = identify (nvrtc->CompileProgram);
  return TRUE;
}

const GstGpuNvrtc *
gst_gpu_nvrtc_get (int cuda_version, GError **error)
{
  static GstGpuNvrtc libraries[8];
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GstGpuNvrtc *nvrtc = &libraries[CLAMP (
      cuda_version - GST_GPU_OLDEST_TOOLKIT, 0, (int) G_N_ELEMENTS (libraries) - 1)];

  if (nvrtc->identity || open_library (nvrtc, cuda_version))
    return nvrtc;

  const gchar *cause = dlerror ();
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "Compiling it needs NVRTC, libnvrtc.so.%d from the CUDA toolkit (%s). Install that, name it "
      "in GST_GPU_NVRTC, or give the kernel as PTX or a fatbin.",
      MAX (cuda_version, GST_GPU_OLDEST_TOOLKIT), cause ? cause : "not found");
  return NULL;
}
