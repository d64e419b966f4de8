/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Draws a list of items on a frame of any format but v210, in place. There is a block for each tile
 * that an item touches, and it goes through that tile's items in order. So a frame is rounded once
 * however many items overlap, and samples that no item covers are not written.
 *
 * A thread has four pixels, which hold whole chroma samples. It blends in the frame's codes, at
 * full resolution, and then takes the mean of chroma. */
#pragma once

#include "sampled.h"

#define GPU_DRAW_TILE_WIDTH 32
#define GPU_DRAW_TILE_HEIGHT 16
#define GPU_DRAW_MAX_IMAGES 384

/* A mosaic has at most this many cells along a side. */
#define GPU_MOSAIC_SIDE 6

/* The mean of a large cell is taken from about this many samples along a side. */
#define GPU_MOSAIC_SAMPLES 64

typedef enum {
  GPU_PAINT_COLOUR,
  GPU_PAINT_CHECKER,
  GPU_PAINT_BITMAP, /* premultiplied words of 0xAARRGGBB */
  GPU_PAINT_LAYER,  /* planes of 16 bits, which hold the frame's codes in their top bits */
  GPU_PAINT_MOSAIC, /* the mean of what each cell held */
  GPU_PAINT_BLUR,   /* those means, interpolated */
} GpuPaint;

/* In the order of GStreamer's compositor. */
typedef enum {
  GPU_OPERATOR_SOURCE,
  GPU_OPERATOR_OVER,
  GPU_OPERATOR_ADD, /* as over, but the alphas add up */
} GpuOperator;

typedef struct GPU_ALIGNED (8) {
  short left, top, right, bottom;
} GpuBox;

typedef struct GPU_ALIGNED (16) {
  GpuBox box, hole;
  u8 paint, op;
  u8 has_alpha; /* such a layer has chroma for every pixel, and any other is sampled as the frame is
                 */
  u8 n_columns, n_rows; /* of a mosaic */
  u16 image;
  int x, y;                         /* where the image's first pixel lies */
  float colour[GPU_MAX_COMPONENTS]; /* in codes; alpha runs to 1, and applies to every paint */
  int strides[2], offsets[GPU_MAX_COMPONENTS]; /* of the image, in bytes */
} GpuDrawItem;

/* The tile's items are those in the list of indices from @first to the next tile's. */
typedef struct GPU_ALIGNED (8) {
  u16 x, y;
  int first;
} GpuDrawTile;

typedef struct {
  GpuChannel channels[GPU_MAX_COMPONENTS];
  GpuPlane planes[GPU_MAX_COMPONENTS];
  int shifts[GPU_MAX_COMPONENTS];        /* of a code within its two bytes */
  float most[GPU_MAX_COMPONENTS];        /* the largest code */
  float layer_units[GPU_MAX_COMPONENTS]; /* the codes in one step of a layer */
  int width, height, chroma_rows;
  int sub_x, sub_y, by_field;
  int shares_bytes; /* between components */
  int spare_byte;   /* the offset of the byte that a pixel such as BGRx leaves unused, or -1 */
  int is_blank;     /* the items cover whole chroma samples, and do not blend */
  GpuMatrix bitmap; /* from R'G'B' to codes */
  float checker[2][GPU_MAX_COMPONENTS];

  const GpuDrawItem *items;
  const GpuDrawTile *tiles;
  const u16 *indices;
  GpuFloat4 *means; /* for the mosaics, which are the first items */
  const u8 *images[GPU_DRAW_MAX_IMAGES];
} GpuDrawArgs;

GPU_FUNCTION int
gpu_box_holds (GpuBox box, int x, int y)
{
  return (x >= box.left) & (x < box.right) & (y >= box.top) & (y < box.bottom);
}

GPU_FUNCTION float
gpu_read_code (GpuSource frame, int c, int x, int y)
{
  return gpu_load_sample (frame, c, gpu_find_texel (frame, c, x, y)) -
      gpu_bits_to_float (frame.channels[c].exponent);
}

GPU_FUNCTION void
gpu_write_code (const GpuDrawArgs *args, GpuSource frame, int c, int x, int y, float value)
{
  const GpuChannel *channel = &frame.channels[c];
  const u32 code = gpu_float_to_bits (gpu_clamp_float (value, 0, args->most[c]) + GPU_ROUNDER);
  const u32 bits = code << args->shifts[c] & channel->mask;
  u8 *at = (u8 *) gpu_find_texel (frame, c, x, y);

  if (frame.kind == GPU_SOURCE_BYTES) {
    *at = (u8) code;
    return;
  }

  /* Components that share a byte belong to one pixel, and so to one thread. */
  u8 *low = at + (channel->selector & 7), *high = at + (channel->selector >> 4 & 7);
  *low = (u8) ((args->shares_bytes ? *low & ~channel->mask : 0) | bits);
  if (channel->mask > 0xff)
    *high = (u8) ((args->shares_bytes ? *high & ~channel->mask >> 8 : 0) | bits >> 8);
}

