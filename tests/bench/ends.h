/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two ends of a timed pipeline. A buffer's offset holds its variant, and its offset-end the
 * time when a live source gave it out. */
#pragma once

#include "bench/footage.h"

/* Does no work per frame: each of its buffers is filled once. */
GstElement *bench_source_new (const Workload *workload, const Footage *footage);

/* Maps every frame. Checks it too, unless @footage is NULL. */
GstElement *bench_sink_new (Meter *meter, Footage *footage, gboolean announce_video_meta);

/* After the pipeline has stopped. The second is thorough, and slow. */
gboolean bench_sink_passed_spot_checks (GstElement *sink);
gboolean bench_sink_last_frame_is_right (GstElement *sink, gsize step);
