/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses an output's format, size and colorimetry from what downstream allows. */
#pragma once

#include <gst/gst.h>
#include <gst/video/video.h>

#include "process/settings.h"

/* Whether GStreamer's own elements read the colorimetry of @caps as @info has it. They do not if
 * it is partial, because they then replace the known fields too. */
gboolean gst_gpu_colorimetry_is_understood (const GstCaps *caps, const GstVideoInfo *info);

/* Takes over @allowed, and leaves out what only a converter downstream would take. Those converters
 * do not map tones, so HDR must reach them in the form that they will pass on. */
GstCaps *gst_gpu_colorimetry_bypass_converters (GstCaps *allowed);

/* Fixes the colorimetry and chroma siting of @out, whose format and size are fixed. They stay as
 * near to the input's as downstream allows, except that HDR becomes SDR on the way to 8 bits. */
void gst_gpu_colorimetry_fixate (
    GstStructure *out, const GstStructure *in_structure, const GstVideoInfo *in);

/* Between SDR and HDR the transfer and primaries of both sides matter, so this gives those that the
 * caps leave unknown their usual values. */
void gst_gpu_colorimetry_complete (GstVideoColorimetry *in, GstVideoColorimetry *out);

/* What the other pad can have while the one on @side has @caps. The unchanged caps come first, so
 * that a source which can make them does. */
GstCaps *gst_gpu_caps_widen (const GstCaps *caps, GstPadDirection side);

/* The caps that the peer of @srcpad allows for this input. If it allows none and @framing may be
 * the cause, @error is set. */
GstCaps *gst_gpu_caps_query_allowed (GstPad *srcpad, const GstCaps *in_caps,
    const GstGpuFrameInfo *in, const GstGpuFraming *framing, GError **error);

/* Of the @allowed caps, the fixed ones that keep the most of the input after @framing: its format,
 * or else its colour, alpha, depth and chroma; its size, or else its shape; and its colorimetry,
 * except that HDR becomes SDR on the way to 8 bits. They are empty if none are allowed. */
GstCaps *gst_gpu_caps_fixate (const GstCaps *allowed, const GstCaps *in_caps,
    const GstGpuFrameInfo *in, const GstGpuFraming *framing);

/* Whether @out_caps, which served for the framing @before, can stay for the framing @now. For a
 * crop, the output's size alone decides. Rounding changes the shape of a zooming crop on every
 * frame, and the pixel aspect ratio must not follow that. */
gboolean gst_gpu_caps_still_serve (const GstCaps *out_caps, const GstCaps *allowed,
    const GstCaps *in_caps, const GstGpuFrameInfo *in, const GstGpuFraming *before,
    const GstGpuFraming *now);
