/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cpu device: as asynchronous as a GPU, and at least as strict as its driver. */
#include "device/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "device/cpu-stream.h"

#define N_DEVICES 4
#define MODEL "CPU"

/* Memory that queued work may use. */
typedef struct {
  guintptr start, end;
  gboolean on_host;
  gboolean read_only;
} Range;

G_DECLARE_FINAL_TYPE (GstGpuCpuDevice, gst_gpu_cpu_device, GST, GPU_CPU_DEVICE, GstGpuDevice)

struct _GstGpuCpuDevice {
  GstGpuDevice parent;

  /* Only submitting threads take the lock; see cpu-stream.h. */
  GMutex lock;
  GTree *ranges;
  GArray *adopted; /* of Range; these may overlap */
  GHashTable *streams;
  GstGpuWorkHook hook;
  gpointer hook_data;
  struct {
    guint64 made, first_failing, n_failing;
  } calls[GST_GPU_N_CALLS];
  gboolean lost;
  guint n_stalls, n_stalling;
  GCond resumed;
};

typedef struct {
  GstGpuWorkHook hook;
  gpointer hook_data;
  GstGpuWork kind;
  GstGpuCopy copy;
  GstGpuLaunch launch;
  max_align_t args[];
} Work;

G_DEFINE_TYPE (GstGpuCpuDevice, gst_gpu_cpu_device, GST_TYPE_GPU_DEVICE)

/* Counts a call, and fails it if a test asked for that. */
static gboolean
admit (GstGpuDevice *device, GstGpuCall call, GError **error)
{
  static const gchar *const actions[GST_GPU_N_CALLS] = { "allocate device memory",
    "allocate pinned memory", "pin memory", "load a kernel", "create a stream", "create an event",
    "copy a frame", "launch a kernel", "record an event", "order the device's work",
    "finish the device's work" };
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (self->n_stalling > 0)
    g_cond_wait (&self->resumed, &self->lock);

  const guint64 number = ++self->calls[call].made;
  const gboolean fails = number >= self->calls[call].first_failing &&
      number < self->calls[call].first_failing + self->calls[call].n_failing;

  self->lost |= fails && call == GST_GPU_CALL_SYNC;
  if (!fails && !self->lost)
    return TRUE;

  const gboolean no_memory = !self->lost && call <= GST_GPU_CALL_ALLOC_PINNED;
  g_set_error (error, GST_GPU_ERROR, no_memory ? GST_GPU_ERROR_NO_MEMORY : GST_GPU_ERROR_DEVICE,
      "Cannot %s: injected fault.", actions[call]);
  return FALSE;
}

static void
record_all (GstGpuCpuDevice *self, GstGpuEvent *event)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  g_autoptr (GList) streams = g_hash_table_get_keys (self->streams);

  gst_gpu_cpu_streams_record (streams, event);
}

/* Waits for the work of every stream, and admits no call meanwhile. */
static void
stall (GstGpuDevice *device)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  GstGpuEvent *event = gst_gpu_cpu_event_new (TRUE);

  g_mutex_lock (&self->lock);
  self->n_stalls++;
  self->n_stalling++;
  g_mutex_unlock (&self->lock);

  record_all (self, event);
  gst_gpu_cpu_event_sync (event);
  gst_gpu_cpu_event_free (event);

  g_mutex_lock (&self->lock);
  self->n_stalling--;
  g_cond_broadcast (&self->resumed);
  g_mutex_unlock (&self->lock);
}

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

/* Returns its size. */
static gsize
remove_range (GstGpuDevice *device, guint8 *start)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  const Range first_byte = { .start = (guintptr) start, .end = (guintptr) start + 1 };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  const Range *range = g_tree_lookup (self->ranges, &first_byte);
  const gsize size = range ? range->end - range->start : 0;

  if (!g_tree_remove (self->ranges, &first_byte))
    g_critical ("%p is neither allocated nor pinned", start);
  return size;
}

