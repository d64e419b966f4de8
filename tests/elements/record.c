/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpufilesink, and round trips on both paths. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "support/recording.h"

#define ODD VIDEO (I420, 321, 241)
#define EVEN VIDEO (NV12, 100, 90)
#define EVEN_SIZE 13500
#define TINY VIDEO (GRAY8, 4, 3)

static const gchar *const ways[] = { "io=posix", "io=cufile" };

static void
assert_file_holds (const gchar *path, const gchar *caps, guint count)
{
  const gsize size = info_of (caps).size;
  g_autofree gchar *contents = NULL;
  gsize length;

  fail_unless (g_file_get_contents (path, &contents, &length, NULL));
  fail_unless_equals_uint64 (length, count * size);
  for (guint n = 0; n < count; n++) {
    g_autoptr (GstBuffer) frame = frame_new (caps, n);

    fail_unless (gst_buffer_memcmp (frame, 0, contents + n * size, size) == 0, "frame %u", n);
  }
}

GST_START_TEST (round_trips_are_exact_and_the_file_is_filesinks)
{
  static const gchar *const caps[] = { ODD, EVEN, TINY, VIDEO (RGBA, 64, 32),
    VIDEO (P010_10LE, 640, 360) };

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (caps); i++) {
    g_autoptr (Recording) path = recording_new ();

    fake_cufile.most_bytes = i % 4 == 1 ? 4096 : 0;
    record (path, ways[i % 2], caps[i / 2], 19);
    assert_file_holds (path, caps[i / 2], 19);
    for (int way = 0; way < 2; way++) {
      g_autoptr (Pipeline) pipeline = replay (path, ways[way]);

      expect_frames (pipeline, caps[i / 2], 0, 19);
      assert_reports (pipeline, "");
    }
    fail_unless (
        fake_cufile.n_handles == 0 && fake_cufile.n_buffers == 0 && fake_cufile.n_unaligned == 0);
    fail_unless (cufile_is_real () || fake_cufile.n_calls >= 19);
  }
}
GST_END_TEST;

GST_START_TEST (caps_times_and_flags_come_back)
{
  const gchar *const caps[] = { TINY, ODD, ODD, EVEN, TINY, ODD,
    VIDEO (I420, 8, 6) ",interlace-mode=interleaved", NULL };

  for (int i = 0; i < 4; i++) {
    g_autoptr (Recording) path = recording_new ();
    g_autofree gchar *properties =
        g_strconcat (ways[i % 2], i / 2 ? " packing=tight alignment=1000" : "", NULL);
    gboolean ended;

    pipeline_free (record_all (path, properties, caps, &ended));
    fail_unless (ended);

    g_autoptr (Pipeline) pipeline = replay (path, ways[i % 2]);
    for (guint n = 0; caps[n]; n++) {
      g_autoptr (GstBuffer) frame = expect_frame (pipeline, caps[n], n);

      fail_unless_equals_uint64 (GST_BUFFER_PTS (frame), TIME_OF (n));
      fail_unless_equals_uint64 (GST_BUFFER_DURATION (frame), GST_SECOND / 10);
      fail_unless_equals_int (
          GST_BUFFER_FLAG_IS_SET (frame, GST_VIDEO_BUFFER_FLAG_TFF), n % 3 == 2);
    }
    /* The last frame, 72 bytes, starts on the next multiple. */
    fail_unless (i < 2 || size_of_file (path) % 1000 == 72);
  }
}
GST_END_TEST;

static void
check_active (const gchar *properties, const gchar *expected)
{
  g_autofree gchar *path = g_strconcat (g_get_user_cache_dir (), "/active.raw", NULL);
  g_auto (GValue) active = G_VALUE_INIT;
  gboolean ended;
  g_autoptr (Pipeline) pipeline = record_all (
      path, properties, (const gchar *[]){ ODD, ODD, ODD, ODD, ODD, ODD, ODD, NULL }, &ended);

  g_object_get_property (child (pipeline, "file"), "active-io", &active);
  g_autofree gchar *name = gst_value_serialize (&active);
  fail_unless_equals_string (name, expected);
  fail_unless (ended);
  assert_file_holds (path, ODD, 7);
}

