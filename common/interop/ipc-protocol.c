/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interop/ipc-protocol.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "device/types.h"

#define MAGIC "gst-gpu"
#define LARGEST_MESSAGE (sizeof (GstGpuIpcHeader) + GST_GPU_IPC_LARGEST_DESCRIPTION)
#define LARGEST_MEMORY ((guint64) 8 << 30)

#define MALFORMED(error, ...) gst_gpu_fail (error, GST_GPU_ERROR_READ, __VA_ARGS__)

typedef union {
  struct cmsghdr header;
  guint8 bytes[CMSG_SPACE (sizeof (int))];
} Control;

void
gst_gpu_ipc_message_clear (GstGpuIpcMessage *message)
{
  g_clear_pointer (&message->description, g_bytes_unref);
  if (message->fd >= 0)
    close (message->fd);
  message->fd = -1;
}

static gboolean
check_frame (const GstGpuIpcHeader *header, GError **error)
{
  if (header->device[sizeof header->device - 1] != '\0')
    return MALFORMED (error, "A frame does not name its device.");
  if (header->memory_size % GST_GPU_PAGE_SIZE != 0 || header->memory_size > LARGEST_MEMORY ||
      header->size == 0 || header->offset > header->memory_size ||
      header->size > header->memory_size - header->offset)
    return MALFORMED (error,
        "A frame of %" G_GUINT64_FORMAT " bytes cannot start at %" G_GUINT64_FORMAT
        " in memory of %" G_GUINT64_FORMAT " bytes.",
        header->size, header->offset, header->memory_size);
  return TRUE;
}

gboolean
gst_gpu_ipc_parse (GstGpuIpcMessage *message, GBytes *bytes, GError **error)
{
  GstGpuIpcHeader *header = &message->header;
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  if (size < offsetof (GstGpuIpcHeader, kind) || memcmp (data, MAGIC, sizeof MAGIC) != 0)
    return MALFORMED (error, "The other process does not speak gst-gpu's protocol.");

  memcpy (header, data, MIN (size, sizeof *header));
  if (header->version != GST_GPU_IPC_VERSION)
    return MALFORMED (error,
        "The other process speaks version %u of the protocol, and this one version %d. Use the "
        "same release of gst-gpu in both.",
        header->version, GST_GPU_IPC_VERSION);
  if (size < sizeof *header || size > LARGEST_MESSAGE)
    return MALFORMED (error, "A message is too %s.", size < sizeof *header ? "short" : "long");
  if (header->kind < GST_GPU_IPC_FRAME || header->kind > GST_GPU_IPC_RELEASE)
    return MALFORMED (error, "A message is of the unknown kind %u.", header->kind);
  if (header->kind == GST_GPU_IPC_FRAME && !check_frame (header, error))
    return FALSE;

  message->description = g_bytes_new (data + sizeof *header, size - sizeof *header);
  return TRUE;
}

gboolean
gst_gpu_ipc_send (int socket, const GstGpuIpcMessage *message)
{
  GstGpuIpcHeader header = message->header;
  struct iovec parts[2] = { { .iov_base = &header, .iov_len = sizeof header } };
  Control control = { .bytes = { 0 } };
  struct msghdr packet = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS (parts) };

  memcpy (header.magic, MAGIC, sizeof MAGIC);
  header.version = GST_GPU_IPC_VERSION;
  if (message->description)
    parts[1].iov_base = (gpointer) g_bytes_get_data (message->description, &parts[1].iov_len);
  if (message->fd >= 0) {
    control.header.cmsg_len = CMSG_LEN (sizeof (int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy (control.bytes + CMSG_LEN (0), &message->fd, sizeof (int));
    packet.msg_control = &control;
    packet.msg_controllen = sizeof control;
  }
  return sendmsg (socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/* Keeps the first descriptor, and closes any others. */
static int
take_descriptor (struct msghdr *packet)
{
  const struct cmsghdr *header = CMSG_FIRSTHDR (packet);
  int fds[sizeof (Control) / sizeof (int)] = { -1 };

  if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
    return -1;

  const gsize size = header->cmsg_len - CMSG_LEN (0);
  memcpy (fds, CMSG_DATA (header), size);
  for (gsize i = 1; i < size / sizeof (int); i++)
    close (fds[i]);
  return fds[0];
}

GstGpuIpcReceipt
gst_gpu_ipc_receive (int socket, GstGpuIpcMessage *message, GError **error)
{
  static GPrivate thread_room = G_PRIVATE_INIT (g_free);
  Control control;

  if (!g_private_get (&thread_room))
    g_private_set (&thread_room, g_malloc (LARGEST_MESSAGE + 1));

  struct iovec room = { .iov_base = g_private_get (&thread_room), .iov_len = LARGEST_MESSAGE + 1 };
  struct msghdr packet = {
    .msg_iov = &room, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control
  };
  gssize size;

  /* A reset is reported once, and before the messages that were sent ahead of it. */
  while ((size = recvmsg (socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)) < 0 &&
      errno == ECONNRESET)
    continue;
  if (size < 0)
    return errno == EAGAIN ? GST_GPU_IPC_NOTHING_YET : GST_GPU_IPC_CLOSED;

  message->fd = take_descriptor (&packet);
  if (size == 0)
    return GST_GPU_IPC_CLOSED;

  g_autoptr (GBytes) bytes = g_bytes_new_static (room.iov_base, (gsize) size);
  return gst_gpu_ipc_parse (message, bytes, error) ? GST_GPU_IPC_RECEIVED : GST_GPU_IPC_MALFORMED;
}

gboolean
gst_gpu_ipc_get_address (const gchar *path, struct sockaddr_un *address, GError **error)
{
  *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
  if (!path || !*path)
    return gst_gpu_refuse (error, "No socket-path is set.");

  return g_strlcpy (address->sun_path, path, sizeof address->sun_path) < sizeof address->sun_path ||
      gst_gpu_refuse (error, "The socket-path %s is longer than the %zu bytes that Linux allows.",
          path, sizeof address->sun_path - 1);
}

int
gst_gpu_ipc_open_socket (void)
{
  return socket (AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int
gst_gpu_ipc_connect (const struct sockaddr_un *address)
{
  const int fd = gst_gpu_ipc_open_socket ();

  if (fd < 0 || connect (fd, (const struct sockaddr *) address, sizeof *address) == 0)
    return fd;

  const int cause = errno;
  close (fd);
  errno = cause;
  return -1;
}
