/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Choosing devices, and sharing them. */
#include "memory/allocator.h"
#include "support/rig.h"

#define SOURCE(frames) "videotestsrc num-buffers=" #frames " ! " VIDEO (NV12, 64, 48)
#define SINK "video/x-raw,format=BGRx,width=32 ! fakesink"

GST_START_TEST (a_missing_device_is_one_error)
{
  static const gchar *const cases[][2] = {
    { "cuda:4096", "error: *cuda:4096*" },
    { "cpu:9", "error: *cpu:9*4 cpu devices*" },
    { "gpu", "error: *\"gpu\"*cuda:N*" },
    { "cuda:-1", "error: *\"cuda:-1\"*" },
    { "\"\"", "error: *\"\"*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new (
        "videotestsrc ! gpuupload device=%s ! gpuprocess ! gpudownload ! fakesink", cases[i][0]);

    fail_unless_equals_int (
        gst_element_set_state (pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_FAILURE);
    assert_reports (pipeline, cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (oversized_caps_are_one_error)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("appsrc name=src caps=" VIDEO (GRAY8, 16385, 2) " ! " PROCESS " ! fakesink");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_app_src_push_buffer (child (pipeline, "src"), flat_buffer_new (32776, 0));
  gst_message_unref (gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR));
  let_threads_run ();
  assert_reports (pipeline, "error: *16385x2*16384*");
  fail_unless_equals_uint64 (stat_of (pipeline, "up", "allocations"), 0);

  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 16384, 2), VIDEO (RGB, 16384, 2));
  rig_check_noise (h, 1);
}
GST_END_TEST;

static gchar *
device_of (GstElement *element)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_GPU_CONTEXT_TYPE);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "src");
  GstContext *selector;
  gchar *name;

  fail_unless (gst_pad_query (pad, query));
  gst_query_parse_context (query, &selector);
  g_autoptr (GstGpuContext) context = gst_gpu_context_from_selector (selector);
  g_object_get (context, "device", &name, NULL);
  return name;
}

GST_START_TEST (auto_takes_the_pipelines_context)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstGpuContext) context = gst_gpu_context_get (MOCK, NULL);
  g_autoptr (Pipeline) pipeline = pipeline_new (
      SOURCE (3) " ! gpuupload device=auto ! gpuprocess ! gpudownload name=down ! " SINK);

  gst_gpu_context_attach (context, pipeline);
  pipeline_play (pipeline);

  g_autofree gchar *name = device_of (child (pipeline, "down"));
  fail_unless_equals_string (name, MOCK);
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_LAUNCH), 3);
  assert_reports (pipeline, "");
}
GST_END_TEST;

GST_START_TEST (a_frame_for_another_device_is_copied)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuupload name=up device=" MOCK " ! gpuprocess ! gpudownload",
          VIDEO (NV12, 33, 17), VIDEO (RGB, 33, 17));

  for (guint32 i = 0; i < 3; i++)
    rig_check_noise (h, i);
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames-staged"), 3);
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_LAUNCH), 3);
}
GST_END_TEST;

#define ON_GPU "video/x-raw(memory:GPUMemory),format=GRAY8,width=16,height=16,framerate=30/1"

GST_START_TEST (elements_follow_frames_between_devices)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) first = rig_new ("gpuupload", VIDEO (GRAY8, 16, 16), NULL);
  g_autoptr (GstHarness) second = rig_new ("gpuupload device=" MOCK, VIDEO (GRAY8, 16, 16), NULL);
  g_autoptr (GstHarness) h = rig_new ("gpuprocess ! gpudownload", ON_GPU, VIDEO (GRAY8, 8, 8));

  for (guint8 i = 0; i < 12; i++)
    gst_harness_push (h, rig_convert (i / 2 % 2 ? second : first, flat_buffer_new (256, i)));
  for (guint8 i = 0; i < 12; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (h);
    fail_unless (buffer_is_flat (output, i));
  }
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_LAUNCH), 6);

  fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (256, 0)), GST_FLOW_NOT_NEGOTIATED);
  assert_reports (h->element, "error: *not in GPU memory*gpuupload*");
}
GST_END_TEST;

static gpointer
await_fence (gpointer fence)
{
  return GINT_TO_POINTER (gst_gpu_fence_wait (fence, NULL));
}

/* Or else a frame that was delivered as complete could then refuse to be mapped. */
GST_START_TEST (a_device_lost_between_two_waits_gives_both_one_answer)
{
  g_autoptr (GstGpuQueue) queue = gst_gpu_queue_new (mock_device (), "test", NULL);
  guint8 *bytes = gst_gpu_device_alloc (mock_device (), GST_GPU_HEAP_DEVICE, 2, NULL);
  const GstGpuCopy copy = { .dst = bytes, .src = bytes + 1, .width = 1, .rows = 1 };

  mock_close_gate (GST_GPU_WORK_COMPUTE);
  fail_unless (gst_gpu_queue_copy (queue, &copy, NULL));
  g_autoptr (GstGpuFence) fence = gst_gpu_queue_signal (queue, NULL);
  GThread *first = g_thread_new (NULL, await_fence, fence);
  GThread *second = g_thread_new (NULL, await_fence, fence);

  let_threads_run ();
  gst_gpu_cpu_device_fail (mock_device (), GST_GPU_CALL_SYNC, 2, 1);
  mock_open_gate ();
  gconstpointer answer = g_thread_join (first);
  fail_unless (g_thread_join (second) == answer && await_fence (fence) == answer);
  gst_gpu_device_free (mock_device (), GST_GPU_HEAP_DEVICE, bytes);
}
GST_END_TEST;

