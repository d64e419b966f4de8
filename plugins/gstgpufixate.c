/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpufixate.h"

#include <math.h>

#include "process/formats/encoding.h"

#define PAR "pixel-aspect-ratio"

/* What describes an HDR picture, and so goes when that is tone-mapped. */
static const gchar *const hdr_fields[] = { "mastering-display-info", "content-light-level" };

static GstCaps *
add_widened (GstCaps *wide, const GstCaps *caps, const gchar *media_type)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    GstStructure *structure = gst_structure_copy (gst_caps_get_structure (caps, i));

    gst_structure_set_name (structure, media_type);
    gst_structure_remove_fields (
        structure, "format", "colorimetry", "chroma-site", PAR, hdr_fields[0], hdr_fields[1], NULL);
    gst_structure_set (structure, "width", GST_TYPE_INT_RANGE, 1, GST_GPU_MAX_SIDE, "height",
        GST_TYPE_INT_RANGE, 1, GST_GPU_MAX_SIDE, NULL);
    wide = gst_caps_merge_structure_full (
        wide, structure, gst_caps_features_copy (gst_caps_get_features (caps, i)));
  }
  return wide;
}

GstCaps *
gst_gpu_caps_widen (const GstCaps *caps, GstPadDirection side)
{
  GstCaps *wide = gst_caps_copy (caps);

  for (guint i = gst_caps_get_size (wide); i-- > 0;) {
    if (gst_structure_has_name (gst_caps_get_structure (wide, i), "video/x-bayer"))
      gst_caps_remove_structure (wide, i);
  }
  wide = add_widened (wide, caps, "video/x-raw");
  return side == GST_PAD_SRC ? add_widened (wide, caps, "video/x-bayer") : wide;
}

/* Losing a quality costs @loss; gaining one only wastes a little. */
static guint
cost_of_change (gint from, gint to, guint loss)
{
  return to < from ? loss + (from - to) : MIN (to - from, 2);
}

static guint
cost_of_format (const GstGpuFormat *in, const GstGpuFormat *out)
{
  const GpuComponent *from = in->components;
  const GpuComponent *to = out->components;

  return (in != out) + 3 * (in->model != out->model) +
      cost_of_change (from[1].depth > 0, to[1].depth > 0, 512) +
      cost_of_change (from[GPU_ALPHA].depth, to[GPU_ALPHA].depth, 128) +
      cost_of_change (from[0].depth, to[0].depth, 64) +
      cost_of_change (-from[1].sub_x - from[1].sub_y, -to[1].sub_x - to[1].sub_y, 32);
}

/* Fixes the format, and returns its cost. */
static guint
fixate_format (GstStructure *structure, const GstGpuFormat *from)
{
  const GValue *formats = gst_structure_get_value (structure, "format");
  const gboolean is_list = formats && GST_VALUE_HOLDS_LIST (formats);
  const guint n_formats = is_list ? gst_value_list_get_size (formats) : formats != NULL;
  const GstGpuFormat *best = from;
  guint lowest = formats ? G_MAXUINT16 : 0;

  for (guint i = 0; i < n_formats; i++) {
    const GValue *name = is_list ? gst_value_list_get_value (formats, i) : formats;
    const GstGpuFormat *format =
        G_VALUE_HOLDS_STRING (name) ? gst_gpu_format_find (g_value_get_string (name)) : NULL;

    if (format && cost_of_format (from, format) < lowest) {
      best = format;
      lowest = cost_of_format (from, format);
    }
  }
  gst_structure_set (structure, "format", G_TYPE_STRING, best->name, NULL);
  return lowest;
}

static gint
fixate_side (GstStructure *structure, const gchar *field, double ideal)
{
  gint side = (gint) lround (CLAMP (ideal, 1, GST_GPU_MAX_SIDE));

  gst_structure_fixate_field_nearest_int (structure, field, side);
  gst_structure_get_int (structure, field, &side);
  return side;
}

