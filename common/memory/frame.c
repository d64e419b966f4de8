/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/frame.h"

#include "interop/interop.h"

/* Positions in a frame, and a pixel beyond it, must fit 15 bits. */
#define LARGEST_PADDED_SIDE (2 * GST_GPU_MAX_SIDE - 2)

#define BAD_FRAME(error, ...) gst_gpu_fail (error, GST_GPU_ERROR_BAD_FRAME, __VA_ARGS__)

/* A driver may round a buffer's size up to this. */
#define PAGE 4096

/* v4l2src does not pass on the stride of Bayer frames, so it has to follow from their @size.
 * Returns 0 if no layout that drivers use explains that. */
static gsize
guess_bayer_stride (const GstGpuPlane *usual, gsize size)
{
  const gsize stride = (gsize) usual->stride;
  const gsize most = size / usual->rows;
  const gsize aligned = GST_ROUND_DOWN_16 (most);

  if (size % usual->rows == 0)
    return most;
  if (size % stride == 0 || size < stride * usual->rows + PAGE)
    return stride;
  return size % PAGE == 0 && size - aligned * usual->rows < PAGE ? aligned : 0;
}

/* For a Bayer buffer with no planes in a meta. Only one @from_driver must have a size that fits. */
static gboolean
read_bayer_size (GstGpuLayout *layout, gsize size, gboolean from_driver, GError **error)
{
  GstGpuPlane *plane = &layout->planes[0];
  const gsize stride = guess_bayer_stride (plane, size);

  if (stride >= plane->row_size && stride <= G_MAXINT) {
    plane->stride = (gssize) stride;
    layout->size = stride * plane->rows;
  } else if (stride == 0 && from_driver && size > layout->size) {
    return BAD_FRAME (error,
        "The Bayer buffer does not give its stride, and its %" G_GSIZE_FORMAT
        " bytes are not %u rows of any length. Choose a width that the camera does not pad.",
        size, plane->rows);
  }
  return TRUE;
}

static gboolean
read_video_meta (GstGpuLayout *layout, const GstVideoMeta *meta, const GstGpuFrameInfo *info,
    gsize buffer_size, GError **error)
{
  const GstGpuLayout *plain = &info->layout;

  if ((info->is_video && meta->format != plain->format->format) || meta->width < plain->width ||
      meta->height < plain->height || meta->width > LARGEST_PADDED_SIDE ||
      meta->height > LARGEST_PADDED_SIDE)
    return BAD_FRAME (error, "The buffer's video meta says %s %ux%u, but the caps say %s %ux%u.",
        gst_video_format_to_string (meta->format), meta->width, meta->height, plain->format->name,
        plain->width, plain->height);

  for (guint p = 0; p < layout->n_planes; p++) {
    layout->planes[p].offset = MIN (meta->offset[p], G_MAXSSIZE / 2);
    layout->planes[p].stride = meta->stride[p];
  }

  /* The meta of a single field usually has the height of the whole frame. */
  const gboolean counts_both = plain->frame_height > 0 && meta->height >= plain->frame_height;
  gst_gpu_layout_set_dimensions (
      layout, meta->width, counts_both ? (meta->height + 1) / 2 : meta->height);

  for (guint p = 0; p < layout->n_planes; p++) {
    GstGpuPlane *plane = &layout->planes[p];

    if ((gsize) ABS (plane->stride) < plane->row_size || gst_gpu_plane_get_start (plane) < 0)
      return BAD_FRAME (error,
          "Plane %u of the buffer has stride %" G_GSSIZE_FORMAT " at offset %" G_GSIZE_FORMAT
          ", which cannot hold %u rows of %" G_GSIZE_FORMAT " bytes.",
          p, plane->stride, plane->offset, plane->rows, plane->row_size);

    /* The extra chroma row of interlaced video, if the buffer has it. */
    GstGpuPlane taller = *plane;
    taller.rows = MAX (plane->rows, plain->planes[p].rows);
    if (plane->stride > 0 && (gsize) gst_gpu_plane_get_end (&taller) <= buffer_size)
      *plane = taller;
  }

  layout->size = (gsize) gst_gpu_layout_get_end (layout);
  if (layout->planes[0].offset == 0 && gst_gpu_layouts_are_congruent (layout, plain))
    layout->size = MAX (layout->size, MIN (plain->size, buffer_size));
  return TRUE;
}

