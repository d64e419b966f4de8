/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Order, overlap, back-pressure, flushes and flow results. */
#include "support/rig.h"

#define GREY VIDEO (GRAY8, 32, 32)
#define SMALLER VIDEO (GRAY8, 16, 16)
#define SIZE 1024

static GstBuffer *
numbered (guint number)
{
  GstBuffer *buffer = flat_buffer_new (SIZE, (guint8) number);

  GST_BUFFER_OFFSET (buffer) = number;
  return buffer;
}

static void
push_numbered (GstHarness *h, guint first, guint count)
{
  for (guint i = first; i < first + count; i++)
    fail_unless_equals_int (gst_harness_push (h, numbered (i)), GST_FLOW_OK);
}

static void
pull_numbered (GstHarness *h, guint first, guint count)
{
  for (guint i = first; i < first + count; i++) {
    g_autoptr (GstBuffer) buffer = gst_harness_pull (h);

    fail_unless_equals_uint64 (GST_BUFFER_OFFSET (buffer), i);
    fail_unless (buffer_is_flat (buffer, (guint8) i), "frame %u holds another frame's data", i);
  }
}

static gboolean
drain (GstHarness *h)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();

  return gst_pad_peer_query (h->srcpad, query);
}

static void
push_segment (GstHarness *h)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  fail_unless (gst_harness_push_event (h, gst_event_new_segment (&segment)));
}

/* Runs a function on another thread, and shows whether it has returned. */
typedef struct {
  GstHarness *h;
  gint (*func) (GstHarness *h);
  GThread *thread;
  gint result, returned;
} Call;

static gpointer
run_call (gpointer data)
{
  Call *call = data;

  call->result = call->func (call->h);
  g_atomic_int_set (&call->returned, TRUE);
  return NULL;
}

static void
start_blocked_call (Call *call, GstHarness *h, gint (*func) (GstHarness *h))
{
  *call = (Call){ h, func };
  call->thread = g_thread_new ("call", run_call, call);
  let_threads_run ();
  fail_if (g_atomic_int_get (&call->returned), "the call did not wait");
}

static gint
finish_call (Call *call)
{
  g_thread_join (call->thread);
  return call->result;
}

static gint
push_one (GstHarness *h)
{
  return gst_harness_push (h, numbered (99));
}

GST_START_TEST (a_lone_frame_comes_out_and_goes_back)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, GREY, SMALLER);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);
  GstBuffer *input;

  gst_buffer_pool_acquire_buffer (pool, &input, NULL);
  gst_buffer_memset (input, 0, 5, SIZE);
  GST_BUFFER_OFFSET (input) = 5;
  gst_harness_push (h, gst_buffer_ref (input));
  pull_numbered (h, 5, 1);
  wait_until (gst_buffer_is_writable (input));
  gst_buffer_unref (input);
}
GST_END_TEST;

/* The source scribbles on each buffer as soon as it gets it back. */
static void
check_numbered_frames (const gchar *line)
{
  g_autoptr (GstHarness) h = rig_new (line, GREY, SMALLER);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);

  for (guint i = 0; i < 1000; i++) {
    GstBuffer *input;

    gst_buffer_pool_acquire_buffer (pool, &input, NULL);
    gst_buffer_memset (input, 0, (guint8) i, SIZE);
    GST_BUFFER_OFFSET (input) = i;
    fail_unless_equals_int (gst_harness_push (h, input), GST_FLOW_OK);
    if (i >= 20)
      pull_numbered (h, i - 20, 1);
  }
  pull_numbered (h, 980, 20);
}

GST_START_TEST (no_frame_is_stale)
{
  check_numbered_frames (PROCESS);
  mock_delay_at_random (400);
  check_numbered_frames (MOCK_PROCESS);
}
GST_END_TEST;

