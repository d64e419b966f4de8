/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Jobs for kernels/pointwise.h. It takes any picture that keeps its size, if the source belongs to
 * one of its classes and the weights of chroma fit its window. */
#include "kernels/pointwise.h"

#include <math.h>

#include "process/graph/builder.h"

extern const GstGpuKernelCode gst_gpu_pointwise_kernels[];

#define CLASS(name, n_blocks, ...) { __VA_ARGS__ },
static const GpuPointwiseClass classes[] = { GPU_POINTWISE_KERNELS (CLASS) };

static gboolean
can_read (const GpuPointwiseClass *k, const GstGpuImage *source)
{
  if (k->is_bytes && !gst_gpu_image_is_bytes (source))
    return FALSE;

  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *component = &source->format.components[c];
    const gint owner = gpu_get_owner (*k, c);

    if (source->components >> c & 1 &&
        (gpu_get_step (*k, c) != (source->format.is_v210 ? GPU_STEP_V210 : component->step) ||
            component->depth == GST_GPU_FLOAT_DEPTH || !(source->components >> owner & 1) ||
            source->format.components[owner].plane != component->plane ||
            (c == GPU_ALPHA && k->layout == GPU_LAYOUT_SEMI_PLANAR)))
      return FALSE;
  }
  return TRUE;
}

static const GstGpuKernelCode *
find_kernel (GpuChromaMode mode, const GstGpuFused *fused)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++) {
    if (classes[i].mode == mode && classes[i].has_ops == gst_gpu_fused_has_ops (fused) &&
        can_read (&classes[i], &fused->source))
      return &gst_gpu_pointwise_kernels[i];
  }
  return NULL;
}

static GpuChromaMode
choose_mode (const GstGpuFused *fused, const GstGpuImage *target)
{
  const GstGpuImage *source = &fused->source;
  const guint of_luma = gst_gpu_affine_get_inputs (&fused->matrix, target->components & 1);
  const guint of_chroma =
      gst_gpu_affine_get_inputs (&fused->matrix, target->components & GPU_CHROMA);
  const gboolean mixes = gst_gpu_fused_has_ops (fused) ||
      (source->components & ((of_luma & GPU_CHROMA) | (of_chroma & 1)));
  const gboolean has_full_chroma =
      source->components & GPU_CHROMA && !gst_gpu_image_is_subsampled (source);

  if (gst_gpu_image_is_subsampled (target))
    return mixes || has_full_chroma ? GPU_CHROMA_DOWN : GPU_CHROMA_APART;
  if (!mixes && !(target->components & GPU_CHROMA) && target->floats.size == 0)
    return GPU_CHROMA_APART;
  return gst_gpu_image_is_subsampled (source) ? GPU_CHROMA_UP : GPU_CHROMA_FULL;
}

/* Output @i of the picture's @field, with inputs that count rows of that field. */
static GstGpuTaps *
get_taps (const GstGpuAxis *axis, gint field, gint i)
{
  const gint first = gst_gpu_samples_of_field (axis->to, field).begin;
  const gint output = field < 0 ? first + i : 2 * (first + i) + field;

  return gst_gpu_taps_new_scaled (axis, output, output + 1);
}

static gint
count_outputs (const GstGpuAxis *axis, gint field)
{
  const GstGpuSamples samples = gst_gpu_samples_of_field (axis->to, field);

  return samples.end - samples.begin;
}

/* The one input of output @i, or -1 if it has several. */
static gint
find_input (const GstGpuAxis *axis, gint field, gint i)
{
  g_autoptr (GstGpuTaps) taps = get_taps (axis, field, i);
  const GstGpuWindow *window = gst_gpu_taps_get_window (taps, 0);

  return window->end - window->begin > 1 ? -1 : window->begin >> (field >= 0);
}

