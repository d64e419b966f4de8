/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Access to a range of a buffer's bytes, by the best way that its memory allows. */
#pragma once

#include "memory/locate.h"
#include "memory/pin.h"

typedef struct {
  guint8 *address;    /* NULL if the lane's device cannot reach the bytes */
  guint8 *host;       /* NULL if they are on the device */
  GstGpuBlock *block; /* set if the memory is ours; wait for its fence before any access */

  /* Set if the memory is nvcodec's, on the lane's GPU. Wait for it before any access. */
  GstGpuFence *ready;

  /*< private >*/
  GstMapFlags access;
  GstGpuPin *pin;
  GstMapInfo map;
} GstGpuSpan;

/* Finds @size bytes at @offset in @buffer, which must stay alive until the span is closed. With
 * @for_cpu there is always a host pointer, and never an address. */
gboolean gst_gpu_span_open (GstGpuSpan *span, const GstGpuLane *lane, GstBuffer *buffer,
    gsize offset, gsize size, GstMapFlags access, gboolean for_cpu, GError **error);

/* Closing a span again, or a zeroed one, does nothing. */
void gst_gpu_span_close (GstGpuSpan *span);
