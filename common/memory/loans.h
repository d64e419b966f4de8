/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Keeps the frames that an application has given back until its streams have read them. Unlike a
 * holder it releases them in any order, so that one slow stream holds up no other. Process-wide. */
#pragma once

#include <gst/gst.h>

#include "device/fence.h"

/* Takes over @buffer until @fence, which comes from @stream, has completed. Sleeps while too many
 * are pending on that stream. */
void gst_gpu_loans_add (GstBuffer *buffer, GstGpuFence *fence, gpointer stream);
