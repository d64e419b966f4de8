/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element says in an allocation query about the frames that it takes. */
#pragma once

#include "base/properties.h"
#include "memory/frame.h"

typedef struct {
  gboolean video_meta;
  gboolean crop_meta;
  gboolean overlay_meta;   /* a gpuoverlay will draw it */
  guint min_buffers;       /* how many it may hold */
  GstGpuTransferMode mode; /* how it will take frames to the host, so where to put them */
  gboolean shares;         /* it hands them to other processes */
} GstGpuAllocation;

#define GST_GPU_ALLOCATION_DEFAULT ((GstGpuAllocation){ .mode = GST_GPU_TRANSFER_DMA })

GstGpuAllocation gst_gpu_allocation_from_query (GstQuery *query);

/* The device memory in which to make frames for an element that announced @allocation. */
#define gst_gpu_allocation_get_place(allocation) \
  ((allocation)->shares ? GST_GPU_PLACE_SHAREABLE : GST_GPU_PLACE_DEVICE)

/* Answers @query, offering @pool unless that is NULL. */
void gst_gpu_allocation_to_query (const GstGpuAllocation *allocation, GstQuery *query,
    const GstGpuFrameInfo *info, GstBufferPool *pool);

/* Removes the pools from downstream's answer, so that no base class activates one. */
void gst_gpu_query_decline_pools (GstQuery *query);

/* Elements that attach overlays ask for a caps feature before they ask for the meta. So gpuupload
 * has to know early whether a gpuoverlay follows @srcpad, and that answers this custom @query. */
gboolean gst_gpu_peer_draws_overlays (GstPad *srcpad);
gboolean gst_gpu_query_asks_for_overlays (GstQuery *query);

/* Whether upstream expects its buffers back before @query is answered. */
gboolean gst_gpu_query_wants_buffers_back (GstQuery *query);

/* Whether an element that announced @allocation can take @frame just as it is. */
gboolean gst_gpu_allocation_accepts (
    const GstGpuAllocation *allocation, const GstGpuFrame *frame, const GstGpuFrameInfo *info);
