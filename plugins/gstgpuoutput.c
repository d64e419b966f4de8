/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuoutput.h"

#include "gstgpuelements.h"
#include "gstgpureport.h"

/* With this many frames queued, the device still has work when a sleeping thread wakes. */
#define BUSY_DEPTH 4

typedef struct {
  GList link;
  GstEvent *event;
  GstBuffer *buffer;
  GstGpuTransfer *transfer;
  guint64 number; /* of the frame */
} Item;

struct _GstGpuOutput {
  GstPad *pad;
  GstGpuStats *stats;

  GMutex lock;
  GCond added;   /* wakes the task */
  GCond removed; /* wakes the streaming thread */
  GQueue items;
  guint n_frames;   /* queued, or being finished */
  guint n_restarts; /* queued events that end a downstream EOS */
  guint wake_below; /* the streaming thread waits for fewer frames than this; 0 if it does not */
  gboolean busy;    /* the task has an item */
  gboolean flushing;
  gboolean relinked; /* since the task took its item */
  gboolean has_eos;
  gboolean reported; /* the result is a failure of our own, and is on the bus */
  GstFlowReturn result;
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
is_stalled (const GstGpuOutput *output)
{
  return output->flushing || (output->result != GST_FLOW_OK && output->result != GST_FLOW_EOS);
}

static GstFlowReturn
current_flow (const GstGpuOutput *output)
{
  if (output->flushing)
    return GST_FLOW_FLUSHING;
  return output->result == GST_FLOW_EOS && output->n_restarts > 0 ? GST_FLOW_OK : output->result;
}

/* Upstream has stopped and will never see the result, so it is ours to post. */
static void
post_flow_error (GstGpuOutput *output, GstFlowReturn flow, gboolean reported)
{
  if (!reported)
    GST_ELEMENT_FLOW_ERROR (GST_PAD_PARENT (output->pad), flow);
}

static Item *
take_item (GstGpuOutput *output)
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
finish_frame (GstGpuOutput *output, const Item *item, GError **error)
{
  const GstObject *element = GST_OBJECT_PARENT (output->pad);
  g_auto (GstGpuRange) range;

  gst_gpu_range_begin_task (&range, GST_GPU_RANGE_FINISH, GST_OBJECT_NAME (element),
      (GstGpuTask){ element, item->number });
  return item->transfer ? gst_gpu_transfer_finish (item->transfer, error)
                        : gst_gpu_buffer_wait (item->buffer, error);
}

static GstFlowReturn
push_frame (GstGpuOutput *output, Item *item)
{
  g_autoptr (GError) error = NULL;
  const gboolean complete = finish_frame (output, item, &error);

  g_clear_pointer (&item->transfer, gst_gpu_transfer_free);
  if (!complete)
    gst_gpu_report_error (GST_PAD_PARENT (output->pad), output->stats, error);

  g_mutex_lock (&output->lock);
  const gboolean wake = --output->n_frames < output->wake_below;
  const GstFlowReturn flow = output->flushing ? GST_FLOW_FLUSHING : output->result;
  output->reported |= !complete;
  g_mutex_unlock (&output->lock);
  if (wake)
    g_cond_signal (&output->removed);

  if (!complete)
    return GST_FLOW_ERROR;
  return flow == GST_FLOW_OK ? gst_pad_push (output->pad, g_steal_pointer (&item->buffer)) : flow;
}

static void
loop (gpointer data)
{
  GstGpuOutput *output = data;
  Item *item = take_item (output);
  GstFlowReturn flow = GST_FLOW_OK;

  if (!item)
    return;

  /* A refused sticky event makes the next frame fail. */
  if (item->event)
    gst_pad_push_event (output->pad, g_steal_pointer (&item->event));
  else
    flow = push_frame (output, item);
  item_free (item);

  g_mutex_lock (&output->lock);
  if (flow == GST_FLOW_NOT_LINKED && output->relinked)
    flow = GST_FLOW_OK;
  if (flow != GST_FLOW_OK)
    output->result = MIN (flow, GST_FLOW_OK);
  output->busy = FALSE;
  const gboolean ends_stream = is_fatal (flow) && output->has_eos && !output->flushing;
  const gboolean reported = output->reported;
  if (is_stalled (output) || g_queue_is_empty (&output->items))
    g_cond_signal (&output->removed);
  g_mutex_unlock (&output->lock);

  if (ends_stream) {
    post_flow_error (output, flow, reported);
    gst_pad_push_event (output->pad, gst_event_new_eos ());
  }
}

GstGpuOutput *
gst_gpu_output_new (GstPad *pad, GstGpuStats *stats)
{
  GstGpuOutput *output = g_new (GstGpuOutput, 1);

  *output = (GstGpuOutput){ .pad = pad, .stats = stats, .flushing = TRUE };
  g_mutex_init (&output->lock);
  g_cond_init (&output->added);
  g_cond_init (&output->removed);
  return output;
}

void
gst_gpu_output_free (GstGpuOutput *output)
{
  g_cond_clear (&output->removed);
  g_cond_clear (&output->added);
  g_mutex_clear (&output->lock);
  g_free (output);
}

GstFlowReturn
gst_gpu_output_get_flow (GstGpuOutput *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  return current_flow (output);
}

/* Called with the lock held. */
static void
append (GstGpuOutput *output, const Item *contents)
{
  Item *item = g_memdup2 (contents, sizeof *contents);

  item->link.data = item;
  g_queue_push_tail_link (&output->items, &item->link);
  if (!output->busy)
    g_cond_signal (&output->added);
}

GstFlowReturn
gst_gpu_output_add_frame (
    GstGpuOutput *output, GstBuffer *buffer, GstGpuTransfer *transfer, guint limit)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  append (output,
      &(Item){ .buffer = buffer,
          .transfer = transfer,
          .number = gst_gpu_stats_get (output->stats, GST_GPU_STAT_FRAMES) - 1 });
  if (++output->n_frames >= limit) {
    const GstClockTime start = gst_util_get_timestamp ();

    GST_GPU_RANGE (GST_GPU_WAIT_ROOM);
    /* A deep queue can spare frames, so one wake-up may make room for several. */
    output->wake_below = limit <= BUSY_DEPTH ? limit : BUSY_DEPTH + (limit - BUSY_DEPTH) / 3;
    while (output->n_frames >= output->wake_below && !is_stalled (output))
      g_cond_wait (&output->removed, &output->lock);
    output->wake_below = 0;
    gst_gpu_stats_add (output->stats, GST_GPU_STAT_WAIT_TIME, gst_util_get_timestamp () - start);
  }
  return current_flow (output);
}

