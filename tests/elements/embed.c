/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The public API. A queue of the device plays the application's stream. */
#include "memory/allocator.h"
#include "support/rig.h"

#define GREY VIDEO (GRAY8, 16, 16)
#define GREY_ON_GPU "video/x-raw(memory:GPUMemory),format=GRAY8,width=16,height=16,framerate=30/1"
#define SIZE 256

typedef struct {
  GstGpuContext *context;
  GstGpuDevice *device;
  GstGpuQueue *queue;
  gpointer stream;
  guint8 *host, *memory;
  GstCaps *caps;
} App;

static App
app_new (const gchar *device)
{
  App app = { gst_gpu_context_new (device, NULL), .caps = gst_caps_from_string (GREY_ON_GPU) };

  app.device = gst_gpu_context_get_device (app.context);
  app.queue = gst_gpu_queue_new (app.device, "app", NULL);
  app.stream = gst_gpu_queue_get_stream (app.queue);
  app.host = gst_gpu_device_alloc (app.device, GST_GPU_HEAP_PINNED, SIZE, NULL);
  app.memory = gst_gpu_device_alloc (app.device, GST_GPU_HEAP_DEVICE, SIZE, NULL);
  return app;
}

static void
app_clear (App *app)
{
  gst_gpu_queue_free (app->queue);
  gst_gpu_device_free (app->device, GST_GPU_HEAP_PINNED, app->host);
  gst_gpu_device_free (app->device, GST_GPU_HEAP_DEVICE, app->memory);
  gst_caps_unref (app->caps);
  gst_object_unref (app->context);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (App, app_clear)

static void
app_copy (const App *app, gpointer dst, gconstpointer src)
{
  fail_unless (
      gst_gpu_queue_copy (app->queue, &(GstGpuCopy){ dst, src, .width = SIZE, .rows = 1 }, NULL));
}

/* Queues a copy of @buffer to the host, and drops it. */
static void
app_read (const App *app, GstBuffer *buffer)
{
  GstGpuPlanes planes;

  fail_unless (gst_gpu_planes_borrow (&planes, buffer, app->caps, GST_MAP_READ, app->stream, NULL));
  app_copy (app, app->host, (gpointer) planes.address[0]);
  fail_unless (gst_gpu_planes_give_back (&planes, app->stream, NULL));
  gst_buffer_unref (buffer);
}

static gboolean
app_has (const App *app, guint8 value)
{
  g_autoptr (GstBuffer) flat = flat_buffer_new (SIZE, value);

  return gst_gpu_queue_sync (app->queue, NULL) && gst_buffer_memcmp (flat, 0, app->host, SIZE) == 0;
}

static void
count_call (gpointer count)
{
  g_atomic_int_inc ((gint *) count);
}

GST_START_TEST (the_stream_waits_for_the_frame_and_the_host_does_not)
{
  g_auto (App) app = app_new (MOCK);
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, GREY, NULL);

  mock_close_gate (GST_GPU_WORK_UPLOAD);
  app_read (&app, rig_convert (h, flat_buffer_new (SIZE, 7)));
  let_threads_run ();
  mock_open_gate ();
  fail_unless (app_has (&app, 7));
}
GST_END_TEST;

GST_START_TEST (a_dropped_frame_is_not_recycled_while_the_stream_reads_it)
{
  g_auto (App) app = app_new (MOCK);
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, GREY, NULL);
  GstBuffer *frame = rig_convert (h, flat_buffer_new (SIZE, 7));

  mock_close_gate (GST_GPU_WORK_DOWNLOAD);
  app_read (&app, frame);
  for (int i = 0; i < 40; i++)
    gst_buffer_unref (rig_convert (h, flat_buffer_new (SIZE, 9)));
  g_clear_pointer (&h, gst_harness_teardown);
  mock_open_gate ();
  fail_unless (app_has (&app, 7));
}
GST_END_TEST;

