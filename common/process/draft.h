/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan in the making. The stages say what is to happen, in terms that can be fused; the passes
 * then say which kernels do it. Private to this folder. */
#pragma once

#include "process/format.h"
#include "process/plan.h"
#include "process/taps.h"

typedef struct {
  const GstGpuFrameInfo *info;
  const GstGpuFormat *format;
  GstVideoRectangle picture;
} GstGpuSide;

typedef struct {
  const GstGpuRequest *request;
  GstGpuSide in, out;

  /* From the orient stage. */
  GpuTurn turn;

  /* From the scale stage. */
  GstGpuFilter filter;

  /* From the colour stage: centred input samples and 1, to output codes. */
  double matrix[GPU_MAX_COMPONENTS][GPU_MAX_COMPONENTS + 1];
  double border[GPU_MAX_COMPONENTS];
} GstGpuDraft;

/* The stages. */
void gst_gpu_stage_crop (GstGpuDraft *draft);
void gst_gpu_stage_orient (GstGpuDraft *draft);
void gst_gpu_stage_scale (GstGpuDraft *draft);
void gst_gpu_stage_colour (GstGpuDraft *draft);

gboolean gst_gpu_colour_check (const GstVideoInfo *in, const GstVideoInfo *out, GError **error);

/* Whether the two give the same meaning to the same codes. */
gboolean gst_gpu_colour_is_same (const GstVideoInfo *a, const GstVideoInfo *b);

/* Adds a specialised pass, if there is one that does all of @draft. */
gboolean gst_gpu_plan_add_direct (GstGpuPlan *plan, const GstGpuDraft *draft);

/* Adds the general pass, for one field or (with -1) the whole frame. */
void gst_gpu_plan_add_resample (GstGpuPlan *plan, const GstGpuDraft *draft, gint field);

/* Whether chroma samples lie on luma samples, rather than midway between them. */
gboolean gst_gpu_is_cosited (const GstVideoInfo *info, gboolean vertically);
