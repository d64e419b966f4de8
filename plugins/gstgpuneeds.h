/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element says in an allocation query about the frames that it takes. */
#pragma once

#include "gstgpuproperties.h"
#include "memory/frame.h"

typedef struct {
  gboolean video_meta;
  gboolean crop_meta;
  guint min_buffers;       /* how many it may hold */
  GstGpuTransferMode mode; /* how it will take frames to the host, so where to put them */
} GstGpuNeeds;

#define GST_GPU_NEEDS_NOTHING ((GstGpuNeeds){ .mode = GST_GPU_TRANSFER_DMA })

GstGpuNeeds gst_gpu_needs_from_query (GstQuery *query);

/* Answers @query, offering @pool unless that is NULL. */
void gst_gpu_needs_to_query (
    const GstGpuNeeds *needs, GstQuery *query, const GstGpuFrameInfo *info, GstBufferPool *pool);

/* Whether an element with these needs can take @frame just as it is. */
gboolean gst_gpu_needs_are_met (
    const GstGpuNeeds *needs, const GstGpuFrame *frame, const GstGpuFrameInfo *info);
