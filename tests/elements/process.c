/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpuprocess as users meet it: known values, what it negotiates, and what becomes of metas. */
#include <math.h>
#include <stdlib.h>

#include "support/rig.h"

/* A frame whose components each have one value. */
static GstBuffer *
solid_new (const GstVideoInfo *info, const guint8 *values)
{
  GstBuffer *buffer = flat_buffer_new (info->size, 0);
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, info, buffer, GST_MAP_WRITE));
  for (guint c = 0; c < MIN (info->finfo->n_components, 4); c++) {
    guint8 *data = GST_VIDEO_FRAME_COMP_DATA (&frame, c);

    for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT (&frame, c); y++)
      for (int x = 0; x < GST_VIDEO_FRAME_COMP_WIDTH (&frame, c); x++)
        data[y * GST_VIDEO_FRAME_COMP_STRIDE (&frame, c) +
            x * GST_VIDEO_FRAME_COMP_PSTRIDE (&frame, c)] = values[c];
  }
  gst_video_frame_unmap (&frame);
  return buffer;
}

/* Takes over @input. */
static Picture *
convert (GstHarness *h, GstBuffer *input)
{
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  const GstVideoInfo info = rig_get_output_info (h);

  return picture_new (&info, output);
}

static void
assert_solid (const Picture *picture, const guint8 *values, int tolerance)
{
  for (int c = 0; c < MIN (picture->n_components, 4); c++)
    for (int i = 0; i < picture->width[c] * picture->height[c]; i++) {
      if (abs (picture->codes[c][i] - values[c]) > tolerance)
        ck_abort_msg ("component %d is %d at %d, not %d", c, picture->codes[c][i], i, values[c]);
    }
}

static void
check_solid (GstHarness *h, const gchar *caps, const guint8 *from, const guint8 *to)
{
  const GstVideoInfo info = info_of (caps);

  gst_harness_set_src_caps_str (h, caps);
  g_autoptr (Picture) picture = convert (h, solid_new (&info, from));
  assert_solid (picture, to, 1);
}

GST_START_TEST (odd_sizes_are_red_to_the_edge)
{
  static const gchar *const caps[] = { VIDEO (I420, 321, 241), VIDEO (NV12, 321, 241),
    VIDEO (I420, 3, 3), VIDEO (NV12, 3, 3), VIDEO (I420, 1, 1), VIDEO (NV12, 1, 1) };
  g_autoptr (GstHarness) h = rig_new (PROCESS, NULL, "video/x-raw,format=RGB");

  for (gsize i = 0; i < G_N_ELEMENTS (caps); i++)
    check_solid (h, caps[i], (guint8[4]){ 81, 90, 240 }, (guint8[4]){ 255, 0, 0 });
}
GST_END_TEST;

GST_START_TEST (matrix_follows_the_caps)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, NULL, "video/x-raw,format=RGB");
  const guint8 yuv[4] = { 120, 90, 180 };

  check_solid (h, VIDEO (NV12, 16, 16) ",colorimetry=bt601", yuv, (guint8[4]){ 204, 94, 44 });
  check_solid (h, VIDEO (NV12, 16, 16) ",colorimetry=bt709", yuv, (guint8[4]){ 214, 101, 41 });
  check_solid (h, VIDEO (NV12, 16, 16) ",colorimetry=1:4:0:0", yuv, (guint8[4]){ 193, 96, 53 });
}
GST_END_TEST;

