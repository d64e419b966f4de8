/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outside elements with several inputs. The loops run on GstGpuAggregator, and then on
 * GstGpuVideoAggregator. */
#include "memory/allocator.h"
#include "support/numbered.h"
#include "support/outsiders.h"

#define GREY "video/x-raw,format=GRAY8,width=16,height=16," NUMBERED_RATE
#define FLAT(level) "videotestsrc pattern=solid-color foreground-color=0xff" #level #level #level
#define RGB(width, rate) " ! video/x-raw,format=RGB,height=4,width=" #width ",framerate=" #rate "/1"
#define UP " ! gpuupload device=" MOCK
#define TO_APP " name=mix ! gpudownload ! appsink name=sink sync=false "

static const gchar *const kinds[] = { "testmix", "testvideomix" };

/* Plays to the end, and compares each output's "width:level@milliseconds". */
static void
assert_outputs (GstElement *pipeline, const gchar *expected)
{
  g_autoptr (GString) seen = g_string_new (NULL);
  GstAppSink *sink = child (pipeline, "sink");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *sample; (sample = gst_app_sink_try_pull_sample (sink, 20 * GST_SECOND));
       gst_sample_unref (sample)) {
    GstBuffer *output = gst_sample_get_buffer (sample);
    GstVideoInfo info;
    guint8 level;

    fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
    fail_unless_equals_int (info.finfo->format, GST_VIDEO_FORMAT_RGB);
    gst_buffer_extract (output, 0, &level, 1);
    fail_unless (gst_buffer_get_size (output) == info.size && buffer_is_flat (output, level));
    g_string_append_printf (
        seen, "%d:%x@%d ", info.width, level, (gint) (GST_BUFFER_PTS (output) / GST_MSECOND));
  }
  fail_unless (gst_app_sink_is_eos (sink), "%s", take_reports (pipeline));
  fail_unless_equals_string (g_strchomp (seen->str), expected);
}

GST_START_TEST (one_input_goes_on_when_the_other_has_ended)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("%s" TO_APP FLAT (20) " num-buffers=2" RGB (8, 100) UP
          " ! mix. " FLAT (40) " num-buffers=4" RGB (8, 100) UP " ! mix.",
          kinds[__i__]);

  assert_outputs (pipeline, "8:30@0 8:30@10 8:40@20 8:40@30");
  fail_unless_equals_uint64 (stat_of (pipeline, "mix", "frames"), 4);
  fail_unless_equals_uint64 (stat_of (pipeline, "mix", "bytes-transferred"), 0);
}
GST_END_TEST;

GST_START_TEST (frames_of_another_device_are_brought_over)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("%s" TO_APP FLAT (20) " num-buffers=3" RGB (8, 100) UP
          " ! mix. " FLAT (40) " num-buffers=3" RGB (8, 100) " ! gpuupload ! mix.",
          kinds[__i__]);

  mock_delay_at_random (500);
  assert_outputs (pipeline, "8:30@0 8:30@10 8:30@20");
  fail_unless_equals_uint64 (stat_of (pipeline, "mix", "bytes-transferred"), 3L * 8 * 4 * 3);
}
GST_END_TEST;

GST_START_TEST (pictures_are_matched_by_time_while_their_caps_change)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "testvideomix" TO_APP FLAT (20) " num-buffers=6" RGB (16, 100) UP
      " ! mix. concat name=c" UP
      " ! mix. " FLAT (40) " num-buffers=1" RGB (4, 50) " ! c. " FLAT (60) " num-buffers=1" RGB (
          12, 50) " ! c. " FLAT (80) " num-buffers=1" RGB (8, 50) " ! c.");

  assert_outputs (pipeline, "16:30@0 16:30@10 16:40@20 16:40@30 16:50@40 16:50@50");
}
GST_END_TEST;

