/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:tracer-gputrace
 *
 * Shows where a pipeline's time goes. It prints a summary with a verdict when the pipeline stops.
 * Given a file, it also writes a timeline of every thread and device queue there, which Perfetto
 * opens.
 *
 * ## Example launch line
 * |[
 * export GST_TRACERS="gputrace(file=trace.json)"
 * gst-launch-1.0 videotestsrc num-buffers=100 ! gpuupload ! gpuprocess blur=2 ! fakesink
 * ]|
 */
#define GST_USE_UNSTABLE_API

#include <gst/base/gstbasesink.h>

#include "base/executor.h"
#include "base/messages.h"
#include "elements.h"
#include "memory/allocator.h"
#include "trace/chrome.h"
#include "trace/summary.h"

/* A pipeline can have a loop, so the walk along it ends after this many steps. */
#define MOST_STEPS 256

/* Adds the peer of each linked pad in @pads to @peers. Takes over @pads. */
static void
add_peers (GQueue *peers, GstIterator *pads)
{
  for (GValue item = G_VALUE_INIT; pads && gst_iterator_next (pads, &item) == GST_ITERATOR_OK;
       g_value_unset (&item)) {
    GstPad *peer = gst_pad_get_peer (g_value_get_object (&item));

    if (peer)
      g_queue_push_tail (peers, peer);
  }
  if (pads)
    gst_iterator_free (pads);
}

/* Returns the name of the element at the far end from @element in @direction. Returns NULL if a GPU
 * element lies that way, or nothing does. */
static gchar *
find_far_end (GstElement *element, GstPadDirection direction)
{
  GQueue peers = G_QUEUE_INIT;
  gboolean found_ours = FALSE;
  gchar *name = NULL;

  add_peers (&peers,
      direction == GST_PAD_SRC ? gst_element_iterate_src_pads (element)
                               : gst_element_iterate_sink_pads (element));
  for (int step = 0; step < MOST_STEPS && peers.length > 0 && !found_ours; step++) {
    g_autoptr (GstPad) pad = g_queue_pop_head (&peers);
    g_autoptr (GstObject) parent = gst_pad_get_parent (pad);

    found_ours = gst_gpu_executor_of (parent) != NULL;
    if (GST_IS_ELEMENT (parent)) {
      g_free (name);
      name = gst_object_get_name (parent);
    }
    add_peers (&peers, gst_pad_iterate_internal_links (pad));
  }
  g_queue_clear_full (&peers, gst_object_unref);
  if (found_ours)
    g_clear_pointer (&name, g_free);
  return name;
}

/* Says why @element has to stage its frames, and what helps. @input is a frame that it took. */
static gchar *
explain_staging (GstElement *element, GstBuffer *input, gboolean offered_pool)
{
  const GstAllocator *allocator =
      gst_buffer_n_memory (input) > 0 ? gst_buffer_peek_memory (input, 0)->allocator : NULL;
  const gchar *type = allocator ? allocator->mem_type : "unknown";

  if (g_str_equal (G_OBJECT_TYPE_NAME (element), "GstGpuDownload"))
    return g_strdup ("downstream's own pool has memory that cannot be pinned; put identity "
                     "drop-allocation=true after it, to use the pinned pool");
  if (g_str_equal (type, "GPUMemory"))
    return NULL;

  return g_strdup_printf ("upstream %s, and its memory (%s) %s; have it write into the pool, or "
                          "reuse a few buffers of system memory",
      offered_pool ? "did not use the pinned pool that it was offered"
                   : "never asked for the pinned pool",
      type, input->pool ? "cannot be pinned" : "is new for every frame or cannot be pinned");
}

#define COLLECT_INTERVAL (20 * G_TIME_SPAN_MILLISECOND)
#define DEEPEST_PUSH 64

G_DECLARE_FINAL_TYPE (GstGpuTracer, gst_gpu_tracer, GST, GPU_TRACER, GstTracer)

struct _GstGpuTracer {
  GstTracer parent;
};

G_DEFINE_TYPE (GstGpuTracer, gst_gpu_tracer, GST_TYPE_TRACER)

/* The process has one listener for ranges, so one trace. Threads may use it at any time until they
 * end. */
static struct {
  GstGpuTracer *owner;
  GstGpuChrome *chrome; /* or NULL; constant */
  GThread *thread;

  GMutex collecting; /* taken before the next */
  GMutex lock;
  GCond quit;
  gboolean is_over;
  GHashTable *tallies;  /* by pipeline */
  GHashTable *accounts; /* by element, while it runs */
  GHashTable *offers;   /* the elements that upstream has asked for a pool */
  gint n_new;           /* atomic: how many of the accounts lack their neighbours */
} trace;