GST_START_TEST (frames_dropped_with_work_pending_harm_nobody)
{
  mock_delay_at_random (400);
  g_autoptr (GstHarness) h = rig_new (
      "gpuupload device=" MOCK " ! gpuprocess ! valve name=valve ! gpudownload", GREY, SMALLER);

  push_numbered (h, 0, 1);
  pull_numbered (h, 0, 1);
  for (guint i = 1; i < 200; i += 4) {
    g_object_set (child (h->element, "valve"), "drop", TRUE, NULL);
    push_numbered (h, i, 3);
    g_object_set (child (h->element, "valve"), "drop", FALSE, NULL);
    push_numbered (h, i + 3, 1);
    pull_numbered (h, i + 3, 1);
  }
}
GST_END_TEST;

typedef struct {
  GMutex lock;
  int running[GST_GPU_N_WORK];
  int most; /* stages seen running at once */
} Stages;

static void
slow_stage (GstGpuWork work, gpointer data)
{
  Stages *stages = data;

  g_mutex_lock (&stages->lock);
  stages->running[work]++;
  const int busy = !!stages->running[0] + !!stages->running[1] + !!stages->running[2];
  stages->most = MAX (stages->most, busy);
  g_mutex_unlock (&stages->lock);

  g_usleep (10 * G_TIME_SPAN_MILLISECOND);

  g_mutex_lock (&stages->lock);
  stages->running[work]--;
  g_mutex_unlock (&stages->lock);
}

static int
count_overlapping_stages (guint max_in_flight)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (RGBA, 16, 16), VIDEO (BGRA, 16, 16));
  Stages stages = { 0 };

  g_object_set (child (h->element, "down"), "max-in-flight", max_in_flight, NULL);
  gst_gpu_cpu_device_set_hook (mock_device (), slow_stage, &stages);
  push_numbered (h, 0, 16);
  pull_numbered (h, 0, 16);
  gst_gpu_cpu_device_set_hook (mock_device (), NULL, NULL);
  return stages.most;
}

GST_START_TEST (all_three_stages_overlap)
{
  fail_unless_equals_int (count_overlapping_stages (0), 3);
  fail_unless_equals_int (count_overlapping_stages (1), 1);
}
GST_END_TEST;

GST_START_TEST (max_in_flight_bounds_the_queue)
{
  static const struct {
    const gchar *element;
    GstGpuWork work;
    guint limit;
  } cases[] = { { "up", GST_GPU_WORK_UPLOAD, 1 }, { "up", GST_GPU_WORK_UPLOAD, 3 },
    { "down", GST_GPU_WORK_DOWNLOAD, 1 }, { "down", GST_GPU_WORK_DOWNLOAD, 3 } };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
    Call call;

    g_object_set (child (h->element, cases[i].element), "max-in-flight", cases[i].limit, NULL);
    push_numbered (h, 0, 1);
    pull_numbered (h, 0, 1);

    mock_close_gate (cases[i].work);
    push_numbered (h, 1, cases[i].limit - 1);
    start_blocked_call (&call, h, push_one);
    fail_unless_equals_int (gst_harness_buffers_in_queue (h), 0);
    mock_open_gate ();
    fail_unless_equals_int (finish_call (&call), GST_FLOW_OK);
    fail_unless (stat_of (h->element, cases[i].element, "wait-time") > 0);
    pull_numbered (h, 1, cases[i].limit - 1);
    pull_numbered (h, 99, 1);
  }
}
GST_END_TEST;

GST_START_TEST (inputs_are_held_until_read_and_back_before_a_drain)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, GREY, SMALLER);
  g_autoptr (GstBuffer) input = numbered (7);
  Call call;

  /* The second time it is read in place. */
  gst_buffer_unref (rig_convert (h, gst_buffer_ref (input)));
  mock_close_gate (GST_GPU_WORK_UPLOAD);
  gst_harness_push (h, gst_buffer_ref (input));
  start_blocked_call (&call, h, drain);
  fail_if (gst_buffer_is_writable (input));

  mock_open_gate ();
  finish_call (&call);
  fail_unless (gst_buffer_is_writable (input));
  fail_unless_equals_int (gst_harness_buffers_in_queue (h), 1);
}
GST_END_TEST;

