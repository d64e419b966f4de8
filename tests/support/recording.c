/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/recording.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

gboolean
cufile_is_real (void)
{
  const gchar *library = g_getenv ("GST_GPU_CUFILE");

  return library && !strstr (library, "fake-cufile") &&
      g_str_has_prefix (g_getenv ("GST_GPU_DEVICE"), "cuda");
}

static void
choose_cufile (void)
{
  Dl_info fake;

  if (!cufile_is_real () && dladdr (dlsym (RTLD_DEFAULT, "cuFileRead"), &fake))
    g_setenv ("GST_GPU_CUFILE", fake.dli_fname, TRUE);
}

static const gchar *
device_for (const gchar *properties)
{
  return cufile_is_real () || strstr (properties, "io=posix") ? g_getenv ("GST_GPU_DEVICE") : "cpu";
}

Recording *
recording_new (void)
{
  choose_cufile ();
  fake_disk = (FakeDisk){ 0 };
  fake_cufile = (FakeCufile){ 0 };
  return g_strdup_printf ("%s/take-%u.raw", g_get_user_cache_dir (), g_random_int ());
}

void
recording_free (Recording *path)
{
  g_autofree gchar *index = g_strconcat (path, ".index", NULL);

  g_unlink (index);
  g_unlink (path);
  g_free (path);
}

GstBuffer *
frame_new (const gchar *caps, guint n)
{
  GstBuffer *buffer = noise_buffer_new (info_of (caps).size, n);

  GST_BUFFER_PTS (buffer) = TIME_OF (n);
  GST_BUFFER_DURATION (buffer) = GST_SECOND / 10;
  if (n % 3 == 2)
    GST_BUFFER_FLAG_SET (buffer, GST_VIDEO_BUFFER_FLAG_TFF);
  return buffer;
}

GstElement *
record_all (const gchar *path, const gchar *properties, const gchar *const *caps, gboolean *ended)
{
  GstElement *pipeline = pipeline_new (
      "appsrc name=src format=time ! gpuupload device=%s ! gpufilesink name=file location=%s %s",
      device_for (properties), path, properties);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (guint n = 0; caps[n]; n++) {
    g_autoptr (GstCaps) parsed = gst_caps_from_string (caps[n]);

    gst_app_src_set_caps (child (pipeline, "src"), parsed);
    gst_app_src_push_buffer (child (pipeline, "src"), frame_new (caps[n], n));
  }
  gst_app_src_end_of_stream (child (pipeline, "src"));

  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), 60 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless (message, "the pipeline hangs");
  *ended = GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS;
  return pipeline;
}

void
record (const gchar *path, const gchar *properties, const gchar *caps, guint count)
{
  g_autofree const gchar **all = g_new0 (const gchar *, count + 1);
  gboolean ended;

  for (guint n = 0; n < count; n++)
    all[n] = caps;
  g_autoptr (Pipeline) pipeline = record_all (path, properties, all, &ended);
  assert_reports (pipeline, "");
  fail_unless (ended);
}

GstElement *
replay (const gchar *path, const gchar *properties)
{
  GstElement *pipeline =
      pipeline_new ("gpufilesrc name=file device=%s location=%s %s ! gpudownload ! "
                    "appsink name=sink sync=false max-buffers=1 wait-on-eos=false",
          device_for (properties), path, properties);

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  return pipeline;
}

GstBuffer *
expect_frame (GstElement *pipeline, const gchar *caps, guint n)
{
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 30 * GST_SECOND);
  g_autoptr (GstBuffer) expected = frame_new (caps, n);
  const GstVideoInfo info = info_of (caps);
  GstVideoInfo actual;

  fail_unless (sample, "frame %u is missing: %s", n, take_reports (pipeline));
  fail_unless (gst_video_info_from_caps (&actual, gst_sample_get_caps (sample)));
  fail_unless (
      actual.finfo == info.finfo && actual.width == info.width && actual.height == info.height);
  fail_unless (
      frames_are_equal (&info, expected, gst_sample_get_buffer (sample)), "frame %u differs", n);
  return gst_buffer_ref (gst_sample_get_buffer (sample));
}

void
expect_frames (GstElement *pipeline, const gchar *caps, guint first, guint end)
{
  for (guint n = first; n < end; n++)
    gst_buffer_unref (expect_frame (pipeline, caps, n));
  fail_if (
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 30 * GST_SECOND), "a frame too many");
  fail_unless (gst_app_sink_is_eos (child (pipeline, "sink")));
}

gint64
size_of_file (const gchar *path)
{
  GStatBuf status;

  return g_stat (path, &status) == 0 ? status.st_size : -1;
}
