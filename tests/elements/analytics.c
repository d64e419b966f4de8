/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Detections in GStreamer's analytics meta follow the picture. Its library is opened at run time,
 * since GStreamer 1.22 has none. */
#include <dlfcn.h>

#include "support/rig.h"

typedef struct {
  guint id;
  GstMeta *meta;
} Mtd;

/* Each is called gst_ and its name. */
static struct {
  GstMeta *(*buffer_add_analytics_relation_meta) (GstBuffer *buffer);
  GstMeta *(*buffer_get_analytics_relation_meta) (GstBuffer *buffer);
  gboolean (*analytics_relation_meta_add_oriented_od_mtd) (GstMeta *meta, GQuark label, gint x,
      gint y, gint width, gint height, gfloat angle, gfloat confidence, Mtd *mtd);
  gboolean (*analytics_od_mtd_get_oriented_location) (const Mtd *mtd, gint *x, gint *y, gint *width,
      gint *height, gfloat *angle, gfloat *confidence);
} gst;

GST_START_TEST (detections_follow_the_picture)
{
  /* The box is 10x6 at (8, 4), in a frame of 40x20. */
  static const struct {
    const gchar *line, *out_caps;
    GstVideoRectangle box;
    gfloat angle;
  } cases[] = {
    { "gpuprocess", VIDEO (RGB, 40, 20), { 8, 4, 10, 6 }, 0.25f },
    { "gpuprocess", VIDEO (GRAY8, 80, 40), { 16, 8, 20, 12 }, 0.25f },
    { "gpuprocess crop-left=5 crop-top=3", NULL, { 3, 1, 10, 6 }, 0.25f },
    { "gpuprocess video-direction=90r", NULL, { 10, 8, 6, 10 }, 0.25f },
    { "gpuprocess video-direction=90l crop-left=2", NULL, { 4, 22, 6, 10 }, 0.25f },
    { "gpuprocess video-direction=horiz", NULL, { 22, 4, 10, 6 }, -0.25f },
    { "gpuprocess", VIDEO (GRAY8, 80, 80) ",pixel-aspect-ratio=1/1", { 16, 28, 20, 12 }, 0.25f },
    { "gpuprocess perspective=<1,0,3,0,1,2,0,0,1>", NULL, { 11, 6, 10, 6 }, 0.25f },
    { "gputensor width=8 height=8", NULL, { 8, 4, 10, 6 }, 0.25f },
    { "gputensor video-direction=90r", NULL, { 10, 8, 6, 10 }, 0.25f },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *line = g_strdup_printf ("gpuupload ! %s ! gpudownload", cases[i].line);
    g_autoptr (GstHarness) h = rig_new (line, VIDEO (GRAY8, 40, 20), cases[i].out_caps);
    GstBuffer *input = flat_buffer_new (800, 0);
    GstVideoRectangle box;
    gfloat angle, confidence;
    Mtd mtd;

    fail_unless (gst.analytics_relation_meta_add_oriented_od_mtd (
        gst.buffer_add_analytics_relation_meta (input), g_quark_from_static_string ("cat"), 8, 4,
        10, 6, 0.25f, 0.5f, &mtd));
    g_autoptr (GstBuffer) output = rig_convert (h, input);

    mtd.meta = gst.buffer_get_analytics_relation_meta (output);
    fail_unless (mtd.meta &&
            gst.analytics_od_mtd_get_oriented_location (
                &mtd, &box.x, &box.y, &box.w, &box.h, &angle, &confidence),
        "%s drops it", line);
    fail_unless (memcmp (&box, &cases[i].box, sizeof box) == 0 && angle == cases[i].angle &&
            confidence == 0.5f,
        "%s gives %dx%d at (%d, %d), turned by %g", line, box.w, box.h, box.x, box.y, angle);
  }
}
GST_END_TEST;

static GstPadProbeReturn
detect (GstPad *pad, GstPadProbeInfo *info, gpointer label)
{
  Mtd mtd;

  info->data = gst_buffer_make_writable (info->data);
  gst.analytics_relation_meta_add_oriented_od_mtd (
      gst.buffer_add_analytics_relation_meta (info->data), g_quark_from_string (label), 8, 4, 10, 6,
      0, 0.5f, &mtd);
  return GST_PAD_PROBE_OK;
}

