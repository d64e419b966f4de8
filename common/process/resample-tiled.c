/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up kernels/resample.h: which inputs are filtered together, and how large a tile can be. */
#include "process/kernels.h"
#include "process/resample.h"

/* Leaves room for several blocks on a multiprocessor. */
#define SHARED_FLOATS (28 * 1024 / (int) sizeof (float))

static GpuStrip *
find_strip (GpuResampleArgs *args, int grid, int input)
{
  const GpuComponent *source = &args->common.inputs[input];
  const gboolean is_bytes = source->depth == 8;

  for (GpuStrip *strip = args->strips; is_bytes && strip < args->strips + args->n_strips; strip++) {
    if (strip->grid == grid && strip->source.plane == source->plane)
      return strip;
  }

  GpuStrip *strip = &args->strips[args->n_strips++];
  *strip = (GpuStrip){ *source, args->common.grids[grid].y[input], grid, is_bytes };
  return strip;
}

/* Its slot holds the input's number until the tile's size is known. */
static void
add_channel (GpuResampleArgs *args, int grid, int input)
{
  const GpuComponent *source = &args->common.inputs[input];
  GpuStrip *strip = find_strip (args, grid, input);

  strip->channels[strip->n_channels++] = (GpuChannel){
    .x = args->common.grids[grid].x[input],
    .offset = strip->is_bytes ? source->offset : 0,
    .step = strip->is_bytes ? source->step : 1,
    .slot = input,
  };
}

/* Measures what a tile of the current size needs: floats for its slots, and for its longest row. */
static void
measure_tile (
    const GpuResampleArgs *args, const GArray *tables, int *n_slot_floats, int *row_length)
{
  *n_slot_floats = *row_length = 0;
  for (const GpuStrip *strip = args->strips; strip < args->strips + args->n_strips; strip++) {
    const GpuGrid *grid = &args->common.grids[strip->grid];
    const int width = args->tile_width >> grid->sub_x;

    for (const GpuChannel *c = strip->channels; c < strip->channels + strip->n_channels; c++) {
      /* Two samples more cover the strip's other channels and its alignment. */
      const int n_samples = gst_gpu_taps_get_span (tables, &c->x, width) + 2;

      *n_slot_floats += width * (args->tile_height >> grid->sub_y);
      *row_length = MAX (*row_length, GST_ROUND_UP_4 (n_samples * c->step + 1));
    }
  }
}

/* Picks the largest tile whose rows fit, and lays out shared memory. Returns the floats in it. */
static int
choose_tile (GpuResampleArgs *args, const GArray *tables)
{
  static const int sizes[][2] = { { 64, 16 }, { 64, 8 }, { 32, 8 } };

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    int n_slot_floats, wanted;

    args->tile_width = sizes[i][0];
    args->tile_height = sizes[i][1];
    measure_tile (args, tables, &n_slot_floats, &wanted);
    args->row_length =
        MIN (wanted, GST_ROUND_DOWN_4 ((SHARED_FLOATS - n_slot_floats) / args->tile_height));
    if (args->row_length == wanted)
      break;
  }

  int used = args->row_length * args->tile_height;
  for (GpuStrip *strip = args->strips; strip < args->strips + args->n_strips; strip++) {
    const GpuGrid *grid = &args->common.grids[strip->grid];

    for (GpuChannel *c = strip->channels; c < strip->channels + strip->n_channels; c++) {
      args->slots[strip->grid][c->slot] = used;
      c->slot = used;
      used += (args->tile_width >> grid->sub_x) * (args->tile_height >> grid->sub_y);
    }
  }
  return used;
}

void
gst_gpu_add_tiled_pass (GstGpuDraft *draft, const GpuGridArgs *common)
{
  GpuResampleArgs args = { *common };

  for (int g = 0; g < common->n_grids; g++) {
    for (int k = 0; k < GPU_MAX_COMPONENTS; k++) {
      if (common->grids[g].x[k].taps > 0)
        add_channel (&args, g, k);
    }
  }

  const int n_floats = choose_tile (&args, draft->tables);
  GstGpuTiling tiling = gst_gpu_grid_tiling (common, args.tile_width, args.tile_height);
  tiling.shared_size = n_floats * sizeof (float);
  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_resample, &args, sizeof args, tiling);
}
