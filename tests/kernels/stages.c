/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Demosaicing, warps, colour, grading and filters against the reference. */
#include <math.h>

#include "support/assets.h"
#include "support/trial.h"

#define LENS .undistort = { 40, 44, 19.3, 11.1, -0.31, 0.12, 0.01, -0.02, 0.05 }
#define TILT .perspective = { 1.1, 0.2, -3.3, -0.1, 0.9, 2.7, 0.002, -0.004, 1 }
#define BALANCE .brightness = 0.1, .contrast = 1.3, .saturation = 0.7, .hue = -0.2

/* For 16 bits, where positions and powers are no longer exact to a fraction of a code. */
#define DEEP 4

GST_START_TEST (demosaic)
{
  static const gchar *const orders[] = { "rggb", "bggr", "grbg", "gbrg" };
  const Reference balanced = { .stages = STAGES (.white_balance = { 1.9, 1, 1.4 },
                                   .framing.black_level = 16) };

  for (gsize i = 0; i < G_N_ELEMENTS (orders); i++) {
    for (int depth = 10; depth <= 16; depth += 2) {
      g_autofree gchar *deep = g_strdup_printf ("%s%d%s", orders[i], depth, i == 3 ? "be" : "le");

      check ((Case){ deep, 37, 19, "RGBA64_LE", 37, 19, .skew = (int) i, .reference = balanced });
    }
    for (int at = 0; at < 5; at++) {
      check ((Case){ orders[i], 40, 20, "RGB", 32, 9, .reference.from = { at, 4 - at, 32, 9 } });
      check ((Case){ orders[i], 4, 1 + at, "BGRx", 4, 1 + at, .reference = balanced });
      check ((Case){ orders[i], 1 + at, 2, "GBR", 1 + at, 2 });
    }
    check ((Case){ orders[i], 132, 35, "BGR", 132, 35, .reference = balanced });
    check ((Case){ orders[i], 132, 34, "ARGB", 132, 34 });
    check ((Case){
        orders[i], 8, 8, "RGB", 8, 8, .reference.stages = STAGES (.white_balance = { 20, 1, 0 }) });
    check ((Case){ orders[i], 40, 24, "NV12", 31, 19 });
  }
}
GST_END_TEST;

#define LEVELS(black, white) .framing.black_level = (black), .framing.white_level = (white)

GST_START_TEST (levels)
{
  const Reference deep = { .stages = STAGES (LEVELS (9000, 50000)) };

  FOR_EACH_COMMON (format) {
    check ((Case){ "GRAY16_LE", 37, 19, *format, 37, 19, .reference = deep });
    check ((Case){ "GRAY16_BE", 37, 19, *format, 21, 25, .reference = deep });
  }
  check ((Case){ "GRAY16_LE", 37, 19, "GRAY16_LE", 37, 19, .reference = deep });
  check ((Case){ "rggb16le", 36, 20, "RGBA64_LE", 36, 20, .reference = deep });
  check ((Case){ "gbrg", 36, 20, "RGB", 36, 20, .reference.stages = STAGES (LEVELS (0, 200)) });
  check ((Case){ "GRAY8", 39, 23, "NV12", 39, 23,
      .reference.stages = STAGES (LEVELS (30, 200), LENS, .blur = 1) });
  for (int i = 0; i < 2; i++)
    check ((Case){ "GRAY8", 16, 8, "RGB", 16, 8, ",colorimetry=2:0:0:0",
        .reference.stages = STAGES (LEVELS (40 * i, 200 * (1 - i))) });
  check ((Case){ "NV12", 16, 8, "I420", 16, 8, .reference = deep, .exact = TRUE });
}
GST_END_TEST;

GST_START_TEST (warps_read_and_write_every_format)
{
  const Reference warp = { .stages = STAGES (LENS, TILT), .border = 0x80c04020 };
  int skew = 0;

  FOR_EACH_FORMAT (format) {
    const double tolerance =
        format->components[0].depth > 10 ? format->components[0].depth > 12 ? DEEP : 1 : 0;

    check ((Case){ format->name, 39, 23, "RGBA", 39, 23, .skew = skew++ % 4, .reference = warp });
    check (
        (Case){ "RGBA", 39, 23, format->name, 39, 23, .reference = warp, .tolerance = tolerance });
  }
}
GST_END_TEST;

