/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "file.h"

#include "base/properties.h"
#include "elements.h"
#include "memory/log.h"
#include "process/settings.h"

#define AT_START (G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS)

static const GEnumValue io_values[] = {
  { GST_GPU_IO_AUTO, "cuFile where it can bypass the host, else posix", "auto" },
  { GST_GPU_IO_CUFILE, "cuFile, or an error where it cannot be used", "cufile" },
  { GST_GPU_IO_POSIX, "Parallel reads and writes through pinned memory", "posix" },
  { 0 },
};

static const GEnumValue active_io_values[] = {
  { GST_GPU_ACTIVE_IO_POSIX, "Through pinned memory", "posix" },
  { GST_GPU_ACTIVE_IO_CUFILE_COMPAT, "cuFile, which may go through the host", "cufile-compat" },
  { GST_GPU_ACTIVE_IO_CUFILE_DIRECT, "cuFile, which bypasses the host", "cufile-direct" },
  { 0 },
};

static const GEnumValue packing_values[] = {
  { GST_GPU_PACKING_GSTREAMER, "Rows padded to four bytes", "gstreamer" },
  { GST_GPU_PACKING_TIGHT, "No padding, as FFmpeg's rawvideo", "tight" },
  { 0 },
};

void
gst_gpu_file_install_properties (GObjectClass *klass)
{
  const GType io_type = gst_gpu_enum_type ("GstGpuIo", io_values);
  const GType active_io_type = gst_gpu_enum_type ("GstGpuActiveIo", active_io_values);
  const GType packing_type = gst_gpu_enum_type ("GstGpuPacking", packing_values);

  g_object_class_install_property (klass, GST_GPU_FILE_PROP_LOCATION,
      g_param_spec_string ("location", "Location", "The file of frames", NULL, AT_START));
  g_object_class_install_property (klass, GST_GPU_FILE_PROP_IO,
      g_param_spec_enum ("io", "Input and output", "The way between the file and the GPU", io_type,
          GST_GPU_IO_AUTO, AT_START));
  g_object_class_install_property (klass, GST_GPU_FILE_PROP_ACTIVE_IO,
      g_param_spec_enum ("active-io", "Active input and output",
          "The way that was chosen, once frames flow", active_io_type, GST_GPU_ACTIVE_IO_POSIX,
          G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  g_object_class_install_property (klass, GST_GPU_FILE_PROP_PACKING,
      g_param_spec_enum ("packing", "Packing", "How a frame lies in the file, where no index says",
          packing_type, GST_GPU_PACKING_GSTREAMER, AT_START));
  g_object_class_install_property (klass, GST_GPU_FILE_PROP_ALIGNMENT,
      g_param_spec_uint ("alignment", "Alignment",
          "Each frame starts on a multiple of this many bytes, where no index says", 0, G_MAXINT, 1,
          AT_START));
  g_object_class_install_property (klass, GST_GPU_FILE_PROP_STATS, gst_gpu_param_spec_stats ());
}

void
gst_gpu_file_init (GstGpuFile *file, GstElement *element)
{
  *file = (GstGpuFile){
    .element = element, .executor = gst_gpu_executor_new (element), .alignment = 1
  };
}

void
gst_gpu_file_finalize (GstGpuFile *file)
{
  g_free (file->location);
}

void
gst_gpu_file_set_property (GstGpuFile *file, guint id, const GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (file->element));

  switch (id) {
    case GST_GPU_FILE_PROP_LOCATION:
      g_free (file->location);
      file->location = g_value_dup_string (value);
      break;
    case GST_GPU_FILE_PROP_IO:
      file->io = g_value_get_enum (value);
      break;
    case GST_GPU_FILE_PROP_PACKING:
      file->packing = g_value_get_enum (value);
      break;
    case GST_GPU_FILE_PROP_ALIGNMENT:
      file->alignment = MAX (g_value_get_uint (value), 1);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (file->element, id, pspec);
  }
}

void
gst_gpu_file_get_property (GstGpuFile *file, guint id, GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (file->element));

  switch (id) {
    case GST_GPU_FILE_PROP_LOCATION:
      g_value_set_string (value, file->location);
      break;
    case GST_GPU_FILE_PROP_IO:
      g_value_set_enum (value, file->io);
      break;
    case GST_GPU_FILE_PROP_ACTIVE_IO:
      g_value_set_enum (value, file->active_io);
      break;
    case GST_GPU_FILE_PROP_PACKING:
      g_value_set_enum (value, file->packing);
      break;
    case GST_GPU_FILE_PROP_ALIGNMENT:
      g_value_set_uint (value, file->alignment);
      break;
    case GST_GPU_FILE_PROP_STATS:
      g_value_take_boxed (value, gst_gpu_stats_to_structure (file->executor->stats));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (file->element, id, pspec);
  }
}

gboolean
gst_gpu_file_open (GstGpuFile *file, gboolean writable, GError **error)
{
  GST_OBJECT_LOCK (file->element);
  g_autofree gchar *location = g_strdup (file->location);
  GST_OBJECT_UNLOCK (file->element);

  gst_gpu_executor_start (file->executor);
  if (location && *location)
    file->store = gst_gpu_store_open (location, writable, error);
  else
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS, "No file is named. Set location.");
  return file->store != NULL;
}

gboolean
gst_gpu_file_attach (
    GstGpuFile *file, GstGpuContext *context, const gchar *why_there, GError **error)
{
  g_autofree gchar *reason = NULL;

  GST_OBJECT_LOCK (file->element);
  const GstGpuIo io = file->io;
  GST_OBJECT_UNLOCK (file->element);

  if (!gst_gpu_executor_use_context (file->executor, context, why_there, error) ||
      !gst_gpu_store_attach (file->store, file->executor->element_queue, io, &reason, error)) {
    gst_gpu_executor_stop (file->executor);
    return FALSE;
  }

  const GstGpuActiveIo active = gst_gpu_store_get_active_io (file->store);
  GST_OBJECT_LOCK (file->element);
  file->active_io = active;
  GST_OBJECT_UNLOCK (file->element);
  g_object_notify (G_OBJECT (file->element), "active-io");

  /* gst-launch prints only the debug text of an info message, so the text is given twice. */
  g_autofree gchar *text =
      g_strdup_printf ("Using %s. %s", active_io_values[active].value_nick, reason);
  GST_ELEMENT_INFO (file->element, RESOURCE, SETTINGS, ("%s", text), ("%s", text));
  return TRUE;
}

void
gst_gpu_file_close (GstGpuFile *file)
{
  g_clear_pointer (&file->store, gst_gpu_store_close);
  gst_gpu_executor_stop (file->executor);
}
