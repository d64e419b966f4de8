/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The messages between a writer of frames and its readers, over a SOCK_SEQPACKET socket.
 *
 * Each frame comes with the descriptor of its memory and with all that describes it, so a reader
 * can start with any frame and miss any. The reader releases each by its number. */
#pragma once

#include <sys/un.h>

#include "util/error.h"

#define GST_GPU_IPC_VERSION 1

#define GST_GPU_IPC_LARGEST_DESCRIPTION ((gsize) 128 << 10)

/* The socket's buffer has room for this many releases, so a reader never waits to send one. */
#define GST_GPU_IPC_MOST_HELD 128

typedef enum {
  GST_GPU_IPC_FRAME = 1, /* from the writer, as is the next */
  GST_GPU_IPC_END,
  GST_GPU_IPC_RELEASE,
} GstGpuIpcKind;

/* The start of every message, in the machine's byte order. It has no padding. The first two fields
 * stay the same in every version. */
typedef struct {
  gchar magic[8];
  guint32 version;
  guint32 kind;
  guint64 number;    /* of the frame */
  guint64 n_dropped; /* for this reader so far */

  /* The rest is for a frame, whose description follows. */
  gchar device[48]; /* its id, padded with zeros */
  guint64 memory_id, memory_size;
  guint64 offset, size; /* of the frame in that memory */
} GstGpuIpcHeader;

typedef struct {
  GstGpuIpcHeader header;
  GBytes *description;
  int fd; /* or -1 */
} GstGpuIpcMessage;

#define GST_GPU_IPC_MESSAGE_INIT \
  { \
    .fd = -1 \
  }

void gst_gpu_ipc_message_clear (GstGpuIpcMessage *message);

/* Reads the header and the description, and checks all that needs no descriptor. */
gboolean gst_gpu_ipc_parse (GstGpuIpcMessage *message, GBytes *bytes, GError **error);

/* Never waits. It sets the magic and the version itself, and errno if it fails. */
gboolean gst_gpu_ipc_send (int socket, const GstGpuIpcMessage *message);

typedef enum {
  GST_GPU_IPC_RECEIVED,
  GST_GPU_IPC_NOTHING_YET,
  GST_GPU_IPC_CLOSED,
  GST_GPU_IPC_MALFORMED, /* sets the error */
} GstGpuIpcReceipt;

/* Never waits. */
GstGpuIpcReceipt gst_gpu_ipc_receive (int socket, GstGpuIpcMessage *message, GError **error);

gboolean gst_gpu_ipc_get_address (const gchar *path, struct sockaddr_un *address, GError **error);

/* These return a socket that does not block, or else -1 and set errno. */
int gst_gpu_ipc_open_socket (void);
int gst_gpu_ipc_connect (const struct sockaddr_un *address);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstGpuIpcMessage, gst_gpu_ipc_message_clear)
