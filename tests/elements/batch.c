/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpubatch beside gputensor, and with inputs that misbehave. */
#include "config.h"

#include "base/executor.h"
#include "support/trial.h"

#define TO_APP " ! gpudownload ! appsink name=sink sync=false async=false"
#define PATIENCE (20 * GST_SECOND)
#define MOST_SOURCES 6

typedef struct {
  GstElement *bin;
  GstAppSrc *src;
  GstPad *pad;
} Source;

static Source
add_source (GstElement *pipeline, gboolean is_live, const gchar *device)
{
  g_autofree gchar *line = g_strdup_printf (
      "appsrc name=src format=time max-bytes=0 is-live=%d min-latency=%" G_GINT64_FORMAT
      " ! gpuupload device=%s",
      is_live, 3600 * GST_SECOND, device);
  GstElement *bin = gst_parse_bin_from_description (line, TRUE, NULL);
  g_autoptr (GstPad) pad = gst_element_request_pad_simple (child (pipeline, "batch"), "sink_%u");

  gst_bin_add (GST_BIN (pipeline), bin);
  fail_unless (gst_pad_link (bin->srcpads->data, pad) == GST_PAD_LINK_OK);
  gst_element_sync_state_with_parent (bin);
  return (Source){ bin, child (bin, "src"), pad };
}

/* Takes over @buffer. */
static void
push (const Source *source, const gchar *caps_text, GstBuffer *buffer)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);

  gst_app_src_set_caps (source->src, caps);
  fail_unless_equals_int (gst_app_src_push_buffer (source->src, buffer), GST_FLOW_OK);
}

static GstBuffer *
pull (GstElement *pipeline)
{
  g_autoptr (GstSample) sample = gst_app_sink_try_pull_sample (child (pipeline, "sink"), PATIENCE);

  fail_unless (sample, "No batch came. %s", take_reports (pipeline));
  return gst_buffer_ref (gst_sample_get_buffer (sample));
}

static GstBuffer *
noise_for (const gchar *caps_text, guint32 seed)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (caps_text);
  GstGpuFrameInfo info;

  fail_unless (gst_gpu_frame_info_from_caps (&info, caps, NULL));
  return noise_buffer_new (info.layout.size, seed);
}

/* Fails unless row @i of @batch is what the elements of @line make of @input. Returns their meta.
 */
static GstGpuTensorMeta
assert_row (GstBuffer *batch, guint i, const gchar *line, const gchar *caps, GstBuffer *input)
{
  g_autofree gchar *whole = g_strdup_printf ("gpuupload ! %s ! gpudownload", line);
  g_autoptr (GstHarness) h = rig_new (whole, caps, NULL);
  g_autoptr (GstBuffer) wanted = rig_convert (h, gst_buffer_ref (input));
  const gsize size = gst_buffer_get_size (wanted);
  g_autofree guint8 *row = g_malloc (size);

  fail_unless_equals_uint64 (gst_buffer_extract (batch, i * size, row, size), size);
  fail_unless (
      gst_buffer_memcmp (wanted, 0, row, size) == 0, "Row %u differs from %s on %s", i, line, caps);
  return *gst_gpu_buffer_get_tensor_meta (wanted);
}

static const gchar *const tensors[] = {
  "width=40 height=30",
  "width=37 height=29 fit=letterbox pad-value=114 dtype=float16 mean=<0.5> std=<0.2,0.3,0.4>",
  "width=21 height=23 fit=crop dtype=uint8 layout=nhwc channels=bgr scale-method=bicubic",
  "width=33 height=33 fit=letterbox dtype=uint8 channels=gray video-direction=90r antialias=false",
};

