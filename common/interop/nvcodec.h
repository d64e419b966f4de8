/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nvcodec's memory, through GStreamer's own CUDA library. That library's ABI is unstable, so it is
 * opened at run time, and only from 1.24 on. Safe to use from any thread. */
#pragma once

#include "memory/context.h"

#define GST_GPU_NVCODEC_FEATURE "memory:CUDAMemory"
#define GST_GPU_NVCODEC_CONTEXT_TYPE "gst.cuda.context"

/* Opens no device. */
gboolean gst_gpu_nvcodec_is_available (void);

/* Returns a GstContext that makes nvcodec work in the CUDA context of @context, and not in one of
 * its own. NULL if there is no library, or that is no GPU. */
GstContext *gst_gpu_nvcodec_share (GstGpuContext *context);

/* Returns an unconfigured pool of nvcodec's memory in that same context, or NULL likewise. */
GstBufferPool *gst_gpu_nvcodec_pool_new (GstGpuContext *context);

gboolean gst_gpu_nvcodec_is_pool (GstBufferPool *pool);

/* The layout of @memory, or NULL if it is not nvcodec's. */
const GstVideoInfo *gst_gpu_nvcodec_get_layout (GstMemory *memory);

/* Whether @memory is nvcodec's, in any CUDA context on the GPU of @context. */
gboolean gst_gpu_nvcodec_is_on_device (GstMemory *memory, GstGpuContext *context);

/* Maps such memory for the device, and adds a reference for @map. Mapping does not wait for whoever
 * used it last, so this returns a fence that does. */
GstGpuFence *gst_gpu_nvcodec_map (
    GstMemory *memory, GstMapFlags access, GstGpuContext *context, GstMapInfo *map, GError **error);

/* Whether the frame in @buffer can go downstream with no copy: it is in the CUDA context of
 * @context, and from a pool that can always make another. */
gboolean gst_gpu_nvcodec_can_lend (GstBuffer *buffer, GstGpuContext *context);

/* Returns such a buffer's memory as a buffer of ours, with no metadata, which keeps it alive. */
GstBuffer *gst_gpu_nvcodec_lend (GstBuffer *buffer, GstGpuContext *context, GError **error);
