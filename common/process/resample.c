/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/resample.h"

#include "process/direct.h"
#include "process/kernels.h"

/* Beyond this many taps for a sample, filtering one axis after the other pays. */
#define MOST_GATHERED 36

static gboolean
depends_on (const GstGpuDraft *draft, int outputs, int input)
{
  if (draft->shade.has_light || draft->shade.has_lut)
    return draft->src.format->components[input].depth > 0;

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (outputs >> c & 1 && draft->matrix.m[c][input] != 0)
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

/* The axes of output component @c, turned back to lie as the input's do. */
static void
get_edges (const GstGpuDraft *draft, int c, Edge *across, Edge *down)
{
  const GstGpuImage *dst = &draft->dst;
  const GpuComponent *output = &dst->format->components[c];
  const Edge columns = { gst_gpu_image_get_columns (dst, c),
    ((dst->width - 1) >> output->sub_x) + 1, output->sub_x, dst->width };
  const Edge rows = { gst_gpu_image_get_rows (dst, c, draft->field),
    gst_gpu_samples_of_field ((GstGpuSamples){ .end = dst->rows[output->plane] }, draft->field).end,
    output->sub_y, dst->height };

  *across = draft->turn.transpose ? rows : columns;
  *down = draft->turn.transpose ? columns : rows;
  if (draft->turn.flip_x)
    mirror (across);
  if (draft->turn.flip_y)
    mirror (down);
}

/* The grid that output component @c lies on. */
static GpuGrid
make_grid (GstGpuDraft *draft, int c)
{
  const GstGpuFilter filter = { draft->settings->scale_method, draft->settings->antialias };
  const GpuComponent *inputs = draft->src.format->components;
  const GpuComponent *outputs = draft->dst.format->components;
  GpuAxis x[2] = { { 0 } }, y[2] = { { 0 } }; /* for full and for subsampled inputs */
  Edge across, down;

  get_edges (draft, c, &across, &down);
  GpuGrid grid = {
    .width = across.count,
    .height = down.count,
    .sub_x = across.sub,
    .sub_y = down.sub,
    .left = across.samples.begin,
    .top = down.samples.begin,
    .right = across.samples.end,
    .bottom = down.samples.end,
  };
  for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
    grid.outputs |= (outputs[k].depth > 0 && outputs[k].sub_x == outputs[c].sub_x) << k;

  for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
    const GstGpuSamples columns = gst_gpu_image_get_columns (&draft->src, k);
    const GstGpuSamples rows = gst_gpu_image_get_rows (&draft->src, k, draft->field);
    const int kind = inputs[k].sub_x;

    if (!depends_on (draft, grid.outputs, k))
      continue;
    if (x[kind].taps == 0) {
      x[kind] = gst_gpu_taps_append (draft->tables, &filter, &columns, &across.samples);
      y[kind] = gst_gpu_taps_append (draft->tables, &filter, &rows, &down.samples);
    }
    grid.x[k] = x[kind];
    grid.y[k] = y[kind];
  }
  return grid;
}

GstGpuTiling
gst_gpu_grid_tiling (const GpuGridArgs *args, gint tile_width, gint tile_height)
{
  GstGpuTiling tiling = { .tile_width = tile_width, .tile_height = tile_height };

  for (const GpuGrid *grid = args->grids; grid < args->grids + args->n_grids; grid++) {
    tiling.width = MAX (tiling.width, grid->width << grid->sub_x);
    tiling.height = MAX (tiling.height, grid->height << grid->sub_y);
  }
  return tiling;
}

/* NULL if the filters are too long, or no kernel suits. */
static const GstGpuKernelCode *
find_gather_kernel (const GstGpuDraft *draft, const GpuGridArgs *args)
{
  const gboolean is_shaded = draft->shade.has_light || draft->shade.has_lut;
  const guint pixel_size = gst_gpu_format_get_pixel_size (draft->src.format);
  gboolean is_whole = !is_shaded; /* the kernels for whole pixels take the first input's filters */

  for (const GpuGrid *grid = args->grids; grid < args->grids + args->n_grids; grid++) {
    is_whole &= grid->x[0].taps > 0;
    for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
      if (grid->x[k].taps * grid->y[k].taps > MOST_GATHERED || draft->src.alignment < 4)
        return NULL;
    }
  }

  if (gst_gpu_image_is_float (&draft->src))
    return is_whole ? &gst_gpu_kernel_gather_floats : NULL;
  if (is_whole && (pixel_size == 2 || pixel_size == 4) &&
      draft->src.format->model != GST_GPU_MODEL_GREY)
    return &gst_gpu_kernel_gather_words;
  return is_shaded ? &gst_gpu_kernel_gather_shaded : &gst_gpu_kernel_gather;
}

void
gst_gpu_step_resample (GstGpuDraft *draft)
{
  if (gst_gpu_add_direct_pass (draft))
    return;

  GpuGridArgs args = {
    .turn = draft->turn,
    .n_grids = 1 + gst_gpu_format_is_subsampled (draft->dst.format),
    .sink = gst_gpu_draft_get_sink (draft),
  };
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    args.inputs[c] = draft->src.format->components[c];
  for (int g = 0; g < args.n_grids; g++)
    args.grids[g] = make_grid (draft, g);

  if (gst_gpu_add_scale_pass (draft, &args) || gst_gpu_add_shrink_pass (draft, &args))
    return;

  const GstGpuKernelCode *gather = find_gather_kernel (draft, &args);
  if (gather)
    gst_gpu_draft_add_pass (draft, gather, &args, sizeof args,
        gst_gpu_grid_tiling (&args, GPU_GATHER_WIDTH, GPU_GATHER_HEIGHT));
  else
    gst_gpu_add_tiled_pass (draft, &args);
}
