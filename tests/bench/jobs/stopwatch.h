/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times work on the GPU with CUPTI's activity records, which cover every CUDA context of the
 * process. So our kernels, nvcodec's, NPP's and the driver's copies are all timed in the same way.
 * Without a GPU or CUPTI, it uses the host's clock. */
#pragma once

#include <glib.h>

typedef struct {
  double time;        /* in microseconds for one step, or NAN if it was not measured */
  const gchar *names; /* of one step's kernels in order, as an interned string */
} Reading;

#define NO_READING ((Reading){ .time = NAN, .names = "-" })

/* Does one frame's work, waits until it has ended, and returns whether it succeeded. */
typedef gboolean (*Step) (gpointer data);

/* Chooses the GPU for the functions below. Without this call they do nothing on any GPU. */
void stopwatch_use_gpu (int gpu);

/* Returns whether CUPTI now records. It must stay off under a profiler, which needs it too. */
gboolean stopwatch_start_cupti (void);

/* Waits for all work in a CUcontext. NULL stands for the primary context, which our elements use.
 */
gboolean stopwatch_wait (gpointer cuda_context);

/* Runs @step @count times. The time of a step is the sum of its kernels and of its copies within
 * the GPU, and the result is the median of those. */
Reading stopwatch_measure (Step step, gpointer data, int count);

/* Returns the bytes that a copy within the GPU reads plus writes in a microsecond, or NAN. */
double stopwatch_measure_copy_rate (void);

/* Returns the bytes of GPU memory that all processes together hold, or NAN. */
double stopwatch_get_used_memory (void);

/* Sorts @values and returns their median. */
double median (double *values, int count);
