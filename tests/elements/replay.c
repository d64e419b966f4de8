/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpufilesrc: seeking, raw files, Y4M, and files that are damaged.
 *
 * FIXTURES names the folder of recordings that earlier releases made. */
#include <stdio.h>
#include <unistd.h>

#include "support/recording.h"

#define SMALL VIDEO (GRAY8, 8, 4)
#define SIZE 32
#define ODD VIDEO (I420, 5, 3)

static void
seek (GstElement *pipeline, GstFormat format, GstSeekFlags flags, gint64 start, gint64 stop)
{
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  fail_unless (gst_element_seek (pipeline, 1, format, GST_SEEK_FLAG_FLUSH | flags,
      GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET, stop));
}

GST_START_TEST (it_seeks_to_the_exact_frame)
{
  g_autoptr (Recording) path = recording_new ();
  gint64 value;

  record (path, "", SMALL, 40);
  g_autoptr (Pipeline) pipeline = replay (path, "io=posix");
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  fail_unless (
      gst_element_query_duration (pipeline, GST_FORMAT_TIME, &value) && value == TIME_OF (40));
  fail_unless (gst_element_query_duration (pipeline, GST_FORMAT_DEFAULT, &value) && value == 40);

  /* Not held over a seek, where the appsink of 1.22 would write to it. */
  GstSample *opening = gst_app_sink_pull_sample (child (pipeline, "sink"));
  fail_unless_equals_uint64 (
      gst_segment_to_running_time (gst_sample_get_segment (opening), GST_FORMAT_TIME, TIME_OF (0)),
      0);
  gst_sample_unref (opening);

  for (guint i = 0; i < 100; i++) {
    const guint n = i * 17 % 40;

    seek (pipeline, GST_FORMAT_TIME, 0, TIME_OF (n) + i % 3 * (GST_SECOND / 20 - 1), -1);
    gst_buffer_unref (expect_frame (pipeline, SMALL, n));
  }
  seek (pipeline, GST_FORMAT_DEFAULT, 0, 7, 11);
  expect_frames (pipeline, SMALL, 7, 11);
  seek (pipeline, GST_FORMAT_TIME, 0, 0, TIME_OF (2) + 1);
  expect_frames (pipeline, SMALL, 0, 3);
  seek (pipeline, GST_FORMAT_TIME, 0, TIME_OF (50), -1);
  expect_frames (pipeline, SMALL, 0, 0);

  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  seek (pipeline, GST_FORMAT_TIME, 0, TIME_OF (9), -1);
  gst_element_get_state (pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
  fail_unless (
      gst_element_query_position (pipeline, GST_FORMAT_TIME, &value) && value == TIME_OF (9));
}
GST_END_TEST;

GST_START_TEST (segment_seeks_loop)
{
  g_autoptr (Recording) path = recording_new ();

  record (path, "", SMALL, 10);
  g_autoptr (Pipeline) pipeline = replay (path, "");
  seek (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_SEGMENT, TIME_OF (3), TIME_OF (5));
  gst_buffer_unref (expect_frame (pipeline, SMALL, 3));
  gst_buffer_unref (expect_frame (pipeline, SMALL, 4));
  fail_if (gst_app_sink_try_pull_sample (child (pipeline, "sink"), 100 * GST_MSECOND));
  fail_if (gst_app_sink_is_eos (child (pipeline, "sink")));

  fail_unless (gst_element_seek (pipeline, 1, GST_FORMAT_TIME, 0, GST_SEEK_TYPE_SET, TIME_OF (1),
      GST_SEEK_TYPE_SET, TIME_OF (4)));
  expect_frames (pipeline, SMALL, 1, 4);
}
GST_END_TEST;

GST_START_TEST (frames_beyond_4_gib)
{
  g_autoptr (Recording) path = recording_new ();

  record (path, "io=posix alignment=2000000000", SMALL, 4);
  fail_unless_equals_int64 (size_of_file (path), 6000000000 + SIZE);
  g_autoptr (Pipeline) indexed = replay (path, "io=posix");
  expect_frames (indexed, SMALL, 0, 4);
  g_autoptr (Pipeline) raw = replay (path, "io=cufile alignment=2000000000 caps=" SMALL);
  expect_frames (raw, SMALL, 0, 4);
}
GST_END_TEST;

GST_START_TEST (a_truncated_last_frame_gives_the_rest)
{
  g_autoptr (Recording) path = recording_new ();

  record (path, "", SMALL, 4);
  fail_unless_equals_int (truncate (path, 4 * SIZE - 1), 0);
  for (int raw = 0; raw < 2; raw++) {
    g_autoptr (Pipeline) pipeline = replay (path, raw ? "caps=" SMALL : "");

    expect_frames (pipeline, SMALL, 0, 3);
    assert_reports (pipeline, "warning: The last frame is incomplete*");
  }
}
GST_END_TEST;

#define HEAD "gst-gpu-index 1\ncaps " SMALL "\n"
#define TAKE HEAD "layout 32 0 8 4\n"

GST_START_TEST (a_bad_index_points_to_caps)
{
  g_autofree gchar *brackets = g_strnfill (65000, '<');
  g_autofree gchar *nested = g_strdup_printf ("gst-gpu-index 1\ncaps " SMALL ",a=%s\n", brackets);
  const gchar *const cases[][2] = {
    { "", "empty" },
    { "<html>\n", "not a header" },
    { "gst-gpu-index 3\n", "version 3" },
    { "gst-gpu-index 1\nframe 0 0 1 0\n", "line 2" },
    { "gst-gpu-index 1\ncaps video/x-raw,format=GRAY8,width=99999,height=1\n", "line 2" },
    { "gst-gpu-index 1\ncaps 7,format=GRAY8,width=8,height=4\n", "line 2" },
    { "gst-gpu-index 1\ncaps " SMALL ";more\n", "line 2" },
    { nested, "line 2" },
    { HEAD "layout 31 0 8 4\n", "line 3" },
    { HEAD "layout 32 0 7 4\n", "line 3" },
    { HEAD "layout 32 0 8 3\n", "line 3" },
    { HEAD "layout 32 - 8 4\n", "line 3" },
    { TAKE "frame 0 0 1\n", "line 4" },
    { TAKE "frame 0 1E+09 1 0\n", "line 4, \"frame 0 1E+09 1 0\"*plain digits" },
    { TAKE "<<<<<<< HEAD\n", "line 4*does not start with" },
    { TAKE "frame -5 0 1 0\n", "line 4" },
    { TAKE "frame 65 0 1 0\n", "outside" },
    { TAKE "frame - 0 1 0\n", "outside" },
    { TAKE "frame 40 0 1 0\nframe 0 1 1 0\n", "outside" },
  };
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);

  record (path, "", SMALL, 2);
  for (gsize i = 0; i <= G_N_ELEMENTS (cases); i++) {
    const gboolean has_none = i == G_N_ELEMENTS (cases);
    g_autofree gchar *pattern =
        g_strdup_printf ("error: Cannot play*%s*caps=*", has_none ? "no index" : cases[i][1]);

    fail_unless (
        has_none ? unlink (index) == 0 : g_file_set_contents (index, cases[i][0], -1, NULL));
    g_autoptr (Pipeline) refused = replay (path, "");
    assert_reports (refused, pattern);
    g_autoptr (Pipeline) recovered = replay (path, "caps=" SMALL);
    expect_frames (recovered, SMALL, 0, 2);
  }

  fail_unless (g_file_set_contents (index, "\xff\xfeg\0s\0t\0", 8, NULL));
  g_autoptr (Pipeline) wide = replay (path, "");
  assert_reports (wide, "error: Cannot play*UTF-16*");

  fail_unless (g_file_set_contents (index, TAKE "frame 0 0 1 0\nframe 3", -1, NULL));
  g_autoptr (Pipeline) torn = replay (path, "");
  expect_frames (torn, SMALL, 0, 1);
  assert_reports (torn, "warning: The last line*");
}
GST_END_TEST;