GST_START_TEST (the_direct_path_is_claimed_only_on_evidence)
{
  g_autoptr (Recording) probe = recording_new ();

  check_active ("", "posix");
  check_active ("io=cufile", "cufile-compat");

  fake_cufile.has_driver = fake_cufile.allows_compat = TRUE;
  check_active ("io=cufile", "cufile-compat");
  check_active ("io=posix", "posix");

  /* Where this folder has O_DIRECT. */
  fake_cufile.allows_compat = FALSE;
  fake_cufile.buffer_error = 5036;
  const int fd = open (probe, O_CREAT | O_RDWR | O_DIRECT, 0600);
  check_active ("", fd >= 0 ? "cufile-direct" : "posix");
  close (fd);

  /* The kernel's own peer-to-peer DMA needs no nvidia-fs, but is off by default. */
  g_autoptr (Recording) settings = g_strconcat (probe, ".json", NULL);
  g_setenv ("CUFILE_ENV_PATH_JSON", settings, TRUE);
  fake_cufile.has_driver = FALSE;
  fake_cufile.has_p2pdma = TRUE;
  g_file_set_contents (settings, "{\n// \"use_pci_p2pdma\": true,\n}", -1, NULL);
  check_active ("", "posix");
  g_file_set_contents (settings, "{\n\"properties\": { \"use_pci_p2pdma\" : true }\n}", -1, NULL);
  check_active ("", fd >= 0 ? "cufile-direct" : "posix");

  fake_disk.refuses_direct = TRUE;
  check_active ("", "posix");
  check_active ("io=cufile", "cufile-compat");

  fake_cufile.handle_error = 5027;
  check_active ("", "posix");
  fail_unless_equals_int (fake_cufile.n_handles, 0);
}
GST_END_TEST;

static void
check_failure (const gchar *path, const gchar *properties, const gchar *pattern)
{
  gboolean ended;
  g_autoptr (Pipeline) pipeline = record_all (
      path, properties, (const gchar *[]){ EVEN, EVEN, EVEN, EVEN, EVEN, NULL }, &ended);

  fail_if (ended);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  assert_reports (pipeline, pattern);
}

GST_START_TEST (cufile_errors_are_named)
{
  g_autoptr (Recording) path = recording_new ();

  fake_cufile.io_error = 5011;
  check_failure (path, "io=cufile", "error: cuFile gives error 5011. Cannot write*");
  fake_cufile.io_error = ENOSPC;
  check_failure (path, "io=cufile", "error: Cannot write*No space left*");

  record (path, "io=posix", EVEN, 2);
  fake_cufile.io_error = EIO;
  g_autoptr (Pipeline) pipeline = replay (path, "io=cufile");
  expect_frames (pipeline, EVEN, 0, 0);
  assert_reports (pipeline, "error: Cannot read*Input/output error*");
}
GST_END_TEST;

GST_START_TEST (a_crop_that_splits_pixels_keeps_its_time)
{
  g_autoptr (Recording) path = recording_new ();
  g_autoptr (Pipeline) writing = pipeline_new ("appsrc name=src format=time caps=\"" SPLIT_CROP
                                               "\" ! gpufilesink io=posix location=%s",
      path);
  GstBuffer *frame = split_crop_buffer_new ();

  GST_BUFFER_PTS (frame) = TIME_OF (3);
  GST_BUFFER_FLAG_SET (frame, GST_VIDEO_BUFFER_FLAG_TFF);
  gst_element_set_state (writing, GST_STATE_PAUSED);
  gst_app_src_push_buffer (child (writing, "src"), frame);
  gst_app_src_end_of_stream (child (writing, "src"));
  pipeline_play (writing);
  g_clear_pointer (&writing, pipeline_free);

  g_autoptr (Pipeline) reading = replay (path, "io=posix");
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (child (reading, "sink"));
  fail_unless (sample);
  fail_unless_equals_uint64 (GST_BUFFER_PTS (gst_sample_get_buffer (sample)), TIME_OF (3));
  fail_unless (GST_BUFFER_FLAG_IS_SET (gst_sample_get_buffer (sample), GST_VIDEO_BUFFER_FLAG_TFF));
}
GST_END_TEST;

GST_START_TEST (a_failure_to_start_destroys_nothing)
{
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *fresh = g_strconcat (path, ".index.new", NULL);
  gboolean ended;

  fake_cufile.handle_error = 5027;
  check_failure (path, "io=cufile", "error: Cannot use io=cufile*5027*");
  fail_unless_equals_int64 (size_of_file (path), -1);

  record (path, "io=posix", TINY, 3);
  check_failure (path, "io=cufile", "error: *5027*");
  pipeline_free (record_all (path, "", (const gchar *[]){ NULL }, &ended));
  fail_unless_equals_int (g_mkdir_with_parents (fresh, 0700), 0);
  check_failure (path, "io=posix", "error: Cannot write*.index*");
  check_failure ("/no/such/folder.raw", "", "error: Cannot open*No such file*");
  check_failure ("/dev/null", "", "error: *regular file*");

  g_autoptr (Pipeline) pipeline = replay (path, "");
  expect_frames (pipeline, TINY, 0, 3);
}
GST_END_TEST;