/* The allowed value that is nearest to @ideal, without fixing it. */
static gint
try_side (const GstStructure *structure, const gchar *field, double ideal)
{
  g_autoptr (GstStructure) scratch = gst_structure_copy (structure);

  return fixate_side (scratch, field, ideal);
}

/* Sets the pixel aspect ratio to the allowed one nearest to @n / @d. */
static void
fixate_par (GstStructure *structure, gint n, gint d)
{
  if (gst_structure_has_field (structure, PAR))
    gst_structure_fixate_field_nearest_fraction (structure, PAR, n, d);
  else
    gst_structure_set (structure, PAR, GST_TYPE_FRACTION, n, d, NULL);
}

/* Keeps the pixels' shape and the picture's height where it can, and the picture's shape by
 * whatever is left open. Returns whether the size changed. */
static gboolean
fixate_size (GstStructure *structure, const GstVideoInfo *in)
{
  g_autoptr (GstStructure) scratch = gst_structure_copy (structure);
  gint par_n = MAX (in->par_n, 1);
  gint par_d = in->par_n > 0 ? in->par_d : 1;
  const double aspect = (double) in->width / in->height * par_n / par_d;
  gint exact_n = par_n, exact_d = par_d;

  fixate_par (scratch, par_n, par_d);
  gst_structure_get_fraction (scratch, PAR, &par_n, &par_d);

  const double shape = aspect * par_d / MAX (par_n, 1); /* width over height, in those pixels */
  gint height = try_side (structure, "height", in->height);
  const gint width = fixate_side (structure, "width", height * shape);
  height =
      fixate_side (structure, "height", fabs (width - height * shape) < 1 ? height : width / shape);

  const gboolean is_rounding =
      fabs (width - height * shape) < 1 || fabs (height - width / shape) < 1;
  if (!is_rounding &&
      gst_util_fraction_multiply (
          exact_n, exact_d, in->width * height, in->height * width, &exact_n, &exact_d))
    fixate_par (structure, exact_n, exact_d);
  else
    fixate_par (structure, par_n, par_d);

  return width != in->width || height != in->height;
}

/* Takes over @wanted. A field that nobody mentions is set only if its default would be wrong. */
static void
fixate_label (GstStructure *structure, const GstStructure *in, const gchar *field, gchar *wanted,
    gboolean is_default)
{
  if (wanted && gst_structure_has_field (structure, field))
    gst_structure_fixate_field_string (structure, field, wanted);
  else if (wanted && (!is_default || gst_structure_has_field (in, field)))
    gst_structure_set (structure, field, G_TYPE_STRING, wanted, NULL);
  g_free (wanted);
}

/* The transfer and primaries stay those of @in, unless 8 bits would be too few for its HDR. */
static void
choose_light (GstVideoColorimetry *colorimetry, const GstVideoInfo *in, const GstVideoInfo *plain)
{
  const gboolean loses_depth = GST_VIDEO_INFO_COMP_DEPTH (plain, 0) <= 8 &&
      (GST_VIDEO_INFO_COMP_DEPTH (in, 0) > 8 ||
          GST_VIDEO_INFO_IS_YUV (in) != GST_VIDEO_INFO_IS_YUV (plain));

  if (gst_gpu_is_hdr (&in->colorimetry) && loses_depth) {
    gst_video_colorimetry_from_string (colorimetry,
        GST_VIDEO_INFO_IS_RGB (plain) ? GST_VIDEO_COLORIMETRY_SRGB : GST_VIDEO_COLORIMETRY_BT709);
    if (GST_VIDEO_INFO_IS_GRAY (plain))
      colorimetry->range = plain->colorimetry.range;
  } else {
    colorimetry->transfer = in->colorimetry.transfer;
    colorimetry->primaries = in->colorimetry.primaries;
  }
}

