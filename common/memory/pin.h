/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pins other people's memory in place, when they keep bringing it back.
 *
 * The pin belongs to the root GstMemory, and ends before its addresses can be used again. Nothing
 * is remembered by address, so memory that is freed and allocated again can never be read through
 * stale pages. Only memory that is known to keep its address qualifies, and file descriptors that
 * their owners map as shared, which get a mapping of their own. Safe to use from any thread. */
#pragma once

#include "memory/element-queue.h"

typedef struct _GstGpuPin GstGpuPin;

/* Notes that @element_queue is about to use the bytes at @offset in @memory, and pins the memory if
 * it has used the same bytes before. Returns NULL if that is of no help this time. Otherwise @host
 * is set, and @address too unless the driver or the budget refused. Whenever there is no address,
 * @why_not is a static clause that gives the reason. */
GstGpuPin *gst_gpu_pin_begin (GstMemory *memory, gsize offset, GstMapFlags access,
    const GstGpuElementQueue *element_queue, guint8 **host, guint8 **address,
    const gchar **why_not);

/* Ends the access. The caller has kept the memory alive until now. */
void gst_gpu_pin_end (GstGpuPin *pin, GstMapFlags access);
