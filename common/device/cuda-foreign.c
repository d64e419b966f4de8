/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cuda device's dealings with streams and memory that are not its own. */
#include "device/cuda-device.h"
#include "device/device.h"

static CUresult
find_context (const GstGpuCudaDevice *self, CUstream stream, CUcontext *context)
{
  CUdevice gpu;

  if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
    return CALL (self, StreamGetCtx, stream, context);

  if (self->driver->CtxGetCurrent (context) || !*context || self->driver->CtxGetDevice (&gpu) ||
      gpu != self->handle)
    *context = self->context;
  return CUDA_SUCCESS;
}

static gboolean
cuda_foreign_wait (GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error)
{
  CUcontext context;
  CUresult result = find_context (GST_GPU_CUDA_DEVICE (device), stream, &context);

  if (!result)
    result = CALL_IN (device, context, StreamWaitEvent, stream, (CUevent) event, 0);
  return gst_gpu_cuda_check (result, "make the stream wait for the frame", error);
}

/* An event can be recorded only in its own context, but waited for in any. */
static CUresult
relay (const GstGpuCudaDevice *self, CUcontext context, CUstream stream, CUevent event)
{
  CUevent theirs = NULL;
  CUstream ours = NULL;
  CUresult result = CALL_IN (self, context, EventCreate, &theirs, CU_EVENT_DISABLE_TIMING);

  if (!result)
    result = CALL_IN (self, context, EventRecord, theirs, stream);
  if (!result)
    result = CALL (self, StreamCreate, &ours, CU_STREAM_NON_BLOCKING);
  if (!result)
    result = CALL (self, StreamWaitEvent, ours, theirs, 0);
  if (!result)
    result = CALL (self, EventRecord, event, ours);

  if (ours)
    CALL (self, StreamDestroy, ours);
  if (theirs)
    CALL_IN (self, context, EventDestroy, theirs);
  return result;
}

static CUresult
record_all (const GstGpuCudaDevice *self, CUevent event)
{
  if (self->driver->CtxRecordEvent)
    return CALL (self, CtxRecordEvent, self->context, event);

  const CUresult result = CALL (self, CtxSynchronize);
  return result ? result : CALL (self, EventRecord, event, CU_STREAM_PER_THREAD);
}

static CUresult
record_one (const GstGpuCudaDevice *self, CUstream stream, CUevent event)
{
  CUcontext context;
  const CUresult result = find_context (self, stream, &context);

  if (result)
    return result;
  return context == self->context ? CALL (self, EventRecord, event, stream)
                                  : relay (self, context, stream, event);
}

static gboolean
cuda_foreign_record (GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error)
{
  const GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);

  return gst_gpu_cuda_check (stream == GST_GPU_FOREIGN_ALL
          ? record_all (self, (CUevent) event)
          : record_one (self, stream, (CUevent) event),
      "mark the end of the stream's work", error);
}

/* Sets @graph if the stream itself is capturing, and its capture is intact. */
static gboolean
find_capture (GstGpuDevice *device, CUstream stream, CUgraph *graph)
{
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUcontext context;
  CUresult result = find_context (GST_GPU_CUDA_DEVICE (device), stream, &context);

  if (!result)
    result =
        CALL_IN (device, context, StreamGetCaptureInfo, stream, &status, NULL, graph, NULL, NULL);
  if (result || status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
    *graph = NULL;

  /* The legacy default stream cannot be used while a stream that waits for it is capturing. */
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static gboolean
cuda_is_capturing (GstGpuDevice *device, gpointer stream)
{
  return find_capture (device, stream, &(CUgraph){ NULL });
}

static gboolean
cuda_attach_to_graph (GstGpuDevice *device, gpointer stream, GDestroyNotify notify, gpointer data)
{
  CUuserObject object;
  CUgraph graph;

  find_capture (device, stream, &graph);
  return graph &&
      !CALL (
          device, UserObjectCreate, &object, data, notify, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) &&
      !CALL (device, GraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
}

static gboolean
cuda_adopt (GstGpuDevice *device, guint8 *address, gsize size, GError **error)
{
  CUpointer_attribute names[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
    CU_POINTER_ATTRIBUTE_RANGE_SIZE };
  guint type = 0, gpu = 0;
  CUdeviceptr start = 0;
  size_t length = 0;
  void *values[] = { &type, &gpu, &start, &length };

  if (!gst_gpu_cuda_check (CALL (device, PointerGetAttributes, G_N_ELEMENTS (names), names, values,
                               (CUdeviceptr) address),
          "find out where the memory is", error))
    return FALSE;
  if (type != CU_MEMORYTYPE_DEVICE)
    return gst_gpu_fail (
        error, GST_GPU_ERROR_FORMAT, "The memory at %p is not GPU memory.", address);
  if (gpu != gst_gpu_device_get_index (device))
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, "The memory at %p is on cuda:%u, not on %s.",
        address, gpu, gst_gpu_device_get_name (device));

  const gsize room = start + length - (CUdeviceptr) address;
  return size <= room ||
      gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
          "The memory at %p ends after %" G_GSIZE_FORMAT " bytes, not %" G_GSIZE_FORMAT ".",
          address, room, size);
}

static gpointer
cuda_get_context (GstGpuDevice *device)
{
  return GST_GPU_CUDA_DEVICE (device)->context;
}

void
gst_gpu_cuda_foreign_init (GstGpuDeviceClass *klass)
{
  klass->foreign_wait = cuda_foreign_wait;
  klass->foreign_record = cuda_foreign_record;
  klass->is_capturing = cuda_is_capturing;
  klass->attach_to_graph = cuda_attach_to_graph;
  klass->adopt = cuda_adopt;
  klass->get_cuda_context = cuda_get_context;
}
