/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two ends of a timed pipeline. A buffer's offset holds its variant, and its offset-end the
 * time when a live source gave it out. */
#pragma once

#include "bench/footage.h"

/* Does no work per frame: each of its buffers is filled once. */
GstElement *bench_source_new (const Workload *workload, const Footage *footage);

/* Maps every frame. Checks it too, unless @footage is NULL. */
GstElement *bench_sink_new (Meter *meter, Footage *footage, gboolean announce_video_meta);

/* After the pipeline has stopped: whether every spot check passed, and a thorough check of the last
 * frame. */
gboolean bench_sink_saw_right_frames (GstElement *sink, gsize step);
