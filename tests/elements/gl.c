/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames to and from OpenGL's textures. Under Xvfb, GL is Mesa's, and the mock device gets a fake
 * of the driver's part. With GST_GL_WINDOW=egl-device on a GPU, the real driver is tested. */
#include <dlfcn.h>

#include "support/fake-textures.h"
#include "support/rig.h"

#define IN_GL "video/x-raw(memory:GLMemory)"
#define RGBA_FRAME VIDEO (RGBA, 322, 242)
#define N_FRAMES 24

/* A shader that changes nothing, so the pixels really are in the textures. */
#define DRAW "glshader"

#ifdef __SANITIZE_ADDRESS__
/* Mesa's driver stays loaded, or what its variables point to would count as leaked. */
int
dlclose (void *library)
{
  return 0;
}
#endif

static gboolean
shares_a_gpu_with_gl (void)
{
  return is_on_gpu () && g_strcmp0 (g_getenv ("GST_GL_WINDOW"), "egl-device") == 0;
}

/* Returns @line with a device that can reach GL's textures if it @is_direct. */
static gchar *
with_device (const gchar *line, gboolean is_direct)
{
  GString *text = g_string_new (line);

  if (!is_direct || !shares_a_gpu_with_gl ())
    g_string_replace (text, "gpuupload", "gpuupload device=" MOCK, 0);
  if (is_direct && !shares_a_gpu_with_gl ())
    fake_textures_install (mock_device ());
  return g_string_free (text, FALSE);
}

static GstHarness *
gl_rig_new (const gchar *line, gboolean is_direct, const gchar *caps)
{
  g_autofree gchar *text = with_device (line, is_direct);

  return rig_new (text, caps, caps);
}

static void
check_noise (GstHarness *h)
{
  const GstVideoInfo info = rig_get_input_info (h);

  for (guint32 i = 0; i < N_FRAMES; i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (info.size, i);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));

    fail_unless (frames_are_equal (&info, input, output), "frame %u of %s", i, info.finfo->name);
  }
  assert_reports (h->element, "");
}

static void
assert_on_device (GstElement *bin, const gchar *name, gboolean is_direct)
{
  const guint64 n_frames = stat_of (bin, name, "frames");

  fail_unless (n_frames > 0);
  fail_unless_equals_uint64 (stat_of (bin, name, "frames-on-device"), is_direct ? n_frames : 0);
  fail_unless_equals_int (stat_of (bin, name, "bytes-transferred") == 0, is_direct);
}

static gboolean
is_in_gl (GstElement *bin, const gchar *name, const gchar *pad_name)
{
  g_autoptr (GstPad) pad = gst_element_get_static_pad (child (bin, name), pad_name);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);

  return gst_caps_features_contains (gst_caps_get_features (caps, 0), "memory:GLMemory");
}

static const struct {
  const gchar *caps;
  gboolean is_shared; /* by the driver */
} formats[] = {
  { RGBA_FRAME, TRUE },
  { VIDEO (BGRx, 33, 17), TRUE },
  { VIDEO (NV12, 322, 242), TRUE },
  { VIDEO (NV12, 66, 34) ",interlace-mode=interleaved", TRUE },
  { VIDEO (I420, 33, 18), TRUE }, /* The glupload of 1.22 misplaces chroma at odd heights. */
  { VIDEO (YUY2, 34, 17), TRUE },
  { VIDEO (P010_10LE, 66, 34), TRUE },
  { VIDEO (RGB, 33, 17), FALSE },
};

#define FOR_BOTH_WAYS(name, count) tcase_add_loop_test (tests, name, 0, 2 * (count))
#define IS_DIRECT (__i__ % 2 == 1)

GST_START_TEST (frames_go_out_bit_for_bit)
{
  g_autoptr (GstHarness) h =
      gl_rig_new (ROUND_TRIP " ! glcolorconvert ! gldownload", IS_DIRECT, formats[__i__ / 2].caps);

  check_noise (h);
  fail_unless (is_in_gl (h->element, "down", "src"));
  assert_on_device (h->element, "down", IS_DIRECT && formats[__i__ / 2].is_shared);
}
GST_END_TEST;