/* Each siting is the one that the picture's height does not suggest. */
GST_START_TEST (siting_follows_caps_that_have_no_colorimetry)
{
  static const struct {
    const gchar *caps;
    int chroma[4];
  } cases[] = {
    { VIDEO (NV12, 4, 2) ",chroma-site=mpeg2", { 20, 120, 220, 220 } },
    { VIDEO (NV12, 4, 720) ",chroma-site=jpeg", { 20, 70, 170, 220 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (PROCESS, cases[i].caps, "video/x-raw,format=Y444");
    const gsize size = rig_get_input_info (h).size;
    GstBuffer *input = gst_buffer_new_allocate (NULL, size, NULL);

    for (gsize at = 0; at < size; at += 4)
      gst_buffer_fill (input, at, (guint8[]){ 20, 20, 220, 220 }, 4);
    g_autoptr (Picture) picture = convert (h, input);
    for (int x = 0; x < 4; x++)
      fail_unless_equals_int (picture->codes[1][x], cases[i].chroma[x]);
  }
}
GST_END_TEST;

static void
check_grey (const gchar *line, const gchar *in_caps, const gchar *format)
{
  g_autofree gchar *out_caps = g_strconcat ("video/x-raw,format=", format, NULL);
  g_autoptr (GstHarness) h = rig_new (line, in_caps, out_caps);
  const GstVideoInfo in = rig_get_input_info (h);
  GstBuffer *input = noise_buffer_new (in.size, 1);

  for (gsize at = in.offset[1]; at < in.size; at += 2)
    gst_buffer_fill (input, at, in.finfo->depth[0] > 8 ? "\0\x80" : "\x80\x80", 2);
  g_autoptr (Picture) p = convert (h, input);
  for (int i = 0; i < p->width[1] * p->height[1]; i++) {
    const int neutral = GST_VIDEO_INFO_IS_RGB (&p->info) ? p->codes[0][i] : 1 << (p->depth[1] - 1);

    fail_unless (p->codes[1][i] == neutral && p->codes[2][i] == neutral, "%s to %s", line, format);
  }
}

GST_START_TEST (grey_stays_grey)
{
  static const gchar *const formats[] = { "BGRx", "BGR10A2_LE", "GBR_12LE", "RGBA64_LE,width=37",
    "I420,colorimetry=1:4:7:4", "Y410", "P016_LE,colorimetry=bt2100-hlg" };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    check_grey (PROCESS, VIDEO (NV12, 64, 64), formats[i]);
    check_grey (PROCESS, VIDEO (P010_10LE, 64, 64), formats[i]);
    check_grey (PROCESS, VIDEO (P010_10LE, 64, 64) ",colorimetry=bt2100-pq", formats[i]);
    check_grey ("gpuupload ! gpuprocess undistort=<50,50,32,32,-0.2,0,0,0,0> gamma-mode=remap "
                "primaries-mode=fast contrast=1.2 hue=0.3 denoise=1 blur=1 sharpen=1 ! gpudownload",
        VIDEO (NV12, 64, 64), formats[i]);
  }
}
GST_END_TEST;

GST_START_TEST (resize_geometry)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! gpuprocess antialias=false ! gpudownload",
      VIDEO (GRAY8, 4, 1), VIDEO (GRAY8, 2, 1));
  g_autoptr (Picture) picture =
      convert (h, gst_buffer_new_memdup ((guint8[]){ 0, 100, 200, 240 }, 4));

  fail_unless_equals_int (picture->codes[0][0], 50);
  fail_unless_equals_int (picture->codes[0][1], 220);
}
GST_END_TEST;

GST_START_TEST (a_checkerboard_shrinks_to_grey)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 3840, 2160), VIDEO (GRAY8, 1280, 720));
  const gsize size = (gsize) 3840 * 2160;
  guint8 *board = g_malloc (size);

  for (gsize i = 0; i < size; i++)
    board[i] = (i + i / 3840) % 2 ? 255 : 0;
  g_autoptr (Picture) picture = convert (h, gst_buffer_new_wrapped (board, size));
  assert_solid (picture, (guint8[4]){ 128 }, 3);
}
GST_END_TEST;

