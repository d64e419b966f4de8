/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/lane.h"

#include "memory/pool.h"

GstGpuLane *
gst_gpu_lane_new (GstGpuContext *context, GstElement *owner, GstGpuStats *stats, GError **error)
{
  g_autofree gchar *name = owner ? gst_element_get_name (owner) : g_strdup ("lane");
  GstGpuQueue *queue = gst_gpu_queue_new (gst_gpu_context_get_device (context), name, error);

  if (!queue)
    return NULL;

  gst_gpu_queue_set_owner (queue, owner);

  GstGpuLane *lane = g_new0 (GstGpuLane, 1);
  lane->context = gst_object_ref (context);
  lane->queue = queue;
  lane->stats = gst_gpu_stats_ref (stats);
  return lane;
}

void
gst_gpu_lane_drop_pool (GstGpuLane *lane)
{
  if (lane->pool)
    gst_buffer_pool_set_active (lane->pool, FALSE);
  gst_clear_object (&lane->pool);
  gst_clear_object (&lane->allocator);
}

void
gst_gpu_lane_free (GstGpuLane *lane)
{
  gst_gpu_queue_free (lane->queue);
  gst_gpu_lane_drop_pool (lane);
  gst_gpu_stats_unref (lane->stats);
  gst_object_unref (lane->context);
  g_free (lane);
}

static gboolean
ensure_pool (GstGpuLane *lane, const GstGpuLayout *layout, const GstGpuOutputParams *params)
{
  const gboolean zeroed = gst_gpu_layout_has_padding (layout);

  if (lane->pool && lane->size == layout->size && lane->zeroed == zeroed &&
      lane->params.place == params->place && lane->params.video_meta == params->video_meta)
    return TRUE;

  gst_gpu_lane_drop_pool (lane);
  lane->params = *params;
  lane->size = layout->size;
  lane->zeroed = zeroed;
  lane->allocator = gst_gpu_allocator_new (lane->context, params->place, lane->stats);
  if (layout->size <= G_MAXUINT)
    lane->pool =
        gst_gpu_pool_new (lane->allocator, NULL, (guint) layout->size, params->min_buffers, zeroed);
  return lane->pool && gst_buffer_pool_set_active (lane->pool, TRUE);
}

gboolean
gst_gpu_lane_acquire (GstGpuLane *lane, const GstGpuLayout *layout,
    const GstGpuOutputParams *params, GstGpuFrame *frame, GError **error)
{
  *frame = (GstGpuFrame){
    .layout = *layout,
    .visible = { 0, 0, (gint) layout->width, (gint) layout->height },
  };

  if (!ensure_pool (lane, layout, params) ||
      gst_buffer_pool_acquire_buffer (lane->pool, &frame->buffer, NULL) != GST_FLOW_OK) {
    gst_gpu_allocator_take_error (lane->allocator, error);
    g_prefix_error (error, "No room for a frame of %" G_GSIZE_FORMAT " bytes. ", layout->size);
    gst_gpu_lane_drop_pool (lane);
    return FALSE;
  }
  if (params->video_meta)
    gst_gpu_buffer_describe (frame->buffer, layout);
  return TRUE;
}

GstGpuFence *
gst_gpu_lane_commit (const GstGpuLane *lane, const GstGpuFrame *frame, GError **error)
{
  GstGpuFence *done = gst_gpu_queue_signal (lane->queue, error);

  if (done)
    gst_gpu_block_set_written (
        gst_gpu_memory_get_block (gst_buffer_peek_memory (frame->buffer, 0)), done);
  return done;
}
