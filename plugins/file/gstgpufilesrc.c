/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpufilesrc
 *
 * Plays raw frames from a file into GPU memory, through GPUDirect Storage where that works. It
 * reads recordings of gpufilesink, Y4M, and any raw file whose caps it is given.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 gpufilesrc location=take.raw ! gpuprocess ! gpudownload ! autovideosink
 * ]|
 */
#include <gst/base/gstpushsrc.h>

#include "base/caps.h"
#include "base/messages.h"
#include "base/orientation.h"
#include "base/properties.h"
#include "base/selection.h"
#include "elements.h"
#include "file.h"
#include "storage/loader.h"
#include "storage/reader.h"

G_DECLARE_FINAL_TYPE (GstGpuFileSrc, gst_gpu_file_src, GST, GPU_FILE_SRC, GstPushSrc)

struct _GstGpuFileSrc {
  GstPushSrc parent;

  GstGpuFile file;

  /* Under the object lock. */
  gchar *device;
  GstCaps *caps;
  GstGpuCatalog *catalog; /* which streaming may read without */

  /* Under the stream lock. */
  GstGpuReader *reader;
  guint64 next;
  gint section; /* whose caps are set, or -1 */
};

enum {
  PROP_DEVICE = GST_GPU_FILE_N_PROPS,
  PROP_CAPS,
};

G_DEFINE_TYPE (GstGpuFileSrc, gst_gpu_file_src, GST_TYPE_PUSH_SRC)
GST_ELEMENT_REGISTER_DEFINE (gpufilesrc, "gpufilesrc", GST_RANK_NONE, gst_gpu_file_src_get_type ())

#define PARENT_CLASS GST_BASE_SRC_CLASS (gst_gpu_file_src_parent_class)

static gboolean
gst_gpu_file_src_stop (GstBaseSrc *src)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (src);

  g_clear_pointer (&self->reader, gst_gpu_reader_free);
  gst_gpu_file_close (&self->file);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  g_clear_pointer (&self->catalog, gst_gpu_catalog_free);
  return TRUE;
}

static gboolean
open_recording (GstGpuFileSrc *self, GError **error)
{
  GstGpuFile *file = &self->file;
  g_autoptr (GstGpuCatalog) catalog = NULL;
  g_autoptr (GstGpuContext) context = NULL;
  const gchar *reason;

  GST_OBJECT_LOCK (self);
  g_autofree gchar *device = g_strdup (self->device);
  g_autoptr (GstCaps) caps = self->caps ? gst_caps_ref (self->caps) : NULL;
  const GstGpuRawFormat raw = {
    .caps = caps, .packing = file->packing, .alignment = file->alignment
  };
  GST_OBJECT_UNLOCK (self);

  if (!gst_gpu_file_open (file, FALSE, error) ||
      !(catalog = gst_gpu_catalog_load (file->store, &raw, error)) ||
      !(context = gst_gpu_select_context (GST_ELEMENT (self), device, &reason, error)))
    return FALSE;

  file->store->needs_host = catalog->needs_repacking;
  if (!gst_gpu_file_attach (file, context, reason, error))
    return FALSE;

  if (catalog->warning)
    GST_ELEMENT_WARNING (self, RESOURCE, READ, ("%s", catalog->warning), (NULL));
  self->reader = gst_gpu_reader_new (file->executor->element_queue, file->store, catalog);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  self->catalog = g_steal_pointer (&catalog);
  return TRUE;
}

static gboolean
gst_gpu_file_src_start (GstBaseSrc *src)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (src);
  g_autoptr (GError) error = NULL;

  self->next = 0;
  self->section = -1;
  if (open_recording (self, &error))
    return TRUE;

  gst_gpu_file_src_stop (src);
  return gst_gpu_executor_fail (self->file.executor, error);
}

static gboolean
set_section (GstGpuFileSrc *self, guint section)
{
  g_autoptr (GstCaps) caps = gst_gpu_caps_move (
      g_array_index (self->catalog->sections, GstGpuSection, section).caps, GST_GPU_CAPS_GPU, NULL);

  gst_structure_remove_field (gst_caps_get_structure (caps, 0), GST_TAG_IMAGE_ORIENTATION);
  if (!gst_pad_peer_query_accept_caps (GST_BASE_SRC_PAD (self), caps))
    gst_gpu_refusal_explain (GST_BASE_SRC_PAD (self), caps);
  self->section = gst_base_src_set_caps (GST_BASE_SRC (self), caps) ? (gint) section : -1;
  return self->section >= 0;
}

