/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpuprocess or gputensor is asked to do. docs/process.md describes the fields as properties.
 */
#pragma once

#include "memory/layout.h"
#include "process/crop.h"
#include "process/parsers/cube.h"
#include "process/user/params.h"

typedef enum {
  GST_GPU_SCALE_NEAREST,
  GST_GPU_SCALE_BILINEAR,
  GST_GPU_SCALE_BICUBIC,
  GST_GPU_SCALE_LANCZOS,
  GST_GPU_SCALE_AREA,
} GstGpuScaleMethod;

typedef enum {
  GST_GPU_TONE_MAPPING_NONE,
  GST_GPU_TONE_MAPPING_BT2390,
} GstGpuToneMapping;

typedef enum {
  GST_GPU_DITHER_NONE,
  GST_GPU_DITHER_BAYER,
} GstGpuDither;

#define GST_GPU_MAX_BLUR 100
#define GST_GPU_MAX_SHARPEN 5

/* These choose the output's size or must fit the input, so they take effect only with new caps. */
typedef struct {
  GstGpuArray *remap;
  GstGpuMargins crop;
  GstVideoOrientationMethod direction;
  guint black_level;
} GstGpuFraming;

/* Holds a reference to whatever it points to. Has no padding, so memcmp() compares two. */
typedef struct {
  GstGpuFraming framing;
  GstGpuLut *lut;

  /* The user's kernel as it is asked for, and as it runs. The plan looks only at the second. */
  GstGpuSource *kernel_location, *kernel_source;
  GRefString *kernel_params;
  GHashTable *kernel_data;
  GstGpuCustom *custom;

  double white_balance[3];
  double undistort[9], perspective[9]; /* zeros if not set */
  double brightness, contrast, saturation, hue;
  double denoise, blur, sharpen;
  double mean[3], std[3]; /* for a tensor of floats */

  GstGpuScaleMethod scale_method;
  gboolean antialias;
  gboolean add_borders;
  guint32 border_color; /* ARGB */
  GstVideoGammaMode gamma_mode;
  GstVideoPrimariesMode primaries_mode;
  GstGpuToneMapping tone_mapping;
  GstGpuDither dither;
  gboolean kernel_resizes;
  gboolean covers;  /* keep the shape by cutting off what does not fit, in place of borders */
  guint float_size; /* of a tensor's samples; 0 for codes */
  guint32 padding;
} GstGpuSettings;

extern const GstGpuSettings gst_gpu_settings_default;

/* A copy of @settings, with @framing in place of its own unless that is NULL. */
GstGpuSettings gst_gpu_settings_copy (const GstGpuSettings *settings, const GstGpuFraming *framing);

/* Drops the references. */
void gst_gpu_settings_clear (GstGpuSettings *settings);

/* Fails, naming the property, if a value does not suit frames of @in. That value is then replaced
 * by the one in @fallback, unless that is NULL. */
gboolean gst_gpu_framing_check_or_revert (GstGpuFraming *framing, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GError **error);

/* Turns the size and pixel shape of @info into those that @framing leaves. */
void gst_gpu_framing_apply (const GstGpuFraming *framing, GstVideoInfo *info);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstGpuSettings, gst_gpu_settings_clear)
