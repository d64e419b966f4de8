/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/engine.h"

#include <string.h>

#include "memory/locate.h"

/* No kernel needs more, so frames that differ beyond it share a plan. */
#define MAX_ALIGNMENT 16

struct _GstGpuEngine {
  const GstGpuLane *lane;
  GstGpuFrameInfo in, out;

  GstGpuPlan *plan;
  GPtrArray *kernels; /* one for each pass */
  GstGpuBlock *blocks[GST_GPU_N_SURFACES];
  gboolean has_run; /* with this plan */
  gboolean has_previous;
};

GstGpuEngine *
gst_gpu_engine_new (const GstGpuLane *lane, const GstGpuFrameInfo *in, const GstGpuFrameInfo *out)
{
  GstGpuEngine *engine = g_new (GstGpuEngine, 1);

  *engine = (GstGpuEngine){ .lane = lane, .in = *in, .out = *out, .kernels = g_ptr_array_new () };
  return engine;
}

static void
release_block (GstGpuEngine *engine, GstGpuSurfaceId id)
{
  g_autoptr (GstGpuBlock) block = g_steal_pointer (&engine->blocks[id]);

  if (!block)
    return;

  /* Keeps the block's next user off it. If this fails, the queue's work has ended. */
  g_autoptr (GstGpuFence) done = gst_gpu_queue_signal (engine->lane->queue, NULL);
  gst_gpu_block_set_written (block, done);
}

/* Keeps the code of the user's kernel loaded while queued work runs it. */
static void
retire (GstGpuEngine *engine, const GstGpuPlan *plan)
{
  const GstGpuCustom *custom = plan ? plan->request.settings.custom : NULL;

  if (custom) {
    gst_gpu_fence_unref (custom->program->last_use);
    custom->program->last_use = gst_gpu_queue_signal (engine->lane->queue, NULL);
  }
}

static void
forget_plan (GstGpuEngine *engine)
{
  retire (engine, engine->plan);
  for (GstGpuSurfaceId id = 0; id < GST_GPU_N_SURFACES; id++)
    release_block (engine, id);
  g_clear_pointer (&engine->plan, gst_gpu_plan_unref);
}

void
gst_gpu_engine_free (GstGpuEngine *engine)
{
  forget_plan (engine);
  g_ptr_array_unref (engine->kernels);
  g_free (engine);
}

/* Goes by way of a host block, which is free again once the copy has run. */
static gboolean
send (const GstGpuLane *lane, GstGpuBlock *block, GBytes *contents, GError **error)
{
  const gsize size = g_bytes_get_size (contents);
  g_autoptr (GstGpuBlock) host = gst_gpu_block_acquire_pinned_or (
      block->device, GST_GPU_BLOCK_ORDINARY, size, lane->stats, error);

  if (!host || !gst_gpu_fence_wait (host->written, error))
    return FALSE;

  const GstGpuCopy copy = {
    .dst = block->address, .src = host->host, .width = size, .rows = 1, .pageable = !host->address
  };
  memcpy (host->host, g_bytes_get_data (contents, NULL), size);
  if (!gst_gpu_queue_copy (lane->queue, &copy, error))
    return FALSE;

  g_autoptr (GstGpuFence) sent = gst_gpu_queue_signal (lane->queue, error);
  gst_gpu_block_set_written (host, sent);
  return sent != NULL;
}

/* Keeps what it can of the surface that the @last plan had, so that a property which changes on
 * every frame allocates nothing and sends no file again. */
static gboolean
prepare_surface (GstGpuEngine *engine, GstGpuSurfaceId id, const GstGpuPlan *last, GError **error)
{
  const GstGpuLane *lane = engine->lane;
  const GstGpuSurface *surface = &engine->plan->surfaces[id];
  GstGpuBlock **block = &engine->blocks[id];

  if (*block && (surface->size == 0 || surface->size > (*block)->size))
    release_block (engine, id);
  if (surface->size == 0)
    return TRUE;

  if (*block && last) {
    GBytes *before = last->surfaces[id].contents;

    if (surface->contents == before || g_bytes_equal (surface->contents, before))
      return TRUE;
  } else {
    *block = gst_gpu_block_acquire (gst_gpu_context_get_device (lane->context),
        GST_GPU_BLOCK_DEVICE, surface->size, lane->stats, error);
    if (!*block || !gst_gpu_queue_wait (lane->queue, (*block)->written, error))
      return FALSE;
  }
  return !surface->contents || send (lane, *block, surface->contents, error);
}

