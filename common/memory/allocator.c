/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/allocator.h"

#include <string.h>

#include "memory/log.h"

struct _GstGpuAllocator {
  GstAllocator parent;

  GstGpuContext *context; /* set once, and before any memory exists */
  GstGpuPlace place;
  GstGpuStats *stats;
  GstMemoryCopyFunction copy_on_host;

  /* Under the object lock. */
  GError *error;
  GstGpuQueue *copy_queue; /* made for the first copy on the device */
};

typedef struct {
  GstMemory parent;

  /* The rest is set only in a root memory; shares use their parent's. */
  GstGpuBlock *block;
  gsize skip; /* bytes at the start of the block that alignment leaves unused */

  GMutex lock;
  GstGpuBlock *shadow; /* the host's copy, while device memory is mapped */
  guint n_maps;
  gboolean dirty;
} GstGpuMemory;

G_DEFINE_TYPE (GstGpuAllocator, gst_gpu_allocator, GST_TYPE_ALLOCATOR)

static GstGpuMemory *
get_root (GstMemory *memory)
{
  return (GstGpuMemory *) (memory->parent ? memory->parent : memory);
}

static void
keep_error (GstGpuAllocator *self, GError *error)
{
  GST_WARNING_OBJECT (self, "%s", error->message);
  GST_OBJECT_LOCK (self);
  g_clear_error (&self->error);
  self->error = error;
  GST_OBJECT_UNLOCK (self);
}

static gboolean
copy_shadow (const GstGpuMemory *root, gboolean to_device, GError **error)
{
  const GstGpuAllocator *self = GST_GPU_ALLOCATOR (root->parent.allocator);
  GstGpuQueue *queue = gst_gpu_context_get_queue (self->context);
  guint8 *on_device = root->block->address + root->skip;
  const GstGpuCopy copy = {
    .dst = to_device ? on_device : root->shadow->host,
    .src = to_device ? root->shadow->host : on_device,
    .width = root->parent.maxsize,
    .rows = 1,
    .pageable = !root->shadow->address,
  };
  g_autoptr (GstGpuFence) done =
      gst_gpu_queue_copy (queue, &copy, error) ? gst_gpu_queue_signal (queue, error) : NULL;

  if (done && to_device)
    gst_gpu_block_set_written (root->block, done);
  return done && gst_gpu_fence_wait (done, error);
}

static gboolean
make_shadow (GstGpuMemory *root, GError **error)
{
  const GstGpuAllocator *self = GST_GPU_ALLOCATOR (root->parent.allocator);

  root->shadow = gst_gpu_block_acquire_pinned_or (
      root->block->device, GST_GPU_BLOCK_ORDINARY, root->parent.maxsize, self->stats, error);
  if (!root->shadow)
    return FALSE;

  if (gst_gpu_fence_wait (root->shadow->written, error) &&
      (!root->block->has_contents || copy_shadow (root, FALSE, error)))
    return TRUE;

  g_clear_pointer (&root->shadow, gst_gpu_block_release);
  return FALSE;
}

static gpointer
memory_map (GstMemory *memory, GstMapInfo *info, gsize maxsize)
{
  GstGpuMemory *root = get_root (memory);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&root->lock);
  GError *error = NULL;

  if (info->flags & GST_MAP_WRITE)
    gst_gpu_block_begin_write (root->block);
  if (!gst_gpu_fence_wait (root->block->written, &error) ||
      !(root->block->host || root->shadow || make_shadow (root, &error))) {
    keep_error (GST_GPU_ALLOCATOR (memory->allocator), error);
    return NULL;
  }
  if (root->block->host)
    return root->block->host + root->skip;

  root->n_maps++;
  root->dirty |= (info->flags & GST_MAP_WRITE) != 0;
  return root->shadow->host;
}

static void
memory_unmap (GstMemory *memory, GstMapInfo *info)
{
  GstGpuMemory *root = get_root (memory);
  GError *error = NULL;

  if (root->block->host)
    return;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&root->lock);
  if (--root->n_maps > 0)
    return;

  /* An unmap cannot fail, so the frame's next reader gets the error. */
  if (root->dirty && !copy_shadow (root, TRUE, &error)) {
    g_autoptr (GstGpuFence) failed = gst_gpu_fence_new_failed (error);
    gst_gpu_block_set_written (root->block, failed);
  }
  root->dirty = FALSE;
  g_clear_pointer (&root->shadow, gst_gpu_block_release);
}

