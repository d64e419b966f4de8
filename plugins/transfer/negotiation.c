/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "negotiation.h"
#include "elements.h"
#include "interop/nvcodec.h"
#include "memory/allocator.h"
#include "memory/pool.h"

gboolean
gst_gpu_out_caps_query (GstPad *pad, GstPad *other, GstQuery *query)
{
  const gboolean is_sink = GST_PAD_IS_SINK (pad);
  const GstGpuCapsMemory there = is_sink ? GST_GPU_DOWNLOAD_OUTPUTS : GST_GPU_CAPS_BOTH;
  g_autoptr (GstCaps) other_template = gst_pad_get_pad_template_caps (other);
  GstCaps *filter;

  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) peer_filter = filter ? gst_gpu_caps_move (filter, there, NULL) : NULL;
  g_autoptr (GstCaps) peer = gst_pad_peer_query_caps (other, peer_filter);
  g_autoptr (GstCaps) possible =
      gst_caps_intersect_full (peer, other_template, GST_CAPS_INTERSECT_FIRST);

  /* Whatever the other peer allows is possible here in one kind of memory. The second kind is
   * possible only for the caps that the peer has in that same memory, since those frames pass
   * through. */
  g_autoptr (GstCaps) some =
      gst_gpu_caps_select (possible, is_sink ? GST_GPU_CAPS_HOST : GST_GPU_CAPS_GPU);
  g_autoptr (GstCaps) result = gst_gpu_caps_filter (
      gst_caps_merge (
          gst_gpu_caps_move (possible, is_sink ? GST_GPU_CAPS_GPU : GST_GPU_CAPS_HOST, NULL),
          gst_gpu_caps_move (some, is_sink ? GST_GPU_CAPS_HOST : GST_GPU_CAPS_NVCODEC, NULL)),
      filter);

  gst_query_set_caps_result (query, result);
  return TRUE;
}

gboolean
gst_gpu_out_caps_accept (GstPad *sinkpad, GstPad *srcpad, GstQuery *query)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (sinkpad);
  GstCaps *caps;

  gst_query_parse_accept_caps (query, &caps);
  g_autoptr (GstCaps) moved = gst_gpu_out_caps_choose (srcpad, caps, FALSE);
  gst_query_set_accept_caps_result (query,
      gst_caps_can_intersect (caps, template) && gst_pad_peer_query_accept_caps (srcpad, moved));
  return TRUE;
}

static gboolean
names (const GstCaps *peer, GstGpuCapsMemory memory, const GstCaps *caps)
{
  g_autoptr (GstCaps) named = gst_gpu_caps_select (peer, memory);
  g_autoptr (GstCaps) moved = gst_gpu_caps_move (caps, memory, NULL);

  return gst_caps_can_intersect (named, moved);
}

static GstGpuCapsMemory
choose_memory (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host)
{
  if (!gst_gpu_caps_are_on_gpu (in_caps) || !gst_gpu_nvcodec_is_available ())
    return GST_GPU_CAPS_HOST;

  /* The query has no filter. With one, a peer that takes anything would seem to ask for every kind
   * of memory by name. */
  g_autoptr (GstCaps) peer = gst_pad_peer_query_caps (srcpad, NULL);

  /* A peer that takes GPU memory is a gpuupload, so the user wants the frames to go through the
   * host. */
  if ((prefer_host || names (peer, GST_GPU_CAPS_GPU, in_caps)) &&
      names (peer, GST_GPU_CAPS_HOST, in_caps))
    return GST_GPU_CAPS_HOST;
  return names (peer, GST_GPU_CAPS_NVCODEC, in_caps) ? GST_GPU_CAPS_NVCODEC : GST_GPU_CAPS_HOST;
}

GstCaps *
gst_gpu_out_caps_choose (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host)
{
  return gst_gpu_caps_move (in_caps, choose_memory (srcpad, in_caps, prefer_host), NULL);
}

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

  /* A pool may refuse a configuration and adjust it. The adjusted one is accepted if it still
   * fits. */
  gboolean ok = gst_buffer_pool_set_config (pool, g_steal_pointer (&config));
  if (!ok) {
    config = gst_buffer_pool_get_config (pool);
    ok = gst_buffer_pool_config_validate_params (config, caps, size, min, max) &&
        gst_buffer_pool_set_config (pool, g_steal_pointer (&config));
  }
  if (ok && gst_buffer_pool_set_active (pool, TRUE))
    return g_steal_pointer (&pool);

  GST_INFO_OBJECT (pool, "Downstream's pool is not used, because it refuses its configuration.");
  return NULL;
}

GstBufferPool *
gst_gpu_adopt_downstream_pool (GstQuery *query, const GstGpuFrameInfo *info, guint n_held,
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
