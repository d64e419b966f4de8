/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times gpucompositor beside cudacompositor, and gpuoverlay. As in feed.h, all frames are uploaded
 * first and then pushed in turn, so that they miss the cache. Frames a second come from a second
 * run, which does not wait for each frame. */
#include <gst/gpu/gpu.h>
#include <math.h>
#include <stdio.h>

#include "bench/jobs/run.h"
#include "support/reference.h"

#define MOST_PADS 16
#define N_BOXES 100
#define N_HELD 8
#define FRAME_TIME (GST_SECOND / 25)

typedef struct {
  const gchar *name;
  int side; /* of the wall, in tiles; 0 for boxes */
} Scene;

typedef struct {
  const Bench *bench;
  const Scene *scene;
  gboolean is_peer;
  GstVideoInfo in, out;
  GstElement *pipeline;
  GstPad *pads[MOST_PADS];
  int n_pads;
  GstBuffer *source;
  GQueue inputs, held;
  GAsyncQueue *outputs;
  guint n_pushed;
} Run;

static GstPadProbeReturn
catch_input (GstPad *pad, GstPadProbeInfo *info, gpointer run)
{
  g_queue_push_tail (&((Run *) run)->inputs, gst_buffer_ref (info->data));
  return GST_PAD_PROBE_DROP;
}

static void
catch_output (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer run)
{
  g_async_queue_push (((Run *) run)->outputs, gst_buffer_ref (buffer));
}

static GstVideoRectangle
get_tile (const Run *run, int i)
{
  const int side = run->scene->side;
  const int width = run->out.width / side, height = run->out.height / side;

  return (GstVideoRectangle){ i % side * width, i / side * height, width, height };
}

/* The boxes are people in a crowd, and move with each frame. */
static GstVideoRectangle
get_box (const Run *run, int i, guint frame)
{
  const int width = run->out.width, height = run->out.height;

  return (GstVideoRectangle){ (i * 37 % 100 * width / 107 + (int) frame % 16),
    height / 50 + i * height / 125, width / 32 + i % 7 * width / 200,
    height / 10 + i % 5 * height / 70 };
}

static gchar *
describe (const Run *run)
{
  const gchar *upload = run->is_peer ? "cudaupload" : "gpuupload";
  GString *line = g_string_new (run->scene->side == 0 ? "gpuoverlay color=0xffffffff"
          : run->is_peer                              ? "cudacompositor"
                                                      : "gpucompositor");

  for (int i = 0; i < run->scene->side * run->scene->side; i++) {
    const GstVideoRectangle tile = get_tile (run, i);

    g_string_append_printf (line,
        " sink_%d::xpos=%d sink_%d::ypos=%d sink_%d::width=%d sink_%d::height=%d", i, tile.x, i,
        tile.y, i, tile.w, i, tile.h);
  }
  g_string_append_printf (line,
      " name=scene ! video/x-raw(%s),format=NV12,width=%d,height=%d ! fakesink name=sink "
      "sync=false async=false enable-last-sample=false signal-handoffs=true",
      run->is_peer ? "memory:CUDAMemory" : GST_CAPS_FEATURE_MEMORY_GPU, run->out.width,
      run->out.height);
  for (int i = 0; i < run->n_pads; i++)
    g_string_append_printf (line, " %s name=up%d ! scene.", upload, i);
  return g_string_free (line, FALSE);
}

static gboolean
upload (Run *run, int index)
{
  g_autofree gchar *name = g_strdup_printf ("up%d", index);
  g_autoptr (GstElement) uploader = gst_bin_get_by_name (GST_BIN (run->pipeline), name);
  g_autoptr (GstPad) entry = gst_element_get_static_pad (uploader, "sink");
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&run->in);
  GstSegment segment;

  run->pads[index] = gst_element_get_static_pad (uploader, "src");
  gst_segment_init (&segment, GST_FORMAT_TIME);

  const gulong probe =
      gst_pad_add_probe (run->pads[index], GST_PAD_PROBE_TYPE_BUFFER, catch_input, run, NULL);
  gboolean ok = gst_pad_send_event (entry, gst_event_new_stream_start (name)) &&
      gst_pad_send_event (entry, gst_event_new_caps (caps)) &&
      gst_pad_send_event (entry, gst_event_new_segment (&segment));
  for (int i = 0; i < (run->n_pads > 4 ? 4 : 12) && ok; i++)
    ok = gst_pad_chain (entry, gst_buffer_ref (run->source)) == GST_FLOW_OK;
  gst_pad_remove_probe (run->pads[index], probe);
  return ok;
}

