/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpusinkpool.h"

#include "gstgpuelements.h"
#include "memory/allocator.h"
#include "memory/nvcodec.h"
#include "memory/pool.h"

static gboolean
is_special (GstBufferPool *pool, GstAllocator *allocator, guint max_buffers)
{
  if (GST_IS_GPU_POOL (pool))
    return FALSE;

  return max_buffers > 0 ||
      (allocator && g_strcmp0 (allocator->mem_type, GST_ALLOCATOR_SYSMEM) != 0) ||
      (G_OBJECT_TYPE (pool) != GST_TYPE_BUFFER_POOL &&
          G_OBJECT_TYPE (pool) != GST_TYPE_VIDEO_BUFFER_POOL);
}

static GstBufferPool *
adopt (GstQuery *query, const GstGpuFrameInfo *info, guint n_held)
{
  g_autoptr (GstBufferPool) pool = NULL;
  g_autoptr (GstAllocator) offered = NULL;
  GstAllocator *configured = NULL;
  GstAllocationParams params;
  guint size, min, max;
  GstCaps *caps;

  if (gst_query_get_n_allocation_pools (query) == 0)
    return NULL;
  gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &min, &max);
  if (!pool)
    return NULL;

  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (pool);
  if (gst_query_get_n_allocation_params (query) > 0) {
    gst_query_parse_nth_allocation_param (query, 0, &offered, &params);
    if (offered)
      gst_buffer_pool_config_set_allocator (config, offered, &params);
  }
  gst_buffer_pool_config_get_allocator (config, &configured, NULL);
  if (!is_special (pool, configured, max))
    return NULL;

  gst_query_parse_allocation (query, &caps, NULL);
  size = MAX (size, (guint) info->layout.size);
  min = max > 0 ? MIN (min + n_held, max) : min + n_held;
  gst_buffer_pool_config_set_params (config, caps, size, min, max);
  if (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL))
    gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);

  /* A pool may refuse, and leave a counter-offer. */
  gboolean ok = gst_buffer_pool_set_config (pool, g_steal_pointer (&config));
  if (!ok) {
    config = gst_buffer_pool_get_config (pool);
    ok = gst_buffer_pool_config_validate_params (config, caps, size, min, max) &&
        gst_buffer_pool_set_config (pool, g_steal_pointer (&config));
  }
  if (ok && gst_buffer_pool_set_active (pool, TRUE))
    return g_steal_pointer (&pool);

  GST_INFO_OBJECT (pool, "cannot be used");
  return NULL;
}

GstBufferPool *
gst_gpu_adopt_sink_pool (GstQuery *query, const GstGpuFrameInfo *info, guint n_held,
    GstGpuContext *context, GError **error)
{
  GstBufferPool *pool = adopt (query, info, n_held);
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  if (!gst_caps_features_contains (gst_caps_get_features (caps, 0), GST_GPU_NVCODEC_FEATURE) ||
      gst_gpu_nvcodec_is_pool (pool))
    return pool;

  if (pool)
    gst_buffer_pool_set_active (pool, FALSE);
  gst_clear_object (&pool);

  g_autoptr (GstBufferPool) own = context ? gst_gpu_nvcodec_pool_new (context) : NULL;
  g_autoptr (GstQuery) offer = gst_query_new_allocation (caps, TRUE);

  gst_query_add_allocation_pool (offer, own, 0, 0, 0);
  gst_query_add_allocation_meta (offer, GST_VIDEO_META_API_TYPE, NULL);
  pool = adopt (offer, info, n_held);
  if (!pool)
    gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, "Downstream asks for CUDA memory, but %s.",
        own ? "nvcodec has no room for such frames, or cannot hold their format"
            : "the frames are not on a GPU");
  return pool;
}
