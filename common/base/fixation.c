/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <math.h>

#include "base/fields.h"
#include "base/fixation.h"
#include "process/formats/encoding.h"
#include "process/formats/format.h"

gboolean
gst_gpu_colorimetry_is_understood (const GstCaps *caps, const GstVideoInfo *info)
{
  GstVideoInfo stock;

  return !gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw") ||
      (gst_video_info_from_caps (&stock, caps) &&
          memcmp (&stock.colorimetry, &info->colorimetry, sizeof stock.colorimetry) == 0);
}

/* Entry @index of @caps, with only the fields that say how pixels are encoded. */
static GstCaps *
get_encodings (const GstCaps *caps, guint index)
{
  static const gchar *const fields[] = { "format", "colorimetry" };
  GstCaps *part = gst_caps_copy_nth (caps, index);

  gst_structure_remove_all_fields (gst_caps_get_structure (part, 0));
  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++) {
    const GValue *value = gst_structure_get_value (gst_caps_get_structure (caps, index), fields[i]);

    if (value)
      gst_caps_set_value (part, fields[i], value);
  }
  return part;
}

/* A converter lists first what it can pass on unchanged, and then a superset of that. */
GstCaps *
gst_gpu_colorimetry_bypass_converters (GstCaps *allowed)
{
  g_autoptr (GstCaps) all = allowed;
  g_autoptr (GstCaps) direct = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (all); i++) {
    g_autoptr (GstCaps) next = get_encodings (all, i);

    if (i > 0 && gst_caps_is_subset (direct, next) && !gst_caps_is_subset (next, direct))
      return gst_caps_intersect_full (all, direct, GST_CAPS_INTERSECT_FIRST);
    direct = gst_caps_merge (direct, g_steal_pointer (&next));
  }
  return g_steal_pointer (&all);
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

/* Scores a colorimetry by how far it is from the wanted one. One that is meant for the other kind
 * of format (RGB or YUV) is worst. Next comes one that changes the look of the picture, and last
 * one that changes only its codes. */
static guint
distance (const GstVideoColorimetry *a, const GstVideoColorimetry *b)
{
  const gboolean is_rgb = a->matrix == GST_VIDEO_COLOR_MATRIX_RGB;

  return 64 * (is_rgb != (b->matrix == GST_VIDEO_COLOR_MATRIX_RGB)) +
      32 * (gst_gpu_is_hdr (a) != gst_gpu_is_hdr (b)) + 16 * (is_rgb && a->range != b->range) +
      8 * !gst_video_color_primaries_is_equivalent (a->primaries, b->primaries) +
      4 * !gst_video_transfer_function_is_equivalent (a->transfer, 8, b->transfer, 8) +
      2 * (a->matrix != b->matrix) + (a->range != b->range);
}

