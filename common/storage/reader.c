/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/reader.h"

#include "device/range.h"
#include "memory/transfer.h"
#include "storage/thread-group.h"
#include "storage/y4m.h"
#include "util/io.h"

#define NO_FRAME G_MAXUINT64

typedef struct {
  GstGpuBounceBuffer bounce;
  GstGpuTransfer *transfer; /* out of the bounce buffer */
  guint64 number;
  gboolean busy; /* under the lock; a worker then owns the rest */
  GError *error;
  gboolean is_reading; /* under the lock; until then a busy slot waits for its last upload */
} Slot;

struct _GstGpuReader {
  GstGpuElementQueue *element_queue;
  GstGpuStore *store;
  const GstGpuCatalog *catalog;
  GstGpuThreadGroup *workers;
  GMutex lock;
  GCond done;
  guint depth;
  Slot slots[];
};

static const GstGpuSection *
section_of (const GstGpuReader *reader, const GstGpuEntry *entry)
{
  return &g_array_index (reader->catalog->sections, GstGpuSection, entry->section);
}

static void
read_and_repack (const GstGpuStore *store, const GstGpuSection *section, guint64 offset, Slot *slot)
{
  const gsize size = gst_gpu_section_get_stored_size (section);
  g_autofree guint8 *stored = g_malloc (size);

  if (gst_gpu_read_all (store->fd, stored, size, offset))
    gst_gpu_y4m_repack (section, stored, slot->bounce.block->host);
  else
    gst_gpu_fail_on_file (&slot->error, GST_GPU_ERROR_READ, "read", store->path);
}

static void
load (gpointer data, gpointer user_data)
{
  GstGpuReader *reader = user_data;
  Slot *slot = data;
  const GstGpuEntry entry = gst_gpu_catalog_get (reader->catalog, slot->number);
  const gsize size = section_of (reader, &entry)->layout.size;

  g_clear_pointer (&slot->transfer, gst_gpu_transfer_free);
  g_mutex_lock (&reader->lock);
  slot->is_reading = TRUE;
  g_cond_signal (&reader->done);
  g_mutex_unlock (&reader->lock);

  g_clear_error (&slot->error);
  if (gst_gpu_bounce_buffer_prepare (&slot->bounce, reader->store, size, FALSE, &slot->error)) {
    if (reader->catalog->needs_repacking)
      read_and_repack (reader->store, section_of (reader, &entry), entry.offset, slot);
    else
      gst_gpu_store_read (reader->store, &slot->bounce, entry.offset, size, &slot->error);
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reader->lock);
  slot->busy = slot->is_reading = FALSE;
  g_cond_signal (&reader->done);
}

GstGpuReader *
gst_gpu_reader_new (
    GstGpuElementQueue *element_queue, GstGpuStore *store, const GstGpuCatalog *catalog)
{
  gsize largest = 0;

  for (guint i = 0; i < catalog->sections->len; i++)
    largest = MAX (largest, g_array_index (catalog->sections, GstGpuSection, i).layout.size);

  const guint depth = gst_gpu_store_get_depth (largest);
  GstGpuReader *reader = g_malloc0 (sizeof (GstGpuReader) + depth * sizeof (Slot));
  *reader = (GstGpuReader){ .element_queue = element_queue,
    .store = store,
    .catalog = catalog,
    .workers = gst_gpu_thread_group_new ("gpu-read", depth, load, reader),
    .depth = depth };
  g_mutex_init (&reader->lock);
  g_cond_init (&reader->done);
  for (guint i = 0; i < depth; i++)
    reader->slots[i].number = NO_FRAME;
  return reader;
}

static Slot *
wait_for (GstGpuReader *reader, guint64 number)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reader->lock);
  Slot *slot = &reader->slots[number % reader->depth];

  while (slot->busy) {
    GST_GPU_RANGE (slot->is_reading ? GST_GPU_WAIT_DISK : GST_GPU_WAIT_DEVICE);
    g_cond_wait (&reader->done, &reader->lock);
  }
  return slot;
}

