/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpuoverlay with its real neighbours. Its pixels are compared with the reference in
 * kernels/scenes. */
#include "support/rig.h"

#define OVERLAY(properties) "gpuupload ! gpuoverlay name=overlay " properties " ! gpudownload"
#define CANVAS VIDEO (RGB, 160, 80)
#define CANVAS_SIZE ((gsize) 160 * 80 * 3)

static GstBuffer *
with_box (GstBuffer *buffer, const gchar *label, gint x, gint y, guint width, guint height)
{
  gst_buffer_add_video_region_of_interest_meta (buffer, label, x, y, width, height);
  return buffer;
}

static Picture *
draw (GstHarness *h, GstBuffer *input)
{
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  const GstVideoInfo info = rig_get_output_info (h);

  return picture_new (&info, output);
}

/* The smallest rectangle around all pixels whose first component is not 0. */
static GstVideoRectangle
find_ink (const Picture *p)
{
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;

  for (int i = 0; i < p->width[0] * p->height[0]; i++) {
    if (p->codes[0][i] > 0) {
      left = MIN (left, i % p->width[0]);
      top = MIN (top, i / p->width[0]);
      right = MAX (right, i % p->width[0] + 1);
      bottom = i / p->width[0] + 1;
    }
  }
  return right > 0 ? (GstVideoRectangle){ left, top, right - left, bottom - top }
                   : (GstVideoRectangle){ 0 };
}

#define assert_ink(picture, ...) \
  G_STMT_START \
  { \
    const GstVideoRectangle ink = find_ink (picture); \
    fail_unless (memcmp (&ink, &(GstVideoRectangle){ __VA_ARGS__ }, sizeof ink) == 0, \
        "the ink is %dx%d at (%d, %d)", ink.w, ink.h, ink.x, ink.y); \
  } \
  G_STMT_END

static Picture *
last_picture (GstElement *pipeline)
{
  g_autoptr (GstSample) sample = NULL;
  GstVideoInfo info;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *next;
       (next = gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND));) {
    g_clear_pointer (&sample, gst_sample_unref);
    sample = next;
  }
  fail_unless (sample && gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  fail_if (gst_buffer_get_video_overlay_composition_meta (gst_sample_get_buffer (sample)));
  assert_reports (pipeline, "");
  return picture_new (&info, gst_sample_get_buffer (sample));
}

static GstPadProbeReturn
count_attached (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  *(int *) count += gst_buffer_get_video_overlay_composition_meta (info->data) != NULL;
  return GST_PAD_PROBE_OK;
}

#define TEXT \
  "videotestsrc pattern=blue num-buffers=3 ! " VIDEO ( \
      NV12, 320, 240) " ! textoverlay text=Subtitle " \
                      "font-desc=\"Sans 40\" ! textoverlay text=Clock valignment=top name=text"
#define TO_APP " ! appsink name=sink sync=false"

GST_START_TEST (text_looks_like_the_blend_on_the_cpu)
{
  static const struct {
    const gchar *process, *overlay;
    int n_attached;
    double tolerance; /* of the mean difference in luma */
  } cases[] = {
    { "", "! gpuoverlay", 3, 0.1 },
    { "crop-left=40 crop-top=8", "! gpuoverlay", 3, 0.1 },
    { "! video/x-raw(memory:GPUMemory),width=160,height=120", "! gpuoverlay", 3, 0.6 },
    { "video-direction=90r", "! gpuoverlay", 0, 0 },
    { "", "", 0, 0 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) ours =
        pipeline_new (TEXT " ! gpuupload ! gpuprocess %s %s ! gpudownload" TO_APP, cases[i].process,
            cases[i].overlay);
    g_autoptr (Pipeline) stock = pipeline_new (
        TEXT " ! video/x-raw ! gpuupload ! gpuprocess %s ! gpudownload" TO_APP, cases[i].process);
    int n_attached = 0;
    double sum = 0;

    gst_pad_add_probe (GST_ELEMENT (child (ours, "text"))->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER,
        count_attached, &n_attached, NULL);
    g_autoptr (Picture) a = last_picture (ours);
    g_autoptr (Picture) b = last_picture (stock);
    int n_white = 0;

    for (int k = 0; k < a->width[0] * a->height[0]; k++) {
      sum += ABS (a->codes[0][k] - b->codes[0][k]);
      n_white += a->codes[0][k] > 120;
    }
    fail_unless_equals_int (n_attached, cases[i].n_attached);
    fail_unless (n_white > 100 && sum / a->width[0] / a->height[0] <= cases[i].tolerance,
        "\"%s\" has %d white pixels and is off by %g", cases[i].process, n_white,
        sum / a->width[0] / a->height[0]);
  }
}
GST_END_TEST;

