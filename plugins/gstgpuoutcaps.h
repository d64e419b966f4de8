/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpudownload takes and gives. Frames on the GPU can leave it in host memory or in nvcodec's;
 * host frames only pass through. */
#pragma once

#include "gstgpucaps.h"

#define GST_GPU_DOWNLOAD_OUTPUTS (GST_GPU_CAPS_HOST | GST_GPU_CAPS_NVCODEC)

/* Answers a caps query on @pad by asking the peer of @other. */
gboolean gst_gpu_out_caps_query (GstPad *pad, GstPad *other, GstQuery *query);

/* Answers an accept-caps query on @sinkpad. */
gboolean gst_gpu_out_caps_accept (GstPad *sinkpad, GstPad *srcpad, GstQuery *query);

/* The caps for the peer of @srcpad: in nvcodec's memory if it names that, else in the host's. With
 * @prefer_host, nvcodec's is only for a peer that takes no other. */
GstCaps *gst_gpu_out_caps_choose (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host);
