/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gputrace's verdicts. Each test makes one part far slower than all the rest, by sleeping in it.
 * tests/python has the trace file. */
#define GST_USE_UNSTABLE_API

#include "support/outsiders.h"
#include "support/recording.h"
#include "trace/tally.h"

#define SLOW 20000
#define SOURCE "videotestsrc num-buffers=40 ! " VIDEO (GRAY8, 16, 16)
#define SINK VIDEO (GRAY8, 8, 8) " ! fakesink name=sink"
#define SLEEP "identity sleep-time=" G_STRINGIFY (SLOW)

static GString *printed;

static void
keep_text (const gchar *text)
{
  g_string_append (printed, text);
}

/* Takes over @pipeline, and fails unless its summary matches the glob. */
static void
check_summary (GstElement *pipeline, const gchar *pattern)
{
  g_autoptr (GString) text = printed = g_string_new (NULL);

  g_set_printerr_handler (keep_text);
  pipeline_play (pipeline);
  pipeline_free (pipeline);
  g_set_printerr_handler (NULL);
  fail_unless (g_pattern_match_simple (pattern, text->str), "%s", text->str);
}

static void
sleep_in (GstGpuWork work, gpointer slow_work)
{
  if (work == GPOINTER_TO_UINT (slow_work))
    g_usleep (SLOW);
}

static void
slow_down (GstGpuWork work)
{
  gst_gpu_cpu_device_set_hook (mock_device (), sleep_in, GUINT_TO_POINTER (work));
}

/* Memory that is slow to read, as a frame grabber's can be. */
static gpointer
map_slowly (GstMemory *memory, gsize size, GstMapFlags flags)
{
  g_usleep (SLOW);
  return memory + 1;
}

static void
unmap (GstMemory *memory)
{
}

static void
free_memory (GstAllocator *allocator, GstMemory *memory)
{
  g_free (memory);
}

typedef GstAllocator SlowAllocator;
typedef GstAllocatorClass SlowAllocatorClass;

GType slow_allocator_get_type (void);
G_DEFINE_TYPE (SlowAllocator, slow_allocator, GST_TYPE_ALLOCATOR)

static void
slow_allocator_class_init (SlowAllocatorClass *klass)
{
  klass->free = free_memory;
}

static void
slow_allocator_init (SlowAllocator *self)
{
  self->mem_type = "Grabber";
  self->mem_map = map_slowly;
  self->mem_unmap = unmap;
}

static GstPadProbeReturn
swap_memory (GstPad *pad, GstPadProbeInfo *info, gpointer allocator)
{
  GstMemory *memory = g_malloc0 (sizeof (GstMemory) + 256);

  gst_memory_init (memory, GST_MEMORY_FLAG_NO_SHARE, allocator, NULL, 256, 0, 0, 256);
  gst_buffer_unref (info->data);
  info->data = gst_buffer_new ();
  gst_buffer_append_memory (info->data, memory);
  return GST_PAD_PROBE_OK;
}

static void
check_staging (const gchar *before, const gchar *pattern)
{
  GstElement *pipeline = pipeline_new (SOURCE " ! %s name=last ! " MOCK_PROCESS " ! " SINK, before);
  const GstElement *last = child (pipeline, "last");

  gst_pad_add_probe (last->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, swap_memory,
      gst_object_ref_sink (g_object_new (slow_allocator_get_type (), NULL)), gst_object_unref);
  check_summary (pipeline, pattern);
}

GST_START_TEST (the_source)
{
  check_summary (pipeline_new (SOURCE " ! " SLEEP " ! queue ! " PROCESS " ! " SINK),
      "*\n  up *40 *% for upstream*\n  process *40 *\n  down *40 *Verdict: the source is the limit "
      "(up * videotestsrc*");
}
GST_END_TEST;

GST_START_TEST (the_sink)
{
  check_summary (pipeline_new (SOURCE " ! gpuupload ! queue max-size-buffers=1 ! gpuprocess ! "
                                      "gpudownload name=down max-in-flight=2 ! " SLEEP " ! " SINK),
      "*% for room*% for downstream*Verdict: the sink is the limit (down * to sink)*");
  check_summary (pipeline_new (SOURCE " ! gpuupload ! gputensor name=last ! " SLEEP " ! fakesink"),
      "*Verdict: the sink is the limit (last *");
}
GST_END_TEST;

GST_START_TEST (the_link)
{
  slow_down (GST_GPU_WORK_UPLOAD);
  check_summary (pipeline_new (SOURCE " ! " MOCK_PROCESS " ! " SINK),
      "*Verdict: the link in is the limit*GPU.\n");
  slow_down (GST_GPU_WORK_DOWNLOAD);
  check_summary (pipeline_new (SOURCE " ! " MOCK_PROCESS " ! " SINK),
      "*Verdict: the link out is the limit*GPU.\n");
  check_summary (pipeline_new (SOURCE " ! " MOCK_PROCESS " max-in-flight=1 ! " SINK),
      "*overlapped for 0%*link out*remove max-in-flight=1 from down*");
}
GST_END_TEST;

GST_START_TEST (a_kernel)
{
  slow_down (GST_GPU_WORK_COMPUTE);
  check_summary (pipeline_new (SOURCE " ! " MOCK_PROCESS " ! " SINK),
      "*Verdict: a kernel is the limit, gst_gpu_* in process *");
}
GST_END_TEST;

GST_START_TEST (staging)
{
  check_staging (
      "identity", "*Verdict: staging is the limit*did not use the pinned pool*(Grabber)*");
  check_staging ("identity drop-allocation=true",
      "*Verdict: staging is the limit*never asked for the pinned pool*");
}
GST_END_TEST;

