/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The elements of the three jobs in pipelines/, on small numbered frames, with seeks, new caps and
 * new values at random. GST_GPU_SOAK=1 runs each for 100,000 frames, and GST_GPU_SEED sets the
 * seed. */
#include "gst/gpu/gpu.h"
#include "support/numbered.h"
#include "support/outsiders.h"
#include "support/usage.h"

#define ON_GPU "video/x-raw(memory:GPUMemory)"
#define SINK "fakesink async=false name="
#define N_CAMERAS 16

/* Over the peak of the first fifth. That is less than malloc's smallest block for each frame. */
#define HEAP_SLACK (1 << 20)

/* An element, a property and a value. None of the values changes a flat picture. */
typedef const gchar *const Change[3];

typedef struct {
  const gchar *name;
  GstElement *pipeline;
  const gchar *seeks_at; /* the element whose source pad takes them */
  const gchar *caps;     /* of the inputs, less their size */
  guint n_inputs;
  const Change *changes;
  gsize n_changes;
  GPtrArray *checkers; /* The first counts the job's frames. */
} Job;

#define CHANGES(list) .changes = (list), .n_changes = G_N_ELEMENTS (list)

static gpointer
nth_child (const Job *job, const gchar *prefix, guint number)
{
  g_autofree gchar *name = g_strdup_printf ("%s%u", prefix, number);

  return child (job->pipeline, name);
}

/* Returns a line with @count inputs, each of which goes on as @rest says for its number "#". */
static GString *
describe_inputs (const Job *job, const gchar *rest)
{
  GString *line = g_string_new (NULL);

  for (guint i = 0; i < job->n_inputs; i++) {
    g_autofree gchar *number = g_strdup_printf ("%u", i);

    g_string_append_printf (line,
        "videotestsrc name=src# pattern=black ! capsfilter name=caps# caps-change-mode=delayed "
        "caps=%s,width=24,height=24 ! gpuupload ! %s ",
        job->caps, rest);
    g_string_replace (line, "#", number, 0);
  }
  return line;
}

static gint
count_frames (const Job *job)
{
  g_autoptr (GstMessage) failure = gst_bus_pop_filtered (job->pipeline->bus, GST_MESSAGE_ERROR);
  g_autofree gchar *details = NULL;

  if (failure)
    gst_message_parse_error (failure, NULL, &details);
  fail_if (failure, "%s %s", details, take_reports (job->pipeline));
  g_ptr_array_foreach (job->checkers, (GFunc) (GCallback) checker_assert, NULL);
  return g_atomic_int_get (&((Checker *) job->checkers->pdata[0])->n_frames);
}

/* Each seek goes further on, so that a frame from before it cannot pass for one after it. */
static void
seek (const Job *job, GstClockTime *position)
{
  *position += 1000 * GST_SECOND;
  fail_unless (
      gst_pad_send_event (GST_ELEMENT (child (job->pipeline, job->seeks_at))->srcpads->data,
          gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
              (gint64) *position, GST_SEEK_TYPE_NONE, 0)));

  /* A stock element that is flushed with caps in flight gives its source a flow error. */
  gst_bus_set_flushing (job->pipeline->bus, TRUE);
  gst_bus_set_flushing (job->pipeline->bus, FALSE);
}

static void
change_caps (const Job *job, GRand *random)
{
  const gint side = 24 * g_rand_int_range (random, 1, 4);
  g_autofree gchar *caps = g_strdup_printf ("%s,width=%d,height=%d", job->caps, side, side);

  gst_util_set_object_arg (
      nth_child (job, "caps", g_rand_int_range (random, 0, (gint) job->n_inputs)), "caps", caps);
}

static void
change_property (const Job *job, GRand *random)
{
  const gchar *const *change = job->changes[g_rand_int_range (random, 0, (gint) job->n_changes)];
  g_autofree gchar *path = g_strconcat (change[0], "::", change[1], NULL);
  g_autoptr (GObject) target = NULL;
  GParamSpec *property;

  fail_unless (gst_child_proxy_lookup (GST_CHILD_PROXY (job->pipeline), path, &target, &property));
  gst_util_set_object_arg (target, property->name, change[2]);
}

/* The ring is made on first use. That may be late, when a flush keeps our pool from a source. */
static void
make_staging_ring (void)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=1 ! identity drop-allocation=true ! gpuupload ! fakesink");

  pipeline_play (pipeline);
}

/* A source that a flush kept from our pool has its own pinned in place, until it next negotiates.
 * Unpinning stalls the device, so that pool then stays pinned until a trim. */
static void
unpin_sources (const Job *job, GRand *random, const Usage *warm)
{
  gst_gpu_context_trim (suite_context ());
  for (guint i = 0; i < 20 * job->n_inputs && get_usage ().pinned > warm->pinned; i++) {
    const gint wanted = count_frames (job) + 40;

    change_caps (job, random);
    wait_until (count_frames (job) >= wanted);
    gst_gpu_context_trim (suite_context ());
  }
}

