/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel benchmark: 4K frames that are on the device already, beside NPP and a plain copy. See
 * docs/performance.md. Fails if a kernel gives a wrong frame. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/combined.h"
#include "bench/npp.h"
#include "process/engine.h"
#include "process/formats/format.h"
#include "process/tensor.h"
#include "support/reference.h"

/* Even the smallest frames then take more than twice the cache of an H200. */
#define N_FRAMES 10
#define LARGEST_FRAME ((gsize) 3840 * 2160 * 8)
#define COPY_SIZE ((gsize) 3840 * 2160 * 4)
#define CHECK_STEP 4999

#define UHD(format) "video/x-raw,width=3840,height=2160,format=" format
#define HD(format) "video/x-raw,width=1280,height=720,format=" format

typedef struct {
  const gchar *name, *in, *out;
  Reference reference;
  const GstGpuTensorSpec *tensor; /* in place of @out */
} Row;

#define PAIR(in, out) \
  { \
    in "-" out, UHD (in), UHD (out) \
  }

#define TENSOR(...) \
  .tensor = &(const GstGpuTensorSpec) \
  { \
    640, 640, .scale_method = GST_GPU_SCALE_BILINEAR, .mean = { 0.485, 0.456, 0.406 }, \
              .std = { 0.229, 0.224, 0.225 }, __VA_ARGS__ \
  }

static const Row rows[] = {
  PAIR ("NV12", "RGB"),
  PAIR ("YUY2", "RGB"),
  { "bayer", "video/x-bayer,width=3840,height=2160,format=rggb", UHD ("RGB"), { .bayer = "rggb" } },
  { "area", UHD ("RGBA"), HD ("RGBA"), { .method = "area" } },
  { "lanczos", UHD ("RGBA"), HD ("RGBA"), { .method = "lanczos" } },
  { "gaussian", UHD ("RGBA"), UHD ("RGBA"), { .stages = STAGES (.blur = 1.3) } },
  { "tensor", UHD ("NV12"), TENSOR (.antialias = TRUE) },
  { "tensor-aliased", UHD ("NV12"), .reference = { .aliased = TRUE }, TENSOR () },
  { "tensor-letterbox", UHD ("NV12"), .reference = { .to = { 0, 140, 640, 360 } },
      TENSOR (.antialias = TRUE, .fit = GST_GPU_FIT_LETTERBOX) },
  PAIR ("NV12", "BGRx"),
  PAIR ("NV12", "RGBA"),
  PAIR ("I420", "BGRx"),
  PAIR ("I420", "RGBA"),
  PAIR ("YUY2", "BGRx"),
  PAIR ("YUY2", "RGBA"),
  PAIR ("UYVY", "BGRx"),
  PAIR ("UYVY", "RGBA"),
  PAIR ("P010_10LE", "BGRx"),
  PAIR ("P010_10LE", "RGBA"),
  PAIR ("BGRx", "NV12"),
  PAIR ("RGBA", "NV12"),
  { "proxy", UHD ("NV12"), HD ("NV12") },
  { "enlarge", HD ("NV12"), UHD ("BGRx") },
  { "turn", UHD ("NV12"), "video/x-raw,width=2160,height=3840,format=NV12",
      { .direction = GST_VIDEO_ORIENTATION_90R } },
  { "undistort", UHD ("NV12"), UHD ("BGRx"), { .stages = STAGES (COMBINED_LENS) } },
  { "tone-map", UHD ("P010_10LE,colorimetry=bt2100-pq"), UHD ("BGRx") },
  { "denoise", UHD ("NV12"), UHD ("NV12"), { .stages = STAGES (.denoise = 1) } },
};

typedef struct {
  GstGpuLane *lane;
  GstBuffer *inputs[N_FRAMES], *outputs[N_FRAMES];
  int n_runs, n_batches;
  gchar **patterns;
  double copy_time; /* for COPY_SIZE, in microseconds */
  gboolean with_npp, failed;

  /* What is being timed. */
  GstGpuFrameInfo in, out;
  const GstGpuSettings *settings;
  GstGpuEngine *engine;
  GstGpuCopy copy;
  NppCall npp;
} Bench;

static void
require (gboolean ok, GError **error)
{
  if (!ok) {
    g_printerr ("%s\n", (*error)->message);
    exit (2);
  }
}