GST_START_TEST (each_row_is_what_gputensor_gives)
{
  static const gchar *const others[] = {
    "video/x-bayer,format=grbg,width=90,height=50,framerate=30/1",
    VIDEO (P010_10LE, 64, 48) ",colorimetry=bt2100-pq",
    VIDEO (NV12, 64, 48) ",colorimetry=bt2020,pixel-aspect-ratio=4/3",
    VIDEO (I420, 64, 48) ",colorimetry=1:4:0:0" INTERLACED,
    VIDEO (RGB, 40, 30),
    VIDEO (NV12, 40, 30),
  };
  g_autoptr (GPtrArray) caps = g_ptr_array_new_with_free_func (g_free);

  FOR_EACH_FORMAT (format)
    g_ptr_array_add (caps,
        g_strdup_printf ("video/x-raw,framerate=30/1,format=%s,width=%u,height=%u", format->name,
            20 + caps->len * 37 % 90, 9 + caps->len * 23 % 70));
  for (gsize i = 0; i < G_N_ELEMENTS (others); i++)
    g_ptr_array_add (caps, g_strdup (others[i]));

  g_autoptr (Pipeline) pipeline =
      pipeline_new ("gpubatch name=batch batch-size=%u %s" TO_APP, caps->len, tensors[__i__]);
  g_autofree gchar *line = g_strconcat ("gputensor ", tensors[__i__], NULL);
  const Source sources[] = { add_source (pipeline, FALSE, "auto"),
    add_source (pipeline, FALSE, "auto"), add_source (pipeline, FALSE, "auto") };

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < caps->len; i++)
    push (&sources[i % 3], caps->pdata[i], noise_for (caps->pdata[i], i));
  for (guint i = 0; i < 3; i++)
    gst_app_src_end_of_stream (sources[i].src);

  g_autoptr (GstBuffer) batch = pull (pipeline);
  const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (batch);

  fail_unless_equals_int (meta->n_rows, caps->len);
  for (guint i = 0; i < caps->len; i++) {
    g_autoptr (GstBuffer) input = noise_for (caps->pdata[i], i);
    const GstGpuTensorMeta wanted = assert_row (batch, i, line, caps->pdata[i], input);
    const GstGpuBatchRow *row = &meta->rows[i];

    fail_unless (row->pad == sources[i % 3].pad && !row->label);
    fail_unless (row->width == wanted.width && row->height == wanted.height);
    fail_unless (row->region.w == (gint) wanted.width && row->region.h == (gint) wanted.height);
    fail_unless (row->scale_x == wanted.scale_x && row->scale_y == wanted.scale_y);
    fail_unless (row->offset_x == wanted.offset_x && row->offset_y == wanted.offset_y);
  }
}
GST_END_TEST;

