/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/block.h"

#include <stdlib.h>

#define IDLE_TIME (2 * G_TIME_SPAN_SECOND)
#define GRANULE ((gsize) 4096)

static struct {
  GMutex lock;
  GCond emptied;
  GQueue blocks; /* oldest first */
  gboolean has_reaper;
} cache;

typedef gboolean (*Match) (const GstGpuBlock *block, const GstGpuBlock *wanted);

static gboolean
is_pinned (const GstGpuBlock *block, const GstGpuBlock *wanted)
{
  return block->kind == GST_GPU_BLOCK_PINNED;
}

static gboolean
has_same_device (const GstGpuBlock *block, const GstGpuBlock *wanted)
{
  return block->device == wanted->device;
}

static gboolean
has_same_heap (const GstGpuBlock *block, const GstGpuBlock *wanted)
{
  return has_same_device (block, wanted) && block->kind == wanted->kind;
}

static gboolean
can_serve (const GstGpuBlock *block, const GstGpuBlock *wanted)
{
  return has_same_heap (block, wanted) && block->size >= wanted->size &&
      block->size - wanted->size <= wanted->size / 8;
}

static GstGpuBlock *
take_cached (Match match, const GstGpuBlock *wanted)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&cache.lock);

  for (GList *link = cache.blocks.head; link; link = link->next) {
    if (match (link->data, wanted)) {
      g_queue_unlink (&cache.blocks, link);
      return link->data;
    }
  }
  return NULL;
}

static void
destroy (GstGpuBlock *block)
{
  gst_gpu_fence_wait (block->written, NULL);
  gst_gpu_block_set_written (block, NULL);

  switch (block->kind) {
    case GST_GPU_BLOCK_DEVICE:
      gst_gpu_device_free (block->device, GST_GPU_HEAP_DEVICE, block->address);
      break;
    case GST_GPU_BLOCK_PINNED:
      gst_gpu_device_free (block->device, GST_GPU_HEAP_PINNED, block->address);
      gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, block->size);
      break;
    case GST_GPU_BLOCK_ORDINARY:
      free (block->host);
      break;
    case GST_GPU_BLOCK_FOREIGN:
      gst_gpu_foreign_disown (block->device, block->address, block->size);
      if (block->notify)
        block->notify (block->user_data);
      break;
  }
  g_object_unref (block->device);
  g_free (block);
}

static gboolean
evict (Match match, const GstGpuBlock *wanted)
{
  GstGpuBlock *block = take_cached (match, wanted);

  if (!block)
    return FALSE;
  destroy (block);
  return TRUE;
}

/* The thread that frees idle blocks. It ends when the cache is empty. */
static gpointer
reap (gpointer unused)
{
  GstGpuBlock *oldest;

  g_mutex_lock (&cache.lock);
  while ((oldest = g_queue_peek_head (&cache.blocks))) {
    if (g_get_monotonic_time () < oldest->expiry) {
      g_cond_wait_until (&cache.emptied, &cache.lock, oldest->expiry);
    } else {
      g_queue_unlink (&cache.blocks, &oldest->link);
      g_mutex_unlock (&cache.lock);
      destroy (oldest);
      g_mutex_lock (&cache.lock);
    }
  }
  cache.has_reaper = FALSE;
  g_mutex_unlock (&cache.lock);
  return NULL;
}

gboolean
gst_gpu_block_cache_make_room (GstGpuBudgetUse use, gsize size)
{
  while (!gst_gpu_budget_take (use, size)) {
    if (!evict (is_pinned, NULL))
      return FALSE;
  }
  return TRUE;
}

void
gst_gpu_block_cache_purge (GstGpuDevice *device)
{
  while (evict (has_same_device, &(GstGpuBlock){ .device = device }))
    continue;
  g_cond_signal (&cache.emptied);
}

static guint8 *
allocate_on_heap (const GstGpuBlock *block, GstGpuHeap heap, GError **error)
{
  for (;;) {
    g_autoptr (GError) failure = NULL;
    guint8 *address = gst_gpu_device_alloc (block->device, heap, block->size, &failure);

    if (address)
      return address;
    if (failure->code != GST_GPU_ERROR_NO_MEMORY || !evict (has_same_heap, block)) {
      g_propagate_error (error, g_steal_pointer (&failure));
      return NULL;
    }
  }
}

static gboolean
allocate (GstGpuBlock *block, GError **error)
{
  switch (block->kind) {
    case GST_GPU_BLOCK_DEVICE:
      block->address = allocate_on_heap (block, GST_GPU_HEAP_DEVICE, error);
      return block->address != NULL;
    case GST_GPU_BLOCK_PINNED:
      if (!gst_gpu_block_cache_make_room (GST_GPU_BUDGET_FRAMES, block->size))
        break;
      block->host = block->address = allocate_on_heap (block, GST_GPU_HEAP_PINNED, error);
      if (!block->host)
        gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, block->size);
      return block->host != NULL;
    case GST_GPU_BLOCK_ORDINARY:
      block->host = aligned_alloc (GRANULE, block->size);
      if (block->host)
        return TRUE;
      break;
    case GST_GPU_BLOCK_FOREIGN:
      g_assert_not_reached ();
  }
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_MEMORY,
      "Cannot allocate %" G_GSIZE_FORMAT " bytes of host memory.", block->size);
  return FALSE;
}

GstGpuBlock *
gst_gpu_block_acquire (
    GstGpuDevice *device, GstGpuBlockKind kind, gsize size, GstGpuStats *stats, GError **error)
{
  GstGpuBlock wanted = {
    .device = device, .kind = kind, .size = GST_ROUND_UP_N (CLAMP (size, 1, G_MAXSSIZE), GRANULE)
  };
  GstGpuBlock *block = take_cached (can_serve, &wanted);

  if (block)
    return block;
  if (!allocate (&wanted, error))
    return NULL;

  gst_gpu_stats_add (stats, GST_GPU_STAT_ALLOCATIONS, 1);
  block = g_memdup2 (&wanted, sizeof wanted);
  block->link.data = block;
  g_object_ref (device);
  return block;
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
gst_gpu_block_wrap (GstGpuDevice *device, guint8 *address, gsize size, gpointer stream,
    gpointer user_data, GDestroyNotify notify, GError **error)
{
  g_autoptr (GstGpuFence) ready = gst_gpu_foreign_signal (device, stream, error);

  if (!ready || !gst_gpu_foreign_adopt (device, address, size, error))
    return NULL;

  GstGpuBlock *block = g_new (GstGpuBlock, 1);
  *block = (GstGpuBlock){ .device = g_object_ref (device),
    .kind = GST_GPU_BLOCK_FOREIGN,
    .size = size,
    .address = address,
    .notify = notify,
    .user_data = user_data };
  gst_gpu_block_set_written (block, ready);
  return block;
}

void
gst_gpu_block_release (GstGpuBlock *block)
{
  gst_gpu_block_begin_write (block);

  /* malloc has a cache of its own. */
  if (block->kind == GST_GPU_BLOCK_ORDINARY || block->kind == GST_GPU_BLOCK_FOREIGN ||
      gst_gpu_fence_has_failed (block->written)) {
    destroy (block);
    return;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&cache.lock);
  block->has_contents = FALSE;
  block->expiry = g_get_monotonic_time () + IDLE_TIME;
  g_queue_push_tail_link (&cache.blocks, &block->link);
  if (!cache.has_reaper)
    g_thread_unref (g_thread_new ("gpu:cache", reap, NULL));
  cache.has_reaper = TRUE;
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
