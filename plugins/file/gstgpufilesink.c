/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpufilesink
 *
 * Records raw frames from the GPU, through GPUDirect Storage where that works, with an index from
 * which gpufilesrc replays them.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 -e v4l2src ! gpuupload ! gpufilesink location=take.raw
 * ]|
 */
#include <glib/gstdio.h>
#include <gst/base/gstbasesink.h>

#include "base/allocation.h"
#include "base/caps.h"
#include "base/messages.h"
#include "base/orientation.h"
#include "elements.h"
#include "file.h"
#include "memory/log.h"
#include "storage/writer.h"

G_DECLARE_FINAL_TYPE (GstGpuFileSink, gst_gpu_file_sink, GST, GPU_FILE_SINK, GstBaseSink)

struct _GstGpuFileSink {
  GstBaseSink parent;

  GstGpuFile file;
  GstGpuWriter *writer;
  GstGpuFrameInfo info;
  GstGpuOrientation orientation;
  gboolean has_failed; /* and said so */
};

G_DEFINE_TYPE (GstGpuFileSink, gst_gpu_file_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE (
    gpufilesink, "gpufilesink", GST_RANK_NONE, gst_gpu_file_sink_get_type ())

#define PARENT_CLASS GST_BASE_SINK_CLASS (gst_gpu_file_sink_parent_class)

/* gpufilesink always writes raw frames. It warns if the file's name suggests another format. */
static void
warn_of_name (GstGpuFileSink *self, const gchar *path)
{
  static const struct {
    const gchar *endings, *elements;
  } formats[] = {
    { "y4m", "y4menc" },
    { "mp4|m4v|mov", "x264enc ! mp4mux" },
    { "mkv", "x264enc ! matroskamux" },
    { "webm", "vp9enc ! webmmux" },
    { "avi", "jpegenc ! avimux" },
    { "ts|mts|m2ts", "x264enc ! mpegtsmux" },
    { "h264|264", "x264enc" },
    { "h265|265|hevc", "x265enc" },
    { "png", "pngenc" },
    { "jpg|jpeg|mjpg|mjpeg", "jpegenc" },
    { "tif|tiff", "avenc_tiff" },
    { "bmp", "avenc_bmp" },
    { "pgm|ppm|pnm", "pnmenc" },
    { "npy|npz|pt|gif|webp|exr|dng|mxf", NULL },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autofree gchar *pattern = g_strdup_printf ("\\.(%s)$", formats[i].endings);

    if (!g_regex_match_simple (pattern, path, G_REGEX_RAW | G_REGEX_CASELESS, 0))
      continue;

    g_autofree gchar *name = g_filename_display_name (path);
    g_autofree gchar *remedy = formats[i].elements
        ? g_strdup_printf (
              "For that format, use gpuprocess ! gpudownload ! %s ! filesink.", formats[i].elements)
        : g_strdup ("Name it .raw instead.");
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("%s will hold raw frames with no header, whatever its name says. %s", name, remedy),
        (NULL));
  }
}

static gboolean
open_recording (GstGpuFileSink *self)
{
  GstGpuFile *file = &self->file;
  g_autoptr (GError) error = NULL;

  if (!gst_gpu_file_open (file, TRUE, &error))
    return gst_gpu_executor_fail (file->executor, error);
  warn_of_name (self, file->store->path);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));
  self->writer = gst_gpu_writer_new (file->store, file->packing, file->alignment);
  self->has_failed = FALSE;
  return TRUE;
}

static gboolean
sync_recording (GstGpuFileSink *self)
{
  g_autoptr (GError) error = NULL;
  g_auto (GstGpuRange) range;

  gst_gpu_range_begin_task (
      &range, GST_GPU_WAIT_DISK, GST_OBJECT_NAME (self), (GstGpuTask){ .owner = self });
  if (!gst_gpu_writer_sync (self->writer, &error) && !self->has_failed)
    self->has_failed = !gst_gpu_executor_fail (self->file.executor, error);
  return !self->has_failed;
}

