/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cuda device's memory. Whole pages come from the virtual memory API, because cuMemFree() and
 * cuMemFreeHost() stall the device and cuMemUnmap() does not. Device memory from that API can also
 * be exported as a file descriptor. The older calls serve other sizes, and drivers without it. */
#include <fcntl.h>
#include <unistd.h>

#include "device/cuda-device.h"
#include "device/device.h"

static void
cuda_unpin (GstGpuDevice *device, guint8 *host)
{
  CALL (device, MemHostUnregister, host);
}

static guint8 *
cuda_pin (GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error)
{
  const guint flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
      (read_only ? CU_MEMHOSTREGISTER_READ_ONLY : 0);
  CUdeviceptr address = 0;

  if (!gst_gpu_cuda_check (CALL (device, MemHostRegister, host, size, flags), "pin memory", error))
    return NULL;
  if (!gst_gpu_cuda_check (
          CALL (device, MemHostGetDevicePointer, &address, host, 0), "map pinned memory", error)) {
    cuda_unpin (device, host);
    return NULL;
  }
  return (guint8 *) address;
}

static CUresult
grant_access (GstGpuCudaDevice *self, CUdeviceptr address, gsize size, CUmemLocation location)
{
  const CUmemAccessDesc access = { .location = location,
    .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE };

  return CALL (self, MemSetAccess, address, size, &access, 1);
}

/* An application may copy a downloaded frame to any GPU. One that refuses cannot use the memory. */
static void
share_with_other_gpus (GstGpuCudaDevice *self, CUdeviceptr address, gsize size)
{
  int count = 0;

  self->driver->DeviceGetCount (&count);
  for (int gpu = 0; gpu < count; gpu++) {
    if (gpu != self->handle)
      grant_access (self, address, size, (CUmemLocation){ CU_MEM_LOCATION_TYPE_DEVICE, gpu });
  }
}

static void
unmap_pages (GstGpuCudaDevice *self, CUdeviceptr address, gsize size)
{
  CALL (self, MemUnmap, address, size);
  CALL (self, MemAddressFree, address, size);
}

/* Takes over @pages. Afterwards the mapping alone keeps them. */
static CUresult
map_handle (GstGpuCudaDevice *self, CUmemGenericAllocationHandle pages, gsize size,
    CUmemAccess_flags flags, CUdeviceptr *address)
{
  const CUmemAccessDesc access = { { CU_MEM_LOCATION_TYPE_DEVICE, self->handle }, flags };
  CUresult result = CALL (self, MemAddressReserve, address, size, GST_GPU_PAGE_SIZE, 0, 0);

  if (!result && (result = CALL (self, MemMap, *address, size, 0, pages, 0)))
    CALL (self, MemAddressFree, *address, size);
  CALL (self, MemRelease, pages);
  if (!result && (result = CALL (self, MemSetAccess, *address, size, &access, 1)))
    unmap_pages (self, *address, size);
  return result;
}

static CUresult
map_pages (GstGpuCudaDevice *self, GstGpuHeap heap, gsize size, CUdeviceptr *address)
{
  const CUmemAllocationProp *properties = &self->properties[heap];
  CUmemGenericAllocationHandle pages;
  CUresult result = CALL (self, MemCreate, &pages, size, properties, 0);

  if (!result)
    result = map_handle (self, pages, size, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, address);
  if (result || heap != GST_GPU_HEAP_PINNED)
    return result;

  result = grant_access (self, *address, size, properties->location);
  share_with_other_gpus (self, *address, size);
  if (result)
    unmap_pages (self, *address, size);
  return result;
}

static guint8 *
keep_mapping (GstGpuCudaDevice *self, CUdeviceptr address, gsize size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  g_hash_table_insert (self->mappings, (gpointer) address, GSIZE_TO_POINTER (size));
  return (guint8 *) address;
}

static gboolean
cuda_free_stalls (GstGpuDevice *device, GstGpuHeap heap, gsize size)
{
  return !GST_GPU_CUDA_DEVICE (device)->properties[heap].type || size % GST_GPU_PAGE_SIZE != 0;
}

static guint8 *
cuda_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  const gboolean is_mapped = !cuda_free_stalls (device, heap, size);
  const gboolean is_pinned = heap == GST_GPU_HEAP_PINNED;
  CUdeviceptr address = 0;
  void *host = NULL;
  CUresult result;

  if (is_mapped)
    result = map_pages (self, heap, size, &address);
  else if (is_pinned)
    result = CALL (
        self, MemHostAlloc, &host, size, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  else
    result = CALL (self, MemAlloc, &address, size);
  if (!gst_gpu_cuda_check (
          result, is_pinned ? "allocate pinned memory" : "allocate GPU memory", error))
    return NULL;

  if (is_mapped)
    return keep_mapping (self, address, size);
  return host ? host : (guint8 *) address;
}

/* New pages may hold what this process had in them before. */
static CUresult
wipe (GstGpuCudaDevice *self, CUdeviceptr address, gsize size)
{
  GstGpuDevice *device = GST_GPU_DEVICE (self);
  GstGpuStream *stream = GST_GPU_DEVICE_GET_CLASS (device)->stream_new (device, "gpu:wipe", NULL);

  if (!stream)
    return CUDA_ERROR_OUT_OF_MEMORY;

  CUresult result = CALL (self, MemsetD8Async, address, 0, size, (CUstream) stream);
  if (!result)
    result = CALL (self, StreamSynchronize, (CUstream) stream);
  GST_GPU_DEVICE_GET_CLASS (device)->stream_free (device, stream);
  return result;
}