/* Fills in the weights of one @cell, which has @n outputs. Fails if any lies outside the @bands. */
static gboolean
weigh_cell (GpuCellAxis *cells, const GstGpuAxis *axis, gint field, u32 bands, gint n, gint cell,
    float *weights)
{
  memset (weights, 0, sizeof cells->weights[0]);
  for (gint k = 0; k < n && cell * n + k < count_outputs (axis, field); k++) {
    g_autoptr (GstGpuTaps) taps = get_taps (axis, field, cell * n + k);
    const GstGpuWindow *window = gst_gpu_taps_get_window (taps, 0);

    for (gint input = window->begin; input < window->end; input++) {
      const double weight = gst_gpu_taps_get (taps, 0, input);
      const gint j = (input >> (field >= 0)) - (cells->window + cell * cells->window_advance);

      if (weight == 0)
        continue;
      if (j < 0 || j >= GPU_WINDOW)
        return FALSE;

      const gint index = gpu_find_weight (bands, axis->is_mirrored ? n - 1 - k : k, j);
      if (index < 0)
        return FALSE;
      weights[index] = (float) weight;
      cells->used |= 1u << j;
    }
  }
  return TRUE;
}

/* The cells between the first and the last must all have the same weights. Only those at the two
 * ends could differ. */
static gboolean
weigh_cells (GpuCellAxis *cells, const GstGpuAxis *axis, gint field, u32 bands, gint n)
{
  const gint last = cells->n_cells - 1;
  float last_but_one[G_N_ELEMENTS (cells->weights[0])];

  cells->used = 0;
  if (!weigh_cell (cells, axis, field, bands, n, 0, cells->weights[0]) ||
      !weigh_cell (cells, axis, field, bands, n, last, cells->weights[2]))
    return FALSE;
  if (last < 2)
    return TRUE;
  if (!weigh_cell (cells, axis, field, bands, n, 1, cells->weights[1]) ||
      !weigh_cell (cells, axis, field, bands, n, last - 1, last_but_one))
    return FALSE;

  for (gsize i = 0; i < G_N_ELEMENTS (last_but_one); i++) {
    if (last_but_one[i] != cells->weights[1][i])
      return FALSE;
  }
  return TRUE;
}

static gboolean
plan_axis (GpuCellAxis *cells, const GstGpuFused *fused, const GstGpuImage *target,
    GpuChromaMode mode, gboolean is_vertical, gint field)
{
  const gint first = target->components & 1 ? 0 : 1;
  GstGpuAxis luma = gst_gpu_fused_get_axis (fused, target, 0, first, is_vertical);
  const GstGpuAxis chroma = gst_gpu_fused_get_axis (
      fused, target, 1, target->components & GPU_CHROMA ? 1 : 0, is_vertical);
  const gint n = 4 / (gint) chroma.to.step, direction = luma.is_mirrored ? -1 : 1;

  /* Cells are made of pixels, even if only chroma is written. */
  luma.to.begin = MAX (luma.to.start, luma.to.begin * (gint) luma.to.step);
  luma.to.end = MIN (luma.to.start + luma.to.length, luma.to.end * (gint) luma.to.step);
  luma.to.origin = 0.5;
  luma.to.step = 1;

  const gint count = count_outputs (&luma, field), origin = find_input (&luma, field, 0);
  if (origin < 0 || find_input (&luma, field, count - 1) != origin + direction * (count - 1))
    return FALSE;

  cells->n_cells = MAX ((count + 3) / 4, (count_outputs (&chroma, field) + n - 1) / n);
  cells->luma = luma.is_mirrored ? origin - 3 : origin;
  cells->luma_advance = 4 * direction;
  cells->window_advance = cells->luma_advance / (gint) chroma.from.step;
  if (mode == GPU_CHROMA_FULL || !(fused->source.components & (mode == GPU_CHROMA_DOWN ? 0x7 : GPU_CHROMA)))
    return TRUE;

  /* A window that starts just before the cell has its core aligned as the cell is. */
  static const gint offsets[] = { -1, 0, -2 };
  for (gsize i = 0; i < (mode == GPU_CHROMA_DOWN ? 1 : G_N_ELEMENTS (offsets)); i++) {
    cells->window = (gint) floor (cells->luma / chroma.from.step) + offsets[i];
    if (weigh_cells (cells, &chroma, field, gpu_get_bands (mode, is_vertical), n))
      return TRUE;
  }
  return FALSE;
}

