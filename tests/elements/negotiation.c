/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the elements agree on with their neighbours, what they say when they cannot agree, and how
 * they keep up with a downstream that changes its mind or is slow. */
#include "support/rig.h"

#define BARS "videotestsrc num-buffers=2 ! "

/* Sends a frame of @caps whose luma is @luma and whose chroma is neutral, and gives the first byte
 * that comes out of @line. */
static int
convert_grey (const gchar *line, const gchar *caps, guint8 luma)
{
  g_autoptr (GstHarness) h = rig_new (line, caps, NULL);
  const GstVideoInfo info = info_of (caps);
  GstBuffer *input = flat_buffer_new (info.size, 128);
  guint8 first;

  gst_buffer_memset (input, 0, luma, info.offset[1]);
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  gst_buffer_extract (output, 0, &first, 1);
  return first;
}

GST_START_TEST (partial_colorimetry_keeps_what_it_knows)
{
  static const gchar *const lines[] = {
    PROCESS " ! capsfilter caps=video/x-raw,format=RGB",
    PROCESS " ! videoconvert ! capsfilter caps=video/x-raw,format=RGB",
    "gpuupload ! gputensor dtype=uint8 ! gpudownload",
  };
  static const struct {
    const gchar *caps;
    guint8 luma, rgb;
  } cases[] = {
    { VIDEO (I420, 16, 16) ",colorimetry=1:0:0:0", 235, 235 },
    { VIDEO (NV12, 16, 600) ",colorimetry=1:0:5:1", 16, 16 },
    { VIDEO (I420, 16, 16) ",colorimetry=0:3:0:0", 235, 255 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++) {
    for (gsize n = 0; n < G_N_ELEMENTS (cases); n++) {
      const int rgb = convert_grey (lines[i], cases[n].caps, cases[n].luma);

      fail_unless (
          ABS (rgb - cases[n].rgb) <= 2, "%s gives %d in %s", cases[n].caps, rgb, lines[i]);
    }
  }
}
GST_END_TEST;

/* Converts a frame of @in to one of the @allowed caps, which must lie within @expected. */
static void
check_choice (const gchar *in, const gchar *allowed, const gchar *expected)
{
  g_autofree gchar *out = g_strconcat ("video/x-raw,", allowed, NULL);
  g_autofree gchar *wanted_text = g_strconcat ("video/x-raw,", expected, NULL);
  g_autoptr (GstHarness) h = rig_new (PROCESS, in, out);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (wanted_text);

  gst_buffer_unref (rig_convert (h, flat_buffer_new (info_of (in).size, 0)));
  g_autoptr (GstCaps) actual = gst_pad_get_current_caps (h->sinkpad);
  g_autofree gchar *text = gst_caps_to_string (actual);
  fail_unless (gst_caps_is_subset (actual, wanted), "%s gives %s", allowed, text);
}

GST_START_TEST (the_nearest_colorimetry_in_a_list_is_chosen)
{
  check_choice (VIDEO (I420, 8, 8) ",colorimetry=bt709", "format=RGB,colorimetry={bt709,sRGB}",
      "colorimetry=sRGB");
  check_choice (VIDEO (P010_10LE, 8, 8) ",colorimetry=bt2100-pq",
      "format=I420,colorimetry={bt2100-pq,bt601,bt709}", "colorimetry=bt709");
  check_choice (VIDEO (I420, 8, 8) ",colorimetry=1:4:0:0", "colorimetry={bt2100-hlg,bt601}",
      "colorimetry=bt601");
  check_choice (
      VIDEO (P010_10LE, 8, 8) ",colorimetry=0:0:14:0", "format=I420", "colorimetry=bt709");
}
GST_END_TEST;

GST_START_TEST (chosen_sizes_suit_the_format_and_downstream)
{
#define SQUARE ",pixel-aspect-ratio=1/1"
  check_choice (VIDEO (I420, 128, 72), "height=48", "width=86" SQUARE);
  check_choice (VIDEO (I420, 128, 72), "width=80", "height=46" SQUARE);
  check_choice (VIDEO (RGB, 128, 72), "height=48", "width=85" SQUARE);
  check_choice (VIDEO (RGB, 128, 72), "height=48,format=NV12", "width=86" SQUARE);
  check_choice (VIDEO (YUY2, 128, 72), "height=48", "width=86" SQUARE);
  check_choice (VIDEO (YUY2, 128, 72), "width=80", "height=45" SQUARE);
  check_choice (VIDEO (I420, 128, 72), "height=48,width=[16,256,16]", "width=80");
  check_choice (VIDEO (I420, 128, 72), "height=48,width=[3,255,3]", "width=84");
  check_choice (VIDEO (I420, 128, 72), "height=48,width={32,85,88,128}", "width=88");
  check_choice (VIDEO (I420, 128, 72), "width=[1,99]", "width=98,height=56" SQUARE);
  check_choice (VIDEO (I420, 128, 72) ",interlace-mode=interleaved", "width=82", "height=48");

  /* An odd size that is asked for, or that the input has, stays. */
  check_choice (VIDEO (I420, 128, 72), "width=85,height=47", "width=85,height=47");
  check_choice (VIDEO (I420, 127, 71), "format=NV12", "width=127,height=71");
}
GST_END_TEST;

static void
check_refusal (const gchar *line, const gchar *pattern)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s", line);
  g_autofree gchar *wanted = g_strconcat ("error: ", pattern, "*", NULL);
  g_autoptr (GstCaps) caps = gst_caps_new_empty_simple ("video/x-raw");

  /* Like autovideosink, it takes anything while it is being linked. */
  g_object_set (child (pipeline, "sink"), "caps", caps, NULL);
  fail_unless (pipeline_finish (pipeline) == GST_MESSAGE_ERROR, "%s", line);
  g_autofree gchar *reports = take_reports (pipeline);
  fail_unless (g_pattern_match_simple (wanted, reports), "%s gives \"%s\"", line, reports);
}

