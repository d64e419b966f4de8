/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Fuses operations into as few passes as the kernels allow, and chooses what lies between them. */
#include <math.h>

#include "process/graph/builder.h"

#define N GPU_MAX_COMPONENTS

/* The error, in codes of the output, that a picture of 16 bits between two passes may cause. */
#define LARGEST_ERROR 0.04

/* Sharpening does a blur before it twice, which pays only for a small one. */
#define LARGEST_FUSED_SIGMA 1.0

/* A blur joins a scaler that leaves at least one in this many pixels. */
#define MOST_FUSED_SHRINKING 7.0

/* How far from 0.5 a user's results are kept when chroma is subsampled. */
#define USER_RADIUS 2.0

gboolean
gst_gpu_fused_has_ops (const GstGpuFused *fused)
{
  return fused->ops.has_light || fused->ops.has_lut;
}

GstGpuAxis
gst_gpu_fused_get_axis (
    const GstGpuFused *fused, const GstGpuImage *target, gint from, gint to, gboolean is_vertical)
{
  const GstGpuImage *source = &fused->source;

  return (GstGpuAxis){
    .from = (is_vertical ? gst_gpu_image_get_rows : gst_gpu_image_get_columns) (source, from),
    .to = (is_vertical != fused->turn.transpose ? gst_gpu_image_get_rows
                                                : gst_gpu_image_get_columns) (target, to),
    .filter = fused->filter,
    .is_mirrored = is_vertical ? fused->turn.flip_y : fused->turn.flip_x,
    .by_field = is_vertical && fused->interlaced && gst_gpu_image_has_fields (source) &&
        gst_gpu_image_has_fields (target),
    .via_pixels = fused->n_gaussians > 0,
  };
}

GstGpuFused
gst_gpu_fused_start (const GstGpuImage *source)
{
  GstGpuFused fused = {
    .source = *source,
    .matrix = source->decoder,
    .width = source->picture.w,
    .height = source->picture.h,
    .interlaced = source->interlaced,
  };

  for (gint c = 0; c < N; c++) {
    const gint depth = source->format.components[c].depth;

    /* Floats have the scale of 16-bit codes. */
    fused.radius[c] = source->components >> c & 1 ? 1 << (MIN (depth, 16) - 1) : 0;
  }
  return fused;
}

/* Takes the range of the matrix's input through @matrix. */
static void
map_range (GstGpuFused *fused, const GstGpuAffine *matrix)
{
  double radius[N] = { 0 };

  gst_gpu_affine_apply (matrix, fused->centre);
  for (gint i = 0; i < N * N; i++)
    radius[i / N] += fabs (matrix->m[i / N][i % N]) * fused->radius[i % N];
  memcpy (fused->radius, radius, sizeof radius);
}

static void
set_range (GstGpuFused *fused, guint components, double radius)
{
  for (gint c = 0; c < N; c++) {
    if (components >> c & 1) {
      fused->centre[c] = 0.5;
      fused->radius[c] = radius;
    }
  }
}

/* Hands over the pending matrix, to an operation that needs R'G'B'. If that @skips_alpha, the part
 * for alpha stays pending. */
static GstGpuAffine
apply_matrix (GstGpuFused *fused, gboolean skips_alpha)
{
  GstGpuAffine matrix = fused->matrix;

  fused->matrix = GST_GPU_AFFINE_IDENTITY;
  for (gint k = GPU_ALPHA; k <= N && skips_alpha; k++) {
    fused->matrix.m[GPU_ALPHA][k] = matrix.m[GPU_ALPHA][k];
    matrix.m[GPU_ALPHA][k] = k == GPU_ALPHA;
  }
  map_range (fused, &matrix);
  return matrix;
}

/* Adds one launch for all of @target if it can, and else one job for each resolution. The fused
 * matrix leads to the target's values. */
