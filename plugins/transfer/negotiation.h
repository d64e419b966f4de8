/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpudownload takes and gives. Frames on the GPU can leave it in host memory or in that of
 * another library on the GPU; host frames only pass through. */
#pragma once

#include "base/caps.h"
#include "memory/context.h"
#include "memory/layout.h"

#define GST_GPU_DOWNLOAD_OUTPUTS (GST_GPU_CAPS_HOST | GST_GPU_CAPS_INTEROP)

/* Answers a caps query on @pad by asking the peer of @other. */
gboolean gst_gpu_out_caps_query (GstPad *pad, GstPad *other, GstQuery *query);

/* Answers an accept-caps query on @sinkpad. */
gboolean gst_gpu_out_caps_accept (GstPad *sinkpad, GstPad *srcpad, GstQuery *query);

/* What the choice of a memory and a pool depends on. */
typedef struct {
  GstPad *srcpad;
  GstGpuContext *context; /* that the frames are on, or NULL if that is not known */
  gboolean prefer_host;   /* another library's memory is only for a peer that takes no other */
} GstGpuOutChoice;

/* The caps for the peer: in another library's memory if it names that, else in the host's. */
GstCaps *gst_gpu_out_caps_choose (const GstGpuOutChoice *choice, const GstCaps *in_caps);

/* Returns the pool that the answered allocation @query offers, active and with room for @n_held
 * more buffers. Returns NULL if there is none, if it cannot be configured, or if it is plain system
 * memory with no limit, which downstream could not tell from ours.
 *
 * Caps in another library's memory need a pool of that, so one is made if none is offered. @error
 * is set if that fails. Unless the host is preferred already, it is also set if the host would
 * serve better. */
GstBufferPool *gst_gpu_adopt_downstream_pool (const GstGpuOutChoice *choice, GstQuery *query,
    const GstGpuFrameInfo *info, guint n_held, GError **error);
