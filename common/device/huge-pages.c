/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/huge-pages.h"

#include <sys/mman.h>

static gsize
round_up (gsize value)
{
  return (value + GST_GPU_HUGE_PAGE_SIZE - 1) & ~(GST_GPU_HUGE_PAGE_SIZE - 1);
}

guint8 *
gst_gpu_huge_pages_alloc (gsize size)
{
  const gsize length = round_up (size);
  guint8 *mapped = mmap (NULL, length + GST_GPU_HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (mapped == MAP_FAILED)
    return NULL;

  const gsize skip = round_up ((guintptr) mapped) - (guintptr) mapped;
  guint8 *memory = mapped + skip;
  if (skip > 0)
    munmap (mapped, skip);
  munmap (memory + length, GST_GPU_HUGE_PAGE_SIZE - skip);

  /* Only whole huge pages, so that no more than @size is ever resident. */
  madvise (memory, size & ~(GST_GPU_HUGE_PAGE_SIZE - 1), MADV_HUGEPAGE);
  /* A fork would otherwise copy every pinned page at once. */
  madvise (memory, length, MADV_DONTFORK);
  return memory;
}

void
gst_gpu_huge_pages_free (guint8 *memory, gsize size)
{
  munmap (memory, round_up (size));
}
