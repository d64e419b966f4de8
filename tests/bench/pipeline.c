/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/pipeline.h"

#include "bench/ends.h"

/* Between the samples of the thorough check. A prime, so that it visits every column. */
#define CHECK_STEP 211

static GstElement *
middle_new (const Workload *w, const Arrangement *arrangement)
{
  g_autoptr (GString) line = g_string_new (NULL);
  g_autoptr (GError) error = NULL;

  if (w->cropped) {
    const int x = (w->in_width - w->out_width) / 2;
    const int y = (w->in_height - w->out_height) / 2;
    g_string_append_printf (line, "videocrop left=%d right=%d top=%d bottom=%d ! ", x, x, y, y);
  }
  g_string_append_printf (line, "%s ! capsfilter caps=video/x-raw,format=%s,width=%d,height=%d",
      arrangement->elements, gst_video_format_to_string (w->out_format), w->out_width,
      w->out_height);

  GstElement *bin = gst_parse_bin_from_description_full (
      line->str, TRUE, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (!bin)
    g_printerr ("%s, %s: %s\n", w->name, arrangement->name, error->message);
  return bin;
}

static gboolean
has_failed (gpointer pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  if (!message)
    return FALSE;
  gst_message_parse_error (message, &error, NULL);
  g_printerr ("%s: %s\n", GST_MESSAGE_SRC_NAME (message), error->message);
  return TRUE;
}

/* Sums the counter over all streams, for each of our elements and in all. */
static guint64
count_allocations (GstElement *pipeline, guint64 by_element[3])
{
  static const char *const factories[] = { "gpuupload", "gpuprocess", "gpudownload" };

  for (int i = 0; i < 3; i++) {
    g_autoptr (GstIterator) elements =
        gst_bin_iterate_all_by_element_factory_name (GST_BIN (pipeline), factories[i]);

    by_element[i] = 0;
    for (GValue item = G_VALUE_INIT; gst_iterator_next (elements, &item) == GST_ITERATOR_OK;
         g_value_unset (&item)) {
      g_autoptr (GstStructure) stats = NULL;
      guint64 count = 0;

      g_object_get (g_value_get_object (&item), "stats", &stats, NULL);
      gst_structure_get_uint64 (stats, "allocations", &count);
      by_element[i] += count;
    }
  }
  return by_element[0] + by_element[1] + by_element[2];
}

static Result
measure (GstElement *pipeline, Meter *meters, int count, const Timing *timing)
{
  guint64 warm[3];

  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  if (!meters_warm_up (meters, count, has_failed, pipeline))
    return (Result){ FALSE };

  const guint64 before = count_allocations (pipeline, warm);
  Result result = meters_measure (meters, count, timing);
  result.late_allocations = count_allocations (pipeline, result.allocations) - before;
  result.ran &= !has_failed (pipeline);
  return result;
}

Result
pipeline_run (const Workload *workload, Footage *footage, const Arrangement *arrangement,
    const Timing *timing)
{
  const int count = workload->n_streams;
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  g_autofree GstElement **sinks = g_new0 (GstElement *, count);
  Meter *meters = meters_new (count);
  gboolean linked = TRUE;

  for (int i = 0; i < count && linked; i++) {
    GstElement *middle = middle_new (workload, arrangement);

    linked = middle != NULL;
    if (linked) {
      GstElement *source = bench_source_new (workload, footage);

      sinks[i] = bench_sink_new (
          &meters[i], arrangement->is_ours ? footage : NULL, arrangement->video_meta);
      gst_bin_add_many (GST_BIN (pipeline), source, middle, sinks[i], NULL);
      linked = gst_element_link_many (source, middle, sinks[i], NULL);
    }
  }

  Result result = linked ? measure (pipeline, meters, count, timing) : (Result){ FALSE };
  if (arrangement->abandon) {
    gst_object_ref (pipeline);
    return result;
  }
  gst_element_set_state (pipeline, GST_STATE_NULL);

  result.right = result.ran && arrangement->is_ours;
  for (int i = 0; i < count && result.right; i++) {
    const gboolean is_outer = i == 0 || i == count - 1;

    result.right = bench_sink_passed_spot_checks (sinks[i]) &&
        (!is_outer || bench_sink_last_frame_is_right (sinks[i], CHECK_STEP));
  }
  meters_free (meters, count);
  return result;
}
