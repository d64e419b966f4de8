/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "negotiation.h"
#include "elements.h"
#include "memory/allocator.h"
#include "memory/log.h"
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
          gst_gpu_caps_move (some, is_sink ? GST_GPU_CAPS_HOST : GST_GPU_CAPS_INTEROP, NULL)),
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
  g_autoptr (GstCaps) moved =
      gst_gpu_out_caps_choose (&(GstGpuOutChoice){ .srcpad = srcpad }, caps);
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

static gboolean
is_elsewhere (const GstGpuOutChoice *choice, const GstGpuInterop *interop)
{
  if (!interop->is_on_same_gpu ||
      (choice->context && interop->is_on_same_gpu (choice->srcpad, choice->context)))
    return FALSE;

  if (choice->context)
    GST_INFO_OBJECT (choice->srcpad,
        "Not asking for %s, because downstream also takes host memory and has no context on %s.",
        interop->name, gst_gpu_context_get_device_name (choice->context));
  return TRUE;
}

GstCaps *
gst_gpu_out_caps_choose (const GstGpuOutChoice *choice, const GstCaps *in_caps)
{
  if (!gst_gpu_caps_are_on_gpu (in_caps))
    return gst_gpu_caps_move (in_caps, GST_GPU_CAPS_HOST, NULL);

  /* The query has no filter. With one, a peer that takes anything would seem to ask for every kind
   * of memory by name. */
  g_autoptr (GstCaps) peer = gst_pad_peer_query_caps (choice->srcpad, NULL);
  const gboolean takes_host = names (peer, GST_GPU_CAPS_HOST, in_caps);

  /* A peer that takes GPU memory is a gpuupload, so the user wants the frames to go through the
   * host. */
  const gboolean wants_host =
      takes_host && (choice->prefer_host || names (peer, GST_GPU_CAPS_GPU, in_caps));

  GST_GPU_FOREACH_INTEROP (interop) {
    g_autoptr (GstCaps) named = gst_gpu_caps_select_of (peer, interop);
    g_autoptr (GstCaps) moved = gst_gpu_caps_move_to (in_caps, interop);

    if (!wants_host && gst_caps_can_intersect (named, moved) &&
        !(takes_host && is_elsewhere (choice, interop)))
      return g_steal_pointer (&moved);
  }
  return gst_gpu_caps_move (in_caps, GST_GPU_CAPS_HOST, NULL);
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
adopt (GstQuery *query, const GstGpuInterop *interop, const GstGpuFrameInfo *info, guint n_held)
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
  if (!pool || (interop && !interop->is_pool (pool)))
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
  if (interop && interop->sync_option)
    gst_buffer_pool_config_add_option (config, interop->sync_option);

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

static GstBufferPool *
make_pool (const GstGpuOutChoice *choice, const GstGpuInterop *interop, GstCaps *caps,
    const GstGpuFrameInfo *info, guint n_held, const gchar **why_not)
{
  g_autoptr (GstBufferPool) own = interop->pool_new (choice->srcpad, choice->context, why_not);
  g_autoptr (GstQuery) offer = gst_query_new_allocation (caps, TRUE);

  if (own)
    *why_not = "there is no room for such frames, or it cannot hold their format";
  gst_query_add_allocation_pool (offer, own, 0, 0, 0);
  gst_query_add_allocation_meta (offer, GST_VIDEO_META_API_TYPE, NULL);
  return adopt (offer, interop, info, n_held);
}

/* Tries one buffer. A pool that has none to spare now is given the benefit of the doubt. */
static gboolean
is_reached (GstBufferPool *pool, const GstGpuInterop *interop, GstGpuContext *context,
    const gchar **why_not)
{
  GstBufferPoolAcquireParams params = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  g_autoptr (GstBuffer) buffer = NULL;

  return !context || gst_buffer_pool_acquire_buffer (pool, &buffer, &params) != GST_FLOW_OK ||
      interop->is_reached (buffer, context, why_not);
}

GstBufferPool *
gst_gpu_adopt_downstream_pool (const GstGpuOutChoice *choice, GstQuery *query,
    const GstGpuFrameInfo *info, guint n_held, GError **error)
{
  const gchar *why_not = "it offers no pool of that";
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, NULL);
  const GstGpuInterop *interop = gst_gpu_interop_for_features (gst_caps_get_features (caps, 0));
  GstBufferPool *pool = adopt (query, interop, info, n_held);
  if (!interop)
    return pool;

  if (!pool && (choice->prefer_host || !interop->is_on_same_gpu))
    pool = make_pool (choice, interop, caps, info, n_held, &why_not);
  if (pool && !choice->prefer_host && !is_reached (pool, interop, choice->context, &why_not)) {
    gst_buffer_pool_set_active (pool, FALSE);
    gst_clear_object (&pool);
  }
  if (!pool)
    gst_gpu_fail (
        error, GST_GPU_ERROR_FORMAT, "Downstream asks for %s, but %s.", interop->name, why_not);
  return pool;
}
