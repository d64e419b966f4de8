/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/graph/tables.h"

#include <math.h>

#include "device/queue.h"

#define MOST_COLUMNS 64
#define MOST_ROWS 16
#define MOST_CELLS (4 * GPU_THREADS)
#define N_WARPS (GPU_THREADS >> 5)

/* What a large GPU runs at once. A small job is fastest if all its blocks fit into one such wave.
 */
#define N_MULTIPROCESSORS 128
#define MULTIPROCESSOR_SHARED ((gsize) 220 << 10)

/* What it costs to start a block, in instructions of a warp. It is fitted to measurements. */
#define BLOCK_COST 1800

/* Larger tables are not kept while they are not in use. */
#define LINGERING_SIZE ((gsize) 256 << 10)

#define MOST_TILINGS 8

/* The notes of the columns. Of the rows, a tile depends only on how many cells and taps they have,
 * so a few tilings serve all heights. */
typedef struct {
  GstGpuTiling untiled, tilings[MOST_TILINGS];
  guint n_made;
} Tilings;

static gint
divide_up (gint a, gint b)
{
  return (a + b - 1) / b;
}

/* Makes room for @size bytes, as zeros, and returns their offset. */
static int
reserve (GByteArray *table, gsize size)
{
  const guint was = table->len, offset = GST_ROUND_UP_32 (was);

  g_byte_array_set_size (table, offset + size);
  memset (table->data + was, 0, table->len - was);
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
  g_autofree Range *windows = g_new0 (Range, 2 * groups->n_groups);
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
append_rows (GByteArray *table, GpuSeparableFilter *filter, const Groups *groups)
{
  filter->row_taps = reserve (table, sizeof (GpuFloat4) * groups->n_groups * filter->n_row_taps);
  for (gint i = 0; i < 4 * groups->n_groups; i++) {
    GpuFloat4 *taps =
        (GpuFloat4 *) (table->data + filter->row_taps) + (gsize) i / 4 * filter->n_row_taps;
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
append_columns (GByteArray *table, GpuSeparableFilter *filter, const Groups *groups, gint end)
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
  filter->column_groups = reserve (table, groups->n_groups * sizeof (GpuGroup));
  for (gint g = 0; g < groups->n_groups; g++) {
    const gint first = MIN (get_window (groups, 4 * g, 4).begin, end - width);

    for (gint t = 0; t < width; t++)
      pattern[t] = get_weights (groups, g, first + t);
    ((GpuGroup *) (table->data + filter->column_groups))[g] =
        (GpuGroup){ first, find_pattern (indices, patterns, pattern, width * sizeof *pattern) };
  }

  const gint count = (gint) g_hash_table_size (indices);
  filter->n_column_taps = width;
  filter->n_column_patterns = count;
  filter->column_taps = reserve (table, patterns->len);
  for (gint i = 0; i < count * width; i++)
    ((GpuFloat4 *) (table->data + filter->column_taps))[i % width * count + i / width] =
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
place_columns (
    GpuSeparableJob *job, const GstGpuColumnKey *key, const guint8 *table, gint p, gint term)
{
  GpuSeparableFilter *filter = &job->pairs[p].filters[term];
  const GpuGroup *groups = (const GpuGroup *) (table + filter->column_groups);
  const gint count = divide_up (job->n_columns, job->tile_columns);
  g_autofree Range *tiles = g_new0 (Range, count);
  gint aligned = 0;

  for (gint g = 0; g < job->n_columns; g++) {
    Range *tile = &tiles[g / job->tile_columns];

    if (g % job->tile_columns == 0)
      *tile = (Range){ G_MAXINT, 0 };
    *tile = (Range){ MIN (tile->begin, groups[g].first),
      MAX (tile->end, groups[g].first + filter->n_column_taps) };
  }

  filter->left =
      fit_line (tiles, count, get_slope (&key->axis.axes[p][term], 4 * job->tile_columns));
  filter->width = 0;
  for (gint i = 0; i < count; i++) {
    const gint left = MAX (gpu_follow_line (filter->left, i), 0);

    filter->width = MAX (filter->width, tiles[i].end - left);
    aligned = MAX (aligned, tiles[i].end - (left & -gpu_get_run_length (job->pairs[p].reader)));
  }
  return aligned;
}

/* Whether luma and chroma are jobs of their own. They then share a wave, and each gets the shared
 * memory that the larger asks for. */
static gboolean
is_half (const GstGpuColumnKey *key)
{
  return !key->axis.n_components[0] || !key->axis.n_components[1];
}

/* How many of a job's blocks run at once. Registers or shared memory set the limit. */
static double
count_wave (const GstGpuColumnKey *key, gsize shared_size)
{
  const gboolean is_light =
      key->readers[0] == GPU_READ_BYTES || key->readers[0] == GPU_READ_BYTE_PAIRS_STEP_3;
  const gsize by_registers = is_half (key) ? 6 : is_light ? 5 : 4;
  const double share = !is_half (key) ? 1 : key->axis.n_components[0] ? 0.66 : 0.34;

  return share / (double) key->n_alike * N_MULTIPROCESSORS *
      MIN (by_registers, MULTIPROCESSOR_SHARED / (shared_size + 1024));
}

/* Lays out shared memory for the job's tiles, and estimates the time that the job then takes. The
 * estimate counts instructions. Warps that wait at the barrier count half, as they only take room.
 */
static double
try_tile (GstGpuTiling *tiling, const GstGpuColumnKey *key, gint aligned[2][GPU_MAX_TERMS])
{
  GpuSeparableJob *job = &tiling->job;
  const gint cell_warps = divide_up (job->tile_columns * job->tile_rows, GPU_WARP_SIZE);
  gint size = job->n_chunks > 1 ? GPU_CHUNK_SUMS : 0, down_warps = 0;
  const gboolean is_packed = gpu_count_packed (key->readers[0]) > 0;
  double down = 0, across = 60 + 110 * key->n_outputs;

  for (gint i = 0; i < 2 * job->n_terms; i++) {
    GpuPair *pair = &job->pairs[i % 2];
    GpuSeparableFilter *filter = &pair->filters[i / 2];
    const gboolean is_wide = pair->reader < GPU_READ_PAIRS;
    const gint run = is_wide ? 8 : 4;
    const gint most_runs = divide_up (MIN (filter->width + run - 1, job->chunk), run);
    const gint columns = most_runs * run;

    filter->n_runs = gpu_get_divisor (MIN (divide_up (aligned[i % 2][i / 2], run), most_runs));
    tiling->most_runs[i % 2][i / 2] = most_runs;

    const gint n_warps = MIN (pair->n_components, is_wide ? 2 : 1) *
        divide_up (filter->n_runs.value * job->tile_rows, GPU_WARP_SIZE);
    filter->shared = size;
    filter->pitch = GPU_SKEWED (columns) | 1;
    size += count_slots (pair) * job->tile_rows * filter->pitch;
    down += n_warps * (110.0 + 54 * filter->n_row_taps);
    down_warps += is_packed && i % 2 ? 0 : n_warps;
    across += filter->n_column_taps * (6.0 + 17 * pair->n_components);
  }

  const double slowest = down / MAX (down_warps, 1) * divide_up (down_warps, N_WARPS) +
      across * divide_up (cell_warps, N_WARPS);
  const gint along = job->transposes ? job->tile_rows : job->tile_columns;

  job->along = gpu_get_divisor (along);
  job->job.columns = divide_up (job->n_columns, job->tile_columns);
  job->job.rows = divide_up (job->n_rows, job->tile_rows);
  tiling->shared_size = size * sizeof (GpuFloat4);

  const double wave = count_wave (key, tiling->shared_size);
  const double n_blocks = job->job.columns * job->job.rows;

  return (n_blocks <= wave ? wave : n_blocks + wave / 2) *
      (BLOCK_COST + down + across * cell_warps + N_WARPS * slowest) * (1 + 1.0 / along) *
      (1 + (is_half (key) ? 1.4 : 0.5) * tiling->shared_size / GST_GPU_MOST_SHARED);
}

/* Whether fewer tiles of this @size cover @n_cells than of one that is a @step smaller. */
static gboolean
saves_tiles (gint n_cells, gint size, gint step)
{
  return size <= step || divide_up (n_cells, size) < divide_up (n_cells, size - step);
}

static void
choose_tile (GstGpuTiling *tiling, const GstGpuColumnKey *key, const guint8 *table)
{
  GstGpuTiling trial = *tiling;
  GpuSeparableJob *job = &trial.job;
  gint aligned[2][GPU_MAX_TERMS] = { { 0 } };
  double least = G_MAXDOUBLE;

  job->n_chunks = 1;
  job->chunk = 2 * GST_GPU_MAX_SIDE;
  for (job->tile_columns = MOST_COLUMNS; job->tile_columns > 0;
       job->tile_columns -= job->tile_columns > 2 ? 2 : 1) {
    if (!saves_tiles (job->n_columns, job->tile_columns, 2))
      continue;

    for (gint i = 0; i < 2 * job->n_terms; i++) {
      if (job->pairs[i % 2].n_components > 0)
        aligned[i % 2][i / 2] = place_columns (job, key, table, i % 2, i / 2);
    }
    for (job->tile_rows = 1; job->tile_rows <= MIN (MOST_ROWS, MOST_CELLS / job->tile_columns);
         job->tile_rows++) {
      if (!saves_tiles (job->n_rows, job->tile_rows, 1))
        continue;

      const double cost = try_tile (&trial, key, aligned);
      if (trial.shared_size > GST_GPU_MOST_SHARED)
        break;
      if (cost < least) {
        least = cost;
        *tiling = trial;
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
  *tiling = trial;
}

static gint
count_cells (const GstGpuAxisKey *key)
{
  return divide_up (key->lead + key->axes[1][0].to.end - key->axes[1][0].to.begin, 4);
}

static void
set_contents (GstGpuResource *resource, GByteArray *table)
{
  resource->size = table->len;
  resource->lingers = resource->size <= LINGERING_SIZE;
  resource->contents = g_byte_array_free_to_bytes (table);
}

static void
make_columns (GstGpuResource *resource, const GstGpuColumnKey *key)
{
  const GstGpuAxisKey *axis = &key->axis;
  GByteArray *table = g_byte_array_new ();
  Tilings *known = resource->notes = g_new0 (Tilings, 1);
  GpuSeparableJob *job = &known->untiled.job;

  job->transposes = key->transposes;
  job->n_terms = axis->n_terms;
  job->n_columns = count_cells (axis);
  for (gint p = 0; p < 2; p++) {
    job->pairs[p].n_components = axis->n_components[p];
    job->pairs[p].reader = key->readers[p];
    for (gint term = 0; term < axis->n_terms && axis->n_components[p] > 0; term++) {
      g_autoptr (GstGpuTaps) taps = gst_gpu_taps_new (&axis->axes[p][term]);

      append_columns (table, &job->pairs[p].filters[term],
          &(Groups){ taps, axis->lead, job->n_columns, key->gains[term] },
          axis->axes[p][term].from.end);
    }
  }
  set_contents (resource, table);
}

/* Its notes are a job, of which only the rows are set. */
static void
make_rows (GstGpuResource *resource, const GstGpuAxisKey *axis)
{
  GByteArray *table = g_byte_array_new ();
  GpuSeparableJob *job = resource->notes = g_new0 (GpuSeparableJob, 1);

  job->n_rows = count_cells (axis);
  for (gint p = 0; p < 2; p++) {
    for (gint term = 0; term < axis->n_terms && axis->n_components[p] > 0; term++) {
      g_autoptr (GstGpuTaps) taps = gst_gpu_taps_new (&axis->axes[p][term]);
      const Groups groups = { taps, axis->lead, job->n_rows, 1 };

      place_rows (&job->pairs[p].filters[term], &groups, &axis->axes[p][term]);
      append_rows (table, &job->pairs[p].filters[term], &groups);
    }
  }
  set_contents (resource, table);
}

/* Gives @job the rows of @other. Returns whether its tile still fits them. */
static gboolean
take_rows (GpuSeparableJob *job, const GpuSeparableJob *other)
{
  gboolean fits = job->n_rows == other->n_rows;

  job->n_rows = other->n_rows;
  for (gint i = 0; i < 2 * job->n_terms; i++) {
    GpuSeparableFilter *filter = &job->pairs[i % 2].filters[i / 2];
    const GpuSeparableFilter *rows = &other->pairs[i % 2].filters[i / 2];

    fits &= filter->n_row_taps == rows->n_row_taps;
    filter->row_taps = rows->row_taps;
    filter->top = rows->top;
    filter->n_row_taps = rows->n_row_taps;
    filter->row_step = rows->row_step;
    filter->last_top = rows->last_top;
  }
  return fits;
}

GstGpuTiling
gst_gpu_builder_get_tiling (
    GstGpuPlanBuilder *builder, const GstGpuColumnKey *across, const GstGpuAxisKey *down)
{
  GstGpuResource *columns = gst_gpu_builder_get_resource (builder, across, sizeof *across);
  GstGpuResource *rows = gst_gpu_builder_get_resource (builder, down, sizeof *down);
  GstGpuTiling tiling;
  gboolean is_known = FALSE;

  if (!columns->notes)
    make_columns (columns, across);
  if (!rows->notes)
    make_rows (rows, down);

  Tilings *known = columns->notes;
  for (guint i = 0; i < MIN (known->n_made, MOST_TILINGS) && !is_known; i++) {
    tiling = known->tilings[i];
    is_known = take_rows (&tiling.job, rows->notes);
  }
  if (!is_known) {
    tiling = known->untiled;
    take_rows (&tiling.job, rows->notes);
    choose_tile (&tiling, across, g_bytes_get_data (columns->contents, NULL));
    known->tilings[known->n_made++ % MOST_TILINGS] = tiling;
  }
  tiling.columns = columns;
  tiling.rows = rows;
  return tiling;
}
