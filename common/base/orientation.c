/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/orientation.h"

#include "process/geometry.h"

/* A pipeline can have a loop, so the walk along it ends after this many steps. */
#define MOST_STEPS 256

static const gchar *const tag_values[] = {
  [GST_VIDEO_ORIENTATION_IDENTITY] = "rotate-0",
  [GST_VIDEO_ORIENTATION_90R] = "rotate-90",
  [GST_VIDEO_ORIENTATION_180] = "rotate-180",
  [GST_VIDEO_ORIENTATION_90L] = "rotate-270",
  [GST_VIDEO_ORIENTATION_HORIZ] = "flip-rotate-0",
  [GST_VIDEO_ORIENTATION_VERT] = "flip-rotate-180",
  [GST_VIDEO_ORIENTATION_UL_LR] = "flip-rotate-270",
  [GST_VIDEO_ORIENTATION_UR_LL] = "flip-rotate-90",
};

void
gst_gpu_orientation_clear (GstGpuOrientation *orientation)
{
  gst_clear_event (&orientation->events[GST_TAG_SCOPE_STREAM]);
  gst_clear_event (&orientation->events[GST_TAG_SCOPE_GLOBAL]);
  g_clear_pointer (&orientation->stream_id, g_free);
}

/* Gives the direction that a tag @event asks for, and says whether it has one. */
static gboolean
parse_direction (GstEvent *event, GstVideoOrientationMethod *direction)
{
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  return gst_video_orientation_from_tag (tags, direction);
}

/* Whether a video-direction of @asked completes the turn that the tag asks for. A quarter turn of a
 * sideways picture counts as setting it upright, whichever way it goes. */
static gboolean
makes_turn (GstVideoOrientationMethod asked, GstVideoOrientationMethod tagged)
{
  return asked == GST_VIDEO_ORIENTATION_AUTO || asked == tagged ||
      (gst_gpu_turn_for (asked).transpose && gst_gpu_turn_for (tagged).transpose);
}

/* A sink pad stores an event only when its element has passed it on, so this asks the peer. */
static gboolean
has_tag (GstPad *sinkpad, GstVideoOrientationMethod tagged)
{
  g_autoptr (GstPad) pad = gst_pad_get_peer (sinkpad);

  for (guint i = 0; pad; i++) {
    g_autoptr (GstEvent) event = gst_pad_get_sticky_event (pad, GST_EVENT_TAG, i);
    GstVideoOrientationMethod direction;

    if (!event)
      return FALSE;
    if (parse_direction (event, &direction) && direction == tagged)
      return TRUE;
  }
  return FALSE;
}

static gboolean
element_makes_turn (GstPad *sinkpad, GstVideoOrientationMethod tagged)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (sinkpad);
  const GParamSpec *property = element
      ? g_object_class_find_property (G_OBJECT_GET_CLASS (element), "video-direction")
      : NULL;
  GstVideoOrientationMethod asked;

  if (!property || property->value_type != GST_TYPE_VIDEO_ORIENTATION_METHOD ||
      !has_tag (sinkpad, tagged))
    return FALSE;

  g_object_get (element, "video-direction", &asked, NULL);
  return makes_turn (asked, tagged);
}

/* The sink pad of the element before @sinkpad's, or NULL. */
static GstPad *
get_previous (GstPad *sinkpad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  g_autoptr (GstIterator) links = peer ? gst_pad_iterate_internal_links (peer) : NULL;
  g_auto (GValue) link = G_VALUE_INIT;

  return links && gst_iterator_next (links, &link) == GST_ITERATOR_OK ? g_value_dup_object (&link)
                                                                      : NULL;
}

/* videoflip leaves the tag as it is after a turn that was asked for by name, and in GStreamer 1.22
 * after one that it made for the tag as well. So the tag alone does not tell. */
static gboolean
is_turned_upstream (GstPad *sinkpad, GstVideoOrientationMethod tagged)
{
  g_autoptr (GstPad) pad = get_previous (sinkpad);

  for (int step = 0; pad && step < MOST_STEPS; step++) {
    g_autoptr (GstPad) here = g_steal_pointer (&pad);

    if (element_makes_turn (here, tagged))
      return TRUE;
    pad = get_previous (here);
  }
  return FALSE;
}

static GstTagScope
get_deciding_scope (const GstGpuOrientation *orientation)
{
  return orientation->events[GST_TAG_SCOPE_STREAM] ? GST_TAG_SCOPE_STREAM : GST_TAG_SCOPE_GLOBAL;
}

static GstVideoOrientationMethod
get_tagged (const GstGpuOrientation *orientation)
{
  GstEvent *event = orientation->events[get_deciding_scope (orientation)];
  GstVideoOrientationMethod direction;

  return event && parse_direction (event, &direction) ? direction : GST_VIDEO_ORIENTATION_IDENTITY;
}

GstVideoOrientationMethod
gst_gpu_orientation_resolve (const GstGpuOrientation *orientation, GstVideoOrientationMethod asked)
{
  if (asked != GST_VIDEO_ORIENTATION_AUTO)
    return asked;
  return orientation->is_done[get_deciding_scope (orientation)] ? GST_VIDEO_ORIENTATION_IDENTITY
                                                                : get_tagged (orientation);
}

