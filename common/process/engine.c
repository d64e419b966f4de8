/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/engine.h"

#include <string.h>

#include "memory/context.h"
#include "memory/frame.h"

/* No kernel needs more, so frames that differ beyond it share a plan. */
#define MAX_ALIGNMENT 16

/* A crop that moves across subsampled chroma takes turns between a few sets of weights. */
#define MOST_IDLE_PLANS 16

/* A larger table goes up in pieces. Weights and a look-up table of 65 points a side are smaller. */
#define LARGEST_COPIED_TABLE ((gsize) 8 << 20)

GST_DEBUG_CATEGORY_STATIC (gst_gpu_plan_debug);
#define GST_CAT_DEFAULT gst_gpu_plan_debug

typedef struct {
  guint8 *planes[GST_VIDEO_MAX_PLANES];
} Addresses;

struct _GstGpuEngine {
  const GstGpuElementQueue *element_queue;
  GstGpuFrameInfo out;

  GstGpuPlan *plan;
  GPtrArray *kernels; /* one for each pass */
  gchar *description; /* as it was last logged */
  GHashTable *resources;

  /* For the frame at hand. */
  GArray *requests;
  GArray *addresses; /* of the output, and then of each input */
};

GstGpuEngine *
gst_gpu_engine_new (const GstGpuElementQueue *element_queue, const GstGpuFrameInfo *out)
{
  static gsize has_category;
  GstGpuEngine *engine = g_new (GstGpuEngine, 1);

  if (g_once_init_enter (&has_category)) {
    GST_DEBUG_CATEGORY_INIT (gst_gpu_plan_debug, "gpuplan", 0, "The picture engine's plans");
    g_once_init_leave (&has_category, TRUE);
  }

  *engine = (GstGpuEngine){
    .element_queue = element_queue,
    .out = *out,
    .kernels = g_ptr_array_new (),
    .resources = g_hash_table_new_full (
        g_bytes_hash, g_bytes_equal, NULL, (GDestroyNotify) gst_gpu_resource_free),
    .requests = g_array_new (FALSE, TRUE, sizeof (GstGpuRequest)),
    .addresses = g_array_new (FALSE, TRUE, sizeof (Addresses)),
  };
  return engine;
}

/* The fence @done keeps the block's next user off it. It is made here if it is NULL, and if that
 * fails, the queue's work has ended. */
static void
release_block (GstGpuEngine *engine, GstGpuResource *resource, GstGpuFence **done)
{
  g_autoptr (GstGpuBlock) block = g_steal_pointer (&resource->block);

  resource->is_filled = FALSE;
  if (!block)
    return;

  if (!*done)
    *done = gst_gpu_queue_signal (engine->element_queue->queue, NULL);
  gst_gpu_block_set_written (block, *done);
}

/* Lets go of the plan, but keeps the code of users' kernels loaded while queued work runs it. */
static void
retire_plan (GstGpuEngine *engine)
{
  g_autoptr (GstGpuPlan) plan = g_steal_pointer (&engine->plan);

  for (guint i = 0; plan && i < plan->requests->len; i++) {
    const GstGpuCustom *custom = g_array_index (plan->requests, GstGpuRequest, i).settings.custom;

    if (custom) {
      gst_gpu_fence_unref (custom->program->last_use);
      custom->program->last_use = gst_gpu_queue_signal (engine->element_queue->queue, NULL);
    }
  }
}

/* Drops the resources that are of no more use, which is @all of them if there is no plan. */
static void
drop_resources (GstGpuEngine *engine, gboolean all)
{
  g_autoptr (GstGpuFence) done = NULL;
  GstGpuResource *resource;
  GHashTableIter iter;

  g_hash_table_iter_init (&iter, engine->resources);
  while (g_hash_table_iter_next (&iter, NULL, (gpointer *) &resource)) {
    if (all || resource->idle > (resource->lingers ? MOST_IDLE_PLANS : 0)) {
      release_block (engine, resource, &done);
      g_hash_table_iter_remove (&iter);
    }
  }
}

void
gst_gpu_engine_free (GstGpuEngine *engine)
{
  retire_plan (engine);
  drop_resources (engine, TRUE);
  g_ptr_array_unref (engine->kernels);
  g_hash_table_unref (engine->resources);
  g_array_unref (engine->requests);
  g_array_unref (engine->addresses);
  g_free (engine->description);
  g_free (engine);
}

