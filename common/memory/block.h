/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Blocks of memory: where a frame or a table lies, and the fence of its last write. Device and
 * pinned blocks are extents of slabs, so acquiring and releasing them is usually quick. */
#pragma once

#include "memory/slab.h"
#include "memory/stats.h"

typedef enum {
  GST_GPU_BLOCK_DEVICE,
  GST_GPU_BLOCK_SHAREABLE, /* device memory that other processes can import */
  GST_GPU_BLOCK_PINNED,
  GST_GPU_BLOCK_ORDINARY,
  GST_GPU_BLOCK_FOREIGN,  /* device memory that is only lent to us */
  GST_GPU_BLOCK_IMPORTED, /* the same, by another process */
} GstGpuBlockKind;

typedef struct {
  GstGpuDevice *device;
  GstGpuBlockKind kind;
  gsize size;
  guint8 *host;    /* NULL for device memory */
  guint8 *address; /* NULL for ordinary memory */

  /* The last write by the device, or NULL. It stays with the block through its pool, because
   * a frame can be dropped with its write pending. Readers and the next writer wait for it. */
  GstGpuFence *written;
  gboolean has_contents; /* that write was for its present user */

  /*< private >*/
  GstGpuFence *read; /* atomic: the last copy that was made of it since that write, or NULL */
  GstGpuExtent *extent;
  GDestroyNotify notify;
  gpointer user_data;
} GstGpuBlock;

/* Returns a block of at least @size bytes with undefined contents, which no queued work uses. A new
 * slab is counted in @stats. Where device memory is short, all that is idle is given back first. */
GstGpuBlock *gst_gpu_block_acquire (
    GstGpuDevice *device, GstGpuBlockKind kind, gsize size, GstGpuStats *stats, GError **error);

/* As above: pinned if possible, else of the kind @fallback. */
GstGpuBlock *gst_gpu_block_acquire_pinned_or (
    GstGpuDevice *device, GstGpuBlockKind fallback, gsize size, GstGpuStats *stats, GError **error);

/* Returns a block of somebody else's memory, which is ready after the work on @stream. Unless it
 * fails, @notify is called once the block is released and its last write has ended. */
GstGpuBlock *gst_gpu_block_wrap (GstGpuDevice *device, guint8 *address, gsize size, gpointer stream,
    gpointer user_data, GDestroyNotify notify, GError **error);

/* Returns a block of memory that the device has imported, and that is ready. @notify is called as
 * above. */
GstGpuBlock *gst_gpu_block_wrap_imported (
    GstGpuDevice *device, guint8 *address, gsize size, gpointer user_data, GDestroyNotify notify);

/* What another process needs to import a shareable block, which starts at the start of that. */
#define gst_gpu_block_get_export(block) gst_gpu_extent_get_export ((block)->extent)

/* Queued work that still uses the block must end before its fence does. For a foreign or an
 * imported block this waits for that fence. */
void gst_gpu_block_release (GstGpuBlock *block);

/* Only the block's sole user may call this. */
void gst_gpu_block_set_written (GstGpuBlock *block, GstGpuFence *fence);

/* Records a reader that does not hold the block's buffer until it is done. Its @fence must come
 * after the block's last write, and after any fence that was recorded here before. */
void gst_gpu_block_set_read (GstGpuBlock *block, GstGpuFence *fence);

/* The block's sole user calls this before writing. Afterwards, waiting for the last write also
 * waits for such a reader. */
void gst_gpu_block_begin_write (GstGpuBlock *block);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuBlock, gst_gpu_block_release)
