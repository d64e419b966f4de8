/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/slab.h"

#include <gst/gst.h>
#include <unistd.h>

#include "device/timer.h"

#define MIB ((gsize) 1 << 20)

/* A slab is an eighth of what its heap has already, up to this size, unless one extent needs more.
 * So a lone stream holds little that it does not use, and a thousand need few driver calls. */
#define LARGEST_SHARED_SLAB (32 * MIB)

/* An extent uses a larger slab only if it fills this part, so that a table cannot keep gigabytes.
 */
#define LEAST_SHARE 8

/* The empty slabs of a heap may have this many bytes, or as many as its other slabs have. */
#define MOST_IDLE (256 * MIB)
#define IDLE_TIME (2 * G_TIME_SPAN_SECOND)

#define MOST_DEFERRED (256 * MIB)

/* Under a pinned limit below this, a slab may be smaller than a page. */
#define SMALL_LIMIT (64 * MIB)

typedef struct {
  GList link;
  GstGpuDevice *device;
  GstGpuHeap heap;
  guint8 *address;
  gsize size;
  guint64 number;      /* in the order of allocation */
  gboolean stalls;     /* Freeing it stalls the device. */
  int fd;              /* for other processes, or -1 */
  GstGpuExtent *first; /* at its start */
  gint64 empty_since;  /* 0 while it is in use */
} Slab;

/* The extents of a slab cover it, and no two free ones are neighbours. */
struct _GstGpuExtent {
  Slab *slab;
  gsize offset, size;
  GstGpuExtent *previous, *next;
  GSequenceIter *place;  /* among the free extents, or NULL */
  GstGpuFence *last_use; /* while it is pending */
};

static struct {
  GMutex growing, freeing; /* The locks are taken in this order. */
  GMutex lock;
  GQueue slabs;    /* The empty ones are in the order in which they became so. */
  GSequence *free; /* of extents, sorted by compare_extents() */
  GQueue pending;  /* extents that were freed while queued work used them */
  GQueue unwanted; /* slabs that the timer is to free */
  guint64 n_made;
  gint64 busy_until; /* The device was busy, and is not asked again before this. */
} all;

static void free_unwanted (void);

/* Freeing a slab takes up to milliseconds, and much longer while many threads call the driver. */
static GstGpuTimer timer = { .name = "gpu:free", .run = free_unwanted };

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The best fit comes first, and among equals the oldest slab, so that the newer ones empty. */
static gint
compare_extents (gconstpointer first, gconstpointer second, gpointer unused)
{
  const GstGpuExtent *a = first, *b = second;
  const gint orders[] = {
    COMPARE ((guintptr) a->slab->device, (guintptr) b->slab->device),
    COMPARE (a->slab->heap, b->slab->heap),
    COMPARE (a->size, b->size),
    COMPARE (a->slab->number, b->slab->number),
  };

  for (gsize i = 0; i < G_N_ELEMENTS (orders); i++) {
    if (orders[i])
      return orders[i];
  }
  return COMPARE (a->offset, b->offset);
}

/* The functions from here to drop_excess() are called with the lock held. */

static void
list_as_free (GstGpuExtent *extent)
{
  extent->place = g_sequence_insert_sorted (all.free, extent, compare_extents, NULL);
}

static void
unlist (GstGpuExtent *extent)
{
  g_clear_pointer (&extent->place, g_sequence_remove);
}

static void
join_next (GstGpuExtent *extent)
{
  g_autofree GstGpuExtent *next = extent->next;

  unlist (extent);
  unlist (next);
  extent->size += next->size;
  extent->next = next->next;
  if (extent->next)
    extent->next->previous = extent;
}

static void
drop_slab (Slab *slab)
{
  unlist (slab->first);
  g_clear_pointer (&slab->first, g_free);
  g_queue_unlink (&all.slabs, &slab->link);
  g_queue_push_tail_link (&all.unwanted, &slab->link);
  gst_gpu_timer_schedule (&timer, 0);
}

static void
put_back (GstGpuExtent *extent)
{
  Slab *slab = extent->slab;

  if (slab->fd >= 0) {
    drop_slab (slab);
    return;
  }
  if (extent->next && extent->next->place)
    join_next (extent);
  if (extent->previous && extent->previous->place) {
    extent = extent->previous;
    join_next (extent);
  }
  list_as_free (extent);
  if (extent->size == slab->size) {
    slab->empty_since = g_get_monotonic_time ();
    g_queue_unlink (&all.slabs, &slab->link);
    g_queue_push_tail_link (&all.slabs, &slab->link);
  }
}

