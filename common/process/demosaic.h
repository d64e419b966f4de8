/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The demosaic stage, for video/x-bayer. */
#pragma once

#include "memory/layout.h"

/* The bits in a sample of @info, or 0 if it is not Bayer. */
gint gst_gpu_bayer_get_depth (const GstGpuFrameInfo *info);

/* Fails, naming the property, unless frames of @in have codes above @level. */
gboolean gst_gpu_black_level_check (guint level, const GstGpuFrameInfo *in, GError **error);
