/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Controls of the cpu device, with which tests make it slow, faulty or integrated. */
#pragma once

#include "device/device.h"

typedef enum {
  GST_GPU_CALL_ALLOC_DEVICE,
  GST_GPU_CALL_ALLOC_PINNED,
  GST_GPU_CALL_PIN,
  GST_GPU_CALL_LOAD,
  GST_GPU_CALL_STREAM_NEW,
  GST_GPU_CALL_EVENT_NEW,
  GST_GPU_CALL_COPY,
  GST_GPU_CALL_LAUNCH,
  GST_GPU_CALL_RECORD,
  GST_GPU_CALL_WAIT,
  GST_GPU_CALL_SYNC, /* when this one fails the device is lost, and every later call fails too */
  GST_GPU_N_CALLS,
} GstGpuCall;

/* Runs on a queue's thread before each copy or kernel, which waits until it returns. */
typedef void (*GstGpuWorkHook) (GstGpuWork work, gpointer data);

/* Sets the hook, or none, for the work that is submitted from now on. */
void gst_gpu_cpu_device_set_hook (GstGpuDevice *device, GstGpuWorkHook hook, gpointer data);

/* Makes @count calls of one kind fail, starting with the @nth from now (1 is the next). */
void gst_gpu_cpu_device_fail (GstGpuDevice *device, GstGpuCall call, guint nth, guint count);

/* How many calls of one kind the device has had, failed ones included. */
guint gst_gpu_cpu_device_count (GstGpuDevice *device, GstGpuCall call);

/* How many calls have stalled the device. As on a GPU, each waits for the work of all streams, and
 * holds up every other call meanwhile. */
guint gst_gpu_cpu_device_count_stalls (GstGpuDevice *device);

/* Makes the device claim to share the host's memory. Call it before any element uses it. */
void gst_gpu_cpu_device_set_integrated (GstGpuDevice *device);

/* Makes the device reach OpenGL's textures through a test's functions. Call it as early. */
void gst_gpu_cpu_device_set_textures (GstGpuDevice *device, const GstGpuTextures *textures);
