/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/aggregator-pad.h"

#include "gst/gpu/aggregator.h"

G_DEFINE_TYPE (
    GstGpuVideoAggregatorPad, gst_gpu_video_aggregator_pad, GST_TYPE_VIDEO_AGGREGATOR_PAD)

typedef struct {
  GstGpuFrameInfo info; /* of the present frame */
  gboolean has_info;

  GstGpuPadCaps latest;
  GstVideoInfo latest_video; /* only for a GstVideoAggregatorPad */
  gboolean is_pending;       /* no frame in the latest caps has been shown */

  GstQuery *stand_in;
  GMutex query_lock;
  GstQuery *query; /* under that lock */
} State;

static G_DEFINE_QUARK (GstGpuAggregatorPadState, state);

static void
state_free (gpointer data)
{
  g_autofree State *state = data;

  gst_clear_caps (&state->latest.caps);
  gst_query_unref (state->stand_in);
  g_mutex_clear (&state->query_lock);
}

/* It is made on first use, because the source pad's thread can see a new pad before "pad-added". */
static State *
state_of (GstPad *pad)
{
  State *state = g_object_get_qdata (G_OBJECT (pad), state_quark ());

  if (state)
    return state;

  state = g_new0 (State, 1);
  state->stand_in = gst_query_new_drain ();
  g_mutex_init (&state->query_lock);
  if (!g_object_replace_qdata (G_OBJECT (pad), state_quark (), NULL, state, state_free, NULL))
    state_free (state);
  return g_object_get_qdata (G_OBJECT (pad), state_quark ());
}

const GstGpuPadCaps *
gst_gpu_aggregator_pad_get_latest (GstPad *pad)
{
  return &state_of (pad)->latest;
}

const GstGpuFrameInfo *
gst_gpu_aggregator_get_pad_info (GstPad *pad)
{
  State *state = state_of (pad);

  if (state->is_pending &&
      (!GST_IS_VIDEO_AGGREGATOR_PAD (pad) ||
          gst_video_info_is_equal (&GST_VIDEO_AGGREGATOR_PAD (pad)->info, &state->latest_video))) {
    state->info = state->latest.info;
    state->has_info = TRUE;
    state->is_pending = FALSE;
  }
  return state->has_info ? &state->info : NULL;
}

gboolean
gst_gpu_aggregator_pad_set_caps (
    GstPad *pad, GstGpuExecutor *executor, GstCaps *caps, const GstCaps *for_parent)
{
  State *state = state_of (pad);

  /* The caps before these may have come into use since the last output. */
  gst_gpu_aggregator_get_pad_info (pad);
  gst_caps_replace (&state->latest.caps, caps);
  state->is_pending = gst_gpu_executor_set_caps (executor, pad, caps, &state->latest.info) &&
      (!GST_IS_VIDEO_AGGREGATOR_PAD (pad) ||
          gst_video_info_from_caps (&state->latest_video, for_parent));
  return state->is_pending;
}

static void
set_query (State *state, GstQuery *query)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&state->query_lock);

  state->query = query;
}

gboolean
gst_gpu_aggregator_pad_queue_query (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *query, GstGpuPadQueryFunc enqueue)
{
  State *state = state_of (GST_PAD (pad));

  set_query (state, query);
  const gboolean is_answered = enqueue (self, pad, state->stand_in);
  set_query (state, NULL);
  return is_answered;
}

gboolean
gst_gpu_aggregator_pad_answer_query (
    GstAggregator *self, GstAggregatorPad *pad, GstQuery *query, GstGpuPadQueryFunc answer)
{
  State *state = state_of (GST_PAD (pad));

  if (query != state->stand_in)
    return answer (self, pad, query);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&state->query_lock);
  return state->query && answer (self, pad, state->query);
}

static void
gst_gpu_video_aggregator_pad_class_init (GstGpuVideoAggregatorPadClass *klass)
{
  klass->parent_class.prepare_frame = NULL;
  klass->parent_class.clean_frame = NULL;
}

static void
gst_gpu_video_aggregator_pad_init (GstGpuVideoAggregatorPad *pad)
{
}
