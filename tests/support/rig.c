/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/rig.h"

#include <string.h>

#define REPORTS "test-reports"

static GMutex reports_lock;

/* The base classes of sources and sinks add a vague error of their own to any of ours. */
static gboolean
is_echo (GstMessage *message, const GError *error)
{
  const gchar *type = G_OBJECT_TYPE_NAME (GST_MESSAGE_SRC (message));

  return (g_str_has_prefix (type, "GstGpuFile") || g_str_has_prefix (type, "GstGpuIpc")) &&
      (g_error_matches (error, GST_CORE_ERROR, GST_CORE_ERROR_STATE_CHANGE) ||
          g_error_matches (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED));
}

static GstBusSyncReply
collect (GstBus *bus, GstMessage *message, gpointer reports)
{
  const GstMessageType type = GST_MESSAGE_TYPE (message);
  const gboolean is_error = type == GST_MESSAGE_ERROR;

  if ((is_error || type == GST_MESSAGE_WARNING) &&
      g_str_has_prefix (G_OBJECT_TYPE_NAME (GST_MESSAGE_SRC (message)), "GstGpu")) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reports_lock);
    g_autoptr (GError) error = NULL;

    (is_error ? gst_message_parse_error : gst_message_parse_warning) (message, &error, NULL);
    if (!is_echo (message, error))
      g_string_append_printf (reports, "%s: %s\n", is_error ? "error" : "warning", error->message);
  }
  if (is_error || type == GST_MESSAGE_EOS)
    return GST_BUS_PASS;

  gst_message_unref (message);
  return GST_BUS_DROP;
}

static void
free_reports (gpointer reports)
{
  g_string_free (reports, TRUE);
}

static void
watch (GstElement *bin)
{
  GString *reports = g_string_new (NULL);

  g_object_set_data (G_OBJECT (bin), REPORTS, reports);
  gst_bus_set_sync_handler (GST_ELEMENT_BUS (bin), collect, reports, free_reports);
}

gchar *
take_reports (GstElement *bin)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reports_lock);
  GString *reports = g_object_get_data (G_OBJECT (bin), REPORTS);
  gchar *text = g_strchomp (g_strdup (reports->str));

  g_string_truncate (reports, 0);
  return text;
}

static guint
count_lines (const gchar *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);

  return g_strv_length (lines);
}

void
assert_reports (GstElement *bin, const gchar *pattern)
{
  g_autofree gchar *text = take_reports (bin);

  fail_unless (
      g_pattern_match_simple (pattern, text) && count_lines (text) == count_lines (pattern),
      "expected \"%s\", got \"%s\"", pattern, text);
}

static void
add_ghost_pad (GstElement *bin, GstPadDirection direction, const gchar *name)
{
  g_autoptr (GstPad) pad = gst_bin_find_unlinked_pad (GST_BIN (bin), direction);

  gst_element_add_pad (bin, gst_ghost_pad_new (name, pad));
}

static void
drop_messages (gpointer bus)
{
  gst_bus_set_flushing (bus, TRUE);
  gst_object_unref (bus);
}

GstHarness *
rig_new (const gchar *line, const gchar *in_caps, const gchar *out_caps)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) bin = gst_parse_bin_from_description (line, FALSE, &error);
  GstBus *bus = gst_bus_new ();

  fail_if (error, "%s", error ? error->message : "");
  gst_object_ref_sink (bin);
  add_ghost_pad (bin, GST_PAD_SINK, "sink");
  g_autoptr (GstPad) last = gst_bin_find_unlinked_pad (GST_BIN (bin), GST_PAD_SRC);
  if (last)
    add_ghost_pad (bin, GST_PAD_SRC, "src");
  gst_element_set_bus (bin, bus);
  watch (bin);

  GstHarness *h = gst_harness_new_with_element (bin, "sink", bin->numsrcpads ? "src" : NULL);
  /* A message on the bus holds its element, and with that the device. */
  g_object_set_data_full (G_OBJECT (h->srcpad), "bus", bus, drop_messages);
  if (out_caps)
    gst_harness_set_sink_caps_str (h, out_caps);
  if (in_caps)
    gst_harness_set_src_caps_str (h, in_caps);
  return h;
}

GstBuffer *
rig_convert (GstHarness *h, GstBuffer *input)
{
  const GstFlowReturn flow = gst_harness_push (h, input);
  GstBuffer *output = flow == GST_FLOW_OK ? gst_harness_pull (h) : NULL;

  fail_unless (output, "%s: %s", gst_flow_get_name (flow), take_reports (h->element));
  return output;
}

GstVideoInfo
get_pad_info (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  GstVideoInfo info;

  fail_unless (caps && gst_video_info_from_caps (&info, caps));
  return info;
}

GstVideoInfo
rig_get_input_info (GstHarness *h)
{
  return get_pad_info (h->srcpad);
}

GstVideoInfo
rig_get_output_info (GstHarness *h)
{
  return get_pad_info (h->sinkpad);
}

GstBufferPool *
rig_get_proposed_pool (GstHarness *h)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->srcpad);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);
  GstBufferPool *pool = NULL;

  fail_unless (gst_pad_peer_query (h->srcpad, query));
  gst_query_parse_nth_allocation_pool (query, 0, &pool, NULL, NULL, NULL);
  fail_unless (pool && gst_buffer_pool_set_active (pool, TRUE));
  return pool;
}

