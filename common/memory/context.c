/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/context.h"

#include "memory/pending-reads.h"
#include "memory/reclaim.h"

struct _GstGpuContext {
  GstObject parent;

  GstGpuDevice *device;
  GstGpuStaging *staging;
  GstGpuQueue *queue;
  GstGpuLink *link_in, *link_out;
  GstGpuReclaimer reclaimer;
};

enum {
  PROP_DEVICE = 1,
  PROP_MODEL,
  PROP_PINNED_LIMIT,
  PROP_PINNED_BYTES,
  PROP_DEVICE_BYTES,
};

G_DEFINE_TYPE (GstGpuContext, gst_gpu_context, GST_TYPE_OBJECT)

/* When everything is wanted, the caller trims the slabs itself, after the pools. */
static void
trim_old_slabs (gpointer device, gboolean everything)
{
  if (!everything)
    gst_gpu_slabs_trim (device, GST_GPU_TRIM_OLD);
}

static GstGpuContext *
context_new (const gchar *name, GError **error)
{
  g_autoptr (GstGpuDevice) device = gst_gpu_device_open (name, error);
  GstGpuQueue *queue = device ? gst_gpu_queue_new (device, "gpu:map", error) : NULL;

  if (!queue)
    return NULL;

  GstGpuContext *self = gst_object_ref_sink (g_object_new (GST_TYPE_GPU_CONTEXT, NULL));
  self->queue = queue;
  self->link_in = gst_gpu_link_new ();
  self->link_out = gst_gpu_link_new ();
  self->staging = gst_gpu_staging_new (device);
  self->reclaimer =
      (GstGpuReclaimer){ .device = device, .reclaim = trim_old_slabs, .data = device };
  gst_gpu_reclaimer_add (&self->reclaimer);

  /* A stall lasts as long as the work that is queued, and only other people's work is long. */
  if (gst_gpu_device_is_shared (device))
    gst_gpu_device_prepare_to_share (device);
  self->device = g_steal_pointer (&device);
  return self;
}

GstGpuContext *
gst_gpu_context_get (const gchar *name, GError **error)
{
  static GMutex lock;
  static GHashTable *contexts; /* name -> GWeakRef */
  g_autofree gchar *key = gst_gpu_device_parse_name (name, error);

  if (!key || !gst_gpu_budget_init (error))
    return NULL;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (!contexts)
    contexts = g_hash_table_new (g_str_hash, g_str_equal);

  GWeakRef *entry = g_hash_table_lookup (contexts, key);
  if (!entry) {
    entry = g_new0 (GWeakRef, 1);
    g_hash_table_insert (contexts, g_strdup (key), entry);
  }

  GstGpuContext *self = g_weak_ref_get (entry);
  if (!self) {
    self = context_new (key, error);
    g_weak_ref_set (entry, self);
  }
  return self;
}

const gchar *
gst_gpu_default_device (void)
{
  const gchar *device = g_getenv ("GST_GPU_DEVICE");

  return device && *device ? device : "auto";
}

GstGpuContext *
gst_gpu_context_get_best (GError **no_gpu, GError **error)
{
  GstGpuContext *self = gst_gpu_context_get ("cuda", no_gpu);

  return self ? self : gst_gpu_context_get ("cpu", error);
}

GstGpuContext *
gst_gpu_context_new (const gchar *device, GError **error)
{
  if (!device)
    device = gst_gpu_default_device ();

  GstGpuContext *self = g_str_equal (device, "auto") ? gst_gpu_context_get_best (NULL, error)
                                                     : gst_gpu_context_get (device, error);
  /* An application that asks for the context probably has work of its own for the device. */
  if (self)
    gst_gpu_device_prepare_to_share (self->device);
  return self;
}

void
gst_gpu_context_trim (GstGpuContext *context)
{
  g_return_if_fail (GST_IS_GPU_CONTEXT (context));

  gst_gpu_pending_reads_release_ended ();
  gst_gpu_reclaim (context->device, GST_GPU_TRIM_EMPTY);
}

const gchar *
gst_gpu_context_get_device_name (GstGpuContext *context)
{
  g_return_val_if_fail (GST_IS_GPU_CONTEXT (context), NULL);

  return gst_gpu_device_get_name (context->device);
}

GstGpuDevice *
gst_gpu_context_get_device (GstGpuContext *self)
{
  return self->device;
}

GstGpuStaging *
gst_gpu_context_get_staging (GstGpuContext *self)
{
  return self->staging;
}

