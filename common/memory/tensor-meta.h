/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The private side of GstGpuTensorMeta. */
#pragma once

#include "gst/gpu/gpu.h"

/* Gives @buffer a meta with the fields of @values, in place of any that it has. */
void gst_gpu_buffer_set_tensor_meta (GstBuffer *buffer, const GstGpuTensorMeta *values);

/* The meta takes references of its own to what the @rows point to. */
void gst_gpu_buffer_add_batch_meta (GstBuffer *buffer, const GstGpuBatchRow *rows, guint n_rows);
