/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The types that a kind of device shares with the code that uses it. */
#pragma once

#include <glib-object.h>

#include "util/error.h"

#define GST_TYPE_GPU_DEVICE (gst_gpu_device_get_type ())
G_DECLARE_DERIVABLE_TYPE (GstGpuDevice, gst_gpu_device, GST, GPU_DEVICE, GObject)

typedef enum {
  GST_GPU_HEAP_DEVICE, /* the device's own memory */
  GST_GPU_HEAP_PINNED, /* page-locked host memory; its host pointer is also its address */
} GstGpuHeap;

/* Runs block (@x, @y) of a kernel's grid, whole, on the calling thread. */
typedef void (*GstGpuHostKernel) (const void *args, int x, int y, void *shared);

/* One kernel, in the form that each device needs. Must outlive the devices that load it. */
typedef struct {
  const gchar *name;
  gconstpointer cuda_image;
  GstGpuHostKernel host;
} GstGpuKernelCode;

/* A loaded kernel. It belongs to its device. */
typedef struct _GstGpuKernel GstGpuKernel;

#define GST_GPU_DEVICE_ALIGNMENT 256

/* Memory is best allocated in multiples of this. */
#define GST_GPU_PAGE_SIZE ((gsize) 2 << 20)

typedef enum {
  GST_GPU_WORK_UPLOAD,
  GST_GPU_WORK_COMPUTE, /* kernels, and copies that do not cross the link */
  GST_GPU_WORK_DOWNLOAD,
  GST_GPU_N_WORK,
} GstGpuWork;

/* @rows runs of @width bytes. The strides are at least @width, and are ignored for one row. */
typedef struct {
  guint8 *dst;
  const guint8 *src;
  gsize dst_stride, src_stride;
  gsize width, rows;
  /* One side is ordinary host memory rather than an address. The call then blocks. */
  gboolean pageable;
} GstGpuCopy;

/* @rows runs of @width bytes, at an address and from byte @x of row @y of a registered texture. */
typedef struct {
  gpointer texture;
  gsize x, y;
  guint8 *address;
  gsize stride;
  gsize width, rows;
} GstGpuTextureCopy;

/* A device's access to OpenGL's textures, for a thread on which their GL context is current. */
typedef struct {
  /* Whether that context is on the device. The other functions need it to be. */
  gboolean (*is_current) (GstGpuDevice *device);
  gpointer (*register_2d) (GstGpuDevice *device, guint name, GError **error);
  void (*unregister) (GstGpuDevice *device, gpointer texture);
  /* For a GstGpuExternalFunc. Queues up to four copies, after GL's earlier work and before its
   * later work. If it @writes the textures, it must fill them. */
  gboolean (*copy) (GstGpuDevice *device, gpointer stream, const GstGpuTextureCopy *copies,
      guint count, gboolean writes, GError **error);
} GstGpuTextures;

/* What every GPU gives a block. */
#define GST_GPU_MOST_SHARED ((gsize) 48 << 10)

typedef struct {
  const GstGpuKernel *kernel;
  const gchar *name; /* static; for traces */
  guint grid[2];     /* in blocks */
  guint block[2];    /* in threads */
  gsize shared_size;
  gconstpointer args; /* the kernel's one argument, which the call copies */
  gsize args_size;
} GstGpuLaunch;

/* What code must be compiled for. */
typedef struct {
  int architecture; /* 90 for sm_90 */
  int cuda_version; /* the newest that the driver runs: 13 for 13.x */
} GstGpuTarget;

/* Stands for every stream of the primary context. The public API calls it GST_GPU_ALL_STREAMS. */
#define GST_GPU_FOREIGN_ALL ((gpointer) -1)
