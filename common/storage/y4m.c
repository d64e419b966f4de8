/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/y4m.h"

#include <string.h>

#include "util/io.h"

#define MAGIC "YUV4MPEG2 "
#define FRAME "FRAME"
#define LONGEST_HEADER 1024
#define MOST_FRAMES (1 << 24)

typedef struct {
  const gchar *tag, *format, *site;
  GstGpuPlanar planar;
} Sampling;

/* At 4:2:2 and 4:1:1 chroma lies on the left sample of luma, which GStreamer calls mpeg2. */
static const Sampling samplings[] = {
  { "420", "I420", "jpeg" },
  { "420jpeg", "I420", "jpeg" },
  { "420mpeg2", "I420", "mpeg2" },
  { "420paldv", "I420", "cosited" },
  { "411", "Y41B", "mpeg2" },
  { "422", "Y42B", "mpeg2" },
  { "444", "Y444" },
  { "420p10", "I420_10LE" },
  { "422p10", "I422_10LE", "mpeg2" },
  { "444p10", "Y444_10LE" },
  { "420p12", "I420_12LE" },
  { "422p12", "I422_12LE", "mpeg2" },
  { "444p12", "Y444_12LE" },
  { "444p16", "Y444_16LE" },
  { "mono", "GRAY8" },
  { "mono16", "GRAY16_LE" },
  { "mono9", "GRAY16_LE", .planar = { .depth = 9 } },
  { "mono10", "GRAY16_LE", .planar = { .depth = 10 } },
  { "mono12", "GRAY16_LE", .planar = { .depth = 12 } },
  { "mono14", "GRAY16_LE", .planar = { .depth = 14 } },
  { "420p9", "P016_LE", .planar = { .depth = 9, .sub_x = 1, .sub_y = 1 } },
  { "420p14", "P016_LE", .planar = { .depth = 14, .sub_x = 1, .sub_y = 1 } },
  { "420p16", "P016_LE", .planar = { .depth = 16, .sub_x = 1, .sub_y = 1 } },
  { "422p9", "Y444_16LE", .planar = { .depth = 9, .sub_x = 1 } },
  { "422p14", "Y444_16LE", .planar = { .depth = 14, .sub_x = 1 } },
  { "422p16", "Y444_16LE", .planar = { .depth = 16, .sub_x = 1 } },
  { "444p9", "Y444_16LE", .planar = { .depth = 9 } },
  { "444p14", "Y444_16LE", .planar = { .depth = 14 } },
  { "444alpha", "AYUV", .planar = { .depth = 8 } },
};

static gboolean
starts_with (int fd, guint64 offset, const gchar *word)
{
  gchar start[16];

  return gst_gpu_read_all (fd, start, strlen (word), offset) &&
      memcmp (start, word, strlen (word)) == 0;
}

gboolean
gst_gpu_y4m_is_one (int fd)
{
  return starts_with (fd, 0, MAGIC);
}

/* The words of the line at @offset, which moves past it. NULL if it does not end. */
static GStrv
read_words (int fd, guint64 *offset, guint64 file_size)
{
  const gsize size = MIN (LONGEST_HEADER, file_size - *offset);
  gchar line[LONGEST_HEADER];
  gchar *end = gst_gpu_read_all (fd, line, size, *offset) ? memchr (line, '\n', size) : NULL;

  if (!end)
    return NULL;
  *end = '\0';
  *offset += end + 1 - line;
  return g_strsplit (line, " ", -1);
}

static gboolean
read_number (const gchar *text, guint64 least, gint *number)
{
  guint64 value = 0;
  const gboolean ok = text && g_ascii_string_to_unsigned (text, 10, least, G_MAXINT, &value, NULL);

  *number = (gint) value;
  return ok;
}

/* 0:0 stands for unknown. */
static gboolean
set_ratio (GstStructure *structure, const gchar *field, const gchar *text)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", 2);
  gint n, d;

  if (!read_number (parts[0], 0, &n) || !read_number (parts[1], n > 0, &d))
    return FALSE;
  if (n > 0)
    gst_structure_set (structure, field, GST_TYPE_FRACTION, n, d, NULL);
  return TRUE;
}

