/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/usage.h"

#include <dlfcn.h>
#include <malloc.h>

#include "memory/block.h"

static guint
count_entries (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (dir))
    count++;
  return count;
}

guint
count_descriptors (void)
{
  return count_entries ("/proc/self/fd");
}

/* By all processes, so no other test may run meanwhile. It is 0 on the cpu device, whose memory is
 * on the heap. */
static gsize
get_gpu_memory_in_use (void)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  void *driver = is_on_gpu () ? dlopen ("libcuda.so.1", RTLD_NOW) : NULL;
  gsize available = 0, total = 0;

  if (driver) {
    int (*get_info) (gsize *, gsize *) = dlsym (driver, "cuMemGetInfo_v2");

    gst_gpu_device_enter (device);
    fail_unless_equals_int (get_info (&available, &total), 0);
    gst_gpu_device_leave (device);
    dlclose (driver);
  }
  fail_unless (!is_on_gpu () || total > available);
  return total - available;
}

Usage
get_usage (void)
{
  const struct mallinfo2 heap = mallinfo2 ();

  return (Usage){ count_entries ("/proc/self/task"), count_descriptors (),
    gst_gpu_budget_get_used (), heap.uordblks + heap.hblkhd, get_gpu_memory_in_use () };
}

void
raise_peak (Usage *peak)
{
  const Usage now = get_usage ();

  *peak = (Usage){ .threads = MAX (peak->threads, now.threads),
    .descriptors = MAX (peak->descriptors, now.descriptors),
    .pinned = MAX (peak->pinned, now.pinned),
    .heap = MAX (peak->heap, now.heap),
    .on_gpu = MAX (peak->on_gpu, now.on_gpu) };
}

void
assert_flat (const gchar *what, const Usage *before, gsize heap_slack)
{
  /* GLib keeps a few idle threads for the next task, and a shared thread may start late. */
  wait_until (count_entries ("/proc/self/task") <=
      before->threads + g_thread_pool_get_max_unused_threads () + 1);
  /* The thread that completes a state change may be the last to let go of a pipeline's bus. */
  wait_until (count_descriptors () <= before->descriptors);

  const Usage after = get_usage ();
  g_print ("# %s: threads %u to %u, descriptors %u to %u, KiB of heap %zu to %zu, pinned %zu to "
           "%zu, GPU %zu to %zu\n",
      what, before->threads, after.threads, before->descriptors, after.descriptors,
      before->heap >> 10, after.heap >> 10, (gsize) before->pinned >> 10,
      (gsize) after.pinned >> 10, before->on_gpu >> 10, after.on_gpu >> 10);
  fail_unless (after.pinned <= before->pinned && after.on_gpu <= before->on_gpu);
  fail_unless (after.heap <= before->heap + heap_slack);
}
