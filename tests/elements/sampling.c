/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which work the timeline times. The test says what time it is, so its own speed does not matter.
 */
#include "device/timeline.h"
#include "support/suite.h"

#define N_COPIES 6144
#define SECOND 1000000000

typedef struct {
  guint n_timed, weight, host_weight;
} Count;

static void
ignore_range (const GstGpuRange *range, gint64 end)
{
}

static void
count_work (const GstGpuTimedWork *work, gpointer data)
{
  Count *count = data;

  count->n_timed++;
  count->weight += work->weight;
}

/* Submits N_COPIES copies, and then says that they came at @rate a second. */
static Count
submit_at (gint64 rate)
{
  static gint64 now;
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  g_autoptr (GstGpuQueue) queue = gst_gpu_queue_new (device, "test", NULL);
  guint8 *memory = gst_gpu_device_alloc (device, GST_GPU_HEAP_DEVICE, 2, NULL);
  const GstGpuCopy copy = { .dst = memory, .src = memory + 1, .width = 1, .rows = 1 };
  Count count = { 0 };

  gst_gpu_range_set_listener (ignore_range);
  for (int i = 0; i < N_COPIES; i++) {
    gst_gpu_queue_copy (queue, &copy, NULL);
    count.host_weight += gst_gpu_timeline_get_host_weight ();
  }
  fail_unless (gst_gpu_queue_sync (queue, NULL));
  gst_gpu_range_set_listener (NULL);
  gst_gpu_device_free (device, GST_GPU_HEAP_DEVICE, memory);

  gst_gpu_timeline_collect (count_work, &count);
  now += (gint64) N_COPIES * SECOND / rate;
  gst_gpu_timeline_follow_rate (now);
  fail_unless_equals_int (count.weight, N_COPIES);
  fail_unless_equals_int (count.host_weight, N_COPIES);
  return count;
}

GST_START_TEST (only_fast_work_is_sampled)
{
  fail_unless_equals_int (submit_at (15000).n_timed, N_COPIES);
  fail_unless_equals_int (submit_at (100000).n_timed, N_COPIES);
  fail_unless_equals_int (submit_at (15000).n_timed, N_COPIES / 64);
  fail_unless_equals_int (submit_at (5000).n_timed, N_COPIES / 64);
  fail_unless_equals_int (submit_at (5000).n_timed, N_COPIES);

  gst_gpu_timeline_forbid_sampling ();
  submit_at (100000);
  fail_unless_equals_int (submit_at (100000).n_timed, N_COPIES);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, only_fast_work_is_sampled);
}
