/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpuupload and gpudownload carry any frame, in any layout, bit for bit. */
#include <string.h>

#include "memory/allocator.h"
#include "support/rig.h"

static void
announce_video_meta (GstHarness *h)
{
  gst_harness_add_propose_allocation_meta (h, GST_VIDEO_META_API_TYPE, NULL);
}

/* Returns the output, which must hold the same picture as @input. */
static GstBuffer *
check_round_trip (const gchar *caps, GstBuffer *input, gboolean video_meta)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, NULL, NULL);
  const GstVideoInfo info = info_of (caps);

  if (video_meta)
    announce_video_meta (h);
  gst_harness_set_src_caps_str (h, caps);

  /* The first is staged, and the second pinned in place. */
  g_autoptr (GstBuffer) first = rig_convert (h, gst_buffer_ref (input));
  GstBuffer *second = rig_convert (h, gst_buffer_ref (input));
  fail_unless (frames_are_equal (&info, input, first), "%s", caps);
  fail_unless (frames_are_equal (&info, input, second), "%s", caps);
  if (!video_meta) {
    fail_if (gst_buffer_get_video_meta (second));
    fail_unless_equals_uint64 (gst_buffer_get_size (second), info.size);
  }
  return second;
}

static void
check_both_ways (const gchar *caps, GstBuffer *input)
{
  gst_buffer_unref (check_round_trip (caps, input, FALSE));
  gst_buffer_unref (check_round_trip (caps, input, TRUE));
}

GST_START_TEST (every_linear_format)
{
  guint count;
  const GstVideoFormat *formats = gst_video_formats_raw (&count);
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, NULL, NULL);

  for (guint i = 0; i < count; i++) {
    const GstVideoFormatInfo *format = gst_video_format_get_info (formats[i]);
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=%s,width=37,height=11,framerate=0/1", format->name);

    if (GST_VIDEO_FORMAT_INFO_IS_TILED (format))
      continue;

    gst_harness_set_src_caps_str (h, caps);
    g_autoptr (GstBuffer) input = noise_buffer_new (info_of (caps).size, i);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
    fail_unless (buffers_are_equal (input, output), "%s", format->name);
  }
}
GST_END_TEST;

GST_START_TEST (bayer_and_tensors)
{
  static const struct {
    const gchar *caps;
    gsize size;
  } cases[] = {
    { "video/x-bayer,format=rggb,width=38,height=6,framerate=0/1", 240 },
    { "video/x-bayer,format=gbrg12le,width=36,height=6,framerate=0/1", 432 },
    { "other/tensors,format=static,num_tensors=1,types=float32,dimensions=640:640:3:1", 4915200 },
    { "other/tensors,format=static,num_tensors=1,types=uint8,dimensions=7:1:1:1", 7 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, cases[i].caps, NULL);
    g_autoptr (GstBuffer) input = noise_buffer_new (cases[i].size, 1);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));

    fail_unless (buffers_are_equal (input, output), "%s", cases[i].caps);
    fail_unless_equals_uint64 (stat_of (h->element, "up", "bytes-transferred"), cases[i].size);
    fail_unless_equals_uint64 (stat_of (h->element, "down", "bytes-transferred"), cases[i].size);
  }
}
GST_END_TEST;

GST_START_TEST (padded_height)
{
  g_autoptr (GstBuffer) input = noise_buffer_new (2088960 * 3 / 2, 1);

  gst_buffer_memset (input, 2073600, 0xff, 2088960 - 2073600);
  gst_buffer_add_video_meta_full (input, 0, GST_VIDEO_FORMAT_NV12, 1920, 1080, 2,
      (gsize[4]){ 0, 2088960 }, (gint[4]){ 1920, 1920 });
  check_both_ways (VIDEO (NV12, 1920, 1080), input);

  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 1920, 1080), VIDEO (I420, 1920, 1080));
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  const GstVideoInfo in = rig_get_input_info (h), out = rig_get_output_info (h);
  g_autoptr (Picture) expected = picture_new (&in, input);
  g_autoptr (Picture) actual = picture_new (&out, output);
  fail_unless (pictures_are_equal (expected, actual));
}
GST_END_TEST;