/* Two frames with GStreamer's padding, as y4menc 1.22 writes them, less @missing bytes. */
static void
write_y4m (const gchar *path, const gchar *header, const gchar *frame_header, gsize missing)
{
  g_autoptr (GString) file = g_string_new (header);

  for (guint n = 0; n < 2; n++) {
    g_autoptr (GstBuffer) frame = frame_new (ODD, n);
    gchar data[64];

    g_string_append (file, frame_header);
    g_string_append_len (file, data, (gssize) gst_buffer_extract (frame, 0, data, sizeof data));
  }
  fail_unless (g_file_set_contents (path, file->str, (gssize) (file->len - missing), NULL));
}

GST_START_TEST (y4m)
{
  g_autoptr (Recording) path = recording_new ();
  g_autoptr (GstCaps) expected =
      gst_caps_from_string ("video/x-raw,framerate=30000/1001,chroma-site=mpeg2,"
                            "pixel-aspect-ratio=4/3,interlace-mode=mixed,colorimetry=1:4:16:4");

  write_y4m (path, "YUV4MPEG2 W5 H3 F30000:1001 Ip A0:0 C420 Xwho=me\n", "FRAME Xa=b\n", 0);
  g_autoptr (Pipeline) plain = replay (path, "");
  gst_buffer_unref (expect_frame (plain, ODD, 0));
  g_autoptr (GstBuffer) second = expect_frame (plain, ODD, 1);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (second), 33366666);

  write_y4m (
      path, "YUV4MPEG2 C420mpeg2 W5 H3 F30000:1001 Im A4:3 XCOLORRANGE=FULL\n", "FRAME Itii\n", 0);
  g_autoptr (Pipeline) tagged = replay (path, "");
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (child (tagged, "sink"));
  fail_unless (gst_caps_is_subset (gst_sample_get_caps (sample), expected), "%s",
      gst_caps_to_string (gst_sample_get_caps (sample)));

  fail_unless (GST_BUFFER_FLAG_IS_SET (gst_sample_get_buffer (sample),
      GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF));

  for (gsize missing = 1; missing < 50; missing += 24) {
    write_y4m (path, "YUV4MPEG2 W5 H3 F1:1\n", "FRAME\n", missing);
    g_autoptr (Pipeline) cut = replay (path, "");
    expect_frames (cut, ODD, 0, 1);
    assert_reports (cut, "warning: The last frame is incomplete*");
  }
}
GST_END_TEST;

