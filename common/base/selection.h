/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the element where frames enter the GPU chooses its device, and tells its neighbours. */
#pragma once

#include "memory/context.h"

/* Returns the context for @device, the value of a "device" property. "auto" takes the pipeline's
 * context, else the first GPU, else the CPU with a warning; "cuda" takes the pipeline's if that is
 * a GPU. A pipeline that had no context is given this one, and so is nvcodec. @reason is set to a
 * static clause that says why, for the log. */
GstGpuContext *gst_gpu_select_context (
    GstElement *element, const gchar *device, const gchar **reason, GError **error);

/* These return a reference, or NULL, and open no device. The first gives the context that the
 * application or the pipeline has set on @element, and the second the one that @pad's peer uses. */
GstGpuContext *gst_gpu_get_selected_context (GstElement *element);
GstGpuContext *gst_gpu_ask_peer_for_context (GstPad *pad);

/* Whether @query asks for a GstContext of the @wanted type. */
gboolean gst_gpu_query_asks_for_context (GstQuery *query, const gchar *wanted);

/* Answers @query if it asks for a context of our type, and @element has one. */
gboolean gst_gpu_answer_context_query (GstElement *element, GstQuery *query);

/* Answers @query if it is a neighbour's search for a CUDA context. That comes before @element
 * starts, so this selects the context for @device early. */
gboolean gst_gpu_answer_neighbour_query (GstElement *element, const gchar *device, GstQuery *query);
