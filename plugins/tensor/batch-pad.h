/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sink pad of gpubatch, and the rows that its frames become. */
#pragma once

#include "base/aggregator-private.h"
#include "base/orientation.h"

#define GST_TYPE_GPU_BATCH_PAD (gst_gpu_batch_pad_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuBatchPad, gst_gpu_batch_pad, GST, GPU_BATCH_PAD, GstAggregatorPad)

struct _GstGpuBatchPad {
  GstAggregatorPad parent;

  GstGpuOrientation orientation; /* for the source pad's thread */

  /* Upstream's last answer, under the object lock. It is 0 and none unless that is live. */
  GstClockTime min_latency, max_latency;
};

/* A row that waits for its batch. */
typedef struct {
  GstGpuBatchRow described; /* without what follows from the size of the tensor */
  GstGpuFrame frame;
  GstGpuFrameInfo info;
  GstGpuMargins crop; /* in the rows of whole frames */
  gboolean is_outside;
  GstClockTime arrival; /* as running time */
} GstGpuRow;

void gst_gpu_row_clear (GstGpuRow *row);

typedef struct {
  GstVideoOrientationMethod direction; /* may be auto */
  gboolean takes_regions;
  const gchar *labels;
} GstGpuRowChoice;

/* Appends the rows of the pad's next @frame to @rows. */
gboolean gst_gpu_batch_pad_add_rows (GstGpuBatchPad *pad, const GstGpuFrame *frame,
    const GstGpuRowChoice *choice, GstClockTime now, GArray *rows, GError **error);