/* Puts back the pending extents whose work has ended. Returns the fence of one of @device's that is
 * left, or NULL. */
static GstGpuFence *
collect_pending (const GstGpuDevice *device)
{
  GstGpuFence *left = NULL;

  for (GList *link = all.pending.head, *next; link; link = next) {
    GstGpuExtent *extent = link->data;

    next = link->next;
    if (gst_gpu_fence_has_ended (extent->last_use)) {
      g_queue_delete_link (&all.pending, link);
      g_clear_pointer (&extent->last_use, gst_gpu_fence_unref);
      put_back (extent);
    } else if (extent->slab->device == device) {
      left = extent->last_use;
    }
  }
  return left;
}

/* Marks the first @size bytes of @extent as used, and lists the rest as free. */
static GstGpuExtent *
cut (GstGpuExtent *extent, gsize size)
{
  unlist (extent);
  extent->slab->empty_since = 0;
  if (extent->size > size) {
    GstGpuExtent *rest = g_new (GstGpuExtent, 1);

    *rest = (GstGpuExtent){
      .slab = extent->slab,
      .offset = extent->offset + size,
      .size = extent->size - size,
      .previous = extent,
      .next = extent->next,
    };
    if (rest->next)
      rest->next->previous = rest;
    extent->next = rest;
    extent->size = size;
    list_as_free (rest);
  }
  return extent;
}

/* Which empty slabs to drop. */
typedef struct {
  const GstGpuDevice *device; /* or NULL for any */
  GstGpuHeap heap;
  gboolean may_stall;
  gint64 before; /* They have been empty since before this time; 0 for any. */
  guint64 size;  /* No more are dropped once they have this many bytes. */
} Wanted;

/* Starts with the longest empty, and returns whether there was any. */
static gboolean
drop_empty (Wanted wanted)
{
  guint64 size = 0;

  for (GList *link = all.slabs.head, *next; link && size < wanted.size; link = next) {
    Slab *slab = link->data;

    next = link->next;
    if (slab->empty_since && (!wanted.device || slab->device == wanted.device) &&
        slab->heap == wanted.heap && (wanted.may_stall || !slab->stalls) &&
        (!wanted.before || slab->empty_since < wanted.before)) {
      size += slab->size;
      drop_slab (slab);
    }
  }
  return size > 0;
}

static guint64
measure (const GstGpuDevice *device, GstGpuHeap heap, gboolean only_empty)
{
  guint64 size = 0;

  for (const GList *link = all.slabs.head; link; link = link->next) {
    const Slab *slab = link->data;

    if (slab->device == device && slab->heap == heap && (slab->empty_since || !only_empty))
      size += slab->size;
  }
  return size;
}

static void
drop_excess (const GstGpuDevice *device, GstGpuHeap heap)
{
  const guint64 idle = measure (device, heap, TRUE);
  const guint64 bound = MAX (MOST_IDLE, measure (device, heap, FALSE) - idle);

  if (idle > bound)
    drop_empty (
        (Wanted){ .device = device, .heap = heap, .may_stall = TRUE, .size = idle - bound });
}

static void
free_slab (gpointer data)
{
  Slab *slab = data;

  gst_gpu_device_free (slab->device, slab->heap, slab->address);
  if (slab->fd >= 0)
    close (slab->fd);
  if (slab->heap == GST_GPU_HEAP_PINNED)
    gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, slab->size);
  g_free (slab);
}

/* Frees one unwanted slab, or defers that if it stalls the device. Returns FALSE if there is none,
 * and no other thread is still freeing one. */
static gboolean
free_one (void)
{
  g_autoptr (GMutexLocker) freeing = g_mutex_locker_new (&all.freeing);

  g_mutex_lock (&all.lock);
  const GList *link = g_queue_pop_head_link (&all.unwanted);
  g_mutex_unlock (&all.lock);
  if (!link)
    return FALSE;

  Slab *slab = link->data;
  g_autoptr (GstGpuDevice) device = slab->device;
  if (slab->stalls)
    gst_gpu_device_defer (device, free_slab, slab, slab->size);
  else
    free_slab (slab);
  return TRUE;
}

static void
free_unwanted (void)
{
  while (free_one ())
    continue;
}

/* Returns whether there were any such slabs. */
static gboolean
collect_and_drop (Wanted wanted)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);

  collect_pending (NULL);
  return drop_empty (wanted);
}

