/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/numbered.h"

static guint8
grey_level_of (GstBuffer *buffer)
{
  return (guint8) (GST_BUFFER_PTS (buffer) / NUMBERED_TIME * 37 + 1);
}

static GstPadProbeReturn
paint (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstBuffer *buffer = info->data = gst_buffer_make_writable (info->data);

  gst_buffer_memset (buffer, 0, grey_level_of (buffer), gst_buffer_get_size (buffer));
  return GST_PAD_PROBE_OK;
}

void
number_frames (gpointer element)
{
  gst_pad_add_probe (
      GST_ELEMENT (element)->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, paint, NULL, NULL);
}

static void
see_event (Checker *checker, GstEvent *event)
{
  const GstSegment *segment;

  checker->is_fresh |= GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP;
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT && checker->is_fresh) {
    gst_event_parse_segment (event, &segment);
    checker->next = (gint64) (segment->start / NUMBERED_TIME);
    checker->is_fresh = FALSE;
  }
}

static gchar *
find_fault (const Checker *checker, GstCaps *caps, GstBuffer *buffer)
{
  const gint number = (gint) (GST_BUFFER_PTS (buffer) / NUMBERED_TIME);
  GstGpuFrameInfo info;

  if (checker->is_fresh)
    return g_strdup_printf ("frame %d came before its segment", number);
  if (checker->next >= 0 && (checker->may_skip ? number < checker->next : number != checker->next))
    return g_strdup_printf ("frame %d came in place of %d", number, (gint) checker->next);
  if (caps &&
      (!gst_gpu_frame_info_from_caps (&info, caps, NULL) ||
          info.layout.size != gst_buffer_get_size (buffer)))
    return g_strdup_printf ("frame %d does not fit its caps", number);
  return buffer_is_flat (buffer, grey_level_of (buffer))
      ? NULL
      : g_strdup_printf ("frame %d is torn", number);
}

void
checker_see (Checker *checker, GstCaps *caps, GstMiniObject *item)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);

  if (GST_IS_EVENT (item)) {
    see_event (checker, GST_EVENT (item));
    return;
  }

  if (!checker->fault)
    checker->fault = find_fault (checker, caps, GST_BUFFER (item));
  checker->next = (gint64) (GST_BUFFER_PTS (item) / NUMBERED_TIME) + 1;
  g_atomic_int_inc (&checker->n_frames);
}

static GstPadProbeReturn
inspect (GstPad *pad, GstPadProbeInfo *info, gpointer checker)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  /* GStreamer may drop its own reference where ThreadSanitizer cannot see it. */
  GstMiniObject *item = gst_mini_object_ref (info->data);

  checker_see (checker, caps, item);
  gst_mini_object_unref (item);
  return GST_PAD_PROBE_OK;
}

Checker *
checker_new (gboolean joins)
{
  Checker *checker = g_new (Checker, 1);

  *checker = (Checker){ .next = -1, .is_fresh = !joins };
  g_mutex_init (&checker->lock);
  return checker;
}

void
checker_free (Checker *checker)
{
  g_mutex_clear (&checker->lock);
  g_free (checker->fault);
  g_free (checker);
}

Checker *
check_numbers (gpointer sink, gboolean joins)
{
  Checker *checker = checker_new (joins);

  gst_pad_add_probe (GST_ELEMENT (sink)->sinkpads->data,
      GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH, inspect, checker,
      (GDestroyNotify) checker_free);
  return checker;
}

void
checker_restart (Checker *checker)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);

  checker->is_fresh = TRUE;
}

void
checker_assert (Checker *checker)
{
  g_mutex_lock (&checker->lock);
  g_autofree gchar *fault = g_strdup (checker->fault);
  g_mutex_unlock (&checker->lock);

  fail_if (fault, "%s", fault);
}
