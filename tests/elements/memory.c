/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How much memory and how many threads streams take, and when they give them back. */
#include "memory/block.h"
#include "support/rig.h"

#define MIB ((guint64) 1 << 20)
#define LARGE VIDEO (GRAY8, 2048, 1024)
#define LARGE_SIZE (2 * MIB)
#define N_HELD 60

static guint64
get_bytes (gpointer context, const gchar *property)
{
  guint64 bytes;

  g_object_get (context, property, &bytes, NULL);
  return bytes;
}

static guint64
device_bytes (void)
{
  return get_bytes (suite_context (), "device-bytes");
}

static guint64
all_bytes (void)
{
  return device_bytes () + get_bytes (suite_context (), "pinned-bytes");
}

static void
send_from_pool (GstHarness *h, guint count)
{
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);

  for (guint i = 0; i < count; i++) {
    GstBuffer *input = NULL;

    gst_buffer_pool_acquire_buffer (pool, &input, NULL);
    gst_buffer_memset (input, 0, 1, G_MAXSIZE);
    gst_buffer_unref (rig_convert (h, input));
  }
  gst_buffer_pool_set_active (pool, FALSE);
}

GST_START_TEST (a_stream_that_keeps_up_has_one_frame_of_each_size)
{
  gst_gpu_context_trim (suite_context ());
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 1920, 1080), VIDEO (BGRx, 1920, 1080));

  send_from_pool (h, 6);
  fail_unless_equals_uint64 (device_bytes (), (4 + 8) * MIB);
}
GST_END_TEST;

GST_START_TEST (a_stream_that_queues_frames_gets_all_its_buffers_at_once)
{
  gst_gpu_context_trim (suite_context ());
  g_autoptr (GstHarness) h = rig_new ("gpuupload name=up max-in-flight=10 ! identity", LARGE, NULL);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);
  GstBuffer *taken[10];
  guint64 warm = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (taken); i++) {
    gst_buffer_pool_acquire_buffer (pool, &taken[i], NULL);
    warm = i <= 3 ? stat_of (h->element, "up", "allocations") : warm;
  }
  fail_unless_equals_uint64 (stat_of (h->element, "up", "allocations"), warm);
  for (gsize i = 0; i < G_N_ELEMENTS (taken); i++)
    gst_buffer_unref (taken[i]);
}
GST_END_TEST;

/* Sends a frame of each size, and returns the most memory that was held meanwhile. */
static guint64
measure_sizes (int first, int last, int step)
{
  gst_gpu_context_trim (suite_context ());
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, NULL, NULL);
  const guint64 before = all_bytes ();
  guint64 most = 0;

  for (int side = first; side != last + step; side += step) {
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=RGB,width=%d,height=%d,framerate=30/1", side, side);

    gst_harness_set_src_caps_str (h, caps);
    send_from_pool (h, 1);
    most = MAX (most, all_bytes () - before);
  }
  fail_unless (stat_of (h->element, "up", "allocations") <= 20);
  return most;
}

GST_START_TEST (changing_sizes_reuse_memory)
{
  const guint64 largest = measure_sizes (1501, 1501, 1);

  fail_unless (measure_sizes (101, 1501, 20) <= 3 * largest);
  fail_unless (measure_sizes (1501, 101, -20) <= 3 * largest);
}
GST_END_TEST;

/* Returns frames on the device, which the caller holds all at once. */
static GPtrArray *
hold_frames (GstHarness *h)
{
  GPtrArray *held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);

  for (guint8 i = 0; i < N_HELD; i++) {
    g_ptr_array_add (held, rig_convert (h, flat_buffer_new (LARGE_SIZE, i)));
    fail_unless_equals_int (gst_buffer_memcmp (held->pdata[i], LARGE_SIZE - 1, &i, 1), 0);
  }
  return held;
}

GST_START_TEST (a_burst_is_given_back_while_the_stream_runs)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload", LARGE, NULL);
  GPtrArray *held = hold_frames (h);

  fail_unless (device_bytes () >= N_HELD * LARGE_SIZE);
  g_ptr_array_unref (held);
  wait_until (device_bytes () <= N_HELD * LARGE_SIZE / 4);
  gst_buffer_unref (rig_convert (h, flat_buffer_new (LARGE_SIZE, 1)));
}
GST_END_TEST;

GST_START_TEST (trimming_frees_all_but_the_frames_in_use)
{
  gst_gpu_context_trim (suite_context ());
  g_autoptr (GstHarness) h = rig_new ("gpuupload", LARGE, NULL);
  g_autoptr (GPtrArray) held = hold_frames (h);

  g_ptr_array_set_size (held, 2);
  gst_gpu_context_trim (suite_context ());
  fail_unless (device_bytes () >= 2 * LARGE_SIZE && device_bytes () <= 4 * LARGE_SIZE);
  fail_unless (buffer_is_flat (held->pdata[1], 1));

  g_ptr_array_set_size (held, 0);
  gst_gpu_context_trim (suite_context ());
  fail_unless_equals_uint64 (device_bytes (), 0);
  g_ptr_array_unref (hold_frames (h));
}
GST_END_TEST;

GST_START_TEST (a_kept_frame_does_not_keep_its_pool)
{
  gst_gpu_context_trim (suite_context ());
  GstHarness *h = rig_new ("gpuupload", LARGE, NULL);
  g_autoptr (GPtrArray) held = hold_frames (h);

  g_ptr_array_set_size (held, N_HELD / 2);
  gst_harness_teardown (h);
  g_ptr_array_set_size (held, 1);
  gst_gpu_slabs_trim (gst_gpu_context_get_device (suite_context ()), GST_GPU_TRIM_ALL);
  fail_unless (device_bytes () <= 2 * LARGE_SIZE);
}
GST_END_TEST;