GST_START_TEST (regions_are_cut_from_the_frame)
{
  /* The frame is 120x80. */
  static const struct {
    const gchar *label;
    GstVideoRectangle box, inside;
  } regions[] = {
    { "cat", { 10, 20, 60, 30 }, { 10, 20, 60, 30 } },
    { "dog", { -10, 60, 30, 100 }, { 0, 60, 20, 20 } },
    { "cat", { 120, 0, 10, 10 } },
    { "cat", { 2, 2, 2, 2 }, { 2, 2, 2, 2 } },
    { "dog", { 0, 0, G_MAXINT, G_MAXINT }, { 0, 0, 120, 80 } },
    { "dog", { 4, 4, 0, 10 } },
  };
  const gchar *caps = __i__ % 2 ? VIDEO (NV12, 120, 80) : VIDEO (RGB, 120, 80);
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("gpubatch name=batch batch-size=8 rows=regions labels=\"cat, dog\" %s" TO_APP,
          tensors[__i__]);
  const Source source = add_source (pipeline, FALSE, "auto");
  g_autoptr (GstBuffer) input = noise_for (caps, 1);
  GstBuffer *marked = gst_buffer_copy (input);

  gst_buffer_add_video_region_of_interest_meta (marked, "bird", 0, 0, 10, 10);
  for (gsize i = 0; i < G_N_ELEMENTS (regions); i++)
    gst_buffer_add_video_region_of_interest_meta (marked, regions[i].label, regions[i].box.x,
        regions[i].box.y, regions[i].box.w, regions[i].box.h);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  push (&source, caps, gst_buffer_ref (input));
  push (&source, caps, marked);
  gst_app_src_end_of_stream (source.src);

  g_autoptr (GstBuffer) batch = pull (pipeline);
  const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (batch);
  const gsize size = gst_buffer_get_size (batch) / 8;
  g_autofree guint8 *unused = g_malloc (size);

  gst_buffer_extract (batch, 7 * size, unused, size);
  fail_unless_equals_int (meta->n_rows, G_N_ELEMENTS (regions));
  for (guint i = 0; i < meta->n_rows; i++) {
    const GstGpuBatchRow *row = &meta->rows[i];
    const GstVideoRectangle r = regions[i].inside;
    const GstVideoRectangle upright = row->direction == GST_VIDEO_ORIENTATION_90R
        ? (GstVideoRectangle){ 80 - r.y - r.h, r.x, r.h, r.w }
        : r;

    fail_unless_equals_string (row->label, regions[i].label);
    if (r.w == 0) {
      fail_unless (row->region.w == 0 && gst_buffer_memcmp (batch, i * size, unused, size) == 0);
      continue;
    }

    g_autofree gchar *line = g_strdup_printf (
        "gpuprocess crop-left=%d crop-top=%d crop-right=%d crop-bottom=%d ! gputensor %s", r.x, r.y,
        120 - r.x - r.w, 80 - r.y - r.h, tensors[__i__]);
    const GstGpuTensorMeta cut = assert_row (batch, i, line, caps, input);

    fail_unless (memcmp (&row->region, &upright, sizeof upright) == 0);
    fail_unless (row->scale_x == cut.scale_x && row->scale_y == cut.scale_y);
    fail_unless (ABS (row->offset_x - upright.x - cut.offset_x) +
            ABS (row->offset_y - upright.y - cut.offset_y) <
        1e-9);
  }
}
GST_END_TEST;

#define GREY(level, count, size) \
  " videotestsrc pattern=solid-color foreground-color=0xff" #level #level #level \
  " num-buffers=" #count " ! video/x-raw,format=RGB,framerate=100/1," size " ! gpuupload "
#define BYTES "gpubatch name=batch dtype=uint8 channels=gray pad-value=9 "

/* Plays to the end, and compares each batch's "milliseconds:", and each row's "level/pad". */
static void
assert_batches (GstElement *pipeline, const gchar *dimensions, guint n_rows, const gchar *expected)
{
  g_autoptr (GString) seen = g_string_new (NULL);
  GstAppSink *sink = child (pipeline, "sink");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstSample *sample; (sample = gst_app_sink_try_pull_sample (sink, PATIENCE));
       gst_sample_unref (sample)) {
    GstBuffer *batch = gst_sample_get_buffer (sample);
    const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (batch);
    const gsize size = gst_buffer_get_size (batch) / n_rows;

    fail_unless_equals_string (
        gst_structure_get_string (
            gst_caps_get_structure (gst_sample_get_caps (sample), 0), "dimensions"),
        dimensions);
    g_string_append_printf (seen, "%d:", (gint) (GST_BUFFER_PTS (batch) / GST_MSECOND));
    for (guint i = 0; i < n_rows; i++) {
      g_autoptr (GstBuffer) row =
          gst_buffer_copy_region (batch, GST_BUFFER_COPY_MEMORY, i * size, size);
      guint8 level;

      gst_buffer_extract (row, 0, &level, 1);
      fail_unless (buffer_is_flat (row, level));
      g_string_append_printf (
          seen, "%x/%s ", level, i < meta->n_rows ? GST_PAD_NAME (meta->rows[i].pad) + 5 : "-");
    }
  }
  fail_unless (gst_app_sink_is_eos (sink), "%s", take_reports (pipeline));
  fail_unless_equals_string (g_strchomp (seen->str), expected);
}

