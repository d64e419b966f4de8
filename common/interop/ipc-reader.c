/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interop/ipc-reader.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "interop/ipc-protocol.h"

#define RETRY_INTERVAL (10 * GST_MSECOND)

/* A mapping keeps the writer's memory alive. So it is dropped when no frame has come in it for this
 * many microseconds, and when the frames change their size. */
#define IDLE_TIME (2 * G_TIME_SPAN_SECOND)

/* This and the next are refcounted, because buffers keep them. */
typedef struct {
  int fd;
} Connection;

typedef struct {
  guint64 id;
  GstGpuDevice *device;
  guint8 *address;
  gsize size;
  gint64 last_use;
} Mapping;

typedef struct {
  Connection *connection;
  Mapping *mapping;
  guint64 number;
} BorrowedFrame;

struct _GstGpuIpcReader {
  struct sockaddr_un address;
  GstGpuStats *stats;
  GstPoll *poll;
  GstGpuContext *context; /* of the last frame, as is the next */
  GstAllocator *allocator;

  /* For the writer at hand. */
  Connection *connection;
  GstPollFD socket;
  GHashTable *mappings; /* id -> Mapping */
  guint64 n_dropped, frame_size;
  gboolean has_gap;
};

static void
connection_clear (gpointer connection)
{
  close (((Connection *) connection)->fd);
}

static void
mapping_clear (gpointer data)
{
  const Mapping *mapping = data;

  gst_gpu_device_free (mapping->device, GST_GPU_HEAP_DEVICE, mapping->address);
  g_object_unref (mapping->device);
}

static void
mapping_unref (gpointer mapping)
{
  g_atomic_rc_box_release_full (mapping, mapping_clear);
}

/* It fails only if the writer has gone. */
static void
release (const Connection *connection, guint64 number)
{
  gst_gpu_ipc_send (connection->fd,
      &(GstGpuIpcMessage){ .header = { .kind = GST_GPU_IPC_RELEASE, .number = number }, .fd = -1 });
}

static void
give_back (gpointer data)
{
  g_autofree BorrowedFrame *frame = data;

  release (frame->connection, frame->number);
  mapping_unref (frame->mapping);
  g_atomic_rc_box_release_full (frame->connection, connection_clear);
}

/* The socket stays open for the frames that are still in use. The writer hears that no more are
 * wanted, and gets back those that have not been read. */
static void
disconnect (GstGpuIpcReader *reader)
{
  Connection *connection = g_steal_pointer (&reader->connection);

  shutdown (connection->fd, SHUT_RD);
  for (gboolean has_more = TRUE; has_more;) {
    g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;

    has_more = gst_gpu_ipc_receive (connection->fd, &message, NULL) == GST_GPU_IPC_RECEIVED;
    if (has_more && message.header.kind == GST_GPU_IPC_FRAME)
      release (connection, message.header.number);
  }
  gst_poll_remove_fd (reader->poll, &reader->socket);
  g_hash_table_remove_all (reader->mappings);
  g_atomic_rc_box_release_full (connection, connection_clear);
}

/* Finding no writer yet is no failure. */
static gboolean
try_to_connect (GstGpuIpcReader *reader, GError **error)
{
  const int fd = gst_gpu_ipc_connect (&reader->address);

  if (fd < 0)
    return errno == ENOENT || errno == ECONNREFUSED || errno == EAGAIN ||
        gst_gpu_fail (error, GST_GPU_ERROR_READ, "%s.%s", g_strerror (errno),
            errno == EACCES ? " The writer's socket-mode says which users may read." : "");

  reader->connection = g_atomic_rc_box_dup (sizeof (Connection), &(Connection){ fd });
  reader->n_dropped = 0;
  reader->has_gap = TRUE;
  gst_poll_fd_init (&reader->socket);
  reader->socket.fd = fd;
  gst_poll_add_fd (reader->poll, &reader->socket);
  gst_poll_fd_ctl_read (reader->poll, &reader->socket, TRUE);
  return TRUE;
}

static gboolean
use_device (GstGpuIpcReader *reader, const gchar *id, GError **error)
{
  if (reader->context &&
      g_str_equal (id, gst_gpu_device_get_id (gst_gpu_context_get_device (reader->context))))
    return TRUE;

  g_autofree gchar *name = gst_gpu_device_find_name (id, error);
  g_autoptr (GstGpuContext) context = name ? gst_gpu_context_get (name, error) : NULL;
  if (!context)
    return FALSE;

  g_hash_table_remove_all (reader->mappings);
  gst_clear_object (&reader->allocator);
  reader->allocator = gst_gpu_allocator_new (context, GST_GPU_PLACE_DEVICE, reader->stats);
  g_set_object (&reader->context, context);
  return TRUE;
}

static Mapping *
get_mapping (GstGpuIpcReader *reader, const GstGpuIpcMessage *message, GError **error)
{
  const GstGpuIpcHeader *header = &message->header;
  GstGpuDevice *device = gst_gpu_context_get_device (reader->context);

  if (header->size != reader->frame_size)
    g_hash_table_remove_all (reader->mappings);
  reader->frame_size = header->size;

  Mapping *mapping = g_hash_table_lookup (reader->mappings, &header->memory_id);
  if (mapping && mapping->size == header->memory_size)
    return mapping;
  if (message->fd < 0) {
    gst_gpu_fail (error, GST_GPU_ERROR_READ,
        "A frame came without its memory, as happens when this process has too many open files.");
    return NULL;
  }

  guint8 *address = gst_gpu_device_import (device, message->fd, header->memory_size, error);
  if (!address)
    return NULL;

  mapping = g_atomic_rc_box_new (Mapping);
  *mapping = (Mapping){
    .id = header->memory_id,
    .device = g_object_ref (device),
    .address = address,
    .size = header->memory_size,
  };
  g_hash_table_replace (reader->mappings, &mapping->id, mapping);
  gst_gpu_stats_add (reader->stats, GST_GPU_STAT_ALLOCATIONS, 1);
  return mapping;
}

