/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element says in an allocation query about the frames that it takes. */
#pragma once

#include "base/properties.h"
#include "memory/frame.h"

typedef struct {
  gboolean video_meta;
  gboolean crop_meta;
  guint min_buffers;       /* how many it may hold */
  GstGpuTransferMode mode; /* how it will take frames to the host, so where to put them */
} GstGpuAllocation;

#define GST_GPU_ALLOCATION_DEFAULT ((GstGpuAllocation){ .mode = GST_GPU_TRANSFER_DMA })

GstGpuAllocation gst_gpu_allocation_from_query (GstQuery *query);

/* Answers @query, offering @pool unless that is NULL. */
void gst_gpu_allocation_to_query (const GstGpuAllocation *allocation, GstQuery *query,
    const GstGpuFrameInfo *info, GstBufferPool *pool);

/* Whether an element with these needs can take @frame just as it is. */
gboolean gst_gpu_allocation_accepts (
    const GstGpuAllocation *allocation, const GstGpuFrame *frame, const GstGpuFrameInfo *info);