static gboolean
should_hide (const GstGpuOrientation *orientation, GstVideoOrientationMethod asked)
{
  return asked != GST_VIDEO_ORIENTATION_IDENTITY && makes_turn (asked, get_tagged (orientation));
}

static GstEvent *
make_tag_event (GstGpuOrientation *orientation, GstTagScope scope, gboolean hides)
{
  GstTagList *tags;

  gst_event_parse_tag (orientation->events[scope], &tags);
  tags = gst_tag_list_copy (tags);
  if (hides)
    gst_tag_list_add (tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);
  orientation->is_hidden[scope] = hides;

  GstEvent *event = gst_event_new_tag (tags);
  gst_event_set_seqnum (event, gst_event_get_seqnum (orientation->events[scope]));
  return event;
}

static GstEvent *
take_tags (GstGpuOrientation *orientation, GstPad *sinkpad, GstEvent *event,
    GstVideoOrientationMethod asked)
{
  GstVideoOrientationMethod tagged;
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  const GstTagScope scope = gst_tag_list_get_scope (tags);
  gst_clear_event (&orientation->events[scope]);
  if (!parse_direction (event, &tagged))
    return event;

  orientation->events[scope] = event;
  orientation->is_done[scope] =
      tagged != GST_VIDEO_ORIENTATION_IDENTITY && is_turned_upstream (sinkpad, tagged);
  return make_tag_event (orientation, scope, should_hide (orientation, asked));
}

GstEvent *
gst_gpu_orientation_take_event (GstGpuOrientation *orientation, GstPad *sinkpad, GstEvent *event,
    GstVideoOrientationMethod asked)
{
  const gchar *stream_id;

  if (GST_EVENT_TYPE (event) == GST_EVENT_TAG)
    return take_tags (orientation, sinkpad, event, asked);

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    gst_event_parse_stream_start (event, &stream_id);
    if (g_strcmp0 (stream_id, orientation->stream_id) != 0) {
      gst_gpu_orientation_clear (orientation);
      orientation->stream_id = g_strdup (stream_id);
    }
  }
  return event;
}

void
gst_gpu_orientation_update_tags (
    GstGpuOrientation *orientation, GstPad *srcpad, GstVideoOrientationMethod asked)
{
  for (GstTagScope scope = GST_TAG_SCOPE_STREAM; scope <= GST_TAG_SCOPE_GLOBAL; scope++) {
    if (orientation->events[scope] &&
        orientation->is_hidden[scope] != should_hide (orientation, asked))
      gst_pad_push_event (
          srcpad, make_tag_event (orientation, scope, !orientation->is_hidden[scope]));
  }
}

gboolean
gst_gpu_orientation_watch (GstGpuOrientation *orientation, GstPad *sinkpad, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_TAG && GST_EVENT_TYPE (event) != GST_EVENT_STREAM_START)
    return FALSE;

  const GstVideoOrientationMethod before =
      gst_gpu_orientation_resolve (orientation, GST_VIDEO_ORIENTATION_AUTO);
  gst_event_unref (gst_gpu_orientation_take_event (
      orientation, sinkpad, gst_event_ref (event), GST_VIDEO_ORIENTATION_IDENTITY));
  return gst_gpu_orientation_resolve (orientation, GST_VIDEO_ORIENTATION_AUTO) != before;
}

GstCaps *
gst_gpu_orientation_record (const GstGpuOrientation *orientation, const GstCaps *caps)
{
  const GstVideoOrientationMethod direction =
      gst_gpu_orientation_resolve (orientation, GST_VIDEO_ORIENTATION_AUTO);
  GstCaps *recorded = gst_caps_copy (caps);

  if (direction != GST_VIDEO_ORIENTATION_IDENTITY)
    gst_caps_set_simple (
        recorded, GST_TAG_IMAGE_ORIENTATION, G_TYPE_STRING, tag_values[direction], NULL);
  return recorded;
}

void
gst_gpu_orientation_replay (GstBaseSrc *src, const GstCaps *recorded)
{
  const gchar *value =
      gst_structure_get_string (gst_caps_get_structure (recorded, 0), GST_TAG_IMAGE_ORIENTATION);
  g_autoptr (GstEvent) last = gst_pad_get_sticky_event (src->srcpad, GST_EVENT_TAG, 0);
  GstVideoOrientationMethod wanted = GST_VIDEO_ORIENTATION_IDENTITY, sent;

  for (guint i = 0; value && i < G_N_ELEMENTS (tag_values); i++) {
    if (g_str_equal (value, tag_values[i]))
      wanted = i;
  }
  if (!last || !parse_direction (last, &sent))
    sent = GST_VIDEO_ORIENTATION_IDENTITY;

  /* gst_element_send_event() would take the state lock, and so deadlock with a thread that holds
   * that while it waits for this streaming thread to stop. */
  if (sent != wanted)
    GST_ELEMENT_GET_CLASS (src)->send_event (GST_ELEMENT (src),
        gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, tag_values[wanted], NULL)));
}
