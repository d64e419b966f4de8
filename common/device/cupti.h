/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How long kernels ran, from CUPTI, opened at run time. Private to this folder. */
#pragma once

#include <glib.h>

/* Has CUPTI time every later kernel of the process. It serves one client, so this does nothing if
 * the process has loaded it already, as Nsight and PyTorch do; nor if it is missing. */
void gst_gpu_cupti_start (int cuda_version);

/* While it is paused, it times no kernel and costs the driver's calls little. */
void gst_gpu_cupti_set_paused (gboolean paused);

/* Names the calling thread's latest launch, once. Returns 0 if there is none to name. */
guint32 gst_gpu_cupti_take_launch (void);

/* The nanoseconds that a launch ran for, or 0 if that is unknown. The launch has ended. */
gint64 gst_gpu_cupti_get_length (guint32 launch);