GST_START_TEST (an_allocation_that_fails_gets_the_idle_memory)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) idle = rig_new ("gpuupload device=" MOCK, LARGE, NULL);
  g_autoptr (GstHarness) h = rig_new ("gpuupload device=" MOCK, VIDEO (GRAY8, 8192, 4096), NULL);

  g_ptr_array_unref (hold_frames (idle));
  gst_gpu_cpu_device_fail (device, GST_GPU_CALL_ALLOC_DEVICE, 1, 1);
  g_autoptr (GstBuffer) frame = rig_convert (h, flat_buffer_new (32 * MIB, 1));
  fail_unless (gst_gpu_slabs_get_size (device, GST_GPU_HEAP_DEVICE) <= 34 * MIB);
}
GST_END_TEST;

GST_START_TEST (idle_slabs_are_bounded_in_bytes)
{
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuBlock *blocks[20];

  for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
    blocks[i] = gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_DEVICE, 50 * MIB, stats, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
    gst_gpu_block_release (blocks[i]);
  fail_unless (gst_gpu_slabs_get_size (mock_device (), GST_GPU_HEAP_DEVICE) <= 256 * MIB);
  gst_gpu_stats_unref (stats);
}
GST_END_TEST;

GST_START_TEST (blocks_never_overlap_and_all_come_back)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuBlock *blocks[100] = { NULL };

  for (int step = 0; step < 20000; step++) {
    const gsize size = (gsize) g_rand_int_range (random, 1, 2 << g_rand_int_range (random, 8, 23));
    GstGpuBlock **place = &blocks[g_rand_int_range (random, 0, G_N_ELEMENTS (blocks))];

    g_clear_pointer (place, gst_gpu_block_release);
    GstGpuBlock *made =
        gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_DEVICE, size, stats, NULL);
    gboolean is_apart =
        made->size >= size && (guintptr) made->address % GST_GPU_DEVICE_ALIGNMENT == 0;
    for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
      is_apart &= !blocks[i] || blocks[i]->address + blocks[i]->size <= made->address ||
          made->address + made->size <= blocks[i]->address;
    fail_unless (is_apart);
    *place = made;
  }
  fail_unless (gst_gpu_stats_get (stats, GST_GPU_STAT_ALLOCATIONS) < 500);

  for (gsize i = 0; i < G_N_ELEMENTS (blocks); i++)
    gst_gpu_block_release (blocks[i]);
  gst_gpu_slabs_trim (mock_device (), GST_GPU_TRIM_EMPTY);
  fail_unless_equals_uint64 (gst_gpu_slabs_get_size (mock_device (), GST_GPU_HEAP_DEVICE), 0);
  gst_gpu_stats_unref (stats);
}
GST_END_TEST;

GST_START_TEST (a_large_host_frame_is_copied_whole)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (RGB, 1500, 1001), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (rig_get_input_info (h).size, 1);
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  const GstBufferCopyFlags deep = GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP;
  g_autoptr (GstBuffer) expected = gst_buffer_copy_region (input, deep, 77, -1);
  g_autoptr (GstBuffer) copy = gst_buffer_copy_region (output, deep, 77, -1);

  fail_unless (buffers_are_equal (copy, expected));
}
GST_END_TEST;

static guint
count_threads (void)
{
  g_autoptr (GDir) dir = g_dir_open ("/proc/self/task", 0, NULL);
  guint count = 0;

  while (g_dir_read_name (dir))
    count++;
  return count;
}

GST_START_TEST (a_small_stream_takes_one_thread_and_little_memory)
{
  /* On the cpu device, each element's queue is a thread too. */
  const guint most_each = is_on_gpu () ? 1 : 4;
  GstHarness *streams[60];

  gst_gpu_context_trim (suite_context ());
  const guint n_threads = count_threads ();
  const guint64 bytes = all_bytes ();
  for (gsize i = 0; i < G_N_ELEMENTS (streams); i++) {
    streams[i] = rig_new (PROCESS, VIDEO (NV12, 320, 240), VIDEO (BGRx, 320, 240));
    send_from_pool (streams[i], 2);
  }
  fail_unless (count_threads () <= n_threads + most_each * G_N_ELEMENTS (streams) + 20);
  fail_unless (all_bytes () - bytes <= G_N_ELEMENTS (streams) * 3 * MIB / 2);
  for (gsize i = 0; i < G_N_ELEMENTS (streams); i++)
    gst_harness_teardown (streams[i]);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_stream_that_keeps_up_has_one_frame_of_each_size);
  tcase_add_test (tests, a_stream_that_queues_frames_gets_all_its_buffers_at_once);
  tcase_add_test (tests, changing_sizes_reuse_memory);
  tcase_add_test (tests, a_burst_is_given_back_while_the_stream_runs);
  tcase_add_test (tests, trimming_frees_all_but_the_frames_in_use);
  tcase_add_test (tests, a_kept_frame_does_not_keep_its_pool);
  tcase_add_test (tests, an_allocation_that_fails_gets_the_idle_memory);
  tcase_add_test (tests, idle_slabs_are_bounded_in_bytes);
  tcase_add_test (tests, blocks_never_overlap_and_all_come_back);
  tcase_add_test (tests, a_large_host_frame_is_copied_whole);
  tcase_add_test (tests, a_small_stream_takes_one_thread_and_little_memory);
}