static GstGpuExtent *
find_free (GstGpuDevice *device, GstGpuHeap heap, gsize size)
{
  GstGpuExtent key = { .slab = &(Slab){ .device = device, .heap = heap }, .size = size };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);

  if (!all.free)
    all.free = g_sequence_new (NULL);
  collect_pending (NULL);

  for (GSequenceIter *place = g_sequence_search (all.free, &key, compare_extents, NULL);
       !g_sequence_iter_is_end (place); place = g_sequence_iter_next (place)) {
    GstGpuExtent *extent = g_sequence_get (place);
    const Slab *slab = extent->slab;

    if (slab->device != device || slab->heap != heap)
      break;
    if (slab->size <= LARGEST_SHARED_SLAB || slab->size / LEAST_SHARE <= size)
      return cut (extent, size);
  }
  return NULL;
}

/* Makes the deferred calls if there are any and the device is idle. Returns whether it did. */
static gboolean
run_deferred_if_idle (GstGpuDevice *device)
{
  g_mutex_lock (&all.lock);
  const gboolean was_busy = g_get_monotonic_time () < all.busy_until;
  g_mutex_unlock (&all.lock);

  if (was_busy || gst_gpu_device_get_deferred_size (device) == 0)
    return FALSE;
  if (gst_gpu_device_is_idle (device)) {
    gst_gpu_device_run_deferred (device);
    return TRUE;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);
  all.busy_until = g_get_monotonic_time () + G_TIME_SPAN_SECOND / 2;
  return FALSE;
}

gboolean
gst_gpu_slabs_make_room (GstGpuDevice *device, GstGpuBudgetUse use, gsize size)
{
  const Wanted any = { .heap = GST_GPU_HEAP_PINNED, .size = 1 };
  const Wanted own = {
    .device = device, .heap = GST_GPU_HEAP_PINNED, .may_stall = TRUE, .size = size
  };

  while (!gst_gpu_budget_take (use, size)) {
    if (!free_one () && !collect_and_drop (any) && !run_deferred_if_idle (device) &&
        !collect_and_drop (own))
      return gst_gpu_budget_take (use, size);
  }
  return TRUE;
}

/* Takes the budget for a pinned slab of the size @preferred, or else for the smallest that can hold
 * @size bytes. Returns the slab's size, or 0. */
static gsize
take_budget (GstGpuDevice *device, gsize size, gsize preferred)
{
  const gsize pages = GST_ROUND_UP_N (size, GST_GPU_PAGE_SIZE);

  if (gst_gpu_budget_take (GST_GPU_BUDGET_FRAMES, preferred))
    return preferred;
  if (gst_gpu_slabs_make_room (device, GST_GPU_BUDGET_FRAMES, pages))
    return pages;
  return gst_gpu_budget_get_limit () < SMALL_LIMIT &&
          gst_gpu_budget_take (GST_GPU_BUDGET_FRAMES, size)
      ? size
      : 0;
}

/* These two return the first @size bytes of a new slab. */
static GstGpuExtent *
list_slab (Slab allocated, gsize size)
{
  Slab *slab = g_memdup2 (&allocated, sizeof allocated);

  g_object_ref (slab->device);
  slab->link.data = slab;
  slab->stalls = gst_gpu_device_free_stalls (slab->device, slab->heap, slab->size);
  slab->first = g_new (GstGpuExtent, 1);
  *slab->first = (GstGpuExtent){ .slab = slab, .size = slab->size };

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);
  slab->number = ++all.n_made;
  g_queue_push_tail_link (&all.slabs, &slab->link);
  return cut (slab->first, size);
}

static GstGpuExtent *
add_slab (GstGpuDevice *device, GstGpuHeap heap, gsize size, gsize preferred, GError **error)
{
  const gboolean is_pinned = heap == GST_GPU_HEAP_PINNED;
  const gsize slab_size = is_pinned ? take_budget (device, size, preferred) : preferred;

  if (slab_size == 0) {
    gst_gpu_fail (error, GST_GPU_ERROR_NO_MEMORY,
        "Cannot pin %" G_GSIZE_FORMAT " more bytes under GST_GPU_PINNED_LIMIT.", size);
    return NULL;
  }

  guint8 *address = gst_gpu_device_alloc (device, heap, slab_size, error);
  if (!address) {
    gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, is_pinned ? slab_size : 0);
    return NULL;
  }

  return list_slab (
      (Slab){ .device = device, .heap = heap, .address = address, .size = slab_size, .fd = -1 },
      size);
}