GST_START_TEST (a_slow_kernel_holds_up_no_other_stream)
{
  g_autoptr (GstHarness) slow = rig_new (MOCK_PROCESS, VIDEO (RGBA, 8, 8), VIDEO (BGRA, 8, 8));
  g_autoptr (GstHarness) fast = rig_new (MOCK_ROUND_TRIP, VIDEO (GRAY8, 16, 16), NULL);

  mock_close_gate (GST_GPU_WORK_COMPUTE);
  for (int i = 0; i < 8; i++)
    gst_harness_push (slow, flat_buffer_new (256, 1));
  for (int i = 0; i < 50; i++)
    gst_buffer_unref (rig_convert (fast, flat_buffer_new (256, 1)));
  fail_unless_equals_int (gst_harness_buffers_in_queue (slow), 0);
  mock_open_gate ();
}
GST_END_TEST;

/* Holds up the first download that it sees, and no other, until *@state is set to 2. */
static void
starve_first_download (GstGpuWork work, gpointer state)
{
  if (work == GST_GPU_WORK_DOWNLOAD && g_atomic_int_compare_and_exchange ((gint *) state, 0, 1)) {
    while (g_atomic_int_get ((gint *) state) != 2)
      g_usleep (1000);
  }
}

GST_START_TEST (no_stream_runs_far_ahead_of_a_starved_one)
{
  g_autoptr (GstHarness) starved = rig_new (MOCK_ROUND_TRIP, VIDEO (GRAY8, 16, 16), NULL);
  /* Without the property, one slow push downstream would shorten the queue and block the loop. */
  g_autoptr (GstHarness) favoured =
      rig_new (MOCK_ROUND_TRIP " max-in-flight=16", VIDEO (GRAY8, 16, 16), NULL);
  gint state = 0;

  gst_gpu_cpu_device_set_hook (mock_device (), starve_first_download, &state);
  gst_harness_push (starved, flat_buffer_new (256, 1));
  wait_until (g_atomic_int_get (&state) == 1);
  for (int i = 0; i < 14; i++)
    gst_harness_push (favoured, flat_buffer_new (256, 1));
  let_threads_run ();
  const guint ahead = gst_harness_buffers_received (favoured);

  g_atomic_int_set (&state, 2);
  wait_until (gst_harness_buffers_received (favoured) == 14);
  fail_unless (ahead <= 8, "%u frames overtook it", ahead);
}
GST_END_TEST;

typedef struct {
  GstHarness *h;
  GstBufferPool *pool; /* pinned, so that no frame waits for staging */
} Stream;

static gpointer
push_frame (gpointer data)
{
  const Stream *stream = data;
  GstBuffer *buffer = NULL;

  fail_unless_equals_int (
      gst_buffer_pool_acquire_buffer (stream->pool, &buffer, NULL), GST_FLOW_OK);
  fail_unless_equals_int (gst_harness_push (stream->h, buffer), GST_FLOW_OK);
  return NULL;
}

GST_START_TEST (a_long_backlog_waits_outside_the_driver)
{
  Stream streams[9];

  for (int s = 0; s < 9; s++) {
    streams[s].h = rig_new ("gpuupload max-in-flight=16 device=" MOCK, VIDEO (GRAY8, 16, 16), NULL);
    streams[s].pool = rig_get_proposed_pool (streams[s].h);
  }
  mock_close_gate (GST_GPU_WORK_UPLOAD);
  for (int i = 0; i < 64; i++)
    push_frame (&streams[i % 8]);

  GThread *late = g_thread_new (NULL, push_frame, &streams[8]);
  let_threads_run ();
  const guint queued = gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY);

  mock_open_gate ();
  g_thread_join (late);
  fail_unless_equals_int (queued, 64);
  fail_unless_equals_int (gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY), 65);
  for (int s = 0; s < 9; s++) {
    gst_harness_teardown (streams[s].h);
    gst_buffer_pool_set_active (streams[s].pool, FALSE);
    gst_object_unref (streams[s].pool);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_missing_device_is_one_error);
  tcase_add_test (tests, oversized_caps_are_one_error);
  tcase_add_test (tests, auto_takes_the_pipelines_context);
  tcase_add_test (tests, a_frame_for_another_device_is_copied);
  tcase_add_test (tests, elements_follow_frames_between_devices);
  tcase_add_test (tests, a_device_lost_between_two_waits_gives_both_one_answer);
  tcase_add_test (tests, a_slow_kernel_holds_up_no_other_stream);
  tcase_add_test (tests, no_stream_runs_far_ahead_of_a_starved_one);
  tcase_add_test (tests, a_long_backlog_waits_outside_the_driver);
}
