/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpuprocess should compute, one sample at a time, in double precision. It follows
 * docs/process.md and shares no pixel arithmetic with the plugin. */
#pragma once

#include "process/settings.h"
#include "support/picture.h"

typedef struct {
  const Picture *in;
  const GstVideoInfo *out;
  GstVideoRectangle from; /* of the input; all of it if empty */
  GstVideoRectangle to;   /* of the output; all of it if empty */
  const char *method;     /* as the property names it; bilinear if NULL */
  GstVideoOrientationMethod direction;
  gboolean aliased;
  gboolean interlaced;
  guint32 border; /* ARGB */

  const char *bayer;            /* the format of a mosaic, which @in holds as grey */
  guint peak;                   /* of PQ input, in cd/m2; 1000 if 0 */
  const GstGpuSettings *stages; /* for all that the fields above do not say, or NULL */
} Reference;

/* Settings for @stages that differ from the defaults as given. */
#define STAGES(...) \
  (&(const GstGpuSettings){ .white_balance = { 1, 1, 1 }, \
      .contrast = 1, \
      .saturation = 1, \
      .tone_mapping = GST_GPU_TONE_MAPPING_BT2390, \
      __VA_ARGS__ })

/* The settings that ask the engine for the same, apart from @from. They hold no references. */
GstGpuSettings reference_get_settings (const Reference *reference);

/* The code of output component @c at its sample (@x, @y), clipped but not rounded. */
double reference_at (const Reference *reference, int c, int x, int y);

typedef struct {
  double largest; /* absolute */
  double mean;    /* signed */
  int c, x, y;    /* where the largest is */
} Difference;

/* Compares every @step-th sample of @actual with the reference. */
Difference reference_compare (const Reference *reference, const Picture *actual, gsize step);

/* Rounding, and a little for float arithmetic. */
#define REFERENCE_TOLERANCE 0.56
