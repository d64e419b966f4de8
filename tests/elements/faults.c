/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fails each call to the device in turn, in each element. Every time there must be one clear error
 * or every frame, no wrong frame, a way back to NULL, and no leak. */
#include "base/messages.h"
#include "support/numbered.h"
#include "support/outsiders.h"
#include "support/recording.h"

#define N_FRAMES 4
#define DEVICE "cpu:2"
#define FRAMES \
  "videotestsrc name=src num-buffers=" G_STRINGIFY ( \
      N_FRAMES) " ! video/x-raw,format=GRAY8,width=16,height=16," NUMBERED_RATE
#define UPLOAD " ! gpuupload max-in-flight=2 device=" DEVICE
#define DOWNLOAD " ! gpudownload max-in-flight=2"
#define DEINTERLACE " ! gpudeinterlace mode=interlaced fields=top"
#define SMALLER " ! video/x-raw,format=RGB,width=8,height=8"
#define SINK " ! fakesink name=sink"

typedef struct {
  const gchar *line;
  const gchar *recording;                 /* that the line writes, to be checked as its frames */
  void (*prepare) (GstElement *pipeline); /* or NULL */
  gboolean has_threads; /* several elements may each run out of memory at the same time */
} Job;

static guint
count_recorded (const gchar *path)
{
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return 0;

  g_autoptr (Pipeline) pipeline =
      pipeline_new ("gpufilesrc device=cpu location=%s ! gpudownload" SINK, path);
  Checker *checker = check_numbers (child (pipeline, "sink"), FALSE);

  pipeline_play (pipeline);
  checker_assert (checker);
  return g_atomic_int_get (&checker->n_frames);
}

static void
run_job (const Job *job, const gchar *fault)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("%s", job->line);
  Checker *checker = job->recording ? NULL : check_numbers (child (pipeline, "sink"), FALSE);

  if (job->recording)
    unlink (job->recording);
  if (g_str_has_prefix (job->line, FRAMES))
    number_frames (child (pipeline, "src"));
  if (job->prepare)
    job->prepare (pipeline);

  const GstMessageType end = pipeline_finish (pipeline);
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  if (checker)
    checker_assert (checker);

  const guint n_frames =
      checker ? (guint) g_atomic_int_get (&checker->n_frames) : count_recorded (job->recording);
  g_autofree gchar *reports = take_reports (pipeline);
  const gchar *error = strstr (reports, "error: ");
  const gboolean is_clear = error &&
      !g_regex_match_simple ("error: (?!.*injected fault)", reports, 0, 0) &&
      (job->has_threads || !strstr (error + 1, "error: "));

  fail_unless (end == GST_MESSAGE_EOS ? n_frames == N_FRAMES && (!error || is_clear) : is_clear,
      "%s gives %u frames and \"%s\" in %s", fault, n_frames, reports, job->line);
}

static void
note_closing (gpointer is_closed, GObject *device)
{
  g_atomic_int_set ((gint *) is_closed, TRUE);
}

/* Returns FALSE if the job has no such call. */
static gboolean
check_fault (const Job *job, GstGpuCall call, guint nth, guint count)
{
  g_autofree gchar *fault =
      g_strdup_printf ("failing %u of call %d from number %u", count, call, nth);
  GstGpuContext *context = gst_gpu_context_get (DEVICE, NULL);
  GstGpuDevice *device = gst_gpu_context_get_device (context);
  const guint target = gst_gpu_cpu_device_count (device, call) + nth;
  gint is_closed = FALSE;

  gst_gpu_cpu_device_fail (device, call, nth, count);
  run_job (job, fault);
  const gboolean happened = gst_gpu_cpu_device_count (device, call) >= target;

  /* Every block, queue and fence holds the device, which checks its memory as it closes. */
  g_object_weak_ref (G_OBJECT (device), note_closing, &is_closed);
  gst_object_unref (context);
  wait_until (g_atomic_int_get (&is_closed));
  return happened;
}

