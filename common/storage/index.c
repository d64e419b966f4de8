/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/index.h"

#include <glib/gstdio.h>
#include <string.h>

#include "memory/type-names.h"
#include "util/io.h"

#define LONGEST_LINE ((gsize) 16 << 20)
#define MOST_BRACKETS 256
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DOS_END_OF_FILE '\x1a'

/* A check covers this much of a frame, so that it costs the same at any size. */
#define N_PIECES 16
#define PIECE_SIZE ((gsize) 4096)
#define DIGEST_LENGTH 64

/* The index keeps the buffer flags that describe the frame, and not those that describe its
 * memory. */
#define KEPT_FLAGS (~(guint) (GST_MINI_OBJECT_FLAG_LAST - 1) & ~(guint) GST_BUFFER_FLAG_TAG_MEMORY)

gchar *
gst_gpu_index_get_path (const gchar *location)
{
  return g_strconcat (location, ".index", NULL);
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

/* Where a piece of a check starts in a frame of @size bytes. */
static gsize
get_piece_start (gsize size, guint piece)
{
  return (size - MIN (size, PIECE_SIZE)) * piece / (N_PIECES - 1);
}

gboolean
gst_gpu_index_prepend_check (GString *text, const GstGpuStore *store,
    const GstGpuBounceBuffer *bounce, gsize skew, guint64 offset, gsize size, GError **error)
{
  g_autoptr (GChecksum) digest = g_checksum_new (G_CHECKSUM_SHA256);
  const gsize length = MIN (size, PIECE_SIZE);
  guint8 bytes[PIECE_SIZE];

  for (guint i = 0; i < N_PIECES; i++) {
    if (!gst_gpu_bounce_buffer_extract (
            bounce, store, skew + get_piece_start (size, i), bytes, length, error))
      return FALSE;
    g_checksum_update (digest, bytes, (gssize) length);
  }

  g_autofree gchar *line = g_strdup_printf ("check %" G_GUINT64_FORMAT " %" G_GSIZE_FORMAT " %s\n",
      offset, size, g_checksum_get_string (digest));
  g_string_prepend (text, line);
  return TRUE;
}

/* Ends the first word of @text in place, and moves @text to the next. */
static gchar *
take_word (gchar **text)
{
  gchar *word = *text, *end = word + strcspn (word, BLANKS);

  *text = end + strspn (end, BLANKS);
  *end = '\0';
  return word;
}

/* Takes @count numbers off @text. A dash gives GST_CLOCK_TIME_NONE. */
static gboolean
take_numbers (gchar **text, guint64 *numbers, guint count)
{
  for (guint i = 0; i < count; i++) {
    const gchar *word = take_word (text);

    numbers[i] = GST_CLOCK_TIME_NONE;
    if (strcmp (word, "-") != 0 &&
        !g_ascii_string_to_unsigned (word, 10, 0, G_MAXUINT64, &numbers[i], NULL))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_layout (GstGpuSection *section, gchar *text)
{
  const GstGpuLayout least = gst_gpu_layout_tighten (&section->info.layout);
  GstGpuLayout *layout = &section->layout;
  guint64 numbers[1 + 3 * GST_VIDEO_MAX_PLANES] = { 0 };

  if (!take_numbers (&text, numbers, 1 + 3 * layout->n_planes) || *text || numbers[0] > G_MAXUINT)
    return FALSE;

  layout->size = numbers[0];
  for (gsize p = 0; p < layout->n_planes; p++) {
    const guint64 offset = numbers[1 + 3 * p], stride = numbers[2 + 3 * p],
                  rows = numbers[3 + 3 * p];
    GstGpuPlane *plane = &layout->planes[p];

    if (offset > layout->size || stride < plane->row_size || stride > G_MAXUINT ||
        rows < least.planes[p].rows || rows > least.planes[p].rows + 1)
      return FALSE;
    *plane = (GstGpuPlane){
      .offset = offset, .stride = (gssize) stride, .row_size = plane->row_size, .rows = (guint) rows
    };
  }
  return gst_gpu_layout_get_end (layout) <= (gssize) layout->size;
}

/* GStreamer's caps parser logs a critical warning for a bad name, and recurses without limit, so
 * the text is checked first. */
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

  g_autofree gchar *known = gst_gpu_replace_unknown_types (text);
  gchar *end;
  g_autoptr (GstStructure) structure = gst_structure_from_string (known, &end);
  return structure && !*end ? gst_caps_new_full (g_steal_pointer (&structure), NULL) : NULL;
}

gboolean
gst_gpu_index_append_section (
    GString *text, const GstCaps *caps, const GstGpuLayout *layout, GError **error)
{
  g_autofree gchar *fields = gst_structure_to_string (gst_caps_get_structure (caps, 0));
  g_autoptr (GstCaps) again =
      strlen ("caps ") + strlen (fields) < LONGEST_LINE ? read_caps (fields) : NULL;

  if (!again)
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
        "These caps cannot be recorded, because they could not be read back. They must be plain "
        "values, in at most %d MiB of text with %d lists and ranges. Remove the other fields with "
        "capssetter.",
        (int) (LONGEST_LINE >> 20), MOST_BRACKETS);

  g_string_append_printf (text, "caps %s\nlayout %" G_GSIZE_FORMAT, fields, layout->size);
  for (const GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes;
       plane++)
    g_string_append_printf (text, " %" G_GSIZE_FORMAT " %" G_GSSIZE_FORMAT " %u", plane->offset,
        plane->stride, plane->rows);
  g_string_append_c (text, '\n');
  return TRUE;
}

typedef struct {
  GstGpuCatalog *catalog;
  int frames_fd;
  guint64 version;       /* 0 until the header has been read */
  gboolean needs_layout; /* between a caps line and its layout line */
  gboolean is_whole;     /* the line has its ending */
  gboolean is_foreign;   /* a check has failed */
} Parser;

/* Each of these returns what is wrong with the line, or NULL. */

static const gchar *
read_header (Parser *parser, const gchar *keyword, gchar *rest)
{
  return g_str_equal (keyword, GST_GPU_INDEX_MAGIC) &&
          g_ascii_string_to_unsigned (rest, 10, 1, G_MAXINT, &parser->version, NULL)
      ? NULL
      : "It is not a header, as \"" GST_GPU_INDEX_MAGIC " 1\" is.";
}

static const gchar *
read_section (Parser *parser, const gchar *rest)
{
  g_autoptr (GstCaps) caps = parser->is_whole ? read_caps (rest) : NULL;

  parser->needs_layout =
      caps && gst_gpu_catalog_add_section (parser->catalog, caps, GST_GPU_PACKING_GSTREAMER, NULL);
  return parser->needs_layout ? NULL : "The caps must describe raw frames, and be on one line.";
}

static const gchar *
read_frame (Parser *parser, gchar *rest)
{
  const guint n_sections = parser->catalog->sections->len;
  guint64 numbers[4];

  if (n_sections == 0)
    return "A frame comes before any caps.";
  /* If a line has no ending, its last number may have been cut short. Flags that the sink never
   * writes show that. */
  if (!take_numbers (&rest, numbers, 4) || *rest || numbers[3] > G_MAXUINT ||
      (!parser->is_whole && numbers[3] & ~KEPT_FLAGS))
    return "A frame takes four whole numbers, in plain digits.";

  const GstGpuEntry entry = { .offset = numbers[0],
    .pts = numbers[1],
    .duration = numbers[2],
    .flags = (guint) numbers[3] & KEPT_FLAGS,
    .section = n_sections - 1 };
  g_array_append_val (parser->catalog->entries, entry);
  return NULL;
}

static const gchar *
read_check (Parser *parser, gchar *rest)
{
  g_autoptr (GChecksum) digest = g_checksum_new (G_CHECKSUM_SHA256);
  guint8 bytes[PIECE_SIZE];
  guint64 numbers[2];

  if (!take_numbers (&rest, numbers, 2) || strlen (rest) != DIGEST_LENGTH)
    return "A check takes two whole numbers and a digest, on one line.";

  const gsize size = numbers[1], length = MIN (size, PIECE_SIZE);
  for (guint i = 0; i < N_PIECES; i++) {
    /* If the file ends before this frame, the check is skipped. The lines of the frames report a
     * short file. */
    if (!gst_gpu_read_all (
            parser->frames_fd, bytes, length, numbers[0] + get_piece_start (size, i)))
      return NULL;
    g_checksum_update (digest, bytes, (gssize) length);
  }
  parser->catalog->is_checked = TRUE;
  parser->is_foreign = g_ascii_strcasecmp (rest, g_checksum_get_string (digest)) != 0;
  return NULL;
}

static const gchar *
read_line (Parser *parser, gchar *line)
{
  GArray *sections = parser->catalog->sections;
  gchar *rest =
      g_strstrip (line + (g_str_has_prefix (line, BYTE_ORDER_MARK) ? strlen (BYTE_ORDER_MARK) : 0));
  const gchar *keyword = take_word (&rest);

  if (*keyword == '\0' || *keyword == '#' || *keyword == DOS_END_OF_FILE)
    return NULL;
  if (parser->version == 0)
    return read_header (parser, keyword, rest);
  if (parser->needs_layout) {
    parser->needs_layout = FALSE;
    return g_str_equal (keyword, "layout") &&
            read_layout (&g_array_index (sections, GstGpuSection, sections->len - 1), rest)
        ? NULL
        : "Caps must be on one line, and the next must be a layout that fits them.";
  }
  if (g_str_equal (keyword, "caps"))
    return read_section (parser, rest);
  if (g_str_equal (keyword, "frame"))
    return read_frame (parser, rest);
  if (g_str_equal (keyword, "check"))
    return read_check (parser, rest);
  return "It does not start with caps, frame or check.";
}

/* Reads a line with any system's ending, and returns what stopped it: a newline, EOF, a zero, or
 * the first character too many. */
static int
get_line (FILE *file, GString *line)
{
  int c;

  g_string_truncate (line, 0);
  while ((c = getc_unlocked (file)) > 0 && c != '\n' && c != '\r' && line->len < LONGEST_LINE)
    g_string_append_c (line, (gchar) c);
  if (c != '\r')
    return c;
  if ((c = getc_unlocked (file)) != '\n')
    ungetc (c, file);
  return '\n';
}

static gboolean
read_lines (Parser *parser, FILE *file, GError **error)
{
  g_autoptr (GString) line = g_string_new (NULL);
  int end = '\n';

  for (guint number = 1; end != EOF; number++) {
    gchar quoted[48];

    end = get_line (file, line);
    parser->is_whole = end == '\n';
    g_strlcpy (quoted, line->str, sizeof quoted);

    const gchar *fault = end == '\0' ? "It has a zero byte, as UTF-16 does. Save it as UTF-8."
        : end != '\n' && end != EOF  ? "It is too long."
                                     : read_line (parser, line->str);
    if (fault && end == EOF && parser->version > 0)
      parser->catalog->warning =
          g_strdup ("The last line of the index is incomplete, and is left out.");
    else if (fault)
      return gst_gpu_catalog_refuse (
          error, "Its index is damaged in line %u, \"%s\". %s", number, quoted, fault);

    if (parser->version > GST_GPU_INDEX_VERSION)
      return gst_gpu_catalog_refuse (error,
          "Its index has version %d, from a newer gst-gpu. This one knows up to %d.",
          (int) parser->version, GST_GPU_INDEX_VERSION);
    if (parser->is_foreign)
      return gst_gpu_catalog_refuse (error,
          "Its index is not its own: the check in line %u fails, so the file has been replaced or "
          "changed since it was recorded. If you changed its pixels in place, delete the index's "
          "check lines.",
          number);
  }
  if (ferror (file))
    return gst_gpu_catalog_refuse (error, "Its index cannot be read to the end.");
  return parser->version > 0 || gst_gpu_catalog_refuse (error, "Its index is empty.");
}

gboolean
gst_gpu_index_load (GstGpuCatalog *catalog, const gchar *path, int fd, GError **error)
{
  GStatBuf status;

  if (g_stat (path, &status) == 0 && !S_ISREG (status.st_mode))
    return gst_gpu_catalog_refuse (error, "Its index is not a regular file.");

  FILE *file = fopen (path, "re");
  if (!file)
    return gst_gpu_fail_on_file (error, GST_GPU_ERROR_READ, "open", path);

  const gboolean ok = read_lines (&(Parser){ .catalog = catalog, .frames_fd = fd }, file, error);
  fclose (file);
  return ok;
}
