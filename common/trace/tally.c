/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trace/tally.h"

#include <math.h>

/* Where work of one kind starts or ends. */
typedef struct {
  gint64 time;
  GstGpuWork kind;
  gint step;
  guint weight;
} Edge;

static void
account_free (gpointer data)
{
  GstGpuAccount *account = data;

  g_hash_table_unref (account->kernels);
  g_free (account->why_staged);
  g_free (account->sink);
  g_free (account->source);
  g_free (account->name);
  g_free (account);
}

GstGpuTally *
gst_gpu_tally_new (void)
{
  GstGpuTally *tally = g_new0 (GstGpuTally, 1);

  tally->accounts = g_ptr_array_new_with_free_func (account_free);
  tally->edges = g_array_new (FALSE, FALSE, sizeof (Edge));
  return tally;
}

void
gst_gpu_tally_free (GstGpuTally *tally)
{
  g_ptr_array_unref (tally->accounts);
  g_array_unref (tally->edges);
  g_free (tally);
}

GstGpuAccount *
gst_gpu_tally_add_account (GstGpuTally *tally, const gchar *name)
{
  GstGpuAccount *account = g_new0 (GstGpuAccount, 1);

  account->tally = tally;
  account->name = g_strdup (name);
  account->kernels = g_hash_table_new (NULL, NULL);
  /* Elements start in order from the sink to the source, so adding each at the front gives the
   * order of the stream. */
  g_ptr_array_insert (tally->accounts, 0, account);
  return account;
}

gint64
gst_gpu_tally_get_length (const GstGpuTally *tally)
{
  return tally->earlier + tally->last - tally->first;
}

void
gst_gpu_tally_set_playing (GstGpuTally *tally, gboolean playing)
{
  if (playing == (tally->until == G_MAXINT64))
    return;

  tally->until = playing ? G_MAXINT64 : gst_gpu_now ();
  if (playing) {
    tally->from = gst_gpu_now ();
    tally->earlier = gst_gpu_tally_get_length (tally);
    tally->first = tally->last = 0;
  }
}

static gboolean
narrow (GstGpuTally *tally, gint64 *start, gint64 *end)
{
  *start = MAX (*start, tally->from);
  *end = MIN (*end, tally->until);
  if (*start >= *end)
    return FALSE;

  tally->first = tally->first ? MIN (tally->first, *start) : *start;
  tally->last = MAX (tally->last, *end);
  return TRUE;
}

gint64
gst_gpu_tally_clip (GstGpuTally *tally, gint64 start, gint64 end)
{
  return narrow (tally, &start, &end) ? end - start : 0;
}

static gint
compare_edges (gconstpointer a, gconstpointer b)
{
  const gint64 first = ((const Edge *) a)->time, second = ((const Edge *) b)->time;

  return (first > second) - (first < second);
}

void
gst_gpu_tally_settle (GstGpuTally *tally, gint64 time)
{
  const gint *running = tally->n_running;
  guint n_done = 0;

  g_array_sort (tally->edges, compare_edges);
  for (; n_done < tally->edges->len; n_done++) {
    const Edge *edge = &g_array_index (tally->edges, Edge, n_done);
    const gint64 length = MAX (edge->time - tally->swept, 0);
    const gint64 counted = length * tally->weight;
    guint n_kinds = 0;

    if (edge->time > time)
      break;
    for (int kind = 0; kind < GST_GPU_N_WORK; kind++) {
      n_kinds += running[kind] > 0;
      tally->busy[kind] += running[kind] > 0 ? counted : 0;
    }
    tally->overlapped += n_kinds > 1 ? counted : 0;
    tally->hidden += n_kinds > 1 && running[GST_GPU_WORK_COMPUTE] > 0 ? counted : 0;
    tally->n_running[edge->kind] += edge->step;
    tally->swept += length;
    tally->weight = edge->weight;
  }
  g_array_remove_range (tally->edges, 0, n_done);
}

void
gst_gpu_account_add_range (
    GstGpuAccount *account, const GstGpuRange *range, gint64 end, guint weight)
{
  const gint64 counted = gst_gpu_tally_clip (account->tally, range->start, end);

  account->spent[range->kind] += MAX (counted - range->nested, 0) * weight;
  if (range->kind == GST_GPU_RANGE_FRAME) {
    account->n_frames++;
    account->bytes += counted > 0 ? range->task.size * weight : 0;
  }
}

void
gst_gpu_account_close (GstGpuAccount *account)
{
  const gint64 latency = account->frame_end - account->frame_start;

  if (account->frame_start >= account->tally->from && account->tally->from && latency > 0) {
    account->latencies[MIN ((guint) (16 * log2 ((double) latency)), GST_GPU_N_LATENCIES - 1)] +=
        account->frame_weight;
    account->total_latency += latency * account->frame_weight;
  }
  account->frame_start = account->frame_end = 0;
}

void
gst_gpu_account_add_work (GstGpuAccount *account, const GstGpuTimedWork *work)
{
  GstGpuTally *tally = account->tally;
  gint64 start = work->start, end = work->end;

  /* Other threads may submit pieces of the same frame. */
  if (work->since && (!account->frame_start || work->task.frame != account->frame)) {
    gst_gpu_account_close (account);
    account->frame = work->task.frame;
    account->frame_start = work->since;
    account->frame_weight = work->weight;
  }
  if (account->frame_start)
    account->frame_end = work->end;

  if (!narrow (tally, &start, &end))
    return;

  const Edge edges[] = {
    { .time = start, .kind = work->kind, .step = 1, .weight = work->weight },
    { .time = end, .kind = work->kind, .step = -1, .weight = work->weight },
  };
  const gint64 counted = (end - start) * work->weight;

  g_array_append_vals (tally->edges, edges, G_N_ELEMENTS (edges));
  tally->most_weight = MAX (tally->most_weight, work->weight);
  tally->bytes[work->kind] += work->size * work->weight;
  account->busy += counted;
  if (work->kind == GST_GPU_WORK_COMPUTE) {
    const gsize before = GPOINTER_TO_SIZE (g_hash_table_lookup (account->kernels, work->name));

    g_hash_table_insert (
        account->kernels, (gpointer) work->name, GSIZE_TO_POINTER (before + counted));
  }
}

double
gst_gpu_account_get_latency (const GstGpuAccount *account, double share)
{
  guint64 total = 0, below = 0;

  for (guint i = 0; i < GST_GPU_N_LATENCIES; i++)
    total += account->latencies[i];
  for (guint i = 0; i < GST_GPU_N_LATENCIES && total > 0; i++) {
    below += account->latencies[i];
    if ((double) below >= share * (double) total)
      return exp2 ((i + 0.5) / 16);
  }
  return 0;
}
