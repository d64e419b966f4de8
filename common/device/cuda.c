/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cuda device: each operation is a driver call in the GPU's primary context. */
#include "device/cuda-device.h"
#include "device/cupti.h"
#include "device/device.h"
#include "device/range.h"

G_DEFINE_TYPE (GstGpuCudaDevice, gst_gpu_cuda_device, GST_TYPE_GPU_DEVICE)

static void
cuda_enter (GstGpuDevice *device)
{
  const GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);

  self->driver->CtxPushCurrent (self->context);
}

static void
cuda_leave (GstGpuDevice *device)
{
  GST_GPU_CUDA_DEVICE (device)->driver->CtxPopCurrent (&(CUcontext){ NULL });
}

static const GstGpuKernel *
cuda_load (GstGpuDevice *device, const GstGpuKernelCode *code, GError **error)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->loading);
  CUmodule module = g_hash_table_lookup (self->modules, code->cuda_image);
  CUfunction function = NULL;

  if (!module) {
    if (!gst_gpu_cuda_check (CALL (device, ModuleLoadData, &module, code->cuda_image),
            "load the kernels, which may have been built for another GPU or a newer driver", error))
      return NULL;
    g_hash_table_insert (self->modules, (gpointer) code->cuda_image, module);
  }
  gst_gpu_cuda_check (
      CALL (device, ModuleGetFunction, &function, module, code->name), "find a kernel", error);
  return (const GstGpuKernel *) function;
}

static gboolean
cuda_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error)
{
  const GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  const GstGpuCudaDriver *cu = self->driver;
  int major = 0, minor = 0, version = 0;
  CUresult result = cu->DriverGetVersion (&version);

  if (!result)
    result =
        cu->DeviceGetAttribute (&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, self->handle);
  if (!result)
    result =
        cu->DeviceGetAttribute (&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, self->handle);
  *target = (GstGpuTarget){ 10 * major + minor, version / 1000 };
  return gst_gpu_cuda_check (result, "ask what the GPU is", error);
}

static GstGpuCode *
cuda_code_new (GstGpuDevice *device, gconstpointer image, GError **error)
{
  gchar log[2048] = "";
  CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
  void *values[] = { log, GSIZE_TO_POINTER (sizeof log - 1) };
  CUmodule module = NULL;

  if (!gst_gpu_cuda_check (
          CALL (device, ModuleLoadDataEx, &module, image, G_N_ELEMENTS (options), options, values),
          "load it", error) &&
      *log)
    g_prefix_error (error, "%s\n", g_strchomp (log));
  return (GstGpuCode *) module;
}

static void
cuda_code_free (GstGpuDevice *device, GstGpuCode *code)
{
  CALL (device, ModuleUnload, (CUmodule) code);
}

static const GstGpuKernel *
cuda_code_find (GstGpuDevice *device, GstGpuCode *code, const gchar *name)
{
  CUfunction function = NULL;

  return CALL (device, ModuleGetFunction, &function, (CUmodule) code, name)
      ? NULL
      : (const GstGpuKernel *) function;
}

static GBytes *
cuda_code_read (GstGpuDevice *device, GstGpuCode *code, const gchar *name)
{
  CUdeviceptr address = 0;
  size_t size = 0;

  if (CALL (device, ModuleGetGlobal, &address, &size, (CUmodule) code, name))
    return NULL;

  g_autofree gpointer data = g_malloc (size);
  return CALL (device, MemcpyDtoH, data, address, size) ? NULL : g_bytes_new (data, size);
}

/* Every few dozen streams the driver stalls the device to make one, and it keeps the memory of
 * those that are destroyed. So streams are reused, and a shared device makes them in batches, while
 * it is idle. */
#define SMALLEST_BATCH 32
#define LARGEST_BATCH 128

static void
cuda_stream_free (GstGpuDevice *device, GstGpuStream *stream)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_queue_push_head (&self->spare_streams, stream);
}

static CUstream
take_spare_stream (GstGpuCudaDevice *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  return g_queue_pop_head (&self->spare_streams);
}

static CUresult
make_streams (GstGpuCudaDevice *self, CUstream *first)
{
  GstGpuDevice *device = GST_GPU_DEVICE (self);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->making_streams);
  const gboolean is_shared = gst_gpu_device_is_shared (device);
  const guint count = is_shared ? CLAMP (self->n_streams / 2, SMALLEST_BATCH, LARGEST_BATCH) : 1;
  CUstream spare;

  if ((*first = take_spare_stream (self)))
    return CUDA_SUCCESS;
  if (is_shared)
    gst_gpu_device_wait_until_idle (device);

  const CUresult result = CALL (self, StreamCreate, first, CU_STREAM_NON_BLOCKING);
  for (guint i = 1; i < count && !CALL (self, StreamCreate, &spare, CU_STREAM_NON_BLOCKING); i++)
    cuda_stream_free (device, (GstGpuStream *) spare);
  self->n_streams += count;
  return result;
}

