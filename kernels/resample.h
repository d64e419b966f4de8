/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The general kernel for long filters, and for rows at any address.
 *
 * A block makes one tile of the output. It filters the input vertically into rows in shared memory,
 * filters those horizontally into a tile for each component, and then converts and stores the
 * pixels. No intermediate picture ever reaches device memory. */
#pragma once

#include "grid.h"

/* One input component on its way to one grid. Its sample x is element @offset + x * @step of the
 * strip's rows. */
typedef struct {
  GpuAxis x;
  int offset, step;
  int slot;
} GpuChannel;

/* Channels that are filtered vertically together: every byte of an 8-bit plane, or the samples of
 * one deeper component. */
typedef struct {
  GpuComponent source;
  GpuAxis y;
  int grid;
  int is_bytes;
  int n_channels;
  GpuChannel channels[GPU_MAX_COMPONENTS];
} GpuStrip;

#define GPU_MAX_STRIPS 7

typedef struct {
  GpuGridArgs common;
  int tile_width, tile_height;
  int row_length; /* of the vertically filtered rows at the start of shared memory, in floats */
  int slots[GPU_MAX_GRIDS][GPU_MAX_COMPONENTS]; /* where each input's tile is in shared memory */
  int n_strips;
  GpuStrip strips[GPU_MAX_STRIPS];
} GpuResampleArgs;

/* A block's share of a grid. */
typedef struct {
  int x, y, width, height;      /* the tile, cut to the frame */
  int pitch;                    /* of its slots */
  int left, top, right, bottom; /* the part of it that is picture, in the grid's coordinates */
} GpuTile;

GPU_FUNCTION GpuTile
gpu_get_tile (const GpuResampleArgs *args, const GpuGrid *grid, int block_x, int block_y)
{
  const int height = args->tile_height >> grid->sub_y;
  GpuTile tile;

  tile.pitch = args->tile_width >> grid->sub_x;
  tile.x = block_x * tile.pitch;
  tile.y = block_y * height;
  tile.width = gpu_min (tile.pitch, grid->width - tile.x);
  tile.height = gpu_min (height, grid->height - tile.y);
  tile.left = gpu_max (tile.x, grid->left);
  tile.top = gpu_max (tile.y, grid->top);
  tile.right = gpu_min (tile.x + tile.width, grid->right);
  tile.bottom = gpu_min (tile.y + tile.height, grid->bottom);
  return tile;
}

/* Filters bytes @start to @start + @length of the plane into @row, for output row @y. */
GPU_FUNCTION void
gpu_filter_bytes (const GpuResampleArgs *args, const GpuStrip *strip, int y, int start, int length,
    int aligned, float *row)
{
  const int *tables = args->common.bound.tables;
  const i64 stride = args->common.bound.src.stride[strip->source.plane];
  const u8 *top =
      gpu_row (&args->common.bound.src, strip->source.plane, tables[strip->y.first + y]) + start;

  GPU_FOR_X (quad, (length + 3) / 4) {
    const float *weight = gpu_weights (tables, &strip->y, y);
    const u8 *at = top + (i64) 4 * quad;
    GpuFloat4 sum = { { 0, 0, 0, 0 } };

    for (int t = 0; t < strip->y.taps; t++, at += stride, weight += strip->y.count) {
      const u32 word = aligned ? gpu_load_word (at) : gpu_load_bytes (at, length - 4 * quad);

      GPU_UNROLL
      for (int k = 0; k < 4; k++)
        sum.v[k] += *weight * gpu_centre_byte (word, k);
    }
    ((GpuFloat4 *) row)[quad] = sum;
  }
}

/* The same, for samples. */
GPU_FUNCTION void
gpu_filter_samples (
    const GpuResampleArgs *args, const GpuStrip *strip, int y, int start, int length, float *row)
{
  const int *tables = args->common.bound.tables;
  const GpuComponent source = strip->source;
  const i64 stride = args->common.bound.src.stride[source.plane];
  const u8 *top = gpu_row (&args->common.bound.src, source.plane, tables[strip->y.first + y]);

  GPU_FOR_X (x, length) {
    const float *weight = gpu_weights (tables, &strip->y, y);
    const u8 *at = top + (source.offset + (start + x) * source.step);
    float sum = 0;

    for (int t = 0; t < strip->y.taps; t++, at += stride, weight += strip->y.count)
      sum += *weight * gpu_load_sample (&source, at);
    row[x] = sum;
  }
}

/* Filters the rows, which hold elements @start to @start + @length, into the channel's slot. Unless
 * they are @complete, it adds only the taps that they hold. */
