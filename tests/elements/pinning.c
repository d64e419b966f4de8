/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ways across the link: the pinned pool, pinning in place, staging, and zero-copy. */
#include <fcntl.h>
#include <gst/allocators/allocators.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory/allocator.h"
#include "support/rig.h"

#define GREY VIDEO (GRAY8, 256, 64)
#define SIZE ((gsize) 16384)

static void
assert_ways (GstElement *bin, const gchar *name, guint pooled, guint in_place, guint staged)
{
  fail_unless_equals_uint64 (stat_of (bin, name, "frames-pooled"), pooled);
  fail_unless_equals_uint64 (stat_of (bin, name, "frames-pinned-in-place"), in_place);
  fail_unless_equals_uint64 (stat_of (bin, name, "frames-staged"), staged);
}

/* Sends @buffer, which holds @value, and waits until it is back. */
static void
send_frame (GstHarness *h, GstBuffer *buffer, guint8 value)
{
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (buffer));

  fail_unless (buffer_is_flat (output, value), "frame %d is stale", value);
  wait_until (gst_buffer_is_writable (buffer));
}

static void
refill_and_send (GstHarness *h, GstBuffer *buffer, guint8 first, guint8 count)
{
  for (guint8 value = first; value < first + count; value++) {
    gst_buffer_memset (buffer, 0, value, SIZE);
    send_frame (h, buffer, value);
  }
}

GST_START_TEST (the_pool_is_used_and_nothing_is_allocated_after_warm_up)
{
  gst_gpu_context_trim (suite_context ());
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc num-buffers=300 ! " VIDEO (
      NV12, 64, 48) " ! " PROCESS " ! video/x-raw,format=BGRx,width=48 ! fakesink");

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  const guint64 warm = count_allocations (pipeline);
  pipeline_play (pipeline);

  fail_unless (warm > 0);
  fail_unless_equals_uint64 (count_allocations (pipeline), warm);
  assert_ways (pipeline, "up", 300, 0, 0);
  assert_ways (pipeline, "down", 300, 0, 0);
}
GST_END_TEST;

GST_START_TEST (buffers_that_a_pool_discards_come_from_the_cache)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, GREY, NULL);
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);
  guint64 warm = 0;

  /* As a decoder does: it copies a frame, and the original comes back still shared. */
  for (guint8 i = 0; i < 60; i++) {
    GstBuffer *original;

    gst_buffer_pool_acquire_buffer (pool, &original, NULL);
    gst_buffer_memset (original, 0, i, SIZE);
    g_autoptr (GstBuffer) shared = gst_buffer_copy (original);
    g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (original);
    gst_buffer_unref (original);
    send_frame (h, copy, i);
    warm = i == 0 ? count_allocations (h->element) : warm;
  }
  fail_unless_equals_uint64 (count_allocations (h->element), warm);
  assert_ways (h->element, "up", 60, 0, 0);
}
GST_END_TEST;

GST_START_TEST (memory_that_comes_back_is_pinned_while_it_lives)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  GstBuffer *buffer = flat_buffer_new (SIZE, 0);

  refill_and_send (h, buffer, 0, 10);
  assert_ways (h->element, "up", 0, 9, 1);

  g_clear_pointer (&h, gst_harness_teardown);
  gst_gpu_context_trim (suite_context ());
  const guint64 pinned = gst_gpu_budget_get_used ();
  gst_buffer_unref (buffer);
  gst_gpu_context_trim (suite_context ());
  fail_unless (gst_gpu_budget_get_used () <= pinned - SIZE);
}
GST_END_TEST;

static void
set_flag (gpointer flag)
{
  g_atomic_int_set ((gint *) flag, TRUE);
}

GST_START_TEST (new_pages_at_an_old_address_are_never_stale)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  guint8 *address = mmap (NULL, SIZE, PROT_NONE, flags, -1, 0);

  for (guint8 round = 0; round < 10; round++) {
    gint freed = FALSE;

    fail_unless (mmap (address, SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) == address);
    GstBuffer *buffer = gst_buffer_new_wrapped_full (0, address, SIZE, 0, SIZE, &freed, set_flag);
    refill_and_send (h, buffer, round * 3, 3);
    gst_buffer_unref (buffer);
    wait_until (g_atomic_int_get (&freed));
  }
  assert_ways (h->element, "up", 0, 20, 10);
  munmap (address, SIZE);
}
GST_END_TEST;

GST_START_TEST (memory_that_does_not_come_back_is_staged)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
  g_autoptr (GstBuffer) block = noise_buffer_new (4 * SIZE, 1);

  /* Frames cut from one block, as a parser does. */
  for (gsize i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) input =
        gst_buffer_copy_region (block, GST_BUFFER_COPY_MEMORY, i * SIZE, SIZE);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
    fail_unless (buffers_are_equal (input, output));
  }
  assert_ways (h->element, "up", 0, 0, 4);
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_PIN), 0);
}
GST_END_TEST;

