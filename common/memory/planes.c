/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GstGpuPlanes, of the public API. */
#include "memory/frame.h"

/* At most this many reads are pending on a stream. Without a limit, an application that never waits
 * could fill the device with frames. */
#define MOST_PENDING 64

/* Finished reads are released after this many microseconds, unless a later read has released them
 * already. */
#define SWEEP_INTERVAL 10000

/* A frame that the application has given back while its stream still reads it. Such frames are
 * released in any order, so that one slow stream holds up no other. */
typedef struct {
  GstBuffer *buffer;
  GstGpuFence *fence;
  gpointer stream;
} PendingRead;

static struct {
  GMutex lock;
  GQueue pending; /* oldest first */
  gboolean has_sweeper;
} reads;

static void
pending_read_free (gpointer data)
{
  PendingRead *read = data;

  gst_gpu_fence_unref (read->fence);
  gst_buffer_unref (read->buffer);
  g_free (read);
}

/* Releases what has ended. Returns the oldest fence of @stream, if that has too many. */
static GstGpuFence *
sweep (gpointer stream)
{
  GQueue ended = G_QUEUE_INIT;
  GstGpuFence *oldest = NULL;
  guint count = 0;

  g_mutex_lock (&reads.lock);
  for (GList *link = reads.pending.head, *next; link; link = next) {
    const PendingRead *read = link->data;
    const gboolean is_same = read->stream == stream;

    next = link->next;
    if (!(is_same && oldest) && gst_gpu_fence_has_ended (read->fence)) {
      g_queue_unlink (&reads.pending, link);
      g_queue_push_tail_link (&ended, link);
    } else if (is_same && count++ == 0) {
      oldest = read->fence;
    }
  }
  oldest = count > MOST_PENDING ? gst_gpu_fence_ref (oldest) : NULL;
  g_mutex_unlock (&reads.lock);

  g_queue_clear_full (&ended, pending_read_free);
  return oldest;
}

/* The thread that releases the last frames. It ends when there are none. */
static gpointer
keep_sweeping (gpointer unused)
{
  for (gboolean more = TRUE; more;) {
    g_usleep (SWEEP_INTERVAL);
    gst_gpu_fence_unref (sweep (&reads));

    g_mutex_lock (&reads.lock);
    more = reads.has_sweeper = reads.pending.length > 0;
    g_mutex_unlock (&reads.lock);
  }
  return NULL;
}

/* Takes over @buffer until @fence, which comes from @stream, has completed. Sleeps while too many
 * reads are pending on that stream. */
static void
add_pending_read (GstBuffer *buffer, GstGpuFence *fence, gpointer stream)
{
  const PendingRead read = {
    .buffer = buffer, .fence = gst_gpu_fence_ref (fence), .stream = stream
  };

  g_mutex_lock (&reads.lock);
  g_queue_push_tail (&reads.pending, g_memdup2 (&read, sizeof read));
  if (!reads.has_sweeper)
    g_thread_unref (g_thread_new ("gpu:reads", keep_sweeping, NULL));
  reads.has_sweeper = TRUE;
  g_mutex_unlock (&reads.lock);

  g_autoptr (GstGpuFence) oldest = sweep (stream);
  gst_gpu_fence_wait (oldest, NULL);
}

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
  GError *failure = NULL;
  g_autoptr (GstGpuFence) done =
      gst_gpu_foreign_signal (gst_gpu_context_get_device (planes->context), stream, &failure);

  if (!done)
    done = gst_gpu_fence_new_failed (failure);

  /* A written frame is guarded by its fence, and stays writable for its owner. */
  if (planes->access & GST_MAP_WRITE)
    gst_gpu_buffer_set_written (buffer, planes->context, done);
  else
    add_pending_read (g_steal_pointer (&buffer), done, stream);
  return !gst_gpu_fence_has_failed (done) || gst_gpu_fence_wait (done, error);
}
