/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Carries timestamps, flags and metas from an input buffer to its output. */
#pragma once

#include "memory/layout.h"
#include "process/geometry.h"

typedef struct {
  GstGpuGeometry geometry;
  gboolean keep_crop; /* a crop meta has not been applied */

  /* Set if the pixels were converted or scaled. */
  const GstGpuFrameInfo *in, *out;
} GstGpuChange;

/* Metas about the input's memory stay behind. Regions of interest, overlays and detections follow
 * the picture. Other metas that the change makes untrue follow if they know how, and else are
 * dropped. */
void gst_gpu_copy_metadata (GstBuffer *dst, GstBuffer *src, const GstGpuChange *change);
