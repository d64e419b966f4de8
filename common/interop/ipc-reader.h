/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Borrows frames from the writer at a socket, and from the next if that one goes away. For one
 * thread at a time. */
#pragma once

#include "memory/allocator.h"

typedef struct _GstGpuIpcReader GstGpuIpcReader;

/* It counts the frames that the writer drops in @stats. */
GstGpuIpcReader *gst_gpu_ipc_reader_new (const gchar *path, GstGpuStats *stats, GError **error);

/* Its buffers stay valid. */
void gst_gpu_ipc_reader_free (GstGpuIpcReader *reader);

/* Any thread may call this. */
void gst_gpu_ipc_reader_set_flushing (GstGpuIpcReader *reader, gboolean is_flushing);

/* The writer has gone without ending its stream. The next call waits for another. */
#define GST_GPU_FLOW_WRITER_LOST GST_FLOW_CUSTOM_SUCCESS

/* Sleeps until a frame comes, the stream ends, or the reader is flushed. The @buffer is read-only
 * and ready, and is flagged as a discontinuity if frames were lost before it. */
GstFlowReturn gst_gpu_ipc_reader_receive (
    GstGpuIpcReader *reader, GstBuffer **buffer, GBytes **description, GError **error);
