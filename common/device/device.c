/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "device/device.h"

#include "device/backend.h"
#include "device/range.h"

/* In microseconds. Work that ends within the first is too short to matter to a live stream. */
#define SHORT_WAIT 10000
#define NAP 200

/* How often a caller waits for a busy device before it goes ahead. */
#define MOST_WAITS 4

/* The driver does not say how much memory a module takes. */
#define MODULE_SIZE ((gsize) 1 << 20)

typedef struct {
  GDestroyNotify call;
  gpointer data;
  gsize size;
} Deferred;

typedef struct {
  gchar *name;
  guint index;
  gchar *model;
  gchar *id;
  gboolean shares_host_memory;
  const GstGpuTextures *textures;
  gint is_shared; /* atomic */

  GMutex lock;
  GPtrArray *spare_events[GST_GPU_N_EVENT_KINDS];
  GHashTable *kernels; /* GstGpuKernelCode -> GstGpuKernel */
  GQueue deferred;
  gsize deferred_size;
} GstGpuDevicePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstGpuDevice, gst_gpu_device, G_TYPE_OBJECT)

/* Arrays of GstGpuKernelCode. The list is constant once the library has been loaded. */
static GSList *built_in_kernels;

static gboolean
parse (const gchar *name, gboolean *cuda, guint *index, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (name, ":", 2);
  guint64 number = 0;

  *cuda = g_strcmp0 (parts[0], "cuda") == 0;
  if ((!*cuda && g_strcmp0 (parts[0], "cpu") != 0) ||
      (parts[1] && !g_ascii_string_to_unsigned (parts[1], 10, 0, G_MAXINT, &number, NULL))) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
        "There is no device called \"%s\". Use auto, cuda, cuda:N or cpu.", name);
    return FALSE;
  }
  *index = (guint) number;
  return TRUE;
}

static gchar *
format_name (gboolean cuda, guint index)
{
  if (!cuda && index == 0)
    return g_strdup ("cpu");
  return g_strdup_printf ("%s:%u", cuda ? "cuda" : "cpu", index);
}

gchar *
gst_gpu_device_parse_name (const gchar *name, GError **error)
{
  gboolean cuda;
  guint index;

  return parse (name, &cuda, &index, error) ? format_name (cuda, index) : NULL;
}

#ifndef HAVE_CUDA
GstGpuDevice *
gst_gpu_cuda_device_open (guint index, GError **error)
{
  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_NO_DEVICE,
      "Cannot open cuda:%u: gst-gpu was built without CUDA. "
      "Install the CUDA toolkit and build it again.",
      index);
  return NULL;
}
#endif

GstGpuDevice *
gst_gpu_device_open (const gchar *name, GError **error)
{
  gboolean cuda;
  guint index;

  if (!parse (name, &cuda, &index, error))
    return NULL;

  GstGpuDevice *device =
      cuda ? gst_gpu_cuda_device_open (index, error) : gst_gpu_cpu_device_open (index, error);
  if (device) {
    GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);
    priv->name = format_name (cuda, index);
    priv->index = index;
  }
  return device;
}

void
gst_gpu_device_describe (GstGpuDevice *device, const gchar *model, gboolean shares_host_memory)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_free (priv->model);
  priv->model = g_strdup (model);
  priv->shares_host_memory = shares_host_memory;
}

void
gst_gpu_device_set_id (GstGpuDevice *device, const gchar *id)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  priv->id = g_strdup (id);
}

const gchar *
gst_gpu_device_get_id (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->id ? priv->id : priv->name;
}

gchar *
gst_gpu_device_find_name (const gchar *id, GError **error)
{
  if (g_str_has_prefix (id, "cpu"))
    return gst_gpu_device_parse_name (id, error);

#ifdef HAVE_CUDA
  const gint index = gst_gpu_cuda_device_find (id);
  if (index >= 0)
    return format_name (TRUE, (guint) index);
#endif
  gst_gpu_fail (error, GST_GPU_ERROR_NO_DEVICE,
      "The frames are on %s, which this process cannot use. Check CUDA_VISIBLE_DEVICES, and which "
      "GPUs its container has.",
      id);
  return NULL;
}

void
gst_gpu_device_set_shared (GstGpuDevice *device)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_atomic_int_set (&priv->is_shared, TRUE);
}

gboolean
gst_gpu_device_is_shared (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return g_atomic_int_get (&priv->is_shared);
}

const gchar *
gst_gpu_device_get_name (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->name;
}

guint
gst_gpu_device_get_index (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->index;
}

const gchar *
gst_gpu_device_get_model (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->model;
}

gboolean
gst_gpu_device_shares_host_memory (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->shares_host_memory;
}

void
gst_gpu_device_set_textures (GstGpuDevice *device, const GstGpuTextures *textures)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  priv->textures = textures;
}

const GstGpuTextures *
gst_gpu_device_get_textures (GstGpuDevice *device)
{
  const GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  return priv->textures;
}

guint8 *
gst_gpu_device_alloc (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_ALLOCATE);
  return GST_GPU_DEVICE_GET_CLASS (device)->alloc (device, heap, size, error);
}