static void
run_job (const Job *job)
{
  const gchar *seed = g_getenv ("GST_GPU_SEED");
  g_autoptr (GRand) random = g_rand_new_with_seed (seed ? g_ascii_strtoull (seed, NULL, 10) : 1);
  const gint n_frames = is_soaking () ? 100000 : 600;
  GstClockTime position = 0;
  Usage warm = { 0 };

  make_staging_ring ();
  for (guint i = 0; i < job->n_inputs; i++)
    number_frames (nth_child (job, "src", i));
  gst_element_set_state (job->pipeline, GST_STATE_PLAYING);

  for (gint seen = 0; seen < n_frames; seen = count_frames (job)) {
    const gint wanted = count_frames (job) + g_rand_int_range (random, 1, 40);
    const gint step = g_rand_int_range (random, 0, 4);

    wait_until (count_frames (job) >= wanted);
    if (seen < n_frames / 5)
      raise_peak (&warm);
    if (step == 0)
      seek (job, &position);
    else if (step == 1)
      change_caps (job, random);
    else
      change_property (job, random);
  }

  /* A short run does not meet every size before it counts as warm. */
  if (is_soaking ()) {
    unpin_sources (job, random, &warm);
    assert_flat (job->name, &warm, HEAP_SLACK);
  }

  /* GstBaseTransform says this whenever a flush cuts a negotiation short. */
  g_autofree gchar *text = take_reports (job->pipeline);
  g_autoptr (GString) reports = g_string_new (text);
  g_string_replace (reports, "warning: not negotiated", "", 0);
  fail_unless_equals_string (g_strstrip (reports->str), "");
  gst_element_set_state (job->pipeline, GST_STATE_NULL);
  count_frames (job);
}

