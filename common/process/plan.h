/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a request into a short list of kernel passes. Needs no device. */
#pragma once

#include "device/device.h"
#include "process/geometry.h"
#include "process/settings.h"

/* What may differ from one frame to the next. Has no padding, so memcmp() compares two. */
typedef struct {
  GstGpuSettings settings;
  GstVideoRectangle visible;       /* the part of the input frame to read */
  gint rows[GST_VIDEO_MAX_PLANES]; /* in each input plane */
  gboolean interlaced;
  guint alignment; /* a power of two that divides the address of every input row */
} GstGpuRequest;

/* The memory that passes work on. All but the frames are the engine's to allocate. */
typedef enum {
  GST_GPU_SURFACE_INPUT,
  GST_GPU_SURFACE_OUTPUT,
  GST_GPU_SURFACE_SCRATCH_A, /* these two take turns between passes */
  GST_GPU_SURFACE_SCRATCH_B,
  GST_GPU_SURFACE_TABLES,
  GST_GPU_SURFACE_LUT,
  GST_GPU_SURFACE_REMAP, /* the user's map */
  GST_GPU_SURFACE_MAP,   /* where each warped pixel comes from */
  GST_GPU_N_SURFACES,
} GstGpuSurfaceId;

typedef struct {
  gsize size;       /* 0 if the plan does not use it */
  GBytes *contents; /* to be sent to the device, or NULL */
} GstGpuSurface;

/* A surface seen as rows. The frames have strides of their own. */
typedef struct {
  GstGpuSurfaceId surface;
  gint stride;
} GstGpuView;

typedef struct {
  const GstGpuKernelCode *code;
  guint grid[2];
  gsize shared_size;
  gpointer args; /* begins with a GpuBindings, which the engine fills in */
  gsize args_size;
  GstGpuView src, dst;
  gint field;    /* 0 or 1 to see only those rows of both views; -1 for all */
  gboolean once; /* its result holds for every frame */
} GstGpuPass;

/* Refcounted with g_atomic_rc_box_acquire(). */
typedef struct {
  GstGpuRequest request;
  GArray *passes; /* of GstGpuPass */
  GstGpuSurface surfaces[GST_GPU_N_SURFACES];
  GstGpuGeometry geometry; /* valid for as long as the plan */
} GstGpuPlan;

/* Whether frames of @in can become frames of @out, which have the default layout. */
gboolean gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error);

/* Whether whole frames of @in are frames of @out already, if no setting asks for more. */
gboolean gst_gpu_plan_keeps_format (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out);

/* For such a pair: whether @settings ask for nothing more. */
gboolean gst_gpu_plan_is_idle (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuSettings *settings);

/* @in and @out have passed gst_gpu_plan_check(), and the framing fits what is visible. */
GstGpuPlan *gst_gpu_plan_new (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuRequest *request);
void gst_gpu_plan_unref (GstGpuPlan *plan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuPlan, gst_gpu_plan_unref)
