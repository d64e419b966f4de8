/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* OpenGL's textures, through GStreamer's GL library. It is opened only once a neighbour has a GL
 * context or GL memory, so nothing needs it to be installed.
 *
 * A texture has no address, and the driver lends it only on its GL context's own thread. So each
 * copy is queued from there, while the streaming thread waits. */
#include <dlfcn.h>

#include "interop/interop.h"
#include "memory/log.h"

#define MAP_GL (GST_MAP_FLAG_LAST << 1)
#define TARGET_2D 1 /* of GstGLTextureTarget */
#define SYNC_META "GstGLSyncMetaAPI"

/* The public start of GstGLBaseMemory. */
typedef struct {
  GstMemory parent;
  GstObject *context;
} GlMemory;

typedef void (*GlFunc) (GstObject *gl_context, gpointer data);

/* The library's symbol for each function is "gst_gl_" followed by the field's name. */
typedef struct {
  void (*context_thread_add) (GstObject *gl_context, GlFunc func, gpointer data);
  guint (*memory_get_texture_id) (GstMemory *memory);
  int (*memory_get_texture_height) (GstMemory *memory);
  int (*memory_get_texture_format) (GstMemory *memory);
  int (*memory_get_texture_target) (GstMemory *memory);
  void (*sync_meta_wait) (GstMeta *meta, GstObject *gl_context);
  void (*sync_meta_set_sync_point) (GstMeta *meta, GstObject *gl_context);
  GstBufferPool *(*buffer_pool_new) (GstObject *gl_context);
} Library;

static gpointer
open_library (gpointer unused)
{
  static Library found;
  gpointer library = dlopen ("libgstgl-1.0.so.0", RTLD_NOW);

#define FIND(name) (found.name = dlsym (library, "gst_gl_" #name))
  return library && FIND (context_thread_add) && FIND (memory_get_texture_id) &&
          FIND (memory_get_texture_height) && FIND (memory_get_texture_format) &&
          FIND (memory_get_texture_target) && FIND (sync_meta_wait) &&
          FIND (sync_meta_set_sync_point) && FIND (buffer_pool_new)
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
is_a (gpointer instance, const gchar *type_name)
{
  const GType type = g_type_from_name (type_name);

  return type && G_TYPE_CHECK_INSTANCE_TYPE (instance, type) && get_library ();
}

static gboolean
gl_owns (GstMemory *memory)
{
  return g_str_has_prefix (memory->allocator->mem_type, "GLMemory") &&
      is_a (memory->allocator, "GstGLMemoryAllocator");
}

static gboolean
gl_is_pool (GstBufferPool *pool)
{
  return is_a (pool, "GstGLBufferPool");
}

/* Returns a reference to the GL context that downstream works in, or NULL. */
static GstObject *
find_gl_context (GstPad *srcpad)
{
  g_autoptr (GstQuery) query = gst_query_new_context ("gst.gl.local_context");
  GstContext *answer = NULL;

  if (gst_pad_peer_query (srcpad, query))
    gst_query_parse_context (query, &answer);

  const GValue *value =
      answer ? gst_structure_get_value (gst_context_get_structure (answer), "context") : NULL;
  return value && get_library () ? g_value_dup_object (value) : NULL;
}

static GstBufferPool *
gl_pool_new (GstPad *srcpad, GstGpuContext *context, const gchar **why_not)
{
  g_autoptr (GstObject) gl_context = find_gl_context (srcpad);

  *why_not = "no element there has a GL context. Put a glupload after gpudownload";
  return gl_context ? get_library ()->buffer_pool_new (gl_context) : NULL;
}

typedef struct {
  GstGpuDevice *device;
  gboolean is_current;
} DeviceCheck;

static void
check_device (GstObject *gl_context, gpointer data)
{
  DeviceCheck *check = data;

  check->is_current = gst_gpu_device_get_textures (check->device)->is_current (check->device);
}

static gboolean
runs_on (GstObject *gl_context, GstGpuContext *context)
{
  DeviceCheck check = { .device = gst_gpu_context_get_device (context) };

  if (gst_gpu_device_get_textures (check.device))
    get_library ()->context_thread_add (gl_context, check_device, &check);
  return check.is_current;
}

static gboolean
gl_is_on_same_gpu (GstPad *srcpad, GstGpuContext *context)
{
  g_autoptr (GstObject) gl_context = find_gl_context (srcpad);

  return gl_context && runs_on (gl_context, context);
}

/* Registering a texture is slow, so its memory keeps the outcome, for the first device that asks.
 */
typedef struct {
  GstObject *gl_context; /* which the memory holds */
  GstGpuContext *context;
  gpointer texture; /* NULL if it was refused */
  const gchar *why_not;
} Registration;

static G_DEFINE_QUARK (GstGpuGlRegistration, registration);

static Registration *
get_registration (GstMemory *memory)
{
  return gst_mini_object_get_qdata (GST_MINI_OBJECT (memory), registration_quark ());
}

static void
unregister_texture (GstObject *gl_context, gpointer data)
{
  const Registration *registration = data;
  GstGpuDevice *device = gst_gpu_context_get_device (registration->context);

  gst_gpu_device_get_textures (device)->unregister (device, registration->texture);
}

/* This is called before the memory deletes its texture. */
static void
registration_free (gpointer data)
{
  g_autofree Registration *registration = data;

  if (registration->texture)
    get_library ()->context_thread_add (registration->gl_context, unregister_texture, data);
  gst_object_unref (registration->context);
}

typedef struct {
  GstMemory *memory;
  GstGpuContext *context;
} RegistrationRequest;

/* The GL thread is the only one that sets a registration, so no lock is needed. */
static void
register_texture (GstObject *gl_context, gpointer data)
{
  const RegistrationRequest *request = data;
  GstGpuDevice *device = gst_gpu_context_get_device (request->context);
  g_autoptr (GError) error = NULL;

  if (get_registration (request->memory))
    return;

  Registration registration = { .gl_context = gl_context,
    .context = gst_object_ref (request->context),
    .why_not = "its GL context is not on the same GPU" };
  if (runs_on (gl_context, request->context)) {
    registration.why_not = "the driver does not share such textures";
    registration.texture = gst_gpu_device_get_textures (device)->register_2d (
        device, get_library ()->memory_get_texture_id (request->memory), &error);
  }
  if (error)
    GST_DEBUG ("%s", error->message);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (request->memory), registration_quark (),
      g_memdup2 (&registration, sizeof registration), registration_free);
}