GST_START_TEST (files_lose_nothing_and_the_shape_stays)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (BYTES "timeout=0" TO_APP GREY (
      20, 1, "width=8,height=6") "! identity sleep-time=30000 ! batch.sink_0" GREY (40, 4,
      "width=30,height=10") "device=" MOCK " ! batch.sink_1");

  assert_batches (pipeline, "8:6:1:2", 2, "0:20/0 40/1 10:40/1 40/1 30:40/1 9/-");
  assert_reports (pipeline, "");
}
GST_END_TEST;

GST_START_TEST (each_input_is_set_upright_by_its_own_tag)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (BYTES TO_APP GREY (20, 1,
      "width=8,height=6") "! taginject tags=image-orientation=rotate-90 ! batch.sink_0" GREY (40, 1,
      "width=8,height=6") "! batch.sink_1");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstBuffer) batch = pull (pipeline);
  const GstGpuBatchRow *rows = gst_gpu_buffer_get_batch_meta (batch)->rows;

  fail_unless (
      rows[0].direction == GST_VIDEO_ORIENTATION_90R && rows[0].width == 6 && rows[0].scale_x == 1);
  fail_unless (rows[1].direction == GST_VIDEO_ORIENTATION_IDENTITY && rows[1].width == 8 &&
      rows[1].scale_y == 0.75);
  fail_unless (buffer_is_flat (gst_sample_get_buffer (rows[1].frame), 0x40));
}
GST_END_TEST;

/* The sources claim an hour of latency, which the timeout must not wait for. */
GST_START_TEST (a_live_batch_goes_out_without_the_silent_inputs)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (BYTES TO_APP " identity ! gpuupload ! batch.");
  const Source sources[] = { add_source (pipeline, TRUE, "auto"),
    add_source (pipeline, TRUE, "auto") };
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime latency;
  gboolean is_live;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint i = 0; i < 4; i++) {
    push (&sources[i / 2], VIDEO (GRAY8, 8, 8), flat_buffer_new (64, 0));
    g_autoptr (GstBuffer) batch = pull (pipeline);
    const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (batch);

    fail_unless (meta->n_rows == 1 && meta->rows[0].pad == sources[i / 2].pad);
    fail_unless_equals_uint64 (gst_buffer_get_size (batch), 3L * 64);
  }

  fail_unless (gst_element_query (child (pipeline, "batch"), query));
  gst_query_parse_latency (query, &is_live, &latency, NULL);
  fail_unless (is_live && latency == 3600 * GST_SECOND + 33 * GST_MSECOND);
}
GST_END_TEST;

GST_START_TEST (a_flood_does_not_starve_a_camera)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      BYTES TO_APP " max-buffers=1" GREY (20, -1, "width=8,height=8") "! batch.sink_0");
  const Source camera = add_source (pipeline, TRUE, "auto");
  guint n_batches = 0;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_buffer_unref (pull (pipeline));
  push (&camera, VIDEO (GRAY8, 8, 8), flat_buffer_new (64, 0));
  for (gboolean has_come = FALSE; !has_come; n_batches++) {
    g_autoptr (GstBuffer) batch = pull (pipeline);
    const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (batch);

    for (guint i = 0; i < meta->n_rows; i++)
      has_come |= meta->rows[i].pad == camera.pad;
    fail_unless (n_batches < 10000);
    g_usleep (1000);
  }
}
GST_END_TEST;

