/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs one job through our elements and their peers, and prints the row. */
#include "bench/jobs/run.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/combined.h"
#include "bench/npp.h"

#define N_FRAMES 40

#define TENSOR(more) \
  "NV12 ! width=640 height=640 mean=\"<0.485,0.456,0.406>\" std=\"<0.229,0.224,0.225>\" " more \
  " ! tensor"

const Row target_rows[] = {
  { .name = "NV12-BGRx", .job = "NV12 ! BGRx" },
  { .name = "BGRx-NV12", .job = "BGRx ! NV12" },
  { .name = "I420-NV12", .job = "I420 ! NV12" },
  { .name = "P010-NV12", .job = "P010_10LE ! NV12" },
  { .name = "NV12-RGBP", .job = "NV12 ! RGBP" },
  { .name = "UYVY-NV12", .job = "UYVY ! NV12" },
  { .name = "v210-P010", .job = "v210 ! P010_10LE" },
  { .name = "mirror", .job = "NV12 ! video-direction=horiz ! NV12" },
  { .name = "turn", .job = "NV12 ! video-direction=90r ! NV12" },
  { .name = "contrast", .job = "NV12 ! contrast=1.2 ! NV12" },
  { .name = "to-1080p", .job = "NV12 ! NV12@1920x1080" },
  { .name = "to-1080p-aliased", .job = "NV12 ! antialias=false ! NV12@1920x1080" },
  { .name = "to-1080p-lanczos", .job = "NV12 ! scale-method=lanczos ! NV12@1920x1080" },
  { .name = "to-720p", .job = "NV12 ! NV12@1280x720" },
  { .name = "to-720p-aliased", .job = "NV12 ! antialias=false ! NV12@1280x720" },
  { .name = "1080p-to-720p", .job = "NV12@1920x1080 ! NV12@1280x720" },
  { .name = "1080p-to-4k", .job = "NV12@1920x1080 ! NV12@3840x2160" },
  { .name = "720p-to-4k-BGRx", .job = "NV12@1280x720 ! BGRx@3840x2160" },
  { .name = "tone-map", .job = "P010_10LE,colorimetry=bt2100-pq ! NV12,colorimetry=bt709" },
  { .name = "cube", .job = "NV12 ! lut-location=@cube ! NV12" },
  { .name = "undistort", .job = "NV12 ! " LENS " ! NV12" },
  { .name = "sharpen", .job = "NV12 ! sharpen=1 ! NV12" },
  { .name = "blur-2", .job = "NV12 ! blur=2 ! NV12" },
  { .name = "blur-20", .job = "NV12 ! blur=20 ! NV12" },
  { .name = "denoise", .job = "NV12 ! denoise=1 ! NV12" },
  { .name = "edges", .job = "NV12 ! kernel-location=@edges ! NV12" },
  { .name = NULL },
};

/* Each frame gives one output, so the time is that of one field. */
#define ONE_FIELD "@1920x1080,interlace-mode=interleaved ! fields=top ! deinterlaced"

static const Row deinterlace_rows[] = {
  { .name = "deinterlace", .job = "NV12" ONE_FIELD },
  { .name = "deinterlace-v210", .job = "v210" ONE_FIELD },
  { .name = NULL },
};

/* NPP's calls are found by these names. */
static const Row npp_rows[] = {
  { .name = "NV12-RGB", .job = "NV12 ! RGB" },
  { .name = "YUY2-RGB", .job = "YUY2 ! RGB" },
  { .name = "bayer", .job = "rggb ! RGB" },
  { .name = "area", .job = "RGBA ! scale-method=area ! RGBA@1280x720" },
  { .name = "lanczos", .job = "RGBA ! scale-method=lanczos ! RGBA@1280x720" },
  { .name = "gaussian", .job = "RGBA ! blur=1.3 ! RGBA" },
  { .name = "tensor", .job = TENSOR ("") },
  { .name = "tensor-aliased", .job = TENSOR ("antialias=false") },
  { .name = "tensor-letterbox", .job = TENSOR ("fit=letterbox") },
  { .name = NULL },
};

