/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/direct.h"

#include "process/kernels.h"

typedef struct {
  const GstGpuKernelCode *to_rgb24, *to_rgb32;
  guint alignment;
} Source;

#define SOURCE(name, bytes) \
  ((Source){ &gst_gpu_kernel_##name##_to_rgb24, &gst_gpu_kernel_##name##_to_rgb32, bytes })

GstGpuTiling
gst_gpu_cell_tiling (const GstGpuImage *dst)
{
  const gboolean is_staged = gst_gpu_format_get_rgb_size (dst->format) == 3;

  return (GstGpuTiling){ dst->width, dst->height, GPU_CELL * GPU_BLOCK_WIDTH,
    GPU_CELL * GPU_BLOCK_HEIGHT, is_staged ? sizeof (u32[GPU_BLOCK_HEIGHT][GPU_STAGED_WORDS]) : 0 };
}

/* The order that puts byte number @bytes[c] where @format has component c. */
static u32
make_order (const GstGpuFormat *format, const int bytes[GPU_MAX_COMPONENTS])
{
  u32 order = GPU_OPAQUE_BYTE * 0x1111;

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (format->components[c].depth > 0)
      order ^= (GPU_OPAQUE_BYTE ^ bytes[c]) << 4 * format->components[c].offset;
  }
  return order;
}

guint32
gst_gpu_cell_order (const GstGpuFormat *format, gboolean first_is_red)
{
  return make_order (format,
      (int[]){ first_is_red ? GPU_FIRST_BYTE : GPU_LAST_BYTE, GPU_GREEN_BYTE,
          first_is_red ? GPU_LAST_BYTE : GPU_FIRST_BYTE, GPU_OPAQUE_BYTE });
}

static gboolean
has_cr_first (const GstGpuFormat *format)
{
  const GpuComponent *cb = &format->components[1], *cr = &format->components[2];

  return cb->plane > cr->plane || cb->offset > cr->offset;
}

static Source
find_source (const GstGpuDraft *draft)
{
  const GstGpuFormat *format = draft->src.format;
  const GpuComponent *chroma = &format->components[1];
  const guint rgb_size = gst_gpu_format_get_rgb_size (format);

  if (rgb_size > 0 && gst_gpu_draft_keeps_rgb (draft))
    return rgb_size == 3 ? SOURCE (rgb24, 4) : SOURCE (rgb32, 16);
  if (chroma->sub_x != 1 || format->components[GPU_ALPHA].depth > 0 || draft->recoloured)
    return (Source){ NULL };
  if (chroma->plane == 0 && chroma->depth == 8)
    return SOURCE (packed_422, 8);
  if (chroma->sub_y != 1 || draft->interlaced)
    return (Source){ NULL };
  if (chroma->step == 2 * chroma->size)
    return chroma->size == 1 ? SOURCE (semi_planar_420, 4) : SOURCE (deep_semi_planar_420, 8);
  return chroma->size == 1 ? SOURCE (planar_420, 4) : (Source){ NULL };
}

static void
set_neighbour_weights (float weights[2], gboolean cosited)
{
  weights[0] = cosited ? 0 : 0.25f;
  weights[1] = cosited ? 0.5f : 0.25f;
}

static void
set_yuv (GpuDirectArgs *args, const GstGpuDraft *draft)
{
  const GpuComponent *in = draft->src.format->components;
  const gboolean cr_first = has_cr_first (draft->src.format);
  const int first = cr_first ? 2 : 1, last = 3 - first;
  const double (*m)[GPU_MAX_COMPONENTS + 1] = draft->matrix.m;
  /* The kernels leave deep samples in their high bits. */
  const double scale = 1.0 / 255 / (1 << in->shift);

  args->cells.order = gst_gpu_cell_order (draft->dst.format, cr_first);
  args->in_order =
      in[0].offset | in[first].offset << 4 | (in[0].offset + 2) << 8 | in[last].offset << 12;
  args->mask = (0xffffu << in->shift & 0xffff) * 0x10001;
  set_neighbour_weights (args->neighbour_x, gst_gpu_image_is_cosited (&draft->src, FALSE));
  set_neighbour_weights (args->neighbour_y, gst_gpu_image_is_cosited (&draft->src, TRUE));

  args->luma_gain = (float) (m[1][0] * scale);
  args->luma_bias = (float) (m[1][GPU_MAX_COMPONENTS] / 255);
  args->first_gain = (float) (m[cr_first ? 0 : 2][first] * scale);
  args->last_gain = (float) (m[cr_first ? 2 : 0][last] * scale);
  args->green_gains[0] = (float) (m[1][first] * scale);
  args->green_gains[1] = (float) (m[1][last] * scale);
}

static gboolean
add_to_rgb (GstGpuDraft *draft)
{
  const GstGpuImage *src = &draft->src, *dst = &draft->dst;
  const guint out_size = gst_gpu_format_get_rgb_size (dst->format);
  const Source source = find_source (draft);
  GpuDirectArgs args = { .cells = {
                             .width = dst->width, .height = gst_gpu_draft_count_rows (draft) } };

  if (!source.to_rgb24 || out_size == 0 || src->alignment < source.alignment)
    return FALSE;

  if (src->format->model == GST_GPU_MODEL_YUV) {
    set_yuv (&args, draft);
  } else {
    int bytes[GPU_MAX_COMPONENTS];

    for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
      bytes[c] =
          src->format->components[c].depth ? src->format->components[c].offset : GPU_OPAQUE_BYTE;
    args.cells.order = make_order (dst->format, bytes);
  }

  GstGpuTiling tiling = gst_gpu_cell_tiling (dst);
  tiling.height = args.cells.height;
  gst_gpu_draft_add_pass (
      draft, out_size == 3 ? source.to_rgb24 : source.to_rgb32, &args, sizeof args, tiling);
  return TRUE;
}

static gboolean
add_to_semi_planar (GstGpuDraft *draft)
{
  const GstGpuImage *src = &draft->src, *dst = &draft->dst;
  const GpuComponent *chroma = &dst->format->components[1];
  const int first = has_cr_first (dst->format) ? 2 : 1;
  const int stored[] = { 0, first, 3 - first };
  GpuSubsampleArgs args = { .width = dst->width, .height = dst->height };

  if (gst_gpu_format_get_rgb_size (src->format) != 4 || src->alignment < 16 || chroma->depth != 8 ||
      chroma->sub_y != 1 || chroma->step != 2 || dst->height % 2 != 0 || draft->interlaced)
    return FALSE;

  gst_gpu_format_match_bytes (src->format, gst_gpu_format_find ("RGBx"), args.picks);
  gst_gpu_image_get_chroma_weights (dst, FALSE, args.across);
  gst_gpu_image_get_chroma_weights (dst, TRUE, args.down);
  for (int c = 0; c < 3; c++) {
    const double *m = draft->matrix.m[stored[c]];

    for (int k = 0; k < 3; k++)
      args.matrix[c][k] = (float) (m[k] * 128 / 255);
    args.matrix[c][3] = (float) ((m[GPU_MAX_COMPONENTS] - 128 * (m[0] + m[1] + m[2])) / 255);
  }

  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_subsample, &args, sizeof args,
      (GstGpuTiling){ args.width / 4, args.height / 2 });
  return TRUE;
}

gboolean
gst_gpu_add_direct_pass (GstGpuDraft *draft)
{
  const GstVideoRectangle *from = &draft->src.picture;
  const GstGpuImage *dst = &draft->dst;

  if (!gst_gpu_turn_is_none (&draft->turn) || from->x != 0 || from->y != 0 ||
      from->w != dst->width || from->h != dst->height || !gst_gpu_image_is_full (dst) ||
      dst->width % GPU_CELL != 0 || draft->settings->dither != GST_GPU_DITHER_NONE)
    return FALSE;
  return add_to_rgb (draft) || add_to_semi_planar (draft);
}
