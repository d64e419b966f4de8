/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outside elements with one input: subclasses of GstGpuFilter, and plain GstBaseTransforms. */
#include <gst/controller/controller.h>

#include "memory/allocator.h"
#include "support/numbered.h"
#include "support/outsiders.h"

#define UP "gpuupload name=up device=" MOCK " ! "
#define DOWN " ! gpudownload name=down"
#define GREY "video/x-raw,format=GRAY8,width=16,height=16," NUMBERED_RATE
#define GREY_ON_GPU "video/x-raw(memory:GPUMemory),format=GRAY8,width=16,height=16," NUMBERED_RATE
#define SIZE 256

static const gchar *const kinds[] = { "testfilter", "testinplace", "testplain", "testplainip" };

static GstHarness *
rig_with (const gchar *element, const gchar *rest)
{
  g_autofree gchar *line = g_strconcat (UP, element, " name=it ", rest, NULL);

  return rig_new (line, GREY, NULL);
}

/* Frame @n has the grey level @n. */
static GstBuffer *
frame_new (guint n)
{
  GstBuffer *buffer = flat_buffer_new (SIZE, (guint8) n);

  GST_BUFFER_PTS (buffer) = n * NUMBERED_TIME;
  GST_BUFFER_DURATION (buffer) = NUMBERED_TIME;
  return buffer;
}

static void
push_frames (GstHarness *h, guint first, guint last)
{
  for (guint n = first; n <= last; n++)
    fail_unless_equals_int (gst_harness_push (h, frame_new (n)), GST_FLOW_OK);
}

/* Takes the outputs that have come, and compares what each saw of its window. */
static void
assert_windows (GstHarness *h, const gchar *expected)
{
  g_autoptr (GString) seen = g_string_new (NULL);

  for (GstBuffer *output; (output = gst_harness_try_pull (h)); gst_buffer_unref (output)) {
    guint8 row[5];

    gst_buffer_extract (output, 0, row, sizeof row);
    for (gsize i = 0; i < sizeof row; i++)
      g_string_append_c (seen, row[i] ? (gchar) ('0' + row[i]) : '.');
    g_string_append_c (seen, ' ');
  }
  fail_unless_equals_string (g_strchomp (seen->str), expected);
}

static void
count_work (GstGpuWork work, gpointer counts)
{
  g_atomic_int_inc (&((gint *) counts)[work]);
}

GST_START_TEST (frames_change_and_cross_the_link_once)
{
  gint counts[GST_GPU_N_WORK] = { 0 };
  g_autoptr (GstHarness) h = rig_with (kinds[__i__], "add=5" DOWN);

  gst_gpu_cpu_device_set_hook (mock_device (), count_work, counts);
  for (guint n = 0; n < 30; n++) {
    g_autoptr (GstBuffer) output = rig_convert (h, frame_new (n));

    fail_unless (buffer_is_flat (output, n + 5));
    fail_unless_equals_uint64 (GST_BUFFER_PTS (output), n * NUMBERED_TIME);
  }
  gst_gpu_cpu_device_set_hook (mock_device (), NULL, NULL);
  fail_unless_equals_int (g_atomic_int_get (&counts[GST_GPU_WORK_UPLOAD]), 30);
  fail_unless_equals_int (g_atomic_int_get (&counts[GST_GPU_WORK_COMPUTE]), 0);
  fail_unless_equals_int (g_atomic_int_get (&counts[GST_GPU_WORK_DOWNLOAD]), 30);
}
GST_END_TEST;

GST_START_TEST (each_element_offers_upstream_memory_on_its_device)
{
  static const gchar *const next[] = { "gpuprocess blur=1" DOWN, "gputensor dtype=uint8" DOWN,
    "gpuupload device=auto" DOWN, "testfilter" DOWN, "testmix" DOWN, "testvideomix" DOWN,
    "queue ! testplainip" DOWN };
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc name=src num-buffers=20 ! " GREY
                                                " ! " UP "testplain ! %s ! fakesink name=sink",
      next[__i__]);
  Checker *checker = check_numbers (child (pipeline, "sink"), FALSE);

  number_frames (child (pipeline, "src"));
  mock_delay_at_random (500);
  pipeline_play (pipeline);
  checker_assert (checker);
  fail_unless_equals_int (g_atomic_int_get (&checker->n_frames), 20);
}
GST_END_TEST;

