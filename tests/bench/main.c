/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The benchmark. It prints one measurement a line, in tab-separated columns; see
 * docs/performance.md. Fails if one of our pipelines does not run, or gives a wrong frame. */
#include "config.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bench/bound.h"
#include "bench/combined.h"
#include "bench/pipeline.h"
#include "device/range.h"
#include "memory/block.h"
#include "memory/context.h"

#define UHD 3840, 2160
#define FULL_HD 1920, 1080
#define RGB_4K GST_VIDEO_FORMAT_RGB, UHD, GST_VIDEO_FORMAT_BGR
#define DISPLAY(...) GST_VIDEO_FORMAT_NV12, __VA_ARGS__, GST_VIDEO_FORMAT_BGRx, __VA_ARGS__

static const Workload end_to_end[] = {
  { "rgb4k", RGB_4K, UHD, MEMORY_POOL, 1 },
  { "display4k", DISPLAY (UHD), MEMORY_POOL, 1 },
  { "display4k-own", DISPLAY (UHD), MEMORY_OWN, 1 },
  { "display4k-fresh", DISPLAY (UHD), MEMORY_FRESH, 1 },
  { "proxy", GST_VIDEO_FORMAT_NV12, UHD, GST_VIDEO_FORMAT_NV12, 1280, 720, MEMORY_POOL, 1 },
  { "webcam", GST_VIDEO_FORMAT_YUY2, FULL_HD, GST_VIDEO_FORMAT_BGRx, FULL_HD, MEMORY_OWN, 1 },
  { "wall", DISPLAY (FULL_HD), MEMORY_POOL, 16 },
  { "small", DISPLAY (640, 480), MEMORY_POOL, 1 },
  { "display4k-live", DISPLAY (UHD), MEMORY_POOL, 1, .rate = 60 },
};

static const Workload combined = { "combined", GST_VIDEO_FORMAT_NV12, UHD, GST_VIDEO_FORMAT_NV12,
  FULL_HD, MEMORY_POOL, 1, .combined = TRUE };
static const Workload custom = { "display4k-kernel", DISPLAY (UHD), MEMORY_POOL, 1,
  .brightness = 0.1 };
static const Workload ladder = { "ladder", RGB_4K, UHD, MEMORY_POOL, 1 };
static const Workload small_ladder = { "small-ladder", DISPLAY (640, 480), MEMORY_POOL, 1 };
static const Workload crop = { "crop", RGB_4K, 256, 256, MEMORY_POOL, 1, .cropped = TRUE };

static const Workload streams[] = {
  { "streams-1", RGB_4K, UHD, MEMORY_POOL, 1 },
  { "streams-4", RGB_4K, UHD, MEMORY_POOL, 4 },
  { "streams-16", RGB_4K, UHD, MEMORY_POOL, 16 },
  { "streams-64", RGB_4K, UHD, MEMORY_POOL, 64 },
};

static const Loop bound = { "bound", .depth = 4 };

static const Loop ladder_loops[] = {
  { "pageable", .depth = 1, .pageable = TRUE },
  { "pinned", .depth = 1 },
  { "overlapped", .depth = 4 },
  { "overlapped-100-copies", .depth = 4, .n_copies = 100 },
  { "zero-copy", .depth = 4, .zero_copy = TRUE },
};

static const Loop small_loops[] = {
  { "4-in-flight", .depth = 4 },
  { "16-in-flight", .depth = 16 },
  { "graphs", .depth = 16, .graph = TRUE },
  { "merged-pairs", .depth = 8, .n_merged = 2 },
};

static const Arrangement plain = { "gst-gpu", "gpuupload ! gpuprocess ! gpudownload",
  .is_ours = TRUE };
static const Arrangement serial = { "gst-gpu-serial",
  "gpuupload ! gpuprocess ! gpudownload max-in-flight=1", .is_ours = TRUE };
static const Arrangement shallow = { "gst-gpu-4-in-flight",
  "gpuupload max-in-flight=4 ! gpuprocess ! gpudownload max-in-flight=4", .is_ours = TRUE };
static const Arrangement mapped = { "gst-gpu-mapped",
  "gpuupload transfer-mode=mapped ! gpuprocess ! gpudownload transfer-mode=mapped",
  .is_ours = TRUE };

static const Arrangement with_kernel = { "gst-gpu",
  "gpuupload ! gpuprocess kernel-source=\"__device__ float4 process (const GpuFrame &frame, int x, "
  "int y) "
  "{ return frame.read (x, y) + 0.1f * 255 / 219; }\" ! gpudownload",
  .is_ours = TRUE };

#define NVCODEC "cudaupload ! cudaconvertscale ! cudadownload"
#define QUEUE " ! queue max-size-buffers=4 max-size-bytes=0 max-size-time=0"
#define NVCODEC_QUEUES "cudaupload" QUEUE " ! cudaconvertscale" QUEUE " ! cudadownload" QUEUE

