/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams beside an application that keeps the device busy. Its work does not end until a test lets
 * it, so any call that stalls the device would hold up every stream for good. */
#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/release-queue.h"
#include "memory/block.h"
#include "support/rig.h"

#define MIB ((gsize) 1 << 20)
#define GREY VIDEO (GRAY8, 256, 64)
#define SIZE ((gsize) 16384)

typedef struct {
  GstGpuQueue *queue;
  guint8 *memory;
  GstGpuFence *work;
  guint n_stalls; /* before the work began */
} Application;

static Application
start_application (void)
{
  GstGpuDevice *device = mock_device ();
  Application app = {
    .queue = gst_gpu_queue_new (device, "application", NULL),
    .memory = gst_gpu_device_alloc (device, GST_GPU_HEAP_DEVICE, GST_GPU_PAGE_SIZE, NULL),
    .n_stalls = gst_gpu_cpu_device_count_stalls (device),
  };
  const GstGpuCopy copy = { .dst = app.memory, .src = app.memory + 1, .width = 1, .rows = 1 };

  mock_close_gate (GST_GPU_WORK_COMPUTE);
  fail_unless (gst_gpu_queue_copy (app.queue, &copy, NULL));
  gst_gpu_cpu_device_set_hook (device, NULL, NULL);
  app.work = gst_gpu_queue_signal (app.queue, NULL);
  return app;
}

static void
finish_application (Application *app)
{
  mock_open_gate ();
  gst_gpu_fence_unref (app->work);
  gst_gpu_queue_free (app->queue);
  gst_gpu_device_free (mock_device (), GST_GPU_HEAP_DEVICE, app->memory);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Application, finish_application)

static guint
count_stalls (const Application *app)
{
  return gst_gpu_cpu_device_count_stalls (mock_device ()) - app->n_stalls;
}

/* A function on a thread of its own, which may get stuck. */
typedef struct {
  GDestroyNotify func;
  gpointer data;
  GThread *thread;
  gint is_done;
} Call;

static gpointer
run_call (gpointer data)
{
  Call *call = data;

  call->func (call->data);
  g_atomic_int_set (&call->is_done, TRUE);
  return NULL;
}

static void
start_call (Call *call, GDestroyNotify func, gpointer data)
{
  *call = (Call){ .func = func, .data = data };
  call->thread = g_thread_new ("call", run_call, call);
}

/* Fails unless @func returns, and makes no call that stalls, while the application is busy. */
static void
check_beside (const Application *app, GDestroyNotify func, gpointer data)
{
  static Call call;

  start_call (&call, func, data);
  wait_until (g_atomic_int_get (&call.is_done) || count_stalls (app) > 0);
  fail_unless_equals_int (count_stalls (app), 0);
  g_thread_join (call.thread);
}

static void
play (gpointer line)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s", (const gchar *) line);

  pipeline_play (pipeline);
}

static void
send_frames (GstHarness *h, GstBuffer *buffer)
{
  for (int i = 0; i < 3; i++) {
    gst_buffer_unref (rig_convert (h, gst_buffer_ref (buffer)));
    wait_until (gst_buffer_is_writable (buffer));
  }
}

/* Has @buffer pinned in place, and returns it. */
static GstBuffer *
pin (GstBuffer *buffer)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);

  send_frames (h, buffer);
  fail_unless (stat_of (h->element, "up", "frames-pinned-in-place") >= 2);
  return buffer;
}

static void
pin_and_free (gpointer buffer)
{
  gst_buffer_unref (pin (buffer));
}

static guint64
device_bytes (void)
{
  return gst_gpu_slabs_get_size (mock_device (), GST_GPU_HEAP_DEVICE);
}

static void
make_a_stream (gpointer unused)
{
  gst_gpu_queue_free (gst_gpu_queue_new (mock_device (), "other", NULL));
}

static void
unpin (gpointer host)
{
  gst_gpu_device_unpin (mock_device (), host);
}

static void
free_odd_size (gpointer address)
{
  gst_gpu_device_free (mock_device (), GST_GPU_HEAP_DEVICE, address);
}

static void
check_stalls_everyone (GDestroyNotify func, gpointer data)
{
  g_auto (Application) app = start_application ();
  Call stalling, other;

  start_call (&stalling, func, data);
  wait_until (count_stalls (&app) == 1);
  start_call (&other, make_a_stream, NULL);
  let_threads_run ();
  fail_if (g_atomic_int_get (&stalling.is_done) || g_atomic_int_get (&other.is_done));

  mock_open_gate ();
  g_thread_join (stalling.thread);
  g_thread_join (other.thread);
}

