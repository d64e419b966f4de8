/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the CUDA toolkit's libraries at run time. Private to this folder. */
#pragma once

#include <glib.h>

#define GST_GPU_OLDEST_TOOLKIT 12
#define GST_GPU_NEWEST_TOOLKIT 13 /* for use where no driver says */

/* Opens the file that the environment's @variable names, or else the newest lib@name for
 * @cuda_version or earlier. @flags are dlopen()'s. After NULL, dlerror() has the reason. */
gpointer gst_gpu_toolkit_open (
    const gchar *name, const gchar *variable, int cuda_version, int flags);