static void
close_recording (GstGpuFileSink *self)
{
  if (self->writer && gst_gpu_writer_has_begun (self->writer))
    sync_recording (self);
  g_clear_pointer (&self->writer, gst_gpu_writer_free);
  gst_gpu_file_close (&self->file);
  gst_gpu_orientation_clear (&self->orientation);
}

/* GstBaseSink calls stop only on the way to NULL. The file is closed here instead, so that going to
 * READY is enough to record to another file. */
static GstStateChangeReturn
gst_gpu_file_sink_change_state (GstElement *element, GstStateChange transition)
{
  GstGpuFileSink *self = GST_GPU_FILE_SINK (element);
  const gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;

  if (starts && !open_recording (self))
    return GST_STATE_CHANGE_FAILURE;

  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (PARENT_CLASS)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    close_recording (self);
  return result;
}

static gboolean
record_caps (GstBaseSink *sink, GstCaps *caps)
{
  GstGpuFileSink *self = GST_GPU_FILE_SINK (sink);
  g_autoptr (GError) error = NULL;

  /* Upstream sends refused caps again with every buffer. */
  if (!self->has_failed &&
      !(gst_gpu_frame_info_from_caps (&self->info, caps, &error) &&
          gst_gpu_writer_set_caps (self->writer, caps, &self->info, &error)))
    self->has_failed = !gst_gpu_executor_fail (self->file.executor, error);
  return !self->has_failed;
}

static gboolean
gst_gpu_file_sink_set_caps (GstBaseSink *sink, GstCaps *caps)
{
  g_autoptr (GstCaps) oriented =
      gst_gpu_orientation_record (&GST_GPU_FILE_SINK (sink)->orientation, caps);

  GST_INFO_OBJECT (sink->sinkpad, "Negotiated %" GST_PTR_FORMAT, caps);
  return record_caps (sink, oriented);
}

static gboolean
gst_gpu_file_sink_propose_allocation (GstBaseSink *sink, GstQuery *query)
{
  const GstGpuAllocation allocation = {
    .video_meta = TRUE, .min_buffers = 4, .mode = GST_GPU_TRANSFER_DMA
  };

  return gst_gpu_executor_propose_allocation (
      GST_GPU_FILE_SINK (sink)->file.executor, sink->sinkpad, &allocation, query);
}

static gboolean
gst_gpu_file_sink_query (GstBaseSink *sink, GstQuery *query)
{
  if (gst_gpu_query_is_late (sink->sinkpad, query))
    return FALSE;

  /* The next frame reports any failure. */
  if (gst_gpu_query_wants_buffers_back (query))
    gst_gpu_writer_drain (GST_GPU_FILE_SINK (sink)->writer, NULL);

  return PARENT_CLASS->query (sink, query);
}

/* Returns 0 if the element in @item has the URI of the file that @status describes. */
static gint
compare_file (gconstpointer item, gconstpointer status)
{
  const GStatBuf *ours = status;
  g_autofree gchar *uri = gst_uri_handler_get_uri (g_value_get_object (item));
  g_autofree gchar *path = uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;
  GStatBuf theirs;

  return !path || g_stat (path, &theirs) != 0 || theirs.st_dev != ours->st_dev ||
      theirs.st_ino != ours->st_ino;
}

/* filesrc and filesink take no locks, so they are looked for in the pipeline. */
static gboolean
check_stock_elements (GstGpuFileSink *self, GError **error)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (GST_ELEMENT (self));
  g_auto (GValue) other = G_VALUE_INIT;
  GStatBuf status;

  if (!GST_IS_BIN (pipeline) || fstat (self->file.store->fd, &status) != 0)
    return TRUE;

  g_autoptr (GstIterator) handlers =
      gst_bin_iterate_all_by_interface (GST_BIN (pipeline), GST_TYPE_URI_HANDLER);
  if (!gst_iterator_find_custom (handlers, compare_file, &other, &status))
    return TRUE;

  g_autofree gchar *name = g_filename_display_name (self->file.store->path);
  g_autofree gchar *user = gst_object_get_name (g_value_get_object (&other));
  return gst_gpu_fail (error, GST_GPU_ERROR_BUSY,
      "Cannot record to %s: it is in use. %s has the same file. Choose another location.", name,
      user);
}