static void
check_job (Job job)
{
  guint n_faults = 0;

  for (GstGpuCall call = 0; call < GST_GPU_N_CALLS; call++) {
    for (guint nth = 1; check_fault (&job, call, nth, 1); nth++, n_faults++)
      check_fault (&job, call, nth, G_MAXUINT);
  }
  fail_unless (n_faults > N_FRAMES);
}

/* Offers a pool with a maximum, which gpudownload then fills. */
static GstPadProbeReturn
offer_pool (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  if (GST_QUERY_TYPE (info->data) != GST_QUERY_ALLOCATION)
    return GST_PAD_PROBE_OK;

  g_autoptr (GstBufferPool) pool = gst_video_buffer_pool_new ();
  gst_query_add_allocation_pool (info->data, pool, 256, 2, 2);
  return GST_PAD_PROBE_HANDLED;
}

static void
give_sink_a_pool (GstElement *pipeline)
{
  const GstElement *sink = child (pipeline, "sink");

  gst_pad_add_probe (
      sink->sinkpads->data, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, offer_pool, NULL, NULL);
}

GST_START_TEST (the_main_job)
{
  check_job ((Job){ FRAMES UPLOAD " ! gpuprocess" DOWNLOAD SMALLER SINK });
}
GST_END_TEST;

GST_START_TEST (several_passes)
{
  check_job (
      (Job){ FRAMES UPLOAD " ! gpuprocess blur=1 denoise=1 undistort=<9,9,8,8,-0.01,0,0,0,0> "
                           "crop-left=1 add-borders=false" DOWNLOAD SMALLER SINK });
}
GST_END_TEST;

GST_START_TEST (other_peoples_memory)
{
  check_job ((Job){ FRAMES " ! identity drop-allocation=true" UPLOAD DOWNLOAD SINK,
      .prepare = give_sink_a_pool });
}
GST_END_TEST;

GST_START_TEST (zero_copy)
{
  check_job ((Job){ FRAMES UPLOAD " transfer-mode=mapped ! gpuprocess" DOWNLOAD
                                  " transfer-mode=mapped" SMALLER SINK });
}
GST_END_TEST;

/* The regions are drawn in no colour, or hidden by their own grey, so the frames keep their
 * numbers. */
static GstPadProbeReturn
add_regions (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  info->data = gst_buffer_make_writable (info->data);
  gst_buffer_add_video_region_of_interest_meta (info->data, "face", 2, 2, 9, 9);
  return GST_PAD_PROBE_OK;
}

static void
give_frames_regions (GstElement *pipeline)
{
  const GstElement *source = child (pipeline, "src");

  gst_pad_add_probe (source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, add_regions, NULL, NULL);
}

GST_START_TEST (overlays)
{
  check_job ((Job){ FRAMES UPLOAD " ! gpuoverlay redact=face color=1 labels=false" DOWNLOAD SINK,
      .prepare = give_frames_regions });
}
GST_END_TEST;

GST_START_TEST (compositing)
{
  check_job ((Job){ .line = FRAMES UPLOAD " ! tee name=t ! queue ! gpucompositor name=mix "
                                          "sink_1::width=7 sink_1::alpha=0.5" DOWNLOAD SINK
                                          " t. ! queue ! mix.",
      .has_threads = TRUE });
}
GST_END_TEST;

GST_START_TEST (tensors)
{
  check_job ((Job){ FRAMES UPLOAD " ! gputensor width=8 dtype=uint8" DOWNLOAD SINK });
}
GST_END_TEST;

GST_START_TEST (batches)
{
  check_job ((Job){
      .line = FRAMES UPLOAD " ! gpubatch width=8 dtype=uint8" DOWNLOAD SINK, .has_threads = TRUE });
}
GST_END_TEST;

GST_START_TEST (outside_filters)
{
  check_job ((Job){ .line = FRAMES UPLOAD " ! tee name=t ! testinplace ! testfilter" DOWNLOAD SINK
                                          " async=false  t. ! fakesink async=false" });
}
GST_END_TEST;