static GstGpuExtent *
grow (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error)
{
  /* Empty slabs that did not fit show that the frame size has changed. They make way for the new
   * slab, and that gets room to spare in case the size goes on rising. */
  const gboolean is_changing =
      collect_and_drop ((Wanted){ .device = device, .heap = heap, .size = 2 * (guint64) size });
  const gsize share = (gsize) MIN (gst_gpu_slabs_get_size (device, heap) / 8, LARGEST_SHARED_SLAB);
  const gsize least = GST_ROUND_UP_N (size, GST_GPU_PAGE_SIZE);
  const gsize preferred = GST_ROUND_UP_N (
      is_changing ? size + size / 2 : MAX (share / size, 1) * size, GST_GPU_PAGE_SIZE);
  GstGpuExtent *extent = preferred > least ? add_slab (device, heap, size, preferred, NULL) : NULL;

  return extent ? extent : add_slab (device, heap, size, least, error);
}

GstGpuExtent *
gst_gpu_extent_new (
    GstGpuDevice *device, GstGpuHeap heap, gsize size, gboolean *has_grown, GError **error)
{
  GstGpuExtent *extent = find_free (device, heap, size);

  if (extent)
    return extent;

  /* Streams that start together share one new slab. A large extent holds up none of them. */
  g_autoptr (GMutexLocker) locker =
      size <= LARGEST_SHARED_SLAB / 2 ? g_mutex_locker_new (&all.growing) : NULL;
  if (locker && (extent = find_free (device, heap, size)))
    return extent;

  extent = grow (device, heap, size, error);
  *has_grown = extent != NULL;
  return extent;
}

GstGpuExtent *
gst_gpu_extent_new_shareable (GstGpuDevice *device, gsize size, GError **error)
{
  Slab slab = {
    .device = device, .heap = GST_GPU_HEAP_DEVICE, .size = GST_ROUND_UP_N (size, GST_GPU_PAGE_SIZE)
  };

  slab.address = gst_gpu_device_alloc_shareable (device, slab.size, &slab.fd, error);
  return slab.address ? list_slab (slab, slab.size) : NULL;
}

GstGpuExport
gst_gpu_extent_get_export (const GstGpuExtent *extent)
{
  const Slab *slab = extent->slab;

  return (GstGpuExport){ .fd = slab->fd, .id = slab->number, .size = slab->size };
}

guint8 *
gst_gpu_extent_get_address (const GstGpuExtent *extent)
{
  return extent->slab->address + extent->offset;
}

void
gst_gpu_extent_free (GstGpuExtent *extent, GstGpuFence *last_use)
{
  const gboolean has_ended = gst_gpu_fence_has_ended (last_use);
  const Slab *slab = extent->slab;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);

  if (has_ended) {
    put_back (extent);
    if (slab->empty_since)
      drop_excess (slab->device, slab->heap);
  } else {
    extent->last_use = gst_gpu_fence_ref (last_use);
    g_queue_push_tail (&all.pending, extent);
  }
}

guint64
gst_gpu_slabs_get_size (GstGpuDevice *device, GstGpuHeap heap)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);

  return measure (device, heap, FALSE);
}

gboolean
gst_gpu_has_too_much_deferred (GstGpuDevice *device)
{
  return gst_gpu_device_get_deferred_size (device) > MOST_DEFERRED;
}

static GstGpuFence *
ref_pending_use (const GstGpuDevice *device)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&all.lock);
  GstGpuFence *fence = collect_pending (device);

  return fence ? gst_gpu_fence_ref (fence) : NULL;
}

void
gst_gpu_slabs_trim (GstGpuDevice *device, GstGpuTrim how)
{
  const gboolean only_old = how == GST_GPU_TRIM_OLD;
  Wanted wanted = {
    .device = device,
    .may_stall = !only_old,
    .before = only_old ? g_get_monotonic_time () - IDLE_TIME : 0,
    .size = G_MAXUINT64,
  };

  for (GstGpuFence *use; how == GST_GPU_TRIM_ALL && (use = ref_pending_use (device));
       gst_gpu_fence_unref (use))
    gst_gpu_fence_wait (use, NULL);
  for (wanted.heap = GST_GPU_HEAP_DEVICE; wanted.heap <= GST_GPU_HEAP_PINNED; wanted.heap++)
    collect_and_drop (wanted);
  free_unwanted ();

  if (only_old && gst_gpu_has_too_much_deferred (device)) {
    run_deferred_if_idle (device);
  } else if (!only_old && gst_gpu_device_get_deferred_size (device) > 0) {
    gst_gpu_device_wait_until_idle (device);
    gst_gpu_device_run_deferred (device);
  }
}
