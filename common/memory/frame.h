/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A buffer together with its checked layout. */
#pragma once

#include "memory/allocator.h"
#include "memory/layout.h"

typedef struct {
  GstBuffer *buffer;         /* a reference */
  GstGpuLayout layout;       /* with crop meta, larger than the caps say */
  GstVideoRectangle visible; /* the part that is the picture */
  gboolean has_crop;         /* @visible comes from a crop meta that has not been applied */
} GstGpuFrame;

/* Reads the layout from the buffer's metas, or else from @info. Fails with GST_GPU_ERROR_BAD_FRAME
 * unless every row lies inside the buffer. */
gboolean gst_gpu_frame_init (
    GstGpuFrame *frame, GstBuffer *buffer, const GstGpuFrameInfo *info, GError **error);

void gst_gpu_frame_clear (GstGpuFrame *frame);

/* Whether the picture is the whole frame, and has the size that the caps give. */
gboolean gst_gpu_frame_is_whole (const GstGpuFrame *frame, const GstGpuFrameInfo *info);

/* Whether @buffer holds two fields in alternate rows. */
gboolean gst_gpu_buffer_is_interlaced (GstBuffer *buffer, const GstGpuFrameInfo *info);

/* Narrows the layout to the picture. That takes no copy, unless the crop splits a group of packed
 * pixels; then the buffer is replaced. A crop of another size than the caps' would need scaling, so
 * it is left for downstream where that is possible, and is an error elsewhere. */
gboolean gst_gpu_frame_apply_crop (GstGpuFrame *frame, const GstGpuFrameInfo *info, GError **error);

/* Whether that would replace the buffer, with one in host memory. */
gboolean gst_gpu_frame_crop_needs_copy (const GstGpuFrame *frame, const GstGpuFrameInfo *info);

/* The layout that is cheapest to copy @frame into, for a reader that understands GstVideoMeta. */
GstGpuLayout gst_gpu_frame_get_mirror_layout (const GstGpuFrame *frame);

/* Makes a writable buffer's GstVideoMeta describe @layout. The meta stays through its pool. */
void gst_gpu_buffer_describe (GstBuffer *buffer, const GstGpuLayout *layout);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstGpuFrame, gst_gpu_frame_clear)

/* Where the bytes of a buffer or a frame lie. */

#define GST_GPU_NOT_ON_GPU \
  "A frame is not in GPU memory, although its caps say so. Put a gpuupload before this element."

/* The memory that holds all of that range, or NULL. @skip is where the range starts in it. */
GstMemory *gst_gpu_buffer_find_range (GstBuffer *buffer, gsize offset, gsize size, gsize *skip);

/* The context whose device can reach every plane of @frame where it lies, or NULL. */
GstGpuContext *gst_gpu_frame_get_context (const GstGpuFrame *frame);

/* For a frame that has a context: the block that holds a plane, and the address of its top row. */
GstGpuBlock *gst_gpu_frame_locate (const GstGpuFrame *frame, guint plane, guint8 **address);

/* For a frame that has a context: describes its picture in @planes, which get no reference, and
 * sets @writes to the last write of each plane. Fails for a crop that addresses cannot express. */
gboolean gst_gpu_frame_get_planes (const GstGpuFrame *frame, const GstGpuFrameInfo *info,
    GstGpuPlanes *planes, GstGpuFence *writes[GST_VIDEO_MAX_PLANES], GError **error);

/* Makes @fence the last write of all the memory in @buffer that belongs to @context. */
void gst_gpu_buffer_set_written (
    GstBuffer *buffer, const GstGpuContext *context, GstGpuFence *fence);

/* Whether no part of @buffer is in device memory. */
gboolean gst_gpu_buffer_is_on_host (GstBuffer *buffer);

/* Sleeps until the device has finished writing @buffer. */
gboolean gst_gpu_buffer_wait (GstBuffer *buffer, GError **error);

/* gst_gpu_frame_get_context(), for an element that takes frames only in GPU memory. */
GstGpuContext *gst_gpu_frame_require_context (const GstGpuFrame *frame, GError **error);
