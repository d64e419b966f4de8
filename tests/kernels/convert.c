/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The picture engine against the reference: random data, odd sizes and strides, and guard bytes
 * around every plane. */
#include <math.h>
#include <string.h>

#include "process/engine.h"
#include "process/format.h"
#include "process/kernels.h"
#include "support/rig.h"

#define GUARD 64
#define GUARD_BYTE 0xa5

typedef struct {
  const gchar *in_format;
  int in_width, in_height;
  const gchar *out_format;
  int out_width, out_height;
  const gchar *in_fields, *out_fields; /* more caps */
  int skew;                            /* added to the input's offsets and strides */
  Reference reference;                 /* its rectangles and flags */
  gboolean exact;
} Case;

static GstGpuFrameInfo
frame_info (const gchar *format, int width, int height, const gchar *fields)
{
  g_autofree gchar *text = g_strdup_printf (
      "video/x-raw,format=%s,width=%d,height=%d%s", format, width, height, fields ? fields : "");
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstGpuFrameInfo info;

  fail_unless (gst_gpu_frame_info_from_caps (&info, caps, NULL), "%s", text);
  return info;
}

static GstGpuLayout
guarded (GstGpuLayout layout, int skew)
{
  layout.size = 0;
  for (guint p = 0; p < layout.n_planes; p++) {
    GstGpuPlane *plane = &layout.planes[p];

    plane->offset = GST_ROUND_UP_16 (layout.size) + GUARD + skew;
    plane->stride = (gssize) GST_ROUND_UP_16 (plane->row_size) + 16 + skew;
    layout.size = plane->offset + plane->rows * plane->stride;
  }
  layout.size += GUARD;
  return layout;
}

/* The same bytes on the device. */
static GstGpuFrame
device_frame (const GstGpuLane *lane, const GstGpuLayout *layout, GstBuffer *contents)
{
  g_autoptr (GstAllocator) allocator =
      gst_gpu_allocator_new (lane->context, GST_GPU_PLACE_DEVICE, lane->stats);
  GstBuffer *buffer = gst_buffer_new_allocate (allocator, layout->size, NULL);
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  gst_buffer_extract (contents, 0, map.data, map.size);
  gst_buffer_unmap (buffer, &map);
  return (GstGpuFrame){ buffer, *layout, { 0, 0, (gint) layout->width, (gint) layout->height } };
}

/* Reads from a copy with the default layout, because unpack functions need aligned rows. */
static Picture *
read_picture (const GstGpuFrameInfo *info, const GstGpuLayout *layout, GstBuffer *buffer)
{
  guint8 *plain = g_malloc0 (info->layout.size);
  g_autoptr (GstBuffer) copy = gst_buffer_new_wrapped (plain, info->layout.size);

  for (guint p = 0; p < layout->n_planes; p++) {
    const GstGpuPlane *from = &layout->planes[p];
    const GstGpuPlane *to = &info->layout.planes[p];

    for (guint y = 0; y < from->rows; y++)
      gst_buffer_extract (buffer, from->offset + y * from->stride,
          plain + to->offset + y * to->stride, from->row_size);
  }
  return picture_new (&info->video, copy);
}

static gboolean
guards_are_intact (const GstGpuLayout *layout, GstBuffer *buffer)
{
  for (const GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes;
       plane++)
    for (guint y = 0; y < plane->rows; y++)
      gst_buffer_memset (buffer, plane->offset + y * plane->stride, GUARD_BYTE, plane->row_size);
  return buffer_is_flat (buffer, GUARD_BYTE);
}

static const gchar *const methods[] = { "nearest", "bilinear", "bicubic", "lanczos", "area" };

static GstGpuScaleMethod
method_called (const gchar *name)
{
  for (GstGpuScaleMethod method = 0; method < G_N_ELEMENTS (methods); method++) {
    if (g_strcmp0 (name, methods[method]) == 0)
      return method;
  }
  return GST_GPU_SCALE_BILINEAR;
}