/* Sends each row of a batch to the checker of its input, as a frame of its own. */
static GstPadProbeReturn
split_batch (GstPad *pad, GstPadProbeInfo *info, gpointer checkers)
{
  Checker **by_input = (Checker **) ((GPtrArray *) checkers)->pdata;

  if (GST_IS_EVENT (info->data)) {
    for (guint i = 0; i < N_CAMERAS; i++)
      checker_see (by_input[i], NULL, info->data);
    return GST_PAD_PROBE_OK;
  }

  const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (info->data);
  const gsize size = (gsize) 3 * 8 * 8;
  for (guint i = 0; i < meta->n_rows; i++) {
    g_autoptr (GstBuffer) row =
        gst_buffer_copy_region (info->data, GST_BUFFER_COPY_MEMORY, i * size, size);

    row->pts = meta->rows[i].pts;
    checker_see (
        by_input[g_ascii_strtoull (GST_PAD_NAME (meta->rows[i].pad) + strlen ("sink_"), NULL, 10)],
        NULL, GST_MINI_OBJECT (row));
  }
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (analytics)
{
  static const Change changes[] = {
    { "batch", "batch-size", "5" },
    { "batch", "batch-size", "16" },
    { "batch", "batch-size", "24" },
    { "down", "max-in-flight", "1" },
    { "down", "max-in-flight", "0" },
  };
  g_autoptr (GPtrArray) checkers = g_ptr_array_new_with_free_func ((GDestroyNotify) checker_free);
  Job job = { .name = "analytics",
    .seeks_at = "batch",
    .caps = "video/x-raw,format=GRAY8," NUMBERED_RATE,
    .n_inputs = N_CAMERAS,
    CHANGES (changes),
    .checkers = checkers };
  g_autoptr (GString) inputs = describe_inputs (&job, "batch.sink_#");
  g_autoptr (Pipeline) pipeline = job.pipeline = pipeline_new (
      "gpubatch name=batch width=8 height=8 dtype=uint8 ! gpudownload name=down ! " SINK "sink %s",
      inputs->str);

  for (guint i = 0; i < N_CAMERAS; i++)
    g_ptr_array_add (checkers, checker_new (FALSE));
  gst_pad_add_probe (GST_ELEMENT (child (pipeline, "sink"))->sinkpads->data,
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH, split_batch, checkers,
      NULL);
  run_job (&job);
}
GST_END_TEST;

/* Both inputs have the same numbers, so the canvas is flat only if they keep in step. */
GST_START_TEST (broadcast)
{
  static const Change changes[] = {
    { "mix::sink_1", "xpos", "-5" },
    { "mix::sink_1", "xpos", "31" },
    { "mix::sink_1", "width", "17" },
    { "mix::sink_1", "width", "40" },
    { "mix::sink_1", "alpha", "0.5" },
    { "mix::sink_1", "alpha", "1" },
    { "mix", "scale-method", "lanczos" },
    { "mix", "scale-method", "bilinear" },
    { "deinterlace0", "method", "linear" },
    { "deinterlace0", "method", "adaptive" },
    { "deinterlace1", "mode", "disabled" },
    { "deinterlace1", "mode", "interlaced" },
  };
  g_autoptr (GPtrArray) checkers = g_ptr_array_new ();
  Job job = { .name = "broadcast",
    .seeks_at = "mix",
    .caps = "video/x-raw,format=GRAY8," NUMBERED_RATE,
    .n_inputs = 2,
    CHANGES (changes),
    .checkers = checkers };
  g_autoptr (GString) line = describe_inputs (&job,
      "gpuprocess ! " ON_GPU
      ",format=v210 ! gpudeinterlace name=deinterlace# mode=interlaced fields=top ! mix.sink_#");

  for (guint i = 0; i < 4; i++)
    g_string_append_printf (line,
        "ladder. ! queue max-size-buffers=4 ! gpuprocess ! gpudownload ! "
        "video/x-raw,format=GRAY8,width=%u,height=%u ! " SINK "sink%u ",
        48 - 8 * i, 48 - 8 * i, i);
  g_autoptr (Pipeline) pipeline = job.pipeline = pipeline_new (
      "gpucompositor name=mix sink_0::width=48 sink_0::height=48 ! " ON_GPU
      ",format=P010_10LE,width=48,height=48 ! "
      "clockoverlay color=0 outline-color=0 draw-shadow=false ! gpuoverlay ! tee name=ladder %s",
      line->str);

  for (guint i = 0; i < 4; i++)
    g_ptr_array_add (checkers, check_numbers (nth_child (&job, "sink", i), FALSE));
  run_job (&job);
}
GST_END_TEST;

GST_START_TEST (machine_vision)
{
  static const Change changes[] = {
    { "process", "undistort", "<90,90,12,12,-0.2,0,0,0,0>" },
    { "process", "undistort", "<99,99,10,14,-0.1,0,0,0,0>" },
    { "process", "denoise", "1" },
    { "process", "denoise", "0" },
    { "lender", "max-held", "2" },
    { "lender", "max-held", "16" },
  };
  g_autofree gchar *socket = g_build_filename (g_get_user_cache_dir (), "socket", NULL);
  g_autofree gchar *take = g_build_filename (g_get_user_cache_dir (), "take.raw", NULL);
  g_autoptr (GPtrArray) checkers = g_ptr_array_new ();
  Job job = { .name = "machine vision",
    .seeks_at = "src0",
    .caps = "video/x-bayer,format=rggb," NUMBERED_RATE,
    .n_inputs = 1,
    CHANGES (changes),
    .checkers = checkers };
  g_autoptr (GString) input =
      describe_inputs (&job, "gpuprocess name=process ! " ON_GPU ",format=RGB");
  g_autoptr (Pipeline) reader =
      pipeline_new ("gpuipcsrc socket-path=%s ! gpudownload ! " SINK "sink", socket);
  g_autoptr (Pipeline) replay =
      pipeline_new ("gpufilesrc location=%s ! gpudownload ! " SINK "sink", take);
  g_autoptr (Pipeline) pipeline = job.pipeline = pipeline_new (
      "%s ! %s ! tee name=t t. ! queue max-size-buffers=4 ! gpudownload ! " SINK "sink "
      "t. ! queue max-size-buffers=4 ! gpufilesink name=recorder location=%s async=false "
      "t. ! queue max-size-buffers=4 ! gpuipcsink name=lender socket-path=%s sync=false "
      "async=false",
      input->str, is_on_gpu () ? "invert ! invert" : "testfilter", take, socket);
  Checker *lent = check_numbers (child (reader, "sink"), TRUE);
  Checker *recorded = check_numbers (child (replay, "sink"), TRUE);

  /* A flush loses frames at the tee, and a slow reader loses more. */
  lent->may_skip = recorded->may_skip = TRUE;
  g_ptr_array_add (checkers, check_numbers (child (pipeline, "sink"), FALSE));
  g_ptr_array_add (checkers, lent);
  gst_element_set_state (reader, GST_STATE_PLAYING);
  run_job (&job);
  fail_unless (g_atomic_int_get (&lent->n_frames) > 0);

  pipeline_play (replay);
  checker_assert (recorded);
  fail_unless_equals_uint64 (recorded->n_frames, stat_of (pipeline, "recorder", "frames"));
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  register_outsiders ();
  tcase_add_test (tests, analytics);
  if (can_run (has_element ("clockoverlay"), "clockoverlay"))
    tcase_add_test (tests, broadcast);
  if (can_run (!is_on_gpu () || has_element ("invert"), "the example element invert"))
    tcase_add_test (tests, machine_vision);
}
