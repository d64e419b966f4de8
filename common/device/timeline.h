/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* When the device ran each copy and kernel, on the host's clock. Work is timed only while ranges
 * have a listener, who must then collect it from time to time.
 *
 * Timing a piece of work costs the host more than submitting it does. So when work keeps coming
 * very fast, only short runs of it are timed, and each piece in those stands for several. */
#pragma once

#include "device/device.h"
#include "device/range.h"

typedef struct {
  const gchar *name; /* static */
  gsize size;        /* of a copy */
  GstGpuWork kind;

  guint queue_id;
  const gchar *queue_name, *device_name;
  GstGpuTask task; /* its owner is the queue's, and the rest is set only if @since is */
  gint64 since;    /* when the task began */

  gint thread;       /* that submitted it */
  gboolean is_exact; /* CUPTI gave the length, which is otherwise estimated from events */
  gint64 submitted, start, end;
  guint weight; /* how many pieces of work it stands for */
} GstGpuTimedWork;

typedef void (*GstGpuTimedWorkFunc) (const GstGpuTimedWork *work, gpointer data);

/* Calls @func on all the work that has ended, in each queue's order. Returns a time before which
 * nothing that is still to come has started. For one thread at a time. */
gint64 gst_gpu_timeline_collect (GstGpuTimedWorkFunc func, gpointer data);

/* Turns sampling on or off, by the rate of work between the last call and @now. The thread that
 * collects calls it. */
void gst_gpu_timeline_follow_rate (gint64 now);

/* Has all work timed from now on, however fast it comes. */
void gst_gpu_timeline_forbid_sampling (void);

/* Whether work that is submitted now is timed. */
gboolean gst_gpu_timeline_is_timing (void);

/* How many ranges one that ends now stands for. While sampling, that is 0 for most of them. */
guint gst_gpu_timeline_get_host_weight (void);

/* A track is one queue's row of the timeline. Work that has not been collected keeps it alive, so
 * it may outlive its queue. @stream is the backend's stream under that queue. */
typedef struct _GstGpuTrack GstGpuTrack;

GstGpuTrack *gst_gpu_track_new (GstGpuDevice *device, gpointer stream, guint id, const gchar *name);
void gst_gpu_track_unref (GstGpuTrack *track);

/* Says which element the track's work belongs to. Call it before any work is timed. */
void gst_gpu_track_set_owner (GstGpuTrack *track, gconstpointer owner);

/* A queue calls these two around the submission of a copy or a launch. The first returns NULL if
 * the work is not timed, and the second accepts that. A launch with no kernel stands for any number
 * of kernels that somebody else has launched. */
typedef struct _GstGpuTiming GstGpuTiming;

GstGpuTiming *gst_gpu_timing_begin (GstGpuTrack *track, const GstGpuRange *range);
void gst_gpu_timing_end (GstGpuTiming *timing, const GstGpuCopy *copy, const GstGpuLaunch *launch);
