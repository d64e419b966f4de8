/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Jobs for kernels/separable.h: their tables of weights, and the shape of their tiles. */
#include "config.h"

#include <math.h>

#include "device/queue.h"
#include "kernels/batch.h"
#include "process/graph/builder.h"

#define MOST_COLUMNS 64
#define MOST_ROWS 16
#define MOST_ALIKE 16
#define MOST_CELLS (4 * GPU_THREADS)
#define N_WARPS (GPU_THREADS >> 5)

/* What a large GPU runs at once. A small job is fastest if all its blocks fit into one such wave.
 */
#define N_MULTIPROCESSORS 128
#define MULTIPROCESSOR_SHARED ((gsize) 220 << 10)

/* Larger tables are not kept while they are not in use. */
#define LINGERING_SIZE ((gsize) 256 << 10)

extern const GstGpuKernelCode gst_gpu_separable_kernels[], gst_gpu_batch_kernels[];

#define CLASS(name, n_blocks, ...) { __VA_ARGS__ },
static const GpuSeparableClass classes[] = { GPU_SEPARABLE_KERNELS (CLASS) };
static const GpuSeparableClass batch_classes[] = { GPU_BATCH_KERNELS (CLASS) };

/* All that a job's tables depend on. It has no padding. Sources count from the picture's corner, so
 * that a crop which moves finds the same tables again. */
typedef struct {
  GstGpuAxis across[2][GPU_MAX_TERMS], down[2][GPU_MAX_TERMS];
  double gains[GPU_MAX_TERMS];
  gint n_components[2], readers[2];
  gint n_terms, n_outputs, transposes, left;
  gint64 n_alike; /* about how many inputs share the launch */
} Key;

/* Those fields of the job that the tables decide. */
typedef struct {
  GpuSeparableJob job;
  gsize shared_size;
  gint most_runs[2][GPU_MAX_TERMS]; /* for a source that does not start on a whole run */
} Notes;

static gint
divide_up (gint a, gint b)
{
  return (a + b - 1) / b;
}

/* Makes room for @size bytes, as zeros, and returns their offset. */
static int
reserve (GByteArray *tables, gsize size)
{
  const guint was = tables->len, offset = GST_ROUND_UP_32 (was);

  g_byte_array_set_size (tables, offset + size);
  memset (tables->data + was, 0, tables->len - was);
  return (int) offset;
}

typedef struct {
  gint begin, end;
} Range;

/* The highest line of this @slope that lies at or below the begin of each range that is not empty.
 */
static GpuLine
fit_line (const Range *ranges, gint count, double slope)
{
  GpuLine line = { G_MAXINT, (int) round (slope * (1 << GPU_LINE_BITS)) };

  for (gint i = 0; i < count; i++) {
    if (ranges[i].begin < ranges[i].end)
      line.origin =
          MIN (line.origin, ((ranges[i].begin + 1) << GPU_LINE_BITS) - 1 - i * line.slope);
  }
  return line;
}

/* By how many inputs @count outputs move on. */
static double
get_slope (const GstGpuAxis *axis, gint count)
{
  const double inputs =
      axis->from.length / axis->from.step * MIN (count * axis->to.step / axis->to.length, 1);

  return axis->is_mirrored ? -inputs : inputs;
}

/* The outputs of one axis in groups of four, after @lead outputs that are not written. */
typedef struct {
  GstGpuTaps *taps;
  gint lead, n_groups;
  double gain;
} Groups;

static double
get_weight (const Groups *groups, gint output, gint input)
{
  return (guint) output < groups->taps->windows->len
      ? gst_gpu_taps_get (groups->taps, output, input)
      : 0;
}

static GpuFloat4
get_weights (const Groups *groups, gint g, gint input)
{
  GpuFloat4 weights;

  for (gint k = 0; k < 4; k++) {
    const double weight = get_weight (groups, 4 * g + k - groups->lead, input);

    weights.v[k] = weight == 0 ? 0 : (float) (groups->gain * weight);
  }
  return weights;
}

/* The inputs that have any weight in the @count outputs from place @first of the groups on. The
 * range is empty if none of those is written. */
