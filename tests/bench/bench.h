/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the benchmark share. */
#pragma once

#include <gst/video/video.h>

typedef enum {
  MEMORY_POOL,  /* the pool that the pipeline proposes */
  MEMORY_OWN,   /* the source's own pool */
  MEMORY_FRESH, /* new wrappings of ordinary memory */
} Memory;

typedef struct {
  const char *name;
  GstVideoFormat in_format;
  int in_width, in_height;
  GstVideoFormat out_format;
  int out_width, out_height;
  Memory memory;
  int n_streams;
  int rate;          /* frames a second from a live source; 0 for as fast as possible */
  gboolean cropped;  /* the output is the middle of the input, cut out by crop meta */
  gboolean combined; /* see bench/combined.h */
  double brightness; /* that a user's kernel adds */
} Workload;

/* What the sink of one stream has seen. */
typedef struct {
  GMutex lock;
  guint64 frames;
  GArray *latencies; /* of double, in milliseconds; filled only for live sources */
} Meter;

typedef struct {
  gboolean ran;
  double rate;                 /* frames a second, in all streams together */
  double cpu;                  /* milliseconds a frame, for the whole process */
  double fairness;             /* the slowest stream's rate over the fastest's */
  double latency, latency_p99; /* median and 99th percentile, in milliseconds */

  /* Only for our pipeline. */
  guint64 allocations[3];   /* by each element, from the start */
  guint64 late_allocations; /* by any, after the warm-up */
  gboolean right;           /* its frames matched the reference */
} Result;

typedef struct {
  double seconds; /* of one window */
  int n_windows;
} Timing;

Meter *meters_new (int count);
void meters_free (Meter *meters, int count);

/* Counts a frame that its source gave out at monotonic time @sent, or 0 if that is of no interest.
 */
void meter_tick (Meter *meter, gint64 sent);

/* Sleeps until frames flow, and a little longer. Fails if they never do, or if
 * @failed says so. */
gboolean meters_warm_up (Meter *meters, int count, gboolean (*failed) (gpointer), gpointer data);

/* Watches running streams, and returns the window with the median rate. */
Result meters_measure (Meter *meters, int count, const Timing *timing);

/* Sleeps until the next of @rate frames a second is due, and returns the time. */
gint64 pace (gint64 *next, int rate);

GstVideoInfo workload_get_input (const Workload *workload);
GstVideoInfo workload_get_output (const Workload *workload);
