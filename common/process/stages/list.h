/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stages in their order. Each line gives a stage's name, which is that of its file here, its
 * fields in GstGpuSettings, and those of their defaults that are not zero.
 *
 * The build reads this list too. If kernels/ has a header of the same name with a list of kernels,
 * it compiles that as a family. */
#pragma once

/* clang-format off */

#define GST_GPU_STAGES(STAGE) \
  STAGE (crop, (), ()) \
  STAGE (levels, (), ()) \
  STAGE (demosaic, (double white_balance[3];), (.white_balance = { 1, 1, 1 },)) \
  STAGE (premultiply, (gboolean premultiply;), ()) \
  STAGE (warp, (double undistort[16], fisheye[8], perspective[9];), ()) \
  STAGE (orient, (), ()) \
  STAGE (scale, \
      (GstGpuScaleMethod scale_method; gboolean antialias, add_borders; guint32 border_color;), \
      (.scale_method = GST_GPU_SCALE_BILINEAR, .antialias = TRUE, .add_borders = TRUE, \
          .border_color = 0xff000000,)) \
  STAGE (colour, \
      (GstVideoGammaMode gamma_mode; GstVideoPrimariesMode primaries_mode; \
          GstGpuToneMapping tone_mapping;), \
      (.tone_mapping = GST_GPU_TONE_MAPPING_BT2390,)) \
  STAGE (grade, (double brightness, contrast, saturation, hue; GstGpuLut *lut;), \
      (.contrast = 1, .saturation = 1,)) \
  STAGE (denoise, (double denoise;), ()) \
  STAGE (blur, (double blur, sharpen;), ()) \
  STAGE (custom, \
      (GstGpuSource *kernel_location, *kernel_source; GRefString *kernel_params; \
          GHashTable *kernel_data; gboolean kernel_resizes;), ()) \
  STAGE (pack, (GstGpuDither dither;), ())

/* clang-format on */