GST_START_TEST (a_harness_makes_buffers_that_the_element_takes)
{
  static const gchar *const lines[] = { "gpudownload", "gpuprocess video-direction=180",
    "gputensor dtype=uint8 channels=gray", "gpuupload" };
  g_autoptr (GstHarness) h = rig_new (lines[__i__], GREY_ON_GPU, NULL);
  GstBuffer *input = gst_harness_create_buffer (h, SIZE);

  fail_unless (gst_gpu_buffer_get_context (input) == suite_context ());
  gst_buffer_memset (input, 0, 255, SIZE);
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  fail_unless (buffer_is_flat (output, 255));
}
GST_END_TEST;

GST_START_TEST (a_pool_that_is_only_activated_allocates_nothing)
{
  g_autoptr (GstHarness) h = rig_new ("gpudownload name=down", GREY_ON_GPU, NULL);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);

  fail_unless_equals_uint64 (stat_of (h->element, "down", "allocations"), 0);
  gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

GST_START_TEST (the_other_branch_of_a_tee_never_sees_the_drawing)
{
  gint counts[GST_GPU_N_WORK] = { 0 };
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc name=src num-buffers=50 ! " GREY " ! " UP
      "tee name=t  t. ! %s add=200 ! %s add=56 ! gpudownload ! fakesink name=drawn async=false "
      "t. ! queue ! gpudownload ! fakesink name=clean async=false",
      kinds[2 * __i__ + 1], kinds[2 * __i__ + 1]);
  g_autoptr (Pipeline) once = pipeline_new ("videotestsrc name=src num-buffers=50 ! " GREY " ! " UP
                                            "tee name=t  t. ! %s add=200 ! fakesink async=false "
                                            "t. ! gpudownload ! fakesink name=clean async=false",
      kinds[2 * __i__ + 1]);
  Checker *checkers[] = { check_numbers (child (pipeline, "drawn"), FALSE),
    check_numbers (child (pipeline, "clean"), FALSE),
    check_numbers (child (once, "clean"), FALSE) };

  number_frames (child (pipeline, "src"));
  number_frames (child (once, "src"));
  mock_delay_at_random (300);
  pipeline_play (pipeline);
  gst_gpu_cpu_device_set_hook (mock_device (), count_work, counts);
  pipeline_play (once);
  gst_gpu_cpu_device_set_hook (mock_device (), NULL, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (checkers); i++) {
    checker_assert (checkers[i]);
    fail_unless_equals_int (g_atomic_int_get (&checkers[i]->n_frames), 50);
  }
  fail_unless_equals_int (g_atomic_int_get (&counts[GST_GPU_WORK_COMPUTE]), 50);
  fail_unless_equals_int (g_atomic_int_get (&counts[GST_GPU_WORK_DOWNLOAD]), 50);
}
GST_END_TEST;

static gpointer
push_more (gpointer h)
{
  for (guint n = 2; n < 40; n++)
    gst_buffer_unref (rig_convert (h, frame_new (n)));
  return NULL;
}

GST_START_TEST (a_frame_is_not_reused_while_it_is_being_copied)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, GREY, NULL);
  GstBuffer *frame = rig_convert (h, frame_new (1));

  mock_close_gate (GST_GPU_WORK_COMPUTE);
  g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (frame);
  gst_buffer_unref (frame);

  GThread *thread = g_thread_new (NULL, push_more, h);
  let_threads_run ();
  mock_open_gate ();
  g_thread_join (thread);
  fail_unless (gst_gpu_buffer_get_context (copy) && buffer_is_flat (copy, 1));
}
GST_END_TEST;

GST_START_TEST (part_of_a_memory_is_copied)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload", GREY, NULL);
  g_autoptr (GstBuffer) noise = noise_buffer_new (SIZE, 1);
  g_autoptr (GstBuffer) frame = rig_convert (h, gst_buffer_ref (noise));
  g_autoptr (GstMemory) share = gst_memory_share (gst_buffer_peek_memory (frame, 0), 10, 200);
  g_autoptr (GstBuffer) expected = gst_buffer_copy_region (noise, GST_BUFFER_COPY_MEMORY, 17, 193);
  g_autoptr (GstBuffer) actual = gst_buffer_new ();

  gst_buffer_append_memory (actual, gst_memory_copy (share, 7, -1));
  fail_unless (buffers_are_equal (actual, expected));
}
GST_END_TEST;