static GstMemory *
memory_share (GstMemory *memory, gssize offset, gssize size)
{
  GstMemory *root = &get_root (memory)->parent;
  GstMemory *share = (GstMemory *) g_new0 (GstGpuMemory, 1);

  gst_memory_init (share, GST_MINI_OBJECT_FLAGS (root) | GST_MINI_OBJECT_FLAG_LOCK_READONLY,
      memory->allocator, root, memory->maxsize, memory->align, memory->offset + offset,
      size < 0 ? memory->size - offset : (gsize) size);
  return share;
}

static gboolean
zero_margins (GstMemory *memory)
{
  const gsize end = memory->offset + memory->size;
  const gsize n_before = GST_MEMORY_IS_ZERO_PREFIXED (memory) ? memory->offset : 0;
  const gsize n_after = GST_MEMORY_IS_ZERO_PADDED (memory) ? memory->maxsize - end : 0;
  GstMapInfo map;

  if (n_before + n_after == 0)
    return TRUE;
  if (!gst_memory_map (memory, &map, GST_MAP_WRITE))
    return FALSE;

  memset (map.data - n_before, 0, n_before);
  memset (map.data + map.size, 0, n_after);
  gst_memory_unmap (memory, &map);
  return TRUE;
}

static GstGpuBlock *
acquire_block (GstGpuAllocator *self, gsize size, GError **error)
{
  GST_OBJECT_LOCK (self);
  if (!self->context)
    self->context = gst_gpu_context_new (NULL, error);
  GstGpuContext *context = self->context;
  GST_OBJECT_UNLOCK (self);

  if (!context)
    return NULL;

  GstGpuDevice *device = gst_gpu_context_get_device (context);
  if (self->place == GST_GPU_PLACE_DEVICE)
    return gst_gpu_block_acquire (device, GST_GPU_BLOCK_DEVICE, size, self->stats, error);
  if (self->place == GST_GPU_PLACE_SHAREABLE)
    return gst_gpu_block_acquire (device, GST_GPU_BLOCK_SHAREABLE, size, self->stats, error);

  return gst_gpu_block_acquire_pinned_or (device,
      self->place == GST_GPU_PLACE_HOST ? GST_GPU_BLOCK_ORDINARY : GST_GPU_BLOCK_DEVICE, size,
      self->stats, error);
}

static GstMemory *
root_new (
    GstAllocator *allocator, GstGpuBlock *block, gsize size, const GstAllocationParams *params)
{
  GstGpuMemory *root = g_new0 (GstGpuMemory, 1);

  root->block = block;
  g_mutex_init (&root->lock);
  gst_memory_init (&root->parent, params->flags, allocator, NULL,
      params->prefix + size + params->padding, params->align, params->prefix, size);
  return &root->parent;
}

static GstMemory *
gst_gpu_allocator_alloc (GstAllocator *allocator, gsize size, GstAllocationParams *params)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (allocator);
  const gsize maxsize = params->prefix + size + params->padding;
  const gsize slack = params->align < GST_GPU_DEVICE_ALIGNMENT ? 0 : params->align;
  GError *error = NULL;
  GstGpuBlock *block = acquire_block (self, maxsize + slack, &error);

  if (!block) {
    keep_error (self, error);
    return NULL;
  }

  GstMemory *memory = root_new (allocator, block, size, params);
  get_root (memory)->skip = -(guintptr) (block->host ? block->host : block->address) & slack;
  if (!zero_margins (memory))
    g_clear_pointer (&memory, gst_memory_unref);
  return memory;
}

/* Each allocator has a queue of its own, so that a copy which waits for a slow frame holds up only
 * copies of frames from the same element. */
static GstGpuQueue *
get_copy_queue (GstGpuAllocator *self, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  if (!self->copy_queue)
    self->copy_queue =
        gst_gpu_queue_new (gst_gpu_context_get_device (self->context), "gpu:copy", error);
  return self->copy_queue;
}

