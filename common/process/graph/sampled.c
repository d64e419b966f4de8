/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Launches for the kernels on kernels/sampled.h: warps, stages' own, and users'. */
#include "kernels/custom.h"
#include "kernels/warp.h"
#include "process/graph/builder.h"

G_STATIC_ASSERT (G_SIZEOF_MEMBER (GpuCustomArgs, params) == GPU_PARAMS_SIZE);
G_STATIC_ASSERT (sizeof (GpuCustomArgs) <= GPU_MAX_ARGS_SIZE);

extern const GstGpuKernelCode gst_gpu_map_kernels[], gst_gpu_warp_kernels[];

static GpuSourceKind
get_kind (const GstGpuImage *image)
{
  if (!gst_gpu_image_is_bytes (image) || !(image->components & GPU_CHROMA))
    return GPU_SOURCE_ANY;
  return image->layout == GPU_LAYOUT_SEMI_PLANAR && image->components == GPU_COLOUR &&
          gst_gpu_image_is_subsampled (image) && image->alignment > 1
      ? GPU_SOURCE_SEMI_PLANAR
      : GPU_SOURCE_BYTES;
}

static gint
count_fields (const GstGpuFused *fused, const GstGpuImage *target)
{
  return 1 + gst_gpu_fused_get_axis (fused, target, 0, 0, TRUE).by_field;
}

/* Adds the launch for field @i of @n_fields. The sampler gets the matrix before the operation. */
static GstGpuPass *
add_launch (GstGpuPlanBuilder *builder, const GstGpuSampledOp *op, gsize args_size,
    const GstGpuFused *fused, const GstGpuImage *target, gint i, gint n_fields)
{
  const GstGpuImage *source = &fused->source;
  const GstGpuAxis vertical = gst_gpu_fused_get_axis (fused, target, 0, 0, TRUE);
  const gint field = n_fields > 1 ? i : -1;
  const gint source_field = gst_gpu_axis_get_source_field (&vertical, field);
  const GstGpuSamples rows = gst_gpu_samples_of_field (gst_gpu_image_get_rows (target, 0), field);
  const gint width = op->tile[0] ? op->tile[0] : GPU_TILE_WIDTH;
  const gint height = op->tile[1] ? op->tile[1] : GPU_TILE_HEIGHT;
  GstGpuLaunchKind kind = { .args_size = args_size, .takes_any_matrix = TRUE };

  for (gint k = get_kind (source); k >= 0 && !kind.code; k--)
    kind.code = op->kernels[k][gst_gpu_fused_has_ops (fused)];

  GstGpuPass *pass = gst_gpu_builder_get_pass (builder, kind, fused, target);
  GpuSampledArgs *args = pass->args;

  pass->shared_size = op->shared_size;
  args->job.columns = (target->picture.w - 1) / width + 1;
  args->job.rows = (rows.end - rows.begin + op->extra_rows - 1) / height + 1;
  args->sampler = gst_gpu_image_get_sampler (source, source_field, &fused->before_sampled);
  args->field = i;
  args->n_fields = n_fields;
  gst_gpu_pass_set_source (pass, &args->job, source, source_field, NULL);
  gst_gpu_pass_add_job (pass, &args->job, target, field, 0);
  return pass;
}

/* The map of @warp. The pass that makes it runs only for the first frame that needs it. */
static GstGpuResource *
add_map (GstGpuPlanBuilder *builder, const GstGpuWarp *warp, gint pitch)
{
  const GstGpuArray *remap = warp->remap;
  const struct {
    GpuWarp maths;
    GBytes *remap;
  } key = { warp->maths, remap ? remap->data : NULL };
  GstGpuResource *map = gst_gpu_builder_get_resource (builder, &key, sizeof key);

  if (map->is_filled)
    return map;

  GstGpuPass *pass =
      gst_gpu_builder_add_pass (builder, &gst_gpu_map_kernels[remap != NULL], sizeof (GpuMapArgs));
  GpuMapArgs *args = pass->args;

  *args = (GpuMapArgs){
    .remap_size = remap ? (int) remap->item_size : 0,
    .width = warp->width,
    .height = warp->height,
    .pitch = pitch,
    .warp = warp->maths,
  };
  map->size = (gsize) pitch * warp->height * sizeof (GpuWord2);
  gst_gpu_pass_bind (pass, &args->entries, (GstGpuAddress){ .resource = map });
  if (remap) {
    map->source = map->source ? map->source : g_bytes_ref (remap->data);
    gst_gpu_pass_bind (pass, &args->remap,
        (GstGpuAddress){ .resource = gst_gpu_builder_upload (builder, remap->data) });
  }
  pass->grid[0] = (pitch - 1) / GPU_THREADS + 1;
  pass->grid[1] = warp->height;
  pass->fills = map;
  g_string_assign (pass->purpose, "works out where each pixel comes from, once");
  return map;
}