GST_START_TEST (a_refusal_names_its_cause)
{
  static const gchar *const cases[][2] = {
    { BARS "gpuupload ! gpuprocess ! videoconvert ! appsink name=sink",
        "*GPU memory. A gpudownload is missing" },
    { BARS "gpuupload ! gpuprocess ! appsink name=sink", "*GPU memory. A gpudownload is missing" },
    { BARS "gpuupload ! gputensor ! gpudownload ! appsink name=sink",
        "*cannot take other/tensors" },
    { "fakesrc num-buffers=2 sizetype=fixed ! " PROCESS " ! appsink name=sink",
        "*no caps. A decoder" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    check_refusal (cases[i][0], cases[i][1]);
}
GST_END_TEST;

GST_START_TEST (caps_that_come_late_are_refused_with_a_cause)
{
  static const gchar *const cases[][4] = {
    { PROCESS, VIDEO (YUV9, 32, 32), NULL, "*format=YUV9*videoconvert before gpuupload." },
    { "gpuupload ! gputensor", VIDEO (YUV9, 32, 32), NULL, "*format=YUV9*videoconvert*" },
    { PROCESS, VIDEO (NV12_64Z32, 64, 64), NULL, "up cannot take format=NV12_64Z32*" },
    { PROCESS, VIDEO (GRAY8, 20000, 2), NULL, "*20000x2*16384*" },
    { PROCESS, "video/x-h264", NULL, "up cannot take video/x-h264*" },
    { PROCESS, VIDEO (NV12, 32, 32), "video/x-raw,framerate=25/1", "*30/1, only 25/1*videorate*" },
    { PROCESS, VIDEO (NV12, 32, 32), "video/x-raw,format=YUV9", "*format=*only YUV9*" },
    { PROCESS, VIDEO (NV12, 32, 32), "video/x-raw,width=20000", "*16384*20000*" },
    { PROCESS, VIDEO (NV12, 32, 32) ",interlace-mode=mixed",
        "video/x-raw,interlace-mode=progressive", "*interlace-mode=mixed*deinterlace*" },
    { ROUND_TRIP, VIDEO (NV12, 32, 32), "video/x-raw,format=RGB", "*NV12, only RGB*gpuprocess*" },
    { ROUND_TRIP, "video/x-bayer,format=rggb,width=8,height=8,framerate=1/1", "video/x-raw",
        "*video/x-bayer*gpuprocess*" },
    { "gpuprocess ! gpudownload", VIDEO (NV12, 32, 32), NULL, "*A gpuupload is missing*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (cases[i][0], NULL, cases[i][2]);
    g_autofree gchar *wanted = g_strconcat ("error: ", cases[i][3], NULL);

    gst_harness_set_src_caps_str (h, cases[i][1]);
    assert_reports (h->element, wanted);
  }
}
GST_END_TEST;

GST_START_TEST (a_recording_that_nobody_takes_says_why)
{
  g_autofree gchar *line =
      g_strconcat ("gpufilesrc caps=" VIDEO (GRAY8, 4, 4) " location=", g_get_user_cache_dir (),
          "/grey.raw ! appsink name=sink", NULL);
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "grey.raw", NULL);

  fail_unless (g_file_set_contents (path, "0123456789abcdef", -1, NULL));
  check_refusal (line, "*A gpudownload is missing");
}
GST_END_TEST;

static gint
pull_width (GstElement *pipeline)
{
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND);
  GstVideoInfo info;

  fail_unless (sample, "the stream has stopped");
  fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  fail_unless_equals_uint64 (gst_buffer_get_size (gst_sample_get_buffer (sample)), info.size);
  return info.width;
}

GST_START_TEST (downstream_may_ask_for_another_size_while_playing)
{
  static const gchar *const between[] = { "videoconvert", "videoconvert ! videobalance",
    "identity" };

  for (gsize i = 0; i < G_N_ELEMENTS (between); i++) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc ! " VIDEO (
                          I420, 64, 48) " ! " PROCESS " ! %s ! capsfilter "
                                        "name=filter ! appsink name=sink sync=false max-buffers=1",
            between[i]);

    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    for (int n = 0; n < 8; n++)
      fail_unless_equals_int (pull_width (pipeline), 64);
    for (gint width = 16; width < 56; width += 8) {
      g_autoptr (GstCaps) caps = gst_caps_new_simple (
          "video/x-raw", "width", G_TYPE_INT, width, "height", G_TYPE_INT, 24, NULL);

      g_object_set (child (pipeline, "filter"), "caps", caps, NULL);
      for (int n_old = 0; pull_width (pipeline) != width; n_old++)
        fail_unless (n_old < 30, "the size does not change");

      /* A capsfilter that changes during a query answers with nothing, so let upstream finish. */
      for (int n = 0; n < 8; n++)
        fail_unless_equals_int (pull_width (pipeline), width);
    }
    fail_if (gst_bus_have_pending (GST_ELEMENT_BUS (pipeline)));
  }
}
GST_END_TEST;