static gboolean
add_jobs (GstGpuPlanBuilder *builder, GstGpuFused fused, GstGpuImage target)
{
  static const gint reversed[] = { 2, 1, 0, GPU_ALPHA };
  static const GstGpuAffine reverse = { { { 0, 0, 1 }, { 0, 1 }, { 1 }, { 0, 0, 0, 1 } } };
  const guint all = target.components;

  /* Packed floats are stored in the order of their components. */
  if (target.floats.size > 0 && target.format.components[0].offset > 0) {
    gst_gpu_image_reorder (&target, reversed);
    fused.matrix = gst_gpu_affine_chain (fused.matrix, reverse);
  }
  if (fused.sampled) {
    gst_gpu_builder_add_sampled (builder, &fused, &target);
    return TRUE;
  }

  const guint existing = fused.source.components;
  const gboolean is_apart = !gst_gpu_fused_has_ops (&fused) && existing != 0 &&
      target.layout != GPU_LAYOUT_PACKED &&
      !(gst_gpu_affine_get_inputs (&fused.matrix, GPU_LUMA_AND_ALPHA) & GPU_CHROMA & existing) &&
      !(gst_gpu_affine_get_inputs (&fused.matrix, GPU_CHROMA) & GPU_LUMA_AND_ALPHA & existing);
  const gboolean splits = is_apart || gst_gpu_image_is_subsampled (&target);
  const guint parts[] = { all, all & GPU_LUMA_AND_ALPHA, all & GPU_CHROMA };

  for (gsize i = 0; i < G_N_ELEMENTS (parts); i++) {
    guint needed = gst_gpu_affine_get_inputs (&fused.matrix, parts[i]);

    needed |= gst_gpu_fused_has_ops (&fused) ? GPU_COLOUR : 0;
    needed |= (needed & GPU_CHROMA ? GPU_CHROMA : 0) | needed >> GPU_ALPHA;
    fused.source.components = existing & needed;
    target.components = parts[i];
    if (parts[i] == 0)
      continue;

    const gboolean is_done = gst_gpu_builder_add_pointwise (builder, &fused, &target);
    if (!is_done && target.layout == GPU_LAYOUT_PACKED_422)
      return FALSE;
    if (!is_done && (i > 0 || !splits))
      gst_gpu_builder_add_separable (builder, &fused, &target);
    if (i == 0 && (is_done || !splits))
      break;
  }
  return TRUE;
}

gboolean
gst_gpu_builder_render (GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target)
{
  fused.matrix = gst_gpu_affine_chain (
      gst_gpu_affine_chain (fused.matrix, target->encoder), gst_gpu_image_get_normaliser (target));
  if (!add_jobs (builder, fused, *target))
    return FALSE;

  gst_gpu_builder_release_scratch (builder, &fused.source);
  g_string_truncate (builder->stages, 0);
  return TRUE;
}

/* By how much @op can make an error in its input grow. */
static double
get_gain (const GstGpuOp *op)
{
  double gain = 0;

  switch (op->kind) {
    case GST_GPU_OP_SCALE:
      return op->filter.method == GST_GPU_SCALE_LANCZOS ? 2.5
          : op->filter.method == GST_GPU_SCALE_BICUBIC  ? 1.7
                                                        : 1;
    case GST_GPU_OP_GAUSSIAN:
      return op->gaussian.original + fabs (1 - op->gaussian.original);
    case GST_GPU_OP_MATRIX:
      for (gint c = 0; c < 3; c++) {
        const double *row = op->matrix.m[c];

        gain = MAX (gain, fabs (row[0]) + fabs (row[1]) + fabs (row[2]));
      }
      return gain;
    case GST_GPU_OP_SAMPLED:
      return op->sampled.gain;
    case GST_GPU_OP_LIGHT:
    case GST_GPU_OP_LUT:
    case GST_GPU_OP_USER_PIXELS:
      return G_MAXFLOAT;
    default:
      return 1;
  }
}

/* Describes a planar picture for the result of @fused, on which the operations from @next on will
 * work. It has the output's colour model, so that the last pass can keep the planes apart. It has
 * only the components that vary and are of use, and floats only if 16 bits are too few. */
