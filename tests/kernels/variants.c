/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Forces each variant of each built-in kernel, and checks it against the reference with guard
 * bytes. A variant without a row here fails the test. */
#include "support/assets.h"
#include "support/scene-trial.h"

/* KERNEL_FAMILIES comes from the build, and calls FAMILY() for each. */
#define FAMILY(name) extern const GstGpuKernelCode gst_gpu_##name##_kernels[];
KERNEL_FAMILIES
#undef FAMILY
#define FAMILY(name) gst_gpu_##name##_kernels,
static const GstGpuKernelCode *const families[] = { KERNEL_FAMILIES };

enum {
  SHRINK = 1 << 0,
  TABLE = 1 << 1,
  LENS = 1 << 2,
  REMAP = 1 << 3,
  DENOISE = 1 << 4,
  PREMULTIPLY = 1 << 5,
  WALL = 1 << 6,
  DRAW = 1 << 7,
  TURN = 1 << 8,
};

static const struct {
  const gchar *kernel, *in, *out;
  int work;
} rows[] = {
  { "pointwise_up_planar8_aligned", "I420", "RGB" },
  { "pointwise_up_semi8_aligned", "NV12", "BGRx" },
  { "pointwise_up_yuy2_aligned", "YUY2", "RGBP" },
  { "pointwise_down_chroma16_aligned", "NV12", "NV12", TABLE },
  { "pointwise_down_packed8888_aligned", "BGRx", "I420" },
  { "pointwise_kept_planar8_aligned", "I420", "NV12" },
  { "pointwise_kept_semi8_aligned", "NV12", "P010_10LE" },
  { "pointwise_moved_semi8_aligned", "NV12", "NV12", TURN },
  { "pointwise_moved_yuy2_aligned", "UYVY", "NV12" },
  { "pointwise_up_semi16_ops_aligned", "P010_10LE", "RGB", TABLE },
  { "pointwise_full_planar8", "GBRA", "BGRA" },
  { "pointwise_full_planar16", "Y444_10LE", "RGB" },
  { "pointwise_full_semi8", "NV24", "BGRx" },
  { "pointwise_full_packed24", "RGB", "RGBP" },
  { "pointwise_full_packed32", "Y410", "ARGB" },
  { "pointwise_full_packed64", "RGBA64_LE", "RGBA" },
  { "pointwise_up_planar8", "A420", "RGBA" },
  { "pointwise_up_planar16", "I420_10LE", "RGBA64_LE" },
  { "pointwise_up_semi8", "NV12", "BGRx" },
  { "pointwise_up_yuy2", "UYVY", "RGB" },
  { "pointwise_up_semi16", "P010_10LE", "RGB10A2_LE" },
  { "pointwise_up_y210", "Y210", "BGRx" },
  { "pointwise_up_v210", "v210", "BGRx" },
  { "pointwise_down_planar8", "GBRA", "A420" },
  { "pointwise_down_chroma16", "NV12", "NV12", TABLE },
  { "pointwise_down_planar16", "GBR_10LE", "P010_10LE" },
  { "pointwise_down_semi8", "NV24", "UYVY" },
  { "pointwise_down_packed24", "BGR", "YUY2" },
  { "pointwise_down_packed8888", "BGRx", "NV12" },
  { "pointwise_down_packed32", "RGB10A2_LE", "I420" },
  { "pointwise_down_packed64", "ARGB64", "Y210" },
  { "pointwise_moved_planar8", "I420", "NV12" },
  { "pointwise_moved_planar8_alpha", "A420", "A420" },
  { "pointwise_moved_planar16", "I422_10LE", "P010_10LE" },
  { "pointwise_moved_semi8", "NV12", "YUY2" },
  { "pointwise_moved_yuy2", "YUY2", "I420" },
  { "pointwise_moved_semi16", "P010_10LE", "NV12" },
  { "pointwise_moved_y210", "Y210", "NV16" },
  { "pointwise_moved_v210", "v210", "P010_10LE" },
  { "pointwise_full_packed32_ops", "RGBA", "BGRA", TABLE },
  { "pointwise_up_planar8_ops", "I420", "RGB", TABLE },
  { "pointwise_up_planar16_ops", "I420_10LE", "RGB", TABLE },
  { "pointwise_up_semi8_ops", "NV21", "RGB", TABLE },
  { "pointwise_up_semi16_ops", "P010_10LE", "RGB", TABLE },
  { "separable_planes_planar8", "I420", "NV12", SHRINK },
  { "separable_planes_planar16", "I420_10LE", "P010_10LE", SHRINK },
  { "separable_planes_semi8", "NV12", "I420", SHRINK },
  { "separable_planes_yuy2", "YUY2", "NV12", SHRINK },
  { "separable_planes_semi16", "P010_10LE", "NV12", SHRINK },
  { "separable_pixels_planar8", "I420", "RGB", SHRINK },
  { "separable_pixels_semi8", "NV12", "BGRx", SHRINK },
  { "separable_pixels_packed24", "BGR", "NV12", SHRINK },
  { "separable_pixels_packed8888", "RGBA", "BGRA", SHRINK },
  { "separable_pixels_packed8888", "xRGB", "RGBA", SHRINK },
  { "separable_pixels", "v210", "RGB", SHRINK },
  { "separable_general", "RGB", "BGRx", SHRINK | TABLE },
  { "deinterlace_linear_bytes", "I420" },
  { "deinterlace_linear_words", "P010_10LE" },
  { "deinterlace_adaptive_bytes", "NV12" },
  { "deinterlace_adaptive_words", "v210" },
  { "deinterlace_adaptive_words", "GRAY16_BE" },
  { "v210_pack", "UYVY", "v210" },
  { "batch_planes_planar8", "I420", "NV12", WALL },
  { "batch_planes_semi8", "NV12", "NV12", WALL },
  { "batch_pixels_planar8", "I420", "BGRx", WALL },
  { "batch_pixels_semi8", "NV12", "BGRx", WALL },
  { "batch_pixels", "P010_10LE", "BGRx", WALL },
  { "draw_any", NULL, "Y410", DRAW },
  { "draw_any_420", NULL, "P010_10LE", DRAW },
  { "draw_bytes", NULL, "UYVY", DRAW },
  { "draw_bytes_420", NULL, "NV12", DRAW },
  { "draw_means", NULL, "RGB", DRAW },
  { "map_computed", "RGB", "RGB", LENS },
  { "map_remapped", "RGB", "RGB", REMAP },
  { "warp_any", "P010_10LE", "RGB", LENS },
  { "warp_any_ops", "P010_10LE", "RGB", LENS | TABLE },
  { "warp_bytes", "RGBA", "BGRA", LENS },
  { "warp_bytes_ops", "I420", "RGB", LENS | TABLE },
  { "warp_semi8", "NV12", "NV12", LENS },
  { "demosaic_bytes", "rggb", "RGB" },
  { "demosaic_bytes_ops", "grbg", "RGB", TABLE },
  { "demosaic_words", "bggr12le", "RGBA64_LE" },
  { "demosaic_words_ops", "gbrg16be", "RGB", TABLE },
  { "denoise_any", "P010_10LE", "RGB", DENOISE },
  { "denoise_bytes", "RGB", "RGB", DENOISE },
  { "denoise_semi8", "NV12", "NV12", DENOISE },
  { "premultiply_any", "RGBA64_LE", "RGBA", SHRINK | PREMULTIPLY },
  { "premultiply_bytes", "RGBA", "RGBA", SHRINK | PREMULTIPLY },
};

