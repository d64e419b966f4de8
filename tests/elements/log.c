/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What GST_DEBUG tells a user. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "support/rig.h"

#define SOURCE "videotestsrc num-buffers=12 ! " VIDEO (NV12, 32, 16) " ! "
#define TO_RGB " ! video/x-raw,format=RGB ! fakesink"

/* Plays @line, and returns what it wrote to stderr, with each line shortened to "element: text". */
static gchar *
get_log (const gchar *setting, const gchar *line)
{
  g_autofree gchar *path = g_build_filename (g_get_user_cache_dir (), "log", NULL);
  g_autoptr (GRegex) prefix = g_regex_new ("(?m)^.*?<([^:>]+)[^>]*> ", 0, 0, NULL);
  GstElement *pipeline = pipeline_new ("%s", line);
  const int file = g_creat (path, 0600), usual = dup (STDERR_FILENO);
  g_autofree gchar *text = NULL;

  dup2 (file, STDERR_FILENO);
  gst_debug_set_threshold_from_string (setting, TRUE);
  pipeline_play (pipeline);
  pipeline_free (pipeline);
  gst_debug_set_threshold_from_string ("gpu*:0", TRUE);
  dup2 (usual, STDERR_FILENO);
  close (usual);
  close (file);

  fail_unless (g_file_get_contents (path, &text, NULL, NULL));
  return g_regex_replace (prefix, text, -1, 0, "\\1: ", 0, NULL);
}

static void
assert_lines (const gchar *log, guint expected, const gchar *pattern)
{
  g_auto (GStrv) lines = g_strsplit (log, "\n", -1);
  guint count = 0;

  for (gchar **line = lines; *line; line++)
    count += g_pattern_match_simple (pattern, *line);
  fail_unless (count == expected, "%u lines match \"%s\" in %.3000s", count, pattern, log);
}

GST_START_TEST (level_4_gives_each_decision_once)
{
  g_autofree gchar *log = get_log ("gpu*:4", SOURCE MOCK_PROCESS TO_RGB);

  assert_lines (log, 1, "up: Working on " MOCK " *because the device property*");
  assert_lines (log, 1, "up: Frames are copied, not mapped, because *memory of its own.");
  assert_lines (log, 1, "up: Negotiated video/x-raw, *NV12*");
  assert_lines (log, 1, "up: The frame is pooled*");
  assert_lines (log, 1, "process: Working on " MOCK " *because the frames are there.");
  assert_lines (log, 1, "down: Negotiated video/x-raw, *RGB*");
  assert_lines (log, 1, "down: The frame is pooled*");
  assert_lines (log, 0, "*: Frame *");
}
GST_END_TEST;

GST_START_TEST (level_4_says_why_a_faster_way_was_refused)
{
  g_autofree gchar *log =
      get_log ("gpu*:4", SOURCE "identity drop-allocation=true ! " MOCK_PROCESS " ! fakesink");

  assert_lines (log, 1, "up: The frame is staged *because the memory is new*");
  assert_lines (log, 1, "up: The frame is pinned in place *instead of our pinned pool.");
  assert_lines (log, 1, "process: The frame passes through*");

  gst_gpu_cpu_device_fail (mock_device (), GST_GPU_CALL_PIN, 1, G_MAXUINT);
  g_autofree gchar *refused =
      get_log ("gpu*:4", SOURCE "identity drop-allocation=true ! " MOCK_ROUND_TRIP " ! fakesink");
  assert_lines (refused, 1, "up: The frame is staged *the driver refused*");
}
GST_END_TEST;

GST_START_TEST (level_6_follows_each_frame)
{
  g_autofree gchar *log = get_log ("gpu*:6", SOURCE MOCK_PROCESS TO_RGB);

  assert_lines (log, 3, "*: Frame 6 has * bytes and the time 0:00:00.200000000.");
  assert_lines (log, 12, "up: The frame is pooled*");
  assert_lines (log, 12, "process: Frame *");
  assert_lines (log, 12, "down: Pushing frame *");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  gst_debug_set_colored (FALSE);
  tcase_add_test (tests, level_4_gives_each_decision_once);
  tcase_add_test (tests, level_4_says_why_a_faster_way_was_refused);
  tcase_add_test (tests, level_6_follows_each_frame);
}
