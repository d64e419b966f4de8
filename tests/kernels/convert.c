/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Formats, crops, turns and scalers against the reference. */
#include <math.h>

#include "support/trial.h"

static const gchar *const methods[] = { "nearest", "bilinear", "bicubic", "lanczos", "area" };

GST_START_TEST (every_pair_of_formats)
{
  int skew = 0;

  FOR_EACH_FORMAT (in)
    FOR_EACH_FORMAT (out)
      check (
          (Case){ in->name, 11, 5, out->name, 11, 5, .skew = skew++ % 4 == 0 ? 1 + skew % 3 : 0 });
}
GST_END_TEST;

GST_START_TEST (every_format_scales)
{
  FOR_EACH_FORMAT (format) {
    check ((Case){ format->name, 83, 37, format->name, 35, 19 });
    check ((Case){ format->name, 9, 7, "RGBA64_LE", 71, 21, .skew = 1 });
  }
}
GST_END_TEST;

GST_START_TEST (aligned_rows_to_rgb)
{
  static const gchar *const sites[] = { ",chroma-site=jpeg", ",chroma-site=mpeg2",
    ",chroma-site=cosited" };
  static const gchar *const rgb[] = { "RGB", "BGR", "BGRx", "xRGB", "RGBA", "ABGR" };
  int n = 0;

  FOR_EACH_FORMAT (in) {
    for (gsize i = 0;
         i < G_N_ELEMENTS (rgb) && (in->components[0].depth == 8 || in->name[0] == 'P'); i++) {
      const gchar *site = in->components[1].sub_x ? sites[n++ % 3] : NULL;

      check ((Case){ in->name, 4, 1, rgb[i], 4, 1, site });
      check ((Case){ in->name, 144, 5, rgb[i], 144, 5, site });
      check ((Case){ in->name, 132, 33 + (int) i % 4, rgb[i], 132, 33 + (int) i % 4, site });
    }
  }
}
GST_END_TEST;

GST_START_TEST (rgb_to_semi_planar)
{
  static const gchar *const sites[] = { ",chroma-site=jpeg", ",chroma-site=mpeg2",
    ",chroma-site=cosited,colorimetry=1:3:5:1" };

  for (gsize i = 0; i < G_N_ELEMENTS (sites); i++) {
    check ((Case){ "BGRx", 132, 34, "NV12", 132, 34, NULL, sites[i] });
    check ((Case){ "ARGB", 4, 2, "NV21", 4, 2, NULL, sites[i] });
  }
  check ((Case){ "BGRx", 8, 5, "NV12", 8, 5 });
}
GST_END_TEST;

GST_START_TEST (shrinking_yuv)
{
  static const gchar *const formats[] = { "NV12", "NV21", "I420", "YV12", "NV16", "Y42B" };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    check ((Case){ formats[i], 601, 111, "BGRx", 99, 37 });
    check ((Case){ formats[i], 9, 9, "Y444_16LE", 3, 2, .skew = 4 });
    check ((Case){ formats[i], 520, 90, "RGB", 300, 50, .reference.method = "lanczos" });
    check (
        (Case){ formats[i], 420, 98, "RGBP", 200, 70, .reference = { .from = { 3, 5, 399, 91 } } });
    check ((Case){ formats[i], 400, 40, "RGBA", 100, 70,
        .reference = { .to = { 0, 30, 100, 10 }, .border = 0x80102030 } });
    check (
        (Case){ formats[i], 40, 120, "RGBA", 300, 30, .reference = { .to = { 145, 0, 10, 30 } } });
    check ((Case){
        formats[i], 90, 120, "RGB", 30, 40, INTERLACED, INTERLACED, .reference.interlaced = TRUE });
  }
}
GST_END_TEST;

