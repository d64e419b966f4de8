/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interop/ipc-writer.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interop/ipc-protocol.h"
#include "memory/log.h"

/* How long new readers wait when the process is out of descriptors. */
#define PAUSE (100 * GST_MSECOND)

typedef struct {
  GstPollFD socket;
  GHashTable *held; /* frame number -> GstBuffer */
  guint64 n_dropped;
  gboolean needs_end;  /* it has yet to be told that the stream has ended */
  gboolean is_leaving; /* it takes no more frames, but still holds some */
} Reader;

struct _GstGpuIpcWriter {
  GstElement *owner;
  GstGpuStats *stats;
  gchar *path;
  ino_t inode; /* of the socket's file, once that has been made */
  GstPoll *poll;
  GstPollFD listener;
  GThread *thread;

  GMutex lock;
  GCond changed;
  GPtrArray *readers; /* only the thread adds and removes them */
  guint64 n_frames;
  gboolean has_ended, is_woken;
};

/* The process may live on and keep reading what it has not released. The flag makes a pool discard
 * the buffer, so that nothing is written there again. */
static void
abandon (gpointer number, gpointer buffer, gpointer unused)
{
  GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_TAG_MEMORY);
}

static void
reader_free (gpointer data)
{
  Reader *reader = data;

  g_hash_table_foreach (reader->held, abandon, NULL);
  g_hash_table_unref (reader->held);
  close (reader->socket.fd);
  g_free (reader);
}

/* The functions from here to serve_readers() are called with the lock held. */

static guint
count_readers (const GstGpuIpcWriter *writer)
{
  guint count = 0;

  for (guint i = 0; i < writer->readers->len; i++)
    count += !((const Reader *) writer->readers->pdata[i])->is_leaving;
  return count;
}

/* Returns FALSE if the reader is still there, but has no room for the message. */
static gboolean
send_to (Reader *reader, GstGpuIpcMessage *message)
{
  message->header.n_dropped = reader->n_dropped;
  if (gst_gpu_ipc_send (reader->socket.fd, message))
    return TRUE;

  reader->is_leaving |= errno == EPIPE || errno == ECONNRESET;
  return reader->is_leaving;
}

static void
send_end (GstGpuIpcWriter *writer, Reader *reader)
{
  reader->needs_end = writer->has_ended &&
      !send_to (reader, &(GstGpuIpcMessage){ .header.kind = GST_GPU_IPC_END, .fd = -1 });
  gst_poll_fd_ctl_write (writer->poll, &reader->socket, reader->needs_end);
}