GST_START_TEST (large_frames_are_staged_in_pieces)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (RGB, 3839, 2161), NULL);
  const GstVideoInfo info = rig_get_input_info (h);
  GstBuffer *inputs[3];

  /* Together they go round the ring. The last has to be repacked. */
  for (guint32 i = 0; i < 3; i++) {
    inputs[i] = noise_buffer_new (i < 2 ? info.size : (gsize) 16384 * 2161, i);
    if (i == 2)
      gst_buffer_add_video_meta_full (
          inputs[i], 0, GST_VIDEO_FORMAT_RGB, 3839, 2161, 1, (gsize[4]){ 0 }, (gint[4]){ 16384 });
    gst_harness_push (h, gst_buffer_ref (inputs[i]));
  }
  for (int i = 0; i < 3; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (h);

    fail_unless (i < 2 ? buffers_are_equal (inputs[i], output)
                       : frames_are_equal (&info, inputs[i], output));
    gst_buffer_unref (inputs[i]);
  }
  assert_ways (h->element, "up", 0, 0, 3);
}
GST_END_TEST;

GST_START_TEST (a_refused_pin_is_not_tried_again)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, GREY, NULL);
  g_autoptr (GstBuffer) buffer = flat_buffer_new (SIZE, 0);

  gst_gpu_cpu_device_fail (device, GST_GPU_CALL_PIN, 1, G_MAXINT);
  refill_and_send (h, buffer, 0, 10);
  assert_ways (h->element, "up", 0, 0, 10);
  fail_unless_equals_int (
      gst_gpu_cpu_device_count (device, GST_GPU_CALL_PIN), 2); /* then read-only */
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (two_wrappings_of_the_same_bytes)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  g_autofree guint8 *bytes = g_malloc (SIZE + 100);
  g_autoptr (GstBuffer) first = gst_buffer_new_wrapped_full (0, bytes, SIZE, 0, SIZE, NULL, NULL);
  g_autoptr (GstBuffer) second =
      gst_buffer_new_wrapped_full (0, bytes + 100, SIZE, 0, SIZE, NULL, NULL);

  refill_and_send (h, first, 0, 3);
  refill_and_send (h, second, 3, 3);
  refill_and_send (h, first, 6, 3);
}
GST_END_TEST;

GST_START_TEST (a_pool_behind_a_tee_is_pinned)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=200 ! " GREY " ! tee name=tee "
      "tee. ! queue max-size-buffers=2 ! gpuupload name=first ! gpudownload ! fakesink "
      "tee. ! queue max-size-buffers=2 ! gpuupload name=second ! gpudownload ! fakesink");

  pipeline_play (pipeline);
  fail_unless (stat_of (pipeline, "first", "frames-staged") < 100);
  fail_unless (stat_of (pipeline, "second", "frames-staged") < 100);
}
GST_END_TEST;

static GstBuffer *
fd_buffer_new (GstAllocator *allocator, int fd, GstFdMemoryFlags flags)
{
  GstBuffer *buffer = gst_buffer_new ();

  gst_buffer_append_memory (buffer, gst_fd_allocator_alloc (allocator, fd, SIZE, flags));
  gst_object_unref (allocator);
  return buffer;
}

static int
file_new (void)
{
  const int fd = memfd_create ("frame", MFD_CLOEXEC);

  fail_unless (ftruncate (fd, SIZE) == 0);
  return fd;
}

GST_START_TEST (dmabuf_is_pinned_through_a_mapping_of_our_own)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  g_autoptr (GstBuffer) buffer = fd_buffer_new (gst_dmabuf_allocator_new (), file_new (), 0);

  refill_and_send (h, buffer, 0, 10);
  assert_ways (h->element, "up", 0, 9, 1);
}
GST_END_TEST;

GST_START_TEST (read_only_and_private_files)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  const int fd = file_new ();
  g_autofree gchar *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autoptr (GstBuffer) reader = fd_buffer_new (gst_fd_allocator_new (), open (path, O_RDONLY), 0);
  g_autoptr (GstBuffer) writer = fd_buffer_new (gst_fd_allocator_new (), fd, 0);
  g_autoptr (GstBuffer) private = fd_buffer_new (gst_fd_allocator_new (), file_new (),
      GST_FD_MEMORY_FLAG_KEEP_MAPPED | GST_FD_MEMORY_FLAG_MAP_PRIVATE);

  for (guint8 value = 1; value < 5; value++) {
    gst_buffer_memset (writer, 0, value, SIZE);
    send_frame (h, reader, value);
  }
  refill_and_send (h, private, 1, 4);
}
GST_END_TEST;

static GstPadProbeReturn
offer_pool (GstPad *pad, GstPadProbeInfo *info, gpointer pool)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;

  gst_query_add_allocation_pool (info->data, pool, 0, 0, 2);
  return GST_PAD_PROBE_HANDLED;
}

static GstHarness *
rig_with_downstream_pool (const gchar *line, const gchar *caps, GstBufferPool *pool)
{
  GstHarness *h = rig_new (line, caps, NULL);

  gst_pad_add_probe (h->sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_pool, pool, NULL);
  return h;
}

