/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/nvrtc.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

#include "device/error.h"
#include "device/toolkit.h"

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

  nvrtc->identity = identify (nvrtc->CompileProgram);
  return TRUE;
}

const GstGpuNvrtc *
gst_gpu_nvrtc_get (int cuda_version, GError **error)
{
  static GstGpuNvrtc nvrtc;
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (nvrtc.identity || open_library (&nvrtc, cuda_version))
    return &nvrtc;

  const gchar *cause = dlerror ();
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "Compiling it needs NVRTC, libnvrtc.so.%d from the CUDA toolkit (%s). Install that, name it "
      "in GST_GPU_NVRTC, or give the kernel as PTX or a fatbin.",
      MAX (cuda_version, GST_GPU_OLDEST_TOOLKIT), cause ? cause : "not found");
  return NULL;
}