/* Queues a copy from the pinned block @host. */
static gboolean
upload_whole (GstGpuEngine *engine, GstGpuResource *resource, GstGpuBlock *host, GError **error)
{
  GstGpuQueue *queue = engine->element_queue->queue;
  const GstGpuCopy copy = {
    .dst = resource->block->address,
    .src = memcpy (host->host, g_bytes_get_data (resource->contents, NULL), resource->size),
    .width = resource->size,
    .rows = 1,
  };

  if (!gst_gpu_queue_copy (queue, &copy, error))
    return FALSE;

  g_autoptr (GstGpuFence) sent = gst_gpu_queue_signal (queue, error);
  gst_gpu_block_set_written (host, sent);
  return sent != NULL;
}

/* Goes through the staging ring, and so makes no second copy of a map that can take gigabytes. It
 * has a queue of its own, because behind the kernels of earlier frames the pieces would hold up
 * this thread, and every other user of the ring. */
static gboolean
upload_in_pieces (GstGpuEngine *engine, GstGpuResource *resource, GError **error)
{
  const GstGpuElementQueue *element_queue = engine->element_queue;
  g_autoptr (GstGpuQueue) queue = gst_gpu_queue_new (resource->block->device, "tables", error);
  const GstGpuRegion region = {
    .dst = resource->block->address,
    .src = g_bytes_get_data (resource->contents, NULL),
    .width = resource->size,
    .rows = 1,
  };

  return queue &&
      gst_gpu_staging_upload (gst_gpu_context_get_staging (element_queue->context), queue, &region,
          element_queue->stats, error) &&
      gst_gpu_queue_sync (queue, error);
}

static gboolean
upload (GstGpuEngine *engine, GstGpuResource *resource, GError **error)
{
  g_autoptr (GstGpuBlock) host = resource->size <= LARGEST_COPIED_TABLE
      ? gst_gpu_block_acquire (resource->block->device, GST_GPU_BLOCK_PINNED, resource->size,
            engine->element_queue->stats, NULL)
      : NULL;

  resource->is_filled = host ? upload_whole (engine, resource, host, error)
                             : upload_in_pieces (engine, resource, error);
  return resource->is_filled;
}

static gboolean
prepare_resource (GstGpuEngine *engine, GstGpuResource *resource, GError **error)
{
  const GstGpuElementQueue *element_queue = engine->element_queue;

  if (resource->size == 0 || (resource->block && resource->block->size >= resource->size))
    return TRUE;

  g_autoptr (GstGpuFence) done = NULL;
  release_block (engine, resource, &done);
  resource->block = gst_gpu_block_acquire (gst_gpu_context_get_device (element_queue->context),
      GST_GPU_BLOCK_DEVICE, resource->size, element_queue->stats, error);
  if (!resource->block)
    return FALSE;

  /* Kernels load whole words and groups of pixels, and discard what no pass has written. Clearing
   * that once keeps those loads out of the reports of compute-sanitizer's initcheck. */
  return resource->contents
      ? upload (engine, resource, error)
      : gst_gpu_queue_clear (element_queue->queue, resource->block->address, resource->size, error);
}

static gboolean
prepare_plan (GstGpuEngine *engine, GError **error)
{
  GstGpuDevice *device = gst_gpu_context_get_device (engine->element_queue->context);
  const GPtrArray *passes = engine->plan->passes;
  gpointer resource;
  GHashTableIter iter;

  g_ptr_array_set_size (engine->kernels, 0);
  for (guint i = 0; i < passes->len; i++) {
    const GstGpuPass *pass = passes->pdata[i];
    const GstGpuKernel *kernel = pass->user.program ? pass->user.program->kernel : NULL;

    if (pass->code && !(kernel = gst_gpu_device_load (device, pass->code, error)))
      return FALSE;
    g_ptr_array_add (engine->kernels, (gpointer) kernel);
  }

  drop_resources (engine, FALSE);
  g_hash_table_iter_init (&iter, engine->resources);
  while (g_hash_table_iter_next (&iter, NULL, &resource)) {
    if (!prepare_resource (engine, resource, error))
      return FALSE;
  }
  return TRUE;
}

