/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/staging.h"

#include <string.h>

#include "device/range.h"
#include "memory/slab.h"

/* One core copies 5 to 9 GB/s, and less with others beside it. */
#define MAX_THREADS 8

typedef gboolean (*PieceFunc) (guint index, gpointer data, GError **error);

/* The pieces of one copy, for the worker threads that the whole process shares. It is refcounted,
 * because a thread may get to it only after the caller has finished it alone. */
typedef struct {
  gint refs;
  GMutex lock;
  GCond idle;
  PieceFunc func;
  gpointer data;
  guint n_pieces, next, n_running;
  GError *error;
} Batch;

static void
batch_unref (Batch *batch)
{
  if (g_atomic_int_dec_and_test (&batch->refs)) {
    g_cond_clear (&batch->idle);
    g_mutex_clear (&batch->lock);
    g_free (batch);
  }
}

/* Called with the lock held; drops it around each piece. */
static void
run_pieces (Batch *batch)
{
  while (batch->next < batch->n_pieces) {
    const guint index = batch->next++;
    g_autoptr (GError) error = NULL;

    batch->n_running++;
    g_mutex_unlock (&batch->lock);
    const gboolean ok = batch->func (index, batch->data, &error);
    g_mutex_lock (&batch->lock);
    batch->n_running--;

    if (!ok && !batch->error) {
      batch->error = g_steal_pointer (&error);
      batch->next = batch->n_pieces;
    }
  }
}

static void
help (gpointer data, gpointer unused)
{
  Batch *batch = data;

  GST_GPU_RANGE (GST_GPU_RANGE_STAGING);
  g_mutex_lock (&batch->lock);
  run_pieces (batch);
  if (batch->n_running == 0)
    g_cond_signal (&batch->idle);
  g_mutex_unlock (&batch->lock);
  batch_unref (batch);
}

static GThreadPool *
get_pool (void)
{
  static GThreadPool *pool;

  if (g_once_init_enter (&pool)) {
    const gint n_threads = CLAMP ((gint) g_get_num_processors () / 2, 2, MAX_THREADS) - 1;
    GThreadPool *made = g_thread_pool_new (help, NULL, 0, TRUE, NULL);

    /* If the process cannot start them all, the work is shared between fewer. */
    g_thread_pool_set_max_threads (made, n_threads, NULL);
    g_once_init_leave (&pool, made);
  }
  return pool;
}

/* How many threads can work on one batch, including the caller. */
static guint
count_workers (void)
{
  return g_thread_pool_get_num_threads (get_pool ()) + 1;
}

/* Calls @func for each index under @n_pieces, and returns when all calls have. The caller works
 * too, so a batch makes progress however busy the threads are. After a failure no new piece starts.
 */
static gboolean
run_batch (guint n_pieces, PieceFunc func, gpointer data, GError **error)
{
  if (n_pieces == 1)
    return func (0, data, error);

  const guint n_threads = MIN (n_pieces, count_workers ());
  Batch *batch = g_new (Batch, 1);

  *batch = (Batch){ .refs = (gint) n_threads, .func = func, .data = data, .n_pieces = n_pieces };
  g_mutex_init (&batch->lock);
  g_cond_init (&batch->idle);
  g_mutex_lock (&batch->lock);
  for (guint i = 1; i < n_threads; i++)
    g_thread_pool_push (get_pool (), batch, NULL);
  run_pieces (batch);
  while (batch->n_running > 0)
    g_cond_wait (&batch->idle, &batch->lock);
  GError *failure = g_steal_pointer (&batch->error);
  g_mutex_unlock (&batch->lock);
  batch_unref (batch);

  if (failure)
    g_propagate_error (error, failure);
  return !failure;
}

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CACHE_LINE ((gsize) 64)
#define N_SLOTS 16
/* Smaller pieces cost more in driver calls and wake-ups than they gain. Holds the longest row. */
#define MIN_PIECE_SIZE ((gsize) 256 << 10)

typedef struct {
  GList link;
  guint8 *data;
  GstGpuFence *read; /* the last upload from the slot */
} Slot;

struct _GstGpuStaging {
  GstGpuDevice *device;
  GMutex lock;
  GCond slot_returned;

  /* Constant once the ring exists. */
  guint8 *ring;
  gboolean pinned;
  gsize slot_size;

  Slot slots[N_SLOTS];
  GQueue free_slots; /* least recently used first */
};

typedef struct {
  GstGpuStaging *staging;
  GstGpuQueue *queue;
  const GstGpuRegion *region;
  gsize step; /* rows per piece, or bytes if the region is one row */
} Job;

