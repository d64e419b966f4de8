/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings the user's kernel up to date with the properties, between frames. For the streaming
 * thread.
 *
 * What the first frame needs is compiled at once, and a fault in it is an error. Later source is
 * compiled on another thread while frames go on with the last good kernel, and a fault is a
 * warning. */
#pragma once

#include "memory/lane.h"
#include "process/settings.h"

typedef struct _GstGpuKernelSlot GstGpuKernelSlot;

/* For the device of @lane. @element posts the warnings, and must outlive the result. Unless this is
 * for a device's first frame, even the first source is compiled on the side. */
GstGpuKernelSlot *gst_gpu_kernel_slot_new (
    GstElement *element, const GstGpuLane *lane, gboolean is_first_frame);

/* Waits for the compiler. */
void gst_gpu_kernel_slot_free (GstGpuKernelSlot *slot);

/* Sets the custom field of @settings from its kernel properties. */
gboolean gst_gpu_kernel_slot_update (
    GstGpuKernelSlot *slot, GstGpuSettings *settings, GError **error);
