/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a request into a short list of kernel passes. Needs no device. */
#pragma once

#include "device/device.h"
#include "kernels/args.h"
#include "memory/layout.h"
#include "process/crop.h"
#include "process/geometry.h"

typedef enum {
  GST_GPU_SCALE_NEAREST,
  GST_GPU_SCALE_BILINEAR,
  GST_GPU_SCALE_BICUBIC,
  GST_GPU_SCALE_LANCZOS,
  GST_GPU_SCALE_AREA,
} GstGpuScaleMethod;

/* The properties of gpuprocess. */
typedef struct {
  /* These come first. They can change the size, so they take effect only with new caps. */
  GstGpuMargins crop;
  GstVideoOrientationMethod direction;

  GstGpuScaleMethod scale_method;
  gboolean antialias;
  gboolean add_borders;
  guint32 border_color; /* ARGB */
} GstGpuSettings;

#define GST_GPU_SETTINGS_DEFAULT \
  { \
    .scale_method = GST_GPU_SCALE_BILINEAR, .antialias = TRUE, .add_borders = TRUE, \
    .border_color = 0xff000000 \
  }

/* What may differ from one frame to the next. Has no padding, so memcmp() compares two. */
typedef struct {
  GstGpuSettings settings;
  GstVideoRectangle visible;       /* the part of the input frame to read */
  gint rows[GST_VIDEO_MAX_PLANES]; /* in each input plane */
  gboolean interlaced;
  guint alignment; /* a power of two that divides the address of every input row */
} GstGpuRequest;

typedef struct {
  const GstGpuKernelCode *code;
  guint grid[2];
  gsize shared_size;
  gint field; /* 0 or 1 to see only those rows of both frames; -1 for all */
  gsize args_size;
  union {
    GpuBindings bound;
    GpuResampleArgs resample;
    GpuDirectArgs direct;
  } args;
} GstGpuPass;

typedef struct {
  GArray *passes; /* of GstGpuPass */
  GArray *tables; /* of 32-bit words, which the passes expect on the device */
  GstGpuGeometry geometry;
} GstGpuPlan;

/* Whether frames of @in can become frames of @out, which have the default layout. */
gboolean gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error);

/* Whether whole frames of @in are frames of @out already. */
gboolean gst_gpu_plan_is_identity (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out);

/* @in and @out have passed gst_gpu_plan_check(), and the crop fits what is visible. */
GstGpuPlan *gst_gpu_plan_new (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuRequest *request);
void gst_gpu_plan_free (GstGpuPlan *plan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuPlan, gst_gpu_plan_free)
