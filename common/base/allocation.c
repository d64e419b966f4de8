/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/allocation.h"

#define OVERLAY_QUERY "gst-gpu-draws-overlays"

/* gpudownload and gpuipcsink announce this meta API in the allocation query, with parameters that
 * say where frames should lie. A tee drops it, which is right, because its other branches want
 * theirs in plain device memory. */
static GType
transfer_api_get_type (void)
{
  static const gchar *tags[] = { GST_META_TAG_MEMORY_STR, NULL };
  static GType type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, gst_meta_api_type_register ("GstGpuTransferAPI", tags));
  return type;
}

GstGpuAllocation
gst_gpu_allocation_from_query (GstQuery *query)
{
  GstGpuAllocation allocation = GST_GPU_ALLOCATION_DEFAULT;
  guint index;

  allocation.video_meta = gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  allocation.crop_meta = allocation.video_meta &&
      gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  allocation.overlay_meta =
      gst_query_find_allocation_meta (query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, NULL);
  if (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, NULL, NULL, &allocation.min_buffers, NULL);

  if (gst_query_find_allocation_meta (query, transfer_api_get_type (), &index)) {
    const GstStructure *params;

    gst_query_parse_nth_allocation_meta (query, index, &params);
    if (params)
      gst_structure_get (params, "mode", GST_TYPE_GPU_TRANSFER_MODE, &allocation.mode, "shares",
          G_TYPE_BOOLEAN, &allocation.shares, NULL);
  }
  return allocation;
}

void
gst_gpu_allocation_to_query (const GstGpuAllocation *allocation, GstQuery *query,
    const GstGpuFrameInfo *info, GstBufferPool *pool)
{
  /* No maximum: decoders refuse pools with a low one, and encoders hold dozens of frames. */
  gst_query_add_allocation_pool (
      query, pool, (guint) info->layout.size, allocation->min_buffers, 0);

  if (allocation->video_meta && info->layout.format)
    gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  if (allocation->crop_meta && info->is_video)
    gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
  if (allocation->overlay_meta && info->is_video)
    gst_query_add_allocation_meta (query, GST_VIDEO_OVERLAY_COMPOSITION_META_API_TYPE, NULL);

  if (allocation->mode != GST_GPU_TRANSFER_DMA || allocation->shares) {
    g_autoptr (GstStructure) params =
        gst_structure_new ("transfer", "mode", GST_TYPE_GPU_TRANSFER_MODE, allocation->mode,
            "shares", G_TYPE_BOOLEAN, allocation->shares, NULL);
    gst_query_add_allocation_meta (query, transfer_api_get_type (), params);
  }
}

void
gst_gpu_query_decline_pools (GstQuery *query)
{
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
}

gboolean
gst_gpu_peer_draws_overlays (GstPad *srcpad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (OVERLAY_QUERY));

  return gst_pad_peer_query (srcpad, query);
}

gboolean
gst_gpu_query_asks_for_overlays (GstQuery *query)
{
  const GstStructure *structure = gst_query_get_structure (query);

  return GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM && structure &&
      gst_structure_has_name (structure, OVERLAY_QUERY);
}

gboolean
gst_gpu_query_wants_buffers_back (GstQuery *query)
{
  return GST_QUERY_TYPE (query) == GST_QUERY_DRAIN ||
      GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION;
}

gboolean
gst_gpu_allocation_accepts (
    const GstGpuAllocation *allocation, const GstGpuFrame *frame, const GstGpuFrameInfo *info)
{
  if (!gst_gpu_frame_is_whole (frame, info))
    return frame->has_crop && allocation->crop_meta;

  return allocation->video_meta ||
      (gst_gpu_layout_matches (&frame->layout, &info->layout) &&
          gst_buffer_get_size (frame->buffer) == info->layout.size);
}
