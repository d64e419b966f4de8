/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpudownload takes and gives. Frames on the GPU can leave it in host memory or in nvcodec's;
 * host frames only pass through. */
#pragma once

#include "base/caps.h"
#include "memory/context.h"
#include "memory/layout.h"

#define GST_GPU_DOWNLOAD_OUTPUTS (GST_GPU_CAPS_HOST | GST_GPU_CAPS_NVCODEC)

/* Answers a caps query on @pad by asking the peer of @other. */
gboolean gst_gpu_out_caps_query (GstPad *pad, GstPad *other, GstQuery *query);

/* Answers an accept-caps query on @sinkpad. */
gboolean gst_gpu_out_caps_accept (GstPad *sinkpad, GstPad *srcpad, GstQuery *query);

/* The caps for the peer of @srcpad: in nvcodec's memory if it names that, else in the host's. With
 * @prefer_host, nvcodec's is only for a peer that takes no other. */
GstCaps *gst_gpu_out_caps_choose (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host);

/* Downstream's own buffer pool, for when gpudownload should fill that rather than its pinned one.
 */

/* Returns the pool that the answered allocation @query offers, active and with room for @n_held
 * more buffers. Returns NULL if there is none, if it cannot be configured, or if it is plain system
 * memory with no limit, which downstream could not tell from ours.
 *
 * Caps in nvcodec's memory need a pool of that. One is made on @context if none is offered, and
 * @error is set if that fails. */
GstBufferPool *gst_gpu_adopt_downstream_pool (GstQuery *query, const GstGpuFrameInfo *info,
    guint n_held, GstGpuContext *context, GError **error);