/* A map that mirrors the picture and moves it by a fraction of a pixel. */
static GstGpuArray *
mirroring_map (int width, int height)
{
  g_autofree double *map = g_new (double, 2 * width * height);
  g_autofree gchar *shape = g_strdup_printf ("%d, %d, 2", height, width);

  for (int i = 0; i < 2 * width * height; i++) {
    const div_t place = div (i / 2, width);

    map[i] = i % 2 ? place.quot + 0.25 : width - 1.5 - place.rem;
  }
  return array_new (map, 4, shape);
}

static void
check_scene (Canvas canvas, const gchar *in)
{
  const GstGpuPrimitive primitives[] = {
    { GPU_PAINT_MOSAIC, { 1, 1, 30, 25 }, .colour = 0xff000000, .hides = TRUE },
    { GPU_PAINT_COLOUR, { 5, 3, 150, 50 }, 4, 0x80ff8000 },
  };
  Tile tiles[4];

  for (int i = 0; i < 4; i++)
    tiles[i] = (Tile){ in, 70, 24, { i * canvas.width / 4, i, canvas.width / 4, 13 },
      GPU_OPERATOR_OVER, 1 };
  if (in)
    check_tiles (canvas, GST_GPU_BACKGROUND_BLACK, tiles, G_N_ELEMENTS (tiles));
  else
    check_primitives (canvas, primitives, G_N_ELEMENTS (primitives));
}

