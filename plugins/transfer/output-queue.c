/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "output-queue.h"

#include "base/messages.h"
#include "device/range.h"
#include "elements.h"
#include "memory/log.h"

/* With this many frames queued, the device still has work when a sleeping thread wakes. */
#define BUSY_DEPTH 4

/* Downstream counts as slow when it is paused or keeps a frame for longer than QUICK, and from then
 * until it has taken N_QUICK frames in a row that were quicker. */
#define QUICK GST_MSECOND
#define N_QUICK 32

typedef struct {
  GList link;
  GstEvent *event;
  GstBuffer *buffer;
  GstGpuTransfer *transfer;
  guint64 number; /* of the frame, in the element's statistics */
  guint64 place;  /* how many frames were added before it */
} Item;

struct _GstGpuOutputQueue {
  GstPad *pad;
  GstGpuStats *stats;

  GMutex lock;
  GCond added;   /* wakes the task */
  GCond removed; /* wakes the streaming thread */
  GQueue items;
  guint n_frames;    /* queued, or being finished */
  guint n_restarts;  /* queued events that end a downstream EOS */
  guint wake_below;  /* the streaming thread waits for fewer frames than this; 0 if it does not */
  guint most_behind; /* as in the last GstGpuOutputLimits */
  guint n_quick;     /* the frames in a row that downstream took at once, up to N_QUICK */
  gboolean busy;     /* the task has an item */
  gboolean pushing;  /* it is a frame, and is downstream */
  GstClockTime push_time; /* when it went there */
  gboolean flushing;
  gboolean relinked; /* since the task took its item */
  gboolean has_eos;
  gboolean reported; /* the result is a failure of our own, and is on the bus */
  GstFlowReturn result;

  /* Frames before @first_fresh may have been made before upstream heard of a reconfigure event. */
  guint64 n_added, first_fresh;
  guint n_reconfiguring;

  /* Only the source pad's task uses these. */
  gboolean has_delivered; /* a frame, since downstream last refused one */
  gboolean is_dropping;   /* frames that are not fresh, until new caps come */
};

static void
item_free (Item *item)
{
  g_clear_pointer (&item->transfer, gst_gpu_transfer_free);
  gst_clear_buffer (&item->buffer);
  gst_clear_event (&item->event);
  g_free (item);
}

static gboolean
is_restart (const GstEvent *event)
{
  return event &&
      (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT ||
          GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START);
}

static gboolean
is_fatal (GstFlowReturn flow)
{
  return flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS;
}

/* Whether the task takes no more items. After a downstream EOS it goes on, dropping frames. */
static gboolean
is_stalled (const GstGpuOutputQueue *output)
{
  return output->flushing || (output->result != GST_FLOW_OK && output->result != GST_FLOW_EOS);
}

static GstFlowReturn
current_flow (const GstGpuOutputQueue *output)
{
  if (output->flushing)
    return GST_FLOW_FLUSHING;
  return output->result == GST_FLOW_EOS && output->n_restarts > 0 ? GST_FLOW_OK : output->result;
}

/* Upstream has stopped and will never see the result, so it is ours to post. */
static void
post_flow_error (GstGpuOutputQueue *output, GstFlowReturn flow, gboolean reported)
{
  if (!reported)
    GST_ELEMENT_FLOW_ERROR (GST_PAD_PARENT (output->pad), flow);
}

static Item *
take_item (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  while (!output->flushing && (is_stalled (output) || g_queue_is_empty (&output->items)))
    g_cond_wait (&output->added, &output->lock);

  if (output->flushing) {
    gst_pad_pause_task (output->pad);
    return NULL;
  }

  Item *item = g_queue_pop_head_link (&output->items)->data;
  output->busy = TRUE;
  output->relinked = FALSE;
  if (is_restart (item->event)) {
    output->n_restarts--;
    output->result = GST_FLOW_OK;
  }
  return item;
}

