/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What many streams, changing sizes and held frames cost in time, threads and memory.
 *
 *   streams              every row, each in a process of its own
 *   streams ROW COUNT    one of them
 *
 * GPU memory is the fall in what the driver has free, so nothing else may use the GPU meanwhile. */
#include <dlfcn.h>
#include <gst/app/app.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory/context.h"

#define MB 1e6
#define SOURCE "videotestsrc pattern=black "
#define ROUND_TRIP " ! gpuupload ! gpuprocess ! gpudownload ! video/x-raw,format=BGRx ! "
#define COUNTING_SINK "fakesink name=sink sync=false async=false signal-handoffs=true"

typedef struct {
  GstElement *pipeline;
  gint n_frames; /* atomic */
} Stream;

typedef struct {
  double gpu, host; /* in MB */
  double threads;
} Usage;

static GstGpuContext *context;

static double
now (void)
{
  return (double) g_get_monotonic_time () / G_USEC_PER_SEC;
}

static double
read_status (const gchar *name)
{
  g_autofree gchar *status = NULL;
  const gchar *field =
      g_file_get_contents ("/proc/self/status", &status, NULL, NULL) ? strstr (status, name) : NULL;

  return field ? g_ascii_strtod (field + strlen (name), NULL) : 0;
}

static double
get_gpu_memory (void)
{
  GstGpuDevice *device = gst_gpu_context_get_device (context);
  gsize available = 0, total = 0;

  if (gst_gpu_device_get_cuda_context (device)) {
    int (*get_info) (gsize *, gsize *) =
        dlsym (dlopen ("libcuda.so.1", RTLD_NOW), "cuMemGetInfo_v2");

    gst_gpu_device_enter (device);
    get_info (&available, &total);
    gst_gpu_device_leave (device);
  }
  return (double) (total - available) / MB;
}

/* The kernel counts the driver's pinned memory as resident only in part, so host memory is the
 * process's own pages and the pinned bytes. */
static Usage
get_usage (Usage before)
{
  guint64 pinned;

  g_object_get (context, "pinned-bytes", &pinned, NULL);
  return (Usage){
    .gpu = get_gpu_memory () - before.gpu,
    .host = (1024 * read_status ("RssAnon:") + (double) pinned) / MB - before.host,
    .threads = read_status ("Threads:") - before.threads,
  };
}

static GstBusSyncReply
exit_on_error (GstBus *bus, GstMessage *message, gpointer unused)
{
  g_autoptr (GError) error = NULL;

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &error, NULL);
    g_printerr ("%s\n", error->message);
    _Exit (1);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static GstElement *
launch (const gchar *line)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  if (!pipeline) {
    g_printerr ("%s\n", error->message);
    exit (1);
  }
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (pipeline), exit_on_error, NULL, NULL);
  return pipeline;
}

static void
count_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, Stream *stream)
{
  g_atomic_int_inc (&stream->n_frames);
}

static Stream *
build_streams (const gchar *line, int count)
{
  Stream *streams = g_new0 (Stream, count);

  for (Stream *stream = streams; stream < streams + count; stream++) {
    stream->pipeline = launch (line);
    g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (stream->pipeline), "sink");
    g_signal_connect (sink, "handoff", G_CALLBACK (count_frame), stream);
  }
  return streams;
}

/* Returns @streams once each has delivered a frame. */
static Stream *
start_streams (Stream *streams, int count)
{
  for (int i = 0; i < count; i++)
    gst_element_set_state (streams[i].pipeline, GST_STATE_PLAYING);
  for (const Stream *stream = streams; stream < streams + count; stream++) {
    while (g_atomic_int_get (&stream->n_frames) == 0)
      g_usleep (1000);
  }
  return streams;
}

