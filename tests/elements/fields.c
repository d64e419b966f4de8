/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The order of interlaced fields, and buffers that hold a single field. */
#include "support/rig.h"

#define TOP_FIRST ",interlace-mode=interleaved,field-order=top-field-first"
#define FIELDS(format, width, height) \
  "video/x-raw(format:Interlaced),interlace-mode=alternate,framerate=30/1,format=" #format \
  ",width=" #width ",height=" #height

static GstHarness *
process_new (const gchar *properties, const gchar *in_caps, const gchar *out_caps)
{
  g_autofree gchar *line = g_strdup_printf ("gpuupload ! gpuprocess %s ! gpudownload", properties);

  return rig_new (line, in_caps, out_caps);
}

static gboolean
comes_out_with_tff (GstHarness *h, GstBuffer *input, guint flags)
{
  GST_BUFFER_FLAG_SET (input, flags);
  g_autoptr (GstBuffer) output = rig_convert (h, input);

  return GST_BUFFER_FLAG_IS_SET (output, GST_VIDEO_BUFFER_FLAG_TFF);
}

static const struct {
  const gchar *properties;
  gboolean swaps; /* with 24 rows */
} framings[] = {
  { "video-direction=vert", TRUE },
  { "video-direction=180", TRUE },
  { "video-direction=horiz", FALSE },
  { "crop-top=1", TRUE },
  { "crop-top=2", FALSE },
  { "crop-bottom=1", FALSE },
  { "crop-top=1 crop-bottom=1 video-direction=vert", FALSE },
  { "crop-top=1 video-direction=vert", TRUE },
};

GST_START_TEST (the_field_order_follows_the_rows)
{
  for (gsize i = 0; i < G_N_ELEMENTS (framings); i++) {
    const gchar *properties = framings[i].properties;
    const gboolean swaps = framings[i].swaps;
    g_autoptr (GstHarness) fixed = process_new (properties, VIDEO (GRAY8, 8, 24) TOP_FIRST, NULL);
    g_autoptr (GstHarness) mixed =
        process_new (properties, VIDEO (GRAY8, 8, 24) ",interlace-mode=mixed", NULL);
    const guint interlaced = GST_VIDEO_BUFFER_FLAG_INTERLACED, tff = GST_VIDEO_BUFFER_FLAG_TFF;

    fail_unless (
        comes_out_with_tff (fixed, flat_buffer_new (192, 0), tff) == !swaps, "%s", properties);
    const GstVideoInfo out = rig_get_output_info (fixed);
    fail_unless_equals_int (GST_VIDEO_INFO_FIELD_ORDER (&out),
        swaps ? GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST : GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST);

    fail_unless (comes_out_with_tff (mixed, flat_buffer_new (192, 0), interlaced | tff) == !swaps);
    fail_unless (comes_out_with_tff (mixed, flat_buffer_new (192, 0), interlaced) == swaps);
    fail_if (comes_out_with_tff (mixed, flat_buffer_new (192, 0), 0));
  }
}
GST_END_TEST;

