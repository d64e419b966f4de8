/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times a workload through GStreamer elements. */
#pragma once

#include "bench/footage.h"

typedef struct {
  const char *name;
  const char *elements; /* a launch line for what lies between the source and the sink */
  gboolean video_meta;  /* the sink announces GstVideoMeta */
  gboolean is_ours;     /* check the frames and read the counters */
  gboolean abandon;     /* leave the pipeline running, for a caller that is about to exit */
} Arrangement;

Result pipeline_run (const Workload *workload, Footage *footage, const Arrangement *arrangement,
    const Timing *timing);