GST_START_TEST (a_link_to_a_new_file_stays)
{
  g_autoptr (Recording) target = recording_new ();
  g_autoptr (Recording) link = recording_new ();
  gboolean ended;

  fail_unless_equals_int (symlink (target, link), 0);
  fake_cufile.handle_error = 5027;
  pipeline_free (record_all (link, "io=cufile", (const gchar *[]){ TINY, NULL }, &ended));
  fail_unless (g_file_test (link, G_FILE_TEST_IS_SYMLINK));
  record (link, "io=posix", TINY, 3);
  assert_file_holds (target, TINY, 3);
}
GST_END_TEST;

GST_START_TEST (a_full_disk_keeps_what_was_written)
{
  for (int way = 0; way < 2; way++) {
    g_autoptr (Recording) path = recording_new ();

    fake_disk.capacity = 3 * EVEN_SIZE + 5000;
    check_failure (path, ways[way], "error: Cannot write*No space left*");
    assert_file_holds (path, EVEN, 3);

    g_autoptr (Pipeline) pipeline = replay (path, ways[way]);
    expect_frames (pipeline, EVEN, 0, 3);
    assert_reports (pipeline, "");
  }
}
GST_END_TEST;

GST_START_TEST (ready_is_enough_to_start_another_file)
{
  g_autoptr (Recording) one = recording_new ();
  g_autoptr (Recording) two = recording_new ();
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=2 ! " TINY
                    " ! gpuupload ! gpufilesink name=file io=posix location=%s",
          one);

  pipeline_play (pipeline);
  gst_element_set_state (pipeline, GST_STATE_READY);
  g_object_set (child (pipeline, "file"), "location", two, NULL);
  pipeline_play (pipeline);
  fail_unless (size_of_file (one) == 24 && size_of_file (two) == 24);
}
GST_END_TEST;

GST_START_TEST (eos_waits_for_the_sync)
{
  g_autoptr (Recording) path = recording_new ();
  gboolean ended;
  GstElement *pipeline = record_all (path, "io=posix", (const gchar *[]){ TINY, NULL }, &ended);

  fail_unless (ended && g_atomic_int_get (&fake_disk.n_syncs) >= 2);
  pipeline_free (pipeline);
  fake_disk.fails_sync = TRUE;
  check_failure (path, "io=posix", "error: Cannot write*Input/output error*");
}
GST_END_TEST;

GST_START_TEST (direct_writes_share_no_large_page_with_buffered_ones)
{
  g_autoptr (Recording) path = recording_new ();

  fake_cufile.alignment = fake_disk.page_size = 65536;
  record (path, "io=cufile", VIDEO (I420, 481, 321), 5);
  assert_file_holds (path, VIDEO (I420, 481, 321), 5);
  fail_unless (fake_cufile.n_calls >= 5);
  fail_unless_equals_int (fake_cufile.n_unaligned, 0);
}
GST_END_TEST;

GST_START_TEST (a_file_in_use_is_not_replaced)
{
  static const gchar *const lines[] = {
    "gpufilesrc io=posix location=PATH ! gpuprocess blur=1 ! gpufilesink io=posix location=PATH",
    "gpufilesrc io=posix location=LINK ! gpufilesink io=posix location=PATH",
    ("filesrc location=LINK ! rawvideoparse format=gray8 width=4 height=3 ! gpuupload ! "
     "gpufilesink io=posix location=PATH"),
    ("videotestsrc num-buffers=3 ! gpuupload ! tee name=t ! queue ! gpufilesink io=posix "
     "location=PATH t. ! queue ! gpufilesink io=posix location=LINK"),
  };
  g_autoptr (Recording) path = recording_new ();
  g_autoptr (Recording) other_name = recording_new ();

  record (path, "io=posix", TINY, 40);
  fail_unless_equals_int (symlink (path, other_name), 0);
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);
  g_autofree gchar *other_index = g_strconcat (other_name, ".index", NULL);
  fail_unless_equals_int (symlink (index, other_index), 0);

  for (gsize i = 0; i < G_N_ELEMENTS (lines); i++) {
    g_autoptr (GString) line = g_string_new (lines[i]);

    g_string_replace (line, "PATH", path, 0);
    g_string_replace (line, "LINK", other_name, 0);
    g_autoptr (Pipeline) pipeline = pipeline_new ("%s", line->str);
    fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
    gst_element_set_state (pipeline, GST_STATE_NULL);
    assert_reports (pipeline, "error: Cannot record to *: it is in use. *");
    assert_file_holds (path, TINY, 40);
  }

  /* Another pipeline's reader counts too, but only until it stops. */
  g_autoptr (Pipeline) reading = replay (path, "io=posix");
  check_failure (path, "io=posix", "error: *in use. A gpufilesrc is reading it*");
  expect_frames (reading, TINY, 0, 40);
  gst_element_set_state (reading, GST_STATE_READY);
  record (path, "io=posix", EVEN, 2);
}
GST_END_TEST;

