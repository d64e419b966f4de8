/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bitmaps.h"

#include <dlfcn.h>

#include "memory/layout.h"

#define PANGO_LIBRARY "libpangocairo-1.0.so.0"
#define PANGO_SCALE 1024
#define PANGO_ELLIPSIZE_END 3
#define CAIRO_FORMAT_ARGB32 0

#define LONGEST_LABEL 200 /* in characters */
#define WIDEST_LABEL 4096
#define LARGEST_FONT 400 /* in points or pixels */

/* A label is kept through this many frames that do not show it. */
#define MOST_IDLE_FRAMES 300

/* Pango is opened for the first label, so that the plugin loads on a host without it. */
#define PANGO_FUNCTIONS(F) \
  F (gpointer, pango_cairo_font_map_new, (void) ) \
  F (gpointer, pango_font_map_create_context, (gpointer map)) \
  F (void, pango_context_list_families, (gpointer context, gpointer * *families, int *count)) \
  F (const char *, pango_font_family_get_name, (gpointer family)) \
  F (gpointer, pango_font_description_from_string, (const char *text)) \
  F (void, pango_font_description_free, (gpointer font)) \
  F (const char *, pango_font_description_get_family, (gpointer font)) \
  F (void, pango_font_description_set_family, (gpointer font, const char *family)) \
  F (int, pango_font_description_get_size, (gpointer font)) \
  F (void, pango_font_description_set_absolute_size, (gpointer font, double size)) \
  F (gpointer, pango_layout_new, (gpointer context)) \
  F (void, pango_layout_set_font_description, (gpointer layout, gpointer font)) \
  F (void, pango_layout_set_single_paragraph_mode, (gpointer layout, gboolean is_single)) \
  F (void, pango_layout_set_auto_dir, (gpointer layout, gboolean is_automatic)) \
  F (void, pango_layout_set_width, (gpointer layout, int width)) \
  F (void, pango_layout_set_ellipsize, (gpointer layout, int mode)) \
  F (void, pango_layout_set_text, (gpointer layout, const char *text, int length)) \
  F (void, pango_layout_get_pixel_size, (gpointer layout, int *width, int *height)) \
  F (int, pango_layout_get_unknown_glyphs_count, (gpointer layout)) \
  F (void, pango_cairo_show_layout, (gpointer cairo, gpointer layout)) \
  F (gpointer, cairo_image_surface_create_for_data, \
      (void *data, int format, int width, int height, int stride)) \
  F (void, cairo_surface_destroy, (gpointer surface)) \
  F (gpointer, cairo_create, (gpointer surface)) \
  F (void, cairo_set_source_rgb, (gpointer cairo, double red, double green, double blue)) \
  F (void, cairo_destroy, (gpointer cairo))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FIELD(Result, name, parameters) Result (*name) parameters;
typedef struct {
  PANGO_FUNCTIONS (FIELD)
} Pango;

typedef struct {
  GstGpuBitmap bitmap;
  GstBuffer *source; /* of an overlay; the reference keeps its address and its pixels */
  guint64 last_frame;
} Entry;

struct _GstGpuBitmaps {
  GstElement *element;
  GHashTable *labels, *overlays; /* from a text to an Entry */
  GHashTable *warnings;          /* the kinds that have been posted */
  guint64 frame;

  gchar *font;
  gint frame_height;
  GObject *layout; /* for that font; NULL until a label needs it */
};

static gpointer
open_pango (gpointer unused)
{
  static Pango found;
  gpointer library = dlopen (PANGO_LIBRARY, RTLD_NOW | RTLD_NODELETE);

#define FIND(Result, name, parameters) &&(found.name = dlsym (library, #name))
  return library PANGO_FUNCTIONS (FIND) ? &found : NULL;
}

static const Pango *
get_pango (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, open_pango, NULL);
}

#define WARN_ONCE(self, code, format, ...) \
  G_STMT_START \
  { \
    if (g_hash_table_add ((self)->warnings, (gpointer) (format))) \
      GST_ELEMENT_WARNING ((self)->element, RESOURCE, code, (format, __VA_ARGS__), (NULL)); \
  } \
  G_STMT_END

static void
entry_free (gpointer data)
{
  Entry *entry = data;

  g_clear_pointer (&entry->bitmap.pixels, g_bytes_unref);
  gst_clear_buffer (&entry->source);
  g_free (entry);
}

GstGpuBitmaps *
gst_gpu_bitmaps_new (GstElement *element)
{
  GstGpuBitmaps *self = g_new (GstGpuBitmaps, 1);

  *self = (GstGpuBitmaps){
    .element = element,
    .labels = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, entry_free),
    .overlays = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, entry_free),
    .warnings = g_hash_table_new (g_str_hash, g_str_equal),
  };
  return self;
}

