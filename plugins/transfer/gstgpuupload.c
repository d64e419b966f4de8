/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpuupload
 *
 * Moves video, Bayer frames and tensors to the GPU, bit for bit. It offers upstream a pool of
 * pinned memory, pins in place the memory that upstream keeps reusing, and stages the rest. A frame
 * goes downstream while its copy is still running. The frames of nvcodec and OpenGL stay on the
 * GPU.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 v4l2src ! gpuupload device=cuda:0 ! gpuprocess ! gpudownload ! autovideosink
 * ]|
 */
#include "base/caps.h"
#include "base/copy.h"
#include "base/filter-private.h"
#include "base/meta.h"
#include "base/selection.h"
#include "elements.h"
#include "memory/log.h"
#include "memory/pool.h"

#define INPUTS (GST_GPU_CAPS_BOTH | GST_GPU_CAPS_INTEROP)

G_DECLARE_FINAL_TYPE (GstGpuUpload, gst_gpu_upload, GST, GPU_UPLOAD, GstGpuFilter)

struct _GstGpuUpload {
  GstGpuFilter parent;

  /* Properties, under the object lock. */
  gchar *device;
  GstGpuTransferMode mode;

  /* Under the stream lock. */
  gboolean any_device; /* frames on another device may stay there */
  gboolean mapped;
  gboolean input_on_gpu;
};

enum {
  PROP_DEVICE = 1,
  PROP_MAX_IN_FLIGHT,
  PROP_TRANSFER_MODE,
};

G_DEFINE_TYPE (GstGpuUpload, gst_gpu_upload, GST_TYPE_GPU_FILTER)
GST_ELEMENT_REGISTER_DEFINE (gpuupload, "gpuupload", GST_RANK_NONE, gst_gpu_upload_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_upload_parent_class)

static gboolean
gst_gpu_upload_start (GstBaseTransform *trans)
{
  GstGpuUpload *self = GST_GPU_UPLOAD (trans);
  GstGpuExecutor *executor = self->parent.priv->executor;
  g_autoptr (GError) error = NULL;
  const gchar *reason;

  GST_OBJECT_LOCK (self);
  g_autofree gchar *device = g_strdup (self->device);
  const GstGpuTransferMode mode = self->mode;
  GST_OBJECT_UNLOCK (self);

  PARENT_CLASS->start (trans);
  g_autoptr (GstGpuContext) context =
      gst_gpu_select_context (GST_ELEMENT (self), device, &reason, &error);
  if (!context || !gst_gpu_executor_use_context (executor, context, reason, &error))
    return gst_gpu_executor_fail (executor, error);

  self->any_device = g_str_equal (device, "auto");
  self->mapped = gst_gpu_resolve_is_mapped (mode, gst_gpu_context_get_device (context));
  if (!self->mapped)
    GST_INFO_OBJECT (self, "Frames are copied, not mapped, because %s.",
        mode == GST_GPU_TRANSFER_DMA ? "transfer-mode is dma" : "the device has memory of its own");
  return TRUE;
}

static GstCaps *
gst_gpu_upload_transform_caps (
    GstBaseTransform *trans, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  if (direction == GST_PAD_SINK)
    return gst_gpu_caps_move (caps, GST_GPU_CAPS_GPU, filter);

  GstCaps *inputs = gst_gpu_caps_move (caps, INPUTS, NULL);
  return gst_gpu_caps_filter (gst_gpu_peer_draws_overlays (trans->srcpad)
          ? gst_gpu_caps_add_overlays (inputs, GST_GPU_CAPS_HOST)
          : inputs,
      filter);
}

static gboolean
gst_gpu_upload_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  GST_GPU_UPLOAD (trans)->input_on_gpu = gst_gpu_caps_are_on_gpu (in_caps);

  return PARENT_CLASS->set_caps (trans, in_caps, out_caps);
}

static gboolean
gst_gpu_upload_query (GstBaseTransform *trans, GstPadDirection direction, GstQuery *query)
{
  g_autofree gchar *device = NULL;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT)
    g_object_get (trans, "device", &device, NULL);
  return gst_gpu_executor_answer_context_query (GST_GPU_FILTER (trans)->priv->executor, query) ||
      gst_gpu_answer_context_query (GST_ELEMENT (trans), query) ||
      gst_gpu_answer_neighbour_query (GST_ELEMENT (trans), device, query) ||
      PARENT_CLASS->query (trans, direction, query);
}

