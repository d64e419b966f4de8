/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs plans on a device. It plans again only when a frame needs something else than the last, and
 * never waits for earlier frames. GST_DEBUG=gpuplan:4 prints each new plan. */
#pragma once

#include "memory/element-queue.h"
#include "process/graph/plan.h"

typedef struct _GstGpuEngine GstGpuEngine;

/* Makes frames of @out. @element_queue must outlive the engine. */
GstGpuEngine *gst_gpu_engine_new (
    const GstGpuElementQueue *element_queue, const GstGpuFrameInfo *out);

/* Does not wait: queued work keeps what it needs. */
void gst_gpu_engine_free (GstGpuEngine *engine);

/* Queues the work that makes @dst from the @scene. The element queue's device can reach all the
 * frames. The caller then commits @dst, and holds the inputs until that fence completes. */
gboolean gst_gpu_engine_run (
    GstGpuEngine *engine, const GstGpuScene *scene, const GstGpuFrame *dst, GError **error);

/* The plan of the last run that succeeded. */
GstGpuPlan *gst_gpu_engine_get_plan (const GstGpuEngine *engine);
