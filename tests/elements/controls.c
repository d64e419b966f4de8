/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties of gpuprocess: good and bad values, before the start and while playing. */
#include <gst/controller/controller.h>
#include <math.h>
#include <stdlib.h>

#include "support/assets.h"
#include "support/rig.h"

#define BLACK 0xff000000

static void
set (GstHarness *h, const gchar *name, const gchar *value)
{
  gst_util_set_object_arg (child (h->element, "process"), name, value);
}

static TempFile *
text_file_new (const gchar *text)
{
  return temp_file_new (text, strlen (text));
}

GST_START_TEST (each_stage_ends_passthrough_and_can_be_undone)
{
  g_autofree gchar *text = cube_text_new (0, 3);
  g_autoptr (TempFile) table = text_file_new (text);
  g_autoptr (GstGpuLut) lut = lut_new (0, 3);
  const struct {
    const gchar *name, *on, *off;
    const GstGpuSettings *stages;
  } cases[] = {
    { "undistort", "<20,21,8,4.5,-0.3,0,0.01,0,0>", "<>",
        STAGES (.undistort = { 20, 21, 8, 4.5, -0.3, 0, 0.01 }) },
    { "undistort", "<20,21,8,4.5,-0.3,0.1,0.01,0.02>", "<>",
        STAGES (.undistort = { 20, 21, 8, 4.5, -0.3, 0.1, 0.01, 0.02 }) },
    { "undistort", "<20,21,8,4.5,-0.3,0,0,0,0,0.5,-0.4,2>", "<>",
        STAGES (.undistort = { 20, 21, 8, 4.5, -0.3, [9] = 0.5, -0.4, 2 }) },
    { "undistort", "<20,21,8,4.5,0,0,0,0,0,0,0,0,0.1,-0.2,0.3,0.4>", "<>",
        STAGES (.undistort = { 20, 21, 8, 4.5, [12] = 0.1, -0.2, 0.3, 0.4 }) },
    { "undistort-fisheye", "<9,10,8,4,0.1,-0.2,0.3,-0.1>", "<>",
        STAGES (.fisheye = { 9, 10, 8, 4, 0.1, -0.2, 0.3, -0.1 }) },
    { "perspective", "<1,0.1,2,0,1,0,0,1e-2,1>", "<>",
        STAGES (.perspective = { 1, 0.1, 2, 0, 1, 0, 0, 0.01, 1 }) },
    { "brightness", "0.2", "0", STAGES (.brightness = 0.2) },
    { "contrast", "0.5", "1", STAGES (.contrast = 0.5) },
    { "saturation", "0", "1", STAGES (.saturation = 0) },
    { "hue", "0.5", "0", STAGES (.hue = 0.5) },
    { "lut-location", table, "", STAGES (.lut = lut) },
    { "denoise", "3", "0", STAGES (.denoise = 3) },
    { "blur", "2", "0", STAGES (.blur = 2) },
    { "sharpen", "1", "0", STAGES (.sharpen = 1) },
  };
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 16, 10), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (240, 1);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    set (h, cases[i].name, cases[i].on);
    rig_check (h, input, (Reference){ .stages = cases[i].stages, .border = BLACK });
    set (h, cases[i].name, cases[i].off);
    rig_check (h, input, (Reference){ NULL });
  }
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (light_converts_on_request)
{
  g_autoptr (GstHarness) h = rig_new (
      PROCESS, VIDEO (RGB, 8, 8) ",colorimetry=1:1:5:7", VIDEO (RGB, 8, 8) ",colorimetry=sRGB");
  g_autoptr (GstBuffer) input = noise_buffer_new (192, 1);

  rig_check (h, input, (Reference){ NULL });
  set (h, "gamma-mode", "remap");
  rig_check (h, input, (Reference){ .stages = STAGES (.gamma_mode = 1) });
  set (h, "primaries-mode", "merge-only");
  rig_check (h, input, (Reference){ .stages = STAGES (.gamma_mode = 1, .primaries_mode = 1) });
}
GST_END_TEST;

static void
check_refusal (const gchar *name, const gchar *value, const gchar *cause)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc ! " PROCESS " ! fakesink");
  g_autofree gchar *error = g_strdup_printf ("error: Cannot use %s*%s*", name, cause);
  g_autofree gchar *warning = g_strdup_printf ("warning: Cannot use %s*%s*Keeping*", name, cause);

  gst_util_set_object_arg (child (pipeline, "process"), name, value);
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
  assert_reports (pipeline, error);

  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuprocess name=process perspective=<1,0,2,0,1,0,0,0,1> ! gpudownload",
          VIDEO (GRAY8, 8, 8), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (64, 1);
  g_auto (GValue) kept = G_VALUE_INIT;

  set (h, name, value);
  rig_check (
      h, input, (Reference){ .stages = STAGES (.perspective = { 1, 0, 2, 0, 1, 0, 0, 0, 1 }) });
  assert_reports (h->element, warning);
  g_object_get_property (child (h->element, "process"), "perspective", &kept);
  fail_unless_equals_int (g_value_get_int (gst_value_array_get_value (&kept, 2)), 2);
}

