/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Code that is loaded while the program runs. Only a GPU can. */
#pragma once

#include "device/device.h"

typedef struct _GstGpuModule GstGpuModule;

/* What code must be compiled for. */
typedef struct {
  int architecture; /* 90 for sm_90 */
  int cuda_version; /* the newest that the driver runs: 13 for 13.x */
} GstGpuTarget;

/* Fails on a device that cannot load modules, and says what is needed. */
gboolean gst_gpu_device_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error);

/* @image is a cubin, a fatbin, or PTX that ends with a zero. The device has a target. */
GstGpuModule *gst_gpu_module_new (GstGpuDevice *device, gconstpointer image, GError **error);

/* No queued work may use it. */
void gst_gpu_module_free (GstGpuModule *module);

/* These two return NULL if there is no such symbol. */
const GstGpuKernel *gst_gpu_module_find_kernel (GstGpuModule *module, const gchar *name);
GBytes *gst_gpu_module_read (GstGpuModule *module, const gchar *name);
