/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a tally says, for people. docs/profiling.md explains it. */
#pragma once

#include "trace/tally.h"

/* A table of the elements, the device's overlap, and the verdict. */
gchar *gst_gpu_summarise (const GstGpuTally *tally, const gchar *pipeline);

/* One sentence: what limits the pipeline, and what to do about it. The tally is not empty. */
gchar *gst_gpu_judge (const GstGpuTally *tally);
