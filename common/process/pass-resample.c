/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up the general kernel, kernels/resample.h. Each input component is resampled once, straight
 * from its own samples to those of the output components that depend on it. */
#include "process/draft.h"
#include "process/kernels.h"

/* Leaves room for several blocks on a multiprocessor. */
#define SHARED_FLOATS (28 * 1024 / (int) sizeof (float))

typedef struct {
  GstGpuPlan *plan;
  const GstGpuDraft *draft;
  gint field;
  GpuResampleArgs *args;
} Builder;

static GstGpuSamples
get_samples (const GstGpuSide *side, gint start, gint length, guint sub, gboolean vertical)
{
  const gint step = 1 << sub;

  return (GstGpuSamples){
    .origin = gst_gpu_is_cosited (&side->info->video, vertical) ? 0.5 : step / 2.0,
    .step = step,
    .begin = start >> sub,
    .end = ((start + length - 1) >> sub) + 1,
    .start = start,
    .length = length,
  };
}

static GstGpuSamples
get_columns (const GstGpuSide *side, const GpuComponent *component)
{
  return get_samples (side, side->picture.x, side->picture.w, component->sub_x, FALSE);
}

/* A picture that reaches the bottom of the frame includes the extra chroma row of interlaced 4:2:0.
 */
static GstGpuSamples
get_rows (const GstGpuSide *side, const GpuComponent *component, gint n_rows, gint field)
{
  GstGpuSamples rows = get_samples (side, side->picture.y, side->picture.h, component->sub_y, TRUE);

  if (field >= 0 && component->sub_y > 0 && rows.end % 2 == 1 && rows.end + 1 == n_rows)
    rows.end++;
  return gst_gpu_samples_of_field (rows, field);
}

static GpuStrip *
find_strip (const Builder *builder, const GpuComponent *source, int grid, const GstGpuSamples *rows)
{
  const GstGpuDraft *draft = builder->draft;
  GpuResampleArgs *args = builder->args;
  const gboolean is_bytes = source->depth == 8;

  for (GpuStrip *strip = args->strips; is_bytes && strip < args->strips + args->n_strips; strip++) {
    if (strip->grid == grid && strip->source.plane == source->plane)
      return strip;
  }

  const GstGpuSamples from =
      get_rows (&draft->in, source, draft->request->rows[source->plane], builder->field);
  GpuStrip *strip = &args->strips[args->n_strips++];
  *strip = (GpuStrip){
    .source = *source,
    .y = gst_gpu_taps_append (builder->plan->tables, &draft->filter, &from, rows),
    .grid = grid,
    .is_bytes = is_bytes,
  };
  return strip;
}

static gboolean
depends_on (const GstGpuDraft *draft, int outputs, int input)
{
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (outputs >> c & 1 && draft->matrix[c][input] != 0)
      return TRUE;
  }
  return FALSE;
}

/* One axis of an output component. */
typedef struct {
  GstGpuSamples samples;
  int count, sub;
  int frame_length;
} Edge;

/* The same samples, numbered and measured from the other end. */
static void
mirror (Edge *edge)
{
  const GstGpuSamples was = edge->samples;

  edge->samples.origin = edge->frame_length - was.origin - (edge->count - 1) * was.step;
  edge->samples.begin = edge->count - was.end;
  edge->samples.end = edge->count - was.begin;
  edge->samples.start = edge->frame_length - was.start - was.length;
}

/* The axes of @output, turned back to lie as the input's do. */
static void
get_edges (const Builder *builder, const GpuComponent *output, Edge *across, Edge *down)
{
  const GstGpuDraft *draft = builder->draft;
  const GstVideoInfo *info = &draft->out.info->video;
  const gint n_rows = (gint) draft->out.info->layout.planes[output->plane].rows;
  const Edge columns = { get_columns (&draft->out, output),
    ((info->width - 1) >> output->sub_x) + 1, output->sub_x, info->width };
  const Edge rows = { get_rows (&draft->out, output, n_rows, builder->field),
    gst_gpu_samples_of_field ((GstGpuSamples){ .end = n_rows }, builder->field).end, output->sub_y,
    info->height };

  *across = draft->turn.transpose ? rows : columns;
  *down = draft->turn.transpose ? columns : rows;
  if (draft->turn.flip_x)
    mirror (across);
  if (draft->turn.flip_y)
    mirror (down);
}

/* Adds the grid that output component @c lies on. Slots hold the input's number until the tile's
 * size is known. */