GST_START_TEST (a_change_that_cannot_be_made_ends_the_stream)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc ! " VIDEO (
      I420, 64, 48) " ! " ROUND_TRIP " ! videoconvert ! capsfilter name=filter ! fakesink");
  g_autoptr (GstCaps) caps = gst_caps_from_string ("video/x-raw,width=32");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_until (stat_of (pipeline, "down", "frames") > 40);
  g_object_set (child (pipeline, "filter"), "caps", caps, NULL);
  fail_unless (pipeline_finish (pipeline) == GST_MESSAGE_ERROR);
}
GST_END_TEST;

static gboolean
is_black (GstSample *sample)
{
  g_autoptr (GstSample) owned = sample;
  guint8 luma;

  fail_unless (owned, "the stream has stopped");
  gst_buffer_extract (gst_sample_get_buffer (owned), 0, &luma, 1);
  return luma == 16;
}

static GstSample *
step (GstElement *pipeline)
{
  gst_element_send_event (
      child (pipeline, "sink"), gst_event_new_step (GST_FORMAT_BUFFERS, 1, 1, TRUE, FALSE));
  gst_element_get_state (pipeline, NULL, NULL, 20 * GST_SECOND);
  return gst_app_sink_try_pull_preroll (child (pipeline, "sink"), 20 * GST_SECOND);
}