/* Returns device memory that will hold @size bytes from @offset of @memory. Does not wait. */
static GstMemory *
copy_on_device (GstMemory *memory, gssize offset, gsize size, GError **error)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (memory->allocator);
  GstGpuMemory *root = get_root (memory);
  GstGpuQueue *queue = get_copy_queue (self, error);
  g_autoptr (GstGpuBlock) block = queue
      ? gst_gpu_block_acquire (root->block->device, GST_GPU_BLOCK_DEVICE, size, self->stats, error)
      : NULL;

  if (!block)
    return NULL;

  const GstGpuCopy copy = {
    .dst = block->address,
    .src = root->block->address + gst_gpu_memory_get_block_offset (memory) + offset,
    .width = size,
    .rows = 1,
  };

  /* The lock makes the last fence that is recorded on the source the last one in the queue. */
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&root->lock);
  g_autoptr (GstGpuFence) done = gst_gpu_queue_wait (queue, root->block->written, error) &&
          gst_gpu_queue_copy (queue, &copy, error)
      ? gst_gpu_queue_signal (queue, error)
      : NULL;

  if (!done)
    return NULL;
  GST_LOG_OBJECT (self, "Copying %" G_GSIZE_FORMAT " shared bytes on the device.", size);
  gst_gpu_block_set_read (root->block, done);
  gst_gpu_block_set_written (block, done);
  return root_new (memory->allocator, g_steal_pointer (&block), size, &(GstAllocationParams){ 0 });
}

/* From this size on, a copy of host memory is shared between the staging threads. A sink copies its
 * last frame whenever the caps change, and the stream waits for that. */
#define LARGE_COPY (2 << 20)

static GstMemory *
copy_with_threads (GstMemory *memory, gssize offset, gsize size)
{
  g_autoptr (GstMemory) copy = gst_allocator_alloc (
      memory->allocator, size, &(GstAllocationParams){ .align = memory->align });
  GstMapInfo from, to;

  if (!copy || !gst_memory_map (memory, &from, GST_MAP_READ))
    return NULL;

  const gboolean is_mapped = gst_memory_map (copy, &to, GST_MAP_WRITE);
  if (is_mapped) {
    gst_gpu_region_copy (
        &(GstGpuRegion){ .dst = to.data, .src = from.data + offset, .width = size, .rows = 1 });
    gst_memory_unmap (copy, &to);
  }
  gst_memory_unmap (memory, &from);
  return is_mapped ? g_steal_pointer (&copy) : NULL;
}

static GstMemory *
memory_copy (GstMemory *memory, gssize offset, gssize size)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (memory->allocator);
  GError *error = NULL;

  if (size < 0)
    size = MAX ((gssize) memory->size - offset, 0);
  if (get_root (memory)->block->host && size >= LARGE_COPY)
    return copy_with_threads (memory, offset, (gsize) size);
  if (get_root (memory)->block->host || size == 0)
    return self->copy_on_host (memory, offset, size);

  GstMemory *copy = copy_on_device (memory, offset, (gsize) size, &error);
  if (error)
    keep_error (self, error);
  return copy;
}

gboolean
gst_gpu_buffer_begin_write (GstBuffer *buffer, GError **error)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);
    GstGpuBlock *block = gst_gpu_memory_get_block (memory);

    if (!block || !block->address || memory->size == 0)
      continue;
    if (gst_memory_is_writable (memory) && !GST_MEMORY_IS_READONLY (memory)) {
      gst_gpu_block_begin_write (block);
      continue;
    }

    GstMemory *copy = copy_on_device (memory, 0, memory->size, error);
    if (!copy)
      return FALSE;
    gst_buffer_replace_memory (buffer, i, copy);
  }
  return TRUE;
}

static void
gst_gpu_allocator_free (GstAllocator *allocator, GstMemory *memory)
{
  GstGpuMemory *root = (GstGpuMemory *) memory;

  if (root->block) {
    gst_gpu_block_release (root->block);
    g_mutex_clear (&root->lock);
  }
  g_free (root);
}

GstAllocator *
gst_gpu_allocator_new (GstGpuContext *context, GstGpuPlace place, GstGpuStats *stats)
{
  GstGpuAllocator *self = gst_object_ref_sink (g_object_new (GST_TYPE_GPU_ALLOCATOR, NULL));

  self->context = context ? gst_object_ref (context) : NULL;
  self->place = place;
  self->stats = gst_gpu_stats_ref (stats);
  self->parent.mem_type = place == GST_GPU_PLACE_HOST ? "GPUHostMemory" : "GPUMemory";
  return GST_ALLOCATOR (self);
}