GST_START_TEST (bad_y4m)
{
  g_autofree gchar *long_header = g_strdup_printf ("YUV4MPEG2 W5 H3 X%01024d\n", 0);
  const gchar *const cases[][3] = {
    { long_header, "FRAME\n", "*within 1024 bytes*" },
    { "YUV4MPEG2 W5 H3 C410\n", "FRAME\n", "*C410*" },
    { "YUV4MPEG2 W-5 H3\n", "FRAME\n", "*W-5*" },
    { "YUV4MPEG2 W5 H3 F1:0\n", "FRAME\n", "*F1:0*" },
    { "YUV4MPEG2 W5 H3 F\n", "FRAME\n", "*\"F\"*" },
    { "YUV4MPEG2 W5\n", "FRAME\n", "*do not describe*" },
    { "YUV4MPEG2 W50000 H3 XCOLORRANGE=FULL\n", "FRAME\n", "*too large*" },
    { "YUV4MPEG2 W5 H3\n", "FRAMED\n", "*frame 0 does not start*" },
  };
  g_autoptr (Recording) path = recording_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    write_y4m (path, cases[i][0], cases[i][1], 0);
    g_autoptr (Pipeline) pipeline = replay (path, "");
    assert_reports (pipeline, cases[i][2]);
  }
}
GST_END_TEST;

/* Never make this file again: it stands for the recordings that people have. */
GST_START_TEST (a_recording_of_version_1_opens)
{
  g_autofree gchar *path = g_build_filename (g_getenv ("FIXTURES"), "version-1.raw", NULL);
  const gchar *const caps[] = { ODD, ODD, SMALL };
  g_autoptr (Pipeline) pipeline = replay (path, "");

  for (guint n = 0; n < G_N_ELEMENTS (caps); n++) {
    g_autoptr (GstBuffer) frame = expect_frame (pipeline, caps[n], n);

    fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), TIME_OF (n));
    fail_unless_equals_int (GST_BUFFER_FLAG_IS_SET (frame, GST_VIDEO_BUFFER_FLAG_TFF), n == 2);
  }
  expect_frames (pipeline, SMALL, 0, 0);
}
GST_END_TEST;

static gchar *
read_text (const gchar *path)
{
  gchar *text;

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  return text;
}

GST_START_TEST (an_edited_index_reads_like_the_clean_one)
{
  /* Each is a pattern and its replacement. */
  static const gchar *const edits[][2] = {
    { "\\n", "\r\n" },
    { "\\n", "\r" },
    { "\\n", " \t\n\n" },
    { "\\A", "\xef\xbb\xbf" },
    { "\\A", "# The second take\n" },
    { "\\n\\z", "" },
    { "\\n\\z", "\r\n\x1a" },
    { "(?m)^frame (\\d+) ", "  frame\t\\1   " },
    { "(?m)^check .*\\n", "" },
  };
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);

  record (path, "", SMALL, 3);
  g_autofree gchar *clean = read_text (index);
  for (gsize i = 0; i < G_N_ELEMENTS (edits); i++) {
    g_autoptr (GRegex) regex = g_regex_new (edits[i][0], G_REGEX_RAW, 0, NULL);
    g_autofree gchar *edited = g_regex_replace (regex, clean, -1, 0, edits[i][1], 0, NULL);

    fail_unless (!g_str_equal (edited, clean) && g_file_set_contents (index, edited, -1, NULL));
    g_autoptr (Pipeline) pipeline = replay (path, "");
    expect_frames (pipeline, SMALL, 0, 3);
    assert_reports (pipeline, "");
  }
}
GST_END_TEST;

