/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A 4K frame to another process, beside nvcodec's elements. See docs/performance.md.
 *
 *   processes [WIDTH HEIGHT]
 */
#include <glib/gstdio.h>
#include <gst/gst.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WARM_UP 30 /* frames */
#define SECONDS 2

typedef struct {
  const gchar *name;
  const gchar *upload, *kernel, *sink, *source; /* The last two end where the socket's path goes. */
} Contender;

static const Contender contenders[] = {
  { "gst-gpu", "gpuupload", "gpuprocess video-direction=horiz",
      "gpuipcsink socket-path=", "gpuipcsrc socket-path=" },
  { "nvcodec, legacy", "cudaupload", "cudaconvertscale video-direction=horiz",
      "cudaipcsink ipc-mode=legacy address=", "cudaipcsrc io-mode=import address=" },
  { "nvcodec, mmap", "cudaupload", "cudaconvertscale video-direction=horiz",
      "cudaipcsink ipc-mode=mmap address=", "cudaipcsrc io-mode=import address=" },
};

/* In memory that all three processes share. Times are in microseconds. */
static struct {
  _Atomic gint64 last_sent, n_received, latencies;
} * tally;

static GstPadProbeReturn
note_sending (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  tally->last_sent = g_get_monotonic_time ();
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn
note_arrival (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  tally->latencies += g_get_monotonic_time () - tally->last_sent;
  tally->n_received++;
  return GST_PAD_PROBE_OK;
}

/* Plays @line in a child until that is killed, with @probe before the element called "probed". */
static pid_t
start (const gchar *line, GstPadProbeCallback probe)
{
  const pid_t child = fork ();
  GError *error = NULL;

  if (child != 0)
    return child;

  gst_init (NULL, NULL);
  GstElement *pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline) {
    const GstElement *probed = gst_bin_get_by_name (GST_BIN (pipeline), "probed");

    gst_pad_add_probe (probed->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, probe, NULL, NULL);
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    gst_message_parse_error (
        gst_bus_timed_pop_filtered (pipeline->bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR), &error,
        NULL);
  }
  g_printerr ("%s\n", error->message);
  _exit (1);
}

static double
read_cpu_time (pid_t process)
{
  struct timespec time = { 0 };
  clockid_t clock;

  if (clock_getcpuclockid (process, &clock) == 0)
    clock_gettime (clock, &time);
  return 1e6 * (double) time.tv_sec + 1e-3 * (double) time.tv_nsec;
}

static gboolean
is_running (pid_t child)
{
  siginfo_t info = { .si_signo = 0 };

  return waitid (P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

/* Latency means something only if the stream @is_paced, so that one frame is on its way at a time.
 */
static gboolean
measure (const Contender *contender, const gchar *caps, const gchar *path, gboolean is_paced)
{
  g_autofree gchar *writes = g_strdup_printf ("videotestsrc num-buffers=1 ! %s ! %s ! imagefreeze "
                                              "is-live=%d ! video/x-raw(ANY),framerate=60/1"
                                              " ! %s name=probed ! %s%s sync=false",
      caps, contender->upload, is_paced, contender->kernel, contender->sink, path);
  g_autofree gchar *reads = g_strdup_printf (
      "%s%s ! video/x-raw(ANY) ! fakesink name=probed sync=false", contender->source, path);

  tally->n_received = 0;
  const pid_t writer = start (writes, note_sending);
  while (is_running (writer) && !g_file_test (path, G_FILE_TEST_EXISTS))
    g_usleep (1000);
  const pid_t reader = start (reads, note_arrival);
  for (int i = 0; i < 10000 && is_running (writer) && is_running (reader); i++) {
    if (tally->n_received >= WARM_UP)
      break;
    g_usleep (1000);
  }

  const gint64 first = tally->n_received, latencies = tally->latencies;
  const double cpu_time = read_cpu_time (writer) + read_cpu_time (reader);
  g_usleep (first >= WARM_UP ? SECONDS * G_USEC_PER_SEC : 0);
  const double count = (double) (tally->n_received - first);
  const gboolean has_run = count > 0 && is_running (writer) && is_running (reader);

  if (!has_run)
    printf ("# not run: %s\n", contender->name);
  else
    printf ("%s\t%s\t%.0f\t%.0f\t%.0f\n", contender->name, is_paced ? "paced" : "flat out",
        count / SECONDS, (read_cpu_time (writer) + read_cpu_time (reader) - cpu_time) / count,
        is_paced ? (double) (tally->latencies - latencies) / count : NAN);
  fflush (stdout);

  kill (reader, SIGKILL);
  kill (writer, SIGKILL);
  while (wait (NULL) > 0)
    continue;
  g_unlink (path);
  return has_run;
}

int
main (int argc, char **argv)
{
  g_autofree gchar *folder = g_dir_make_tmp ("gst-gpu-XXXXXX", NULL);
  g_autofree gchar *path = g_build_filename (folder, "socket", NULL);
  g_autofree gchar *caps = g_strdup_printf ("video/x-raw,format=NV12,width=%s,height=%s",
      argc == 3 ? argv[1] : "3840", argc == 3 ? argv[2] : "2160");
  gboolean has_ours = TRUE;

  tally = mmap (NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  printf ("contender\tstream\tframes/s\tcpu-us\tlatency-us\n");
  fflush (stdout);
  for (gsize i = 0; i < 2 * G_N_ELEMENTS (contenders); i++)
    has_ours &= measure (&contenders[i / 2], caps, path, i % 2 == 0) || i >= 2;
  g_rmdir (folder);
  return !has_ours;
}