gboolean
bench_wants (const Bench *bench, const gchar *name)
{
  for (gchar **pattern = bench->patterns; pattern && *pattern; pattern++) {
    if (g_pattern_match_simple (*pattern, name))
      return TRUE;
  }
  return !bench->patterns;
}

gboolean
bench_can_run (const Bench *bench, const gchar *text)
{
  return bench->gpu >= 0 || !strstr (text, "kernel-location=");
}

gboolean
bench_has_nvcodec (const Bench *bench)
{
  if (!bench->with_peers || bench->gpu != 0)
    return FALSE;

  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("cudaconvertscale");
  return factory != NULL;
}

FeedOptions
bench_get_feed_options (const Bench *bench)
{
  const gboolean is_exact = bench->gpu >= 0 && bench->is_timed;

  return (FeedOptions){
    .on_gpu = bench->gpu >= 0,
    .is_cold = is_exact && bench->is_cold,
    .warms_up = is_exact,
  };
}

static int
get_n_frames (const Bench *bench)
{
  return bench->n_frames ? bench->n_frames : bench->gpu >= 0 && bench->is_timed ? N_FRAMES : 1;
}

double
count_bytes (const Job *job, const Feed *feed)
{
  const GstGpuLayout *in = &job->in.layout;
  const GstVideoRectangle crop = job_get_crop (job);
  GstGpuFrameInfo out;

  if (!gst_gpu_frame_info_from_caps (&out, feed_get_output_caps (feed), NULL))
    return NAN;
  return (double) gst_gpu_layout_get_payload (in) * crop.w / in->width * crop.h / in->height +
      (double) gst_gpu_layout_get_payload (&out.layout);
}

static Outcome
measure_ours (Bench *bench, const Job *job, Feed *feed)
{
  Outcome outcome = {
    .reading = feed ? feed_measure (feed, job->out_caps, get_n_frames (bench)) : NO_READING,
    .bytes = NAN,
  };

  if (!isnan (outcome.reading.time)) {
    outcome.bytes = count_bytes (job, feed);
    if (bench->with_check)
      outcome.verdict =
          verify (job, feed_get_source (feed), feed_get_output (feed), feed_get_output_caps (feed));
  }
  bench->failed |= isnan (outcome.reading.time) || outcome.verdict.is_wrong;
  return outcome;
}

static Feed *
start_ours (const Bench *bench, const Job *job)
{
  const FeedOptions options = bench_get_feed_options (bench);

  return job ? feed_new (job, job->properties, &options) : NULL;
}

Outcome
bench_run_job (Bench *bench, const gchar *text)
{
  g_autoptr (Job) job = job_new (text, bench->shrink);
  g_autoptr (Feed) feed = start_ours (bench, job);

  return measure_ours (bench, job, feed);
}

static gboolean
nvcodec_takes (const GstCaps *caps)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find ("cudaconvertscale");
  g_autoptr (GstCaps) on_gpu = gst_caps_copy (caps);

  gst_caps_set_features_simple (on_gpu, gst_caps_features_from_string ("memory:CUDAMemory"));
  return gst_element_factory_can_sink_any_caps (factory, on_gpu);
}

/* nvcodec converts, turns, and scales bilinearly with no antialiasing. It does not map tones, and
 * it chooses its own strides. It is asked for the format and size that our element @made. */
static double
measure_nvcodec (const Bench *bench, const Job *job, const GstCaps *made)
{
  const GstVideoTransferFunction transfer = job->in.video.colorimetry.transfer;
  const gchar *direction = job_get (job, "video-direction");
  GstVideoInfo out;

  if (!bench_has_nvcodec (bench) || job->is_tensor || job->deinterlaces || job->pad || job->gap ||
      !job_sets_only (job, (const gchar *const[]){ "video-direction", "antialias", NULL }) ||
      transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67 ||
      !gst_video_info_from_caps (&out, made))
    return NAN;

  g_autoptr (GstCaps) caps = gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING,
      out.finfo->name, "width", G_TYPE_INT, out.width, "height", G_TYPE_INT, out.height, NULL);
  if (!nvcodec_takes (job->in_caps) || !nvcodec_takes (caps))
    return NAN;

  g_autofree gchar *properties =
      direction ? g_strconcat ("video-direction=", direction, NULL) : g_strdup ("");
  FeedOptions options = bench_get_feed_options (bench);
  Job same = *job;

  options.is_peer = TRUE;
  same.out_caps = caps;
  g_autoptr (Feed) feed = feed_new (&same, properties, &options);
  const double time = feed ? feed_measure (feed, caps, get_n_frames (bench)).time : NAN;
  return time > 0 ? time : NAN;
}

