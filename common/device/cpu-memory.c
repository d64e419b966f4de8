/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cpu device's memory. It keeps a list of it, so that it can refuse what a driver would. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/cpu-device.h"

/* Memory that queued work may use. */
typedef struct {
  guintptr start, end;
  gboolean on_host;
  gboolean read_only;
  gboolean is_mapped; /* from a descriptor */
} Range;

/* Ranges that overlap compare as equal. */
static gint
compare_ranges (gconstpointer first, gconstpointer second, gpointer unused)
{
  const Range *a = first;
  const Range *b = second;

  return (a->start >= b->end) - (a->end <= b->start);
}

static gboolean
add_range (GstGpuDevice *device, const Range *range)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  if (g_tree_lookup (self->ranges, range))
    return FALSE;

  Range *copy = g_memdup2 (range, sizeof *range);
  g_tree_insert (self->ranges, copy, copy);
  return TRUE;
}

static Range
remove_range (GstGpuDevice *device, guint8 *start)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  const Range first_byte = { .start = (guintptr) start, .end = (guintptr) start + 1 };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Range *range = g_tree_lookup (self->ranges, &first_byte);
  const Range removed = range ? *range : (Range){ 0 };

  if (!g_tree_remove (self->ranges, &first_byte))
    g_critical ("%p is neither allocated nor pinned", start);
  return removed;
}

static guint8 *
cpu_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error)
{
  const gboolean pinned = heap == GST_GPU_HEAP_PINNED;
  void *memory = NULL;

  if (!gst_gpu_cpu_admit (
          device, pinned ? GST_GPU_CALL_ALLOC_PINNED : GST_GPU_CALL_ALLOC_DEVICE, error))
    return NULL;
  if (posix_memalign (&memory, GST_GPU_DEVICE_ALIGNMENT, size) != 0) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_MEMORY,
        "Cannot allocate %" G_GSIZE_FORMAT " bytes: out of memory.", size);
    return NULL;
  }

  const guintptr start = (guintptr) memory;
  if (!add_range (device, &(Range){ .start = start, .end = start + size, .on_host = pinned }))
    g_critical ("%p was freed while it was pinned", memory);
  return memory;
}

static gboolean
cpu_free_stalls (GstGpuDevice *device, GstGpuHeap heap, gsize size)
{
  return size % GST_GPU_PAGE_SIZE != 0;
}

static void
cpu_free (GstGpuDevice *device, GstGpuHeap heap, guint8 *address)
{
  const Range range = remove_range (device, address);

  if (cpu_free_stalls (device, heap, range.end - range.start))
    gst_gpu_cpu_stall (device);
  if (range.is_mapped)
    munmap (address, range.end - range.start);
  else
    free (address);
}

static guint8 *
map_file (GstGpuDevice *device, int fd, gsize size, gboolean read_only)
{
  guint8 *memory = mmap (NULL, size, PROT_READ | (read_only ? 0 : PROT_WRITE), MAP_SHARED, fd, 0);
  const guintptr start = (guintptr) memory;

  if (memory == MAP_FAILED)
    return NULL;
  add_range (device, &(Range){ start, start + size, .read_only = read_only, .is_mapped = TRUE });
  return memory;
}

static guint8 *
cpu_alloc_shareable (GstGpuDevice *device, gsize size, int *fd, GError **error)
{
  guint8 *memory = NULL;

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_ALLOC_DEVICE, error))
    return NULL;

  *fd = memfd_create ("gst-gpu", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (*fd >= 0 && ftruncate (*fd, (off_t) size) == 0 &&
      fcntl (*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
    memory = map_file (device, *fd, size, FALSE);
  if (!memory) {
    gst_gpu_fail (
        error, GST_GPU_ERROR_NO_MEMORY, "Cannot allocate memory to share: %s.", g_strerror (errno));
    if (*fd >= 0)
      close (*fd);
    return NULL;
  }

  /* From Linux 5.1 on, this leaves the mapping above as the only one that can write. */
  fcntl (*fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
  return memory;
}

static guint8 *
cpu_import (GstGpuDevice *device, int fd, gsize size, GError **error)
{
  const int seals = fcntl (fd, F_GET_SEALS);
  struct stat status;

  /* Reading beyond the end of a file would kill the process. */
  if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat (fd, &status) != 0 ||
      (gsize) status.st_size < size) {
    gst_gpu_fail (error, GST_GPU_ERROR_READ,
        "Cannot map the other process's frame: its descriptor is not %" G_GSIZE_FORMAT
        " bytes of sealed memory.",
        size);
    return NULL;
  }

  guint8 *memory = map_file (device, fd, size, TRUE);
  if (!memory)
    gst_gpu_fail (
        error, GST_GPU_ERROR_READ, "Cannot map the other process's frame: %s.", g_strerror (errno));
  return memory;
}

static guint8 *
cpu_pin (GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error)
{
  const guintptr start = (guintptr) host;
  const Range range = { start, start + size, .on_host = TRUE, .read_only = read_only };

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_PIN, error))
    return NULL;
  if (!add_range (device, &range)) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_DEVICE,
        "Cannot pin memory: part of it is pinned already.");
    return NULL;
  }
  return host;
}

