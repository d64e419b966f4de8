/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/locate.h"

GstMemory *
gst_gpu_buffer_find_range (GstBuffer *buffer, gsize offset, gsize size, gsize *skip)
{
  guint index, n_memories;

  if (!gst_buffer_find_memory (buffer, offset, size, &index, &n_memories, skip) || n_memories != 1)
    return NULL;
  return gst_buffer_peek_memory (buffer, index);
}

GstGpuContext *
gst_gpu_frame_get_context (const GstGpuFrame *frame)
{
  GstGpuContext *context = NULL;

  for (guint p = 0; p < frame->layout.n_planes; p++) {
    const GstGpuPlane *plane = &frame->layout.planes[p];
    const gssize start = gst_gpu_plane_get_start (plane);
    gsize skip;
    GstMemory *memory = gst_gpu_buffer_find_range (
        frame->buffer, start, gst_gpu_plane_get_end (plane) - start, &skip);
    const GstGpuBlock *block = memory ? gst_gpu_memory_get_block (memory) : NULL;

    if (!block || !block->address || (p > 0 && gst_gpu_memory_get_context (memory) != context))
      return NULL;
    context = gst_gpu_memory_get_context (memory);
  }
  return context;
}

GstGpuContext *
gst_gpu_frame_require_context (const GstGpuFrame *frame, GError **error)
{
  GstGpuContext *context = gst_gpu_frame_get_context (frame);

  if (!context)
    gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, GST_GPU_NOT_ON_GPU);
  return context;
}

GstGpuBlock *
gst_gpu_frame_locate (const GstGpuFrame *frame, guint plane, guint8 **address)
{
  gsize skip = 0;
  GstMemory *memory =
      gst_gpu_buffer_find_range (frame->buffer, frame->layout.planes[plane].offset, 1, &skip);
  GstGpuBlock *block = gst_gpu_memory_get_block (memory);

  *address = block->address + gst_gpu_memory_get_block_offset (memory) + skip;
  return block;
}

gboolean
gst_gpu_buffer_is_on_host (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    const GstGpuBlock *block = gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, i));

    if (block && !block->host)
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_gpu_buffer_wait (GstBuffer *buffer, GError **error)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    const GstGpuBlock *block = gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, i));

    if (block && !gst_gpu_fence_wait (block->written, error))
      return FALSE;
  }
  return TRUE;
}
