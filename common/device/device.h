/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A device: a GPU, or the CPU standing in for one. Every function may be called on any thread, and
 * none changes the calling thread's CUDA context.
 *
 * An "address" is where the device finds a byte. The host may not dereference one.
 *
 * Some calls stall the device: they wait for all the work in the process, including the
 * application's, and hold up every other thread's calls meanwhile. Each of those says so. */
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

/* The same in every process, whichever GPUs each can see: a GPU's UUID, or a cpu device's name. */
const gchar *gst_gpu_device_get_id (GstGpuDevice *device);

/* The name that the device with this @id has in this process. Opens no device. */
gchar *gst_gpu_device_find_name (const gchar *id, GError **error);

/* What people call it: "NVIDIA H200". */
const gchar *gst_gpu_device_get_model (GstGpuDevice *device);

/* Whether the device has no memory of its own, so that a copy to it gains nothing. */
gboolean gst_gpu_device_shares_host_memory (GstGpuDevice *device);

/* NULL if the device cannot reach OpenGL's textures. */
const GstGpuTextures *gst_gpu_device_get_textures (GstGpuDevice *device);

/* Allocates uninitialised memory on a multiple of GST_GPU_DEVICE_ALIGNMENT. Slow: not for use on
 * every frame. */
guint8 *gst_gpu_device_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error);

/* Allocates whole pages of device memory that hold zeros. The caller gets @fd, with which another
 * process can import them. They live until both have freed them and closed their descriptors. */
guint8 *gst_gpu_device_alloc_shareable (GstGpuDevice *device, gsize size, int *fd, GError **error);

/* Maps such memory for reading only. It is freed as device memory is, and @fd stays open. */
guint8 *gst_gpu_device_import (GstGpuDevice *device, int fd, gsize size, GError **error);

/* Frees memory that no queued work uses. */
void gst_gpu_device_free (GstGpuDevice *device, GstGpuHeap heap, guint8 *address);

/* Whether freeing an allocation of @size bytes stalls the device. It does unless that is a whole
 * number of pages, and the driver can map such memory into the address space by itself. */
gboolean gst_gpu_device_free_stalls (GstGpuDevice *device, GstGpuHeap heap, gsize size);

/* Page-locks the caller's own memory, and returns its address. Fails if any of it is pinned
 * already, or if the device cannot reach memory of that kind. */
guint8 *gst_gpu_device_pin (
    GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error);

/* Undoes a pin, which stalls the device. No queued work may use the memory, and its addresses must
 * not have been given to anything else. */
void gst_gpu_device_unpin (GstGpuDevice *device, guint8 *host);

/* Between these two, the thread's CUDA context is the device's, for a library that needs it. They
 * are the one exception to the rule above. */
void gst_gpu_device_enter (GstGpuDevice *device);
void gst_gpu_device_leave (GstGpuDevice *device);

/* Makes @code ready to launch. The first time, that stalls the device, so it waits for a moment
 * when the device is idle. Loading it again is cheap. */
const GstGpuKernel *gst_gpu_device_load (
    GstGpuDevice *device, const GstGpuKernelCode *code, GError **error);

/* Adds to the built-in kernels, before any device is opened. @codes ends with one that has no name.
 */
void gst_gpu_register_kernels (const GstGpuKernelCode *codes);

/* For a device that other code in the process uses too. Loads every built-in kernel, so that no
 * stream has to later. A kernel that cannot be loaded is left for its first user to report. */
void gst_gpu_device_prepare_to_share (GstGpuDevice *device);

/* Whether that has been called, or other code was using the device before it was opened. */
gboolean gst_gpu_device_is_shared (GstGpuDevice *device);

/* Ways to keep a call that stalls from holding up others. The first two ask the driver about all
 * streams, which it refuses while a CUDA graph is being captured, and that ends the capture. So
 * they are only for a caller who has such a call to make. */

/* Whether all the work in the process has ended, or does within a few milliseconds. */
gboolean gst_gpu_device_is_idle (GstGpuDevice *device);

/* Sleeps until the device is idle, but gives up if new work keeps coming. */
void gst_gpu_device_wait_until_idle (GstGpuDevice *device);

/* Puts off @call, which stalls the device and frees about @size bytes, until the next function is
 * called or the device is closed. @data must hold no reference to the device. */
void gst_gpu_device_defer (GstGpuDevice *device, GDestroyNotify call, gpointer data, gsize size);
void gst_gpu_device_run_deferred (GstGpuDevice *device);

/* How many bytes those calls would free. */
gsize gst_gpu_device_get_deferred_size (GstGpuDevice *device);

/* Code that is loaded while the program runs. Only a GPU can. */

typedef struct _GstGpuModule GstGpuModule;

/* Fails on a device that cannot load modules, and says what is needed. */
gboolean gst_gpu_device_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error);

/* @image is a cubin, a fatbin, or PTX that ends with a zero. The device has a target. Loading
 * stalls it, so this waits for a moment when it is idle. */
GstGpuModule *gst_gpu_module_new (GstGpuDevice *device, gconstpointer image, GError **error);

/* No queued work may use it. Unloading stalls the device, so that is deferred. */
void gst_gpu_module_free (GstGpuModule *module);

/* These two return NULL if there is no such symbol. */
const GstGpuKernel *gst_gpu_module_find_kernel (GstGpuModule *module, const gchar *name);
GBytes *gst_gpu_module_read (GstGpuModule *module, const gchar *name);
