/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/parsers/cube.h"

#include <math.h>
#include <string.h>

#include "process/parsers/file.h"

#define LONGEST_CURVE 65536
#define LARGEST_CUBE 256
#define LARGEST_VALUE 1e6
/* These count as white space. The last of them is the end-of-file mark of DOS. */
#define BLANKS " \t\f\v\x1a"
/* A spreadsheet also puts separators between its cells, and quotes around them. */
#define SEPARATORS BLANKS ";\""

/* Where video's black and white lie in a table that says it works on video levels. */
#define VIDEO_BLACK (64 / 1023.0)
#define VIDEO_SPAN (876 / 1023.0)

typedef struct {
  int size;
  double low[3], high[3];
} Table;

typedef struct {
  Table curves, cube;
  gboolean video_in, video_out;
  GArray *entries;
} Parser;

static guint
count_entries (const Parser *parser)
{
  return parser->curves.size + parser->cube.size * parser->cube.size * parser->cube.size;
}

static int
count_words (const gchar *text, const gchar *separators)
{
  int count = 0;

  for (; *(text += strspn (text, separators)); text += strcspn (text, separators))
    count++;
  return count;
}

/* @text must hold just @count numbers. Commas are separators if they part it into that many, and
 * otherwise decimal commas, as some locales write them. "0,5 1" is two numbers, never three. */
static gboolean
read_numbers (gchar *text, double *numbers, int count, GError **error)
{
  const gboolean has_cells = strchr (text, ',') && count_words (text, SEPARATORS ",") == count &&
      count_words (text, ",") >= count;
  const gchar *separators = has_cells ? SEPARATORS "," : SEPARATORS;
  const int n_words = count_words (text, separators);

  if (n_words < count)
    return gst_gpu_refuse (error, "%d numbers are needed, and there are %d.", count, n_words);
  if (n_words > count)
    return gst_gpu_refuse (error, "More than %d numbers.", count);

  for (int i = 0; i < count; i++) {
    gchar *start = text + strspn (text, separators);
    const gsize length = strcspn (start, separators);
    gchar *comma = memchr (start, ',', length);

    if (comma)
      *comma = '.';
    numbers[i] = g_ascii_strtod (start, &text);
    if (comma)
      *comma = ',';
    if (text != start + length || !(fabs (numbers[i]) <= LARGEST_VALUE))
      return gst_gpu_refuse (
          error, "\"%.*s\" is not a number between -1e6 and 1e6.", (int) MIN (length, 32), start);
  }
  return TRUE;
}

static gboolean
read_size (Table *table, gchar *text, int most, GError **error)
{
  double size = 0;

  if (!read_numbers (text, &size, 1, error))
    return FALSE;
  if (size < 2 || size > most || size != floor (size))
    return gst_gpu_refuse (
        error, "The size is %g. It must be a whole number from 2 to %d.", size, most);
  table->size = (int) size;
  return TRUE;
}

static gboolean
read_range (Table *table, gchar *text, GError **error)
{
  double range[2] = { 0 };

  if (!read_numbers (text, range, 2, error))
    return FALSE;
  for (int k = 0; k < 3; k++) {
    table->low[k] = range[0];
    table->high[k] = range[1];
  }
  return TRUE;
}

/* The domain is that of the first table, whichever that turns out to be. */
static gboolean
read_keyword (Parser *parser, Table *domain, gchar *line, GError **error)
{
  gchar *rest = line + strcspn (line, SEPARATORS ",");
  g_autofree gchar *word = g_ascii_strup (line, MIN (rest - line, 32));

  /* Blackmagic's cameras write BMD_TITLE. */
  if (g_str_equal (word, "TITLE") || g_str_has_suffix (word, "_TITLE"))
    return TRUE;
  if (parser->entries->len > 0)
    return gst_gpu_refuse (error, "\"%s\" stands among the entries.", word);
  if (g_str_equal (word, "LUT_1D_SIZE"))
    return read_size (&parser->curves, rest, LONGEST_CURVE, error);
  if (g_str_equal (word, "LUT_3D_SIZE"))
    return read_size (&parser->cube, rest, LARGEST_CUBE, error);
  if (g_str_equal (word, "LUT_1D_INPUT_RANGE"))
    return read_range (&parser->curves, rest, error);
  if (g_str_equal (word, "LUT_3D_INPUT_RANGE"))
    return read_range (&parser->cube, rest, error);
  if (g_str_equal (word, "DOMAIN_MIN") || g_str_equal (word, "DOMAIN_MAX")) {
    domain->size = 1;
    return read_numbers (
        rest, g_str_has_suffix (word, "MIN") ? domain->low : domain->high, 3, error);
  }
  if (g_str_equal (word, "LUT_IN_VIDEO_RANGE"))
    return parser->video_in = TRUE;
  if (g_str_equal (word, "LUT_OUT_VIDEO_RANGE"))
    return parser->video_out = TRUE;
  return gst_gpu_refuse (error,
      "\"%s\" is no keyword of the .cube format. If the line is a remark, start it with #.", word);
}