GST_START_TEST (a_seek_drops_the_rows_that_wait)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      BYTES "batch-size=3 ! gpudownload ! appsink name=sink sync=false max-buffers=1" GREY (
          20, -1, "width=8,height=8") "! batch." GREY (40, -1, "width=8,height=8") "! batch.");

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (GstClockTime time = 5 * GST_SECOND; time > 0; time -= GST_SECOND) {
    gst_element_get_state (pipeline, NULL, NULL, PATIENCE);
    fail_unless (
        gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, (gint64) time));

    g_autoptr (GstBuffer) batch = pull (pipeline);
    const GstGpuBatchRow *rows = gst_gpu_buffer_get_batch_meta (batch)->rows;
    fail_unless (GST_BUFFER_PTS (batch) == time && rows[0].pts == time && rows[1].pts == time);
    fail_unless (rows[2].running_time == 10 * GST_MSECOND && rows[2].pad == rows[0].pad);
  }
}
GST_END_TEST;

GST_START_TEST (thirty_two_letterboxed_rows_share_their_launches)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc num-buffers=32 ! " VIDEO (
      NV12, 96, 54) " ! gpuupload ! "
                    "gpubatch name=batch batch-size=32 width=32 height=32 fit=letterbox "
                    "dtype=float16" TO_APP);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_buffer_unref (pull (pipeline));
  const GstGpuPlan *plan =
      gst_gpu_engine_get_plan (gst_gpu_executor_of (child (pipeline, "batch"))->engine);
  fail_unless_equals_int (plan->passes->len, (31 / GPU_BATCH_JOBS + 1) + (63 / GPU_BATCH_JOBS + 1));
}
GST_END_TEST;

GST_START_TEST (a_batch_that_is_too_large_is_refused)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("gpubatch batch-size=1024 width=640 height=640 name=batch ! fakesink" GREY (
          20, 1, "width=8,height=8") "! batch.");

  fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
  assert_reports (pipeline, "error: A batch of 1024 rows of 640x640 would take 5.0 GB*");
}
GST_END_TEST;

/* Each frame is flat, and its level follows from its source and its number, which is its time. */
typedef struct {
  Source source;
  guint8 first_level;
  gint width, n_pushed;
  gint n_seen; /* atomic */
  gboolean has_ended;
} Feed;

static GstPadProbeReturn
check_rows (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  const GstGpuBatchMeta *meta = gst_gpu_buffer_get_batch_meta (info->data);

  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstBuffer) row =
        gst_buffer_copy_region (info->data, GST_BUFFER_COPY_MEMORY, i * 16L, 16);
    Feed *feed = i < meta->n_rows ? g_object_get_data (G_OBJECT (meta->rows[i].pad), "feed") : NULL;
    const gint number = feed ? g_atomic_int_get (&feed->n_seen) : 0;

    if (!buffer_is_flat (row, feed ? feed->first_level + number : 9) ||
        (feed && meta->rows[i].pts != (GstClockTime) number))
      g_error ("Row %u is not frame %d of its source.", i, number);
    if (feed)
      g_atomic_int_inc (&feed->n_seen);
  }
  return GST_PAD_PROBE_OK;
}

static void
push_next (Feed *feed)
{
  g_autofree gchar *caps = g_strdup_printf (VIDEO (GRAY8, 4, 8) ",width=%d", feed->width);
  GstBuffer *buffer = flat_buffer_new (8L * feed->width, feed->first_level + feed->n_pushed);

  GST_BUFFER_PTS (buffer) = feed->n_pushed++;
  push (&feed->source, caps, buffer);
}

/* Waits until all that has been pushed has come out. Files wait for each other, so those that are
 * running dry get more. */
static void
catch_up (Feed **feeds, gboolean is_live)
{
  for (guint i = 0; i < MOST_SOURCES; i++) {
    const gint goal = feeds[i] ? feeds[i]->n_pushed : 0;

    for (int tries = 0; feeds[i] && g_atomic_int_get (&feeds[i]->n_seen) < goal; tries++) {
      fail_unless (tries < 200000, "A frame is stuck.");
      for (guint k = 0; k < MOST_SOURCES && !is_live; k++) {
        if (feeds[k] && !feeds[k]->has_ended &&
            feeds[k]->n_pushed - g_atomic_int_get (&feeds[k]->n_seen) < 4)
          push_next (feeds[k]);
      }
      g_usleep (100);
    }
  }
}

