/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/formats/format.h"

/* clang-format off */

/* A component with a byte or two to itself: plane, offset and step in words, then the rest. */
#define WORD(bits, low, p, at, every, x, y) \
  { .plane = (p), .offset = (at) * (((bits) + 7) / 8), .step = (every) * (((bits) + 7) / 8), \
    .size = ((bits) + 7) / 8, .depth = (bits), .shift = (low), .sub_x = (x), .sub_y = (y) }
#define PLANE(bits, p) WORD (bits, 0, p, 0, 1, 0, 0)
#define PART(bits, at, every) WORD (bits, 0, 0, at, every, 0, 0)

/* A component that shares a word of the given bytes. */
#define FIELD(bytes, bits, low) { .step = (bytes), .size = (bytes), .depth = (bits), .shift = (low) }

#define PLANAR(bits, cb, cr, x, y) \
  PLANE (bits, 0), WORD (bits, 0, cb, 0, 1, x, y), WORD (bits, 0, cr, 0, 1, x, y)
#define SEMI_PLANAR(bits, low, cb, cr, x, y) \
  WORD (bits, low, 0, 0, 1, 0, 0), WORD (bits, low, 1, cb, 2, x, y), WORD (bits, low, 1, cr, 2, x, y)
#define PACKED_422(bits, low, y, cb, cr) \
  WORD (bits, low, 0, y, 2, 0, 0), WORD (bits, low, 0, cb, 4, 1, 0), WORD (bits, low, 0, cr, 4, 1, 0)
#define PACKED(bits, every, a, b, c) PART (bits, a, every), PART (bits, b, every), PART (bits, c, every)
#define PLANES(bits, a, b, c) PLANE (bits, a), PLANE (bits, b), PLANE (bits, c)

#define YUV GST_GPU_MODEL_YUV
#define GREY GST_GPU_MODEL_GREY
#define RGB GST_GPU_MODEL_RGB