GST_START_TEST (the_output_follows_the_caps_of_the_first_pad)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "testmix" TO_APP "concat name=c" UP " ! mix.sink_0 " FLAT (20) " num-buffers=4" RGB (16, 100)
          UP " ! mix.sink_1 " FLAT (40) " num-buffers=2" RGB (4, 100) " ! c. " FLAT (
              60) " num-buffers=2" RGB (12, 100) " ! c.");

  assert_outputs (pipeline, "4:30@0 4:30@10 12:40@20 12:40@30");
}
GST_END_TEST;

static GstPadProbeReturn
shorten_second_frame (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  if (GST_BUFFER_PTS (info->data) == NUMBERED_TIME) {
    info->data = gst_buffer_make_writable (info->data);
    gst_buffer_resize (info->data, 0, 10);
  }
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_short_buffer_is_left_out_with_a_warning)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("%s" TO_APP FLAT (20) " num-buffers=3" RGB (8, 100) UP
          " ! mix.sink_0 " FLAT (40) " num-buffers=3" RGB (8, 100) UP " name=up ! mix.sink_1",
          kinds[__i__]);

  gst_pad_add_probe (GST_ELEMENT (child (pipeline, "up"))->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER,
      shorten_second_frame, NULL, NULL);
  assert_outputs (pipeline, "8:30@0 8:20@10 8:30@20");
  assert_reports (pipeline, "warning: On pad sink_1: *10 bytes*96*");
}
GST_END_TEST;

GST_START_TEST (seeks_lose_and_tear_no_frame)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s name=mix ! gpudownload ! fakesink name=sink "
                                                "videotestsrc name=a ! " GREY UP
                                                " ! mix.  videotestsrc name=b ! " GREY UP " ! mix.",
      kinds[__i__]);
  Checker *checker = check_numbers (child (pipeline, "sink"), FALSE);

  number_frames (child (pipeline, "a"));
  number_frames (child (pipeline, "b"));
  mock_delay_at_random (300);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < 12; i++) {
    const gint before = g_atomic_int_get (&checker->n_frames);

    gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    wait_until (g_atomic_int_get (&checker->n_frames) > before + 10);
    fail_unless (gst_element_seek_simple (
        pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, (gint64) (i * 7 % 5) * GST_SECOND));
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);
  checker_assert (checker);
  assert_reports (pipeline, "");
}
GST_END_TEST;

GST_START_TEST (a_live_element_goes_on_before_its_first_frame)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("testvideomix" TO_APP
                    "appsrc is-live=true format=time min-latency=0" RGB (8, 100) UP " ! mix.");
  GstAppSink *sink = child (pipeline, "sink");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (child (pipeline, "mix"), "sink_0");
  g_autoptr (GstCaps) caps = gst_caps_from_string (
      "video/x-raw(memory:GPUMemory),format=RGB,width=8,height=4,framerate=100/1");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_pad_send_event (pad, gst_event_new_stream_start ("silent"));
  gst_pad_send_event (pad, gst_event_new_caps (caps));

  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (sink, 20 * GST_SECOND);
  fail_unless (sample && buffer_is_flat (gst_sample_get_buffer (sample), 0));
  fail_unless_equals_string (
      gst_gpu_context_get_device_name (gst_gpu_buffer_get_context (gst_sample_get_buffer (sample))),
      MOCK);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  register_outsiders ();
  tcase_add_loop_test (tests, one_input_goes_on_when_the_other_has_ended, 0, 2);
  tcase_add_loop_test (tests, frames_of_another_device_are_brought_over, 0, 2);
  tcase_add_test (tests, pictures_are_matched_by_time_while_their_caps_change);
  tcase_add_test (tests, the_output_follows_the_caps_of_the_first_pad);
  tcase_add_loop_test (tests, a_short_buffer_is_left_out_with_a_warning, 0, 2);
  tcase_add_loop_test (tests, seeks_lose_and_tear_no_frame, 0, 2);
  tcase_add_test (tests, a_live_element_goes_on_before_its_first_frame);
}