GST_START_TEST (outside_aggregators)
{
  check_job ((Job){ .line = FRAMES " ! tee name=t ! queue" UPLOAD
                                   " ! testmix name=mix ! testvideomix" DOWNLOAD SINK
                                   " t. ! queue ! gpuupload device=cpu ! mix.",
      .has_threads = TRUE });
}
GST_END_TEST;

GST_START_TEST (deinterlacing)
{
  check_job ((Job){ FRAMES UPLOAD DEINTERLACE DOWNLOAD SINK });
  check_job ((Job){ FRAMES " ! videocrop left=4 top=2" UPLOAD DEINTERLACE DOWNLOAD SINK });
}
GST_END_TEST;

GST_START_TEST (other_processes)
{
  g_autofree gchar *line = g_strdup_printf (FRAMES UPLOAD
      " ! gpuoverlay ! gpuipcsink sync=false wait-for-connection=true socket-path=%s/socket"
      " gpuipcsrc socket-path=%s/socket" DOWNLOAD SINK " async=false",
      g_get_user_cache_dir (), g_get_user_cache_dir ());

  check_job ((Job){ line, .has_threads = TRUE });
}
GST_END_TEST;

GST_START_TEST (files)
{
  static const gchar *const ways[] = { "posix", "cufile" };
  const gsize n_ways = cufile_is_real () ? 1 : G_N_ELEMENTS (ways);

  for (gsize i = 0; i < n_ways; i++) {
    g_autoptr (Recording) path = recording_new ();
    g_autofree gchar *writes =
        g_strdup_printf (FRAMES UPLOAD " ! gpufilesink io=%s location=%s", ways[i], path);
    g_autofree gchar *reads = g_strdup_printf (
        "gpufilesrc device=" DEVICE " io=%s location=%s" DOWNLOAD SINK, ways[i], path);

    check_job ((Job){ writes, path });
    run_job (&(Job){ writes, path }, "no fault");
    check_job ((Job){ reads });
  }
}
GST_END_TEST;

/* Returns the error that the bus gets for one of @domain. */
static GError *
report (GQuark domain, gint code)
{
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  g_autoptr (GError) cause = g_error_new_literal (domain, code, "The cause.");
  GstGpuStats *stats = gst_gpu_stats_new ();
  GError *posted = NULL;

  fail_unless_equals_int (gst_gpu_report_error (pipeline, stats, cause), GST_FLOW_ERROR);
  gst_gpu_stats_unref (stats);
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR);
  fail_unless (message);
  gst_message_parse_error (message, &posted, NULL);
  fail_unless_equals_string (posted->message, "The cause.");
  return posted;
}

GST_START_TEST (a_code_of_another_domain_is_not_taken_for_ours)
{
  g_autoptr (GError) glib = report (G_FILE_ERROR, GST_GPU_ERROR_BAD_FRAME);
  g_autoptr (GError) gstreamer = report (GST_STREAM_ERROR, GST_STREAM_ERROR_DECRYPT_NOKEY);

  fail_unless (g_error_matches (glib, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED));
  fail_unless (g_error_matches (gstreamer, GST_STREAM_ERROR, GST_STREAM_ERROR_DECRYPT_NOKEY));
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  register_outsiders ();
  tcase_add_test (tests, the_main_job);
  tcase_add_test (tests, several_passes);
  tcase_add_test (tests, other_peoples_memory);
  tcase_add_test (tests, zero_copy);
  tcase_add_test (tests, overlays);
  tcase_add_test (tests, compositing);
  tcase_add_test (tests, tensors);
  tcase_add_test (tests, batches);
  tcase_add_test (tests, outside_filters);
  tcase_add_test (tests, outside_aggregators);
  tcase_add_test (tests, deinterlacing);
  tcase_add_test (tests, other_processes);
  tcase_add_test (tests, files);
  tcase_add_test (tests, a_code_of_another_domain_is_not_taken_for_ours);
}
