/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on a device. It plans again only when a frame needs something else than the last. */
#pragma once

#include "memory/lane.h"
#include "process/plan.h"

typedef struct _GstGpuEngine GstGpuEngine;

/* @lane must outlive the engine. @in and @out have passed gst_gpu_plan_check(). */
GstGpuEngine *gst_gpu_engine_new (
    const GstGpuLane *lane, const GstGpuFrameInfo *in, const GstGpuFrameInfo *out);

/* Does not wait: queued work keeps what it needs. */
void gst_gpu_engine_free (GstGpuEngine *engine);

/* Queues the work that makes @dst from @src, both of which the lane's device can reach. The caller
 * then commits @dst, and holds @src until that fence completes. */
gboolean gst_gpu_engine_run (GstGpuEngine *engine, const GstGpuSettings *settings,
    const GstGpuFrame *src, const GstGpuFrame *dst, GError **error);

/* The plan of the last run that succeeded. */
GstGpuPlan *gst_gpu_engine_get_plan (const GstGpuEngine *engine);