GST_START_TEST (the_cpu_device_stalls_as_the_driver_does)
{
  static guint8 host[64];

  check_stalls_everyone (unpin, gst_gpu_device_pin (mock_device (), host, 64, FALSE, NULL));
  check_stalls_everyone (
      free_odd_size, gst_gpu_device_alloc (mock_device (), GST_GPU_HEAP_DEVICE, 64, NULL));
}
GST_END_TEST;

GST_START_TEST (pipelines_start_and_stop_with_no_stall)
{
  static const gchar *const middles[] = {
    "gpudownload",
    "gpuprocess ! gpudownload ! video/x-raw,format=BGRx",
    "gpuprocess ! gpudownload ! video/x-raw,format=v210,width=30",
    "gpuprocess denoise=1 blur=1 undistort=<9,9,8,8,-0.01,0,0,0,0> ! gpudownload",
    "gputensor ! gpudownload",
  };
  const guint64 pinned = gst_gpu_budget_get_used ();
  g_auto (Application) app = start_application ();

  for (gsize i = 0; i < G_N_ELEMENTS (middles); i++) {
    g_autofree gchar *line = g_strconcat ("videotestsrc num-buffers=5 ! " VIDEO (NV12, 66, 48),
        " ! gpuupload device=" MOCK " ! ", middles[i], " ! fakesink", NULL);

    check_beside (&app, play, line);
  }

  /* Their memory goes back too. The budget shows that only once the driver has it. */
  fail_unless (device_bytes () > 0);
  wait_until (
      (device_bytes () == 0 && gst_gpu_budget_get_used () <= pinned) || count_stalls (&app) > 0);
  fail_unless_equals_int (count_stalls (&app), 0);
}
GST_END_TEST;

static void
change_sizes (gpointer unused)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, NULL, "video/x-raw,format=RGBA");

  for (int side = 101; side < 1200; side += 250) {
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=GRAY8,width=%d,height=%d,framerate=30/1", side, side);
    g_autoptr (GstBuffer) input = flat_buffer_new (info_of (caps).size, 1);

    gst_harness_set_src_caps_str (h, caps);
    send_frames (h, input);
  }
}

GST_START_TEST (sizes_change_with_no_stall)
{
  g_auto (Application) app = start_application ();

  check_beside (&app, change_sizes, NULL);
}
GST_END_TEST;

GST_START_TEST (unpinning_is_deferred)
{
  g_autoptr (GstAllocator) allocator = gst_fd_allocator_new ();
  g_autoptr (GstGpuContext) context = gst_gpu_context_new (MOCK, NULL);
  g_auto (Application) app = start_application ();
  GstBuffer *file = gst_buffer_new ();
  const int fd = memfd_create ("unpinned-frame", 0);
  g_autofree gchar *maps = NULL;

  fail_unless (ftruncate (fd, SIZE) == 0);
  gst_buffer_append_memory (file, gst_fd_allocator_alloc (allocator, fd, SIZE, 0));
  check_beside (&app, pin_and_free, file);
  check_beside (&app, pin_and_free, flat_buffer_new (SIZE, 1));
  fail_unless (gst_gpu_device_get_deferred_size (mock_device ()) >= 2 * SIZE);
  fail_unless (g_file_get_contents ("/proc/self/maps", &maps, NULL, NULL));
  fail_if (strstr (maps, "unpinned-frame"), "the file is still mapped");

  mock_open_gate ();
  gst_gpu_context_trim (context);
  fail_unless_equals_int (count_stalls (&app), 2);
}
GST_END_TEST;

static void
stage (gpointer buffer)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);

  send_frames (h, buffer);
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames-staged"), 3);
}

GST_START_TEST (deferred_memory_is_bounded)
{
  g_autoptr (GstBuffer) later = flat_buffer_new (SIZE, 1);
  g_auto (Application) app = start_application ();
  GstBuffer *large = gst_buffer_new_allocate (NULL, 300 * MIB, NULL);

  gst_buffer_set_size (large, SIZE);
  gst_buffer_memset (large, 0, 1, SIZE);
  check_beside (&app, pin_and_free, large);
  check_beside (&app, stage, later);

  mock_open_gate ();
  wait_until (count_stalls (&app) == 1);
  pin (later);
}
GST_END_TEST;

