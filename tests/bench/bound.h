/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The bound: a bare CUDA loop that moves a workload's bytes, with no GStreamer in it. */
#pragma once

#include "bench/bench.h"

typedef enum {
  BOUND_OVERLAPPED, /* three streams, pinned memory, four frames in flight */
  BOUND_PINNED,     /* one frame in flight */
  BOUND_PAGEABLE,   /* one frame in flight, in ordinary memory */
  BOUND_ZERO_COPY,  /* the kernel reads and writes pinned memory; four frames in flight */
} BoundKind;

/* Runs on GPU @index, which must be open. Each frame is sent as @n_copies pieces each way. */
Result bound_run (
    const Workload *workload, BoundKind kind, int n_copies, int index, const Timing *timing);