GST_START_TEST (negotiation)
{
  static const struct {
    const gchar *in, *allowed, *expected;
  } cases[] = {
    { VIDEO (NV12, 64, 36), "", VIDEO (NV12, 64, 36) },
    { VIDEO (NV12, 64, 36), ",width=32", VIDEO (NV12, 32, 18) ",pixel-aspect-ratio=1/1" },
    { VIDEO (NV12, 64, 36), ",height=72", VIDEO (NV12, 128, 72) },
    { VIDEO (NV12, 64, 36), ",width=[1,48]", VIDEO (NV12, 48, 28) },
    { VIDEO (NV12, 64, 36), ",width=36,height=36", "video/x-raw,pixel-aspect-ratio=16/9" },
    { VIDEO (RGB, 451, 300), ",width=320", VIDEO (RGB, 320, 213) ",pixel-aspect-ratio=1/1" },
    { VIDEO (NV12, 32, 36) ",pixel-aspect-ratio=2/1", ",pixel-aspect-ratio=1/1",
        VIDEO (NV12, 64, 36) },
    { VIDEO (NV12, 8, 8), ",format={GRAY8,BGRx,YUY2,I420}", "video/x-raw,format=I420" },
    { VIDEO (YUY2, 8, 8), ",format={NV12,BGRx}", "video/x-raw,format=BGRx" },
    { VIDEO (RGBA, 8, 8), ",format={BGRx,AYUV}", "video/x-raw,format=AYUV" },
    { VIDEO (P010_10LE, 8, 8), ",format={NV12,Y444_10LE}", "video/x-raw,format=Y444_10LE" },
    /* A smaller picture would otherwise be taken for BT.601. */
    { VIDEO (NV12, 8, 720), ",height=360", "video/x-raw,colorimetry=bt709,chroma-site=mpeg2" },
    { VIDEO (NV12, 8, 8) ",colorimetry=bt709", ",format=RGB", "video/x-raw,colorimetry=1:1:5:1" },
    { VIDEO (RGB, 8, 8), ",format=NV12", "video/x-raw,colorimetry=2:4:7:1" },
    { VIDEO (I420, 8, 8) ",colorimetry=bt709", ",format=NV12,colorimetry={bt601,bt709}",
        "video/x-raw,colorimetry=bt709" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *allowed = g_strconcat ("video/x-raw", cases[i].allowed, NULL);
    g_autoptr (GstHarness) h = rig_new (PROCESS, cases[i].in, allowed);
    g_autoptr (GstCaps) expected = gst_caps_from_string (cases[i].expected);

    rig_check_noise (h, 1);
    g_autoptr (GstCaps) actual = gst_pad_get_current_caps (h->sinkpad);
    fail_unless (
        gst_caps_is_subset (actual, expected), "case %d: %s", (int) i, gst_caps_to_string (actual));
  }
}
GST_END_TEST;

GST_START_TEST (the_same_format_passes_through)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (NV12, 32, 32), VIDEO (NV12, 32, 32));

  rig_check_noise (h, 1);
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_LAUNCH), 0);
  fail_unless_equals_uint64 (stat_of (h->element, "process", "frames"), 1);
}
GST_END_TEST;

GST_START_TEST (impossible_caps_fail_cleanly)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, NULL, "video/x-raw,framerate=1/1");
  g_autoptr (GstCaps) caps = gst_caps_from_string (VIDEO (NV12, 32, 32));
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (h, gst_event_new_caps (caps));
  gst_harness_push_event (h, gst_event_new_segment (&segment));
  fail_unless_equals_int (
      gst_harness_push (h, noise_buffer_new (1536, 1)), GST_FLOW_NOT_NEGOTIATED);
}
GST_END_TEST;

GST_START_TEST (hdr_is_mapped_or_kept_but_never_relabelled)
{
  static const struct {
    const gchar *allowed, *colorimetry;
  } cases[] = {
    { "video/x-raw,format=I420_10LE", "bt2100-pq" },
    { "video/x-raw,width=4", "bt2100-pq" },
    { "video/x-raw,format=NV12,colorimetry=bt2100-pq", "bt2100-pq" },
    { "video/x-raw,format=NV12", "bt709" },
    { "video/x-raw,format=BGRx", "sRGB" },
    { "video/x-raw,colorimetry=bt709", "bt709" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (PROCESS,
        VIDEO (P010_10LE, 8, 8) ",colorimetry=bt2100-pq,content-light-level=(string)2000:300",
        cases[i].allowed);
    g_autoptr (GstBuffer) input = noise_buffer_new (256, 1);

    rig_check (h, input, (Reference){ .peak = 2000 });
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
    const GstVideoInfo out = rig_get_output_info (h);
    fail_unless (
        gst_video_colorimetry_matches (&out.colorimetry, cases[i].colorimetry), "case %d", (int) i);
    fail_unless_equals_int (
        gst_structure_has_field (gst_caps_get_structure (caps, 0), "content-light-level"),
        g_str_equal (cases[i].colorimetry, "bt2100-pq"));
  }
}
GST_END_TEST;

GST_START_TEST (bayer_is_flat_in_every_order)
{
  static const gchar *const orders[] = { "rggb", "bggr", "grbg", "gbrg" };
  const guint8 colour[4] = { 200, 100, 50 };

  for (int n = 0; n < 16; n++) {
    const gchar *order = orders[n % 4];
    g_autofree gchar *line = g_strdup_printf (
        "gpuupload ! gpuprocess crop-left=%d crop-top=%d ! gpudownload", n / 4, n / 8);
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-bayer,format=%s,width=16,height=6,framerate=1/1", order);
    g_autoptr (GstHarness) h = rig_new (line, caps, NULL);
    guint8 mosaic[16 * 6];

    for (int i = 0; i < 16 * 6; i++)
      mosaic[i] = colour[strcspn ("rgb", (gchar[]){ order[i / 16 % 2 * 2 + i % 2], 0 })];
    g_autoptr (Picture) picture = convert (h, gst_buffer_new_memdup (mosaic, sizeof mosaic));
    fail_unless_equals_int (picture->width[0], 16 - n / 4);
    assert_solid (picture, colour, 0);
  }
}
GST_END_TEST;

GST_START_TEST (bayer_keeps_its_depth)
{
  g_autoptr (GstHarness) h =
      rig_new (PROCESS, "video/x-bayer,format=rggb12le,width=4,height=4,framerate=1/1", NULL);
  g_autoptr (Picture) picture = convert (h, flat_buffer_new (32, 7));

  fail_unless_equals_string (picture->info.finfo->name, "GBR_12LE");
  fail_unless_equals_int (picture->codes[0][5], 0x707);
}
GST_END_TEST;

GST_START_TEST (dither_keeps_the_mean)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! gpuprocess dither=bayer ! gpudownload",
      VIDEO (GRAY16_LE, 8, 8), VIDEO (RGB, 8, 8));

  for (int code = 0; code < 65536; code += 257 * 15 + (code % 2 == 0 ? 37 : 220)) {
    guint16 flat[64];
    int sum = 0;

    for (int i = 0; i < 64; i++)
      flat[i] = GUINT16_TO_LE (code);
    g_autoptr (Picture) picture = convert (h, gst_buffer_new_memdup (flat, sizeof flat));
    for (int i = 0; i < 64; i++) {
      fail_unless (abs (picture->codes[0][i] * 257 - code) < 257);
      fail_unless_equals_int (picture->codes[0][i], picture->codes[2][i]);
      sum += picture->codes[0][i];
    }
    fail_unless (fabs (sum / 64.0 - code / 257.0) <= 1 / 127.0);
  }
}
GST_END_TEST;

