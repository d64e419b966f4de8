/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The allocator under every block. It takes slabs from the driver and cuts extents out of them, so
 * that small frames share a slab and a new frame size usually fits the memory of the old one. Empty
 * slabs are kept for a short time, up to a bound. Pinned slabs count against the pinned budget.
 * Safe to use from any thread. */
#pragma once

#include "device/queue.h"
#include "memory/budget.h"

/* Every extent's address and size are multiples of this, within its slab. */
#define GST_GPU_GRANULE ((gsize) 4096)

typedef struct _GstGpuExtent GstGpuExtent;

/* Returns memory that no queued work uses. Sets @has_grown if that took a new slab. */
GstGpuExtent *gst_gpu_extent_new (
    GstGpuDevice *device, GstGpuHeap heap, gsize size, gboolean *has_grown, GError **error);

/* Returns device memory that other processes can import. It has a slab to itself, which starts as
 * zeros and is never used again, so that they can reach nothing else. */
GstGpuExtent *gst_gpu_extent_new_shareable (GstGpuDevice *device, gsize size, GError **error);

guint8 *gst_gpu_extent_get_address (const GstGpuExtent *extent);

typedef struct {
  int fd;     /* it belongs to the extent; negative if that is not shareable */
  guint64 id; /* no other in this process has had it */
  gsize size;
} GstGpuExport;

GstGpuExport gst_gpu_extent_get_export (const GstGpuExtent *extent);

/* The memory is given out again once @last_use, which may be NULL, has ended. This never waits for
 * the device. */
void gst_gpu_extent_free (GstGpuExtent *extent, GstGpuFence *last_use);

/* How many bytes of one heap the slabs of @device have. */
guint64 gst_gpu_slabs_get_size (GstGpuDevice *device, GstGpuHeap heap);

typedef enum {
  /* Frees the slabs that have been empty for a while. It makes calls that stall the device only if
   * too many have piled up, and the device is idle. */
  GST_GPU_TRIM_OLD,
  /* Frees every empty slab and makes the deferred calls. If any of that stalls the device, it first
   * waits for the device to be idle. */
  GST_GPU_TRIM_EMPTY,
  /* The same, after waiting for the work that still uses freed extents. */
  GST_GPU_TRIM_ALL,
} GstGpuTrim;

void gst_gpu_slabs_trim (GstGpuDevice *device, GstGpuTrim how);

/* As gst_gpu_budget_take(), giving back idle pinned memory as far as that takes. */
gboolean gst_gpu_slabs_make_room (GstGpuDevice *device, GstGpuBudgetUse use, gsize size);

/* Whether so many deferred calls have piled up that nothing should add to them. */
gboolean gst_gpu_has_too_much_deferred (GstGpuDevice *device);
