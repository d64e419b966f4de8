/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shows that ThreadSanitizer can see a missing fence: one queue writes a block and another reads
 * it, with and without the wait between them. Built only with that sanitizer. */
#include <string.h>

#include "device/queue.h"

#define SIZE 4096

static void
write_then_read (gboolean with_fence)
{
  g_autoptr (GstGpuDevice) device = gst_gpu_device_open ("cpu", NULL);
  g_autoptr (GstGpuQueue) writer = gst_gpu_queue_new (device, "writer", NULL);
  g_autoptr (GstGpuQueue) reader = gst_gpu_queue_new (device, "reader", NULL);
  guint8 *memory = gst_gpu_device_alloc (device, GST_GPU_HEAP_PINNED, (gsize) 3 * SIZE, NULL);
  guint8 *middle = memory + SIZE;

  memset (memory, 1, SIZE);
  gst_gpu_queue_copy (writer, &(GstGpuCopy){ middle, memory, .width = SIZE, .rows = 1 }, NULL);
  g_autoptr (GstGpuFence) written = gst_gpu_queue_signal (writer, NULL);
  if (with_fence)
    gst_gpu_queue_wait (reader, written, NULL);
  gst_gpu_queue_copy (
      reader, &(GstGpuCopy){ middle + SIZE, middle, .width = SIZE, .rows = 1 }, NULL);

  gst_gpu_queue_sync (reader, NULL);
  gst_gpu_queue_sync (writer, NULL);
  gst_gpu_device_free (device, GST_GPU_HEAP_PINNED, memory);
}

static void
with_the_wait (void)
{
  write_then_read (TRUE);
}

static void
without_the_wait (void)
{
  if (g_test_subprocess ()) {
    /* Locks in the queues can order one pair of copies by chance, but not all of these. */
    for (int i = 0; i < 200; i++)
      write_then_read (FALSE);
    return;
  }
  g_test_trap_subprocess (NULL, 0, 0);
  g_test_trap_assert_stderr ("*ThreadSanitizer: data race*run_work*");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/race/with-the-wait", with_the_wait);
  g_test_add_func ("/race/without-the-wait", without_the_wait);
  return g_test_run ();
}
