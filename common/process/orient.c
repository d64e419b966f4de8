/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The orient stage. The general kernels turn pixels as they store them, so this costs no pass
 * beside scaling or converting. */
#include "process/draft.h"
#include "process/resample.h"

void
gst_gpu_stage_orient (GstGpuDraft *draft)
{
  const GpuTurn turn = gst_gpu_turn_for (draft->settings->framing.direction);
  const gint width = draft->width;

  if (gst_gpu_turn_is_none (&turn))
    return;

  gst_gpu_draft_begin (draft, gst_gpu_step_resample);
  draft->plan->geometry.turn = draft->turn = turn;
  if (turn.transpose) {
    draft->width = draft->height;
    draft->height = width;
    /* Fields that become columns are fields no more. */
    draft->interlaced = FALSE;
  }
}