static gboolean
read_crop_meta (GstGpuFrame *frame, const GstVideoCropMeta *crop, GError **error)
{
  const GstGpuLayout *layout = &frame->layout;
  const gint n_fields = layout->frame_height > 0 ? 2 : 1;
  const guint height = n_fields * layout->height;

  if (crop->width == 0 || crop->height == 0 || (guint64) crop->x + crop->width > layout->width ||
      (guint64) crop->y + crop->height > height)
    return BAD_FRAME (error, "The buffer's crop, %ux%u at (%u, %u), is not inside its %ux%u frame.",
        crop->width, crop->height, crop->x, crop->y, layout->width, height);

  frame->visible = (GstVideoRectangle){ .x = (gint) crop->x,
    .y = (gint) crop->y / n_fields,
    .w = (gint) crop->width,
    .h = ((gint) crop->height + n_fields - 1) / n_fields };
  frame->has_crop = TRUE;
  return TRUE;
}

/* A neighbour's memory may have a layout of its own, whether or not a meta says so. Uses @room for
 * that. */
static const GstVideoMeta *
find_video_meta (GstBuffer *buffer, GstVideoMeta *room)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  const GstGpuInterop *interop =
      !meta && gst_buffer_n_memory (buffer) == 1 ? gst_gpu_interop_for_buffer (buffer) : NULL;
  const GstVideoInfo *own = interop && interop->get_layout
      ? interop->get_layout (gst_buffer_peek_memory (buffer, 0))
      : NULL;

  if (!own)
    return meta && meta->n_planes > 0 ? meta : NULL;

  *room =
      (GstVideoMeta){ .format = own->finfo->format, .width = own->width, .height = own->height };
  memcpy (room->offset, own->offset, sizeof room->offset);
  memcpy (room->stride, own->stride, sizeof room->stride);
  return room;
}

gboolean
gst_gpu_frame_init (
    GstGpuFrame *frame, GstBuffer *buffer, const GstGpuFrameInfo *info, GError **error)
{
  const gboolean is_picture = info->layout.format != NULL;
  GstVideoMeta room;
  const GstVideoMeta *meta = is_picture ? find_video_meta (buffer, &room) : NULL;
  const GstVideoCropMeta *crop = is_picture ? gst_buffer_get_video_crop_meta (buffer) : NULL;
  const gsize size = gst_buffer_get_size (buffer);

  *frame = (GstGpuFrame){
    .buffer = gst_buffer_ref (buffer),
    .layout = info->layout,
    .visible = { .w = (gint) info->layout.width, .h = (gint) info->layout.height },
  };

  if (meta && !read_video_meta (&frame->layout, meta, info, size, error))
    return FALSE;
  if (!meta && info->bayer[0] &&
      !read_bayer_size (&frame->layout, size, gst_buffer_get_video_meta (buffer) != NULL, error))
    return FALSE;
  if (size < frame->layout.size)
    return BAD_FRAME (error,
        "The buffer has %" G_GSIZE_FORMAT " bytes, but a frame needs %" G_GSIZE_FORMAT ".", size,
        frame->layout.size);
  return !crop || read_crop_meta (frame, crop, error);
}

void
gst_gpu_frame_clear (GstGpuFrame *frame)
{
  gst_clear_buffer (&frame->buffer);
}

static gboolean
has_size (const GstGpuLayout *layout, gint width, gint height)
{
  return layout->width == (guint) width && layout->height == (guint) height;
}

gboolean
gst_gpu_buffer_is_interlaced (GstBuffer *buffer, const GstGpuFrameInfo *info)
{
  const GstVideoInterlaceMode mode = info->video.interlace_mode;

  return mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
      (mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
          GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED));
}

gboolean
gst_gpu_frame_is_whole (const GstGpuFrame *frame, const GstGpuFrameInfo *info)
{
  return has_size (&frame->layout, frame->visible.w, frame->visible.h) &&
      has_size (&info->layout, frame->visible.w, frame->visible.h);
}

/* Moves each plane's offset to pixel (@x, @y), if bytes can express that. */
static gboolean
move_origin (GstGpuLayout *layout, gint x, gint y)
{
  const GstVideoFormatInfo *format = layout->format;
  gssize shifts[GST_VIDEO_MAX_PLANES] = { 0 };
  gboolean seen[GST_VIDEO_MAX_PLANES] = { FALSE };

  for (guint c = 0; c < format->n_components; c++) {
    const guint p = format->plane[c];
    const gssize shift = (gssize) (x >> format->w_sub[c]) * format->pixel_stride[c] +
        (y >> format->h_sub[c]) * layout->planes[p].stride;

    if ((x > 0 && format->pixel_stride[c] == 0) || (seen[p] && shift != shifts[p]))
      return FALSE;
    shifts[p] = shift;
    seen[p] = TRUE;
  }
  for (guint p = 0; p < layout->n_planes; p++)
    layout->planes[p].offset += shifts[p];
  return TRUE;
}

