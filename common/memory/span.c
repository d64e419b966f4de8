/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/span.h"

#include "device/range.h"
#include "memory/nvcodec.h"

/* Maps one memory, or a merged copy of several. */
static gboolean
map_range (GstGpuSpan *span, GstBuffer *buffer, gsize offset, gsize size, GError **error)
{
  guint index = 0, n_memories = 0;
  gsize skip = 0;
  GstMemory *memory = NULL;

  GST_GPU_RANGE (GST_GPU_RANGE_STAGING);
  if (gst_buffer_find_memory (buffer, offset, size, &index, &n_memories, &skip) &&
      (n_memories == 1 || !(span->access & GST_MAP_WRITE)))
    memory = gst_buffer_get_memory_range (buffer, index, (gint) n_memories);

  if (memory && gst_memory_map (memory, &span->map, span->access)) {
    span->host = span->map.data + skip;
    return TRUE;
  }

  span->map.memory = NULL;
  if (memory && gst_gpu_memory_get_block (memory))
    gst_gpu_allocator_take_error (memory->allocator, error);
  else
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "Cannot map a frame in %s memory. Only memory that the CPU can map is supported.",
        memory && memory->allocator ? memory->allocator->mem_type : "this");
  if (memory)
    gst_memory_unref (memory);
  return FALSE;
}

gboolean
gst_gpu_span_open (GstGpuSpan *span, const GstGpuLane *lane, GstBuffer *buffer, gsize offset,
    gsize size, GstMapFlags access, gboolean for_cpu, GError **error)
{
  gsize skip;
  GstMemory *memory = for_cpu ? NULL : gst_gpu_buffer_find_range (buffer, offset, size, &skip);

  *span = (GstGpuSpan){ .access = access };
  if (memory && gst_gpu_memory_get_context (memory) == lane->context) {
    GstGpuBlock *block = span->block = gst_gpu_memory_get_block (memory);

    skip += gst_gpu_memory_get_block_offset (memory);
    span->address = block->address ? block->address + skip : NULL;
    span->host = block->host ? block->host + skip : NULL;
    if (span->address)
      return TRUE;
    span->block = NULL;
  } else if (memory && gst_gpu_nvcodec_is_on_device (memory, lane->context)) {
    span->ready = gst_gpu_nvcodec_map (memory, access, lane->context, &span->map, error);
    if (span->ready)
      span->address = span->map.data + skip;
    return span->ready != NULL;
  } else if (memory) {
    span->pin = gst_gpu_pin_begin (memory, skip, access, lane, &span->host, &span->address);
  }
  return span->pin || map_range (span, buffer, offset, size, error);
}

void
gst_gpu_span_close (GstGpuSpan *span)
{
  GstMemory *mapped = span->map.memory;

  if (span->pin)
    gst_gpu_pin_end (span->pin, span->access);
  if (mapped) {
    gst_memory_unmap (mapped, &span->map);
    gst_memory_unref (mapped);
  }
  gst_gpu_fence_unref (span->ready);
  *span = (GstGpuSpan){ NULL };
}