static gboolean
load_kernels (GstGpuEngine *engine, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (engine->lane->context);
  const GArray *passes = engine->plan->passes;

  g_ptr_array_set_size (engine->kernels, 0);
  for (guint i = 0; i < passes->len; i++) {
    const GstGpuKernelCode *code = g_array_index (passes, GstGpuPass, i).code;
    const GstGpuKernel *kernel = code ? gst_gpu_device_load (device, code, error)
                                      : engine->plan->request.settings.custom->program->kernel;

    if (!kernel)
      return FALSE;
    g_ptr_array_add (engine->kernels, (gpointer) kernel);
  }
  return TRUE;
}

static gboolean
ensure_plan (GstGpuEngine *engine, const GstGpuRequest *request, GError **error)
{
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
  if (engine->plan && memcmp (request, &engine->plan->request, sizeof *request) == 0)
    return TRUE;

  g_autoptr (GstGpuPlan) last = engine->plan;
  engine->plan = gst_gpu_plan_new (&engine->in, &engine->out, request);
  engine->has_run = FALSE;
  engine->has_previous &= last && last->previous_format == engine->plan->previous_format &&
      last->surfaces[GST_GPU_SURFACE_PREVIOUS].size ==
          engine->plan->surfaces[GST_GPU_SURFACE_PREVIOUS].size;
  retire (engine, last);

  gboolean ok = load_kernels (engine, error);
  for (GstGpuSurfaceId id = 0; ok && id < GST_GPU_N_SURFACES; id++)
    ok = prepare_surface (engine, id, last, error);
  if (!ok)
    forget_plan (engine);
  return ok;
}

/* Finds the frame's planes, and makes the queue wait for their last writes. */
static gboolean
bind_planes (const GstGpuLane *lane, const GstGpuFrame *frame, GpuPlanes *planes, GError **error)
{
  const GstGpuBlock *previous = NULL;

  for (guint p = 0; p < frame->layout.n_planes; p++) {
    const GstGpuBlock *block = gst_gpu_frame_locate (frame, p, &planes->data[p]);

    planes->stride[p] = (int) frame->layout.planes[p].stride;
    if (block != previous && !gst_gpu_queue_wait (lane->queue, block->written, error))
      return FALSE;
    previous = block;
  }
  return TRUE;
}

static GstGpuRequest
make_request (const GstGpuEngine *engine, const GstGpuSettings *settings, const GstGpuFrame *src,
    const GpuPlanes *planes)
{
  const GstVideoInterlaceMode mode = engine->in.video.interlace_mode;
  GstGpuRequest request = {
    .settings = *settings,
    .visible = src->visible,
    .interlaced = mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED ||
        (mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
            GST_BUFFER_FLAG_IS_SET (src->buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)),
  };
  guintptr bits = MAX_ALIGNMENT;

  for (guint p = 0; p < src->layout.n_planes; p++) {
    request.rows[p] = (gint) src->layout.planes[p].rows;
    bits |= (guintptr) planes->data[p] | (guintptr) planes->stride[p];
  }
  request.alignment = (guint) (bits & -bits);
  return request;
}

static guint8 *
address_of (const GstGpuEngine *engine, GstGpuSurfaceId id)
{
  return engine->blocks[id] ? engine->blocks[id]->address : NULL;
}

/* @frames are the planes of the input and the output. */
static GpuPlanes
get_planes (const GstGpuEngine *engine, const GpuPlanes *frames, GstGpuView view, gint field)
{
  GpuPlanes planes = { { NULL } };

  if (view.surface <= GST_GPU_SURFACE_OUTPUT)
    planes = frames[view.surface];
  for (int p = 0; p < GPU_MAX_PLANES && view.strides[p] > 0; p++) {
    planes.data[p] = address_of (engine, view.surface) + view.offsets[p];
    planes.stride[p] = view.strides[p];
  }

  for (int p = 0; p < GPU_MAX_PLANES && field >= 0 && planes.data[p]; p++) {
    planes.data[p] += (gssize) field * planes.stride[p];
    planes.stride[p] *= 2;
  }
  return planes;
}