static void
remove_source (GstElement *pipeline, Source source)
{
  /* Releasing the pad first frees a thread that waits in it. */
  gst_element_release_request_pad (child (pipeline, "batch"), source.pad);
  gst_element_set_state (source.bin, GST_STATE_NULL);
  gst_bin_remove (GST_BIN (pipeline), source.bin);
}

/* The first source stays to the end, because the stream ends when all of them have. */
GST_START_TEST (sources_come_go_stall_end_and_change)
{
  const gboolean is_live = __i__;
  g_autoptr (Pipeline) pipeline =
      pipeline_new (BYTES "batch-size=4 width=4 height=4 timeout=500000 ! gpudownload ! fakesink "
                          "name=sink async=false");
  g_autoptr (GstGpuContext) context = gst_gpu_context_new (MOCK, NULL);
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  Feed *feeds[MOST_SOURCES] = { NULL };
  guint64 first_size = 0, size;

  gst_pad_add_probe (GST_ELEMENT (child (pipeline, "sink"))->sinkpads->data,
      GST_PAD_PROBE_TYPE_BUFFER, check_rows, NULL, NULL);
  mock_delay_at_random (50);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int step = 0; step < (is_soaking () ? 100000 : 3000); step++) {
    const gint i = step == 0 ? 0 : g_rand_int_range (random, 0, MOST_SOURCES),
               dice = g_rand_int_range (random, 0, 20);
    Feed *feed = feeds[i];

    if (!feed) {
      feed = feeds[i] = g_new (Feed, 1);
      *feed = (Feed){
        .source = add_source (pipeline, is_live, MOCK), .first_level = (guint8) step, .width = 8
      };
      g_object_set_data_full (G_OBJECT (feed->source.pad), "feed", feed, g_free);
    } else if (i > 0 && dice < (feed->has_ended ? 5 : 1)) {
      feeds[i] = NULL;
      remove_source (pipeline, feed->source);
    } else if (i > 0 && dice == 1) {
      gst_app_src_end_of_stream (feed->source.src);
      feed->has_ended = TRUE;
    } else if (!feed->has_ended) {
      feed->width = dice < 5 ? 4 * g_rand_int_range (random, 1, 9) : feed->width;
      push_next (feed);
    }

    if (step % 20 == 0)
      catch_up (feeds, is_live);
    g_object_get (context, "device-bytes", &size, NULL);
    first_size = step < 500 ? MAX (first_size, size) : first_size;
    fail_unless (step < 500 || size <= 2 * first_size);
  }

  for (guint i = 0; i < MOST_SOURCES; i++) {
    if (feeds[i])
      gst_app_src_end_of_stream (feeds[i]->source.src);
  }
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (bus, PATIENCE, GST_MESSAGE_EOS);
  fail_unless (end, "The stream did not end.");
  for (guint i = 0; i < MOST_SOURCES; i++)
    fail_unless (!feeds[i] || g_atomic_int_get (&feeds[i]->n_seen) == feeds[i]->n_pushed);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, each_row_is_what_gputensor_gives, 0, G_N_ELEMENTS (tensors));
  tcase_add_loop_test (tests, regions_are_cut_from_the_frame, 0, G_N_ELEMENTS (tensors));
  tcase_add_test (tests, files_lose_nothing_and_the_shape_stays);
  tcase_add_test (tests, each_input_is_set_upright_by_its_own_tag);
  tcase_add_test (tests, a_live_batch_goes_out_without_the_silent_inputs);
  tcase_add_test (tests, a_flood_does_not_starve_a_camera);
  tcase_add_test (tests, a_seek_drops_the_rows_that_wait);
  tcase_add_test (tests, thirty_two_letterboxed_rows_share_their_launches);
  tcase_add_test (tests, a_batch_that_is_too_large_is_refused);
  tcase_add_loop_test (tests, sources_come_go_stall_end_and_change, 0, 2);
}
