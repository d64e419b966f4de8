/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/backend.h"

struct _GstGpuModule {
  GstGpuDevice *device;
  GstGpuCode *code;
};

gboolean
gst_gpu_device_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);

  if (backend->get_target)
    return backend->get_target (device, target, error);

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "A CUDA kernel needs an NVIDIA GPU and its driver, but these frames are on the %s device.",
      gst_gpu_device_get_name (device));
  return FALSE;
}

GstGpuModule *
gst_gpu_module_new (GstGpuDevice *device, gconstpointer image, GError **error)
{
  GstGpuCode *code = GST_GPU_DEVICE_GET_CLASS (device)->code_new (device, image, error);

  return code ? g_memdup2 (&(GstGpuModule){ g_object_ref (device), code }, sizeof (GstGpuModule))
              : NULL;
}

void
gst_gpu_module_free (GstGpuModule *module)
{
  GST_GPU_DEVICE_GET_CLASS (module->device)->code_free (module->device, module->code);
  g_object_unref (module->device);
  g_free (module);
}

const GstGpuKernel *
gst_gpu_module_find_kernel (GstGpuModule *module, const gchar *name)
{
  return GST_GPU_DEVICE_GET_CLASS (module->device)->code_find (module->device, module->code, name);
}

GBytes *
gst_gpu_module_read (GstGpuModule *module, const gchar *name)
{
  return GST_GPU_DEVICE_GET_CLASS (module->device)->code_read (module->device, module->code, name);
}
