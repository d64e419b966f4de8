/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a device's timed events on the host's clock. Private to this folder, and for one thread at a
 * time. */
#pragma once

#include "device/backend.h"

typedef struct _GstGpuClock GstGpuClock;

/* Made on first use. It belongs to the device. */
GstGpuClock *gst_gpu_device_get_clock (GstGpuDevice *device);

GstGpuClock *gst_gpu_clock_new (GstGpuDevice *device);
void gst_gpu_clock_free (GstGpuClock *clock);

/* Gives the times of gst_gpu_now() for two events that have been reached. */
gboolean gst_gpu_clock_read (
    GstGpuClock *clock, GstGpuEvent *before, GstGpuEvent *after, gint64 *start, gint64 *end);
