/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/transfer.h"

/* A plane, or the whole frame as one long row. */
typedef struct {
  GstGpuPlane src_plane, dst_plane;
  GstGpuSpan src, dst;
} Part;

struct _GstGpuTransfer {
  const GstGpuLane *lane;
  GstBuffer *source;
  GstGpuFence *fence;
  guint n_parts;
  Part parts[];
};

/* The frame as one row, if it lies in one memory. */
static gboolean
as_one_row (const GstGpuFrame *frame, gsize size, GstGpuPlane *row)
{
  gsize skip;

  *row = (GstGpuPlane){
    .offset = (gsize) gst_gpu_layout_get_start (&frame->layout),
    .stride = (gssize) size,
    .row_size = size,
    .rows = 1,
  };
  return gst_gpu_buffer_find_range (frame->buffer, row->offset, size, &skip) != NULL;
}

static GstGpuTransfer *
split (const GstGpuFrame *src, const GstGpuFrame *dst)
{
  const gsize src_size = src->layout.size - gst_gpu_layout_get_start (&src->layout);
  const gsize dst_size = dst->layout.size - gst_gpu_layout_get_start (&dst->layout);
  GstGpuPlane src_row, dst_row;
  const gboolean whole = gst_gpu_layouts_are_congruent (&src->layout, &dst->layout) &&
      as_one_row (src, MIN (src_size, dst_size), &src_row) &&
      as_one_row (dst, MIN (src_size, dst_size), &dst_row);
  const guint n_parts = whole ? 1 : src->layout.n_planes;
  GstGpuTransfer *transfer = g_malloc0 (sizeof (GstGpuTransfer) + n_parts * sizeof (Part));

  transfer->n_parts = n_parts;
  for (guint p = 0; p < n_parts; p++) {
    Part *part = &transfer->parts[p];

    part->src_plane = whole ? src_row : src->layout.planes[p];
    part->dst_plane = whole ? dst_row : dst->layout.planes[p];
    part->src_plane.rows = part->dst_plane.rows = MIN (part->src_plane.rows, part->dst_plane.rows);
  }
  return transfer;
}

static gboolean
open_plane (GstGpuSpan *span, const GstGpuLane *lane, GstBuffer *buffer, const GstGpuPlane *plane,
    GstMapFlags access, GError **error)
{
  const gssize start = gst_gpu_plane_get_start (plane);
  const gboolean upside_down = plane->stride < 0; /* which the copy engines cannot do */

  return gst_gpu_span_open (
      span, lane, buffer, start, gst_gpu_plane_get_end (plane) - start, access, upside_down, error);
}

/* The part's rows, given where its spans start. */
static GstGpuRegion
get_region (const Part *part, const guint8 *src, guint8 *dst)
{
  return (GstGpuRegion){
    .dst = dst + (part->dst_plane.offset - gst_gpu_plane_get_start (&part->dst_plane)),
    .src = src + (part->src_plane.offset - gst_gpu_plane_get_start (&part->src_plane)),
    .dst_stride = part->dst_plane.stride,
    .src_stride = part->src_plane.stride,
    .width = part->src_plane.row_size,
    .rows = part->src_plane.rows,
  };
}

static GstGpuFence *
last_write (const GstGpuSpan *span)
{
  return span->block ? span->block->written : span->ready;
}

/* For a destination that the device can reach. */
static gboolean
queue_part (const GstGpuLane *lane, Part *part, GError **error)
{
  if (!gst_gpu_queue_wait (lane->queue, last_write (&part->src), error) ||
      !gst_gpu_queue_wait (lane->queue, last_write (&part->dst), error))
    return FALSE;

  if (!part->src.address) {
    const GstGpuRegion region = get_region (part, part->src.host, part->dst.address);

    return gst_gpu_staging_upload (
        gst_gpu_context_get_staging (lane->context), lane->queue, &region, lane->stats, error);
  }

  const GstGpuRegion region = get_region (part, part->src.address, part->dst.address);
  const GstGpuCopy copy = gst_gpu_region_as_copy (&region);
  return gst_gpu_queue_copy (lane->queue, &copy, error);
}

/* For a destination that it cannot. */
static gboolean
finish_part (const GstGpuLane *lane, const Part *part, GError **error)
{
  const GstGpuRegion region =
      get_region (part, part->src.host ? part->src.host : part->src.address, part->dst.host);

  if (!gst_gpu_fence_wait (last_write (&part->src), error))
    return FALSE;
  if (!part->src.host)
    return gst_gpu_staging_download (
        gst_gpu_context_get_staging (lane->context), lane->queue, &region, lane->stats, error);

  gst_gpu_region_copy (&region);
  return TRUE;
}

/* The counters of the three ways are in order from best to worst. */
static GstGpuStat
get_way (const GstGpuSpan *span)
{
  if (span->block || span->ready)
    return GST_GPU_STAT_FRAMES_POOLED;
  return span->address ? GST_GPU_STAT_FRAMES_PINNED_IN_PLACE : GST_GPU_STAT_FRAMES_STAGED;
}

/* Whether the copy is between nvcodec's memory and ours, on one GPU. */
static gboolean
stays_on_device (const GstGpuTransfer *transfer)
{
  const Part *part = transfer->parts;

  return (part->src.ready && !part->dst.host) || (part->dst.ready && !part->src.host);
}