static GstGpuImage
describe_intermediate (const GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuOp *next)
{
  const GstGpuGraph *graph = builder->graph;
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&graph->out->video);
  const GstGpuAffine axes = gst_gpu_encoding_get_axes (&encoding);
  const GstGpuAffine to_axes = gst_gpu_affine_chain (fused.matrix, axes);
  const gboolean is_rgb = encoding.format->model == GST_GPU_MODEL_RGB;
  const double middle[] = { 0.5, is_rgb ? 0.5 : 0, is_rgb ? 0.5 : 0, 0.5 };
  gboolean needs_alpha = encoding.format->components[GPU_ALPHA].depth > 0;
  double gain = 1 << (graph->settings->float_size > 0 ? 16 : encoding.format->components[0].depth);
  double reach = 0.5;

  for (const GstGpuOp *op = next; op < graph->ops + graph->n_ops; op++) {
    gain *= get_gain (op);
    needs_alpha |= op->kind == GST_GPU_OP_USER_PIXELS ||
        (op->kind == GST_GPU_OP_SAMPLED && op->sampled.reads_alpha);
  }
  map_range (&fused, &to_axes);
  for (gint c = 0; c < N; c++)
    reach = MAX (reach, fabs (fused.centre[c] - middle[c]) + fused.radius[c]);

  const gboolean is_float = reach / G_MAXUINT16 * gain > LARGEST_ERROR;
  const gint size = is_float ? 4 : 2;
  const guint varying = 1 | (fused.radius[1] + fused.radius[2] > 0 ? GPU_CHROMA : 0) |
      (needs_alpha && fused.radius[GPU_ALPHA] > 0) << GPU_ALPHA;
  GstGpuAffine to_codes = GST_GPU_AFFINE_IDENTITY, from_samples = GST_GPU_AFFINE_IDENTITY;
  GstGpuFormat format = { is_float ? "floats" : "16 bits", encoding.format->model };
  GstGpuImage image = {
    .interlaced = fused.interlaced,
    .bounds = { 0, 0, fused.width, fused.height },
    .picture = { 0, 0, fused.width, fused.height },
    .floats = { is_float ? 4 : 0, -G_MAXFLOAT, G_MAXFLOAT, .gain = { 1, 1, 1, 1 } },
  };

  for (gint c = 0; c < N; c++) {
    const gboolean varies = varying >> c & 1;
    const double scale = G_MAXINT16 / reach;

    format.components[c] =
        (GpuComponent){ .plane = c, .step = size, .size = size, .depth = varies ? 8 * size : 0 };
    to_codes.m[c][c] = scale;
    to_codes.m[c][N] = (is_float ? 0 : 1 << 15) - middle[c] * scale;
    from_samples.m[c][c] = varies ? 1 / scale : 0;
    from_samples.m[c][N] = varies ? middle[c] : fused.centre[c];
  }
  gst_gpu_image_set_format (&image, &format);
  image.encoder = gst_gpu_affine_chain (axes, to_codes);
  image.decoder = gst_gpu_affine_chain (from_samples, gst_gpu_affine_invert (axes));
  return image;
}

static const GstGpuCustom *
get_user_pixels (const GstGpuFused *fused)
{
  return fused->sampled && fused->sampled->kind == GST_GPU_OP_USER_PIXELS ? fused->sampled->custom
                                                                          : NULL;
}

/* Does all that is pending, into an intermediate picture, and starts again from that. */
static void
flush (GstGpuPlanBuilder *builder, GstGpuFused *fused, const GstGpuOp *next, const gchar *reason)
{
  GstGpuImage image = describe_intermediate (builder, *fused, next);
  g_autofree gchar *text = g_strdup_printf ("into %s, because %s", image.format.name, reason);

  gst_gpu_builder_acquire_scratch (builder, &image);
  gst_gpu_builder_prepare_previous (builder, get_user_pixels (fused), &image);
  builder->reason = text;
  gst_gpu_builder_render (builder, *fused, &image);
  builder->reason = NULL;
  gst_gpu_builder_keep_previous (builder, &image);
  *fused = gst_gpu_fused_start (&image);
}