/* A block takes the mean of cell @cell of mosaic @index. */
GPU_FUNCTION void
gpu_measure_cell (const GpuDrawArgs *args, GpuSource frame, int cell, int index, GpuFloat4 *shared)
{
  const GpuDrawItem *item = &args->items[index];
  const int column = cell % GPU_MOSAIC_SIDE, row = cell / GPU_MOSAIC_SIDE;
  const int width = item->box.right - item->box.left, height = item->box.bottom - item->box.top;

  if (column >= item->n_columns || row >= item->n_rows)
    return;

  const int left = (column * width + item->n_columns - 1) / item->n_columns;
  const int top = (row * height + item->n_rows - 1) / item->n_rows;
  const int w = ((column + 1) * width + item->n_columns - 1) / item->n_columns - left;
  const int h = ((row + 1) * height + item->n_rows - 1) / item->n_rows - top;
  const int step = (gpu_max (w, h) - 1) / GPU_MOSAIC_SAMPLES | 1;
  const int across = (w + step - 1) / step, count = across * ((h + step - 1) / step);

  GPU_FOR_EACH_THREAD (thread)
  {
    GpuFloat4 sum = { { 0 } };

    for (int i = thread; i < count; i += GPU_THREADS) {
      const int x = item->box.left + left + i % across * step;
      const int y = item->box.top + top + i / across * step;

      GPU_UNROLL
      for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
        const int is_chroma = GPU_CHROMA >> c & 1;

        if (frame.planes[c].row_size)
          sum.v[c] +=
              gpu_read_code (frame, c, x >> is_chroma * args->sub_x, y >> is_chroma * args->sub_y);
      }
    }
    shared[thread] = sum;
  }
  GPU_BARRIER ();

  GPU_FOR_ALL (c, GPU_MAX_COMPONENTS) {
    float sum = 0;

    for (int thread = 0; thread < GPU_THREADS; thread++)
      sum += shared[thread].v[c];
    args->means[index * GPU_MOSAIC_SIDE * GPU_MOSAIC_SIDE + cell].v[c] = sum / (float) count;
  }
}

GPU_FUNCTION GpuFloat4
gpu_paint_mosaic (const GpuDrawItem *item, const GpuFloat4 *means, int x, int y)
{
  const int sizes[] = { item->box.right - item->box.left, item->box.bottom - item->box.top };
  const int at[] = { x - item->box.left, y - item->box.top };
  const int counts[] = { item->n_columns, item->n_rows };
  GpuFloat4 pixel = { { 0 } };
  float weights[2] = { 0, 0 };
  int cells[2];

  GPU_UNROLL
  for (int k = 0; k < 2; k++) {
    const float exact = gpu_clamp_float (
        ((float) at[k] + 0.5f) * (float) counts[k] / (float) sizes[k] - 0.5f, 0, counts[k] - 1.0f);

    cells[k] = item->paint == GPU_PAINT_BLUR ? (int) exact : at[k] * counts[k] / sizes[k];
    weights[k] = item->paint == GPU_PAINT_BLUR ? exact - (float) cells[k] : 0;
  }

  GPU_NO_UNROLL
  for (int k = 0; k < 4; k++) {
    const float weight =
        (k % 2 ? weights[0] : 1 - weights[0]) * (k / 2 ? weights[1] : 1 - weights[1]);

    GPU_UNROLL
    for (int c = 0; c < GPU_MAX_COMPONENTS && weight > 0; c++)
      pixel.v[c] += weight * means[(cells[1] + k / 2) * GPU_MOSAIC_SIDE + cells[0] + k % 2].v[c];
  }
  return pixel;
}

/* A thread's pixels. */
typedef struct {
  int x[4], y[4];
  int chroma_row;
  int sub_x, sub_y;
} GpuDrawGroup;

GPU_FUNCTION GpuFloat4
gpu_paint_layer (const GpuDrawArgs *args, const GpuDrawItem *item, const GpuDrawGroup *group, int i)
{
  const int x = group->x[i] - item->x, y = group->y[i] - item->y;
  GpuFloat4 pixel = { { 0, 0, 0, 1 } };

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const int is_chroma = GPU_CHROMA >> c & 1, is_subsampled = is_chroma && !item->has_alpha;
    const u8 *row = gpu_advance (args->images[item->image] + item->offsets[c],
        is_subsampled ? group->chroma_row - (item->y >> group->sub_y) : y,
        item->strides[is_chroma]);

    if (c == GPU_ALPHA ? item->has_alpha : args->planes[c].row_size)
      pixel.v[c] = args->layer_units[c] *
          (float) gpu_read_only (
              (const GpuHalfWord *) row + (is_subsampled ? x >> group->sub_x : x))
              .v;
  }
  return pixel;
}

