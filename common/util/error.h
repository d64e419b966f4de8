/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The error domain of the whole library. */
#pragma once

#include <glib.h>

#define GST_GPU_ERROR (g_quark_from_static_string ("gst-gpu-error-quark"))

typedef enum {
  GST_GPU_ERROR_NO_DEVICE, /* the device that was asked for cannot be opened */
  GST_GPU_ERROR_NO_MEMORY, /* an allocation was refused; the device still works */
  GST_GPU_ERROR_DEVICE,    /* a call to the device failed */
  GST_GPU_ERROR_SETTINGS,  /* a property or environment variable has a bad value */
  GST_GPU_ERROR_FORMAT,    /* a stream that cannot be served */
  GST_GPU_ERROR_BAD_FRAME, /* one buffer is unusable; the next may be fine */
  GST_GPU_ERROR_READ,      /* a file cannot be opened, read or understood */
  GST_GPU_ERROR_WRITE,     /* or written */
  GST_GPU_ERROR_DISK_FULL,
  GST_GPU_ERROR_BUSY, /* a file is in use */
} GstGpuError;

/* Sets an error whose text may quote bytes that are not UTF-8, and returns FALSE. */
gboolean gst_gpu_fail (GError **error, GstGpuError code, const gchar *format, ...)
    G_GNUC_PRINTF (3, 4);

#define gst_gpu_refuse(error, ...) gst_gpu_fail (error, GST_GPU_ERROR_SETTINGS, __VA_ARGS__)

/* As g_thread_try_new(), with an error that says what to do about it. */
GThread *gst_gpu_thread_new (const gchar *name, GThreadFunc func, gpointer data, GError **error);