GST_START_TEST (text_is_attached_to_frames_on_the_gpu)
{
  static const gchar *const makers[] = { "gpuupload", "gpuupload ! gpuprocess blur=1",
    "gpuupload ! gpucompositor" };
  const gchar *source = "videotestsrc pattern=blue num-buffers=3 ! " VIDEO (NV12, 320, 240);
  g_autoptr (Pipeline) after = pipeline_new (
      "%s ! %s ! timeoverlay ! gpuoverlay ! gpudownload" TO_APP, source, makers[__i__]);
  g_autoptr (Pipeline) before =
      pipeline_new ("%s ! timeoverlay ! gpuupload ! gpuoverlay ! gpudownload" TO_APP, source);
  g_autoptr (Pipeline) bare = pipeline_new ("%s" TO_APP, source);
  g_autoptr (Picture) picture = last_picture (after);
  g_autoptr (Picture) wanted = last_picture (before);
  g_autoptr (Picture) plain = last_picture (bare);

  fail_unless (pictures_are_equal (picture, wanted) && !pictures_are_equal (picture, plain));
}
GST_END_TEST;

GST_START_TEST (a_bitmap_goes_up_once)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload device=" MOCK " ! gpuprocess crop-left=2 ! gpuoverlay ! gpudownload",
          CANVAS, NULL);
  g_autoptr (GstBuffer) pixels = flat_buffer_new ((gsize) 4 * 8 * 8, 0xff);
  guint copies[4];

  gst_buffer_add_video_meta (pixels, 0, GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, 8, 8);
  g_autoptr (GstVideoOverlayRectangle) rectangle = gst_video_overlay_rectangle_new_raw (
      pixels, 10, -4, 16, 16, GST_VIDEO_OVERLAY_FORMAT_FLAG_GLOBAL_ALPHA);
  gst_video_overlay_rectangle_set_global_alpha (rectangle, 0.2f);
  g_autoptr (GstVideoOverlayComposition) composition =
      gst_video_overlay_composition_new (rectangle);

  for (int i = 0; i < 4; i++) {
    GstBuffer *input = flat_buffer_new (CANVAS_SIZE, 0);

    if (i < 3)
      gst_buffer_add_video_overlay_composition_meta (input, composition);
    g_autoptr (Picture) p = draw (h, input);
    copies[i] = gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY);
    if (i < 3) {
      assert_ink (p, 8, 0, 16, 12);
      fail_unless_equals_int (picture_at (p, 0, 10, 5), 51);
    }
  }
  fail_unless_equals_int (copies[2] - copies[1], copies[3] - copies[2]);
}
GST_END_TEST;

