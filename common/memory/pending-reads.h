/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames that the application has given back while its work may still use them. They are released
 * in any order, so that one slow stream holds up no other. Safe to use from any thread.
 *
 * Each function that takes a @buffer takes over the caller's reference. */
#pragma once

#include <gst/gst.h>

#include "device/queue.h"

/* Keeps @buffer until @fence, which comes from @stream, has completed. Sleeps while too many frames
 * are pending on that stream. */
void gst_gpu_pending_reads_add (GstBuffer *buffer, GstGpuFence *fence, gpointer stream);

/* For when no fence could be had from @stream, as during a graph capture. Keeps @buffer until one
 * can be had and has completed, or until @queue shows that its device is lost. The buffer keeps
 * @device and @queue alive. */
void gst_gpu_pending_reads_add_unfenced (
    GstBuffer *buffer, GstGpuDevice *device, GstGpuQueue *queue, gpointer stream);

/* Keeps @buffer for as long as the graph that @stream is capturing can be launched. Returns FALSE,
 * and does not take @buffer, if there is no such graph. */
gboolean gst_gpu_pending_reads_add_to_graph (
    GstBuffer *buffer, GstGpuDevice *device, gpointer stream);

/* Releases the frames whose work has ended. */
void gst_gpu_pending_reads_release_ended (void);