void
rig_check (GstHarness *h, GstBuffer *input, Reference reference)
{
  const GstVideoInfo in = rig_get_input_info (h);
  g_autoptr (Picture) source = picture_new (&in, input);
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  const GstVideoInfo out = rig_get_output_info (h);
  g_autoptr (Picture) actual = picture_new (&out, output);

  reference.in = source;
  reference.out = &out;
  const Difference d = reference_compare (&reference, actual, 1);
  fail_unless (d.largest <= REFERENCE_TOLERANCE,
      "%s to %s is off by %g in component %d at (%d, %d)", in.finfo->name, out.finfo->name,
      d.largest, d.c, d.x, d.y);
}

GstBuffer *
split_crop_buffer_new (void)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload", VIDEO (YUY2, 8, 2), NULL);
  GstBuffer *buffer = gst_buffer_make_writable (rig_convert (h, noise_buffer_new (32, 1)));
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta (buffer);

  if (!gst_buffer_get_video_meta (buffer))
    gst_buffer_add_video_meta (buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_YUY2, 8, 2);
  crop->x = 1;
  crop->width = 4;
  crop->height = 2;
  return buffer;
}

void
rig_check_noise (GstHarness *h, guint32 seed)
{
  g_autoptr (GstBuffer) input = noise_buffer_new (rig_get_input_info (h).size, seed);

  rig_check (h, input, (Reference){ NULL });
}

void
rig_move_pointer (GstHarness *h, gdouble x, gdouble y, gdouble *upstream_x, gdouble *upstream_y)
{
  gst_harness_push_upstream_event (h, gst_navigation_event_new_mouse_move (x, y, 0));
  for (GstEvent *event; (event = gst_harness_try_pull_upstream_event (h)); gst_event_unref (event))
    gst_navigation_event_get_coordinates (event, upstream_x, upstream_y);
}

GstElement *
pipeline_new (const gchar *format, ...)
{
  g_autoptr (GError) error = NULL;
  va_list args;

  va_start (args, format);
  g_autofree gchar *line = g_strdup_vprintf (format, args);
  va_end (args);

  GstElement *pipeline = gst_parse_launch (line, &error);
  fail_if (error, "%s", error ? error->message : "");
  watch (pipeline);
  return gst_object_ref_sink (pipeline);
}

static GstMessage *
play_to_the_end (GstElement *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  GstMessage *message = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), 120 * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

  fail_unless (message, "the pipeline hangs");
  return message;
}

GstMessageType
pipeline_finish (GstElement *pipeline)
{
  g_autoptr (GstMessage) message = play_to_the_end (pipeline);

  return GST_MESSAGE_TYPE (message);
}

void
pipeline_play (GstElement *pipeline)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GstMessage) message = play_to_the_end (pipeline);

  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  fail_if (error, "%s: %s", GST_MESSAGE_SRC_NAME (message), error ? error->message : "");
}

void
pipeline_free (GstElement *pipeline)
{
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  gst_bus_set_flushing (GST_ELEMENT_BUS (pipeline), TRUE);
  gst_object_unref (pipeline);
}

gpointer
child (GstElement *bin, const gchar *name)
{
  GstElement *element = gst_bin_get_by_name (GST_BIN (bin), name);

  fail_unless (element, "no element is called %s", name);
  gst_object_unref (element);
  return element;
}

guint64
stat_of (GstElement *bin, const gchar *name, const gchar *field)
{
  g_autoptr (GstStructure) stats = NULL;
  guint64 value = 0;

  g_object_get (child (bin, name), "stats", &stats, NULL);
  fail_unless (gst_structure_get_uint64 (stats, field, &value));
  return value;
}

guint64
count_allocations (GstElement *bin)
{
  return stat_of (bin, "up", "allocations") + stat_of (bin, "process", "allocations") +
      stat_of (bin, "down", "allocations");
}

GstVideoInfo
info_of (const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstVideoInfo info;

  fail_unless (gst_video_info_from_caps (&info, caps), "bad caps: %s", text);
  return info;
}

GstBuffer *
flat_buffer_new (gsize size, guint8 value)
{
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, size, NULL);

  gst_buffer_memset (buffer, 0, value, size);
  return buffer;
}

gboolean
buffer_is_flat (GstBuffer *buffer, guint8 value)
{
  g_autoptr (GstBuffer) flat = flat_buffer_new (gst_buffer_get_size (buffer), value);

  return buffers_are_equal (buffer, flat);
}

gboolean
buffers_are_equal (GstBuffer *a, GstBuffer *b)
{
  GstMapInfo map;

  /* Streaming threads call this too, and a failed assertion there would crash the program. */
  if (!gst_buffer_map (a, &map, GST_MAP_READ))
    return FALSE;

  const gboolean equal =
      gst_buffer_get_size (b) == map.size && gst_buffer_memcmp (b, 0, map.data, map.size) == 0;
  gst_buffer_unmap (a, &map);
  return equal;
}

gboolean
frames_are_equal (const GstVideoInfo *info, GstBuffer *a, GstBuffer *b)
{
  g_autoptr (Picture) first = picture_new (info, a);
  g_autoptr (Picture) second = picture_new (info, b);

  return pictures_are_equal (first, second);
}
