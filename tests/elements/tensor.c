/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gputensor on every format. tests/python has its arithmetic and its properties. */
#include "support/trial.h"

#define TENSOR "gpuupload ! gputensor width=40 height=30 "

/* Compares the floats for a frame of noise with the reference's codes. */
static void
check_floats (const gchar *caps_text, const gchar *properties, Reference reference)
{
  g_autofree gchar *line = g_strconcat (TENSOR, properties, " ! gpudownload", NULL);
  g_autoptr (GstHarness) h = rig_new (line, caps_text, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  const GstVideoInfo out = info_of (VIDEO (RGBP, 40, 30));
  GstGpuFrameInfo in;
  float values[3][30][40];

  fail_unless (gst_gpu_frame_info_from_caps (&in, caps, NULL));
  g_autoptr (GstBuffer) input = noise_buffer_new (in.layout.size, 1);
  g_autoptr (Picture) picture = picture_new_from_frame_info (&in, input);
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));

  fail_unless_equals_uint64 (gst_buffer_get_size (output), sizeof values);
  gst_buffer_extract (output, 0, values, sizeof values);
  reference.in = picture;
  reference.out = &out;
  for (int i = 0; i < 3 * 30 * 40; i += 7) {
    const int c = i / 1200, y = i / 40 % 30, x = i % 40;
    const double wanted = reference_at (&reference, c, x, y);

    fail_unless (ABS (255 * values[c][y][x] - wanted) < 0.01, "%s gives %g for %g", caps_text,
        255 * values[c][y][x], wanted);
  }
}

GST_START_TEST (every_format)
{
  FOR_EACH_FORMAT (format) {
    g_autofree gchar *caps = g_strconcat (VIDEO (RGB, 133, 67) ",format=", format->name, NULL);

    check_floats (caps, "", (Reference){ NULL });
    check_floats (caps, "fit=letterbox pad-value=3",
        (Reference){ .to = { 0, 5, 40, 20 }, .border = 0xff030303 });
  }
}
GST_END_TEST;

GST_START_TEST (bayer)
{
  check_floats ("video/x-bayer,format=rggb,width=40,height=30,framerate=30/1", "",
      (Reference){ .bayer = "rggb" });
  check_floats ("video/x-bayer,format=grbg,width=90,height=50,framerate=30/1", "",
      (Reference){ .bayer = "grbg" });
}
GST_END_TEST;

GST_START_TEST (caps_and_metas_follow_the_input)
{
  g_autoptr (GstHarness) h =
      rig_new (TENSOR "fit=crop layout=nhwc dtype=float16 ! gpudownload", NULL, NULL);
  g_autoptr (GstCaps) wanted =
      gst_caps_from_string ("other/"
                            "tensors,format=static,num_tensors=1,types=float16,dimensions=(string)"
                            "3:40:30:1,framerate=30/1");

  for (guint width = 80; width <= 160; width += 80) {
    g_autofree gchar *text = g_strdup_printf (VIDEO (GRAY8, 1, 60) ",width=%u", width);
    GstBuffer *input = flat_buffer_new (60L * width, 0);

    gst_harness_set_src_caps_str (h, text);
    GST_BUFFER_PTS (input) = width;
    g_autoptr (GstBuffer) output = rig_convert (h, input);
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
    const GstGpuTensorMeta *meta = gst_gpu_buffer_get_tensor_meta (output);

    fail_unless (gst_caps_is_equal (caps, wanted) && GST_BUFFER_PTS (output) == width);
    fail_unless (
        meta->width == width && meta->height == 60 && meta->scale_x == 2 && meta->scale_y == 2);
    fail_unless (meta->offset_x == (width - 80) / 2.0 && meta->offset_y == 0);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, every_format);
  tcase_add_test (tests, bayer);
  tcase_add_test (tests, caps_and_metas_follow_the_input);
}
