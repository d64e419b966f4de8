/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The public API of gst-gpu. Link with `pkg-config --libs gstreamer-gpu-1.0`.
 *
 * A stream is a CUstream or a cudaStream_t, and NULL is the default stream. On the cpu device the
 * only stream is NULL, which stands for the calling thread, and addresses are ordinary pointers.
 * Every function may be called on any thread, and none changes that thread's CUDA context. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/**
 * GST_CAPS_FEATURE_MEMORY_GPU:
 *
 * The caps feature of frames on the GPU.
 */
#define GST_CAPS_FEATURE_MEMORY_GPU "memory:GPUMemory"

/**
 * GST_GPU_CONTEXT_TYPE:
 *
 * The type of a #GstContext that selects a device. Its field "context" holds the #GstGpuContext.
 */
#define GST_GPU_CONTEXT_TYPE "gst.gpu.context"

/**
 * GST_GPU_ALL_STREAMS: (skip)
 *
 * In place of a stream: every stream of the GPU's primary context. Borrowing for it waits on the
 * host. So does giving back, with a driver older than CUDA 12.5.
 */
#define GST_GPU_ALL_STREAMS ((gpointer) -1)

/**
 * GstGpuContext:
 *
 * An open device. A process has one for each device that it uses. Its properties are "device",
 * "model" and "device-bytes", and the process-wide "pinned-limit" and "pinned-bytes".
 */
#define GST_TYPE_GPU_CONTEXT (gst_gpu_context_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuContext, gst_gpu_context, GST, GPU_CONTEXT, GstObject)

/**
 * gst_gpu_context_new:
 * @device: (nullable): "auto", "cuda", "cuda:N" or "cpu"; %NULL for $GST_GPU_DEVICE, else "auto"
 * @error: where to put an error
 *
 * Opens the device, unless it is open already. "auto" is the first GPU, or else the CPU.
 *
 * Returns: (transfer full): its context, or %NULL on error
 */
GstGpuContext *gst_gpu_context_new (const gchar *device, GError **error);

/**
 * gst_gpu_context_get_device_name:
 * @context: a context
 *
 * Returns: a name such as "cuda:0" or "cpu"
 */
const gchar *gst_gpu_context_get_device_name (GstGpuContext *context);

/**
 * gst_gpu_context_attach:
 * @context: a context
 * @pipeline: a pipeline that has not started
 *
 * Makes the elements whose "device" is "auto" use @context.
 */
void gst_gpu_context_attach (GstGpuContext *context, GstElement *pipeline);

/**
 * gst_gpu_context_trim:
 * @context: a context
 *
 * Gives back the device memory and pinned memory that no frame is using. Most of it would go back
 * within seconds anyway. Running pipelines carry on, and allocate again what they need. If memory
 * has to be unpinned or a user's kernel unloaded, this first waits for the device to be idle.
 */
void gst_gpu_context_trim (GstGpuContext *context);

/**
 * gst_gpu_buffer_new_wrapped:
 * @context: the device that the memory is on
 * @flags: %GST_MEMORY_FLAG_READONLY, or none
 * @data: the address of the memory on the device
 * @size: its size in bytes
 * @stream: (nullable): readers wait for the work that has been queued on this so far
 * @user_data: (nullable): for @notify
 * @notify: (nullable) (scope async): called, on any thread, once nothing uses the memory any more
 * @error: where to put an error
 *
 * Makes a buffer of the application's device memory, with no copy. Add a #GstVideoMeta unless it
 * has the default layout of its caps. The memory must not change until @notify is called, which it
 * is not after an error. Whoever drops the last reference to the buffer waits for the writes that
 * are still pending on it, and then calls @notify.
 *
 * Returns: (transfer full): the buffer, or %NULL on error
 */
GstBuffer *gst_gpu_buffer_new_wrapped (GstGpuContext *context, GstMemoryFlags flags, gpointer data,
    gsize size, gpointer stream, gpointer user_data, GDestroyNotify notify, GError **error);

/**
 * GstGpuPlanes:
 * @buffer: the buffer, of which a borrowed frame holds a reference
 * @context: the device that it is on
 * @width: of the picture, or 0 for a tensor
 * @height: of the picture, or 0 for a tensor
 * @n_planes: how many of each array's entries are set; a tensor is one plane of one row
 * @address: where each plane's top row is on the device
 * @stride: the bytes from one row to the next
 * @row_size: the bytes of a row that hold pixels
 * @rows: how many rows each plane has
 *
 * Where a frame's picture lies on the device. It has been borrowed, or a base class has lent it.
 */
typedef struct _GstGpuPlanes {
  GstBuffer *buffer;
  GstGpuContext *context;
  guint width, height;
  guint n_planes;
  guintptr address[GST_VIDEO_MAX_PLANES];
  gssize stride[GST_VIDEO_MAX_PLANES];
  gsize row_size[GST_VIDEO_MAX_PLANES];
  guint rows[GST_VIDEO_MAX_PLANES];

  /*< private >*/
  GstMapFlags access;
  gpointer _gst_reserved[GST_PADDING];
} GstGpuPlanes;