static void
add_warp (GstGpuPlanBuilder *builder, const GstGpuFused *asked, const GstGpuImage *target)
{
  const GstGpuKernelCode *code = gst_gpu_warp_kernels;
  const GstGpuSampledOp op = { .kernels = {
                                   { code, code + 1 }, { code + 2, code + 3 }, { code + 4 } } };
  const gint pitch = GST_ROUND_UP_4 (asked->sampled->warp.width);
  GstGpuResource *map = add_map (builder, &asked->sampled->warp, pitch);
  const gint n_fields = count_fields (asked, target);
  GstGpuFused fused = *asked;
  double outside[GPU_MAX_COMPONENTS];

  gst_gpu_unpack_colour (builder->graph->settings->border_color, outside);
  for (gint c = 0; c < 3 && builder->graph->settings->premultiply; c++)
    outside[c] *= outside[GPU_ALPHA];
  if (!gst_gpu_fused_has_ops (&fused)) {
    fused.before_sampled = gst_gpu_affine_chain (fused.before_sampled, fused.matrix);
    gst_gpu_affine_apply (&fused.matrix, outside);
    if (!(gst_gpu_affine_get_inputs (&fused.before_sampled, target->components) & GPU_CHROMA))
      fused.source.components &= ~GPU_CHROMA;
  }

  for (gint i = 0; i < n_fields; i++) {
    GstGpuPass *pass = add_launch (builder, &op, sizeof (GpuWarpArgs), &fused, target, i, n_fields);
    GpuWarpArgs *args = pass->args;

    gst_gpu_pass_bind (pass, &args->map, (GstGpuAddress){ .resource = map });
    args->map_pitch = pitch;
    for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
      args->outside[c] = (float) outside[c];
  }
}

void
gst_gpu_builder_prepare_previous (
    GstGpuPlanBuilder *builder, const GstGpuCustom *custom, const GstGpuImage *image)
{
  if (!custom || !custom->program->uses_previous)
    return;

  /* A copy from another plan is of use only if its samples mean the same. */
  const struct {
    GpuComponent components[GPU_MAX_COMPONENTS];
    GstVideoRectangle bounds;
    GstGpuAffine decoder;
    gint64 input;
  } key = { { image->format.components[0], image->format.components[1], image->format.components[2],
                image->format.components[3] },
    image->bounds, image->decoder, builder->input };
  GstGpuResource *resource = gst_gpu_builder_get_resource (builder, &key, sizeof key);

  builder->previous = *image;
  resource->size = gst_gpu_image_lay_out (&builder->previous, resource);
}

/* It is a copy, because the frame itself belongs to downstream. */
void
gst_gpu_builder_keep_previous (GstGpuPlanBuilder *builder, const GstGpuImage *image)
{
  const GstGpuImagePlane *copies = builder->previous.planes;

  for (guint p = 0; p < GST_VIDEO_MAX_PLANES && builder->previous.components; p++) {
    if (copies[p].rows == 0)
      continue;

    GstGpuPass *pass = gst_gpu_builder_add_pass (builder, NULL, 0);
    pass->copied = image->planes[p];
    pass->copy = copies[p];
    pass->fills = copies[p].address.resource;
    g_string_assign (pass->purpose, "keeps this frame for the next run of your kernel");
  }
  builder->previous.components = 0;
}

/* Puts the values and the arrays of @custom into @params, which lie in the pass's argument. */
static void
set_user (GstGpuPlanBuilder *builder, GstGpuPass *pass, const GstGpuCustom *custom, gpointer params)
{
  memcpy (params, custom->params, GPU_PARAMS_SIZE);
  for (guint i = 0; i < custom->n_arrays; i++)
    gst_gpu_pass_bind (pass,
        (guint8 *) params + custom->array_offsets[i] + offsetof (GpuArray, data),
        (GstGpuAddress){ .resource = gst_gpu_builder_upload (builder, custom->arrays[i]->data) });

  pass->user.program = custom->program;
  pass->user.input = builder->input;
  if (builder->previous.components)
    pass->user.previous = builder->previous.planes[0].address.resource;
}