/* Writes the picture of @target, which is subsampled, for a pass that makes whole pixels. Luma and
 * alpha go straight there, and chroma by way of a picture at full resolution. */
static void
render_then_subsample (GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target)
{
  const GstGpuOp *end = builder->graph->ops + builder->graph->n_ops;
  GstGpuImage chroma = describe_intermediate (builder, fused, end), both = *target, rest = *target;

  /* The filter of chroma reaches past the bounds, where this pass would make nothing. */
  const gboolean overflows =
      target->picture.w > target->bounds.w || target->picture.h > target->bounds.h;

  if (chroma.floats.size > 0 || !(chroma.components & GPU_CHROMA) || overflows) {
    flush (builder, &fused, end, "chroma is subsampled last");
    builder->reason = "subsamples chroma";
    gst_gpu_builder_render (builder, fused, target);
    return;
  }

  chroma.components = rest.components = GPU_CHROMA;
  gst_gpu_builder_acquire_scratch (builder, &chroma);
  both.layout = GPU_LAYOUT_PLANAR;
  both.dithered &= GPU_LUMA_AND_ALPHA;
  for (gint c = 1; c < 3; c++) {
    both.format.components[c] = chroma.format.components[c];
    both.planes[c] = chroma.planes[c];
    both.planes[c].address.offset -=
        both.picture.y * chroma.planes[c].stride + 2 * (gssize) both.picture.x;
    memcpy (both.encoder.m[c], chroma.encoder.m[c], sizeof both.encoder.m[c]);
  }
  builder->reason = "chroma goes into 16 bits, because it is subsampled last";
  gst_gpu_builder_render (builder, fused, &both);
  builder->reason = "subsamples chroma";
  gst_gpu_builder_render (builder, gst_gpu_fused_start (&chroma), &rest);
}

static gboolean
has_borders (const GstGpuImage *image)
{
  return image->picture.w < image->bounds.w || image->picture.h < image->bounds.h;
}

void
gst_gpu_builder_add_borders (GstGpuPlanBuilder *builder, GstGpuImage target)
{
  const GstVideoRectangle all = target.bounds, picture = target.picture;
  const gint right = picture.x + picture.w, bottom = picture.y + picture.h;
  const GstVideoRectangle strips[] = {
    { all.x, all.y, all.w, picture.y - all.y },
    { all.x, bottom, all.w, all.y + all.h - bottom },
    { all.x, picture.y, picture.x - all.x, picture.h },
    { right, picture.y, all.x + all.w - right, picture.h },
  };
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&builder->graph->out->video);
  GstGpuFused fill = { .interlaced = FALSE };
  double colour[N];

  gst_gpu_unpack_colour (builder->graph->settings->border_color, colour);
  for (gint c = 0; c < N; c++)
    fill.matrix.m[c][N] = colour[c];
  target.encoder = gst_gpu_encoding_get_encoder (&encoding);
  target.dithered = 0;
  builder->reason = "borders";
  for (gsize i = 0; i < G_N_ELEMENTS (strips); i++) {
    target.picture = strips[i];
    if (strips[i].w > 0 && strips[i].h > 0)
      gst_gpu_builder_render (builder, fill, &target);
  }
}

/* Does all that is pending, into @target. */
static void
finish (GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target)
{
  const gboolean makes_pixels = fused.sampled || gst_gpu_fused_has_ops (&fused);
  const GstGpuCustom *custom = get_user_pixels (&fused);
  const gboolean is_packed = target->layout == GPU_LAYOUT_PACKED_422;

  builder->reason = "into the output";
  if (is_packed && !makes_pixels && !has_borders (target) &&
      gst_gpu_builder_render_packed_422 (builder, fused, target))
    return;

  const GstGpuImage image =
      is_packed ? gst_gpu_builder_acquire_planar_422 (builder, target) : *target;
  if (is_packed)
    builder->reason = "into planes, because luma and chroma are made apart";

  gst_gpu_builder_prepare_previous (builder, custom, &image);
  if (makes_pixels && gst_gpu_image_is_subsampled (&image))
    render_then_subsample (builder, fused, &image);
  else
    gst_gpu_builder_render (builder, fused, &image);
  gst_gpu_builder_add_borders (builder, image);
  gst_gpu_builder_keep_previous (builder, &image);
  if (is_packed)
    gst_gpu_builder_pack_422 (builder, &image, target);
}

