/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/pool.h"

#include "device/release-queue.h"
#include "memory/allocator.h"
#include "memory/reclaim.h"

/* Buffers of this size often take a slab each. A pool keeps as many of them as its minimum, once it
 * has made them, so that a stream with a varying load does not allocate again and again. */
#define LARGE_BUFFER (1u << 20)

/* A stream that needs more large buffers than this is queuing frames, and would reach the pool's
 * minimum at some later hiccup. So the pool makes them all at once, while the stream warms up. */
#define MOST_ON_DEMAND 3

/* Asks for a buffer only if one is idle. */
#define ONLY_IDLE GST_BUFFER_POOL_ACQUIRE_FLAG_LAST

struct _GstGpuPool {
  GstVideoBufferPool parent;

  GstAllocator *allocator;
  gboolean zeroed;

  /* Constant while the pool is active. */
  GstBufferPoolClass *base; /* the ancestor that understands the configured caps */
  gboolean unlimited;
  gint n_kept;
  gboolean is_large;

  GstGpuReclaimer reclaimer;
  gint is_filled;    /* atomic: it has grown to its minimum once */
  gint is_shrinking; /* atomic: the reclaimer has been added */

  /* Atomic: the buffers that exist, those that are out, and the most that were out lately. */
  gint n_buffers, n_out, most_out;
};

G_DEFINE_TYPE (GstGpuPool, gst_gpu_pool, GST_TYPE_VIDEO_BUFFER_POOL)

#define PARENT_CLASS GST_BUFFER_POOL_CLASS (gst_gpu_pool_parent_class)

static gboolean
gst_gpu_pool_set_config (GstBufferPool *pool, GstStructure *config)
{
  GstGpuPool *self = GST_GPU_POOL (pool);
  GstAllocationParams params;
  GstCaps *caps;
  guint size, min_buffers, max_buffers;

  if (!gst_buffer_pool_config_get_params (config, &caps, &size, &min_buffers, &max_buffers) ||
      !gst_buffer_pool_config_get_allocator (config, NULL, &params))
    return FALSE;

  /* GstBaseSrc and others replace the allocator with one of their own choice. */
  gst_buffer_pool_config_set_allocator (config, self->allocator, &params);

  const gboolean is_video = caps && gst_caps_is_fixed (caps) &&
      gst_structure_has_name (gst_caps_get_structure (caps, 0), "video/x-raw");
  self->base = is_video ? gst_gpu_pool_parent_class : g_type_class_peek (GST_TYPE_BUFFER_POOL);
  self->unlimited = max_buffers == 0;
  self->is_large = size >= LARGE_BUFFER;
  self->n_kept = self->is_large ? (gint) MIN (min_buffers, G_MAXINT) : 0;
  return self->base->set_config (pool, config);
}

static void
shrink (gpointer data, gboolean everything)
{
  GstGpuPool *self = data;
  GstBufferPoolAcquireParams params = { .flags =
                                            GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT | ONLY_IDLE };
  const gint most_out =
      __atomic_exchange_n (&self->most_out, g_atomic_int_get (&self->n_out), __ATOMIC_RELAXED);
  const gint n_needed = everything ? 0 : MAX (most_out, self->n_kept);
  GstBuffer *buffer;

  /* A pool frees a buffer that comes back with this flag. */
  for (gint n_spare = g_atomic_int_get (&self->n_buffers) - n_needed;
       n_spare > 0 && PARENT_CLASS->acquire_buffer (data, &buffer, &params) == GST_FLOW_OK;
       n_spare--) {
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_TAG_MEMORY);
    PARENT_CLASS->release_buffer (data, buffer);
  }
}

/* An allocator may choose its device only when it is first used, so the first @memory names it. */
static void
start_shrinking (GstGpuPool *self, GstMemory *memory)
{
  if (!g_atomic_int_compare_and_exchange (&self->is_shrinking, FALSE, TRUE))
    return;

  self->reclaimer = (GstGpuReclaimer){
    .device = gst_gpu_memory_get_block (memory)->device, .reclaim = shrink, .data = self
  };
  gst_gpu_reclaimer_add (&self->reclaimer);
}

/* The parent class would allocate the minimum here. */
static gboolean
gst_gpu_pool_start (GstBufferPool *pool)
{
  return TRUE;
}

static gboolean
gst_gpu_pool_stop (GstBufferPool *pool)
{
  GstGpuPool *self = GST_GPU_POOL (pool);

  gst_gpu_reclaimer_remove (&self->reclaimer);
  g_atomic_int_set (&self->is_shrinking, FALSE);
  g_atomic_int_set (&self->is_filled, FALSE);
  return PARENT_CLASS->stop (pool);
}

static void
fill (GstGpuPool *self)
{
  GstBufferPool *pool = GST_BUFFER_POOL (self);
  GstBufferPoolAcquireParams params = { .flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT };
  GQueue taken = G_QUEUE_INIT;
  GstBuffer *buffer;

  while (g_atomic_int_get (&self->n_buffers) < self->n_kept &&
      PARENT_CLASS->acquire_buffer (pool, &buffer, &params) == GST_FLOW_OK)
    g_queue_push_tail (&taken, buffer);

  while ((buffer = g_queue_pop_head (&taken)))
    PARENT_CLASS->release_buffer (pool, buffer);
}

