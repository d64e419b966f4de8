/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The few frames of noise that a source repeats, and what each should become. */
#pragma once

#include "bench/bench.h"

/* Shares no factor with the usual pool sizes, so a stale buffer holds another frame. */
#define N_VARIANTS 5

typedef struct _Footage Footage;

Footage *footage_new (const Workload *workload);
void footage_free (Footage *footage);

const guint8 *footage_get_frame (const Footage *footage, guint variant);

/* Works out the expected values for output of @info. Any thread may; only the first call counts. */
void footage_expect (Footage *footage, const GstVideoInfo *info);

/* Checks a few samples of an output frame: quick enough for every frame that is timed. */
gboolean footage_spot_check (const Footage *footage, guint variant, const GstVideoFrame *frame);

/* Checks every @step-th sample. */
gboolean footage_check (const Footage *footage, guint variant, GstBuffer *buffer, gsize step);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Footage, footage_free)