static Range
get_window (const Groups *groups, gint first, gint count)
{
  const gint end = MIN (first + count - groups->lead, (gint) groups->taps->windows->len);
  Range range = { G_MAXINT, 0 };

  for (gint i = MAX (first - groups->lead, 0); i < end; i++) {
    GstGpuWindow window = *gst_gpu_taps_get_window (groups->taps, i);

    while (window.end - window.begin > 1 && get_weight (groups, i, window.begin) == 0)
      window.begin++;
    while (window.end - window.begin > 1 && get_weight (groups, i, window.end - 1) == 0)
      window.end--;
    range = (Range){ MIN (range.begin, window.begin), MAX (range.end, window.end) };
  }
  return range;
}

/* The index of a pattern of @size bytes in @patterns, to which it is added if it is new. */
static gint
find_pattern (GHashTable *indices, GByteArray *patterns, gconstpointer pattern, gsize size)
{
  g_autoptr (GBytes) bytes = g_bytes_new (pattern, size);
  gpointer index;

  if (!g_hash_table_lookup_extended (indices, bytes, NULL, &index)) {
    index = GUINT_TO_POINTER (g_hash_table_size (indices));
    g_hash_table_insert (indices, g_steal_pointer (&bytes), index);
    g_byte_array_append (patterns, pattern, size);
  }
  return GPOINTER_TO_INT (index);
}

/* Makes the windows down as short and as sparse as they can be. */
static void
place_rows (GpuSeparableFilter *filter, const Groups *groups, const GstGpuAxis *axis)
{
  g_autofree Range *windows = g_new (Range, 2 * groups->n_groups);
  gint step = 0, last = 0;

  for (gint i = 0; i < 2 * groups->n_groups; i++)
    windows[i] = get_window (groups, 2 * i, 2);
  filter->top = fit_line (windows, 2 * groups->n_groups, get_slope (axis, 2));
  filter->last_top = G_MAXINT;

  for (gint i = 0; i < (gint) groups->taps->windows->len; i++) {
    const Range window = windows[(i + groups->lead) / 2];
    const gint top = gpu_get_top (filter, (i + groups->lead) / 2);

    for (gint row = window.begin; row < window.end && step != 1; row++)
      step = get_weight (groups, i, row) == 0 ? step
                                              : gst_util_greatest_common_divisor (step, row - top);
    last = MAX (last, window.end - 1 - top);
  }
  filter->row_step = MAX (step, 1);
  filter->n_row_taps = GST_ROUND_UP_2 (last / filter->row_step + 1);

  /* A window that lies within the picture is faster to load. */
  if (filter->row_step == 1)
    filter->last_top = MAX (axis->from.end - filter->n_row_taps, 0);
}

static void
append_rows (GByteArray *tables, GpuSeparableFilter *filter, const Groups *groups)
{
  filter->row_taps = reserve (tables, sizeof (GpuFloat4) * groups->n_groups * filter->n_row_taps);
  for (gint i = 0; i < 4 * groups->n_groups; i++) {
    GpuFloat4 *taps =
        (GpuFloat4 *) (tables->data + filter->row_taps) + (gsize) i / 4 * filter->n_row_taps;
    const gint top = gpu_get_top (filter, i / 2);
    double sum = 0, given = 0;

    /* Rounding the sums so far keeps the whole sum exact, and with it neutral chroma. */
    for (gint t = 0; t < filter->n_row_taps; t++) {
      sum += get_weight (groups, i - groups->lead, top + t * filter->row_step);

      const double weight = round (sum / FLT_EPSILON) * FLT_EPSILON - given;
      taps[t].v[i % 4] = (float) weight * GPU_WEIGHT_SCALE;
      given += weight;
    }
  }
}

