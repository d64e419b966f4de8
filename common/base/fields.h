/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpuprocess and gputensor do about interlaced video, apart from its pixels.
 *
 * With interlace-mode=alternate a buffer holds one field, while the caps, the properties and the
 * metas count the rows of the whole frame. The engine is given each field as a progressive picture.
 */
#pragma once

#include "memory/frame.h"
#include "process/geometry.h"
#include "process/settings.h"

/* The field order that @framing gives frames of @in. It changes when the top field's rows become
 * the bottom field's. */
GstVideoFieldOrder gst_gpu_fields_get_order (const GstVideoInfo *in, const GstGpuFraming *framing);

/* Makes that change to the flags of @output, which are those of @input so far. */
void gst_gpu_fields_set_flags (GstBuffer *output, const GstGpuFrame *input,
    const GstGpuFrameInfo *in, const GstGpuFraming *framing);

/* If @info describes single fields, makes its video describe one as a progressive picture. */
void gst_gpu_fields_treat_as_picture (GstGpuFrameInfo *info);

/* If @input is a single field, makes @settings count its rows. Fails if they have a warp. */
gboolean gst_gpu_fields_adapt_settings (
    GstGpuSettings *settings, const GstGpuFrame *input, GError **error);

/* The @geometry between pictures that may be single fields, in the rows of their frames. */
GstGpuGeometry gst_gpu_fields_get_geometry (
    GstGpuGeometry geometry, const GstGpuLayout *in, const GstGpuLayout *out);
