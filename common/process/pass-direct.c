/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses and sets up a kernel of kernels/direct.h. */
#include "process/draft.h"
#include "process/kernels.h"

#define OPAQUE_BYTE 4

typedef struct {
  const GstGpuKernelCode *to_rgb24, *to_rgb32;
  guint alignment;
} Source;

#define SOURCE(name, bytes) \
  ((Source){ &gst_gpu_kernel_##name##_to_rgb24, &gst_gpu_kernel_##name##_to_rgb32, bytes })

/* 3 or 4 for packed 8-bit RGB, else 0. */
static guint
rgb_size (const GstGpuFormat *format)
{
  const gboolean is_bytes = format->model == GST_GPU_MODEL_RGB && format->components[0].depth == 8;

  return is_bytes ? gst_gpu_format_get_pixel_size (format) : 0;
}

static Source
find_source (const GstGpuDraft *draft)
{
  const GstGpuFormat *format = draft->in.format;
  const GpuComponent *chroma = &format->components[1];

  if (rgb_size (format) > 0 &&
      gst_gpu_colour_is_same (&draft->in.info->video, &draft->out.info->video))
    return rgb_size (format) == 3 ? SOURCE (rgb24, 4) : SOURCE (rgb32, 16);

  if (chroma->depth != 8 || chroma->sub_x != 1 || format->components[GPU_ALPHA].depth > 0)
    return (Source){ NULL };
  if (chroma->plane == 0)
    return SOURCE (packed_422, 4);
  if (chroma->sub_y != 1 || draft->request->interlaced)
    return (Source){ NULL };
  return chroma->step == 2 ? SOURCE (semi_planar_420, 4) : SOURCE (planar_420, 4);
}

static gboolean
keeps_geometry (const GstGpuDraft *draft)
{
  const GstVideoRectangle *from = &draft->in.picture;
  const GstVideoRectangle *to = &draft->out.picture;

  return gst_gpu_turn_is_none (&draft->turn) && from->x == 0 && from->y == 0 && from->w == to->w &&
      from->h == to->h && to->w == draft->out.info->video.width &&
      to->h == draft->out.info->video.height;
}

static u32
get_out_order (const GstGpuDraft *draft)
{
  const gboolean from_rgb = draft->in.format->model == GST_GPU_MODEL_RGB;
  u32 order = OPAQUE_BYTE * 0x1111;

  for (u32 c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *in = &draft->in.format->components[c];
    const GpuComponent *out = &draft->out.format->components[c];

    if (in->depth > 0 && out->depth > 0)
      order ^= (OPAQUE_BYTE ^ (from_rgb ? in->offset : c)) << 4 * out->offset;
  }
  return order;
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
  const GpuComponent *in = draft->in.format->components;
  /* The 4:2:0 kernels take whichever chroma comes first for Cb. */
  const gboolean swapped =
      in[1].plane > 0 && (in[1].plane > in[2].plane || in[1].offset > in[2].offset);
  const int columns[] = { 0, swapped ? 2 : 1, swapped ? 1 : 2, GPU_MAX_COMPONENTS };

  args->in_order = in[0].offset | in[1].offset << 4 | (in[0].offset + 2) << 8 | in[2].offset << 12;
  set_neighbour_weights (args->neighbour_x, gst_gpu_is_cosited (&draft->in.info->video, FALSE));
  set_neighbour_weights (args->neighbour_y, gst_gpu_is_cosited (&draft->in.info->video, TRUE));
  for (int c = 0; c < 3; c++)
    for (int k = 0; k < 4; k++)
      args->matrix[c][k] = (float) (draft->matrix[c][columns[k]] / 255);
}

gboolean
gst_gpu_plan_add_direct (GstGpuPlan *plan, const GstGpuDraft *draft)
{
  const GstVideoRectangle *picture = &draft->out.picture;
  const guint out_size = rgb_size (draft->out.format);
  const Source source = find_source (draft);

  if (!source.to_rgb24 || out_size == 0 || !keeps_geometry (draft) ||
      picture->w % GPU_CELL_WIDTH != 0 || draft->request->alignment < source.alignment)
    return FALSE;

  GstGpuPass pass = {
    .code = out_size == 3 ? source.to_rgb24 : source.to_rgb32,
    .grid = { (picture->w - 1) / (GPU_BLOCK_WIDTH * GPU_CELL_WIDTH) + 1,
        (picture->h - 1) / (GPU_BLOCK_HEIGHT * GPU_CELL_HEIGHT) + 1 },
    .shared_size = out_size == 3 ? sizeof (u32[GPU_BLOCK_HEIGHT][GPU_STAGED_WORDS]) : 0,
    .field = -1,
    .args_size = sizeof (GpuDirectArgs),
    .args.direct = { .width = picture->w,
        .height = picture->h,
        .out_order = get_out_order (draft) },
  };
  if (draft->in.format->model == GST_GPU_MODEL_YUV)
    set_yuv (&pass.args.direct, draft);

  g_array_append_val (plan->passes, pass);
  return TRUE;
}
