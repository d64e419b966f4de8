/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies between the device and ordinary memory, in pieces, through a small pinned ring. The shared
 * threads copy some pieces while the DMA moves others. Any number of threads may share a ring. */
#pragma once

#include "device/queue.h"
#include "memory/stats.h"

typedef struct _GstGpuStaging GstGpuStaging;

/* @rows runs of @width bytes. A stride in ordinary memory may be negative. */
typedef struct {
  guint8 *dst;
  const guint8 *src;
  gssize dst_stride, src_stride;
  gsize width, rows;
} GstGpuRegion;

/* For a region between two addresses, with no negative stride. */
GstGpuCopy gst_gpu_region_as_copy (const GstGpuRegion *region);

/* The ring is allocated on first use. If it cannot be pinned, copies block and are slower. */
GstGpuStaging *gst_gpu_staging_new (GstGpuDevice *device);
void gst_gpu_staging_free (GstGpuStaging *staging);

/* From ordinary memory to an address. On return the source has been read, and the rest of the work
 * is on @queue. */
gboolean gst_gpu_staging_upload (GstGpuStaging *staging, GstGpuQueue *queue,
    const GstGpuRegion *region, GstGpuStats *stats, GError **error);

/* From an address to ordinary memory; complete on return. The source must be ready, because waiting
 * for it here would keep the ring from other streams. */
gboolean gst_gpu_staging_download (GstGpuStaging *staging, GstGpuQueue *queue,
    const GstGpuRegion *region, GstGpuStats *stats, GError **error);

/* From host memory to host memory, on the shared threads; complete on return. */
void gst_gpu_region_copy (const GstGpuRegion *region);
