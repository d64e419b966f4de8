/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nvcodec's memory, through GStreamer's own CUDA library. That library's ABI is unstable, so it is
 * opened at run time, and only from 1.24 on. */
#include <dlfcn.h>

#include "interop/interop.h"

#define CONTEXT_TYPE "gst.cuda.context"
#define MAP_CUDA (GST_MAP_FLAG_LAST << 1)

/* The public start of GstCudaMemory. */
typedef struct {
  GstMemory parent;
  GstObject *context;
  GstVideoInfo info;
} CudaMemory;

/* The library's symbol for each function is "gst_" followed by the field's name. */
typedef struct {
  gboolean (*cuda_load_library) (void);
  gboolean (*is_cuda_memory) (GstMemory *memory);
  gpointer (*cuda_memory_get_stream) (GstMemory *memory);
  gpointer (*cuda_stream_get_handle) (gpointer stream);
  GstObject *(*cuda_context_new_wrapped) (gpointer handle, int gpu);
  gpointer (*cuda_context_get_handle) (GstObject *context);
  gboolean (*cuda_context_push) (GstObject *context);
  gboolean (*cuda_context_pop) (gpointer *handle);
  GstBufferPool *(*cuda_buffer_pool_new) (GstObject *context);
  GType (*cuda_buffer_pool_get_type) (void);
} Library;

static gpointer
open_library (gpointer unused)
{
  static Library found;
  guint major, minor, micro, nano;

  gst_version (&major, &minor, &micro, &nano);
  gpointer library = minor >= 24 ? dlopen ("libgstcuda-1.0.so.0", RTLD_NOW) : NULL;

#define FIND(name) (found.name = dlsym (library, "gst_" #name))
  return library && FIND (cuda_load_library) && FIND (is_cuda_memory) &&
          FIND (cuda_memory_get_stream) && FIND (cuda_stream_get_handle) &&
          FIND (cuda_context_new_wrapped) && FIND (cuda_context_get_handle) &&
          FIND (cuda_context_push) && FIND (cuda_context_pop) && FIND (cuda_buffer_pool_new) &&
          FIND (cuda_buffer_pool_get_type)
      ? &found
      : NULL;
#undef FIND
}

static const Library *
get_library (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, open_library, NULL);
}

static gboolean
nvcodec_is_available (void)
{
  return get_library () != NULL;
}

static void
free_weak_ref (gpointer ref)
{
  g_weak_ref_clear (ref);
  g_free (ref);
}

/* Returns the GstCudaContext. There is one at a time, because nvcodec compares them by address. */
static GstObject *
wrap_context (GstGpuContext *context)
{
  static GMutex lock;
  GstGpuDevice *device = gst_gpu_context_get_device (context);
  gpointer handle = gst_gpu_device_get_cuda_context (device);
  const Library *gst = get_library ();

  if (!handle || !gst->cuda_load_library ())
    return NULL;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GWeakRef *ref = g_object_get_data (G_OBJECT (context), "nvcodec");
  if (!ref) {
    ref = g_new0 (GWeakRef, 1);
    g_object_set_data_full (G_OBJECT (context), "nvcodec", ref, free_weak_ref);
  }

  GstObject *wrapped = g_weak_ref_get (ref);
  if (!wrapped &&
      (wrapped = gst->cuda_context_new_wrapped (handle, (int) gst_gpu_device_get_index (device)))) {
    g_object_set_data_full (
        G_OBJECT (wrapped), "gst-gpu-owner", gst_object_ref (context), gst_object_unref);
    g_weak_ref_set (ref, wrapped);
  }
  return wrapped;
}

static GstContext *
nvcodec_share (GstGpuContext *context)
{
  g_autoptr (GstObject) wrapped = wrap_context (context);

  if (!wrapped)
    return NULL;

  /* The GstContext is made here, because the library would make a persistent one, which keeps the
   * device open in a stopped pipeline. */
  GstContext *selector = gst_context_new (CONTEXT_TYPE, FALSE);
  gst_structure_set (gst_context_writable_structure (selector), CONTEXT_TYPE,
      G_OBJECT_TYPE (wrapped), wrapped, "cuda-device-id", G_TYPE_UINT,
      gst_gpu_device_get_index (gst_gpu_context_get_device (context)), NULL);
  return selector;
}

static GstBufferPool *
nvcodec_pool_new (GstPad *srcpad, GstGpuContext *context, const gchar **why_not)
{
  g_autoptr (GstObject) wrapped = context ? wrap_context (context) : NULL;

  *why_not = "the frames are not on a GPU";
  return wrapped ? get_library ()->cuda_buffer_pool_new (wrapped) : NULL;
}

