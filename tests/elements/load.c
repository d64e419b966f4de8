/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Long runs, many streams and the largest frames. GST_GPU_SOAK=1 gives them their full size, and
 * adds the tests that need the device to themselves. */
#include <math.h>

#include "memory/block.h"
#include "support/numbered.h"
#include "support/usage.h"

#define STREAM \
  "videotestsrc name=src# num-buffers=%u ! " \
  "video/x-raw,format=GRAY8,width=16,height=16," NUMBERED_RATE \
  " ! gpuupload name=up# ! gpuprocess name=process# ! gpudownload name=down# ! " \
  "video/x-raw,format=RGB,width=8 ! fakesink name=sink# "

/* What the heap may grow by. For the long stream, that is less than malloc's smallest block for
 * each frame. Many threads leave more behind, in malloc's arenas and in the driver. */
#define STREAM_SLACK (128 << 10)
#define THREADS_SLACK (2 << 20)
#define WARM_FRAMES 2000

static GstElement *
streams_new (guint n_streams, guint n_frames, Checker **checkers)
{
  g_autoptr (GString) line = g_string_new (NULL);

  for (guint i = 0; i < n_streams; i++) {
    g_autofree gchar *number = g_strdup_printf ("%u", i);

    g_string_append_printf (line, STREAM, n_frames);
    g_string_replace (line, "#", number, 0);
  }

  GstElement *pipeline = pipeline_new ("%s", line->str);
  for (guint i = 0; i < n_streams; i++) {
    g_autofree gchar *source = g_strdup_printf ("src%u", i), *sink = g_strdup_printf ("sink%u", i);

    number_frames (child (pipeline, source));
    checkers[i] = check_numbers (child (pipeline, sink), FALSE);
  }
  return pipeline;
}

static guint64
count_first_streams_allocations (GstElement *pipeline)
{
  return stat_of (pipeline, "up0", "allocations") + stat_of (pipeline, "process0", "allocations") +
      stat_of (pipeline, "down0", "allocations");
}

/* Returns the allocations of the first stream. */
static guint64
run_streams (guint n_streams, guint n_frames)
{
  g_autofree Checker **checkers = g_new (Checker *, n_streams);
  g_autoptr (Pipeline) pipeline = streams_new (n_streams, n_frames, checkers);

  pipeline_play (pipeline);
  for (guint i = 0; i < n_streams; i++) {
    checker_assert (checkers[i]);
    fail_unless_equals_int (g_atomic_int_get (&checkers[i]->n_frames), n_frames);
  }
  assert_reports (pipeline, "");
  return count_first_streams_allocations (pipeline);
}

static void
empty_the_cache (void)
{
  gst_gpu_context_trim (suite_context ());
}

/* Holds the source once it has warmed up, so that the rest of the stream is really measured. */
static GstPadProbeReturn
block_when_warm (GstPad *pad, GstPadProbeInfo *info, gpointer n_passed)
{
  return (*(gint *) n_passed)++ < WARM_FRAMES ? GST_PAD_PROBE_PASS : GST_PAD_PROBE_OK;
}

GST_START_TEST (a_long_stream)
{
  const gint n_frames = is_soaking () ? 1000000 : 8000;
  Checker *checker;
  g_autoptr (Pipeline) pipeline = streams_new (1, n_frames, &checker);
  GstPad *source = GST_ELEMENT (child (pipeline, "src0"))->srcpads->data;
  gint n_passed = 0;
  const gulong block = gst_pad_add_probe (source,
      GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, block_when_warm, &n_passed, NULL);

  empty_the_cache ();
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  wait_until (g_atomic_int_get (&checker->n_frames) >= WARM_FRAMES);
  const Usage warm = get_usage ();
  const guint64 allocations = count_first_streams_allocations (pipeline);
  gst_pad_remove_probe (source, block);

  /* In steps, so that only a stream which has stopped runs out of time. */
  for (gint seen = 0; seen < n_frames; seen += 1000)
    wait_until (g_atomic_int_get (&checker->n_frames) >= seen + 1000);
  checker_assert (checker);
  fail_unless_equals_uint64 (count_first_streams_allocations (pipeline), allocations);
  assert_flat ("a long stream", &warm, STREAM_SLACK);
}
GST_END_TEST;

GST_START_TEST (many_streams)
{
  run_streams (64, 40);
  empty_the_cache ();
  const Usage warm = get_usage ();

  run_streams (64, is_soaking () ? 1000 : 40);
  empty_the_cache ();
  assert_flat ("64 streams", &warm, THREADS_SLACK);
}
GST_END_TEST;