static GstPadProbeReturn
write_down (GstPad *pad, GstPadProbeInfo *info, gpointer log)
{
  g_string_append (log, GST_IS_BUFFER (info->data) ? "frame" : GST_EVENT_TYPE_NAME (info->data));
  g_string_append_c (log, ' ');
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (events_keep_their_place)
{
  g_autoptr (GString) log = g_string_new (NULL);
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);

  gst_buffer_unref (rig_convert (h, numbered (0)));
  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, write_down, log, NULL);

  mock_close_gate (GST_GPU_WORK_DOWNLOAD);
  push_numbered (h, 1, 1);
  gst_harness_push_event (h, gst_event_new_gap (0, 1));
  push_numbered (h, 2, 1);
  push_segment (h);
  push_numbered (h, 3, 1);
  gst_harness_push_event (
      h, gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_OOB, gst_structure_new_empty ("now")));
  gst_harness_push_event (h, gst_event_new_eos ());
  mock_open_gate ();

  for (gboolean eos = FALSE; !eos;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);
    eos = GST_EVENT_TYPE (event) == GST_EVENT_EOS;
  }
  fail_unless_equals_string (log->str, "custom-downstream-oob frame gap frame segment frame eos ");
}
GST_END_TEST;

static GstPadProbeReturn
check_against_caps (GstPad *pad, GstPadProbeInfo *info, gpointer n_wrong)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo video;

  if (!gst_video_info_from_caps (&video, caps) || video.size != gst_buffer_get_size (info->data))
    g_atomic_int_inc ((gint *) n_wrong);
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (caps_change_with_frames_in_flight)
{
  static const gchar *const inputs[] = { VIDEO (RGBA, 16, 16), VIDEO (ARGB, 32, 8),
    VIDEO (ABGR, 8, 32) };
  static const gchar *const outputs[] = { "video/x-raw,format=BGRA",
    "video/x-raw,format=RGBA,height=16", "video/x-raw,format=ARGB,width=4,height=4" };
  const gchar *const lines[] = { PROCESS, MOCK_PROCESS };

  mock_delay_at_random (500);
  for (int line = 0; line < 2; line++) {
    g_autoptr (GstHarness) h = rig_new (lines[line], inputs[0], outputs[0]);
    gint n_wrong = 0;

    gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, check_against_caps, &n_wrong, NULL);
    for (guint round = 0; round < 30; round++) {
      if (round % 4 == 3) {
        drain (h); /* frames in the old caps could no longer be delivered */
        gst_harness_set_sink_caps_str (h, outputs[round / 4 % 3]);
      } else {
        gst_harness_set_src_caps_str (h, inputs[round % 3]);
      }
      push_numbered (h, round * 5, 5);
    }
    pull_numbered (h, 0, 150);
    fail_unless_equals_int (g_atomic_int_get (&n_wrong), 0);
  }
}
GST_END_TEST;

static void
flush (GstHarness *h)
{
  gst_harness_push_event (h, gst_event_new_flush_start ());
  gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
  push_segment (h);
}

GST_START_TEST (a_flush_drops_frames_but_not_sticky_events)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
  Call call;

  g_object_set (child (h->element, "down"), "max-in-flight", 3, NULL);
  gst_buffer_unref (rig_convert (h, numbered (0)));
  mock_delay_at_random (20000);
  for (guint i = 0; i < 10; i++) {
    push_numbered (h, 1, 2);
    gst_harness_push_event (
        h, gst_event_new_tag (gst_tag_list_new (GST_TAG_TRACK_NUMBER, i + 1, NULL)));
    flush (h);
    for (GstBuffer *early; (early = gst_harness_try_pull (h));)
      gst_buffer_unref (early);
    push_numbered (h, 3, 1);
    pull_numbered (h, 3, 1);

    g_autoptr (GstEvent) event = gst_pad_get_sticky_event (h->sinkpad, GST_EVENT_TAG, 0);
    GstTagList *tags;
    guint number = 0;
    gst_event_parse_tag (event, &tags);
    gst_tag_list_get_uint (tags, GST_TAG_TRACK_NUMBER, &number);
    fail_unless_equals_int (number, i + 1);
  }

  /* A query that waits for the queue to empty wakes up too. */
  g_autoptr (GstPad) pad = gst_element_get_static_pad (child (h->element, "down"), "src");
  const gulong block = gst_pad_add_probe (
      pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, NULL, NULL, NULL);
  push_numbered (h, 4, 1);
  start_blocked_call (&call, h, drain);
  gst_harness_push_event (h, gst_event_new_flush_start ());
  fail_if (finish_call (&call));
  gst_pad_remove_probe (pad, block);
}
GST_END_TEST;

