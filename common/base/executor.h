/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The executor does what every element of ours has to do around its work on a frame. It follows the
 * frames to their device, answers allocation queries, holds inputs until the device has read them,
 * bounds how much is queued, and counts, logs and reports.
 *
 * Unless a comment says otherwise, only the element's streaming thread uses it, or the thread that
 * changes the element's state while no frames flow. */
#pragma once

#include "base/allocation.h"
#include "device/range.h"
#include "memory/transfer.h"
#include "process/engine.h"

typedef struct {
  GstElement *element;
  GstGpuStats *stats;  /* for any thread */
  guint max_in_flight; /* atomic; 0 chooses by frame size */

  /* Optional. It frees what the element keeps on a device, just before the executor leaves that. */
  void (*leave) (GstElement *element);

  GstGpuElementQueue *element_queue; /* NULL until the executor is on a device */
  GstGpuEngine *engine;              /* NULL until gst_gpu_executor_run_engine() */
  GstGpuAllocation downstream;

  /*< private >*/
  GstGpuContext *context; /* that of the element queue, for other threads; under the object lock */
  struct _GstGpuReleaseQueue *release_queue;
  GHashTable *notes; /* the texts that have been logged */
  gboolean shortage_seen;
} GstGpuExecutor;

/* Gives @element an executor, which is freed with the element. */
GstGpuExecutor *gst_gpu_executor_new (GstElement *element);

/* Returns the executor of @object, or NULL if it has none. Any thread may call this. */
GstGpuExecutor *gst_gpu_executor_of (gpointer object);

/* Installs the read-only property "stats" in a base class that has no other property. */
void gst_gpu_executor_install_stats (GObjectClass *klass);

void gst_gpu_executor_start (GstGpuExecutor *executor);

/* Waits for the queued work, releases its inputs, and leaves the device. */
void gst_gpu_executor_stop (GstGpuExecutor *executor);

/* Posts @error, and returns FALSE. */
gboolean gst_gpu_executor_fail (GstGpuExecutor *executor, const GError *error);

/* Posts @error, and returns the flow result that gst_gpu_report_error() gives for it. */
GstFlowReturn gst_gpu_executor_report (GstGpuExecutor *executor, const GError *error);

/* Logs what is being done with the frame at hand. A text is logged at level 4 the first time after
 * each negotiation, and at level 6 after that. */
void gst_gpu_executor_note (GstGpuExecutor *executor, const gchar *format, ...)
    G_GNUC_PRINTF (2, 3);

/* Devices. */

gboolean gst_gpu_executor_is_on (const GstGpuExecutor *executor, const GstGpuContext *context);

/* Moves to the device of @context, after finishing the work on any other. The log gives the @reason
 * for that choice. */
gboolean gst_gpu_executor_use_context (
    GstGpuExecutor *executor, GstGpuContext *context, const gchar *reason, GError **error);

/* Moves to the device that @frame is on. Fails if the frame is not in GPU memory. */
gboolean gst_gpu_executor_follow (
    GstGpuExecutor *executor, const GstGpuFrame *frame, GError **error);

/* If @frame is on another device than the executor, replaces it with a copy on this one. */
gboolean gst_gpu_executor_import (GstGpuExecutor *executor, GstGpuFrame *frame, GError **error);

/* Answers @query if it asks for a context of our type and the executor is on a device. Any thread
 * may call this. */
gboolean gst_gpu_executor_answer_context_query (GstGpuExecutor *executor, GstQuery *query);

/* Negotiation. */

/* Reads the @caps that have been negotiated on @pad into @info. Posts an error if it cannot. */
gboolean gst_gpu_executor_set_caps (
    GstGpuExecutor *executor, GstPad *pad, const GstCaps *caps, GstGpuFrameInfo *info);

/* Takes note of downstream's answer to an allocation @query. The output pool is made with the next
 * frame, because it depends on that frame's device and layout. */
void gst_gpu_executor_decide_allocation (GstGpuExecutor *executor, GstQuery *query);

/* Answers an allocation @query that came to @sinkpad. It announces @allocation, and offers a pool
 * and an allocator of device memory if the query's caps are in GPU memory. */
gboolean gst_gpu_executor_propose_allocation (
    GstGpuExecutor *executor, GstPad *sinkpad, const GstGpuAllocation *allocation, GstQuery *query);

/* One frame, in the order of these functions. */

/* Begins the @range of the element's work on a frame of @size bytes, for the tracer and the log.
 * @buffer gives the frame's time, and may be NULL. */
void gst_gpu_executor_begin_frame (
    GstGpuExecutor *executor, GstGpuRange *range, GstBuffer *buffer, gsize size);

/* Gets an output frame with @layout, in the memory that downstream wants. */
gboolean gst_gpu_executor_acquire (
    GstGpuExecutor *executor, const GstGpuLayout *layout, GstGpuFrame *output, GError **error);

/* Queues the picture engine's work. The engine keeps its plan and tables between frames, so it must
 * be dropped when @out changes. */
gboolean gst_gpu_executor_run_engine (GstGpuExecutor *executor, const GstGpuScene *scene,
    const GstGpuFrameInfo *out, const GstGpuFrame *output, GError **error);
void gst_gpu_executor_drop_engine (GstGpuExecutor *executor);

/* Makes the queue wait for @frame, and describes its picture in @planes for a subclass's kernels.
 * The planes hold no reference. */
gboolean gst_gpu_executor_get_planes (GstGpuExecutor *executor, const GstGpuFrame *frame,
    const GstGpuFrameInfo *info, GstGpuPlanes *planes, GError **error);

/* Calls a subclass's code that queues kernels. It sets @error on failure even if @func does not. */
gboolean gst_gpu_executor_run_external (
    GstGpuExecutor *executor, GstGpuExternalFunc func, gpointer data, GError **error);

/* Marks @output as written by the work queued so far, and holds the @inputs until that has ended.
 * Inputs with no buffer are skipped. */
gboolean gst_gpu_executor_commit (GstGpuExecutor *executor, const GstGpuFrame *inputs,
    guint n_inputs, const GstGpuFrame *output, GError **error);

/* Takes over a @transfer on the executor's queue, and frees it when its copy has ended. */
void gst_gpu_executor_hold_transfer (GstGpuExecutor *executor, GstGpuTransfer *transfer);

/* Counts a frame that goes out, and warns if pinned memory has run out. */
void gst_gpu_executor_count_frame (GstGpuExecutor *executor);

/* Returns how many frames of @frame_size bytes may be queued at once. Any thread may call this. */
guint gst_gpu_executor_get_limit (GstGpuExecutor *executor, gsize frame_size);

/* These sleep until there is room to queue another frame of @frame_size bytes, or until all inputs
 * have been released. If any work has failed they post the error and return FALSE. */
gboolean gst_gpu_executor_make_room (GstGpuExecutor *executor, gsize frame_size);
gboolean gst_gpu_executor_drain (GstGpuExecutor *executor);
