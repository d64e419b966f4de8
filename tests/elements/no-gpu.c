/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A machine with no usable GPU. Runs with the cpu device, and with every GPU hidden. */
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

void
add_tests (TCase *tests)
{
  g_setenv ("CUDA_VISIBLE_DEVICES", "", TRUE);
  tcase_add_test (tests, cuda_is_an_error_that_names_the_cause);
  tcase_add_test (tests, auto_runs_on_the_cpu_with_one_warning);
}
