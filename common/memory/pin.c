/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/pin.h"

#include <errno.h>
#include <gst/allocators/allocators.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "memory/log.h"
#include "memory/slab.h"

/* GStreamer puts the bytes of its own system memory right after a structure smaller than this. */
#define LARGEST_HEADER (sizeof (GstMemory) + 64)

typedef enum {
  SEEN,     /* not yet known to come back */
  UNPINNED, /* comes back, and waits for room in the budget */
  PINNED,
  REFUSED, /* for good */
} State;

/* Why the device cannot reach memory in each state, if it cannot. */
static const gchar *const reasons[] = {
  [SEEN] = "the memory is new, and is pinned only once it comes back",
  [UNPINNED] = "the limit on pinned memory has been reached (GST_GPU_PINNED_LIMIT)",
  [PINNED] = "the memory is pinned for another device, or only for reading",
  [REFUSED] = "the memory is a private mapping, or the driver refused to pin it",
};

struct _GstGpuPin {
  GMutex lock;
  State state;

  /* The first sighting. Another branch of a tee, or another frame in the same memory, does not show
   * that the memory is being reused. */
  guint queue_id;
  gsize offset;

  gsize size;
  guint8 *host; /* NULL until it comes back, and if it cannot be mapped */
  gboolean owns_mapping;
  gboolean read_only;
  int dmabuf; /* or -1 */

  GstGpuContext *context; /* until the unpinning is deferred */
  GstGpuDevice *device;
  guint8 *address;
};

#define PIN_QUARK g_quark_from_static_string ("gst-gpu-pin")

static void
pin_free (gpointer data)
{
  GstGpuPin *pin = data;

  if (pin->state == PINNED) {
    gst_gpu_device_unpin (pin->device, pin->host);
    gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, pin->size);
  }
  if (pin->owns_mapping)
    munmap (pin->host, pin->size);
  g_mutex_clear (&pin->lock);
  g_free (pin);
}

/* Runs just before the root memory is freed. Unpinning stalls the device, so it is deferred if the
 * addresses are ours to keep. Other memory may be gone once this returns. */
static void
on_memory_freed (gpointer data)
{
  GstGpuPin *pin = data;
  g_autoptr (GstGpuContext) context = g_steal_pointer (&pin->context);

  /* The file is let go of at once, so that a camera can free its buffers. */
  if (context && pin->owns_mapping &&
      mmap (pin->host, pin->size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
          MAP_FAILED) {
    gst_gpu_device_defer (pin->device, pin_free, pin, pin->size);
    return;
  }
  if (context)
    gst_gpu_device_wait_until_idle (pin->device);
  pin_free (pin);
}

/* Keeps a memory that has lost its last reference, until its deferred unpinning. */
static gboolean
keep_memory (GstMiniObject *root)
{
  GstGpuPin *pin = gst_mini_object_get_qdata (root, PIN_QUARK);
  g_autoptr (GstGpuContext) context = g_steal_pointer (&pin->context);

  root->dispose = NULL;
  gst_gpu_device_defer (
      pin->device, (GDestroyNotify) gst_mini_object_unref, gst_mini_object_ref (root), pin->size);
  return FALSE;
}

/* Whether the bytes at @host belong to @root alone, and are not somebody's that it wraps. */
static gboolean
owns_its_bytes (GstMemory *root, const guint8 *host)
{
  return gst_memory_is_type (root, GST_ALLOCATOR_SYSMEM) && root->align > 0 &&
      !root->mini_object.dispose &&
      (guintptr) host - (guintptr) root <= LARGEST_HEADER + root->align;
}

static gboolean
qualifies (GstMemory *root)
{
  return root->allocator &&
      (gst_is_fd_memory (root) || gst_memory_is_type (root, GST_ALLOCATOR_SYSMEM) ||
          gst_memory_is_type (root, "V4l2Memory") || gst_memory_is_type (root, "xvimage"));
}

/* Returns the memory's record, or makes one and returns NULL. */
static GstGpuPin *
find_or_note (GstMemory *root, guint queue_id, gsize offset)
{
  static GMutex lock;
  const GQuark quark = PIN_QUARK;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GstGpuPin *pin = gst_mini_object_get_qdata (GST_MINI_OBJECT (root), quark);

  if (pin)
    return pin;

  pin = g_new (GstGpuPin, 1);
  *pin = (GstGpuPin){ .queue_id = queue_id, .offset = offset, .size = root->maxsize, .dmabuf = -1 };
  g_mutex_init (&pin->lock);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (root), quark, pin, on_memory_freed);
  return NULL;
}

/* Whether writes at @address reach the file that is mapped there. Only the kernel can say:
 * GStreamer keeps that flag to itself, and a private mapping looks like its file until it is
 * written. */
static gboolean
is_shared_mapping (gconstpointer address)
{
  FILE *maps = fopen ("/proc/self/maps", "re");
  g_autofree gchar *line = NULL;
  gboolean is_shared = FALSE;
  gsize room = 0;

  /* Each line starts as "7f00-7f80 rw-s", and the addresses rise. */
  while (maps && getline (&line, &room, maps) > 0) {
    gchar *rest;
    const guint64 start = g_ascii_strtoull (line, &rest, 16);

    if ((guintptr) address < g_ascii_strtoull (rest + 1, &rest, 16)) {
      is_shared = (guintptr) address >= start && rest[4] == 's';
      break;
    }
  }
  if (maps)
    fclose (maps);
  return is_shared;
}

