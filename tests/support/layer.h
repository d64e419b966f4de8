/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference is a stack of layers. Each is a picture that is computed from the one below, a
 * pixel at a time and only where somebody looks. */
#pragma once

#include "support/reference.h"

typedef struct Layer Layer;

/* Gives R', G', B' and alpha from 0 to 1. */
typedef void (*Stage) (const Layer *layer, int x, int y, double *rgba);

struct Layer {
  const Reference *reference;
  const GstGpuSettings *settings;
  GstVideoInfo info;
  GstVideoRectangle picture;

  /* The lowest layer is the input, and has none of these. */
  Layer *below;
  Stage stage;
  double (*pixels)[4];
  guint8 *known;
};

/* Component @c at its own sample (@x, @y): from 0 to 1, or for chroma from -0.5 to 0.5. */
double layer_at (const Layer *layer, int c, int x, int y);

/* Turns such components of @info into R'G'B', and back. */
void to_rgb (const GstVideoInfo *info, double *v);
void from_rgb (const GstVideoInfo *info, double *v);

/* ITU-T H.273, section 8.3: code = offset + scale * value. */
void quantisation (const GstVideoInfo *info, int c, double *offset, double *scale);

void unpack_border (const Reference *reference, double *rgba);

/* Gives the R'G'B' of @in where component @c of @out has its sample (@x, @y). Unless the layer is
 * @scaled and turned, its picture has the size of @to. */
void resample (const Layer *in, gboolean scaled, const GstVideoInfo *out, GstVideoRectangle to,
    int c, int x, int y, double *rgba);

void stage_demosaic (const Layer *layer, int x, int y, double *rgba);
void stage_warp (const Layer *layer, int x, int y, double *rgba);
void stage_denoise (const Layer *layer, int x, int y, double *rgba);
void stage_blur (const Layer *layer, int x, int y, double *rgba);
void stage_sharpen (const Layer *layer, int x, int y, double *rgba);

/* The colour and grade stages, which need no neighbours. */
gboolean light_changes (const Layer *layer);
void recolour (const Layer *layer, double *rgba);
