/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The benchmark of frames that are on the GPU already. It goes only through the elements, and
 * prints tab-separated tables; see docs/performance.md. jobs/feed.h describes the method. The run
 * fails if one of our pipelines does, or gives a wrong frame. */
#include <gst/gpu/gpu.h>
#include <math.h>
#include <stdio.h>

#include "bench/jobs/run.h"

#define N_GEOMETRIES 100

#define JOB_HELP \
  "A job is \"INPUT ! PROPERTIES ! OUTPUT\" or \"INPUT ! OUTPUT\". Each end is caps, or\n" \
  "FORMAT[@WIDTHxHEIGHT][,FIELD=VALUE...]. The input is 4K unless it says otherwise, and its\n" \
  "fields pad and gap add bytes to each row and between planes. The output \"tensor\" selects\n" \
  "gputensor, and \"deinterlaced\" gpudeinterlace. Among the properties, @cube is a 33-point\n" \
  "table and @edges the example kernel.\n\n" \
  "  --job='NV12@1920x1080,pad=3 ! crop-left=1 lut-location=@cube ! BGRx@1280x720'\n\n" \
  "Patterns select rows by name, pairs as IN-OUT, and the rows that --geometries varies."

/* The parts that the command line asks for. */
static struct {
  gboolean table, pairs, stages, scenes, startup;
  int n_geometries;
  gchar **jobs;
} parts;

static gboolean
parse_geometries (const gchar *option, const gchar *value, gpointer unused, GError **error)
{
  guint64 count = N_GEOMETRIES;

  if (value && !g_ascii_string_to_unsigned (value, 10, 1, G_MAXINT, &count, NULL)) {
    g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
        "\"%s\" is not a number of jobs. Before a pattern, write --geometries=N.", value);
    return FALSE;
  }
  parts.n_geometries = (int) count;
  parts.stages = TRUE;
  return TRUE;
}

static gboolean
parse_options (Bench *bench, int argc, char **argv, GError **error)
{
  const GOptionEntry entries[] = {
    { "table", 0, 0, G_OPTION_ARG_NONE, &parts.table,
        "Time the named rows, which is the default if no other part is asked for" },
    { "job", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &parts.jobs, "Time this job; may be repeated",
        "JOB" },
    { "pairs", 0, 0, G_OPTION_ARG_NONE, &parts.pairs, "Time every pair of formats" },
    { "geometries", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, parse_geometries,
        "Time random variations of the rows, and then --stages", G_STRINGIFY (N_GEOMETRIES) },
    { "stages", 0, 0, G_OPTION_ARG_NONE, &parts.stages, "Time two stages together and alone" },
    { "scenes", 0, 0, G_OPTION_ARG_NONE, &parts.scenes, "Time the compositor and the overlay" },
    { "startup", 0, 0, G_OPTION_ARG_NONE, &parts.startup,
        "Measure a new process's first frame and its memory" },
    { "all", 0, 0, G_OPTION_ARG_NONE, &bench->prints_all,
        "Print every row of a sweep, not only the worst" },
    { "every", 0, 0, G_OPTION_ARG_INT, &bench->every, "Take only every Nth pair", "N" },
    { "seed", 0, 0, G_OPTION_ARG_INT, &bench->seed, "Seed of the random variations", "1" },
    { "frames", 0, 0, G_OPTION_ARG_INT, &bench->n_frames,
        "Frames to take the median of; 5 for a pair", "40" },
    { "warm", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench->is_cold,
        "Use one input again and again, so that it can stay in the GPU's cache" },
    { "no-timing", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench->is_timed,
        "For a profiler: no CUPTI, peers or warm-up, and one frame unless --frames says more" },
    { "no-peer", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench->with_peers,
        "Leave out nvcodec and NPP" },
    { "no-check", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench->with_check,
        "Do not compare frames with the reference" },
    { "shrink", 0, 0, G_OPTION_ARG_INT, &bench->shrink,
        "Divide the sides of every frame by N, for a quick test", "N" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &bench->patterns, NULL, "[PATTERN...]" },
    { NULL },
  };
  g_autoptr (GOptionContext) options = g_option_context_new (NULL);

  g_option_context_add_main_entries (options, entries, NULL);
  g_option_context_set_description (options, JOB_HELP);
  if (!g_option_context_parse (options, &argc, &argv, error))
    return FALSE;
  if (bench->n_frames < 0 || bench->every < 1 || bench->shrink < 1) {
    g_set_error_literal (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
        "--frames, --every and --shrink must be positive.");
    return FALSE;
  }
  bench->with_peers &= bench->is_timed;
  parts.table |= !parts.jobs && !parts.pairs && !parts.stages && !parts.scenes && !parts.startup;
  return TRUE;
}

