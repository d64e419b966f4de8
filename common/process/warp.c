/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The warp stage: undistortion, perspective and remapping, with one sampling for all three. */
#include "process/draft.h"
#include "process/kernels.h"

static gboolean
is_set (const double numbers[9])
{
  for (int i = 0; i < 9; i++) {
    if (numbers[i] != 0)
      return TRUE;
  }
  return FALSE;
}

gboolean
gst_gpu_warp_is_wanted (const GstGpuSettings *settings)
{
  return settings->framing.remap || is_set (settings->undistort) || is_set (settings->perspective);
}

static void
step_warp (GstGpuDraft *draft)
{
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&draft->in->video);
  const GstGpuAffine to_rgb = gst_gpu_image_is_float (&draft->src)
      ? GST_GPU_AFFINE_IDENTITY
      : gst_gpu_encoding_get_decoder (&encoding);
  const gint width = draft->dst.width;
  GpuWarpArgs args = {
    .width = width,
    .height = gst_gpu_draft_count_rows (draft),
    .map_start = MAX (draft->field, 0) * width,
    .map_pitch = draft->field < 0 ? width : 2 * width,
    .source_width = draft->src.picture.w,
    .source_height = draft->src.picture.h,
    .reader = gst_gpu_image_get_reader (&draft->src, draft->field),
    .to_rgb = gst_gpu_affine_to_matrix (&to_rgb),
    .sink = gst_gpu_draft_get_sink (draft),
  };
  const GstGpuTiling tiling = { args.width, args.height };
  double outside[GPU_MAX_COMPONENTS];

  gst_gpu_unpack_colour (draft->settings->border_color, outside);
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    args.outside[c] = (float) outside[c];

  if (args.reader.inputs[1].depth != 8)
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_warp, &args, sizeof args, tiling);
  else if (gst_gpu_image_is_float (&draft->dst) && !draft->recoloured)
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_warp_to_floats, &args, sizeof args,
        (GstGpuTiling){ args.width, args.height, .tile_height = GPU_WARP_ROWS * GPU_BLOCK_HEIGHT });
  else
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_warp_bytes, &args, sizeof args, tiling);
}

static void
add_map_pass (GstGpuDraft *draft, const GstGpuWarp *warp)
{
  const GpuMapArgs args = {
    .width = warp->width,
    .height = warp->height,
    .remap_size = warp->remap ? (int) warp->remap->item_size : 0,
    .warp = warp->maths,
  };
  GstGpuPass *pass = gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_make_map, &args, sizeof args,
      (GstGpuTiling){ args.width, args.height });

  pass->once = TRUE;
  pass->src = (GstGpuView){ GST_GPU_SURFACE_REMAP, { 2 * args.width * args.remap_size } };
  pass->dst = (GstGpuView){ GST_GPU_SURFACE_MAP, { args.width * (gint) sizeof (GpuWord2) } };
  draft->plan->surfaces[GST_GPU_SURFACE_MAP].size = (gsize) pass->dst.strides[0] * args.height;
  if (warp->remap)
    gst_gpu_draft_send (draft, GST_GPU_SURFACE_REMAP, warp->remap->data);
}

void
gst_gpu_stage_warp (GstGpuDraft *draft)
{
  const GstGpuSettings *settings = draft->settings;
  const GstGpuArray *remap = settings->framing.remap;
  const double *lens = settings->undistort;
  GstGpuWarp *warp = &draft->plan->geometry.warp;

  if (!gst_gpu_warp_is_wanted (settings))
    return;

  /* Its kernel decodes the samples itself, to mix them with what is outside. */
  gst_gpu_draft_begin (draft, step_warp);
  draft->matrix = GST_GPU_AFFINE_IDENTITY;

  warp->maths = (GpuWarp){ draft->width, draft->height, .has_lens = is_set (lens), .fx = lens[0],
    lens[1], lens[2], lens[3], lens[4], lens[5], lens[6], lens[7], lens[8] };
  warp->maths.has_perspective = gst_gpu_invert_3x3 (settings->perspective, warp->maths.perspective);
  warp->remap = remap;
  warp->width = draft->width = remap ? (gint) remap->shape[1] : draft->width;
  warp->height = draft->height = remap ? (gint) remap->shape[0] : draft->height;
  add_map_pass (draft, warp);
}