static guint8 *
cpu_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error)
{
  const gboolean pinned = heap == GST_GPU_HEAP_PINNED;
  void *memory = NULL;

  if (!admit (device, pinned ? GST_GPU_CALL_ALLOC_PINNED : GST_GPU_CALL_ALLOC_DEVICE, error))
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
  if (cpu_free_stalls (device, heap, remove_range (device, address)))
    stall (device);
  free (address);
}

static guint8 *
cpu_pin (GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error)
{
  const guintptr start = (guintptr) host;
  const Range range = { start, start + size, .on_host = TRUE, .read_only = read_only };

  if (!admit (device, GST_GPU_CALL_PIN, error))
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
  stall (device);
  remove_range (device, host);
}

static const GstGpuKernel *
cpu_load (GstGpuDevice *device, const GstGpuKernelCode *code, GError **error)
{
  stall (device);
  return admit (device, GST_GPU_CALL_LOAD, error) ? (const GstGpuKernel *) code : NULL;
}

static GstGpuStream *
cpu_stream_new (GstGpuDevice *device, const gchar *name, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);

  if (!admit (device, GST_GPU_CALL_STREAM_NEW, error))
    return NULL;

  GstGpuStream *stream = gst_gpu_cpu_stream_new (name, error);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);
  if (stream)
    g_hash_table_add (self->streams, stream);
  return stream;
}

static void
cpu_stream_free (GstGpuDevice *device, GstGpuStream *stream)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);

  g_mutex_lock (&self->lock);
  g_hash_table_remove (self->streams, stream);
  g_mutex_unlock (&self->lock);
  gst_gpu_cpu_stream_free (stream);
}

static void
cpu_stream_finish (GstGpuDevice *device, GstGpuStream *stream)
{
  gst_gpu_cpu_stream_finish (stream);
}

static void
run_kernel (const GstGpuLaunch *launch)
{
  const GstGpuKernelCode *code = (const GstGpuKernelCode *) launch->kernel;
  g_autofree gpointer shared = g_malloc (launch->shared_size);

  for (guint y = 0; y < launch->grid[1]; y++)
    for (guint x = 0; x < launch->grid[0]; x++)
      code->host (launch->args, (int) x, (int) y, shared);
}

static void
run_work (gpointer data)
{
  const Work *work = data;
  const GstGpuCopy *copy = &work->copy;

  if (work->hook)
    work->hook (work->kind, work->hook_data);
  if (work->launch.kernel)
    run_kernel (&work->launch);
  for (gsize y = 0; y < copy->rows; y++)
    memcpy (copy->dst + y * copy->dst_stride, copy->src + y * copy->src_stride, copy->width);
}

static void
submit (GstGpuCpuDevice *self, GstGpuStream *stream, Work *work)
{
  g_mutex_lock (&self->lock);
  work->hook = self->hook;
  work->hook_data = self->hook_data;
  g_mutex_unlock (&self->lock);

  gst_gpu_cpu_stream_push (stream, run_work, work);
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

/* Whether one side of @copy lies where it may: within one known range, or else, for a pageable
 * copy, outside all of them. */
static gboolean
check_side (GstGpuCpuDevice *self, const GstGpuCopy *copy, gboolean is_dst, gboolean *on_host)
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
cpu_copy (GstGpuDevice *device, GstGpuStream *stream, const GstGpuCopy *copy, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  gboolean from_host;
  gboolean to_host;

  if (!admit (device, GST_GPU_CALL_COPY, error))
    return FALSE;
  if (!check_side (self, copy, FALSE, &from_host) || !check_side (self, copy, TRUE, &to_host)) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_DEVICE,
        "Cannot copy a frame: its memory is not pinned, or the copy leaves it.");
    return FALSE;
  }

  Work *work = g_new0 (Work, 1);
  work->copy = *copy;
  work->kind = gst_gpu_work_of_copy (from_host, to_host);
  submit (self, stream, work);
  return TRUE;
}

static void
run_clear (gpointer data)
{
  const GstGpuCopy *target = data;

  memset (target->dst, 0, target->width);
}

