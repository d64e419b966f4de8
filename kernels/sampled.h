/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The sampled skeleton, for kernels that choose their own source pixels. It reads any format but
 * v210 at any position, bilinearly. A thread makes four pixels of a row and finishes them like any
 * other kernel. Each field is a job. */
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

typedef struct {
  GpuJob job;
  GpuSampler sampler;
  int field, n_fields;
} GpuSampledJob;

/* The start of such a kernel's argument. */
typedef struct {
  GpuColourOps ops;
  GpuSampledJob jobs[2];
} GpuSampledArgs;

/* A block's share of the target. */
#define GPU_TILE_WIDTH 64
#define GPU_TILE_HEIGHT 16

/* Runs a statement for each quad (@x, @y) of a block's tile. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GPU_FOR_EACH_QUAD(x, y, target, block_x, block_y) \
  GPU_FOR_ALL (i_, GPU_TILE_WIDTH / 4 * GPU_TILE_HEIGHT) \
    for (int x = GPU_TILE_WIDTH * (block_x) + 4 * (i_ % (GPU_TILE_WIDTH / 4)), \
             y = GPU_TILE_HEIGHT * (block_y) + i_ / (GPU_TILE_WIDTH / 4), \
             once_ = x < (target)->right && y < (target)->bottom; \
         once_; once_ = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A sample at or before a position, and the weight of the next. */
typedef struct {
  int first, has_next;
  float weight;
} GpuNeighbours;

GPU_FUNCTION GpuNeighbours
gpu_find_neighbours (const GpuSiting *siting, int position)
{
  const int at = gpu_clamp ((position + siting->bias) >> siting->shift,
      siting->first * GPU_ONE_PIXEL, siting->last * GPU_ONE_PIXEL);
  /* The float 128 has its last bit at 2^-16. */
  const float weight = gpu_bits_to_float (gpu_permute (at, 0x43000000, 0x7610)) - 128;
  const GpuNeighbours found = { at >> GPU_POSITION_BITS, at < siting->last * GPU_ONE_PIXEL, weight };

  return found;
}

/* The sample in the texel at @at, plus the channel's centre. */
GPU_FUNCTION float
gpu_load_sample (const GpuChannel *channel, int is_bytes, const u8 *at)
{
  if (is_bytes)
    return gpu_bits_to_float (gpu_read_only (at) | GPU_ROUNDER_BITS);
  if (channel->exponent == 0)
    return gpu_read_only ((const float *) at);

  const u32 low = channel->selector & 7, high = channel->mask > 0xff ? channel->selector >> 4 : low;
  const u32 bits = gpu_read_only (at + low) | gpu_read_only (at + high) << 8;
  return gpu_bits_to_float ((bits & channel->mask) | channel->exponent);
}

GPU_FUNCTION const u8 *
gpu_find_texel (const GpuChannel *channel, int is_bytes, int x, int y)
{
  return gpu_channel_row (channel, y) +
      (u32) (x * channel->step + (is_bytes ? (int) channel->selector & 7 : 0));
}

GPU_FUNCTION float
gpu_interpolate (const GpuChannel *channel, int is_bytes, GpuNeighbours x, GpuNeighbours y)
{
  const u8 *at = gpu_find_texel (channel, is_bytes, x.first, y.first);
  const u32 right = x.has_next ? channel->step : 0;
  float rows[2];

  GPU_UNROLL
  for (int j = 0; j < 2; j++) {
    const float left = gpu_load_sample (channel, is_bytes, at);

    rows[j] = left - channel->centre +
        x.weight * (gpu_load_sample (channel, is_bytes, at + right) - left);
    at += y.has_next ? channel->stride : 0;
  }
  return gpu_mix (rows[0], rows[1], y.weight);
}

/* Whether to read component @c. A source that @is_bytes has three or four components of 8 bits. */
GPU_FUNCTION int
gpu_has_channel (const GpuChannel *channels, int is_bytes, int c)
{
  return (is_bytes && c != GPU_ALPHA) || channels[c].data;
}

/* Centred samples at a position. Beyond the picture its edge goes on, but a position must not be
 * more than a pixel outside. */
GPU_FUNCTION GpuFloat4
gpu_sample (const GpuChannel *channels, const GpuSampler *sampler, int is_bytes, int x, int y)
{
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const int i = GPU_CHROMA >> c & 1;

    if (gpu_has_channel (channels, is_bytes, c))
      pixel.v[c] = gpu_interpolate (&channels[c], is_bytes, gpu_find_neighbours (&sampler->x[i], x),
          gpu_find_neighbours (&sampler->y[i], y));
  }
  return pixel;
}

/* The same at the nearest pixel to (@x, @y) of the job's field. Only subsampled chroma then needs
 * more than one sample. */
GPU_FUNCTION GpuFloat4
gpu_read_pixel (const GpuChannel *channels, const GpuSampler *sampler, int is_bytes, int x, int y)
{
  const int column = gpu_clamp (x, 0, sampler->width - 1);
  const int row = sampler->y[0].first + gpu_clamp (y, 0, sampler->y[0].last - sampler->y[0].first);
  GpuFloat4 pixel = { { 0, 0, 0, 0 } };

  GPU_UNROLL
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuChannel *channel = &channels[c];

    if (!gpu_has_channel (channels, is_bytes, c))
      continue;
    if (GPU_CHROMA >> c & 1 && sampler->x[1].shift)
      pixel.v[c] = gpu_interpolate (channel, is_bytes,
          gpu_find_neighbours (&sampler->x[1], column * GPU_ONE_PIXEL),
          gpu_find_neighbours (&sampler->y[1],
              (row * GPU_ONE_PIXEL << sampler->y[0].shift) - sampler->y[0].bias));
    else
      pixel.v[c] = gpu_load_sample (channel, is_bytes,
                       gpu_find_texel (channel, is_bytes, sampler->x[0].first + column, row)) -
          channel->centre;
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

/* Fills @shared with R'G'B' and alpha. */
GPU_FUNCTION void
gpu_stage_tile (
    const GpuSampledJob *job, int is_bytes, int margin, int block_x, int block_y, GpuFloat4 *shared)
{
  GPU_FOR_ALL (n, GPU_STAGED_WIDTH / 4 * (GPU_TILE_HEIGHT + 2 * margin)) {
    const int x = n % (GPU_STAGED_WIDTH / 4) * 4, y = n / (GPU_STAGED_WIDTH / 4);
    GpuQuad quad;

    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      gpu_set_pixel (&quad, i,
          gpu_read_pixel (job->job.channels, &job->sampler, is_bytes,
              block_x * GPU_TILE_WIDTH - GPU_MARGIN + x + i,
              block_y * GPU_TILE_HEIGHT - margin + y));
    quad = gpu_transform (&job->sampler.to_rgb, quad);
    GPU_UNROLL
    for (int i = 0; i < 4; i++)
      shared[y * GPU_STAGED_PITCH + GPU_SKEWED (x) + i] = gpu_get_pixel (quad, i);
  }
  GPU_BARRIER ();
}