void
gst_gpu_bitmaps_free (GstGpuBitmaps *self)
{
  g_hash_table_unref (self->labels);
  g_hash_table_unref (self->overlays);
  g_hash_table_unref (self->warnings);
  g_clear_object (&self->layout);
  g_free (self->font);
  g_free (self);
}

static gboolean
is_older (gpointer key, gpointer entry, gpointer frame)
{
  return ((Entry *) entry)->last_frame < *(guint64 *) frame;
}

void
gst_gpu_bitmaps_begin_frame (GstGpuBitmaps *self, const gchar *font, gint frame_height)
{
  if (g_strcmp0 (font, self->font) != 0 || frame_height != self->frame_height) {
    g_free (self->font);
    self->font = g_strdup (font);
    self->frame_height = frame_height;
    g_clear_object (&self->layout);
    g_hash_table_remove_all (self->labels);
    g_hash_table_remove_all (self->warnings);
  }

  g_hash_table_foreach_remove (self->overlays, is_older, &self->frame);
  if (++self->frame % MOST_IDLE_FRAMES == 0)
    g_hash_table_foreach_remove (
        self->labels, is_older, &(guint64){ self->frame - MOST_IDLE_FRAMES });
}

/* Takes over @key, and returns its entry. Sets @is_new if the caller has to fill that in. */
static Entry *
find_entry (GstGpuBitmaps *self, GHashTable *table, gchar *key, gboolean *is_new)
{
  Entry *entry = g_hash_table_lookup (table, key);

  *is_new = entry == NULL;
  if (entry)
    g_free (key);
  else
    g_hash_table_insert (table, key, entry = g_new0 (Entry, 1));
  entry->last_frame = self->frame;
  return entry;
}

/* @names is a list of families, between commas. */
static gboolean
has_family (const Pango *p, gpointer context, const gchar *names)
{
  g_auto (GStrv) wanted = g_strsplit (names, ",", -1);
  g_autofree gpointer *families = NULL;
  int count;

  p->pango_context_list_families (context, &families, &count);
  for (gchar **name = wanted; *name; name++) {
    for (int i = 0; i < count; i++) {
      if (g_ascii_strcasecmp (g_strstrip (*name), p->pango_font_family_get_name (families[i])) == 0)
        return TRUE;
    }
  }
  return FALSE;
}

static GObject *
layout_new (GstGpuBitmaps *self, const Pango *p)
{
  g_autoptr (GObject) map = p->pango_cairo_font_map_new ();
  g_autoptr (GObject) context = p->pango_font_map_create_context (map);
  gpointer font = p->pango_font_description_from_string (self->font ? self->font : "");
  const gchar *family = p->pango_font_description_get_family (font);
  const int size = p->pango_font_description_get_size (font);
  GObject *layout = p->pango_layout_new (context);

  if (!family)
    p->pango_font_description_set_family (font, "Sans");
  else if (!has_family (p, context, family))
    WARN_ONCE (self, NOT_FOUND,
        "The font \"%s\" is not installed, so labels are set in another. fc-list shows those that "
        "are.",
        family);
  if (size > LARGEST_FONT * PANGO_SCALE)
    WARN_ONCE (
        self, SETTINGS, "font-desc asks for a size over %d, which is the limit.", LARGEST_FONT);
  if (size == 0 || size > LARGEST_FONT * PANGO_SCALE)
    p->pango_font_description_set_absolute_size (
        font, PANGO_SCALE * (size > 0 ? LARGEST_FONT : MAX (12, self->frame_height / 54)));

  p->pango_layout_set_font_description (layout, font);
  p->pango_font_description_free (font);
  p->pango_layout_set_single_paragraph_mode (layout, TRUE);
  /* Else a line from right to left would end at the far edge of the width below. */
  p->pango_layout_set_auto_dir (layout, FALSE);
  p->pango_layout_set_width (layout, WIDEST_LABEL * PANGO_SCALE);
  p->pango_layout_set_ellipsize (layout, PANGO_ELLIPSIZE_END);
  return layout;
}

static GstGpuBitmap
set_text (GstGpuBitmaps *self, const Pango *p, const gchar *text, gboolean is_white)
{
  g_autofree gchar *valid = g_utf8_make_valid (text, -1);
  g_autofree gchar *line =
      g_utf8_substring (valid, 0, MIN (g_utf8_strlen (valid, -1), LONGEST_LABEL));
  GstGpuBitmap bitmap = { NULL };

  if (!self->layout)
    self->layout = layout_new (self, p);
  p->pango_layout_set_text (self->layout, g_strdelimit (line, "\n\r\t", ' '), -1);
  p->pango_layout_get_pixel_size (self->layout, &bitmap.width, &bitmap.height);
  if (p->pango_layout_get_unknown_glyphs_count (self->layout) > 0)
    WARN_ONCE (self, NOT_FOUND,
        "No installed font has all the characters of the label \"%s\". Install one, such as Noto.",
        line);
  if (bitmap.width <= 0 || bitmap.height <= 0)
    return bitmap;

  const gsize size = (gsize) 4 * bitmap.width * bitmap.height;
  gpointer pixels = g_malloc0 (size);
  gpointer surface = p->cairo_image_surface_create_for_data (
      pixels, CAIRO_FORMAT_ARGB32, bitmap.width, bitmap.height, 4 * bitmap.width);
  gpointer cairo = p->cairo_create (surface);

  p->cairo_set_source_rgb (cairo, is_white, is_white, is_white);
  p->pango_cairo_show_layout (cairo, self->layout);
  p->cairo_destroy (cairo);
  p->cairo_surface_destroy (surface);
  bitmap.pixels = g_bytes_new_take (pixels, size);
  return bitmap;
}

