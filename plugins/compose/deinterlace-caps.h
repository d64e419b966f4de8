/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How gpudeinterlace changes the interlace mode and the rate in caps. */
#pragma once

#include <gst/gst.h>

/* These two have the values of the stock element's properties. */
typedef enum {
  MODE_AUTO,
  MODE_INTERLACED,
  MODE_DISABLED,
  MODE_AUTO_STRICT,
} DeinterlaceMode;

typedef enum {
  FIELDS_ALL,
  FIELDS_TOP,
  FIELDS_BOTTOM,
  FIELDS_AUTO,
} DeinterlaceFields;

/* Returns what the other pad can have if the pad on this @side has @caps, with the best first. */
GstCaps *gst_gpu_caps_deinterlace (
    GstCaps *caps, GstPadDirection side, DeinterlaceMode mode, DeinterlaceFields fields);
