/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cuda device's access to OpenGL's textures. */
#include "device/cuda-device.h"

/* cudaGL.h has these, but it needs OpenGL's headers. */
#define GL_TEXTURE_2D 0x0DE1
#define GL_DEVICE_LIST_ALL 1

#define MOST_PLANES 4

static gboolean
cuda_gl_is_current (GstGpuDevice *device)
{
  CUdevice gpu;
  guint count = 0;

  return !CALL (device, GLGetDevices, &count, &gpu, 1, GL_DEVICE_LIST_ALL) && count == 1 &&
      gpu == GST_GPU_CUDA_DEVICE (device)->handle;
}

static gpointer
cuda_gl_register (GstGpuDevice *device, guint name, GError **error)
{
  CUgraphicsResource resource = NULL;
  const CUresult result = CALL (device, GraphicsGLRegisterImage, &resource, name, GL_TEXTURE_2D,
      CU_GRAPHICS_REGISTER_FLAGS_NONE);

  return gst_gpu_cuda_check (result, "register a texture", error) ? resource : NULL;
}

static void
cuda_gl_unregister (GstGpuDevice *device, gpointer texture)
{
  CALL (device, GraphicsUnregisterResource, texture);
}

static CUresult
copy_mapped (GstGpuDevice *device, CUstream stream, const GstGpuTextureCopy *copy, gboolean writes)
{
  CUDA_MEMCPY2D rows = { .WidthInBytes = copy->width, .Height = copy->rows };
  CUarray array = NULL;
  const CUresult result =
      CALL (device, GraphicsSubResourceGetMappedArray, &array, copy->texture, 0, 0);

  if (writes) {
    rows.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
    rows.srcDevice = (CUdeviceptr) copy->address;
    rows.srcPitch = copy->stride;
    rows.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    rows.dstArray = array;
    rows.dstXInBytes = copy->x;
    rows.dstY = copy->y;
  } else {
    rows.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    rows.srcArray = array;
    rows.srcXInBytes = copy->x;
    rows.srcY = copy->y;
    rows.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    rows.dstDevice = (CUdeviceptr) copy->address;
    rows.dstPitch = copy->stride;
  }
  return result ? result : CALL (device, Memcpy2DAsync, &rows, stream);
}

/* Mapping makes the stream wait for GL's earlier work, and unmapping makes GL wait for the stream.
 * Each switches the GPU between the two, so all planes are mapped at once. */
static gboolean
cuda_gl_copy (GstGpuDevice *device, gpointer stream, const GstGpuTextureCopy *copies, guint count,
    gboolean writes, GError **error)
{
  CUgraphicsResource resources[MOST_PLANES];
  CUresult result = CUDA_SUCCESS;

  g_assert (count <= MOST_PLANES);
  for (guint i = 0; i < count && !result; i++) {
    resources[i] = copies[i].texture;
    result = CALL (device, GraphicsResourceSetMapFlags, resources[i],
        writes ? CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD
               : CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY);
  }
  if (!result)
    result = CALL (device, GraphicsMapResources, count, resources, stream);
  if (!gst_gpu_cuda_check (result, "map a texture", error))
    return FALSE;

  for (guint i = 0; i < count && !result; i++)
    result = copy_mapped (device, stream, &copies[i], writes);

  const CUresult unmapping = CALL (device, GraphicsUnmapResources, count, resources, stream);
  return gst_gpu_cuda_check (result ? result : unmapping, "copy a texture", error);
}

void
gst_gpu_cuda_gl_probe (GstGpuCudaDevice *self)
{
  static const GstGpuTextures textures = {
    .is_current = cuda_gl_is_current,
    .register_2d = cuda_gl_register,
    .unregister = cuda_gl_unregister,
    .copy = cuda_gl_copy,
  };

  if (self->driver->GLGetDevices && self->driver->GraphicsGLRegisterImage)
    gst_gpu_device_set_textures (GST_GPU_DEVICE (self), &textures);
}
