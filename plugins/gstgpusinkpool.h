/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Downstream's own buffer pool, for when gpudownload should fill that rather than its pinned one.
 */
#pragma once

#include "memory/context.h"
#include "memory/layout.h"

/* Returns the pool that the answered allocation @query offers, active and with room for @n_held
 * more buffers. Returns NULL if there is none, if it cannot be configured, or if it is plain system
 * memory with no limit, which downstream could not tell from ours.
 *
 * Caps in nvcodec's memory need a pool of that. One is made on @context if none is offered, and
 * @error is set if that fails. */
GstBufferPool *gst_gpu_adopt_sink_pool (GstQuery *query, const GstGpuFrameInfo *info, guint n_held,
    GstGpuContext *context, GError **error);
