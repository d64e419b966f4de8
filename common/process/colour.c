/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The colour stage: one affine map for matrix, range and depth, as ITU-T H.273 defines them. */
#include <math.h>

#include "process/draft.h"

/* What codes mean: code = zero + unit * value, for luma and RGB from 0 to 1, and for chroma from
 * -0.5 to 0.5. */
typedef struct {
  GstGpuModel model;
  gboolean limited;
  double kr, kb;
  double zero[GPU_MAX_COMPONENTS], unit[GPU_MAX_COMPONENTS];
} Encoding;

static Encoding
get_encoding (const GstVideoInfo *info)
{
  const GstGpuFormat *format = gst_gpu_format_find (info->finfo->name);
  const GstVideoColorimetry *colorimetry = &info->colorimetry;
  Encoding encoding = {
    .model = format->model,
    .limited = colorimetry->range == GST_VIDEO_COLOR_RANGE_UNKNOWN
        ? format->model == GST_GPU_MODEL_YUV
        : colorimetry->range == GST_VIDEO_COLOR_RANGE_16_235,
  };

  if (!gst_video_color_matrix_get_Kr_Kb (colorimetry->matrix, &encoding.kr, &encoding.kb))
    gst_video_color_matrix_get_Kr_Kb (
        info->height > 576 ? GST_VIDEO_COLOR_MATRIX_BT709 : GST_VIDEO_COLOR_MATRIX_BT601,
        &encoding.kr, &encoding.kb);

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const double n_codes = 1 << format->components[c].depth;
    const gboolean is_chroma = format->model == GST_GPU_MODEL_YUV && (c == 1 || c == 2);

    encoding.zero[c] = is_chroma ? n_codes / 2 : 0;
    encoding.unit[c] = n_codes - 1;
    if (encoding.limited && c != GPU_ALPHA) {
      encoding.zero[c] = (is_chroma ? 128 : 16) * n_codes / 256;
      encoding.unit[c] = (is_chroma ? 224 : 219) * n_codes / 256;
    }
  }
  return encoding;
}

static void
to_rgb (const Encoding *e, double v[3])
{
  const double y = v[0];
  const double r = y + 2 * (1 - e->kr) * v[2];
  const double b = y + 2 * (1 - e->kb) * v[1];

  v[0] = r;
  v[1] = (y - e->kr * r - e->kb * b) / (1 - e->kr - e->kb);
  v[2] = b;
}

static void
from_rgb (const Encoding *e, double v[3])
{
  const double r = v[0];
  const double b = v[2];
  const double y = e->kr * r + (1 - e->kr - e->kb) * v[1] + e->kb * b;

  v[0] = y;
  v[1] = (b - y) / (2 * (1 - e->kb));
  v[2] = (r - y) / (2 * (1 - e->kr));
}

/* From values in the model of @in to codes of @out. */
static void
encode (const Encoding *in, const Encoding *out, double v[GPU_MAX_COMPONENTS])
{
  /* The grey of a YUV picture is its luma, whatever the matrix. */
  const gboolean keep_luma = in->model == GST_GPU_MODEL_YUV && out->model == GST_GPU_MODEL_GREY;

  if (in->model != GST_GPU_MODEL_RGB && !keep_luma)
    to_rgb (in, v);
  if (out->model != GST_GPU_MODEL_RGB && !keep_luma)
    from_rgb (out, v);
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    v[c] = out->zero[c] + out->unit[c] * v[c];
}

/* Converts the pixel whose centred samples are all zero, except that of component @raised is one.
 */
static void
convert_probe (const GstGpuDraft *draft, int raised, double v[GPU_MAX_COMPONENTS])
{
  const Encoding in = get_encoding (&draft->in.info->video);
  const Encoding out = get_encoding (&draft->out.info->video);

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const int depth = draft->in.format->components[c].depth;

    if (depth > 0)
      v[c] = ((1 << (depth - 1)) + (c == raised) - in.zero[c]) / in.unit[c];
    else
      v[c] = c == GPU_ALPHA;
  }
  encode (&in, &out, v);
}

void
gst_gpu_stage_colour (GstGpuDraft *draft)
{
  double base[GPU_MAX_COMPONENTS];

  convert_probe (draft, -1, base);
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    double raised[GPU_MAX_COMPONENTS];

    convert_probe (draft, k, raised);
    for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
      /* Exact zeros tell the passes which inputs an output does not need. */
      const double slope = raised[c] - base[c];
      draft->matrix[c][k] = fabs (slope) < 1e-9 ? 0 : slope;
    }
    draft->matrix[k][GPU_MAX_COMPONENTS] = base[k];
  }

  const Encoding out = get_encoding (&draft->out.info->video);
  const guint32 argb = draft->request->settings.border_color;
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    draft->border[c] = (argb >> (c == GPU_ALPHA ? 24 : 16 - 8 * c) & 0xff) / 255.0;
  encode (&(Encoding){ .model = GST_GPU_MODEL_RGB }, &out, draft->border);
}

gboolean
gst_gpu_colour_is_same (const GstVideoInfo *a, const GstVideoInfo *b)
{
  const Encoding first = get_encoding (a);
  const Encoding second = get_encoding (b);

  return first.model == second.model && first.limited == second.limited &&
      (first.model != GST_GPU_MODEL_YUV || (first.kr == second.kr && first.kb == second.kb));
}

static gboolean
is_hdr (GstVideoTransferFunction transfer)
{
  return transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

static gboolean
is_rgb_in_yuv (const GstVideoInfo *info)
{
  return GST_VIDEO_INFO_IS_YUV (info) && info->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_RGB;
}

gboolean
gst_gpu_colour_check (const GstVideoInfo *in, const GstVideoInfo *out, GError **error)
{
  const GstVideoTransferFunction from = in->colorimetry.transfer;
  const GstVideoTransferFunction to = out->colorimetry.transfer;
  const gchar *problem = NULL;

  if (is_rgb_in_yuv (in) || is_rgb_in_yuv (out))
    problem = "A YUV format needs a YUV matrix.";
  else if (from != to && (is_hdr (from) || is_hdr (to)) && to != GST_VIDEO_TRANSFER_UNKNOWN)
    problem = "That takes tone mapping. Leave the output's colorimetry open.";
  if (!problem)
    return TRUE;

  g_autofree gchar *in_name = gst_video_colorimetry_to_string (&in->colorimetry);
  g_autofree gchar *out_name = gst_video_colorimetry_to_string (&out->colorimetry);
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
      "Cannot convert %s with colorimetry %s to %s with %s. %s", in->finfo->name,
      GST_STR_NULL (in_name), out->finfo->name, GST_STR_NULL (out_name), problem);
  return FALSE;
}
