/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the cpu device share. */
#pragma once

#include "device/backend.h"
#include "device/cpu.h"

G_DECLARE_FINAL_TYPE (GstGpuCpuDevice, gst_gpu_cpu_device, GST, GPU_CPU_DEVICE, GstGpuDevice)

struct _GstGpuCpuDevice {
  GstGpuDevice parent;

  /* Only submitting threads take the lock; see cpu-stream.h. */
  GMutex lock;
  GTree *ranges;
  GArray *adopted; /* of ranges, which may overlap */
  GHashTable *streams;
  GstGpuWorkHook hook;
  gpointer hook_data;
  struct {
    guint64 made, first_failing, n_failing;
  } calls[GST_GPU_N_CALLS];
  gboolean lost;
  guint n_stalls, n_stalling;
  GCond resumed;
};

/* Counts a call, and fails it if a test asked for that. */
gboolean gst_gpu_cpu_admit (GstGpuDevice *device, GstGpuCall call, GError **error);

/* Waits for the work of every stream, and admits no call meanwhile. */
void gst_gpu_cpu_stall (GstGpuDevice *device);

/* These are in cpu-memory.c. The first sets the functions that it implements. */
void gst_gpu_cpu_memory_init (GstGpuDeviceClass *klass);
void gst_gpu_cpu_memory_open (GstGpuCpuDevice *self);
void gst_gpu_cpu_memory_close (GstGpuCpuDevice *self);

/* Whether one side of @copy lies where it may: within one known range, or else, for a pageable
 * copy, outside all of them. */
gboolean gst_gpu_cpu_check_side (
    GstGpuCpuDevice *self, const GstGpuCopy *copy, gboolean is_dst, gboolean *on_host);