static void
keep_hdr_fields (GstCaps *caps, const GstStructure *in_structure, const GstVideoInfo *in)
{
  GstVideoInfo out;

  if (!gst_video_info_from_caps (&out, caps) ||
      (gst_gpu_is_hdr (&in->colorimetry) && out.colorimetry.transfer != in->colorimetry.transfer))
    return;

  for (gsize i = 0; i < G_N_ELEMENTS (hdr_fields); i++) {
    const GValue *value = gst_structure_get_value (in_structure, hdr_fields[i]);

    if (value && !gst_structure_has_field (gst_caps_get_structure (caps, 0), hdr_fields[i]))
      gst_caps_set_value (caps, hdr_fields[i], value);
  }
}

static void
fixate_colour (GstStructure *structure, const GstStructure *in_structure, const GstVideoInfo *in)
{
  g_autoptr (GstCaps) bare = gst_caps_new_full (gst_structure_copy (structure), NULL);
  GstVideoInfo plain;

  gst_structure_remove_fields (
      gst_caps_get_structure (bare, 0), "colorimetry", "chroma-site", NULL);
  bare = gst_caps_fixate (bare);
  if (!gst_video_info_from_caps (&plain, bare))
    return;

  const GstGpuFormat *from = gst_gpu_format_find (in->finfo->name);
  const GstGpuFormat *to = gst_gpu_format_find (plain.finfo->name);
  GstVideoColorimetry colorimetry = from->model == to->model ? in->colorimetry : plain.colorimetry;

  choose_light (&colorimetry, in, &plain);
  fixate_label (structure, in_structure, "colorimetry",
      gst_video_colorimetry_to_string (&colorimetry),
      memcmp (&colorimetry, &plain.colorimetry, sizeof colorimetry) == 0);

  if (from->components[1].sub_x > 0 && to->components[1].sub_x > 0)
    fixate_label (structure, in_structure, "chroma-site",
        gst_video_chroma_site_to_string (in->chroma_site), in->chroma_site == plain.chroma_site);
}

/* The format that would lose nothing of the input. */
static const GstGpuFormat *
get_ideal_format (const GstGpuFrameInfo *info)
{
  const gint depth = gst_gpu_bayer_get_depth (info);

  if (depth == 10 || depth == 12)
    return gst_gpu_format_find (depth == 10 ? "GBR_10LE" : "GBR_12LE");
  return gst_gpu_format_find (depth > 12 ? "GBR_16LE" : info->video.finfo->name);
}

GstCaps *
gst_gpu_caps_fixate (const GstCaps *in_caps, const GstGpuFrameInfo *info,
    const GstGpuFraming *framing, GstCaps *allowed)
{
  const GstStructure *in_structure = gst_caps_get_structure (in_caps, 0);
  g_autoptr (GstCaps) best = NULL;
  guint lowest = G_MAXUINT;
  GstVideoInfo in = info->video;

  gst_gpu_framing_apply (framing, &in);
  if (in.width == info->video.width && in.height == info->video.height &&
      in.par_n == info->video.par_n && gst_caps_is_subset (in_caps, allowed)) {
    gst_caps_unref (allowed);
    return gst_caps_copy (in_caps);
  }
  if (gst_caps_is_empty (allowed))
    return allowed;

  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    g_autoptr (GstCaps) candidate = gst_caps_copy_nth (allowed, i);
    GstStructure *structure = gst_caps_get_structure (candidate, 0);
    const guint cost =
        2 * fixate_format (structure, get_ideal_format (info)) + fixate_size (structure, &in);

    if (cost < lowest) {
      gst_caps_replace (&best, candidate);
      lowest = cost;
    }
  }
  gst_caps_unref (allowed);

  fixate_colour (gst_caps_get_structure (best, 0), in_structure, &in);
  best = gst_caps_fixate (best);
  keep_hdr_fields (best, in_structure, &in);
  return g_steal_pointer (&best);
}
