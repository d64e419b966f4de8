/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Brings frames from a file to the device. Threads read the next few while one is asked for. */
#pragma once

#include "storage/catalog.h"

typedef struct _GstGpuReader GstGpuReader;

/* @store is attached to @element_queue. All three must outlive the reader, which one thread uses at
 * a time.
 */
GstGpuReader *gst_gpu_reader_new (
    GstGpuElementQueue *element_queue, GstGpuStore *store, const GstGpuCatalog *catalog);
void gst_gpu_reader_free (GstGpuReader *reader);

/* Frame @number with the default layout and its timestamps, while its copy is still running. */
GstBuffer *gst_gpu_reader_read (GstGpuReader *reader, guint64 number, GError **error);
