/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/cuda-driver.h"

#include <dlfcn.h>

#include "util/error.h"

/* Signatures change between versions, so all are asked for as they were in this one. */
#define API_VERSION 12000

static GstGpuCudaDriver driver;

gboolean
gst_gpu_cuda_check (CUresult result, const gchar *action, GError **error)
{
  const char *name = NULL;
  const char *text = NULL;

  if (G_LIKELY (result == CUDA_SUCCESS))
    return TRUE;

  driver.GetErrorName (result, &name);
  driver.GetErrorString (result, &text);
  g_set_error (error, GST_GPU_ERROR,
      result == CUDA_ERROR_OUT_OF_MEMORY ? GST_GPU_ERROR_NO_MEMORY : GST_GPU_ERROR_DEVICE,
      "Cannot %s: %s (%s).", action, text ? text : "unknown error", name ? name : "no name");
  return FALSE;
}

static gboolean
resolve (void *library)
{
  static const struct {
    const char *name;
    gsize offset;
  } functions[] = {
#define ENTRY(name, version) { "cu" #name, G_STRUCT_OFFSET (GstGpuCudaDriver, name) },
    GST_GPU_CUDA_FUNCTIONS (ENTRY)
#undef ENTRY
  };
  PFN_cuGetProcAddress_v12000 get_address = dlsym (library, "cuGetProcAddress_v2");

  for (gsize i = 0; i < G_N_ELEMENTS (functions); i++) {
    void **function = G_STRUCT_MEMBER_P (&driver, functions[i].offset);

    if (!get_address ||
        get_address (functions[i].name, function, API_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL) ||
        !*function)
      return FALSE;
  }

  get_address ("cuGLGetDevices", (void **) &driver.GLGetDevices, API_VERSION,
      CU_GET_PROC_ADDRESS_DEFAULT, NULL);
  get_address ("cuGraphicsGLRegisterImage", (void **) &driver.GraphicsGLRegisterImage, API_VERSION,
      CU_GET_PROC_ADDRESS_DEFAULT, NULL);

  int version = 0;
  if (!driver.DriverGetVersion (&version) && version >= 12050)
    get_address ("cuCtxRecordEvent", (void **) &driver.CtxRecordEvent, 12050,
        CU_GET_PROC_ADDRESS_DEFAULT, NULL);
  return TRUE;
}

/* Returns the reason for a failure, or NULL. */
static GError *
load (void)
{
  void *library = dlopen ("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  GError *error = NULL;

  if (!library)
    return g_error_new (GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "The NVIDIA driver is not installed (%s).", dlerror ());
  if (!resolve (library))
    return g_error_new (GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "The NVIDIA driver is too old. Install one for CUDA 12 or later.");

  const CUresult result = driver.Init (0);
  if (result == CUDA_ERROR_NOT_INITIALIZED)
    return g_error_new (GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "The NVIDIA driver does not start, as happens in a process that was forked after its "
        "parent had used CUDA. Start it with exec, or in Python with the \"spawn\" method.");

  gst_gpu_cuda_check (result, "start the NVIDIA driver", &error);
  return error;
}

const GstGpuCudaDriver *
gst_gpu_cuda_driver_get (GError **error)
{
  static GMutex lock;
  static gboolean tried;
  static const GError *failure;

  g_mutex_lock (&lock);
  if (!tried)
    failure = load ();
  tried = TRUE;
  g_mutex_unlock (&lock);

  if (failure) {
    g_set_error_literal (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE, failure->message);
    return NULL;
  }
  return &driver;
}
