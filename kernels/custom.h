/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What surrounds the simple form of a user's kernel: reading any format, and writing any. */
#pragma once

#include "custom-args.h"

/* The user's function. */
GPU_FUNCTION GpuFloat4 gpu_custom_pixel (const GpuCustomArgs *args, int x, int y);

GPU_FUNCTION GpuFloat4
gpu_picture_at (const GpuPicture *picture, int x, int y)
{
  return gpu_transform (&picture->to_rgb,
      gpu_read_pixel (&picture->planes, &picture->reader, gpu_clamp (x, 0, picture->width - 1),
          gpu_clamp (y, 0, picture->height - 1)));
}

GPU_FUNCTION GpuFloat4
gpu_picture_sample (const GpuPicture *picture, float x, float y)
{
  const float across = gpu_clamp_float (x, 0, (float) (picture->width - 1)) * GPU_ONE_PIXEL;
  const float down = gpu_clamp_float (y, 0, (float) (picture->height - 1)) * GPU_ONE_PIXEL;

  return gpu_transform (
      &picture->to_rgb, gpu_read (&picture->planes, &picture->reader, 0, (int) across, (int) down));
}

/* Makes chroma sample (@x, @y) from the pixels around it, which start at @pixels. */
GPU_FUNCTION void
gpu_custom_chroma (const GpuCustomArgs *args, int x, int y, const GpuFloat4 *pixels)
{
  const int left = 2 * x - 1, top = (y << args->sink.outputs[1].sub_y) - 1;
  GpuFloat4 sum = { { 0, 0, 0, 0 } }, mean = sum;
  float total = 0;

  for (int j = 0; j < 4; j++) {
    for (int i = 0; i < 4; i++) {
      const float weight = args->across[i] * args->down[j];

      if (weight > 0 && (u32) (left + i) < (u32) args->previous.width &&
          (u32) (top + j) < (u32) args->previous.height) {
        gpu_accumulate (&sum, weight, pixels[j * GPU_CUSTOM_PITCH + i]);
        total += weight;
      }
    }
  }
  gpu_accumulate (&mean, 1 / total, sum);
  gpu_store (&args->bound, &args->sink, 0x6, x, y, mean, 1);
}

GPU_FUNCTION void
gpu_custom (const GpuCustomArgs *args, int block_x, int block_y, GpuFloat4 *shared)
{
  const int width = args->previous.width, height = args->previous.height;
  const int left = block_x * GPU_TILE_WIDTH, top = block_y * GPU_TILE_HEIGHT;
  const int sub_x = args->sink.outputs[1].sub_x, sub_y = args->sink.outputs[1].sub_y;
  const int pitch = GPU_TILE_WIDTH + 2 * sub_x;

  GPU_NO_UNROLL
  GPU_FOR_ALL (i, pitch * (GPU_TILE_HEIGHT + 2 * sub_y)) {
    const int row = sub_x ? i / GPU_CUSTOM_PITCH : i / GPU_TILE_WIDTH;
    const int dx = i - row * pitch - sub_x, dy = row - sub_y;

    if ((u32) (left + dx) >= (u32) width || (u32) (top + dy) >= (u32) height)
      continue;

    const GpuFloat4 p = gpu_custom_pixel (args, left + dx, top + dy);
    if (sub_x)
      shared[(dy + 1) * GPU_CUSTOM_PITCH + dx + 1] = p;
    if ((u32) dx < GPU_TILE_WIDTH && (u32) dy < GPU_TILE_HEIGHT)
      gpu_store (&args->bound, &args->sink, sub_x ? 0x9 : 0xf, left + dx, top + dy, p, 1);
  }
  if (!sub_x)
    return;

  GPU_BARRIER ();
  GPU_FOR_ALL (i, GPU_TILE_WIDTH / 2 * (GPU_TILE_HEIGHT >> sub_y)) {
    const int dx = i % (GPU_TILE_WIDTH / 2) * 2, dy = i / (GPU_TILE_WIDTH / 2) << sub_y;

    if (left + dx < width && top + dy < height)
      gpu_custom_chroma (
          args, (left + dx) / 2, (top + dy) >> sub_y, shared + (dy * GPU_CUSTOM_PITCH + dx));
  }
}
