/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sampled skeleton, for kernels that choose their own source pixels. It reads any format but
 * v210 at any position, bilinearly. A thread makes four pixels of a row and finishes them like any
 * other kernel. Each field takes a launch. */
#pragma once

#include "colour.h"

/* Positions are in 65536ths of a pixel of the picture, with the first pixel's centre at 0. */
#define GPU_POSITION_BITS 16
#define GPU_ONE_PIXEL (1 << GPU_POSITION_BITS)

/* A position plus @bias, shifted down by @shift, counts samples. @first and @last are the
 * picture's. */
typedef struct {
  int bias, shift;
  int first, last;
} GpuSiting;

typedef struct {
  GpuSiting x[2], y[2]; /* of the first component and alpha, and of the other two */
  int width, height;    /* of the picture, with both fields */
  GpuMatrix to_rgb;
} GpuSampler;

/* The start of such a kernel's argument. */
typedef struct {
  GpuConversion conversion;
  GpuJob job;
  GpuSampler sampler;
  int field, n_fields;
} GpuSampledArgs;

/* The sources that a kernel may be compiled for. Each kind is a special case of the one before. */
typedef enum {
  GPU_SOURCE_ANY,
  GPU_SOURCE_BYTES,       /* three or four components of 8 bits */
  GPU_SOURCE_SEMI_PLANAR, /* such as NV12, with rows at even addresses */
  GPU_N_SOURCE_KINDS,
} GpuSourceKind;

typedef struct {
  GpuSourceKind kind;
  const GpuChannel *channels;
  const GpuPlane *planes;
  const GpuSampler *sampler;
} GpuSource;

GPU_FUNCTION GpuSource
gpu_get_source (const GpuSampledArgs *args, GpuSourceKind kind)
{
  const GpuSource source = { kind, args->conversion.channels, args->job.in, &args->sampler };

  return source;
}

GPU_FUNCTION void
gpu_finish_quad (const GpuSampledArgs *args, int flags, int x, int y, GpuQuad quad)
{
  gpu_finish (&args->conversion, &args->job, flags, gpu_get_area (&args->job, 1, x, y), &quad);
}

/* A block's share of the target. */
#define GPU_TILE_WIDTH 64
#define GPU_TILE_HEIGHT 16

/* Runs a statement for each quad (@x, @y) of a block's tile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FOR_EACH_QUAD(x, y, job, block_x, block_y) \
  GPU_FOR_ALL (i_, GPU_TILE_WIDTH / 4 * GPU_TILE_HEIGHT) \
    for (int x = GPU_TILE_WIDTH * (block_x) + 4 * (i_ % (GPU_TILE_WIDTH / 4)), \
             y = GPU_TILE_HEIGHT * (block_y) + i_ / (GPU_TILE_WIDTH / 4), \
             once_ = x < (job)->right && y < (job)->bottom; \
         once_; once_ = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A sample at or before a position, and the weight of the next. */
typedef struct {
  int first, has_next;
  float weight;
} GpuNeighbours;

/* A position that @is_inside is at least GPU_INSIDE from the picture's edges. */
#define GPU_INSIDE (8 * GPU_ONE_PIXEL)

GPU_FUNCTION GpuNeighbours
gpu_find_neighbours (const GpuSiting *siting, int position, int is_inside)
{
  const int exact = (position + siting->bias) >> siting->shift, last = siting->last * GPU_ONE_PIXEL;
  const int at = is_inside ? exact : gpu_clamp (exact, siting->first * GPU_ONE_PIXEL, last);
  /* The float 128 has its last bit at 2^-16. */
  const float weight = gpu_bits_to_float (gpu_permute (at, 0x43000000, 0x7610)) - 128;
  const GpuNeighbours found = { at >> GPU_POSITION_BITS, is_inside || at < last, weight };

  return found;
}

GPU_FUNCTION int
gpu_has_channel (GpuSource source, int c)
{
  if (c == GPU_ALPHA)
    return source.kind != GPU_SOURCE_SEMI_PLANAR && source.planes[c].row_size;
  return source.kind != GPU_SOURCE_ANY || source.planes[c].row_size;
}

GPU_FUNCTION int
gpu_get_texel_size (GpuSource source, int c)
{
  return source.kind == GPU_SOURCE_SEMI_PLANAR ? 1 + (c > 0) : source.channels[c].step;
}

GPU_FUNCTION const GpuPlane *
gpu_get_plane (GpuSource source, int c)
{
  return &source.planes[source.kind == GPU_SOURCE_SEMI_PLANAR ? c > 0 : c];
}

GPU_FUNCTION const u8 *
gpu_find_texel (GpuSource source, int c, int x, int y)
{
  const u32 byte = source.kind == GPU_SOURCE_BYTES ? source.channels[c].selector & 7 : 0;
  const GpuPlane *plane = gpu_get_plane (source, c);

  return gpu_advance (
      gpu_advance (plane->data + byte, y, plane->stride), x, gpu_get_texel_size (source, c));
}

/* The sample at @at, plus its channel's centre. */
GPU_FUNCTION float
gpu_load_sample (GpuSource source, int c, const u8 *at)
{
  const GpuChannel *channel = &source.channels[c];

  if (source.kind == GPU_SOURCE_SEMI_PLANAR && c > 0)
    return gpu_bits_to_float (gpu_permute (
        gpu_read_only ((const GpuHalfWord *) at).v, GPU_ROUNDER_BITS, channel->selector));
  if (source.kind != GPU_SOURCE_ANY)
    return gpu_bits_to_float (gpu_read_only (at) | GPU_ROUNDER_BITS);
  if (channel->exponent == 0)
    return gpu_read_only ((const float *) at);

  const u32 low = channel->selector & 7, high = channel->mask > 0xff ? channel->selector >> 4 : low;
  const u32 bits = gpu_read_only (at + low) | gpu_read_only (at + high) << 8;
  return gpu_bits_to_float ((bits & channel->mask) | channel->exponent);
}

