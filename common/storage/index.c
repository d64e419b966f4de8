/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/index.h"

#include <glib/gstdio.h>
#include <string.h>

#include "storage/io.h"

#define LARGEST_INDEX ((gint64) 1 << 30)
#define LONGEST_LINE 65536
#define MOST_BRACKETS 256

/* Those that describe the frame rather than its memory. */
#define KEPT_FLAGS (~(guint) (GST_MINI_OBJECT_FLAG_LAST - 1) & ~(guint) GST_BUFFER_FLAG_TAG_MEMORY)

gchar *
gst_gpu_index_get_path (const gchar *location)
{
  return g_strconcat (location, ".index", NULL);
}

void
gst_gpu_index_append_take (GString *text, const GstCaps *caps, const GstGpuLayout *layout)
{
  g_autofree gchar *fields = gst_structure_to_string (gst_caps_get_structure (caps, 0));

  g_string_append_printf (text, "caps %s\nlayout %" G_GSIZE_FORMAT, fields, layout->size);
  for (const GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes;
       plane++)
    g_string_append_printf (text, " %" G_GSIZE_FORMAT " %" G_GSSIZE_FORMAT " %u", plane->offset,
        plane->stride, plane->rows);
  g_string_append_c (text, '\n');
}

static void
append_time (GString *text, GstClockTime time)
{
  if (GST_CLOCK_TIME_IS_VALID (time))
    g_string_append_printf (text, " %" G_GUINT64_FORMAT, time);
  else
    g_string_append (text, " -");
}

void
gst_gpu_index_append_frame (GString *text, guint64 offset, GstBuffer *buffer)
{
  g_string_append_printf (text, "frame %" G_GUINT64_FORMAT, offset);
  append_time (text, GST_BUFFER_PTS (buffer));
  append_time (text, GST_BUFFER_DURATION (buffer));
  g_string_append_printf (text, " %u\n", GST_BUFFER_FLAGS (buffer) & KEPT_FLAGS);
}

/* @text must hold just @count of them. A dash gives GST_CLOCK_TIME_NONE. */
static gboolean
read_numbers (const gchar *text, guint64 *numbers, guint count)
{
  g_auto (GStrv) words = g_strsplit (text, " ", (gint) count + 1);

  for (guint i = 0; i < count; i++) {
    numbers[i] = GST_CLOCK_TIME_NONE;
    if (!words[i] ||
        (strcmp (words[i], "-") != 0 &&
            !g_ascii_string_to_unsigned (words[i], 10, 0, G_MAXINT64, &numbers[i], NULL)))
      return FALSE;
  }
  return words[count] == NULL;
}

static gboolean
read_layout (GstGpuTake *take, const gchar *text)
{
  const GstGpuLayout least = gst_gpu_layout_tighten (&take->info.layout);
  GstGpuLayout *layout = &take->layout;
  guint64 numbers[1 + 3 * GST_VIDEO_MAX_PLANES] = { 0 };

  if (!read_numbers (text, numbers, 1 + 3 * layout->n_planes) || numbers[0] > G_MAXUINT)
    return FALSE;

  layout->size = numbers[0];
  for (gsize p = 0; p < layout->n_planes; p++) {
    const guint64 offset = numbers[1 + 3 * p], stride = numbers[2 + 3 * p],
                  rows = numbers[3 + 3 * p];
    GstGpuPlane *plane = &layout->planes[p];

    if (offset > layout->size || stride < plane->row_size || stride > G_MAXUINT ||
        rows < least.planes[p].rows || rows > least.planes[p].rows + 1)
      return FALSE;
    *plane = (GstGpuPlane){ offset, (gssize) stride, plane->row_size, (guint) rows };
  }
  return gst_gpu_layout_get_end (layout) <= (gssize) layout->size;
}