GST_START_TEST (properties_change_between_frames)
{
  g_autoptr (GstHarness) h =
      rig_new (PROCESS, VIDEO (RGB, 80, 40), VIDEO (RGBA, 20, 20) ",pixel-aspect-ratio=1/1");
  g_autoptr (GstBuffer) input = noise_buffer_new (9600, 1);

  rig_check (h, input, (Reference){ .to = { 0, 5, 20, 10 }, .border = 0xff000000 });
  g_object_set (
      child (h->element, "process"), "border-color", 0x12345678, "antialias", FALSE, NULL);
  rig_check (
      h, input, (Reference){ .to = { 0, 5, 20, 10 }, .border = 0x12345678, .aliased = TRUE });
  g_object_set (child (h->element, "process"), "add-borders", FALSE, NULL);
  rig_check (h, input, (Reference){ .aliased = TRUE });
  gst_util_set_object_arg (child (h->element, "process"), "scale-method", "area");
  rig_check (h, input, (Reference){ .method = "area" });
}
GST_END_TEST;

GST_START_TEST (a_crop_changes_the_size_while_playing)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 32, 600), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (28800, 1);
  GstElement *process = child (h->element, "process");
  gint right;

  rig_check (h, input, (Reference){ NULL });
  g_object_set (process, "crop-left", 1, "crop-right", 4, "crop-top", 3, "crop-bottom", 588, NULL);
  rig_check (h, input, (Reference){ .from = { 1, 3, 27, 9 } });
  const GstVideoInfo out = rig_get_output_info (h);
  fail_unless (out.width == 27 && out.height == 9);
  fail_unless (out.colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT709);

  /* The same size, and so the same caps. */
  g_object_set (process, "crop-left", 2, "crop-right", 3, NULL);
  rig_check (h, input, (Reference){ .from = { 2, 3, 27, 9 } });
  assert_reports (h->element, "");

  g_object_set (process, "crop-right", 30, NULL);
  rig_check (h, input, (Reference){ .from = { 2, 3, 27, 9 } });
  assert_reports (h->element, "warning: crop-left=2 and crop-right=30*32 pixels*");
  g_object_get (process, "crop-right", &right, NULL);
  fail_unless_equals_int (right, 3);
}
GST_END_TEST;

