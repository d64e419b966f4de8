/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpucompositor beside the stock compositor, and where it does more. Its pixels are compared with
 * the reference in kernels/scenes. */
#include "support/numbered.h"

#define SOLID(colour, caps) \
  "videotestsrc pattern=solid-color foreground-color=" #colour " num-buffers=3 ! " caps
#define TO_APP " ! appsink name=sink sync=false "
#define RED SOLID (0xffff0000, VIDEO (I420, 32, 16))
#define GREEN SOLID (0xff00ff00, VIDEO (I420, 16, 16))
#define GLASS SOLID (0x800000ff, VIDEO (AYUV, 16, 8))
#define PAIR(a, b) a " IN mix. " b " IN mix."

/* In the @inputs, IN stands before each link to the compositor. */
static GstElement *
mix_new (gboolean is_stock, const gchar *properties, const gchar *output, const gchar *inputs)
{
  g_autoptr (GString) links = g_string_new (inputs);

  g_string_replace (links, " IN ", is_stock ? " ! " : " ! gpuupload ! ", 0);
  return pipeline_new ("%scompositor name=mix %s %s %s" TO_APP "%s", is_stock ? "" : "gpu",
      properties, is_stock ? "" : "! gpudownload", output, links->str);
}

static GPtrArray *
pull_all (GstElement *pipeline)
{
  GPtrArray *samples = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *sample;
       (sample = gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND));)
    g_ptr_array_add (samples, sample);
  fail_unless (samples->len > 0 && gst_app_sink_is_eos (child (pipeline, "sink")), "%s",
      take_reports (pipeline));
  return samples;
}

static Picture *
picture_of (GstSample *sample)
{
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  return picture_new (&info, gst_sample_get_buffer (sample));
}

static Picture *
first_picture (
    const gchar *properties, const gchar *output, const gchar *inputs, const gchar *reports)
{
  g_autoptr (Pipeline) pipeline = mix_new (FALSE, properties, output, inputs);
  g_autoptr (GPtrArray) samples = pull_all (pipeline);

  assert_reports (pipeline, reports);
  return picture_of (samples->pdata[0]);
}

static void
compare_samples (GstSample *ours, GstSample *stock, const gchar *name)
{
  const GstBuffer *a = gst_sample_get_buffer (ours), *b = gst_sample_get_buffer (stock);
  g_autoptr (Picture) p = picture_of (ours);
  g_autoptr (Picture) q = picture_of (stock);

  fail_unless (a->pts == b->pts && a->duration == b->duration, "%s: other times", name);
  fail_unless (p->info.width == q->info.width && p->info.height == q->info.height &&
          p->info.fps_n == q->info.fps_n && p->info.fps_d == q->info.fps_d &&
          p->info.interlace_mode == q->info.interlace_mode && p->info.finfo == q->info.finfo,
      "%s: %s, not %s", name, gst_caps_to_string (gst_sample_get_caps (ours)),
      gst_caps_to_string (gst_sample_get_caps (stock)));

  /* The stock element truncates, and gives transparent pixels any colour. */
  for (int c = 0; c < p->n_components; c++) {
    for (int i = 0; i < p->width[c] * p->height[c]; i++)
      fail_unless (ABS (p->codes[c][i] - q->codes[c][i]) <= 3 ||
              (c < 3 && p->codes[3] && p->codes[3][i] == 0),
          "%s: %d, not %d, in component %d at (%d, %d)", name, p->codes[c][i], q->codes[c][i], c,
          i % p->width[c], i / p->width[c]);
  }
}

#define AYUV_OUT "! video/x-raw,format=AYUV"

