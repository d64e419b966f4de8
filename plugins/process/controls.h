/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the settings of gpuprocess while any thread changes them.
 *
 * Lists and files are only noted until the element starts, where a bad one is an error. From then
 * on the thread that sets one loads it, while frames go on with the last; a bad one is a warning.
 */
#pragma once

#include "memory/element-queue.h"
#include "process/settings.h"

typedef struct _GstGpuControls GstGpuControls;

/* @element posts the warnings, and must outlive the result. */
GstGpuControls *gst_gpu_controls_new (GstElement *element);
void gst_gpu_controls_free (GstGpuControls *controls);

gboolean gst_gpu_controls_start (GstGpuControls *controls, GError **error);
void gst_gpu_controls_stop (GstGpuControls *controls);

/* Returns whether the output's caps may have to change. */
gboolean gst_gpu_controls_set (
    GstGpuControls *controls, guint id, const GValue *value, GParamSpec *pspec);
void gst_gpu_controls_get (GstGpuControls *controls, guint id, GValue *value, GParamSpec *pspec);

/* As gst_gpu_settings_copy(). Never waits for a file. */
GstGpuSettings gst_gpu_controls_read (GstGpuControls *controls, const GstGpuFraming *framing);

/* Gives the settings for frames of @in. A value that does not suit them is an error, unless there
 * is a @fallback, which must suit them. Its value then takes the place for good, with a warning. */
gboolean gst_gpu_controls_fit (GstGpuControls *controls, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GstGpuSettings *settings, GError **error);

/* Brings the user's kernel up to date with the properties, between frames. For the streaming
 * thread.
 *
 * What the first frame needs is compiled at once, and a fault in it is an error. Later source is
 * compiled on another thread while frames go on with the last good kernel, and a fault is a
 * warning. */

typedef struct _GstGpuKernelSlot GstGpuKernelSlot;

/* For the device of @element_queue. @element posts the warnings, and must outlive the result.
 * Unless this is for a device's first frame, even the first source is compiled on the side. */
GstGpuKernelSlot *gst_gpu_kernel_slot_new (
    GstElement *element, const GstGpuElementQueue *element_queue, gboolean is_first_frame);

/* Waits for the compiler. */
void gst_gpu_kernel_slot_free (GstGpuKernelSlot *slot);

/* Sets the custom field of @settings from its kernel properties. */
gboolean gst_gpu_kernel_slot_update (
    GstGpuKernelSlot *slot, GstGpuSettings *settings, GError **error);
