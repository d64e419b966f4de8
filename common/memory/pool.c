/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/pool.h"

#include <string.h>

struct _GstGpuPool {
  GstVideoBufferPool parent;

  GstAllocator *allocator;
  gboolean zeroed;
  gboolean on_demand;

  /* Constant while the pool is active. */
  GstBufferPoolClass *base; /* the ancestor that understands the configured caps */
  gboolean unlimited;
};

G_DEFINE_TYPE (GstGpuPool, gst_gpu_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static gboolean
gst_gpu_pool_set_config (GstBufferPool *pool, GstStructure *config)
{
  GstGpuPool *self = GST_GPU_POOL (pool);
  GstAllocationParams params;
  GstCaps *caps;
  guint max_buffers;

  if (!gst_buffer_pool_config_get_params (config, &caps, NULL, NULL, &max_buffers) ||
      !gst_buffer_pool_config_get_allocator (config, NULL, &params))
    return FALSE;

  /* GstBaseSrc and others replace the allocator with one of their own choice. */
  gst_buffer_pool_config_set_allocator (config, self->allocator, &params);

  const gboolean is_video = caps && gst_caps_is_fixed (caps) &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw");
  self->base = is_video ? gst_gpu_pool_parent_class : g_type_class_peek (GST_TYPE_BUFFER_POOL);
  self->unlimited = max_buffers == 0;
  return self->base->set_config (pool, config);
}

static gboolean
gst_gpu_pool_start (GstBufferPool *pool)
{
  GstBufferPoolClass *parent = GST_BUFFER_POOL_CLASS (gst_gpu_pool_parent_class);

  if (GST_GPU_POOL (pool)->on_demand || parent->start (pool))
    return TRUE;

  /* GstBufferPool would leak the buffers that it did get, just when memory is short. */
  parent->stop (pool);
  return FALSE;
}

static GstFlowReturn
gst_gpu_pool_alloc_buffer (
    GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  const GstGpuPool *self = GST_GPU_POOL (pool);
  const GstFlowReturn flow = self->base->alloc_buffer (pool, buffer, params);
  GstMapInfo map;

  if (flow != GST_FLOW_OK || !self->zeroed)
    return flow;

  if (!gst_buffer_map (*buffer, &map, GST_MAP_WRITE)) {
    gst_clear_buffer (buffer);
    return GST_FLOW_ERROR;
  }
  memset (map.data, 0, map.size);
  gst_buffer_unmap (*buffer, &map);
  return GST_FLOW_OK;
}

GstBufferPool *
gst_gpu_pool_new (
    GstAllocator *allocator, GstCaps *caps, guint size, guint min_buffers, gboolean zeroed)
{
  GstGpuPool *self = gst_object_ref_sink (g_object_new (GST_TYPE_GPU_POOL, NULL));
  GstBufferPool *pool = GST_BUFFER_POOL (self);
  GstStructure *config = gst_buffer_pool_get_config (pool);

  self->allocator = gst_object_ref (allocator);
  self->zeroed = zeroed;
  gst_buffer_pool_config_set_params (config, caps, size, min_buffers, 0);
  if (!gst_buffer_pool_set_config (pool, config))
    gst_clear_object (&pool);
  return pool;
}

void
gst_gpu_pool_allocate_on_demand (GstBufferPool *pool)
{
  GST_GPU_POOL (pool)->on_demand = TRUE;
}

gboolean
gst_gpu_buffer_has_unlimited_pool (GstBuffer *buffer)
{
  return GST_IS_GPU_POOL (buffer->pool) && GST_GPU_POOL (buffer->pool)->unlimited;
}

static void
gst_gpu_pool_finalize (GObject *object)
{
  gst_object_unref (GST_GPU_POOL (object)->allocator);

  G_OBJECT_CLASS (gst_gpu_pool_parent_class)->finalize (object);
}

static void
gst_gpu_pool_class_init (GstGpuPoolClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_pool_finalize;
  GST_BUFFER_POOL_CLASS (klass)->set_config = gst_gpu_pool_set_config;
  GST_BUFFER_POOL_CLASS (klass)->start = gst_gpu_pool_start;
  GST_BUFFER_POOL_CLASS (klass)->alloc_buffer = gst_gpu_pool_alloc_buffer;
}

static void
gst_gpu_pool_init (GstGpuPool *self)
{
}