GST_START_TEST (lossless_pairs_are_exact)
{
  static const gchar *const pairs[][2] = { { "NV12", "I420" }, { "I420", "NV21" },
    { "YUY2", "UYVY" }, { "UYVY", "Y42B" }, { "RGB", "xBGR" }, { "ARGB", "GBRA" },
    { "P010_10LE", "I420_10LE" }, { "GRAY16_BE", "GRAY16_LE" }, { "Y410", "Y444_10LE" },
    { "v210", "Y210" }, { "I422_10LE", "v210" }, { "ARGB64", "RGBA64_LE" },
    { "RGBA64_LE", "ARGB64" } };

  for (gsize i = 0; i < G_N_ELEMENTS (pairs); i++)
    check ((Case){ pairs[i][0], 131, 35, pairs[i][1], 131, 35, .exact = TRUE });
}
GST_END_TEST;

GST_START_TEST (sizes)
{
  /* The last three need more of the input than a tile's rows can hold at once. */
  static const int sizes[][4] = { { 1, 1, 1, 1 }, { 3, 3, 3, 3 }, { 1, 1, 67, 19 },
    { 67, 19, 1, 1 }, { 96, 54, 32, 18 }, { 50, 9, 75, 4 }, { 1999, 3, 37, 2 }, { 16384, 2, 3, 1 },
    { 2, 4099, 3, 2 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    const int *s = sizes[i];

    FOR_EACH_COMMON (format) {
      check ((Case){ *format, s[0], s[1], "NV12", s[2], s[3], .skew = (int) i % 3 });
      check ((Case){ *format, s[0], s[1], "RGBA", s[2], s[3], .reference.aliased = i % 2 });
    }
  }
}
GST_END_TEST;

GST_START_TEST (scalers)
{
  static const int sizes[][4] = { { 67, 41, 23, 17 }, { 13, 9, 70, 31 }, { 48, 24, 24, 12 },
    { 20, 20, 20, 7 }, { 401, 49, 70, 19 }, { 130, 5, 300, 11 }, { 1, 2, 5, 1 },
    { 2003, 3, 3, 2 } };

  for (gsize m = 0; m < G_N_ELEMENTS (methods); m++) {
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
      const int *s = sizes[i];

      check ((Case){ "RGBA", s[0], s[1], "NV12", s[2], s[3], .reference.method = methods[m] });
      check ((Case){ "xRGB", s[0], s[1], "BGRA", s[2], s[3], .reference.method = methods[m] });
      check ((Case){ "ABGR", s[0], s[1], "RGBA64_LE", s[2], s[3], .reference.method = methods[m] });
      check ((Case){ "NV12", s[0], s[1], "RGB", s[2], s[3], ",chroma-site=cosited",
          .reference.method = methods[m] });
      check ((Case){ "GRAY16_LE", s[0], s[1], "GRAY16_LE", s[2], s[3],
          .reference = { .method = methods[m], .aliased = TRUE } });
    }
    check ((Case){ "I420", 32, 32, "I420", 50, 60, INTERLACED, INTERLACED,
        .reference = { .from = { 1, 3, 28, 24 }, .method = methods[m], .interlaced = TRUE } });
    check ((Case){ "RGBA", 150, 44, "RGBA", 60, 18, INTERLACED, INTERLACED,
        .reference = { .from = { 3, 1, 140, 42 }, .method = methods[m], .interlaced = TRUE } });
    check ((Case){ "NV12", 32, 32, "I420", 32, 32, .reference.method = methods[m], .exact = TRUE });
  }
}
GST_END_TEST;

