/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/pending-reads.h"

#include "device/timer.h"

/* At most this many reads are pending on a stream. Without a limit, an application that never waits
 * could fill the device with frames. */
#define MOST_PENDING 64

/* Finished reads are released after this many microseconds, unless a later read has released them
 * already. */
#define SWEEP_INTERVAL 10000

/* Stands for none of the application's streams. */
#define NO_STREAM ((gpointer) &reads)

typedef struct {
  GstBuffer *buffer;
  GstGpuFence *fence; /* NULL if nothing is left to wait for */
  gpointer stream;

  /* Only for an unfenced read. */
  GstGpuDevice *device;
  GstGpuQueue *queue;
} PendingRead;

static struct {
  GMutex lock;
  GQueue pending; /* oldest first */
  GQueue unfenced;
} reads;

static void keep_sweeping (void);

static GstGpuTimer timer = { .name = "gpu:reads", .run = keep_sweeping };

static void
pending_read_free (gpointer data)
{
  PendingRead *read = data;

  gst_gpu_fence_unref (read->fence);
  gst_buffer_unref (read->buffer);
  g_free (read);
}

static void
append (GQueue *list, PendingRead read)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reads.lock);

  g_queue_push_tail (list, g_memdup2 (&read, sizeof read));
  gst_gpu_timer_schedule (&timer, SWEEP_INTERVAL);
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
  if (reads.pending.length > 0)
    gst_gpu_timer_schedule (&timer, SWEEP_INTERVAL);
  g_mutex_unlock (&reads.lock);

  g_queue_clear_full (&ended, pending_read_free);
  return oldest;
}

void
gst_gpu_pending_reads_release_ended (void)
{
  gst_gpu_fence_unref (sweep (NO_STREAM));
}

static gboolean
is_lost (GstGpuQueue *queue)
{
  g_autoptr (GstGpuFence) fence = gst_gpu_queue_signal (queue, NULL);

  return !fence;
}

static void
keep_sweeping (void)
{
  g_mutex_lock (&reads.lock);
  GQueue unfenced = reads.unfenced;
  g_queue_init (&reads.unfenced);
  g_mutex_unlock (&reads.lock);

  for (PendingRead *read; (read = g_queue_pop_head (&unfenced)); g_free (read)) {
    read->fence = gst_gpu_foreign_signal (read->device, read->stream, NULL);
    append (read->fence || is_lost (read->queue) ? &reads.pending : &reads.unfenced, *read);
  }
  gst_gpu_pending_reads_release_ended ();
}

void
gst_gpu_pending_reads_add (GstBuffer *buffer, GstGpuFence *fence, gpointer stream)
{
  append (&reads.pending,
      (PendingRead){ .buffer = buffer, .fence = gst_gpu_fence_ref (fence), .stream = stream });

  g_autoptr (GstGpuFence) oldest = sweep (stream);
  gst_gpu_fence_wait (oldest, NULL);
}

void
gst_gpu_pending_reads_add_unfenced (
    GstBuffer *buffer, GstGpuDevice *device, GstGpuQueue *queue, gpointer stream)
{
  /* Any stream but the default one may be gone by the next try. */
  append (&reads.unfenced,
      (PendingRead){ .buffer = buffer,
          .stream = stream ? GST_GPU_FOREIGN_ALL : NULL,
          .device = device,
          .queue = queue });
}

/* Runs on a thread of the driver's, which must not call the driver as releasing a frame does. */
static void
on_graph_destroyed (gpointer buffer)
{
  append (&reads.pending, (PendingRead){ .buffer = buffer, .stream = NO_STREAM });
}

gboolean
gst_gpu_pending_reads_add_to_graph (GstBuffer *buffer, GstGpuDevice *device, gpointer stream)
{
  return gst_gpu_foreign_attach_to_graph (device, stream, on_graph_destroyed, buffer);
}
