/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures what a new process pays for a pipeline: the time from its start to the first frame, and
 * the memory that it holds once it runs steadily. Each try is a process of first-frame.c.
 *
 * The child's GPU memory is the fall in the GPU's free memory, so it includes the CUDA context, and
 * no other program may use the GPU meanwhile. This process keeps the driver loaded, as the
 * persistence daemon does on a server. */
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/jobs/run.h"

#define N_TRIES 5
#define MIB 1048576.0

enum {
  FIRST_FRAME,
  GPU_MEMORY,
  HOST_MEMORY,
  N_FIGURES
};

static gboolean
try_once (const gchar *elements, double figures[N_FIGURES])
{
  g_autofree gchar *self = g_file_read_link ("/proc/self/exe", NULL);
  g_autofree gchar *folder = g_path_get_dirname (self ? self : ".");
  g_autofree gchar *program = g_build_filename (folder, "first-frame", NULL);
  g_autofree gchar *line =
      g_strdup_printf ("videotestsrc ! video/x-raw,format=NV12,width=1920,height=1080 ! %s ! "
                       "video/x-raw,format=BGRx ! fakesink name=sink signal-handoffs=true",
          elements);
  g_autoptr (GError) error = NULL;
  gchar report[64], *rest;
  int to_child, from_child;
  GPid child;

  /* With descriptors left open, GLib starts the child without forking this large process. */
  const double idle_memory = stopwatch_get_used_memory ();
  const gint64 start = g_get_monotonic_time ();
  if (!g_spawn_async_with_pipes (NULL, (gchar *[]){ program, line, NULL }, NULL,
          G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CLOEXEC_PIPES, NULL,
          NULL, &child, &to_child, &from_child, NULL, &error)) {
    g_printerr ("%s\n", error->message);
    return FALSE;
  }

  FILE *output = fdopen (from_child, "r");
  const gboolean has_reported = fgets (report, sizeof report, output) && g_ascii_isdigit (*report);
  if (has_reported) {
    figures[FIRST_FRAME] = (g_ascii_strtod (report, &rest) - (double) start) / 1000;
    figures[HOST_MEMORY] = g_ascii_strtod (rest, NULL) / MIB;
    figures[GPU_MEMORY] = (stopwatch_get_used_memory () - idle_memory) / MIB;
  }
  close (to_child);
  waitpid (child, NULL, 0);
  fclose (output);
  return has_reported;
}

static gboolean
run_contender (const Bench *bench, const gchar *name, const gchar *elements)
{
  const int n_tries = bench->gpu >= 0 ? N_TRIES : 1;
  double figures[N_FIGURES], tries[N_FIGURES][N_TRIES];

  /* The first try is not counted. It fills the caches of files and of compiled kernels. */
  gboolean ok = bench->gpu < 0 || try_once (elements, figures);
  for (int i = 0; i < n_tries && ok; i++) {
    ok = try_once (elements, figures);
    for (int k = 0; k < N_FIGURES && ok; k++)
      tries[k][i] = figures[k];
  }

  printf ("%s", name);
  for (int k = 0; k < N_FIGURES; k++)
    print_cell (ok ? median (tries[k], n_tries) : NAN, 0);
  printf ("\n");
  fflush (stdout);
  return ok;
}

void
run_startup (Bench *bench)
{
  printf ("contender\tfirst-frame-ms\tgpu-MiB\thost-rss-MiB\n");
  bench->failed |= !run_contender (bench, "gst-gpu", "gpuupload ! gpuprocess ! gpudownload");
  if (bench_has_nvcodec (bench))
    run_contender (bench, "nvcodec", "cudaupload ! cudaconvertscale ! cudadownload");
}