static gboolean
set_sampling (GstStructure *structure, GstGpuPlanar *planar, const gchar *tag)
{
  for (const Sampling *s = samplings; s < samplings + G_N_ELEMENTS (samplings); s++) {
    if (!g_str_equal (s->tag, tag))
      continue;

    gst_structure_set (
        structure, "format", G_TYPE_STRING, s->format, "chroma-site", G_TYPE_STRING, s->site, NULL);
    if (!s->site)
      gst_structure_remove_field (structure, "chroma-site");
    *planar = s->planar;
    return TRUE;
  }
  return FALSE;
}

static gboolean
set_tag (GstStructure *structure, GstGpuPlanar *planar, const gchar *word)
{
  gint side;

  switch (word[0]) {
    case 'W':
    case 'H':
      if (!read_number (word + 1, 1, &side))
        return FALSE;
      gst_structure_set (structure, word[0] == 'W' ? "width" : "height", G_TYPE_INT, side, NULL);
      return TRUE;
    case 'F':
      return set_ratio (structure, "framerate", word + 1);
    case 'A':
      return set_ratio (structure, "pixel-aspect-ratio", word + 1);
    case 'C':
      return set_sampling (structure, planar, word + 1);
    case 'I':
      if (word[1] == 'm')
        gst_structure_set (structure, "interlace-mode", G_TYPE_STRING, "mixed", NULL);
      else if (word[1] == 't' || word[1] == 'b')
        gst_structure_set (structure, "interlace-mode", G_TYPE_STRING, "interleaved", "field-order",
            G_TYPE_STRING, word[1] == 't' ? "top-field-first" : "bottom-field-first", NULL);
      return TRUE;
    default:
      return TRUE;
  }
}

static void
set_range (GstCaps *caps, GStrv words)
{
  const gboolean is_full = g_strv_contains ((const gchar *const *) words, "XCOLORRANGE=FULL");
  GstVideoInfo info;

  if ((!is_full && !g_strv_contains ((const gchar *const *) words, "XCOLORRANGE=LIMITED")) ||
      !gst_gpu_caps_check_size (caps, NULL) || !gst_video_info_from_caps (&info, caps))
    return;

  info.colorimetry.range = is_full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  g_autofree gchar *name = gst_video_colorimetry_to_string (&info.colorimetry);
  if (name)
    gst_caps_set_simple (caps, "colorimetry", G_TYPE_STRING, name, NULL);
}

static GstGpuSection *
read_header (GstGpuCatalog *catalog, GStrv words, GError **error)
{
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("video/x-raw");
  GstStructure *structure = gst_caps_get_structure (caps, 0);
  GstGpuPlanar planar;

  set_sampling (structure, &planar, "420");
  for (gchar **word = words + 1; *word; word++) {
    if (!set_tag (structure, &planar, *word)) {
      gst_gpu_catalog_refuse (
          error, "Its Y4M header has \"%.32s\", which is not understood.", *word);
      return NULL;
    }
  }
  set_range (caps, words);

  GstGpuSection *section =
      gst_gpu_catalog_add_section (catalog, caps, GST_GPU_PACKING_TIGHT, error);
  if (section)
    section->planar = planar;
  catalog->needs_repacking = planar.depth > 0;
  return section;
}

/* In mixed streams, "Itii" is a frame of two fields with the top one first. */
static guint
get_flags (GStrv words)
{
  for (gchar **word = words + 1; *word; word++) {
    if (strlen (*word) == 4 && (*word)[0] == 'I' && (*word)[2] == 'i')
      return GST_VIDEO_BUFFER_FLAG_INTERLACED |
          (g_ascii_tolower ((*word)[1]) == 't' ? GST_VIDEO_BUFFER_FLAG_TFF : 0);
  }
  return 0;
}

static gboolean
is_boundary (int fd, guint64 offset, guint64 file_size)
{
  return offset == file_size || starts_with (fd, offset, FRAME);
}

