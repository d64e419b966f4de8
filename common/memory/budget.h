/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The process-wide limit on pinned memory. Part of it is kept for staging rings, so that frames
 * still move quickly when pools and pins have taken the rest. Safe to use from any thread. */
#pragma once

#include <glib.h>

typedef enum {
  GST_GPU_BUDGET_FRAMES,
  GST_GPU_BUDGET_STAGING,
} GstGpuBudgetUse;

/* Reads the limit from GST_GPU_PINNED_LIMIT, or takes a quarter of the memory that the process may
 * use. Fails if the variable is not a size. */
gboolean gst_gpu_budget_init (GError **error);

guint64 gst_gpu_budget_get_limit (void);

/* What is pinned already stays pinned. */
void gst_gpu_budget_set_limit (guint64 limit);

guint64 gst_gpu_budget_get_used (void);

/* A smaller pinned ring is slower than one in ordinary memory, the more so with several streams. */
#define GST_GPU_SMALLEST_RING ((gsize) 4 << 20)
#define GST_GPU_LARGEST_RING ((gsize) 32 << 20)

/* How large a pinned staging ring should be under the current limit: a multiple of the smallest,
 * which may be 0. */
gsize gst_gpu_budget_get_ring_size (void);

gboolean gst_gpu_budget_take (GstGpuBudgetUse use, gsize size);
void gst_gpu_budget_give_back (GstGpuBudgetUse use, gsize size);

/* Parses bytes with an optional K, M or G. */
gboolean gst_gpu_parse_size (const gchar *text, guint64 *size);

/* The lowest memory limit on the path from the cgroup that @cgroups (the text of /proc/self/cgroup)
 * names up to @root (/sys/fs/cgroup), or G_MAXUINT64. */
guint64 gst_gpu_cgroup_memory_limit (const gchar *root, const gchar *cgroups);