GST_START_TEST (the_pinned_budget)
{
  guint64 limit;

  slow_down (GST_GPU_WORK_UPLOAD);
  g_object_get (suite_context (), "pinned-limit", &limit, NULL);
  g_object_set (suite_context (), "pinned-limit", (guint64) 0, NULL);
  check_summary (pipeline_new (SOURCE " ! " MOCK_PROCESS " ! " SINK),
      "*Verdict: the pinned budget ran out*GST_GPU_PINNED_LIMIT*");
  g_object_set (suite_context (), "pinned-limit", limit, NULL);
}
GST_END_TEST;

GST_START_TEST (no_frames)
{
  check_summary (pipeline_new ("videotestsrc num-buffers=0 ! " PROCESS " ! fakesink"),
      "gputrace: no frame moved*");
}
GST_END_TEST;

GST_START_TEST (a_namesake_is_not_ours)
{
  const GType type = g_type_register_static_simple (
      GST_TYPE_BIN, "GstGpuNamesake", sizeof (GstBinClass), NULL, sizeof (GstBin), NULL, 0);
  GstElement *pipeline = pipeline_new (SOURCE " ! fakesink");

  gst_bin_add (GST_BIN (pipeline), g_object_new (type, NULL));
  check_summary (pipeline, "");
}
GST_END_TEST;

GST_START_TEST (the_arithmetic)
{
  const gint64 weight = __i__;
  GstGpuTally *tally = gst_gpu_tally_new ();
  GstGpuAccount *account = gst_gpu_tally_add_account (tally, "a");

  gst_gpu_tally_set_playing (tally, TRUE);
  const gint64 t = gst_gpu_now ();
  const GstGpuTimedWork works[] = {
    { .kind = GST_GPU_WORK_DOWNLOAD,
        .task.frame = 0,
        .since = t,
        .start = t + 700,
        .end = t + 1000 },
    { .kind = GST_GPU_WORK_UPLOAD, .task.frame = 1, .since = t, .start = t, .end = t + 400 },
    { .kind = GST_GPU_WORK_UPLOAD, .task.frame = 1, .since = t, .start = t + 300, .end = t + 800 },
    { .kind = GST_GPU_WORK_COMPUTE,
        .task.frame = 2,
        .since = t + 50,
        .start = t + 100,
        .end = t + 150 },
  };
  for (gsize i = 0; i < G_N_ELEMENTS (works); i++) {
    GstGpuTimedWork work = works[i];

    work.weight = weight;
    gst_gpu_account_add_work (account, &work);
  }
  gst_gpu_account_close (account);
  gst_gpu_tally_settle (tally, t + 350);
  gst_gpu_tally_settle (tally, G_MAXINT64);

  fail_unless_equals_int64 (gst_gpu_tally_get_length (tally), 1000);
  fail_unless (tally->busy[0] == 800 * weight && tally->busy[1] == 50 * weight &&
      tally->busy[2] == 300 * weight);
  fail_unless (tally->overlapped == 150 * weight && tally->hidden == 50 * weight);
  fail_unless (account->total_latency == 1900 * weight && account->busy == 1250 * weight);
  fail_unless (ABS (gst_gpu_account_get_latency (account, 0.5) - 800) < 24);
  fail_unless (ABS (gst_gpu_account_get_latency (account, 0.99) - 1000) < 30);
  gst_gpu_tally_free (tally);
}
GST_END_TEST;

#define RECORDER "gpufilesink name=file io=posix location=%s"

GST_START_TEST (the_disk_is_blamed_only_when_it_is_slow)
{
  g_autoptr (Recording) path = recording_new ();

  fake_disk.delay = 5ul * SLOW;
  check_summary (pipeline_new (SOURCE " ! gpuupload ! " RECORDER, path),
      "*Verdict: the disk is the limit (file *");
  fake_disk.delay = 0;

  check_summary (pipeline_new ("videotestsrc num-buffers=10 ! " VIDEO (
                                   GRAY8, 16, 16) " ! gpuupload ! " RECORDER " sync=true",
                     path),
      "*Verdict: the sink is the limit (file waited for the clock*sync=false*");

  slow_down (GST_GPU_WORK_DOWNLOAD);
  check_summary (pipeline_new (SOURCE " ! gpuupload device=" MOCK " ! " RECORDER, path),
      "*\n  file *% for the device*Verdict: the link out is the limit*");

  slow_down (GST_GPU_WORK_UPLOAD);
  check_summary (
      pipeline_new ("gpufilesrc name=file device=" MOCK " io=posix location=%s ! fakesink", path),
      "*\n  file *% for the device*Verdict: the link in is the limit*");
}
GST_END_TEST;

GST_START_TEST (outside_elements_are_traced)
{
  check_summary (
      pipeline_new (SOURCE " ! gpuupload device=" MOCK
                           " ! testfilter name=mine ! testmix name=yours ! gpudownload ! fakesink"),
      "*mine * 40 *yours * 40 *");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  register_outsiders ();
  g_autofree gchar *params = g_strdup_printf ("file=%s/trace.json", g_get_user_cache_dir ());

  gst_object_unref (gst_object_ref_sink (
      g_object_new (g_type_from_name ("GstGpuTracer"), "params", params, NULL)));
  tcase_add_test (tests, the_source);
  tcase_add_test (tests, the_sink);
  tcase_add_test (tests, the_link);
  tcase_add_test (tests, a_kernel);
  tcase_add_test (tests, staging);
  tcase_add_test (tests, the_pinned_budget);
  tcase_add_test (tests, the_disk_is_blamed_only_when_it_is_slow);
  tcase_add_test (tests, no_frames);
  tcase_add_test (tests, a_namesake_is_not_ours);
  tcase_add_loop_test (tests, the_arithmetic, 1, 3);
  tcase_add_test (tests, outside_elements_are_traced);
}