GST_START_TEST (a_slow_stream_keeps_no_frame_of_another)
{
  g_auto (App) slow = app_new (MOCK);
  g_autoptr (GstHarness) h = rig_new ("gpuupload name=up device=" MOCK, GREY, NULL);
  GstGpuPlanes planes;

  mock_close_gate (GST_GPU_WORK_DOWNLOAD);
  app_read (&slow, rig_convert (h, flat_buffer_new (SIZE, 7)));
  for (int i = 0; i < 200; i++) {
    g_autoptr (GstBuffer) frame = rig_convert (h, flat_buffer_new (SIZE, (guint8) i));

    fail_unless (gst_gpu_planes_borrow (&planes, frame, slow.caps, GST_MAP_READ, NULL, NULL));
    fail_unless_equals_int (*(guint8 *) planes.address[0], i);
    fail_unless (gst_gpu_planes_give_back (&planes, NULL, NULL));
  }
  fail_unless (stat_of (h->element, "up", "allocations") < 10);
  mock_open_gate ();
}
GST_END_TEST;

GST_START_TEST (what_the_stream_writes_goes_downstream)
{
  g_auto (App) app = app_new (NULL);
  g_autoptr (GstHarness) up = rig_new ("gpuupload", GREY, NULL);
  g_autoptr (GstHarness) down = rig_new ("gpudownload", GREY_ON_GPU, NULL);
  GstGpuPlanes planes;

  for (guint8 i = 1; i < 20; i++) {
    GstBuffer *frame = rig_convert (up, flat_buffer_new (SIZE, 0));

    memset (app.host, i, SIZE);
    fail_unless (gst_gpu_planes_borrow (&planes, frame, app.caps, GST_MAP_WRITE, app.stream, NULL));
    app_copy (&app, (gpointer) planes.address[0], app.host);
    fail_unless (gst_gpu_planes_give_back (&planes, app.stream, NULL));
    fail_unless (gst_buffer_is_writable (frame));

    g_autoptr (GstBuffer) output = rig_convert (down, frame);
    fail_unless (buffer_is_flat (output, i));
  }
}
GST_END_TEST;

GST_START_TEST (wrapped_memory_is_waited_for_and_given_back)
{
  g_auto (App) app = app_new (MOCK);
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload name=up device=" MOCK " ! gpuprocess ! gpudownload", GREY_ON_GPU,
          VIDEO (GRAY8, 8, 8));
  gint n_calls = 0;

  memset (app.host, 5, SIZE);
  mock_close_gate (GST_GPU_WORK_UPLOAD);
  app_copy (&app, app.memory, app.host);
  gst_harness_push (h,
      gst_gpu_buffer_new_wrapped (
          app.context, 0, app.memory, SIZE, app.stream, &n_calls, count_call, NULL));
  let_threads_run ();
  fail_unless_equals_int (g_atomic_int_get (&n_calls), 0);
  mock_open_gate ();

  g_autoptr (GstBuffer) output = gst_harness_pull (h);
  fail_unless (buffer_is_flat (output, 5));
  fail_unless_equals_uint64 (stat_of (h->element, "up", "bytes-transferred"), 0);
  wait_until (g_atomic_int_get (&n_calls) == 1);
}
GST_END_TEST;

GST_START_TEST (wrapped_memory_can_be_mapped)
{
  g_auto (App) app = app_new (NULL);

  memset (app.host, 5, SIZE);
  app_copy (&app, app.memory, app.host);

  g_autoptr (GstBuffer) buffer =
      gst_gpu_buffer_new_wrapped (app.context, 0, app.memory, SIZE, app.stream, NULL, NULL, NULL);
  fail_unless (buffer_is_flat (buffer, 5));
}
GST_END_TEST;

GST_START_TEST (planes_follow_the_metas)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload", VIDEO (NV12, 33, 17), NULL);
  g_autoptr (GstBuffer) frame = rig_convert (h, noise_buffer_new (rig_get_input_info (h).size, 1));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  GstGpuPlanes p;

  fail_unless (gst_gpu_planes_borrow (&p, frame, caps, GST_MAP_READ, GST_GPU_ALL_STREAMS, NULL));
  fail_unless (p.context == suite_context () && p.width == 33 && p.height == 17 && p.n_planes == 2);
  fail_unless (p.stride[1] == 36 && p.row_size[1] == 34 && p.rows[1] == 9 &&
      p.address[1] - p.address[0] == 36L * 18);
  fail_unless (gst_gpu_planes_give_back (&p, GST_GPU_ALL_STREAMS, NULL));
}
GST_END_TEST;

static void
assert_refused (GstBuffer *buffer, const gchar *caps_text, GstMapFlags access, gpointer stream,
    const gchar *pattern)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  g_autoptr (GError) error = NULL;
  GstGpuPlanes planes;

  fail_if (gst_gpu_planes_borrow (&planes, buffer, caps, access, stream, &error));
  fail_unless (g_pattern_match_simple (pattern, error->message), "%s", error->message);
}