static const struct {
  const gchar *properties, *output, *inputs;
} lines[] = {
  { "", "", RED " IN mix." },
  { "sink_1::xpos=40 sink_1::ypos=8", "", PAIR (RED, GREEN) },
  { "background=black sink_0::xpos=-8 sink_1::xpos=30 sink_1::ypos=-4 sink_1::alpha=0.5", "",
      PAIR (RED, GREEN) },
  { "background=white sink_0::zorder=5 sink_0::xpos=8 sink_0::ypos=4", "! video/x-raw,format=BGRx",
      PAIR (SOLID (0xffff0000, VIDEO (BGRx, 32, 16)), SOLID (0xff00ff00, VIDEO (BGRx, 16, 16))) },
  { "sink_1::xpos=5 sink_1::ypos=13 sink_1::width=21 sink_1::height=7", AYUV_OUT,
      PAIR (RED, GLASS) },
  { "background=transparent sink_0::alpha=0.3 sink_1::xpos=24", "", PAIR (RED, GLASS) },
  { "background=transparent sink_0::alpha=0.3 sink_1::xpos=24 sink_1::operator=add", AYUV_OUT,
      PAIR (RED, GLASS) },
  { "background=transparent sink_1::alpha=0.5 sink_1::xpos=24 sink_1::operator=source", AYUV_OUT,
      PAIR (RED, GLASS) },
  { "sink_1::operator=source sink_1::alpha=0.5", "", PAIR (RED, GREEN) },
  { "sink_0::alpha=0 sink_1::xpos=500", "! video/x-raw,width=20,height=10", PAIR (RED, GREEN) },
  { "sink_0::width=40 sink_0::height=40 sink_0::sizing-policy=keep-aspect-ratio", "",
      RED " IN mix." },
  { "sink_0::width=0 sink_0::height=8", "", PAIR (RED, GREEN) },
  { "zero-size-is-unscaled=false sink_0::width=0", "", PAIR (RED, GREEN) },
  { "", "", RED ",pixel-aspect-ratio=3/2 IN mix." },
  { "", "! video/x-raw,framerate=50/1", RED " IN mix." },
  { "sink_1::xpos=8", "",
      PAIR ("videotestsrc pattern=ball num-buffers=3 ! "
            "video/x-raw,format=I420,width=48,height=48,framerate=10/1",
          GREEN) },
  { "sink_1::repeat-after-eos=true", "",
      PAIR ("videotestsrc pattern=ball num-buffers=9 ! " VIDEO (I420, 48, 48), GREEN) },
  { "", "",
      PAIR (RED,
          "videotestsrc num-buffers=2 pattern=blue timestamp-offset=200000000 ! " VIDEO (
              I420, 8, 8)) },
};

GST_START_TEST (it_does_what_the_stock_element_does)
{
  g_autoptr (Pipeline) ours =
      mix_new (FALSE, lines[__i__].properties, lines[__i__].output, lines[__i__].inputs);
  g_autoptr (Pipeline) stock =
      mix_new (TRUE, lines[__i__].properties, lines[__i__].output, lines[__i__].inputs);
  g_autoptr (GPtrArray) a = pull_all (ours);
  g_autoptr (GPtrArray) b = pull_all (stock);

  fail_unless_equals_int (a->len, b->len);
  for (guint i = 0; i < a->len; i++)
    compare_samples (a->pdata[i], b->pdata[i], lines[__i__].properties);
  assert_reports (ours, "");
}
GST_END_TEST;