static gboolean
attach (GstGpuFileSink *self, const GstGpuFrame *frame, GError **error)
{
  GstGpuContext *context = gst_gpu_frame_require_context (frame, error);

  return context && check_stock_elements (self, error) &&
      gst_gpu_file_attach (&self->file, context, "the frames are there", error);
}

static GstFlowReturn
gst_gpu_file_sink_render (GstBaseSink *sink, GstBuffer *buffer)
{
  GstGpuFileSink *self = GST_GPU_FILE_SINK (sink);
  g_auto (GstGpuFrame) frame = { NULL };
  g_autoptr (GError) error = NULL;
  g_auto (GstGpuRange) range;

  gst_gpu_executor_begin_frame (self->file.executor, &range, buffer, gst_buffer_get_size (buffer));
  if (self->has_failed)
    return GST_FLOW_ERROR;

  if (gst_gpu_frame_init (&frame, buffer, &self->info, &error) &&
      (self->file.executor->element_queue || attach (self, &frame, &error)) &&
      gst_gpu_frame_apply_crop (&frame, &self->info, &error) &&
      gst_gpu_writer_add (self->writer, self->file.executor->element_queue, &frame, &error)) {
    gst_gpu_executor_count_frame (self->file.executor);
    return GST_FLOW_OK;
  }

  const GstFlowReturn flow = gst_gpu_executor_report (self->file.executor, error);
  self->has_failed = flow < GST_FLOW_OK;
  return MIN (flow, GST_FLOW_OK);
}

static gboolean
gst_gpu_file_sink_event (GstBaseSink *sink, GstEvent *event)
{
  GstGpuFileSink *self = GST_GPU_FILE_SINK (sink);

  if (gst_gpu_orientation_watch (&self->orientation, sink->sinkpad, event)) {
    g_autoptr (GstCaps) caps = gst_pad_get_current_caps (sink->sinkpad);

    if (caps)
      gst_gpu_file_sink_set_caps (sink, caps);
  }

  /* A stream that failed to start also ends with EOS, so an earlier recording is kept unless a
   * frame has come. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && gst_gpu_writer_has_begun (self->writer) &&
      !sync_recording (self)) {
    gst_event_unref (event);
    return FALSE;
  }
  return PARENT_CLASS->event (sink, event);
}

static void
gst_gpu_file_sink_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  gst_gpu_file_set_property (&GST_GPU_FILE_SINK (object)->file, id, value, pspec);
}

static void
gst_gpu_file_sink_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  gst_gpu_file_get_property (&GST_GPU_FILE_SINK (object)->file, id, value, pspec);
}

static void
gst_gpu_file_sink_finalize (GObject *object)
{
  gst_gpu_file_finalize (&GST_GPU_FILE_SINK (object)->file);

  G_OBJECT_CLASS (gst_gpu_file_sink_parent_class)->finalize (object);
}

static void
gst_gpu_file_sink_class_init (GstGpuFileSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS (klass);

  object_class->set_property = gst_gpu_file_sink_set_property;
  object_class->get_property = gst_gpu_file_sink_get_property;
  object_class->finalize = gst_gpu_file_sink_finalize;
  gst_gpu_file_install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU file sink", "Sink/File/Video/Hardware",
      "Records raw frames from the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_template (
      element_class, GST_PAD_SINK, gst_gpu_caps_new_transferable (GST_GPU_CAPS_GPU));

  element_class->change_state = gst_gpu_file_sink_change_state;
  sink_class->set_caps = gst_gpu_file_sink_set_caps;
  sink_class->propose_allocation = gst_gpu_file_sink_propose_allocation;
  sink_class->query = gst_gpu_file_sink_query;
  sink_class->render = gst_gpu_file_sink_render;
  sink_class->event = gst_gpu_file_sink_event;
}

static void
gst_gpu_file_sink_init (GstGpuFileSink *self)
{
  gst_gpu_file_init (&self->file, GST_ELEMENT (self));
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  gst_gpu_refusal_watch (GST_BASE_SINK_PAD (self));
}
