/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file of frames, and the two ways between it and a device. Reads and writes block, and any
 * number of threads may make them at once. */
#pragma once

#include "memory/element-queue.h"

typedef enum {
  GST_GPU_IO_AUTO,
  GST_GPU_IO_CUFILE,
  GST_GPU_IO_POSIX,
} GstGpuIo;

typedef enum {
  GST_GPU_ACTIVE_IO_POSIX,
  GST_GPU_ACTIVE_IO_CUFILE_COMPAT,
  GST_GPU_ACTIVE_IO_CUFILE_DIRECT,
} GstGpuActiveIo;

typedef enum {
  GST_GPU_PACKING_GSTREAMER,
  GST_GPU_PACKING_TIGHT,
} GstGpuPacking;

typedef struct {
  gchar *path;
  int fd;
  gboolean needs_host; /* Set before attaching if the CPU has to work on the frames. */

  /*< private >*/
  gboolean writable, was_created;
  const GstGpuElementQueue *element_queue;
  gconstpointer cufile;
  gpointer handle;
  int direct_fd;
  gboolean is_direct;
  guint8 *mapping;
  gsize mapping_size;
  GMutex writing;
} GstGpuStore;

/* Opens a regular file. For writing it is created if need be, but nothing in it is lost yet. It
 * fails if another store, in any process, has the file open for writing too. */
GstGpuStore *gst_gpu_store_open (const gchar *path, gboolean writable, GError **error);

/* Removes a file that it created and nobody has claimed. Its bounce buffers must be cleared first.
 */
void gst_gpu_store_close (GstGpuStore *store);

/* Chooses the way to @element_queue, which must outlive the store, and gives the @reason as a
 * sentence. */
gboolean gst_gpu_store_attach (GstGpuStore *store, const GstGpuElementQueue *element_queue,
    GstGpuIo io, gchar **reason, GError **error);

GstGpuActiveIo gst_gpu_store_get_active_io (GstGpuStore *store);

/* A writer calls these around replacing the file's frames and their index. The first fails while
 * another store is reading those frames. */
gboolean gst_gpu_store_exclude_readers (GstGpuStore *store, GError **error);
void gst_gpu_store_admit_readers (GstGpuStore *store);

/* Cuts the file to @size bytes, and keeps it from then on. */
gboolean gst_gpu_store_truncate (GstGpuStore *store, guint64 size, GError **error);

/* A bounce buffer holds a frame between the file and its GstBuffer. It is pinned memory for posix,
 * and registered device memory for cuFile. A struct of zeros is an empty one. */
typedef struct {
  GstBuffer *buffer;
  GstGpuBlock *block;
  gboolean is_registered;
} GstGpuBounceBuffer;

#define GST_GPU_STORE_MAX_DEPTH 8

/* How many frames of @size bytes are worth having on their way at once. */
guint gst_gpu_store_get_depth (gsize size);

/* Makes room for a frame of @size bytes. With @zeroed, the bounce buffer then holds zeros. */
gboolean gst_gpu_bounce_buffer_prepare (
    GstGpuBounceBuffer *bounce, GstGpuStore *store, gsize size, gboolean zeroed, GError **error);
void gst_gpu_bounce_buffer_clear (GstGpuBounceBuffer *bounce, GstGpuStore *store);

/* Returns where in a bounce buffer the byte at @offset of the file belongs, so that both are
 * aligned alike. */
gsize gst_gpu_store_get_skew (const GstGpuStore *store, guint64 offset);

/* A frame with @layout that starts @skew bytes into @bounce. It holds no reference. */
GstGpuFrame gst_gpu_bounce_buffer_get_frame (
    const GstGpuBounceBuffer *bounce, const GstGpuLayout *layout, gsize skew);

/* Copies @size bytes, from @offset in @bounce on, to ordinary memory. */
gboolean gst_gpu_bounce_buffer_extract (const GstGpuBounceBuffer *bounce, const GstGpuStore *store,
    gsize offset, guint8 *bytes, gsize size, GError **error);

/* Call this before each write, in the order of their offsets. It may lengthen the file. */
void gst_gpu_store_expect (GstGpuStore *store, guint64 offset, gsize size);

/* Reads @size bytes at @offset of the file into @bounce, at the position that
 * gst_gpu_store_get_skew() gives. */
gboolean gst_gpu_store_read (GstGpuStore *store, const GstGpuBounceBuffer *bounce, guint64 offset,
    gsize size, GError **error);
gboolean gst_gpu_store_write (GstGpuStore *store, const GstGpuBounceBuffer *bounce, gsize skew,
    guint64 offset, gsize size, GError **error);
