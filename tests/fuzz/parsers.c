/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A libFuzzer target for the parser that PARSER names. Each input must give a result that is safe
 * to use whole, or else an error. */
#include <glib/gstdio.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "interop/ipc-protocol.h"
#include "plugins/ipc/description.h"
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

static gboolean
parse_ipc (GBytes *input, GError **error)
{
  g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;
  const GstGpuIpcHeader *header = &message.header;
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  GstGpuFrameTimes times;

  if (!gst_gpu_ipc_parse (&message, input, error))
    return FALSE;
  if (header->kind != GST_GPU_IPC_FRAME)
    return TRUE;

  g_assert_cmpuint (header->offset + header->size, <=, header->memory_size);
  g_assert_cmpuint (strlen (header->device), <, sizeof header->device);
  g_autofree gchar *caps = gst_gpu_description_read (message.description, buffer, &times, error);
  return caps != NULL;
}

/* The other parsers' first inputs are text, and come from the script. */
static void
write_ipc_seed (void)
{
  const GstGpuIpcHeader header = { "gst-gpu", GST_GPU_IPC_VERSION, GST_GPU_IPC_FRAME,
    .device = "cpu", .memory_size = 2 << 20, .size = 16 };
  g_autoptr (GstBuffer) buffer = gst_buffer_new ();
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-ntp");
  GByteArray *message = g_byte_array_new ();

  gst_buffer_add_video_crop_meta (buffer);
  gst_buffer_add_reference_timestamp_meta (buffer, clock, 1, 2);
  gst_buffer_add_video_time_code_meta_full (buffer, 25, 1, NULL, 0, 1, 2, 3, 4, 0);
  gst_video_region_of_interest_meta_add_param (
      gst_buffer_add_video_region_of_interest_meta (buffer, "face", 1, 2, 3, 4),
      gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, 0.5, NULL));

  g_autoptr (GBytes) text =
      gst_gpu_description_write (buffer, "video/x-raw", &(GstGpuFrameTimes){ 0 }, NULL);
  g_byte_array_append (message, (const guint8 *) &header, sizeof header);
  g_byte_array_append (message, g_bytes_get_data (text, NULL), g_bytes_get_size (text));
  g_autoptr (GBytes) seed = g_byte_array_free_to_bytes (message);
  write_file ("ipc/1", seed);
}

int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  static const gchar *const names[] = { "cube", "npy", "y4m", "index", "ipc" };
  static const Parser parsers[] = { parse_cube, parse_npy, parse_y4m, parse_index, parse_ipc };
  g_autoptr (GBytes) recording = g_bytes_new_take (g_malloc0 (RECORDING_SIZE), RECORDING_SIZE);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    if (g_strcmp0 (g_getenv ("PARSER"), names[i]) == 0)
      parser = parsers[i];
  }
  g_assert_nonnull (parser);

  gst_init (NULL, NULL);
  /* GStreamer's own parser complains of some damaged caps before it refuses them. */
  if (parser != parse_index && parser != parse_ipc)
    g_log_set_always_fatal (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
  write_file ("clip.raw", recording);
  write_ipc_seed ();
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
