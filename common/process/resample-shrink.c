/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up kernels/shrink.h. */
#include "process/kernels.h"
#include "process/records.h"
#include "process/resample.h"

/* A block has one thread for each group of this many columns. */
#define LONGEST_RUN (GPU_BLOCK_WIDTH * GPU_BLOCK_HEIGHT / GPU_SHRINK_GROUPS)

/* A block starts up to this many samples early, at a multiple of four. */
#define SLACK 3

static gboolean
suits (const GstGpuDraft *draft, const GpuGridArgs *common)
{
  const GpuComponent *in = common->inputs;
  const GpuGrid *grid = common->grids;

  return in[0].depth == 8 && in[1].sub_x == 1 && in[1].plane > 0 && in[GPU_ALPHA].depth == 0 &&
      draft->src.alignment >= 4 && common->n_grids == 1 && gst_gpu_turn_is_none (&draft->turn) &&
      !draft->shade.has_light && !draft->shade.has_lut &&
      draft->src.picture.w > grid->right - grid->left && grid->x[0].taps > 1 &&
      grid->x[1].taps > 0 && grid->x[2].taps > 0;
}

static GpuShrinkSource
describe (const GstGpuDraft *draft, const GpuGrid *grid, int c, int run)
{
  const GpuComponent *in = &draft->src.format->components[c];
  const gboolean is_split = c > 0 && in->step == 1; /* a plane for each half */
  const int group_taps = gst_gpu_records_count_taps (draft->tables, &grid->y[c], GPU_SHRINK_BATCH);

  return (GpuShrinkSource){
    .columns = gst_gpu_records_for_columns (&grid->x[c], run),
    .rows = gst_gpu_records_for_rows (group_taps),
    .taps = grid->x[c].taps,
    .group_taps = group_taps,
    .step = in->step,
    .planes = { c, c + is_split },
    .offsets = { 0, is_split ? 0 : GPU_SHRINK_WIDTH / 2 },
    .last_word = (gst_gpu_image_get_columns (&draft->src, c).end * in->step - 1) & ~3,
    .last_row = gst_gpu_image_get_rows (&draft->src, c, draft->field).end - 1,
  };
}

gboolean
gst_gpu_add_shrink_pass (GstGpuDraft *draft, const GpuGridArgs *common)
{
  const GpuGrid *grid = common->grids;
  GArray *tables = draft->tables;

  if (!suits (draft, common))
    return FALSE;

  GpuShrinkArgs args = { .run = LONGEST_RUN,
    .width = grid->width,
    .height = grid->height,
    .left = grid->left,
    .top = grid->top,
    .right = grid->right,
    .bottom = grid->bottom,
    .sink = common->sink };
  gsize shared_size = sizeof (GpuFloat4[GPU_SHRINK_ROOM]);

  for (int s = 0; s < 2 && args.run > 0; s++)
    args.run =
        gst_gpu_records_choose_run (tables, &grid->x[s], (GPU_SHRINK_WIDTH >> s) - SLACK, args.run);
  for (int s = 0; s < 2; s++) {
    args.sources[s] = describe (draft, grid, s, args.run);
    shared_size += sizeof (GpuFloat4) * (args.sources[s].columns.size + args.sources[s].rows.size);
  }
  if (args.run == 0 || shared_size > GST_GPU_MOST_SHARED)
    return FALSE;

  for (int c = 1; c < 3; c++)
    args.places[c] =
        common->inputs[c].offset + (common->inputs[c].plane - 1) * GPU_SHRINK_WIDTH / 2;
  for (int s = 0; s < 2; s++) {
    gst_gpu_records_append_columns (
        &args.sources[s].columns, tables, &grid->x[s], args.run, grid->left, grid->width);
    gst_gpu_records_append_rows (
        &args.sources[s].rows, tables, &grid->y[s], 1, grid->top, grid->height);
  }
  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_shrink, &args, sizeof args,
      (GstGpuTiling){ grid->width, grid->height, args.run, GPU_SCALE_HEIGHT, shared_size });
  return TRUE;
}
