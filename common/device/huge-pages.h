/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Host memory in huge pages, where the kernel has them to give. Pinned, it takes the GPU fewer
 * address translations than the driver's own allocations do. */
#pragma once

#include <glib.h>

#define GST_GPU_HUGE_PAGE_SIZE ((gsize) 2 << 20)

/* Returns NULL if there is no memory. */
guint8 *gst_gpu_huge_pages_alloc (gsize size);
void gst_gpu_huge_pages_free (guint8 *memory, gsize size);