static gboolean
read_entry (Parser *parser, gchar *line, GError **error)
{
  const gboolean is_final =
      parser->cube.size == 0 || parser->entries->len >= (guint) parser->curves.size;
  GpuFloat4 entry = { { 0 } };
  double rgb[3] = { 0 };

  if (count_entries (parser) == 0)
    return gst_gpu_refuse (error, "An entry comes before LUT_1D_SIZE or LUT_3D_SIZE.");
  if (parser->entries->len == count_entries (parser))
    return gst_gpu_refuse (
        error, "More entries than the %u that the size calls for.", count_entries (parser));
  if (!read_numbers (line, rgb, 3, error))
    return FALSE;

  for (int k = 0; k < 3; k++)
    entry.v[k] =
        (float) (parser->video_out && is_final ? (rgb[k] - VIDEO_BLACK) / VIDEO_SPAN : rgb[k]);
  g_array_append_val (parser->entries, entry);
  return TRUE;
}

static gboolean
read_line (Parser *parser, Table *domain, gchar *line, GError **error)
{
  line[strcspn (line, "#")] = '\0';

  /* Text that was pasted from a page has no-break spaces and minus signs of its own. */
  g_autofree gchar *valid = g_str_is_ascii (line) ? NULL : g_utf8_make_valid (line, -1);
  g_autofree gchar *plain = valid ? g_str_to_ascii (valid, "C") : NULL;
  line = plain ? plain : line;
  line += strspn (line, SEPARATORS);

  if (line[strspn (line, SEPARATORS ",")] == '\0')
    return TRUE;
  if (strchr ("0123456789+-.,", *line) || g_ascii_strncasecmp (line, "nan", 3) == 0 ||
      g_ascii_strncasecmp (line, "inf", 3) == 0)
    return read_entry (parser, line, error);
  return read_keyword (parser, domain, line, error);
}

static gboolean
read_lines (Parser *parser, const gchar *text, gsize size, GError **error)
{
  g_autoptr (GString) line = g_string_new (NULL);
  Table domain = { .high = { 1, 1, 1 } };
  const gchar *const end = text + size;

  for (guint number = 1; text < end; number++) {
    const gchar *start = text;

    while (text < end && *text != '\n' && *text != '\r')
      text++;
    g_string_append_len (g_string_truncate (line, 0), start, text - start);
    text += end - text > 1 && text[0] == '\r' && text[1] == '\n' ? 2 : text < end;

    if (!read_line (parser, &domain, line->str, error)) {
      g_prefix_error (error, "Line %u: ", number);
      return FALSE;
    }
  }

  Table *first = parser->curves.size > 0 ? &parser->curves : &parser->cube;
  if (domain.size > 0) {
    domain.size = first->size;
    *first = domain;
  }
  return TRUE;
}

static gboolean
set_table (GpuTable *table, const Table *from, gboolean video_in, GError **error)
{
  table->size = from->size;
  for (int k = 0; k < 3; k++) {
    const double span = from->high[k] - from->low[k];

    if (span < 1 / LARGEST_VALUE)
      return gst_gpu_refuse (
          error, "The domain from %g to %g is empty.", from->low[k], from->high[k]);
    table->scale[k] = (float) ((video_in ? VIDEO_SPAN : 1) / span);
    table->bias[k] = (float) (((video_in ? VIDEO_BLACK : 0) - from->low[k]) / span);
  }
  return TRUE;
}