/* Frames a second, of all the streams together. */
static double
measure_rate (const Stream *streams, int count, double seconds)
{
  const double start = now ();
  double n_frames = 0;

  for (int i = 0; i < count; i++)
    n_frames -= g_atomic_int_get (&streams[i].n_frames);
  g_usleep ((gulong) (seconds * G_USEC_PER_SEC));
  for (int i = 0; i < count; i++)
    n_frames += g_atomic_int_get (&streams[i].n_frames);
  return n_frames / (now () - start);
}

/* Stops them one by one, and returns the seconds that it took. */
static double
stop_streams (Stream *streams, int count)
{
  const double start = now ();

  for (int i = 0; i < count; i++) {
    gst_element_set_state (streams[i].pipeline, GST_STATE_NULL);
    gst_object_unref (streams[i].pipeline);
  }
  g_free (streams);
  return now () - start;
}

static void
run_live (int count)
{
  const Usage before = get_usage ((Usage){ 0 });
  const double start = now ();
  Stream *streams = build_streams (SOURCE "is-live=true ! video/x-raw,format=NV12,width=320,"
                                          "height=240,framerate=30/1" ROUND_TRIP COUNTING_SINK,
      count);
  const double built = now () - start;

  start_streams (streams, count);
  const double started = now () - start;
  const double rate = measure_rate (streams, count, count < 1000 ? 1 : 4);
  const Usage used = get_usage (before);

  printf ("start %.2f s, of which parsing %.2f\t%.0f frames/s\t%.0f threads with the "
          "sources'\t%.2f MB of GPU and %.2f MB "
          "of host memory each\t",
      started, built, rate, used.threads, used.gpu / count, used.host / count);
  printf ("stop %.2f s\n", stop_streams (streams, count));
}

static void
run_flat_out (const gchar *size, int count)
{
  g_autofree gchar *line =
      g_strconcat (SOURCE "! video/x-raw,format=NV12,", size, ROUND_TRIP COUNTING_SINK, NULL);
  Stream *streams = start_streams (build_streams (line, count), count);

  printf ("%.0f frames/s\t", measure_rate (streams, count, 1));
  printf ("stop %.2f s\n", stop_streams (streams, count));
}

static void
run_small (int count)
{
  run_flat_out ("width=320,height=240", count);
}

/* The same threads with no GPU, to show what stopping takes when every core is busy. */
static void
run_stock (int count)
{
  Stream *streams = build_streams (
      SOURCE "! video/x-raw,format=NV12,width=320,height=240 ! queue ! " COUNTING_SINK, count);

  printf ("%.0f frames/s\t", measure_rate (start_streams (streams, count), count, 1));
  printf ("stop %.2f s\n", stop_streams (streams, count));
}

static void
run_full_hd (int count)
{
  run_flat_out ("width=1920,height=1080", count);
}

static void
run_small_limit (int count)
{
  g_object_set (context, "pinned-limit", (guint64) 1 << 20, NULL);
  run_flat_out ("width=3840,height=2160", count);
}

/* Sends @count square frames, one at a time, whose sides go evenly from @first to 2048. */
static void
run_sizes (int first, int count)
{
  const Usage before = get_usage ((Usage){ 0 });
  g_autoptr (GstElement) pipeline =
      launch ("appsrc name=source format=time" ROUND_TRIP "appsink name=sink sync=false");
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  const gsize room = (gsize) 2048 * 2048 * 3;
  g_autofree guint8 *pixels = memset (g_malloc (room), 1, room);
  Usage most = { 0 };
  double time = 0;

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int i = 1; i <= count; i++) {
    const int side = first + (2048 - first) * i / count;
    GstVideoInfo info;

    gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, side, side);
    g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
    const double start = now ();
    gst_app_src_set_caps (GST_APP_SRC (source), caps);
    gst_app_src_push_buffer (GST_APP_SRC (source),
        gst_buffer_new_wrapped_full (0, pixels, room, 0, info.size, NULL, NULL));
    gst_sample_unref (gst_app_sink_pull_sample (GST_APP_SINK (sink)));
    time += now () - start;

    const Usage used = get_usage (before);
    most = (Usage){ .gpu = MAX (most.gpu, used.gpu), .host = MAX (most.host, used.host) };
  }
  printf ("%.2f ms a frame\tat most %.0f MB of GPU and %.0f MB of host memory\n",
      1000 * time / count, most.gpu, most.host);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static void
