/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pad templates, and caps in one memory or the other. */
#pragma once

#include "interop/interop.h"

typedef enum {
  GST_GPU_CAPS_HOST = 1 << 0,
  GST_GPU_CAPS_GPU = 1 << 1,
  GST_GPU_CAPS_INTEROP = 1 << 2, /* that of each other library on the GPU */
  GST_GPU_CAPS_BOTH = GST_GPU_CAPS_HOST | GST_GPU_CAPS_GPU,
} GstGpuCapsMemory;

/* All that can be moved to and from a device. */
GstCaps *gst_gpu_caps_new_transferable (GstGpuCapsMemory memory);

/* All that gpuprocess takes on that side. */
GstCaps *gst_gpu_caps_new_processable (GstPadDirection side);

/* One tensor of any type and size, on the GPU. */
GstCaps *gst_gpu_caps_new_tensor (void);

/* These add one pad or both, and take over the caps. */
void gst_gpu_add_pad_template (GstElementClass *klass, GstPadDirection side, GstCaps *caps);
void gst_gpu_add_pad_templates (GstElementClass *klass, GstCaps *sink, GstCaps *src);

/* A copy of @caps in @memory, narrowed by @filter unless that is NULL. Single fields keep their
 * feature, or get it. */
GstCaps *gst_gpu_caps_move (const GstCaps *caps, GstGpuCapsMemory memory, GstCaps *filter);

/* The same for the memory of one other library. */
GstCaps *gst_gpu_caps_move_to (const GstCaps *caps, const GstGpuInterop *interop);

/* The part of @caps that names the host or the GPU. Caps that take any memory name the host. */
GstCaps *gst_gpu_caps_select (const GstCaps *caps, GstGpuCapsMemory memory);

/* The part that names the memory of @interop. */
GstCaps *gst_gpu_caps_select_of (const GstCaps *caps, const GstGpuInterop *interop);

/* Takes over @caps, and narrows them by @filter unless that is NULL. */
GstCaps *gst_gpu_caps_filter (GstCaps *caps, GstCaps *filter);

/* Takes over @caps, and adds their raw video in the host's or the GPU's @memory again, with the
 * feature of overlays. */
GstCaps *gst_gpu_caps_add_overlays (GstCaps *caps, GstGpuCapsMemory memory);

gboolean gst_gpu_caps_are_on_gpu (const GstCaps *caps);
