/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames to and from nvcodec's memory. It needs GStreamer 1.24's, and most of it a GPU. */
#include "interop/interop.h"
#include "memory/allocator.h"
#include "support/rig.h"

#define IN_CUDA "video/x-raw(memory:CUDAMemory)"
#define FRAME VIDEO (NV12, 322, 242)
#define N_FRAMES 30

/* Sends noise through @line, which has an "up" and a "down" and ends in host memory. */
static void
check_line (const gchar *line, const gchar *on_device)
{
  g_autoptr (GstHarness) h = rig_new (line, FRAME, FRAME);
  const GstVideoInfo info = rig_get_input_info (h);

  for (guint32 i = 0; i < N_FRAMES; i++)
    fail_unless_equals_int (gst_harness_push (h, noise_buffer_new (info.size, i)), GST_FLOW_OK);
  for (guint32 i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (info.size, i);
    g_autoptr (GstBuffer) output = gst_harness_pull (h);

    fail_unless (frames_are_equal (&info, input, output), "frame %u of %s", i, line);
  }
  fail_unless_equals_uint64 (stat_of (h->element, on_device, "frames-on-device"), N_FRAMES);
  fail_unless_equals_uint64 (stat_of (h->element, on_device, "bytes-transferred"), 0);
  assert_reports (h->element, "");
}

static GstGpuBlockKind
kind_of (GstBuffer *buffer)
{
  return gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, 0))->kind;
}

GST_START_TEST (frames_come_in_with_no_copy)
{
  g_autoptr (GstHarness) h = rig_new ("cudaupload ! " IN_CUDA " ! gpuupload", NULL, NULL);

  gst_harness_add_propose_allocation_meta (h, GST_VIDEO_META_API_TYPE, NULL);
  gst_harness_set_src_caps_str (h, FRAME);
  g_autoptr (GstBuffer) frame = rig_convert (h, noise_buffer_new (rig_get_input_info (h).size, 1));
  fail_unless_equals_int (kind_of (frame), GST_GPU_BLOCK_FOREIGN);
  check_line ("cudaupload ! " IN_CUDA " ! " ROUND_TRIP, "up");
}
GST_END_TEST;

GST_START_TEST (frames_go_out)
{
  check_line (ROUND_TRIP " ! cudadownload", "down");
  check_line (ROUND_TRIP " ! " IN_CUDA " ! identity drop-allocation=true ! cudadownload", "down");
}
GST_END_TEST;

GST_START_TEST (frames_of_another_cuda_context_are_copied_on_the_gpu)
{
  g_autoptr (GstHarness) first = rig_new ("cudaupload", FRAME, IN_CUDA);
  const GstVideoInfo info = rig_get_input_info (first);
  g_autoptr (GstBuffer) input = noise_buffer_new (info.size, 1);
  GstBuffer *frame = rig_convert (first, gst_buffer_ref (input));
  g_autoptr (GstHarness) h = rig_new ("gpuupload name=up", NULL, NULL);

  gst_harness_add_propose_allocation_meta (h, GST_VIDEO_META_API_TYPE, NULL);
  /* The memory still knows its layout. */
  if (gst_buffer_get_video_meta (frame)) {
    GST_META_FLAG_UNSET (gst_buffer_get_video_meta (frame), GST_META_FLAG_LOCKED);
    gst_buffer_remove_meta (frame, &gst_buffer_get_video_meta (frame)->meta);
  }
  gst_harness_set_src_caps (h, gst_pad_get_current_caps (first->sinkpad));
  g_autoptr (GstBuffer) output = rig_convert (h, frame);
  fail_unless (frames_are_equal (&info, input, output));
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames-on-device"), 1);
  fail_unless_equals_int (kind_of (output), GST_GPU_BLOCK_DEVICE);
}
GST_END_TEST;

GST_START_TEST (the_cpu_device_goes_through_the_host)
{
  g_autoptr (GstHarness) h = rig_new (
      "cudaupload ! " IN_CUDA " ! " MOCK_ROUND_TRIP " ! " IN_CUDA " ! cudadownload", FRAME, FRAME);

  rig_check_noise (h, 1);
}
GST_END_TEST;

GST_START_TEST (a_sink_that_takes_anything_gets_host_memory)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP " ! videoconvert", FRAME, NULL);

  rig_check_noise (h, 1);
  fail_unless_equals_uint64 (stat_of (h->element, "down", "frames-on-device"), 0);
}
GST_END_TEST;

GST_START_TEST (a_second_upload_gets_host_memory)
{
  g_autoptr (GstHarness) h =
      rig_new (ROUND_TRIP " ! queue ! gpuupload ! gpudownload", FRAME, FRAME);

  rig_check_noise (h, 1);
  fail_unless_equals_uint64 (stat_of (h->element, "down", "frames-on-device"), 0);
}
GST_END_TEST;

GST_START_TEST (without_a_cuda_pool_host_memory_serves)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, FRAME, IN_CUDA "; video/x-raw");

  rig_check_noise (h, 1);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  fail_if (gst_caps_features_contains (gst_caps_get_features (caps, 0), "memory:CUDAMemory"));
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (without_a_cuda_pool_cuda_memory_is_an_error)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, FRAME, IN_CUDA);

  fail_if (gst_harness_push (h, noise_buffer_new (rig_get_input_info (h).size, 1)) == GST_FLOW_OK);
  assert_reports (h->element, "error: *CUDA memory, but the frames are not on a GPU*");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  skip_unless (
      gst_gpu_nvcodec_interop.is_available (), "the CUDA library of GStreamer 1.24 or later");
  tcase_add_test (tests, a_second_upload_gets_host_memory);
  tcase_add_test (tests, without_a_cuda_pool_host_memory_serves);
  tcase_add_test (tests, without_a_cuda_pool_cuda_memory_is_an_error);
  if (!can_run (has_element ("cudaupload") && is_on_gpu (), "a GPU and nvcodec's elements"))
    return;

  tcase_add_test (tests, frames_come_in_with_no_copy);
  tcase_add_test (tests, frames_go_out);
  tcase_add_test (tests, frames_of_another_cuda_context_are_copied_on_the_gpu);
  tcase_add_test (tests, the_cpu_device_goes_through_the_host);
  tcase_add_test (tests, a_sink_that_takes_anything_gets_host_memory);
}