static void
add_user_pixels (GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GstGpuSampledOp op = { .shared_size = GPU_STAGED_SIZE (GPU_MARGIN) };
  const GstGpuImage *source = &fused->source, *previous = &builder->previous;
  GstGpuPass *pass = add_launch (builder, &op, sizeof (GpuCustomArgs), fused, target, 0, 1);
  GpuCustomArgs *args = pass->args;

  args->kind = get_kind (source);
  args->stages = source->picture.w == target->picture.w && source->picture.h == target->picture.h;
  if (previous->components) {
    gst_gpu_image_get_channels (previous, args->previous_channels);
    for (gint c = -1; (c = g_bit_nth_lsf (previous->components, c)) >= 0;)
      gst_gpu_pass_set_plane (
          pass, &args->previous_planes[c], gst_gpu_image_get_plane (previous, c, -1, 0));
    args->previous_sampler = gst_gpu_image_get_sampler (previous, -1, &previous->decoder);
  }
  pass->user = (GstGpuUserPass){
    .has_previous = &args->has_previous, .number = &args->number, .time = &args->time
  };
  set_user (builder, pass, fused->sampled->custom, args->params);
}

static void
set_planes (GstGpuPass *pass, GpuImage *planes, const GstGpuImage *image)
{
  planes->width = image->bounds.w;
  planes->height = image->bounds.h;
  for (guint p = 0; p < GST_VIDEO_MAX_PLANES && image->planes[p].rows > 0; p++) {
    planes->strides[p] = (int) image->planes[p].stride;
    gst_gpu_pass_bind (pass, &planes->planes[p], image->planes[p].address);
  }
}

void
gst_gpu_builder_add_user_planes (GstGpuPlanBuilder *builder, const GstGpuCustom *custom,
    const GstGpuImage *source, const GstGpuImage *target)
{
  const guint *block = custom->program->block;

  g_string_assign (builder->stages, "custom");
  builder->reason = "into the output";

  GstGpuPass *pass = gst_gpu_builder_add_pass (builder, NULL, sizeof (GpuKernelArgs));
  GpuKernelArgs *args = pass->args;

  args->version = GPU_KERNEL_VERSION;
  g_strlcpy (args->format, target->format.name, sizeof args->format);
  set_planes (pass, &args->in, source);
  set_planes (pass, &args->out, target);
  args->previous = (GpuImage){ .width = args->out.width, .height = args->out.height };

  /* Kernels may count on the previous frame having the output's strides. */
  gst_gpu_builder_prepare_previous (builder, custom, target);
  if (builder->previous.components) {
    GstGpuResource *resource = builder->previous.planes[0].address.resource;

    resource->size = 0;
    for (guint p = 0; p < GST_VIDEO_MAX_PLANES; p++) {
      builder->previous.planes[p] = target->planes[p];
      builder->previous.planes[p].address =
          (GstGpuAddress){ .resource = resource, .offset = (gssize) resource->size };
      resource->size += target->planes[p].stride * target->planes[p].rows;
    }
    set_planes (pass, &args->previous, &builder->previous);
  }

  memcpy (pass->block, block, sizeof pass->block);
  pass->grid[0] = (args->out.width - 1) / block[0] + 1;
  pass->grid[1] = (args->out.height - 1) / block[1] + 1;
  pass->user = (GstGpuUserPass){
    .has_previous = &args->has_previous, .number = &args->number, .time = &args->time
  };
  set_user (builder, pass, custom, args->param_bytes);
  gst_gpu_builder_keep_previous (builder, target);
  g_string_truncate (builder->stages, 0);
}

void
gst_gpu_builder_add_sampled (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GstGpuSampledOp *op = &fused->sampled->sampled;

  if (fused->sampled->kind == GST_GPU_OP_WARP) {
    add_warp (builder, fused, target);
  } else if (fused->sampled->kind == GST_GPU_OP_USER_PIXELS) {
    add_user_pixels (builder, fused, target);
  } else {
    const gint n_fields = op->ignores_fields ? 1 : count_fields (fused, target);

    for (gint i = 0; i < n_fields; i++) {
      const GstGpuPass *pass = add_launch (
          builder, op, sizeof (GpuSampledArgs) + op->params_size, fused, target, i, n_fields);

      memcpy ((GpuSampledArgs *) pass->args + 1, op->params, op->params_size);
    }
  }
}
