/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/catalog.h"

#include <glib/gstdio.h>

#include "storage/index.h"
#include "storage/y4m.h"

#define CUT_SHORT "The last frame is incomplete, and is left out."
#define RAW_ADVICE \
  " If it holds raw frames that all have one format, give that with caps=, and set packing and " \
  "alignment as they were written; FFmpeg's need packing=tight. A compressed file needs filesrc " \
  "! " \
  "decodebin ! gpuupload."

GstGpuTake *
gst_gpu_catalog_add_take (
    GstGpuCatalog *catalog, const GstCaps *caps, GstGpuPacking packing, GError **error)
{
  GstGpuTake take = { NULL };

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

gsize
gst_gpu_take_get_stored_size (const GstGpuTake *take)
{
  return take->planar.depth > 0 ? gst_gpu_y4m_get_planar_size (take) : take->layout.size;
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
    const gsize size =
        gst_gpu_take_get_stored_size (&g_array_index (catalog->takes, GstGpuTake, entry->take));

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

static guint64
get_file_size (const GstGpuStore *store)
{
  GStatBuf status = { 0 };

  fstat (store->fd, &status);
  return status.st_size;
}

/* Whether the file goes on for longer than the frames that a killed recording had on their way. */
static gboolean
has_surplus (const GstGpuCatalog *catalog, guint64 file_size)
{
  if (catalog->n_frames == 0)
    return FALSE;

  const GstGpuEntry last = gst_gpu_catalog_get (catalog, catalog->n_frames - 1);
  const guint64 pitch = MAX (g_array_index (catalog->takes, GstGpuTake, last.take).layout.size,
      last.offset / MAX (catalog->n_frames - 1, 1));
  return (file_size - last.offset) / pitch > GST_GPU_STORE_MAX_DEPTH + 1;
}

static gboolean
load_recording (GstGpuCatalog *catalog, const GstGpuStore *store, GError **error)
{
  g_autofree gchar *index = gst_gpu_index_get_path (store->path);

  /* A recording can be killed before it has an index. */
  if (!g_file_test (index, G_FILE_TEST_EXISTS))
    return get_file_size (store) == 0 ||
        gst_gpu_catalog_refuse (error, "It has no index, and is not Y4M.");
  if (!gst_gpu_index_load (catalog, index, store->fd, error))
    return FALSE;

  /* The size is taken after the index, because a recording may still be growing. */
  const guint64 file_size = get_file_size (store);
  if (!check_entries (catalog, file_size, error))
    return FALSE;
  if (!catalog->warning && catalog->n_frames == 0 && file_size > 0)
    catalog->warning = g_strdup ("The file is not empty, but its index lists no frames.");
  if (!catalog->warning && !catalog->is_checked && has_surplus (catalog, file_size))
    catalog->warning = g_strdup ("The file holds many more frames than its index lists. The index "
                                 "may be left over from an earlier file of that name.");
  return TRUE;
}

/* Y4M describes itself, so an index beside it is left over from an earlier file. */
static gboolean
load (GstGpuCatalog *catalog, const GstGpuStore *store, const GstGpuRawFormat *raw, gboolean is_y4m,
    GError **error)
{
  const guint64 file_size = get_file_size (store);

  if (is_y4m && raw->caps)
    return gst_gpu_catalog_refuse (
        error, "It is Y4M, whose headers would be taken for pixels. Leave caps unset.");
  if (is_y4m)
    return gst_gpu_y4m_load (catalog, store->fd, file_size, error) &&
        check_entries (catalog, file_size, error);
  return raw->caps ? load_raw (catalog, raw, file_size, error)
                   : load_recording (catalog, store, error);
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
  const gboolean is_y4m = gst_gpu_y4m_is_one (store->fd);

  catalog->takes = g_array_new (FALSE, FALSE, sizeof (GstGpuTake));
  catalog->entries = g_array_new (FALSE, FALSE, sizeof (GstGpuEntry));
  g_array_set_clear_func (catalog->takes, clear_take);

  if (load (catalog, store, raw, is_y4m, &cause))
    return g_steal_pointer (&catalog);

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_READ, "Cannot play %s. %s%s", name,
      cause ? cause->message : "", raw->caps || is_y4m ? "" : RAW_ADVICE);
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