GPU_FUNCTION GpuFloat4
gpu_paint_bitmap (const GpuDrawArgs *args, const GpuDrawItem *item, int x, int y)
{
  const u8 *row = gpu_advance (args->images[item->image], y - item->y, item->strides[0]);
  const u32 word = gpu_read_only ((const GpuWord *) row + (x - item->x)).v;
  const float alpha = (float) (word >> 24), scale = gpu_reciprocal (gpu_max_float (alpha, 1));
  GpuFloat4 pixel = { { 0, 0, 0, alpha * (1 / 255.0f) } };

  GPU_UNROLL
  for (int c = 0; c < 3; c++) {
    const float *m = args->bitmap.colour[c];

    pixel.v[c] = m[3] +
        scale *
            (m[0] * (float) (word >> 16 & 0xff) + m[1] * (float) (word >> 8 & 0xff) +
                m[2] * (float) (word & 0xff));
  }
  return pixel;
}

/* Blends item @index into the group's @pixels, and returns the mask of those that it covers. */
GPU_FUNCTION int
gpu_draw_item (const GpuDrawArgs *args, int index, const GpuDrawGroup *group, GpuFloat4 *pixels)
{
  const GpuDrawItem item = gpu_read_only (args->items + index);
  const int has_alpha = args->planes[GPU_ALPHA].row_size;
  int covered = 0;

  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const int x = group->x[i], y = group->y[i];
    GpuFloat4 paint = { { item.colour[0], item.colour[1], item.colour[2], 1 } };

    if (!gpu_box_holds (item.box, x, y) || gpu_box_holds (item.hole, x, y))
      continue;

    if (item.paint == GPU_PAINT_LAYER) {
      paint = gpu_paint_layer (args, &item, group, i);
    } else if (item.paint == GPU_PAINT_BITMAP) {
      paint = gpu_paint_bitmap (args, &item, x, y);
    } else if (item.paint == GPU_PAINT_CHECKER) {
      GPU_UNROLL
      for (int c = 0; c < 3; c++)
        paint.v[c] = (x ^ y) & 8 ? args->checker[1][c] : args->checker[0][c];
    } else if (item.paint != GPU_PAINT_COLOUR) {
      paint = gpu_paint_mosaic (
          &item, args->means + (i64) index * GPU_MOSAIC_SIDE * GPU_MOSAIC_SIDE, x, y);
      paint.v[GPU_ALPHA] = has_alpha ? paint.v[GPU_ALPHA] / args->most[GPU_ALPHA] : 1;
    }

    const float alpha = paint.v[GPU_ALPHA] * item.colour[GPU_ALPHA], under = pixels[i].v[GPU_ALPHA];
    const float both = alpha + under * (1 - alpha);
    const int replaces = item.op == GPU_OPERATOR_SOURCE;

    if (alpha <= 0 && !replaces)
      continue;

    const float share = replaces ? 1 : alpha * gpu_reciprocal (both);
    GPU_UNROLL
    for (int c = 0; c < 3; c++)
      pixels[i].v[c] = gpu_mix (pixels[i].v[c], paint.v[c], share);
    if (has_alpha)
      pixels[i].v[GPU_ALPHA] = replaces ? alpha
          : item.op == GPU_OPERATOR_ADD ? gpu_saturate (alpha + under)
                                        : both;
    covered |= 1 << i;
  }
  return covered;
}

/* The mask of the pixels that share their chroma with pixel @i, if that is the first of them. */
GPU_FUNCTION int
gpu_get_sharers (const GpuDrawGroup *group, int i)
{
  const int n = 1 << (group->sub_x + group->sub_y);

  return i & (n - 1) ? 0 : ((1 << n) - 1) << i;
}

GPU_FUNCTION void
gpu_read_group (const GpuDrawArgs *args, GpuSource frame, const GpuDrawGroup *group, int inside,
    GpuFloat4 *pixels)
{
  GPU_UNROLL
  for (int n = 0; n < 4 * GPU_MAX_COMPONENTS; n++) {
    const int i = n / 4, c = n % 4, is_chroma = GPU_CHROMA >> c & 1;

    if (is_chroma && i > 0 && !gpu_get_sharers (group, i))
      pixels[i].v[c] = pixels[i - 1].v[c];
    else if (args->is_blank || !(inside >> i & 1) || !frame.planes[c].row_size)
      pixels[i].v[c] = c == GPU_ALPHA;
    else if (is_chroma)
      pixels[i].v[c] = gpu_read_code (frame, c, group->x[i] >> group->sub_x, group->chroma_row);
    else
      pixels[i].v[c] = gpu_read_code (frame, c, group->x[i], group->y[i]) *
          (c == GPU_ALPHA ? gpu_reciprocal (args->most[c]) : 1);
  }
}