/* GStreamer's parser takes a bad name for a bug, and recurses without limit. */
static GstCaps *
read_caps (const gchar *text)
{
  guint n_brackets = 0;

  for (const gchar *c = text; *c; c++)
    n_brackets += strchr ("<[{", *c) != NULL;
  if (n_brackets > MOST_BRACKETS ||
      !(g_str_has_prefix (text, "video/x-raw,") || g_str_has_prefix (text, "video/x-bayer,") ||
          g_str_has_prefix (text, "other/tensors,")))
    return NULL;

  gchar *end;
  g_autoptr (GstStructure) structure = gst_structure_from_string (text, &end);
  return structure && !*end ? gst_caps_new_full (g_steal_pointer (&structure), NULL) : NULL;
}

/* @needs_layout is set between a caps line and its layout line. */
static gboolean
read_line (GstGpuCatalog *catalog, const gchar *line, gboolean *needs_layout)
{
  const guint n_takes = catalog->takes->len;
  guint64 numbers[4];

  if (*needs_layout) {
    *needs_layout = FALSE;
    return g_str_has_prefix (line, "layout ") &&
        read_layout (
            &g_array_index (catalog->takes, GstGpuTake, n_takes - 1), line + strlen ("layout "));
  }

  if (g_str_has_prefix (line, "caps ")) {
    g_autoptr (GstCaps) caps = read_caps (line + strlen ("caps "));

    return *needs_layout =
               caps && gst_gpu_catalog_add_take (catalog, caps, GST_GPU_PACKING_GSTREAMER, NULL);
  }

  if (n_takes == 0 || !g_str_has_prefix (line, "frame ") ||
      !read_numbers (line + strlen ("frame "), numbers, 4) || numbers[3] > G_MAXUINT)
    return FALSE;
  g_array_append_vals (catalog->entries,
      &(GstGpuEntry){
          numbers[0], numbers[1], numbers[2], (guint) numbers[3] & KEPT_FLAGS, n_takes - 1 },
      1);
  return TRUE;
}

static gboolean
read_lines (GstGpuCatalog *catalog, FILE *file, GError **error)
{
  g_autofree gchar *line = g_malloc (LONGEST_LINE);
  gboolean needs_layout = FALSE;
  guint64 version = 0;

  if (!fgets (line, LONGEST_LINE, file) || !g_str_has_prefix (line, GST_GPU_INDEX_MAGIC) ||
      !g_ascii_string_to_unsigned (
          g_strchomp (line) + strlen (GST_GPU_INDEX_MAGIC), 10, 1, G_MAXINT, &version, NULL))
    return gst_gpu_catalog_refuse (error, "Its index is damaged: the first line is not a header.");
  if (version > GST_GPU_INDEX_VERSION)
    return gst_gpu_catalog_refuse (error,
        "Its index has version %d, from a newer gst-gpu. This one knows up to %d.", (int) version,
        GST_GPU_INDEX_VERSION);

  for (guint number = 2; fgets (line, LONGEST_LINE, file); number++) {
    const gboolean is_whole = g_str_has_suffix (line, "\n");

    if (!is_whole && feof (file))
      catalog->warning = g_strdup ("The last line of the index is incomplete, and is left out.");
    else if (!is_whole || !read_line (catalog, g_strchomp (line), &needs_layout))
      return gst_gpu_catalog_refuse (error, "Its index is damaged in line %u.", number);
  }
  return !ferror (file) || gst_gpu_catalog_refuse (error, "Its index cannot be read to the end.");
}

gboolean
gst_gpu_index_load (GstGpuCatalog *catalog, const gchar *path, GError **error)
{
  GStatBuf status;

  if (g_stat (path, &status) == 0 && (!S_ISREG (status.st_mode) || status.st_size > LARGEST_INDEX))
    return gst_gpu_catalog_refuse (error, "Its index is not a regular file of at most 1 GiB.");

  FILE *file = fopen (path, "re");
  if (!file)
    return gst_gpu_fail_on_file (error, GST_GPU_ERROR_READ, "open", path);

  const gboolean ok = read_lines (catalog, file, error);
  fclose (file);
  return ok;
}
