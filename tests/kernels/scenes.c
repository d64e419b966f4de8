/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Layers and drawing against the reference. */
#include "config.h"

#include "support/scene-trial.h"

#define OVER GPU_OPERATOR_OVER
#define TILES(...) (const Tile[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const Tile[]){ __VA_ARGS__ }))

GST_START_TEST (every_format_is_a_canvas_and_a_tile)
{
  int n = 0;

  FOR_EACH_FORMAT (format) {
    const Canvas canvas = { format->name, 45, 27, .skew = n % 3 };

    check_tiles (canvas, GST_GPU_BACKGROUND_CHECKER + n++ % 4,
        TILES ({ "NV12", 30, 20, { -3, 5, 30, 20 }, OVER, 1 },
            { "BGRx", 40, 30, { 19, -2, 13, 16 }, OVER, 0.6 },
            { "YUY2", 9, 9, { 25, 9, 30, 30 }, OVER, 1 },
            { "BGRA", 12, 10, { 9, 11, 19, 7 }, OVER, 0.9 }));
    check_tiles ((Canvas){ "NV12", 24, 16 }, GST_GPU_BACKGROUND_BLACK,
        TILES ({ format->name, 21, 13, { 5, -1, 21, 13 }, OVER, 1 },
            { format->name, 21, 13, { 0, 12, 10, 7 }, OVER, 1 }));
  }
}
GST_END_TEST;

GST_START_TEST (tiles_at_every_phase)
{
  FOR_EACH_COMMON (format) {
    for (int at = -4; at < 5; at++)
      check_tiles ((Canvas){ *format, 22, 14 }, GST_GPU_BACKGROUND_WHITE,
          TILES ({ *format, 12, 9, { at, 1 - at, 12, 9 }, OVER, 1 },
              { "I420", 1, 1, { 9 + at, 6, 1, 1 }, OVER, 1 },
              { "NV12", 16, 8, { 12 + at, 7 + at, 16, 8 }, OVER, 0.5 }));
  }
}
GST_END_TEST;

GST_START_TEST (operators)
{
  static const gchar *const formats[] = { "AYUV", "RGBA", "A420", "NV12" };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    for (GpuOperator op = GPU_OPERATOR_SOURCE; op <= GPU_OPERATOR_ADD; op++)
      check_tiles ((Canvas){ formats[i], 24, 16 }, GST_GPU_BACKGROUND_TRANSPARENT,
          TILES ({ "RGB", 8, 8, { 0, 0, 10, 16 }, op, 1 },
              { "ARGB", 15, 9, { 3, 3, 15, 9 }, op, 0.7 }, { "RGB", 8, 8, { 20, 0, 4, 4 }, op, 1 },
              { "I420", 8, 8, { 6, 8, 16, 7 }, op, 0.4 }));
  }
}
GST_END_TEST;

GST_START_TEST (more_layers_than_one_launch_takes)
{
  Tile tiles[8];

  for (int i = 0; i < 8; i++)
    tiles[i] = (Tile){ i % 2 ? "RGBA" : "NV12", 16, 10, { 2 * i, i, 16 + i, 10 }, OVER, 0.5 };
  check_tiles ((Canvas){ "Y444", 36, 18 }, GST_GPU_BACKGROUND_CHECKER, tiles, 8);
}
GST_END_TEST;

GST_START_TEST (each_tile_has_its_own_colorimetry)
{
  check_tiles ((Canvas){ "NV12", 24, 16, ",colorimetry=bt709" }, GST_GPU_BACKGROUND_BLACK,
      TILES ({ "I420", 12, 8, { 0, 0, 12, 8 }, OVER, 1, ",colorimetry=1:4:0:0,chroma-site=jpeg" },
          { "P010_10LE", 14, 10, { 11, -3, 14, 10 }, OVER, 1, ",colorimetry=bt2100-pq" },
          { "P010_10LE", 14, 10, { -3, 9, 20, 12 }, OVER, 0.5, ",colorimetry=bt2100-hlg" }));
}
GST_END_TEST;

GST_START_TEST (fields_stay_apart)
{
  check_tiles ((Canvas){ "NV12", 24, 24, INTERLACED }, GST_GPU_BACKGROUND_BLACK,
      TILES ({ "NV12", 16, 16, { 1, 4, 16, 16 }, OVER, 1, INTERLACED },
          { "YUY2", 16, 24, { 8, 8, 12, 12 }, OVER, 0.5, INTERLACED }));
  check_tiles ((Canvas){ "NV12", 24, 24, INTERLACED }, GST_GPU_BACKGROUND_BLACK,
      TILES ({ "I420", 24, 22, { 0, 0, 24, 22 }, OVER, 1 },
          { "BGRx", 16, 24, { 8, 8, 12, 12 }, OVER, 0.5 }));
}
GST_END_TEST;

