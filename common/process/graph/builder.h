/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How operations become passes. Private to this folder.
 *
 * fusion.c gathers as many operations as one kernel can do, and decides on intermediate pictures.
 * Then pointwise.c, separable.c or sampled.c writes the jobs for that kernel, and plan.c puts them
 * into launches. For a scene, compose.c first decides where each input goes. */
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
  GHashTable *resources;
  const GstGpuFrameInfo *out;
  guint busy;     /* a mask of the scratch pictures that hold something */
  guint n_closed; /* this many passes take no more jobs */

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

/* A pass with room for one more job from @fused to @target. That is an earlier pass if the job
 * can join one. */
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

/* Adds the passes that make the input at hand in @region of @target, as far as that lies within the
 * target's bounds. If there is a @scale, it leads from the output's codes, with alpha from 0 to 1,
 * to the target's. */
void gst_gpu_builder_add_input (GstGpuPlanBuilder *builder, const GstGpuImage *target,
    GstVideoRectangle region, const GstGpuAffine *scale);

/* compose.c */

/* For a scene that has a background, or no inputs. */
void gst_gpu_builder_add_scene (
    GstGpuPlanBuilder *builder, const GstGpuImage *output, const GstGpuScene *scene);

/* draw.c */

/* The items that wait for a launch. */
typedef struct {
  GstGpuPlanBuilder *builder;
  GstGpuImage target;
  GstGpuAffine encoder; /* from the colours of graphics to codes */
  GArray *items, *images;
  gboolean is_blank; /* the target holds nothing yet */
} GstGpuDrawing;

GstGpuDrawing gst_gpu_drawing_init (GstGpuPlanBuilder *builder, const GstGpuImage *target);
void gst_gpu_drawing_clear (GstGpuDrawing *drawing);

/* The item is not empty, and paints with @image unless that is NULL. */
void gst_gpu_drawing_add (GstGpuDrawing *drawing, GpuDrawItem item, const GstGpuAddress *image);
void gst_gpu_drawing_add_primitive (GstGpuDrawing *drawing, const GstGpuPrimitive *primitive);

/* Adds the launch for the waiting items. */
void gst_gpu_drawing_flush (GstGpuDrawing *drawing);

/* For an @image whose bounds are a whole frame: the part of a rectangle in it, and the pixels of
 * all chroma samples that a box touches. */
GpuBox gst_gpu_image_clip (const GstGpuImage *image, GstVideoRectangle rectangle);
GpuBox gst_gpu_image_widen_to_chroma (const GstGpuImage *image, GpuBox box);

#define gst_gpu_box_is_empty(box) ((box).left >= (box).right || (box).top >= (box).bottom)

/* packing.c */

/* Planar scratch pictures for an @image of packed 4:2:2. The second holds a copy of it. */
GstGpuImage gst_gpu_builder_acquire_planar_422 (
    GstGpuPlanBuilder *builder, const GstGpuImage *image);
GstGpuImage gst_gpu_builder_unpack_422 (GstGpuPlanBuilder *builder, const GstGpuImage *image);

/* Copies such a picture into @target, and releases it. */
void gst_gpu_builder_pack_422 (
    GstGpuPlanBuilder *builder, const GstGpuImage *planar, const GstGpuImage *target);

/* As gst_gpu_builder_render(), and also for v210. */
gboolean gst_gpu_builder_render_packed_422 (
    GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target);

/* The kernels read v210 in pairs of words. If the rows of @image do not start on one, this replaces
 * it with a copy. */
void gst_gpu_builder_align_v210 (GstGpuPlanBuilder *builder, GstGpuImage *image);

/* fusion.c */

/* Has no operations yet. */
GstGpuFused gst_gpu_fused_start (const GstGpuImage *source);

/* Adds the jobs that make the picture of @target, and releases the source. Fails, and adds nothing,
 * only for packed 4:2:2 that no pointwise kernel can write. */
gboolean gst_gpu_builder_render (
    GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target);

/* Adds the passes that make the picture and the borders of @target from @source by the builder's
 * graph. */
void gst_gpu_builder_add_graph (
    GstGpuPlanBuilder *builder, const GstGpuImage *source, const GstGpuImage *target);

/* Adds the jobs that fill the bounds of @target around its picture. */
void gst_gpu_builder_add_borders (GstGpuPlanBuilder *builder, GstGpuImage target);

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
