/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/transfer.h"

#include "device/range.h"
#include "interop/interop.h"

/* Access to a range of a buffer's bytes, by the best way that its memory allows. */
typedef struct {
  guint8 *address;    /* NULL if the element queue's device cannot reach the bytes */
  guint8 *host;       /* NULL if they are on the device */
  GstGpuBlock *block; /* set if the memory is ours; wait for its fence before any access */

  /* Set if the memory is a neighbour's, on the element queue's GPU. Wait for it before any access.
   */
  GstGpuFence *ready;

  const gchar *why_staged; /* a static clause, for when there is no address */

  GstMapFlags access;
  GstGpuPin *pin;
  GstMapInfo map;
} Span;

/* Maps one memory, or a merged copy of several. */
static gboolean
map_range (Span *span, GstBuffer *buffer, gsize offset, gsize size, GError **error)
{
  guint index = 0, n_memories = 0;
  gsize skip = 0;
  GstMemory *memory = NULL;

  GST_GPU_RANGE (GST_GPU_RANGE_STAGING);
  if (gst_buffer_find_memory (buffer, offset, size, &index, &n_memories, &skip) &&
      (n_memories == 1 || !(span->access & GST_MAP_WRITE)))
    memory = gst_buffer_get_memory_range (buffer, index, (gint) n_memories);

  if (memory && gst_memory_map (memory, &span->map, span->access)) {
    span->host = span->map.data + skip;
    return TRUE;
  }

  span->map.memory = NULL;
  if (memory && gst_gpu_memory_get_block (memory))
    gst_gpu_allocator_take_error (memory->allocator, error);
  else
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
        "Cannot map a frame in %s memory. Only memory that the CPU can map is supported.",
        memory && memory->allocator ? memory->allocator->mem_type : "this");
  if (memory)
    gst_memory_unref (memory);
  return FALSE;
}

/* Finds @size bytes at @offset in @buffer, which must stay alive until the span is closed. With
 * @for_cpu there is always a host pointer, and never an address. */
static gboolean
span_open (Span *span, const GstGpuElementQueue *element_queue, GstBuffer *buffer, gsize offset,
    gsize size, GstMapFlags access, gboolean for_cpu, GError **error)
{
  gsize skip;
  GstMemory *memory = for_cpu ? NULL : gst_gpu_buffer_find_range (buffer, offset, size, &skip);
  const GstGpuInterop *interop = memory ? gst_gpu_interop_for_buffer (buffer) : NULL;

  *span = (Span){
    .access = access,
    .why_staged =
        for_cpu ? "its rows are stored bottom-up" : "a plane is spread over several memories",
  };
  if (memory && gst_gpu_memory_get_context (memory) == element_queue->context) {
    GstGpuBlock *block = span->block = gst_gpu_memory_get_block (memory);

    skip += gst_gpu_memory_get_block_offset (memory);
    span->address = block->address ? block->address + skip : NULL;
    span->host = block->host ? block->host + skip : NULL;
    if (access & GST_MAP_WRITE)
      gst_gpu_block_begin_write (block);
    if (span->address)
      return TRUE;
    span->block = NULL;
    span->why_staged = "our pool ran out of pinned memory (GST_GPU_PINNED_LIMIT)";
  } else if (interop) {
    const gboolean is_reached =
        interop->is_reached (buffer, element_queue->context, &span->why_staged);

    if (is_reached && !interop->map) {
      span->why_staged = "the device cannot reach the other buffer";
    } else if (is_reached) {
      span->ready = interop->map (memory, access, element_queue->context, &span->map, error);
      span->address = span->ready ? span->map.data + skip : NULL;
      return span->ready != NULL;
    }
  } else if (memory && gst_gpu_memory_get_block (memory)) {
    span->why_staged = "its memory belongs to another device";
  } else if (memory) {
    span->pin = gst_gpu_pin_begin (
        memory, skip, access, element_queue, &span->host, &span->address, &span->why_staged);
  }
  return span->pin || map_range (span, buffer, offset, size, error);
}

/* Closing a span again, or a zeroed one, does nothing. */
static void
span_close (Span *span)
{
  GstMemory *mapped = span->map.memory;

  if (span->pin)
    gst_gpu_pin_end (span->pin, span->access);
  if (mapped) {
    gst_memory_unmap (mapped, &span->map);
    gst_memory_unref (mapped);
  }
  gst_gpu_fence_unref (span->ready);
  *span = (Span){ NULL };
}

/* A plane, or the whole frame as one long row. */
typedef struct {
  GstGpuPlane src_plane, dst_plane;
  Span src, dst;
} Part;