static gboolean
gst_gpu_upload_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  GstGpuUpload *self = GST_GPU_UPLOAD (trans);
  GstGpuExecutor *executor = self->parent.priv->executor;
  g_autoptr (GstBufferPool) pool = NULL;
  GstGpuFrameInfo info;
  gboolean wants_pool;
  GstCaps *caps;

  /* These are not always the negotiated caps: videocrop passes on the query for its own input. */
  gst_query_parse_allocation (query, &caps, &wants_pool);
  if (!caps || !gst_gpu_frame_info_from_caps (&info, caps, NULL))
    return FALSE;

  const gboolean on_gpu = gst_gpu_caps_are_on_gpu (caps) ||
      gst_gpu_interop_for_features (gst_caps_get_features (caps, 0));
  const GstGpuAllocation allocation = {
    .video_meta = TRUE,
    .crop_meta = executor->downstream.crop_meta,
    .overlay_meta = executor->downstream.overlay_meta,
    .min_buffers = gst_gpu_executor_get_limit (executor, info.layout.size) +
        (on_gpu || self->mapped ? executor->downstream.min_buffers : 0),
    .mode = GST_GPU_TRANSFER_DMA,
  };
  if (on_gpu)
    return gst_gpu_executor_propose_allocation (executor, trans->sinkpad, &allocation, query);

  g_autoptr (GstAllocator) allocator =
      gst_gpu_allocator_new (executor->element_queue->context, GST_GPU_PLACE_HOST, executor->stats);
  gst_query_add_allocation_param (query, allocator, NULL);
  if (wants_pool)
    pool = gst_gpu_pool_new (allocator, caps, (guint) info.layout.size, allocation.min_buffers,
        gst_gpu_layout_has_padding (&info.layout));
  GST_INFO_OBJECT (trans->sinkpad, "Offering upstream pinned memory, and holding up to %u frames.",
      allocation.min_buffers);
  gst_gpu_allocation_to_query (&allocation, query, &info, pool);
  return TRUE;
}

static gboolean
can_pass_through (const GstGpuUpload *self, const GstGpuFrame *frame)
{
  const GstGpuFilterPrivate *base = self->parent.priv;

  /* Downstream may keep a buffer for long, so one is passed on only if its pool can always make
   * another. */
  if (!self->input_on_gpu && !(self->mapped && gst_gpu_buffer_has_unlimited_pool (frame->buffer)))
    return FALSE;

  const GstGpuContext *context = gst_gpu_frame_get_context (frame);
  return (context == base->executor->element_queue->context ||
             (context && self->input_on_gpu && self->any_device)) &&
      gst_gpu_allocation_accepts (&base->executor->downstream, frame, &base->in);
}

static GstBuffer *
lend_frame (const GstGpuFilterPrivate *base, const GstGpuInterop *interop, const GstGpuFrame *frame,
    GError **error)
{
  GstBuffer *output = interop->lend (frame->buffer, base->executor->element_queue->context, error);

  if (output) {
    gst_gpu_buffer_describe (output, &frame->layout);
    gst_gpu_copy_metadata (output, frame->buffer, &(GstGpuChange){ .keep_crop = TRUE });
    gst_gpu_stats_add (base->executor->stats, GST_GPU_STAT_FRAMES_ON_DEVICE, 1);
    gst_gpu_executor_note (base->executor,
        "The frame is not copied, because its pool of %s can spare it.", interop->name);
  }
  return output;
}

