/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The program behind pipelines/demo, and an example of what an application does with gst-gpu: it
 * needs no header or library of ours. */
#include <gio/gio.h>
#include <glib-unix.h>
#include <gst/video/video.h>

#define PICTURE "demo.png"
#define N_FRAMES "150" /* from a source with no end, when there is no window to close */

typedef struct {
  GstElement *pipeline;
  GMainLoop *loop;
  gint64 start;
  gboolean failed;
} Demo;

static gchar *
describe_source (const gchar *input, gboolean in_window, GError **error)
{
  if (!input)
    return g_strconcat ("videotestsrc ", in_window ? "" : "num-buffers=" N_FRAMES,
        " ! video/x-raw,format=NV12,width=1280,height=720", NULL);
  if (g_str_has_prefix (input, "/dev/"))
    return g_strconcat ("v4l2src device=", input, in_window ? "" : " num-buffers=" N_FRAMES, NULL);

  g_autofree gchar *uri = gst_filename_to_uri (input, error);
  g_autofree gchar *type = g_content_type_guess (input, NULL, 0, NULL);
  if (!uri)
    return NULL;
  return g_strdup_printf ("uridecodebin uri=\"%s\"%s", uri,
      in_window && g_str_has_prefix (type, "image/") ? " ! imagefreeze" : "");
}

static void
print_device (GstMessage *message)
{
  g_autoptr (GstContext) context = NULL;
  g_autoptr (GstObject) gpu = NULL;
  g_autofree gchar *device = NULL;
  g_autofree gchar *model = NULL;

  gst_message_parse_have_context (message, &context);
  if (gst_context_has_context_type (context, "gst.gpu.context")) {
    gpu = g_value_dup_object (
        gst_structure_get_value (gst_context_get_structure (context), "context"));
    g_object_get (gpu, "device", &device, "model", &model, NULL);
    g_print ("Device: %s (%s)\n", device, model);
  }
}

static gboolean
on_message (GstBus *bus, GstMessage *message, gpointer data)
{
  Demo *demo = data;
  g_autoptr (GError) error = NULL;

  switch (GST_MESSAGE_TYPE (message)) {
    case GST_MESSAGE_HAVE_CONTEXT:
      print_device (message);
      break;
    case GST_MESSAGE_WARNING:
      gst_message_parse_warning (message, &error, NULL);
      g_printerr ("%s\n", error->message);
      break;
    case GST_MESSAGE_ERROR:
      gst_message_parse_error (message, &error, NULL);
      g_printerr ("%s\n", error->message);
      /* That is how a video sink says that its window was closed. */
      demo->failed = !GST_IS_VIDEO_SINK (GST_MESSAGE_SRC (message)) ||
          !g_error_matches (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
      G_GNUC_FALLTHROUGH;
    case GST_MESSAGE_EOS:
      g_main_loop_quit (demo->loop);
      break;
    default:
      break;
  }
  return G_SOURCE_CONTINUE;
}

static gboolean
on_interrupt (gpointer loop)
{
  g_main_loop_quit (loop);
  return G_SOURCE_REMOVE;
}

static void
print_rate (const Demo *demo)
{
  const double seconds = (double) (g_get_monotonic_time () - demo->start) / G_TIME_SPAN_SECOND;
  g_autoptr (GstElement) download = gst_bin_get_by_name (GST_BIN (demo->pipeline), "download");
  g_autoptr (GstStructure) stats = NULL;
  guint64 frames = 0;

  g_object_get (download, "stats", &stats, NULL);
  gst_structure_get_uint64 (stats, "frames", &frames);
  g_print ("Frames: %" G_GUINT64_FORMAT ", at %.1f frames/s\n", frames, (double) frames / seconds);
}

static gboolean
save_last_frame (const Demo *demo, GError **error)
{
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (demo->pipeline), "sink");
  g_autoptr (GstCaps) png = gst_caps_new_empty_simple ("image/png");
  g_autoptr (GstSample) last = NULL;
  gpointer bytes;
  gsize size;

  g_object_get (sink, "last-sample", &last, NULL);
  if (!last) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, "No frame arrived.");
    return FALSE;
  }

  g_autoptr (GstSample) picture = gst_video_convert_sample (last, png, GST_CLOCK_TIME_NONE, error);
  if (!picture)
    return FALSE;
  gst_buffer_extract_dup (gst_sample_get_buffer (picture), 0, G_MAXSSIZE, &bytes, &size);
  const gboolean saved = g_file_set_contents (PICTURE, bytes, (gssize) size, error);
  g_free (bytes);
  if (saved)
    g_print ("There is no display, so the last frame is in " PICTURE "\n");
  return saved;
}

static gboolean
run (const gchar *input, GError **error)
{
  const gchar *display = g_getenv ("DISPLAY");
  const gboolean in_window = (display && *display) || g_getenv ("WAYLAND_DISPLAY");
  g_autofree gchar *source = describe_source (input, in_window, error);

  if (!source)
    return FALSE;

  g_autofree gchar *line =
      g_strconcat (source, " ! gpuupload ! gpuprocess ! gpudownload name=download ! ",
          in_window ? "autovideosink" : "video/x-raw,format=RGB ! fakesink name=sink", NULL);
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  g_autoptr (GMainLoop) loop = g_main_loop_new (NULL, FALSE);
  Demo demo = { pipeline, loop };

  if (!pipeline)
    return FALSE;

  g_print ("Pipeline: %s\n", line);
  gst_bus_add_watch (GST_ELEMENT_BUS (pipeline), on_message, &demo);
  g_unix_signal_add (SIGINT, on_interrupt, loop);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  demo.start = g_get_monotonic_time ();
  g_main_loop_run (loop);

  if (!demo.failed)
    print_rate (&demo);
  const gboolean ok = !demo.failed && (in_window || save_last_frame (&demo, error));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_bus_remove_watch (GST_ELEMENT_BUS (pipeline));
  return ok;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (&argc, &argv);
  if (run (argv[1], &error))
    return 0;
  if (error)
    g_printerr ("%s\n", error->message);
  return 1;
}