static gboolean
is_filtered (const GstGpuFused *fused)
{
  return fused->n_gaussians > 0 || !gst_gpu_turn_is_none (&fused->turn) ||
      fused->width != fused->source.picture.w || fused->height != fused->source.picture.h;
}

/* Why @op cannot join what is pending, or NULL if it can. */
static const gchar *
find_obstacle (const GstGpuFused *fused, const GstGpuOp *op)
{
  const GstVideoRectangle *source = &fused->source.picture;
  const gboolean makes_pixels = fused->sampled || gst_gpu_fused_has_ops (fused);

  switch (op->kind) {
    case GST_GPU_OP_MATRIX:
    case GST_GPU_OP_USER_PLANES:
      return NULL;
    case GST_GPU_OP_LIGHT:
    case GST_GPU_OP_LUT:
      return fused->ops.has_lut || fused->n_gaussians > 0 ? "colour comes before filters" : NULL;
    case GST_GPU_OP_GAUSSIAN:
      if (!makes_pixels &&
          (double) source->w * source->h > MOST_FUSED_SHRINKING * fused->width * fused->height)
        return "a blur is cheaper on the smaller picture";
      if (fused->n_gaussians > 1 ||
          (fused->n_gaussians > 0 && fused->gaussians[0].sigma > LARGEST_FUSED_SIGMA))
        return "a wide blur is cheaper alone";
      break;
    case GST_GPU_OP_CROP:
    case GST_GPU_OP_TURN:
    case GST_GPU_OP_SCALE:
      break;
    default:
      if (op->kind == GST_GPU_OP_USER_PIXELS && fused->interlaced &&
          fused->source.format.components[1].sub_y > 0)
        return "each field has chroma of its own";
      if (is_filtered (fused))
        return "the next stage reads neighbouring pixels";
  }
  return makes_pixels ? "the next stage reads neighbouring pixels" : NULL;
}

static void
fuse_sampled (GstGpuPlanBuilder *builder, GstGpuFused *fused, const GstGpuOp *op)
{
  if (fused->source.format.is_v210)
    fused->source = gst_gpu_builder_unpack_422 (builder, &fused->source);

  fused->sampled = op;
  fused->before_sampled = apply_matrix (fused, FALSE);
  if (op->kind == GST_GPU_OP_USER_PIXELS) {
    set_range (fused, GPU_ALL_COMPONENTS, USER_RADIUS);
  } else if (op->kind == GST_GPU_OP_WARP) {
    /* It mixes the picture with the border's colour. */
    for (gint c = 0; c < N; c++)
      set_range (fused, 1 << c, MAX (fabs (fused->centre[c] - 0.5) + fused->radius[c], 0.5));
  } else if (op->sampled.radius > 0) {
    set_range (fused, GPU_COLOUR, op->sampled.radius);
  }
}