GST_START_TEST (a_change_shows_within_three_steps)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc pattern=black ! " VIDEO (I420, 320, 180) " ! " PROCESS " ! appsink name=sink");

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless (is_black (gst_app_sink_pull_preroll (child (pipeline, "sink"))));
  for (int round = 0; round < 2; round++) {
    int n_old = 0;

    let_threads_run ();
    g_object_set (child (pipeline, "process"), "brightness", round == 0 ? 0.5 : 0, NULL);
    while (is_black (step (pipeline)) == (round == 0))
      fail_unless (++n_old <= 3, "the change shows late");
  }
}
GST_END_TEST;

static GstPadProbeReturn
note_backlog (GstPad *pad, GstPadProbeInfo *info, gpointer h)
{
  GstHarness *harness = h;

  g_usleep (3 * G_TIME_SPAN_MILLISECOND);
  GST_BUFFER_OFFSET_END (info->data) =
      stat_of (harness->element, "down", "frames") - 1 - GST_BUFFER_OFFSET (info->data);
  return GST_PAD_PROBE_OK;
}

/* How many frames come to wait behind the last ones that a slow sink has. */
static guint64
measure_backlog (guint max_in_flight)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (GRAY8, 4, 4), NULL);
  guint64 most = 0;

  g_object_set (child (h->element, "down"), "max-in-flight", max_in_flight, NULL);
  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, note_backlog, h, NULL);
  for (guint i = 0; i < 50; i++) {
    GstBuffer *input = flat_buffer_new (16, 0);

    GST_BUFFER_OFFSET (input) = i;
    gst_harness_push (h, input);
  }
  for (guint i = 0; i < 50; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (h);

    most = i < 20 ? 0 : MAX (most, GST_BUFFER_OFFSET_END (output));
  }
  return most;
}

GST_START_TEST (frames_queue_behind_a_slow_sink_only_on_request)
{
  fail_unless (measure_backlog (0) <= 3);
  fail_unless (measure_backlog (12) > 3);
}
GST_END_TEST;

GST_START_TEST (chroma_is_judged_along_each_axis)
{
  static const gchar *const cases[][3] = {
    { VIDEO (NV12, 32, 32), "video/x-raw,format={Y41B,I420}", "I420" },
    { VIDEO (YUY2, 32, 32), "video/x-raw,format={Y41B,I420}", "I420" },
    { VIDEO (Y444, 32, 32), "video/x-raw,format={Y41B,I420}", "I420" },
    { VIDEO (GRAY8, 32, 32), "video/x-raw,format={Y41B,I420}", "I420" },
    { VIDEO (Y41B, 32, 32), "video/x-raw,format={I420,Y42B}", "Y42B" },
    { VIDEO (Y41B, 32, 32), "video/x-raw,format={Y42B,Y41B}", "Y41B" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (PROCESS, cases[i][0], cases[i][1]);

    rig_check_noise (h, 1);
    fail_unless_equals_string (rig_get_output_info (h).finfo->name, cases[i][2]);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, partial_colorimetry_keeps_what_it_knows);
  tcase_add_test (tests, the_nearest_colorimetry_in_a_list_is_chosen);
  tcase_add_test (tests, chosen_sizes_suit_the_format_and_downstream);
  tcase_add_test (tests, a_refusal_names_its_cause);
  tcase_add_test (tests, caps_that_come_late_are_refused_with_a_cause);
  tcase_add_test (tests, a_recording_that_nobody_takes_says_why);
  tcase_add_test (tests, downstream_may_ask_for_another_size_while_playing);
  tcase_add_test (tests, a_change_that_cannot_be_made_ends_the_stream);
  tcase_add_test (tests, a_change_shows_within_three_steps);
  tcase_add_test (tests, frames_queue_behind_a_slow_sink_only_on_request);
  tcase_add_test (tests, chroma_is_judged_along_each_axis);
}
