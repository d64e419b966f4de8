/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "batch-pad.h"

#include "base/fields.h"
#include "base/meta.h"

G_DEFINE_TYPE (GstGpuBatchPad, gst_gpu_batch_pad, GST_TYPE_AGGREGATOR_PAD)

void
gst_gpu_row_clear (GstGpuRow *row)
{
  gst_object_unref (row->described.pad);
  gst_sample_unref (row->described.frame);
  gst_gpu_frame_clear (&row->frame);
}

static void
append_row (GArray *rows, const GstGpuRow *row)
{
  gst_object_ref (row->described.pad);
  gst_sample_ref (row->described.frame);
  gst_buffer_ref (row->frame.buffer);
  g_array_append_vals (rows, row, 1);
}

/* Narrows @row to the part of @box that lies in its picture. */
static void
set_box (GstGpuRow *row, GstVideoRectangle box)
{
  const GstVideoRectangle all = gst_gpu_fields_get_geometry (
      (GstGpuGeometry){ .from = row->frame.visible }, &row->frame.layout, &(GstGpuLayout){ NULL })
                                    .from;
  const gint64 left = (gint64) box.x - all.x, top = (gint64) box.y - all.y;

  row->crop = (GstGpuMargins){
    .left = (gint) CLAMP (left, 0, all.w),
    .right = (gint) CLAMP (all.w - left - box.w, 0, all.w),
    .top = (gint) CLAMP (top, 0, all.h),
    .bottom = (gint) CLAMP (all.h - top - box.h, 0, all.h),
  };
  row->is_outside =
      row->crop.left + row->crop.right >= all.w || row->crop.top + row->crop.bottom >= all.h;
}

static GstSegment
get_segment (GstAggregatorPad *pad)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

  return pad->segment;
}

gboolean
gst_gpu_batch_pad_add_rows (GstGpuBatchPad *pad, const GstGpuFrame *frame,
    const GstGpuRowChoice *choice, GstClockTime now, GArray *rows, GError **error)
{
  const GstGpuPadCaps *latest = gst_gpu_aggregator_pad_get_latest (GST_PAD (pad));
  const GstSegment segment = get_segment (&pad->parent);
  const GstClockTime pts = GST_BUFFER_PTS (frame->buffer);
  g_autoptr (GstSample) sample = gst_sample_new (frame->buffer, latest->caps, &segment, NULL);
  GstGpuRow row = {
    .described = { .pad = GST_PAD (pad),
        .frame = sample,
        .pts = pts,
        .running_time = segment.format == GST_FORMAT_TIME
            ? gst_segment_to_running_time (&segment, GST_FORMAT_TIME, pts)
            : GST_CLOCK_TIME_NONE,
        .direction = gst_gpu_orientation_resolve (&pad->orientation, choice->direction) },
    .frame = *frame,
    .info = latest->info,
    .arrival = now,
  };

  if (!choice->takes_regions) {
    append_row (rows, &row);
    return TRUE;
  }

  g_autoptr (GArray) detections = g_array_new (FALSE, FALSE, sizeof (GstGpuDetection));
  if (!gst_gpu_buffer_list_detections (frame->buffer, detections, error))
    return FALSE;

  for (guint i = 0; i < detections->len; i++) {
    const GstGpuDetection *detection = &g_array_index (detections, GstGpuDetection, i);

    if (choice->labels && *choice->labels &&
        !gst_gpu_detection_is_listed (detection, choice->labels))
      continue;

    row.described.label = detection->label;
    set_box (&row, detection->box);
    append_row (rows, &row);
  }
  return TRUE;
}

/* GstAggregator adds upstream's latency to each wait, but a batch's timeout counts from when its
 * first frame arrives. So the pad keeps the latency to itself. An input that cannot answer, such as
 * a camera that is still connecting, would stop all timeouts, and so counts as not live. */
static GstPadProbeReturn
hide_latency (GstPad *sinkpad, GstPadProbeInfo *info, gpointer unused)
{
  GstGpuBatchPad *pad = GST_GPU_BATCH_PAD (sinkpad);
  GstQuery *query = GST_PAD_PROBE_INFO_QUERY (info);
  GstClockTime min = 0, max = GST_CLOCK_TIME_NONE;
  gboolean is_live = FALSE;

  if (GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return GST_PAD_PROBE_OK;

  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  if (peer && gst_pad_query (peer, query))
    gst_query_parse_latency (query, &is_live, &min, &max);

  GST_OBJECT_LOCK (pad);
  pad->min_latency = is_live ? min : 0;
  pad->max_latency = is_live ? max : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK (pad);
  gst_query_set_latency (query, is_live, 0, GST_CLOCK_TIME_NONE);
  return GST_PAD_PROBE_HANDLED;
}

static void
gst_gpu_batch_pad_finalize (GObject *object)
{
  gst_gpu_orientation_clear (&GST_GPU_BATCH_PAD (object)->orientation);

  G_OBJECT_CLASS (gst_gpu_batch_pad_parent_class)->finalize (object);
}

static void
gst_gpu_batch_pad_class_init (GstGpuBatchPadClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_batch_pad_finalize;
}

static void
gst_gpu_batch_pad_init (GstGpuBatchPad *pad)
{
  pad->max_latency = GST_CLOCK_TIME_NONE;
  gst_pad_add_probe (GST_PAD (pad), GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH,
      hide_latency, NULL, NULL);
}