GST_START_TEST (the_window_has_the_neighbours_and_loses_no_frame)
{
  g_autoptr (GstHarness) h = rig_with (kinds[__i__], "past=2 future=1");

  push_frames (h, 1, 4);
  assert_windows (h, "..12. .123. 1234.");
  gst_harness_push_event (h, gst_event_new_eos ());
  assert_windows (h, "234..");
  fail_unless_equals_uint64 (gst_harness_query_latency (h), NUMBERED_TIME);
}
GST_END_TEST;

GST_START_TEST (a_window_that_shrinks_loses_no_frame)
{
  g_autoptr (GstHarness) h = rig_with ("testfilter", "past=1 future=2");

  push_frames (h, 1, 2);
  g_object_set (child (h->element, "it"), "future", 0, NULL);
  push_frames (h, 3, 3);
  assert_windows (h, "..123 .123. .23..");
}
GST_END_TEST;

GST_START_TEST (the_window_never_reaches_across_a_break)
{
  g_autoptr (GstHarness) h = rig_with ("testfilter", "past=1 future=2");
  g_autoptr (GstQuery) drain = gst_query_new_drain ();
  GstBuffer *next = frame_new (3);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  push_frames (h, 1, 2);
  assert_windows (h, "");
  if (__i__ == 0) {
    GST_BUFFER_FLAG_SET (next, GST_BUFFER_FLAG_DISCONT);
  } else if (__i__ == 1) {
    gst_harness_set_src_caps_str (h, GREY ",pixel-aspect-ratio=2/1");
  } else if (__i__ == 2) {
    gst_harness_push_event (h, gst_event_new_segment (&segment));
  } else if (__i__ == 3) {
    gst_harness_push_event (h, gst_event_new_gap (0, NUMBERED_TIME));
  } else if (__i__ == 4) {
    gst_pad_peer_query (h->srcpad, drain);
  } else {
    gst_harness_push_event (h, gst_event_new_flush_start ());
    gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
    gst_harness_push_event (h, gst_event_new_segment (&segment));
  }
  gst_harness_push (h, next);
  assert_windows (h, __i__ == 5 ? "" : "..12. .12..");
  push_frames (h, 4, 5);
  assert_windows (h, "..345");
}
GST_END_TEST;

GST_START_TEST (several_outputs_share_the_time_of_their_input)
{
  g_autoptr (GstHarness) h = rig_with (kinds[__i__], "outputs=2 add=1");

  for (guint n = 1; n < 4; n++) {
    GstBuffer *input = frame_new (n);

    GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);
    gst_harness_push (h, input);
    fail_unless_equals_int (gst_harness_buffers_in_queue (h), 2);
    for (guint i = 0; i < 2; i++) {
      g_autoptr (GstBuffer) output = gst_harness_pull (h);
      guint8 tail[2];

      gst_buffer_extract (output, 5, tail, 2);
      fail_unless (tail[0] == (__i__ ? 0 : i) && tail[1] == n + 1);
      fail_unless_equals_uint64 (GST_BUFFER_PTS (output), (2 * n + i) * NUMBERED_TIME / 2);
      fail_unless_equals_uint64 (GST_BUFFER_DURATION (output), NUMBERED_TIME / 2);
      fail_unless (GST_BUFFER_IS_DISCONT (output) == (i == 0));
    }
  }
  g_object_set (child (h->element, "it"), "outputs", 0, NULL);
  push_frames (h, 4, 9);
  fail_unless_equals_int (gst_harness_buffers_in_queue (h), 0);
}
GST_END_TEST;

static GstPadProbeReturn
refuse (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  gst_buffer_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_NOT_LINKED;
  return GST_PAD_PROBE_HANDLED;
}

GST_START_TEST (outputs_that_downstream_refused_do_not_pile_up)
{
  g_autoptr (GstHarness) h = rig_with ("testfilter", "outputs=3");
  const gulong probe =
      gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, refuse, NULL, NULL);

  for (guint n = 1; n < 6; n++)
    fail_unless_equals_int (gst_harness_push (h, frame_new (n)), GST_FLOW_NOT_LINKED);
  gst_pad_remove_probe (h->sinkpad, probe);
  push_frames (h, 6, 6);
  assert_windows (h, "..6.. ..6.. ..6..");
}
GST_END_TEST;

