/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The child process of startup.c. It links only GStreamer, so it loads nothing that the pipeline
 * does not need.
 *
 * It runs the launch line in its argument, which ends in a fakesink named "sink". After some frames
 * it prints the monotonic time of the first in microseconds, and its resident bytes. It then keeps
 * all its memory until its standard input closes. */
#include <gst/gst.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* By this frame, every pool has reached its size. */
#define N_FRAMES 30
#define TIME_LIMIT 120

static gint64
get_resident_bytes (void)
{
  g_autofree gchar *status = NULL;
  const gchar *field = g_file_get_contents ("/proc/self/status", &status, NULL, NULL)
      ? strstr (status, "VmRSS:")
      : NULL;

  return field ? 1024 * g_ascii_strtoll (field + strlen ("VmRSS:"), NULL, 10) : 0;
}

static void
on_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer unused)
{
  static gint64 first;
  static int count;
  GstMapInfo map;

  /* An element may put the download off until the frame is mapped. */
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ))
    _exit (1);
  gst_buffer_unmap (buffer, &map);

  if (count++ == 0)
    first = g_get_monotonic_time ();
  if (count == N_FRAMES) {
    printf ("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", first, get_resident_bytes ());
    fflush (stdout);
    getchar ();
    _exit (0);
  }
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  if (argc != 2) {
    g_printerr ("Usage: first-frame LAUNCH-LINE\n");
    return 2;
  }
  alarm (TIME_LIMIT);
  gst_init (NULL, NULL);

  GstElement *pipeline = gst_parse_launch_full (argv[1], NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline) {
    g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
    g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

    g_signal_connect (sink, "handoff", G_CALLBACK (on_frame), NULL);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR);
    gst_message_parse_error (message, &error, NULL);
  }
  g_printerr ("%s: %s\n", argv[1], error->message);
  _exit (1);
}