/* All windows have one width, and lie within the picture's @end columns. */
static void
append_columns (GByteArray *tables, GpuSeparableFilter *filter, const Groups *groups, gint end)
{
  g_autoptr (GHashTable) indices =
      g_hash_table_new_full (g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
  g_autoptr (GByteArray) patterns = g_byte_array_new ();
  gint width = 0;

  for (gint g = 0; g < groups->n_groups; g++) {
    const Range window = get_window (groups, 4 * g, 4);

    width = MAX (width, window.end - window.begin);
  }

  g_autofree GpuFloat4 *pattern = g_new (GpuFloat4, width);
  filter->column_groups = reserve (tables, groups->n_groups * sizeof (GpuGroup));
  for (gint g = 0; g < groups->n_groups; g++) {
    const gint first = MIN (get_window (groups, 4 * g, 4).begin, end - width);

    for (gint t = 0; t < width; t++)
      pattern[t] = get_weights (groups, g, first + t);
    ((GpuGroup *) (tables->data + filter->column_groups))[g] =
        (GpuGroup){ first, find_pattern (indices, patterns, pattern, width * sizeof *pattern) };
  }

  const gint count = (gint) g_hash_table_size (indices);
  filter->n_column_taps = width;
  filter->n_column_patterns = count;
  filter->column_taps = reserve (tables, patterns->len);
  for (gint i = 0; i < count * width; i++)
    ((GpuFloat4 *) (tables->data + filter->column_taps))[i % width * count + i / width] =
        ((const GpuFloat4 *) patterns->data)[i];
}

/* The slots that a pair fills in shared memory, for each term. */
static gint
count_slots (const GpuPair *pair)
{
  return pair->n_components > 0 && pair->reader >= GPU_READ_PAIRS ? 2 : pair->n_components;
}

/* Sets the source's columns for the job's tiles. Returns how many they are at most from a whole
 * run's start, if the picture starts on one. */
static gint
place_columns (GpuSeparableJob *job, const Key *key, const GByteArray *tables, gint p, gint term)
{
  GpuSeparableFilter *filter = &job->pairs[p].filters[term];
  const GpuGroup *groups = (const GpuGroup *) (tables->data + filter->column_groups);
  const gint count = divide_up (job->n_columns, job->tile_columns);
  g_autofree Range *tiles = g_new (Range, count);
  gint aligned = 0;

  for (gint g = 0; g < job->n_columns; g++) {
    Range *tile = &tiles[g / job->tile_columns];

    if (g % job->tile_columns == 0)
      *tile = (Range){ G_MAXINT, 0 };
    *tile = (Range){ MIN (tile->begin, groups[g].first),
      MAX (tile->end, groups[g].first + filter->n_column_taps) };
  }

  filter->left = fit_line (tiles, count, get_slope (&key->across[p][term], 4 * job->tile_columns));
  filter->width = 0;
  for (gint i = 0; i < count; i++) {
    const gint left = MAX (gpu_follow_line (filter->left, i), 0);

    filter->width = MAX (filter->width, tiles[i].end - left);
    aligned = MAX (aligned, tiles[i].end - (left & -gpu_get_run_length (job->pairs[p].reader)));
  }
  return aligned;
}

/* Lays out shared memory for the job's tiles, and estimates the time that the job then takes. The
 * estimate counts instructions. Warps that wait at the barrier count half, as they only take room.
 */
static double
try_tile (Notes *notes, const Key *key, gint aligned[2][GPU_MAX_TERMS])
{
  GpuSeparableJob *job = &notes->job;
  const gint cell_warps = divide_up (job->tile_columns * job->tile_rows, GPU_WARP_SIZE);
  gint size = job->n_chunks > 1 ? GPU_CHUNK_SUMS : 0, down_warps = 0;
  double down = 0, across = 60 + 110 * key->n_outputs;

  for (gint i = 0; i < 2 * job->n_terms; i++) {
    GpuPair *pair = &job->pairs[i % 2];
    GpuSeparableFilter *filter = &pair->filters[i / 2];
    const gboolean is_wide = pair->reader < GPU_READ_PAIRS;
    const gint run = is_wide ? 8 : 4;
    const gint most_runs = divide_up (MIN (filter->width + run - 1, job->chunk), run);
    const gint columns = most_runs * run;

    filter->n_runs = gpu_get_divisor (MIN (divide_up (aligned[i % 2][i / 2], run), most_runs));
    notes->most_runs[i % 2][i / 2] = most_runs;

    const gint n_warps = MIN (pair->n_components, is_wide ? 2 : 1) *
        divide_up (filter->n_runs.value * job->tile_rows, GPU_WARP_SIZE);
    filter->shared = size;
    filter->pitch = GPU_SKEWED (columns) | 1;
    size += count_slots (pair) * job->tile_rows * filter->pitch;
    down += n_warps * (110.0 + 54 * filter->n_row_taps);
    down_warps += n_warps;
    across += filter->n_column_taps * (6.0 + 17 * pair->n_components);
  }

  const double slowest = down / MAX (down_warps, 1) * divide_up (down_warps, N_WARPS) +
      across * divide_up (cell_warps, N_WARPS);
  const gint along = job->transposes ? job->tile_rows : job->tile_columns;

  job->along = gpu_get_divisor (along);
  job->job.columns = divide_up (job->n_columns, job->tile_columns);
  job->job.rows = divide_up (job->n_rows, job->tile_rows);
  notes->shared_size = size * sizeof (GpuFloat4);

  /* Luma and chroma that are jobs of their own share a wave, and each gets the shared memory that
   * the larger asks for. */
  const gboolean is_half = !key->n_components[0] || !key->n_components[1];
  const double wave = (key->n_components[0] ? 0.66 : 0.34) / (double) key->n_alike *
      N_MULTIPROCESSORS * MIN (6, MULTIPROCESSOR_SHARED / (notes->shared_size + 1024));
  const double n_blocks = job->job.columns * job->job.rows;

  return (n_blocks <= wave ? wave : n_blocks + wave / 2) *
      (600 + down + across * cell_warps + N_WARPS * slowest) * (1 + 1.0 / along) *
      (1 + (is_half ? 1.4 : 0.5) * notes->shared_size / GST_GPU_MOST_SHARED);
}

static void
choose_tile (Notes *notes, const Key *key, const GByteArray *tables)
{
  Notes trial = *notes;
  GpuSeparableJob *job = &trial.job;
  gint aligned[2][GPU_MAX_TERMS] = { { 0 } };
  double least = G_MAXDOUBLE;

  job->n_chunks = 1;
  job->chunk = 2 * GST_GPU_MAX_SIDE;
  for (job->tile_columns = MOST_COLUMNS; job->tile_columns > 0;
       job->tile_columns -= job->tile_columns > 2 ? 2 : 1) {
    for (gint i = 0; i < 2 * job->n_terms; i++) {
      if (job->pairs[i % 2].n_components > 0)
        aligned[i % 2][i / 2] = place_columns (job, key, tables, i % 2, i / 2);
    }
    for (job->tile_rows = 1; job->tile_rows <= MIN (MOST_ROWS, MOST_CELLS / job->tile_columns);
         job->tile_rows++) {
      const double cost = try_tile (&trial, key, aligned);

      if (trial.shared_size <= GST_GPU_MOST_SHARED && cost < least) {
        least = cost;
        *notes = trial;
      }
    }
  }
  if (least < G_MAXDOUBLE)
    return;

  /* Even one cell's window is too wide for shared memory. */
  const gint n_slots = job->n_terms * (count_slots (&job->pairs[0]) + count_slots (&job->pairs[1]));
  job->tile_columns = job->tile_rows = 1;
  job->chunk =
      GST_ROUND_DOWN_8 ((gint) (GST_GPU_MOST_SHARED / sizeof (GpuFloat4)) * 7 / 8 / n_slots);
  job->n_chunks = 2;
  for (gint i = 0; i < 2 * job->n_terms; i++)
    job->n_chunks =
        MAX (job->n_chunks, divide_up (job->pairs[i % 2].filters[i / 2].width + 7, job->chunk));
  try_tile (&trial, key, aligned);
  *notes = trial;
}

static void
make_tables (GstGpuResource *resource, const Key *key)
{
  GByteArray *tables = g_byte_array_new ();
  Notes *notes = resource->notes = g_new0 (Notes, 1);
  GpuSeparableJob *job = &notes->job;
  const gint lead[] = { key->transposes ? 0 : key->left, key->transposes ? key->left : 0 };

  job->transposes = key->transposes;
  job->n_terms = key->n_terms;
  job->n_columns = divide_up (lead[0] + key->across[1][0].to.end - key->across[1][0].to.begin, 4);
  job->n_rows = divide_up (lead[1] + key->down[1][0].to.end - key->down[1][0].to.begin, 4);
  for (gint i = 0; i < 2 * key->n_terms; i++) {
    const gint p = i % 2, term = i / 2;
    GpuPair *pair = &job->pairs[p];

    pair->n_components = key->n_components[p];
    pair->reader = key->readers[p];
    if (pair->n_components == 0)
      continue;

    g_autoptr (GstGpuTaps) across = gst_gpu_taps_new (&key->across[p][term]);
    g_autoptr (GstGpuTaps) down = gst_gpu_taps_new (&key->down[p][term]);
    append_columns (tables, &pair->filters[term],
        &(Groups){ across, lead[0], job->n_columns, key->gains[term] },
        key->across[p][term].from.end);
    const Groups rows = { down, lead[1], job->n_rows, 1 };
    place_rows (&pair->filters[term], &rows, &key->down[p][term]);
    append_rows (tables, &pair->filters[term], &rows);
  }

  choose_tile (notes, key, tables);
  resource->size = tables->len;
  resource->lingers = resource->size <= LINGERING_SIZE;
  resource->contents = g_byte_array_free_to_bytes (tables);
}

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
  if (first->step == 4 && is_pair)
    return first->size == 1 ? GPU_READ_BYTE_PAIRS_STEP_4 : GPU_READ_PAIRS_STEP_4;
  if (first->step == 2 && is_pair && first->size == 1)
    return GPU_READ_BYTE_PAIRS_STEP_2;
  return GPU_READ_BYTES + first->step - 1;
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

/* Sets the terms of the sum that the Gaussians amount to. Only the last can keep any of its input.
 */
static void
set_terms (Key *key, const GstGpuFused *fused)
{
  const double original =
      fused->n_gaussians ? fused->gaussians[fused->n_gaussians - 1].original : 0;

  key->n_terms = original != 0 ? 2 : 1;
  key->gains[0] = 1 - original;
  key->gains[1] = original;
  for (gint p = 0; p < 2; p++) {
    key->across[p][1] = key->across[p][0];
    key->down[p][1] = key->down[p][0];
    for (gint term = 0; term < key->n_terms; term++)
      for (guint i = 0; i + term < fused->n_gaussians; i++)
        key->across[p][term].sigmas[i] = key->down[p][term].sigmas[i] = fused->gaussians[i].sigma;
  }
}

static gboolean
can_run (const GpuSeparableClass *k, GpuSeparableKind kind, const GstGpuImage *source)
{
  const guint read = k->luma < GPU_READ_PAIRS ? GPU_COLOUR : GPU_ALL_COMPONENTS;

  if (k->luma == GPU_READ_ANY)
    return k->kind >= kind;
  if (k->kind != kind ||
      (kind == GPU_SEPARABLE_PLANES ? source->components & ~read : source->components != read))
    return FALSE;
  return choose_reader (source, 0, read == GPU_COLOUR ? 1 : 2) == k->luma &&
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
  Key key = {
    .n_outputs = gpu_count_bits (target->components),
    .transposes = fused->turn.transpose,
    .left = gst_gpu_image_get_columns (target, written).begin % 4,
    .n_alike = MIN (1 << (g_bit_storage (MAX (n_inputs, 1)) - 1), MOST_ALIKE),
  };
  gint lefts[2], tops[2];

  for (gint p = 0; p < 2; p++) {
    key.n_components[p] =
        gpu_count_bits (source->components & (p ? GPU_CHROMA : GPU_LUMA_AND_ALPHA));
    key.readers[p] = key.n_components[p] ? choose_reader (source, p, key.n_components[p]) : 0;
    key.across[p][0] = gst_gpu_fused_get_axis (fused, target, p, written, FALSE);
    key.down[p][0] = gst_gpu_fused_get_axis (fused, target, p, written, TRUE);
    lefts[p] = rebase (&key.across[p][0].from, FALSE);
    tops[p] = rebase (&key.down[p][0].from, TRUE);
    rebase_target (&key.across[p][0].to);
    rebase_target (&key.down[p][0].to);
  }
  set_terms (&key, fused);

  GstGpuResource *tables = gst_gpu_builder_get_resource (builder, &key, sizeof key);
  if (!tables->notes)
    make_tables (tables, &key);

  const Notes *notes = tables->notes;
  const GpuSeparableKind kind = gst_gpu_fused_has_ops (fused) || notes->job.n_chunks > 1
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
  *job = notes->job;
  for (gint p = 0; p < 2; p++) {
    job->pairs[p].left = lefts[p];
    job->pairs[p].right = lefts[p] + key.across[p][0].from.end;
    for (gint term = 0; term < key.n_terms && lefts[p] % 8 != 0; term++)
      job->pairs[p].filters[term].n_runs = gpu_get_divisor (notes->most_runs[p][term]);
  }
  pass->shared_size = MAX (pass->shared_size, notes->shared_size);
  if (tables->size > 0)
    gst_gpu_pass_bind (pass, &job->tables, (GstGpuAddress){ .resource = tables });
  gst_gpu_pass_set_source (pass, &job->job, source, -1, tops);
  gst_gpu_pass_add_job (pass, &job->job, target, -1, key.left);
}