/* The caps come from the file, and are not negotiated with downstream. */
static gboolean
gst_gpu_file_src_negotiate (GstBaseSrc *src)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (src);

  return self->next >= self->catalog->n_frames ||
      set_section (self, gst_gpu_catalog_get (self->catalog, self->next).section);
}

/* Frames come from the reader's own pool. */
static gboolean
gst_gpu_file_src_decide_allocation (GstBaseSrc *src, GstQuery *query)
{
  gst_gpu_query_decline_pools (query);
  return TRUE;
}

static gboolean
gst_gpu_file_src_is_seekable (GstBaseSrc *src)
{
  return TRUE;
}

/* GstBaseSrc flushes before it asks, so a seek that cannot be done must not reach it. */
static gboolean
is_impossible_seek (GstEvent *event)
{
  GstSeekFlags flags;
  GstFormat format;
  gdouble rate;

  if (GST_EVENT_TYPE (event) != GST_EVENT_SEEK)
    return FALSE;

  gst_event_parse_seek (event, &rate, &format, &flags, NULL, NULL, NULL, NULL);
  return rate < 0 || flags & GST_SEEK_FLAG_INSTANT_RATE_CHANGE ||
      (format != GST_FORMAT_TIME && format != GST_FORMAT_DEFAULT);
}

static gboolean
gst_gpu_file_src_event (GstBaseSrc *src, GstEvent *event)
{
  return !is_impossible_seek (event) && PARENT_CLASS->event (src, event);
}

static gboolean
gst_gpu_file_src_send_event (GstElement *element, GstEvent *event)
{
  if (!is_impossible_seek (event))
    return GST_ELEMENT_CLASS (PARENT_CLASS)->send_event (element, event);

  gst_event_unref (event);
  return FALSE;
}

static gboolean
gst_gpu_file_src_do_seek (GstBaseSrc *src, GstSegment *segment)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (src);
  const GstClockTime first =
      self->catalog->n_frames > 0 ? gst_gpu_catalog_get (self->catalog, 0).pts : 0;

  /* Frames keep their recorded timestamps. The segment starts at the first frame, so that a sink
   * does not wait for its time. */
  self->next = gst_gpu_catalog_find (self->catalog, segment->position);
  if (GST_CLOCK_TIME_IS_VALID (first) && first > segment->start && first <= segment->stop)
    segment->position = segment->start = first;
  segment->time = segment->start;
  segment->duration = gst_gpu_catalog_get_end (self->catalog);
  return TRUE;
}

/* Converts between time and frame numbers. Called with the object lock held. */
static gboolean
convert (const GstGpuCatalog *catalog, GstFormat from, gint64 value, GstFormat to, gint64 *result)
{
  if (from == to || value < 0)
    *result = value;
  else if (from == GST_FORMAT_TIME && to == GST_FORMAT_DEFAULT)
    *result = (gint64) gst_gpu_catalog_find (catalog, value);
  else if (from == GST_FORMAT_DEFAULT && to == GST_FORMAT_TIME)
    *result =
        (gint64) ((guint64) value < catalog->n_frames ? gst_gpu_catalog_get (catalog, value).pts
                                                      : gst_gpu_catalog_get_end (catalog));
  else
    return FALSE;
  return TRUE;
}

static gboolean
answer_from_catalog (GstGpuFileSrc *self, GstQuery *query)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  GstFormat from, to;
  gint64 value, result;

  if (self->catalog && GST_QUERY_TYPE (query) == GST_QUERY_CONVERT) {
    gst_query_parse_convert (query, &from, &value, &to, NULL);
    if (!convert (self->catalog, from, value, to, &result))
      return FALSE;
    gst_query_set_convert (query, from, value, to, result);
    return TRUE;
  }
  if (self->catalog && GST_QUERY_TYPE (query) == GST_QUERY_DURATION) {
    gst_query_parse_duration (query, &to, NULL);
    if (!convert (self->catalog, GST_FORMAT_DEFAULT, (gint64) self->catalog->n_frames, to, &result))
      return FALSE;
    gst_query_set_duration (query, to, result);
    return TRUE;
  }
  return FALSE;
}

static gboolean
gst_gpu_file_src_query (GstBaseSrc *src, GstQuery *query)
{
  return gst_gpu_executor_answer_context_query (GST_GPU_FILE_SRC (src)->file.executor, query) ||
      gst_gpu_answer_context_query (GST_ELEMENT (src), query) ||
      answer_from_catalog (GST_GPU_FILE_SRC (src), query) || PARENT_CLASS->query (src, query);
}