#define GREY(level, width, height) \
  SOLID (0xff##level##level##level, VIDEO (RGB, width, height)) " IN mix. "

GST_START_TEST (a_grid_keeps_shapes_and_the_order_of_pads)
{
  g_autoptr (Picture) p = first_picture ("layout=grid background=black sink_0::zorder=9", "",
      GREY (10, 32, 16) GREY (20, 8, 16) GREY (30, 32, 8), "");
  static const int samples[][3] = { { 0, 0, 0x10 }, { 31, 15, 0x10 }, { 43, 8, 0 }, { 44, 0, 0x20 },
    { 51, 15, 0x20 }, { 52, 8, 0 }, { 0, 19, 0 }, { 0, 20, 0x30 }, { 31, 27, 0x30 },
    { 48, 24, 0 } };

  fail_unless (p->info.width == 64 && p->info.height == 32);
  for (gsize i = 0; i < G_N_ELEMENTS (samples); i++)
    fail_unless_equals_int (picture_at (p, 0, samples[i][0], samples[i][1]), samples[i][2]);

  g_autoptr (Picture) small = first_picture ("layout=grid columns=1",
      "! video/x-raw,format=I420,height=34", GREY (10, 32, 18) GREY (20, 32, 18), "");
  fail_unless_equals_int (small->info.width, 30);
}
GST_END_TEST;

GST_START_TEST (a_crop_comes_before_the_size)
{
  g_autoptr (Picture) p =
      first_picture ("sink_0::crop-left=12 sink_0::crop-right=52 sink_0::crop-bottom=8", "",
          "videotestsrc pattern=smpte100 num-buffers=1 ! " VIDEO (RGB, 70, 16) " IN mix.", "");

  fail_unless (p->info.width == 6 && p->info.height == 8);
  fail_unless (picture_at (p, 0, 0, 0) == 255 && picture_at (p, 1, 5, 7) == 255 &&
      picture_at (p, 2, 3, 3) == 0);
}
GST_END_TEST;

GST_START_TEST (a_logo_has_no_dark_edge_and_does_not_choose_the_format)
{
  g_autoptr (Picture) p = first_picture ("sink_1::width=9 sink_1::height=9", "",
      PAIR (SOLID (0xffffffff, VIDEO (NV12, 16, 16)),
          "videotestsrc pattern=bar background-color=0 num-buffers=1 ! " VIDEO (RGBA, 64, 64)),
      "");

  fail_unless_equals_string (p->info.finfo->name, "NV12");
  for (int i = 0; i < 256; i++)
    fail_unless_equals_int (p->codes[0][i], 235);
}
GST_END_TEST;

/* The stock element calls the result progressive. */
GST_START_TEST (interlaced_video_stays_so)
{
  g_autoptr (Picture) p = first_picture (
      "background=black sink_0::ypos=5", "", RED ",interlace-mode=interleaved IN mix.", "");

  fail_unless_equals_int (p->info.interlace_mode, GST_VIDEO_INTERLACE_MODE_INTERLEAVED);
  fail_unless (picture_at (p, 0, 0, 3) == 16 && picture_at (p, 0, 0, 4) == 81);
}
GST_END_TEST;

/* The stock element refuses this. The larger input decides, whichever comes first. */
GST_START_TEST (interlaced_and_progressive_inputs_mix)
{
  static const gchar *const cases[][2] = {
    { PAIR (RED ",interlace-mode=interleaved", GREEN), "" },
    { PAIR (RED ",interlace-mode=interleaved ! identity sleep-time=50000", GREEN), "" },
    { PAIR (RED, GREEN ",interlace-mode=interleaved"),
        "warning: Pad sink_1 is interlaced*gpudeinterlace*" },
  };
  g_autoptr (Picture) p = first_picture ("", "", cases[__i__][0], cases[__i__][1]);

  fail_unless_equals_int (GST_VIDEO_INFO_IS_INTERLACED (&p->info), __i__ < 2);
  fail_unless (picture_at (p, 0, 15, 15) == 144 && picture_at (p, 0, 16, 15) == 81);
  fail_unless (picture_at (p, 1, 3, 7) == 54 && picture_at (p, 1, 12, 7) == 90);
}
GST_END_TEST;

/* The bottom field's last row has a row of chroma that a progressive frame would lack. */
GST_START_TEST (a_progressive_picture_fills_the_chroma_of_both_fields)
{
  g_autoptr (Pipeline) pipeline = mix_new (FALSE, "sink_1::width=32 sink_1::height=18", "",
      PAIR (SOLID (0xffff0000, VIDEO (I420, 32, 18)) ",interlace-mode=interleaved", GREEN));
  g_autoptr (GPtrArray) samples = pull_all (pipeline);
  guint8 u[10][16];

  gst_buffer_extract (gst_sample_get_buffer (samples->pdata[0]), (gsize) 32 * 18, u, sizeof u);
  for (gsize y = 0; y < G_N_ELEMENTS (u); y++)
    fail_unless_equals_int (u[y][5], 54);
}
GST_END_TEST;

GST_START_TEST (an_input_may_become_interlaced)
{
  g_autoptr (Pipeline) pipeline = mix_new (FALSE, "", "",
      "concat name=both IN mix. " RED " ! both. " GREEN ",interlace-mode=interleaved ! both.");
  g_autoptr (GPtrArray) samples = pull_all (pipeline);
  g_autoptr (Picture) p = picture_of (samples->pdata[samples->len - 1]);

  fail_unless_equals_int (samples->len, 6);
  fail_unless (GST_VIDEO_INFO_IS_INTERLACED (&p->info) && p->info.width == 16);
  fail_unless_equals_int (picture_at (p, 0, 15, 15), 144);
}
GST_END_TEST;

GST_START_TEST (hdr_becomes_sdr_on_the_way_to_an_encoder)
{
  g_autoptr (Picture) p = first_picture ("", "! videoconvert ! video/x-raw,format=I420",
      SOLID (0xff808080, VIDEO (P010_10LE, 16, 16)) ",colorimetry=bt2100-pq IN mix.", "");

  fail_unless_equals_int (p->info.colorimetry.transfer, GST_VIDEO_TRANSFER_BT709);
  fail_unless (picture_at (p, 0, 0, 0) > 160);
}
GST_END_TEST;

GST_START_TEST (a_bad_pad_is_left_out_and_the_others_go_on)
{
  static const gchar *const cases[][3] = {
    { "sink_1::crop-left=16", GREEN, "warning: Pad sink_1 is left out. crop-left=16*" },
    { "sink_1::width=2000000000", GREEN, "warning: Pad sink_1 is left out. *at most 16384*" },
    { "",
        "fakesrc num-buffers=1 sizetype=fixed sizemax=10 datarate=100 format=time ! " VIDEO (
            I420, 16, 16),
        "warning: *10 bytes*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *inputs = g_strconcat (RED " IN mix. ", cases[i][1], " IN mix.", NULL);
    g_autoptr (Picture) p =
        first_picture (cases[i][0], "! video/x-raw,width=32", inputs, cases[i][2]);

    fail_unless_equals_int (picture_at (p, 0, 4, 4), 81);
  }
}
GST_END_TEST;

GST_START_TEST (limits_are_refused)
{
  g_autoptr (Pipeline) pipeline = mix_new (FALSE, "sink_0::xpos=20000", "", RED " IN mix.");

  fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
  assert_reports (pipeline, "error: The pads need a canvas of 20032x16*");

  gst_element_set_state (pipeline, GST_STATE_READY);
  for (int i = 1; i <= 256; i++) {
    g_autoptr (GstPad) pad = gst_element_request_pad_simple (child (pipeline, "mix"), "sink_%u");

    fail_unless ((pad != NULL) == (i < 256));
  }
  assert_reports (pipeline, "warning: *at most 256 inputs*");
}
GST_END_TEST;

#define NUMBERED(name) \
  "videotestsrc name=" name " ! video/x-raw,format=GRAY8,width=16,height=16," NUMBERED_RATE
#define ON_MOCK " ! gpuupload device=" MOCK

GST_START_TEST (seeks_and_moving_tiles_lose_and_tear_no_frame)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "gpucompositor name=mix sink_1::alpha=0.5 ! gpuoverlay ! gpudownload ! "
      "video/x-raw,width=16,height=16 ! "
      "fakesink name=sink " NUMBERED ("a") ON_MOCK " ! mix. " NUMBERED ("b") ON_MOCK " ! mix.");
  Checker *checker = check_numbers (child (pipeline, "sink"), FALSE);

  number_frames (child (pipeline, "a"));
  number_frames (child (pipeline, "b"));
  mock_delay_at_random (300);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int i = 0; i < 12; i++) {
    const gint before = g_atomic_int_get (&checker->n_frames);

    gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    gst_child_proxy_set (
        child (pipeline, "mix"), "sink_1::xpos", i - 6, "sink_1::width", 5 + i, NULL);
    wait_until (g_atomic_int_get (&checker->n_frames) > before + 10);
    fail_unless (gst_element_seek_simple (
        pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, i * 7 % 5 * GST_SECOND));
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  checker_assert (checker);
  assert_reports (pipeline, "");
}
GST_END_TEST;