void
gst_gpu_reader_free (GstGpuReader *reader)
{
  for (guint i = 0; i < reader->depth; i++) {
    Slot *slot = wait_for (reader, i);

    g_clear_pointer (&slot->transfer, gst_gpu_transfer_free);
    g_clear_error (&slot->error);
    gst_gpu_bounce_buffer_clear (&slot->bounce, reader->store);
  }
  gst_gpu_thread_group_free (reader->workers);
  g_cond_clear (&reader->done);
  g_mutex_clear (&reader->lock);
  g_free (reader);
}

static void
read_ahead (GstGpuReader *reader, guint64 first)
{
  for (guint64 number = first; number < MIN (first + reader->depth, reader->catalog->n_frames);
       number++) {
    if (reader->slots[number % reader->depth].number == number)
      continue;

    Slot *slot = wait_for (reader, number);
    slot->number = number;
    slot->busy = TRUE;
    gst_gpu_thread_group_add (reader->workers, slot);
  }
}

/* GStreamer gives interlaced 4:2:0 one more chroma row than other software does. It is filled from
 * the last row of the same field. */
static gboolean
fill_extra_rows (const GstGpuElementQueue *element_queue, const GstGpuFrame *frame,
    const GstGpuLayout *stored, GError **error)
{
  guint8 *address = gst_gpu_memory_get_block (gst_buffer_peek_memory (frame->buffer, 0))->address;

  for (guint p = 0; p < stored->n_planes; p++) {
    const GstGpuPlane *plane = &frame->layout.planes[p];

    if (stored->planes[p].rows >= plane->rows)
      continue;

    guint8 *last = address + plane->offset + (plane->rows - 1) * plane->stride;
    const GstGpuCopy copy = { .dst = last,
      .src = last - MIN (plane->rows - 1, 2) * plane->stride,
      .width = plane->row_size,
      .rows = 1 };
    g_autoptr (GstGpuFence) done = gst_gpu_queue_copy (element_queue->queue, &copy, error)
        ? gst_gpu_element_queue_commit (element_queue, frame, error)
        : NULL;
    if (!done)
      return FALSE;
  }
  return TRUE;
}

GstBuffer *
gst_gpu_reader_read (GstGpuReader *reader, guint64 number, GError **error)
{
  const GstGpuEntry entry = gst_gpu_catalog_get (reader->catalog, number);
  const GstGpuSection *section = section_of (reader, &entry);
  const GstGpuOutputParams params = { .place = GST_GPU_PLACE_DEVICE, .min_buffers = 2 };
  g_auto (GstGpuFrame) output = { NULL };

  read_ahead (reader, number);
  Slot *slot = wait_for (reader, number);
  slot->number = NO_FRAME;
  if (slot->error) {
    g_propagate_error (error, g_steal_pointer (&slot->error));
    return NULL;
  }

  const GstGpuFrame stored = gst_gpu_bounce_buffer_get_frame (
      &slot->bounce, &section->layout, gst_gpu_store_get_skew (reader->store, entry.offset));
  if (!gst_gpu_element_queue_acquire (
          reader->element_queue, &section->info.layout, &params, &output, error) ||
      !(slot->transfer = gst_gpu_transfer_start (reader->element_queue, &stored, &output, error)) ||
      !fill_extra_rows (reader->element_queue, &output, &section->layout, error))
    return NULL;

  GST_BUFFER_PTS (output.buffer) = entry.pts;
  GST_BUFFER_DURATION (output.buffer) = entry.duration;
  GST_BUFFER_OFFSET (output.buffer) = number;
  GST_BUFFER_OFFSET_END (output.buffer) = number + 1;
  GST_BUFFER_FLAG_SET (output.buffer, entry.flags);
  return g_steal_pointer (&output.buffer);
}
