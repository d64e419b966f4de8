/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The built-in kernels, as the device layer takes them. */
#pragma once

#include "device/device.h"
#include "kernels/list.h"

#define DECLARE(name, Args, n_blocks, body) extern const GstGpuKernelCode gst_gpu_kernel_##name;
GPU_KERNELS (DECLARE)
#undef DECLARE