GstFlowReturn
gst_gpu_output_add_event (GstGpuOutput *output, GstEvent *event)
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
gst_gpu_output_drain (GstGpuOutput *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  while (!is_stalled (output) && (output->busy || !g_queue_is_empty (&output->items))) {
    GST_GPU_RANGE (GST_GPU_WAIT_ROOM);
    g_cond_wait (&output->removed, &output->lock);
  }
  return is_stalled (output) ? current_flow (output) : GST_FLOW_OK;
}

void
gst_gpu_output_interrupt (GstGpuOutput *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  output->flushing = TRUE;
  g_cond_signal (&output->added);
  g_cond_signal (&output->removed);
}

void
gst_gpu_output_discard (GstGpuOutput *output)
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

    /* Upstream will not send these again, as it does the segment. */
    if (event && GST_EVENT_IS_STICKY (event) && GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT &&
        GST_EVENT_TYPE (event) != GST_EVENT_EOS && gst_pad_is_active (output->pad))
      gst_pad_store_sticky_event (output->pad, event);
    item_free (item);
  }
}

gboolean
gst_gpu_output_start (GstGpuOutput *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  output->flushing = FALSE;
  output->reported = FALSE;
  output->result = GST_FLOW_OK;
  return gst_pad_start_task (output->pad, loop, output, NULL);
}

void
gst_gpu_output_relinked (GstGpuOutput *output)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&output->lock);

  output->relinked = TRUE;
  if (output->result == GST_FLOW_NOT_LINKED) {
    output->result = GST_FLOW_OK;
    g_cond_signal (&output->added);
  }
}