static void
count (const GstGpuTransfer *transfer)
{
  GstGpuStat way = GST_GPU_STAT_FRAMES_POOLED;
  gsize size = 0;

  if (stays_on_device (transfer)) {
    gst_gpu_stats_add (transfer->lane->stats, GST_GPU_STAT_FRAMES_ON_DEVICE, 1);
    return;
  }

  for (guint p = 0; p < transfer->n_parts; p++) {
    const Part *part = &transfer->parts[p];

    way = MAX (way, MAX (get_way (&part->src), get_way (&part->dst)));
    size += part->src_plane.row_size * part->src_plane.rows;
  }
  gst_gpu_stats_add (transfer->lane->stats, way, 1);
  gst_gpu_stats_add (transfer->lane->stats, GST_GPU_STAT_BYTES_TRANSFERRED, size);
}

static void
release_source (GstGpuTransfer *transfer)
{
  for (guint p = 0; p < transfer->n_parts; p++)
    gst_gpu_span_close (&transfer->parts[p].src);
  gst_clear_buffer (&transfer->source);
}

/* Tells the link what else the copy waits for than its first source. */
static void
add_obstacles (GstGpuLink *link, const GstGpuTransfer *transfer)
{
  GstGpuFence *ready = last_write (&transfer->parts->src);

  for (const Part *part = transfer->parts; part < transfer->parts + transfer->n_parts; part++) {
    if (last_write (&part->src) != ready)
      gst_gpu_link_add_obstacle (link, transfer->lane->queue, last_write (&part->src));
    if (part == transfer->parts || last_write (&part->dst) != last_write (&part[-1].dst))
      gst_gpu_link_add_obstacle (link, transfer->lane->queue, last_write (&part->dst));
  }
}

/* Queues every part whose destination the device can reach, and sets the fences. */
static gboolean
queue_parts (GstGpuTransfer *transfer, GError **error)
{
  const GstGpuLane *lane = transfer->lane;
  Part *const end = transfer->parts + transfer->n_parts;
  GstGpuLink *link = gst_gpu_context_get_link (lane->context, transfer->parts->dst.host != NULL);
  const gboolean takes_turns = !stays_on_device (transfer);

  if (takes_turns && !gst_gpu_link_wait_turn (link, lane->queue, error))
    return FALSE;
  if (takes_turns)
    add_obstacles (link, transfer);
  for (Part *part = transfer->parts; part < end; part++) {
    /* All streams share the staging ring, so a copy must not sit in it while it is held up. */
    if (part->dst.address && !part->src.address)
      gst_gpu_link_wait_for_obstacles (link, lane->queue);
    if (part->dst.address && !queue_part (lane, part, error))
      return FALSE;
  }
  transfer->fence = gst_gpu_queue_signal (lane->queue, error);
  if (!transfer->fence)
    return FALSE;

  if (takes_turns)
    gst_gpu_link_add (link, last_write (&transfer->parts->src), transfer->fence);
  for (Part *part = transfer->parts; part < end; part++) {
    if (part->dst.block)
      gst_gpu_block_set_written (part->dst.block, transfer->fence);
  }
  return TRUE;
}

GstGpuTransfer *
gst_gpu_transfer_start (
    const GstGpuLane *lane, const GstGpuFrame *src, const GstGpuFrame *dst, GError **error)
{
  g_autoptr (GstGpuTransfer) transfer = split (src, dst);
  gboolean needs_queue = FALSE;
  gboolean needs_source = FALSE;

  transfer->lane = lane;
  transfer->source = gst_buffer_ref (src->buffer);
  for (Part *part = transfer->parts; part < transfer->parts + transfer->n_parts; part++) {
    if (!open_plane (&part->src, lane, src->buffer, &part->src_plane, GST_MAP_READ, error) ||
        !open_plane (&part->dst, lane, dst->buffer, &part->dst_plane, GST_MAP_WRITE, error))
      return NULL;
    needs_queue |= part->dst.address != NULL;
    needs_source |= part->src.address || !part->dst.address;
  }
  if (needs_queue && !queue_parts (transfer, error))
    return NULL;

  count (transfer);
  if (!needs_source)
    release_source (transfer);
  return g_steal_pointer (&transfer);
}

GstGpuFence *
gst_gpu_transfer_get_fence (const GstGpuTransfer *transfer)
{
  return transfer->fence;
}

GstBuffer *
gst_gpu_transfer_get_source (const GstGpuTransfer *transfer)
{
  return transfer->source;
}

gboolean
gst_gpu_transfer_finish (GstGpuTransfer *transfer, GError **error)
{
  for (guint p = 0; p < transfer->n_parts; p++) {
    const Part *part = &transfer->parts[p];

    if (!part->dst.address && !finish_part (transfer->lane, part, error))
      return FALSE;
  }
  return gst_gpu_fence_wait (transfer->fence, error);
}

void
gst_gpu_transfer_free (GstGpuTransfer *transfer)
{
  g_autoptr (GstGpuFence) fence = transfer->fence;

  gst_gpu_fence_wait (fence, NULL);
  for (guint p = 0; p < transfer->n_parts; p++)
    gst_gpu_span_close (&transfer->parts[p].dst);
  release_source (transfer);
  g_free (transfer);
}
