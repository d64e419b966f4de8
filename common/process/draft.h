/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plan in the making. Private to this folder.
 *
 * A stage that needs a pixel's neighbours begins a step. The step stays open while later stages add
 * per-pixel work to it, and becomes a pass only when it is closed: into a scratch picture if
 * another such stage follows, and else into the output. */
#pragma once

#include "kernels/sink.h"
#include "process/formats/encoding.h"
#include "process/image.h"

typedef struct _GstGpuDraft GstGpuDraft;

/* Adds the pass that makes the draft's dst from its src. */
typedef void (*GstGpuStep) (GstGpuDraft *draft);

struct _GstGpuDraft {
  GstGpuPlan *plan;
  const GstGpuSettings *settings;
  const GstGpuFrameInfo *in, *out; /* @out is what the pack stage makes, */
  GstGpuView out_view;             /* and this is where */
  const GstGpuFrameInfo *final;    /* for the full form of a kernel, the real output */
  GstGpuFrameInfo staged;
  GstGpuFormat floats; /* that of @out, if that is a tensor of floats */

  GArray *tables; /* of 32-bit words, which the passes find on the device */

  /* The picture after the stages so far. */
  gint width, height;
  gboolean interlaced;
  gboolean recoloured; /* by the colour or the grade stage */

  /* What is still to be done to src. */
  GstGpuImage src;
  GstGpuStep step;              /* NULL if none is open */
  gboolean custom_makes_chroma; /* the open step is a user's kernel that subsamples */
  GpuTurn turn;                 /* for the resampling step */
  GpuShade shade;
  GstGpuAffine matrix; /* after the shade, to R'G'B' and alpha from 0 to 1 */

  GstGpuAffine before_custom; /* the matrix that was pending when the user's kernel began */

  /* While a step is being closed. The matrix then leads to the codes of dst. */
  GstGpuImage dst;
  gint field; /* -1 for both */
};

/* The stages, in their order. */
void gst_gpu_stage_prepare_full_kernel (GstGpuDraft *draft);
void gst_gpu_stage_unpack (GstGpuDraft *draft);
void gst_gpu_stage_crop (GstGpuDraft *draft);
void gst_gpu_stage_demosaic (GstGpuDraft *draft);
void gst_gpu_stage_warp (GstGpuDraft *draft);
void gst_gpu_stage_orient (GstGpuDraft *draft);
void gst_gpu_stage_scale (GstGpuDraft *draft);
void gst_gpu_stage_colour (GstGpuDraft *draft);
void gst_gpu_stage_grade (GstGpuDraft *draft);
void gst_gpu_stage_denoise (GstGpuDraft *draft);
void gst_gpu_stage_blur (GstGpuDraft *draft);
void gst_gpu_stage_sharpen (GstGpuDraft *draft);
void gst_gpu_stage_custom (GstGpuDraft *draft);
void gst_gpu_stage_pack (GstGpuDraft *draft);
void gst_gpu_stage_full_kernel (GstGpuDraft *draft);

gboolean gst_gpu_warp_is_wanted (const GstGpuSettings *settings);
gboolean gst_gpu_balance_is_wanted (const GstGpuSettings *settings);

/* Whether the user's kernel, of this form, takes the place of the scale stage. */
gboolean gst_gpu_custom_resizes (const GstGpuSettings *settings, gboolean is_full_form);

/* For stages. */

/* Opens @step, which reads any format, unless it is open already. */
void gst_gpu_draft_begin (GstGpuDraft *draft, GstGpuStep step);

/* Does all that is pending, into a picture of floats, and opens @step on that. */
void gst_gpu_draft_begin_on_floats (GstGpuDraft *draft, GstGpuStep step);

/* Closes the open step into @dst, which becomes the next src. */
void gst_gpu_draft_close (GstGpuDraft *draft, const GstGpuImage *dst);

/* Room for a picture of @format, which has one plane, that src does not occupy. */
GstGpuImage gst_gpu_draft_get_scratch (
    GstGpuDraft *draft, const GstGpuFormat *format, gint width, gint height);

/* Hands over the pending matrix, for a stage that applies it in its own kernel. */
GpuMatrix gst_gpu_draft_take_matrix (GstGpuDraft *draft);

/* Has the engine put @contents in @surface. */
void gst_gpu_draft_send (GstGpuDraft *draft, GstGpuSurfaceId surface, GBytes *contents);

/* Whether the input's RGB needs no arithmetic to become the output's packed 8-bit RGB. */
gboolean gst_gpu_draft_keeps_rgb (const GstGpuDraft *draft);

/* For steps. */

/* The rows of dst's picture in the current field. */
gint gst_gpu_draft_count_rows (const GstGpuDraft *draft);

GpuSink gst_gpu_draft_get_sink (const GstGpuDraft *draft);

typedef struct {
  gint width, height;           /* of the work */
  gint tile_width, tile_height; /* a block's share of it; GPU_TILE_WIDTH and so on if 0 */
  gsize shared_size;
} GstGpuTiling;

/* Adds a pass from src to dst with a copy of @args. The result is valid until the next is added. */
GstGpuPass *gst_gpu_draft_add_pass (GstGpuDraft *draft, const GstGpuKernelCode *code,
    gconstpointer args, gsize args_size, GstGpuTiling tiling);
