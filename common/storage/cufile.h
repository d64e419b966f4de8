/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NVIDIA's cuFile library, opened at run time. Its header is missing from many toolkits, so this
 * declares the little that is used. Private to this folder. */
#pragma once

#include <sys/types.h>

#include "device/device.h"

typedef struct {
  int code; /* 0, or over 5000 */
  int cuda_code;
} GstGpuCufileStatus;

typedef struct {
  int type; /* 1 for a descriptor */
  union {
    int fd;
    gpointer unused;
  } handle;
  gconstpointer operations;
} GstGpuCufileDescription;

typedef struct {
  guint driver_major, driver_minor; /* of nvidia-fs */
  gsize limits[2];
  guint status, controls, features;
  guint rest[64];
} GstGpuCufileProperties;

#define GST_GPU_CUFILE_HAS_NVME_P2PDMA (1 << 11) /* in status, from earlier versions */
#define GST_GPU_CUFILE_HAS_P2PDMA (1 << 4)       /* in features */
#define GST_GPU_CUFILE_ALLOWS_COMPAT (1 << 1)    /* in controls */

/* Call these between gst_gpu_device_enter() and _leave(). The last two give a count, which may be
 * short, or -1 with errno set, or a negated code. */
typedef struct {
  GstGpuCufileStatus (*DriverOpen) (void);
  GstGpuCufileStatus (*DriverGetProperties) (GstGpuCufileProperties *properties);
  GstGpuCufileStatus (*HandleRegister) (gpointer *handle, GstGpuCufileDescription *description);
  void (*HandleDeregister) (gpointer handle);
  GstGpuCufileStatus (*BufRegister) (const void *base, size_t size, int flags);
  GstGpuCufileStatus (*BufDeregister) (const void *base);
  ssize_t (*Read) (gpointer handle, void *base, size_t size, off_t in_file, off_t in_buffer);
  ssize_t (*Write) (gpointer handle, void *base, size_t size, off_t in_file, off_t in_buffer);
} GstGpuCufile;

/* Whether it is worth opening the library to look for the direct path. */
gboolean gst_gpu_cufile_may_be_direct (void);

/* Whether the open library can bypass the host, by nvidia-fs or by the kernel's PCI P2PDMA. */
gboolean gst_gpu_cufile_has_direct_path (const GstGpuCufileProperties *properties);

/* Opens libcufile.so.0, or the library that $GST_GPU_CUFILE names. It is never closed. The error
 * gives the cause alone. */
const GstGpuCufile *gst_gpu_cufile_get (GstGpuDevice *device, GError **error);
