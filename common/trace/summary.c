/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trace/summary.h"

/* No part of a pipeline can be busy for more than all of the time. The part that comes nearest to
 * that is taken for the bottleneck, unless it stays under this share. */
#define LEAST_BOTTLENECK 0.1

typedef enum {
  LINK_IN = GST_GPU_WORK_UPLOAD,
  KERNEL = GST_GPU_WORK_COMPUTE,
  LINK_OUT = GST_GPU_WORK_DOWNLOAD,
  SOURCE,
  SINK,
  CLOCK,
  STAGING,
  DISK,
  SUBMISSION,
  APPLICATION,
} Limit;

typedef struct {
  Limit limit;
  gint64 time;
  const GstGpuAccount *account;
} Suspect;

#define FOR_EACH_ACCOUNT(a, tally) \
  for (GstGpuAccount * *(a) = (GstGpuAccount **) (tally)->accounts->pdata; \
       (a) < (GstGpuAccount **) (tally)->accounts->pdata + (tally)->accounts->len; (a)++)

static void
consider (Suspect *worst, Limit limit, gint64 time, const GstGpuAccount *account)
{
  if (time > worst->time)
    *worst = (Suspect){ .limit = limit, .time = time, .account = account };
}

/* The part of a sink's time that none of its ranges covers is its wait for the clock. */
static gint64
get_clock_wait (const GstGpuAccount *account)
{
  gint64 time = account->receiving;

  for (int kind = 0; kind < GST_GPU_N_RANGES; kind++)
    time -= account->spent[kind];
  return time;
}

static Suspect
find_suspect (const GstGpuTally *tally)
{
  Suspect worst = { .time = -1 };
  gint64 submitting = 0, n_streams = 0;

  FOR_EACH_ACCOUNT (a, tally) {
    const gint64 *spent = (*a)->spent;

    if ((*a)->source)
      consider (&worst, SOURCE, (*a)->upstream, *a);
    if ((*a)->sink)
      consider (&worst, SINK, MAX ((*a)->downstream, spent[GST_GPU_WAIT_POOL]), *a);
    if ((*a)->keeps_time)
      consider (&worst, CLOCK, get_clock_wait (*a), *a);
    consider (&worst, STAGING, spent[GST_GPU_RANGE_STAGING], *a);
    consider (&worst, DISK, spent[GST_GPU_WAIT_DISK], *a);
    submitting += spent[GST_GPU_RANGE_FRAME] + spent[GST_GPU_RANGE_SUBMIT];
    n_streams += (*a)->source != NULL;
  }
  consider (&worst, SUBMISSION, submitting / MAX (n_streams, 1), NULL);
  for (int kind = 0; kind < GST_GPU_N_WORK; kind++)
    consider (&worst, (Limit) kind, tally->busy[kind], NULL);
  consider (&worst, APPLICATION,
      (gint64) (LEAST_BOTTLENECK * (double) gst_gpu_tally_get_length (tally)), NULL);
  return worst;
}

static void
blame_kernel (GString *text, const GstGpuTally *tally, double percent)
{
  const gchar *element = "", *kernel = "";
  gsize longest = 0;

  FOR_EACH_ACCOUNT (a, tally) {
    GHashTableIter iter;
    gpointer name, time;

    for (g_hash_table_iter_init (&iter, (*a)->kernels);
         g_hash_table_iter_next (&iter, &name, &time);) {
      if (GPOINTER_TO_SIZE (time) > longest) {
        longest = GPOINTER_TO_SIZE (time);
        element = (*a)->name;
        kernel = name;
      }
    }
  }
  g_string_append_printf (text,
      "a kernel is the limit, %s in %s (kernels ran for %.0f%% of the time, and this one "
      "for %.0f%%); give it fewer pixels, by cropping or scaling before it, or a cheaper setting",
      kernel, element, percent, 100 * (double) longest / (double) gst_gpu_tally_get_length (tally));
}

static void
blame_link (GString *text, const GstGpuTally *tally, GstGpuWork kind, double percent)
{
  g_string_append_printf (text,
      "the link %s is the limit (busy for %.0f%% of the time, at %.1f GB/s); %s",
      kind == GST_GPU_WORK_UPLOAD ? "in" : "out", percent,
      (double) tally->bytes[kind] / (double) MAX (tally->busy[kind], 1),
      kind == GST_GPU_WORK_UPLOAD
          ? "upload a more compact format such as NV12, or decode on the GPU"
          : "download a smaller picture or a more compact format, or keep the frames on the GPU");
}

static void
blame (GString *text, const GstGpuTally *tally, const Suspect *suspect)
{
  const double percent = 100 * (double) suspect->time / (double) gst_gpu_tally_get_length (tally);
  const GstGpuAccount *a = suspect->account;

  switch (suspect->limit) {
    case LINK_IN:
    case LINK_OUT:
      blame_link (text, tally, (GstGpuWork) suspect->limit, percent);
      break;
    case KERNEL:
      blame_kernel (text, tally, percent);
      break;
    case SOURCE:
      g_string_append_printf (text,
          "the source is the limit (%s waited for %.0f%% of the time for frames from %s); "
          "unless that is live, speed up what comes before %s, or split it with queues",
          a->name, percent, a->source, a->name);
      break;
    case SINK:
      g_string_append_printf (text,
          "the sink is the limit (%s waited for %.0f%% of the time to pass frames to %s); "
          "set sync=false if that need not keep time, or else speed up what comes after %s",
          a->name, percent, a->sink, a->name);
      break;
    case CLOCK:
      g_string_append_printf (text,
          "the sink is the limit (%s waited for the clock for %.0f%% of the time); set sync=false "
          "if it need not keep time",
          a->name, percent);
      break;
    case STAGING:
      g_string_append_printf (text,
          "staging is the limit (the CPU copied frames in %s for %.0f%% of the time), because %s",
          a->name, percent,
          a->why_staged ? a->why_staged : "they come from another device; keep them on one");
      break;
    case DISK:
      g_string_append_printf (text,
          "the disk is the limit (%s waited for it for %.0f%% of the time); use a faster one, or "
          "smaller frames",
          a->name, percent);
      break;
    case SUBMISSION:
      g_string_append_printf (text,
          "queuing the work is the limit (it took %.0f%% of the streaming thread's time); "
          "use fewer and larger frames, or put a queue between the elements",
          percent);
      break;
    case APPLICATION:
      g_string_append_printf (text,
          "the limit is outside this pipeline (no part of it was busy for %.0f%% of the time); "
          "look at what the application does between frames",
          percent);
      break;
  }
}

