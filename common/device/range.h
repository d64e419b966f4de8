/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ranges of a thread's time, for Nsight through NVTX and for a listener. With neither attached, one
 * costs two function calls. They nest, and one that names no owner has that of the range around it.
 */
#pragma once

#include <glib.h>

typedef enum {
  GST_GPU_RANGE_FRAME,   /* an element queues its work on a frame */
  GST_GPU_RANGE_FINISH,  /* and later sees that to its end */
  GST_GPU_RANGE_SUBMIT,  /* a copy or a kernel is queued; only for a listener */
  GST_GPU_RANGE_STAGING, /* the CPU copies a frame, or maps it for that */
  GST_GPU_RANGE_ALLOCATE,

  /* Waits. */
  GST_GPU_WAIT_DEVICE,
  GST_GPU_WAIT_ROOM, /* for fewer frames in flight */
  GST_GPU_WAIT_POOL, /* downstream's */
  GST_GPU_WAIT_STAGING,
  GST_GPU_WAIT_DISK,
  GST_GPU_N_RANGES,
} GstGpuRangeKind;

/* Whose work it is, and on what. */
typedef struct {
  gconstpointer owner; /* an element, which is only ever compared; or NULL */
  guint64 frame;
  gsize size;
} GstGpuTask;

typedef struct _GstGpuRange GstGpuRange;

/* Times are nanoseconds of gst_gpu_now(). */
struct _GstGpuRange {
  gboolean is_open;
  GstGpuRangeKind kind;
  GstGpuTask task;
  const gchar *name; /* the owner's */
  gint64 start;
  gint64 since;  /* when the task's range began */
  gint64 nested; /* how much of it was in the ranges inside */
  GstGpuRange *outer;
};

gint64 gst_gpu_now (void);

/* For the range of a task. @name must last until it ends. */
void gst_gpu_range_begin_task (
    GstGpuRange *range, GstGpuRangeKind kind, const gchar *name, GstGpuTask task);
void gst_gpu_range_begin (GstGpuRange *range, GstGpuRangeKind kind);
void gst_gpu_range_end (GstGpuRange *range);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstGpuRange, gst_gpu_range_end)

/* A range for the rest of the scope. */
#define GST_GPU_RANGE(kind) \
  g_auto (GstGpuRange) range_; \
  gst_gpu_range_begin (&range_, kind)

/* "gpuupload0 frame 7", "wait for the device". */
void gst_gpu_range_describe (const GstGpuRange *range, gchar *text, gsize size);

/* "staging", "the device". */
const gchar *gst_gpu_range_get_subject (GstGpuRangeKind kind);

static inline gboolean
gst_gpu_range_is_wait (GstGpuRangeKind kind)
{
  return kind >= GST_GPU_WAIT_DEVICE;
}

/* Runs on a range's thread as it ends. */
typedef void (*GstGpuRangeListener) (const GstGpuRange *range, gint64 end);

/* Sets the process's listener, or none. While there is one, the device's work is timed too; see
 * timeline.h. */
void gst_gpu_range_set_listener (GstGpuRangeListener listener);
gboolean gst_gpu_range_has_listener (void);

/* Gives a CUDA stream a name in Nsight Systems. */
void gst_gpu_nvtx_name_stream (gpointer cuda_stream, const gchar *name);