typedef struct {
  gint64 start;         /* 0 if the push is left out of the samples */
  guint weight;         /* 0 if it is only for the file */
  GstElement *receiver; /* a reference, or NULL */
} Push;

/* These are the nested pad pushes that the thread is in. */
static _Thread_local struct {
  Push stack[DEEPEST_PUSH];
  guint depth;
  gint64 counted_since; /* No push has been left out since this time; 0 if the last one was. */
} pushes;

static void
warn (const GError *error)
{
  g_printerr ("WARNING: gputrace: %s The pipeline runs without the trace file.\n", error->message);
}

static void
on_range (const GstGpuRange *range, gint64 end)
{
  const guint weight = gst_gpu_timeline_get_host_weight ();
  gchar name[128];

  if (weight > 0) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
    GstGpuAccount *account = g_hash_table_lookup (trace.accounts, range->task.owner);

    if (account)
      gst_gpu_account_add_range (account, range, end, weight);
  }
  if (trace.chrome && gst_gpu_timeline_is_timing ()) {
    gst_gpu_range_describe (range, name, sizeof name);
    gst_gpu_chrome_add_slice (trace.chrome, gst_gpu_range_is_wait (range->kind) ? "wait" : "host",
        name, range->start, end);
  }
}

static void
on_work (const GstGpuTimedWork *work, gpointer unused)
{
  if (trace.chrome)
    gst_gpu_chrome_add_work (trace.chrome, work);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  GstGpuAccount *account = g_hash_table_lookup (trace.accounts, work->task.owner);
  if (account)
    gst_gpu_account_add_work (account, work);
}

static void
settle (gpointer pipeline, gpointer tally, gpointer time)
{
  gst_gpu_tally_settle (tally, *(gint64 *) time);
}

static void
collect (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.collecting);
  g_autoptr (GError) error = NULL;
  gint64 settled = gst_gpu_timeline_collect (on_work, NULL);

  gst_gpu_timeline_follow_rate (gst_gpu_now ());
  g_mutex_lock (&trace.lock);
  g_hash_table_foreach (trace.tallies, settle, &settled);
  g_mutex_unlock (&trace.lock);
  if (trace.chrome && !gst_gpu_chrome_flush (trace.chrome, &error))
    warn (error);
}

static gpointer
keep_collecting (gpointer unused)
{
  for (gboolean is_over = FALSE; !is_over; collect ()) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);

    if (!trace.is_over)
      g_cond_wait_until (&trace.quit, &trace.lock, g_get_monotonic_time () + COLLECT_INTERVAL);
    is_over = trace.is_over;
  }
  return NULL;
}

/* The element that a push on @pad goes to, or NULL for a bin or a ghost pad's inside. */
static GstElement *
get_receiver (GstPad *pad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  GstElement *element = peer ? gst_pad_get_parent_element (peer) : NULL;

  if (GST_IS_BIN (element))
    gst_clear_object (&element);
  return element;
}

/* Records the neighbours of an element that is about to take its first frame. */
static void
record_neighbours (GstElement *element, GstBuffer *input)
{
  g_autofree gchar *source = find_far_end (element, GST_PAD_SINK);
  g_autofree gchar *sink = find_far_end (element, GST_PAD_SRC);
  const gboolean keeps_time =
      GST_IS_BASE_SINK (element) && gst_base_sink_get_sync (GST_BASE_SINK (element));
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  GstGpuAccount *account = g_hash_table_lookup (trace.accounts, element);

  if (!account || account->has_neighbours)
    return;
  account->has_neighbours = TRUE;
  g_atomic_int_add (&trace.n_new, -1);
  account->keeps_time = keeps_time;
  account->source = g_steal_pointer (&source);
  account->sink = g_steal_pointer (&sink);
  if (input)
    account->why_staged =
        explain_staging (element, input, g_hash_table_contains (trace.offers, element));
}

static gboolean
is_new (gconstpointer element)
{
  if (g_atomic_int_get (&trace.n_new) == 0)
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  const GstGpuAccount *account = g_hash_table_lookup (trace.accounts, element);

  return account && !account->has_neighbours;
}

static void
on_push (GObject *self, GstClockTime time, GstPad *pad, GstMiniObject *data)
{
  if (pushes.depth++ >= DEEPEST_PUSH)
    return;

  Push *push = &pushes.stack[pushes.depth - 1];
  *push = (Push){ .weight = gst_gpu_timeline_get_host_weight () };
  if (push->weight == 0)
    pushes.counted_since = 0;
  if (push->weight == 0 && !gst_gpu_timeline_is_timing () && g_atomic_int_get (&trace.n_new) == 0)
    return;

  push->receiver = get_receiver (pad);
  if (is_new (GST_OBJECT_PARENT (pad)))
    record_neighbours (GST_PAD_PARENT (pad), NULL);
  if (is_new (push->receiver))
    record_neighbours (push->receiver, GST_IS_BUFFER (data) ? GST_BUFFER (data) : NULL);
  push->start = gst_gpu_now ();
  if (push->weight > 0 && pushes.counted_since == 0)
    pushes.counted_since = push->start;
}

