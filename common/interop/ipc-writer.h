/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Lends frames to the readers of a socket, and holds each until they have all released it. A thread
 * of its own admits the readers and takes their releases. Nothing here waits for a reader that has
 * connected. Safe to use from any thread. */
#pragma once

#include "memory/allocator.h"

typedef struct _GstGpuIpcWriter GstGpuIpcWriter;

/* Listens at @path, in place of any socket that a dead writer has left there. It counts dropped
 * frames in @stats, and @owner warns of a reader that breaks the protocol. */
GstGpuIpcWriter *gst_gpu_ipc_writer_new (
    const gchar *path, guint mode, GstElement *owner, GstGpuStats *stats, GError **error);

/* The frames that readers hold stay valid for them. */
void gst_gpu_ipc_writer_free (GstGpuIpcWriter *writer);

guint gst_gpu_ipc_writer_count_readers (GstGpuIpcWriter *writer);

/* Sleeps until there is a reader. Waking the writer ends the present sleep, or else the next. */
void gst_gpu_ipc_writer_wait_for_reader (GstGpuIpcWriter *writer);
void gst_gpu_ipc_writer_wake (GstGpuIpcWriter *writer);

/* The block of @buffer if that can be sent as it is, else NULL. */
GstGpuBlock *gst_gpu_ipc_get_block (GstBuffer *buffer);

/* Sends such a buffer, whose last write has ended, to each reader that holds fewer than @max_held.
 */
void gst_gpu_ipc_writer_send (
    GstGpuIpcWriter *writer, GstBuffer *buffer, GBytes *description, guint max_held);

/* Tells the readers that the stream has ended, and also those who come before the next frame. */
void gst_gpu_ipc_writer_end (GstGpuIpcWriter *writer);