GstGpuStaging *
gst_gpu_staging_new (GstGpuDevice *device)
{
  GstGpuStaging *staging = g_new0 (GstGpuStaging, 1);

  staging->device = g_object_ref (device);
  g_mutex_init (&staging->lock);
  g_cond_init (&staging->slot_returned);
  return staging;
}

void
gst_gpu_staging_free (GstGpuStaging *staging)
{
  for (guint i = 0; i < N_SLOTS; i++) {
    g_autoptr (GstGpuFence) read = staging->slots[i].read;
    gst_gpu_fence_wait (read, NULL);
  }
  if (staging->pinned) {
    gst_gpu_device_free (staging->device, GST_GPU_HEAP_PINNED, staging->ring);
    gst_gpu_budget_give_back (GST_GPU_BUDGET_STAGING, N_SLOTS * staging->slot_size);
  } else {
    g_free (staging->ring);
  }
  g_cond_clear (&staging->slot_returned);
  g_mutex_clear (&staging->lock);
  g_object_unref (staging->device);
  g_free (staging);
}

static void
ensure_ring (GstGpuStaging *staging, GstGpuStats *stats)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&staging->lock);

  if (staging->ring)
    return;

  gsize size = gst_gpu_budget_get_ring_size ();
  if (size > 0 && gst_gpu_slabs_make_room (staging->device, GST_GPU_BUDGET_STAGING, size)) {
    staging->ring = gst_gpu_device_alloc (staging->device, GST_GPU_HEAP_PINNED, size, NULL);
    if (!staging->ring)
      gst_gpu_budget_give_back (GST_GPU_BUDGET_STAGING, size);
  }
  staging->pinned = staging->ring != NULL;
  if (!staging->pinned) {
    gst_gpu_stats_add (stats, GST_GPU_STAT_PINS_REFUSED, 1);
    size = GST_GPU_LARGEST_RING;
    staging->ring = g_malloc (size);
  }
  staging->slot_size = size / N_SLOTS;
  gst_gpu_stats_add (stats, GST_GPU_STAT_ALLOCATIONS, 1);

  for (guint i = 0; i < N_SLOTS; i++) {
    Slot *slot = &staging->slots[i];
    *slot = (Slot){ .link.data = slot, .data = staging->ring + i * staging->slot_size };
    g_queue_push_tail_link (&staging->free_slots, &slot->link);
  }
}

/* A thread holds one slot at most, and only for one piece, so the wait always ends. */
static Slot *
take_slot (GstGpuStaging *staging)
{
  g_mutex_lock (&staging->lock);
  while (g_queue_is_empty (&staging->free_slots)) {
    GST_GPU_RANGE (GST_GPU_WAIT_STAGING);
    g_cond_wait (&staging->slot_returned, &staging->lock);
  }
  Slot *slot = g_queue_pop_head_link (&staging->free_slots)->data;
  g_mutex_unlock (&staging->lock);

  /* If that upload failed, its own frame reports it. */
  g_autoptr (GstGpuFence) read = g_steal_pointer (&slot->read);
  gst_gpu_fence_wait (read, NULL);
  return slot;
}

static void
return_slot (GstGpuStaging *staging, Slot *slot)
{
  g_mutex_lock (&staging->lock);
  g_queue_push_tail_link (&staging->free_slots, &slot->link);
  g_cond_signal (&staging->slot_returned);
  g_mutex_unlock (&staging->lock);
}

static gsize
divide_up (gsize a, gsize b)
{
  return (a + b - 1) / b;
}

/* Cuts the job into pieces of at most @max_size bytes, the same number for each thread. */
static gboolean
run (Job *job, gsize max_size, PieceFunc func, GError **error)
{
  const GstGpuRegion *region = job->region;
  const gsize size = region->width * region->rows;
  const gsize unit = region->rows == 1 ? 1 : region->width;
  const gsize n_units = size / unit;
  gsize n_pieces = divide_up (n_units, max_size / unit);

  if (size >= 2 * MIN_PIECE_SIZE) {
    const gsize n_threads = MIN (count_workers (), size / MIN_PIECE_SIZE);
    n_pieces = divide_up (n_pieces, n_threads) * n_threads;
  }
  job->step = divide_up (n_units, n_pieces);
  if (region->rows == 1)
    job->step = GST_ROUND_UP_N (job->step, (gsize) 4096);

  GST_GPU_RANGE (GST_GPU_RANGE_STAGING);
  return run_batch ((guint) divide_up (n_units, job->step), func, job, error);
}

static GstGpuRegion
get_piece (const Job *job, guint index)
{
  GstGpuRegion piece = *job->region;
  const gsize start = index * job->step;

  if (piece.rows == 1) {
    piece.dst += start;
    piece.src += start;
    piece.width = MIN (job->step, piece.width - start);
  } else {
    piece.dst += (gssize) start * piece.dst_stride;
    piece.src += (gssize) start * piece.src_stride;
    piece.rows = MIN (job->step, piece.rows - start);
  }
  return piece;
}