gchar *
gst_gpu_judge (const GstGpuTally *tally)
{
  const Suspect suspect = find_suspect (tally);
  const gboolean is_transfer =
      suspect.limit == LINK_IN || suspect.limit == LINK_OUT || suspect.limit == STAGING;
  GString *text = g_string_new (NULL);

  FOR_EACH_ACCOUNT (a, tally) {
    if (is_transfer && (*a)->lacks_pinned_memory) {
      g_string_printf (text,
          "the pinned budget ran out, so %s moved frames through ordinary memory; raise "
          "GST_GPU_PINNED_LIMIT, or hold fewer frames.",
          (*a)->name);
      return g_string_free (text, FALSE);
    }
  }

  blame (text, tally, &suspect);
  FOR_EACH_ACCOUNT (a, tally) {
    if (suspect.limit <= LINK_OUT && (*a)->is_serial) {
      g_string_append_printf (
          text, "; but first remove max-in-flight=1 from %s, which turns overlap off", (*a)->name);
      break;
    }
  }
  return g_string_free (g_string_append_c (text, '.'), FALSE);
}

/* Shorter waits are left out. */
#define LEAST_SHARE 0.005

static void
append_wait (GString *text, gsize start, const gchar *subject, double share)
{
  if (share >= LEAST_SHARE)
    g_string_append_printf (
        text, "%s %.0f%% for %s", text->len > start ? "," : "", 100 * share, subject);
}

static void
append_account (GString *text, const GstGpuAccount *account, int width, double length)
{
  static const double percentiles[] = { 0.5, 0.9, 0.99 };

  g_string_append_printf (text, "  %-*s %7" G_GUINT64_FORMAT " %6.2f %4.0f%% %6.0f%% %5.1f", width,
      account->name, account->n_frames, (double) account->bytes / length,
      100 * (double) account->busy / length,
      100 * (double) account->spent[GST_GPU_RANGE_STAGING] / length,
      (double) account->total_latency / length);
  for (gsize i = 0; i < G_N_ELEMENTS (percentiles); i++) {
    const double latency = gst_gpu_account_get_latency (account, percentiles[i]);

    if (latency > 0)
      g_string_append_printf (text, " %7.2f", latency / 1e6);
    else
      g_string_append_printf (text, " %7s", "-");
  }

  const gsize start = g_string_append_c (text, ' ')->len;
  append_wait (text, start, "upstream", (double) account->upstream / length);
  for (GstGpuRangeKind kind = GST_GPU_WAIT_DEVICE; kind < GST_GPU_N_RANGES; kind++)
    append_wait (
        text, start, gst_gpu_range_get_subject (kind), (double) account->spent[kind] / length);
  append_wait (text, start, "downstream", (double) account->downstream / length);
  g_string_append (text, text->len > start ? "\n" : " -\n");
}

gchar *
gst_gpu_summarise (const GstGpuTally *tally, const gchar *pipeline)
{
  const double length = (double) gst_gpu_tally_get_length (tally);
  const gint64 *busy = tally->busy;
  int width = (int) strlen ("element");

  if (length == 0)
    return g_strdup_printf ("gputrace: no frame moved while %s was playing.\n", pipeline);

  for (guint i = 0; i < tally->accounts->len; i++)
    width = MAX (width, (int) strlen (((GstGpuAccount *) tally->accounts->pdata[i])->name));

  GString *text = g_string_new (NULL);
  g_string_append_printf (text, "gputrace: %s played for %.3f s\n", pipeline, length / 1e9);
  g_string_append_printf (text,
      "  %-*s  frames   GB/s  busy staging depth  p50 ms  p90 ms  p99 ms  waited\n", width,
      "element");
  for (guint i = 0; i < tally->accounts->len; i++)
    append_account (text, tally->accounts->pdata[i], width, length);

  if (tally->most_weight > 1)
    g_string_append_printf (text,
        "  Frames came so fast that only one in %u was timed on the device. All but the frames are "
        "estimates.\n",
        tally->most_weight);

  g_autofree gchar *verdict = gst_gpu_judge (tally);
  g_string_append_printf (text,
      "  Uploads ran for %.0f%% of the time, kernels for %.0f%% and downloads for %.0f%%.\n"
      "  They overlapped for %.0f%% of the time; %.0f%% of the kernels' time was beside a copy.\n"
      "Verdict: %s\n",
      100 * (double) busy[GST_GPU_WORK_UPLOAD] / length,
      100 * (double) busy[GST_GPU_WORK_COMPUTE] / length,
      100 * (double) busy[GST_GPU_WORK_DOWNLOAD] / length,
      100 * (double) tally->overlapped / length,
      100 * (double) tally->hidden / (double) MAX (busy[GST_GPU_WORK_COMPUTE], 1), verdict);
  return g_string_free (text, FALSE);
}
