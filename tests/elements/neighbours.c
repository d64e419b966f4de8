/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Real decoders, encoders and mixers around our elements. Each pipeline must give what it gives
 * with videoflip in their place. Unless all of them are installed, the program reports a skip. */
#include <glib/gstdio.h>

#include "support/rig.h"

#define OURS "gpuupload ! gpuprocess video-direction=vert ! gpudownload"
#define STOCK "videoflip video-direction=vert"
#define SOURCE "videotestsrc num-buffers=24 horizontal-speed=3 ! " VIDEO (I420, 322, 180) " ! "
#define END "appsink name=sink sync=false"

/* An element named "sink" takes the frames of a pipeline that has @filter in it. */
typedef GstElement *(*Builder) (const gchar *filter, const gchar *text);

static gboolean
has_elements (const gchar *names)
{
  g_auto (GStrv) list = g_strsplit (names, " ", -1);

  for (gchar **name = list; *name; name++) {
    if (!can_run (gst_registry_check_feature_version (gst_registry_get (), *name, 1, 0, 0), *name))
      return FALSE;
  }
  return TRUE;
}

static GstElement *
build_line (const gchar *filter, const gchar *text)
{
  g_autoptr (GString) line = g_string_new (text);

  g_string_replace (line, "FILTER", filter, 0);
  return pipeline_new ("%s", line->str);
}

static GstElement *
build_playbin (const gchar *filter, const gchar *path)
{
  return pipeline_new (
      "playbin uri=file://%s video-filter=\"%s\" video-sink=\"" END "\"", path, filter);
}

static GstSample *
pull (GstElement *pipeline)
{
  return gst_app_sink_try_pull_sample (child (pipeline, "sink"), 60 * GST_SECOND);
}

static void
start (GstElement *pipeline, GstClockTime position)
{
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  fail_unless (
      gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND) == GST_STATE_CHANGE_SUCCESS,
      "%s", take_reports (pipeline));
  if (position > 0)
    fail_unless (gst_element_seek_simple (pipeline, GST_FORMAT_TIME,
        GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, (gint64) position));
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
}

static void
compare_from (GstClockTime position, Builder build, const gchar *text, int least_frames)
{
  g_autoptr (Pipeline) ours = build (OURS, text), stock = build (STOCK, text);

  start (ours, position);
  start (stock, position);
  for (int i = 0;; i++) {
    g_autoptr (GstSample) actual = pull (ours), expected = pull (stock);
    GstVideoInfo info;

    if (!actual && !expected && i >= least_frames)
      break;
    fail_unless (actual && expected, "frame %d is missing: %s", i, take_reports (ours));
    GstBuffer *a = gst_sample_get_buffer (actual), *b = gst_sample_get_buffer (expected);
    fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (expected)));
    fail_unless_equals_uint64 (GST_BUFFER_PTS (a), GST_BUFFER_PTS (b));
    fail_unless (frames_are_equal (&info, a, b), "frame %d differs in %s", i, text);
  }

  fail_unless (gst_app_sink_is_eos (child (ours, "sink")));
  assert_reports (ours, "");
}

#define compare(text, least_frames) compare_from (0, build_line, text, least_frames)

GST_START_TEST (h264)
{
  /* With rate control, x264 does not always encode the same frames alike. */
  compare (SOURCE "x264enc threads=1 pass=quant bframes=2 ! avdec_h264 ! FILTER ! " END, 24);
  compare (SOURCE "FILTER ! x264enc threads=1 pass=quant ! avdec_h264 ! " END, 24);
}
GST_END_TEST;

GST_START_TEST (jpeg)
{
  /* The encoder reads the padding of a row that ends inside a block. */
  compare (SOURCE "videocrop right=2 ! jpegenc ! jpegdec ! FILTER ! " END, 24);
  compare (SOURCE "videocrop right=2 ! FILTER ! jpegenc ! jpegdec ! " END, 24);
}
GST_END_TEST;

GST_START_TEST (decodebin_and_playbin)
{
  g_autofree gchar *folder = g_dir_make_tmp (NULL, NULL);
  g_autofree gchar *path = g_build_filename (folder, "clip.mov", NULL);
  g_autofree gchar *line =
      g_strdup_printf ("filesrc location=%s ! decodebin ! FILTER ! " END, path);
  g_autoptr (Pipeline) recorder =
      pipeline_new (SOURCE "x264enc ! qtmux ! filesink location=%s", path);

  pipeline_play (recorder);
  compare (line, 24);
  compare_from (GST_SECOND / 2, build_line, line, 9);
  compare_from (0, build_playbin, path, 24);
  compare_from (GST_SECOND / 2, build_playbin, path, 9);
  g_unlink (path);
  g_rmdir (folder);
}
GST_END_TEST;

GST_START_TEST (videorate)
{
  compare (SOURCE "videorate ! video/x-raw,framerate=60/1 ! FILTER ! " END, 46);
  compare (SOURCE "FILTER ! videorate ! video/x-raw,framerate=60/1 ! " END, 46);
}
GST_END_TEST;

/* The compositor of 1.22 leaks any allocator that it is offered. */
#ifdef __SANITIZE_ADDRESS__
#define AFTER_MIXER "identity drop-allocation=true ! "
#else
#define AFTER_MIXER ""
#endif

GST_START_TEST (tee_and_compositor)
{
  compare (SOURCE "tee name=t ! queue ! FILTER ! mix.sink_0 t. ! queue ! FILTER ! FILTER ! "
                  "mix.sink_1 compositor name=mix sink_1::xpos=100 ! " AFTER_MIXER "FILTER ! " END,
      24);
}
GST_END_TEST;

static GstPadProbeReturn
note_qos (GstPad *pad, GstPadProbeInfo *info, gpointer n_events)
{
  if (GST_EVENT_TYPE (info->data) == GST_EVENT_QOS)
    g_atomic_int_inc ((gint *) n_events);
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_live_source)
{
  gint n_events = 0;
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc name=src is-live=true ! " VIDEO (
      I420, 64, 48) " ! " OURS " ! fakesink sync=true qos=true");
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  GstClockTime least, most;
  gboolean is_live;

  gst_pad_add_probe (GST_ELEMENT (child (pipeline, "src"))->srcpads->data,
      GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, note_qos, &n_events, NULL);
  for (int round = 1; round <= 3; round++) {
    fail_unless (gst_element_set_state (pipeline, GST_STATE_PAUSED) == GST_STATE_CHANGE_NO_PREROLL);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    wait_until (g_atomic_int_get (&n_events) >= 3 * round);
  }

  /* The source's one frame, and the sink's processing deadline. */
  fail_unless (gst_element_query (pipeline, query));
  gst_query_parse_latency (query, &is_live, &least, &most);
  fail_unless (is_live && most >= least);
  fail_unless_equals_uint64 (least, GST_SECOND / 30 + 20 * GST_MSECOND);
  assert_reports (pipeline, "");
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  if (has_elements ("x264enc avdec_h264 qtmux qtdemux")) {
    tcase_add_test (tests, h264);
    tcase_add_test (tests, decodebin_and_playbin);
  }
  tcase_add_test (tests, jpeg);
  tcase_add_test (tests, videorate);
  tcase_add_test (tests, tee_and_compositor);
  tcase_add_test (tests, a_live_source);
}