GST_START_TEST (bad_values_are_errors_at_the_start_and_warnings_later)
{
  const double map[] = { 0, 0, 1, NAN };
  g_autoptr (TempFile) short_table = text_file_new ("LUT_3D_SIZE 2\n0 0 0\n");
  g_autoptr (TempFile) nan_map = temp_file_take (npy_of (map, 4, "1, 2, 2"));
  g_autoptr (TempFile) flat_map = temp_file_take (npy_of (map, 8, "1, 3"));
  g_autofree double *zeros = g_new0 (double, 32770);
  g_autoptr (TempFile) wide_map = temp_file_take (npy_of (zeros, 4, "1, 16385, 2"));

  check_refusal ("perspective", "<1,2,3,2,4,6,0,0,1>", "singular");
  check_refusal ("perspective", "<0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9>", "singular");
  check_refusal ("perspective", "<1,0,0,0,1,0>", "9 numbers*has 6");
  check_refusal ("perspective", "<1,0,0,0,nan,0,0,0,1>", "Item 5 is nan");
  check_refusal ("undistort", "<0,9,4,4,0,0,0,0,0>", "singular");
  check_refusal ("undistort", "<9,9,4,4,0,0,0>", "8, 9, 12 or 16 numbers*has 7*remap-location");
  check_refusal ("undistort-fisheye", "<9,9,4,4,0,0,0,0,0>", "8 numbers*has 9");
  check_refusal ("undistort", "<9,9,4,4,0,0,0,0,wide>", "Item 9 is wide");
  check_refusal ("white-balance", "<1,-1,1>", "gain -1");
  check_refusal ("lut-location", short_table, "truncated");
  check_refusal ("lut-location", "/no/such.cube", "such.cube. No such file");
  check_refusal ("lut-location", g_get_tmp_dir (), "not a regular file");
  check_refusal ("kernel-location", "/no/such.cu", "No such file");
  check_refusal ("kernel-data", "grid=/no/such.npy", "No such file");
  check_refusal ("remap-location", short_table, "not a .npy file");
  check_refusal ("remap-location", nan_map, "NaN in row 0, column 1");
  check_refusal ("remap-location", flat_map, "(height, width, 2)");
  check_refusal ("remap-location", wide_map, "16384");
}
GST_END_TEST;

GST_START_TEST (a_kernel_needs_a_gpu)
{
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (GRAY8, 8, 8), NULL);

  set (h, "kernel-source", "__global__ void process_planes (const GpuKernelArgs args) {}");
  fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (64, 0)), GST_FLOW_ERROR);
  assert_reports (h->element, "error: Cannot use kernel-source*needs an NVIDIA GPU*cpu*");
}
GST_END_TEST;

GST_START_TEST (a_black_level_must_leave_something)
{
  const gchar *caps = "video/x-bayer,format=rggb,width=4,height=4,framerate=30/1";
  g_autoptr (GstHarness) h = rig_new (
      "gpuupload ! gpuprocess name=process black-level=55 white-balance=<2,1,0.5> ! gpudownload",
      caps, VIDEO (RGB, 4, 4));

  gst_buffer_unref (rig_convert (h, flat_buffer_new (16, 0)));
  set (h, "black-level", "255");
  g_autoptr (GstBuffer) output = rig_convert (h, flat_buffer_new (16, 95));
  fail_unless_equals_int (gst_buffer_memcmp (output, 0, (guint8[]){ 102, 51 }, 2), 0);
  assert_reports (h->element, "warning: black-level=255*rggb*");
}
GST_END_TEST;

GST_START_TEST (twelve_bits_in_the_low_end_of_grey)
{
  static const guint16 codes[] = { 0, 64, 2080, 4095 };
  static const struct {
    const gchar *name, *value, *report;
    guint16 expected[4];
  } steps[] = {
    { "white-level", "4095", "", { 0, 1024, 33288, 65535 } },
    { "black-level", "64", "", { 0, 0, 32776, 65535 } },
    { "white-level", "64", "warning: black-level=64*GRAY16_LE*white is 64*",
        { 0, 0, 32776, 65535 } },
    { "white-level", "0", "", { 0, 0, 2018, 4035 } },
    { "black-level", "0", "", { 0, 64, 2080, 4095 } },
  };
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY16_LE, 4, 1), NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (steps); i++) {
    set (h, steps[i].name, steps[i].value);
    g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_new_memdup (codes, sizeof codes));

    fail_unless (gst_buffer_memcmp (output, 0, steps[i].expected, sizeof codes) == 0, "%s=%s",
        steps[i].name, steps[i].value);
    assert_reports (h->element, steps[i].report);
  }
}
GST_END_TEST;