/* The context keeps the device open from one pipeline to the next. */
static GstGpuContext *
open_device (Bench *bench, GError **error)
{
  const gchar *wanted = g_getenv ("GST_GPU_DEVICE");
  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("gpuprocess");
  g_autofree gchar *version = gst_version_string ();
  g_autofree gchar *model = NULL;

  if (!factory) {
    g_set_error_literal (error, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN,
        "GStreamer cannot find gpuprocess. Set GST_PLUGIN_PATH to the plugin's folder.");
    return NULL;
  }

  /* The elements and the child processes read this too. None may fall back to the CPU unasked. */
  if (!wanted || !*wanted || g_str_equal (wanted, "auto"))
    g_setenv ("GST_GPU_DEVICE", "cuda", TRUE);
  GstGpuContext *context = gst_gpu_context_new (NULL, error);
  if (!context)
    return NULL;

  const gchar *name = gst_gpu_context_get_device_name (context);
  bench->gpu = g_str_has_prefix (name, "cuda:") ? (int) g_ascii_strtoll (name + 5, NULL, 10) : -1;
  if (bench->gpu >= 0)
    stopwatch_use_gpu (bench->gpu);
  g_object_get (context, "model", &model, NULL);
  printf ("# %s (%s), %s\n", model, name, version);
  return context;
}

static void
start_timing (Bench *bench)
{
  if (bench->gpu >= 0 && stopwatch_start_cupti ())
    printf (
        "# Times are CUPTI's, of frames that %s the cache\n", bench->is_cold ? "miss" : "reuse");
  else
    printf ("# Times are the host's and include its work, because CUPTI is not recording\n");

  bench->copy_rate = stopwatch_measure_copy_rate ();
  if (isfinite (bench->copy_rate))
    printf ("# A copy on the device reads and writes %.0f GB/s\n", bench->copy_rate / 1000);
  if (bench->with_peers && !bench_has_nvcodec (bench))
    printf ("# nvcodec is left out: it needs cuda:0 and a GStreamer with cudaconvertscale\n");
#ifndef HAVE_NPP
  if (bench->with_peers)
    printf ("# NPP is left out: it needs its headers and libraries at build time\n");
#endif
}

int
main (int argc, char **argv)
{
  Bench bench = {
    .shrink = 1,
    .every = 1,
    .seed = 1,
    .is_timed = TRUE,
    .is_cold = TRUE,
    .with_peers = TRUE,
    .with_check = TRUE,
    .copy_rate = NAN,
  };
  g_autoptr (GError) error = NULL;

  setvbuf (stdout, NULL, _IOLBF, 0);
  gst_init (NULL, NULL);
  GstGpuContext *context =
      parse_options (&bench, argc, argv, &error) ? open_device (&bench, &error) : NULL;
  if (!context) {
    g_printerr ("%s\n", error->message);
    return 2;
  }

  /* This comes first, while no frames are left that this process could free meanwhile. */
  if (parts.startup)
    run_startup (&bench);
  if (bench.is_timed && (parts.table || parts.jobs || parts.pairs || parts.stages || parts.scenes))
    start_timing (&bench);
  if (parts.table)
    run_table (&bench);
  if (parts.jobs)
    run_jobs (&bench, parts.jobs);
  if (parts.pairs)
    run_pairs (&bench);
  if (parts.n_geometries > 0)
    run_geometries (&bench, parts.n_geometries);
  if (parts.stages)
    run_stage_pairs (&bench);
  if (parts.scenes)
    run_scenes (&bench);

  gst_object_unref (context);
  g_strfreev (parts.jobs);
  g_strfreev (bench.patterns);
  return bench.failed;
}