/* A plan that differs from the last only in its values is not printed again. */
static void
log_plan (GstGpuEngine *engine)
{
  if (gst_debug_category_get_threshold (GST_CAT_DEFAULT) < GST_LEVEL_INFO)
    return;

  g_autofree gchar *last = engine->description;
  engine->description = gst_gpu_plan_describe (engine->plan);
  if (g_strcmp0 (last, engine->description) != 0)
    GST_INFO ("The plan for %s %dx%d:%s", engine->out.video.finfo->name, engine->out.video.width,
        engine->out.video.height, engine->description);
}

/* Padding that differs costs only a new plan. */
static gboolean
plan_serves (const GstGpuPlan *plan, const GstGpuScene *scene, const GArray *requests,
    const GstGpuCanvas *canvas)
{
  g_autoptr (GBytes) primitives =
      g_bytes_new_static (scene->primitives, scene->n_primitives * sizeof (GstGpuPrimitive));

  return plan->requests->len == requests->len &&
      memcmp (&plan->canvas, canvas, sizeof *canvas) == 0 &&
      g_bytes_equal (plan->primitives, primitives) &&
      (requests->len == 0 ||
          memcmp (plan->requests->data, requests->data, requests->len * sizeof (GstGpuRequest)) ==
              0);
}

static gboolean
ensure_plan (
    GstGpuEngine *engine, const GstGpuScene *scene, const GstGpuCanvas *canvas, GError **error)
{
  if (engine->plan && plan_serves (engine->plan, scene, engine->requests, canvas))
    return TRUE;

  GstGpuPlan *plan = gst_gpu_plan_new (
      scene, (GstGpuRequest *) engine->requests->data, canvas, &engine->out, engine->resources);
  retire_plan (engine);
  engine->plan = plan;
  log_plan (engine);
  if (prepare_plan (engine, error))
    return TRUE;

  retire_plan (engine);
  drop_resources (engine, TRUE);
  return FALSE;
}

/* Finds the planes of the frame with this @index, and makes the queue wait for their last writes.
 */
static gboolean
locate_frame (
    GstGpuEngine *engine, guint index, const GstGpuFrame *frame, GstGpuShape *shape, GError **error)
{
  guint8 **addresses = g_array_index (engine->addresses, Addresses, index).planes;
  const GstGpuBlock *previous = NULL;
  guintptr bits = MAX_ALIGNMENT;

  *shape =
      (GstGpuShape){ .width = (gint) frame->layout.width, .height = (gint) frame->layout.height };
  for (guint p = 0; p < frame->layout.n_planes; p++) {
    const GstGpuPlane *plane = &frame->layout.planes[p];
    const GstGpuBlock *block = gst_gpu_frame_locate (frame, p, &addresses[p]);

    if (block != previous &&
        !gst_gpu_queue_wait (engine->element_queue->queue, block->written, error))
      return FALSE;
    previous = block;
    shape->planes[p].stride = (gint) plane->stride;
    shape->planes[p].row_size = (gint) plane->row_size;
    shape->planes[p].rows = (gint) plane->rows;
    bits |= (guintptr) addresses[p] | (guintptr) plane->stride;
  }
  shape->alignment = (guint) (bits & -bits);
  return TRUE;
}

static gboolean
make_request (GstGpuEngine *engine, guint index, const GstGpuInput *input,
    const GstGpuShape *out_shape, GError **error)
{
  GstGpuRequest *request = &g_array_index (engine->requests, GstGpuRequest, index);
  const GstGpuFrame *frame = input->frame;
  const GstVideoRectangle whole = { 0, 0, out_shape->width, out_shape->height };

  request->in = *input->info;
  request->settings = *input->settings;
  request->blend = input->blend;
  request->region = input->region.w > 0 ? input->region : whole;
  request->is_blank = !frame;
  if (!frame) {
    request->shape = *out_shape;
    request->visible = whole;
    request->interlaced = FALSE;
    return TRUE;
  }
  request->visible = frame->visible;
  request->interlaced = gst_gpu_buffer_is_interlaced (frame->buffer, input->info);

  /* A crop meta can leave less than the caps promised. */
  return gst_gpu_margins_check (&input->settings->framing.crop, frame->visible.w, frame->visible.h,
             GST_GPU_ERROR_BAD_FRAME, error) &&
      locate_frame (engine, 1 + index, frame, &request->shape, error);
}