GST_START_TEST (frames_come_in_bit_for_bit)
{
  g_autoptr (GstHarness) h =
      gl_rig_new ("glupload ! glcolorconvert ! " ROUND_TRIP, IS_DIRECT, formats[__i__ / 2].caps);

  check_noise (h);
  assert_on_device (h->element, "up", IS_DIRECT && formats[__i__ / 2].is_shared);
}
GST_END_TEST;

GST_START_TEST (a_shader_sees_the_frames_and_we_see_its_result)
{
  g_autoptr (GstHarness) h = gl_rig_new ("gpuupload name=up ! gpudownload name=out ! " DRAW
                                         " ! gpuupload name=in ! gpudownload",
      IS_DIRECT, RGBA_FRAME);

  check_noise (h);
  assert_on_device (h->element, "out", IS_DIRECT);
  assert_on_device (h->element, "in", IS_DIRECT);
}
GST_END_TEST;

GST_START_TEST (a_peer_that_takes_both_gets_textures_only_on_the_same_gpu)
{
  const gboolean is_direct = IS_DIRECT && formats[__i__ / 2].is_shared;
  g_autoptr (GstHarness) h = gl_rig_new (
      ROUND_TRIP " ! glupload ! " IN_GL " ! gldownload", IS_DIRECT, formats[__i__ / 2].caps);

  check_noise (h);
  fail_unless_equals_int (is_in_gl (h->element, "down", "src"), is_direct);
  assert_on_device (h->element, "down", is_direct);
}
GST_END_TEST;

GST_START_TEST (a_tee_gets_textures_only_if_a_branch_needs_them)
{
  const gboolean needs_gl = __i__ == 1;
  g_autofree gchar *line =
      g_strdup_printf (ROUND_TRIP " ! tee name=t ! queue ! fakesink async=false "
                                  "t. ! queue ! %s ! gldownload",
          needs_gl ? DRAW : "glupload ! " DRAW);
  g_autoptr (GstHarness) h = gl_rig_new (line, TRUE, RGBA_FRAME);

  check_noise (h);
  assert_on_device (h->element, "down", needs_gl);
}
GST_END_TEST;

GST_START_TEST (a_crop_is_cut_from_the_textures)
{
  g_autoptr (GstHarness) first =
      rig_new ("glupload", VIDEO (NV12, 64, 48), IN_GL ",texture-target=2D");
  const GstVideoInfo whole = rig_get_input_info (first), part = info_of (VIDEO (NV12, 20, 12));
  g_autoptr (GstBuffer) input = noise_buffer_new (whole.size, 1);
  GstBuffer *frames[] = { gst_buffer_copy (input), rig_convert (first, gst_buffer_ref (input)) };
  g_autofree gchar *line = with_device (ROUND_TRIP, IS_DIRECT);
  g_autoptr (GstHarness) plain = rig_new (ROUND_TRIP, VIDEO (NV12, 20, 12), NULL);
  g_autoptr (GstHarness) h = rig_new (line,
      IN_GL ",texture-target=2D,format=NV12,width=20,height=12,framerate=30/1", "video/x-raw");

  gst_buffer_add_video_meta (frames[0], 0, GST_VIDEO_FORMAT_NV12, 64, 48);
  for (gsize i = 0; i < G_N_ELEMENTS (frames); i++) {
    GstVideoCropMeta *crop =
        gst_buffer_add_video_crop_meta (frames[i] = gst_buffer_make_writable (frames[i]));

    *crop = (GstVideoCropMeta){ .meta = crop->meta, .x = 10, .y = 6, .width = 20, .height = 12 };
  }
  g_autoptr (GstBuffer) wanted = rig_convert (plain, frames[0]);
  g_autoptr (GstBuffer) output = rig_convert (h, frames[1]);
  fail_unless (frames_are_equal (&part, wanted, output));
  assert_on_device (h->element, "up", IS_DIRECT);
}
GST_END_TEST;