GST_START_TEST (caps_may_have_types_that_only_the_recorder_knew)
{
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);

  record (path, "", SMALL, 3);
  g_autofree gchar *clean = read_text (index);
  g_autoptr (GString) text = g_string_new (clean);
  g_string_replace (text, "video/x-raw,",
      "video/x-raw, multiview-flags=(GstVideoMultiviewFlagsSet)0:ffffffff:/half-aspect, "
      "shutter=(AcmeShutter)global, note=(string)\"\\(Kept\\)\",",
      1);
  fail_unless (g_file_set_contents (index, text->str, -1, NULL));

  g_autofree gchar *line = g_strdup_printf ("gpufilesrc location=%s", path);
  g_autoptr (GstHarness) h = gst_harness_new_parse (line);
  gst_harness_play (h);
  gst_buffer_unref (gst_harness_pull (h));

  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  fail_unless (gst_structure_get_flagset (fields, "multiview-flags", NULL, NULL));
  fail_unless_equals_string (gst_structure_get_string (fields, "shutter"), "global");
  fail_unless_equals_string (gst_structure_get_string (fields, "note"), "(Kept)");
}
GST_END_TEST;

GST_START_TEST (an_index_is_used_only_for_its_own_file)
{
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);
  g_autoptr (Recording) other = recording_new ();

  record (path, "", SMALL, 4);
  record (other, "", VIDEO (RGB, 16, 4), 40);
  fail_unless_equals_int (rename (other, path), 0);
  g_autoptr (Pipeline) replaced = replay (path, "");
  assert_reports (replaced, "error: Cannot play*index is not its own*");

  /* Version 1 has no checks, so only the file's length can raise a doubt. */
  fail_unless (g_file_set_contents (index, TAKE "frame 0 0 1 0\n", -1, NULL));
  g_autoptr (Pipeline) doubted = replay (path, "");
  assert_reports (doubted, "warning: *left over from an earlier file*");

  write_y4m (path, "YUV4MPEG2 W5 H3 F1:1\n", "FRAME\n", 0);
  g_autoptr (Pipeline) described = replay (path, "");
  expect_frames (described, ODD, 0, 2);
}
GST_END_TEST;

GST_START_TEST (y4m_is_never_read_as_plain_frames)
{
  g_autoptr (Recording) path = recording_new ();

  write_y4m (path, "YUV4MPEG2 W5 H3 C410\n", "FRAME\n", 0);
  g_autoptr (Pipeline) unknown = replay (path, "");
  assert_reports (unknown, "error: *which is not understood.");
  g_autoptr (Pipeline) forced = replay (path, "caps=" ODD);
  assert_reports (forced, "error: *It is Y4M*Leave caps unset.");
}
GST_END_TEST;

GST_START_TEST (a_refused_seek_changes_nothing)
{
  g_autoptr (Recording) path = recording_new ();

  record (path, "", SMALL, 40);
  g_autoptr (Pipeline) pipeline = replay (path, "io=posix");
  GstElement *const targets[] = { pipeline, child (pipeline, "file") };

  for (guint n = 0; n < 4; n++) {
    gst_buffer_unref (expect_frame (pipeline, SMALL, n));
    fail_if (gst_element_seek (targets[n % 2], n < 2 ? -1 : 1,
        n < 2 ? GST_FORMAT_TIME : GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0,
        GST_SEEK_TYPE_SET, TIME_OF (20)));
  }
  expect_frames (pipeline, SMALL, 4, 40);
  assert_reports (pipeline, "");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, it_seeks_to_the_exact_frame);
  tcase_add_test (tests, segment_seeks_loop);
  tcase_add_test (tests, frames_beyond_4_gib);
  tcase_add_test (tests, a_truncated_last_frame_gives_the_rest);
  tcase_add_test (tests, a_bad_index_points_to_caps);
  tcase_add_test (tests, y4m);
  tcase_add_test (tests, bad_y4m);
  tcase_add_test (tests, a_recording_of_version_1_opens);
  tcase_add_test (tests, an_edited_index_reads_like_the_clean_one);
  tcase_add_test (tests, caps_may_have_types_that_only_the_recorder_knew);
  tcase_add_test (tests, an_index_is_used_only_for_its_own_file);
  tcase_add_test (tests, y4m_is_never_read_as_plain_frames);
  tcase_add_test (tests, a_refused_seek_changes_nothing);
}