static void
on_pushed (GObject *self, GstClockTime time, GstPad *pad, GstFlowReturn flow)
{
  if (pushes.depth == 0 || --pushes.depth >= DEEPEST_PUSH || !pushes.stack[pushes.depth].start)
    return;

  const Push *push = &pushes.stack[pushes.depth];
  const gint64 start = push->start, end = gst_gpu_now ();
  g_autoptr (GstElement) receiver = push->receiver;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  GstGpuAccount *from = g_hash_table_lookup (trace.accounts, GST_OBJECT_PARENT (pad));
  GstGpuAccount *to = g_hash_table_lookup (trace.accounts, receiver);

  if (from && from->sink)
    from->downstream += push->weight * gst_gpu_tally_clip (from->tally, start, end);
  if (to && to->source && pushes.counted_since && to->idle_since >= pushes.counted_since)
    to->upstream += push->weight * gst_gpu_tally_clip (to->tally, to->idle_since, start);
  if (to && to->keeps_time)
    to->receiving += push->weight * gst_gpu_tally_clip (to->tally, start, end);
  if (to)
    to->idle_since = end;
  else if (receiver && trace.chrome && gst_gpu_timeline_is_timing ())
    gst_gpu_chrome_add_slice (trace.chrome, "element", GST_OBJECT_NAME (receiver), start, end);
}

static void
on_query (GObject *self, GstClockTime time, GstPad *pad, GstQuery *query, gboolean answered)
{
  if (GST_QUERY_TYPE (query) == GST_QUERY_ALLOCATION && answered) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);

    if (GST_PAD_IS_SINK (pad) && g_hash_table_contains (trace.accounts, GST_OBJECT_PARENT (pad)))
      g_hash_table_add (trace.offers, GST_OBJECT_PARENT (pad));
  }
}

static void
open_account (GstElement *element)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (element);
  g_autofree gchar *name = gst_element_get_name (element);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  GstGpuTally *tally = g_hash_table_lookup (trace.tallies, pipeline);

  if (!tally) {
    tally = gst_gpu_tally_new ();
    g_hash_table_insert (trace.tallies, pipeline, tally);
  }
  g_hash_table_insert (trace.accounts, element, gst_gpu_tally_add_account (tally, name));
  g_atomic_int_inc (&trace.n_new);
}

static void
close_account (GstElement *element)
{
  GstGpuExecutor *executor = gst_gpu_executor_of (element);

  collect ();

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  GstGpuAccount *account = g_hash_table_lookup (trace.accounts, element);
  if (account) {
    account->lacks_pinned_memory =
        gst_gpu_stats_get (executor->stats, GST_GPU_STAT_PINS_REFUSED) > 0;
    account->is_serial = g_atomic_int_get (&executor->max_in_flight) == 1;
    if (account->tally->most_weight > 1)
      account->n_frames = gst_gpu_stats_get (executor->stats, GST_GPU_STAT_FRAMES);
    g_atomic_int_add (&trace.n_new, -!account->has_neighbours);
    gst_gpu_account_close (account);
  }
  g_hash_table_remove (trace.accounts, element);
  g_hash_table_remove (trace.offers, element);
}

static gboolean
is_in_tally (gpointer element, gpointer account, gpointer tally)
{
  return ((GstGpuAccount *) account)->tally == tally;
}

static void
print_summary (GstElement *pipeline)
{
  g_autofree gchar *name = gst_element_get_name (pipeline);
  gpointer tally = NULL;

  g_mutex_lock (&trace.lock);
  if (g_hash_table_steal_extended (trace.tallies, pipeline, NULL, &tally))
    g_hash_table_foreach_remove (trace.accounts, is_in_tally, tally);
  g_mutex_unlock (&trace.lock);
  if (!tally)
    return;

  collect ();
  gst_gpu_tally_settle (tally, G_MAXINT64);
  g_autofree gchar *text = gst_gpu_summarise (tally, name);
  const guint64 n_lost = trace.chrome ? gst_gpu_chrome_take_lost (trace.chrome) : 0;

  if (n_lost > 0)
    g_printerr ("WARNING: gputrace: the file lacks %" G_GUINT64_FORMAT
                " events, because its disk was too slow.\n",
        n_lost);
  g_printerr ("%s", text);
  gst_gpu_tally_free (tally);
}

/* A pipeline's time counts from when the first of its GPU elements plays until the pipeline
 * pauses. */