GST_START_TEST (a_recording_plays_while_it_grows)
{
  g_autoptr (Recording) path = recording_new ();
  g_autoptr (Pipeline) writing = pipeline_new ("appsrc name=src format=time caps=" TINY
                                               " ! gpuupload ! gpufilesink io=posix location=%s",
      path);
  g_autoptr (GstQuery) drain = gst_query_new_drain ();

  gst_element_set_state (writing, GST_STATE_PLAYING);
  gst_app_src_push_buffer (child (writing, "src"), frame_new (TINY, 0));
  wait_until (size_of_file (path) == 12);
  gst_pad_peer_query (GST_BASE_SRC_PAD (child (writing, "src")), drain);

  g_autoptr (Pipeline) reading = replay (path, "io=posix");
  expect_frames (reading, TINY, 0, 1);
  gst_app_src_push_buffer (child (writing, "src"), frame_new (TINY, 1));
  gst_app_src_end_of_stream (child (writing, "src"));
  pipeline_play (writing);
  assert_file_holds (path, TINY, 2);
}
GST_END_TEST;

GST_START_TEST (a_name_that_promises_a_format_gets_a_warning)
{
  static const gchar *const cases[][2] = {
    { "take.y4m", "warning: *take.y4m will hold raw frames*gpudownload ! y4menc ! filesink*" },
    { "TAKE.MP4", "warning: *mp4mux*" },
    { "take.npy", "warning: *Name it .raw*" },
    { "take.mp4.yuv", "" },
  };
  g_autoptr (Recording) folder = recording_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Recording) path = g_strconcat (folder, cases[i][0], NULL);
    gboolean ended;
    g_autoptr (Pipeline) pipeline =
        record_all (path, "io=posix", (const gchar *[]){ TINY, NULL }, &ended);

    assert_reports (pipeline, cases[i][1]);
    assert_file_holds (path, TINY, 1);
  }
}
GST_END_TEST;

GST_START_TEST (caps_are_replayed_or_refused_when_recording)
{
  g_autoptr (Recording) path = recording_new ();
  g_autofree gchar *note = g_strnfill (100000, 'n');
  g_autofree gchar *long_caps = g_strconcat (TINY ",note=\"a\\\nb", note, "\"", NULL);
  g_autoptr (GString) nested = g_string_new (TINY);
  gboolean ended;

  record (path, "io=posix", long_caps, 2);
  for (int i = 0; i < 300; i++)
    g_string_append_printf (nested, ",list%d=<1>", i);
  g_autoptr (Pipeline) refused =
      record_all (path, "io=posix", (const gchar *[]){ nested->str, NULL }, &ended);
  gst_element_set_state (refused, GST_STATE_NULL);
  assert_reports (refused, "error: These caps cannot be recorded*");

  g_autoptr (Pipeline) pipeline = replay (path, "io=posix");
  g_autoptr (GstSample) sample = gst_app_sink_pull_sample (child (pipeline, "sink"));
  g_autoptr (GstCaps) expected = gst_caps_from_string (long_caps);
  fail_unless (sample && gst_caps_is_subset (gst_sample_get_caps (sample), expected));
  expect_frames (pipeline, TINY, 1, 2);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, round_trips_are_exact_and_the_file_is_filesinks);
  tcase_add_test (tests, caps_times_and_flags_come_back);
  tcase_add_test (tests, ready_is_enough_to_start_another_file);
  tcase_add_test (tests, eos_waits_for_the_sync);
  tcase_add_test (tests, a_file_in_use_is_not_replaced);
  tcase_add_test (tests, a_recording_plays_while_it_grows);
  tcase_add_test (tests, a_name_that_promises_a_format_gets_a_warning);
  tcase_add_test (tests, caps_are_replayed_or_refused_when_recording);
  if (cufile_is_real ())
    return;

  tcase_add_test (tests, the_direct_path_is_claimed_only_on_evidence);
  tcase_add_test (tests, cufile_errors_are_named);
  tcase_add_test (tests, a_crop_that_splits_pixels_keeps_its_time);
  tcase_add_test (tests, a_failure_to_start_destroys_nothing);
  tcase_add_test (tests, a_link_to_a_new_file_stays);
  tcase_add_test (tests, a_full_disk_keeps_what_was_written);
  tcase_add_test (tests, direct_writes_share_no_large_page_with_buffered_ones);
}
