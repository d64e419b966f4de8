/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the stages ask to be done to one input, as a list of typed operations. Each operation works
 * on R'G'B' and alpha from 0 to 1, at full resolution and without clipping. The plan builder then
 * finds the least work that gives the same result. */
#pragma once

#include "kernels/sampled.h"
#include "process/formats/encoding.h"
#include "process/geometry.h"
#include "process/settings.h"

typedef enum {
  GST_GPU_OP_CROP,
  GST_GPU_OP_TURN,
  GST_GPU_OP_SCALE,
  GST_GPU_OP_GAUSSIAN,
  GST_GPU_OP_MATRIX,
  GST_GPU_OP_LIGHT,
  GST_GPU_OP_LUT,
  GST_GPU_OP_WARP,
  GST_GPU_OP_SAMPLED,     /* a stage's own kernel, on the skeleton of kernels/sampled.h */
  GST_GPU_OP_USER_PIXELS, /* the simple form of a user's kernel */
  GST_GPU_OP_USER_PLANES, /* the full form, which comes last and works on the output's format */
} GstGpuOpKind;

typedef struct {
  GstGpuScaleMethod method;
  gboolean antialias;
} GstGpuScaleFilter;

/* Gives @original times the picture, plus the rest of one times its blur. */
typedef struct {
  double sigma, original;
} GstGpuGaussian;

#define GST_GPU_MAX_PARAMS 64

typedef struct {
  /* By the kind of source, and by whether colour operations follow. Where one is NULL, that for the
   * kind before it serves. */
  const GstGpuKernelCode *kernels[GPU_N_SOURCE_KINDS][2];
  gint tile[2];    /* a block's width and height; those of the skeleton if 0 */
  gint extra_rows; /* that the grid needs beyond the picture's */
  gsize shared_size;
  gboolean ignores_fields;
  gboolean reads_alpha; /* to make colours */
  double radius;        /* how far results can be from 0.5; 0 if they lie between the inputs */
  double gain;          /* how much an error in the input can grow */

  /* The part of the kernel's argument that follows its GpuSampledArgs. */
  guint8 params[GST_GPU_MAX_PARAMS];
  gsize params_size;
} GstGpuSampledOp;

typedef struct {
  GstGpuOpKind kind;
  const gchar *stage;
  gint width, height; /* of the picture afterwards */
  union {
    GstVideoRectangle crop;
    GpuTurn turn;
    GstGpuScaleFilter filter;
    GstGpuGaussian gaussian;
    GstGpuAffine matrix;
    GpuLight light;
    const GstGpuLut *lut;
    GstGpuWarp warp;
    GstGpuSampledOp sampled;
    const GstGpuCustom *custom;
  };
} GstGpuOp;

#define GST_GPU_MAX_OPS 24

typedef struct {
  const GstGpuSettings *settings;
  const GstGpuFrameInfo *in, *out;
  gboolean interlaced;

  /* The stages keep these up to date. */
  gint width, height;
  GstGpuGeometry geometry;
  gboolean dithers;

  GstGpuOp ops[GST_GPU_MAX_OPS];
  guint n_ops;
  const gchar *stage; /* the one that is emitting */
} GstGpuGraph;

/* Runs the stages on the part @visible of the input, which goes to @region of the output. The
 * graph's first four fields must be set, and the framing must fit what is visible. */
void gst_gpu_graph_build (GstGpuGraph *graph, GstVideoRectangle visible, GstVideoRectangle region);

/* For stages. Adds an operation that leaves a picture of the graph's present size. */
GstGpuOp *gst_gpu_graph_add (GstGpuGraph *graph, GstGpuOpKind kind);

/* @args begins with a GpuSampledArgs, which the builder fills in. */
void gst_gpu_graph_add_sampled (
    GstGpuGraph *graph, const GstGpuSampledOp *op, gconstpointer args, gsize args_size);

/* Whether frames of @in can become frames of @out. */
gboolean gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error);

/* Whether whole frames of @in are frames of @out already, if no setting asks for more. */
gboolean gst_gpu_plan_keeps_format (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out);

/* For such a pair: whether @settings ask for nothing more. */
gboolean gst_gpu_plan_is_idle (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuSettings *settings);