GST_START_TEST (only_whoever_frees_wrapped_memory_waits)
{
  GstBuffer *wrapped = pin (gst_buffer_new_wrapped (g_malloc0 (SIZE), SIZE));
  g_auto (Application) app = start_application ();
  Call freeing;

  start_call (&freeing, (GDestroyNotify) gst_buffer_unref, wrapped);
  let_threads_run ();
  check_beside (
      &app, play, (gpointer) "videotestsrc num-buffers=5 ! " MOCK_ROUND_TRIP " ! fakesink");
  fail_if (g_atomic_int_get (&freeing.is_done));

  mock_open_gate ();
  g_thread_join (freeing.thread);
  fail_unless_equals_int (count_stalls (&app), 1);
}
GST_END_TEST;

GST_START_TEST (a_busy_block_goes_to_nobody_else)
{
  g_auto (Application) app = start_application ();
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuBlock *busy =
      gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_DEVICE, SIZE, stats, NULL);
  const guint8 *address = busy->address;

  gst_gpu_block_set_written (busy, app.work);
  gst_gpu_block_release (busy);
  g_autoptr (GstGpuBlock) other =
      gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_DEVICE, SIZE, stats, NULL);
  fail_if (other->address == address || other->written);

  mock_open_gate ();
  gst_gpu_fence_wait (app.work, NULL);
  g_autoptr (GstGpuBlock) again =
      gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_DEVICE, SIZE, stats, NULL);
  fail_unless (again->address == address);
  gst_gpu_stats_unref (stats);
}
GST_END_TEST;

GST_START_TEST (a_frame_that_cannot_be_fenced_is_kept_until_it_can)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, GREY, NULL);
  g_autoptr (GstBuffer) frame = rig_convert (h, flat_buffer_new (SIZE, 1));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  g_auto (Application) app = start_application ();
  GstGpuPlanes planes;

  /* The driver refuses a fence on all streams while a graph is being captured. */
  fail_unless (gst_gpu_planes_borrow (&planes, frame, caps, GST_MAP_READ, NULL, NULL));
  gst_gpu_cpu_device_fail (mock_device (), GST_GPU_CALL_RECORD, 1, 1);
  fail_if (gst_gpu_planes_give_back (&planes, GST_GPU_ALL_STREAMS, NULL));
  let_threads_run ();
  fail_if (gst_buffer_is_writable (frame));

  mock_open_gate ();
  wait_until (gst_buffer_is_writable (frame));
}
GST_END_TEST;

static void
count_release (gpointer count)
{
  g_atomic_int_inc ((gint *) count);
}

GST_START_TEST (stuck_streams_do_not_keep_the_inputs_of_others)
{
  g_auto (Application) app = start_application ();
  g_autoptr (GstGpuQueue) queue = gst_gpu_queue_new (mock_device (), "free", NULL);
  g_autoptr (GstGpuFence) quick = gst_gpu_queue_signal (queue, NULL);
  GstGpuReleaseQueue *stuck[40], *urgent = gst_gpu_release_queue_new ();
  GstGpuReleaseQueue *patient = gst_gpu_release_queue_new ();
  gint n_stuck = 0, n_quick = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (stuck); i++) {
    stuck[i] = gst_gpu_release_queue_new ();
    gst_gpu_release_queue_add (
        stuck[i], app.work, &n_stuck, count_release, GST_GPU_RELEASE_AT_ONCE);
  }
  gst_gpu_release_queue_add (urgent, quick, &n_quick, count_release, GST_GPU_RELEASE_AT_ONCE);
  gst_gpu_release_queue_add (patient, quick, &n_quick, count_release, GST_GPU_RELEASE_SOON);
  wait_until (g_atomic_int_get (&n_quick) == 2);
  fail_unless_equals_int (g_atomic_int_get (&n_stuck), 0);

  mock_open_gate ();
  wait_until (g_atomic_int_get (&n_stuck) == G_N_ELEMENTS (stuck));
  for (gsize i = 0; i < G_N_ELEMENTS (stuck); i++)
    gst_gpu_release_queue_free (stuck[i]);
  gst_gpu_release_queue_free (urgent);
  gst_gpu_release_queue_free (patient);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_cpu_device_stalls_as_the_driver_does);
  tcase_add_test (tests, pipelines_start_and_stop_with_no_stall);
  tcase_add_test (tests, sizes_change_with_no_stall);
  tcase_add_test (tests, unpinning_is_deferred);
  tcase_add_test (tests, deferred_memory_is_bounded);
  tcase_add_test (tests, only_whoever_frees_wrapped_memory_waits);
  tcase_add_test (tests, a_busy_block_goes_to_nobody_else);
  tcase_add_test (tests, a_frame_that_cannot_be_fenced_is_kept_until_it_can);
  tcase_add_test (tests, stuck_streams_do_not_keep_the_inputs_of_others);
}
