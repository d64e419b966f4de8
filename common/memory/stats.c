/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/stats.h"

#include <stdatomic.h>

struct _GstGpuStats {
  gint refs;
  _Atomic guint64 counters[GST_GPU_N_STATS];
};

GstGpuStats *
gst_gpu_stats_new (void)
{
  return gst_gpu_stats_ref (g_new0 (GstGpuStats, 1));
}

GstGpuStats *
gst_gpu_stats_ref (GstGpuStats *stats)
{
  g_atomic_int_inc (&stats->refs);
  return stats;
}

void
gst_gpu_stats_unref (GstGpuStats *stats)
{
  if (g_atomic_int_dec_and_test (&stats->refs))
    g_free (stats);
}

void
gst_gpu_stats_reset (GstGpuStats *stats)
{
  for (int i = 0; i < GST_GPU_N_STATS; i++)
    atomic_store_explicit (&stats->counters[i], 0, memory_order_relaxed);
}

void
gst_gpu_stats_add (GstGpuStats *stats, GstGpuStat stat, guint64 amount)
{
  atomic_fetch_add_explicit (&stats->counters[stat], amount, memory_order_relaxed);
}

guint64
gst_gpu_stats_get (GstGpuStats *stats, GstGpuStat stat)
{
  return atomic_load_explicit (&stats->counters[stat], memory_order_relaxed);
}

GstStructure *
gst_gpu_stats_to_structure (GstGpuStats *stats)
{
  static const gchar *const names[GST_GPU_N_STATS] = {
    [GST_GPU_STAT_FRAMES] = "frames",
    [GST_GPU_STAT_BYTES_TRANSFERRED] = "bytes-transferred",
    [GST_GPU_STAT_FRAMES_POOLED] = "frames-pooled",
    [GST_GPU_STAT_FRAMES_PINNED_IN_PLACE] = "frames-pinned-in-place",
    [GST_GPU_STAT_FRAMES_STAGED] = "frames-staged",
    [GST_GPU_STAT_FRAMES_ON_DEVICE] = "frames-on-device",
    [GST_GPU_STAT_FRAMES_DROPPED] = "frames-dropped",
    [GST_GPU_STAT_ALLOCATIONS] = "allocations",
    [GST_GPU_STAT_WAIT_TIME] = "wait-time",
    [GST_GPU_STAT_PINS_REFUSED] = "pins-refused",
    [GST_GPU_STAT_KERNELS_COMPILED] = "kernels-compiled",
  };
  GstStructure *structure = gst_structure_new_empty ("application/x-gpu-stats");

  for (GstGpuStat i = 0; i < GST_GPU_N_STATS; i++)
    gst_structure_set (structure, names[i], G_TYPE_UINT64, gst_gpu_stats_get (stats, i), NULL);
  return structure;
}
