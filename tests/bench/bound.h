/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The bound: a bare CUDA loop that moves a workload's bytes, with no GStreamer in it. */
#pragma once

#include "bench/bench.h"

typedef struct {
  const char *name;
  int depth;          /* submissions in flight; 16 at most */
  gboolean pageable;  /* ordinary memory, not pinned */
  gboolean zero_copy; /* the kernel reads and writes the pinned memory */
  gboolean graph;     /* one CUDA graph does both copies and the kernel */
  int n_copies;       /* pieces that each copy is cut into, if more than one */
  int n_merged;       /* frames in each submission, if more than one */
} Loop;

/* Runs on GPU @index, which must be open. */
Result bound_run (const Workload *workload, const Loop *loop, int index, const Timing *timing);