GST_START_TEST (many_cycles)
{
  guint64 allocations = 0;

  run_streams (1, 3);
  run_streams (1, 3);
  const Usage warm = get_usage ();

  for (int i = 0; i < 200; i++)
    allocations += run_streams (1, 3);

  /* Every block came from the cache, so every block had gone back to it. */
  fail_unless_equals_uint64 (allocations, 0);
  assert_flat ("200 cycles", &warm, THREADS_SLACK);
}
GST_END_TEST;

static void
check_largest (const gchar *line, const gchar *in_caps, const gchar *out_caps, Reference reference)
{
  g_autoptr (GstHarness) h = rig_new (line, in_caps, out_caps);
  const GstVideoInfo in = rig_get_input_info (h);
  g_autoptr (GstBuffer) input = noise_buffer_new (in.size, 1);
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  const GstVideoInfo out = rig_get_output_info (h);
  g_autoptr (Picture) source = picture_new (&in, input);
  g_autoptr (Picture) actual = picture_new (&out, output);

  reference.in = source;
  reference.out = &out;
  fail_unless (reference_compare (&reference, actual, 49999).largest <= REFERENCE_TOLERANCE);
}

GST_START_TEST (the_largest_frames)
{
  check_largest (
      PROCESS, VIDEO (NV12, 16384, 16384), VIDEO (BGRx, 16384, 16384), (Reference){ NULL });
  check_largest (PROCESS, VIDEO (I420, 16384, 16384), VIDEO (RGB, 4000, 4000), (Reference){ NULL });

  /* The floats between the passes take 4 GiB, and the tensor 3. */
  g_autoptr (GstHarness) h = rig_new (
      "gpuupload ! gpuprocess blur=1 ! gputensor ! gpudownload", VIDEO (GRAY8, 16384, 16384), NULL);
  g_autoptr (GstBuffer) tensor = rig_convert (h, flat_buffer_new ((gsize) 1 << 28, 51));
  GstMapInfo map;
  gsize n_wrong = 0;

  fail_unless (gst_buffer_map (tensor, &map, GST_MAP_READ) && map.size == (gsize) 12 << 28);
  for (gsize i = 0; i < map.size / 4; i++)
    n_wrong += !(fabsf (((const float *) map.data)[i] - 0.2f) < 1e-6f);
  gst_buffer_unmap (tensor, &map);
  fail_unless_equals_uint64 (n_wrong, 0);
}
GST_END_TEST;

GST_START_TEST (the_gpu_runs_out_of_memory)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc num-buffers=9 ! " VIDEO (
      NV12, 3840, 2160) " ! " PROCESS " ! video/x-raw,format=BGRx ! fakesink");
  g_autoptr (GPtrArray) taken = g_ptr_array_new ();
  guint n_failures = 0;

  empty_the_cache ();
  for (gsize size = (gsize) 1 << 30; size >= 32 << 20; size /= 32) {
    guint8 *spare = gst_gpu_device_alloc (device, GST_GPU_HEAP_DEVICE, size, NULL);

    for (guint8 *address;
         (address = gst_gpu_device_alloc (device, GST_GPU_HEAP_DEVICE, size, NULL));)
      g_ptr_array_add (taken, address);
    if (spare)
      gst_gpu_device_free (device, GST_GPU_HEAP_DEVICE, spare);
  }

  /* With a little more each time, it fails in one element after another. */
  while (pipeline_finish (pipeline) == GST_MESSAGE_ERROR) {
    gst_element_set_state (pipeline, GST_STATE_NULL);
    assert_reports (pipeline, "error: *out of memory*");
    gst_gpu_device_free (
        device, GST_GPU_HEAP_DEVICE, g_ptr_array_steal_index (taken, taken->len - 1));
    n_failures++;
  }
  for (guint i = 0; i < taken->len; i++)
    gst_gpu_device_free (device, GST_GPU_HEAP_DEVICE, taken->pdata[i]);
  fail_unless (n_failures > 1);
  run_streams (1, 100);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_long_stream);
  tcase_add_test (tests, many_streams);
  tcase_add_test (tests, many_cycles);
  if (is_soaking () && is_on_gpu ()) {
    tcase_add_test (tests, the_largest_frames);
    tcase_add_test (tests, the_gpu_runs_out_of_memory);
  }
}
