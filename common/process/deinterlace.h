/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a progressive frame from a field and its neighbours, in one launch for all planes. */
#pragma once

#include "kernels/deinterlace.h"
#include "memory/element-queue.h"

typedef struct {
  /* The frames that hold the fields from GPU_FIELD_EARLIEST to GPU_FIELD_LATEST, which are top and
   * bottom ones in turn. Each has both fields, or is a single one. All but the present may be NULL.
   */
  const GstGpuFrame *frames[GPU_N_FIELDS];
  gboolean is_bottom; /* the present field */
} GstGpuFieldWindow;

/* Queues the work that fills @output from the top left corner of the fields. They have its format,
 * which is one of gst_gpu_formats(), and the present one is at least as large. If the neighbours
 * are too few to show motion, only the present field is used. The caller then commits @output, and
 * holds the inputs until that fence completes. Returns the name of the kernel, or NULL. */
const gchar *gst_gpu_deinterlace_run (const GstGpuElementQueue *element_queue,
    const GstGpuFieldWindow *window, const GstGpuFrame *output, GError **error);
