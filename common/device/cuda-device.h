/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the two files of the cuda device share. */
#pragma once

#include "device/backend.h"
#include "device/cuda-driver.h"

G_DECLARE_FINAL_TYPE (GstGpuCudaDevice, gst_gpu_cuda_device, GST, GPU_CUDA_DEVICE, GstGpuDevice)

struct _GstGpuCudaDevice {
  GstGpuDevice parent;

  const GstGpuCudaDriver *driver;
  CUdevice handle;
  CUcontext context;

  GMutex lock;
  GHashTable *modules; /* image -> CUmodule */
};

/* Makes a driver call in @in_context, and leaves the thread's own as it was. */
#define CALL_IN(device, in_context, function, ...) \
  G_GNUC_EXTENSION ({ \
    const GstGpuCudaDriver *driver_ = ((const GstGpuCudaDevice *) (device))->driver; \
    CUresult result_ = driver_->CtxPushCurrent (in_context); \
    if (result_ == CUDA_SUCCESS) { \
      result_ = driver_->function (__VA_ARGS__); \
      driver_->CtxPopCurrent (&(CUcontext){ NULL }); \
    } \
    result_; \
  })

/* The same in the primary context. */
#define CALL(device, ...) \
  CALL_IN (device, ((const GstGpuCudaDevice *) (device))->context, __VA_ARGS__)

/* Sets the functions that serve foreign.h. */
void gst_gpu_cuda_foreign_init (GstGpuDeviceClass *klass);
