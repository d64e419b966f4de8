/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Does to a running pipeline, in a random order, all that an application may, while the device is
 * slow at random. GST_GPU_SEED gives the first seed; a failure names its own. */
#include "support/numbered.h"

#define N_STEPS 120

typedef struct {
  guint32 seed;
  GRand *random;
  GstElement *pipeline;
  Checker *checker;
  gint is_blocked; /* atomic */

  /* The tee's other branch, if it has one now. */
  GstElement *branch;
  Checker *branch_checker;
} Run;

#define PICK(run, list) (list)[g_rand_int_range ((run)->random, 0, G_N_ELEMENTS (list))]

static void
check_health (const Run *run)
{
  g_autoptr (GstMessage) failure =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (run->pipeline), GST_MESSAGE_ERROR);
  g_autofree gchar *details = NULL;

  if (failure)
    gst_message_parse_error (failure, NULL, &details);
  fail_if (failure, "seed %u: %s %s", run->seed, details, take_reports (run->pipeline));
  checker_assert (run->checker);
  if (run->branch)
    checker_assert (run->branch_checker);
}

static void
settle (const Run *run)
{
  const GstStateChangeReturn result =
      gst_element_get_state (run->pipeline, NULL, NULL, 60 * GST_SECOND);

  check_health (run);
  fail_unless (result == GST_STATE_CHANGE_SUCCESS, "seed %u hangs", run->seed);
}

static void
set_state (const Run *run, GstState state)
{
  settle (run);
  gst_element_set_state (run->pipeline, state);
  settle (run);
}

static void
let_frames_flow (Run *run)
{
  const gint wanted =
      g_atomic_int_get (&run->checker->n_frames) + g_rand_int_range (run->random, 1, 12);

  set_state (run, GST_STATE_PLAYING);
  wait_until ((check_health (run), g_atomic_int_get (&run->checker->n_frames) >= wanted));
}

static void
pause_pipeline (Run *run)
{
  set_state (run, GST_STATE_PAUSED);
}

/* A stock element or a ghost pad that is flushed with caps in flight gives its source a flow error.
 * The reports of our own elements are kept. */
static void
forget_flow_errors (const Run *run)
{
  gst_bus_set_flushing (GST_ELEMENT_BUS (run->pipeline), TRUE);
  gst_bus_set_flushing (GST_ELEMENT_BUS (run->pipeline), FALSE);
}

static void
restart (Run *run)
{
  check_health (run);
  fail_unless (gst_element_set_state (run->pipeline,
                   g_rand_boolean (run->random) ? GST_STATE_READY : GST_STATE_NULL) ==
      GST_STATE_CHANGE_SUCCESS);

  forget_flow_errors (run);
  checker_restart (run->checker);
  if (run->branch)
    checker_restart (run->branch_checker);
  set_state (run, g_rand_boolean (run->random) ? GST_STATE_PAUSED : GST_STATE_PLAYING);
}

/* On the source, because each sink of a tee would send the seek again. */
static void
seek (Run *run)
{
  /* Even with stock elements alone, a bin that is on its way back to PLAYING from one seek can be
   * left pending for good by the next. */
  if (GST_STATE_TARGET (run->pipeline) == GST_STATE_PLAYING)
    settle (run);
  check_health (run);
  fail_unless (gst_element_seek_simple (child (run->pipeline, "src"), GST_FORMAT_TIME,
      GST_SEEK_FLAG_FLUSH, g_rand_int_range (run->random, 0, 10000) * NUMBERED_TIME));
  forget_flow_errors (run);
}

static void
change_caps (Run *run)
{
  static const gchar *const formats[] = { "GRAY8", "RGB" }, *const ends[] = { "in", "out" };
  static const int sides[] = { 16, 24, 48 };
  g_autofree gchar *text =
      g_strdup_printf ("video/x-raw," NUMBERED_RATE ",format=%s,width=%d,height=%d",
          PICK (run, formats), PICK (run, sides), PICK (run, sides));

  gst_util_set_object_arg (child (run->pipeline, PICK (run, ends)), "caps", text);
}

