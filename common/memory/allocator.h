/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GstMemory on top of blocks. Each memory keeps its context alive.
 *
 * Any of it can be mapped for the CPU, which first waits for the device's last write. Device memory
 * is then copied to the host, and back at the last unmap if it was mapped for writing. A copy of
 * device memory stays on the device, and is made without waiting. */
#pragma once

#include "memory/block.h"
#include "memory/context.h"

#define GST_TYPE_GPU_ALLOCATOR (gst_gpu_allocator_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuAllocator, gst_gpu_allocator, GST, GPU_ALLOCATOR, GstAllocator)

typedef enum {
  GST_GPU_PLACE_DEVICE,    /* for kernels */
  GST_GPU_PLACE_SHAREABLE, /* for kernels, here and in other processes */
  GST_GPU_PLACE_HOST,      /* for the CPU: pinned, or ordinary once the budget is spent */
  GST_GPU_PLACE_MAPPED,    /* for both: pinned, or on the device once the budget is spent */
} GstGpuPlace;

/* An allocator is only a context, a place and somebody's counters, so each element makes its own.
 * If @context is NULL, the first allocation opens the default device. */
GstAllocator *gst_gpu_allocator_new (GstGpuContext *context, GstGpuPlace place, GstGpuStats *stats);

/* Returns a buffer of all of @block, which it takes over. */
GstBuffer *gst_gpu_allocator_wrap (
    GstAllocator *allocator, GstGpuBlock *block, GstMemoryFlags flags);

/* Fills a new memory of ours with zeros. The host does not wait for the device to do that. If it
 * fails, its allocator keeps the error. */
gboolean gst_gpu_memory_clear (GstMemory *memory);

/* Moves the reason for the last failed allocation or map to @error. */
void gst_gpu_allocator_take_error (GstAllocator *allocator, GError **error);

/* Prepares a writable @buffer for kernels that write to it. Memory that is shared or read-only is
 * replaced by a copy on the device. The kernels must still wait for each block's last write. */
gboolean gst_gpu_buffer_begin_write (GstBuffer *buffer, GError **error);

/* The next two return NULL for memory from any other allocator. */
GstGpuContext *gst_gpu_memory_get_context (GstMemory *memory);
GstGpuBlock *gst_gpu_memory_get_block (GstMemory *memory);

/* The context of the first memory in @buffer, or NULL. */
GstGpuContext *gst_gpu_buffer_get_context (GstBuffer *buffer);

/* Where the visible bytes of one of our memories start in its block. */
gsize gst_gpu_memory_get_block_offset (GstMemory *memory);
