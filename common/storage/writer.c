/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/writer.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#include "device/range.h"
#include "memory/transfer.h"
#include "storage/index.h"
#include "storage/thread-group.h"
#include "util/io.h"

typedef struct {
  GstGpuBounceBuffer bounce;
  guint section; /* that the bounce buffer was prepared for */
  GstGpuTransfer *transfer;
  guint64 offset;
  gsize skew, size;
  GString *lines; /* for the index */
  gboolean is_checked;
  gboolean is_copied, is_done; /* under the lock */
  GError *error;
} Slot;

struct _GstGpuWriter {
  GstGpuStore *store;
  GstGpuPacking packing;
  guint alignment;
  gchar *index_path;
  int index_fd; /* -1 until the recording has begun */
  GstGpuThreadGroup *workers;

  GstGpuLayout layout;
  guint section, depth;
  GString *section_lines; /* until a frame takes them along */
  guint64 end;            /* of the frames so far */

  GMutex lock;
  GCond listed;
  guint64 n_added, n_settled; /* frame n has slot n % depth */
  guint64 index_size, listed_end;
  GError *error;
  Slot slots[GST_GPU_STORE_MAX_DEPTH];
};

static gboolean
fail_on_index (const GstGpuWriter *writer, GError **error)
{
  return gst_gpu_fail_on_file (error, GST_GPU_ERROR_WRITE, "write", writer->index_path);
}

/* Called with the lock held. */
static void
settle (GstGpuWriter *writer, Slot *slot)
{
  if (!writer->error)
    writer->error = g_steal_pointer (&slot->error);
  g_clear_error (&slot->error);
  slot->is_copied = slot->is_done = FALSE;

  if (!writer->error &&
      (gst_gpu_write_all (
           writer->index_fd, slot->lines->str, slot->lines->len, writer->index_size) ||
          fail_on_index (writer, &writer->error))) {
    writer->index_size += slot->lines->len;
    writer->listed_end = slot->offset + slot->size;
  }
}

/* Notes that the frame has left the device, so that the tracer blames later waits for its slot on
 * the disk. */
static void
mark_copied (GstGpuWriter *writer, Slot *slot)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  slot->is_copied = TRUE;
  g_cond_signal (&writer->listed);
}

static void
store_frame (gpointer data, gpointer user_data)
{
  GstGpuWriter *writer = user_data;
  Slot *slot = data;
  const gboolean is_staged = gst_gpu_transfer_finish (slot->transfer, &slot->error);

  g_clear_pointer (&slot->transfer, gst_gpu_transfer_free);
  mark_copied (writer, slot);
  if (is_staged &&
      (!slot->is_checked ||
          gst_gpu_index_prepend_check (slot->lines, writer->store, &slot->bounce, slot->skew,
              slot->offset, slot->size, &slot->error)))
    gst_gpu_store_write (
        writer->store, &slot->bounce, slot->skew, slot->offset, slot->size, &slot->error);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);
  slot->is_done = TRUE;
  for (; (slot = &writer->slots[writer->n_settled % writer->depth])->is_done; writer->n_settled++)
    settle (writer, slot);
  g_cond_signal (&writer->listed);
}

GstGpuWriter *
gst_gpu_writer_new (GstGpuStore *store, GstGpuPacking packing, guint alignment)
{
  GstGpuWriter *writer = g_new (GstGpuWriter, 1);

  *writer = (GstGpuWriter){ .store = store,
    .packing = packing,
    .alignment = alignment,
    .index_path = gst_gpu_index_get_path (store->path),
    .index_fd = -1,
    .workers = gst_gpu_thread_group_new ("gpu-write", GST_GPU_STORE_MAX_DEPTH, store_frame, writer),
    .depth = 1,
    .section_lines = g_string_new (NULL) };
  g_mutex_init (&writer->lock);
  g_cond_init (&writer->listed);
  for (guint i = 0; i < GST_GPU_STORE_MAX_DEPTH; i++)
    writer->slots[i].lines = g_string_new (NULL);
  return writer;
}

/* Sleeps until at most @count frames are on their way. */
static gboolean
wait_until_only (GstGpuWriter *writer, guint count, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  while (writer->n_added - writer->n_settled > (writer->error ? 0 : count)) {
    const Slot *oldest = &writer->slots[writer->n_settled % writer->depth];

    GST_GPU_RANGE (oldest->is_copied ? GST_GPU_WAIT_DISK : GST_GPU_WAIT_DEVICE);
    g_cond_wait (&writer->listed, &writer->lock);
  }
  if (!writer->error)
    return TRUE;

  /* Cut off the frames that the index does not list, since nobody can replay them. */
  if (writer->index_fd >= 0 && ftruncate (writer->index_fd, (off_t) writer->index_size) == 0)
    gst_gpu_store_truncate (writer->store, writer->listed_end, NULL);
  g_propagate_error (error, g_error_copy (writer->error));
  return FALSE;
}

gboolean
gst_gpu_writer_drain (GstGpuWriter *writer, GError **error)
{
  return wait_until_only (writer, 0, error);
}

void
gst_gpu_writer_free (GstGpuWriter *writer)
{
  gst_gpu_writer_drain (writer, NULL);
  gst_gpu_thread_group_free (writer->workers);
  for (Slot *slot = writer->slots; slot < writer->slots + GST_GPU_STORE_MAX_DEPTH; slot++) {
    gst_gpu_bounce_buffer_clear (&slot->bounce, writer->store);
    g_string_free (slot->lines, TRUE);
  }
  if (writer->index_fd >= 0)
    close (writer->index_fd);
  g_string_free (writer->section_lines, TRUE);
  g_clear_error (&writer->error);
  g_cond_clear (&writer->listed);
  g_mutex_clear (&writer->lock);
  g_free (writer->index_path);
  g_free (writer);
}