GST_START_TEST (flushing_seeks_with_downstream_blocked)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc ! " VIDEO (
      NV12, 64, 48) " ! " PROCESS " ! video/x-raw,format=BGRx ! appsink name=sink");

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  for (gint64 i = 1; i <= 100; i++) {
    const gint64 position = i * 37 % 101 * GST_SECOND;

    fail_unless (
        gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, position));
    g_autoptr (GstSample) sample = gst_app_sink_pull_preroll (child (pipeline, "sink"));
    fail_unless_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), position);
  }
}
GST_END_TEST;

GST_START_TEST (neighbours_may_hold_many_buffers)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, GREY, SMALLER);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);
  GstBuffer *held[16];

  for (gsize i = 0; i < G_N_ELEMENTS (held); i++)
    gst_buffer_pool_acquire_buffer (pool, &held[i], NULL);
  for (guint i = 0; i < 60; i++) {
    GstBuffer *input;

    gst_buffer_pool_acquire_buffer (pool, &input, NULL);
    gst_buffer_memset (input, 0, (guint8) i, SIZE);
    GST_BUFFER_OFFSET (input) = i;
    gst_harness_push (h, input);
  }
  wait_until (gst_harness_buffers_in_queue (h) == 60);
  pull_numbered (h, 0, 60);
  for (gsize i = 0; i < G_N_ELEMENTS (held); i++)
    gst_buffer_unref (held[i]);
}
GST_END_TEST;

static GstPadProbeReturn
refuse (GstPad *pad, GstPadProbeInfo *info, gpointer flow)
{
  gst_buffer_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GPOINTER_TO_INT (flow);
  return GST_PAD_PROBE_HANDLED;
}

static gulong
make_downstream_return (GstHarness *h, GstFlowReturn flow)
{
  return gst_pad_add_probe (
      h->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, refuse, GINT_TO_POINTER (flow), NULL);
}

GST_START_TEST (downstream_eos_ends_with_a_new_segment)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  const gulong probe = make_downstream_return (h, GST_FLOW_EOS);

  push_one (h);
  drain (h);
  fail_unless_equals_int (push_one (h), GST_FLOW_EOS);

  gst_pad_remove_probe (h->sinkpad, probe);
  push_segment (h);
  push_numbered (h, 1, 2);
  pull_numbered (h, 1, 2);
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (a_fatal_result_reaches_upstream_and_the_bus)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);

  make_downstream_return (h, GST_FLOW_NOT_NEGOTIATED);
  push_one (h);
  drain (h);
  fail_unless_equals_int (push_one (h), GST_FLOW_NOT_NEGOTIATED);
  assert_reports (h->element, "");
  gst_harness_push_event (h, gst_event_new_eos ());
  assert_reports (h->element, "error: *");
}
GST_END_TEST;

GST_START_TEST (a_fatal_result_after_eos_reaches_the_bus)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);

  make_downstream_return (h, GST_FLOW_ERROR);
  mock_close_gate (GST_GPU_WORK_DOWNLOAD);
  push_one (h);
  gst_harness_push_event (h, gst_event_new_eos ());
  mock_open_gate ();

  wait_until (({
    g_autoptr (GstEvent) eos = gst_pad_get_sticky_event (h->sinkpad, GST_EVENT_EOS, 0);
    eos != NULL;
  }));
  assert_reports (h->element, "error: *");
}
GST_END_TEST;