static void
on_state_change (GObject *self, GstClockTime time, GstElement *element, GstStateChange change)
{
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && gst_gpu_executor_of (element))
    open_account (element);

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&trace.lock);
  const GstGpuAccount *account = g_hash_table_lookup (trace.accounts, element);
  GstGpuTally *tally = g_hash_table_lookup (trace.tallies, element);

  if (account && change == GST_STATE_CHANGE_PAUSED_TO_PLAYING)
    gst_gpu_tally_set_playing (account->tally, TRUE);
  if (tally && change == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    gst_gpu_tally_set_playing (tally, FALSE);
}

static void
on_state_changed (GObject *self, GstClockTime time, GstElement *element, GstStateChange change,
    GstStateChangeReturn result)
{
  /* An element that failed to start goes from READY to NULL without having been PAUSED. */
  if (change != GST_STATE_CHANGE_PAUSED_TO_READY && change != GST_STATE_CHANGE_READY_TO_NULL)
    return;

  if (gst_gpu_executor_of (element))
    close_account (element);
  print_summary (element);
}

/* Returns the trace file, if @params name one. */
static GstGpuChrome *
apply_params (const gchar *params)
{
  g_autofree gchar *text = g_strconcat ("gputrace,", params, NULL);
  g_autoptr (GstStructure) fields = gst_structure_from_string (text, NULL);
  const gchar *path = fields ? gst_structure_get_string (fields, "file") : NULL;
  g_autoptr (GError) error = NULL;
  GstGpuChrome *chrome = NULL;
  gboolean may_sample = TRUE;

  if (fields && gst_structure_get_boolean (fields, "sample", &may_sample) && !may_sample)
    gst_gpu_timeline_forbid_sampling ();
  if (path)
    chrome = gst_gpu_chrome_new (path, &error);
  else if (may_sample)
    gst_gpu_refuse (&error, "\"%s\" names no file. Write gputrace(file=trace.json).", params);
  if (error)
    warn (error);
  return chrome;
}

static void
gst_gpu_tracer_constructed (GObject *object)
{
  GstTracer *tracer = GST_TRACER (object);
  g_autofree gchar *params = NULL;
  g_autoptr (GError) error = NULL;

  G_OBJECT_CLASS (gst_gpu_tracer_parent_class)->constructed (object);
  if (!g_atomic_pointer_compare_and_exchange (&trace.owner, NULL, GST_GPU_TRACER (object)))
    return;

  g_object_get (object, "params", &params, NULL);
  trace.chrome = params && *params ? apply_params (params) : NULL;
  trace.tallies = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) gst_gpu_tally_free);
  trace.accounts = g_hash_table_new (NULL, NULL);
  trace.offers = g_hash_table_new (NULL, NULL);
  trace.thread = gst_gpu_thread_new ("gpu:trace", keep_collecting, NULL, &error);
  if (!trace.thread) {
    g_printerr ("WARNING: gputrace: %s The pipeline runs without the tracer.\n", error->message);
    return;
  }
  gst_gpu_range_set_listener (on_range);

  gst_tracing_register_hook (tracer, "pad-push-pre", G_CALLBACK (on_push));
  gst_tracing_register_hook (tracer, "pad-push-post", G_CALLBACK (on_pushed));
  gst_tracing_register_hook (tracer, "pad-push-list-pre", G_CALLBACK (on_push));
  gst_tracing_register_hook (tracer, "pad-push-list-post", G_CALLBACK (on_pushed));
  gst_tracing_register_hook (tracer, "pad-query-post", G_CALLBACK (on_query));
  gst_tracing_register_hook (tracer, "element-change-state-pre", G_CALLBACK (on_state_change));
  gst_tracing_register_hook (tracer, "element-change-state-post", G_CALLBACK (on_state_changed));
}

/* This runs at gst_deinit(). The trace's tables are not freed, because other threads may still be
 * in a range. */
static void
gst_gpu_tracer_finalize (GObject *object)
{
  if (trace.owner == GST_GPU_TRACER (object) && trace.thread) {
    gst_gpu_range_set_listener (NULL);
    g_mutex_lock (&trace.lock);
    trace.is_over = TRUE;
    g_cond_signal (&trace.quit);
    g_mutex_unlock (&trace.lock);
    g_thread_join (trace.thread);
  }

  G_OBJECT_CLASS (gst_gpu_tracer_parent_class)->finalize (object);
}

static void
gst_gpu_tracer_class_init (GstGpuTracerClass *klass)
{
  G_OBJECT_CLASS (klass)->constructed = gst_gpu_tracer_constructed;
  G_OBJECT_CLASS (klass)->finalize = gst_gpu_tracer_finalize;
}

static void
gst_gpu_tracer_init (GstGpuTracer *self)
{
}

gboolean
gst_gpu_tracer_register (GstPlugin *plugin)
{
  return gst_tracer_register (plugin, "gputrace", gst_gpu_tracer_get_type ());
}