struct _GstGpuTransfer {
  const GstGpuElementQueue *element_queue;
  GstBuffer *source;
  GstGpuFence *fence;
  GstGpuStat way;
  const gchar *why_staged;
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
open_plane (Span *span, const GstGpuElementQueue *element_queue, GstBuffer *buffer,
    const GstGpuPlane *plane, GstMapFlags access, GError **error)
{
  const gssize start = gst_gpu_plane_get_start (plane);
  const gboolean upside_down = plane->stride < 0; /* which the copy engines cannot do */

  return span_open (span, element_queue, buffer, start, gst_gpu_plane_get_end (plane) - start,
      access, upside_down, error);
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
last_write (const Span *span)
{
  return span->block ? span->block->written : span->ready;
}

/* For a destination that the device can reach. */
static gboolean
queue_part (const GstGpuElementQueue *element_queue, Part *part, GError **error)
{
  if (!gst_gpu_queue_wait (element_queue->queue, last_write (&part->src), error) ||
      !gst_gpu_queue_wait (element_queue->queue, last_write (&part->dst), error))
    return FALSE;

  if (!part->src.address) {
    const GstGpuRegion region = get_region (part, part->src.host, part->dst.address);

    return gst_gpu_staging_upload (gst_gpu_context_get_staging (element_queue->context),
        element_queue->queue, &region, element_queue->stats, error);
  }

  const GstGpuRegion region = get_region (part, part->src.address, part->dst.address);
  const GstGpuCopy copy = gst_gpu_region_as_copy (&region);
  return gst_gpu_queue_copy (element_queue->queue, &copy, error);
}

/* For a destination that it cannot. */
static gboolean
finish_part (const GstGpuElementQueue *element_queue, const Part *part, GError **error)
{
  const GstGpuRegion region =
      get_region (part, part->src.host ? part->src.host : part->src.address, part->dst.host);

  if (!gst_gpu_fence_wait (last_write (&part->src), error))
    return FALSE;
  if (!part->src.host)
    return gst_gpu_staging_download (gst_gpu_context_get_staging (element_queue->context),
        element_queue->queue, &region, element_queue->stats, error);

  gst_gpu_region_copy (&region);
  return TRUE;
}

/* The counters of the three ways are in order from best to worst. */
static GstGpuStat
get_way (const Span *span)
{
  if (span->block || span->ready)
    return GST_GPU_STAT_FRAMES_POOLED;
  return span->address ? GST_GPU_STAT_FRAMES_PINNED_IN_PLACE : GST_GPU_STAT_FRAMES_STAGED;
}

static gboolean
stays_on_device (const GstGpuTransfer *transfer)
{
  const Part *part = transfer->parts;

  return !part->src.host && !part->dst.host;
}

/* Finds the worst way that any part takes, and counts the frame under that. */
static void
count (GstGpuTransfer *transfer)
{
  GstGpuStats *stats = transfer->element_queue->stats;
  gsize size = 0;

  transfer->way = GST_GPU_STAT_FRAMES_POOLED;
  for (const Part *part = transfer->parts; part < transfer->parts + transfer->n_parts; part++) {
    const Span *worse = get_way (&part->src) > get_way (&part->dst) ? &part->src : &part->dst;

    if (get_way (worse) > transfer->way) {
      transfer->way = get_way (worse);
      transfer->why_staged = worse->why_staged;
    }
    size += part->src_plane.row_size * part->src_plane.rows;
  }

  if (stays_on_device (transfer))
    transfer->way = GST_GPU_STAT_FRAMES_ON_DEVICE;
  else
    gst_gpu_stats_add (stats, GST_GPU_STAT_BYTES_TRANSFERRED, size);
  gst_gpu_stats_add (stats, transfer->way, 1);
}

const gchar *
gst_gpu_transfer_get_way (const GstGpuTransfer *transfer, const gchar **reason)
{
  switch (transfer->way) {
    case GST_GPU_STAT_FRAMES_ON_DEVICE:
      *reason = "both buffers are on the same GPU";
      return "copied on the device";
    case GST_GPU_STAT_FRAMES_POOLED:
      *reason = "the device can reach both buffers";
      return "pooled (one DMA)";
    case GST_GPU_STAT_FRAMES_PINNED_IN_PLACE:
      *reason = "the neighbour reuses memory of its own instead of our pinned pool";
      return "pinned in place (one DMA)";
    default:
      *reason = transfer->why_staged;
      return "staged (a copy by the CPU, and a DMA)";
  }
}

static void
release_source (GstGpuTransfer *transfer)
{
  for (guint p = 0; p < transfer->n_parts; p++)
    span_close (&transfer->parts[p].src);
  gst_clear_buffer (&transfer->source);
}

/* Tells the link what else the copy waits for than its first source. */
static void
add_obstacles (GstGpuLink *link, const GstGpuTransfer *transfer)
{
  GstGpuFence *ready = last_write (&transfer->parts->src);

  for (const Part *part = transfer->parts; part < transfer->parts + transfer->n_parts; part++) {
    if (last_write (&part->src) != ready)
      gst_gpu_link_add_obstacle (link, transfer->element_queue->queue, last_write (&part->src));
    if (part == transfer->parts || last_write (&part->dst) != last_write (&part[-1].dst))
      gst_gpu_link_add_obstacle (link, transfer->element_queue->queue, last_write (&part->dst));
  }
}

/* Queues every part whose destination the device can reach, and sets the fences. */
static gboolean
queue_parts (GstGpuTransfer *transfer, GError **error)
{
  const GstGpuElementQueue *element_queue = transfer->element_queue;
  Part *const end = transfer->parts + transfer->n_parts;
  GstGpuLink *link =
      gst_gpu_context_get_link (element_queue->context, transfer->parts->dst.host != NULL);
  const gboolean takes_turns = !stays_on_device (transfer);

  if (takes_turns && !gst_gpu_link_wait_turn (link, element_queue->queue, error))
    return FALSE;
  if (takes_turns)
    add_obstacles (link, transfer);
  for (Part *part = transfer->parts; part < end; part++) {
    /* All streams share the staging ring, so a copy must not sit in it while it is held up. */
    if (part->dst.address && !part->src.address)
      gst_gpu_link_wait_for_obstacles (link, element_queue->queue);
    if (part->dst.address && !queue_part (element_queue, part, error))
      return FALSE;
  }
  transfer->fence = gst_gpu_queue_signal (element_queue->queue, error);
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

/* The neighbour that can make the copy between its own frame and @ours itself, or NULL. */
static const GstGpuInterop *
find_copier (GstGpuContext *context, const GstGpuFrame *theirs, const GstGpuFrame *ours)
{
  const GstGpuInterop *interop = gst_gpu_interop_for_buffer (theirs->buffer);
  const gchar *why_not;

  if (!interop || !interop->copy || gst_gpu_frame_get_context (ours) != context)
    return NULL;
  for (guint p = 0; p < ours->layout.n_planes; p++) {
    if (ours->layout.planes[p].stride < 0)
      return NULL;
  }
  return interop->is_reached (theirs->buffer, context, &why_not) ? interop : NULL;
}

/* Such a transfer has no parts. @access is to the neighbour's frame. */
static GstGpuTransfer *
start_by_neighbour (const GstGpuElementQueue *element_queue, const GstGpuInterop *interop,
    const GstGpuFrame *theirs, GstMapFlags access, const GstGpuFrame *ours, GError **error)
{
  const gboolean imports = access == GST_MAP_READ;
  GstGpuInteropPlane planes[GST_VIDEO_MAX_PLANES];

  for (guint p = 0; p < ours->layout.n_planes; p++) {
    const GstGpuPlane *here = &ours->layout.planes[p], *there = &theirs->layout.planes[p];

    planes[p] = (GstGpuInteropPlane){ .stride = here->stride,
      .offset = there->offset,
      .row_size = there->row_size,
      .rows = MIN (here->rows, there->rows) };
    GstGpuBlock *block = gst_gpu_frame_locate (ours, p, &planes[p].address);
    if (imports)
      gst_gpu_block_begin_write (block);
    if (!gst_gpu_queue_wait (element_queue->queue, block->written, error))
      return NULL;
  }

  GstGpuFence *fence = interop->copy (theirs->buffer, access, planes, element_queue->context,
                           element_queue->queue, error)
      ? gst_gpu_queue_signal (element_queue->queue, error)
      : NULL;
  if (!fence)
    return NULL;

  if (imports)
    gst_gpu_buffer_set_written (ours->buffer, element_queue->context, fence);
  gst_gpu_stats_add (element_queue->stats, GST_GPU_STAT_FRAMES_ON_DEVICE, 1);

  const GstGpuTransfer transfer = { .element_queue = element_queue,
    .source = gst_buffer_ref (imports ? theirs->buffer : ours->buffer),
    .fence = fence,
    .way = GST_GPU_STAT_FRAMES_ON_DEVICE };
  return g_memdup2 (&transfer, sizeof transfer);
}

GstGpuTransfer *
gst_gpu_transfer_start (const GstGpuElementQueue *element_queue, const GstGpuFrame *src,
    const GstGpuFrame *dst, GError **error)
{
  const GstGpuInterop *copier;

  if ((copier = find_copier (element_queue->context, src, dst)))
    return start_by_neighbour (element_queue, copier, src, GST_MAP_READ, dst, error);
  if ((copier = find_copier (element_queue->context, dst, src)))
    return start_by_neighbour (element_queue, copier, dst, GST_MAP_WRITE, src, error);

  g_autoptr (GstGpuTransfer) transfer = split (src, dst);
  gboolean needs_queue = FALSE;
  gboolean needs_source = FALSE;

  transfer->element_queue = element_queue;
  transfer->source = gst_buffer_ref (src->buffer);
  for (Part *part = transfer->parts; part < transfer->parts + transfer->n_parts; part++) {
    if (!open_plane (
            &part->src, element_queue, src->buffer, &part->src_plane, GST_MAP_READ, error) ||
        !open_plane (
            &part->dst, element_queue, dst->buffer, &part->dst_plane, GST_MAP_WRITE, error))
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

    if (!part->dst.address && !finish_part (transfer->element_queue, part, error))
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
    span_close (&transfer->parts[p].dst);
  release_source (transfer);
  g_free (transfer);
}
