/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The real v4l2src, on a simulated camera with few buffers. */
#include "support/fake-camera.h"
#include "support/rig.h"

#define N_FRAMES 60

static GstBuffer *
camera_frame_new (guint number)
{
  const guint size = CAMERA_WIDTH * CAMERA_HEIGHT * 2;
  guint8 *bytes = g_malloc (size);

  for (guint at = 0; at < size; at++)
    bytes[at] = camera_byte (number, at);
  return gst_buffer_new_wrapped (bytes, size);
}

static GstVideoInfo
info_at (GstElement *element, const gchar *pad_name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, pad_name);

  return get_pad_info (pad);
}

/* Most frames must cross the link by @way. */
static void
check_mode (const gchar *mode, const gchar *way)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("v4l2src io-mode=%s num-buffers=%d ! " PROCESS
                    " ! video/x-raw,format=BGRx ! appsink name=sink sync=false",
          mode, N_FRAMES);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstSample) sample =
        gst_app_sink_try_pull_sample (child (pipeline, "sink"), 60 * GST_SECOND);
    fail_unless (sample, "%s stalled at frame %u", mode, i);

    const GstVideoInfo in = info_at (child (pipeline, "up"), "sink");
    const GstVideoInfo out = info_at (child (pipeline, "down"), "src");
    g_autoptr (GstBuffer) sent = camera_frame_new (i);
    g_autoptr (Picture) source = picture_new (&in, sent);
    g_autoptr (Picture) actual = picture_new (&out, gst_sample_get_buffer (sample));
    const Reference reference = { source, &out };
    fail_unless (reference_compare (&reference, actual, 101).largest <= REFERENCE_TOLERANCE,
        "%s frame %u is wrong", mode, i);
  }
  fail_unless (stat_of (pipeline, "up", way) > N_FRAMES / 2, "%s did not give %s", mode, way);
  assert_reports (pipeline, "");
}

GST_START_TEST (mmap_mode)
{
  check_mode ("mmap", "frames-pinned-in-place");
}
GST_END_TEST;

GST_START_TEST (dmabuf_mode)
{
  check_mode ("dmabuf", "frames-pinned-in-place");
}
GST_END_TEST;

GST_START_TEST (userptr_mode)
{
  check_mode ("userptr", "frames-pooled");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, mmap_mode);
  tcase_add_test (tests, dmabuf_mode);
  tcase_add_test (tests, userptr_mode);
}