GST_START_TEST (textures_follow_new_sizes_and_are_registered_once)
{
  GstHarness *h = gl_rig_new (ROUND_TRIP " ! glupload ! " DRAW " ! gldownload", TRUE, NULL);
  const int before = fake_textures_count_registered ();

  gst_harness_set_sink_caps_str (h, "video/x-raw");
  for (int i = 0; i < 4; i++) {
    gst_harness_set_src_caps_str (h, i % 2 ? VIDEO (RGBA, 65, 33) : RGBA_FRAME);
    for (int round = 0; round < 4; round++)
      check_noise (h);
    gst_harness_push_event (h, gst_event_new_flush_start ());
    gst_harness_push_event (h, gst_event_new_flush_stop (FALSE));
    GstSegment segment;
    gst_segment_init (&segment, GST_FORMAT_TIME);
    gst_harness_push_event (h, gst_event_new_segment (&segment));
  }
  assert_on_device (h->element, "down", TRUE);
  gst_harness_teardown (h);
  fail_unless (fake_textures_count_registered () - before < 4 * N_FRAMES);
  wait_until (fake_textures_count_alive () == 0);
}
GST_END_TEST;

GST_START_TEST (a_window_gets_textures)
{
  g_autofree gchar *line =
      with_device ("videotestsrc num-buffers=5 ! " PROCESS " ! glimagesink sync=false", IS_DIRECT);
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s", line);

  pipeline_play (pipeline);
  assert_on_device (pipeline, "down", IS_DIRECT);
}
GST_END_TEST;

GST_START_TEST (the_sync_meta_stays_with_gl)
{
  g_autofree gchar *line = with_device ("glupload ! " DRAW " ! gpuupload name=up", TRUE);
  g_autoptr (GstHarness) first = rig_new ("glupload ! " DRAW, RGBA_FRAME, NULL);
  g_autoptr (GstHarness) h = rig_new (line, RGBA_FRAME, NULL);
  const gsize size = rig_get_input_info (h).size;
  g_autoptr (GstBuffer) texture = rig_convert (first, noise_buffer_new (size, 1));
  g_autoptr (GstBuffer) output = rig_convert (h, noise_buffer_new (size, 1));
  const GType api = g_type_from_name ("GstGLSyncMetaAPI");

  fail_unless (api && gst_buffer_get_meta (texture, api));
  fail_if (gst_buffer_get_meta (output, api));
}
GST_END_TEST;

GST_START_TEST (gl_memory_with_no_gl_context_is_an_error)
{
  g_autoptr (GstHarness) h = rig_new (ROUND_TRIP, RGBA_FRAME, IN_GL);

  fail_if (gst_harness_push (h, noise_buffer_new (rig_get_input_info (h).size, 1)) == GST_FLOW_OK);
  assert_reports (h->element, "error: *GL memory, but no element there has a GL context*glupload*");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  skip_unless (has_element ("glupload"), "GStreamer's OpenGL elements");
  FOR_BOTH_WAYS (frames_go_out_bit_for_bit, G_N_ELEMENTS (formats));
  FOR_BOTH_WAYS (frames_come_in_bit_for_bit, G_N_ELEMENTS (formats));
  FOR_BOTH_WAYS (a_peer_that_takes_both_gets_textures_only_on_the_same_gpu, G_N_ELEMENTS (formats));
  FOR_BOTH_WAYS (a_shader_sees_the_frames_and_we_see_its_result, 1);
  FOR_BOTH_WAYS (a_crop_is_cut_from_the_textures, 1);
  FOR_BOTH_WAYS (a_window_gets_textures, 1);
  tcase_add_loop_test (tests, a_tee_gets_textures_only_if_a_branch_needs_them, 0, 2);
  tcase_add_test (tests, textures_follow_new_sizes_and_are_registered_once);
  tcase_add_test (tests, the_sync_meta_stays_with_gl);
  tcase_add_test (tests, gl_memory_with_no_gl_context_is_an_error);
  can_run (shares_a_gpu_with_gl (), "a GPU and GST_GL_WINDOW=egl-device");
}
