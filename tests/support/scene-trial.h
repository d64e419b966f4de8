/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Scenes of the picture engine against a reference, with random data and guard bytes. */
#pragma once

#include "support/trial.h"

typedef struct {
  const gchar *format;
  int width, height;
  GstVideoRectangle region;
  GpuOperator op;
  double alpha;
  const gchar *fields; /* more caps */
} Tile;

typedef struct {
  const gchar *format;
  int width, height;
  const gchar *fields;
  int skew;
  const gchar *kernels, *among_kernels; /* as in a Case, for the whole scene */
} Canvas;

/* Runs the scene with none of the @tiles, and then with one more each time. Each result must be the
 * one before with that tile on top. */
void check_tiles (Canvas canvas, GstGpuBackground background, const Tile *tiles, guint n_tiles);

/* Draws on noise. No two mosaics may overlap. */
void check_primitives (Canvas canvas, const GstGpuPrimitive *primitives, guint n_primitives);