GST_START_TEST (misuse_is_explained)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, GREY, NULL);
  g_autoptr (GstBuffer) host = flat_buffer_new (SIZE, 1);
  g_autoptr (GError) error = NULL;

  mock_close_gate (GST_GPU_WORK_UPLOAD);
  g_autoptr (GstBuffer) frame = rig_convert (h, gst_buffer_ref (host));
  g_autoptr (GstBuffer) shared = gst_buffer_ref (frame);

  assert_refused (host, GREY_ON_GPU, GST_MAP_READ, NULL, "*not in GPU memory*");
  assert_refused (frame, GREY_ON_GPU ",height=17", GST_MAP_READ, NULL, "*256 bytes*272*");
  assert_refused (frame, "video/x-raw", GST_MAP_READ, NULL, "*caps*");
  assert_refused (frame, GREY_ON_GPU, GST_MAP_WRITE, NULL, "*shared*");
  assert_refused (frame, GREY_ON_GPU, GST_MAP_READ, &error, "*CUDA stream*cpu:1*");
  mock_open_gate ();

  g_autoptr (GstBuffer) cropped = split_crop_buffer_new ();
  assert_refused (cropped, SPLIT_CROP, GST_MAP_READ, NULL, "*crop*gpuprocess*");

  fail_if (gst_gpu_context_new ("gpu", &error));
  fail_unless (strstr (error->message, "\"gpu\""));
}
GST_END_TEST;

typedef struct {
  GstHarness *h;
  GstBufferPool *pool; /* or NULL for frames that are staged */
} Stream;

static gpointer
upload_frames (gpointer data)
{
  const Stream *stream = data;

  for (int i = 0; i < 12; i++) {
    GstBuffer *input = stream->pool ? NULL : flat_buffer_new (SIZE, 1);

    if (stream->pool)
      gst_buffer_pool_acquire_buffer (stream->pool, &input, NULL);
    gst_buffer_unref (rig_convert (stream->h, input));
  }
  return NULL;
}

GST_START_TEST (a_busy_destination_holds_up_no_other_stream)
{
  g_auto (App) app = app_new (MOCK);
  g_autoptr (GstHarness) slow = rig_new ("gpuupload max-in-flight=16 device=" MOCK, GREY, NULL);
  g_autoptr (GstHarness) fast = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
  g_autoptr (GstBufferPool) pool = __i__ ? rig_get_proposed_pool (slow) : NULL;
  GstBuffer *frame = rig_convert (slow, flat_buffer_new (SIZE, 0));
  GstGpuPlanes planes;

  /* The frame goes back to its pool while the application still writes it, and is filled again. */
  mock_close_gate (GST_GPU_WORK_COMPUTE);
  fail_unless (gst_gpu_planes_borrow (&planes, frame, app.caps, GST_MAP_WRITE, app.stream, NULL));
  app_copy (&app, (gpointer) planes.address[0], app.memory);
  fail_unless (gst_gpu_planes_give_back (&planes, app.stream, NULL));
  gst_buffer_unref (frame);

  Stream stream = { .h = slow, .pool = pool };
  GThread *thread = g_thread_new (NULL, upload_frames, &stream);
  let_threads_run ();
  for (int i = 0; i < 30; i++)
    gst_buffer_unref (rig_convert (fast, flat_buffer_new (SIZE, 2)));
  mock_open_gate ();
  g_thread_join (thread);
  if (pool)
    gst_buffer_pool_set_active (pool, FALSE);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_stream_waits_for_the_frame_and_the_host_does_not);
  tcase_add_test (tests, a_dropped_frame_is_not_recycled_while_the_stream_reads_it);
  tcase_add_test (tests, a_slow_stream_keeps_no_frame_of_another);
  tcase_add_loop_test (tests, a_busy_destination_holds_up_no_other_stream, 0, 2);
  tcase_add_test (tests, what_the_stream_writes_goes_downstream);
  tcase_add_test (tests, wrapped_memory_is_waited_for_and_given_back);
  tcase_add_test (tests, wrapped_memory_can_be_mapped);
  tcase_add_test (tests, planes_follow_the_metas);
  tcase_add_test (tests, misuse_is_explained);
}
