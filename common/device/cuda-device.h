/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the cuda device share. */
#pragma once

#include "device/backend.h"
#include "device/cuda-driver.h"

G_DECLARE_FINAL_TYPE (GstGpuCudaDevice, gst_gpu_cuda_device, GST, GPU_CUDA_DEVICE, GstGpuDevice)

struct _GstGpuCudaDevice {
  GstGpuDevice parent;

  const GstGpuCudaDriver *driver;
  CUdevice handle;
  CUcontext context;

  /* For each heap, what to ask the virtual memory API for. The type is 0 if that cannot serve it.
   */
  CUmemAllocationProp properties[2];

  GMutex lock;
  GHashTable *mappings; /* address -> size, for the memory from that API */
  GQueue spare_streams;

  GMutex making_streams; /* taken before the one above */
  guint n_streams;

  GMutex loading;
  GHashTable *modules; /* image -> CUmodule */
};

/* Makes a driver call in @in_context, and leaves the thread's own as it was. Unless the thread's
 * capture mode is relaxed, even polling an event ends any graph capture in the process. */
#define CALL_IN(device, in_context, function, ...) \
  G_GNUC_EXTENSION ({ \
    const GstGpuCudaDriver *driver_ = ((const GstGpuCudaDevice *) (device))->driver; \
    CUresult result_ = driver_->CtxPushCurrent (in_context); \
    if (result_ == CUDA_SUCCESS) { \
      CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED; \
      driver_->ThreadExchangeStreamCaptureMode (&mode_); \
      result_ = driver_->function (__VA_ARGS__); \
      driver_->ThreadExchangeStreamCaptureMode (&mode_); \
      driver_->CtxPopCurrent (&(CUcontext){ NULL }); \
    } \
    result_; \
  })

/* The same in the primary context. */
#define CALL(device, ...) \
  CALL_IN (device, ((const GstGpuCudaDevice *) (device))->context, __VA_ARGS__)

/* These set the functions that cuda-foreign.c and cuda-memory.c implement. */
void gst_gpu_cuda_foreign_init (GstGpuDeviceClass *klass);
void gst_gpu_cuda_memory_init (GstGpuDeviceClass *klass);

/* Finds out which heaps the virtual memory API can serve, once the device has its context. */
void gst_gpu_cuda_memory_probe (GstGpuCudaDevice *self);

/* Gives the device access to textures, if the driver has that. */
void gst_gpu_cuda_gl_probe (GstGpuCudaDevice *self);