guint8 *
gst_gpu_device_alloc_shareable (GstGpuDevice *device, gsize size, int *fd, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_ALLOCATE);
  return GST_GPU_DEVICE_GET_CLASS (device)->alloc_shareable (device, size, fd, error);
}

guint8 *
gst_gpu_device_import (GstGpuDevice *device, int fd, gsize size, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_ALLOCATE);
  return GST_GPU_DEVICE_GET_CLASS (device)->import (device, fd, size, error);
}

void
gst_gpu_device_free (GstGpuDevice *device, GstGpuHeap heap, guint8 *address)
{
  GST_GPU_DEVICE_GET_CLASS (device)->free (device, heap, address);
}

gboolean
gst_gpu_device_free_stalls (GstGpuDevice *device, GstGpuHeap heap, gsize size)
{
  return GST_GPU_DEVICE_GET_CLASS (device)->free_stalls (device, heap, size);
}

guint8 *
gst_gpu_device_pin (
    GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error)
{
  GST_GPU_RANGE (GST_GPU_RANGE_ALLOCATE);
  return GST_GPU_DEVICE_GET_CLASS (device)->pin (device, host, size, read_only, error);
}

void
gst_gpu_device_unpin (GstGpuDevice *device, guint8 *host)
{
  GST_GPU_DEVICE_GET_CLASS (device)->unpin (device, host);
}

/* Sleeps until the work that every stream has now has ended, or until @deadline. Returns FALSE only
 * in the second case: a device that has failed has nothing to wait for. */
static gboolean
wait_for_all_streams (GstGpuDevice *device, gint64 deadline)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);
  GstGpuEvent *event = gst_gpu_device_take_event (device, GST_GPU_EVENT_PLAIN, NULL);
  gboolean reached = FALSE, in_time = TRUE;

  if (!event)
    return TRUE;

  if (backend->foreign_record (device, GST_GPU_FOREIGN_ALL, event, NULL)) {
    while (backend->event_poll (device, event, &reached, NULL) && !reached &&
        (in_time = g_get_monotonic_time () < deadline))
      g_usleep (NAP);
  }
  gst_gpu_device_return_event (device, event, GST_GPU_EVENT_PLAIN);
  return in_time;
}

gboolean
gst_gpu_device_is_idle (GstGpuDevice *device)
{
  return wait_for_all_streams (device, g_get_monotonic_time () + SHORT_WAIT);
}

void
gst_gpu_device_wait_until_idle (GstGpuDevice *device)
{
  GST_GPU_RANGE (GST_GPU_WAIT_DEVICE);

  for (int i = 0; i < MOST_WAITS && !gst_gpu_device_is_idle (device); i++)
    wait_for_all_streams (device, G_MAXINT64);
}

void
gst_gpu_device_defer (GstGpuDevice *device, GDestroyNotify call, gpointer data, gsize size)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);
  const Deferred deferred = { .call = call, .data = data, .size = size };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&priv->lock);

  g_queue_push_tail (&priv->deferred, g_memdup2 (&deferred, sizeof deferred));
  priv->deferred_size += size;
}

void
gst_gpu_device_run_deferred (GstGpuDevice *device)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_mutex_lock (&priv->lock);
  GQueue calls = priv->deferred;
  g_queue_init (&priv->deferred);
  priv->deferred_size = 0;
  g_mutex_unlock (&priv->lock);

  for (Deferred *deferred; (deferred = g_queue_pop_head (&calls)); g_free (deferred))
    deferred->call (deferred->data);
}

gsize
gst_gpu_device_get_deferred_size (GstGpuDevice *device)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&priv->lock);

  return priv->deferred_size;
}

/* With @is_idle, the device is known to be. It is set once that has been waited for. */
static const GstGpuKernel *
load (GstGpuDevice *device, const GstGpuKernelCode *code, gboolean *is_idle, GError **error)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_mutex_lock (&priv->lock);
  const GstGpuKernel *kernel = g_hash_table_lookup (priv->kernels, code);
  g_mutex_unlock (&priv->lock);
  if (kernel)
    return kernel;

  if (!*is_idle)
    gst_gpu_device_wait_until_idle (device);
  *is_idle = TRUE;
  kernel = GST_GPU_DEVICE_GET_CLASS (device)->load (device, code, error);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&priv->lock);
  if (kernel)
    g_hash_table_insert (priv->kernels, (gpointer) code, (gpointer) kernel);
  return kernel;
}

const GstGpuKernel *
gst_gpu_device_load (GstGpuDevice *device, const GstGpuKernelCode *code, GError **error)
{
  return load (device, code, &(gboolean){ FALSE }, error);
}

void
gst_gpu_register_kernels (const GstGpuKernelCode *codes)
{
  built_in_kernels = g_slist_prepend (built_in_kernels, (gpointer) codes);
}

void
gst_gpu_device_prepare_to_share (GstGpuDevice *device)
{
  gboolean is_idle = FALSE;

  gst_gpu_device_set_shared (device);
  for (const GSList *family = built_in_kernels; family; family = family->next) {
    for (const GstGpuKernelCode *code = family->data; code->name; code++) {
      if (!load (device, code, &is_idle, NULL))
        return;
    }
  }
}

