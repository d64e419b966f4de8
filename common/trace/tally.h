/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adds up where the time of one pipeline goes, in bounded memory. Only the time that it plays
 * counts. Times are nanoseconds of gst_gpu_now(). For one thread at a time. */
#pragma once

#include "device/timeline.h"

/* The latency histogram has sixteen buckets for each doubling, and reaches beyond a minute. */
#define GST_GPU_N_LATENCIES (16 * 37)

typedef struct _GstGpuTally GstGpuTally;

/* An account holds the times of one element. */
typedef struct {
  GstGpuTally *tally;
  gchar *name;

  guint64 n_frames; /* also while paused */
  guint64 bytes;
  gint64 busy;                    /* on the device */
  GHashTable *kernels;            /* name -> nanoseconds */
  gint64 spent[GST_GPU_N_RANGES]; /* without the ranges inside */

  /* From the start of its work on a frame to the end of the device's. */
  guint64 latencies[GST_GPU_N_LATENCIES];
  gint64 total_latency;

  /* The tracer fills in the rest. The names of the far ends are set only if no GPU element lies in
   * that direction. */
  gchar *source, *sink;
  gint64 upstream, downstream; /* the time that it waited for those */
  gint64 idle_since;
  gboolean keeps_time; /* It is a sink that waits for the clock. */
  gint64 receiving;    /* the time that such a sink took over its frames, waits included */
  gchar *why_staged;
  gboolean has_neighbours, lacks_pinned_memory, is_serial;

  /*< private >*/
  guint64 frame;
  gint64 frame_start, frame_end;
  guint frame_weight;
} GstGpuAccount;

struct _GstGpuTally {
  GPtrArray *accounts;
  gint64 busy[GST_GPU_N_WORK];
  guint64 bytes[GST_GPU_N_WORK];
  gint64 overlapped; /* two kinds of work or more ran */
  gint64 hidden;     /* a kernel and a copy ran */
  guint most_weight; /* above 1 if some of the work was sampled */

  /*< private >*/
  gint64 from, until; /* the latest stretch of playing */
  gint64 first, last; /* the part of that with work in it; 0 for none */
  gint64 earlier;     /* the length of such parts before */
  GArray *edges;
  gint64 swept;
  guint weight; /* of the last edge that was swept */
  gint n_running[GST_GPU_N_WORK];
};

GstGpuTally *gst_gpu_tally_new (void);
void gst_gpu_tally_free (GstGpuTally *tally);

/* The account belongs to the tally. */
GstGpuAccount *gst_gpu_tally_add_account (GstGpuTally *tally, const gchar *name);

void gst_gpu_tally_set_playing (GstGpuTally *tally, gboolean playing);

/* Returns how much of the interval lies in the time that the pipeline was playing. */
gint64 gst_gpu_tally_clip (GstGpuTally *tally, gint64 start, gint64 end);

/* Works out the overlap up to @time, before which no more work will start. */
void gst_gpu_tally_settle (GstGpuTally *tally, gint64 time);

gint64 gst_gpu_tally_get_length (const GstGpuTally *tally);

void gst_gpu_account_add_range (
    GstGpuAccount *account, const GstGpuRange *range, gint64 end, guint weight);
void gst_gpu_account_add_work (GstGpuAccount *account, const GstGpuTimedWork *work);

/* Counts the last frame's latency. */
void gst_gpu_account_close (GstGpuAccount *account);

/* The latency that @share of the frames stay under, within 3%; 0 if there is none. */
double gst_gpu_account_get_latency (const GstGpuAccount *account, double share);
