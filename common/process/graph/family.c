/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One family of kernels as the device layer takes them, with their entry points for the CPU. This
 * file is compiled once for each family. */
#include "config.h"

#include "device/device.h"
#include "kernels/family.h"

#ifdef HAVE_CUDA
#define IMAGE JOIN (gst_gpu_, FAMILY, _, image)
extern const unsigned long long IMAGE[];
#else
#define IMAGE NULL
#endif

#define ENTRY(name, n_blocks, ...) \
  static void ENTRY_NAME (name) (const void *args, int x, int y, void *shared) \
  { \
    BODY ((const FAMILY_ARGS *) args, x, y, shared, __VA_ARGS__); \
  }
#define CODE(name, ...) { G_STRINGIFY (ENTRY_NAME (name)), IMAGE, ENTRY_NAME (name) },

FAMILY_KERNELS (ENTRY)

#ifndef GPU_BATCH_KERNELS
G_STATIC_ASSERT (sizeof (FAMILY_ARGS) <= GPU_MAX_ARGS_SIZE);
#endif

const GstGpuKernelCode JOIN (gst_gpu_, FAMILY, _, kernels)[] = { FAMILY_KERNELS (CODE){ NULL } };

__attribute__ ((constructor)) static void
register_family (void)
{
  gst_gpu_register_kernels (JOIN (gst_gpu_, FAMILY, _, kernels));
}
