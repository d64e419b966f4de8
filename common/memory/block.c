/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/block.h"

#include <stdlib.h>

#include "memory/reclaim.h"

/* AddressSanitizer sees only the ends of a slab, so each extent gets a guard after its block. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define GUARD_SIZE GST_GPU_GRANULE
#else
#define GUARD_SIZE 0
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

static gboolean
take_extent (GstGpuBlock *block, gboolean *has_grown, GError **error)
{
  const GstGpuHeap heap =
      block->kind == GST_GPU_BLOCK_PINNED ? GST_GPU_HEAP_PINNED : GST_GPU_HEAP_DEVICE;
  const gsize size = block->size + GUARD_SIZE;

  *has_grown = block->kind == GST_GPU_BLOCK_SHAREABLE;
  block->extent = *has_grown ? gst_gpu_extent_new_shareable (block->device, size, error)
                             : gst_gpu_extent_new (block->device, heap, size, has_grown, error);
  if (!block->extent)
    return FALSE;

  block->address = gst_gpu_extent_get_address (block->extent);
  block->host = heap == GST_GPU_HEAP_PINNED ? block->address : NULL;
  ASAN_POISON_MEMORY_REGION (block->address + block->size, GUARD_SIZE);
  return TRUE;
}

static gboolean
allocate (GstGpuBlock *block, gboolean *has_grown, GError **error)
{
  switch (block->kind) {
    case GST_GPU_BLOCK_DEVICE:
    case GST_GPU_BLOCK_SHAREABLE:
      if (take_extent (block, has_grown, NULL))
        return TRUE;
      gst_gpu_reclaim (block->device, GST_GPU_TRIM_ALL);
      return take_extent (block, has_grown, error);
    case GST_GPU_BLOCK_PINNED:
      return take_extent (block, has_grown, error);
    case GST_GPU_BLOCK_ORDINARY:
      block->host = aligned_alloc (GST_GPU_GRANULE, block->size);
      *has_grown = TRUE;
      break;
    case GST_GPU_BLOCK_FOREIGN:
    case GST_GPU_BLOCK_IMPORTED:
      g_assert_not_reached ();
  }
  return block->host ||
      gst_gpu_fail (error, GST_GPU_ERROR_NO_MEMORY,
          "Cannot allocate %" G_GSIZE_FORMAT " bytes of host memory.", block->size);
}

GstGpuBlock *
gst_gpu_block_acquire (
    GstGpuDevice *device, GstGpuBlockKind kind, gsize size, GstGpuStats *stats, GError **error)
{
  GstGpuBlock block = {
    .device = device,
    .kind = kind,
    .size = GST_ROUND_UP_N (CLAMP (size, 1, G_MAXSSIZE), GST_GPU_GRANULE),
  };
  gboolean has_grown = FALSE;

  if (!allocate (&block, &has_grown, error))
    return NULL;

  gst_gpu_stats_add (stats, GST_GPU_STAT_ALLOCATIONS, has_grown);
  g_object_ref (device);
  return g_memdup2 (&block, sizeof block);
}

GstGpuBlock *
gst_gpu_block_acquire_pinned_or (
    GstGpuDevice *device, GstGpuBlockKind fallback, gsize size, GstGpuStats *stats, GError **error)
{
  GstGpuBlock *block = gst_gpu_block_acquire (device, GST_GPU_BLOCK_PINNED, size, stats, NULL);

  if (block)
    return block;
  gst_gpu_stats_add (stats, GST_GPU_STAT_PINS_REFUSED, 1);
  return gst_gpu_block_acquire (device, fallback, size, stats, error);
}

GstGpuBlock *
gst_gpu_block_wrap_imported (
    GstGpuDevice *device, guint8 *address, gsize size, gpointer user_data, GDestroyNotify notify)
{
  const GstGpuBlock block = {
    .device = g_object_ref (device),
    .kind = GST_GPU_BLOCK_IMPORTED,
    .size = size,
    .address = address,
    .has_contents = TRUE,
    .notify = notify,
    .user_data = user_data,
  };

  return g_memdup2 (&block, sizeof block);
}

GstGpuBlock *
gst_gpu_block_wrap (GstGpuDevice *device, guint8 *address, gsize size, gpointer stream,
    gpointer user_data, GDestroyNotify notify, GError **error)
{
  g_autoptr (GstGpuFence) ready = gst_gpu_foreign_signal (device, stream, error);

  if (!ready || !gst_gpu_foreign_adopt (device, address, size, error))
    return NULL;

  GstGpuBlock *block = gst_gpu_block_wrap_imported (device, address, size, user_data, notify);
  block->kind = GST_GPU_BLOCK_FOREIGN;
  gst_gpu_block_set_written (block, ready);
  return block;
}

void
gst_gpu_block_release (GstGpuBlock *block)
{
  gst_gpu_block_begin_write (block);
  if (block->extent) {
    ASAN_UNPOISON_MEMORY_REGION (block->address + block->size, GUARD_SIZE);
    gst_gpu_extent_free (block->extent, block->written);
  } else if (block->kind != GST_GPU_BLOCK_ORDINARY) {
    gst_gpu_fence_wait (block->written, NULL);
    if (block->kind == GST_GPU_BLOCK_FOREIGN)
      gst_gpu_foreign_disown (block->device, block->address, block->size);
    if (block->notify)
      block->notify (block->user_data);
  } else {
    free (block->host);
  }
  gst_gpu_fence_unref (block->written);
  g_object_unref (block->device);
  g_free (block);
}

void
gst_gpu_block_set_written (GstGpuBlock *block, GstGpuFence *fence)
{
  GstGpuFence *old = block->written;

  block->written = fence ? gst_gpu_fence_ref (fence) : NULL;
  block->has_contents = fence != NULL;
  gst_gpu_fence_unref (old);
}

void
gst_gpu_block_set_read (GstGpuBlock *block, GstGpuFence *fence)
{
  gst_gpu_fence_unref (
      __atomic_exchange_n (&block->read, gst_gpu_fence_ref (fence), __ATOMIC_ACQ_REL));
}

void
gst_gpu_block_begin_write (GstGpuBlock *block)
{
  g_autoptr (GstGpuFence) read = __atomic_exchange_n (&block->read, NULL, __ATOMIC_ACQ_REL);

  if (read)
    gst_gpu_block_set_written (block, read);
}