GST_START_TEST (strides_and_separate_planes)
{
  const gsize luma = (gsize) 1472 * 1088, chroma = (gsize) 736 * 544;
  g_autoptr (GstBuffer) joined = noise_buffer_new (luma + 2 * chroma, 1);
  g_autoptr (GstBuffer) separate = gst_buffer_append (
      gst_buffer_append (noise_buffer_new (luma, 2), noise_buffer_new (chroma, 3)),
      noise_buffer_new (chroma, 4));
  GstBuffer *inputs[] = { joined, separate };

  for (int i = 0; i < 2; i++) {
    gst_buffer_add_video_meta_full (inputs[i], 0, GST_VIDEO_FORMAT_I420, 1456, 1088, 3,
        (gsize[4]){ 0, luma, luma + chroma }, (gint[4]){ 1472, 736, 736 });
    check_both_ways (VIDEO (I420, 1456, 1088), inputs[i]);
  }

  g_autoptr (GstBuffer) kept = check_round_trip (VIDEO (I420, 1456, 1088), joined, TRUE);
  fail_unless_equals_int (gst_buffer_get_video_meta (kept)->stride[0], 1472);
}
GST_END_TEST;

GST_START_TEST (unusual_layouts)
{
  static const struct {
    gsize offsets[4];
    gint strides[4];
  } layouts[] = {
    { { 3, 1001 }, { 33, 35 } },      /* nothing aligned */
    { { 4000, 0 }, { 32, 32 } },      /* chroma first */
    { { 480, 736 }, { -32, -32 } },   /* bottom up */
    { { 0, 40000 }, { 2048, 2048 } }, /* mostly padding */
  };

  for (gsize i = 0; i < G_N_ELEMENTS (layouts); i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (60000, (guint32) i);

    gst_buffer_add_video_meta_full (input, 0, GST_VIDEO_FORMAT_NV12, 31, 16, 2,
        (gsize *) layouts[i].offsets, (gint *) layouts[i].strides);
    check_both_ways (VIDEO (NV12, 31, 16), input);

    g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 31, 16), VIDEO (RGB, 31, 16));
    rig_check (h, input, (Reference){ NULL });
  }
}
GST_END_TEST;

GST_START_TEST (memories_that_split_a_plane)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (I420, 32, 16), NULL);
  g_autoptr (GstBuffer) input =
      gst_buffer_append (noise_buffer_new (101, 1), noise_buffer_new (667, 2));
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));

  fail_unless (buffers_are_equal (output, input));
}
GST_END_TEST;

GST_START_TEST (a_frame_is_one_copy)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstHarness) h = rig_new (MOCK_ROUND_TRIP, VIDEO (I420, 64, 48), NULL);

  gst_buffer_unref (rig_convert (h, noise_buffer_new (4608, 1)));
  fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_COPY), 2);
}
GST_END_TEST;

static GstAllocator *
allocator_new (GstGpuContext *context, GstGpuPlace place)
{
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstAllocator *allocator = gst_gpu_allocator_new (context, place, stats);

  gst_gpu_stats_unref (stats);
  return allocator;
}

#define STALE 0xee

static void
fill_the_cache (void)
{
  for (int on_host = 0; on_host < 2; on_host++) {
    g_autoptr (GstBufferList) held = gst_buffer_list_new ();
    g_autoptr (GstAllocator) allocator =
        allocator_new (suite_context (), on_host ? GST_GPU_PLACE_HOST : GST_GPU_PLACE_DEVICE);

    for (int i = 0; i < 200; i++) {
      GstBuffer *buffer = gst_buffer_new_allocate (allocator, 256, NULL);

      gst_buffer_memset (buffer, 0, STALE, 256);
      gst_buffer_list_add (held, buffer);
    }
  }
}

GST_START_TEST (padding_never_shows_other_frames)
{
  fill_the_cache ();

  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 58, 16), VIDEO (GRAY8, 29, 8));
  g_autoptr (GstBuffer) output = rig_convert (h, flat_buffer_new (960, 0));
  fail_unless (buffer_is_flat (output, 0));
}
GST_END_TEST;

/* Each row of this has room for the luma of a sixteenth pixel. */
GST_START_TEST (nor_does_the_end_of_a_row_of_odd_width)
{
  fill_the_cache ();

  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 15, 8), VIDEO (YUY2, 15, 8));
  g_autoptr (GstBuffer) output = rig_convert (h, flat_buffer_new (128, 0));
  guint8 bytes[256];

  fail_unless_equals_int (gst_buffer_extract (output, 0, bytes, sizeof bytes), sizeof bytes);
  fail_if (memchr (bytes, STALE, sizeof bytes));
}
GST_END_TEST;