static GstFlowReturn
gst_gpu_file_src_create (GstPushSrc *push, GstBuffer **buffer)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (push);
  g_autoptr (GError) error = NULL;

  if (self->next >= self->catalog->n_frames)
    return GST_FLOW_EOS;

  const GstGpuEntry entry = gst_gpu_catalog_get (self->catalog, self->next);
  if (GST_CLOCK_TIME_IS_VALID (entry.pts) && entry.pts >= GST_BASE_SRC (self)->segment.stop)
    return GST_FLOW_EOS;
  if (self->section != (gint) entry.section && !set_section (self, entry.section))
    return GST_PAD_IS_FLUSHING (GST_BASE_SRC_PAD (self)) ? GST_FLOW_FLUSHING
                                                         : GST_FLOW_NOT_NEGOTIATED;

  gst_gpu_orientation_replay (GST_BASE_SRC (self),
      g_array_index (self->catalog->sections, GstGpuSection, entry.section).caps);

  g_auto (GstGpuRange) range;
  gst_gpu_executor_begin_frame (self->file.executor, &range, NULL,
      g_array_index (self->catalog->sections, GstGpuSection, entry.section).layout.size);
  *buffer = gst_gpu_reader_read (self->reader, self->next++, &error);
  if (!*buffer)
    return gst_gpu_executor_report (self->file.executor, error);

  gst_gpu_executor_count_frame (self->file.executor);
  return GST_FLOW_OK;
}

static void
gst_gpu_file_src_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (object);

  if (id < GST_GPU_FILE_N_PROPS) {
    gst_gpu_file_set_property (&self->file, id, value, pspec);
    return;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  if (id == PROP_CAPS) {
    gst_caps_replace (&self->caps, g_value_get_boxed (value));
  } else {
    g_free (self->device);
    self->device = g_strdup (
        g_value_get_string (value) ? g_value_get_string (value) : gst_gpu_default_device ());
  }
}

static void
gst_gpu_file_src_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (object);

  if (id < GST_GPU_FILE_N_PROPS) {
    gst_gpu_file_get_property (&self->file, id, value, pspec);
    return;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  if (id == PROP_CAPS)
    g_value_set_boxed (value, self->caps);
  else
    g_value_set_string (value, self->device);
}

static void
gst_gpu_file_src_finalize (GObject *object)
{
  GstGpuFileSrc *self = GST_GPU_FILE_SRC (object);

  gst_gpu_file_finalize (&self->file);
  gst_clear_caps (&self->caps);
  g_free (self->device);

  G_OBJECT_CLASS (gst_gpu_file_src_parent_class)->finalize (object);
}

static void
gst_gpu_file_src_class_init (GstGpuFileSrcClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSrcClass *src_class = GST_BASE_SRC_CLASS (klass);

  object_class->set_property = gst_gpu_file_src_set_property;
  object_class->get_property = gst_gpu_file_src_get_property;
  object_class->finalize = gst_gpu_file_src_finalize;
  gst_gpu_file_install_properties (object_class);
  g_object_class_install_property (object_class, PROP_DEVICE, gst_gpu_param_spec_device ());
  g_object_class_install_property (object_class, PROP_CAPS,
      g_param_spec_boxed ("caps", "Caps",
          "The format of a plain raw file. With it, any index is ignored", GST_TYPE_CAPS,
          G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS));

  gst_element_class_set_static_metadata (element_class, "GPU file source",
      "Source/File/Video/Hardware", "Plays raw frames from a file into GPU memory", GST_GPU_AUTHOR);
  gst_gpu_add_pad_template (
      element_class, GST_PAD_SRC, gst_gpu_caps_new_transferable (GST_GPU_CAPS_GPU));

  element_class->send_event = gst_gpu_file_src_send_event;
  src_class->event = gst_gpu_file_src_event;
  src_class->start = gst_gpu_file_src_start;
  src_class->stop = gst_gpu_file_src_stop;
  src_class->negotiate = gst_gpu_file_src_negotiate;
  src_class->decide_allocation = gst_gpu_file_src_decide_allocation;
  src_class->is_seekable = gst_gpu_file_src_is_seekable;
  src_class->do_seek = gst_gpu_file_src_do_seek;
  src_class->query = gst_gpu_file_src_query;
  GST_PUSH_SRC_CLASS (klass)->create = gst_gpu_file_src_create;
}

static void
gst_gpu_file_src_init (GstGpuFileSrc *self)
{
  gst_gpu_file_init (&self->file, GST_ELEMENT (self));
  self->device = g_strdup (gst_gpu_default_device ());
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}