/* Whether the kernels for @mode can do this at all. */
static gboolean
is_pointwise (const GstGpuFused *fused, const GstGpuImage *target, GpuChromaMode mode)
{
  const GstGpuImage *source = &fused->source;
  const GpuTurn *turn = &fused->turn;
  const GpuComponent *chroma = &target->format.components[1];
  const gboolean has_chroma = (target->components & GPU_CHROMA) != 0;

  if (source->components == 0 || fused->n_gaussians > 0 ||
      source->picture.w != (turn->transpose ? target->picture.h : target->picture.w) ||
      source->picture.h != (turn->transpose ? target->picture.w : target->picture.h) ||
      MAX (source->format.components[1].sub_x, chroma->sub_x) > 1)
    return FALSE;
  if (mode == GPU_CHROMA_DOWN && gst_gpu_image_is_subsampled (source))
    return FALSE;
  if (turn->transpose && has_chroma && chroma->sub_y == 0)
    return FALSE;
  return (!turn->transpose && !turn->flip_x) ||
      (mode == GPU_CHROMA_APART && !(source->components >> GPU_ALPHA));
}

gboolean
gst_gpu_builder_add_pointwise (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GpuChromaMode mode = choose_mode (fused, target);
  const GpuTurn *turn = &fused->turn;
  const GstGpuKernelCode *code = is_pointwise (fused, target, mode) ? find_kernel (mode, fused) : NULL;

  if (!code)
    return FALSE;

  const gboolean by_field = gst_gpu_fused_get_axis (fused, target, 0, 0, TRUE).by_field;
  GpuCellAxis across = { 0 }, down[2] = { { 0 } };

  if (!plan_axis (&across, fused, target, mode, FALSE, -1) ||
      !plan_axis (&down[0], fused, target, mode, TRUE, by_field ? 0 : -1) ||
      (by_field && !plan_axis (&down[1], fused, target, mode, TRUE, 1)))
    return FALSE;

  for (gint i = 0; i <= by_field; i++) {
    const gint field = by_field ? i : -1, columns = GPU_POINTWISE_COLUMNS (turn->transpose);
    const GstGpuSamples rows = gst_gpu_samples_of_field (gst_gpu_image_get_rows (target, 1), field);
    GstGpuPass *pass = gst_gpu_builder_get_pass (
        builder, code, sizeof (GpuPointwiseArgs), GPU_MAX_JOBS (GpuPointwiseJob), fused, target);
    GpuPointwiseJob *job = &((GpuPointwiseArgs *) pass->args)->jobs[pass->n_jobs];

    *job = (GpuPointwiseJob){
      .job.columns = (across.n_cells - 1) / columns + 1,
      .job.rows = (down[i].n_cells - 1) / (GPU_THREADS / columns) + 1,
      .job.matrix = gst_gpu_affine_to_matrix (&fused->matrix, mode != GPU_CHROMA_APART),
      .x = across,
      .y = down[i],
      .transposes = turn->transpose,
      .mirrors = turn->transpose ? turn->flip_y : turn->flip_x,
      .flips = turn->transpose ? turn->flip_x : turn->flip_y,
      .chroma_rows =
          target->components & GPU_CHROMA ? 4 >> target->format.components[1].sub_y : 0,
      .chroma_bottom = rows.end - rows.begin,
    };
    gst_gpu_pass_set_source (pass, job->job.channels, &fused->source, field, NULL);
    gst_gpu_pass_add_job (pass, &job->job, target, field, 0);

    /* The kernel takes the limit of chroma from that of luma. */
    if (!(target->components & 1) && gst_gpu_image_is_subsampled (target))
      job->job.target.right *= 2;
  }
  return TRUE;
}