GST_START_TEST (a_white_level_must_be_a_code)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuprocess white-level=4095 ! gpudownload", VIDEO (GRAY8, 4, 1), NULL);
  g_autofree gchar *reports = take_reports (h->element);

  fail_unless (
      g_pattern_match_simple ("error: white-level=4095*GRAY8*255*", reports), "%s", reports);
  fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (4, 0)), GST_FLOW_NOT_NEGOTIATED);
}
GST_END_TEST;

GST_START_TEST (premultiplied_alpha_leaves_no_grey_edge)
{
  static const guint8 pixels[] = { 255, 255, 255, 255, 0, 0, 0, 0 };
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (RGBA, 2, 1), VIDEO (RGBA, 1, 1));
  g_autoptr (GstBuffer) grey = rig_convert (h, gst_buffer_new_memdup (pixels, sizeof pixels));

  set (h, "premultiply", "true");
  g_autoptr (GstBuffer) white = rig_convert (h, gst_buffer_new_memdup (pixels, sizeof pixels));
  fail_unless (buffer_is_flat (grey, 128));
  fail_unless_equals_int (gst_buffer_memcmp (white, 0, (guint8[]){ 255, 255, 255, 128 }, 4), 0);
}
GST_END_TEST;

/* Shows 12x6 pixels of the input, from (20, 10) on, upside down and twice as large. */
static TempFile *
zoom_map_new (GstGpuArray **array)
{
  double map[12][24][2];

  for (int y = 0; y < 12; y++) {
    for (int x = 0; x < 24; x++) {
      map[y][x][0] = 20 + (x + 0.5) / 2 - 0.5;
      map[y][x][1] = 16 - (y + 0.5) / 2 - 0.5;
    }
  }
  *array = array_new (&map[0][0][0], 4, "12, 24, 2");
  return temp_file_take (npy_of (&map[0][0][0], 4, "12, 24, 2"));
}

static gboolean
region_is (GstBuffer *buffer, guint x, guint y, guint w, guint h)
{
  const GstVideoRegionOfInterestMeta *r = gst_buffer_get_video_region_of_interest_meta (buffer);

  return gst_buffer_get_n_meta (buffer, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) == 1 &&
      r->x == x && r->y == y && r->w == w && r->h == h;
}

GST_START_TEST (a_map_sets_the_size_and_regions_follow)
{
  g_autoptr (GstGpuArray) remap = NULL;
  g_autoptr (TempFile) file = zoom_map_new (&remap);
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 40, 20), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (800, 1);
  gdouble x = 0, y = 0;

  gst_buffer_add_video_region_of_interest_meta (input, "half seen", 29, 11, 8, 2);
  gst_buffer_add_video_region_of_interest_meta (input, "unseen", 2, 11, 8, 2);
  rig_check (h, input, (Reference){ NULL });
  set (h, "remap-location", file);
  rig_check (h, input, (Reference){ .stages = STAGES (.framing.remap = remap) });
  fail_unless_equals_int (rig_get_output_info (h).width, 24);

  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  fail_unless (region_is (output, 18, 6, 6, 4));
  rig_move_pointer (h, 5, 2, &x, &y);
  fail_unless (x == 22.5 && y == 15);

  set (h, "remap-location", "");
  rig_check (h, input, (Reference){ NULL });
  fail_unless_equals_int (rig_get_output_info (h).width, 40);
}
GST_END_TEST;

/* A white box must come out where its region does. */
GST_START_TEST (regions_follow_every_warp)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload ! gpuprocess crop-left=8 undistort=<150,150,96,60,-0.3,0,0,0,0> "
               "perspective=<0.9,0.3,-9,-0.2,1,25,0.001,0,1> video-direction=90l ! gpudownload",
          VIDEO (GRAY8, 200, 120), "video/x-raw,width=240");
  GstBuffer *input = flat_buffer_new (24000, 0);
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;

  for (int y = 30; y < 70; y++)
    gst_buffer_memset (input, y * 200 + 50, 255, 90);
  gst_buffer_add_video_region_of_interest_meta (input, "box", 50, 30, 90, 40);
  g_autoptr (GstBuffer) output = rig_convert (h, input);
  const GstVideoInfo info = rig_get_output_info (h);
  g_autoptr (Picture) picture = picture_new (&info, output);

  for (int i = 0; i < info.width * info.height; i++) {
    if (picture->codes[0][i] > 100) {
      left = MIN (left, i % info.width);
      right = MAX (right, i % info.width + 1);
      top = MIN (top, i / info.width);
      bottom = i / info.width + 1;
    }
  }
  const GstVideoRegionOfInterestMeta *r = gst_buffer_get_video_region_of_interest_meta (output);
  fail_unless (r && abs ((int) r->x - left) <= 1 && abs ((int) r->y - top) <= 1 &&
      abs ((int) (r->x + r->w) - right) <= 1 && abs ((int) (r->y + r->h) - bottom) <= 1);
}
GST_END_TEST;