GST_START_TEST (metadata_survives)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (GRAY8, 8, 8), NULL);
  g_autoptr (GstCaps) clock = gst_caps_new_empty_simple ("timestamp/x-test");
  const guint flags =
      GST_BUFFER_FLAG_GAP | GST_BUFFER_FLAG_DISCONT | (guint) GST_VIDEO_BUFFER_FLAG_TFF;
  GstBuffer *input = noise_buffer_new (64, 1);

  GST_BUFFER_PTS (input) = 1;
  GST_BUFFER_DTS (input) = 2;
  GST_BUFFER_DURATION (input) = 3;
  GST_BUFFER_OFFSET (input) = 4;
  GST_BUFFER_FLAG_SET (input, flags);
  gst_buffer_add_reference_timestamp_meta (input, clock, 5, 6);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 1, 2, 3, 4);

  g_autoptr (GstBuffer) output = rig_convert (h, input);
  fail_unless (GST_BUFFER_PTS (output) == 1 && GST_BUFFER_DTS (output) == 2 &&
      GST_BUFFER_DURATION (output) == 3 && GST_BUFFER_OFFSET (output) == 4);
  fail_unless_equals_int (GST_BUFFER_FLAGS (output) & flags, flags);
  fail_unless_equals_uint64 (gst_buffer_get_reference_timestamp_meta (output, clock)->timestamp, 5);
  fail_unless_equals_int (gst_buffer_get_video_region_of_interest_meta (output)->w, 3);
}
GST_END_TEST;

/* The first frame from a source, through videocrop and then @elements. */
static GstBuffer *
crop_through (const gchar *caps, int left, int top, const gchar *elements, guint64 *bytes)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=1 pattern=colors ! %s ! videocrop left=%d right=%d "
                    "top=%d bottom=%d ! %s ! appsink name=sink",
          caps, left, left, top, top, elements);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (child (pipeline, "sink"));
  fail_unless (sample, "%s", take_reports (pipeline));
  if (bytes)
    *bytes = stat_of (pipeline, "up", "bytes-transferred");
  return gst_buffer_ref (gst_sample_get_buffer (sample));
}

GST_START_TEST (crop_meta_gives_the_cpus_picture)
{
  g_autoptr (GstBuffer) expected = crop_through (VIDEO (UYVY, 720, 576), 16, 48, "identity", NULL);
  const gchar *const lines[] = { ROUND_TRIP, PROCESS };

  for (int i = 0; i < 2; i++) {
    guint64 bytes;
    g_autoptr (GstBuffer) actual = crop_through (VIDEO (UYVY, 720, 576), 16, 48, lines[i], &bytes);

    fail_unless_equals_uint64 (bytes, 829440); /* the whole frame, so it came as a meta */
    fail_unless (buffers_are_equal (expected, actual));
    fail_if (gst_buffer_get_video_crop_meta (actual));
  }
}
GST_END_TEST;

static GstBuffer *
cropped_buffer_new (GstVideoFormat format, guint x, guint width)
{
  GstVideoInfo whole;

  gst_video_info_set_format (&whole, format, 48, 12);
  GstBuffer *buffer = noise_buffer_new (whole.size, x);
  gst_buffer_add_video_meta (buffer, 0, format, 48, 12);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);
  crop->x = x;
  crop->y = 2;
  crop->width = width;
  crop->height = 8;
  return buffer;
}

GST_START_TEST (crops_at_odd_pixels)
{
  static const gchar *const formats[] = { "RGB", "GRAY8", "NV12", "I420", "YUY2", "UYVY", "v210" };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=%s,width=24,height=8,framerate=0/1", formats[i]);
    const GstVideoInfo info = info_of (caps);
    g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, caps, NULL);

    for (guint left = 1; left <= 3; left++) {
      g_autoptr (GstBuffer) input = cropped_buffer_new (info.finfo->format, left, 24);
      g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
      g_autoptr (Picture) whole = picture_new (&info, input);
      g_autoptr (Picture) part = picture_new (&info, output);

      for (int c = 0; c < part->n_components; c++)
        for (int n = 0; n < part->width[c] * part->height[c]; n++) {
          const int x = n % part->width[c], y = n / part->width[c];

          fail_unless (picture_at (part, c, x, y) ==
                  picture_at (whole, c, x + (int) (left >> info.finfo->w_sub[c]),
                      y + (2 >> info.finfo->h_sub[c])),
              "%s cropped at %u", formats[i], left);
        }
    }
  }
}
GST_END_TEST;