/* Returns FALSE if somebody has to wait. */
static gboolean
admit_readers (GstGpuIpcWriter *writer)
{
  for (int fd; (fd = accept4 (writer->listener.fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
    Reader *reader = g_new0 (Reader, 1);

    gst_poll_fd_init (&reader->socket);
    reader->socket.fd = fd;
    reader->held = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_buffer_unref);
    gst_poll_add_fd (writer->poll, &reader->socket);
    gst_poll_fd_ctl_read (writer->poll, &reader->socket, TRUE);
    g_ptr_array_add (writer->readers, reader);
    g_cond_broadcast (&writer->changed);
    GST_INFO_OBJECT (writer->owner, "A reader has come, which makes %u.", writer->readers->len);
    send_end (writer, reader);
  }
  return errno == EAGAIN;
}

/* Returns FALSE if the reader has gone, or has to. */
static gboolean
take_releases (Reader *reader, GError **error)
{
  for (;;) {
    g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;
    const GstGpuIpcReceipt receipt = gst_gpu_ipc_receive (reader->socket.fd, &message, error);

    if (receipt != GST_GPU_IPC_RECEIVED)
      return receipt == GST_GPU_IPC_NOTHING_YET;
    if (message.header.kind != GST_GPU_IPC_RELEASE ||
        !g_hash_table_remove (reader->held, GSIZE_TO_POINTER (message.header.number)))
      return gst_gpu_fail (
          error, GST_GPU_ERROR_READ, "Its message is not the release of a frame that it holds.");
  }
}

/* Stops at a reader that breaks the protocol. */
static void
serve_readers (GstGpuIpcWriter *writer, GError **error)
{
  for (guint i = writer->readers->len; i-- > 0 && !*error;) {
    Reader *reader = writer->readers->pdata[i];
    const gboolean has_closed = gst_poll_fd_has_closed (writer->poll, &reader->socket);

    if (reader->needs_end)
      send_end (writer, reader);
    if (!has_closed && !gst_poll_fd_can_read (writer->poll, &reader->socket))
      continue;
    if (!take_releases (reader, error) || has_closed) {
      GST_INFO_OBJECT (writer->owner,
          "A reader has gone, after losing %" G_GUINT64_FORMAT " frames.", reader->n_dropped);
      gst_poll_remove_fd (writer->poll, &reader->socket);
      g_ptr_array_remove_index (writer->readers, i);
    }
  }
}

static gpointer
serve (gpointer data)
{
  GstGpuIpcWriter *writer = data;
  gboolean can_admit = TRUE;

  while (gst_poll_wait (writer->poll, can_admit ? GST_CLOCK_TIME_NONE : PAUSE) >= 0 ||
      errno != EBUSY) {
    g_autoptr (GError) error = NULL;

    g_mutex_lock (&writer->lock);
    serve_readers (writer, &error);
    if (!can_admit || gst_poll_fd_can_read (writer->poll, &writer->listener)) {
      can_admit = admit_readers (writer);
      gst_poll_fd_ctl_read (writer->poll, &writer->listener, can_admit);
    }
    g_mutex_unlock (&writer->lock);

    if (error)
      GST_ELEMENT_WARNING (
          writer->owner, RESOURCE, READ, ("A reader was refused. %s", error->message), (NULL));
  }
  return NULL;
}

static gboolean
clear_path (const struct sockaddr_un *address, GError **error)
{
  const gchar *path = address->sun_path;
  struct stat status;

  if (lstat (path, &status) != 0)
    return TRUE;
  if (!S_ISSOCK (status.st_mode))
    return gst_gpu_fail (error, GST_GPU_ERROR_BUSY,
        "Cannot listen at %s: that is not a socket. Choose another socket-path.", path);

  const int fd = gst_gpu_ipc_connect (address);
  if (fd < 0 && errno == ECONNREFUSED) {
    unlink (path);
    return TRUE;
  }
  if (fd >= 0)
    close (fd);
  return gst_gpu_fail (error, GST_GPU_ERROR_BUSY,
      "Cannot listen at %s: it is in use. Choose another socket-path.", path);
}

static gboolean
start_listening (GstGpuIpcWriter *writer, guint mode, GError **error)
{
  struct sockaddr_un address;
  struct stat status;

  if (!gst_gpu_ipc_get_address (writer->path, &address, error) || !clear_path (&address, error))
    return FALSE;

  /* Nobody can connect before the socket listens, and by then it has its mode. */
  const int fd = writer->listener.fd = gst_gpu_ipc_open_socket ();
  if (fd >= 0 && bind (fd, (struct sockaddr *) &address, sizeof address) == 0 &&
      lstat (writer->path, &status) == 0)
    writer->inode = status.st_ino;
  if (!writer->inode || chmod (writer->path, mode) != 0 || listen (fd, SOMAXCONN) != 0 ||
      !(writer->poll = gst_poll_new (TRUE)))
    return gst_gpu_fail (
        error, GST_GPU_ERROR_WRITE, "Cannot listen at %s: %s.", writer->path, g_strerror (errno));

  gst_poll_add_fd (writer->poll, &writer->listener);
  gst_poll_fd_ctl_read (writer->poll, &writer->listener, TRUE);
  writer->thread = gst_gpu_thread_new ("gpu:ipc", serve, writer, error);
  return writer->thread != NULL;
}

GstGpuIpcWriter *
gst_gpu_ipc_writer_new (
    const gchar *path, guint mode, GstElement *owner, GstGpuStats *stats, GError **error)
{
  GstGpuIpcWriter *writer = g_new (GstGpuIpcWriter, 1);

  *writer = (GstGpuIpcWriter){
    .owner = owner,
    .stats = stats,
    .path = g_strdup (path),
    .listener = GST_POLL_FD_INIT,
    .readers = g_ptr_array_new_with_free_func (reader_free),
  };
  g_mutex_init (&writer->lock);
  g_cond_init (&writer->changed);
  if (!start_listening (writer, mode, error))
    g_clear_pointer (&writer, gst_gpu_ipc_writer_free);
  return writer;
}

void
gst_gpu_ipc_writer_free (GstGpuIpcWriter *writer)
{
  struct stat status;

  if (writer->thread) {
    gst_poll_set_flushing (writer->poll, TRUE);
    g_thread_join (writer->thread);
    admit_readers (writer); /* so that the last to come hear of the end too */
  }
  if (writer->inode && lstat (writer->path, &status) == 0 && status.st_ino == writer->inode)
    unlink (writer->path);
  if (writer->listener.fd >= 0)
    close (writer->listener.fd);

  g_ptr_array_unref (writer->readers);
  g_clear_pointer (&writer->poll, gst_poll_free);
  g_cond_clear (&writer->changed);
  g_mutex_clear (&writer->lock);
  g_free (writer->path);
  g_free (writer);
}

guint
gst_gpu_ipc_writer_count_readers (GstGpuIpcWriter *writer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  return count_readers (writer);
}

void
gst_gpu_ipc_writer_wait_for_reader (GstGpuIpcWriter *writer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  while (!writer->is_woken && count_readers (writer) == 0)
    g_cond_wait (&writer->changed, &writer->lock);
  writer->is_woken = FALSE;
}

void
gst_gpu_ipc_writer_wake (GstGpuIpcWriter *writer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  writer->is_woken = TRUE;
  g_cond_broadcast (&writer->changed);
}

GstGpuBlock *
gst_gpu_ipc_get_block (GstBuffer *buffer)
{
  GstGpuBlock *block = gst_buffer_n_memory (buffer) == 1
      ? gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, 0))
      : NULL;

  return block && block->kind == GST_GPU_BLOCK_SHAREABLE ? block : NULL;
}

