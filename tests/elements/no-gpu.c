/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A machine with no usable GPU. Runs with the cpu device, and with every GPU hidden. */
#include <dlfcn.h>

#include "support/rig.h"

#define BRANCH(device) \
  "videotestsrc num-buffers=2 ! gpuupload device=" device " ! gpuprocess ! gpudownload ! " \
  "fakesink "

GST_START_TEST (cuda_is_an_error_that_names_the_cause)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (BRANCH ("cuda"));
  g_autofree gchar *report = NULL;

  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_FAILURE);
  report = take_reports (pipeline);
  fail_unless (
      g_regex_match_simple ("^error: Cannot open cuda:0.*(driver|without CUDA).*$", report, 0, 0),
      "%s", report);
}
GST_END_TEST;

GST_START_TEST (auto_runs_on_the_cpu_with_one_warning)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (BRANCH ("auto") BRANCH ("auto"));

  pipeline_play (pipeline);
  assert_reports (pipeline, "warning: Running on the CPU*Cannot open cuda:0*");
}
GST_END_TEST;

GST_START_TEST (nvcodecs_memory_is_in_the_caps_only_with_its_library)
{
  g_autoptr (GstElement) upload =
      gst_object_ref_sink (gst_element_factory_make ("gpuupload", NULL));
  g_autoptr (GstCaps) taken = gst_pad_query_caps (upload->sinkpads->data, NULL);
  g_autoptr (GstCaps) cuda = gst_caps_from_string ("video/x-raw(memory:CUDAMemory)");
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  const gboolean has_it = minor >= 24 && dlopen ("libgstcuda-1.0.so.0", RTLD_NOW);
  fail_unless_equals_int (gst_caps_can_intersect (taken, cuda), has_it);

  if (has_it) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc ! " ROUND_TRIP " ! video/x-raw(memory:CUDAMemory) ! fakesink");

    fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
    assert_reports (pipeline, "error: *CUDA memory*not on a GPU*");
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  g_setenv ("CUDA_VISIBLE_DEVICES", "", TRUE);
  tcase_add_test (tests, cuda_is_an_error_that_names_the_cause);
  tcase_add_test (tests, nvcodecs_memory_is_in_the_caps_only_with_its_library);
  tcase_add_test (tests, auto_runs_on_the_cpu_with_one_warning);
}
