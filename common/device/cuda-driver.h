/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The CUDA driver, opened at run time so that the plugin loads on any machine. */
#pragma once

#include <cuda.h>
#include <glib.h>

/* Each function, and the CUDA version whose signature cudaTypedefs.h gives for it. */
#define GST_GPU_CUDA_FUNCTIONS(F) \
  F (Init, 2000) \
  F (DriverGetVersion, 2020) \
  F (GetErrorName, 6000) \
  F (GetErrorString, 6000) \
  F (DeviceGetCount, 2000) \
  F (DeviceGet, 2000) \
  F (DeviceGetName, 2000) \
  F (DeviceGetUuid, 11040) \
  F (DeviceGetAttribute, 2000) \
  F (DevicePrimaryCtxRetain, 7000) \
  F (DevicePrimaryCtxRelease, 11000) \
  F (DevicePrimaryCtxGetState, 7000) \
  F (ThreadExchangeStreamCaptureMode, 10010) \
  F (CtxPushCurrent, 4000) \
  F (CtxPopCurrent, 4000) \
  F (CtxGetCurrent, 4000) \
  F (CtxGetDevice, 2000) \
  F (CtxSynchronize, 2000) \
  F (PointerGetAttributes, 7000) \
  F (MemAlloc, 3020) \
  F (MemFree, 3020) \
  F (MemGetAllocationGranularity, 10020) \
  F (MemCreate, 10020) \
  F (MemExportToShareableHandle, 10020) \
  F (MemImportFromShareableHandle, 10020) \
  F (MemRelease, 10020) \
  F (MemAddressReserve, 10020) \
  F (MemAddressFree, 10020) \
  F (MemMap, 10020) \
  F (MemUnmap, 10020) \
  F (MemSetAccess, 10020) \
  F (MemHostAlloc, 2020) \
  F (MemFreeHost, 2000) \
  F (MemHostRegister, 6050) \
  F (MemHostUnregister, 4000) \
  F (MemHostGetDevicePointer, 3020) \
  F (MemcpyAsync, 4000) \
  F (Memcpy2DAsync, 3020) \
  F (MemsetD8Async, 3020) \
  F (MemcpyDtoH, 3020) \
  F (GraphicsUnregisterResource, 3000) \
  F (GraphicsResourceSetMapFlags, 6050) \
  F (GraphicsMapResources, 3000) \
  F (GraphicsUnmapResources, 3000) \
  F (GraphicsSubResourceGetMappedArray, 3000) \
  F (ModuleLoadData, 2000) \
  F (ModuleLoadDataEx, 2010) \
  F (ModuleGetGlobal, 3020) \
  F (ModuleUnload, 2000) \
  F (ModuleGetFunction, 2000) \
  F (LaunchKernel, 4000) \
  F (StreamCreate, 2000) \
  F (StreamDestroy, 4000) \
  F (StreamGetCtx, 9020) \
  F (StreamGetCaptureInfo, 11030) \
  F (UserObjectCreate, 11030) \
  F (GraphRetainUserObject, 11030) \
  F (StreamSynchronize, 2000) \
  F (StreamWaitEvent, 3020) \
  F (EventCreate, 2000) \
  F (EventDestroy, 4000) \
  F (EventRecord, 2000) \
  F (EventElapsedTime, 2000) \
  F (EventQuery, 2000) \
  F (EventSynchronize, 2000)

#include <cudaTypedefs.h>

typedef struct {
#define MEMBER(name, version) PFN_cu##name##_v##version name;
  GST_GPU_CUDA_FUNCTIONS (MEMBER)
#undef MEMBER

  CUresult (*CtxRecordEvent) (CUcontext context, CUevent event); /* NULL before CUDA 12.5 */

  /* These may be NULL. Their declarations in the toolkit need OpenGL's headers. */
  CUresult (*GLGetDevices) (guint *count, CUdevice *devices, guint room, int list);
  CUresult (*GraphicsGLRegisterImage) (
      CUgraphicsResource *resource, guint image, guint target, guint flags);
} GstGpuCudaDriver;

/* Loads and initialises the driver on first use. Later calls give the same result. */
const GstGpuCudaDriver *gst_gpu_cuda_driver_get (GError **error);

/* Turns a result other than success into an error that begins "Cannot @action". */
gboolean gst_gpu_cuda_check (CUresult result, const gchar *action, GError **error);
