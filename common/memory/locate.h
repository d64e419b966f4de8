/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the bytes of a buffer or a frame lie. */
#pragma once

#include "memory/allocator.h"
#include "memory/frame.h"

#define GST_GPU_NOT_ON_GPU \
  "A frame is not in GPU memory, although its caps say so. Put a gpuupload before this element."

/* The memory that holds all of that range, or NULL. @skip is where the range starts in it. */
GstMemory *gst_gpu_buffer_find_range (GstBuffer *buffer, gsize offset, gsize size, gsize *skip);

/* The context whose device can reach every plane of @frame where it lies, or NULL. */
GstGpuContext *gst_gpu_frame_get_context (const GstGpuFrame *frame);

/* For a frame that has a context: the block that holds a plane, and the address of its top row. */
GstGpuBlock *gst_gpu_frame_locate (const GstGpuFrame *frame, guint plane, guint8 **address);

/* Whether no part of @buffer is in device memory. */
gboolean gst_gpu_buffer_is_on_host (GstBuffer *buffer);

/* Sleeps until the device has finished writing @buffer. */
gboolean gst_gpu_buffer_wait (GstBuffer *buffer, GError **error);

/* gst_gpu_frame_get_context(), for an element that takes frames only in GPU memory. */
GstGpuContext *gst_gpu_frame_require_context (const GstGpuFrame *frame, GError **error);