static const GstGpuFormat formats[] = {
  { "BGRx",       RGB,  { PACKED (8, 4, 2, 1, 0) } },
  { "RGBx",       RGB,  { PACKED (8, 4, 0, 1, 2) } },
  { "xRGB",       RGB,  { PACKED (8, 4, 1, 2, 3) } },
  { "xBGR",       RGB,  { PACKED (8, 4, 3, 2, 1) } },
  { "RGBA",       RGB,  { PACKED (8, 4, 0, 1, 2), PART (8, 3, 4) } },
  { "BGRA",       RGB,  { PACKED (8, 4, 2, 1, 0), PART (8, 3, 4) } },
  { "ARGB",       RGB,  { PACKED (8, 4, 1, 2, 3), PART (8, 0, 4) } },
  { "ABGR",       RGB,  { PACKED (8, 4, 3, 2, 1), PART (8, 0, 4) } },
  { "RGB",        RGB,  { PACKED (8, 3, 0, 1, 2) } },
  { "BGR",        RGB,  { PACKED (8, 3, 2, 1, 0) } },
  { "RGBP",       RGB,  { PLANES (8, 0, 1, 2) } },
  { "BGRP",       RGB,  { PLANES (8, 2, 1, 0) } },
  { "GBR",        RGB,  { PLANES (8, 2, 0, 1) } },
  { "GBRA",       RGB,  { PLANES (8, 2, 0, 1), PLANE (8, 3) } },
  { "GBR_10LE",   RGB,  { PLANES (10, 2, 0, 1) } },
  { "GBR_12LE",   RGB,  { PLANES (12, 2, 0, 1) } },
  { "GBR_16LE",   RGB,  { PLANES (16, 2, 0, 1) } },
  { "RGB16",      RGB,  { FIELD (2, 5, 11), FIELD (2, 6, 5), FIELD (2, 5, 0) } },
  { "RGB10A2_LE", RGB,  { FIELD (4, 10, 0), FIELD (4, 10, 10), FIELD (4, 10, 20), FIELD (4, 2, 30) } },
  { "BGR10A2_LE", RGB,  { FIELD (4, 10, 20), FIELD (4, 10, 10), FIELD (4, 10, 0), FIELD (4, 2, 30) } },
  { "RGBA64_LE",  RGB,  { PACKED (16, 4, 0, 1, 2), PART (16, 3, 4) } },
  { "ARGB64",     RGB,  { PACKED (16, 4, 1, 2, 3), PART (16, 0, 4) } },

  { "NV12",       YUV,  { SEMI_PLANAR (8, 0, 0, 1, 1, 1) } },
  { "I420",       YUV,  { PLANAR (8, 1, 2, 1, 1) } },
  { "NV21",       YUV,  { SEMI_PLANAR (8, 0, 1, 0, 1, 1) } },
  { "YV12",       YUV,  { PLANAR (8, 2, 1, 1, 1) } },
  { "A420",       YUV,  { PLANAR (8, 1, 2, 1, 1), PLANE (8, 3) } },
  { "YUY2",       YUV,  { PACKED_422 (8, 0, 0, 1, 3) } },
  { "UYVY",       YUV,  { PACKED_422 (8, 0, 1, 0, 2) } },
  { "YVYU",       YUV,  { PACKED_422 (8, 0, 0, 3, 1) } },
  { "NV16",       YUV,  { SEMI_PLANAR (8, 0, 0, 1, 1, 0) } },
  { "NV61",       YUV,  { SEMI_PLANAR (8, 0, 1, 0, 1, 0) } },
  { "Y42B",       YUV,  { PLANAR (8, 1, 2, 1, 0) } },
  { "Y444",       YUV,  { PLANAR (8, 1, 2, 0, 0) } },
  { "NV24",       YUV,  { SEMI_PLANAR (8, 0, 0, 1, 0, 0) } },
  { "AYUV",       YUV,  { PACKED (8, 4, 1, 2, 3), PART (8, 0, 4) } },
  { "VUYA",       YUV,  { PACKED (8, 4, 2, 1, 0), PART (8, 3, 4) } },
  { "Y41B",       YUV,  { PLANAR (8, 1, 2, 2, 0) } },
  { "P010_10LE",  YUV,  { SEMI_PLANAR (10, 6, 0, 1, 1, 1) } },
  { "P012_LE",    YUV,  { SEMI_PLANAR (12, 4, 0, 1, 1, 1) } },
  { "P016_LE",    YUV,  { SEMI_PLANAR (16, 0, 0, 1, 1, 1) } },
  { "I420_10LE",  YUV,  { PLANAR (10, 1, 2, 1, 1) } },
  { "I420_12LE",  YUV,  { PLANAR (12, 1, 2, 1, 1) } },
  { "I422_10LE",  YUV,  { PLANAR (10, 1, 2, 1, 0) } },
  { "I422_12LE",  YUV,  { PLANAR (12, 1, 2, 1, 0) } },
  { "v210",       YUV,  { PACKED_422 (10, 0, 1, 0, 2) }, .is_v210 = TRUE },
  { "Y210",       YUV,  { PACKED_422 (10, 6, 0, 1, 3) } },
  { "Y444_10LE",  YUV,  { PLANAR (10, 1, 2, 0, 0) } },
  { "Y444_12LE",  YUV,  { PLANAR (12, 1, 2, 0, 0) } },
  { "Y444_16LE",  YUV,  { PLANAR (16, 1, 2, 0, 0) } },
  { "Y410",       YUV,  { FIELD (4, 10, 10), FIELD (4, 10, 0), FIELD (4, 10, 20), FIELD (4, 2, 30) } },

  { "GRAY8",      GREY, { PLANE (8, 0) } },
  { "GRAY16_LE",  GREY, { PLANE (16, 0) } },
  { "GRAY16_BE",  GREY, { { .step = 2, .size = 2, .depth = 16, .big_endian = TRUE } } },
  { NULL },
};

/* clang-format on */

const GstGpuFormat *
gst_gpu_formats (void)
{
  return formats;
}

const GstGpuFormat *
gst_gpu_format_find (const gchar *name)
{
  for (const GstGpuFormat *format = formats; format->name; format++) {
    if (g_strcmp0 (format->name, name) == 0)
      return format;
  }
  return NULL;
}

GpuLayout
gst_gpu_format_get_layout (const GstGpuFormat *format)
{
  const GpuComponent *c = format->components;

  if (c[1].depth == 0 || c[1].plane != c[2].plane)
    return GPU_LAYOUT_PLANAR;
  if (c[0].plane != c[1].plane)
    return GPU_LAYOUT_SEMI_PLANAR;
  return c[1].sub_x > 0 ? GPU_LAYOUT_PACKED_422 : GPU_LAYOUT_PACKED;
}
