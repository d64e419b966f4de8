/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The counters behind an element's "stats" property. Refcounted, because buffers outlive their
 * element, and safe to use from any thread. */
#pragma once

#include <gst/gst.h>

typedef struct _GstGpuStats GstGpuStats;

typedef enum {
  GST_GPU_STAT_FRAMES,
  GST_GPU_STAT_BYTES_TRANSFERRED,
  GST_GPU_STAT_FRAMES_POOLED,
  GST_GPU_STAT_FRAMES_PINNED_IN_PLACE,
  GST_GPU_STAT_FRAMES_STAGED,
  GST_GPU_STAT_FRAMES_ON_DEVICE,
  GST_GPU_STAT_FRAMES_DROPPED,
  GST_GPU_STAT_ALLOCATIONS,
  GST_GPU_STAT_WAIT_TIME,
  GST_GPU_STAT_PINS_REFUSED,
  GST_GPU_STAT_KERNELS_COMPILED,
  GST_GPU_N_STATS,
} GstGpuStat;

GstGpuStats *gst_gpu_stats_new (void);
GstGpuStats *gst_gpu_stats_ref (GstGpuStats *stats);
void gst_gpu_stats_unref (GstGpuStats *stats);

void gst_gpu_stats_reset (GstGpuStats *stats);
void gst_gpu_stats_add (GstGpuStats *stats, GstGpuStat stat, guint64 amount);
guint64 gst_gpu_stats_get (GstGpuStats *stats, GstGpuStat stat);
GstStructure *gst_gpu_stats_to_structure (GstGpuStats *stats);
