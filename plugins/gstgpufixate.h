/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses gpuprocess's output from what downstream allows. */
#pragma once

#include <gst/gst.h>

#include "process/settings.h"

/* What the other pad can have while the one on @side has @caps. The unchanged caps come first, so
 * that a source which can make them does. */
GstCaps *gst_gpu_caps_widen (const GstCaps *caps, GstPadDirection side);

/* Of the caps that the peer of @srcpad allows, the fixed ones that keep the most of the input after
 * @framing: its format, or else its colour, alpha, depth and chroma; its size, or else its shape;
 * and its colorimetry, except that HDR becomes SDR on the way to 8 bits. They are empty if it
 * allows none, and then @error is set if @framing may be the cause. */
GstCaps *gst_gpu_caps_fixate (GstPad *srcpad, const GstCaps *in_caps, const GstGpuFrameInfo *in,
    const GstGpuFraming *framing, GError **error);