static void
run_engine (const Case *c, const GstGpuFrameInfo *in, const GstGpuFrameInfo *out,
    const GstGpuLayout *layouts, GstBuffer *input, GstBuffer *output)
{
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuLane *lane = gst_gpu_lane_new (suite_context (), "test", stats, NULL);
  GstGpuEngine *engine = gst_gpu_engine_new (lane, in, out);
  g_auto (GstGpuFrame) src = device_frame (lane, &layouts[0], input);
  g_auto (GstGpuFrame) dst = device_frame (lane, &layouts[1], output);
  const GstGpuSettings settings = { .direction = c->reference.direction,
    .scale_method = method_called (c->reference.method),
    .antialias = !c->reference.aliased,
    .add_borders = c->reference.to.w > 0,
    .border_color = c->reference.border };
  g_autoptr (GError) error = NULL;
  GstMapInfo map;

  if (c->reference.from.w > 0)
    src.visible = c->reference.from;
  g_autoptr (GstGpuFence) done = gst_gpu_engine_run (engine, &settings, &src, &dst, &error);
  fail_unless (done && gst_gpu_fence_wait (done, &error), "%s", error ? error->message : "");

  fail_unless (gst_buffer_map (dst.buffer, &map, GST_MAP_READ));
  gst_buffer_fill (output, 0, map.data, map.size);
  gst_buffer_unmap (dst.buffer, &map);
  gst_gpu_engine_free (engine);
  gst_gpu_lane_free (lane);
  gst_gpu_stats_unref (stats);
}

static Difference
check (Case c)
{
  static guint32 seed;
  const GstGpuFrameInfo in = frame_info (c.in_format, c.in_width, c.in_height, c.in_fields);
  const GstGpuFrameInfo out = frame_info (c.out_format, c.out_width, c.out_height, c.out_fields);
  const GstGpuLayout layouts[] = { guarded (in.layout, c.skew), guarded (out.layout, 0) };
  g_autoptr (GstBuffer) input = noise_buffer_new (layouts[0].size, seed++);
  g_autoptr (GstBuffer) output = flat_buffer_new (layouts[1].size, GUARD_BYTE);

  run_engine (&c, &in, &out, layouts, input, output);

  g_autoptr (Picture) source = read_picture (&in, &layouts[0], input);
  g_autoptr (Picture) actual = read_picture (&out, &layouts[1], output);
  c.reference.in = source;
  c.reference.out = &out.video;
  const Difference d = reference_compare (&c.reference, actual, 1);

  g_autofree gchar *name = g_strdup_printf ("%s %dx%d to %s %dx%d", c.in_format, c.in_width,
      c.in_height, c.out_format, c.out_width, c.out_height);
  fail_unless (d.largest <= REFERENCE_TOLERANCE, "%s is off by %g in component %d at (%d, %d)",
      name, d.largest, d.c, d.x, d.y);
  fail_unless (!c.exact || pictures_are_equal (source, actual), "%s lost something", name);
  fail_unless (guards_are_intact (&layouts[1], output), "%s wrote outside the frame", name);
  return d;
}

/* The rows of the table that this GStreamer knows. */
static const GstGpuFormat *
known (const GstGpuFormat *format)
{
  while (format->name && gst_video_format_from_string (format->name) == GST_VIDEO_FORMAT_UNKNOWN)
    format++;
  return format;
}

#define FOR_EACH_FORMAT(f) \
  for (const GstGpuFormat *(f) = known (gst_gpu_formats ()); (f)->name; (f) = known ((f) + 1))

static const gchar *const common[] = { "NV12", "I420", "YUY2", "UYVY", "GRAY8", "RGB", "BGRx",
  "ARGB", "P010_10LE" };

#define FOR_EACH_COMMON(f) \
  for (const gchar *const *(f) = common; (f) < common + G_N_ELEMENTS (common); (f)++)

