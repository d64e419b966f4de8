/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/formats/encoding.h"

#include <string.h>

GstGpuEncoding
gst_gpu_encoding_of (const GstVideoInfo *info)
{
  const GstGpuFormat *format = gst_gpu_format_find (info->finfo->name);
  const GstVideoColorimetry *colorimetry = &info->colorimetry;
  GstGpuEncoding encoding = {
    .format = format,
    .limited = colorimetry->range == GST_VIDEO_COLOR_RANGE_UNKNOWN
        ? format->model == GST_GPU_MODEL_YUV
        : colorimetry->range == GST_VIDEO_COLOR_RANGE_16_235,
  };

  if (!gst_video_color_matrix_get_Kr_Kb (colorimetry->matrix, &encoding.kr, &encoding.kb))
    gst_video_color_matrix_get_Kr_Kb (
        info->height > 576 ? GST_VIDEO_COLOR_MATRIX_BT709 : GST_VIDEO_COLOR_MATRIX_BT601,
        &encoding.kr, &encoding.kb);
  return encoding;
}

/* A component that the format lacks is reckoned with 8 bits. Grey is YUV that lacks its chroma. */
static double
count_codes (const GstGpuEncoding *encoding, int c)
{
  const int depth = encoding->format->components[c].depth;

  return 1 << (depth > 0 ? depth : 8);
}

GstGpuAffine
gst_gpu_encoding_get_axes (const GstGpuEncoding *encoding)
{
  const double kr = encoding->kr, kb = encoding->kb, kg = 1 - kr - kb;
  const GstGpuAffine to_yuv = { {
      { kr, kg, kb },
      { -kr / (2 - 2 * kb), -kg / (2 - 2 * kb), 0.5 },
      { 0.5, -kg / (2 - 2 * kr), -kb / (2 - 2 * kr) },
      { 0, 0, 0, 1 },
  } };

  return encoding->format->model == GST_GPU_MODEL_RGB ? GST_GPU_AFFINE_IDENTITY : to_yuv;
}

GstGpuAffine
gst_gpu_encoding_get_encoder (const GstGpuEncoding *encoding)
{
  const gboolean is_rgb = encoding->format->model == GST_GPU_MODEL_RGB;
  GstGpuAffine to_codes = GST_GPU_AFFINE_IDENTITY;

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const double n_codes = count_codes (encoding, c);
    const gboolean is_chroma = !is_rgb && (c == 1 || c == 2);
    const gboolean limited = encoding->limited && c != GPU_ALPHA;

    to_codes.m[c][c] = limited ? (is_chroma ? 224 : 219) * n_codes / 256 : n_codes - 1;
    to_codes.m[c][GPU_MAX_COMPONENTS] = is_chroma ? n_codes / 2 : limited ? n_codes / 16 : 0;
  }
  return gst_gpu_affine_chain (gst_gpu_encoding_get_axes (encoding), to_codes);
}

GstGpuAffine
gst_gpu_encoding_get_decoder (const GstGpuEncoding *encoding)
{
  GstGpuAffine to_codes = GST_GPU_AFFINE_IDENTITY;

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const gboolean exists = encoding->format->components[c].depth > 0;
    const double n_codes = count_codes (encoding, c);

    to_codes.m[c][c] = exists;
    to_codes.m[c][GPU_MAX_COMPONENTS] = c == GPU_ALPHA && !exists ? n_codes - 1 : n_codes / 2;
  }
  return gst_gpu_affine_chain (
      to_codes, gst_gpu_affine_invert (gst_gpu_encoding_get_encoder (encoding)));
}

gboolean
gst_gpu_encodings_agree (const GstVideoInfo *a, const GstVideoInfo *b)
{
  const GstGpuEncoding first = gst_gpu_encoding_of (a);
  const GstGpuEncoding second = gst_gpu_encoding_of (b);
  const GstGpuModel model = first.format->model;

  return model == second.format->model && first.limited == second.limited &&
      (model != GST_GPU_MODEL_YUV || (first.kr == second.kr && first.kb == second.kb));
}

gboolean
gst_gpu_encoding_check (const GstVideoInfo *info, GError **error)
{
  if (!GST_VIDEO_INFO_IS_YUV (info) || info->colorimetry.matrix != GST_VIDEO_COLOR_MATRIX_RGB)
    return TRUE;

  g_autofree gchar *name = gst_video_colorimetry_to_string (&info->colorimetry);
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
      "Cannot convert %s with colorimetry %s. A YUV format needs a YUV matrix.", info->finfo->name,
      GST_STR_NULL (name));
  return FALSE;
}

void
gst_gpu_unpack_colour (guint32 argb, double pixel[GPU_MAX_COMPONENTS])
{
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    pixel[c] = (argb >> (c == GPU_ALPHA ? 24 : 16 - 8 * c) & 0xff) / 255.0;
}

gboolean
gst_gpu_is_hdr (const GstVideoColorimetry *colorimetry)
{
  return colorimetry->transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
      colorimetry->transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

/* A name gives the colours of the first two pixels of two rows, and then perhaps "10le". */
#define PATTERN_LENGTH 4

gint
gst_gpu_bayer_get_depth (const GstGpuFrameInfo *info)
{
  if (strlen (info->bayer) < PATTERN_LENGTH)
    return 0;
  return CLAMP ((gint) g_ascii_strtoll (info->bayer + PATTERN_LENGTH, NULL, 10), 8, 16);
}