GST_START_TEST (warps)
{
  FOR_EACH_COMMON (format) {
    check ((Case){ *format, 44, 30, "BGRx", 39, 23, ",chroma-site=mpeg2",
        .reference = { .from = { 3, 5, 39, 23 }, .stages = STAGES (LENS) } });
    check ((Case){ *format, 40, 24, *format, 40, 24, INTERLACED, INTERLACED,
        .reference = { .stages = STAGES (TILT), .interlaced = TRUE } });
    check ((Case){ *format, 40, 28, *format, 40, 24, INTERLACED, INTERLACED,
        .reference = { .from = { 0, 3, 40, 24 }, .stages = STAGES (TILT), .interlaced = TRUE } });
  }
  check ((Case){ "GRAY16_LE", 4001, 3, "GRAY16_LE", 4001, 3,
      .reference.stages = STAGES (.perspective = { 1.01, 0, -7.7, 0, 1, 0.3, 0, 0, 1 }),
      .tolerance = DEEP });
  check ((Case){ "RGB", 31, 17, "RGB", 31, 17,
      .reference.stages = STAGES (.perspective = { 2, 0, 0, 0, 2, 0, 0, 0, 2 }), .exact = TRUE });
  /* Its horizon runs through the picture, exactly on a column. */
  check ((Case){ "RGB", 31, 17, "RGB", 31, 17,
      .reference.stages = STAGES (.perspective = { 1, 0, 0, 0, 1, 0, 0.125, 0, 1 }) });
}
GST_END_TEST;

GST_START_TEST (no_map_reads_outside_the_frame)
{
  static const double wild[] = { -INFINITY, -1e30, -65537, -1, -0.99, -0.5, 0, 6.5, 12, 12.5, 12.99,
    13, 32768, 4294967296, 1e30, INFINITY };
  const int n = G_N_ELEMENTS (wild);
  double map[G_N_ELEMENTS (wild) * G_N_ELEMENTS (wild) * 2];

  for (int i = 0; i < 2 * n * n; i++)
    map[i] = wild[i % 2 ? i / 2 / n : i / 2 % n];
  for (int size = 4; size <= 8; size += 4) {
    g_autoptr (GstGpuArray) remap = array_new (map, size, "16, 16, 2");

    FOR_EACH_COMMON (format) {
      check ((Case){
          *format, 13, 13, "RGBA", n, n, .reference.stages = STAGES (.framing.remap = remap) });
      check ((Case){ *format, 13, 13, "NV12", 9, 9,
          .reference.stages = STAGES (.framing.remap = remap, LENS, TILT) });
    }
  }
}
GST_END_TEST;

static void
check_light (
    const gchar *from, const gchar *to, Reference reference, const gchar *format, double tolerance)
{
  g_autofree gchar *in = g_strconcat (",colorimetry=", from, NULL);
  g_autofree gchar *out = g_strconcat (",colorimetry=", to, NULL);

  check ((Case){ "P010_10LE", 38, 20, format, 38, 20, in, out, .reference = reference,
      .tolerance = tolerance });
}

