/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A device: a GPU, or the CPU standing in for one. Every function may be called on any thread, and
 * none changes the calling thread's CUDA context.
 *
 * An "address" is where the device finds a byte. The host may not dereference one. */
#pragma once

#include "device/types.h"

/* Turns "cuda", "cuda:N", "cpu" or "cpu:N" into the name that the opened device will have. */
gchar *gst_gpu_device_parse_name (const gchar *name, GError **error);

/* Opens the device that @name gives, and touches no other. */
GstGpuDevice *gst_gpu_device_open (const gchar *name, GError **error);

/* "cuda:0", "cpu", "cpu:1". */
const gchar *gst_gpu_device_get_name (GstGpuDevice *device);

/* The number in that name. */
guint gst_gpu_device_get_index (GstGpuDevice *device);

/* What people call it: "NVIDIA H200". */
const gchar *gst_gpu_device_get_model (GstGpuDevice *device);

/* Whether the device has no memory of its own, so that a copy to it gains nothing. */
gboolean gst_gpu_device_shares_host_memory (GstGpuDevice *device);

/* Allocates uninitialised memory on a multiple of GST_GPU_DEVICE_ALIGNMENT. Slow: not for use on
 * every frame. */
guint8 *gst_gpu_device_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error);

/* Frees memory that no queued work uses. */
void gst_gpu_device_free (GstGpuDevice *device, GstGpuHeap heap, guint8 *address);

/* Page-locks the caller's own memory, and returns its address. Fails if any of it is pinned
 * already, or if the device cannot reach memory of that kind. */
guint8 *gst_gpu_device_pin (
    GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error);

/* Undoes a pin. No queued work may use the memory, and it must still be mapped. */
void gst_gpu_device_unpin (GstGpuDevice *device, guint8 *host);

/* Between these two, the thread's CUDA context is the device's, for a library that needs it. They
 * are the one exception to the rule above. */
void gst_gpu_device_enter (GstGpuDevice *device);
void gst_gpu_device_leave (GstGpuDevice *device);

/* Makes @code ready to launch. Loading it again is cheap. */
const GstGpuKernel *gst_gpu_device_load (
    GstGpuDevice *device, const GstGpuKernelCode *code, GError **error);

/* Code that is loaded while the program runs. Only a GPU can. */

typedef struct _GstGpuModule GstGpuModule;

/* Fails on a device that cannot load modules, and says what is needed. */
gboolean gst_gpu_device_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error);

/* @image is a cubin, a fatbin, or PTX that ends with a zero. The device has a target. */
GstGpuModule *gst_gpu_module_new (GstGpuDevice *device, gconstpointer image, GError **error);

/* No queued work may use it. */
void gst_gpu_module_free (GstGpuModule *module);

/* These two return NULL if there is no such symbol. */
const GstGpuKernel *gst_gpu_module_find_kernel (GstGpuModule *module, const gchar *name);
GBytes *gst_gpu_module_read (GstGpuModule *module, const gchar *name);