static gboolean
cpu_clear (GstGpuDevice *device, GstGpuStream *stream, guint8 *address, gsize size, GError **error)
{
  const GstGpuCopy target = { .dst = address, .width = size };

  if (!admit (device, GST_GPU_CALL_COPY, error))
    return FALSE;
  gst_gpu_cpu_stream_push (stream, run_clear, g_memdup2 (&target, sizeof target));
  return TRUE;
}

static gboolean
cpu_launch (GstGpuDevice *device, GstGpuStream *stream, const GstGpuLaunch *launch, GError **error)
{
  /* What every CUDA device accepts. */
  const gboolean fits = launch->grid[0] > 0 && launch->grid[1] > 0 && launch->grid[1] <= 65535 &&
      launch->shared_size <= GST_GPU_MOST_SHARED && launch->args_size <= 32764;

  if (!admit (device, GST_GPU_CALL_LAUNCH, error))
    return FALSE;
  if (!fits) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_DEVICE,
        "Cannot launch a kernel: its grid, shared memory or arguments are out of range.");
    return FALSE;
  }

  Work *work = g_malloc0 (sizeof (Work) + launch->args_size);
  work->kind = GST_GPU_WORK_COMPUTE;
  work->launch = *launch;
  work->launch.args = memcpy (work->args, launch->args, launch->args_size);
  submit (GST_GPU_CPU_DEVICE (device), stream, work);
  return TRUE;
}

static gboolean
cpu_record (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error)
{
  if (!admit (device, GST_GPU_CALL_RECORD, error))
    return FALSE;
  gst_gpu_cpu_stream_record (stream, event);
  return TRUE;
}

static gboolean
cpu_wait (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error)
{
  if (!admit (device, GST_GPU_CALL_WAIT, error))
    return FALSE;
  gst_gpu_cpu_stream_wait (stream, event);
  return TRUE;
}

static gboolean
check_stream (GstGpuDevice *device, gpointer stream, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return !stream || g_hash_table_contains (self->streams, stream) ||
      gst_gpu_refuse (error,
          "A CUDA stream was given, but the frame is on the %s device. Give NULL.",
          gst_gpu_device_get_name (device));
}

static gboolean
cpu_foreign_wait (GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error)
{
  return check_stream (device, stream, error) && cpu_wait (device, stream, event, error);
}

static gboolean
cpu_foreign_record (GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error)
{
  if (stream != GST_GPU_FOREIGN_ALL)
    return check_stream (device, stream, error) && cpu_record (device, stream, event, error);
  if (!admit (device, GST_GPU_CALL_RECORD, error))
    return FALSE;
  record_all (GST_GPU_CPU_DEVICE (device), event);
  return TRUE;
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

static GstGpuEvent *
cpu_event_new (GstGpuDevice *device, GstGpuEventKind kind, GError **error)
{
  return admit (device, GST_GPU_CALL_EVENT_NEW, error)
      ? gst_gpu_cpu_event_new (kind == GST_GPU_EVENT_WAKING)
      : NULL;
}

static void
cpu_event_free (GstGpuDevice *device, GstGpuEvent *event)
{
  gst_gpu_cpu_event_free (event);
}

static gboolean
cpu_event_poll (GstGpuDevice *device, GstGpuEvent *event, gboolean *reached, GError **error)
{
  *reached = gst_gpu_cpu_event_get_time (event) > 0;
  return !*reached || admit (device, GST_GPU_CALL_SYNC, error);
}

static gboolean
cpu_event_sync (GstGpuDevice *device, GstGpuEvent *event, GError **error)
{
  gst_gpu_cpu_event_sync (event);
  return admit (device, GST_GPU_CALL_SYNC, error);
}

static gboolean
cpu_event_interval (GstGpuDevice *device, GstGpuEvent *from, GstGpuEvent *to, gint64 *interval)
{
  *interval = gst_gpu_cpu_event_get_time (to) - gst_gpu_cpu_event_get_time (from);
  return TRUE;
}

static gboolean
cpu_is_on_host (GstGpuDevice *device, const guint8 *address)
{
  gboolean on_host;

  check_side (GST_GPU_CPU_DEVICE (device), &(GstGpuCopy){ .src = address, .width = 1, .rows = 1 },
      FALSE, &on_host);
  return on_host;
}

GstGpuDevice *
gst_gpu_cpu_device_open (guint index, GError **error)
{
  if (index >= N_DEVICES) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "Cannot open cpu:%u. There are %d cpu devices, numbered from 0.", index, N_DEVICES);
    return NULL;
  }

  GstGpuDevice *device = g_object_new (gst_gpu_cpu_device_get_type (), NULL);
  gst_gpu_device_describe (device, MODEL, FALSE);
  gst_gpu_device_set_shared (device);
  return device;
}