static gboolean
finish_frame (GstGpuOutputQueue *output, const Item *item, GError **error)
{
  const GstObject *element = GST_OBJECT_PARENT (output->pad);
  g_auto (GstGpuRange) range;

  gst_gpu_range_begin_task (&range, GST_GPU_RANGE_FINISH, GST_OBJECT_NAME (element),
      (GstGpuTask){ .owner = element, .frame = item->number });
  return item->transfer ? gst_gpu_transfer_finish (item->transfer, error)
                        : gst_gpu_buffer_wait (item->buffer, error);
}

static gboolean
push_is_slow (const GstGpuOutputQueue *output)
{
  return output->pushing && gst_util_get_timestamp () - output->push_time > QUICK;
}

/* Whether the streaming thread must wait on account of a slow downstream. */
static gboolean
is_held_back (const GstGpuOutputQueue *output)
{
  return output->n_quick < N_QUICK && output->n_frames + output->pushing > output->most_behind;
}

static gboolean
can_wake (const GstGpuOutputQueue *output)
{
  return output->n_frames < output->wake_below && !is_held_back (output);
}

static gboolean
is_fresh (GstGpuOutputQueue *output, const Item *item)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  return output->n_reconfiguring == 0 && item->place >= output->first_fresh;
}

static gboolean
peer_wants_other_caps (GstPad *pad)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (pad, NULL);

  return caps && !gst_caps_can_intersect (caps, wanted);
}

/* Downstream may refuse the old caps as soon as it has asked for new ones, while frames in the old
 * caps are still queued here. Those frames are dropped. A refusal is fatal only for a frame that
 * was made after upstream heard of the change. */
static GstFlowReturn
deliver (GstGpuOutputQueue *output, Item *item)
{
  if (!output->is_dropping || is_fresh (output, item)) {
    GST_LOG_OBJECT (
        output->pad, "Pushing frame %" G_GUINT64_FORMAT ", which is complete.", item->number);
    const GstFlowReturn flow = gst_pad_push (output->pad, g_steal_pointer (&item->buffer));
    const gboolean had_delivered = output->has_delivered;

    output->has_delivered = flow == GST_FLOW_OK;
    output->is_dropping = FALSE;
    if (flow != GST_FLOW_NOT_NEGOTIATED || !peer_wants_other_caps (output->pad))
      return flow;

    /* Downstream's reconfigure event may not have arrived yet, so send one upstream for it. */
    if (had_delivered && is_fresh (output, item))
      gst_pad_send_event (output->pad, gst_event_new_reconfigure ());
    if (is_fresh (output, item))
      return flow;
  }

  GST_INFO_OBJECT (output->pad, "Dropping a frame in caps that downstream no longer takes.");
  gst_gpu_stats_add (output->stats, GST_GPU_STAT_FRAMES_DROPPED, 1);
  output->is_dropping = TRUE;
  return GST_FLOW_OK;
}

static GstFlowReturn
push_frame (GstGpuOutputQueue *output, Item *item)
{
  g_autoptr (GError) error = NULL;
  const gboolean complete = finish_frame (output, item, &error);

  g_clear_pointer (&item->transfer, gst_gpu_transfer_free);
  if (!complete)
    gst_gpu_report_error (GST_PAD_PARENT (output->pad), output->stats, error);

  g_mutex_lock (&output->lock);
  output->n_frames--;
  output->pushing = TRUE;
  output->push_time = gst_util_get_timestamp ();
  const gboolean wake = can_wake (output);
  const GstFlowReturn flow = output->flushing ? GST_FLOW_FLUSHING : output->result;
  output->reported |= !complete;
  g_mutex_unlock (&output->lock);
  if (wake)
    g_cond_signal (&output->removed);

  if (!complete)
    return GST_FLOW_ERROR;
  return flow == GST_FLOW_OK ? deliver (output, item) : flow;
}

