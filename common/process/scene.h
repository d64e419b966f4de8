/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the engine is asked to put into one output frame. */
#pragma once

#include "kernels/draw.h"
#include "memory/frame.h"
#include "process/settings.h"

/* How an input covers what lies under it. All zeros stand for replacing that. */
typedef struct {
  GpuOperator op;
  float transparency;
} GstGpuBlend;

typedef struct {
  const GstGpuFrameInfo *info; /* has passed gst_gpu_plan_check() */
  const GstGpuSettings *settings;
  const GstGpuFrame *frame; /* NULL for a row of a batch that is all border */
  GstVideoRectangle region; /* of the output; all of it if empty */
  GstGpuBlend blend;        /* only for a scene with a background */
} GstGpuInput;

/* After the first, these are in the order of GStreamer's compositor. */
typedef enum {
  GST_GPU_BACKGROUND_NONE,
  GST_GPU_BACKGROUND_CHECKER,
  GST_GPU_BACKGROUND_BLACK,
  GST_GPU_BACKGROUND_WHITE,
  GST_GPU_BACKGROUND_TRANSPARENT,
} GstGpuBackground;

/* Something to draw. It may lie partly or wholly outside the frame. */
typedef struct {
  GpuPaint paint; /* neither a layer nor the checker */
  GstVideoRectangle rectangle;
  gint line_width; /* of an outline inside the rectangle; 0 fills it */
  guint32 colour;  /* 0xAARRGGBB; the other paints take only its alpha */
  gboolean hides;  /* it replaces every sample that it touches, chroma included */
  GBytes *bitmap;  /* as large as the rectangle; it stays on the device while it is in use */
} GstGpuPrimitive;

/* Without a background, the regions of the inputs tile the output, with their edges between its
 * chroma samples. With one they lie anywhere, each over those before it, and a chroma sample
 * belongs to the last opaque input that touches it.
 *
 * A scene with no inputs and no background draws its primitives on what the frame holds. Mosaics
 * must come first among them.
 *
 * In a batch each input has a whole picture to itself. The output frame describes the first. */
typedef struct {
  const GstGpuInput *inputs;
  guint n_inputs;
  GstGpuBackground background;
  const GstGpuPrimitive *primitives;
  guint n_primitives;
  guint batch_stride; /* the bytes from one picture of a batch to the next, or 0 */
} GstGpuScene;
