/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/cufile.h"

#include <dlfcn.h>

gboolean
gst_gpu_cufile_may_be_direct (void)
{
  return g_getenv ("GST_GPU_CUFILE") || g_file_test ("/proc/driver/nvidia-fs", G_FILE_TEST_EXISTS);
}

static gboolean
open_library (GstGpuCufile *cufile, GstGpuDevice *device, GError **error)
{
  const gchar *chosen = g_getenv ("GST_GPU_CUFILE");

  /* It would leave cufile.log in the working folder. */
  g_setenv ("CUFILE_LOGFILE_PATH", "/dev/null", FALSE);
  gpointer library = dlopen (chosen ? chosen : "libcufile.so.0", RTLD_NOW);
  if (!library && !chosen)
    library = dlopen ("/usr/local/cuda/lib64/libcufile.so.0", RTLD_NOW);

#define FIND(name) (cufile->name = dlsym (library, "cuFile" #name))
  if (!library || !FIND (DriverOpen) || !FIND (DriverGetProperties) || !FIND (HandleRegister) ||
      !FIND (HandleDeregister) || !FIND (BufRegister) || !FIND (BufDeregister) || !FIND (Read) ||
      !FIND (Write))
    return gst_gpu_refuse (error, "The cuFile library cannot be loaded: %s.", dlerror ());
#undef FIND

  gst_gpu_device_enter (device);
  const int code = cufile->DriverOpen ().code;
  gst_gpu_device_leave (device);
  return code == 0 || gst_gpu_refuse (error, "cuFile does not start: error %d.", code);
}

static gboolean
check_platform (GstGpuDevice *device, GError **error)
{
  if (!g_str_has_prefix (gst_gpu_device_get_name (device), "cuda"))
    return g_getenv ("GST_GPU_CUFILE") || gst_gpu_refuse (error, "cuFile needs an NVIDIA GPU.");
  return g_file_test ("/proc/modules", G_FILE_TEST_EXISTS) ||
      gst_gpu_refuse (error, "There is no /proc/modules, without which cuFile hangs as it starts.");
}

const GstGpuCufile *
gst_gpu_cufile_get (GstGpuDevice *device, GError **error)
{
  static GstGpuCufile cufile;
  static gboolean is_open;
  static GMutex lock;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (!check_platform (device, error))
    return NULL;
  is_open = is_open || open_library (&cufile, device, error);
  return is_open ? &cufile : NULL;
}
