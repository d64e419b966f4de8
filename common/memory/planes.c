/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GstGpuPlanes, of the public API. */
#include "memory/frame.h"
#include "memory/pending-reads.h"

/* Fills in @frame, but leaves it without a reference, so that @buffer stays writable. */
static gboolean
read_frame (GstGpuFrame *frame, GstGpuFrameInfo *info, GstBuffer *buffer, const GstCaps *caps,
    GError **error)
{
  if (!gst_gpu_frame_info_from_caps (info, caps, error))
    return FALSE;

  const gboolean is_valid = gst_gpu_frame_init (frame, buffer, info, error);
  gst_buffer_unref (buffer);
  if (!is_valid)
    return FALSE;

  /* gpudownload's pinned output is within the device's reach, but its readers wait for no fence. */
  if (!gst_gpu_frame_get_context (frame) ||
      !gst_caps_features_contains (gst_caps_get_features (caps, 0), GST_CAPS_FEATURE_MEMORY_GPU))
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
        "The buffer is not in GPU memory. It must come from a gpuupload, with no gpudownload "
        "after that, or from the pool that a GPU element offers upstream.");
  return TRUE;
}

gboolean
gst_gpu_planes_borrow (GstGpuPlanes *planes, GstBuffer *buffer, const GstCaps *caps,
    GstMapFlags access, gpointer stream, GError **error)
{
  g_return_val_if_fail (planes, FALSE);
  g_return_val_if_fail (GST_IS_BUFFER (buffer), FALSE);
  g_return_val_if_fail (GST_IS_CAPS (caps), FALSE);

  const gboolean writes = (access & GST_MAP_WRITE) != 0;
  GstGpuFence *last_writes[GST_VIDEO_MAX_PLANES];
  GstGpuFrameInfo info;
  GstGpuFrame frame;
  GstGpuPlanes found;

  *planes = (GstGpuPlanes){ .access = access };
  if (writes && !gst_buffer_is_writable (buffer))
    return gst_gpu_refuse (error,
        "The buffer cannot be written, because it is shared. Call gst_buffer_make_writable() "
        "first.");
  if (!read_frame (&frame, &info, buffer, caps, error) ||
      (writes && !gst_gpu_buffer_begin_write (buffer, error)) ||
      !gst_gpu_frame_get_planes (&frame, &info, &found, last_writes, error))
    return FALSE;

  for (guint p = 0; p < found.n_planes; p++) {
    if (!gst_gpu_foreign_wait (
            gst_gpu_context_get_device (found.context), stream, last_writes[p], error))
      return FALSE;
  }

  *planes = found;
  planes->access = access;
  gst_buffer_ref (buffer);
  return TRUE;
}

gboolean
gst_gpu_planes_give_back (GstGpuPlanes *planes, gpointer stream, GError **error)
{
  g_return_val_if_fail (planes && planes->buffer, FALSE);

  g_autoptr (GstBuffer) buffer = g_steal_pointer (&planes->buffer);
  GstGpuDevice *device = gst_gpu_context_get_device (planes->context);
  const gboolean has_written = (planes->access & GST_MAP_WRITE) != 0;
  GError *failure = NULL;
  g_autoptr (GstGpuFence) done = gst_gpu_foreign_signal (device, stream, &failure);

  /* A written frame is guarded by its fence, and stays writable for its owner. */
  if (done) {
    if (has_written)
      gst_gpu_buffer_set_written (buffer, planes->context, done);
    else
      gst_gpu_pending_reads_add (g_steal_pointer (&buffer), done, stream);
    return TRUE;
  }

  done = gst_gpu_fence_new_failed (failure);
  if (has_written)
    gst_gpu_buffer_set_written (buffer, planes->context, done);

  GstBuffer *kept = g_steal_pointer (&buffer);
  const gboolean is_in_graph = gst_gpu_pending_reads_add_to_graph (kept, device, stream);
  if (!is_in_graph)
    gst_gpu_pending_reads_add_unfenced (
        kept, device, gst_gpu_context_get_queue (planes->context), stream);
  return (is_in_graph && !has_written) || gst_gpu_fence_wait (done, error);
}