/* The name in @list that is nearest to @wanted, or NULL if it holds no colorimetry. */
static gchar *
find_nearest (const GValue *list, const GstVideoColorimetry *wanted)
{
  const gchar *best = NULL;
  guint lowest = G_MAXUINT;

  for (guint i = 0; i < gst_value_list_get_size (list); i++) {
    const GValue *item = gst_value_list_get_value (list, i);
    const gchar *name = G_VALUE_HOLDS_STRING (item) ? g_value_get_string (item) : NULL;
    GstVideoColorimetry offered;

    if (!name || !gst_video_colorimetry_from_string (&offered, name))
      continue;

    const guint cost =
        2 * distance (wanted, &offered) + (memcmp (wanted, &offered, sizeof offered) != 0);
    if (cost < lowest) {
      best = name;
      lowest = cost;
    }
  }
  return g_strdup (best);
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

void
gst_gpu_colorimetry_fixate (
    GstStructure *out, const GstStructure *in_structure, const GstVideoInfo *in)
{
  g_autoptr (GstCaps) bare = gst_caps_new_full (gst_structure_copy (out), NULL);
  const GValue *offered = gst_structure_get_value (out, "colorimetry");
  GstVideoInfo plain;

  gst_structure_remove_fields (
      gst_caps_get_structure (bare, 0), "colorimetry", "chroma-site", "interlace-mode", NULL);
  bare = gst_caps_fixate (bare);
  if (!gst_video_info_from_caps (&plain, bare))
    return;

  const GstGpuFormat *from = gst_gpu_format_find (in->finfo->name);
  const GstGpuFormat *to = gst_gpu_format_find (plain.finfo->name);
  GstVideoColorimetry colorimetry = from->model == to->model ? in->colorimetry : plain.colorimetry;

  choose_light (&colorimetry, in, &plain);
  fixate_label (out, in_structure, "colorimetry",
      offered && GST_VALUE_HOLDS_LIST (offered) ? find_nearest (offered, &colorimetry)
                                                : gst_video_colorimetry_to_string (&colorimetry),
      memcmp (&colorimetry, &plain.colorimetry, sizeof colorimetry) == 0);

  if (from->components[1].sub_x > 0 && to->components[1].sub_x > 0)
    fixate_label (out, in_structure, "chroma-site",
        gst_video_chroma_site_to_string (in->chroma_site), in->chroma_site == plain.chroma_site);
}

void
gst_gpu_colorimetry_complete (GstVideoColorimetry *in, GstVideoColorimetry *out)
{
  GstVideoColorimetry *sdr = gst_gpu_is_hdr (in) ? out : in;

  if (gst_gpu_is_hdr (in) == gst_gpu_is_hdr (out))
    return;
  if (sdr->transfer == GST_VIDEO_TRANSFER_UNKNOWN)
    sdr->transfer = sdr->matrix == GST_VIDEO_COLOR_MATRIX_RGB ? GST_VIDEO_TRANSFER_SRGB
                                                              : GST_VIDEO_TRANSFER_BT709;
  if (sdr->primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    sdr->primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
}

#define PAR "pixel-aspect-ratio"

/* This is larger than any rounding error in a length. */
#define SLACK 1e-6

/* These fields describe an HDR picture, and so are removed when it is tone-mapped. */
static const gchar *const hdr_fields[] = { "mastering-display-info", "content-light-level" };

static GstCaps *
add_widened (GstCaps *wide, const GstCaps *caps, const gchar *media_type)
{
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    GstStructure *structure = gst_structure_copy (gst_caps_get_structure (caps, i));

    gst_structure_set_name (structure, media_type);
    gst_structure_remove_fields (structure, "format", "colorimetry", "chroma-site", "field-order",
        PAR, hdr_fields[0], hdr_fields[1], NULL);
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

/* Returns @loss if the output loses a quality that the input has. Gaining one only wastes a little,
 * and so costs less. */
static guint
cost_of_change (gint from, gint to, guint loss)
{
  return to < from ? loss + (from - to) : MIN (to - from, 2);
}

/* Finer chroma on one axis does not make up for coarser chroma on the other. 4:1:1 is a last
 * resort. */
static guint
cost_of_subsampling (const GpuComponent *from, const GpuComponent *to)
{
  const gint across = to->sub_x - from->sub_x, down = to->sub_y - from->sub_y;
  const gint lost = MAX (across, 0) + MAX (down, 0) + (across > 0 && to->sub_x > 1);

  return cost_of_change (0, lost > 0 ? -lost : -across - down, 32);
}

static guint
cost_of_format (const GstGpuFormat *in, const GstGpuFormat *out)
{
  const GpuComponent *from = in->components;
  const GpuComponent *to = out->components;

  return (in != out) + 3 * (in->model != out->model) +
      cost_of_change (from[1].depth > 0, to[1].depth > 0, 512) +
      cost_of_change (from[GPU_ALPHA].depth, to[GPU_ALPHA].depth, 128) +
      cost_of_change (from[0].depth, to[0].depth, 64) + cost_of_subsampling (&from[1], &to[1]);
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

/* The multiple of @unit among the @allowed values that is nearest to @ideal, or 0 if there is none.
 * A tie goes to the larger, which needs no border. */
static gint
find_nearest_size (const GValue *allowed, double ideal, gint unit) /* NOLINT(misc-no-recursion) */
{
  gint best = 0;

  if (G_VALUE_HOLDS_INT (allowed)) {
    best = g_value_get_int (allowed) % unit == 0 ? g_value_get_int (allowed) : 0;
  } else if (GST_VALUE_HOLDS_INT_RANGE (allowed)) {
    const gint own_step = gst_value_get_int_range_step (allowed);
    const gint step = own_step / gst_util_greatest_common_divisor (own_step, unit) * unit;
    const gint least = (gst_value_get_int_range_min (allowed) + step - 1) / step;
    const gint most = gst_value_get_int_range_max (allowed) / step;

    best =
        least <= most ? (gint) CLAMP (floor (ideal / step + 0.5 + SLACK), least, most) * step : 0;
  } else if (GST_VALUE_HOLDS_LIST (allowed)) {
    for (guint i = 0; i < gst_value_list_get_size (allowed); i++) {
      const gint side = find_nearest_size (gst_value_list_get_value (allowed, i), ideal, unit);

      if (side > 0 && (best == 0 || fabs (side - ideal) < fabs (best - ideal)))
        best = side;
    }
  }
  return best;
}

/* Where downstream allows no multiple of @unit, it gets what it asks for. */
static gint
choose_side (const GstStructure *structure, const gchar *field, double ideal, gint unit)
{
  const GValue *allowed = gst_structure_get_value (structure, field);
  const gint side = find_nearest_size (allowed, ideal, unit);

  return side > 0 ? side : MAX (find_nearest_size (allowed, ideal, 1), 1);
}

typedef struct {
  gint width, height;
} Size;

/* Whether only rounding to a whole pixel, or to a pair, keeps @size from having that @shape. */
static gboolean
has_shape (Size size, double shape, Size unit)
{
  return fabs (size.width - size.height * shape) < 1 + (unit.width > 1 ? SLACK : 0) ||
      fabs (size.height - size.width / shape) < 1 + (unit.height > 1 ? SLACK : 0);
}

/* Keeps the @height if it can, and the @shape, which is width over height. */
static Size
choose_size (const GstStructure *structure, gint height, double shape, Size unit)
{
  Size size = { .height = choose_side (structure, "height", height, unit.height) };

  size.width = choose_side (structure, "width", size.height * shape, unit.width);
  if (fabs (size.width - size.height * shape) >= 1 + (unit.width > 1 ? SLACK : 0))
    size.height = choose_side (structure, "height", size.width / shape, unit.height);
  return size;
}

/* Encoders need whole chroma samples, in each field if there are two. */
static Size
get_unit (const GstStructure *structure, const GstVideoInfo *in)
{
  const GpuComponent *chroma =
      &gst_gpu_format_find (gst_structure_get_string (structure, "format"))->components[1];

  return (Size){ .width = 1 << chroma->sub_x,
    .height = (GST_VIDEO_INFO_IS_INTERLACED (in) ? 2 : 1) << chroma->sub_y };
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
 * whatever is left open. The format must be fixed. Returns whether the size changed. */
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
  Size unit = { .width = 1, .height = 1 };
  Size size = choose_size (structure, in->height, shape, unit);
  const gboolean is_scaled = size.width != in->width || size.height != in->height;

  /* An odd size is kept if the input has it. A size that is worked out here is never odd. */
  if (is_scaled) {
    unit = get_unit (structure, in);
    size = choose_size (structure, in->height, shape, unit);
  }
  gst_structure_set (
      structure, "width", G_TYPE_INT, size.width, "height", G_TYPE_INT, size.height, NULL);

  if (!has_shape (size, shape, unit) &&
      gst_util_fraction_multiply (
          exact_n, exact_d, in->width * size.height, in->height * size.width, &exact_n, &exact_d))
    fixate_par (structure, exact_n, exact_d);
  else
    fixate_par (structure, par_n, par_d);
  return is_scaled;
}

static void
keep_hdr_fields (GstCaps *caps, const GstStructure *in_structure, const GstVideoInfo *in)
{
  GstGpuFrameInfo out;

  if (!gst_gpu_frame_info_from_caps (&out, caps, NULL) ||
      (gst_gpu_is_hdr (&in->colorimetry) &&
          out.video.colorimetry.transfer != in->colorimetry.transfer))
    return;

  for (gsize i = 0; i < G_N_ELEMENTS (hdr_fields); i++) {
    const GValue *value = gst_structure_get_value (in_structure, hdr_fields[i]);

    if (value && !gst_structure_has_field (gst_caps_get_structure (caps, 0), hdr_fields[i]))
      gst_caps_set_value (caps, hdr_fields[i], value);
  }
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

/* An encoder copies the colorimetry in a query to every format in its answer, where it looks like a
 * demand of its own. So this asks with nothing that gpuprocess could change. */
static GstCaps *
ask_downstream (GstPad *srcpad, const GstCaps *in_caps, GstVideoFieldOrder order)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (srcpad);
  g_autoptr (GstCaps) wide = add_widened (gst_caps_new_empty (), in_caps, "video/x-raw");

  if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN)
    gst_caps_set_simple (
        wide, "field-order", G_TYPE_STRING, gst_video_field_order_to_string (order), NULL);

  g_autoptr (GstCaps) possible = gst_caps_intersect (wide, template);
  g_autoptr (GstCaps) answer = gst_pad_peer_query_caps (srcpad, possible);
  return gst_caps_intersect_full (answer, possible, GST_CAPS_INTERSECT_FIRST);
}

GstCaps *
gst_gpu_caps_query_allowed (GstPad *srcpad, const GstCaps *in_caps, const GstGpuFrameInfo *in,
    const GstGpuFraming *framing, GError **error)
{
  const GstVideoFieldOrder order = gst_gpu_fields_get_order (&in->video, framing);
  GstCaps *allowed = ask_downstream (srcpad, in_caps, order);

  if (gst_caps_is_empty (allowed)) {
    g_autoptr (GstCaps) other = ask_downstream (srcpad, in_caps, GST_VIDEO_FIELD_ORDER_UNKNOWN);

    if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN && !gst_caps_is_empty (other))
      gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
          "Downstream does not take field-order=%s. A vertical flip or an odd crop-top swaps it.",
          gst_video_field_order_to_string (order));
  } else if (gst_gpu_is_hdr (&in->video.colorimetry)) {
    allowed = gst_gpu_colorimetry_bypass_converters (allowed);
  }
  return allowed;
}

GstCaps *
gst_gpu_caps_fixate (const GstCaps *allowed, const GstCaps *in_caps, const GstGpuFrameInfo *info,
    const GstGpuFraming *framing)
{
  const GstStructure *in_structure = gst_caps_get_structure (in_caps, 0);
  g_autoptr (GstCaps) best = NULL;
  guint lowest = G_MAXUINT;
  GstVideoInfo in = info->video;

  if (gst_caps_is_empty (allowed))
    return gst_caps_new_empty ();

  gst_gpu_framing_apply (framing, &in);
  if (in.width == info->video.width && in.height == info->video.height &&
      in.par_n == info->video.par_n && gst_caps_is_subset (in_caps, allowed) &&
      gst_gpu_colorimetry_is_understood (in_caps, &in))
    return gst_caps_copy (in_caps);

  for (guint i = 0; i < gst_caps_get_size (allowed); i++) {
    g_autoptr (GstCaps) candidate = gst_caps_copy_nth (allowed, i);
    GstStructure *structure = gst_caps_get_structure (candidate, 0);
    guint cost = 2 * fixate_format (structure, get_ideal_format (info));

    cost += fixate_size (structure, &in);
    if (cost < lowest) {
      gst_caps_replace (&best, candidate);
      lowest = cost;
    }
  }

  gst_gpu_colorimetry_fixate (gst_caps_get_structure (best, 0), in_structure, &in);
  best = gst_caps_fixate (best);
  keep_hdr_fields (best, in_structure, &in);
  return g_steal_pointer (&best);
}

static gboolean
have_same_size (const GstCaps *a, const GstCaps *b)
{
  GstVideoInfo first, second;

  return gst_video_info_from_caps (&first, a) && gst_video_info_from_caps (&second, b) &&
      first.width == second.width && first.height == second.height;
}

gboolean
gst_gpu_caps_still_serve (const GstCaps *out_caps, const GstCaps *allowed, const GstCaps *in_caps,
    const GstGpuFrameInfo *in, const GstGpuFraming *before, const GstGpuFraming *now)
{
  GstVideoInfo old_picture = in->video, picture = in->video;

  if (gst_gpu_fields_get_order (&in->video, before) != gst_gpu_fields_get_order (&in->video, now))
    return FALSE;

  gst_gpu_framing_apply (before, &old_picture);
  gst_gpu_framing_apply (now, &picture);
  if (picture.width == old_picture.width && picture.height == old_picture.height &&
      picture.par_n == old_picture.par_n && picture.par_d == old_picture.par_d)
    return TRUE;
  if (now->direction != before->direction || now->remap != before->remap)
    return FALSE;

  g_autoptr (GstCaps) chosen = gst_gpu_caps_fixate (allowed, in_caps, in, now);
  return have_same_size (chosen, out_caps);
}