GST_START_TEST (transfers_and_primaries)
{
  const Reference gamma = { .stages = STAGES (.gamma_mode = GST_VIDEO_GAMMA_MODE_REMAP) };
  const Reference gamut = { .stages = STAGES (.primaries_mode = GST_VIDEO_PRIMARIES_MODE_FAST) };
  const Reference both = { .stages = STAGES (.gamma_mode = GST_VIDEO_GAMMA_MODE_REMAP,
                               .primaries_mode = GST_VIDEO_PRIMARIES_MODE_FAST) };

  for (int transfer = GST_VIDEO_TRANSFER_GAMMA10; transfer <= GST_VIDEO_TRANSFER_BT601;
       transfer++) {
    g_autofree gchar *yuv = g_strdup_printf ("2:3:%d:1", transfer);
    g_autofree gchar *rgb = g_strdup_printf ("1:1:%d:1", transfer);

    if (transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
      continue;
    check_light (yuv, "sRGB", gamma, "RGBA64_LE", DEEP);
    check_light ("2:3:7:1", rgb, gamma, "GBR_12LE", 1);
  }
  for (int primaries = GST_VIDEO_COLOR_PRIMARIES_BT709;
       primaries <= GST_VIDEO_COLOR_PRIMARIES_EBU3213; primaries++) {
    g_autofree gchar *yuv = g_strdup_printf ("2:3:5:%d", primaries);

    check_light (yuv, "sRGB", both, "RGBA64_LE", DEEP);
    check_light ("2:3:5:1", yuv, gamut, "Y444_10LE", 0);
  }
  check_light ("bt2020", "2:3:7:1", both, "NV12", 0);
  check_light ("bt2020", "sRGB", (Reference){ NULL }, "RGBA64_LE", 0);
}
GST_END_TEST;

GST_START_TEST (hdr)
{
  static const gchar *const kinds[] = { "bt2100-pq", "bt2100-hlg" };
  const Reference clip = { .stages = STAGES (.tone_mapping = GST_GPU_TONE_MAPPING_NONE) };

  for (int i = 0; i < 2; i++) {
    check_light (kinds[i], "sRGB", (Reference){ NULL }, "BGRx", 0);
    check_light (kinds[i], "sRGB", (Reference){ NULL }, "RGBA64_LE", DEEP);
    check_light (kinds[i], "sRGB", clip, "BGRx", 0);
    check_light (kinds[i], "bt709", (Reference){ NULL }, "NV12", 0);
    check_light (kinds[i], kinds[1 - i], (Reference){ NULL }, "Y444_12LE", 1);
    check_light ("bt709", kinds[i], (Reference){ NULL }, "Y444_16LE", DEEP);
  }
  check_light ("bt2100-pq,content-light-level=(string)4000:400", "sRGB",
      (Reference){ .peak = 4000 }, "RGB", 0);
  check_light ("bt2100-pq,mastering-display-info=(string)1:1:1:1:1:1:1:1:6000000:50", "sRGB",
      (Reference){ .peak = 600 }, "RGB", 0);
  check ((Case){ "P010_10LE", 90, 60, "BGRx", 19, 11, ",colorimetry=bt2100-pq" });
  check ((Case){ "P010_10LE", 8, 8, "BGRx", 8, 8, ",colorimetry=bt2100-pq" });
}
GST_END_TEST;

GST_START_TEST (balance_costs_no_pass)
{
  FOR_EACH_COMMON (in) {
    FOR_EACH_COMMON (out)
      check ((Case){ *in, 21, 9, *out, 21, 9, .reference.stages = STAGES (BALANCE) });
    check ((Case){ *in, 16, 8, "BGRx", 16, 8, .reference.stages = STAGES (.hue = 1) });
    check ((Case){
        *in, 16, 8, "NV12", 16, 8, .reference.stages = STAGES (.contrast = 2, .saturation = 2) });
    check ((Case){
        *in, 16, 8, "RGBA", 9, 5, .reference.stages = STAGES (.contrast = 0, .saturation = 0) });
  }
  check ((Case){ "NV12", 8, 8, "NV12", 8, 8, .reference.stages = STAGES (BALANCE) });
}
GST_END_TEST;

GST_START_TEST (tables)
{
  static const int sizes[][2] = { { 0, 2 }, { 0, 9 }, { 17, 0 }, { 5, 4 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (GstGpuLut) lut = lut_new (sizes[i][0], sizes[i][1]);

    /* The smallest cube's entries lie too far apart to be packed. */
    fail_unless_equals_int (lut->shape.is_packed, sizes[i][1] > 2);
    FOR_EACH_COMMON (format)
      check ((Case){
          *format, 33, 9, *format, 33, 9, .reference.stages = STAGES (BALANCE, .lut = lut) });
    check ((Case){ "ARGB", 130, 20, "RGBA64_LE", 57, 9, .reference.stages = STAGES (.lut = lut),
        .tolerance = 1 });
    /* Equal components lie between tetrahedra. */
    check ((Case){ "GRAY8", 33, 9, "RGB", 33, 9, .reference.stages = STAGES (.lut = lut) });
  }
}
GST_END_TEST;

GST_START_TEST (filters)
{
  const GstGpuSettings *const all[] = { STAGES (.blur = 1.3), STAGES (.blur = 0.2),
    STAGES (.blur = 1.4), STAGES (.sharpen = 5), STAGES (.denoise = 2),
    STAGES (.denoise = 1, .blur = 0.5, .sharpen = 0.7) };

  for (gsize i = 0; i < G_N_ELEMENTS (all); i++) {
    const Reference filter = { .stages = all[i] };

    check ((Case){ "RGBA", 45, 61, "xBGR", 45, 61, .reference = filter });
    check ((Case){ "BGRx", 50, 9, "RGBA", 43, 5,
        .reference = { .from = { (int) i, 3, 43, 5 }, .stages = all[i] } });
    check ((Case){ "ARGB", 35, 3, "ARGB", 35, 3, .skew = 4 - (int) i % 2, .reference = filter });
    check ((Case){ "RGBA64_LE", 35, 58, "RGBA64_LE", 35, 58, .reference = filter, .tolerance = 1 });
    check ((Case){ "NV12", 21, 11, "I420", 13, 17, .reference = filter });
    check ((Case){ "RGB", 1, 1, "RGB", 1, 1, .reference = filter });
    check ((Case){ "YUY2", 12, 21, "BGRx", 12, 21, INTERLACED, INTERLACED,
        .reference = { .stages = all[i], .interlaced = TRUE } });
    check ((Case){ "NV12", 12, 24, "NV12", 12, 20, INTERLACED, INTERLACED,
        .reference = { .from = { 0, 1, 12, 20 }, .stages = all[i], .interlaced = TRUE } });
    check ((Case){ "RGBA", 20, 10, "RGBA", 20, 20,
        .reference = { .to = { 0, 5, 20, 10 }, .border = 0xff102030, .stages = all[i] } });
  }
  check ((Case){ "RGBA", 8, 8, "BGRA", 8, 8, .reference.stages = all[0] });
  check ((Case){ "GRAY8", 3, 2, "GRAY8", 3, 2, .reference.stages = STAGES (.blur = 100) });
  check ((Case){ "RGB", 9, 9, "RGB", 9, 9,
      .reference.stages = STAGES (.blur = 1e-100, .denoise = 1e-100), .exact = TRUE });
}
GST_END_TEST;

GST_START_TEST (premultiplied_alpha)
{
  static const gchar *const formats[] = { "RGBA", "ABGR", "GBRA", "AYUV", "A420" };
  const Reference scale = { .stages = STAGES (.premultiply = TRUE, BALANCE) };
  const Reference blur = { .stages = STAGES (.premultiply = TRUE, .blur = 1.2) };
  const Reference warp = { .stages = STAGES (.premultiply = TRUE, TILT), .border = 0x40c04020 };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    check ((Case){ formats[i], 70, 38, formats[i], 31, 17, .reference = scale });
    check ((Case){ formats[i], 70, 38, "NV12", 31, 17, .reference = scale });
    check ((Case){ formats[i], 39, 23, "RGBA", 39, 23, .reference = blur });
    check ((Case){ formats[i], 39, 23, "RGBA", 20, 12, .reference = warp });
  }
  check ((Case){ "RGB", 39, 23, "RGBA", 39, 23, .reference = warp });
  check ((Case){ "RGBA", 40, 24, "RGBA", 20, 12, INTERLACED, INTERLACED,
      .reference = { .stages = scale.stages, .interlaced = TRUE } });
  check ((Case){ "RGBA", 9, 9, "BGRA", 9, 9, .reference.stages = STAGES (.premultiply = TRUE),
      .exact = TRUE });
}
GST_END_TEST;

GST_START_TEST (all_stages_in_their_order)
{
  g_autoptr (GstGpuLut) lut = lut_new (0, 3);
  const GstGpuSettings *stages = STAGES (LENS, TILT, BALANCE, .lut = lut, .denoise = 3, .blur = 0.6,
      .sharpen = 1, .gamma_mode = GST_VIDEO_GAMMA_MODE_REMAP, .white_balance = { 1.5, 1, 1.2 });
  const Reference reference = { .from = { 1, 2, 40, 24 },
    .to = { 6, 0, 18, 30 },
    .method = "lanczos",
    .direction = GST_VIDEO_ORIENTATION_90R,
    .border = 0xff804020,
    .stages = stages };

  check ((Case){ "grbg12le", 44, 28, "v210", 30, 30, .reference = reference });

  const Difference d = check ((Case){ "NV12", 150, 72, "NV12", 75, 35,
      .reference = { .method = "lanczos",
          .stages = STAGES (.undistort = { 90, 90, 64, 36, -0.2 }, .lut = lut, .sharpen = 1) } });
  fail_unless (fabs (d.mean) < 0.1);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, demosaic);
  tcase_add_test (tests, levels);
  tcase_add_test (tests, warps_read_and_write_every_format);
  tcase_add_test (tests, warps);
  tcase_add_test (tests, no_map_reads_outside_the_frame);
  tcase_add_test (tests, transfers_and_primaries);
  tcase_add_test (tests, hdr);
  tcase_add_test (tests, balance_costs_no_pass);
  tcase_add_test (tests, tables);
  tcase_add_test (tests, filters);
  tcase_add_test (tests, premultiplied_alpha);
  tcase_add_test (tests, all_stages_in_their_order);
}
