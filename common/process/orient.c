/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The orient stage. The general kernel turns pixels as it stores them, so this costs no pass. */
#include "process/draft.h"

void
gst_gpu_stage_orient (GstGpuDraft *draft)
{
  draft->turn = gst_gpu_turn_for (draft->request->settings.direction);
}