static GstGpuStream *
cuda_stream_new (GstGpuDevice *device, const gchar *name, GError **error)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  CUstream stream = take_spare_stream (self);

  if (!stream && !gst_gpu_cuda_check (make_streams (self, &stream), "create a stream", error))
    return NULL;

  cuda_enter (device);
  gst_gpu_nvtx_name_stream (stream, name);
  cuda_leave (device);
  return (GstGpuStream *) stream;
}

static void
cuda_stream_finish (GstGpuDevice *device, GstGpuStream *stream)
{
  CALL (device, StreamSynchronize, (CUstream) stream);
}

static gboolean
cuda_copy (GstGpuDevice *device, GstGpuStream *stream, const GstGpuCopy *copy, GError **error)
{
  const CUDA_MEMCPY2D rows = {
    .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
    .srcDevice = (CUdeviceptr) copy->src,
    .srcPitch = copy->src_stride,
    .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
    .dstDevice = (CUdeviceptr) copy->dst,
    .dstPitch = copy->dst_stride,
    .WidthInBytes = copy->width,
    .Height = copy->rows,
  };
  const CUresult result = copy->rows == 1
      ? CALL (device, MemcpyAsync, rows.dstDevice, rows.srcDevice, copy->width, (CUstream) stream)
      : CALL (device, Memcpy2DAsync, &rows, (CUstream) stream);

  return gst_gpu_cuda_check (result, "copy a frame", error);
}

static gboolean
cuda_clear (GstGpuDevice *device, GstGpuStream *stream, guint8 *address, gsize size, GError **error)
{
  return gst_gpu_cuda_check (
      CALL (device, MemsetD8Async, (CUdeviceptr) address, 0, size, (CUstream) stream),
      "clear a frame", error);
}

static gboolean
cuda_launch (GstGpuDevice *device, GstGpuStream *stream, const GstGpuLaunch *launch, GError **error)
{
  void *args[] = { (void *) launch->args };
  const CUresult result = CALL (device, LaunchKernel, (CUfunction) launch->kernel, launch->grid[0],
      launch->grid[1], 1, launch->block[0], launch->block[1], 1, (guint) launch->shared_size,
      (CUstream) stream, args, NULL);

  return gst_gpu_cuda_check (result, "launch a kernel", error);
}

static gboolean
cuda_record (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error)
{
  return gst_gpu_cuda_check (
      CALL (device, EventRecord, (CUevent) event, (CUstream) stream), "record an event", error);
}

static gboolean
cuda_wait (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error)
{
  return gst_gpu_cuda_check (CALL (device, StreamWaitEvent, (CUstream) stream, (CUevent) event, 0),
      "order the GPU's work", error);
}

static GstGpuEvent *
cuda_event_new (GstGpuDevice *device, GstGpuEventKind kind, GError **error)
{
  const guint flags = (kind == GST_GPU_EVENT_WAKING ? CU_EVENT_BLOCKING_SYNC : 0) |
      (kind == GST_GPU_EVENT_TIMED ? 0 : CU_EVENT_DISABLE_TIMING);
  CUevent event = NULL;

  gst_gpu_cuda_check (CALL (device, EventCreate, &event, flags), "create an event", error);
  return (GstGpuEvent *) event;
}

static void
cuda_event_free (GstGpuDevice *device, GstGpuEvent *event)
{
  CALL (device, EventDestroy, (CUevent) event);
}

static gboolean
cuda_event_poll (GstGpuDevice *device, GstGpuEvent *event, gboolean *reached, GError **error)
{
  const CUresult result = CALL (device, EventQuery, (CUevent) event);

  *reached = result == CUDA_SUCCESS;
  return result == CUDA_ERROR_NOT_READY ||
      gst_gpu_cuda_check (result, "finish the GPU's work", error);
}

static gboolean
cuda_event_sync (GstGpuDevice *device, GstGpuEvent *event, GError **error)
{
  return gst_gpu_cuda_check (
      CALL (device, EventSynchronize, (CUevent) event), "finish the GPU's work", error);
}

static gboolean
cuda_event_interval (GstGpuDevice *device, GstGpuEvent *from, GstGpuEvent *to, gint64 *interval)
{
  float milliseconds = 0;
  const CUresult result =
      CALL (device, EventElapsedTime, &milliseconds, (CUevent) from, (CUevent) to);

  *interval = (gint64) (1e6 * milliseconds);
  return result == CUDA_SUCCESS;
}

static gboolean
cuda_is_on_host (GstGpuDevice *device, const guint8 *address)
{
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  guint type = 0;

  CALL (device, PointerGetAttributes, 1, &name, (void *[]){ &type }, (CUdeviceptr) address);
  return type != CU_MEMORYTYPE_DEVICE;
}

/* As nvidia-smi gives it. */
static gchar *
read_uuid (const GstGpuCudaDriver *cu, CUdevice gpu)
{
  GString *text = g_string_new ("GPU");
  CUuuid uuid = { { 0 } };

  cu->DeviceGetUuid (&uuid, gpu);
  for (gsize i = 0; i < sizeof uuid.bytes; i++) {
    const gboolean starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);

    g_string_append_printf (text, "%s%02x", starts_group ? "-" : "", (guint8) uuid.bytes[i]);
  }
  return g_string_free (text, FALSE);
}