static guint8 *
address_of (GstBuffer *buffer)
{
  return gst_gpu_memory_get_block (gst_buffer_peek_memory (buffer, 0))->address;
}

static GstGpuFrame
frame_of (GstBuffer *buffer, const GstGpuLayout *layout)
{
  return (GstGpuFrame){ buffer, *layout, { 0, 0, (gint) layout->width, (gint) layout->height } };
}

static void
queue_ours (const Bench *bench, int i)
{
  const GstGpuFrame src = frame_of (bench->inputs[i], &bench->in.layout);
  const GstGpuFrame dst = frame_of (bench->outputs[i], &bench->out.layout);
  GError *error = NULL;

  require (gst_gpu_engine_run (bench->engine, bench->settings, &src, &dst, &error), &error);
}

static void
queue_npp (const Bench *bench, int i)
{
  bench->npp (address_of (bench->inputs[i]), address_of (bench->outputs[i]));
}

/* A side that the copy leaves open is the next frame on the device. */
static void
queue_copy (const Bench *bench, int i)
{
  GstGpuCopy copy = bench->copy;
  GError *error = NULL;

  copy.src = copy.src ? copy.src : address_of (bench->inputs[i]);
  copy.dst = copy.dst ? copy.dst : address_of (bench->outputs[i]);
  require (gst_gpu_queue_copy (bench->lane->queue, &copy, &error), &error);
}

/* Spins, because a wake-up takes longer than a kernel. */
static void
finish (const Bench *bench)
{
  GError *error = NULL;
  g_autoptr (GstGpuFence) done = gst_gpu_queue_signal (bench->lane->queue, &error);

  while (!gst_gpu_fence_has_ended (done))
    continue;
  require (done && gst_gpu_fence_wait (done, &error), &error);
  if (bench->npp)
    npp_finish ();
}