const GstGpuBitmap *
gst_gpu_bitmaps_get_text (GstGpuBitmaps *self, const gchar *text, gboolean is_white)
{
  const Pango *pango = get_pango ();
  gboolean is_new;

  if (!pango) {
    WARN_ONCE (self, NOT_FOUND,
        "Labels are left out, because Pango (%s) is not installed. Install it, or set "
        "labels=false.",
        PANGO_LIBRARY);
    return NULL;
  }

  Entry *entry =
      find_entry (self, self->labels, g_strconcat (is_white ? "w" : "b", text, NULL), &is_new);
  if (is_new)
    entry->bitmap = set_text (self, pango, text, is_white);
  return entry->bitmap.pixels ? &entry->bitmap : NULL;
}

/* Returns no pixels if those of @rectangle cannot be read. */
static GstGpuBitmap
render_overlay (GstVideoOverlayRectangle *rectangle, gint width, gint height)
{
  GstBuffer *source = gst_video_overlay_rectangle_get_pixels_unscaled_argb (rectangle,
      GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA |
          GST_VIDEO_OVERLAY_FORMAT_FLAG_GLOBAL_ALPHA);
  const GstVideoMeta *meta = gst_buffer_get_video_meta (source);
  GstGpuBitmap bitmap = { .width = width, .height = height };
  GstVideoInfo in_info, out_info;
  GstVideoFrame in, out;

  gst_video_info_set_format (&in_info, meta->format, meta->width, meta->height);
  gst_video_info_set_format (&out_info, meta->format, width, height);
  if (!gst_video_frame_map (&in, &in_info, source, GST_MAP_READ))
    return bitmap;

  gpointer pixels = g_malloc (out_info.size);
  g_autoptr (GstBuffer) target =
      gst_buffer_new_wrapped_full (0, pixels, out_info.size, 0, out_info.size, NULL, NULL);
  GstVideoConverter *converter = gst_video_converter_new (&in_info, &out_info,
      gst_structure_new ("scaler", GST_VIDEO_CONVERTER_OPT_RESAMPLER_METHOD,
          GST_TYPE_VIDEO_RESAMPLER_METHOD, GST_VIDEO_RESAMPLER_METHOD_LINEAR, NULL));

  gst_video_frame_map (&out, &out_info, target, GST_MAP_WRITE);
  gst_video_converter_frame (converter, &in, &out);
  gst_video_converter_free (converter);
  gst_video_frame_unmap (&out);
  gst_video_frame_unmap (&in);
  bitmap.pixels = g_bytes_new_take (pixels, out_info.size);
  return bitmap;
}

/* A rectangle that has been moved is a copy with a new sequence number, but has the same buffer. */
const GstGpuBitmap *
gst_gpu_bitmaps_get_overlay (GstGpuBitmaps *self, GstVideoOverlayRectangle *rectangle)
{
  GstBuffer *source = gst_video_overlay_rectangle_get_pixels_unscaled_raw (rectangle,
      gst_video_overlay_rectangle_get_flags (rectangle) |
          GST_VIDEO_OVERLAY_FORMAT_FLAG_GLOBAL_ALPHA);
  guint width, height;
  gboolean is_new;

  gst_video_overlay_rectangle_get_render_rectangle (rectangle, NULL, NULL, &width, &height);
  if (MAX (width, height) > GST_GPU_MAX_SIDE) {
    WARN_ONCE (self, SETTINGS, "An overlay of %ux%u is left out, because a side can be at most %d.",
        width, height, GST_GPU_MAX_SIDE);
    return NULL;
  }

  Entry *entry = find_entry (
      self, self->overlays, g_strdup_printf ("%p %ux%u", source, width, height), &is_new);
  if (is_new) {
    entry->source = gst_buffer_ref (source);
    entry->bitmap = render_overlay (rectangle, (gint) width, (gint) height);
  }
  if (!entry->bitmap.pixels)
    WARN_ONCE (self, READ, "An overlay of %ux%u is left out, because its pixels cannot be read.",
        width, height);
  return entry->bitmap.pixels ? &entry->bitmap : NULL;
}
