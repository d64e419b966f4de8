/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tests invert and lighten with GstHarness, on the device that GST_GPU_DEVICE names.
 *
 *   cc -o check check.c $(pkg-config --cflags --libs gstreamer-check-1.0)
 *   GST_PLUGIN_PATH=. ./check */
#include <gst/check/gstharness.h>

#define SIZE(width) ",format=BGRx,framerate=25/1,height=2,width=" #width
#define ON_GPU(width) "video/x-raw(memory:GPUMemory)" SIZE (width)
#define ON_HOST(width) "video/x-raw" SIZE (width)

/* The harness takes the buffer from the element's pool, so it is on the device. */
static void
push (GstHarness *h, gsize width, guint8 value, guint number)
{
  GstBuffer *buffer = gst_harness_create_buffer (h, 8 * width);

  gst_buffer_memset (buffer, 0, value, 8 * width);
  GST_BUFFER_PTS (buffer) = number * GST_SECOND / 25;
  g_assert_cmpint (gst_harness_push (h, buffer), ==, GST_FLOW_OK);
}

/* Mapping a frame waits for its kernel, and brings it to the host. */
static void
expect (GstHarness *h, gsize width, guint8 value, guint number)
{
  g_autoptr (GstBuffer) buffer = gst_harness_pull (h);
  GstMapInfo map;

  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  g_assert_cmpuint (map.size, ==, 8 * width);
  for (gsize i = 0; i < map.size; i++)
    g_assert_cmpuint (map.data[i], ==, value);
  gst_buffer_unmap (buffer, &map);
  g_assert_cmpuint (GST_BUFFER_PTS (buffer), ==, number * GST_SECOND / 25);
}

static void
flush (GstHarness *h)
{
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  g_assert_true (gst_harness_push_event (h, gst_event_new_flush_start ()));
  g_assert_true (gst_harness_push_event (h, gst_event_new_flush_stop (TRUE)));
  g_assert_true (gst_harness_push_event (h, gst_event_new_segment (&segment)));
}

static void
test_invert (void)
{
  GstHarness *h = gst_harness_new ("invert");

  gst_harness_set_src_caps_str (h, ON_GPU (300));
  push (h, 300, 55, 0);
  expect (h, 300, 200, 0);
  gst_harness_teardown (h);
}

static void
test_invert_through_flushes_and_new_caps (void)
{
  GstHarness *h = gst_harness_new_parse ("gpuupload ! invert ! gpudownload");

  for (guint8 round = 0; round < 20; round++) {
    const gsize width = round % 2 ? 7 : 4000;

    gst_harness_set_src_caps_str (h, round % 2 ? ON_HOST (7) : ON_HOST (4000));
    for (guint i = 0; i < 8; i++)
      push (h, width, round + i, i);
    for (guint i = 0; i < 4; i++)
      expect (h, width, 255 - round - i, i);
    flush (h);
    while (gst_harness_buffers_in_queue (h) > 0)
      gst_buffer_unref (gst_harness_pull (h));
  }
  gst_harness_teardown (h);
}

static void
test_lighten (void)
{
  GstHarness *a = gst_harness_new_with_padnames ("lighten", "sink_0", "src");
  GstHarness *b = gst_harness_new_with_element (a->element, "sink_1", NULL);

  for (gsize width = 300; width > 0; width = width == 300 ? 5 : 0) {
    gst_harness_set_src_caps_str (a, width == 5 ? ON_GPU (5) : ON_GPU (300));
    gst_harness_set_src_caps_str (b, width == 5 ? ON_GPU (5) : ON_GPU (300));
    for (guint i = 0; i < 3; i++) {
      push (a, width, 100, i);
      push (b, width, 60 * i, i);
      expect (a, width, i == 2 ? 120 : 100, i);
    }
    flush (a);
    flush (b);
  }
  gst_harness_teardown (b);
  gst_harness_teardown (a);
}

int
main (int argc, char **argv)
{
  /* Scanning for plugins may warn of others than these, which a test would take for a failure. */
  gst_init (&argc, &argv);
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/invert/negative", test_invert);
  g_test_add_func ("/invert/flushes-and-new-caps", test_invert_through_flushes_and_new_caps);
  g_test_add_func ("/lighten/brighter", test_lighten);
  return g_test_run ();
}