void
gst_gpu_ipc_writer_send (
    GstGpuIpcWriter *writer, GstBuffer *buffer, GBytes *description, guint max_held)
{
  const GstGpuBlock *block = gst_gpu_ipc_get_block (buffer);
  const GstGpuExport memory = gst_gpu_block_get_export (block);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);
  GstGpuIpcMessage message = {
    .header = { .kind = GST_GPU_IPC_FRAME,
        .number = ++writer->n_frames,
        .memory_id = memory.id,
        .memory_size = memory.size,
        .offset = gst_gpu_memory_get_block_offset (gst_buffer_peek_memory (buffer, 0)),
        .size = gst_buffer_get_size (buffer) },
    .description = description,
    .fd = memory.fd,
  };

  g_strlcpy (
      message.header.device, gst_gpu_device_get_id (block->device), sizeof message.header.device);
  writer->has_ended = FALSE;
  for (guint i = 0; i < writer->readers->len; i++) {
    Reader *reader = writer->readers->pdata[i];

    if (reader->is_leaving)
      continue;
    if (g_hash_table_size (reader->held) >= max_held || !send_to (reader, &message)) {
      reader->n_dropped++;
      gst_gpu_stats_add (writer->stats, GST_GPU_STAT_FRAMES_DROPPED, 1);
    } else if (!reader->is_leaving) {
      g_hash_table_insert (
          reader->held, GSIZE_TO_POINTER (message.header.number), gst_buffer_ref (buffer));
    }
  }
}

void
gst_gpu_ipc_writer_end (GstGpuIpcWriter *writer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);

  writer->has_ended = TRUE;
  for (guint i = 0; i < writer->readers->len; i++)
    send_end (writer, writer->readers->pdata[i]);
  gst_poll_restart (writer->poll);
}
