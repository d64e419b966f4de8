/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/cufile.h"

#include <dlfcn.h>

/* Since CUDA 12.8 cuFile can reach NVMe drives without nvidia-fs, but only if it is told to. */
static gboolean
is_p2pdma_on (void)
{
  const gchar *choice = g_getenv ("CUFILE_USE_PCIP2PDMA");
  const gchar *path = g_getenv ("CUFILE_ENV_PATH_JSON");
  g_autofree gchar *settings = NULL;

  if (choice)
    return g_ascii_strcasecmp (choice, "true") == 0 || g_str_equal (choice, "1");

  /* The file has comments that start with two slashes. */
  return g_file_get_contents (path ? path : "/etc/cufile.json", &settings, NULL, NULL) &&
      g_regex_match_simple (
          "^[^/\\n]*\"use_pci_p2pdma\"\\s*:\\s*true", settings, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

gboolean
gst_gpu_cufile_may_be_direct (void)
{
  return g_getenv ("GST_GPU_CUFILE") ||
      g_file_test ("/proc/driver/nvidia-fs", G_FILE_TEST_EXISTS) || is_p2pdma_on ();
}

gboolean
gst_gpu_cufile_has_direct_path (const GstGpuCufileProperties *properties)
{
  const gboolean has_p2pdma = properties->status & GST_GPU_CUFILE_HAS_NVME_P2PDMA ||
      properties->features & GST_GPU_CUFILE_HAS_P2PDMA;

  return properties->driver_major > 0 || (has_p2pdma && is_p2pdma_on ());
}

static gboolean
open_library (GstGpuCufile *cufile, GstGpuDevice *device, GError **error)
{
  const gchar *chosen = g_getenv ("GST_GPU_CUFILE");

  /* Without this, cuFile leaves cufile.log in the working folder. */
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
