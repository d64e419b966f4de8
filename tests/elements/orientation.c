/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The image-orientation tag: who follows it, and that nobody does so twice. */
#include "support/rig.h"

#define TENSOR "gputensor dtype=uint8 channels=gray"
#define AUTO "gpuprocess video-direction=auto"

/* The frame is 4x2, and each pixel is a letter. */
#define FRAME VIDEO (GRAY8, 4, 2)
#define AS_STORED "abcdefgh"
#define TURNED_RIGHT "eafbgchd"
#define UPSIDE_DOWN "hgfedcba"

static GstEvent *
tag_new (GstTagScope scope, const gchar *orientation)
{
  GstTagList *tags = orientation ? gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, orientation, NULL)
                                 : gst_tag_list_new (GST_TAG_TITLE, "none", NULL);

  gst_tag_list_set_scope (tags, scope);
  return gst_event_new_tag (tags);
}

static GstBuffer *
letters_new (void)
{
  return gst_buffer_new_memdup (AS_STORED, 8);
}

/* Takes over @tensor. */
static void
assert_letters (GstBuffer *tensor, const gchar *expected)
{
  gchar letters[9] = "";

  gst_buffer_extract (tensor, 0, letters, 8);
  gst_buffer_unref (tensor);
  fail_unless_equals_string (letters, expected);
}

