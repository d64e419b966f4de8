/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Jobs for kernels/pointwise.h. It takes any picture that keeps its size, if the source belongs to
 * one of its classes and the weights of chroma fit its window. */
#include "kernels/pointwise.h"

#include <math.h>

#include "process/graph/builder.h"

/* Somewhat fewer pixels than a large GPU works on at once. */
#define PREFETCHED_PIXELS (1 << 20)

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
            !(k->components >> c & 1)))
      return FALSE;
  }
  return TRUE;
}

/* If all cells are whole and aligned, @aligned is their vertical axis, and else NULL. */
static const GstGpuKernelCode *
find_kernel (GpuChromaMode mode, const GstGpuFused *fused, const GstGpuImage *target,
    const GpuCellAxis *aligned)
{
  for (gsize i = 0; i < G_N_ELEMENTS (classes); i++) {
    if (classes[i].mode == mode && classes[i].has_ops == gst_gpu_fused_has_ops (fused) &&
        (!classes[i].is_aligned || (aligned && aligned->mode == classes[i].vertical)) &&
        (classes[i].components & 1 || !(target->components & GPU_LUMA_AND_ALPHA)) &&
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
    return mixes || has_full_chroma ? GPU_CHROMA_DOWN : GPU_CHROMA_MOVED;
  if (!mixes && !(target->components & GPU_CHROMA) && target->floats.size == 0)
    return GPU_CHROMA_MOVED;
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

/* One axis of a job as it is being planned. */
typedef struct {
  GpuCellAxis cells;
  GstGpuAxis chroma;
  gint field;
  gint direction; /* in which a cell is read */
  guint used;     /* the mask of the window's samples that have any weight */
} Axis;

/* The place of the weight that sample @j has in output @i, or -1. */
static gint
find_weight (GpuChromaMode mode, gint i, gint j)
{
  const u32 bands = gpu_get_bands (mode), bit = 1u << (4 * j + i);

  return bands & bit ? gpu_count_bits (bands & (bit - 1)) : -1;
}

/* Fills in the weights of one @cell. Fails if any lies outside the bands of the axis's mode. */
static gboolean
weigh_cell (Axis *axis, gint cell, GpuFloat2 *weights)
{
  const GpuCellAxis *cells = &axis->cells;
  const gint n = 4 / (gint) axis->chroma.to.step, field = axis->field;

  memset (weights, 0, sizeof cells->weights[0]);
  for (gint k = 0; k < n && cell * n + k < count_outputs (&axis->chroma, field); k++) {
    g_autoptr (GstGpuTaps) taps = get_taps (&axis->chroma, field, cell * n + k);
    const GstGpuWindow *window = gst_gpu_taps_get_window (taps, 0);

    for (gint input = window->begin; input < window->end; input++) {
      const double weight = gst_gpu_taps_get (taps, 0, input);
      const gint j = axis->direction *
          ((input >> (field >= 0)) - (cells->window + cell * cells->window_advance));

      if (weight == 0)
        continue;
      if (j < 0 || j >= GPU_WINDOW)
        return FALSE;

      const gint index = find_weight (
          cells->mode, axis->chroma.is_mirrored && axis->direction > 0 ? n - 1 - k : k, j);
      if (index < 0)
        return FALSE;
      weights[index / 2].v[index % 2] = (float) weight;
      axis->used |= 1u << j;
    }
  }
  return TRUE;
}

/* The cells between the first and the last must all have the same weights. Only those at the two
 * ends could differ. */
static gboolean
weigh_cells (Axis *axis)
{
  GpuCellAxis *cells = &axis->cells;
  const gint last = cells->n_cells - 1;
  GpuFloat2 last_but_one[G_N_ELEMENTS (cells->weights[0])];

  axis->used = 0;
  if (!weigh_cell (axis, 0, cells->weights[0]) || !weigh_cell (axis, last, cells->weights[2]))
    return FALSE;
  if (last < 2)
    return TRUE;
  if (!weigh_cell (axis, 1, cells->weights[1]) || !weigh_cell (axis, last - 1, last_but_one))
    return FALSE;

  for (gint i = 0; i < GPU_CELL_WEIGHTS; i++) {
    if (last_but_one[i / 2].v[i % 2] != cells->weights[1][i / 2].v[i % 2])
      return FALSE;
  }
  return TRUE;
}

/* Whether the kernels for @k can treat chroma down a column as @mode says. */
static gboolean
has_vertical_mode (GpuChromaMode k, GpuChromaMode mode, gboolean is_halved)
{
  if (k == GPU_CHROMA_MOVED)
    return is_halved ? mode >= GPU_CHROMA_DOWN : mode == GPU_CHROMA_UP;
  return mode == (k == GPU_CHROMA_DOWN && !is_halved ? GPU_CHROMA_FULL : k);
}

/* Finds the cheapest mode, and a window, that the weights of chroma fit. */
static gboolean
place_window (Axis *axis, GpuChromaMode k, gboolean is_vertical, gboolean has_weights)
{
  /* A window that starts just before the cell has its core aligned as the cell is. */
  static const gint offsets[] = { -1, 0, -2 };
  GpuCellAxis *cells = &axis->cells;

  for (gint mode = GPU_CHROMA_KEPT; mode >= GPU_CHROMA_FULL; mode--) {
    if (is_vertical ? !has_vertical_mode (k, mode, axis->chroma.to.step > 1) : mode != (gint) k)
      continue;

    cells->mode = mode;
    for (gsize i = 0; i < (k == GPU_CHROMA_DOWN ? 1 : G_N_ELEMENTS (offsets)); i++) {
      cells->window = (gint) floor (cells->luma / axis->chroma.from.step) +
          axis->direction * (mode == GPU_CHROMA_FULL ? 0 : offsets[i]);
      if (!has_weights || weigh_cells (axis))
        return TRUE;
    }
  }
  return FALSE;
}

static gboolean
plan_axis (Axis *axis, const GstGpuFused *fused, const GstGpuImage *target, GpuChromaMode mode,
    gboolean is_vertical, gint field)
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

  *axis = (Axis){
    .cells = {
      .n_cells = MAX ((count + 3) / 4, (count_outputs (&chroma, field) + n - 1) / n),
      .luma = luma.is_mirrored && !is_vertical ? origin - 3 : origin,
      .luma_advance = 4 * direction,
      .window_advance = 4 * direction / (gint) chroma.from.step,
    },
    .chroma = chroma,
    .field = field,
    .direction = is_vertical ? direction : 1,
  };
  return mode == GPU_CHROMA_FULL ||
      place_window (axis, mode, is_vertical,
          fused->source.components & (mode == GPU_CHROMA_DOWN ? GPU_COLOUR : GPU_CHROMA));
}

/* Whether @image has chroma for only every fourth column, which is too far apart for a window. */
static gboolean
is_quartered (const GstGpuImage *image)
{
  return image->components & GPU_CHROMA && image->format.components[1].sub_x > 1;
}

/* Whether the picture of @image is made of whole cells, which any access finds aligned. */
static gboolean
has_aligned_cells (const GstGpuImage *image, gboolean by_field)
{
  const GstGpuSamples columns = gst_gpu_image_get_columns (image, 0);
  const GstGpuSamples rows = gst_gpu_image_get_rows (image, 0);

  return image->alignment >= sizeof (GpuWord4) &&
      (columns.begin | columns.end | columns.start) % 4 == 0 &&
      (rows.begin | rows.end) % (4 << by_field) == 0;
}

/* Whether the kernels for @mode can do this at all. */
static gboolean
is_pointwise (const GstGpuFused *fused, const GstGpuImage *target, GpuChromaMode mode)
{
  const GstGpuImage *source = &fused->source;
  const GpuTurn *turn = &fused->turn;
  const GpuComponent *chroma = &target->format.components[1];

  if (source->components == 0 || fused->n_gaussians > 0 ||
      source->picture.w != (turn->transpose ? target->picture.h : target->picture.w) ||
      source->picture.h != (turn->transpose ? target->picture.w : target->picture.h) ||
      is_quartered (source) || is_quartered (target))
    return FALSE;
  /* A cell's luma and chroma start in the same column. */
  if (target->components & 1 && gst_gpu_image_is_subsampled (target) &&
      gst_gpu_image_get_columns (target, 0).begin % 2 != 0)
    return FALSE;
  if (mode == GPU_CHROMA_DOWN && gst_gpu_image_is_subsampled (source))
    return FALSE;
  return !turn->transpose || !gst_gpu_image_is_subsampled (target) || chroma->sub_y > 0;
}

gboolean
gst_gpu_builder_add_pointwise (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GpuChromaMode mode = choose_mode (fused, target);
  const GpuTurn *turn = &fused->turn;

  if (!is_pointwise (fused, target, mode) || !find_kernel (mode, fused, target, NULL))
    return FALSE;

  const GstGpuAxis vertical = gst_gpu_fused_get_axis (fused, target, 0, 0, TRUE);
  const gboolean by_field = vertical.by_field;
  /* A block that transposes is squarer, so that its loads too use whole sectors. */
  const gint shift = turn->transpose ? 3 : 5;
  Axis across, down[2];

  if (!plan_axis (&across, fused, target, mode, FALSE, -1) ||
      !plan_axis (&down[0], fused, target, mode, TRUE, by_field ? 0 : -1) ||
      (by_field && !plan_axis (&down[1], fused, target, mode, TRUE, 1)))
    return FALSE;

  /* The core of the first cell's window must start where the cell does. */
  const gboolean is_aligned = has_aligned_cells (&fused->source, by_field) &&
      has_aligned_cells (target, by_field) && across.cells.luma % 4 == 0 &&
      (across.cells.window + 1) * (gint) across.chroma.from.step == across.cells.luma &&
      (!by_field || down[0].cells.mode == down[1].cells.mode);
  const GstGpuLaunchKind kind = {
    .code = find_kernel (mode, fused, target, is_aligned ? &down[0].cells : NULL),
    .args_size = sizeof (GpuPointwiseArgs),
    .max_jobs = GPU_MAX_JOBS (GpuPointwiseJob),
    .takes_any_matrix = mode == GPU_CHROMA_FULL || gst_gpu_fused_has_ops (fused),
  };

  for (gint i = 0; i <= by_field; i++) {
    const gint field = by_field ? i : -1;
    const gint n_cells[] = { across.cells.n_cells, down[i].cells.n_cells };
    const GstGpuSamples luma_rows =
        gst_gpu_samples_of_field (gst_gpu_image_get_rows (target, 0), field);
    const GstGpuSamples rows = gst_gpu_samples_of_field (gst_gpu_image_get_rows (target, 1), field);
    const gint ahead =
        turn->transpose ? 0 : down[i].direction * PREFETCHED_PIXELS / (4 * n_cells[0]);
    GstGpuPass *pass = gst_gpu_builder_get_pass (builder, kind, fused, target);
    GpuPointwiseJob *job = &((GpuPointwiseArgs *) pass->args)->jobs[pass->n_jobs];

    *job = (GpuPointwiseJob){
      .job.columns = ((n_cells[turn->transpose] - 1) >> shift) + 1,
      .job.rows = (n_cells[!turn->transpose] - 1) / (GPU_THREADS >> shift) + 1,
      .x = across.cells,
      .y = down[i].cells,
      .mirrors = turn->flip_x,
      .transposes = turn->transpose,
      .row_step = down[i].direction,
      .shift = shift,
      .has_left = (int) across.used & 1,
      .has_right = (int) across.used >> (gpu_count_inputs (mode) - 1),
      .chroma_bottom = rows.end - rows.begin,
      .n_whole_rows = MIN ((luma_rows.end - luma_rows.begin) / 4,
          (rows.end - rows.begin) / (4 >> target->format.components[1].sub_y)),
      .ahead = { ahead, ahead / (1 << fused->source.format.components[1].sub_y) },
    };
    gst_gpu_pass_set_source (
        pass, &job->job, &fused->source, gst_gpu_axis_get_source_field (&vertical, field), NULL);
    gst_gpu_pass_add_job (pass, &job->job, target, field, 0);

    /* The kernel takes the limit of chroma from that of luma. */
    if (!(target->components & 1) && gst_gpu_image_is_subsampled (target))
      job->job.right *= 2;
  }
  return TRUE;
}
