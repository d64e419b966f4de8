/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The argument of kernels/custom.h, apart because that needs a function from the user. */
#pragma once

#include "read.h"
#include "sink.h"

/* Subsampled chroma takes in one more pixel on each side of the tile. */
#define GPU_CUSTOM_PITCH (GPU_TILE_WIDTH + 2)
#define GPU_CUSTOM_ROWS (GPU_TILE_HEIGHT + 2)

typedef struct {
  GpuPlanes planes;
  int width, height;
  GpuReader reader;
  GpuMatrix to_rgb;
} GpuPicture;

typedef struct {
  GpuBindings bound;
  GpuPicture input, previous; /* the second has the output's size */
  int has_previous;
  float across[4], down[4]; /* a chroma sample's weights, from the pixel before its first on */
  GpuSink sink;
  unsigned long long number;
  double time;
  double params[128];
} GpuCustomArgs;