static void
cpu_unpin (GstGpuDevice *device, guint8 *host)
{
  gst_gpu_cpu_stall (device);
  remove_range (device, host);
}

/* Called with the lock held. */
static const Range *
find_range (const GstGpuCpuDevice *self, const Range *part)
{
  for (guint i = 0; i < self->adopted->len; i++) {
    const Range *range = &g_array_index (self->adopted, Range, i);

    if (range->start <= part->start && part->end <= range->end)
      return range;
  }
  return g_tree_lookup (self->ranges, part);
}

gboolean
gst_gpu_cpu_check_side (
    GstGpuCpuDevice *self, const GstGpuCopy *copy, gboolean is_dst, gboolean *on_host)
{
  const guintptr start = (guintptr) (is_dst ? copy->dst : copy->src);
  const gsize stride = is_dst ? copy->dst_stride : copy->src_stride;
  const Range side = { .start = start, .end = start + (copy->rows - 1) * stride + copy->width };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Range *range = find_range (self, &side);

  *on_host = !range || range->on_host;
  if (copy->rows > 1 && stride < copy->width)
    return FALSE;
  if (!range)
    return copy->pageable;
  return range->start <= side.start && side.end <= range->end && !(is_dst && range->read_only);
}

static gboolean
cpu_adopt (GstGpuDevice *device, guint8 *address, gsize size, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  const Range range = { (guintptr) address, (guintptr) address + size };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_array_append_val (self->adopted, range);
  return TRUE;
}

static void
cpu_disown (GstGpuDevice *device, guint8 *address, gsize size)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Range *ranges = &g_array_index (self->adopted, Range, 0);
  guint i = 0;

  while (ranges[i].start != (guintptr) address || ranges[i].end != (guintptr) address + size)
    i++;
  g_array_remove_index_fast (self->adopted, i);
}

static gboolean
cpu_is_on_host (GstGpuDevice *device, const guint8 *address)
{
  gboolean on_host;

  gst_gpu_cpu_check_side (GST_GPU_CPU_DEVICE (device),
      &(GstGpuCopy){ .src = address, .width = 1, .rows = 1 }, FALSE, &on_host);
  return on_host;
}

void
gst_gpu_cpu_memory_open (GstGpuCpuDevice *self)
{
  self->ranges = g_tree_new_full (compare_ranges, NULL, g_free, NULL);
  self->adopted = g_array_new (FALSE, FALSE, sizeof (Range));
}

void
gst_gpu_cpu_memory_close (GstGpuCpuDevice *self)
{
  if (g_tree_nnodes (self->ranges) > 0)
    g_critical ("%d blocks are still allocated or pinned", g_tree_nnodes (self->ranges));
  g_tree_unref (self->ranges);
  g_array_unref (self->adopted);
}

void
gst_gpu_cpu_memory_init (GstGpuDeviceClass *klass)
{
  klass->alloc = cpu_alloc;
  klass->alloc_shareable = cpu_alloc_shareable;
  klass->import = cpu_import;
  klass->free = cpu_free;
  klass->free_stalls = cpu_free_stalls;
  klass->pin = cpu_pin;
  klass->unpin = cpu_unpin;
  klass->adopt = cpu_adopt;
  klass->disown = cpu_disown;
  klass->is_on_host = cpu_is_on_host;
}