GST_START_TEST (interlaced_rows_only_move)
{
  static const guint8 values[] = { 0, 10, 200, 210 };
  static const struct {
    const gchar *properties;
    int rows, first, step; /* the output's rows, as numbers of the input's */
  } cases[] = {
    { "video-direction=vert", 24, 23, -1 },
    { "video-direction=180", 24, 23, -1 },
    { "crop-top=1", 23, 1, 1 },
    { "crop-top=1 video-direction=vert", 23, 23, -1 },
    { "crop-top=3 crop-bottom=1 video-direction=vert", 20, 22, -1 },
    { "crop-top=1 denoise=0.01", 23, 1, 1 },
    { "crop-top=1 blur=0.01", 23, 1, 1 },
    { "crop-top=3 perspective=<1,0,0,0,1,0,0,0,1>", 21, 3, 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h =
        process_new (cases[i].properties, VIDEO (GRAY8, 8, 24) TOP_FIRST, NULL);
    GstBuffer *input = flat_buffer_new (192, 0);

    for (gsize row = 0; row < 24; row++)
      gst_buffer_memset (input, 8 * row, values[row % 4], 8);
    g_autoptr (GstBuffer) output = rig_convert (h, input);

    for (int y = 0; y < cases[i].rows; y++)
      fail_unless (gst_buffer_memcmp (output, (gsize) y * 8,
                       &values[(cases[i].first + y * cases[i].step) % 4], 1) == 0,
          "row %d with %s", y, cases[i].properties);
  }
}
GST_END_TEST;

/* A frame of 9 rows has room for 6 rows of chroma, but its pixels use 5. */
GST_START_TEST (a_chroma_row_without_pixels_is_not_read)
{
  g_autoptr (GstHarness) h =
      process_new ("", VIDEO (NV12, 4, 9) TOP_FIRST, "video/x-raw,format=Y444");
  GstBuffer *input = flat_buffer_new (40 + 24, 90);
  guint8 planes[3 * 36];

  gst_buffer_memset (input, 40 + 20, 0, 4);
  g_autoptr (GstBuffer) output = gst_harness_push_and_pull (h, input);
  fail_unless_equals_int (gst_buffer_extract (output, 0, planes, sizeof planes), sizeof planes);
  for (gsize i = 0; i < sizeof planes; i++)
    fail_unless_equals_int (planes[i], 90);
}
GST_END_TEST;

GST_START_TEST (a_field_order_that_cannot_be_had_is_an_error)
{
  g_autoptr (GstHarness) h =
      process_new ("video-direction=vert", VIDEO (GRAY8, 8, 24) TOP_FIRST, "video/x-raw" TOP_FIRST);
  g_autofree gchar *reports = take_reports (h->element);

  fail_unless (
      g_pattern_match_simple ("error: *field-order=bottom-field-first*", reports), "%s", reports);
  fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (192, 0)), GST_FLOW_NOT_NEGOTIATED);
}
GST_END_TEST;

GST_START_TEST (single_fields_are_carried)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, FIELDS (NV12, 32, 24), FIELDS (NV12, 32, 24));

  for (guint32 i = 0; i < 2; i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (32 * 12 * 3 / 2, i);

    GST_BUFFER_FLAG_SET (
        input, i == 0 ? GST_VIDEO_BUFFER_FLAG_TOP_FIELD : GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
    fail_unless (buffers_are_equal (input, output));
    fail_unless (GST_VIDEO_BUFFER_IS_TOP_FIELD (output) == (i == 0));
    fail_unless (GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (output) == (i == 1));
  }
}
GST_END_TEST;

GST_START_TEST (single_fields_are_converted_and_scaled_as_pictures)
{
  g_autoptr (GstHarness) fields = rig_new (
      PROCESS, FIELDS (I420, 64, 48), "video/x-raw(format:Interlaced),format=RGBA,width=32");
  g_autoptr (GstHarness) pictures = rig_new (PROCESS, VIDEO (I420, 64, 24), VIDEO (RGBA, 32, 12));
  g_autoptr (GstBuffer) input = noise_buffer_new (64 * 24 * 3 / 2, 1);
  g_autoptr (GstBuffer) expected = rig_convert (pictures, gst_buffer_copy (input));

  GST_BUFFER_FLAG_SET (input, GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD);
  gst_buffer_add_video_region_of_interest_meta (input, "face", 8, 20, 16, 24);
  g_autoptr (GstBuffer) actual = rig_convert (fields, gst_buffer_ref (input));
  const GstVideoRegionOfInterestMeta *face = gst_buffer_get_video_region_of_interest_meta (actual);
  const GstVideoInfo out = rig_get_output_info (fields);

  fail_unless (out.height == 24 && out.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE);
  fail_unless (buffers_are_equal (expected, actual) && GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (actual));
  fail_unless (face->x == 4 && face->y == 10 && face->w == 8 && face->h == 12);
}
GST_END_TEST;

/* Each row of the frame holds its number. */
GST_START_TEST (single_fields_are_cropped_and_flipped_in_the_rows_of_their_frame)
{
  static const struct {
    const gchar *properties;
    int rows, first, step; /* the output's rows, as numbers of the input's */
  } cases[] = {
    { "video-direction=vert", 24, 23, -1 },
    { "crop-top=4 crop-bottom=2", 18, 4, 1 },
    { "crop-top=1 crop-bottom=3", 20, 1, 1 },
    { "crop-top=3 crop-bottom=1 video-direction=vert", 20, 22, -1 },
  };

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (cases); i++) {
    const int parity = (int) i % 2;
    g_autoptr (GstHarness) h = process_new (cases[i / 2].properties, FIELDS (GRAY8, 4, 24), NULL);
    GstBuffer *input = flat_buffer_new (48, 0);

    for (gsize row = 0; row < 12; row++)
      gst_buffer_memset (input, 4 * row, (guint8) (2 * row + parity), 4);
    GST_BUFFER_FLAG_SET (
        input, parity ? GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD : GST_VIDEO_BUFFER_FLAG_TOP_FIELD);
    g_autoptr (GstBuffer) output = rig_convert (h, input);

    fail_unless_equals_int (rig_get_output_info (h).height, cases[i / 2].rows);
    for (int y = GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (output); y < cases[i / 2].rows; y += 2) {
      guint8 value = 0;

      gst_buffer_extract (output, (gsize) y / 2 * 4, &value, 1);
      fail_unless_equals_int (value, cases[i / 2].first + y * cases[i / 2].step);
    }
  }
}
GST_END_TEST;

