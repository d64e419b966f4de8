/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The family of kernels that is being compiled, as the build system names it.
 *
 * A family called "name" is name.h. That defines the argument GpuNameArgs, the function gpu_name(),
 * and the list GPU_NAME_KERNELS. Each line of the list gives a variant's name, how many blocks a
 * multiprocessor should have room for (which sets its budget of registers), and the constants that
 * gpu_name() gets after the argument, the block's x and y, and shared memory. */
#pragma once

#include FAMILY_HEADER

#define JOIN_AS_GIVEN(a, b, c, d) a##b##c##d
#define JOIN(a, b, c, d) JOIN_AS_GIVEN (a, b, c, d)
#define ENTRY_NAME(name) JOIN (gst_gpu_, FAMILY, _, name)
#define BODY JOIN (gpu_, FAMILY, , )