GST_START_TEST (queued_frames_wait_for_a_new_link)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
  const gulong probe = make_downstream_return (h, GST_FLOW_NOT_LINKED);

  mock_close_gate (GST_GPU_WORK_DOWNLOAD);
  push_numbered (h, 0, 3);
  mock_open_gate ();
  drain (h);
  fail_unless_equals_int (push_one (h), GST_FLOW_NOT_LINKED);

  gst_pad_remove_probe (h->sinkpad, probe);
  gst_harness_push_upstream_event (h, gst_event_new_reconfigure ());
  push_numbered (h, 3, 1);
  pull_numbered (h, 1, 3);
}
GST_END_TEST;

GST_START_TEST (only_the_maximum_latency_grows)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "appsrc name=src is-live=true min-latency=7 max-latency=9 caps=" GREY
      " ! gpuupload ! gpudownload name=down max-in-flight=5 ! appsink name=sink sync=false");
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime min, max;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_app_src_push_buffer (child (pipeline, "src"), numbered (0));
  gst_sample_unref (gst_app_sink_pull_sample (child (pipeline, "sink")));
  fail_unless (gst_element_query (child (pipeline, "down"), query));
  gst_query_parse_latency (query, NULL, &min, &max);
  fail_unless_equals_uint64 (min, 7);
  fail_unless_equals_uint64 (max, 9 + 5 * (GST_SECOND / 30));
}
GST_END_TEST;

GST_START_TEST (a_stopped_element_refuses_serialized_queries)
{
  static const gchar *const names[] = { "gpuupload", "gpuprocess", "gputensor", "gpudownload",
    "gpufilesink" };
  g_autoptr (GstCaps) caps = gst_caps_from_string (GREY);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GstElement) element =
        gst_object_ref_sink (gst_element_factory_make (names[i], NULL));
    g_autoptr (GstQuery) allocation = gst_query_new_allocation (caps, TRUE);
    g_autoptr (GstQuery) drained = gst_query_new_drain ();
    GstPad *pad = element->sinkpads->data;

    fail_if (GST_PAD_QUERYFUNC (pad) (pad, GST_OBJECT (element), allocation) ||
        GST_PAD_QUERYFUNC (pad) (pad, GST_OBJECT (element), drained));
  }
}
GST_END_TEST;

GST_START_TEST (caps_that_meet_a_stopping_element_are_no_error)
{
  static const gchar *const names[] = { "up", "process", "down" };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++) {
    g_autoptr (GstHarness) h = rig_new (PROCESS, GREY, NULL);
    const GstElement *element = child (h->element, names[i]);

    /* An element deactivates its source pad first. */
    gst_pad_set_active (element->srcpads->data, FALSE);
    gst_harness_set_src_caps_str (h, SMALLER);
    fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (256, 0)), GST_FLOW_FLUSHING);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_stopped_element_refuses_serialized_queries);
  tcase_add_test (tests, caps_that_meet_a_stopping_element_are_no_error);
  tcase_add_test (tests, a_lone_frame_comes_out_and_goes_back);
  tcase_add_test (tests, no_frame_is_stale);
  tcase_add_test (tests, frames_dropped_with_work_pending_harm_nobody);
  tcase_add_test (tests, all_three_stages_overlap);
  tcase_add_test (tests, max_in_flight_bounds_the_queue);
  tcase_add_test (tests, inputs_are_held_until_read_and_back_before_a_drain);
  tcase_add_test (tests, events_keep_their_place);
  tcase_add_test (tests, caps_change_with_frames_in_flight);
  tcase_add_test (tests, a_flush_drops_frames_but_not_sticky_events);
  tcase_add_test (tests, flushing_seeks_with_downstream_blocked);
  tcase_add_test (tests, neighbours_may_hold_many_buffers);
  tcase_add_test (tests, downstream_eos_ends_with_a_new_segment);
  tcase_add_test (tests, a_fatal_result_reaches_upstream_and_the_bus);
  tcase_add_test (tests, a_fatal_result_after_eos_reaches_the_bus);
  tcase_add_test (tests, queued_frames_wait_for_a_new_link);
  tcase_add_test (tests, only_the_maximum_latency_grows);
}