/* GStreamer unmaps fd memory after each use, which would leave a pin with nothing under it. */
static void
map_fd (GstGpuPin *pin, GstMemory *memory)
{
  const int fd = gst_fd_memory_get_fd (memory);
  guint8 *host = mmap (NULL, pin->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

  if (host == MAP_FAILED) {
    pin->read_only = TRUE;
    host = mmap (NULL, pin->size, PROT_READ, MAP_SHARED, fd, 0);
  }
  if (host == MAP_FAILED)
    return;

  pin->host = host;
  pin->owns_mapping = TRUE;
  pin->dmabuf = gst_is_dmabuf_memory (memory) ? fd : -1;
}

static gboolean
find_host_pointer (GstGpuPin *pin, GstMemory *memory)
{
  GstMapInfo map;

  if (!gst_memory_map (memory, &map, GST_MAP_READ))
    return FALSE;
  if (!gst_is_fd_memory (memory))
    pin->host = map.data - memory->offset;
  else if (is_shared_mapping (map.data))
    map_fd (pin, memory);
  gst_memory_unmap (memory, &map);
  return pin->host != NULL;
}

static State
try_to_pin (GstGpuPin *pin, GstMemory *root, const GstGpuElementQueue *element_queue)
{
  GstGpuDevice *device = gst_gpu_context_get_device (element_queue->context);

  if (gst_gpu_has_too_much_deferred (device))
    return UNPINNED;
  if (!gst_gpu_slabs_make_room (device, GST_GPU_BUDGET_FRAMES, pin->size)) {
    gst_gpu_stats_add (element_queue->stats, GST_GPU_STAT_PINS_REFUSED, 1);
    return UNPINNED;
  }

  g_autoptr (GError) error = NULL;
  if (!pin->read_only)
    pin->address = gst_gpu_device_pin (device, pin->host, pin->size, FALSE, NULL);
  if (!pin->address) {
    pin->address = gst_gpu_device_pin (device, pin->host, pin->size, TRUE, &error);
    pin->read_only |= pin->address != NULL;
  }
  if (!pin->address) {
    GST_INFO ("The memory at %p cannot be pinned, so it is staged from now on. %s", pin->host,
        error->message);
    gst_gpu_budget_give_back (GST_GPU_BUDGET_FRAMES, pin->size);
    return REFUSED;
  }

  gst_gpu_stats_add (element_queue->stats, GST_GPU_STAT_ALLOCATIONS, 1);
  pin->context = gst_object_ref (element_queue->context);
  pin->device = device;
  if (owns_its_bytes (root, pin->host))
    root->mini_object.dispose = keep_memory;
  return PINNED;
}

static void
sync_dmabuf (const GstGpuPin *pin, GstMapFlags access, guint64 phase)
{
  struct dma_buf_sync sync = {
    .flags = phase | (access & GST_MAP_WRITE ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ),
  };

  while (pin->dmabuf >= 0 && ioctl (pin->dmabuf, DMA_BUF_IOCTL_SYNC, &sync) < 0 &&
      (errno == EINTR || errno == EAGAIN))
    continue;
}

static gboolean
advance (GstGpuPin *pin, GstMemory *memory, gsize offset, const GstGpuElementQueue *element_queue)
{
  const guint queue_id = gst_gpu_queue_get_id (element_queue->queue);

  if (pin->state == SEEN && pin->offset == offset) {
    /* The first element queue may be gone, so a later one takes its place. */
    if (pin->queue_id == queue_id)
      pin->state = find_host_pointer (pin, memory) ? UNPINNED : REFUSED;
    pin->queue_id = MAX (pin->queue_id, queue_id);
  }
  if (pin->state == UNPINNED)
    pin->state = try_to_pin (pin, memory->parent ? memory->parent : memory, element_queue);
  return pin->host != NULL;
}

GstGpuPin *
gst_gpu_pin_begin (GstMemory *memory, gsize offset, GstMapFlags access,
    const GstGpuElementQueue *element_queue, guint8 **host, guint8 **address, const gchar **why_not)
{
  GstMemory *root = memory->parent ? memory->parent : memory;
  const gsize start = memory->offset + offset;

  *why_not = "memory of that type may move, so it cannot be pinned";
  if (!qualifies (root))
    return NULL;

  GstGpuPin *pin = find_or_note (root, gst_gpu_queue_get_id (element_queue->queue), start);
  *why_not = reasons[SEEN];
  if (!pin)
    return NULL;

  g_mutex_lock (&pin->lock);
  const gboolean usable =
      advance (pin, memory, start, element_queue) && !(pin->read_only && (access & GST_MAP_WRITE));
  if (usable) {
    *host = pin->host + start;
    *address = pin->context == element_queue->context ? pin->address + start : NULL;
  }
  *why_not = reasons[pin->state];
  g_mutex_unlock (&pin->lock);

  if (!usable)
    return NULL;
  sync_dmabuf (pin, access, DMA_BUF_SYNC_START);
  return pin;
}

void
gst_gpu_pin_end (GstGpuPin *pin, GstMapFlags access)
{
  sync_dmabuf (pin, access, DMA_BUF_SYNC_END);
}
