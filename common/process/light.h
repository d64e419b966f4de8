/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The colour stage: transfer function, primaries and tone mapping. Matrix, range and depth belong
 * to the encodings at the two ends. */
#pragma once

#include "process/settings.h"

gboolean gst_gpu_is_hdr (const GstVideoColorimetry *colorimetry);

/* Whether the stage has anything to do. */
gboolean gst_gpu_light_changes (
    const GstVideoInfo *in, const GstVideoInfo *out, const GstGpuSettings *settings);