/* None of these changes a flat picture. */
static void
change_property (Run *run)
{
  static const gchar *const changes[][3] = {
    { "up", "max-in-flight", "1" },
    { "up", "max-in-flight", "0" },
    { "down", "max-in-flight", "1" },
    { "down", "max-in-flight", "3" },
    { "down", "max-in-flight", "0" },
    { "process", "blur", "1" },
    { "process", "blur", "0" },
    { "process", "crop-left", "4" },
    { "process", "crop-left", "0" },
    { "process", "scale-method", "lanczos" },
    { "process", "scale-method", "nearest" },
    { "process", "video-direction", "90r" },
    { "process", "video-direction", "identity" },
    { "deinterlace", "mode", "interlaced" },
    { "deinterlace", "mode", "auto" },
    { "deinterlace", "method", "linear" },
    { "deinterlace", "method", "adaptive" },
    { "deinterlace", "fields", "bottom" },
  };
  const gchar *const *change = PICK (run, changes);

  gst_util_set_object_arg (child (run->pipeline, change[0]), change[1], change[2]);
}

static GstPadProbeReturn
note_block (GstPad *pad, GstPadProbeInfo *info, gpointer is_blocked)
{
  g_atomic_int_set ((gint *) is_blocked, TRUE);
  return GST_PAD_PROBE_OK;
}

/* Returns the probe, once it holds a frame. */
static gulong
block (Run *run, GstPad *pad)
{
  g_atomic_int_set (&run->is_blocked, FALSE);
  const gulong probe = gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER,
      note_block, &run->is_blocked, NULL);

  wait_until (g_atomic_int_get (&run->is_blocked));
  return probe;
}

static void
replace_process (const Run *run)
{
  GstElement *old = child (run->pipeline, "process");
  GstElement *fresh =
      gst_element_factory_make_full ("gpuprocess", "name", "process", "add-borders", FALSE, NULL);

  gst_element_set_state (old, GST_STATE_NULL);
  gst_bin_remove (GST_BIN (run->pipeline), old);
  gst_bin_add (GST_BIN (run->pipeline), fresh);
  fail_unless (gst_element_link_many (
      child (run->pipeline, "queue"), fresh, child (run->pipeline, "down"), NULL));
  gst_element_sync_state_with_parent (fresh);
}

