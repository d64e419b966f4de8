/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cpu device: as asynchronous as a GPU, and at least as strict as its driver. */
#include "device/cpu-device.h"

#include <string.h>

#include "device/cpu-stream.h"

#define N_DEVICES 4
#define MODEL "CPU"

typedef struct {
  GstGpuWorkHook hook;
  gpointer hook_data;
  GstGpuWork kind;
  GstGpuCopy copy;
  GstGpuLaunch launch;
  max_align_t args[];
} Work;

G_DEFINE_TYPE (GstGpuCpuDevice, gst_gpu_cpu_device, GST_TYPE_GPU_DEVICE)

gboolean
gst_gpu_cpu_admit (GstGpuDevice *device, GstGpuCall call, GError **error)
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

void
gst_gpu_cpu_stall (GstGpuDevice *device)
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

static const GstGpuKernel *
cpu_load (GstGpuDevice *device, const GstGpuKernelCode *code, GError **error)
{
  gst_gpu_cpu_stall (device);
  return gst_gpu_cpu_admit (device, GST_GPU_CALL_LOAD, error) ? (const GstGpuKernel *) code : NULL;
}

static GstGpuStream *
cpu_stream_new (GstGpuDevice *device, const gchar *name, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_STREAM_NEW, error))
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

static gboolean
cpu_copy (GstGpuDevice *device, GstGpuStream *stream, const GstGpuCopy *copy, GError **error)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (device);
  gboolean from_host;
  gboolean to_host;

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_COPY, error))
    return FALSE;
  if (!gst_gpu_cpu_check_side (self, copy, FALSE, &from_host) ||
      !gst_gpu_cpu_check_side (self, copy, TRUE, &to_host)) {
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

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_COPY, error))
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

  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_LAUNCH, error))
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
  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_RECORD, error))
    return FALSE;
  gst_gpu_cpu_stream_record (stream, event);
  return TRUE;
}

static gboolean
cpu_wait (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error)
{
  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_WAIT, error))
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
  if (!gst_gpu_cpu_admit (device, GST_GPU_CALL_RECORD, error))
    return FALSE;
  record_all (GST_GPU_CPU_DEVICE (device), event);
  return TRUE;
}

static GstGpuEvent *
cpu_event_new (GstGpuDevice *device, GstGpuEventKind kind, GError **error)
{
  return gst_gpu_cpu_admit (device, GST_GPU_CALL_EVENT_NEW, error)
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
  return !*reached || gst_gpu_cpu_admit (device, GST_GPU_CALL_SYNC, error);
}

static gboolean
cpu_event_sync (GstGpuDevice *device, GstGpuEvent *event, GError **error)
{
  gst_gpu_cpu_event_sync (event);
  return gst_gpu_cpu_admit (device, GST_GPU_CALL_SYNC, error);
}

static gboolean
cpu_event_interval (GstGpuDevice *device, GstGpuEvent *from, GstGpuEvent *to, gint64 *interval)
{
  *interval = gst_gpu_cpu_event_get_time (to) - gst_gpu_cpu_event_get_time (from);
  return TRUE;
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

void
gst_gpu_cpu_device_set_textures (GstGpuDevice *device, const GstGpuTextures *textures)
{
  gst_gpu_device_set_textures (device, textures);
}

static void
gst_gpu_cpu_device_finalize (GObject *object)
{
  GstGpuCpuDevice *self = GST_GPU_CPU_DEVICE (object);

  gst_gpu_cpu_memory_close (self);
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
  device_class->event_new = cpu_event_new;
  device_class->event_free = cpu_event_free;
  device_class->event_poll = cpu_event_poll;
  device_class->event_sync = cpu_event_sync;
  device_class->event_interval = cpu_event_interval;
  gst_gpu_cpu_memory_init (device_class);
}

static void
gst_gpu_cpu_device_init (GstGpuCpuDevice *self)
{
  g_mutex_init (&self->lock);
  g_cond_init (&self->resumed);
  gst_gpu_cpu_memory_open (self);
  self->streams = g_hash_table_new (NULL, NULL);
}