GST_START_TEST (colorimetry_and_siting)
{
  static const gchar *const yuv[] = { ",colorimetry=bt601,chroma-site=jpeg",
    ",colorimetry=bt709,chroma-site=mpeg2", ",colorimetry=bt2020,chroma-site=cosited",
    ",colorimetry=1:4:0:0,chroma-site=v-cosited" };

  for (gsize i = 0; i < G_N_ELEMENTS (yuv); i++) {
    check ((Case){ "NV12", 20, 10, "BGRx", 20, 10, yuv[i], ",colorimetry=2:1:7:1" });
    check ((Case){ "RGB", 20, 10, "I420", 20, 10, ",colorimetry=2:1:7:1", yuv[i] });
    check ((Case){ "RGB", 20, 10, "BGR", 20, 10, ",colorimetry=2:1:7:1" });
    for (gsize j = 0; j < G_N_ELEMENTS (yuv); j++) {
      check ((Case){ "NV12", 21, 11, "NV12", 21, 11, yuv[i], yuv[j] });
      check ((Case){ "YUY2", 40, 20, "P010_10LE", 17, 31, yuv[i], yuv[j] });
    }
  }
}
GST_END_TEST;

GST_START_TEST (crops_at_any_pixel)
{
  FOR_EACH_COMMON (format) {
    for (int at = 0; at < 4; at++) {
      const Reference crop = { .from = { at, 3 - at, 20, 9 } };

      check ((Case){ *format, 28, 14, *format, 20, 9, .reference = crop });
      check ((Case){ *format, 28, 14, "BGRx", 20, 9, .reference = crop });
      check ((Case){ *format, 28, 14, "I420", 33, 5, .reference = crop });
    }
    check ((Case){ *format, 28, 14, "BGRx", 20, 9, .reference.from = { 0, 0, 20, 9 } });
  }
}
GST_END_TEST;

/* These take the variants for aligned pictures. The crop ends one pixel before the row does. */
GST_START_TEST (crops_of_whole_cells)
{
  static const gchar *const sites[] = { ",chroma-site=jpeg", ",chroma-site=mpeg2",
    ",chroma-site=cosited" };
  static const gchar *const targets[] = { "NV12", "I420", "RGB", "BGRx", "GRAY8", "P010_10LE",
    "Y41B" };
  int n = 0;

  FOR_EACH_COMMON (format) {
    for (gsize i = 0; i < 8 * G_N_ELEMENTS (targets); i++, n++) {
      const gboolean has_fields = i % 2 == 0 && i % 8 < 6 && n % 5 == 0;
      const Reference crop = {
        .from = { 4, 8, 16, 16 }, .direction = i % 8, .interlaced = has_fields
      };

      check (
          (Case){ *format, 21, 24, targets[i / 8], 16, 16, has_fields ? INTERLACED : sites[n % 3],
              has_fields ? INTERLACED : sites[n / 3 % 3], .reference = crop });
    }
  }
}
GST_END_TEST;

GST_START_TEST (chroma_in_every_fourth_column)
{
  for (int at = 0; at < 6; at++) {
    const gchar *site = at % 2 ? ",chroma-site=mpeg2" : ",chroma-site=jpeg";
    const Reference crop = { .from = { at, 1, 21, 9 }, .direction = at % 2 * 2 };

    FOR_EACH_COMMON (format) {
      check ((Case){ "Y41B", 28, 14, *format, 21, 9, site, .reference = crop });
      check ((Case){ *format, 28, 14, "Y41B", 21, 9, NULL, site, .reference = crop });
    }
    check ((Case){ "Y41B", 1 + at, 3, "Y41B", 3, 1 + at, .reference.direction = 1 });
  }
  check ((Case){ "Y41B", 131, 35, "Y41B", 131, 35, .exact = TRUE });
  check ((Case){
      "Y41B", 40, 40, "Y41B", 24, 24, INTERLACED, INTERLACED, .reference.interlaced = TRUE });
  check ((Case){ "RGBA", 20, 20, "Y41B", 204, 24,
      .reference = { .to = { 88, 0, 24, 24 }, .border = 0xff804020 } });
}
GST_END_TEST;

GST_START_TEST (borders)
{
  FOR_EACH_COMMON (format) {
    check ((Case){ "NV12", 40, 20, *format, 80, 80,
        .reference = { .to = { 0, 20, 80, 40 }, .border = 0x80c04020 } });
    check ((Case){ "RGBA", 20, 20, *format, 200, 24,
        .reference = { .to = { 88, 0, 24, 24 }, .border = 0xff000000 } });
  }
}
GST_END_TEST;