/* Puts a new gpuprocess in, or links gpudownload again while frames queue up in it. */
static void
relink (Run *run)
{
  const gboolean replaces = g_rand_boolean (run->random);
  const GstElement *before = child (run->pipeline, replaces ? "queue" : "down");
  GstPad *pad = before->srcpads->data;

  let_frames_flow (run);
  const gulong probe = block (run, pad);

  if (replaces) {
    replace_process (run);
  } else {
    g_autoptr (GstPad) peer = gst_pad_get_peer (pad);

    gst_pad_unlink (pad, peer);
    fail_unless (gst_pad_link_full (pad, peer, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK);
  }
  gst_pad_remove_probe (pad, probe);
}

static void
remove_branch (Run *run)
{
  g_autoptr (GstPad) pad = gst_pad_get_peer (run->branch->sinkpads->data);

  gst_element_release_request_pad (child (run->pipeline, "tee"), pad);
  gst_element_set_state (run->branch, GST_STATE_NULL);
  checker_assert (run->branch_checker);
  gst_bin_remove (GST_BIN (run->pipeline), g_steal_pointer (&run->branch));
}

/* A branch whose sink waited in PAUSED would block the tee before the other sink had a frame. */
static GstPadProbeReturn
keep_from_sink (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  return GST_PAD_PROBE_DROP;
}

static void
toggle_branch (Run *run)
{
  static const gchar *const lines[] = {
    "queue ! gpudownload ! fakesink name=end async=false",
    "queue ! gputensor width=8 height=8 dtype=uint8 ! gpudownload ! fakesink "
    "name=end async=false",
    "queue ! gpuprocess add-borders=false ! "
    "video/x-raw(memory:GPUMemory),width=4,height=4 ! fakesink name=end async=false",
  };

  let_frames_flow (run);
  if (run->branch) {
    remove_branch (run);
    return;
  }

  run->branch = gst_parse_bin_from_description (PICK (run, lines), TRUE, NULL);
  run->branch_checker = check_numbers (child (run->branch, "end"), TRUE);
  gst_pad_add_probe (GST_ELEMENT (child (run->branch, "end"))->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER, keep_from_sink, NULL, NULL);
  gst_bin_add (GST_BIN (run->pipeline), run->branch);
  gst_element_sync_state_with_parent (run->branch);

  /* Even with stock elements alone, a pad that is linked in the middle of a push can miss a sticky
   * event. */
  GstElement *tee = child (run->pipeline, "tee");
  const gulong probe = block (run, tee->sinkpads->data);
  fail_unless (gst_element_link (tee, run->branch));
  gst_pad_remove_probe (tee->sinkpads->data, probe);
  wait_until ((check_health (run), g_atomic_int_get (&run->branch_checker->n_frames) > 0));
}

static void
run_seed (guint32 seed, const gchar *device)
{
  static void (*const steps[]) (Run *) = { let_frames_flow, let_frames_flow, pause_pipeline,
    restart, seek, seek, change_caps, change_caps, change_property, change_property, relink,
    toggle_branch };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc name=src ! capsfilter name=in caps-change-mode=delayed "
                    "caps=video/x-raw,format=GRAY8,width=24,height=24," NUMBERED_RATE " ! "
                    "gpuupload name=up device=%s transfer-mode=%s ! "
                    "gpudeinterlace name=deinterlace fields=top mode=%s ! tee name=tee ! queue "
                    "name=queue max-size-buffers=2 ! "
                    "gpuprocess name=process add-borders=false ! gpudownload name=down ! "
                    "capsfilter name=out caps-change-mode=delayed caps=video/x-raw,format=GRAY8 ! "
                    "fakesink name=sink",
          device, seed % 3 ? "dma" : "mapped", seed % 2 ? "auto" : "interlaced");
  Run run = { seed, random, pipeline, check_numbers (child (pipeline, "sink"), FALSE) };

  number_frames (child (pipeline, "src"));
  let_frames_flow (&run);
  for (int i = 0; i < N_STEPS; i++) {
    const gint step = g_rand_int_range (random, 0, G_N_ELEMENTS (steps));

    GST_INFO ("step %d is of kind %d", i, step);
    steps[step](&run);
    g_usleep (g_rand_int_range (random, 0, 500));
  }
  let_frames_flow (&run);

  /* GstBaseTransform says this whenever a flush cuts a negotiation short. */
  g_autofree gchar *text = take_reports (pipeline);
  g_autoptr (GString) reports = g_string_new (text);
  g_string_replace (reports, "warning: not negotiated", "", 0);
  fail_unless_equals_string (g_strstrip (reports->str), "");
}

static void
run_seeds (const gchar *device)
{
  const gchar *chosen = g_getenv ("GST_GPU_SEED");
  const guint32 first = chosen ? (guint32) g_ascii_strtoull (chosen, NULL, 10) : 1;

  for (guint32 seed = first; seed < first + (is_soaking () ? 40 : 4); seed++) {
    g_print ("# seed %u\n", seed);
    run_seed (seed, device);
  }
}

GST_START_TEST (on_a_device_with_random_delays)
{
  mock_delay_at_random (400);
  run_seeds (MOCK);
}
GST_END_TEST;

GST_START_TEST (on_the_device_under_test)
{
  run_seeds (gst_gpu_context_get_device_name (suite_context ()));
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, on_a_device_with_random_delays);
  tcase_add_test (tests, on_the_device_under_test);
}