static void
fuse (GstGpuPlanBuilder *builder, GstGpuFused *fused, const GstGpuOp *op)
{
  GstGpuAffine matrix;

  switch (op->kind) {
    case GST_GPU_OP_CROP:
      fused->source.picture = op->crop;
      break;
    case GST_GPU_OP_TURN:
      fused->turn = op->turn;
      /* Fields that become columns are fields no more. */
      fused->interlaced &= !op->turn.transpose;
      fused->source.interlaced = fused->interlaced;
      break;
    case GST_GPU_OP_SCALE:
    case GST_GPU_OP_GAUSSIAN:
      if (op->kind == GST_GPU_OP_SCALE)
        fused->filter = op->filter;
      else
        fused->gaussians[fused->n_gaussians++] = op->gaussian;
      for (gint c = 0; c < N; c++)
        fused->radius[c] *= get_gain (op);
      break;
    case GST_GPU_OP_MATRIX:
      fused->matrix = gst_gpu_affine_chain (fused->matrix, op->matrix);
      break;
    case GST_GPU_OP_LIGHT:
      matrix = apply_matrix (fused, TRUE);
      fused->ops.has_light = TRUE;
      fused->ops.before_light = gst_gpu_affine_to_matrix (&matrix, TRUE);
      fused->ops.light = op->light;
      set_range (fused, GPU_COLOUR, 0.51);
      break;
    case GST_GPU_OP_LUT:
      matrix = apply_matrix (fused, TRUE);
      fused->ops.has_lut = TRUE;
      fused->ops.before_lut = gst_gpu_affine_to_matrix (&matrix, TRUE);
      fused->ops.lut = op->lut->shape;
      fused->lut = gst_gpu_builder_upload (builder, op->lut->on_device);
      set_range (fused, GPU_COLOUR, op->lut->radius);
      break;
    default:
      fuse_sampled (builder, fused, op);
  }
  fused->width = op->width;
  fused->height = op->height;
  if (!g_str_has_suffix (builder->stages->str, op->stage))
    g_string_append_printf (builder->stages, builder->stages->len ? ", %s" : "%s", op->stage);
}

/* The full form of a kernel needs a whole frame in the output's format. So the other stages make
 * one, unless the input will do. */
static void
finish_with_user_planes (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GstGpuGraph *graph = builder->graph;
  const GstGpuImage *source = &fused->source;
  GstGpuImage staged = *target;

  if (graph->settings->kernel_resizes)
    staged.bounds = staged.picture = (GstVideoRectangle){ 0, 0, fused->width, fused->height };

  /* Apart from its size, which the kernel may change. */
  GstGpuFrameInfo out = *graph->out;
  if (graph->settings->kernel_resizes) {
    out.video.width = graph->in->video.width;
    out.video.height = graph->in->video.height;
    out.video.par_n = graph->in->video.par_n;
    out.video.par_d = graph->in->video.par_d;
  }

  if (graph->n_ops == 1 && gst_gpu_plan_keeps_format (graph->in, &out) && source->alignment >= 4 &&
      memcmp (&source->picture, &staged.bounds, sizeof staged.bounds) == 0) {
    staged = *source;
    staged.bounds = source->picture;
  } else {
    gst_gpu_builder_acquire_scratch (builder, &staged);
    finish (builder, *fused, &staged);
  }
  gst_gpu_builder_add_user_planes (builder, graph->settings->custom, &staged, target);
  gst_gpu_builder_release_scratch (builder, &staged);
}

void
gst_gpu_builder_add_graph (
    GstGpuPlanBuilder *builder, const GstGpuImage *source, const GstGpuImage *target)
{
  const GstGpuGraph *graph = builder->graph;
  const GstGpuOp *end = graph->ops + graph->n_ops;
  GstGpuFused fused = gst_gpu_fused_start (source);

  gst_gpu_builder_align_v210 (builder, &fused.source);

  for (const GstGpuOp *op = graph->ops; op < end; op++) {
    const gchar *obstacle = find_obstacle (&fused, op);

    if (op->kind == GST_GPU_OP_USER_PLANES) {
      finish_with_user_planes (builder, &fused, target);
      return;
    }
    if (obstacle)
      flush (builder, &fused, op, obstacle);
    fuse (builder, &fused, op);
  }

  /* The kernel would read the chroma of its previous frame across both fields. */
  const GstGpuCustom *custom = get_user_pixels (&fused);
  if (custom && custom->program->uses_previous && fused.interlaced &&
      target->format.components[1].sub_y > 0)
    flush (builder, &fused, end, "each field has chroma of its own");
  finish (builder, fused, target);
}