GST_START_TEST (only_the_uploads_cross_the_link)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "gpucompositor name=mix ! fakesink " RED ON_MOCK " ! mix. " GREEN ON_MOCK " ! mix.");
  const guint before = gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY);

  pipeline_play (pipeline);
  fail_unless_equals_int (gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY) - before, 6);
}
GST_END_TEST;

/* Pulls frames until the left and the right half have these levels. */
static void
wait_for_halves (GstElement *pipeline, int left, int right)
{
  for (int i = 0; i < 2000; i++) {
    g_autoptr (GstSample) sample =
        gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND);
    fail_unless (sample);

    g_autoptr (Picture) p = picture_of (sample);
    if (picture_at (p, 0, 8, 8) == left && picture_at (p, 0, 24, 8) == right)
      return;
  }
  fail ("the halves never were %d and %d", left, right);
}

#define CAMERA(level) \
  "videotestsrc is-live=true pattern=solid-color foreground-color=0xff" level level level \
  " ! video/x-raw,format=RGB,width=32,height=16,framerate=100/1 ! valve name=valve" level \
  " ! gpuupload"

GST_START_TEST (live_inputs_come_stall_and_go)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "gpucompositor name=mix layout=grid background=black ! gpudownload ! "
      "video/x-raw,width=32,height=16" TO_APP "max-buffers=1 drop=true " CAMERA ("10") " ! mix.");
  GstElement *mix = child (pipeline, "mix");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int round = 0; round < 3; round++) {
    GstElement *camera = gst_parse_bin_from_description (CAMERA ("20"), TRUE, NULL);
    g_autoptr (GstPad) pad = gst_element_request_pad_simple (mix, "sink_%u");

    wait_for_halves (pipeline, 0x10, 0);
    g_object_set (pad, "max-last-buffer-repeat", (guint64) 100 * GST_MSECOND, NULL);
    gst_bin_add (GST_BIN (pipeline), camera);
    fail_unless_equals_int (gst_pad_link (camera->srcpads->data, pad), GST_PAD_LINK_OK);
    gst_element_sync_state_with_parent (camera);
    wait_for_halves (pipeline, 0x10, 0x20);

    g_object_set (child (camera, "valve20"), "drop", TRUE, NULL);
    wait_for_halves (pipeline, 0x10, 0);

    gst_element_release_request_pad (mix, pad);
    gst_element_set_state (camera, GST_STATE_NULL);
    gst_bin_remove (GST_BIN (pipeline), camera);
    wait_for_halves (pipeline, 0x10, 0x10);
  }
  assert_reports (pipeline, "");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, it_does_what_the_stock_element_does, 0, G_N_ELEMENTS (lines));
  tcase_add_test (tests, a_grid_keeps_shapes_and_the_order_of_pads);
  tcase_add_test (tests, a_crop_comes_before_the_size);
  tcase_add_test (tests, a_logo_has_no_dark_edge_and_does_not_choose_the_format);
  tcase_add_test (tests, interlaced_video_stays_so);
  tcase_add_loop_test (tests, interlaced_and_progressive_inputs_mix, 0, 3);
  tcase_add_test (tests, a_progressive_picture_fills_the_chroma_of_both_fields);
  tcase_add_test (tests, an_input_may_become_interlaced);
  tcase_add_test (tests, hdr_becomes_sdr_on_the_way_to_an_encoder);
  tcase_add_test (tests, a_bad_pad_is_left_out_and_the_others_go_on);
  tcase_add_test (tests, limits_are_refused);
  tcase_add_test (tests, seeks_and_moving_tiles_lose_and_tear_no_frame);
  tcase_add_test (tests, only_the_uploads_cross_the_link);
  tcase_add_test (tests, live_inputs_come_stall_and_go);
}