static void
bind_custom (
    GstGpuEngine *engine, const GstGpuPass *pass, const GpuBindings *bound, GstBuffer *input)
{
  const GstGpuCustom *custom = engine->plan->request.settings.custom;
  guint8 params[GPU_PARAMS_SIZE];
  GstGpuMoment moment = {
    .number = gst_gpu_stats_get (engine->lane->stats, GST_GPU_STAT_FRAMES),
    .time = GST_BUFFER_PTS_IS_VALID (input) ? (double) GST_BUFFER_PTS (input) / GST_SECOND : -1,
    .params = params,
  };

  memcpy (params, custom->params, sizeof params);
  for (guint i = 0; i < custom->n_arrays; i++) {
    const guint8 *address = address_of (engine, GST_GPU_SURFACE_ARRAYS + i);

    memcpy (
        params + custom->array_offsets[i] + offsetof (GpuArray, data), &address, sizeof address);
  }

  engine->has_previous &= !GST_BUFFER_IS_DISCONT (input);
  for (int p = 0; p < GPU_MAX_PLANES && engine->has_previous && bound->dst.data[p]; p++) {
    moment.previous.data[p] =
        address_of (engine, GST_GPU_SURFACE_PREVIOUS) + (bound->dst.data[p] - bound->dst.data[0]);
    moment.previous.stride[p] = bound->dst.stride[p];
  }
  gst_gpu_custom_bind (custom, pass, bound, &moment);
}

/* A copy, because the frame itself belongs to downstream. */
static gboolean
keep_previous (GstGpuEngine *engine, const GpuPlanes *written, GError **error)
{
  const GstGpuCopy copy = {
    .dst = address_of (engine, GST_GPU_SURFACE_PREVIOUS),
    .src = written->data[0],
    .width = engine->plan->surfaces[GST_GPU_SURFACE_PREVIOUS].size,
    .rows = 1,
  };

  engine->has_previous = copy.width > 0 && gst_gpu_queue_copy (engine->lane->queue, &copy, error);
  return engine->has_previous || copy.width == 0;
}

static gboolean
launch_pass (
    GstGpuEngine *engine, guint index, const GpuPlanes *frames, GstBuffer *input, GError **error)
{
  const GstGpuPass *pass = &g_array_index (engine->plan->passes, GstGpuPass, index);
  const GpuBindings bound = {
    .src = get_planes (engine, frames, pass->src, pass->field),
    .dst = get_planes (engine, frames, pass->dst, pass->field),
    .tables = (const int *) address_of (engine, GST_GPU_SURFACE_TABLES),
    .lut = (const GpuFloat4 *) address_of (engine, GST_GPU_SURFACE_LUT),
    .map = (const GpuWord2 *) address_of (engine, GST_GPU_SURFACE_MAP),
  };
  GstGpuLaunch launch = {
    .kernel = engine->kernels->pdata[index],
    .name = pass->code ? pass->code->name : "your kernel",
    .grid = { pass->grid[0], pass->grid[1] },
    .block = { GPU_BLOCK_WIDTH, GPU_BLOCK_HEIGHT },
    .shared_size = pass->shared_size,
    .args = pass->args,
    .args_size = pass->args_size,
  };

  if (pass->code) {
    *(GpuBindings *) pass->args = bound;
    return (pass->once && engine->has_run) ||
        gst_gpu_queue_launch (engine->lane->queue, &launch, error);
  }

  memcpy (launch.block, engine->plan->request.settings.custom->program->block, sizeof launch.block);
  bind_custom (engine, pass, &bound, input);
  return gst_gpu_queue_launch (engine->lane->queue, &launch, error) &&
      keep_previous (engine, &bound.dst, error);
}

gboolean
gst_gpu_engine_run (GstGpuEngine *engine, const GstGpuSettings *settings, const GstGpuFrame *src,
    const GstGpuFrame *dst, GError **error)
{
  GpuPlanes frames[2] = { { { NULL } } };

  /* A crop meta can leave less than the caps promised. */
  if (!gst_gpu_margins_check (&settings->framing.crop, src->visible.w, src->visible.h,
          GST_GPU_ERROR_BAD_FRAME, error) ||
      !bind_planes (engine->lane, src, &frames[GST_GPU_SURFACE_INPUT], error) ||
      !bind_planes (engine->lane, dst, &frames[GST_GPU_SURFACE_OUTPUT], error))
    return FALSE;

  const GstGpuRequest request =
      make_request (engine, settings, src, &frames[GST_GPU_SURFACE_INPUT]);
  if (!ensure_plan (engine, &request, error))
    return FALSE;

  for (guint i = 0; i < engine->plan->passes->len; i++) {
    if (!launch_pass (engine, i, frames, src->buffer, error))
      return FALSE;
  }
  engine->has_run = TRUE;
  return TRUE;
}

GstGpuPlan *
gst_gpu_engine_get_plan (const GstGpuEngine *engine)
{
  return engine->plan;
}