run_fixed_size (int count)
{
  run_sizes (2048, count);
}

static void
run_changing_size (int count)
{
  run_sizes (256, count);
}

/* Holds @count tensors of 25 MB, drops them, and goes on taking frames. */
static void
run_burst (int count)
{
  const Usage before = get_usage ((Usage){ 0 });
  g_autoptr (GstElement) pipeline =
      launch (SOURCE "! video/x-raw,format=NV12,width=1920,height=1080 ! gpuupload ! gputensor ! "
                     "appsink name=sink sync=false max-buffers=4");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  GPtrArray *held = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int i = 0; i < count; i++)
    g_ptr_array_add (held, gst_app_sink_pull_sample (GST_APP_SINK (sink)));

  const double most = get_usage (before).gpu, start = now ();
  g_ptr_array_unref (held);
  while (get_usage (before).gpu > most / 40 && now () - start < 10) {
    gst_sample_unref (gst_app_sink_pull_sample (GST_APP_SINK (sink)));
    g_usleep (30000);
  }
  printf ("%.0f MB of GPU memory held\t%.0f MB left after %.1f s\n", most, get_usage (before).gpu,
      now () - start);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static const struct {
  const gchar *name;
  void (*run) (int count);
  int counts[4];
} rows[] = {
  { "live", run_live, { 10, 100, 1000 } },
  { "flat-out-small", run_small, { 10, 100 } },
  { "flat-out-stock", run_stock, { 100 } },
  { "flat-out-1080p", run_full_hd, { 10, 100 } },
  { "pinned-limit-1M", run_small_limit, { 1, 8 } },
  { "fixed-size", run_fixed_size, { 151 } },
  { "changing-size", run_changing_size, { 151 } },
  { "burst", run_burst, { 1000 } },
};

static gboolean
run_in_child (const gchar *name, int count)
{
  g_autofree gchar *number = g_strdup_printf ("%d", count);
  const gchar *words[] = { "/proc/self/exe", name, number, NULL };
  int status;

  return g_spawn_sync (NULL, (gchar **) words, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL) &&
      status == 0;
}

static gboolean
run_row (gsize row, int count)
{
  g_autoptr (GError) error = NULL;
  g_autofree gchar *model = NULL;

  gst_init (NULL, NULL);
  context = gst_gpu_context_new (NULL, &error);
  if (!context) {
    g_printerr ("%s\n", error->message);
    return FALSE;
  }

  /* The first pipeline loads the plugins. */
  Stream *first = build_streams (SOURCE "! video/x-raw,format=NV12" ROUND_TRIP COUNTING_SINK, 1);
  stop_streams (start_streams (first, 1), 1);
  g_object_get (context, "model", &model, NULL);
  printf ("%s\t%s\t%d\t", model, rows[row].name, count);
  rows[row].run (count);
  return TRUE;
}

int
main (int argc, char **argv)
{
  gboolean ok = TRUE;
  gint64 count;

  for (gsize row = 0; row < G_N_ELEMENTS (rows); row++) {
    if (argc == 3 && g_str_equal (argv[1], rows[row].name) &&
        g_ascii_string_to_signed (argv[2], 10, 1, 100000, &count, NULL))
      return !run_row (row, (int) count);
    for (const int *usual = rows[row].counts; argc == 1 && *usual; usual++)
      ok &= run_in_child (rows[row].name, *usual);
  }
  if (argc == 1)
    return !ok;

  g_printerr ("Usage: streams [ROW COUNT]\nThe rows are:");
  for (gsize row = 0; row < G_N_ELEMENTS (rows); row++)
    g_printerr (" %s", rows[row].name);
  g_printerr ("\n");
  return 2;
}