/* What @line makes of a top field of flat grey, which comes before others. */
static GstBuffer *
convert_field (const gchar *line)
{
  g_autoptr (GstHarness) h = rig_new (line, FIELDS (I420, 64, 48), NULL);

  for (guint i = 0; i < 4; i++) {
    GstBuffer *field = flat_buffer_new (64 * 24 * 3 / 2, 128);

    GST_BUFFER_PTS (field) = i * GST_SECOND / 60;
    GST_BUFFER_DURATION (field) = GST_SECOND / 60;
    GST_BUFFER_FLAG_SET (
        field, i % 2 ? GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD : GST_VIDEO_BUFFER_FLAG_TOP_FIELD);
    fail_unless (gst_harness_push (h, field) == GST_FLOW_OK, "%s", line);
  }
  return gst_harness_pull (h);
}

GST_START_TEST (single_fields_reach_real_neighbours)
{
  g_autoptr (GstBuffer) whole = convert_field (PROCESS " ! deinterlace method=linear");
  g_autoptr (GstBuffer) tensor = convert_field ("gpuupload ! gputensor dtype=uint8 ! gpudownload");

  fail_unless (gst_buffer_get_size (whole) == 64 * 48 * 3 / 2 && buffer_is_flat (whole, 128));
  fail_unless (gst_buffer_get_size (tensor) == (gsize) 3 * 64 * 48 && buffer_is_flat (tensor, 130));
}
GST_END_TEST;

GST_START_TEST (single_fields_are_recorded_and_replayed)
{
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "fields.raw", NULL);
  g_autofree gchar *line =
      g_strconcat ("gpuupload ! gpufilesink async=false location=", path, NULL);
  g_autoptr (GstBuffer) field = noise_buffer_new (32 * 12 * 3 / 2, 1);
  GstHarness *recorder = gst_harness_new_parse (line);

  GST_BUFFER_FLAG_SET (field, GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD);
  gst_harness_set_src_caps_str (recorder, FIELDS (NV12, 32, 24));
  fail_unless_equals_int (gst_harness_push (recorder, gst_buffer_ref (field)), GST_FLOW_OK);
  gst_harness_teardown (recorder);

  g_autoptr (Pipeline) player =
      pipeline_new ("gpufilesrc location=%s ! gpudownload ! appsink name=sink", path);
  gst_element_set_state (player, GST_STATE_PAUSED);
  g_autoptr (GstSample) sample = gst_app_sink_pull_preroll (child (player, "sink"));
  g_autoptr (GstCaps) caps = gst_caps_from_string (FIELDS (NV12, 32, 24));

  fail_unless (sample && gst_caps_is_equal (gst_sample_get_caps (sample), caps));
  fail_unless (buffers_are_equal (field, gst_sample_get_buffer (sample)) &&
      GST_VIDEO_BUFFER_IS_BOTTOM_FIELD (gst_sample_get_buffer (sample)));
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_field_order_follows_the_rows);
  tcase_add_test (tests, interlaced_rows_only_move);
  tcase_add_test (tests, a_chroma_row_without_pixels_is_not_read);
  tcase_add_test (tests, a_field_order_that_cannot_be_had_is_an_error);
  tcase_add_test (tests, single_fields_are_carried);
  tcase_add_test (tests, single_fields_are_converted_and_scaled_as_pictures);
  tcase_add_test (tests, single_fields_are_cropped_and_flipped_in_the_rows_of_their_frame);
  tcase_add_test (tests, single_fields_reach_real_neighbours);
  tcase_add_test (tests, single_fields_are_recorded_and_replayed);
}