gboolean
gst_gpu_y4m_load (GstGpuCatalog *catalog, int fd, guint64 file_size, GError **error)
{
  guint64 offset = 0;
  g_auto (GStrv) header = read_words (fd, &offset, file_size);

  if (!header)
    return gst_gpu_catalog_refuse (
        error, "Its Y4M header does not end within %d bytes.", LONGEST_HEADER);

  GstGpuSection *section = read_header (catalog, header, error);
  for (guint number = 0; section && offset < file_size;
       number++, offset += gst_gpu_section_get_stored_size (section)) {
    g_auto (GStrv) words = read_words (fd, &offset, file_size);

    if (!words && file_size - offset < LONGEST_HEADER)
      offset = file_size;
    else if (!words || g_strcmp0 (words[0], FRAME) != 0)
      return gst_gpu_catalog_refuse (
          error, "Its frame %u does not start with \"" FRAME "\".", number);
    if (number == MOST_FRAMES)
      return gst_gpu_catalog_refuse (error, "It has more than %d frames.", MOST_FRAMES);

    /* Older versions of y4menc write GStreamer's row padding too. */
    if (number == 0 && !catalog->needs_repacking &&
        !is_boundary (fd, offset + section->layout.size, file_size) &&
        is_boundary (fd, offset + section->info.layout.size, file_size))
      section->layout = section->info.layout;

    GstGpuEntry entry = gst_gpu_catalog_make_entry (catalog, number, offset);
    entry.flags = words ? get_flags (words) : 0;
    g_array_append_val (catalog->entries, entry);
  }
  return section != NULL;
}

/* Returns the 16-bit code that has the same meaning as each stored code, as ITU-T H.273 defines
 * them. */
static guint16 *
make_codes (const GstGpuSection *section, guint component)
{
  const guint depth = section->planar.depth;
  const gboolean is_full = section->info.video.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255;
  const double gain = is_full ? 65535.0 / ((1 << depth) - 1) : 1 << (16 - depth);
  const int from = component > 0 ? 1 << (depth - 1) : 0, to = component > 0 ? 32768 : 0;
  guint16 *codes = g_new (guint16, 1 << depth);

  for (int code = 0; code < 1 << depth; code++)
    codes[code] = (guint16) CLAMP ((code - from) * gain + to + 0.5, 0, 65535);
  return codes;
}

/* Returns the end of the stored plane. */
static const guint8 *
repack_component (const GstGpuSection *section, guint c, const guint8 *stored, guint8 *frame)
{
  const GstVideoFormatInfo *format = section->layout.format;
  const GstGpuPlane *plane = &section->layout.planes[format->plane[c]];
  const gsize n_stored = gst_gpu_section_get_stored_width (section, c),
              step = format->pixel_stride[c];
  const gsize width = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH (format, c, (gint) section->layout.width);
  const guint largest = (1u << section->planar.depth) - 1;
  g_autofree guint16 *codes = section->planar.depth > 8 ? make_codes (section, c) : NULL;

  /* GStreamer gives the place of P016's Cr in samples, and not in bytes. */
  const gsize offset = codes ? GST_ROUND_UP_2 (format->poffset[c]) : format->poffset[c];

  /* Where 4:2:2 becomes 4:4:4, each sample stays, and the mean of two goes between them. */
  const guint spread = width > n_stored;

  for (gsize y = 0; y < gst_gpu_section_get_stored_height (section, c);
       y++, stored += n_stored * (codes ? 2 : 1)) {
    guint8 *row = frame + plane->offset + y * plane->stride + offset;

    for (gsize x = 0; !codes && x < width; x++)
      row[x * step] = stored[x];
    for (gsize x = 0; codes && x < width; x++) {
      const guint left = GST_READ_UINT16_LE (stored + 2 * (x >> spread));
      const guint right =
          GST_READ_UINT16_LE (stored + 2 * MIN ((x + spread) >> spread, n_stored - 1));
      const guint mean = (codes[MIN (left, largest)] + codes[MIN (right, largest)] + 1) / 2;

      GST_WRITE_UINT16_LE (row + x * step, mean);
    }
  }
  return stored;
}

void
gst_gpu_y4m_repack (const GstGpuSection *section, const guint8 *stored, guint8 *frame)
{
  for (guint c = 0; c < section->layout.format->n_components; c++)
    stored = repack_component (section, c, stored, frame);
}