GST_START_TEST (a_crop_of_everything_is_an_error)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuprocess crop-top=8 ! gpudownload", VIDEO (GRAY8, 8, 8), NULL);
  g_autofree gchar *reports = take_reports (h->element);

  fail_unless (g_pattern_match_simple ("error: crop-top=8 and crop-bottom=0*8 pixels*", reports),
      "%s", reports);
  fail_unless_equals_int (gst_harness_push (h, noise_buffer_new (64, 1)), GST_FLOW_NOT_NEGOTIATED);
}
GST_END_TEST;

GST_START_TEST (a_crop_gets_borders_and_the_pointer_follows)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! gpuprocess crop-left=20 ! gpudownload",
      VIDEO (GRAY8, 40, 10), VIDEO (GRAY8, 40, 10) ",pixel-aspect-ratio=1/1");
  g_autoptr (GstBuffer) input = noise_buffer_new (400, 1);
  gdouble x = 0, y = 0;

  rig_check (h, input, (Reference){ .from = { 20, 0, 20, 10 }, .to = { 10, 0, 20, 10 } });
  rig_move_pointer (h, 15, 4, &x, &y);
  fail_unless (x == 25 && y == 4);
}
GST_END_TEST;

GST_START_TEST (directions_match_videoflip)
{
  g_autoptr (GstHarness) ours = rig_new (PROCESS, VIDEO (RGBA, 37, 21), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (3108, 1);

  for (int direction = 0; direction < GST_VIDEO_ORIENTATION_AUTO; direction++) {
    g_autofree gchar *line = g_strdup_printf ("videoflip video-direction=%d", direction);
    g_autoptr (GstHarness) theirs = rig_new (line, VIDEO (RGBA, 37, 21), NULL);

    g_object_set (child (ours->element, "process"), "video-direction", direction, NULL);
    g_autoptr (GstBuffer) expected = rig_convert (theirs, gst_buffer_ref (input));
    g_autoptr (GstBuffer) actual = rig_convert (ours, gst_buffer_ref (input));
    fail_unless (buffers_are_equal (expected, actual), "direction %d", direction);
  }

  g_object_set (
      child (ours->element, "process"), "video-direction", GST_VIDEO_ORIENTATION_CUSTOM, NULL);
  rig_check (ours, input, (Reference){ .direction = GST_VIDEO_ORIENTATION_UR_LL });
  assert_reports (ours->element, "warning: video-direction=custom*");
}
GST_END_TEST;

static void
assert_turn_left_to_do (const GstHarness *h, const gchar *expected)
{
  g_autoptr (GstEvent) tag = gst_pad_get_sticky_event (h->sinkpad, GST_EVENT_TAG, 0);
  g_autofree gchar *turn = NULL;
  GstTagList *tags;

  gst_event_parse_tag (tag, &tags);
  gst_tag_list_get_string (tags, GST_TAG_IMAGE_ORIENTATION, &turn);
  fail_unless_equals_string (turn, expected);
}

GST_START_TEST (the_tag_follows_the_direction)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 40, 12), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (480, 1);

  gst_harness_push_event (
      h, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));
  for (int i = 0; i < 4; i++) {
    const gboolean turns = i % 2;

    gst_util_set_object_arg (
        child (h->element, "process"), "video-direction", turns ? "auto" : "identity");
    rig_check (h, input,
        (Reference){
            .direction = turns ? GST_VIDEO_ORIENTATION_90R : GST_VIDEO_ORIENTATION_IDENTITY });
    assert_turn_left_to_do (h, turns ? "rotate-0" : "rotate-90");
  }
}
GST_END_TEST;

GST_START_TEST (auto_direction_follows_the_tag)
{
  g_autoptr (GstHarness) h = rig_new (
      "gpuupload ! gpuprocess video-direction=auto ! gpudownload", VIDEO (GRAY8, 40, 12), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (480, 1);
  gdouble x = 0, y = 0;

  gst_buffer_add_video_region_of_interest_meta (input, "face", 4, 1, 10, 3);
  gst_harness_push_event (
      h, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));
  rig_check (h, input, (Reference){ .direction = GST_VIDEO_ORIENTATION_90R });
  fail_unless_equals_int (rig_get_output_info (h).width, 12);

  assert_turn_left_to_do (h, "rotate-0");

  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  const GstVideoRegionOfInterestMeta *face = gst_buffer_get_video_region_of_interest_meta (output);
  fail_unless (face->x == 8 && face->y == 4 && face->w == 3 && face->h == 10);

  rig_move_pointer (h, 11, 4, &x, &y);
  fail_unless (x == 4 && y == 1);
}
GST_END_TEST;