/**
 * gst_gpu_planes_borrow:
 * @planes: (out caller-allocates): what to fill in
 * @buffer: a buffer in GPU memory; for writing it must be writable
 * @caps: its caps
 * @access: %GST_MAP_READ, %GST_MAP_WRITE or both
 * @stream: (nullable): work that is queued on this from now on waits until the frame is ready
 * @error: where to put an error
 *
 * Borrows a frame for the application's own kernels. The host does not wait. If the frame is to be
 * written while its memory is read-only or shared with another buffer, as it is after a tee, then
 * @buffer first gets a copy of its own, which is made on the device.
 *
 * Returns: whether it succeeded. If so, gst_gpu_planes_give_back() must follow.
 */
gboolean gst_gpu_planes_borrow (GstGpuPlanes *planes, GstBuffer *buffer, const GstCaps *caps,
    GstMapFlags access, gpointer stream, GError **error);

/**
 * gst_gpu_planes_give_back:
 * @planes: a borrowed frame
 * @stream: (nullable): the stream that has the last of the work on it
 * @error: where to put an error
 *
 * Gives the frame back, even after an error, while that work may still be pending. The buffer can
 * be dropped or pushed at once: its memory is not reused, and what was written is not read, before
 * the work has ended. This call waits only if 64 frames are pending on @stream. Freeing a wrapped
 * buffer may wait too; see gst_gpu_buffer_new_wrapped().
 *
 * If @stream is capturing a CUDA graph, the frame is kept for as long as that graph exists, and a
 * write is an error. The driver refuses %GST_GPU_ALL_STREAMS during any capture, and ends the
 * capture; the frame is then kept until a later try succeeds.
 *
 * Returns: whether it succeeded
 */
gboolean gst_gpu_planes_give_back (GstGpuPlanes *planes, gpointer stream, GError **error);

/**
 * GstGpuTensorMeta:
 * @meta: the parent
 * @width: of the frame that the tensor was made from
 * @height: of that frame
 * @scale_x: the frame's pixels for each of the tensor's, across
 * @scale_y: the same, down
 * @offset_x: where the tensor's left edge lies in the frame
 * @offset_y: where its top edge does
 *
 * Takes results back to the frame: x there is x in the tensor times @scale_x, plus @offset_x. The
 * first pixel spans 0 to 1. The frame is taken as it is after gputensor's "video-direction", and so
 * by default upright.
 */
typedef struct _GstGpuTensorMeta {
  GstMeta meta;

  guint width, height;
  gdouble scale_x, scale_y;
  gdouble offset_x, offset_y;
} GstGpuTensorMeta;

/**
 * gst_gpu_buffer_get_tensor_meta:
 * @buffer: a buffer
 *
 * Returns: (transfer none) (nullable): the meta that gputensor gave it, or %NULL
 */
GstGpuTensorMeta *gst_gpu_buffer_get_tensor_meta (GstBuffer *buffer);

/**
 * GstGpuBatchRow:
 * @pad: the sink pad that the frame came to, which may have been released since
 * @frame: the whole frame in GPU memory, as it came, with its caps and segment
 * @pts: the frame's timestamp
 * @running_time: the same as running time, which can be compared between pads
 * @direction: the turn that sets @frame upright
 * @region: the part of the upright frame that the row was made from
 * @label: (nullable): of the region of interest or detection, or %NULL for a whole frame
 * @width: of the upright frame
 * @height: of that frame
 * @scale_x: as in #GstGpuTensorMeta, from this row to the upright frame
 * @scale_y: the same, down
 * @offset_x: where the row's left edge lies in that frame
 * @offset_y: where its top edge does
 *
 * Where one row of a batch comes from. A region that lies wholly outside its frame is empty, and
 * its row holds the pad value.
 */
typedef struct _GstGpuBatchRow {
  GstPad *pad;
  GstSample *frame;
  GstClockTime pts, running_time;
  GstVideoOrientationMethod direction;
  GstVideoRectangle region;
  const gchar *label;

  guint width, height;
  gdouble scale_x, scale_y;
  gdouble offset_x, offset_y;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
} GstGpuBatchRow;

/**
 * GstGpuBatchMeta:
 * @meta: the parent
 * @n_rows: how many of the tensor's rows are in use, from the first on
 * @rows: (array length=n_rows): one for each of those
 *
 * Describes a tensor of gpubatch. It holds the rows' frames for as long as it exists.
 */
typedef struct _GstGpuBatchMeta {
  GstMeta meta;

  guint n_rows;
  GstGpuBatchRow *rows;
} GstGpuBatchMeta;

/**
 * gst_gpu_buffer_get_batch_meta:
 * @buffer: a buffer
 *
 * Returns: (transfer none) (nullable): the meta that gpubatch gave it, or %NULL
 */
GstGpuBatchMeta *gst_gpu_buffer_get_batch_meta (GstBuffer *buffer);

G_END_DECLS