static void
ramp (GstHarness *h, const gchar *name, double after_a_second)
{
  GstObject *process = child (h->element, "process");
  g_autoptr (GstControlSource) source = gst_interpolation_control_source_new ();

  g_object_set (source, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set (GST_TIMED_VALUE_CONTROL_SOURCE (source), 0, 0);
  gst_timed_value_control_source_set (
      GST_TIMED_VALUE_CONTROL_SOURCE (source), GST_SECOND, after_a_second);
  gst_object_add_control_binding (
      process, gst_direct_control_binding_new_absolute (process, name, source));
}

GST_START_TEST (controllers_are_on_time)
{
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 16, 4), NULL);

  ramp (h, "crop-left", 8);
  ramp (h, "brightness", 0.5);
  for (int i = 0; i <= 4; i++) {
    g_autoptr (GstBuffer) input = noise_buffer_new (64, i);

    GST_BUFFER_PTS (input) = i * GST_SECOND / 4;
    rig_check (h, input,
        (Reference){
            .from = { 2 * i, 0, 16 - 2 * i, 4 }, .stages = STAGES (.brightness = i / 8.0) });
  }
}
GST_END_TEST;

typedef struct {
  GstHarness *h;
  const gchar *tables[2];
  gint stop;
} Meddler;

static gpointer
meddle (gpointer data)
{
  Meddler *meddler = data;

  for (guint i = 0; !g_atomic_int_get (&meddler->stop); i++) {
    set (meddler->h, "lut-location", meddler->tables[i % 2]);
    set (meddler->h, "blur", i % 3 ? "0" : "2");
    g_usleep (100);
  }
  return NULL;
}

GST_START_TEST (no_frame_is_torn_by_a_change)
{
  g_autoptr (TempFile) dark = text_file_new ("LUT_1D_SIZE 2\n0.2 0.2 0.2\n0.2 0.2 0.2");
  g_autoptr (TempFile) light = text_file_new ("LUT_1D_SIZE 2\n0.8 0.8 0.8\n0.8 0.8 0.8");
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (GRAY8, 64, 64), NULL);
  Meddler meddler = { h, { dark, light } };
  int n_dark = 0, n_light = 0;

  set (h, "lut-location", dark);
  GThread *thread = g_thread_new ("meddle", meddle, &meddler);
  for (int round = 0; round < 5000 && MIN (n_dark, n_light) < 20; round++) {
    for (int i = 0; i < 4; i++)
      fail_unless_equals_int (gst_harness_push (h, noise_buffer_new (4096, i)), GST_FLOW_OK);
    for (int i = 0; i < 4; i++) {
      g_autoptr (GstBuffer) output = gst_harness_pull (h);

      n_dark += buffer_is_flat (output, 51);
      n_light += buffer_is_flat (output, 204);
    }
    fail_unless_equals_int (n_dark + n_light, 4 * (round + 1));
  }
  g_atomic_int_set (&meddler.stop, TRUE);
  g_thread_join (thread);
  fail_unless (MIN (n_dark, n_light) >= 20);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, each_stage_ends_passthrough_and_can_be_undone);
  tcase_add_test (tests, light_converts_on_request);
  tcase_add_test (tests, bad_values_are_errors_at_the_start_and_warnings_later);
  tcase_add_test (tests, a_kernel_needs_a_gpu);
  tcase_add_test (tests, a_black_level_must_leave_something);
  tcase_add_test (tests, twelve_bits_in_the_low_end_of_grey);
  tcase_add_test (tests, a_white_level_must_be_a_code);
  tcase_add_test (tests, premultiplied_alpha_leaves_no_grey_edge);
  tcase_add_test (tests, a_map_sets_the_size_and_regions_follow);
  tcase_add_test (tests, regions_follow_every_warp);
  tcase_add_test (tests, controllers_are_on_time);
  tcase_add_test (tests, no_frame_is_torn_by_a_change);
}