GST_START_TEST (directions)
{
  for (GstVideoOrientationMethod d = 0; d < GST_VIDEO_ORIENTATION_AUTO; d++) {
    const gboolean sideways = d == 1 || d == 3 || d >= 6;
    const GstVideoRectangle picture =
        sideways ? (GstVideoRectangle){ 18, 0, 36, 72 } : (GstVideoRectangle){ 0, 18, 72, 36 };

    FOR_EACH_COMMON (format) {
      check ((Case){ *format, 68, 19, *format, sideways ? 19 : 68, sideways ? 68 : 19,
          .reference.direction = d });
      check ((Case){ *format, 32, 32, "BGRx", 32, 32, .reference.direction = d });
      check ((Case){ "NV12", 41, 23, *format, 29, 75, ",chroma-site=mpeg2",
          .reference = { .from = { 3, 1, 30, 21 }, .method = "bicubic", .direction = d } });
    }
    check ((Case){ "RGB", 40, 20, "YUY2", 72, 72, .reference = { .to = picture, .direction = d } });
    check ((Case){ "I420", 16, 16, "NV12", 16, 16, INTERLACED, INTERLACED,
        .reference = { .direction = d, .interlaced = !sideways } });
  }
}
GST_END_TEST;

GST_START_TEST (fields_are_kept_apart)
{
  FOR_EACH_COMMON (format) {
    check ((Case){
        *format, 24, 40, "BGRx", 24, 40, INTERLACED, INTERLACED, .reference.interlaced = TRUE });
    check ((Case){
        "RGB", 24, 40, *format, 17, 28, INTERLACED, INTERLACED, .reference.interlaced = TRUE });
    for (int i = 0; i < 8; i++) {
      const Reference moved = { .from = { 0, i % 4, 24, 32 },
        .direction = i / 4 ? GST_VIDEO_ORIENTATION_VERT : GST_VIDEO_ORIENTATION_IDENTITY,
        .interlaced = TRUE };

      check (
          (Case){ *format, 24, 40, *format, 24, 32, INTERLACED, INTERLACED, .reference = moved });
      check ((Case){ *format, 24, 40, "BGRx", 24, 32, INTERLACED, INTERLACED, .reference = moved });
      check ((Case){ *format, 24, 40, "NV12", 18, 20, INTERLACED, INTERLACED, .reference = moved });
    }
  }
}
GST_END_TEST;

GST_START_TEST (rounding_has_no_bias)
{
  /* Halving without antialiasing lands on a tie in a quarter of all samples. */
  const Case halve = { "GRAY8", 256, 256, "GRAY8", 128, 128, .reference.aliased = TRUE };

  fail_unless (fabs (check (halve).mean) < 0.02);
  fail_unless (fabs (check ((Case){ "NV12", 128, 128, "BGRx", 128, 128 }).mean) < 0.02);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_pair_of_formats);
  tcase_add_test (tests, every_format_scales);
  tcase_add_test (tests, aligned_rows_to_rgb);
  tcase_add_test (tests, rgb_to_semi_planar);
  tcase_add_test (tests, shrinking_yuv);
  tcase_add_test (tests, lossless_pairs_are_exact);
  tcase_add_test (tests, sizes);
  tcase_add_test (tests, scalers);
  tcase_add_test (tests, colorimetry_and_siting);
  tcase_add_test (tests, crops_at_any_pixel);
  tcase_add_test (tests, crops_of_whole_cells);
  tcase_add_test (tests, chroma_in_every_fourth_column);
  tcase_add_test (tests, borders);
  tcase_add_test (tests, directions);
  tcase_add_test (tests, fields_are_kept_apart);
  tcase_add_test (tests, rounding_has_no_bias);
}