static GstObject *
get_gl_context (GstBuffer *buffer, guint index)
{
  return ((GlMemory *) gst_buffer_peek_memory (buffer, index))->context;
}

/* Whether each plane is a whole 2D texture of its own, and all are in one GL context. At an odd
 * width, the texture of a packed 4:2:2 format may lack the last pair's second half. */
static gboolean
has_plain_textures (GstBuffer *buffer)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);

  if (!meta || meta->n_planes != gst_buffer_n_memory (buffer) ||
      (meta->n_planes == 1 && meta->width % 2 &&
          gst_video_format_get_info (meta->format)->w_sub[1] > 0))
    return FALSE;

  for (guint p = 0; p < meta->n_planes; p++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, p);

    if (meta->stride[p] <= 0 || !memory->allocator || !gl_owns (memory) ||
        get_gl_context (buffer, p) != get_gl_context (buffer, 0) ||
        get_library ()->memory_get_texture_target (memory) != TARGET_2D)
      return FALSE;
  }
  return TRUE;
}

/* The driver shares other formats too, but with texels of its own: those of RGB have four bytes. */
static gboolean
has_plain_texels (GstMemory *memory)
{
  /* GL_RED, GL_RG and GL_RGBA, and each of them with a depth of 8 and of 16. */
  static const int formats[] = { 0x1903, 0x8227, 0x1908, 0x8229, 0x822B, 0x8058, 0x822A, 0x822C,
    0x805B };
  const int format = get_library ()->memory_get_texture_format (memory);

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    if (format == formats[i])
      return TRUE;
  }
  return FALSE;
}

static gboolean
gl_is_reached (GstBuffer *buffer, GstGpuContext *context, const gchar **why_not)
{
  *why_not = "its planes are not each a whole 2D texture";
  if (!has_plain_textures (buffer))
    return FALSE;

  for (guint p = 0; p < gst_buffer_n_memory (buffer); p++) {
    RegistrationRequest request = { gst_buffer_peek_memory (buffer, p), context };

    *why_not = "the driver keeps such textures in a layout of its own, as it does RGB";
    if (!has_plain_texels (request.memory))
      return FALSE;
    if (!get_registration (request.memory))
      get_library ()->context_thread_add (get_gl_context (buffer, p), register_texture, &request);

    const Registration *registration = get_registration (request.memory);
    const gboolean is_ours = registration && registration->context == context;
    *why_not = is_ours ? registration->why_not : "another device uses its textures";
    if (!is_ours || !registration->texture)
      return FALSE;
  }
  return TRUE;
}