GST_START_TEST (a_wall_is_one_launch_and_hidden_tiles_are_none)
{
  Tile tiles[18] = { { "RGBA", 9, 9, { 3, 3, 30, 20 }, OVER, 0.5 },
    { "v210", 9, 9, { 1, 1, 9, 9 }, OVER, 1 } };

  for (int i = 0; i < 16; i++)
    tiles[2 + i] = (Tile){ "NV12", 20, 12, { i % 4 * 10, i / 4 * 6, 10, 6 }, OVER, 1 };
  check_tiles (
      (Canvas){ "NV12", 40, 24, .kernels = GPU_BATCH_JOBS >= 32 ? "batch_planes_semi8" : NULL },
      GST_GPU_BACKGROUND_CHECKER, tiles, 18);
}
GST_END_TEST;

static GBytes *
bitmap_new (int count)
{
  guint8 *bytes = g_new (guint8, 4 * count);

  fill_with_noise (bytes, (gsize) 4 * count, count);
  for (int i = 0; i < 4 * count; i++)
    bytes[i] = i % 4 == 3 ? bytes[i] : bytes[i] * bytes[i | 3] / 255;
  return g_bytes_new_take (bytes, (gsize) 4 * count);
}

GST_START_TEST (drawing_on_every_format)
{
  g_autoptr (GBytes) bitmap = bitmap_new (21 * 9);
  const GstGpuPrimitive primitives[] = {
    { GPU_PAINT_MOSAIC, { -3, 1, 40, 26 }, .colour = 0xff000000, .hides = TRUE },
    { GPU_PAINT_BLUR, { 83, 33, 30, 90 }, .colour = 0xff000000, .hides = TRUE },
    { GPU_PAINT_COLOUR, { 51, 3, 5, 5 }, .colour = 0xff102030, .hides = TRUE },
    { GPU_PAINT_COLOUR, { 21, 11, 90, 45 }, 3, 0xc0ff8000 },
    { GPU_PAINT_COLOUR, { -9, -9, 200, 200 }, 2, 0xffffffff },
    { GPU_PAINT_COLOUR, { 60, 40, 3, 7 }, 2, 0xff00ff00 },
    { GPU_PAINT_COLOUR, { 30, 30, 0, 7 }, 2, 0xff00ff00 },
    { GPU_PAINT_COLOUR, { G_MAXINT, G_MININT, G_MAXINT, 5 }, 0, 0xff00ff00 },
    { GPU_PAINT_BITMAP, { -5, 7, 21, 9 }, .colour = 0xff000000, .bitmap = bitmap },
    { GPU_PAINT_BITMAP, { 99, 52, 21, 9 }, .colour = 0x80000000, .bitmap = bitmap },
  };
  int n = 0;

  FOR_EACH_FORMAT (format)
    check_primitives (
        (Canvas){ format->name, 113, 59, .skew = n++ % 4 }, primitives, G_N_ELEMENTS (primitives));
  check_primitives (
      (Canvas){ "NV12", 113, 60, INTERLACED }, primitives + 2, G_N_ELEMENTS (primitives) - 2);
  check_primitives ((Canvas){ "NV12", 64, 32, .kernels = "" }, primitives + 4, 1);
}
GST_END_TEST;

GST_START_TEST (more_bitmaps_than_one_launch_takes)
{
  g_autoptr (GBytes) bitmap = bitmap_new (1);
  GstGpuPrimitive primitives[500];

  for (int i = 0; i < 500; i++)
    primitives[i] = (GstGpuPrimitive){ GPU_PAINT_BITMAP, { i % 25, i / 25, 1, 1 },
      .colour = 0xff000000, .bitmap = bitmap };
  check_primitives ((Canvas){ "RGB", 25, 20, .kernels = "draw_bytes draw_bytes" }, primitives, 500);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_format_is_a_canvas_and_a_tile);
  tcase_add_test (tests, tiles_at_every_phase);
  tcase_add_test (tests, operators);
  tcase_add_test (tests, more_layers_than_one_launch_takes);
  tcase_add_test (tests, each_tile_has_its_own_colorimetry);
  tcase_add_test (tests, fields_stay_apart);
  tcase_add_test (tests, a_wall_is_one_launch_and_hidden_tiles_are_none);
  tcase_add_test (tests, drawing_on_every_format);
  tcase_add_test (tests, more_bitmaps_than_one_launch_takes);
}
