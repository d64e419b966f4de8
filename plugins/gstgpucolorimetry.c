/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpucolorimetry.h"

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

/* The worst label is one that is meant for the other kind of format. Then comes whatever changes
 * the look of the picture, and last what only changes its codes. */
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