GST_START_TEST (every_pair_of_formats)
{
  int skew = 0;

  FOR_EACH_FORMAT (in)
    FOR_EACH_FORMAT (out)
      check ((Case){ in->name, 11, 5, out->name, 11, 5, .skew = skew++ % 4 });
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

/* Widths that are a multiple of four, with aligned rows, take the direct kernels. */
GST_START_TEST (direct_kernels)
{
  static const gchar *const sites[] = { ",chroma-site=jpeg", ",chroma-site=mpeg2",
    ",chroma-site=cosited" };
  static const gchar *const rgb[] = { "RGB", "BGR", "BGRx", "xRGB", "RGBA", "ABGR" };
  int n = 0;

  FOR_EACH_FORMAT (in) {
    for (gsize i = 0; i < G_N_ELEMENTS (rgb) && in->components[0].depth == 8; i++) {
      const gchar *site = in->components[1].sub_x ? sites[n++ % 3] : NULL;

      check ((Case){ in->name, 4, 1, rgb[i], 4, 1, site });
      check ((Case){ in->name, 132, 17 + (int) i % 2, rgb[i], 132, 17 + (int) i % 2, site });
    }
  }
}
GST_END_TEST;

static const GstGpuKernelCode *
kernel_for (const gchar *in_format, const gchar *out_format, guint alignment)
{
  const GstGpuFrameInfo in = frame_info (in_format, 3840, 2160, NULL);
  const GstGpuFrameInfo out = frame_info (out_format, 3840, 2160, NULL);
  const GstGpuRequest request = { GST_GPU_SETTINGS_DEFAULT, { 0, 0, 3840, 2160 },
    .alignment = alignment };
  g_autoptr (GstGpuPlan) plan = gst_gpu_plan_new (&in, &out, &request);

  fail_unless_equals_int (plan->passes->len, 1);
  return g_array_index (plan->passes, GstGpuPass, 0).code;
}

GST_START_TEST (plans_choose_direct_kernels)
{
  fail_unless (kernel_for ("NV12", "BGRx", 4) == &gst_gpu_kernel_semi_planar_420_to_rgb32);
  fail_unless (kernel_for ("I420", "RGB", 4) == &gst_gpu_kernel_planar_420_to_rgb24);
  fail_unless (kernel_for ("UYVY", "RGBA", 4) == &gst_gpu_kernel_packed_422_to_rgb32);
  fail_unless (kernel_for ("RGB", "BGR", 4) == &gst_gpu_kernel_rgb24_to_rgb24);
  fail_unless (kernel_for ("RGBA", "BGR", 16) == &gst_gpu_kernel_rgb32_to_rgb24);
  fail_unless (kernel_for ("RGBA", "BGR", 8) == &gst_gpu_kernel_resample);
  fail_unless (kernel_for ("NV12", "BGRx", 2) == &gst_gpu_kernel_resample);
}
GST_END_TEST;

GST_START_TEST (lossless_pairs_are_exact)
{
  static const gchar *const pairs[][2] = { { "NV12", "I420" }, { "I420", "NV21" },
    { "YUY2", "UYVY" }, { "UYVY", "Y42B" }, { "RGB", "xBGR" }, { "ARGB", "GBRA" },
    { "P010_10LE", "I420_10LE" }, { "GRAY16_BE", "GRAY16_LE" }, { "Y410", "Y444_10LE" } };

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
    { 20, 20, 20, 7 }, { 1, 2, 5, 1 }, { 2003, 3, 3, 2 } };
  const gchar *interlaced = ",interlace-mode=interleaved";

  for (gsize m = 0; m < G_N_ELEMENTS (methods); m++) {
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
      const int *s = sizes[i];

      check ((Case){ "RGBA", s[0], s[1], "NV12", s[2], s[3], .reference.method = methods[m] });
      check ((Case){ "NV12", s[0], s[1], "RGB", s[2], s[3], ",chroma-site=cosited",
          .reference.method = methods[m] });
      check ((Case){ "GRAY16_LE", s[0], s[1], "GRAY16_LE", s[2], s[3],
          .reference = { .method = methods[m], .aliased = TRUE } });
    }
    check ((Case){ "I420", 32, 32, "I420", 50, 60, interlaced, interlaced,
        .reference = { .from = { 1, 3, 28, 24 }, .method = methods[m], .interlaced = TRUE } });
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
  const gchar *interlaced = ",interlace-mode=interleaved";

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
    check ((Case){ "I420", 16, 16, "NV12", 16, 16, interlaced, interlaced,
        .reference = { .direction = d, .interlaced = !sideways } });
  }
}
GST_END_TEST;

GST_START_TEST (fields_are_kept_apart)
{
  const gchar *interlaced = ",interlace-mode=interleaved";

  FOR_EACH_COMMON (format) {
    check ((Case){
        *format, 24, 40, "BGRx", 24, 40, interlaced, interlaced, .reference.interlaced = TRUE });
    check ((Case){
        "RGB", 24, 40, *format, 17, 28, interlaced, interlaced, .reference.interlaced = TRUE });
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
  tcase_add_test (tests, direct_kernels);
  tcase_add_test (tests, plans_choose_direct_kernels);
  tcase_add_test (tests, lossless_pairs_are_exact);
  tcase_add_test (tests, sizes);
  tcase_add_test (tests, scalers);
  tcase_add_test (tests, colorimetry_and_siting);
  tcase_add_test (tests, crops_at_any_pixel);
  tcase_add_test (tests, borders);
  tcase_add_test (tests, directions);
  tcase_add_test (tests, fields_are_kept_apart);
  tcase_add_test (tests, rounding_has_no_bias);
}