gint
gst_gpu_cuda_device_find (const gchar *id)
{
  const GstGpuCudaDriver *cu = gst_gpu_cuda_driver_get (NULL);
  CUdevice gpu;

  for (gint index = 0; cu && !cu->DeviceGet (&gpu, index); index++) {
    g_autofree gchar *uuid = read_uuid (cu, gpu);

    if (g_str_equal (uuid, id))
      return index;
  }
  return -1;
}

static gboolean
attach (GstGpuCudaDevice *self, guint index, GError **error)
{
  const GstGpuCudaDriver *cu = self->driver = gst_gpu_cuda_driver_get (error);
  gchar model[256];
  int count = 0;
  int integrated = 0;
  int version = 0;
  int was_active = 0;

  if (!cu || !gst_gpu_cuda_check (cu->DeviceGetCount (&count), "count the GPUs", error))
    return FALSE;
  if (index >= (guint) count) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "This process can see %d GPU%s, numbered from 0.", count, count == 1 ? "" : "s");
    return FALSE;
  }

  CUresult result = cu->DeviceGet (&self->handle, (int) index);
  if (!result)
    result = cu->DeviceGetName (model, sizeof model, self->handle);
  if (!result)
    result = cu->DeviceGetAttribute (&integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, self->handle);
  if (!result)
    result = cu->DevicePrimaryCtxGetState (self->handle, &(guint){ 0 }, &was_active);
  if (!result)
    result = cu->DevicePrimaryCtxRetain (&self->context, self->handle);
  if (!gst_gpu_cuda_check (result, "create its context", error))
    return FALSE;

  if (gst_gpu_range_has_listener () && !cu->DriverGetVersion (&version))
    gst_gpu_cupti_start (version / 1000);

  g_autofree gchar *uuid = read_uuid (cu, self->handle);
  gst_gpu_device_set_id (GST_GPU_DEVICE (self), uuid);
  gst_gpu_cuda_memory_probe (self);
  gst_gpu_cuda_gl_probe (self);
  gst_gpu_device_describe (GST_GPU_DEVICE (self), model, integrated);
  if (was_active)
    gst_gpu_device_set_shared (GST_GPU_DEVICE (self));
  return TRUE;
}

GstGpuDevice *
gst_gpu_cuda_device_open (guint index, GError **error)
{
  g_autoptr (GstGpuCudaDevice) self = g_object_new (gst_gpu_cuda_device_get_type (), NULL);
  g_autoptr (GError) cause = NULL;

  if (!attach (self, index, &cause)) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE, "Cannot open cuda:%u. %s", index,
        cause->message);
    return NULL;
  }
  return GST_GPU_DEVICE (g_steal_pointer (&self));
}

static void
unload_module (gpointer image, gpointer module, gpointer self)
{
  CALL (self, ModuleUnload, module);
}

static void
gst_gpu_cuda_device_finalize (GObject *object)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (object);

  for (CUstream stream; (stream = take_spare_stream (self));)
    CALL (self, StreamDestroy, stream);
  g_hash_table_foreach (self->modules, unload_module, self);
  g_hash_table_unref (self->modules);
  g_hash_table_unref (self->mappings);
  g_mutex_clear (&self->making_streams);
  g_mutex_clear (&self->loading);
  g_mutex_clear (&self->lock);
  if (self->context)
    self->driver->DevicePrimaryCtxRelease (self->handle);

  G_OBJECT_CLASS (gst_gpu_cuda_device_parent_class)->finalize (object);
}

static void
gst_gpu_cuda_device_class_init (GstGpuCudaDeviceClass *klass)
{
  GstGpuDeviceClass *device_class = GST_GPU_DEVICE_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = gst_gpu_cuda_device_finalize;
  device_class->load = cuda_load;
  device_class->enter = cuda_enter;
  device_class->leave = cuda_leave;
  device_class->get_target = cuda_get_target;
  device_class->code_new = cuda_code_new;
  device_class->code_free = cuda_code_free;
  device_class->code_find = cuda_code_find;
  device_class->code_read = cuda_code_read;
  device_class->stream_new = cuda_stream_new;
  device_class->stream_free = cuda_stream_free;
  device_class->stream_finish = cuda_stream_finish;
  device_class->copy = cuda_copy;
  device_class->clear = cuda_clear;
  device_class->launch = cuda_launch;
  device_class->record = cuda_record;
  device_class->wait = cuda_wait;
  device_class->event_new = cuda_event_new;
  device_class->event_free = cuda_event_free;
  device_class->event_poll = cuda_event_poll;
  device_class->event_sync = cuda_event_sync;
  device_class->event_interval = cuda_event_interval;
  device_class->is_on_host = cuda_is_on_host;
  gst_gpu_cuda_foreign_init (device_class);
  gst_gpu_cuda_memory_init (device_class);
}

static void
gst_gpu_cuda_device_init (GstGpuCudaDevice *self)
{
  g_mutex_init (&self->lock);
  g_mutex_init (&self->making_streams);
  g_mutex_init (&self->loading);
  self->mappings = g_hash_table_new (NULL, NULL);
  self->modules = g_hash_table_new (NULL, NULL);
}