static gboolean
remove_box (GstBuffer *buffer, GstMeta **meta, gpointer unused)
{
  if ((*meta)->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

/* A frame for boxes is given away, so that it is drawn on in place, and comes back as the output.
 */
static gboolean
push_inputs (Run *run)
{
  static const gchar *const labels[] = { "person", "bicycle", "car", "traffic light", "dog" };
  gboolean ok = TRUE;

  for (int i = 0; i < run->n_pads && ok; i++) {
    GstBuffer *input = gst_buffer_make_writable (g_queue_pop_head (&run->inputs));

    GST_BUFFER_PTS (input) = run->n_pushed * FRAME_TIME;
    GST_BUFFER_DURATION (input) = FRAME_TIME;
    gst_buffer_foreach_meta (input, remove_box, NULL);
    for (int k = 0; k < N_BOXES && run->scene->side == 0; k++) {
      const GstVideoRectangle box = get_box (run, k, run->n_pushed);

      gst_buffer_add_video_region_of_interest_meta (
          input, labels[k % G_N_ELEMENTS (labels)], box.x, box.y, box.w, box.h);
    }
    if (run->scene->side > 0)
      g_queue_push_tail (&run->inputs, gst_buffer_ref (input));
    ok = gst_pad_push (run->pads[i], input) == GST_FLOW_OK;
  }
  run->n_pushed++;
  return ok;
}

static gboolean
pull_output (Run *run)
{
  GstBuffer *output = g_async_queue_timeout_pop (run->outputs, 60 * G_TIME_SPAN_SECOND);

  if (!output)
    return FALSE;
  g_queue_push_tail (&run->held, output);
  if (run->scene->side == 0 && run->held.length > 1)
    g_queue_push_tail (&run->inputs, g_queue_pop_head (&run->held));
  else if (run->held.length > N_HELD)
    gst_buffer_unref (g_queue_pop_head (&run->held));
  return TRUE;
}

static gboolean
wait_for_output (Run *run)
{
  return run->is_peer ? feed_wait_for_peer (g_queue_peek_tail (&run->held))
                      : run->bench->gpu < 0 || stopwatch_wait (NULL);
}

static gboolean
make_frame (gpointer run)
{
  return push_inputs (run) && pull_output (run) && wait_for_output (run);
}

static double
measure_rate (Run *run, int count)
{
  const gint64 start = g_get_monotonic_time ();
  gboolean ok = push_inputs (run);

  for (int i = 1; i <= count && ok; i++)
    ok = (i == count || push_inputs (run)) && pull_output (run);
  return ok && wait_for_output (run) ? 1e6 * count / (double) (g_get_monotonic_time () - start)
                                     : NAN;
}

/* Compares samples along each tile's diagonal with the reference, or the foot of each box with
 * white. */
static Verdict
check_output (Run *run)
{
  g_autoptr (Picture) source = picture_new (&run->in, run->source);
  g_autoptr (Picture) actual = picture_new (&run->out, g_queue_peek_tail (&run->held));
  const GstVideoRectangle box = get_box (run, N_BOXES - 1, run->n_pushed - 1);
  double error =
      run->scene->side > 0 ? 0 : ABS (picture_at (actual, 0, box.x, box.y + box.h - 1) - 235);

  for (int i = 0; i < run->scene->side * run->scene->side * 3 * 50; i++) {
    const Reference reference = { .in = source, .out = &run->out, .to = get_tile (run, i / 150) };
    const int c = i / 50 % 3;
    const int x = (reference.to.x + (reference.to.w - 1) * (i % 50) / 49) >> (c > 0);
    const int y = (reference.to.y + (reference.to.h - 1) * (i % 50) / 49) >> (c > 0);

    error = MAX (error, fabs (picture_at (actual, c, x, y) - reference_at (&reference, c, x, y)));
  }
  return (Verdict){ .is_checked = TRUE, .is_wrong = error > REFERENCE_TOLERANCE, .error = error };
}

static GstVideoInfo
get_info (int width, int height, int shrink)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_NV12, GST_ROUND_UP_8 (width / shrink),
      GST_ROUND_UP_8 (height / shrink));
  gst_video_colorimetry_from_string (&info.colorimetry, GST_VIDEO_COLORIMETRY_BT709);
  info.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
  info.fps_n = 25;
  return info;
}