GPU_FUNCTION void
gpu_write_group (const GpuDrawArgs *args, GpuSource frame, const GpuDrawGroup *group, int inside,
    int covered, const GpuFloat4 *pixels)
{
  GPU_UNROLL
  for (int i = 0; i < 4; i++) {
    const int sharers = gpu_get_sharers (group, i) & inside;
    float sums[3] = { 0, 0, 0 };

    if (covered >> i & 1)
      gpu_write_code (args, frame, 0, group->x[i], group->y[i], pixels[i].v[0]);
    if (covered >> i & 1 && args->is_blank && args->spare_byte >= 0)
      gpu_advance (frame.planes[0].data, group->y[i],
          frame.planes[0].stride)[4 * group->x[i] + args->spare_byte] = 0xff;
    if (covered >> i & 1 && frame.planes[GPU_ALPHA].row_size)
      gpu_write_code (args, frame, GPU_ALPHA, group->x[i], group->y[i],
          pixels[i].v[GPU_ALPHA] * args->most[GPU_ALPHA]);
    if (!(covered & sharers) || !frame.planes[1].row_size)
      continue;

    /* Pixels count by their alpha, or alike if all are transparent. */
    GPU_UNROLL
    for (int k = i; k < 4; k++) {
      const float weight = sharers >> k & 1 ? gpu_max_float (pixels[k].v[GPU_ALPHA], 0x1p-20f) : 0;

      sums[0] += weight;
      sums[1] += weight * pixels[k].v[1];
      sums[2] += weight * pixels[k].v[2];
    }
    GPU_UNROLL
    for (int c = 1; c < 3; c++)
      gpu_write_code (args, frame, c, group->x[i] >> group->sub_x, group->chroma_row,
          sums[c] * gpu_reciprocal (sums[0]));
  }
}

GPU_FUNCTION void
gpu_draw_tile (const GpuDrawArgs *args, GpuSource frame, int index, int is_420)
{
  const GpuDrawTile tile = gpu_read_only (args->tiles + index);
  const int end = gpu_read_only (args->tiles + index + 1).first;

  GPU_FOR_EACH_THREAD (thread)
  {
    /* The rows of interlaced 4:2:0 that share chroma lie two apart. */
    const int row = is_420 ? thread / 16 : thread / 8, gap = 1 + args->by_field;
    const int top = !is_420 ? row : args->by_field ? 2 * row - row % 2 : 2 * row;
    GpuDrawGroup group;
    GpuFloat4 pixels[4];
    int inside = 0, covered = 0;

    group.sub_x = is_420 ? 1 : args->sub_x;
    group.sub_y = is_420;
    group.chroma_row = gpu_min ((tile.y >> is_420) + row, args->chroma_rows - 1);
    GPU_UNROLL
    for (int i = 0; i < 4; i++) {
      group.x[i] = tile.x + (is_420 ? thread % 16 * 2 + i % 2 : thread % 8 * 4 + i);
      group.y[i] = tile.y + top + (is_420 ? i / 2 * gap : 0);
      inside |= ((group.x[i] < args->width) & (group.y[i] < args->height)) << i;
    }

    gpu_read_group (args, frame, &group, inside, pixels);
    GPU_NO_UNROLL
    for (int k = tile.first; k < end; k++)
      covered |= gpu_draw_item (args, gpu_read_only (args->indices + k), &group, pixels);
    if (covered)
      gpu_write_group (args, frame, &group, inside, covered, pixels);
  }
}

GPU_FUNCTION void
gpu_draw (const GpuDrawArgs *args, int block_x, int block_y, GpuFloat4 *shared, GpuSourceKind kind,
    int is_420, int measures)
{
  const GpuSource frame = { kind, args->channels, args->planes, 0 };

  if (measures)
    gpu_measure_cell (args, frame, block_x, block_y, shared);
  else
    gpu_draw_tile (args, frame, block_x, is_420);
}

#define GPU_DRAW_KERNELS(K) \
  K (any, 6, GPU_SOURCE_ANY, 0, 0) \
  K (any_420, 6, GPU_SOURCE_ANY, 1, 0) \
  K (bytes, 8, GPU_SOURCE_BYTES, 0, 0) \
  K (bytes_420, 8, GPU_SOURCE_BYTES, 1, 0) \
  K (means, 6, GPU_SOURCE_ANY, 0, 1)
