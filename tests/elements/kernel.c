/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Users' kernels in gpuprocess. Skipped unless the device under test is a GPU. */

#include "support/assets.h"
#include "support/rig.h"

#define SIMPLE(body) "__device__ float4 process (const GpuFrame &frame, int x, int y) { " body " }"
#define FLAT(value) SIMPLE ("return make_float4 (1, 1, 1, 1) * (" value ") / 255;")

static GstHarness *
start (const gchar *source, const gchar *params, const gchar *caps)
{
  GstHarness *h = rig_new (PROCESS, caps, NULL);

  g_object_set (
      child (h->element, "process"), "kernel-source", source, "kernel-params", params, NULL);
  return h;
}

/* Sends a grey frame of 7s, and gives the one value that comes out. */
static int
next_value (GstHarness *h)
{
  g_autoptr (GstBuffer) output = rig_convert (h, flat_buffer_new (64, 7));
  guint8 value = 0;

  gst_buffer_extract (output, 0, &value, 1);
  fail_unless (buffer_is_flat (output, value));
  return value;
}

#define GREY VIDEO (GRAY8, 8, 8)

GST_START_TEST (one_kernel_serves_every_format)
{
  static const gchar *const formats[] = { "NV12", "YUY2", "P010_10LE", "RGB", "RGB16", "A420",
    "v210", "GRAY16_BE" };
  g_autoptr (GstHarness) h = start (SIMPLE ("return frame.read (x, y);"), NULL, NULL);

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=%s,width=67,height=35", formats[i]);
    g_autoptr (GstBuffer) input = noise_buffer_new (info_of (caps).size, i);

    gst_harness_set_src_caps_str (h, caps);
    rig_check (h, input, (Reference){ .stages = STAGES (.blur = 1e-9) });
  }
  fail_unless_equals_uint64 (stat_of (h->element, "process", "kernels-compiled"), 1);
}
GST_END_TEST;

GST_START_TEST (it_knows_the_frame)
{
  g_autoptr (GstHarness) h =
      start (FLAT ("frame.width + 10 * frame.number + 100 * frame.time"), NULL, GREY);

  for (int i = 0; i < 3; i++) {
    GstBuffer *input = flat_buffer_new (64, 0);

    GST_BUFFER_PTS (input) = i * GST_SECOND / 2;
    g_autoptr (GstBuffer) output = rig_convert (h, input);
    fail_unless (buffer_is_flat (output, 8 + 60 * i));
  }
}
GST_END_TEST;

GST_START_TEST (parameters_change_on_the_next_frame_and_a_second_start_compiles_nothing)
{
  for (int run = 0; run < 2; run++) {
    g_autoptr (GstHarness) h = start ("GPU_PARAMS (int level = 20;) GPU_USE_PREVIOUS\n" FLAT (
                                          "frame.params->level + 255 * frame.previous (x, y).x"),
        NULL, GREY);
    GstElement *process = child (h->element, "process");

    fail_unless_equals_int (next_value (h), 20);
    g_object_set (process, "kernel-params", "level=30", NULL);
    fail_unless_equals_int (next_value (h), 50);
    g_object_set (process, "kernel-params", "lvl=40", NULL);
    fail_unless_equals_int (next_value (h), 80);
    fail_unless_equals_int (next_value (h), 110);
    assert_reports (h->element, "warning: *\"lvl\" is unknown*int level*");
    fail_unless_equals_uint64 (stat_of (h->element, "process", "kernels-compiled"), run == 0);

    GstBuffer *input = flat_buffer_new (64, 0);
    GST_BUFFER_FLAG_SET (input, GST_BUFFER_FLAG_DISCONT);
    gst_buffer_unref (rig_convert (h, input));
    fail_unless_equals_int (next_value (h), 60);
  }
}
GST_END_TEST;

static gboolean
has_warned (GstHarness *h, int value)
{
  fail_unless_equals_int (next_value (h), value);
  g_autofree gchar *reports = take_reports (h->element);

  fail_unless (
      !*reports || g_pattern_match_simple ("warning: *kernel-source(2): error*oops*", reports),
      "%s", reports);
  return *reports != '\0';
}

GST_START_TEST (new_source_is_swapped_in_while_frames_flow)
{
  g_autoptr (GstHarness) h = start (NULL, NULL, GREY);
  GstElement *process = child (h->element, "process");

  fail_unless_equals_int (next_value (h), 7);
  g_object_set (process, "kernel-source", FLAT ("11"), NULL);
  fail_unless_equals_int (next_value (h), 7);
  wait_until (next_value (h) == 11);

  g_object_set (process, "kernel-source", "\n" FLAT ("oops"), NULL);
  wait_until (has_warned (h, 11));

  g_object_set (process, "kernel-source", "GPU_PARAMS (float v;)" FLAT ("frame.params->v"),
      "kernel-params", "v=13", NULL);
  fail_unless_equals_int (next_value (h), 11);
  wait_until (next_value (h) == 13);

  g_object_set (process, "kernel-source", NULL, NULL);
  fail_unless_equals_int (next_value (h), 7);
  assert_reports (h->element, "");
}
GST_END_TEST;

GST_START_TEST (a_bad_kernel_is_an_error_at_the_start)
{
  static const gchar *const cases[][2] = {
    { "\n\n" FLAT ("oops"), "error: Cannot use kernel-source*kernel-source(3): error*" },
    { "GPU_PARAMS (float v;)" FLAT ("0"), "error: *\"v\" is missing*" },
    { "__global__ void process_planes (int *p) {}",
        "error: *does not define __global__ void process_planes*" },
    { "GPU_BLOCK_SIZE (64, 64) __global__ void process_planes (const GpuKernelArgs a) {}",
        "error: *GPU_BLOCK_SIZE (64, 64)*" },
    { ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry f () { ret; }",
        "error: *without <gst/gpu/kernel.h>*" },
    { ".version 7.0\n.target sm_50\n.address_size 64\n.visible .global .u32 gst_gpu_version = "
      "99;\n.visible .entry f () { ret; }",
        "error: *version 99*" },
    { ".version 7.0\n.target sm_50\nnonsense", "error: *line 3*" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = start (cases[i][0], NULL, GREY);

    fail_unless_equals_int (gst_harness_push (h, flat_buffer_new (64, 0)), GST_FLOW_ERROR);
    g_autofree gchar *reports = take_reports (h->element);
    fail_unless (g_pattern_match_simple (cases[i][1], reports), "%s", reports);
  }
}
GST_END_TEST;

/* This comes last, because CUDA is then of no more use to the process. It is left out under
 * compute-sanitizer, which would report the fault. */
GST_START_TEST (a_fault_gives_one_error)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc ! " PROCESS " ! fakesink");

  g_object_set (child (pipeline, "process"), "kernel-source",
      SIMPLE ("if (frame.number == 5) __trap (); return {};"), NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_ERROR);
  fail_unless (message);
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  assert_reports (pipeline, "error: *");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  skip_without_gpu ();
  tcase_add_test (tests, one_kernel_serves_every_format);
  tcase_add_test (tests, it_knows_the_frame);
  tcase_add_test (tests, parameters_change_on_the_next_frame_and_a_second_start_compiles_nothing);
  tcase_add_test (tests, new_source_is_swapped_in_while_frames_flow);
  tcase_add_test (tests, a_bad_kernel_is_an_error_at_the_start);
  if (!g_getenv ("GST_GPU_TEST_SANITIZED"))
    tcase_add_test (tests, a_fault_gives_one_error);
}
