/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How operations become passes. Private to this folder.
 *
 * fusion.c gathers as many operations as one kernel can do, and decides on intermediate pictures.
 * Then pointwise.c, separable.c or sampled.c writes the jobs for that kernel, and plan.c puts them
 * into launches. */
#pragma once

#include "process/graph/plan.h"
#include "process/graph/taps.h"

/* Operations that one pass does, in the order of these fields. */
typedef struct {
  GstGpuImage source;

  /* Either a kernel that samples the source by itself, */
  const GstGpuOp *sampled;
  GstGpuAffine before_sampled;

  /* or a turn and linear filters. */
  GpuTurn turn;
  GstGpuScaleFilter filter;
  GstGpuGaussian gaussians[2];
  guint n_gaussians;

  GpuColourOps ops;
  GstGpuResource *lut;
  GstGpuAffine matrix; /* to R'G'B' and alpha; in a job, to the target's values */

  gint width, height; /* of the result */
  gboolean interlaced;
  double centre[GPU_MAX_COMPONENTS], radius[GPU_MAX_COMPONENTS]; /* of the matrix's input */
} GstGpuFused;

typedef struct {
  GstGpuPlan *plan;
  GPtrArray *resources;
  guint busy; /* a mask of the scratch pictures that hold something */

  /* For the input that is being planned. */
  guint input;
  const GstGpuGraph *graph;
  GString *stages;      /* the names of those in the next pass */
  const gchar *reason;  /* why that pass ends where it does */
  GstGpuImage previous; /* the copy of what the user's kernel last made */
} GstGpuPlanBuilder;

/* plan.c */

/* The resource with this key. A new one has a size of 0, and the caller fills it in. */
GstGpuResource *gst_gpu_builder_get_resource (
    GstGpuPlanBuilder *builder, gconstpointer key, gsize key_size);

/* The resource that holds @contents. */
GstGpuResource *gst_gpu_builder_upload (GstGpuPlanBuilder *builder, GBytes *contents);

/* Gives @image planes in scratch memory, which is reused once it has been released. */
void gst_gpu_builder_acquire_scratch (GstGpuPlanBuilder *builder, GstGpuImage *image);
void gst_gpu_builder_release_scratch (GstGpuPlanBuilder *builder, const GstGpuImage *image);

/* Adds a pass whose argument is all zeros. */
GstGpuPass *gst_gpu_builder_add_pass (
    GstGpuPlanBuilder *builder, const GstGpuKernelCode *code, gsize args_size);

/* A launch of @code, whose argument is a GpuConversion and then @max_jobs jobs. */
typedef struct {
  const GstGpuKernelCode *code;
  gsize args_size;
  guint max_jobs;
  gboolean takes_any_matrix; /* and not only one that leaves green as it is */
} GstGpuLaunchKind;

/* A pass with room for one more job from @fused to @target. That is the last pass if the job can
 * join it. */
GstGpuPass *gst_gpu_builder_get_pass (GstGpuPlanBuilder *builder, GstGpuLaunchKind kind,
    const GstGpuFused *fused, const GstGpuImage *target);

/* Has @pointer, which lies in the pass's argument, set to @address for each frame. */
void gst_gpu_pass_bind (GstGpuPass *pass, gpointer pointer, GstGpuAddress address);

/* Describes @from as @plane, which lies in the pass's argument. */
void gst_gpu_pass_set_plane (GstGpuPass *pass, GpuPlane *plane, GstGpuImagePlane from);

/* Sets the source of @job. @tops, if not NULL, gives its first row of luma and of chroma. */
void gst_gpu_pass_set_source (
    GstGpuPass *pass, GpuJob *job, const GstGpuImage *image, gint field, const gint *tops);

/* Sets the target of @job, with its left edge in column @left, and counts the job. Its blocks must
 * be set. */
void gst_gpu_pass_add_job (
    GstGpuPass *pass, GpuJob *job, const GstGpuImage *target, gint field, gint left);

/* fusion.c */

/* Adds the passes that make the picture and the borders of @target from @source by the builder's
 * graph. */
void gst_gpu_builder_add_graph (
    GstGpuPlanBuilder *builder, const GstGpuImage *source, const GstGpuImage *target);

gboolean gst_gpu_fused_has_ops (const GstGpuFused *fused);

/* What happens to the source's component @from on its way to the target's @to, along the source's
 * rows or columns. */
GstGpuAxis gst_gpu_fused_get_axis (
    const GstGpuFused *fused, const GstGpuImage *target, gint from, gint to, gboolean is_vertical);

/* The skeletons. Each gets a source with only the components that are needed, and a matrix that
 * leads to the values of @target. */

/* Adds nothing and fails if no pointwise kernel can do it. */
gboolean gst_gpu_builder_add_pointwise (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target);

/* All components of @target have one resolution. */
void gst_gpu_builder_add_separable (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target);
void gst_gpu_builder_add_sampled (
    GstGpuPlanBuilder *builder, const GstGpuFused *fused, const GstGpuImage *target);

/* sampled.c also has these, for users' kernels. */

/* Runs the full form from @source to @target, which are whole frames of one format. */
void gst_gpu_builder_add_user_planes (GstGpuPlanBuilder *builder, const GstGpuCustom *custom,
    const GstGpuImage *source, const GstGpuImage *target);

/* If @custom uses the previous frame, these two keep a copy of @image for it. They go before and
 * after the passes that write that image. */
void gst_gpu_builder_prepare_previous (
    GstGpuPlanBuilder *builder, const GstGpuCustom *custom, const GstGpuImage *image);
void gst_gpu_builder_keep_previous (GstGpuPlanBuilder *builder, const GstGpuImage *image);
