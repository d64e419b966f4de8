/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The array of remap-location, and the other forms in which OpenCV's users keep their maps. */
#pragma once

#include "process/parsers/npy.h"

/* As gst_gpu_npy_load(). For a map in another of OpenCV's forms, the error ends with a command that
 * converts it with nothing lost. */
GstGpuArray *gst_gpu_remap_load (const gchar *path, GError **error);
