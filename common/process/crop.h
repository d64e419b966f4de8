/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the crop stage cuts off each side of a picture. */
#pragma once

#include "device/error.h"

typedef struct {
  gint left, right, top, bottom;
} GstGpuMargins;

/* Fails with @code, naming the properties, unless something remains of a picture of this size. */
gboolean gst_gpu_margins_check (
    const GstGpuMargins *margins, gint width, gint height, GstGpuError code, GError **error);
