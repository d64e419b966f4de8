/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The offsets that users' compiled kernels rely on. No exported function takes these structs, so
 * libabigail does not see them. GpuKernelArgs may grow at its end. */
#include <gst/gpu/kernel.h>
#include <stddef.h>

#define FIELD(type, field, offset, size) \
  _Static_assert(offsetof (type, field) == (offset) && sizeof ((type){ 0 }.field) == (size), \
      #type "." #field " has been released with another offset or size")

FIELD (GpuArray, data, 0, 8);
FIELD (GpuArray, is_double, 8, 4);
FIELD (GpuArray, shape, 12, 16);
_Static_assert(sizeof (GpuArray) == 32, "GpuArray lies inside users' parameters");

FIELD (GpuImage, planes, 0, 32);
FIELD (GpuImage, strides, 32, 16);
FIELD (GpuImage, width, 48, 4);
FIELD (GpuImage, height, 52, 4);

FIELD (GpuKernelArgs, version, 0, 4);
FIELD (GpuKernelArgs, has_previous, 4, 4);
FIELD (GpuKernelArgs, format, 8, 32);
FIELD (GpuKernelArgs, in, 40, 56);
FIELD (GpuKernelArgs, out, 96, 56);
FIELD (GpuKernelArgs, previous, 152, 56);
FIELD (GpuKernelArgs, number, 208, 8);
FIELD (GpuKernelArgs, time, 216, 8);
FIELD (GpuKernelArgs, param_bytes, 224, 1024);
