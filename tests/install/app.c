/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An application that is built against the installed header and library alone. */
#include <gst/gpu/gpu.h>

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstSample) sample = NULL;
  GstGpuPlanes planes;

  gst_init (&argc, &argv);
  g_autoptr (GstGpuContext) context = gst_gpu_context_new ("cpu", &error);
  g_assert_no_error (error);
  g_autoptr (GstElement) pipeline = gst_parse_launch (
      "videotestsrc pattern=red ! video/x-raw,format=RGB ! gpuupload ! appsink name=sink", &error);
  g_assert_no_error (error);
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");

  gst_gpu_context_attach (context, pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_signal_emit_by_name (sink, "pull-sample", &sample);
  gst_element_set_state (pipeline, GST_STATE_NULL);

  gst_gpu_planes_borrow (&planes, gst_sample_get_buffer (sample), gst_sample_get_caps (sample),
      GST_MAP_READ, NULL, &error);
  g_assert_no_error (error);
  g_assert_cmpmem ((gconstpointer) planes.address[0], 3, "\xff\0\0", 3);
  return gst_gpu_planes_give_back (&planes, NULL, NULL) ? 0 : 1;
}
