/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trace/summary.h"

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