static const Arrangement peers[] = {
  { "nvcodec", NVCODEC },
  { "nvcodec-meta", NVCODEC, .video_meta = TRUE },
  { "nvcodec-queues", NVCODEC_QUEUES },
  { "nvcodec-queues-meta", NVCODEC_QUEUES, .video_meta = TRUE },
};

typedef struct {
  Timing timing;
  gchar **rows;
  gboolean with_peer, with_bound;
  int only_peer; /* in a child process, the arrangement to run; else -1 */
  GstGpuContext *context;
  int gpu; /* -1 on the cpu device */
  gboolean failed;
} Bench;

static gboolean
wants (const Bench *bench, const Workload *workload)
{
  for (gchar **row = bench->rows; row && *row; row++) {
    if (g_pattern_match_simple (*row, workload->name))
      return TRUE;
  }
  return !bench->rows;
}

static void
print (const Workload *workload, const char *contender, const Result *r, gboolean is_ours)
{
  printf ("%s\t%s", workload->name, contender);
  if (r->ran)
    printf ("\t%.0f\t%.3f\t%.2f", r->rate, r->cpu, r->fairness);
  else
    printf ("\t-\t-\t-");
  if (r->ran && workload->rate)
    printf ("\t%.3f\t%.3f", r->latency, r->latency_p99);
  else
    printf ("\t-\t-");
  if (is_ours)
    printf ("\t%d/%d/%d\t%d\t%s\n", (int) r->allocations[0], (int) r->allocations[1],
        (int) r->allocations[2], (int) r->late_allocations, r->right ? "right" : "WRONG");
  else
    printf ("\t-\t-\t-\n");
  fflush (stdout);
}

/* A live source needs longer, to give enough frames for a 99th percentile. So do very many streams,
 * for each to get more frames than it has in flight. */
static Timing
get_timing (const Bench *bench, const Workload *workload)
{
  return (Timing){ bench->timing.seconds * (workload->rate || workload->n_streams > 16 ? 3 : 1),
    bench->timing.n_windows };
}

static void
run_bound (const Bench *bench, const Workload *workload, const Loop *loop)
{
#ifdef HAVE_CUDA
  if (bench->gpu >= 0 && bench->with_bound) {
    const Timing timing = get_timing (bench, workload);
    const Result result = bound_run (workload, loop, bench->gpu, &timing);

    print (workload, loop->name, &result, FALSE);
  }
#endif
}

static void
run_pipeline (Bench *bench, const Workload *workload, Footage *footage, const Arrangement *how)
{
  const Timing timing = get_timing (bench, workload);
  const Result result = pipeline_run (workload, footage, how, &timing);

  print (workload, how->name, &result, how->is_ours);
  bench->failed |= how->is_ours && !result.right;

  /* So that the next run's counters show every block that it uses. */
  if (how->is_ours)
    gst_gpu_context_trim (bench->context);
}

/* nvcodec can hang with many streams, so it runs them in a process that ends itself if it does. */
static void
run_peer_in_child (const Bench *bench, const Workload *workload, gsize peer)
{
  g_autofree gchar *line =
      g_strdup_printf ("/proc/self/exe --only-peer=%d --seconds=%f --windows=%d %s", (int) peer,
          bench->timing.seconds, bench->timing.n_windows, workload->name);
  g_autofree gchar *output = NULL;

  if (g_spawn_command_line_sync (line, &output, NULL, NULL, NULL) && *output)
    fputs (output, stdout);
  else
    print (workload, peers[peer].name, &(Result){ FALSE }, FALSE);
}

static void
run_end_to_end (Bench *bench, const Workload *workload)
{
  g_autoptr (Footage) footage = footage_new (workload);

  if (bench->only_peer >= 0) {
    Arrangement peer = peers[bench->only_peer % G_N_ELEMENTS (peers)];

    peer.abandon = TRUE;
    alarm (15 + (unsigned) (bench->timing.seconds * bench->timing.n_windows));
    run_pipeline (bench, workload, footage, &peer);
    _exit (0);
  }

  run_bound (bench, workload, &bound);
  run_pipeline (bench, workload, footage, &plain);
  for (gsize i = 0; i < G_N_ELEMENTS (peers) && bench->with_peer; i++) {
    if (workload->n_streams > 1)
      run_peer_in_child (bench, workload, i);
    else
      run_pipeline (bench, workload, footage, &peers[i]);
  }
}

static void
run_ours (Bench *bench, const Workload *workload, const Arrangement *const *arrangements)
{
  g_autoptr (Footage) footage = footage_new (workload);

  for (; *arrangements; arrangements++)
    run_pipeline (bench, workload, footage, *arrangements);
}

static void
run_combined (Bench *bench)
{
  g_autoptr (TempFile) table = NULL;
  g_autofree gchar *properties = combined_get_properties (&table);
  g_autofree gchar *line = g_strdup_printf ("gpuupload ! gpuprocess %s ! gpudownload", properties);

  run_bound (bench, &combined, &bound);
  run_ours (bench, &combined,
      (const Arrangement *[]){ &(Arrangement){ "gst-gpu", line, .is_ours = TRUE }, NULL });
}