static guint8 *
cuda_alloc_shareable (GstGpuDevice *device, gsize size, int *fd, GError **error)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  const CUmemAllocationProp *properties = &self->properties[GST_GPU_HEAP_DEVICE];
  CUmemGenericAllocationHandle pages = 0;
  CUdeviceptr address = 0;

  if (!properties->type || !properties->requestedHandleTypes) {
    gst_gpu_refuse (error, "The driver cannot share the memory of %s with other processes.",
        gst_gpu_device_get_name (device));
    return NULL;
  }

  *fd = -1;
  CUresult result = CALL (self, MemCreate, &pages, size, properties, 0);
  if (!result &&
      (result = CALL (self, MemExportToShareableHandle, fd, pages,
           CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0)))
    CALL (self, MemRelease, pages);
  if (!result)
    result = map_handle (self, pages, size, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, &address);
  if (!result && (result = wipe (self, address, size)))
    unmap_pages (self, address, size);
  if (!gst_gpu_cuda_check (result, "allocate GPU memory to share", error)) {
    if (*fd >= 0)
      close (*fd);
    return NULL;
  }

  fcntl (*fd, F_SETFD, FD_CLOEXEC);
  return keep_mapping (self, address, size);
}

static guint8 *
cuda_import (GstGpuDevice *device, int fd, gsize size, GError **error)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  CUmemGenericAllocationHandle pages = 0;
  CUdeviceptr address = 0;
  CUresult result = CALL (self, MemImportFromShareableHandle, &pages, GINT_TO_POINTER (fd),
      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);

  if (!result)
    result = map_handle (self, pages, size, CU_MEM_ACCESS_FLAGS_PROT_READ, &address);
  return gst_gpu_cuda_check (result, "map the other process's frame", error)
      ? keep_mapping (self, address, size)
      : NULL;
}

static void
cuda_free (GstGpuDevice *device, GstGpuHeap heap, guint8 *address)
{
  GstGpuCudaDevice *self = GST_GPU_CUDA_DEVICE (device);
  gpointer size;

  g_mutex_lock (&self->lock);
  const gboolean is_mapped = g_hash_table_steal_extended (self->mappings, address, NULL, &size);
  g_mutex_unlock (&self->lock);

  if (is_mapped)
    unmap_pages (self, (CUdeviceptr) address, GPOINTER_TO_SIZE (size));
  else if (heap == GST_GPU_HEAP_PINNED)
    CALL (self, MemFreeHost, address);
  else
    CALL (self, MemFree, (CUdeviceptr) address);
}

/* Returns 0 for an attribute that the driver does not know. */
static int
get_attribute (const GstGpuCudaDevice *self, CUdevice_attribute name)
{
  int value;

  return self->driver->DeviceGetAttribute (&value, name, self->handle) ? 0 : value;
}

/* Makes @heap use @properties if a page can be had with them. Containers and virtual machines can
 * refuse what the attributes promise. A full GPU says nothing about that. */
static gboolean
try_properties (GstGpuCudaDevice *self, GstGpuHeap heap, const CUmemAllocationProp *properties)
{
  CUdeviceptr address = 0;
  size_t granularity = 0;
  CUresult result = CALL (self, MemGetAllocationGranularity, &granularity, properties,
      CU_MEM_ALLOC_GRANULARITY_MINIMUM);

  if (result || granularity == 0 || GST_GPU_PAGE_SIZE % granularity != 0)
    return FALSE;

  self->properties[heap] = *properties;
  result = map_pages (self, heap, GST_GPU_PAGE_SIZE, &address);
  if (!result)
    unmap_pages (self, address, GST_GPU_PAGE_SIZE);
  else if (result != CUDA_ERROR_OUT_OF_MEMORY || heap == GST_GPU_HEAP_PINNED)
    self->properties[heap].type = CU_MEM_ALLOCATION_TYPE_INVALID;
  return self->properties[heap].type != CU_MEM_ALLOCATION_TYPE_INVALID;
}

void
gst_gpu_cuda_memory_probe (GstGpuCudaDevice *self)
{
  const CUmemAllocationProp plain = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = { .type = CU_MEM_LOCATION_TYPE_DEVICE, .id = self->handle },
  };
  CUmemAllocationProp shareable = plain;

  if (get_attribute (self, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
    shareable.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  /* GPUDirect Storage needs this. */
  shareable.allocFlags.gpuDirectRDMACapable =
      get_attribute (self, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) != 0;
  if (!try_properties (self, GST_GPU_HEAP_DEVICE, &shareable))
    try_properties (self, GST_GPU_HEAP_DEVICE, &plain);

#if CUDA_VERSION >= 12020
  const int node = get_attribute (self, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
  const CUmemAllocationProp on_host = {
    .type = CU_MEM_ALLOCATION_TYPE_PINNED,
    .location = { .type = CU_MEM_LOCATION_TYPE_HOST_NUMA, .id = MAX (node, 0) },
  };
  try_properties (self, GST_GPU_HEAP_PINNED, &on_host);
#endif
}

void
gst_gpu_cuda_memory_init (GstGpuDeviceClass *klass)
{
  klass->alloc = cuda_alloc;
  klass->alloc_shareable = cuda_alloc_shareable;
  klass->import = cuda_import;
  klass->free = cuda_free;
  klass->free_stalls = cuda_free_stalls;
  klass->pin = cuda_pin;
  klass->unpin = cuda_unpin;
}