static void
add_grid (const Builder *builder, int c)
{
  const GstGpuDraft *draft = builder->draft;
  const GpuComponent *outputs = draft->out.format->components;
  const GpuComponent *output = &outputs[c];
  const int index = builder->args->n_grids++;
  GpuGrid *grid = &builder->args->grids[index];
  Edge across, down;

  get_edges (builder, output, &across, &down);
  *grid = (GpuGrid){
    .width = across.count,
    .height = down.count,
    .sub_x = across.sub,
    .sub_y = down.sub,
    .left = across.samples.begin,
    .top = down.samples.begin,
    .right = across.samples.end,
    .bottom = down.samples.end,
    .slots = { -1, -1, -1, -1 },
  };
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
    grid->outputs |= (outputs[k].depth > 0 && outputs[k].sub_x == output->sub_x) << k;

  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    if (!depends_on (draft, grid->outputs, k))
      continue;

    const GpuComponent *source = &draft->in.format->components[k];
    const GstGpuSamples from = get_columns (&draft->in, source);
    GpuStrip *strip = find_strip (builder, source, index, &down.samples);
    strip->channels[strip->n_channels++] = (GpuChannel){
      .x = gst_gpu_taps_append (builder->plan->tables, &draft->filter, &from, &across.samples),
      .offset = strip->is_bytes ? source->offset : 0,
      .step = strip->is_bytes ? source->step : 1,
      .slot = k,
    };
  }
}

/* Measures what a tile of the current size needs: floats for its slots, and for its longest row. */
static void
measure_tile (const Builder *builder, int *n_slot_floats, int *row_length)
{
  const GpuResampleArgs *args = builder->args;

  *n_slot_floats = *row_length = 0;
  for (const GpuStrip *strip = args->strips; strip < args->strips + args->n_strips; strip++) {
    const GpuGrid *grid = &args->grids[strip->grid];
    const int width = args->tile_width >> grid->sub_x;

    for (const GpuChannel *c = strip->channels; c < strip->channels + strip->n_channels; c++) {
      const int *first = &g_array_index (builder->plan->tables, int, c->x.first);

      *n_slot_floats += width * (args->tile_height >> grid->sub_y);
      for (int x = 0; x < c->x.count; x++) {
        /* Two samples more cover the strip's other channels and its alignment. */
        const int n_samples = first[MIN (x + width, c->x.count) - 1] - first[x] + c->x.taps + 2;
        *row_length = MAX (*row_length, GST_ROUND_UP_4 (n_samples * c->step + 1));
      }
    }
  }
}

/* Picks the largest tile whose rows fit, and lays out shared memory. Returns the floats in it. */
static int
choose_tile (const Builder *builder)
{
  static const int sizes[][2] = { { 64, 16 }, { 64, 8 }, { 32, 8 } };
  GpuResampleArgs *args = builder->args;

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    int n_slot_floats, wanted;

    args->tile_width = sizes[i][0];
    args->tile_height = sizes[i][1];
    measure_tile (builder, &n_slot_floats, &wanted);
    args->row_length =
        MIN (wanted, GST_ROUND_DOWN_4 ((SHARED_FLOATS - n_slot_floats) / args->tile_height));
    if (args->row_length == wanted)
      break;
  }

  int used = args->row_length * args->tile_height;
  for (GpuStrip *strip = args->strips; strip < args->strips + args->n_strips; strip++) {
    GpuGrid *grid = &args->grids[strip->grid];

    for (GpuChannel *c = strip->channels; c < strip->channels + strip->n_channels; c++) {
      grid->slots[c->slot] = used;
      c->slot = used;
      used += (args->tile_width >> grid->sub_x) * (args->tile_height >> grid->sub_y);
    }
  }
  return used;
}

static void
set_outputs (GpuResampleArgs *args, const GstGpuDraft *draft)
{
  const guint pixel_size = gst_gpu_format_get_pixel_size (draft->out.format);
  const gboolean is_word =
      (pixel_size == 2 || pixel_size == 4) && draft->out.format->model != GST_GPU_MODEL_GREY;

  args->pixel_size = is_word ? (int) pixel_size : 0;
  args->filler = G_MAXUINT32;
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *output = &draft->out.format->components[c];

    args->outputs[c] = *output;
    args->border[c] = (float) draft->border[c];
    for (int k = 0; k <= GPU_MAX_COMPONENTS; k++)
      args->matrix[c][k] = (float) draft->matrix[c][k];
    if (is_word)
      args->filler &= ~(((1u << output->depth) - 1) << (8 * output->offset + output->shift));
  }
}

void
gst_gpu_plan_add_resample (GstGpuPlan *plan, const GstGpuDraft *draft, gint field)
{
  GstGpuPass pass = {
    .code = &gst_gpu_kernel_resample,
    .field = field,
    .args_size = sizeof (GpuResampleArgs),
    .args.resample = { .turn = draft->turn },
  };
  GpuResampleArgs *args = &pass.args.resample;
  const Builder builder = { plan, draft, field, args };

  add_grid (&builder, 0);
  if (draft->out.format->components[1].sub_x > 0)
    add_grid (&builder, 1);
  set_outputs (args, draft);

  pass.shared_size = choose_tile (&builder) * sizeof (float);
  for (const GpuGrid *grid = args->grids; grid < args->grids + args->n_grids; grid++) {
    const guint across = (grid->width - 1) / (args->tile_width >> grid->sub_x) + 1;
    const guint down = (grid->height - 1) / (args->tile_height >> grid->sub_y) + 1;

    pass.grid[0] = MAX (pass.grid[0], across);
    pass.grid[1] = MAX (pass.grid[1], down);
  }
  g_array_append_val (plan->passes, pass);
}