static GstFlowReturn
gst_gpu_pool_acquire_buffer (
    GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  GstGpuPool *self = GST_GPU_POOL (pool);

  /* Small frames come too fast to be worth asking the driver about. */
  if (self->is_large && g_atomic_int_get (&self->n_out) >= g_atomic_int_get (&self->n_buffers))
    gst_gpu_release_ended_inputs ();

  const GstFlowReturn flow = PARENT_CLASS->acquire_buffer (pool, buffer, params);
  const gint n_out = flow == GST_FLOW_OK ? g_atomic_int_add (&self->n_out, 1) + 1 : 0;

  /* If two threads race here, the pool only frees a buffer too many. */
  if (n_out > g_atomic_int_get (&self->most_out))
    g_atomic_int_set (&self->most_out, n_out);
  if (self->is_large && n_out > MOST_ON_DEMAND &&
      g_atomic_int_compare_and_exchange (&self->is_filled, FALSE, TRUE))
    fill (self);
  return flow;
}

static void
gst_gpu_pool_release_buffer (GstBufferPool *pool, GstBuffer *buffer)
{
  GstGpuPool *self = GST_GPU_POOL (pool);

  /* A pool that has been deactivated stops only when its last buffer is back. */
  if (GST_BUFFER_POOL_IS_FLUSHING (pool))
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_TAG_MEMORY);
  g_atomic_int_add (&self->n_out, -1);
  PARENT_CLASS->release_buffer (pool, buffer);
}

static GstFlowReturn
gst_gpu_pool_alloc_buffer (
    GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  GstGpuPool *self = GST_GPU_POOL (pool);

  if (params && params->flags & ONLY_IDLE)
    return GST_FLOW_EOS;

  const GstFlowReturn flow = self->base->alloc_buffer (pool, buffer, params);
  if (flow != GST_FLOW_OK)
    return flow;
  if (self->zeroed && !gst_gpu_memory_clear (gst_buffer_peek_memory (*buffer, 0))) {
    gst_clear_buffer (buffer);
    return GST_FLOW_ERROR;
  }
  g_atomic_int_inc (&self->n_buffers);
  start_shrinking (self, gst_buffer_peek_memory (*buffer, 0));
  return GST_FLOW_OK;
}

static void
gst_gpu_pool_free_buffer (GstBufferPool *pool, GstBuffer *buffer)
{
  g_atomic_int_add (&GST_GPU_POOL (pool)->n_buffers, -1);
  PARENT_CLASS->free_buffer (pool, buffer);
}

/* Deactivating a pool makes it flush. It frees its idle buffers then, or else one frame that the
 * application keeps would keep them all. */
static void
gst_gpu_pool_flush_start (GstBufferPool *pool)
{
  PARENT_CLASS->stop (pool);
}

GstBufferPool *
gst_gpu_pool_new (
    GstAllocator *allocator, GstCaps *caps, guint size, guint min_buffers, gboolean zeroed)
{
  GstGpuPool *self = gst_object_ref_sink (g_object_new (GST_TYPE_GPU_POOL, NULL));
  GstBufferPool *pool = GST_BUFFER_POOL (self);
  GstStructure *config = gst_buffer_pool_get_config (pool);

  self->allocator = gst_object_ref (allocator);
  self->zeroed = zeroed;
  gst_buffer_pool_config_set_params (config, caps, size, min_buffers, 0);
  if (!gst_buffer_pool_set_config (pool, config))
    gst_clear_object (&pool);
  return pool;
}

gboolean
gst_gpu_buffer_has_unlimited_pool (GstBuffer *buffer)
{
  return GST_IS_GPU_POOL (buffer->pool) && GST_GPU_POOL (buffer->pool)->unlimited;
}

static void
gst_gpu_pool_finalize (GObject *object)
{
  gst_gpu_reclaimer_remove (&GST_GPU_POOL (object)->reclaimer);
  gst_object_unref (GST_GPU_POOL (object)->allocator);

  G_OBJECT_CLASS (gst_gpu_pool_parent_class)->finalize (object);
}

static void
gst_gpu_pool_class_init (GstGpuPoolClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_pool_finalize;
  GST_BUFFER_POOL_CLASS (klass)->set_config = gst_gpu_pool_set_config;
  GST_BUFFER_POOL_CLASS (klass)->start = gst_gpu_pool_start;
  GST_BUFFER_POOL_CLASS (klass)->stop = gst_gpu_pool_stop;
  GST_BUFFER_POOL_CLASS (klass)->flush_start = gst_gpu_pool_flush_start;
  GST_BUFFER_POOL_CLASS (klass)->acquire_buffer = gst_gpu_pool_acquire_buffer;
  GST_BUFFER_POOL_CLASS (klass)->release_buffer = gst_gpu_pool_release_buffer;
  GST_BUFFER_POOL_CLASS (klass)->alloc_buffer = gst_gpu_pool_alloc_buffer;
  GST_BUFFER_POOL_CLASS (klass)->free_buffer = gst_gpu_pool_free_buffer;
}

static void
gst_gpu_pool_init (GstGpuPool *self)
{
}