GstGpuLink *
gst_gpu_context_get_link (GstGpuContext *self, gboolean to_host)
{
  return to_host ? self->link_out : self->link_in;
}

GstGpuQueue *
gst_gpu_context_get_queue (GstGpuContext *self)
{
  return self->queue;
}

GstContext *
gst_gpu_context_to_selector (GstGpuContext *self, gboolean persistent)
{
  GstContext *selector = gst_context_new (GST_GPU_CONTEXT_TYPE, persistent);

  gst_structure_set (
      gst_context_writable_structure (selector), "context", GST_TYPE_GPU_CONTEXT, self, NULL);
  return selector;
}

void
gst_gpu_context_attach (GstGpuContext *context, GstElement *pipeline)
{
  g_return_if_fail (GST_IS_GPU_CONTEXT (context));
  g_return_if_fail (GST_IS_ELEMENT (pipeline));

  g_autoptr (GstContext) selector = gst_gpu_context_to_selector (context, TRUE);
  gst_element_set_context (pipeline, selector);
}

GstGpuContext *
gst_gpu_context_from_selector (const GstContext *selector)
{
  GstGpuContext *self = NULL;

  if (gst_context_has_context_type (selector, GST_GPU_CONTEXT_TYPE))
    gst_structure_get (
        gst_context_get_structure (selector), "context", GST_TYPE_GPU_CONTEXT, &self, NULL);
  return self;
}

static void
gst_gpu_context_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  if (id == PROP_PINNED_LIMIT)
    gst_gpu_budget_set_limit (g_value_get_uint64 (value));
  else
    G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
}

static void
gst_gpu_context_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuContext *self = GST_GPU_CONTEXT (object);

  switch (id) {
    case PROP_DEVICE:
      g_value_set_string (value, gst_gpu_device_get_name (self->device));
      break;
    case PROP_MODEL:
      g_value_set_string (value, gst_gpu_device_get_model (self->device));
      break;
    case PROP_PINNED_LIMIT:
      g_value_set_uint64 (value, gst_gpu_budget_get_limit ());
      break;
    case PROP_PINNED_BYTES:
      g_value_set_uint64 (value, gst_gpu_budget_get_used ());
      break;
    case PROP_DEVICE_BYTES:
      g_value_set_uint64 (value, gst_gpu_slabs_get_size (self->device, GST_GPU_HEAP_DEVICE));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_context_finalize (GObject *object)
{
  GstGpuContext *self = GST_GPU_CONTEXT (object);

  gst_gpu_reclaimer_remove (&self->reclaimer);
  gst_gpu_link_free (self->link_out);
  gst_gpu_link_free (self->link_in);
  gst_gpu_queue_free (self->queue);
  gst_gpu_staging_free (self->staging);
  gst_gpu_slabs_trim (self->device, GST_GPU_TRIM_ALL);
  g_object_unref (self->device);

  G_OBJECT_CLASS (gst_gpu_context_parent_class)->finalize (object);
}

static void
gst_gpu_context_class_init (GstGpuContextClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  const GParamFlags readable = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  object_class->set_property = gst_gpu_context_set_property;
  object_class->get_property = gst_gpu_context_get_property;
  object_class->finalize = gst_gpu_context_finalize;

  g_object_class_install_property (object_class, PROP_DEVICE,
      g_param_spec_string (
          "device", "Device", "The device's name, such as cuda:0", NULL, readable));
  g_object_class_install_property (object_class, PROP_MODEL,
      g_param_spec_string ("model", "Model", "The device's product name", NULL, readable));
  g_object_class_install_property (object_class, PROP_PINNED_LIMIT,
      g_param_spec_uint64 ("pinned-limit", "Pinned limit", "Most bytes that the process may pin", 0,
          G_MAXUINT64, 0, readable | G_PARAM_WRITABLE));
  g_object_class_install_property (object_class, PROP_PINNED_BYTES,
      g_param_spec_uint64 ("pinned-bytes", "Pinned bytes", "Bytes that the process has pinned", 0,
          G_MAXUINT64, 0, readable));
  g_object_class_install_property (object_class, PROP_DEVICE_BYTES,
      g_param_spec_uint64 ("device-bytes", "Device bytes",
          "Bytes of the device's memory that are held for frames and tables, idle ones included", 0,
          G_MAXUINT64, 0, readable));
}

static void
gst_gpu_context_init (GstGpuContext *self)
{
}
