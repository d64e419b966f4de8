/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the crop stage cuts off each side of a picture. */
#pragma once

#include <glib.h>

typedef struct {
  gint left, right, top, bottom;
} GstGpuMargins;

gboolean gst_gpu_margins_are_zero (const GstGpuMargins *margins);

/* Fails, naming the properties, unless something remains of a picture of this size. */
gboolean gst_gpu_margins_check (
    const GstGpuMargins *margins, gint width, gint height, GError **error);