static GstBuffer *
borrow (GstGpuIpcReader *reader, const GstGpuIpcMessage *message, GError **error)
{
  const GstGpuIpcHeader *header = &message->header;
  Mapping *mapping =
      use_device (reader, header->device, error) ? get_mapping (reader, message, error) : NULL;

  if (!mapping) {
    release (reader->connection, header->number);
    return NULL;
  }

  const BorrowedFrame frame = {
    .connection = g_atomic_rc_box_acquire (reader->connection),
    .mapping = g_atomic_rc_box_acquire (mapping),
    .number = header->number,
  };
  GstGpuBlock *block = gst_gpu_block_wrap_imported (mapping->device,
      mapping->address + header->offset, header->size, g_memdup2 (&frame, sizeof frame), give_back);
  GstBuffer *buffer = gst_gpu_allocator_wrap (reader->allocator, block, GST_MEMORY_FLAG_READONLY);

  mapping->last_use = g_get_monotonic_time ();
  if (reader->has_gap)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  reader->has_gap = FALSE;
  return buffer;
}

static GstFlowReturn
take_message (GstGpuIpcReader *reader, GstGpuIpcMessage *message, GstBuffer **buffer,
    GBytes **description, GError **error)
{
  if (message->header.n_dropped > reader->n_dropped) {
    gst_gpu_stats_add (
        reader->stats, GST_GPU_STAT_FRAMES_DROPPED, message->header.n_dropped - reader->n_dropped);
    reader->n_dropped = message->header.n_dropped;
    reader->has_gap = TRUE;
  }
  if (message->header.kind == GST_GPU_IPC_END) {
    disconnect (reader);
    return GST_FLOW_EOS;
  }

  if (message->header.kind == GST_GPU_IPC_FRAME)
    *buffer = borrow (reader, message, error);
  else
    gst_gpu_fail (error, GST_GPU_ERROR_READ, "The writer has sent a reader's message.");
  if (!*buffer)
    return GST_FLOW_ERROR;
  *description = g_steal_pointer (&message->description);
  return GST_FLOW_OK;
}

static gboolean
is_idle (gpointer id, gpointer mapping, gpointer now)
{
  return ((const Mapping *) mapping)->last_use + IDLE_TIME < *(const gint64 *) now;
}

static GstFlowReturn
receive (GstGpuIpcReader *reader, GstBuffer **buffer, GBytes **description, GError **error)
{
  for (;;) {
    g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;

    if (!reader->connection && !try_to_connect (reader, error))
      return GST_FLOW_ERROR;
    if (gst_poll_wait (reader->poll, reader->connection ? GST_SECOND : RETRY_INTERVAL) < 0 &&
        errno == EBUSY)
      return GST_FLOW_FLUSHING;
    if (!reader->connection)
      continue;

    g_hash_table_foreach_remove (reader->mappings, is_idle, &(gint64){ g_get_monotonic_time () });
    switch (gst_gpu_ipc_receive (reader->connection->fd, &message, error)) {
      case GST_GPU_IPC_RECEIVED:
        return take_message (reader, &message, buffer, description, error);
      case GST_GPU_IPC_CLOSED:
        disconnect (reader);
        return GST_GPU_FLOW_WRITER_LOST;
      case GST_GPU_IPC_MALFORMED:
        return GST_FLOW_ERROR;
      case GST_GPU_IPC_NOTHING_YET:
        break;
    }
  }
}

GstFlowReturn
gst_gpu_ipc_reader_receive (
    GstGpuIpcReader *reader, GstBuffer **buffer, GBytes **description, GError **error)
{
  *buffer = NULL;

  const GstFlowReturn flow = receive (reader, buffer, description, error);
  if (flow == GST_FLOW_ERROR) {
    g_autofree gchar *name = g_filename_display_name (reader->address.sun_path);

    g_prefix_error (error, "Cannot read from %s. ", name);
  }
  return flow;
}

GstGpuIpcReader *
gst_gpu_ipc_reader_new (const gchar *path, GstGpuStats *stats, GError **error)
{
  GstGpuIpcReader reader = { .stats = stats };

  if (!gst_gpu_ipc_get_address (path, &reader.address, error))
    return NULL;
  if (!(reader.poll = gst_poll_new (TRUE))) {
    gst_gpu_fail (error, GST_GPU_ERROR_READ, "Cannot read from %s: %s.", path, g_strerror (errno));
    return NULL;
  }
  reader.mappings = g_hash_table_new_full (g_int64_hash, g_int64_equal, NULL, mapping_unref);
  return g_memdup2 (&reader, sizeof reader);
}

void
gst_gpu_ipc_reader_free (GstGpuIpcReader *reader)
{
  if (reader->connection)
    disconnect (reader);
  g_hash_table_unref (reader->mappings);
  gst_poll_free (reader->poll);
  gst_clear_object (&reader->allocator);
  gst_clear_object (&reader->context);
  g_free (reader);
}

void
gst_gpu_ipc_reader_set_flushing (GstGpuIpcReader *reader, gboolean is_flushing)
{
  gst_poll_set_flushing (reader->poll, is_flushing);
}
