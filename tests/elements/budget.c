/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The limit on pinned memory. */
#include <glib/gstdio.h>

#include "memory/block.h"
#include "support/rig.h"

#define MIB ((guint64) 1 << 20)
#define FRAME VIDEO (RGBA, 512, 512)
#define ONE_WARNING "warning: No more pinned memory*GST_GPU_PINNED_LIMIT*"

static guint64
pinned_bytes (void)
{
  guint64 bytes;

  g_object_get (suite_context (), "pinned-bytes", &bytes, NULL);
  return bytes;
}

static void
set_limit (guint64 limit)
{
  g_object_set (suite_context (), "pinned-limit", limit, NULL);
}

/* Downstream keeps every frame, so no limit is enough. */
static void
check_flow_under (const gchar *line, guint64 limit)
{
  set_limit (limit);
  g_autoptr (GstHarness) h = rig_new (line, FRAME, VIDEO (BGRA, 512, 512));
  g_autoptr (GstBufferPool) pool = rig_get_proposed_pool (h);
  g_autoptr (GstBuffer) own = flat_buffer_new (MIB, 0);

  for (guint8 i = 0; i < 30; i++) {
    GstBuffer *input = own;

    if (i % 3 == 0) {
      wait_until (gst_buffer_is_writable (own));
    } else {
      gst_buffer_pool_acquire_buffer (pool, &input, NULL);
    }
    gst_buffer_memset (input, 0, i, MIB);
    fail_unless_equals_int (
        gst_harness_push (h, input == own ? gst_buffer_ref (own) : input), GST_FLOW_OK);
    fail_unless (pinned_bytes () <= limit);
  }
  for (guint8 i = 0; i < 30; i++) {
    g_autoptr (GstBuffer) output = gst_harness_pull (h);
    fail_unless (buffer_is_flat (output, i));
  }
  assert_reports (h->element, ONE_WARNING);
}

GST_START_TEST (frames_flow_with_nothing_pinned)
{
  check_flow_under (PROCESS, 0);
}
GST_END_TEST;

GST_START_TEST (frames_flow_at_the_limit)
{
  check_flow_under (MOCK_PROCESS, 6 * MIB);
  check_flow_under (
      "gpuupload transfer-mode=mapped ! gpuprocess ! gpudownload transfer-mode=mapped", 24 * MIB);
}
GST_END_TEST;

GST_START_TEST (cached_blocks_are_given_back_first)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  GstGpuStats *stats = gst_gpu_stats_new ();

  set_limit (40 * MIB); /* of which the staging ring keeps 8 */
  gst_gpu_block_release (
      gst_gpu_block_acquire (mock_device (), GST_GPU_BLOCK_PINNED, 20 * MIB, stats, NULL));

  g_autoptr (GstGpuBlock) second =
      gst_gpu_block_acquire (device, GST_GPU_BLOCK_PINNED, 25 * MIB, stats, NULL);
  fail_unless (second);
  fail_if (gst_gpu_block_acquire (device, GST_GPU_BLOCK_PINNED, 8 * MIB, stats, NULL));
  gst_gpu_stats_unref (stats);
}
GST_END_TEST;

GST_START_TEST (idle_blocks_are_unpinned)
{
  set_limit (1024 * MIB);
  gst_gpu_context_trim (suite_context ());
  const guint64 before = pinned_bytes ();
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=2 ! " ROUND_TRIP " ! fakesink");

  pipeline_play (pipeline);
  fail_unless (pinned_bytes () > before);
  g_clear_pointer (&pipeline, pipeline_free);
  wait_until (pinned_bytes () == before);
}
GST_END_TEST;

GST_START_TEST (sizes_are_parsed)
{
  static const gchar *const bad[] = { "", "G", "-1", "1.5G", "1T", "1 G", "1GB", "99999999999G" };
  guint64 size;

  fail_unless (gst_gpu_parse_size ("0", &size) && size == 0);
  fail_unless (gst_gpu_parse_size ("64k", &size) && size == 65536);
  fail_unless (gst_gpu_parse_size ("512M", &size) && size == 512 * MIB);
  fail_unless (gst_gpu_parse_size ("8G", &size) && size == 8192 * MIB);
  for (gsize i = 0; i < G_N_ELEMENTS (bad); i++)
    fail_if (gst_gpu_parse_size (bad[i], &size), "%s", bad[i]);
}
GST_END_TEST;

GST_START_TEST (cgroup_limits_are_found)
{
  static const gchar *const files[][2] = { { "a/b/memory.max", "max\n" },
    { "a/memory.max", "5000\n" }, { "memory/memory.limit_in_bytes", "7000\n" } };
  g_autofree gchar *root = g_dir_make_tmp (NULL, NULL);
  gchar *paths[G_N_ELEMENTS (files)];

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    paths[i] = g_build_filename (root, files[i][0], NULL);
    g_autofree gchar *folder = g_path_get_dirname (paths[i]);
    g_mkdir_with_parents (folder, 0700);
    g_file_set_contents (paths[i], files[i][1], -1, NULL);
  }
  fail_unless_equals_uint64 (gst_gpu_cgroup_memory_limit (root, "0::/a/b\n"), 5000);
  fail_unless_equals_uint64 (gst_gpu_cgroup_memory_limit (root, "3:cpu:/a\n4:memory:/x/y\n"), 7000);
  fail_unless_equals_uint64 (gst_gpu_cgroup_memory_limit (root, "0::/\n"), G_MAXUINT64);

  for (gsize i = 0; i < G_N_ELEMENTS (files); i++) {
    g_autofree gchar *folder = g_path_get_dirname (paths[i]);
    g_remove (paths[i]);
    g_rmdir (folder);
    g_free (paths[i]);
  }
  g_rmdir (root);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, frames_flow_with_nothing_pinned);
  tcase_add_test (tests, frames_flow_at_the_limit);
  tcase_add_test (tests, cached_blocks_are_given_back_first);
  tcase_add_test (tests, idle_blocks_are_unpinned);
  tcase_add_test (tests, sizes_are_parsed);
  tcase_add_test (tests, cgroup_limits_are_found);
}
