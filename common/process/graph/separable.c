/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Jobs for kernels/separable.h. */
#include "config.h"

#include "kernels/batch.h"
#include "process/graph/tables.h"

#define MOST_ALIKE 16

extern const GstGpuKernelCode gst_gpu_separable_kernels[], gst_gpu_batch_kernels[];

#define CLASS(name, n_blocks, ...) { __VA_ARGS__ },
static const GpuSeparableClass classes[] = { GPU_SEPARABLE_KERNELS (CLASS) };
static const GpuSeparableClass batch_classes[] = { GPU_BATCH_KERNELS (CLASS) };

static GpuReader
choose_reader (const GstGpuImage *source, gint p, gint n_components)
{
  const GpuComponent *first = &source->format.components[gpu_get_member (p, 0)];
  const GpuComponent *second = &source->format.components[gpu_get_member (p, 1)];
  const gboolean is_pair = n_components == 2 && first->plane == second->plane;

  if (source->format.is_v210)
    return is_pair ? GPU_READ_PAIRS_V210 : GPU_READ_V210;
  if (first->depth == GST_GPU_FLOAT_DEPTH)
    return GPU_READ_FLOATS;
  if (first->step == 8)
    return GPU_READ_PAIRS_STEP_8;
  if (source->layout == GPU_LAYOUT_PACKED && first->size == 1)
    return first->step == 3 ? GPU_READ_BYTE_PAIRS_STEP_3 : GPU_READ_BYTE_PAIRS_STEP_4;
  if (first->step == 4 && is_pair)
    return first->size == 1 ? GPU_READ_BYTE_PAIRS_STEP_4 : GPU_READ_PAIRS_STEP_4;
  if (first->step == 2 && is_pair && first->size == 1)
    return GPU_READ_BYTE_PAIRS_STEP_2;
  return first->step == 1 ? GPU_READ_BYTES : first->step == 2 ? GPU_READ_STEP_2 : GPU_READ_STEP_4;
}

/* Moves the origin of @samples to the picture's first, or the one before if that is odd and they
 * @keep_parity. Returns by how many. */
static gint
rebase (GstGpuSamples *samples, gboolean keep_parity)
{
  const gint shift = keep_parity ? GST_ROUND_DOWN_2 (samples->begin) : samples->begin;

  samples->begin -= shift;
  samples->end -= shift;
  samples->start -= shift * (gint) samples->step;
  return shift;
}

/* Does the same for a target, whose chroma and fields keep their phases. */
static void
rebase_target (GstGpuSamples *samples)
{
  const gint shift = GST_ROUND_DOWN_4 (samples->start);

  samples->begin -= shift / (gint) samples->step;
  samples->end -= shift / (gint) samples->step;
  samples->start -= shift;
}

/* Sets the terms of the sum that the Gaussians amount to. Only the last can keep any of its input,
 * and @original says how much. */
static void
set_terms (GstGpuAxisKey *key, const GstGpuFused *fused, double original)
{
  key->n_terms = original != 0 ? 2 : 1;
  for (gint p = 0; p < 2; p++) {
    key->axes[p][1] = key->axes[p][0];
    for (gint term = 0; term < key->n_terms; term++)
      for (guint i = 0; i + term < fused->n_gaussians; i++)
        key->axes[p][term].sigmas[i] = fused->gaussians[i].sigma;
  }
}

static gboolean
can_run (const GpuSeparableClass *k, GpuSeparableKind kind, const GstGpuImage *source)
{
  const guint unread =
      source->components & ~(gpu_count_packed (k->luma) ? GPU_ALL_COMPONENTS : GPU_COLOUR);
  const gboolean has_colour = (source->components & GPU_COLOUR) == GPU_COLOUR;

  if (k->luma == GPU_READ_ANY)
    return k->kind >= kind;
  if (k->kind != kind || unread || (kind != GPU_SEPARABLE_PLANES && !has_colour))
    return FALSE;
  return choose_reader (source, 0, 1) == k->luma &&
      (source->format.components[1].depth == 0 || choose_reader (source, 1, 2) == k->chroma);
}