/* A piece is too small for memcpy() to bypass the cache, but the CPU will not read it soon. Stores
 * that do bypass it save reading the destination first. */
static void
copy_past_cache (guint8 *dst, const guint8 *src, gsize size)
{
  gsize done = 0;

#ifdef __SSE2__
  if (size >= 4 * CACHE_LINE) {
    done = -(guintptr) dst % CACHE_LINE;
    memcpy (dst, src, done);
    for (; done + CACHE_LINE <= size; done += CACHE_LINE) {
      __builtin_prefetch (src + done + 16 * CACHE_LINE);
      for (gsize at = done; at < done + CACHE_LINE; at += sizeof (__m128i))
        _mm_stream_si128 ((__m128i *) (dst + at), _mm_loadu_si128 ((const __m128i *) (src + at)));
    }
  }
#endif
  memcpy (dst + done, src + done, size - done);
}

static void
copy_rows (const GstGpuRegion *piece)
{
  for (gssize y = 0; y < (gssize) piece->rows; y++)
    copy_past_cache (
        piece->dst + y * piece->dst_stride, piece->src + y * piece->src_stride, piece->width);
#ifdef __SSE2__
  _mm_sfence ();
#endif
}

static GstGpuRegion
into_slot (GstGpuRegion piece, const Slot *slot)
{
  piece.dst = slot->data;
  piece.dst_stride = (gssize) piece.width;
  return piece;
}

static GstGpuRegion
out_of_slot (GstGpuRegion piece, const Slot *slot)
{
  piece.src = slot->data;
  piece.src_stride = (gssize) piece.width;
  return piece;
}

GstGpuCopy
gst_gpu_region_as_copy (const GstGpuRegion *region)
{
  return (GstGpuCopy){
    .dst = region->dst,
    .src = region->src,
    .dst_stride = (gsize) region->dst_stride,
    .src_stride = (gsize) region->src_stride,
    .width = region->width,
    .rows = region->rows,
  };
}

static gboolean
queue_piece (const Job *job, const GstGpuRegion *piece, GError **error)
{
  GstGpuCopy copy = gst_gpu_region_as_copy (piece);

  copy.pageable = !job->staging->pinned;
  return gst_gpu_queue_copy (job->queue, &copy, error);
}

static gboolean
upload_piece (guint index, gpointer data, GError **error)
{
  const Job *job = data;
  Slot *slot = take_slot (job->staging);
  const GstGpuRegion piece = get_piece (job, index);
  const GstGpuRegion by_cpu = into_slot (piece, slot);
  const GstGpuRegion by_dma = out_of_slot (piece, slot);

  copy_rows (&by_cpu);
  if (queue_piece (job, &by_dma, error))
    slot->read = gst_gpu_queue_signal (job->queue, error);

  const gboolean ok = slot->read != NULL;
  return_slot (job->staging, slot);
  return ok;
}

static gboolean
download_piece (guint index, gpointer data, GError **error)
{
  const Job *job = data;
  Slot *slot = take_slot (job->staging);
  const GstGpuRegion piece = get_piece (job, index);
  const GstGpuRegion by_dma = into_slot (piece, slot);
  const GstGpuRegion by_cpu = out_of_slot (piece, slot);
  const gboolean ok = queue_piece (job, &by_dma, error) && gst_gpu_queue_sync (job->queue, error);

  if (ok)
    copy_rows (&by_cpu);
  return_slot (job->staging, slot);
  return ok;
}

static gboolean
copy_piece (guint index, gpointer job, GError **error)
{
  const GstGpuRegion piece = get_piece (job, index);

  copy_rows (&piece);
  return TRUE;
}

gboolean
gst_gpu_staging_upload (GstGpuStaging *staging, GstGpuQueue *queue, const GstGpuRegion *region,
    GstGpuStats *stats, GError **error)
{
  Job job = { .staging = staging, .queue = queue, .region = region };

  ensure_ring (staging, stats);
  return run (&job, staging->slot_size, upload_piece, error);
}

gboolean
gst_gpu_staging_download (GstGpuStaging *staging, GstGpuQueue *queue, const GstGpuRegion *region,
    GstGpuStats *stats, GError **error)
{
  Job job = { .staging = staging, .queue = queue, .region = region };

  ensure_ring (staging, stats);
  return run (&job, staging->slot_size, download_piece, error);
}

void
gst_gpu_region_copy (const GstGpuRegion *region)
{
  run (&(Job){ .region = region }, region->width * region->rows, copy_piece, NULL);
}
