/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/copy.h"

#include "base/fields.h"
#include "base/meta.h"

static gboolean
adopt (GstGpuFrame *dst, GstBuffer *buffer, const GstGpuFrameInfo *info, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (gst_gpu_frame_init (dst, buffer, info, &cause) && gst_gpu_frame_is_whole (dst, info))
    return TRUE;

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_FORMAT,
      "Downstream's pool gave a buffer that does not fit the caps. %s",
      cause ? cause->message : "");
  return FALSE;
}

static gboolean
acquire (GstGpuExecutor *executor, const GstGpuCopyParams *copy, const GstGpuFrame *frame,
    GstGpuFrame *dst, GError **error)
{
  GstGpuOutputParams params = {
    .place = copy->place,
    .min_buffers = copy->n_held + executor->downstream.min_buffers,
    .video_meta = executor->downstream.video_meta && copy->info->is_video,
  };
  const GstGpuLayout layout =
      params.video_meta ? gst_gpu_frame_get_mirror_layout (frame) : copy->info->layout;

  /* Downstream's minimum was chosen for frames of the cropped size. That many whole frames would
   * take too much memory. */
  if (layout.size > 2 * copy->info->layout.size)
    params.min_buffers =
        MIN (params.min_buffers, gst_gpu_resolve_max_in_flight (0, layout.size) + 1);

  return gst_gpu_element_queue_acquire (executor->element_queue, &layout, &params, dst, error);
}

GstGpuTransfer *
gst_gpu_copy_for_downstream (GstGpuExecutor *executor, const GstGpuCopyParams *copy,
    GstGpuFrame *frame, GstBuffer **output, GError **error)
{
  g_autoptr (GstBuffer) input = gst_buffer_ref (frame->buffer);
  g_auto (GstGpuFrame) dst = { NULL };
  GstGpuChange change = { .geometry.from = frame->visible };
  const GstGpuLayout whole = frame->layout;
  const gboolean pass_crop_on =
      frame->has_crop && executor->downstream.crop_meta && copy->info->is_video && !*output;

  if (!pass_crop_on && !gst_gpu_frame_apply_crop (frame, copy->info, error))
    return NULL;
  change.geometry.to = frame->visible;
  change.geometry = gst_gpu_fields_get_geometry (change.geometry, &whole, &frame->layout);
  change.keep_crop = frame->has_crop;

  if (*output ? !adopt (&dst, *output, copy->info, error)
              : !acquire (executor, copy, frame, &dst, error))
    return NULL;

  GstGpuTransfer *transfer = gst_gpu_transfer_start (executor->element_queue, frame, &dst, error);

  /* The buffer must have a single reference before its metadata can be set. */
  gst_buffer_replace (output, dst.buffer);
  gst_gpu_frame_clear (&dst);
  if (!transfer)
    return NULL;

  const gchar *reason, *way = gst_gpu_transfer_get_way (transfer, &reason);
  gst_gpu_executor_note (executor, "The frame is %s, because %s.", way, reason);
  gst_gpu_copy_metadata (*output, input, &change);
  return transfer;
}
