/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A fence marks a point in a queue's work. It is refcounted and safe to share between threads, it
 * may outlive its queue, and it never changes its meaning. When the device fails, every fence that
 * is still pending completes as failed. */
#pragma once

#include "device/device.h"

typedef struct _GstGpuFence GstGpuFence;

/* A fence that stands for work which could not be done. Takes over @error. */
GstGpuFence *gst_gpu_fence_new_failed (GError *error);

GstGpuFence *gst_gpu_fence_ref (GstGpuFence *fence);
/* Takes NULL too. */
void gst_gpu_fence_unref (GstGpuFence *fence);

/* Sleeps until the work before @fence has ended, and says whether it succeeded. NULL stands for
 * no work. */
gboolean gst_gpu_fence_wait (GstGpuFence *fence, GError **error);

/* Whether that wait would return at once. */
gboolean gst_gpu_fence_has_ended (GstGpuFence *fence);

/* Whether @fence, which may be NULL, is already known to have failed. Never sleeps. */
gboolean gst_gpu_fence_has_failed (GstGpuFence *fence);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuFence, gst_gpu_fence_unref)