static int
compare_doubles (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* Microseconds for one run: the median of the batches. */
static double
measure (const Bench *bench, void (*queue) (const Bench *, int))
{
  g_autofree double *times = g_new (double, bench->n_batches);

  queue (bench, N_FRAMES - 1);
  finish (bench);
  for (int batch = 0; batch < bench->n_batches; batch++) {
    const GstClockTime start = gst_util_get_timestamp ();

    for (int run = 0; run < bench->n_runs; run++)
      queue (bench, run % N_FRAMES);
    finish (bench);
    times[batch] = (double) (gst_util_get_timestamp () - start) / 1000 / bench->n_runs;
  }
  qsort (times, bench->n_batches, sizeof *times, compare_doubles);
  return times[bench->n_batches / 2];
}

static double
measure_copy (Bench *bench, guint8 *dst, const guint8 *src)
{
  bench->copy = (GstGpuCopy){ .dst = dst, .src = src, .width = COPY_SIZE, .rows = 1 };
  return measure (bench, queue_copy);
}

static GstGpuFrameInfo
parse (const gchar *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GError *error = NULL;
  GstGpuFrameInfo info;

  require (gst_gpu_frame_info_from_caps (&info, caps, &error), &error);
  return info;
}

static double
measure_ours (Bench *bench, const Row *row, const GstGpuSettings *settings)
{
  bench->in = parse (row->in);
  bench->out =
      row->tensor ? gst_gpu_tensor_get_picture (row->tensor, &bench->in.video) : parse (row->out);
  bench->settings = settings;
  bench->engine = gst_gpu_engine_new (bench->lane, &bench->in, &bench->out);
  const double time = measure (bench, queue_ours);
  g_clear_pointer (&bench->engine, gst_gpu_engine_free);
  bench->settings = NULL;
  return time;
}

static gboolean
tensor_is_right (const GstGpuTensorSpec *spec, const Reference *reference, GstBuffer *tensor)
{
  const gsize area = (gsize) spec->width * spec->height;
  gboolean right = TRUE;
  GstMapInfo map;

  if (!gst_buffer_map (tensor, &map, GST_MAP_READ))
    return FALSE;
  for (gsize i = 0; i < 3 * area; i += CHECK_STEP) {
    const int c = (int) (i / area);
    const double code = 255 * (((const float *) map.data)[i] * spec->std[c] + spec->mean[c]);

    right &= fabs (code -
                 reference_at (
                     reference, c, (int) (i % spec->width), (int) (i % area / spec->width))) < 0.01;
  }
  gst_buffer_unmap (tensor, &map);
  return right;
}

static gboolean
is_right (const Bench *bench, const Row *row)
{
  const GstGpuFrame first = frame_of (bench->outputs[0], &bench->out.layout);
  g_autoptr (GstGpuFence) done = gst_gpu_lane_commit (bench->lane, &first, NULL);
  g_autoptr (Picture) source = picture_new_from_frame_info (&bench->in, bench->inputs[0]);
  Reference reference = row->reference;

  reference.in = source;
  reference.out = &bench->out.video;
  if (row->tensor)
    return tensor_is_right (row->tensor, &reference, bench->outputs[0]);

  g_autoptr (Picture) actual = picture_new (&bench->out.video, bench->outputs[0]);
  return reference_compare (&reference, actual, CHECK_STEP).largest <= REFERENCE_TOLERANCE;
}

static void
run_row (Bench *bench, const Row *row)
{
  GstGpuSettings settings = row->tensor ? gst_gpu_tensor_get_settings (row->tensor)
                                        : reference_get_settings (&row->reference);

  if (row->reference.from.w > 0)
    settings.framing.crop = COMBINED_CROP;

  const double time = measure_ours (bench, row, &settings);
  const double bytes = (double) (bench->in.layout.size + bench->out.layout.size);
  const gboolean right = is_right (bench, row);
  double peer = INFINITY, slowest_peer = 0;

  for (const NppCall *call = npp_find (row->name); bench->with_npp && *call; call++) {
    bench->npp = *call;
    const double call_time = measure (bench, queue_npp);
    peer = fmin (peer, call_time);
    slowest_peer = fmax (slowest_peer, call_time);
    bench->npp = NULL;
  }

  printf (
      "%s\t%.1f\t%.0f%%", row->name, time, 100 * bytes / time / (2 * COPY_SIZE / bench->copy_time));
  if (isfinite (peer))
    printf ("\t%.1f\t%.2f\t%.1f", peer, peer / time, slowest_peer);
  else
    printf ("\t-\t-\t-");
  printf ("\t%s\n", right ? "right" : "WRONG");
  bench->failed |= !right;
}

static gboolean
is_known (const GstGpuFormat *format)
{
  return gst_video_format_from_string (format->name) != GST_VIDEO_FORMAT_UNKNOWN;
}

/* Every conversion, against the longer of its two copies across the link. */
static void
run_pairs (Bench *bench)
{
  GstGpuDevice *device = gst_gpu_context_get_device (bench->lane->context);
  GError *error = NULL;
  g_autoptr (GstGpuBlock) host =
      gst_gpu_block_acquire (device, GST_GPU_BLOCK_PINNED, COPY_SIZE, bench->lane->stats, &error);

  require (host != NULL, &error);
  bench->n_runs = MIN (bench->n_runs, N_FRAMES);
  bench->n_batches = MIN (bench->n_batches, 3);
  const double down = measure_copy (bench, host->address, NULL) / COPY_SIZE;
  const double up = measure_copy (bench, NULL, host->address) / COPY_SIZE;

  printf ("# The link moves %.1f GB/s in and %.1f GB/s out\n", 1e-3 / up, 1e-3 / down);
  printf ("pair\tus\tof-link\n");
  for (const GstGpuFormat *in = gst_gpu_formats (); in->name; in++) {
    for (const GstGpuFormat *out = gst_gpu_formats (); out->name; out++) {
      if (in == out || !is_known (in) || !is_known (out))
        continue;

      g_autofree gchar *in_caps = g_strconcat (UHD (""), in->name, NULL);
      g_autofree gchar *out_caps = g_strconcat (UHD (""), out->name, NULL);
      const double time =
          measure_ours (bench, &(Row){ NULL, in_caps, out_caps }, &gst_gpu_settings_default);
      printf ("%s-%s\t%.1f\t%.0f%%\n", in->name, out->name, time,
          100 * time / MAX (up * bench->in.layout.size, down * bench->out.layout.size));
    }
  }
}

static gboolean
wants (const Bench *bench, const gchar *name)
{
  for (gchar **pattern = bench->patterns; pattern && *pattern; pattern++) {
    if (g_pattern_match_simple (*pattern, name))
      return TRUE;
  }
  return !bench->patterns;
}

static void
make_frames (Bench *bench)
{
  g_autoptr (GstAllocator) allocator =
      gst_gpu_allocator_new (bench->lane->context, GST_GPU_PLACE_DEVICE, bench->lane->stats);
  GstMapInfo map;

  for (int i = 0; i < N_FRAMES; i++) {
    bench->inputs[i] = gst_buffer_new_allocate (allocator, LARGEST_FRAME, NULL);
    bench->outputs[i] = gst_buffer_new_allocate (allocator, LARGEST_FRAME, NULL);
    if (!bench->inputs[i] || !bench->outputs[i] ||
        !gst_buffer_map (bench->inputs[i], &map, GST_MAP_WRITE))
      g_error ("The device has no room for the frames.");
    fill_with_noise (map.data, map.size, i);
    gst_buffer_unmap (bench->inputs[i], &map);
  }
}

static void
open_device (Bench *bench)
{
  const gchar *wanted = g_getenv ("GST_GPU_DEVICE");
  GError *error = NULL;
  g_autoptr (GstGpuContext) context = gst_gpu_context_get (
      wanted && *wanted && !g_str_equal (wanted, "auto") ? wanted : "cuda", &error);

  require (context != NULL, &error);
  GstGpuStats *stats = gst_gpu_stats_new ();
  bench->lane = gst_gpu_lane_new (context, NULL, stats, &error);
  require (bench->lane != NULL, &error);
  gst_gpu_stats_unref (stats);

  GstGpuDevice *device = gst_gpu_context_get_device (context);
  const gchar *name = gst_gpu_device_get_name (device);
  bench->with_npp =
      g_str_has_prefix (name, "cuda:") && npp_open ((int) g_ascii_strtoll (name + 5, NULL, 10));
  printf ("# %s (%s)%s\n", gst_gpu_device_get_model (device), name,
      bench->with_npp ? "" : ". NPP is left out: it needs a GPU, and its libraries at build time");
}

int
main (int argc, char **argv)
{
  Bench bench = { .n_runs = 200, .n_batches = 5 };
  const GOptionEntry entries[] = {
    { "runs", 0, 0, G_OPTION_ARG_INT, &bench.n_runs, "Frames in a batch", "200" },
    { "batches", 0, 0, G_OPTION_ARG_INT, &bench.n_batches, "Batches to take the median of", "5" },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &bench.patterns, NULL,
        "[ROW-PATTERN...]" },
    { NULL },
  };
  g_autoptr (GOptionContext) options = g_option_context_new (NULL);
  GError *error = NULL;

  gst_init (NULL, NULL);
  g_option_context_add_main_entries (options, entries, NULL);
  require (g_option_context_parse (options, &argc, &argv, &error), &error);
  if (bench.n_runs < 1 || bench.n_batches < 1) {
    g_printerr ("--runs and --batches must be positive.\n");
    return 2;
  }

  open_device (&bench);
  make_frames (&bench);
  bench.copy_time = measure_copy (&bench, NULL, NULL);
  printf (
      "# A copy on the device reads and writes %.0f GB/s\n", 2e-3 * COPY_SIZE / bench.copy_time);
  printf ("kernel\tus\tof-copy\tnpp-us\ttimes-npp\tslowest-npp-us\tframes\n");
  for (const Row *row = rows; row < rows + G_N_ELEMENTS (rows); row++) {
    if (wants (&bench, row->name))
      run_row (&bench, row);
  }
  if (wants (&bench, "combined"))
    run_row (&bench,
        &(Row){ "combined", UHD ("NV12"), "video/x-raw,width=1920,height=1080,format=NV12",
            combined_get_reference () });
  if (wants (&bench, "pairs"))
    run_pairs (&bench);

  for (int i = 0; i < N_FRAMES; i++) {
    gst_buffer_unref (bench.inputs[i]);
    gst_buffer_unref (bench.outputs[i]);
  }
  gst_gpu_lane_free (bench.lane);
  g_strfreev (bench.patterns);
  return bench.failed;
}
