/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies one frame into another of the same format and size, whatever their layouts and wherever
 * their memory is. Frames with congruent layouts take a single copy. */
#pragma once

#include "memory/frame.h"
#include "memory/pin.h"

typedef struct _GstGpuTransfer GstGpuTransfer;

/* Queues the copy on @element_queue, which must outlive the transfer, and counts it there. The
 * transfer holds the source for as long as it needs it. If @dst is our device memory, its fence
 * covers the copy and it can go downstream at once. Any other @dst must stay alive, and is complete
 * after gst_gpu_transfer_finish(). */
GstGpuTransfer *gst_gpu_transfer_start (const GstGpuElementQueue *element_queue,
    const GstGpuFrame *src, const GstGpuFrame *dst, GError **error);

/* The fence after the queued work; NULL if there was none. */
GstGpuFence *gst_gpu_transfer_get_fence (const GstGpuTransfer *transfer);

/* For the log: returns the name of the way that the frame takes, and sets @reason to a clause that
 * says why. Both are static. */
const gchar *gst_gpu_transfer_get_way (const GstGpuTransfer *transfer, const gchar **reason);

/* The source buffer, or NULL if it has been staged and let go. */
GstBuffer *gst_gpu_transfer_get_source (const GstGpuTransfer *transfer);

/* Sleeps until the copy is complete, doing whatever part of it takes the CPU. Any thread may. */
gboolean gst_gpu_transfer_finish (GstGpuTransfer *transfer, GError **error);

/* Waits for the queued work first. */
void gst_gpu_transfer_free (GstGpuTransfer *transfer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuTransfer, gst_gpu_transfer_free)
