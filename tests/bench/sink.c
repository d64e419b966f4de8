/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/base/gstbasesink.h>

#include "bench/ends.h"

G_DECLARE_FINAL_TYPE (BenchSink, bench_sink, BENCH, SINK, GstBaseSink)

struct _BenchSink {
  GstBaseSink parent;

  Meter *meter;
  Footage *footage;
  gboolean announce_video_meta;
  GstVideoInfo info;
  GstBuffer *last;
  gboolean wrong;
};

G_DEFINE_TYPE (BenchSink, bench_sink, GST_TYPE_BASE_SINK)

static gboolean
bench_sink_set_caps (GstBaseSink *base, GstCaps *caps)
{
  BenchSink *self = BENCH_SINK (base);

  if (!gst_video_info_from_caps (&self->info, caps))
    return FALSE;
  if (self->footage)
    footage_expect (self->footage, &self->info);
  return TRUE;
}

static gboolean
bench_sink_propose_allocation (GstBaseSink *base, GstQuery *query)
{
  if (BENCH_SINK (base)->announce_video_meta)
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static GstFlowReturn
bench_sink_render (GstBaseSink *base, GstBuffer *buffer)
{
  BenchSink *self = BENCH_SINK (base);
  GstVideoFrame frame;

  if (!gst_video_frame_map (&frame, &self->info, buffer, GST_MAP_READ))
    return GST_FLOW_ERROR;
  meter_tick (self->meter, (gint64) GST_BUFFER_OFFSET_END (buffer));
  if (self->footage)
    self->wrong |= !footage_spot_check (self->footage, (guint) GST_BUFFER_OFFSET (buffer), &frame);
  gst_video_frame_unmap (&frame);

  gst_buffer_replace (&self->last, buffer);
  return GST_FLOW_OK;
}

static void
bench_sink_finalize (GObject *object)
{
  gst_clear_buffer (&BENCH_SINK (object)->last);

  G_OBJECT_CLASS (bench_sink_parent_class)->finalize (object);
}

static void
bench_sink_class_init (BenchSinkClass *klass)
{
  static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));

  G_OBJECT_CLASS (klass)->finalize = bench_sink_finalize;
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink);
  GST_BASE_SINK_CLASS (klass)->set_caps = bench_sink_set_caps;
  GST_BASE_SINK_CLASS (klass)->propose_allocation = bench_sink_propose_allocation;
  GST_BASE_SINK_CLASS (klass)->render = bench_sink_render;
}

static void
bench_sink_init (BenchSink *self)
{
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
}

GstElement *
bench_sink_new (Meter *meter, Footage *footage, gboolean announce_video_meta)
{
  BenchSink *self = g_object_new (bench_sink_get_type (), NULL);

  self->meter = meter;
  self->footage = footage;
  self->announce_video_meta = announce_video_meta;
  return GST_ELEMENT (self);
}

gboolean
bench_sink_passed_spot_checks (GstElement *sink)
{
  return !BENCH_SINK (sink)->wrong;
}

gboolean
bench_sink_last_frame_is_right (GstElement *sink, gsize step)
{
  const BenchSink *self = BENCH_SINK (sink);

  return self->last &&
      footage_check (self->footage, (guint) GST_BUFFER_OFFSET (self->last), self->last, step);
}