void
gst_gpu_cpu_device_set_hook (GstGpuDevice *device, GstGpuWorkHook hook, gpointer data)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->hook = hook;
  self->hook_data = data;
}

void
gst_gpu_cpu_device_fail (GstGpuDevice *device, GstGpuCall call, guint nth, guint count)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  self->calls[call].first_failing = self->calls[call].made + nth;
  self->calls[call].n_failing = count;
}

guint
gst_gpu_cpu_device_count (GstGpuDevice *device, GstGpuCall call)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return (guint) self->calls[call].made;
}

guint
gst_gpu_cpu_device_count_stalls (GstGpuDevice *device)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return self->n_stalls;
}

void
gst_gpu_cpu_device_set_integrated (GstGpuDevice *device)
{
  gst_gpu_device_describe (device, MODEL, TRUE);
}

static void
gst_gpu_cpu_device_finalize (GObject *object)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (object);

  if (g_tree_nnodes (self->ranges) > 0)
    g_critical ("%d blocks are still allocated or pinned", g_tree_nnodes (self->ranges));
  g_tree_unref (self->ranges);
  g_array_unref (self->adopted);
  g_hash_table_unref (self->streams);
  g_cond_clear (&self->resumed);
  g_mutex_clear (&self->lock);

  G_OBJECT_CLASS (gst_gpu_cpu_device_parent_class)->finalize (object);
}

static void
gst_gpu_cpu_device_class_init (GstGpuCpuDeviceClass *klass)
{
  GstGpuDeviceClass *device_class = GST_GPU_DEVICE_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = gst_gpu_cpu_device_finalize;
  device_class->alloc = cpu_alloc;
  device_class->free = cpu_free;
  device_class->free_stalls = cpu_free_stalls;
  device_class->pin = cpu_pin;
  device_class->unpin = cpu_unpin;
  device_class->load = cpu_load;
  device_class->stream_new = cpu_stream_new;
  device_class->stream_free = cpu_stream_free;
  device_class->stream_finish = cpu_stream_finish;
  device_class->copy = cpu_copy;
  device_class->clear = cpu_clear;
  device_class->launch = cpu_launch;
  device_class->record = cpu_record;
  device_class->wait = cpu_wait;
  device_class->foreign_wait = cpu_foreign_wait;
  device_class->foreign_record = cpu_foreign_record;
  device_class->adopt = cpu_adopt;
  device_class->disown = cpu_disown;
  device_class->event_new = cpu_event_new;
  device_class->event_free = cpu_event_free;
  device_class->event_poll = cpu_event_poll;
  device_class->event_sync = cpu_event_sync;
  device_class->event_interval = cpu_event_interval;
  device_class->is_on_host = cpu_is_on_host;
}

static void
gst_gpu_cpu_device_init (GstGpuCpuDevice *self)
{
  g_mutex_init (&self->lock);
  g_cond_init (&self->resumed);
  self->ranges = g_tree_new_full (compare_ranges, NULL, g_free, NULL);
  self->adopted = g_array_new (FALSE, FALSE, sizeof (Range));
  self->streams = g_hash_table_new (NULL, NULL);
}
