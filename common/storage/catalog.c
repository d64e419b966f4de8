/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/catalog.h"

#include <glib/gstdio.h>

#include "storage/index.h"
#include "storage/y4m.h"

#define CUT_SHORT "The last frame is incomplete, and is left out."

GstGpuTake *
gst_gpu_catalog_add_take (
    GstGpuCatalog *catalog, const GstCaps *caps, GstGpuPacking packing, GError **error)
{
  GstGpuTake take;

  if (!gst_gpu_frame_info_from_caps (&take.info, caps, error))
    return NULL;

  take.caps = gst_caps_copy (caps);
  gst_caps_set_features (take.caps, 0, NULL);
  if (take.info.layout.format &&
      !gst_structure_has_field (gst_caps_get_structure (caps, 0), "framerate"))
    gst_caps_set_simple (take.caps, "framerate", GST_TYPE_FRACTION, 0, 1, NULL);
  take.layout = packing == GST_GPU_PACKING_TIGHT ? gst_gpu_layout_tighten (&take.info.layout)
                                                 : take.info.layout;
  g_array_append_val (catalog->takes, take);
  return &g_array_index (catalog->takes, GstGpuTake, catalog->takes->len - 1);
}

GstGpuEntry
gst_gpu_catalog_make_entry (const GstGpuCatalog *catalog, guint64 number, guint64 offset)
{
  GstGpuEntry entry = { offset, number == 0 ? 0 : GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
    .take = catalog->takes->len - 1 };
  const GstCaps *caps = g_array_index (catalog->takes, GstGpuTake, entry.take).caps;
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

static gboolean
load_raw (GstGpuCatalog *catalog, const GstGpuRawFormat *raw, guint64 file_size, GError **error)
{
  const GstGpuTake *take = gst_gpu_catalog_add_take (catalog, raw->caps, raw->packing, error);

  if (!take)
    return FALSE;

  const guint64 size = take->layout.size;
  catalog->pitch = (size + raw->alignment - 1) / raw->alignment * raw->alignment;
  catalog->n_frames = (file_size + catalog->pitch - size) / catalog->pitch;
  if (file_size > catalog->n_frames * catalog->pitch)
    catalog->warning = g_strdup (CUT_SHORT);
  return TRUE;
}

/* Leaves out a last frame that the file holds only part of. */
static gboolean
check_entries (GstGpuCatalog *catalog, guint64 file_size, GError **error)
{
  catalog->n_frames = catalog->entries->len;
  for (guint i = 0; i < catalog->entries->len; i++) {
    const GstGpuEntry *entry = &g_array_index (catalog->entries, GstGpuEntry, i);
    const gsize size = g_array_index (catalog->takes, GstGpuTake, entry->take).layout.size;

    catalog->is_unordered |=
        !GST_CLOCK_TIME_IS_VALID (entry->pts) || (i > 0 && entry->pts < entry[-1].pts);
    if (entry->offset <= file_size && size <= file_size - entry->offset)
      continue;
    if (entry->offset > file_size || i + 1 < catalog->entries->len)
      return gst_gpu_catalog_refuse (error,
          "Its index points outside it: frame %u at byte %" G_GUINT64_FORMAT
          " of %" G_GUINT64_FORMAT ".",
          i, entry->offset, file_size);

    catalog->n_frames--;
    g_free (catalog->warning);
    catalog->warning = g_strdup (CUT_SHORT);
  }
  return TRUE;
}

static gboolean
load_listed (GstGpuCatalog *catalog, const GstGpuStore *store, guint64 file_size, GError **error)
{
  g_autofree gchar *index = gst_gpu_index_get_path (store->path);

  if (g_file_test (index, G_FILE_TEST_EXISTS))
    return gst_gpu_index_load (catalog, index, error);
  if (gst_gpu_y4m_is_one (store->fd))
    return gst_gpu_y4m_load (catalog, store->fd, file_size, error);
  /* A recording can be killed before it has an index. */
  return file_size == 0 || gst_gpu_catalog_refuse (error, "It has no index, and is not Y4M.");
}

static void
clear_take (gpointer take)
{
  gst_caps_unref (((GstGpuTake *) take)->caps);
}

GstGpuCatalog *
gst_gpu_catalog_load (const GstGpuStore *store, const GstGpuRawFormat *raw, GError **error)
{
  g_autoptr (GstGpuCatalog) catalog = g_new0 (GstGpuCatalog, 1);
  g_autofree gchar *name = g_filename_display_name (store->path);
  g_autoptr (GError) cause = NULL;
  GStatBuf status = { 0 };

  catalog->takes = g_array_new (FALSE, FALSE, sizeof (GstGpuTake));
  catalog->entries = g_array_new (FALSE, FALSE, sizeof (GstGpuEntry));
  g_array_set_clear_func (catalog->takes, clear_take);

  /* The size is taken again after the index, because a recording may still be growing. */
  fstat (store->fd, &status);
  if (raw->caps ? load_raw (catalog, raw, status.st_size, &cause)
                : load_listed (catalog, store, status.st_size, &cause) &&
              fstat (store->fd, &status) == 0 && check_entries (catalog, status.st_size, &cause))
    return g_steal_pointer (&catalog);

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_READ, "Cannot play %s. %s%s", name,
      cause ? cause->message : "",
      raw->caps ? "" : " To read its frames as they lie, give their format with caps=.");
  return NULL;
}

void
gst_gpu_catalog_free (GstGpuCatalog *catalog)
{
  g_array_unref (catalog->takes);
  g_array_unref (catalog->entries);
  g_free (catalog->warning);
  g_free (catalog);
}