GST_START_TEST (crop_meta_reaches_a_sink_that_takes_it)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, NULL, NULL);
  g_autoptr (GstBuffer) input = cropped_buffer_new (GST_VIDEO_FORMAT_NV12, 3, 24);
  const GstVideoInfo info = info_of (VIDEO (NV12, 24, 8));

  announce_video_meta (h);
  gst_harness_add_propose_allocation_meta (h, GST_VIDEO_CROP_META_API_TYPE, NULL);
  gst_harness_set_src_caps_str (h, VIDEO (NV12, 24, 8));

  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  fail_unless_equals_int (gst_buffer_get_video_crop_meta (output)->x, 3);
  fail_unless (frames_are_equal (&info, input, output));
}
GST_END_TEST;

GST_START_TEST (short_buffers_are_dropped)
{
  static const gsize sizes[] = { 614400, 0, 90065, 614400 };
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (YUY2, 640, 480), VIDEO (BGRx, 640, 480));

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    GstBuffer *input = sizes[i] ? noise_buffer_new (sizes[i], 1) : gst_buffer_new ();

    GST_BUFFER_OFFSET (input) = i;
    fail_unless_equals_int (gst_harness_push (h, input), GST_FLOW_OK);
  }

  g_autoptr (GstBuffer) first = gst_harness_pull (h);
  g_autoptr (GstBuffer) second = gst_harness_pull (h);
  fail_unless (GST_BUFFER_OFFSET (first) == 0 && GST_BUFFER_OFFSET (second) == 3);
  assert_reports (h->element, "warning: * 0 bytes*614400*\nwarning: *90065 bytes*614400*");
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames-dropped"), 2);
  fail_unless_equals_uint64 (stat_of (h->element, "up", "frames"), 2);
}
GST_END_TEST;

GST_START_TEST (lying_metas_are_dropped)
{
  static const struct {
    GstVideoFormat format;
    guint width;
    gsize offset;
    gint stride;
    const gchar *report;
  } cases[] = {
    { GST_VIDEO_FORMAT_GRAY8, 24, 0, 23, "warning: *stride 23*" },
    { GST_VIDEO_FORMAT_GRAY8, 24, 0, -24, "warning: *stride -24*" },
    { GST_VIDEO_FORMAT_GRAY8, 24, 0, G_MAXINT, "warning: *192 bytes*" },
    { GST_VIDEO_FORMAT_GRAY8, 24, G_MAXSIZE, 24, "warning: *192 bytes*" },
    { GST_VIDEO_FORMAT_GRAY8, 20, 0, 24, "warning: *20x8*24x8*" },
    { GST_VIDEO_FORMAT_RGB, 24, 0, 24, "warning: *RGB*GRAY8*" },
  };
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, VIDEO (GRAY8, 24, 8), NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    GstBuffer *input = noise_buffer_new (192, 1);

    gst_buffer_add_video_meta_full (input, 0, cases[i].format, cases[i].width, 8, 1,
        (gsize[4]){ cases[i].offset }, (gint[4]){ cases[i].stride });
    fail_unless_equals_int (gst_harness_push (h, input), GST_FLOW_OK);
    assert_reports (h->element, cases[i].report);
  }

  gst_harness_push (h, cropped_buffer_new (GST_VIDEO_FORMAT_GRAY8, 25, 24));
  assert_reports (h->element, "warning: *crop*not inside*");
  gst_harness_push (h, cropped_buffer_new (GST_VIDEO_FORMAT_GRAY8, 0, 30));
  assert_reports (h->element, "warning: *crop is 30x8*");
  rig_check_noise (h, 1);
}
GST_END_TEST;