static void
loop (gpointer data)
{
  GstGpuOutputQueue *output = data;
  Item *item = take_item (output);
  GstFlowReturn flow = GST_FLOW_OK;

  if (!item)
    return;

  /* A refused sticky event makes the next frame fail. */
  if (item->event) {
    output->is_dropping &= GST_EVENT_TYPE (item->event) != GST_EVENT_CAPS;
    gst_pad_push_event (output->pad, g_steal_pointer (&item->event));
  } else {
    flow = push_frame (output, item);
  }
  item_free (item);

  g_mutex_lock (&output->lock);
  if (output->pushing)
    output->n_quick = push_is_slow (output) ? 0 : MIN (output->n_quick + 1, N_QUICK);
  output->pushing = FALSE;
  if (flow == GST_FLOW_NOT_LINKED && output->relinked)
    flow = GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    output->result = MIN (flow, GST_FLOW_OK);
  output->busy = FALSE;
  const gboolean ends_stream = is_fatal (flow) && output->has_eos && !output->flushing;
  const gboolean reported = output->reported;
  if (is_stalled (output) || g_queue_is_empty (&output->items) || can_wake (output))
    g_cond_signal (&output->removed);
  g_mutex_unlock (&output->lock);

  if (ends_stream) {
    post_flow_error (output, flow, reported);
    gst_pad_push_event (output->pad, gst_event_new_eos ());
  }
}

GstGpuOutputQueue *
gst_gpu_output_queue_new (GstPad *pad, GstGpuStats *stats)
{
  GstGpuOutputQueue *output = g_new (GstGpuOutputQueue, 1);

  *output = (GstGpuOutputQueue){ .pad = pad, .stats = stats, .flushing = TRUE };
  g_mutex_init (&output->lock);
  g_cond_init (&output->added);
  g_cond_init (&output->removed);
  return output;
}

void
gst_gpu_output_queue_free (GstGpuOutputQueue *output)
{
  g_cond_clear (&output->removed);
  g_cond_clear (&output->added);
  g_mutex_clear (&output->lock);
  g_free (output);
}

GstFlowReturn
gst_gpu_output_queue_get_flow (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  return current_flow (output);
}

/* Called with the lock held. */
static void
append (GstGpuOutputQueue *output, const Item *contents)
{
  Item *item = g_memdup2 (contents, sizeof *contents);

  item->link.data = item;
  g_queue_push_tail_link (&output->items, &item->link);
  if (!output->busy)
    g_cond_signal (&output->added);
}

GstFlowReturn
gst_gpu_output_queue_add_frame (GstGpuOutputQueue *output, GstBuffer *buffer,
    GstGpuTransfer *transfer, GstGpuOutputLimits limits)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);
  const guint limit = limits.queued;

  append (output,
      &(Item){ .buffer = buffer,
          .transfer = transfer,
          .number = gst_gpu_stats_get (output->stats, GST_GPU_STAT_FRAMES) - 1,
          .place = output->n_added++ });
  output->most_behind = limits.behind;
  if (limits.is_paused || push_is_slow (output))
    output->n_quick = 0;
  if (++output->n_frames >= limit || is_held_back (output)) {
    const GstClockTime start = gst_util_get_timestamp ();

    GST_GPU_RANGE (GST_GPU_WAIT_ROOM);
    /* A deep queue stays busy while it drains a little, so the streaming thread sleeps until there
     * is room for several frames. */
    output->wake_below = limit <= BUSY_DEPTH ? limit : BUSY_DEPTH + (limit - BUSY_DEPTH) / 3;
    while (!can_wake (output) && !is_stalled (output))
      g_cond_wait (&output->removed, &output->lock);
    output->wake_below = 0;
    gst_gpu_stats_add (output->stats, GST_GPU_STAT_WAIT_TIME, gst_util_get_timestamp () - start);
  }
  return current_flow (output);
}

