/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan is the list of passes that makes an output frame from one or more inputs. Making one needs
 * no device, and is cheap enough to do for every frame: all that is slow to compute or to upload is
 * a resource, which outlives the plan and is found again by what it depends on. */
#pragma once

#include "memory/block.h"
#include "process/formats/image.h"
#include "process/graph/graph.h"
#include "process/scene.h"

/* Device memory that passes need beside the frames. */
typedef struct _GstGpuResource {
  GBytes *key;
  gsize size;
  GBytes *contents; /* to be uploaded; NULL if passes write it */
  GBytes *source;   /* keeps alive whatever the key points to */
  gpointer notes;   /* what its maker needs to know when it is found again; for g_free() */
  gboolean lingers; /* it is small, and worth keeping through some plans that do not use it */
  guint idle;       /* the number of plans since the last that used it */

  /* These are the engine's. */
  GstGpuBlock *block;
  gboolean is_filled;
} GstGpuResource;

/* Does not release the block. */
void gst_gpu_resource_free (GstGpuResource *resource);

/* A pointer in a pass's argument, which is set for each frame. */
typedef struct {
  gsize offset;
  GstGpuAddress address;
} GstGpuBinding;

/* What a user's kernel learns of each frame. These point into its argument. */
typedef struct {
  const GstGpuProgram *program;
  guint input;
  GstGpuResource *previous; /* NULL if it does not use the previous frame */
  int *has_previous;
  unsigned long long *number;
  double *time;
} GstGpuUserPass;

/* A launch of a built-in kernel or of the user's, or else a copy of one plane. */
typedef struct {
  const GstGpuKernelCode *code;
  GstGpuUserPass user;
  guint grid[2], block[2];
  gsize shared_size;
  gpointer args;
  gsize args_size;
  GArray *bindings;
  guint n_jobs;

  GstGpuImagePlane copied, copy;

  /* A resource that is ready once this has run. A launch is then not needed again. */
  GstGpuResource *fills;
  guint reads, writes; /* masks of scratch pictures */
  GString *purpose;
} GstGpuPass;

/* Where a frame's rows are, apart from its address. */
typedef struct {
  struct {
    gint stride, row_size, rows;
  } planes[GST_VIDEO_MAX_PLANES];
  gint width, height;
  guint alignment; /* a power of two that divides the address of every row */
} GstGpuShape;

/* What is asked for one input. A plan serves for as long as its requests stay the same. */
typedef struct {
  GstGpuFrameInfo in;
  GstGpuSettings settings;
  GstGpuShape shape;
  GstVideoRectangle visible, region;
  GstGpuBlend blend;
  gboolean interlaced, is_blank;
} GstGpuRequest;

/* What is asked of the output, beside its inputs and its primitives. */
typedef struct {
  GstGpuShape shape;
  GstGpuBackground background;
  gboolean interlaced;
  guint batch_stride;
} GstGpuCanvas;

/* Refcounted with g_atomic_rc_box_acquire(). */
typedef struct {
  GArray *requests; /* one for each input */
  GstGpuCanvas canvas;
  GBytes *primitives;
  GPtrArray *passes; /* they may run only until the next plan is made with their resources */
  GstGpuGeometry *geometries; /* one for each input that is not hidden */
} GstGpuPlan;

/* Takes the inputs of @scene from the @requests, which have passed gst_gpu_plan_check() with @out,
 * and whose framing fits what is visible. This adds to @resources, which are found by their keys,
 * and counts how long each has been idle. */
GstGpuPlan *gst_gpu_plan_new (const GstGpuScene *scene, const GstGpuRequest *requests,
    const GstGpuCanvas *canvas, const GstGpuFrameInfo *out, GHashTable *resources);

void gst_gpu_plan_unref (GstGpuPlan *plan);

/* A line for each pass, with its kernel and why it is there. */
gchar *gst_gpu_plan_describe (const GstGpuPlan *plan);

/* The name of the pass's kernel, as in traces, or "copy". */
const gchar *gst_gpu_pass_get_name (const GstGpuPass *pass);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuPlan, gst_gpu_plan_unref)