static GstGpuLaunchKind
choose_launch (gsize k, guint n_inputs)
{
  GstGpuLaunchKind launch = {
    .code = &gst_gpu_separable_kernels[k],
    .args_size = sizeof (GpuSeparableArgs),
    .max_jobs = GPU_MAX_JOBS (GpuSeparableJob),
    .takes_any_matrix = classes[k].kind != GPU_SEPARABLE_PLANES,
  };

  for (gsize i = 0; i < G_N_ELEMENTS (batch_classes) && 2 * n_inputs > launch.max_jobs; i++) {
    if (memcmp (&batch_classes[i], &classes[k], sizeof *classes) == 0) {
      launch.code = &gst_gpu_batch_kernels[i];
      launch.args_size = sizeof (GpuBatchArgs);
      launch.max_jobs = GPU_BATCH_JOBS;
    }
  }
  return launch;
}

void
gst_gpu_builder_add_separable (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target)
{
  const GstGpuImage *source = &fused->source;
  const guint touched = source->components | target->components;
  const gboolean is_planes =
      source->components && (!(touched & GPU_LUMA_AND_ALPHA) || !(touched & GPU_CHROMA));
  const gint written = g_bit_nth_lsf (target->components, -1);
  const guint n_inputs = builder->plan->requests->len;
  const gint left = gst_gpu_image_get_columns (target, written).begin % 4;
  const double original =
      fused->n_gaussians ? fused->gaussians[fused->n_gaussians - 1].original : 0;
  GstGpuColumnKey across = {
    .axis.lead = fused->turn.transpose ? 0 : left,
    .gains = { 1 - original, original },
    .n_outputs = gpu_count_bits (target->components),
    .transposes = fused->turn.transpose,
    .n_alike = MIN (1 << (g_bit_storage (MAX (n_inputs, 1)) - 1), MOST_ALIKE),
  };
  GstGpuAxisKey down = { .lead = fused->turn.transpose ? left : 0 };
  gint lefts[2], tops[2];

  for (gint p = 0; p < 2; p++) {
    const gint n = gpu_count_bits (source->components & (p ? GPU_CHROMA : GPU_LUMA_AND_ALPHA));
    GstGpuAxis *x = &across.axis.axes[p][0], *y = &down.axes[p][0];

    across.axis.n_components[p] = down.n_components[p] = n;
    across.readers[p] = n ? choose_reader (source, p, n) : 0;
    *x = gst_gpu_fused_get_axis (fused, target, p, written, FALSE);
    *y = gst_gpu_fused_get_axis (fused, target, p, written, TRUE);
    lefts[p] = rebase (&x->from, FALSE);
    tops[p] = rebase (&y->from, y->by_field);
    rebase_target (&x->to);
    rebase_target (&y->to);
  }
  set_terms (&across.axis, fused, original);
  set_terms (&down, fused, original);

  const GstGpuTiling tiling = gst_gpu_builder_get_tiling (builder, &across, &down);
  const GpuSeparableKind kind = gst_gpu_fused_has_ops (fused) || tiling.job.n_chunks > 1
      ? GPU_SEPARABLE_GENERAL
      : is_planes ? GPU_SEPARABLE_PLANES
                  : GPU_SEPARABLE_PIXELS;
  gsize k = 0;

  /* The kernel is chosen for the format, so that luma and chroma share a launch. */
  while (!can_run (&classes[k], kind, source))
    k++;

  GstGpuPass *pass = gst_gpu_builder_get_pass (builder, choose_launch (k, n_inputs), fused, target);
  GpuSeparableJob *job =
      (GpuSeparableJob *) ((guint8 *) pass->args + offsetof (GpuSeparableArgs, jobs)) +
      pass->n_jobs;

  if (pass->args_size == sizeof (GpuBatchArgs))
    ((GpuBatchArgs *) pass->args)->first_rows[pass->n_jobs] = pass->grid[1];
  *job = tiling.job;
  for (gint p = 0; p < 2; p++) {
    job->pairs[p].left = lefts[p];
    job->pairs[p].right = lefts[p] + across.axis.axes[p][0].from.end;
    for (gint term = 0; term < down.n_terms && lefts[p] % 8 != 0; term++)
      job->pairs[p].filters[term].n_runs = gpu_get_divisor (tiling.most_runs[p][term]);
  }
  pass->shared_size = MAX (pass->shared_size, tiling.shared_size);
  if (source->components) {
    gst_gpu_pass_bind (pass, &job->column_table, (GstGpuAddress){ .resource = tiling.columns });
    gst_gpu_pass_bind (pass, &job->row_table, (GstGpuAddress){ .resource = tiling.rows });
  }
  gst_gpu_pass_set_source (pass, &job->job, source, -1, tops);
  gst_gpu_pass_add_job (pass, &job->job, target, -1, left);
}
