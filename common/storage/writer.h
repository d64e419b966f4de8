/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Writes frames from the device to a file and its index, several at once, on background threads. A
 * frame enters the index only when it and all before it are in the file. After a failure every call
 * fails, and the recording ends with the last frame before it. */
#pragma once

#include "storage/store.h"

typedef struct _GstGpuWriter GstGpuWriter;

/* Frames start on multiples of @alignment. @store must outlive the writer, which one thread uses at
 * a time. An earlier recording stays until the first frame. */
GstGpuWriter *gst_gpu_writer_new (GstGpuStore *store, GstGpuPacking packing, guint alignment);

/* Waits for the frames on their way. */
void gst_gpu_writer_free (GstGpuWriter *writer);

/* Sets the caps of the frames that follow. Fails for caps that could not be replayed. */
gboolean gst_gpu_writer_set_caps (
    GstGpuWriter *writer, const GstCaps *caps, const GstGpuFrameInfo *info, GError **error);

/* Holds the frame until it has been copied. The store is attached to @element_queue. */
gboolean gst_gpu_writer_add (GstGpuWriter *writer, const GstGpuElementQueue *element_queue,
    const GstGpuFrame *frame, GError **error);

/* Waits until all frames are in the file. */
gboolean gst_gpu_writer_drain (GstGpuWriter *writer, GError **error);

/* Waits until the file and its index would survive a power cut. The recording must have begun. */
gboolean gst_gpu_writer_sync (GstGpuWriter *writer, GError **error);

gboolean gst_gpu_writer_has_begun (const GstGpuWriter *writer);
