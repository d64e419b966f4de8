/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "deinterlace-caps.h"

#include "base/caps.h"

/* Multiplies a rate, or a range or list of them, by @n / @d. What would overflow stays as it is. */
static void /* NOLINTNEXTLINE(misc-no-recursion) */
scale_rate (const GValue *rate, gint n, gint d, GValue *scaled)
{
  if (GST_VALUE_HOLDS_LIST (rate)) {
    g_value_init (scaled, GST_TYPE_LIST);
    for (guint i = 0; i < gst_value_list_get_size (rate); i++) {
      GValue item = G_VALUE_INIT;

      scale_rate (gst_value_list_get_value (rate, i), n, d, &item);
      gst_value_list_append_and_take_value (scaled, &item);
    }
    return;
  }

  gst_value_init_and_copy (scaled, rate);
  if (GST_VALUE_HOLDS_FRACTION_RANGE (rate)) {
    g_auto (GValue) least = G_VALUE_INIT, most = G_VALUE_INIT;

    scale_rate (gst_value_get_fraction_range_min (rate), n, d, &least);
    scale_rate (gst_value_get_fraction_range_max (rate), n, d, &most);
    if (gst_value_compare (&least, &most) == GST_VALUE_LESS_THAN)
      gst_value_set_fraction_range (scaled, &least, &most);
  } else if (GST_VALUE_HOLDS_FRACTION (rate) &&
      gst_util_fraction_multiply (gst_value_get_fraction_numerator (rate),
          gst_value_get_fraction_denominator (rate), n, d, &n, &d)) {
    gst_value_set_fraction (scaled, n, d);
  }
}

static gboolean
allows_mode (const GstStructure *structure, const gchar *mode)
{
  g_autoptr (GstStructure) wanted =
      gst_structure_new ("video/x-raw", "interlace-mode", G_TYPE_STRING, mode, NULL);

  return gst_structure_can_intersect (structure, wanted);
}

/* Adds @structure to @caps with this interlace @mode, and with its rate multiplied by @n / @d. */
static GstCaps *
merge_as (GstCaps *caps, const GstStructure *structure, const gchar *mode, gint n, gint d)
{
  const GValue *rate = gst_structure_get_value (structure, "framerate");
  GstStructure *changed = gst_structure_copy (structure);
  GValue scaled = G_VALUE_INIT;

  gst_structure_set (changed, "interlace-mode", G_TYPE_STRING, mode, NULL);
  gst_structure_remove_field (changed, "field-order");
  if (rate) {
    scale_rate (rate, n, d, &scaled);
    gst_structure_take_value (changed, "framerate", &scaled);
  }
  return gst_caps_merge_structure (caps, changed);
}

/* Adds to @caps what the other pad can have, if the pad on this @side has @structure and there is
 * deinterlacing between the two. The double rate comes first. */
static GstCaps *
merge_deinterlaced (GstCaps *caps, const GstStructure *structure, GstPadDirection side,
    DeinterlaceMode mode, DeinterlaceFields fields)
{
  static const gchar *const inputs[] = { "interleaved", "mixed", "alternate", "progressive" };
  const gsize n_inputs = G_N_ELEMENTS (inputs) - (mode != MODE_INTERLACED);
  const gint most = fields == FIELDS_ALL || fields == FIELDS_AUTO ? 2 : 1;

  for (gint factor = most; factor >= (fields == FIELDS_ALL ? 2 : 1); factor--) {
    for (gsize i = 0; i < n_inputs; i++) {
      if (side == GST_PAD_SINK && allows_mode (structure, inputs[i]))
        caps = merge_as (caps, structure, "progressive", factor, 1);
      else if (side == GST_PAD_SRC && allows_mode (structure, "progressive"))
        caps = merge_as (caps, structure, inputs[i], 1, factor);
    }
  }
  return caps;
}

GstCaps *
gst_gpu_caps_deinterlace (
    GstCaps *caps, GstPadDirection side, DeinterlaceMode mode, DeinterlaceFields fields)
{
  if (mode == MODE_DISABLED || gst_caps_is_any (caps))
    return gst_caps_ref (caps);

  g_autoptr (GstCaps) other = gst_caps_new_empty ();
  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GstStructure *structure = gst_caps_get_structure (caps, i);

    /* Complete caps that name no interlace mode are progressive, and a Bayer mosaic always is. */
    const gboolean is_plain = !gst_structure_has_name (structure, "video/x-raw") ||
        (side == GST_PAD_SINK && gst_caps_is_fixed (caps) &&
            !gst_structure_has_field (structure, "interlace-mode"));

    if (mode != MODE_INTERLACED && is_plain)
      other = gst_caps_merge_structure (other, gst_structure_copy (structure));
    else if (mode != MODE_INTERLACED && allows_mode (structure, "progressive"))
      other = merge_as (other, structure, "progressive", 1, 1);
    if (mode == MODE_INTERLACED || !is_plain)
      other = merge_deinterlaced (other, structure, side, mode, fields);
  }
  return gst_gpu_caps_move (other, GST_GPU_CAPS_GPU, NULL);
}
