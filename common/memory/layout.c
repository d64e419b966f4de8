/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/layout.h"

#include <string.h>

#define PALETTE_SIZE 1024

static gssize
last_row_offset (const GstGpuPlane *plane)
{
  return (gssize) plane->offset + ((gssize) plane->rows - 1) * plane->stride;
}

gssize
gst_gpu_plane_get_start (const GstGpuPlane *plane)
{
  return MIN ((gssize) plane->offset, last_row_offset (plane));
}

gssize
gst_gpu_plane_get_end (const GstGpuPlane *plane)
{
  return MAX ((gssize) plane->offset, last_row_offset (plane)) + (gssize) plane->row_size;
}

gssize
gst_gpu_layout_get_start (const GstGpuLayout *layout)
{
  gssize start = G_MAXSSIZE;

  for (guint p = 0; p < layout->n_planes; p++)
    start = MIN (start, gst_gpu_plane_get_start (&layout->planes[p]));
  return start;
}

gssize
gst_gpu_layout_get_end (const GstGpuLayout *layout)
{
  gssize end = 0;

  for (guint p = 0; p < layout->n_planes; p++)
    end = MAX (end, gst_gpu_plane_get_end (&layout->planes[p]));
  return end;
}

gsize
gst_gpu_layout_get_payload (const GstGpuLayout *layout)
{
  gsize payload = 0;

  for (guint p = 0; p < layout->n_planes; p++)
    payload += layout->planes[p].row_size * layout->planes[p].rows;
  return payload;
}

gboolean
gst_gpu_layout_has_padding (const GstGpuLayout *layout)
{
  const GstVideoFormatInfo *format = layout->format;
  const gboolean has_spare_luma =
      format && format->n_planes == 1 && layout->width % (1u << format->w_sub[1]) != 0;

  return has_spare_luma || gst_gpu_layout_get_payload (layout) < layout->size;
}

gboolean
gst_gpu_layouts_are_congruent (const GstGpuLayout *a, const GstGpuLayout *b)
{
  for (guint p = 0; p < a->n_planes; p++) {
    if (a->planes[p].stride != b->planes[p].stride ||
        a->planes[p].offset - a->planes[0].offset != b->planes[p].offset - b->planes[0].offset)
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_gpu_layout_matches (const GstGpuLayout *actual, const GstGpuLayout *expected)
{
  return actual->planes[0].offset == expected->planes[0].offset && actual->size >= expected->size &&
      gst_gpu_layouts_are_congruent (actual, expected);
}

/* For formats such as v210, whose pixels are not a whole number of bytes apart. */
static gsize
default_stride (const GstVideoFormatInfo *format, guint width, guint plane)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, format->format, width, 1);
  return (gsize) info.stride[plane];
}

void
gst_gpu_layout_set_dimensions (GstGpuLayout *layout, guint width, guint height)
{
  const GstVideoFormatInfo *format = layout->format;

  if (layout->frame_height > 0 && height != layout->height)
    layout->frame_height = 2 * height;
  layout->width = width;
  layout->height = height;
  layout->n_planes = format->n_planes;
  for (guint p = 0; p < format->n_planes; p++)
    layout->planes[p].row_size = 0;

  for (guint c = 0; c < format->n_components; c++) {
    GstGpuPlane *plane = &layout->planes[format->plane[c]];
    const gsize n_samples = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH (format, c, (gint) width);
    const gsize row_size = format->pixel_stride[c] > 0
        ? n_samples * format->pixel_stride[c]
        : default_stride (format, width, format->plane[c]);

    plane->row_size = MAX (plane->row_size, row_size);
    plane->rows = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT (format, c, (gint) height);
  }

  if (GST_VIDEO_FORMAT_INFO_HAS_PALETTE (format)) {
    layout->planes[1].stride = PALETTE_SIZE;
    layout->planes[1].row_size = PALETTE_SIZE;
    layout->planes[1].rows = 1;
  }
}

GstGpuLayout
gst_gpu_layout_tighten (const GstGpuLayout *layout)
{
  GstGpuLayout tight = *layout;

  if (tight.format)
    gst_gpu_layout_set_dimensions (&tight, tight.width, tight.height);
  tight.size = 0;
  for (GstGpuPlane *plane = tight.planes; plane < tight.planes + tight.n_planes; plane++) {
    plane->offset = tight.size;
    plane->stride = (gssize) plane->row_size;
    tight.size += plane->row_size * plane->rows;
  }
  return tight;
}