gboolean
gst_gpu_writer_set_caps (
    GstGpuWriter *writer, const GstCaps *caps, const GstGpuFrameInfo *info, GError **error)
{
  const GstGpuLayout layout = writer->packing == GST_GPU_PACKING_TIGHT
      ? gst_gpu_layout_tighten (&info->layout)
      : info->layout;
  const gsize n_unused = writer->section_lines->len;

  if (!gst_gpu_index_append_section (writer->section_lines, caps, &layout, error))
    return FALSE;
  g_string_erase (writer->section_lines, 0, (gssize) n_unused);

  gst_gpu_writer_drain (writer, NULL);
  writer->layout = layout;
  writer->section++;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);
  writer->depth = gst_gpu_store_get_depth (writer->layout.size);
  return TRUE;
}

gboolean
gst_gpu_writer_has_begun (const GstGpuWriter *writer)
{
  return writer->index_fd >= 0;
}

/* An empty index replaces the old one atomically, and only then are the old frames removed. So an
 * index never lists frames that are not there. */
static gboolean
replace_recording (GstGpuWriter *writer, GError **error)
{
  g_autofree gchar *fresh = g_strconcat (writer->index_path, ".new", NULL);
  const int fd = open (fresh, O_CLOEXEC | O_WRONLY | O_CREAT | O_TRUNC, 0666);
  writer->index_size = strlen (GST_GPU_INDEX_HEADER);
  if (fd >= 0 && gst_gpu_write_all (fd, GST_GPU_INDEX_HEADER, writer->index_size, 0) &&
      g_rename (fresh, writer->index_path) == 0) {
    writer->index_fd = fd;
    return gst_gpu_store_truncate (writer->store, 0, error);
  }

  fail_on_index (writer, error);
  if (fd >= 0) {
    close (fd);
    g_unlink (fresh);
  }
  return FALSE;
}

static gboolean
begin (GstGpuWriter *writer, GError **error)
{
  if (gst_gpu_writer_has_begun (writer))
    return TRUE;

  GST_GPU_RANGE (GST_GPU_WAIT_DISK);
  const gboolean ok =
      gst_gpu_store_exclude_readers (writer->store, error) && replace_recording (writer, error);
  gst_gpu_store_admit_readers (writer->store);
  return ok;
}

gboolean
gst_gpu_writer_add (GstGpuWriter *writer, const GstGpuElementQueue *element_queue,
    const GstGpuFrame *frame, GError **error)
{
  const gboolean is_padded = gst_gpu_layout_has_padding (&writer->layout);
  Slot *slot = &writer->slots[writer->n_added % writer->depth];

  if (!wait_until_only (writer, writer->depth - 1, error) ||
      (slot->section != writer->section &&
          !gst_gpu_bounce_buffer_prepare (
              &slot->bounce, writer->store, writer->layout.size, is_padded, error)) ||
      !begin (writer, error))
    return FALSE;

  slot->section = writer->section;
  slot->offset = (writer->end + writer->alignment - 1) / writer->alignment * writer->alignment;
  slot->size = writer->layout.size;
  /* The index has digests of frames 0, 1, 2, 4, 8 and so on, so that it is not accepted for another
   * file that only starts alike. */
  slot->is_checked = (writer->n_added & (writer->n_added - 1)) == 0;
  /* A padded frame always starts at the beginning of the bounce buffer, so that its padding keeps
   * the zeros that were put there. */
  slot->skew = is_padded ? 0 : gst_gpu_store_get_skew (writer->store, slot->offset);

  const GstGpuFrame bounced =
      gst_gpu_bounce_buffer_get_frame (&slot->bounce, &writer->layout, slot->skew);
  if (!(slot->transfer = gst_gpu_transfer_start (element_queue, frame, &bounced, error)))
    return FALSE;

  gst_gpu_index_append_frame (
      g_string_assign (slot->lines, writer->section_lines->str), slot->offset, frame->buffer);
  g_string_truncate (writer->section_lines, 0);
  writer->end = slot->offset + slot->size;
  gst_gpu_store_expect (writer->store, slot->offset, slot->size);

  g_mutex_lock (&writer->lock);
  writer->n_added++;
  g_mutex_unlock (&writer->lock);
  gst_gpu_thread_group_add (writer->workers, slot);
  return TRUE;
}

gboolean
gst_gpu_writer_sync (GstGpuWriter *writer, GError **error)
{
  g_autofree gchar *folder = g_path_get_dirname (writer->index_path);

  if (!gst_gpu_writer_drain (writer, error))
    return FALSE;
  if (fsync (writer->store->fd) != 0)
    return gst_gpu_fail_on_file (error, GST_GPU_ERROR_WRITE, "write", writer->store->path);
  if (fsync (writer->index_fd) != 0)
    return fail_on_index (writer, error);

  /* Sync the folder too, so that the files' names survive a power cut. Some file systems cannot, so
   * a failure is ignored. */
  const int fd = open (folder, O_CLOEXEC | O_RDONLY | O_DIRECTORY);
  if (fd >= 0) {
    fsync (fd);
    close (fd);
  }
  return TRUE;
}