GST_START_TEST (frames_in_the_right_memory_pass_through)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuupload name=up ! gpudownload ! gpudownload name=down",
          VIDEO (RGB, 9, 9), NULL);

  rig_check_noise (h, 1);
  fail_unless_equals_uint64 (stat_of (h->element, "up", "bytes-transferred"), 0);
  fail_unless_equals_uint64 (stat_of (h->element, "down", "bytes-transferred"), 0);
}
GST_END_TEST;

GST_START_TEST (a_gpu_frame_is_repacked_for_a_reader_without_video_meta)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! gpuupload", VIDEO (NV12, 31, 16), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (1000, 1);
  const GstVideoInfo info = rig_get_input_info (h);

  gst_buffer_add_video_meta_full (
      input, 0, GST_VIDEO_FORMAT_NV12, 31, 16, 2, (gsize[4]){ 3, 601 }, (gint[4]){ 33, 35 });
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  fail_if (gst_buffer_get_video_meta (output));
  fail_unless (frames_are_equal (&info, input, output));
}
GST_END_TEST;

GST_START_TEST (gpu_memory_can_be_mapped)
{
  g_autoptr (GstHarness) up = rig_new ("gpuupload", VIDEO (GRAY8, 16, 16), NULL);
  g_autoptr (GstHarness) down = rig_new ("gpudownload",
      "video/x-raw(memory:GPUMemory),format=GRAY8,width=16,height=16,framerate=0/1", NULL);
  g_autoptr (GstBuffer) expected = noise_buffer_new (256, 1);
  GstBuffer *frame = rig_convert (up, gst_buffer_copy_deep (expected));

  fail_unless (gst_memory_is_type (gst_buffer_peek_memory (frame, 0), "GPUMemory"));
  g_clear_pointer (&up, gst_harness_teardown); /* the frame outlives its element */
  fail_unless (buffers_are_equal (frame, expected));

  gst_buffer_memset (frame, 100, 7, 20);
  gst_buffer_memset (expected, 100, 7, 20);
  g_autoptr (GstBuffer) share = gst_buffer_copy_region (frame, GST_BUFFER_COPY_MEMORY, 100, 20);
  g_autoptr (GstBuffer) copy = gst_buffer_copy_deep (frame);
  g_autoptr (GstBuffer) output = rig_convert (down, frame);
  fail_unless (buffer_is_flat (share, 7));
  fail_unless (buffers_are_equal (copy, expected));
  fail_unless (buffers_are_equal (output, expected));
}
GST_END_TEST;

GST_START_TEST (mapping_new_memory_fetches_nothing)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (GstGpuContext) context = gst_gpu_context_get (MOCK, NULL);
  g_autoptr (GstAllocator) allocator = allocator_new (context, GST_GPU_PLACE_DEVICE);

  /* The second buffer gets the block of the first. Each is sent once and fetched once. */
  for (guint8 round = 1; round <= 2; round++) {
    g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (allocator, 256, NULL);

    gst_buffer_memset (buffer, 0, round, 256);
    fail_unless (buffer_is_flat (buffer, round));
    fail_unless_equals_int (gst_gpu_cpu_device_count (device, GST_GPU_CALL_COPY), 2 * round);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_linear_format);
  tcase_add_test (tests, bayer_and_tensors);
  tcase_add_test (tests, padded_height);
  tcase_add_test (tests, strides_and_separate_planes);
  tcase_add_test (tests, unusual_layouts);
  tcase_add_test (tests, memories_that_split_a_plane);
  tcase_add_test (tests, a_frame_is_one_copy);
  tcase_add_test (tests, padding_never_shows_other_frames);
  tcase_add_test (tests, nor_does_the_end_of_a_row_of_odd_width);
  tcase_add_test (tests, metadata_survives);
  tcase_add_test (tests, crop_meta_gives_the_cpus_picture);
  tcase_add_test (tests, crops_at_odd_pixels);
  tcase_add_test (tests, crop_meta_reaches_a_sink_that_takes_it);
  tcase_add_test (tests, short_buffers_are_dropped);
  tcase_add_test (tests, lying_metas_are_dropped);
  tcase_add_test (tests, frames_in_the_right_memory_pass_through);
  tcase_add_test (tests, a_gpu_frame_is_repacked_for_a_reader_without_video_meta);
  tcase_add_test (tests, gpu_memory_can_be_mapped);
  tcase_add_test (tests, mapping_new_memory_fetches_nothing);
}