static guint8 *
resolve (const GstGpuEngine *engine, const GstGpuAddress *address)
{
  guint8 *base = address->resource
      ? address->resource->block->address
      : g_array_index (engine->addresses, Addresses, address->frame).planes[address->plane];

  return base + address->offset;
}

static void
tell_user (const GstGpuEngine *engine, const GstGpuUserPass *user, GstBuffer *input)
{
  *user->number = gst_gpu_stats_get (engine->element_queue->stats, GST_GPU_STAT_FRAMES);
  *user->time = GST_BUFFER_PTS_IS_VALID (input) ? (double) GST_BUFFER_PTS (input) / GST_SECOND : -1;
  *user->has_previous =
      user->previous && user->previous->is_filled && !GST_BUFFER_IS_DISCONT (input);
}

static gboolean
run_pass (GstGpuEngine *engine, guint index, const GstGpuInput *inputs, GError **error)
{
  const GstGpuPass *pass = engine->plan->passes->pdata[index];
  const GstGpuLaunch launch = {
    .kernel = engine->kernels->pdata[index],
    .name = gst_gpu_pass_get_name (pass),
    .grid = { pass->grid[0], pass->grid[1] },
    .block = { pass->block[0], pass->block[1] },
    .shared_size = pass->shared_size,
    .args = pass->args,
    .args_size = pass->args_size,
  };

  if (!launch.kernel) {
    const GstGpuCopy copy = {
      .dst = resolve (engine, &pass->copy.address),
      .src = resolve (engine, &pass->copied.address),
      .dst_stride = pass->copy.stride,
      .src_stride = pass->copied.stride,
      .width = MIN (pass->copy.row_size, pass->copied.row_size),
      .rows = MIN (pass->copy.rows, pass->copied.rows),
    };

    return gst_gpu_queue_copy (engine->element_queue->queue, &copy, error);
  }
  if (pass->fills && pass->fills->is_filled)
    return TRUE;

  for (guint i = 0; i < pass->bindings->len; i++) {
    const GstGpuBinding *binding = &g_array_index (pass->bindings, GstGpuBinding, i);
    const guint8 *address = resolve (engine, &binding->address);

    memcpy ((guint8 *) pass->args + binding->offset, &address, sizeof address);
  }
  if (pass->user.program)
    tell_user (engine, &pass->user, inputs[pass->user.input].frame->buffer);
  return gst_gpu_queue_launch (engine->element_queue->queue, &launch, error);
}

gboolean
gst_gpu_engine_run (
    GstGpuEngine *engine, const GstGpuScene *scene, const GstGpuFrame *dst, GError **error)
{
  const GstGpuInput *inputs = scene->inputs;
  const guint n_inputs = scene->n_inputs;
  GstGpuCanvas canvas = { .background = scene->background,
    .interlaced = gst_gpu_buffer_is_interlaced (dst->buffer, &engine->out),
    .batch_stride = scene->batch_stride };

  g_array_set_size (engine->requests, n_inputs);
  g_array_set_size (engine->addresses, 1 + n_inputs);
  if (!locate_frame (engine, 0, dst, &canvas.shape, error))
    return FALSE;
  while (n_inputs > 1 && canvas.batch_stride % canvas.shape.alignment != 0)
    canvas.shape.alignment /= 2;
  for (guint i = 0; i < n_inputs; i++) {
    if (!make_request (engine, i, &inputs[i], &canvas.shape, error))
      return FALSE;
  }
  if (!ensure_plan (engine, scene, &canvas, error))
    return FALSE;

  for (guint i = 0; i < engine->plan->passes->len; i++) {
    const GstGpuPass *pass = engine->plan->passes->pdata[i];

    if (!run_pass (engine, i, inputs, error))
      return FALSE;
    if (pass->fills)
      pass->fills->is_filled = TRUE;
  }
  return TRUE;
}

GstGpuPlan *
gst_gpu_engine_get_plan (const GstGpuEngine *engine)
{
  return engine->plan;
}
