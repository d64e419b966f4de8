/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses gpuprocess's output from what downstream allows. */
#pragma once

#include <gst/gst.h>

#include "process/plan.h"

/* @caps, with everything left open that gpuprocess can change. */
GstCaps *gst_gpu_caps_widen (const GstCaps *caps);

/* Takes over @allowed, and returns the fixed caps among them that keep the most of @in after the
 * crop and turn of @settings: its format, or else its colour, alpha, depth and chroma; its size, or
 * else its shape; and its colorimetry. */
GstCaps *gst_gpu_caps_fixate (const GstCaps *in, const GstGpuSettings *settings, GstCaps *allowed);