GPU_FUNCTION void
gpu_filter_rows (const GpuResampleArgs *args, const GpuChannel *channel, const GpuGrid *grid,
    const GpuTile *tile, int start, int length, int is_first, int complete, float *shared)
{
  const int *tables = args->common.bound.tables;
  const int step = channel->step;

  GPU_FOR_Y (r, tile->bottom - tile->top) {
    float *out =
        shared + (channel->slot + (tile->top - tile->y + r) * tile->pitch) + (tile->left - tile->x);

    GPU_FOR_X (c, tile->right - tile->left) {
      const int x = tile->left - grid->left + c;
      const int at = channel->offset + tables[channel->x.first + x] * step - start;
      const float *weights = gpu_weights (tables, &channel->x, x);
      const int base = r * args->row_length + at;
      int t = 0;
      int end = channel->x.taps;
      float sum = is_first ? 0 : out[c];

      if (!complete) {
        t = gpu_max (0, (step - 1 - at) / step);
        end = gpu_min (end, (length + step - 1 - at) / step);
      }
      for (; t < end; t++)
        sum += weights[(i64) t * channel->x.count] * shared[base + t * step];
      out[c] = sum;
    }
  }
}

GPU_FUNCTION void
gpu_filter_strip (
    const GpuResampleArgs *args, const GpuStrip *strip, int block_x, int block_y, float *shared)
{
  const int *tables = args->common.bound.tables;
  const GpuGrid *grid = &args->common.grids[strip->grid];
  const GpuTile tile = gpu_get_tile (args, grid, block_x, block_y);
  const int plane = strip->source.plane;
  const int aligned =
      (((i64) args->common.bound.src.data[plane] | args->common.bound.src.stride[plane]) & 3) == 0;
  int begin = 0x7fffffff;
  int end = 0;

  if (tile.left >= tile.right || tile.top >= tile.bottom)
    return;

  for (int c = 0; c < strip->n_channels; c++) {
    const GpuChannel *channel = &strip->channels[c];
    const int *first = tables + channel->x.first;
    const int last = first[tile.right - 1 - grid->left] + channel->x.taps - 1;

    begin = gpu_min (begin, (channel->offset + first[tile.left - grid->left] * channel->step) & ~3);
    end = gpu_max (end, channel->offset + last * channel->step + 1);
  }

  /* One round, unless the picture shrinks so much that a tile's input is wider than the rows. */
  for (int start = begin; start < end; start += args->row_length) {
    const int length = gpu_min (args->row_length, end - start);

    GPU_FOR_Y (r, tile.bottom - tile.top) {
      const int y = tile.top - grid->top + r;
      float *row = shared + (i64) r * args->row_length;

      if (!strip->is_bytes)
        gpu_filter_samples (args, strip, y, start, length, row);
      else if (aligned)
        gpu_filter_bytes (args, strip, y, start, length, 1, row);
      else
        gpu_filter_bytes (args, strip, y, start, length, 0, row);
    }
    GPU_BARRIER ();
    for (int c = 0; c < strip->n_channels; c++)
      gpu_filter_rows (args, &strip->channels[c], grid, &tile, start, length, start == begin,
          length == end - begin, shared);
    GPU_BARRIER ();
  }
}

GPU_FUNCTION void
gpu_store_tile (const GpuResampleArgs *args, int g, int block_x, int block_y, const float *shared)
{
  const GpuGridArgs *common = &args->common;
  const GpuGrid *grid = &common->grids[g];
  const GpuTile tile = gpu_get_tile (args, grid, block_x, block_y);

  GPU_FOR_Y (r, tile.height) {
    GPU_FOR_X (c, tile.width) {
      const int inside = gpu_is_inside (grid, tile.x + c, tile.y + r);
      GpuFloat4 p;

      GPU_UNROLL
      for (int k = 0; k < GPU_MAX_COMPONENTS; k++)
        p.v[k] = inside && grid->x[k].taps ? shared[args->slots[g][k] + r * tile.pitch + c] : 0;
      if (g == 0)
        p = gpu_shade (&common->bound, &common->sink.shade, p);
      gpu_store_on_grid (common, grid, tile.x + c, tile.y + r, p);
    }
  }
}

GPU_FUNCTION void
gpu_resample (const GpuResampleArgs *args, int block_x, int block_y, float *shared)
{
  for (int s = 0; s < args->n_strips; s++)
    gpu_filter_strip (args, &args->strips[s], block_x, block_y, shared);

  GPU_UNROLL
  for (int g = 0; g < GPU_MAX_GRIDS; g++) {
    if (g < args->common.n_grids)
      gpu_store_tile (args, g, block_x, block_y, shared);
  }
}