static Outcome
measure (const Bench *bench, const Scene *scene, gboolean is_peer, double *rate)
{
  const gboolean is_exact = bench->gpu >= 0 && bench->is_timed;
  const int n_frames = bench->n_frames ? bench->n_frames : is_exact ? 40 : 1;
  Run run = {
    .bench = bench,
    .scene = scene,
    .is_peer = is_peer,
    .in = scene->side > 0 ? get_info (1920, 1080, bench->shrink)
                          : get_info (3840, 2160, bench->shrink),
    .out = get_info (3840, 2160, bench->shrink),
    .n_pads = MAX (scene->side * scene->side, 1),
    .outputs = g_async_queue_new_full ((GDestroyNotify) gst_buffer_unref),
  };
  g_autofree gchar *line = describe (&run);
  Outcome outcome = {
    .reading = NO_READING,
    .bytes = scene->side > 0 ? (double) (run.n_pads * run.in.size + run.out.size) : NAN,
  };

  run.source = noise_buffer_new (run.in.size, 1);
  run.pipeline = gst_object_ref_sink (gst_parse_launch (line, NULL));
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (run.pipeline), "sink");
  g_signal_connect (sink, "handoff", G_CALLBACK (catch_output), &run);

  gboolean ok = gst_element_set_state (run.pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  for (int i = 0; i < run.n_pads && ok; i++)
    ok = upload (&run, i);
  for (int i = 0; i < (is_exact ? 24 : 0) && ok; i++)
    ok = make_frame (&run);
  if (ok)
    outcome.reading = stopwatch_measure (make_frame, &run, n_frames);
  if (!isnan (outcome.reading.time) && !is_peer && bench->with_check)
    outcome.verdict = check_output (&run);
  *rate = is_exact && !isnan (outcome.reading.time) ? measure_rate (&run, 1000) : NAN;

  gst_element_set_state (run.pipeline, GST_STATE_NULL);
  g_queue_clear_full (&run.inputs, (GDestroyNotify) gst_buffer_unref);
  g_queue_clear_full (&run.held, (GDestroyNotify) gst_buffer_unref);
  g_async_queue_unref (run.outputs);
  for (int i = 0; i < run.n_pads; i++)
    gst_clear_object (&run.pads[i]);
  gst_object_unref (run.pipeline);
  gst_buffer_unref (run.source);
  return outcome;
}

void
run_scenes (Bench *bench)
{
  static const Scene scenes[] = { { "wall-4", 2 }, { "wall-16", 4 }, { "boxes-100" } };
  g_autoptr (GstElementFactory) peer =
      bench_has_nvcodec (bench) ? gst_element_factory_find ("cudacompositor") : NULL;

  printf ("scene\t" OUTCOME_START "\tframes/s\tnvcodec-us\tnvcodec-frames/s\t" OUTCOME_END "\n");
  for (const Scene *scene = scenes; scene < scenes + G_N_ELEMENTS (scenes); scene++) {
    double rate, peer_rate = NAN;

    if (!bench_wants (bench, scene->name))
      continue;

    const Outcome ours = measure (bench, scene, FALSE, &rate);
    const double peer_time =
        peer && scene->side > 0 ? measure (bench, scene, TRUE, &peer_rate).reading.time : NAN;

    bench->failed |= isnan (ours.reading.time) || ours.verdict.is_wrong;
    print_outcome_start (bench, scene->name, &ours);
    print_cell (rate, 0);
    print_cell (peer_time, 1);
    print_cell (peer_rate, 0);
    print_outcome_end (&ours);
  }
}