GST_START_TEST (a_crop_is_applied_and_regions_follow_the_picture)
{
  g_autoptr (GstHarness) up = rig_new ("gpuupload device=" MOCK, VIDEO (GRAY8, 32, 16), NULL);
  g_autoptr (GstHarness) h = rig_new ("testfilter scales=1" DOWN, GREY_ON_GPU,
      "video/x-raw,format=GRAY8,width=8,height=8," NUMBERED_RATE);
  GstBuffer *host = flat_buffer_new (2L * SIZE, 1);

  for (gsize y = 0; y < 16; y++)
    gst_buffer_memset (host, 32 * y + 12, 9, 16);
  GstBuffer *input = gst_buffer_make_writable (rig_convert (up, host));
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (input);
  crop->x = 12;
  crop->width = crop->height = 16;
  if (!gst_buffer_get_video_meta (input))
    gst_buffer_add_video_meta (input, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 32, 16);
  gst_buffer_add_video_region_of_interest_meta (input, "cat", 16, 2, 8, 6);

  g_autoptr (GstBuffer) output = rig_convert (h, input);
  const GstVideoRegionOfInterestMeta *r = gst_buffer_get_video_region_of_interest_meta (output);
  fail_unless (gst_buffer_get_size (output) == 64 && buffer_is_flat (output, 9));
  fail_unless (r && r->x == 2 && r->y == 1 && r->w == 4 && r->h == 3);
}
GST_END_TEST;

GST_START_TEST (controllers_act_on_the_frame_that_is_being_made)
{
  g_autoptr (GstHarness) h = rig_with ("testfilter", "future=1");
  GstObject *filter = child (h->element, "it");
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();
  guint8 pixel;

  gst_timed_value_control_source_set ((gpointer) source, NUMBERED_TIME, 10);
  gst_timed_value_control_source_set ((gpointer) source, 2 * NUMBERED_TIME, 20);
  gst_object_add_control_binding (
      filter, gst_direct_control_binding_new_absolute (filter, "add", source));
  push_frames (h, 1, 2);

  g_autoptr (GstBuffer) output = gst_harness_pull (h);
  gst_buffer_extract (output, SIZE - 1, &pixel, 1);
  fail_unless_equals_int (pixel, 11);
}
GST_END_TEST;

GST_START_TEST (mistakes_are_explained)
{
  static const struct {
    const gchar *line, *pattern;
  } cases[] = {
    { UP "testfilter fail=1", "error: The kernel is unwell." },
    { UP "testinplace fail=2", "error: *testinplace could not process a frame*" },
    { UP "testinplace scales=1 ! gpudownload ! video/x-raw,width=8,height=8",
        "error: *testinplace works in place*size*" },
    { UP "testplain ! identity drop-allocation=true ! testfilter",
        "error: *not in GPU memory*pool*" },
  };
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc num-buffers=3 ! " GREY
                                                " ! identity drop-allocation=true ! %s ! fakesink",
      cases[__i__].line);

  fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
  assert_reports (pipeline, cases[__i__].pattern);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  register_outsiders ();
  tcase_add_loop_test (tests, frames_change_and_cross_the_link_once, 0, 4);
  tcase_add_loop_test (tests, each_element_offers_upstream_memory_on_its_device, 0, 7);
  tcase_add_loop_test (tests, a_harness_makes_buffers_that_the_element_takes, 0, 4);
  tcase_add_test (tests, a_pool_that_is_only_activated_allocates_nothing);
  tcase_add_loop_test (tests, the_other_branch_of_a_tee_never_sees_the_drawing, 0, 2);
  tcase_add_test (tests, a_frame_is_not_reused_while_it_is_being_copied);
  tcase_add_test (tests, part_of_a_memory_is_copied);
  tcase_add_loop_test (tests, the_window_has_the_neighbours_and_loses_no_frame, 0, 2);
  tcase_add_test (tests, a_window_that_shrinks_loses_no_frame);
  tcase_add_loop_test (tests, the_window_never_reaches_across_a_break, 0, 6);
  tcase_add_loop_test (tests, several_outputs_share_the_time_of_their_input, 0, 2);
  tcase_add_test (tests, outputs_that_downstream_refused_do_not_pile_up);
  tcase_add_test (tests, a_crop_is_applied_and_regions_follow_the_picture);
  tcase_add_test (tests, controllers_act_on_the_frame_that_is_being_made);
  tcase_add_loop_test (tests, mistakes_are_explained, 0, 4);
}