GST_START_TEST (mixed_streams_are_scaled_frame_by_frame)
{
  g_autoptr (GstHarness) h =
      rig_new (PROCESS, VIDEO (NV12, 16, 32) ",interlace-mode=mixed", VIDEO (RGB, 8, 16));
  g_autoptr (GstBuffer) progressive = noise_buffer_new (768, 1);
  g_autoptr (GstBuffer) interlaced = noise_buffer_new (768, 2);

  GST_BUFFER_FLAG_SET (interlaced, GST_VIDEO_BUFFER_FLAG_INTERLACED);
  rig_check (h, progressive, (Reference){ NULL });
  rig_check (h, interlaced, (Reference){ .interlaced = TRUE });
}
GST_END_TEST;

GST_START_TEST (regions_and_overlays_follow_the_picture)
{
  g_autoptr (GstHarness) h =
      rig_new (PROCESS, VIDEO (GRAY8, 40, 20), VIDEO (GRAY8, 80, 80) ",pixel-aspect-ratio=1/1");
  GstBuffer *input = noise_buffer_new (3600, 1);
  g_autoptr (GstBuffer) pixel = flat_buffer_new (4, 0);

  gst_buffer_add_video_meta (input, 0, GST_VIDEO_FORMAT_GRAY8, 60, 60);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
  crop->x = crop->y = 10;
  crop->width = 40;
  crop->height = 20;

  GstVideoRegionOfInterestMeta *region =
      gst_buffer_add_video_region_of_interest_meta (input, "cut", 5, 15, 15, 5);
  region->id = 7;
  gst_video_region_of_interest_meta_add_param (region, gst_structure_new_empty ("detection"));
  gst_buffer_add_video_region_of_interest_meta (input, "outside", 0, 0, 10, 10);

  gst_buffer_add_video_meta (pixel, 0, GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, 1, 1);
  g_autoptr (GstVideoOverlayRectangle) label =
      gst_video_overlay_rectangle_new_raw (pixel, 20, 20, 8, 4, 0);
  g_autoptr (GstVideoOverlayComposition) overlay = gst_video_overlay_composition_new (label);
  gst_buffer_add_video_overlay_composition_meta (input, overlay);

  g_autoptr (GstBuffer) output = rig_convert (h, input);
  fail_if (gst_buffer_get_video_crop_meta (output));
  fail_unless_equals_int (
      gst_buffer_get_n_meta (output, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 1);
  region = gst_buffer_get_video_region_of_interest_meta_id (output, 7);
  fail_unless (region->x == 0 && region->y == 30 && region->w == 20 && region->h == 10);
  fail_unless (gst_video_region_of_interest_meta_get_param (region, "detection"));

  gint x, y;
  guint width, height;
  gst_video_overlay_rectangle_get_render_rectangle (
      gst_video_overlay_composition_get_rectangle (
          gst_buffer_get_video_overlay_composition_meta (output)->overlay, 0),
      &x, &y, &width, &height);
  fail_unless (x == 20 && y == 40 && width == 16 && height == 8);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, odd_sizes_are_red_to_the_edge);
  tcase_add_test (tests, matrix_follows_the_caps);
  tcase_add_test (tests, siting_follows_caps_that_have_no_colorimetry);
  tcase_add_test (tests, grey_stays_grey);
  tcase_add_test (tests, resize_geometry);
  tcase_add_test (tests, a_checkerboard_shrinks_to_grey);
  tcase_add_test (tests, negotiation);
  tcase_add_test (tests, the_same_format_passes_through);
  tcase_add_test (tests, impossible_caps_fail_cleanly);
  tcase_add_test (tests, hdr_is_mapped_or_kept_but_never_relabelled);
  tcase_add_test (tests, bayer_is_flat_in_every_order);
  tcase_add_test (tests, bayer_keeps_its_depth);
  tcase_add_test (tests, dither_keeps_the_mean);

  tcase_add_test (tests, properties_change_between_frames);
  tcase_add_test (tests, a_crop_changes_the_size_while_playing);
  tcase_add_test (tests, a_crop_of_everything_is_an_error);
  tcase_add_test (tests, a_crop_gets_borders_and_the_pointer_follows);
  tcase_add_test (tests, directions_match_videoflip);
  tcase_add_test (tests, the_tag_follows_the_direction);
  tcase_add_test (tests, auto_direction_follows_the_tag);
  tcase_add_test (tests, mixed_streams_are_scaled_frame_by_frame);
  tcase_add_test (tests, regions_and_overlays_follow_the_picture);
}