GST_START_TEST (tensors_are_upright)
{
  static const gchar *const cases[][2] = {
    { "rotate-0", AS_STORED },
    { "rotate-90", TURNED_RIGHT },
    { "rotate-180", UPSIDE_DOWN },
    { "rotate-270", "dhcgbfae" },
    { "flip-rotate-0", "dcbahgfe" },
    { "flip-rotate-90", "hdgcfbea" },
    { "flip-rotate-180", "efghabcd" },
    { "flip-rotate-270", "aebfcgdh" },
  };
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! " TENSOR " ! gpudownload", FRAME, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    gst_harness_push_event (h, tag_new (GST_TAG_SCOPE_STREAM, cases[i][0]));
    assert_letters (rig_convert (h, letters_new ()), cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (results_lead_to_the_upright_frame)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gputensor width=8 height=8 fit=letterbox", VIDEO (GRAY8, 32, 16), NULL);
  GstBuffer *input = flat_buffer_new (512, 0);

  gst_buffer_add_video_region_of_interest_meta (input, "face", 4, 1, 10, 3);
  gst_harness_push_event (h, tag_new (GST_TAG_SCOPE_STREAM, "rotate-90"));
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  const GstGpuTensorMeta *meta = gst_gpu_buffer_get_tensor_meta (output);
  const GstVideoRegionOfInterestMeta *face = gst_buffer_get_video_region_of_interest_meta (output);

  fail_unless (meta->width == 16 && meta->height == 32 && meta->scale_x == 4 && meta->scale_y == 4);
  fail_unless (meta->offset_x == -8 && meta->offset_y == 0);
  fail_unless (face->x == 12 && face->y == 4 && face->w == 3 && face->h == 10);
}
GST_END_TEST;

GST_START_TEST (no_picture_is_turned_twice)
{
  static const gchar *const cases[][2] = {
    { "gpuupload ! gpuprocess ! " TENSOR, TURNED_RIGHT },
    { "gpuupload ! " AUTO " ! " TENSOR, TURNED_RIGHT },
    { "gpuupload ! " AUTO " ! " AUTO " ! " TENSOR, TURNED_RIGHT },
    { "gpuupload ! gpuprocess video-direction=90r ! " TENSOR, TURNED_RIGHT },
    { "videoflip video-direction=auto ! gpuupload ! " TENSOR, TURNED_RIGHT },
    { "videoflip method=automatic ! queue ! gpuupload ! " TENSOR, TURNED_RIGHT },
    { "videoflip method=clockwise ! gpuupload ! " TENSOR, TURNED_RIGHT },
    { "videoflip ! gpuupload ! " TENSOR, TURNED_RIGHT },
    { "gpuupload ! " TENSOR " video-direction=identity", AS_STORED },
    { "gpuupload ! " TENSOR " video-direction=180", UPSIDE_DOWN },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line = g_strconcat (cases[i][0], " ! gpudownload", NULL);
    g_autoptr (GstHarness) h = rig_new (line, FRAME, NULL);

    gst_harness_push_event (h, tag_new (GST_TAG_SCOPE_STREAM, "rotate-90"));
    assert_letters (rig_convert (h, letters_new ()), cases[i][1]);
  }
}
GST_END_TEST;

GST_START_TEST (the_tag_of_the_stream_overrides_the_global_one)
{
  static const gchar *const lines[] = { "gpuupload ! " TENSOR " ! gpudownload",
    "gpuupload ! " AUTO " ! " TENSOR " ! gpudownload" };
  static const struct {
    GstTagScope scope;
    const gchar *tag, *expected;
  } steps[] = {
    { GST_TAG_SCOPE_GLOBAL, "rotate-180", UPSIDE_DOWN },
    { GST_TAG_SCOPE_STREAM, NULL, UPSIDE_DOWN },
    { GST_TAG_SCOPE_STREAM, "rotate-90", TURNED_RIGHT },
    { GST_TAG_SCOPE_GLOBAL, "rotate-180", TURNED_RIGHT },
    { GST_TAG_SCOPE_STREAM, NULL, UPSIDE_DOWN },
    { GST_TAG_SCOPE_GLOBAL, NULL, AS_STORED },
    { GST_TAG_SCOPE_STREAM, "rotate-90", TURNED_RIGHT },
  };

  for (gsize line = 0; line < G_N_ELEMENTS (lines); line++) {
    g_autoptr (GstHarness) h = rig_new (lines[line], FRAME, NULL);

    for (gsize i = 0; i < G_N_ELEMENTS (steps); i++) {
      gst_harness_push_event (h, tag_new (steps[i].scope, steps[i].tag));
      assert_letters (rig_convert (h, letters_new ()), steps[i].expected);
    }
    gst_harness_push_event (h, gst_event_new_stream_start ("another"));
    assert_letters (rig_convert (h, letters_new ()), AS_STORED);
  }
}
GST_END_TEST;

/* Records a frame after each of @tags, through @before. */
static void
record (const gchar *before, const gchar *path, const gchar *const *tags)
{
  g_autofree gchar *line =
      g_strdup_printf ("%s ! gpufilesink async=false location=%s", before, path);
  g_autoptr (GstHarness) h = gst_harness_new_parse (line);

  gst_harness_set_src_caps_str (h, FRAME);
  for (guint i = 0; tags[i]; i++) {
    GstBuffer *frame = letters_new ();

    GST_BUFFER_PTS (frame) = i * GST_SECOND;
    GST_BUFFER_DURATION (frame) = GST_SECOND;
    gst_harness_push_event (h, tag_new (GST_TAG_SCOPE_STREAM, tags[i]));
    fail_unless_equals_int (gst_harness_push (h, frame), GST_FLOW_OK);
  }
}

GST_START_TEST (a_recording_keeps_the_turn_that_is_left_to_make)
{
  static const gchar *const before[] = { "gpuupload", "gpuupload ! gpuprocess video-direction=auto",
    "videoflip video-direction=auto ! gpuupload" };
  static const gchar *const tags[] = { "rotate-90", "rotate-0", "rotate-180", NULL };
  static const gchar *const expected[] = { TURNED_RIGHT, AS_STORED, UPSIDE_DOWN };
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "take.raw", NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (before); i++) {
    record (before[i], path, tags);
    g_autoptr (Pipeline) player = pipeline_new (
        "gpufilesrc location=%s ! " TENSOR " ! gpudownload ! appsink name=sink", path);

    gst_element_set_state (player, GST_STATE_PAUSED);
    for (gint64 n = 0; n < 6; n++) {
      const gint64 frame = n * 2 % 3;

      gst_element_get_state (player, NULL, NULL, 20 * GST_SECOND);
      fail_unless (n == 0 ||
          gst_element_seek_simple (
              player, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, frame * GST_SECOND));
      g_autoptr (GstSample) sample = gst_app_sink_pull_preroll (child (player, "sink"));
      assert_letters (gst_buffer_ref (gst_sample_get_buffer (sample)), expected[frame]);
    }
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, tensors_are_upright);
  tcase_add_test (tests, results_lead_to_the_upright_frame);
  tcase_add_test (tests, no_picture_is_turned_twice);
  tcase_add_test (tests, the_tag_of_the_stream_overrides_the_global_one);
  tcase_add_test (tests, a_recording_keeps_the_turn_that_is_left_to_make);
}