GST_START_TEST (boxes_follow_the_picture)
{
  static const struct {
    const gchar *before;
    GstVideoRectangle box, ink;
  } cases[] = {
    { "identity", { 20, 10, 30, 40 }, { 20, 10, 30, 40 } },
    { "identity", { 20, 10, 0, 40 }, { 0 } },
    { "identity", { 200, 10, 30, 40 }, { 0 } },
    { "identity", { -10, 70, 30, -1 }, { 0, 70, 20, 10 } },
    { "gpuprocess crop-left=30", { 20, 10, 30, 40 }, { 0, 10, 20, 40 } },
    { "gpuprocess video-direction=90r", { 20, 10, 30, 40 }, { 30, 20, 40, 30 } },
    { "gpuprocess ! video/x-raw(memory:GPUMemory),width=80,height=40", { 20, 10, 30, 40 },
        { 10, 5, 15, 20 } },
    { "gpucompositor background=black sink_0::xpos=-15 sink_0::ypos=7 sink_0::width=80 "
      "sink_0::height=40",
        { 20, 10, 30, 40 }, { 0, 12, 10, 20 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    const GstVideoRectangle box = cases[i].box, want = cases[i].ink;
    g_autoptr (Pipeline) pipeline = pipeline_new (
        "appsrc name=src format=time caps=" CANVAS
        " ! gpuupload ! %s ! gpuoverlay labels=false color=0xffffffff ! gpudownload" TO_APP,
        cases[i].before);
    GstBuffer *input =
        with_box (flat_buffer_new (CANVAS_SIZE, 0), "cat", box.x, box.y, box.w, box.h);

    GST_BUFFER_PTS (input) = 0;
    GST_BUFFER_DURATION (input) = GST_SECOND / 30;
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    gst_app_src_push_buffer (child (pipeline, "src"), input);
    gst_app_src_end_of_stream (child (pipeline, "src"));

    g_autoptr (Picture) p = last_picture (pipeline);
    assert_ink (p, want.x, want.y, want.w, want.h);
    fail_unless (want.w == 0 || picture_at (p, 0, want.x + want.w / 2, want.y + want.h / 2) == 0);
  }
}
GST_END_TEST;

GST_START_TEST (a_label_is_text_and_stays_in_the_frame)
{
  g_autoptr (GstHarness) h = rig_new (OVERLAY ("boxes=false color=0xffffffff"), CANVAS, NULL);
  g_autoptr (Picture) plain =
      draw (h, with_box (flat_buffer_new (CANVAS_SIZE, 0), "cat", 20, 40, 9, 9));
  g_autoptr (Picture) markup =
      draw (h, with_box (flat_buffer_new (CANVAS_SIZE, 0), "<b>cat</b>\n&", 150, 0, 9, 9));
  const GstVideoRectangle a = find_ink (plain), b = find_ink (markup);
  int n_dark = 0;

  fail_unless (a.x == 20 && a.y + a.h == 40);
  fail_unless (b.x + b.w == 160 && b.y == 0 && b.w > 3 * a.w && b.h < 2 * a.h);
  for (int i = 0; i < a.w * a.h; i++)
    n_dark += picture_at (plain, 0, a.x + i % a.w, a.y + i / a.w) < 100;
  fail_unless (n_dark > 10 && n_dark < a.w * a.h / 2);
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (a_missing_font_is_named_once)
{
  g_autoptr (GstHarness) h =
      rig_new (OVERLAY ("font-desc=\"Nonesuch 12\" boxes=false"), CANVAS, NULL);

  for (int i = 0; i < 2; i++) {
    g_autoptr (Picture) p =
        draw (h, with_box (flat_buffer_new (CANVAS_SIZE, 0), i ? "cat" : "dog", 20, 40, 9, 9));

    fail_unless (find_ink (p).w > 0);
  }
  assert_reports (h->element, "warning: The font \"Nonesuch\" is not installed*");
}
GST_END_TEST;

GST_START_TEST (only_the_named_regions_lose_their_detail)
{
  static const gchar *const methods[] = { "pixelate", "blur", "fill" };
  g_autoptr (GstHarness) h = rig_new (
      OVERLAY ("boxes=false labels=false redact=\"plate, face\""), VIDEO (NV12, 160, 80), NULL);
  const GstVideoInfo info = rig_get_input_info (h);
  g_autoptr (GstBuffer) noise = noise_buffer_new (info.size, 1);
  g_autoptr (Picture) before = picture_new (&info, noise);

  for (gsize m = 0; m < G_N_ELEMENTS (methods); m++) {
    gst_util_set_object_arg (child (h->element, "overlay"), "redact-method", methods[m]);
    g_autoptr (Picture) p = draw (h,
        with_box (
            with_box (gst_buffer_copy (noise), "face", 11, 11, 60, 50), "cat", 100, 10, 40, 40));

    for (int c = 0; c < 3; c++) {
      for (int i = 0; i < p->width[c] * p->height[c]; i++) {
        const int x = i % p->width[c] << (c > 0), y = i / p->width[c] << (c > 0);
        const int mean = m == 2 && c == 0 ? 16 : 128;

        if (x >= 10 && x < 72 && y >= 10 && y < 62)
          fail_unless (
              ABS (p->codes[c][i] - mean) < 40, "%s leaves detail at (%d, %d)", methods[m], x, y);
        else
          fail_unless_equals_int (p->codes[c][i], before->codes[c][i]);
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST (the_other_branch_of_a_tee_stays_clean)
{
  g_autoptr (GstHarness) up = rig_new ("gpuupload", CANVAS, NULL);
  g_autoptr (GstBuffer) shared =
      rig_convert (up, with_box (flat_buffer_new (CANVAS_SIZE, 0), "cat", 5, 5, 9, 9));
  g_autoptr (GstHarness) h = rig_new ("gpuoverlay labels=false color=0xffffffff ! gpudownload",
      "video/x-raw(memory:GPUMemory),format=RGB,width=160,height=80,framerate=30/1", NULL);
  g_autoptr (Picture) p = draw (h, gst_buffer_ref (shared));

  assert_ink (p, 5, 5, 9, 9);
  fail_unless (buffer_is_flat (shared, 0));
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  if (can_run (has_element ("textoverlay"), "textoverlay and Pango")) {
    tcase_add_test (tests, text_looks_like_the_blend_on_the_cpu);
    tcase_add_loop_test (tests, text_is_attached_to_frames_on_the_gpu, 0, 3);
    tcase_add_test (tests, a_label_is_text_and_stays_in_the_frame);
    tcase_add_test (tests, a_missing_font_is_named_once);
  }
  tcase_add_test (tests, a_bitmap_goes_up_once);
  tcase_add_test (tests, boxes_follow_the_picture);
  tcase_add_test (tests, only_the_named_regions_lose_their_detail);
  tcase_add_test (tests, the_other_branch_of_a_tee_stays_clean);
}