typedef struct {
  int width, height, skew;
} Shape;

/* The first shape has whole blocks far from any edge. The others leave the aligned paths, unless
 * the variant has only those. */
GST_START_TEST (variant)
{
  static const Shape any[] = { { 208, 58, 0 }, { 141, 37, 4 }, { 22, 10, 2 } };
  static const Shape aligned[] = { { 224, 64, 0 }, { 160, 32, 16 }, { 32, 32, 0 } };
  const Shape *shapes = g_str_has_suffix (rows[__i__].kernel, "_aligned") ? aligned : any;
  g_autoptr (GstGpuLut) lut = lut_new (0, 5);
  const int work = rows[__i__].work;

  for (gsize i = 0; i < G_N_ELEMENTS (any); i++) {
    const int width = shapes[i].width, height = shapes[i].height;
    if (work & (WALL | DRAW)) {
      check_scene ((Canvas){ rows[__i__].out, width, height, .skew = shapes[i].skew,
                       .among_kernels = rows[__i__].kernel },
          rows[__i__].in);
      continue;
    }

    if (g_str_has_prefix (rows[__i__].kernel, "deinterlace")) {
      for (gboolean is_bottom = FALSE; is_bottom <= TRUE; is_bottom++)
        check_field ((Case){ rows[__i__].in, width, height, .skew = shapes[i].skew,
                         .kernels = rows[__i__].kernel },
            strstr (rows[__i__].kernel, "adaptive") != NULL, is_bottom);
      continue;
    }

    g_autoptr (GstGpuArray) map = work & REMAP ? mirroring_map (width, height) : NULL;
    const GstGpuSettings *stages = STAGES (.lut = work & TABLE ? lut : NULL, .framing.remap = map,
        .undistort = { work & LENS ? width : 0, work & LENS ? width : 0, 0.4 * width, 0.5 * height,
            -0.2 },
        .denoise = work & DENOISE ? 1 : 0, .premultiply = (work & PREMULTIPLY) != 0);

    if (work & TURN) {
      check ((Case){ rows[__i__].in, width, height, rows[__i__].out, height, width,
          ",chroma-site=mpeg2", ",chroma-site=mpeg2", .skew = shapes[i].skew,
          .reference.direction = GST_VIDEO_ORIENTATION_90R, .among_kernels = rows[__i__].kernel });
      continue;
    }

    check ((Case){ rows[__i__].in, width, height, rows[__i__].out,
        work & SHRINK ? width * 5 / 9 : width, work & SHRINK ? height / 2 : height,
        .skew = shapes[i].skew, .reference.stages = stages, .among_kernels = rows[__i__].kernel });
  }
}
GST_END_TEST;

GST_START_TEST (every_variant_has_a_row)
{
  for (gsize f = 0; f < G_N_ELEMENTS (families); f++) {
    for (const GstGpuKernelCode *code = families[f]; code->name; code++) {
      gboolean has_row = FALSE;

      for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
        has_row |= g_str_equal (code->name + strlen ("gst_gpu_"), rows[i].kernel);
      fail_unless (has_row, "No row forces %s", code->name);
    }
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, variant, 0, G_N_ELEMENTS (rows));
  tcase_add_test (tests, every_variant_has_a_row);
}