GstBuffer *
gst_gpu_allocator_wrap (GstAllocator *allocator, GstGpuBlock *block, GstMemoryFlags flags)
{
  GstBuffer *buffer = gst_buffer_new ();

  gst_buffer_append_memory (
      buffer, root_new (allocator, block, block->size, &(GstAllocationParams){ .flags = flags }));
  return buffer;
}

GstBuffer *
gst_gpu_buffer_new_wrapped (GstGpuContext *context, GstMemoryFlags flags, gpointer data, gsize size,
    gpointer stream, gpointer user_data, GDestroyNotify notify, GError **error)
{
  g_return_val_if_fail (GST_IS_GPU_CONTEXT (context), NULL);
  g_return_val_if_fail (data && size > 0, NULL);

  GstGpuBlock *block = gst_gpu_block_wrap (
      gst_gpu_context_get_device (context), data, size, stream, user_data, notify, error);
  if (!block)
    return NULL;

  GstGpuStats *stats = gst_gpu_stats_new ();
  g_autoptr (GstAllocator) allocator = gst_gpu_allocator_new (context, GST_GPU_PLACE_DEVICE, stats);

  gst_gpu_stats_unref (stats);
  return gst_gpu_allocator_wrap (allocator, block, flags);
}

gboolean
gst_gpu_memory_clear (GstMemory *memory)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (memory->allocator);
  GstGpuQueue *queue = gst_gpu_context_get_queue (self->context);
  GstGpuBlock *block = get_root (memory)->block;
  g_autoptr (GstGpuFence) done = NULL;
  GError *error = NULL;

  if (block->host) {
    memset (block->host, 0, block->size);
    return TRUE;
  }
  if (gst_gpu_queue_clear (queue, block->address, block->size, &error) &&
      (done = gst_gpu_queue_signal (queue, &error)))
    gst_gpu_block_set_written (block, done);
  else
    keep_error (self, error);
  return done != NULL;
}

void
gst_gpu_allocator_take_error (GstAllocator *allocator, GError **error)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (allocator);

  GST_OBJECT_LOCK (self);
  if (self->error)
    g_propagate_error (error, g_steal_pointer (&self->error));
  else
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_DEVICE, "Cannot allocate or map a frame.");
  GST_OBJECT_UNLOCK (self);
}

static gboolean
is_ours (const GstMemory *memory)
{
  return memory->allocator && memory->allocator->mem_share == memory_share;
}

GstGpuContext *
gst_gpu_memory_get_context (GstMemory *memory)
{
  return is_ours (memory) ? GST_GPU_ALLOCATOR (memory->allocator)->context : NULL;
}

GstGpuContext *
gst_gpu_buffer_get_context (GstBuffer *buffer)
{
  return gst_buffer_n_memory (buffer) > 0
      ? gst_gpu_memory_get_context (gst_buffer_peek_memory (buffer, 0))
      : NULL;
}

GstGpuBlock *
gst_gpu_memory_get_block (GstMemory *memory)
{
  return is_ours (memory) ? get_root (memory)->block : NULL;
}

gsize
gst_gpu_memory_get_block_offset (GstMemory *memory)
{
  return get_root (memory)->skip + memory->offset;
}

static void
gst_gpu_allocator_finalize (GObject *object)
{
  GstGpuAllocator *self = GST_GPU_ALLOCATOR (object);

  g_clear_error (&self->error);
  gst_gpu_stats_unref (self->stats);
  g_clear_pointer (&self->copy_queue, gst_gpu_queue_free);
  gst_clear_object (&self->context);

  G_OBJECT_CLASS (gst_gpu_allocator_parent_class)->finalize (object);
}

static void
gst_gpu_allocator_class_init (GstGpuAllocatorClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_allocator_finalize;
  GST_ALLOCATOR_CLASS (klass)->alloc = gst_gpu_allocator_alloc;
  GST_ALLOCATOR_CLASS (klass)->free = gst_gpu_allocator_free;
}

static void
gst_gpu_allocator_init (GstGpuAllocator *self)
{
  self->parent.mem_map_full = memory_map;
  self->parent.mem_unmap_full = memory_unmap;
  self->parent.mem_share = memory_share;
  self->copy_on_host = self->parent.mem_copy;
  self->parent.mem_copy = memory_copy;
}
