/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the element where frames enter the GPU chooses its device, and tells its neighbours. */
#pragma once

#include "memory/context.h"

/* $GST_GPU_DEVICE, else "auto". */
const gchar *gst_gpu_default_device (void);

/* Returns the context for @device, the value of a "device" property. "auto" takes the pipeline's
 * context, else the first GPU, else the CPU with a warning; "cuda" takes the pipeline's if that is
 * a GPU. A pipeline that had no context is given this one. */
GstGpuContext *gst_gpu_select_context (GstElement *element, const gchar *device, GError **error);

/* Answers @query if it asks for a context of our type, and @element has one. */
gboolean gst_gpu_answer_context_query (GstElement *element, GstQuery *query);
