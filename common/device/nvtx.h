/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NVTX, in the domain gst-gpu. Each function does nothing unless a tool such as Nsight Systems is
 * attached. Private to this folder. */
#pragma once

#include "device/range.h"

gboolean gst_gpu_nvtx_is_attached (void);

/* The first on a thread also gives the tool its name. */
void gst_gpu_nvtx_push (const GstGpuRange *range);
void gst_gpu_nvtx_pop (void);

void gst_gpu_nvtx_name_stream (gpointer cuda_stream, const gchar *name);
