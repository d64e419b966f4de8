/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Says on the bus why caps were refused, where GStreamer would give a bare "not negotiated".
 *
 * Before an element has had caps that is an error. Later it is a warning, since upstream may go
 * back to the caps that worked. Only the first element of a pipeline to notice speaks. */
#pragma once

#include <gst/gst.h>

/* Makes @sinkpad explain caps that its element cannot take, and an upstream that has no others. */
void gst_gpu_refusal_watch (GstPad *sinkpad);

/* Explains why the element of @pad could not serve @caps, if that is for want of a taker. @pad is
 * the sink pad that got them, or the pad of a source that is about to send them. */
void gst_gpu_refusal_explain (GstPad *pad, const GstCaps *caps);
