/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses the colorimetry of gpuprocess's output. */
#pragma once

#include <gst/video/video.h>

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
