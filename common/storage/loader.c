/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/loader.h"

#include <glib/gstdio.h>

#include "storage/index.h"
#include "storage/y4m.h"

#define CUT_SHORT "The last frame is incomplete, and is left out."
#define RAW_ADVICE \
  " If it holds raw frames that all have one format, give that with caps=, and set packing and " \
  "alignment as they were written; FFmpeg's need packing=tight. A compressed file needs filesrc " \
  "! " \
  "decodebin ! gpuupload."

static gboolean
load_raw (GstGpuCatalog *catalog, const GstGpuRawFormat *raw, guint64 file_size, GError **error)
{
  const GstGpuSection *section =
      gst_gpu_catalog_add_section (catalog, raw->caps, raw->packing, error);

  if (!section)
    return FALSE;

  const guint64 size = section->layout.size;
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
    const gsize size = gst_gpu_section_get_stored_size (
        &g_array_index (catalog->sections, GstGpuSection, entry->section));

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

/* Whether the file has more unlisted bytes than a killed recording could have left, which is the
 * frames that it had in flight. */
static gboolean
has_surplus (const GstGpuCatalog *catalog, guint64 file_size)
{
  if (catalog->n_frames == 0)
    return FALSE;

  const GstGpuEntry last = gst_gpu_catalog_get (catalog, catalog->n_frames - 1);
  const guint64 pitch =
      MAX (g_array_index (catalog->sections, GstGpuSection, last.section).layout.size,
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

GstGpuCatalog *
gst_gpu_catalog_load (const GstGpuStore *store, const GstGpuRawFormat *raw, GError **error)
{
  g_autoptr (GstGpuCatalog) catalog = gst_gpu_catalog_new ();
  g_autofree gchar *name = g_filename_display_name (store->path);
  g_autoptr (GError) cause = NULL;
  const gboolean is_y4m = gst_gpu_y4m_is_one (store->fd);

  if (load (catalog, store, raw, is_y4m, &cause))
    return g_steal_pointer (&catalog);

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_READ, "Cannot play %s. %s%s", name,
      cause ? cause->message : "", raw->caps || is_y4m ? "" : RAW_ADVICE);
  return NULL;
}
