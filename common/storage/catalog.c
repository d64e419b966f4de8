/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/catalog.h"

GstGpuSection *
gst_gpu_catalog_add_section (
    GstGpuCatalog *catalog, const GstCaps *caps, GstGpuPacking packing, GError **error)
{
  GstGpuSection section = { NULL };

  if (!gst_gpu_frame_info_from_caps (&section.info, caps, error))
    return NULL;

  section.caps = gst_caps_copy (caps);
  gst_caps_set_features (section.caps, 0, NULL);
  if (section.info.layout.format &&
      !gst_structure_has_field (gst_caps_get_structure (caps, 0), "framerate"))
    gst_caps_set_simple (section.caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
  section.layout = packing == GST_GPU_PACKING_TIGHT ? gst_gpu_layout_tighten (&section.info.layout)
                                                    : section.info.layout;
  g_array_append_val (catalog->sections, section);
  return &g_array_index (catalog->sections, GstGpuSection, catalog->sections->len - 1);
}

gsize
gst_gpu_section_get_stored_width (const GstGpuSection *section, guint component)
{
  return GST_VIDEO_SUB_SCALE (
      component > 0 ? section->planar.sub_x : 0, (gint) section->layout.width);
}

gsize
gst_gpu_section_get_stored_height (const GstGpuSection *section, guint component)
{
  return GST_VIDEO_SUB_SCALE (
      component > 0 ? section->planar.sub_y : 0, (gint) section->layout.height);
}

gsize
gst_gpu_section_get_stored_size (const GstGpuSection *section)
{
  gsize n_samples = 0;

  if (section->planar.depth == 0)
    return section->layout.size;
  for (guint c = 0; c < section->layout.format->n_components; c++)
    n_samples += gst_gpu_section_get_stored_width (section, c) *
        gst_gpu_section_get_stored_height (section, c);
  return section->planar.depth > 8 ? 2 * n_samples : n_samples;
}

GstGpuEntry
gst_gpu_catalog_make_entry (const GstGpuCatalog *catalog, guint64 number, guint64 offset)
{
  GstGpuEntry entry = { .offset = offset,
    .pts = number == 0 ? 0 : GST_CLOCK_TIME_NONE,
    .duration = GST_CLOCK_TIME_NONE,
    .section = catalog->sections->len - 1 };
  const GstCaps *caps = g_array_index (catalog->sections, GstGpuSection, entry.section).caps;
  gint n, d;

  if (gst_structure_get_fraction (gst_caps_get_structure (caps, 0), "framerate", &n, &d) && n > 0) {
    entry.pts = gst_util_uint64_scale (number, GST_SECOND * d, n);
    entry.duration = gst_util_uint64_scale (number + 1, GST_SECOND * d, n) - entry.pts;
  }
  return entry;
}

GstGpuEntry
gst_gpu_catalog_get (const GstGpuCatalog *catalog, guint64 number)
{
  return catalog->pitch ? gst_gpu_catalog_make_entry (catalog, number, number * catalog->pitch)
                        : g_array_index (catalog->entries, GstGpuEntry, number);
}

static gboolean
is_over (const GstGpuCatalog *catalog, guint64 number, GstClockTime time)
{
  const GstGpuEntry entry = gst_gpu_catalog_get (catalog, number);
  const GstClockTime next = number + 1 < catalog->n_frames
      ? gst_gpu_catalog_get (catalog, number + 1).pts
      : GST_CLOCK_TIME_NONE;

  return entry.pts < time &&
      (next <= time ||
          (GST_CLOCK_TIME_IS_VALID (entry.duration) && entry.duration <= time - entry.pts));
}

guint64
gst_gpu_catalog_find (const GstGpuCatalog *catalog, GstClockTime time)
{
  guint64 low = 0, high = catalog->n_frames;

  while (catalog->is_unordered && low < high &&
      (is_over (catalog, low, time) ||
          (time > 0 && !GST_CLOCK_TIME_IS_VALID (gst_gpu_catalog_get (catalog, low).pts))))
    low++;

  while (!catalog->is_unordered && low < high) {
    const guint64 middle = low + (high - low) / 2;

    if (is_over (catalog, middle, time))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

GstClockTime
gst_gpu_catalog_get_end (const GstGpuCatalog *catalog)
{
  if (catalog->n_frames == 0)
    return 0;

  const GstGpuEntry last = gst_gpu_catalog_get (catalog, catalog->n_frames - 1);
  return last.pts +
      (GST_CLOCK_TIME_IS_VALID (last.pts) && GST_CLOCK_TIME_IS_VALID (last.duration) ? last.duration
                                                                                     : 0);
}

static void
clear_section (gpointer section)
{
  gst_caps_unref (((GstGpuSection *) section)->caps);
}

GstGpuCatalog *
gst_gpu_catalog_new (void)
{
  GstGpuCatalog *catalog = g_new0 (GstGpuCatalog, 1);

  catalog->sections = g_array_new (FALSE, FALSE, sizeof (GstGpuSection));
  catalog->entries = g_array_new (FALSE, FALSE, sizeof (GstGpuEntry));
  g_array_set_clear_func (catalog->sections, clear_section);
  return catalog;
}

void
gst_gpu_catalog_free (GstGpuCatalog *catalog)
{
  g_array_unref (catalog->sections);
  g_array_unref (catalog->entries);
  g_free (catalog->warning);
  g_free (catalog);
}