static gboolean
nvcodec_is_pool (GstBufferPool *pool)
{
  return G_TYPE_CHECK_INSTANCE_TYPE (pool, get_library ()->cuda_buffer_pool_get_type ());
}

static gboolean
nvcodec_owns (GstMemory *memory)
{
  return gst_memory_is_type (memory, "gst.cuda.memory") && get_library ()->is_cuda_memory (memory);
}

static const GstVideoInfo *
nvcodec_get_layout (GstMemory *memory)
{
  return &((CudaMemory *) memory)->info;
}

/* Any CUDA context on the same GPU will do. */
static gboolean
nvcodec_is_reached (GstBuffer *buffer, GstGpuContext *context, const gchar **why_not)
{
  GstGpuDevice *device = gst_gpu_context_get_device (context);
  gboolean is_reached = gst_gpu_device_get_cuda_context (device) != NULL;

  *why_not = "its CUDA memory is on another device";
  for (guint i = 0; is_reached && i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);
    guint gpu = G_MAXUINT;

    if (memory->allocator && nvcodec_owns (memory))
      g_object_get (((CudaMemory *) memory)->context, "cuda-device-id", &gpu, NULL);
    is_reached = gpu == gst_gpu_device_get_index (device);
  }
  return is_reached;
}

/* Also makes the memory's context current, so that a @stream of NULL is the default one there. */
static gboolean
enter (GstMemory *memory, GstMapFlags access, GstMapInfo *map, gpointer *stream, GError **error)
{
  const Library *gst = get_library ();
  gpointer own = gst->cuda_memory_get_stream (memory);

  *stream = own ? gst->cuda_stream_get_handle (own) : NULL;
  if (gst_memory_map (memory, map, access | MAP_CUDA)) {
    if (gst->cuda_context_push (((CudaMemory *) memory)->context))
      return TRUE;
    gst_memory_unmap (memory, map);
  }
  return gst_gpu_fail (error, GST_GPU_ERROR_DEVICE, "Cannot map a frame in CUDA memory.");
}

static GstGpuFence *
nvcodec_map (
    GstMemory *memory, GstMapFlags access, GstGpuContext *context, GstMapInfo *map, GError **error)
{
  GstMapInfo mapped;
  gpointer stream;

  if (!enter (memory, access, &mapped, &stream, error))
    return NULL;

  GstGpuFence *ready = gst_gpu_foreign_signal (gst_gpu_context_get_device (context), stream, error);
  get_library ()->cuda_context_pop (NULL);
  if (!ready) {
    gst_memory_unmap (memory, &mapped);
    return NULL;
  }
  gst_memory_ref (memory);
  *map = mapped;
  return ready;
}

/* It must be in the same CUDA context, and from a pool that can always make another. */
static gboolean
nvcodec_can_lend (GstBuffer *buffer, GstGpuContext *context)
{
  const CudaMemory *cuda = (CudaMemory *) gst_buffer_peek_memory (buffer, 0);
  guint most = 0;

  if (gst_buffer_n_memory (buffer) != 1 || !nvcodec_is_pool (buffer->pool) ||
      get_library ()->cuda_context_get_handle (cuda->context) !=
          gst_gpu_device_get_cuda_context (gst_gpu_context_get_device (context)))
    return FALSE;

  g_autoptr (GstStructure) config = gst_buffer_pool_get_config (buffer->pool);
  return gst_buffer_pool_config_get_params (config, NULL, NULL, NULL, &most) && most == 0;
}

static GstBuffer *
nvcodec_lend (GstBuffer *buffer, GstGpuContext *context, GError **error)
{
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);
  GstMapInfo map;
  gpointer stream;

  if (!enter (memory, GST_MAP_READ, &map, &stream, error))
    return NULL;

  /* The address stays valid for as long as the memory does. */
  GstBuffer *lent = gst_gpu_buffer_new_wrapped (context, GST_MEMORY_FLAG_READONLY, map.data,
      map.size, stream, buffer, (GDestroyNotify) gst_buffer_unref, error);
  get_library ()->cuda_context_pop (NULL);
  gst_memory_unmap (memory, &map);
  if (lent)
    gst_buffer_ref (buffer);
  return lent;
}

const GstGpuInterop gst_gpu_nvcodec_interop = {
  .name = "CUDA memory",
  .feature = "memory:CUDAMemory",
  .is_available = nvcodec_is_available,
  .context_type = CONTEXT_TYPE,
  .share = nvcodec_share,
  .owns = nvcodec_owns,
  .is_pool = nvcodec_is_pool,
  .is_reached = nvcodec_is_reached,
  .get_layout = nvcodec_get_layout,
  .pool_new = nvcodec_pool_new,
  .can_lend = nvcodec_can_lend,
  .lend = nvcodec_lend,
  .map = nvcodec_map,
};
