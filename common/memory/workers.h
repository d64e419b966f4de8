/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A few threads, shared by the whole process, for copies that one core is too slow for. */
#pragma once

#include <glib.h>

typedef gboolean (*GstGpuPieceFunc) (guint index, gpointer data, GError **error);

/* How many threads can work on one job, the caller's included. */
guint gst_gpu_workers_count (void);

/* Calls @func for each index under @n_pieces, and returns when all calls have. The caller works
 * too, so a job makes progress however busy the threads are. After a failure no new piece starts.
 */
gboolean gst_gpu_workers_run (guint n_pieces, GstGpuPieceFunc func, gpointer data, GError **error);