GST_START_TEST (downstreams_own_pool_is_filled)
{
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (GstHarness) h = rig_with_downstream_pool (ROUND_TRIP, VIDEO (NV12, 1920, 1080), pool);

  for (guint32 i = 0; i < 6; i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (3110400, i);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));

    fail_unless (output->pool == pool);
    fail_unless (buffers_are_equal (input, output));
  }
  assert_ways (h->element, "down", 0, 4, 2);
}
GST_END_TEST;

static gpointer
push_one (gpointer h)
{
  return GINT_TO_POINTER (gst_harness_push (h, flat_buffer_new (SIZE, 1)));
}

GST_START_TEST (a_flush_ends_the_wait_for_downstreams_pool)
{
  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  g_autoptr (GstHarness) h = rig_with_downstream_pool (ROUND_TRIP, GREY, pool);
  g_autoptr (GstBuffer) first = rig_convert (h, flat_buffer_new (SIZE, 1));
  g_autoptr (GstBuffer) second = rig_convert (h, flat_buffer_new (SIZE, 1));
  GThread *thread = g_thread_new ("push", push_one, h);

  let_threads_run ();
  gst_harness_push_event (h, gst_event_new_flush_start ());
  fail_unless_equals_int (GPOINTER_TO_INT (g_thread_join (thread)), GST_FLOW_FLUSHING);
}
GST_END_TEST;

/* Converts frames from the proposed pool, expecting so many bytes of each to be copied. */
static void
check_mapped (const gchar *line, guint64 bytes_in, guint64 bytes_out)
{
  g_autoptr (GstHarness) h = rig_new (line, VIDEO (NV12, 64, 32), VIDEO (BGRx, 64, 32));
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);

  for (guint32 i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) input = NULL;
    GstMapInfo map;

    gst_buffer_pool_acquire_buffer (pool, &input, NULL);
    gst_buffer_map (input, &map, GST_MAP_WRITE);
    fill_with_noise (map.data, map.size, i);
    gst_buffer_unmap (input, &map);
    rig_check (h, input, (Reference){ NULL });
  }
  fail_unless_equals_uint64 (stat_of (h->element, "up", "bytes-transferred"), 4 * bytes_in);
  fail_unless_equals_uint64 (stat_of (h->element, "down", "bytes-transferred"), 4 * bytes_out);

  /* Other memory is still copied. */
  rig_check_noise (h, 9);
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames-staged"), 1);
}

#define WITH_MODES(up, down) "gpuupload name=up " up " ! gpuprocess ! gpudownload name=down " down

GST_START_TEST (mapped_mode_copies_nothing)
{
  check_mapped (WITH_MODES ("transfer-mode=mapped", "transfer-mode=mapped"), 0, 0);
  check_mapped (WITH_MODES ("transfer-mode=mapped", "transfer-mode=dma"), 0, 8192);
  check_mapped (WITH_MODES ("transfer-mode=dma", "transfer-mode=mapped"), 3072, 0);
}
GST_END_TEST;

GST_START_TEST (auto_maps_where_the_device_shares_host_memory)
{
  mock_delay_at_random (2000);
  check_mapped (MOCK_PROCESS, 3072, 8192);
  gst_gpu_cpu_device_set_integrated (mock_device ());
  check_mapped (MOCK_PROCESS, 0, 0);
  check_mapped (WITH_MODES ("transfer-mode=dma device=" MOCK, "transfer-mode=dma"), 3072, 8192);
}
GST_END_TEST;

GST_START_TEST (a_private_mapping_that_is_written_later_is_never_stale)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, GREY, NULL);
  g_autoptr (GstBuffer) buffer = fd_buffer_new (gst_fd_allocator_new (), file_new (),
      GST_FD_MEMORY_FLAG_KEEP_MAPPED | GST_FD_MEMORY_FLAG_MAP_PRIVATE);

  /* While the frames are black, the mapping looks just like its file. */
  for (int i = 0; i < 3; i++)
    refill_and_send (h, buffer, 0, 1);
  refill_and_send (h, buffer, 1, 3);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_pool_is_used_and_nothing_is_allocated_after_warm_up);
  tcase_add_test (tests, buffers_that_a_pool_discards_come_from_the_cache);
  tcase_add_test (tests, memory_that_comes_back_is_pinned_while_it_lives);
  tcase_add_test (tests, new_pages_at_an_old_address_are_never_stale);
  tcase_add_test (tests, memory_that_does_not_come_back_is_staged);
  tcase_add_test (tests, large_frames_are_staged_in_pieces);
  tcase_add_test (tests, a_refused_pin_is_not_tried_again);
  tcase_add_test (tests, two_wrappings_of_the_same_bytes);
  tcase_add_test (tests, a_pool_behind_a_tee_is_pinned);
  tcase_add_test (tests, dmabuf_is_pinned_through_a_mapping_of_our_own);
  tcase_add_test (tests, read_only_and_private_files);
  tcase_add_test (tests, a_private_mapping_that_is_written_later_is_never_stale);
  tcase_add_test (tests, downstreams_own_pool_is_filled);
  tcase_add_test (tests, a_flush_ends_the_wait_for_downstreams_pool);
  tcase_add_test (tests, mapped_mode_copies_nothing);
  tcase_add_test (tests, auto_maps_where_the_device_shares_host_memory);
}
