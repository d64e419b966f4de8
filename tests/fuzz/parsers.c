/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A libFuzzer target for the parser that PARSER names. Each input must give a result that is safe
 * to use whole, or else an error. */
#include <glib/gstdio.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "process/parsers/cube.h"
#include "process/parsers/npy.h"
#include "storage/index.h"
#include "storage/loader.h"
#include "storage/y4m.h"

/* Of the recording that an index describes. */
#define RECORDING_SIZE 65536

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

/* Returns whether it accepted @input. */
typedef gboolean (*Parser) (GBytes *input, GError **error);

static Parser parser;

static gboolean
parse_cube (GBytes *input, GError **error)
{
  g_autoptr (GstGpuLut) lut =
      gst_gpu_cube_parse (g_bytes_get_data (input, NULL), g_bytes_get_size (input), error);
  gsize size;

  if (!lut)
    return FALSE;

  const float *entries = g_bytes_get_data (lut->entries, &size);
  for (gsize i = 0; i < size / sizeof (float); i++)
    g_assert_true (isfinite (entries[i]));
  return TRUE;
}

static gboolean
parse_npy (GBytes *input, GError **error)
{
  g_autoptr (GstGpuArray) array = gst_gpu_npy_parse (input, error);

  if (!array)
    return FALSE;

  const gsize count = gst_gpu_array_count (array);
  g_assert_cmpuint (count * array->item_size, ==, g_bytes_get_size (array->data));
  gst_gpu_array_get (array, count - 1);
  return TRUE;
}

static void
write_file (const gchar *path, GBytes *contents)
{
  g_assert_true (g_file_set_contents_full (path, g_bytes_get_data (contents, NULL),
      (gssize) g_bytes_get_size (contents), G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* Every frame that is listed must lie in the file, and every plane in its frame. */
static gboolean
load_catalog (const gchar *path, guint64 file_size, GError **error)
{
  GstGpuStore *store = gst_gpu_store_open (path, FALSE, NULL);
  g_autoptr (GstGpuCatalog) catalog = gst_gpu_catalog_load (store, &(GstGpuRawFormat){ 0 }, error);

  gst_gpu_store_close (store);
  for (guint64 i = 0; catalog && i < catalog->n_frames; i++) {
    const GstGpuEntry entry = gst_gpu_catalog_get (catalog, i);
    const GstGpuSection *section = &g_array_index (catalog->sections, GstGpuSection, entry.section);
    const GstGpuLayout *layout = &section->layout;

    g_assert_cmpuint (entry.offset + gst_gpu_section_get_stored_size (section), <=, file_size);
    if (catalog->needs_repacking) {
      g_autofree guint8 *stored = g_malloc0 (gst_gpu_section_get_stored_size (section));
      g_autofree guint8 *frame = g_malloc (layout->size);

      gst_gpu_y4m_repack (section, stored, frame);
    }
    g_assert_cmpuint (gst_gpu_layout_get_end (layout), <=, layout->size);
    g_assert_cmpuint (gst_gpu_catalog_find (catalog, entry.pts), <=, catalog->n_frames);
  }
  return catalog != NULL;
}

static gboolean
parse_y4m (GBytes *input, GError **error)
{
  g_unlink ("clip.y4m");
  write_file ("clip.y4m", input);
  return load_catalog ("clip.y4m", g_bytes_get_size (input), error);
}

static gboolean
parse_index (GBytes *input, GError **error)
{
  g_unlink ("clip.raw.index");
  write_file ("clip.raw.index", input);
  return load_catalog ("clip.raw", RECORDING_SIZE, error);
}

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  static const gchar *const names[] = { "cube", "npy", "y4m", "index" };
  static const Parser parsers[] = { parse_cube, parse_npy, parse_y4m, parse_index };
  g_autoptr (GBytes) recording = g_bytes_new_take (g_malloc0 (RECORDING_SIZE), RECORDING_SIZE);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    if (g_strcmp0 (g_getenv ("PARSER"), names[i]) == 0)
      parser = parsers[i];
  }
  g_assert_nonnull (parser);

  gst_init (NULL, NULL);
  /* GStreamer's own parser complains of some damaged caps before it refuses them. */
  if (parser != parse_index)
    g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  write_file ("clip.raw", recording);
  return 0;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (GBytes) input = g_bytes_new_static (data, size);
  g_autoptr (GError) error = NULL;

  g_assert_true (parser (input, &error) == !error);
  g_assert_true (!error || g_utf8_validate (error->message, -1, NULL));
  return 0;
}
