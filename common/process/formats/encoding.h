/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a format's codes mean: matrix, range and depth, as ITU-T H.273 defines them. */
#pragma once

#include "memory/layout.h"
#include "process/formats/affine.h"
#include "process/formats/format.h"

typedef struct {
  const GstGpuFormat *format;
  gboolean limited;
  double kr, kb;
} GstGpuEncoding;

GstGpuEncoding gst_gpu_encoding_of (const GstVideoInfo *info);

/* From R'G'B' and alpha to the format's components, with chroma between -0.5 and 0.5. */
GstGpuAffine gst_gpu_encoding_get_axes (const GstGpuEncoding *encoding);

/* From R'G'B' and alpha between 0 and 1, to codes. */
GstGpuAffine gst_gpu_encoding_get_encoder (const GstGpuEncoding *encoding);

/* From centred samples, back to those. A format with no alpha is opaque. */
GstGpuAffine gst_gpu_encoding_get_decoder (const GstGpuEncoding *encoding);

/* Whether the two give the same meaning to the same codes. */
gboolean gst_gpu_encodings_agree (const GstVideoInfo *a, const GstVideoInfo *b);

/* Fails for caps that give a YUV format no YUV matrix. */
gboolean gst_gpu_encoding_check (const GstVideoInfo *info, GError **error);

/* 0xAARRGGBB as R'G'B' and alpha between 0 and 1. */
void gst_gpu_unpack_colour (guint32 argb, double pixel[GPU_MAX_COMPONENTS]);

gboolean gst_gpu_is_hdr (const GstVideoColorimetry *colorimetry);

/* The bits in a sample of @info, or 0 if it is not Bayer. */
gint gst_gpu_bayer_get_depth (const GstGpuFrameInfo *info);