#define BLACK(name) \
  "videotestsrc name=" name \
  " pattern=black num-buffers=1 ! " VIDEO (RGB, 40, 20) " ! gpuupload ! mix. "

GST_START_TEST (detections_are_drawn_in_their_tiles)
{
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("gpucompositor name=mix background=black sink_1::xpos=40 sink_1::width=80 ! "
                    "gpuoverlay labels=false "
                    "color=0xffffffff line-width=1 redact=dog redact-method=fill ! gpudownload ! "
                    "appsink name=sink " BLACK ("cat") BLACK ("dog"));
  const GstVideoInfo info = info_of (VIDEO (RGB, 120, 20));

  for (int i = 0; i < 2; i++) {
    const GstElement *source = child (pipeline, i ? "dog" : "cat");

    gst_pad_add_probe (
        source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, detect, GST_OBJECT_NAME (source), NULL);
  }
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND);
  fail_unless (sample);

  g_autoptr (Picture) p = picture_new (&info, gst_sample_get_buffer (sample));
  for (int x = 0; x < 120; x++)
    fail_unless_equals_int (
        picture_at (p, 0, x, 6), x == 8 || x == 17 || (x >= 56 && x < 76) ? 255 : 0);
}
GST_END_TEST;

GST_START_TEST (detections_become_rows_of_a_batch)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "gpubatch name=mix rows=regions width=5 height=3 ! appsink name=sink " BLACK ("cat"));
  const GstElement *source = child (pipeline, "cat");

  gst_pad_add_probe (
      source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, detect, (gpointer) "cat", NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND);
  fail_unless (sample);

  const GstGpuBatchRow *row = gst_gpu_buffer_get_batch_meta (gst_sample_get_buffer (sample))->rows;
  fail_unless_equals_string (row->label, "cat");
  fail_unless (row->offset_x == 8 && row->offset_y == 4 && row->scale_x == 2 && row->scale_y == 2);
}
GST_END_TEST;

GST_START_TEST (detections_reach_other_processes_as_regions)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "gpuipcsink name=mix wait-for-connection=true socket-path=%s/socket "
      "gpuipcsrc socket-path=%s/socket ! appsink name=sink async=false " BLACK ("cat"),
      g_get_user_cache_dir (), g_get_user_cache_dir ());
  const GstElement *source = child (pipeline, "cat");
  double confidence = 0;

  gst_pad_add_probe (
      source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, detect, (gpointer) "cat", NULL);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (pipeline, "sink"), 20 * GST_SECOND);
  fail_unless (sample);

  GstVideoRegionOfInterestMeta *region =
      gst_buffer_get_video_region_of_interest_meta (gst_sample_get_buffer (sample));
  fail_unless (region && region->x == 8 && region->y == 4 && region->w == 10 && region->h == 6);
  fail_unless_equals_string (g_quark_to_string (region->roi_type), "cat");
  gst_structure_get_double (
      gst_video_region_of_interest_meta_get_param (region, "detection"), "confidence", &confidence);
  fail_unless (confidence == 0.5);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  gpointer library = dlopen ("libgstanalytics-1.0.so.0", RTLD_NOW);

#define FIND(name) (gst.name = dlsym (library, "gst_" #name))
  skip_unless (library && FIND (buffer_add_analytics_relation_meta) &&
          FIND (buffer_get_analytics_relation_meta) &&
          FIND (analytics_relation_meta_add_oriented_od_mtd) &&
          FIND (analytics_od_mtd_get_oriented_location),
      "the analytics library of GStreamer 1.26 or later");
  tcase_add_test (tests, detections_follow_the_picture);
  tcase_add_test (tests, detections_are_drawn_in_their_tiles);
  tcase_add_test (tests, detections_become_rows_of_a_batch);
  tcase_add_test (tests, detections_reach_other_processes_as_regions);
}