gboolean
gst_gpu_frame_crop_needs_copy (const GstGpuFrame *frame, const GstGpuFrameInfo *info)
{
  GstGpuLayout moved = frame->layout;

  return frame->has_crop && has_size (&info->layout, frame->visible.w, frame->visible.h) &&
      !move_origin (&moved, frame->visible.x, frame->visible.y);
}

static void
get_planes (const GstGpuLayout *layout, guint8 *base, gpointer data[], gint strides[])
{
  for (guint p = 0; p < layout->n_planes; p++) {
    data[p] = base + layout->planes[p].offset;
    strides[p] = (gint) layout->planes[p].stride;
  }
}

static gboolean
crop_by_unpacking (GstGpuFrame *frame, const GstGpuLayout *to, GError **error)
{
  const GstVideoFormatInfo *format = to->format;
  const gint pixel_size = gst_video_format_get_info (format->unpack_format)->pixel_stride[0];
  const GstVideoRectangle *visible = &frame->visible;
  gpointer in[GST_VIDEO_MAX_PLANES], out[GST_VIDEO_MAX_PLANES];
  gint in_strides[GST_VIDEO_MAX_PLANES], out_strides[GST_VIDEO_MAX_PLANES];
  GstMapInfo map;

  if (!gst_buffer_map (frame->buffer, &map, GST_MAP_READ))
    return BAD_FRAME (error, "The buffer cannot be mapped for cropping.");

  guint8 *cropped = g_malloc0 (to->size);
  g_autofree guint8 *row = g_malloc_n (GST_ROUND_UP_8 (frame->layout.width), pixel_size);
  get_planes (&frame->layout, map.data, in, in_strides);
  get_planes (to, cropped, out, out_strides);
  for (gint y = 0; y < visible->h; y++) {
    format->unpack_func (format, GST_VIDEO_PACK_FLAG_NONE, row, in, in_strides, 0, visible->y + y,
        (gint) frame->layout.width);
    format->pack_func (format, GST_VIDEO_PACK_FLAG_NONE, row + (gsize) visible->x * pixel_size, 0,
        out, out_strides, GST_VIDEO_CHROMA_SITE_UNKNOWN, y, visible->w);
  }
  gst_buffer_unmap (frame->buffer, &map);

  g_autoptr (GstBuffer) whole = frame->buffer;
  frame->buffer = gst_buffer_new_wrapped (cropped, to->size);
  gst_buffer_copy_into (
      frame->buffer, whole, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  frame->layout = *to;
  return TRUE;
}

gboolean
gst_gpu_frame_apply_crop (GstGpuFrame *frame, const GstGpuFrameInfo *info, GError **error)
{
  GstGpuLayout *layout = &frame->layout;
  GstVideoRectangle *visible = &frame->visible;

  if (!has_size (&info->layout, visible->w, visible->h)) {
    return has_size (&info->layout, (gint) layout->width, (gint) layout->height) ||
        BAD_FRAME (error,
            "The buffer's crop is %dx%d, but the caps say %ux%u. A gpuprocess can scale it.",
            visible->w, visible->h, info->layout.width, info->layout.height);
  }

  if (!gst_gpu_frame_is_whole (frame, info)) {
    if (move_origin (layout, visible->x, visible->y)) {
      gst_gpu_layout_set_dimensions (layout, visible->w, visible->h);
      layout->size = (gsize) gst_gpu_layout_get_end (layout);
    } else if (!crop_by_unpacking (frame, &info->layout, error)) {
      return FALSE;
    }
  }
  visible->x = visible->y = 0;
  frame->has_crop = FALSE;
  return TRUE;
}

GstGpuLayout
gst_gpu_frame_get_mirror_layout (const GstGpuFrame *frame)
{
  GstGpuLayout mirror = frame->layout;
  const gsize start = (gsize) gst_gpu_layout_get_start (&mirror);
  const gsize payload = gst_gpu_layout_get_payload (&mirror);

  /* One copy of everything beats one per plane, until too much of it is padding. */
  gboolean keep = mirror.size - start <= payload + payload / 4 + 4096;
  for (guint p = 0; p < mirror.n_planes; p++) {
    keep &= mirror.planes[p].stride > 0;
    mirror.planes[p].offset -= start;
  }
  mirror.size -= start;
  if (keep)
    return mirror;

  mirror.size = 0;
  for (guint p = 0; p < mirror.n_planes; p++) {
    GstGpuPlane *plane = &mirror.planes[p];

    plane->offset = mirror.size;
    plane->stride = (gssize) GST_ROUND_UP_4 (plane->row_size);
    mirror.size += (gsize) plane->stride * plane->rows;
  }
  return mirror;
}

void
gst_gpu_buffer_describe (GstBuffer *buffer, const GstGpuLayout *layout)
{
  GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (!meta) {
    meta = gst_buffer_add_video_meta (
        buffer, GST_VIDEO_FRAME_FLAG_NONE, layout->format->format, layout->width, layout->height);
    GST_META_FLAG_SET (meta, GST_META_FLAG_POOLED);
  }
  meta->format = layout->format->format;
  meta->width = layout->width;
  meta->height = layout->frame_height > 0 ? layout->frame_height : layout->height;
  meta->n_planes = layout->n_planes;
  for (guint p = 0; p < layout->n_planes; p++) {
    meta->offset[p] = layout->planes[p].offset;
    meta->stride[p] = (gint) layout->planes[p].stride;
  }
}

GstMemory *
gst_gpu_buffer_find_range (GstBuffer *buffer, gsize offset, gsize size, gsize *skip)
{
  guint index, n_memories;

  if (!gst_buffer_find_memory (buffer, offset, size, &index, &n_memories, skip) || n_memories != 1)
    return NULL;
  return gst_buffer_peek_memory (buffer, index);
}

GstGpuContext *
gst_gpu_frame_get_context (const GstGpuFrame *frame)
{
  GstGpuContext *context = NULL;

  for (guint p = 0; p < frame->layout.n_planes; p++) {
    const GstGpuPlane *plane = &frame->layout.planes[p];
    const gssize start = gst_gpu_plane_get_start (plane);
    gsize skip;
    GstMemory *memory = gst_gpu_buffer_find_range (
        frame->buffer, start, gst_gpu_plane_get_end (plane) - start, &skip);
    const GstGpuBlock *block = memory ? gst_gpu_memory_get_block (memory) : NULL;

    if (!block || !block->address || (p > 0 && gst_gpu_memory_get_context (memory) != context))
      return NULL;
    context = gst_gpu_memory_get_context (memory);
  }
  return context;
}

GstGpuContext *
gst_gpu_frame_require_context (const GstGpuFrame *frame, GError **error)
{
  GstGpuContext *context = gst_gpu_frame_get_context (frame);

  if (!context)
    gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, GST_GPU_NOT_ON_GPU);
  return context;
}

