/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the tracer finds out about one of our elements from the pipeline around it. */
#pragma once

#include <gst/gst.h>

gboolean gst_gpu_is_our_element (gpointer object);

/* The name of the element at the far end from @element in @direction. NULL if one of ours lies that
 * way, or nothing does. */
gchar *gst_gpu_find_far_end (GstElement *element, GstPadDirection direction);

/* Why @element has to stage its frames, and the remedy. @input is one that it took. */
gchar *gst_gpu_explain_staging (GstElement *element, GstBuffer *input, gboolean offered_pool);
