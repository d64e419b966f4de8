/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether a flush or a stop has overtaken what a pad is doing. */
#pragma once

#include <gst/gst.h>

gboolean gst_gpu_pad_is_flushing (GstPad *pad);

/* Whether @query is serialized and @pad is flushing, so that it must be refused. One can arrive
 * even after its element has stopped. */
gboolean gst_gpu_query_is_late (GstPad *pad, GstQuery *query);