GstGpuEvent *
gst_gpu_device_take_event (GstGpuDevice *device, GstGpuEventKind kind, GError **error)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);
  GPtrArray *spare = priv->spare_events[kind];
  GstGpuEvent *event = NULL;

  g_mutex_lock (&priv->lock);
  if (spare->len > 0)
    event = g_ptr_array_steal_index_fast (spare, spare->len - 1);
  g_mutex_unlock (&priv->lock);

  return event ? event : GST_GPU_DEVICE_GET_CLASS (device)->event_new (device, kind, error);
}

void
gst_gpu_device_return_event (GstGpuDevice *device, GstGpuEvent *event, GstGpuEventKind kind)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_mutex_lock (&priv->lock);
  g_ptr_array_add (priv->spare_events[kind], event);
  g_mutex_unlock (&priv->lock);
}

/* In dispose, because the backend is gone by the time that this class finalizes. */
static void
gst_gpu_device_dispose (GObject *object)
{
  GstGpuDevice *device = GST_GPU_DEVICE (object);
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  gst_gpu_device_run_deferred (device);
  for (int kind = 0; kind < GST_GPU_N_EVENT_KINDS; kind++) {
    GPtrArray *spare = priv->spare_events[kind];

    while (spare->len > 0)
      GST_GPU_DEVICE_GET_CLASS (device)->event_free (
          device, g_ptr_array_steal_index_fast (spare, 0));
  }

  G_OBJECT_CLASS (gst_gpu_device_parent_class)->dispose (object);
}

static void
gst_gpu_device_finalize (GObject *object)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (GST_GPU_DEVICE (object));

  for (int kind = 0; kind < GST_GPU_N_EVENT_KINDS; kind++)
    g_ptr_array_unref (priv->spare_events[kind]);
  g_hash_table_unref (priv->kernels);
  g_mutex_clear (&priv->lock);
  g_free (priv->id);
  g_free (priv->model);
  g_free (priv->name);

  G_OBJECT_CLASS (gst_gpu_device_parent_class)->finalize (object);
}

static void
gst_gpu_device_class_init (GstGpuDeviceClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = gst_gpu_device_dispose;
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_device_finalize;
}

static void
gst_gpu_device_init (GstGpuDevice *device)
{
  GstGpuDevicePrivate *priv = gst_gpu_device_get_instance_private (device);

  g_mutex_init (&priv->lock);
  priv->kernels = g_hash_table_new (NULL, NULL);
  for (int kind = 0; kind < GST_GPU_N_EVENT_KINDS; kind++)
    priv->spare_events[kind] = g_ptr_array_new ();
}

void
gst_gpu_device_enter (GstGpuDevice *device)
{
  if (GST_GPU_DEVICE_GET_CLASS (device)->enter)
    GST_GPU_DEVICE_GET_CLASS (device)->enter (device);
}

void
gst_gpu_device_leave (GstGpuDevice *device)
{
  if (GST_GPU_DEVICE_GET_CLASS (device)->leave)
    GST_GPU_DEVICE_GET_CLASS (device)->leave (device);
}

struct _GstGpuModule {
  GstGpuDevice *device;
  GstGpuCode *code;
};

gboolean
gst_gpu_device_get_target (GstGpuDevice *device, GstGpuTarget *target, GError **error)
{
  const GstGpuDeviceClass *backend = GST_GPU_DEVICE_GET_CLASS (device);

  if (backend->get_target)
    return backend->get_target (device, target, error);

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "A CUDA kernel needs an NVIDIA GPU and its driver, but these frames are on the %s device.",
      gst_gpu_device_get_name (device));
  return FALSE;
}

GstGpuModule *
gst_gpu_module_new (GstGpuDevice *device, gconstpointer image, GError **error)
{
  gst_gpu_device_wait_until_idle (device);

  GstGpuCode *code = GST_GPU_DEVICE_GET_CLASS (device)->code_new (device, image, error);
  return code ? g_memdup2 (&(GstGpuModule){ g_object_ref (device), code }, sizeof (GstGpuModule))
              : NULL;
}

static void
unload (gpointer data)
{
  GstGpuModule *module = data;

  GST_GPU_DEVICE_GET_CLASS (module->device)->code_free (module->device, module->code);
  g_free (module);
}

void
gst_gpu_module_free (GstGpuModule *module)
{
  g_autoptr (GstGpuDevice) device = module->device;

  gst_gpu_device_defer (device, unload, module, MODULE_SIZE);
}

const GstGpuKernel *
gst_gpu_module_find_kernel (GstGpuModule *module, const gchar *name)
{
  return GST_GPU_DEVICE_GET_CLASS (module->device)->code_find (module->device, module->code, name);
}

GBytes *
gst_gpu_module_read (GstGpuModule *module, const gchar *name)
{
  return GST_GPU_DEVICE_GET_CLASS (module->device)->code_read (module->device, module->code, name);
}