/* What tracing leaves behind when it is off. That is far less than the noise between two runs. */
static void
time_idle_range (void)
{
  const int count = 10000000;
  const gint64 start = gst_gpu_now ();

  for (int i = 0; i < count; i++) {
    GST_GPU_RANGE (GST_GPU_RANGE_FRAME);
  }
  printf ("# An idle range takes %.1f ns\n", (double) (gst_gpu_now () - start) / count);
}

static void
run_all (Bench *bench)
{
  if (wants (bench, &(Workload){ "idle-range" }) && bench->only_peer < 0)
    time_idle_range ();
  for (gsize i = 0; i < G_N_ELEMENTS (end_to_end); i++) {
    if (wants (bench, &end_to_end[i]))
      run_end_to_end (bench, &end_to_end[i]);
  }
  if (wants (bench, &custom) && bench->gpu >= 0) {
    run_bound (bench, &custom, &bound);
    run_ours (bench, &custom, (const Arrangement *[]){ &with_kernel, NULL });
  }
  if (wants (bench, &combined))
    run_combined (bench);
  if (wants (bench, &ladder)) {
    for (gsize i = 0; i < G_N_ELEMENTS (ladder_loops); i++)
      run_bound (bench, &ladder, &ladder_loops[i]);
    run_ours (bench, &ladder, (const Arrangement *[]){ &serial, &plain, &mapped, NULL });
  }
  if (wants (bench, &small_ladder)) {
    for (gsize i = 0; i < G_N_ELEMENTS (small_loops); i++)
      run_bound (bench, &small_ladder, &small_loops[i]);
    run_ours (bench, &small_ladder, (const Arrangement *[]){ &shallow, &plain, NULL });
  }
  if (wants (bench, &crop))
    run_ours (bench, &crop, (const Arrangement *[]){ &plain, &mapped, NULL });
  for (gsize i = 0; i < G_N_ELEMENTS (streams); i++) {
    if (wants (bench, &streams[i]))
      run_ours (bench, &streams[i], (const Arrangement *[]){ &plain, NULL });
  }
}

static gboolean
open_device (Bench *bench, GError **error)
{
  const gchar *wanted = g_getenv ("GST_GPU_DEVICE");

  bench->context = gst_gpu_context_get (
      wanted && *wanted && strcmp (wanted, "auto") != 0 ? wanted : "cuda", error);
  if (!bench->context)
    return FALSE;

  GstGpuDevice *device = gst_gpu_context_get_device (bench->context);
  const gchar *name = gst_gpu_device_get_name (device);
  g_autoptr (GstElementFactory) peer = gst_element_factory_find ("cudaconvertscale");
  g_autofree gchar *version = gst_version_string ();

  bench->gpu = g_str_has_prefix (name, "cuda:") ? (int) g_ascii_strtoll (name + 5, NULL, 10) : -1;
  printf ("# %s (%s), %u CPU cores, %s\n", gst_gpu_device_get_model (device), name,
      g_get_num_processors (), version);
  if (bench->with_peer && (!peer || bench->gpu != 0)) {
    printf ("# nvcodec is left out: it needs cuda:0 and a GStreamer with cudaconvertscale\n");
    bench->with_peer = FALSE;
  }
  printf ("workload\tcontender\tframes/s\tcpu-ms\tfairness\tlatency-ms\tp99-ms\tallocations\t"
          "late-allocations\tframes\n");
  return TRUE;
}

int
main (int argc, char **argv)
{
  Bench bench = { .timing = { .seconds = 0.5, .n_windows = 3 },
    .with_peer = TRUE,
    .with_bound = TRUE,
    .only_peer = -1 };
  const GOptionEntry entries[] = {
    { "seconds", 0, 0, G_OPTION_ARG_DOUBLE, &bench.timing.seconds, "Length of a window", "0.5" },
    { "windows", 0, 0, G_OPTION_ARG_INT, &bench.timing.n_windows, "Windows to take the median of",
        "3" },
    { "no-peer", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench.with_peer,
        "Leave out nvcodec" },
    { "no-bound", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &bench.with_bound,
        "Leave out bare CUDA" },
    { "only-peer", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT, &bench.only_peer },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &bench.rows, NULL,
        "[WORKLOAD-PATTERN...]" },
    { NULL },
  };
  g_autoptr (GOptionContext) options = g_option_context_new (NULL);
  g_autoptr (GError) error = NULL;

  gst_init (NULL, NULL);
  g_option_context_add_main_entries (options, entries, NULL);
  if (!g_option_context_parse (options, &argc, &argv, &error) ||
      (bench.only_peer < 0 && !open_device (&bench, &error))) {
    g_printerr ("%s\n", error->message);
    return 2;
  }
  if (!(bench.timing.seconds > 0) || bench.timing.n_windows < 1) {
    g_printerr ("--seconds and --windows must be positive.\n");
    return 2;
  }

  run_all (&bench);

  gst_clear_object (&bench.context);
  g_strfreev (bench.rows);
  return bench.failed;
}