GstGpuBlock *
gst_gpu_frame_locate (const GstGpuFrame *frame, guint plane, guint8 **address)
{
  gsize skip = 0;
  GstMemory *memory =
      gst_gpu_buffer_find_range (frame->buffer, frame->layout.planes[plane].offset, 1, &skip);
  GstGpuBlock *block = gst_gpu_memory_get_block (memory);

  *address = block->address + gst_gpu_memory_get_block_offset (memory) + skip;
  return block;
}

gboolean
gst_gpu_frame_get_planes (const GstGpuFrame *frame, const GstGpuFrameInfo *info,
    GstGpuPlanes *planes, GstGpuFence *writes[GST_VIDEO_MAX_PLANES], GError **error)
{
  GstGpuFrame picture = *frame;

  if (gst_gpu_frame_crop_needs_copy (frame, info))
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
        "The buffer's crop starts inside a group of packed pixels. A gpuprocess can apply it.");
  if (!gst_gpu_frame_apply_crop (&picture, info, error))
    return FALSE;

  *planes = (GstGpuPlanes){
    .buffer = frame->buffer,
    .context = gst_gpu_frame_get_context (frame),
    .width = picture.layout.width,
    .height = picture.layout.height,
    .n_planes = picture.layout.n_planes,
  };
  for (guint p = 0; p < planes->n_planes; p++) {
    const GstGpuPlane *plane = &picture.layout.planes[p];
    guint8 *address;

    writes[p] = gst_gpu_frame_locate (&picture, p, &address)->written;
    planes->address[p] = (guintptr) address;
    planes->stride[p] = plane->stride;
    planes->row_size[p] = plane->row_size;
    planes->rows[p] = plane->rows;
  }
  return TRUE;
}

void
gst_gpu_buffer_set_written (GstBuffer *buffer, const GstGpuContext *context, GstGpuFence *fence)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);

    if (gst_gpu_memory_get_context (memory) == context)
      gst_gpu_block_set_written (gst_gpu_memory_get_block (memory), fence);
  }
}

gboolean
gst_gpu_buffer_is_on_host (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    const GstGpuBlock *block = gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, i));

    if (block && !block->host)
      return FALSE;
  }
  return TRUE;
}

gboolean
gst_gpu_buffer_wait (GstBuffer *buffer, GError **error)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    const GstGpuBlock *block = gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, i));

    if (block && !gst_gpu_fence_wait (block->written, error))
      return FALSE;
  }
  return TRUE;
}