GstFlowReturn
gst_gpu_output_queue_add_event (GstGpuOutputQueue *output, GstEvent *event)
{
  const gboolean is_eos = GST_EVENT_TYPE (event) == GST_EVENT_EOS;

  g_mutex_lock (&output->lock);
  const GstFlowReturn flow = current_flow (output);
  const gboolean reported = output->reported;
  /* Sticky events wait, in their place, for the flow to resume. */
  const gboolean accepted =
      !is_stalled (output) || (!output->flushing && !is_eos && GST_EVENT_IS_STICKY (event));
  if (accepted) {
    output->n_restarts += is_restart (event);
    output->has_eos = is_eos || (output->has_eos && !is_restart (event));
    append (output, &(Item){ .event = event });
  }
  g_mutex_unlock (&output->lock);

  if (!accepted) {
    if (is_eos && is_fatal (flow))
      post_flow_error (output, flow, reported);
    gst_event_unref (event);
  }
  return accepted ? GST_FLOW_OK : flow;
}

GstFlowReturn
gst_gpu_output_queue_drain (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  while (!is_stalled (output) && (output->busy || !g_queue_is_empty (&output->items))) {
    GST_GPU_RANGE (GST_GPU_WAIT_ROOM);
    g_cond_wait (&output->removed, &output->lock);
  }
  return is_stalled (output) ? current_flow (output) : GST_FLOW_OK;
}

void
gst_gpu_output_queue_interrupt (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  output->flushing = TRUE;
  g_cond_signal (&output->added);
  g_cond_signal (&output->removed);
}

void
gst_gpu_output_queue_discard (GstGpuOutputQueue *output)
{
  g_mutex_lock (&output->lock);
  GQueue items = output->items;
  g_queue_init (&output->items);
  for (const GList *link = items.head; link; link = link->next)
    output->n_frames -= ((Item *) link->data)->buffer != NULL;
  output->n_restarts = 0;
  output->has_eos = FALSE;
  g_mutex_unlock (&output->lock);

  for (GList *link; (link = g_queue_pop_head_link (&items));) {
    Item *item = link->data;
    GstEvent *event = item->event;

    /* After a flush, upstream sends the segment again, but not the other sticky events, so those
     * are kept. */
    if (event && GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
        GST_EVENT_TYPE (event) != GST_EVENT_EOS && gst_pad_is_active (output->pad))
      gst_pad_store_sticky_event (output->pad, event);
    item_free (item);
  }
}

static gpointer
do_nothing (gpointer unused)
{
  return NULL;
}

/* A task that gets no thread hangs whoever stops it, so this tries one first. */
static gboolean
can_start_thread (GstGpuOutputQueue *output)
{
  g_autoptr (GError) error = NULL;
  GThread *thread = gst_gpu_thread_new ("gpu:output", do_nothing, NULL, &error);

  if (thread)
    g_thread_join (thread);
  else
    gst_gpu_report_error (GST_PAD_PARENT (output->pad), output->stats, error);
  return !error;
}

gboolean
gst_gpu_output_queue_start (GstGpuOutputQueue *output)
{
  if (gst_pad_get_task_state (output->pad) == GST_TASK_STOPPED && !can_start_thread (output))
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);
  output->flushing = FALSE;
  output->reported = FALSE;
  output->n_quick = N_QUICK;
  output->result = GST_FLOW_OK;
  return gst_pad_start_task (output->pad, loop, output, NULL);
}

void
gst_gpu_output_queue_begin_reconfigure (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  output->n_reconfiguring++;
  output->relinked = TRUE;
  if (output->result == GST_FLOW_NOT_LINKED) {
    output->result = GST_FLOW_OK;
    g_cond_signal (&output->added);
  }
}

void
gst_gpu_output_queue_end_reconfigure (GstGpuOutputQueue *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  /* Upstream may already be pushing one more frame in the old caps. */
  output->first_fresh = output->n_added + 1;
  output->n_reconfiguring--;
}
