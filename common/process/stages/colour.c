/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The colour stage: transfer function, primaries and tone mapping. Matrix, range and depth belong
 * to the encodings at the two ends. */
#include <math.h>

#include "process/stages/stage.h"

/* For HDR whose caps do not say, and always for HLG. In cd/m2. */
#define USUAL_PEAK 1000

/* As a PQ signal. For a target under 20 cd/m2, BT.2390's knee can lie below black. */
#define LOWEST_KNEE 0.03f

static gboolean
transfers_differ (const GstVideoInfo *in, const GstVideoInfo *out)
{
  return out->colorimetry.transfer != GST_VIDEO_TRANSFER_UNKNOWN &&
      !gst_video_transfer_function_is_equivalent (
          in->colorimetry.transfer, 8, out->colorimetry.transfer, 8);
}

/* A change that involves HDR is made whatever the modes say. */
static gboolean
changes_range (const GstVideoInfo *in, const GstVideoInfo *out)
{
  return transfers_differ (in, out) &&
      (gst_gpu_is_hdr (&in->colorimetry) || gst_gpu_is_hdr (&out->colorimetry));
}

static gboolean
changes_transfer (const GstVideoInfo *in, const GstVideoInfo *out, const GstGpuSettings *settings)
{
  return changes_range (in, out) ||
      (settings->gamma_mode != GST_VIDEO_GAMMA_MODE_NONE && transfers_differ (in, out) &&
          in->colorimetry.transfer != GST_VIDEO_TRANSFER_UNKNOWN);
}

static gboolean
changes_primaries (const GstVideoInfo *in, const GstVideoInfo *out, const GstGpuSettings *settings)
{
  const GstVideoColorPrimaries from = in->colorimetry.primaries, to = out->colorimetry.primaries;

  return (settings->primaries_mode != GST_VIDEO_PRIMARIES_MODE_NONE || changes_range (in, out)) &&
      from != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN && to != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN &&
      !gst_video_color_primaries_is_equivalent (from, to);
}

/* The curves of ITU-T H.273, table 3. HDR is light on a display, so beside it the cameras' curves
 * give way to that of their display, ITU-R BT.1886. */
static GpuCurve
get_curve (GstVideoTransferFunction transfer, gboolean on_display)
{
  static const GpuCurve bt1886 = { GPU_CURVE_POWER, 2.4f };
  static const float gammas[] = {
    [GST_VIDEO_TRANSFER_GAMMA10] = 1,
    [GST_VIDEO_TRANSFER_GAMMA18] = 1.8f,
    [GST_VIDEO_TRANSFER_GAMMA20] = 2,
    [GST_VIDEO_TRANSFER_GAMMA22] = 2.2f,
    [GST_VIDEO_TRANSFER_GAMMA28] = 2.8f,
    [GST_VIDEO_TRANSFER_ADOBERGB] = 563 / 256.0f,
  };

  if (transfer < G_N_ELEMENTS (gammas) && gammas[transfer] > 0)
    return (GpuCurve){ GPU_CURVE_POWER, gammas[transfer] };

  switch (transfer) {
    case GST_VIDEO_TRANSFER_SMPTE2084:
      return (GpuCurve){ GPU_CURVE_PQ };
    case GST_VIDEO_TRANSFER_ARIB_STD_B67:
      return (GpuCurve){ GPU_CURVE_HLG };
    case GST_VIDEO_TRANSFER_LOG100:
      return (GpuCurve){ GPU_CURVE_LOG, 2 * G_LN10 / G_LN2 };
    case GST_VIDEO_TRANSFER_LOG316:
      return (GpuCurve){ GPU_CURVE_LOG, 2.5 * G_LN10 / G_LN2 };
    case GST_VIDEO_TRANSFER_SRGB:
      return (GpuCurve){ GPU_CURVE_POWER, 2.4f, 0.055f, 12.92f, 0.0031308f };
    case GST_VIDEO_TRANSFER_SMPTE240M:
      return on_display ? bt1886 : (GpuCurve){ GPU_CURVE_POWER, 1 / 0.45, 0.1115f, 4, 0.0228f };
    case GST_VIDEO_TRANSFER_BT2020_12:
      return on_display ? bt1886 : (GpuCurve){ GPU_CURVE_POWER, 1 / 0.45, 0.0993f, 4.5f, 0.0181f };
    default:
      return on_display ? bt1886 : (GpuCurve){ GPU_CURVE_POWER, 1 / 0.45, 0.099f, 4.5f, 0.018f };
  }
}

/* Scales the rows of @affine so that it takes @white to (1, 1, 1). */
static GstGpuAffine
normalise (GstGpuAffine affine, const double *white)
{
  double response[GPU_MAX_COMPONENTS] = { white[0], white[1], white[2] };

  gst_gpu_affine_apply (&affine, response);
  for (int i = 0; i < 9; i++)
    affine.m[i / 3][i % 3] /= response[i / 3];
  return affine;
}

/* From linear RGB to Bradford's cone responses, relative to those of the white. Going by way of
 * these adapts one white to another. */
static GstGpuAffine
to_cones (GstVideoColorPrimaries primaries)
{
  static const GstGpuAffine bradford = { {
      { 0.8951, 0.2664, -0.1614 },
      { -0.7502, 1.7135, 0.0367 },
      { 0.0389, -0.0685, 1.0296 },
      { 0, 0, 0, 1 },
  } };
  const GstVideoColorPrimariesInfo *p = gst_video_color_primaries_get_info (primaries);
  /* GStreamer's table gives zeros for the equal-energy white of SMPTE ST 428. */
  const double x = p->Wy > 0 ? p->Wx : 1 / 3.0, y = p->Wy > 0 ? p->Wy : 1 / 3.0;
  const double white[] = { x, y, 1 - x - y };
  const GstGpuAffine chromaticities = { {
      { p->Rx, p->Gx, p->Bx },
      { p->Ry, p->Gy, p->By },
      { 1 - p->Rx - p->Ry, 1 - p->Gx - p->Gy, 1 - p->Bx - p->By },
      { 0, 0, 0, 1 },
  } };
  const GstGpuAffine from_xyz = normalise (gst_gpu_affine_invert (chromaticities), white);

  return gst_gpu_affine_chain (gst_gpu_affine_invert (from_xyz), normalise (bradford, white));
}

