/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns a request into a short list of kernel passes. Needs no device. */
#pragma once

#include "device/queue.h"
#include "process/formats/format.h"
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
  GST_GPU_SURFACE_STAGED,    /* a frame in the output's format, for the full form of a kernel */
  GST_GPU_SURFACE_SCRATCH_A, /* these two take turns between passes */
  GST_GPU_SURFACE_SCRATCH_B,
  GST_GPU_SURFACE_TABLES,
  GST_GPU_SURFACE_LUT,
  GST_GPU_SURFACE_REMAP,    /* the user's map */
  GST_GPU_SURFACE_MAP,      /* where each warped pixel comes from */
  GST_GPU_SURFACE_PREVIOUS, /* a copy of what the user's kernel last wrote */
  GST_GPU_SURFACE_ARRAYS,   /* the first of its arrays */
  GST_GPU_N_SURFACES = GST_GPU_SURFACE_ARRAYS + GST_GPU_MAX_ARRAYS,
} GstGpuSurfaceId;

typedef struct {
  gsize size;       /* 0 if the plan does not use it */
  GBytes *contents; /* to be sent to the device, or NULL */
} GstGpuSurface;

/* A surface seen as planes. The two frames have layouts of their own. */
typedef struct {
  GstGpuSurfaceId surface;
  gint strides[GPU_MAX_PLANES];
  gsize offsets[GPU_MAX_PLANES];
} GstGpuView;

/* What the user's kernel gets that is known only when it runs. */
typedef struct {
  GpuPlanes previous; /* laid out as the pass's dst; no data if there is none */
  guint64 number;
  double time;
  const guint8 *params;
} GstGpuMoment;

typedef struct {
  const GstGpuKernelCode *code; /* NULL for the user's kernel */
  guint grid[2];
  gsize shared_size;
  gpointer args; /* but for the user's kernel, begins with a GpuBindings that the engine fills in */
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
  const GstGpuFormat *previous_format;
  GstGpuGeometry geometry; /* valid for as long as the plan */
} GstGpuPlan;

/* Whether frames of @in can become frames of @out, which have the default layout. */
gboolean gst_gpu_plan_check (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, GError **error);

/* Whether whole frames of @in are frames of @out already, if no setting asks for more. */
gboolean gst_gpu_plan_keeps_format (const GstGpuFrameInfo *in, const GstGpuFrameInfo *out);

/* For such a pair: whether @settings ask for nothing more, the user's kernel apart. */
gboolean gst_gpu_plan_is_idle (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuSettings *settings);

/* @in and @out have passed gst_gpu_plan_check(), and the framing fits what is visible. */
GstGpuPlan *gst_gpu_plan_new (
    const GstGpuFrameInfo *in, const GstGpuFrameInfo *out, const GstGpuRequest *request);
void gst_gpu_plan_unref (GstGpuPlan *plan);

/* Completes the arguments of a @pass that runs the kernel of @custom. */
void gst_gpu_custom_bind (const GstGpuCustom *custom, const GstGpuPass *pass,
    const GpuBindings *bound, const GstGpuMoment *moment);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuPlan, gst_gpu_plan_unref)
