/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies a frame into a buffer that suits whoever gets it next, for the elements that only move
 * frames. */
#pragma once

#include "base/executor.h"

typedef struct {
  const GstGpuFrameInfo *info;
  GstGpuPlace place;
  guint n_held; /* output buffers that the element itself may have at once */
} GstGpuCopyParams;

/* Starts the copy of @frame, applying a crop that downstream would not. If @output is NULL it is
 * set to a buffer from the executor's pool; otherwise it is downstream's own, and is filled.
 * Either way it gets the frame's metadata, and is the caller's even after a failure. */
GstGpuTransfer *gst_gpu_copy_for_downstream (GstGpuExecutor *executor, const GstGpuCopyParams *copy,
    GstGpuFrame *frame, GstBuffer **output, GError **error);