/* In cd/m2. */
static float
get_peak (const GstGpuFrameInfo *info, guint pq_default)
{
  if (info->video.colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084)
    return (float) (info->peak > 0 ? MIN (info->peak, 10000) : pq_default);
  return gst_gpu_is_hdr (&info->video.colorimetry) ? USUAL_PEAK : GPU_SDR_WHITE;
}

/* The EETF of ITU-R BT.2390 takes the PQ signal @source to @target. With its knee, the standard's
 * Hermite spline is a plain cubic. The kernels get a polynomial through its Chebyshev points, which
 * spares them the way to PQ and back. */
static void
fit_tone_curve (GpuLight *light, float source, float target)
{
  const float knee = MAX (1.5f * target - 0.5f * source, LOWEST_KNEE);
  const float low = gpu_pq_to_stops (knee);
  const float span = MAX (gpu_pq_to_stops (source) - low, FLT_EPSILON);
  double u[GPU_TONE_TERMS], terms[GPU_TONE_TERMS];

  for (gint i = 0; i < GPU_TONE_TERMS; i++) {
    u[i] = 0.5 - 0.5 * cos (G_PI * (i + 1) / GPU_TONE_TERMS);

    const float rest =
        gpu_saturate ((source - gpu_stops_to_pq (low + span * (float) u[i])) / (source - knee));
    terms[i] = (gpu_pq_to_stops (target - (target - knee) * rest * rest * rest) - low) / u[i];
  }

  /* Newton's divided differences, which are then multiplied out. */
  for (gint k = 1; k < GPU_TONE_TERMS; k++) {
    for (gint i = GPU_TONE_TERMS - 1; i >= k; i--)
      terms[i] = (terms[i] - terms[i - 1]) / (u[i] - u[i - k]);
  }
  for (gint k = GPU_TONE_TERMS - 2; k >= 0; k--) {
    for (gint i = k; i < GPU_TONE_TERMS - 1; i++)
      terms[i] -= u[k] * terms[i + 1];
  }

  light->knee = low + log2f (GPU_PQ_PEAK);
  light->per_stop = 1 / span;
  for (gint i = 0; i < GPU_TONE_TERMS; i++)
    light->tones[i] = (float) terms[i];
}

static void
set_tone_mapping (GpuLight *light, const GstGpuGraph *graph)
{
  const float source = get_peak (graph->in, USUAL_PEAK), target = get_peak (graph->out, 10000);

  light->maps_tones = graph->settings->tone_mapping != GST_GPU_TONE_MAPPING_NONE && source > target;
  if (light->maps_tones)
    fit_tone_curve (
        light, gpu_light_to_pq (source / GPU_SDR_WHITE), gpu_light_to_pq (target / GPU_SDR_WHITE));
}

static void
emit (GstGpuGraph *graph)
{
  const GstVideoInfo *in = &graph->in->video, *out = &graph->out->video;
  const gboolean on_display = changes_range (in, out);
  const gboolean has_transfer = changes_transfer (in, out, graph->settings);
  const gboolean has_primaries = changes_primaries (in, out, graph->settings);

  if (!has_transfer && !has_primaries)
    return;

  const GstGpuAffine gamut = has_primaries
      ? gst_gpu_affine_chain (to_cones (in->colorimetry.primaries),
            gst_gpu_affine_invert (to_cones (out->colorimetry.primaries)))
      : GST_GPU_AFFINE_IDENTITY;
  GpuLight *light = &gst_gpu_graph_add (graph, GST_GPU_OP_LIGHT)->light;

  light->from = get_curve (in->colorimetry.transfer, on_display);
  light->to = has_transfer ? get_curve (out->colorimetry.transfer, on_display) : light->from;
  if (on_display)
    set_tone_mapping (light, graph);
  for (int c = 0; c < 3; c++) {
    light->gamut[c][0] = (float) gamut.m[c][0];
    light->gamut[c][1] = (float) gamut.m[c][2];
  }
}

static const GEnumValue tone_mappings[] = {
  { GST_GPU_TONE_MAPPING_NONE, "Clip what is too bright", "none" },
  { GST_GPU_TONE_MAPPING_BT2390, "Compress highlights, by ITU-R BT.2390", "bt2390" },
  { 0 },
};

static const GstGpuProperty properties[] = {
  { "gamma-mode", "Gamma mode", "Whether to convert between SDR transfer functions",
      GST_GPU_FIELD (gamma_mode, G_TYPE_ENUM), .get_type = gst_video_gamma_mode_get_type },
  { "primaries-mode", "Primaries mode", "Whether to convert between primaries",
      GST_GPU_FIELD (primaries_mode, G_TYPE_ENUM), .get_type = gst_video_primaries_mode_get_type },
  { "tone-mapping", "Tone mapping", "How HDR is fitted into a smaller range",
      GST_GPU_FIELD (tone_mapping, G_TYPE_ENUM), .enum_name = "GstGpuToneMapping",
      .values = tone_mappings },
  { NULL },
};

const GstGpuStage gst_gpu_stage_colour = { "colour", properties, emit };