static guint
parse_peak (const GstCaps *caps)
{
  GstVideoContentLightLevel content;
  GstVideoMasteringDisplayInfo display;

  if (gst_video_content_light_level_from_caps (&content, caps) &&
      content.max_content_light_level > 0)
    return content.max_content_light_level;
  if (gst_video_mastering_display_info_from_caps (&display, caps))
    return display.max_display_mastering_luminance / 10000;
  return 0;
}

/* GStreamer replaces the whole of a colorimetry that lacks its matrix, though a decoder often knows
 * the range alone. This puts back what the caps do say. */
static void
keep_known_colorimetry (GstVideoInfo *video, const GstStructure *structure)
{
  const gchar *text = gst_structure_get_string (structure, "colorimetry");
  GstVideoColorimetry *colorimetry = &video->colorimetry;
  GstVideoColorimetry said;

  if (!text || !gst_video_colorimetry_from_string (&said, text))
    return;

  /* BT.2100 has only one matrix and one set of primaries. */
  const gboolean is_hdr = said.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
      said.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
  if (is_hdr && said.primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    said.primaries = GST_VIDEO_COLOR_PRIMARIES_BT2020;
  if (said.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN && GST_VIDEO_INFO_IS_YUV (video) &&
      said.primaries == GST_VIDEO_COLOR_PRIMARIES_BT2020)
    colorimetry->matrix = GST_VIDEO_COLOR_MATRIX_BT2020;

  if (said.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
    colorimetry->range = said.range;
  else if (GST_VIDEO_INFO_IS_YUV (video))
    colorimetry->range = GST_VIDEO_COLOR_RANGE_16_235;
  if (said.transfer != GST_VIDEO_TRANSFER_UNKNOWN)
    colorimetry->transfer = said.transfer;
  if (said.primaries != GST_VIDEO_COLOR_PRIMARIES_UNKNOWN)
    colorimetry->primaries = said.primaries;
}

/* GStreamer 1.22 replaces the chroma-site along with a colorimetry that is missing. */
static void
keep_known_site (GstVideoInfo *video, const GstStructure *structure)
{
  const gchar *text = gst_structure_get_string (structure, "chroma-site");
  const GstVideoChromaSite said = gst_video_chroma_site_from_string (text ? text : "");

  if (said != GST_VIDEO_CHROMA_SITE_UNKNOWN)
    video->chroma_site = said;
}

/* GStreamer reads the caps of single fields only if they have a feature that says so too, and a
 * recording keeps no features. */
static gboolean
read_video_info (GstVideoInfo *video, const GstCaps *caps)
{
  const gchar *mode = gst_structure_get_string (gst_caps_get_structure (caps, 0), "interlace-mode");

  if (g_strcmp0 (mode, "alternate") != 0)
    return gst_video_info_from_caps (video, caps);

  g_autoptr (GstCaps) marked = gst_caps_copy (caps);
  gst_caps_set_features (
      marked, 0, gst_caps_features_new_single (GST_CAPS_FEATURE_FORMAT_INTERLACED));
  return gst_video_info_from_caps (video, marked);
}

static gboolean
parse_video (GstGpuFrameInfo *info, const GstCaps *caps)
{
  const GstVideoInfo *video = &info->video;
  GstGpuLayout *layout = &info->layout;

  if (!read_video_info (&info->video, caps) || GST_VIDEO_FORMAT_INFO_IS_TILED (video->finfo) ||
      video->finfo->n_planes == 0)
    return FALSE;

  keep_known_colorimetry (&info->video, gst_caps_get_structure (caps, 0));
  keep_known_site (&info->video, gst_caps_get_structure (caps, 0));
  info->is_video = TRUE;
  info->peak = parse_peak (caps);
  layout->format = video->finfo;
  layout->size = video->size;
  for (guint p = 0; p < video->finfo->n_planes; p++)
    layout->planes[p] = (GstGpuPlane){ .offset = video->offset[p], .stride = video->stride[p] };
  gst_gpu_layout_set_dimensions (layout, video->width, GST_VIDEO_INFO_FIELD_HEIGHT (video));
  if (video->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE) {
    layout->frame_height = video->height;
    return TRUE;
  }

  /* GStreamer gives both fields of interlaced 4:2:0 the same number of chroma rows. */
  for (guint p = 1; p < layout->n_planes && GST_VIDEO_INFO_IS_INTERLACED (video); p++) {
    GstGpuPlane *plane = &layout->planes[p];
    const gsize limit = p + 1 < layout->n_planes ? plane[1].offset : layout->size;

    if (plane->rows < layout->height && plane->rows % 2 == 1 &&
        plane->offset + (plane->rows + 1) * plane->stride <= limit)
      plane->rows++;
  }
  return TRUE;
}

/* Formats are "rggb" and the like, or "rggb10le" to "rggb16be" in two bytes. */
static gboolean
parse_bayer (GstGpuFrameInfo *info, const GstStructure *structure, gint width, gint height)
{
  const gchar *format = gst_structure_get_string (structure, "format");
  g_autoptr (GstCaps) rgb = gst_caps_new_full (gst_structure_copy (structure), NULL);
  GstGpuLayout *layout = &info->layout;

  if (!format || width < 1 || height < 1)
    return FALSE;

  const gboolean wide = strlen (format) > 4;
  gst_structure_set_name (gst_caps_get_structure (rgb, 0), "video/x-raw");
  gst_caps_set_simple (rgb, "format", G_TYPE_STRING, wide ? "RGBA64_LE" : "RGBx", "interlace-mode",
      G_TYPE_STRING, "progressive", NULL);
  if (!gst_video_info_from_caps (&info->video, rgb))
    return FALSE;

  info->video.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  g_strlcpy (info->bayer, format, sizeof info->bayer);
  layout->format =
      gst_video_format_get_info (wide ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_GRAY8);
  layout->planes[0].stride = (gssize) GST_ROUND_UP_4 (width) * (wide ? 2 : 1);
  layout->size = (gsize) layout->planes[0].stride * height;
  gst_gpu_layout_set_dimensions (layout, width, height);
  return TRUE;
}

/* Types are "uint8" to "float64", and dimensions "640:640:3:1". */
static gboolean
parse_tensor (GstGpuLayout *layout, const GstStructure *structure)
{
  const gchar *type = gst_structure_get_string (structure, "types");
  const gchar *dimensions = gst_structure_get_string (structure, "dimensions");
  guint64 bits;

  if (!type || !dimensions ||
      !g_ascii_string_to_unsigned (type + strcspn (type, "123456789"), 10, 8, 64, &bits, NULL))
    return FALSE;

  g_auto (GStrv) sides = g_strsplit (dimensions, ":", -1);
  guint64 size = bits / 8;
  for (gchar **side = sides; *side; side++) {
    guint64 length;
    if (!g_ascii_string_to_unsigned (*side, 10, 0, G_MAXUINT / size, &length, NULL))
      return FALSE;
    size *= MAX (length, 1); /* 0 marks an unused dimension */
  }

  layout->n_planes = 1;
  layout->planes[0] = (GstGpuPlane){ .stride = (gssize) size, .row_size = size, .rows = 1 };
  layout->size = size;
  return TRUE;
}

gboolean
gst_gpu_caps_check_size (const GstCaps *caps, GError **error)
{
  gint width = 0, height = 0;

  if (gst_caps_is_fixed (caps)) {
    gst_structure_get_int (gst_caps_get_structure (caps, 0), "width", &width);
    gst_structure_get_int (gst_caps_get_structure (caps, 0), "height", &height);
  }
  if (width <= GST_GPU_MAX_SIDE && height <= GST_GPU_MAX_SIDE)
    return TRUE;

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
      "Frames of %dx%d are too large. The limit is %d pixels a side.", width, height,
      GST_GPU_MAX_SIDE);
  return FALSE;
}

gboolean
gst_gpu_frame_info_from_caps (GstGpuFrameInfo *info, const GstCaps *caps, GError **error)
{
  gboolean ok = gst_caps_is_fixed (caps);

  *info = (GstGpuFrameInfo){ .frame_duration = GST_CLOCK_TIME_NONE };
  if (!gst_gpu_caps_check_size (caps, error))
    return FALSE;

  if (ok) {
    const GstStructure *structure = gst_caps_get_structure (caps, 0);
    gint width = 0, height = 0, rate_n, rate_d;

    gst_structure_get_int (structure, "width", &width);
    gst_structure_get_int (structure, "height", &height);
    if (gst_structure_get_fraction (structure, "framerate", &rate_n, &rate_d) && rate_n > 0)
      info->frame_duration = gst_util_uint64_scale_int (GST_SECOND, rate_d, rate_n);

    if (gst_structure_has_name (structure, "video/x-raw"))
      ok = width > 0 && height > 0 && parse_video (info, caps);
    else if (gst_structure_has_name (structure, "video/x-bayer"))
      ok = parse_bayer (info, structure, width, height);
    else
      ok = parse_tensor (&info->layout, structure);
  }

  if (!ok) {
    g_autofree gchar *text = gst_caps_to_string (caps);
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "These caps do not describe a linear frame of a known size under 4 GiB: %s", text);
  }
  return ok;
}