static GstBuffer *
gst_gpu_upload_submit (GstGpuFilter *filter, GstGpuFrame *frame, GError **error)
{
  const GstGpuUpload *self = GST_GPU_UPLOAD (filter);
  const GstGpuFilterPrivate *base = filter->priv;
  const GstGpuCopyParams copy = {
    .info = &base->in,
    .place = gst_gpu_allocation_get_place (&base->executor->downstream),
    .n_held = 1,
  };
  g_autoptr (GstBuffer) output = NULL;

  if (can_pass_through (self, frame)) {
    gst_gpu_stats_add (base->executor->stats, GST_GPU_STAT_FRAMES_POOLED, !self->input_on_gpu);
    gst_gpu_executor_note (base->executor, "The frame is not copied, because %s.",
        self->input_on_gpu ? "it is in GPU memory already"
                           : "kernels read the pinned pool directly");
    return gst_buffer_ref (frame->buffer);
  }
  if (self->mapped && !self->input_on_gpu)
    gst_gpu_executor_note (base->executor,
        "The frame cannot be mapped, because it is not from our pinned pool, or downstream cannot "
        "take its layout.");

  const GstGpuInterop *interop = gst_gpu_interop_for_buffer (frame->buffer);
  if (interop && interop->lend &&
      interop->can_lend (frame->buffer, base->executor->element_queue->context) &&
      gst_gpu_allocation_accepts (&base->executor->downstream, frame, &base->in))
    return lend_frame (base, interop, frame, error);

  GstGpuTransfer *transfer =
      gst_gpu_copy_for_downstream (base->executor, &copy, frame, &output, error);
  if (!transfer)
    return NULL;

  gst_gpu_executor_hold_transfer (base->executor, transfer);
  return g_steal_pointer (&output);
}

static void
gst_gpu_upload_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuUpload *self = GST_GPU_UPLOAD (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_DEVICE:
      g_free (self->device);
      self->device = g_value_dup_string (value);
      if (!self->device)
        self->device = g_strdup (gst_gpu_default_device ());
      break;
    case PROP_MAX_IN_FLIGHT:
      g_atomic_int_set (&self->parent.priv->executor->max_in_flight, g_value_get_uint (value));
      break;
    case PROP_TRANSFER_MODE:
      self->mode = g_value_get_enum (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_upload_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuUpload *self = GST_GPU_UPLOAD (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_DEVICE:
      g_value_set_string (value, self->device);
      break;
    case PROP_MAX_IN_FLIGHT:
      g_value_set_uint (value, g_atomic_int_get (&self->parent.priv->executor->max_in_flight));
      break;
    case PROP_TRANSFER_MODE:
      g_value_set_enum (value, self->mode);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, pspec);
  }
}

static void
gst_gpu_upload_finalize (GObject *object)
{
  g_free (GST_GPU_UPLOAD (object)->device);

  G_OBJECT_CLASS (gst_gpu_upload_parent_class)->finalize (object);
}

static void
gst_gpu_upload_class_init (GstGpuUploadClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_gpu_upload_set_property;
  object_class->get_property = gst_gpu_upload_get_property;
  object_class->finalize = gst_gpu_upload_finalize;

  g_object_class_install_property (object_class, PROP_DEVICE, gst_gpu_param_spec_device ());
  g_object_class_install_property (
      object_class, PROP_MAX_IN_FLIGHT, gst_gpu_param_spec_max_in_flight ());
  g_object_class_install_property (
      object_class, PROP_TRANSFER_MODE, gst_gpu_param_spec_transfer_mode ());
  gst_type_mark_as_plugin_api (GST_TYPE_GPU_TRANSFER_MODE, 0);

  gst_element_class_set_static_metadata (element_class, "GPU uploader", "Filter/Video/Hardware",
      "Moves frames to the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (element_class,
      gst_gpu_caps_add_overlays (gst_gpu_caps_new_transferable (INPUTS), GST_GPU_CAPS_HOST),
      gst_gpu_caps_new_transferable (GST_GPU_CAPS_GPU));

  trans_class->start = gst_gpu_upload_start;
  trans_class->transform_caps = gst_gpu_upload_transform_caps;
  trans_class->set_caps = gst_gpu_upload_set_caps;
  trans_class->query = gst_gpu_upload_query;
  trans_class->propose_allocation = gst_gpu_upload_propose_allocation;
}

static void
gst_gpu_upload_init (GstGpuUpload *self)
{
  self->parent.priv->submit = gst_gpu_upload_submit;
  self->device = g_strdup (gst_gpu_default_device ());
}