static gboolean
parse (Parser *parser, GpuLut *shape, const gchar *text, gsize size, GError **error)
{
  const gsize skip = gst_gpu_text_get_start (text, size);

  if (size > 0 && memchr (text, '\0', size))
    return gst_gpu_refuse (error,
        "It has zero bytes, so it is not text in ASCII or UTF-8. If it is UTF-16, save it as "
        "UTF-8.");
  if (!read_lines (parser, text + skip, size - skip, error))
    return FALSE;
  if (count_entries (parser) == 0)
    return gst_gpu_refuse (error, "It has no LUT_1D_SIZE or LUT_3D_SIZE.");
  if (parser->entries->len < count_entries (parser))
    return gst_gpu_refuse (error, "It is truncated: it has %u of its %u entries.",
        parser->entries->len, count_entries (parser));

  return set_table (&shape->curves, &parser->curves, parser->video_in, error) &&
      set_table (&shape->cube, &parser->cube, parser->video_in && parser->curves.size == 0, error);
}

static GBytes *
pack_cube (const GpuFloat4 *entries, gsize n_curve_entries, gsize count)
{
  const gsize start = n_curve_entries * sizeof *entries;
  const gsize size = start + (count - n_curve_entries) * sizeof (GpuWord2);
  guint8 *data = memcpy (g_malloc (size), entries, start);
  GpuWord2 *packed = (GpuWord2 *) (data + start);

  for (gsize i = n_curve_entries; i < count; i++) {
    guint64 codes = 0;

    for (int k = 0; k < 3; k++)
      codes |= (guint64) lround (((double) entries[i].v[k] - GPU_PACKED_LOW) / GPU_PACKED_STEP)
          << k * GPU_PACKED_BITS;
    *packed++ = (GpuWord2){ { (u32) codes, (u32) (codes >> 32) } };
  }
  return g_bytes_new_take (data, size);
}

/* Sets all that follows from the entries. */
static void
prepare (GstGpuLut *lut)
{
  const gsize count = g_bytes_get_size (lut->entries) / sizeof (GpuFloat4);
  const GpuFloat4 *entries = g_bytes_get_data (lut->entries, NULL);

  /* What curves give to a cube only finds a place in it. */
  for (gsize i = lut->shape.cube.size > 0 ? 3 * lut->shape.curves.size : 0; i < 3 * count; i++)
    lut->radius = MAX (lut->radius, fabs (entries[i / 3].v[i % 3] - 0.5));
  lut->shape.is_packed = lut->shape.cube.size > 0 && lut->radius < 1 - GPU_PACKED_STEP;
  lut->on_device = lut->shape.is_packed ? pack_cube (entries, lut->shape.curves.size, count)
                                        : g_bytes_ref (lut->entries);
}

GstGpuLut *
gst_gpu_cube_parse (const gchar *text, gsize size, GError **error)
{
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (GpuFloat4));
  Parser parser = { .curves.high = { 1, 1, 1 }, .cube.high = { 1, 1, 1 }, .entries = entries };
  GstGpuLut lut = { .radius = 0 };
  gsize count;

  if (!parse (&parser, &lut.shape, text, size, error))
    return NULL;

  gpointer data = g_array_steal (entries, &count);
  lut.entries = g_bytes_new_take (data, count * sizeof (GpuFloat4));
  prepare (&lut);
  return g_atomic_rc_box_dup (sizeof lut, &lut);
}

GstGpuLut *
gst_gpu_cube_load (const gchar *path, GError **error)
{
  g_autoptr (GBytes) file = gst_gpu_file_read (path, GST_GPU_CUBE_LIMIT, error);

  return file ? gst_gpu_cube_parse (g_bytes_get_data (file, NULL), g_bytes_get_size (file), error)
              : NULL;
}

static void
clear_lut (gpointer lut)
{
  g_bytes_unref (((GstGpuLut *) lut)->entries);
  g_bytes_unref (((GstGpuLut *) lut)->on_device);
}

void
gst_gpu_lut_unref (GstGpuLut *lut)
{
  g_atomic_rc_box_release_full (lut, clear_lut);
}
