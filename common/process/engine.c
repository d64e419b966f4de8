/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/engine.h"

#include <string.h>

#include "memory/span.h"

/* No kernel needs more, so frames that differ beyond it share a plan. */
#define MAX_ALIGNMENT 16

struct _GstGpuEngine {
  const GstGpuLane *lane;
  GstGpuFrameInfo in, out;

  GstGpuRequest request;
  GstGpuPlan *plan;
  GPtrArray *kernels; /* one for each pass */
  GstGpuBlock *tables;
};

GstGpuEngine *
gst_gpu_engine_new (const GstGpuLane *lane, const GstGpuFrameInfo *in, const GstGpuFrameInfo *out)
{
  GstGpuEngine *engine = g_new (GstGpuEngine, 1);

  *engine = (GstGpuEngine){ .lane = lane, .in = *in, .out = *out, .kernels = g_ptr_array_new () };
  return engine;
}

static void
forget_plan (GstGpuEngine *engine)
{
  g_clear_pointer (&engine->tables, gst_gpu_block_release);
  g_clear_pointer (&engine->plan, gst_gpu_plan_free);
  g_ptr_array_set_size (engine->kernels, 0);
}

void
gst_gpu_engine_free (GstGpuEngine *engine)
{
  forget_plan (engine);
  g_ptr_array_unref (engine->kernels);
  g_free (engine);
}

/* Copies the tables to the device by way of @host, which is free again once the copy has run. */
static gboolean
send_tables (GstGpuEngine *engine, GstGpuBlock *host, gsize size, GError **error)
{
  GstGpuQueue *queue = engine->lane->queue;
  const GstGpuCopy copy = {
    .dst = engine->tables->address,
    .src = host->host,
    .width = size,
    .rows = 1,
    .pageable = !host->address,
  };

  if (!gst_gpu_fence_wait (host->written, error))
    return FALSE;
  memcpy (host->host, engine->plan->tables->data, size);
  if (!gst_gpu_queue_wait (queue, engine->tables->written, error) ||
      !gst_gpu_queue_copy (queue, &copy, error))
    return FALSE;

  g_autoptr (GstGpuFence) sent = gst_gpu_queue_signal (queue, error);
  gst_gpu_block_set_written (host, sent);
  return sent != NULL;
}

static gboolean
upload_tables (GstGpuEngine *engine, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (engine->lane->context);
  GstGpuStats *stats = engine->lane->stats;
  const gsize size = engine->plan->tables->len * sizeof (guint32);
  g_autoptr (GstGpuBlock) host = NULL;

  if (size == 0)
    return TRUE;

  engine->tables = gst_gpu_block_acquire (device, GST_GPU_BLOCK_DEVICE, size, stats, error);
  if (engine->tables)
    host = gst_gpu_block_acquire_pinned_or (device, GST_GPU_BLOCK_ORDINARY, size, stats, error);
  return host && send_tables (engine, host, size, error);
}

static gboolean
load_kernels (GstGpuEngine *engine, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (engine->lane->context);
  const GArray *passes = engine->plan->passes;

  for (guint i = 0; i < passes->len; i++) {
    const GstGpuKernel *kernel =
        gst_gpu_device_load (device, g_array_index (passes, GstGpuPass, i).code, error);

    if (!kernel)
      return FALSE;
    g_ptr_array_add (engine->kernels, (gpointer) kernel);
  }
  return TRUE;
}

static gboolean
ensure_plan (GstGpuEngine *engine, const GstGpuRequest *request, GError **error)
{
  if (engine->plan && memcmp (request, &engine->request, sizeof *request) == 0)
    return TRUE;

  forget_plan (engine);
  engine->request = *request;
  engine->plan = gst_gpu_plan_new (&engine->in, &engine->out, request);
  if (load_kernels (engine, error) && upload_tables (engine, error))
    return TRUE;

  forget_plan (engine);
  return FALSE;
}

/* Finds the frame's planes, and makes the queue wait for their last writes. */
static gboolean
bind_planes (const GstGpuLane *lane, const GstGpuFrame *frame, GpuPlanes *planes, GError **error)
{
  const GstGpuBlock *previous = NULL;

  for (guint p = 0; p < frame->layout.n_planes; p++) {
    const GstGpuPlane *plane = &frame->layout.planes[p];
    gsize skip;
    GstMemory *memory = gst_gpu_buffer_find_range (frame->buffer, plane->offset, 1, &skip);
    const GstGpuBlock *block = gst_gpu_memory_get_block (memory);

    planes->data[p] = block->address + gst_gpu_memory_get_block_offset (memory) + skip;
    planes->stride[p] = plane->stride;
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

static void
select_field (GpuPlanes *planes, gint field)
{
  for (int p = 0; p < GPU_MAX_PLANES && field >= 0 && planes->data[p]; p++) {
    planes->data[p] += field * planes->stride[p];
    planes->stride[p] *= 2;
  }
}

static gboolean
launch_pass (GstGpuEngine *engine, guint index, const GpuBindings *bound, GError **error)
{
  GstGpuPass *pass = &g_array_index (engine->plan->passes, GstGpuPass, index);
  const GstGpuLaunch launch = {
    .kernel = engine->kernels->pdata[index],
    .grid = { pass->grid[0], pass->grid[1] },
    .block = { GPU_BLOCK_WIDTH, GPU_BLOCK_HEIGHT },
    .shared_size = pass->shared_size,
    .args = &pass->args,
    .args_size = pass->args_size,
  };

  pass->args.bound = *bound;
  select_field (&pass->args.bound.src, pass->field);
  select_field (&pass->args.bound.dst, pass->field);
  return gst_gpu_queue_launch (engine->lane->queue, &launch, error);
}

GstGpuFence *
gst_gpu_engine_run (GstGpuEngine *engine, const GstGpuSettings *settings, const GstGpuFrame *src,
    const GstGpuFrame *dst, GError **error)
{
  GpuBindings bound = { .tables = NULL };

  /* A crop meta can leave less than the caps promised. */
  if (!gst_gpu_margins_check (&settings->crop, src->visible.w, src->visible.h, error)) {
    if (error)
      (*error)->code = GST_GPU_ERROR_BAD_FRAME;
    return NULL;
  }

  if (!bind_planes (engine->lane, src, &bound.src, error) ||
      !bind_planes (engine->lane, dst, &bound.dst, error))
    return NULL;

  const GstGpuRequest request = make_request (engine, settings, src, &bound.src);
  if (!ensure_plan (engine, &request, error))
    return NULL;

  bound.tables = engine->tables ? (const int *) engine->tables->address : NULL;
  for (guint i = 0; i < engine->plan->passes->len; i++) {
    if (!launch_pass (engine, i, &bound, error))
      return NULL;
  }

  GstGpuFence *done = gst_gpu_queue_signal (engine->lane->queue, error);
  if (!done)
    return NULL;

  gst_gpu_block_set_written (
      gst_gpu_memory_get_block (gst_buffer_peek_memory (dst->buffer, 0)), done);
  /* Only read, but this keeps the block's next user off it until then. */
  if (engine->tables)
    gst_gpu_block_set_written (engine->tables, done);
  return done;
}

const GstGpuPlan *
gst_gpu_engine_get_plan (const GstGpuEngine *engine)
{
  return engine->plan;
}