typedef struct {
  GstBuffer *buffer;
  GstMapFlags access;
  const GstGpuInteropPlane *planes;
  GstGpuDevice *device;
  gpointer stream;
  GError *error;
} Copy;

/* Mapping a memory for GL uploads what the host has written to it, or marks the host's copy as
 * stale. The sync meta orders the copy with the other GL contexts that use the textures. */
static void
copy_on_gl_thread (GstObject *gl_context, gpointer data)
{
  Copy *copy = data;
  const GstVideoMeta *layout = gst_buffer_get_video_meta (copy->buffer);
  const GType sync_api = g_type_from_name (SYNC_META);
  GstMeta *sync = sync_api ? gst_buffer_get_meta (copy->buffer, sync_api) : NULL;
  const gboolean writes = copy->access == GST_MAP_WRITE;
  GstGpuTextureCopy parts[GST_VIDEO_MAX_PLANES];
  GstMapInfo maps[GST_VIDEO_MAX_PLANES];
  guint n_mapped;

  if (sync)
    get_library ()->sync_meta_wait (sync, gl_context);
  for (n_mapped = 0; n_mapped < layout->n_planes; n_mapped++) {
    GstMemory *memory = gst_buffer_peek_memory (copy->buffer, n_mapped);
    const GstGpuInteropPlane *plane = &copy->planes[n_mapped];
    const gsize start = plane->offset - layout->offset[n_mapped];
    const gsize y = start / layout->stride[n_mapped];

    if (!gst_memory_map (memory, &maps[n_mapped], copy->access | MAP_GL))
      break;
    parts[n_mapped] = (GstGpuTextureCopy){
      .texture = get_registration (memory)->texture,
      .x = start % layout->stride[n_mapped],
      .y = y,
      .address = plane->address,
      .stride = plane->stride,
      .width = plane->row_size,
      /* A texture lacks the spare chroma row of interlaced video. */
      .rows = MIN (plane->rows, get_library ()->memory_get_texture_height (memory) - y),
    };
  }

  if (n_mapped < layout->n_planes)
    gst_gpu_fail (&copy->error, GST_GPU_ERROR_DEVICE, "Cannot map a frame in GL memory.");
  else
    gst_gpu_device_get_textures (copy->device)
        ->copy (copy->device, copy->stream, parts, n_mapped, writes, &copy->error);

  for (guint p = 0; p < n_mapped; p++)
    gst_memory_unmap (maps[p].memory, &maps[p]);
  if (sync && writes)
    get_library ()->sync_meta_set_sync_point (sync, gl_context);
}

static gboolean
copy_on_stream (gpointer stream, gpointer data, GError **error)
{
  Copy *copy = data;

  copy->stream = stream;
  get_library ()->context_thread_add (get_gl_context (copy->buffer, 0), copy_on_gl_thread, copy);
  if (copy->error)
    g_propagate_error (error, copy->error);
  return !copy->error;
}

static gboolean
gl_copy (GstBuffer *buffer, GstMapFlags access, const GstGpuInteropPlane *planes,
    GstGpuContext *context, GstGpuQueue *queue, GError **error)
{
  Copy copy = { .buffer = buffer,
    .access = access,
    .planes = planes,
    .device = gst_gpu_context_get_device (context) };

  return gst_gpu_queue_run_external (queue,
      access == GST_MAP_WRITE ? "copy_to_texture" : "copy_from_texture", copy_on_stream, &copy,
      error);
}

const GstGpuInterop gst_gpu_gl_interop = {
  .name = "GL memory",
  .feature = "memory:GLMemory",
  .field = "texture-target",
  .field_value = "2D",
  .sync_meta = SYNC_META,
  .sync_option = "GstBufferPoolOptionGLSyncMeta",
  .is_on_same_gpu = gl_is_on_same_gpu,
  .owns = gl_owns,
  .is_pool = gl_is_pool,
  .is_reached = gl_is_reached,
  .pool_new = gl_pool_new,
  .copy = gl_copy,
};
