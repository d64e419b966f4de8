/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/store.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "device/range.h"
#include "storage/cufile.h"
#include "util/io.h"

/* cuFile's direct path needs offsets, sizes and addresses that are multiples of this. */
#define SECTOR ((gsize) 4096)
#define EAGER_SIZE ((gsize) 256 << 10)
#define NO_DIRECT_PATH "The nvidia-fs driver is not loaded, and cuFile's PCI P2PDMA is not on."

/* Stores tell each other what they do with a file by locking these two bytes of it. They lie beyond
 * any data, because some network file systems enforce locks. */
#define WRITER_BYTE (G_MAXINT64 - 1)
#define CONTENTS_BYTE (G_MAXINT64 - 2)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* before Linux 5.14 it fails, and frames go by write() */
#endif

static gboolean
fail (const GstGpuStore *store, const gchar *action, GError **error)
{
  return gst_gpu_fail_on_file (
      error, store->writable ? GST_GPU_ERROR_WRITE : GST_GPU_ERROR_READ, action, store->path);
}

/* Fails only if somebody else holds the lock, so that a file system with no locks can still be
 * used. */
static gboolean
lock (const GstGpuStore *store, off_t byte, short type)
{
  struct flock range = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

  return fcntl (store->fd, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

static gboolean
fail_in_use (const GstGpuStore *store, const gchar *cause, GError **error)
{
  g_autofree gchar *name = g_filename_display_name (store->path);

  return gst_gpu_fail (error, GST_GPU_ERROR_BUSY, "Cannot %s %s: it is in use. %s",
      store->writable ? "record to" : "play", name, cause);
}

static gboolean
claim (GstGpuStore *store, GError **error)
{
  if (!store->writable)
    return lock (store, CONTENTS_BYTE, F_RDLCK) ||
        fail_in_use (store, "A new recording is replacing it.", error);
  if (lock (store, WRITER_BYTE, F_WRLCK))
    return TRUE;

  store->was_created = FALSE;
  return fail_in_use (
      store, "Another gpufilesink is writing it. Give each a location of its own.", error);
}

gboolean
gst_gpu_store_exclude_readers (GstGpuStore *store, GError **error)
{
  GStatBuf status;

  /* An empty file may be replaced even while it is being read, because its reader loses no
   * frame. */
  return lock (store, CONTENTS_BYTE, F_WRLCK) ||
      (fstat (store->fd, &status) == 0 && status.st_size == 0) ||
      fail_in_use (
          store, "A gpufilesrc is reading it. Stop that, or choose another location.", error);
}

void
gst_gpu_store_admit_readers (GstGpuStore *store)
{
  lock (store, CONTENTS_BYTE, F_UNLCK);
}

GstGpuStore *
gst_gpu_store_open (const gchar *path, gboolean writable, GError **error)
{
  /* Open without blocking, in case the path names a pipe. */
  const int flags = O_CLOEXEC | O_NONBLOCK | (writable ? O_RDWR : O_RDONLY);
  GstGpuStore *store = g_new (GstGpuStore, 1);
  GStatBuf status;

  *store = (GstGpuStore){
    .path = g_strdup (path), .fd = open (path, flags), .writable = writable, .direct_fd = -1
  };
  g_mutex_init (&store->writing);
  if (store->fd < 0 && writable && errno == ENOENT) {
    store->fd = open (path, flags | O_CREAT | O_EXCL, 0666);
    store->was_created = store->fd >= 0;
    /* The path is a link to a file that is not there yet, and is not ours to remove. */
    if (store->fd < 0 && errno == EEXIST)
      store->fd = open (path, flags | O_CREAT, 0666);
  }

  if (store->fd < 0 || fstat (store->fd, &status) != 0) {
    fail (store, "open", error);
  } else if (!S_ISREG (status.st_mode)) {
    errno = S_ISDIR (status.st_mode) ? EISDIR : ESPIPE;
    fail (store, "use anything but a regular file, such as", error);
  } else if (claim (store, error)) {
    return store;
  }
  gst_gpu_store_close (store);
  return NULL;
}

static GstGpuDevice *
device_of (const GstGpuStore *store)
{
  return gst_gpu_context_get_device (store->element_queue->context);
}

static void
detach_cufile (GstGpuStore *store)
{
  const GstGpuCufile *cufile = g_steal_pointer (&store->cufile);

  if (cufile) {
    gst_gpu_device_enter (device_of (store));
    cufile->HandleDeregister (store->handle);
    gst_gpu_device_leave (device_of (store));
  }
  if (store->direct_fd >= 0)
    close (store->direct_fd);
  store->direct_fd = -1;
}

void
gst_gpu_store_close (GstGpuStore *store)
{
  detach_cufile (store);
  if (store->mapping)
    munmap (store->mapping, store->mapping_size);
  g_mutex_clear (&store->writing);
  if (store->was_created)
    g_unlink (store->path);
  if (store->fd >= 0) {
    /* Closing is not enough if a forked child has the descriptor too. */
    lock (store, CONTENTS_BYTE, F_UNLCK);
    lock (store, WRITER_BYTE, F_UNLCK);
    close (store->fd);
  }
  g_free (store->path);
  g_free (store);
}

/* Says whether the data can bypass the host, and if that is not certain, gives the @reason. */
static gboolean
attach_cufile (GstGpuStore *store, gboolean *can_bypass, const gchar **reason, GError **error)
{
  const GstGpuCufile *cufile = gst_gpu_cufile_get (device_of (store), error);
  GstGpuCufileProperties properties = { 0 };

  if (!cufile)
    return FALSE;

  store->direct_fd =
      open (store->path, O_CLOEXEC | O_DIRECT | (store->writable ? O_RDWR : O_RDONLY));
  GstGpuCufileDescription description = {
    .type = 1,
    .handle.fd = store->direct_fd >= 0 ? store->direct_fd : store->fd,
  };
  gst_gpu_device_enter (device_of (store));
  const int code = cufile->HandleRegister (&store->handle, &description).code;
  const gboolean has_path = cufile->DriverGetProperties (&properties).code == 0 &&
      gst_gpu_cufile_has_direct_path (&properties);
  gst_gpu_device_leave (device_of (store));
  if (code != 0) {
    g_set_error (
        error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS, "cuFile refuses the file: error %d.", code);
    return FALSE;
  }

  store->cufile = cufile;
  *can_bypass = has_path && store->direct_fd >= 0;
  store->is_direct = *can_bypass && !(properties.controls & GST_GPU_CUFILE_ALLOWS_COMPAT);
  *reason = store->direct_fd < 0 ? "The file system refuses O_DIRECT."
      : !has_path                ? NO_DIRECT_PATH
      : store->is_direct ? "cuFile has a direct path, and is not allowed to go through the host."
                         : "cuFile has a direct path, but is allowed to go through the host.";
  return TRUE;
}

/* For a file that lives in memory, a write costs only page allocation and copying. write() does
 * that for one thread at a time, whereas all threads can write through a mapping at once. The
 * mapping is made only once, because mmap() stalls the other threads. */
static void
map_if_in_memory (GstGpuStore *store)
{
  struct statfs system;

  if (fstatfs (store->fd, &system) != 0 || system.f_type != TMPFS_MAGIC)
    return;

  const gsize size = system.f_blocks * system.f_bsize;
  guint8 *mapping = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, store->fd, 0);
  if (mapping != MAP_FAILED) {
    store->mapping = mapping;
    store->mapping_size = size;
  }
}

gboolean
gst_gpu_store_attach (GstGpuStore *store, const GstGpuElementQueue *element_queue, GstGpuIo io,
    gchar **reason, GError **error)
{
  const gchar *why = io == GST_GPU_IO_POSIX ? "It was asked for." : NO_DIRECT_PATH;
  g_autoptr (GError) refusal = NULL;
  gboolean can_bypass = FALSE;

  store->element_queue = element_queue;
  if (store->needs_host)
    gst_gpu_refuse (&refusal, "The CPU has to repack this file's samples.");
  else if (io == GST_GPU_IO_CUFILE || (io == GST_GPU_IO_AUTO && gst_gpu_cufile_may_be_direct ()))
    attach_cufile (store, &can_bypass, &why, &refusal);

  /* Where cuFile has to go through the host, the posix way is faster. */
  if (refusal || (io == GST_GPU_IO_AUTO && !can_bypass))
    detach_cufile (store);
  if (refusal && io == GST_GPU_IO_CUFILE) {
    g_propagate_prefixed_error (
        error, g_steal_pointer (&refusal), "Cannot use io=cufile; io=posix works anywhere. ");
    return FALSE;
  }
  if (store->writable && !store->cufile)
    map_if_in_memory (store);
  *reason = g_strdup (refusal ? refusal->message : why);
  return TRUE;
}

GstGpuActiveIo
gst_gpu_store_get_active_io (GstGpuStore *store)
{
  if (!store->cufile)
    return GST_GPU_ACTIVE_IO_POSIX;
  return store->is_direct ? GST_GPU_ACTIVE_IO_CUFILE_DIRECT : GST_GPU_ACTIVE_IO_CUFILE_COMPAT;
}

gboolean
gst_gpu_store_truncate (GstGpuStore *store, guint64 size, GError **error)
{
  GST_GPU_RANGE (GST_GPU_WAIT_DISK);

  store->was_created = FALSE;
  return ftruncate (store->fd, (off_t) size) == 0 || fail (store, "truncate", error);
}

guint
gst_gpu_store_get_depth (gsize size)
{
  return (guint) CLAMP (((gsize) 256 << 20) / MAX (size, 1), 2, GST_GPU_STORE_MAX_DEPTH);
}

void
gst_gpu_bounce_buffer_clear (GstGpuBounceBuffer *bounce, GstGpuStore *store)
{
  if (bounce->is_registered && store->cufile) {
    gst_gpu_device_enter (device_of (store));
    ((const GstGpuCufile *) store->cufile)->BufDeregister (bounce->block->address);
    gst_gpu_device_leave (device_of (store));
  }
  gst_clear_buffer (&bounce->buffer);
  *bounce = (GstGpuBounceBuffer){ NULL };
}

gboolean
gst_gpu_bounce_buffer_prepare (
    GstGpuBounceBuffer *bounce, GstGpuStore *store, gsize size, gboolean zeroed, GError **error)
{
  const GstGpuCufile *cufile = store->cufile;
  const gsize room = cufile ? GST_ROUND_UP_N (size, SECTOR) + SECTOR : size;

  if (!bounce->buffer || gst_buffer_get_size (bounce->buffer) < room) {
    g_autoptr (GstAllocator) allocator = gst_gpu_allocator_new (store->element_queue->context,
        cufile ? GST_GPU_PLACE_DEVICE : GST_GPU_PLACE_HOST, store->element_queue->stats);
    GstMemory *memory;

    gst_gpu_bounce_buffer_clear (bounce, store);
    if (!(memory = gst_allocator_alloc (allocator, room, NULL))) {
      gst_gpu_allocator_take_error (allocator, error);
      return FALSE;
    }
    bounce->buffer = gst_buffer_new ();
    bounce->block = gst_gpu_memory_get_block (memory);
    gst_buffer_append_memory (bounce->buffer, memory);

    /* If there is no room left to register it, cuFile goes through buffers of its own. */
    if (cufile) {
      gst_gpu_device_enter (device_of (store));
      bounce->is_registered = cufile->BufRegister (bounce->block->address, room, 0).code == 0;
      gst_gpu_device_leave (device_of (store));
    }
  }

  if (zeroed)
    gst_buffer_memset (bounce->buffer, 0, 0, room);
  return gst_gpu_fence_wait (bounce->block->written, error);
}

gsize
gst_gpu_store_get_skew (const GstGpuStore *store, guint64 offset)
{
  return store->cufile ? offset % SECTOR : 0;
}

GstGpuFrame
gst_gpu_bounce_buffer_get_frame (
    const GstGpuBounceBuffer *bounce, const GstGpuLayout *layout, gsize skew)
{
  GstGpuFrame frame = { .buffer = bounce->buffer,
    .layout = *layout,
    .visible = { .w = (gint) layout->width, .h = (gint) layout->height } };

  for (guint p = 0; p < layout->n_planes; p++)
    frame.layout.planes[p].offset += skew;
  frame.layout.size += skew;
  return frame;
}

/* Reads up to @size bytes, and fails if it gets fewer than @needed. */
static gboolean
move_by_cufile (GstGpuStore *store, const GstGpuBounceBuffer *bounce, gsize skew, guint64 offset,
    gsize size, gsize needed, GError **error)
{
  const GstGpuCufile *cufile = store->cufile;
  const gchar *action = store->writable ? "write" : "read";
  gssize count = 0;
  gsize done = 0;

  gst_gpu_device_enter (device_of (store));
  do {
    count = (store->writable ? cufile->Write : cufile->Read) (store->handle, bounce->block->address,
        size - done, (off_t) (offset + done), (off_t) (skew + done));
  } while (gst_gpu_io_advance (count, &done) && done < needed);
  const int cause = errno;
  gst_gpu_device_leave (device_of (store));

  errno = count < -1 ? EIO : cause;
  if (done < needed)
    fail (store, action, error);
  if (count < -1)
    g_prefix_error (error, "cuFile gives error %d. ", (int) -count);
  return done >= needed;
}

gboolean
gst_gpu_store_read (GstGpuStore *store, const GstGpuBounceBuffer *bounce, guint64 offset,
    gsize size, GError **error)
{
  const gsize skew = gst_gpu_store_get_skew (store, offset);

  if (store->cufile)
    return move_by_cufile (
        store, bounce, 0, offset - skew, GST_ROUND_UP_N (skew + size, SECTOR), skew + size, error);
  return gst_gpu_read_all (store->fd, bounce->block->host, size, offset) ||
      fail (store, "read", error);
}

gboolean
gst_gpu_bounce_buffer_extract (const GstGpuBounceBuffer *bounce, const GstGpuStore *store,
    gsize offset, guint8 *bytes, gsize size, GError **error)
{
  if (bounce->block->host) {
    memcpy (bytes, bounce->block->host + offset, size);
    return TRUE;
  }

  const GstGpuCopy copy = {
    .dst = bytes, .src = bounce->block->address + offset, .width = size, .rows = 1, .pageable = TRUE
  };
  return gst_gpu_queue_copy (store->element_queue->queue, &copy, error);
}

/* Writes part of a page with an ordinary write, because a neighbouring frame may share that
 * page. */
static gboolean
write_by_host (GstGpuStore *store, const GstGpuBounceBuffer *bounce, gsize skew, guint64 offset,
    gsize size, GError **error)
{
  g_autofree guint8 *bytes = g_malloc (size);

  return size == 0 ||
      (gst_gpu_bounce_buffer_extract (bounce, store, skew, bytes, size, error) &&
          (gst_gpu_write_all (store->fd, bytes, size, offset) || fail (store, "write", error)));
}

void
gst_gpu_store_expect (GstGpuStore *store, guint64 offset, gsize size)
{
  /* If the file cannot grow, writing through the mapping fails too, and the fallback to write()
   * reports the cause. */
  if (store->mapping)
    gst_gpu_store_truncate (store, offset + size, NULL);
}

/* The pages are made ready first, which reports a lack of room as an error rather than a signal. */
static gboolean
write_by_mapping (const GstGpuStore *store, const guint8 *data, guint64 offset, gsize size)
{
  const gsize lead = offset % (gsize) sysconf (_SC_PAGESIZE);

  if (offset + size > store->mapping_size ||
      madvise (store->mapping + offset - lead, lead + size, MADV_POPULATE_WRITE) != 0)
    return FALSE;

  memcpy (store->mapping + offset, data, size);
  madvise (store->mapping + offset - lead, lead + size, MADV_DONTNEED);
  return TRUE;
}

static gboolean
write_by_posix (GstGpuStore *store, const guint8 *data, guint64 offset, gsize size, GError **error)
{
  if (write_by_mapping (store, data, offset, size))
    return TRUE;

  /* Only one thread can be in write() for a file. The others sleep on this lock, where in the
   * kernel they would spin. */
  g_mutex_lock (&store->writing);
  const gboolean ok =
      gst_gpu_write_all (store->fd, data, size, offset) || fail (store, "write", error);
  g_mutex_unlock (&store->writing);

  /* Start the writeback now, so that the disk is always busy and little is left for the sync at the
   * end. */
  if (size >= EAGER_SIZE)
    sync_file_range (store->fd, (off_t) offset, (off_t) size, SYNC_FILE_RANGE_WRITE);
  return ok;
}

gboolean
gst_gpu_store_write (GstGpuStore *store, const GstGpuBounceBuffer *bounce, gsize skew,
    guint64 offset, gsize size, GError **error)
{
  if (!store->cufile)
    return write_by_posix (store, bounce->block->host + skew, offset, size, error);

  /* The kernel writes a cached page back whole, so no page may get direct writes as well. */
  const gsize page = MAX (SECTOR, (gsize) getpagesize ());
  const gsize head = MIN (size, -offset % page), middle = (size - head) / page * page;
  return write_by_host (store, bounce, skew, offset, head, error) &&
      (middle == 0 ||
          move_by_cufile (store, bounce, skew + head, offset + head, middle, middle, error)) &&
      write_by_host (
          store, bounce, skew + head + middle, offset + head + middle, size - head - middle, error);
}