/* Returns the time of the fastest way that NPP has for the row. Its calls assume 4K frames. */
static double
measure_npp (const Bench *bench, const gchar *name, Feed *feed)
{
  static gboolean is_open;
  double fastest = NAN;

  if (!bench->with_peers || bench->gpu < 0 || bench->shrink > 1)
    return NAN;
  for (const NppCall *call = npp_find (name); *call; call++) {
    is_open = is_open || npp_open (bench->gpu);
    fastest = fmin (fastest, feed_measure_call (feed, *call, get_n_frames (bench)).time);
  }
  return fastest;
}

void
print_cell (double value, int decimals)
{
  if (isfinite (value))
    printf ("\t%.*f", decimals, value);
  else
    printf ("\t-");
}

void
print_outcome_start (const Bench *bench, const gchar *name, const Outcome *outcome)
{
  const double time = bench->is_timed ? outcome->reading.time : NAN;
  const double least = outcome->bytes / bench->copy_rate;

  printf ("%s", name);
  print_cell (time, 1);
  print_cell (least, 1);
  print_cell (time / least, 2);
}

void
print_outcome_end (const Outcome *outcome)
{
  const Verdict *verdict = &outcome->verdict;

  if (isnan (outcome->reading.time))
    printf ("\tFAILED");
  else
    printf ("\t%s", !verdict->is_checked ? "unchecked" : verdict->is_wrong ? "WRONG" : "right");
  print_cell (verdict->is_checked ? verdict->error : NAN, 3);
  printf ("\t%s\n", outcome->reading.names);
  fflush (stdout);
}

static void
run_row (Bench *bench, const gchar *name, const gchar *text)
{
  g_autoptr (Job) job = job_new (text, bench->shrink);
  g_autoptr (Feed) feed = start_ours (bench, job);
  const Outcome outcome = measure_ours (bench, job, feed);
  double nvcodec = NAN, npp = NAN;

  if (!isnan (outcome.reading.time)) {
    npp = measure_npp (bench, name, feed);
    nvcodec = measure_nvcodec (bench, job, feed_get_output_caps (feed));
  }

  print_outcome_start (bench, name, &outcome);
  print_cell (nvcodec, 1);
  print_cell (nvcodec / outcome.reading.time, 2);
  print_cell (npp, 1);
  print_cell (npp / outcome.reading.time, 2);
  print_outcome_end (&outcome);
}

static void
print_heading (void)
{
  printf (
      "row\t" OUTCOME_START "\tnvcodec-us\ttimes-nvcodec\tnpp-us\ttimes-npp\t" OUTCOME_END "\n");
}

static int
run_rows (Bench *bench, const Row *rows)
{
  int count = 0;

  for (const Row *row = rows; row->name; row++) {
    if (!bench_wants (bench, row->name))
      continue;
    count++;
    if (bench_can_run (bench, row->job))
      run_row (bench, row->name, row->job);
    else
      printf ("# %s is left out: it needs a GPU\n", row->name);
  }
  return count;
}

void
run_table (Bench *bench)
{
  g_autoptr (TempFile) table = NULL;
  g_autofree gchar *properties = combined_get_properties (&table);
  g_autofree gchar *combined = g_strdup_printf ("NV12 ! %s ! NV12@1920x1080", properties);
  int count = 0;

  print_heading ();
  count += run_rows (bench, target_rows);
  count += run_rows (bench, deinterlace_rows);
  count += run_rows (bench, npp_rows);
  count += run_rows (bench, (const Row[]){ { .name = "combined", .job = combined }, { NULL } });
  if (count == 0) {
    g_printerr ("No row matches the patterns.\n");
    bench->failed = TRUE;
  }
}

void
run_jobs (Bench *bench, gchar **texts)
{
  print_heading ();
  for (; *texts; texts++)
    run_row (bench, *texts, *texts);
}
