/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer pool whose memory always comes from one of our allocators, whatever its user configures.
 * With raw video caps it has the options of GstVideoBufferPool; with other caps, or none, it gives
 * buffers of the configured size.
 *
 * It starts empty, whatever minimum it is configured with, and grows when it has no buffer to give.
 * It frees those that it has not needed for a second or two. */
#pragma once

#include <gst/video/video.h>

#define GST_TYPE_GPU_POOL (gst_gpu_pool_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuPool, gst_gpu_pool, GST, GPU_POOL, GstVideoBufferPool)

/* With @zeroed, each buffer is cleared when it is allocated. Returns NULL if @caps do not fit
 * @size. The pool has no maximum, and is not active yet. */
GstBufferPool *gst_gpu_pool_new (
    GstAllocator *allocator, GstCaps *caps, guint size, guint min_buffers, gboolean zeroed);

/* Whether @buffer is from a pool of ours that can always make another, so that nobody is waiting
 * for this one to come back. */
gboolean gst_gpu_buffer_has_unlimited_pool (GstBuffer *buffer);
