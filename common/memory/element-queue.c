/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/element-queue.h"

#include "memory/pool.h"

GstGpuElementQueue *
gst_gpu_element_queue_new (
    GstGpuContext *context, GstElement *owner, GstGpuStats *stats, GError **error)
{
  g_autofree gchar *name = owner ? gst_element_get_name (owner) : g_strdup ("queue");
  GstGpuQueue *queue = gst_gpu_queue_new (gst_gpu_context_get_device (context), name, error);

  if (!queue)
    return NULL;

  gst_gpu_queue_set_owner (queue, owner);

  GstGpuElementQueue *element_queue = g_new0 (GstGpuElementQueue, 1);
  element_queue->context = gst_object_ref (context);
  element_queue->queue = queue;
  element_queue->stats = gst_gpu_stats_ref (stats);
  return element_queue;
}

void
gst_gpu_element_queue_drop_pool (GstGpuElementQueue *element_queue)
{
  if (element_queue->pool)
    gst_buffer_pool_set_active (element_queue->pool, FALSE);
  gst_clear_object (&element_queue->pool);
  gst_clear_object (&element_queue->allocator);
}

void
gst_gpu_element_queue_free (GstGpuElementQueue *element_queue)
{
  gst_gpu_queue_free (element_queue->queue);
  gst_gpu_element_queue_drop_pool (element_queue);
  gst_gpu_stats_unref (element_queue->stats);
  gst_object_unref (element_queue->context);
  g_free (element_queue);
}

static gboolean
ensure_pool (
    GstGpuElementQueue *element_queue, const GstGpuLayout *layout, const GstGpuOutputParams *params)
{
  const gboolean zeroed = gst_gpu_layout_has_padding (layout);

  if (element_queue->pool && element_queue->size == layout->size &&
      element_queue->zeroed == zeroed && element_queue->params.place == params->place &&
      element_queue->params.video_meta == params->video_meta)
    return TRUE;

  gst_gpu_element_queue_drop_pool (element_queue);
  element_queue->params = *params;
  element_queue->size = layout->size;
  element_queue->zeroed = zeroed;
  element_queue->allocator =
      gst_gpu_allocator_new (element_queue->context, params->place, element_queue->stats);
  if (layout->size <= G_MAXUINT)
    element_queue->pool = gst_gpu_pool_new (
        element_queue->allocator, NULL, (guint) layout->size, params->min_buffers, zeroed);
  return element_queue->pool && gst_buffer_pool_set_active (element_queue->pool, TRUE);
}

gboolean
gst_gpu_element_queue_acquire (GstGpuElementQueue *element_queue, const GstGpuLayout *layout,
    const GstGpuOutputParams *params, GstGpuFrame *frame, GError **error)
{
  *frame = (GstGpuFrame){
    .layout = *layout,
    .visible = { .w = (gint) layout->width, .h = (gint) layout->height },
  };

  if (!ensure_pool (element_queue, layout, params) ||
      gst_buffer_pool_acquire_buffer (element_queue->pool, &frame->buffer, NULL) != GST_FLOW_OK) {
    gst_gpu_allocator_take_error (element_queue->allocator, error);
    g_prefix_error (error, "No room for a frame of %" G_GSIZE_FORMAT " bytes. ", layout->size);
    gst_gpu_element_queue_drop_pool (element_queue);
    return FALSE;
  }
  gst_gpu_block_begin_write (gst_gpu_memory_get_block (gst_buffer_peek_memory (frame->buffer, 0)));
  if (params->video_meta)
    gst_gpu_buffer_describe (frame->buffer, layout);
  return TRUE;
}

GstGpuFence *
gst_gpu_element_queue_commit (
    const GstGpuElementQueue *element_queue, const GstGpuFrame *frame, GError **error)
{
  GstGpuFence *done = gst_gpu_queue_signal (element_queue->queue, error);

  if (done)
    gst_gpu_buffer_set_written (frame->buffer, element_queue->context, done);
  return done;
}