GPU_FUNCTION float
gpu_interpolate (GpuSource source, int c, GpuNeighbours x, GpuNeighbours y)
{
  const u8 *at = gpu_find_texel (source, c, x.first, y.first);
  const u32 right = x.has_next ? gpu_get_texel_size (source, c) : 0;
  float rows[2];

  GPU_UNROLL
  for (int j = 0; j < 2; j++) {
    const float left = gpu_load_sample (source, c, at);

    rows[j] = left - source.channels[c].centre +
        x.weight * (gpu_load_sample (source, c, at + right) - left);
    at = gpu_advance (at, y.has_next, gpu_get_plane (source, c)->stride);
  }
  return gpu_mix (rows[0], rows[1], y.weight);
}

/* Centred samples at a position. Beyond the picture its edge goes on, but a position must not be
 * more than a pixel outside. */
GPU_FUNCTION GpuFloat4
gpu_sample (GpuSource source, int x, int y, int is_inside)
{
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const int i = GPU_CHROMA >> c & 1;

    if (gpu_has_channel (source, c))
      pixel.v[c] =
          gpu_interpolate (source, c, gpu_find_neighbours (&source.sampler->x[i], x, is_inside),
              gpu_find_neighbours (&source.sampler->y[i], y, is_inside));
  }
  return pixel;
}

/* The same at the nearest pixel to (@x, @y) of the job's field. Only subsampled chroma then needs
 * more than one sample. */
GPU_FUNCTION GpuFloat4
gpu_read_pixel (GpuSource source, int x, int y, int is_inside)
{
  const GpuSampler *sampler = source.sampler;
  const GpuSiting *rows = &sampler->y[0];
  const int column = is_inside ? x : gpu_clamp (x, 0, sampler->width - 1);
  const int row = rows->first + (is_inside ? y : gpu_clamp (y, 0, rows->last - rows->first));
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    if (!gpu_has_channel (source, c))
      continue;
    if (GPU_CHROMA >> c & 1 && (source.kind == GPU_SOURCE_SEMI_PLANAR || sampler->x[1].shift))
      pixel.v[c] = gpu_interpolate (source, c,
          gpu_find_neighbours (&sampler->x[1], column * GPU_ONE_PIXEL, is_inside),
          gpu_find_neighbours (
              &sampler->y[1], (row * GPU_ONE_PIXEL << rows->shift) - rows->bias, is_inside));
    else
      pixel.v[c] = gpu_load_sample (
                       source, c, gpu_find_texel (source, c, sampler->x[0].first + column, row)) -
          source.channels[c].centre;
  }
  return pixel;
}

GPU_FUNCTION void
gpu_set_pixel (GpuQuad *quad, int i, GpuFloat4 pixel)
{
  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    quad->v[c][i] = pixel.v[c];
}

GPU_FUNCTION GpuFloat4
gpu_get_pixel (GpuQuad quad, int i)
{
  const GpuFloat4 pixel = { { quad.v[0][i], quad.v[1][i], quad.v[2][i], quad.v[3][i] } };

  return pixel;
}

/* A kernel that reads each pixel many times first decodes its tile into shared memory, with a
 * margin of four columns and of the rows that it asks for. */
#define GPU_MARGIN 4
#define GPU_STAGED_WIDTH (GPU_TILE_WIDTH + 2 * GPU_MARGIN)
#define GPU_STAGED_PITCH GPU_SKEWED (GPU_STAGED_WIDTH)
#define GPU_STAGED_SIZE(margin) \
  (sizeof (GpuFloat4) * GPU_STAGED_PITCH * (GPU_TILE_HEIGHT + 2 * (margin)))

GPU_FUNCTION void
gpu_stage_pixels (GpuSource source, int left, int top, int n_rows, int is_inside, GpuFloat4 *shared)
{
  GPU_FOR_ALL (n, GPU_STAGED_WIDTH / 4 * n_rows) {
    const int x = n % (GPU_STAGED_WIDTH / 4) * 4, y = n / (GPU_STAGED_WIDTH / 4);
    GpuQuad quad;

    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_set_pixel (&quad, i, gpu_read_pixel (source, left + x + i, top + y, is_inside));
    quad = gpu_transform (&source.sampler->to_rgb, quad);
    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      shared[y * GPU_STAGED_PITCH + GPU_SKEWED (x) + i] = gpu_get_pixel (quad, i);
  }
}

/* Fills @shared with R'G'B' and alpha. */
GPU_FUNCTION void
gpu_stage_tile (GpuSource source, int margin, int block_x, int block_y, GpuFloat4 *shared)
{
  const GpuSampler *sampler = source.sampler;
  const int left = block_x * GPU_TILE_WIDTH - GPU_MARGIN, top = block_y * GPU_TILE_HEIGHT - margin;
  const int n_rows = GPU_TILE_HEIGHT + 2 * margin;
  const int depth = gpu_min (gpu_min (left, sampler->width - left - GPU_STAGED_WIDTH),
      gpu_min (top, sampler->y[0].last - sampler->y[0].first - top - n_rows));

  if (source.kind != GPU_SOURCE_ANY && depth >= GPU_INSIDE / GPU_ONE_PIXEL)
    gpu_stage_pixels (source, left, top, n_rows, 1, shared);
  else
    gpu_stage_pixels (source, left, top, n_rows, 0, shared);
  GPU_BARRIER ();
}
