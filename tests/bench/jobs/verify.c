/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/jobs/verify.h"

#include <math.h>
#include <string.h>

#include "support/reference.h"

#define N_SAMPLES 1500

/* The reference reads thousands of pixels for each sample of a wide blur. */
#define WIDE_BLUR 4
#define N_WIDE_BLUR_SAMPLES 60

#define TENSOR_TOLERANCE 0.01
#define EDGES_THRESHOLD 0.1

static const Verdict unchecked = { .is_checked = FALSE };

static Verdict
judge (double error, double tolerance)
{
  return (Verdict){ .is_checked = TRUE, .is_wrong = !(error <= tolerance), .error = error };
}

/* The step has no factor in common with the width, so that the samples fall in all columns. */
static gsize
choose_step (int width, int height, int n_samples)
{
  int step = MAX (width * height / n_samples, 1);

  while (gst_util_greatest_common_divisor (step, width) > 1)
    step++;
  return step;
}

/* Reads a list such as "<1,2,3>". Returns whether it is absent or has exactly @count numbers. */
static gboolean
get_numbers (const Job *job, const gchar *name, double *numbers, guint count)
{
  const gchar *text = job_get (job, name);

  if (!text)
    return TRUE;

  g_auto (GStrv) words = g_strsplit (text + (*text == '<'), ",", -1);
  if (g_strv_length (words) != count)
    return FALSE;
  for (guint i = 0; i < count; i++)
    numbers[i] = g_ascii_strtod (words[i], NULL);
  return TRUE;
}

/* Reads the value of an enumeration or a boolean as a launch line would. */
static int
get_choice (const Job *job, const gchar *name, GType type, int fallback)
{
  const gchar *text = job_get (job, name);
  g_auto (GValue) value = G_VALUE_INIT;

  if (!text || !gst_value_deserialize (g_value_init (&value, type), text))
    return fallback;
  return type == G_TYPE_BOOLEAN ? g_value_get_boolean (&value) : g_value_get_enum (&value);
}

static Reference
describe_scaling (const Job *job, const Picture *in, const GstVideoInfo *out)
{
  return (Reference){
    .in = in,
    .out = out,
    .from = job_get_crop (job),
    .method = job_get (job, "scale-method"),
    .direction = get_choice (job, "video-direction", GST_TYPE_VIDEO_ORIENTATION_METHOD, 0),
    .aliased = !get_choice (job, "antialias", G_TYPE_BOOLEAN, TRUE),
    .border = 0xff000000,
    .bayer = job->in.is_video ? NULL : job->in.bayer,
    .peak = job->in.peak,
  };
}

static Verdict
verify_tensor (const Job *job, const Picture *in, GstBuffer *output)
{
  static const gchar *const known[] = { "width", "height", "mean", "std", "scale-method",
    "antialias", "fit", NULL };
  const int width = (int) job_get_number (job, "width", 0);
  const int height = (int) job_get_number (job, "height", 0);
  const gsize area = (gsize) width * height;
  const gchar *fit = job_get (job, "fit");
  double mean[3] = { 0, 0, 0 }, std[3] = { 1, 1, 1 }, largest = 0;
  GstVideoInfo info;
  GstMapInfo map;

  if (!job_sets_only (job, known) || area == 0 || !get_numbers (job, "mean", mean, 3) ||
      !get_numbers (job, "std", std, 3))
    return unchecked;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGB, width, height);
  Reference reference = describe_scaling (job, in, &info);
  if (fit) {
    /* Only a letterbox whose equal bars need no rounding is followed. */
    const int rows = width * in->info.height / in->info.width;

    if (!g_str_equal (fit, "letterbox") || rows * in->info.width != width * in->info.height ||
        rows > height || (height - rows) % 2 != 0)
      return unchecked;
    reference.to = (GstVideoRectangle){ .y = (height - rows) / 2, .w = width, .h = rows };
  }

  if (gst_buffer_get_size (output) < 3 * area * sizeof (float) ||
      !gst_buffer_map (output, &map, GST_MAP_READ))
    return judge (INFINITY, 0);
  const gsize step = choose_step (width, height, N_SAMPLES / 10);
  for (gsize i = 0; i < 3 * area; i += step) {
    const int c = (int) (i / area);
    const double code = 255 * (((const float *) map.data)[i] * std[c] + mean[c]);
    const double error =
        fabs (code - reference_at (&reference, c, (int) (i % width), (int) (i % area / width)));

    largest = isnan (error) ? INFINITY : MAX (largest, error);
  }
  gst_buffer_unmap (output, &map);
  return judge (largest, TENSOR_TOLERANCE);
}

static gboolean
is_8_bit_709 (const GstVideoInfo *info)
{
  return GST_VIDEO_INFO_COMP_DEPTH (info, 0) == 8 &&
      info->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT709 &&
      info->colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235;
}

/* The reference has no users' kernels. But the example weighs R', G' and B' as BT.709 does, so its
 * result follows from the input's luma alone. */
static Verdict
verify_edges (const Job *job, const Picture *in, const Picture *actual)
{
  const int width = in->info.width, height = in->info.height;
  const gsize step = choose_step (width, height, 10 * N_SAMPLES);
  double largest = 0;

  if (!job_sets_only (job, (const gchar *const[]){ "kernel-location", NULL }) ||
      !is_8_bit_709 (&in->info) || !is_8_bit_709 (&actual->info) || actual->info.width != width ||
      actual->info.height != height)
    return unchecked;

  for (gsize at = 0; at < (gsize) width * height; at += step) {
    const int x = (int) (at % width), y = (int) (at / width);
    double across = 0, down = 0;

    for (int j = -1; j <= 1; j++) {
      for (int i = -1; i <= 1; i++) {
        const double luma =
            picture_at (in, 0, CLAMP (x + i, 0, width - 1), CLAMP (y + j, 0, height - 1)) / 219.0;

        across += luma * i * (2 - j * j);
        down += luma * j * (2 - i * i);
      }
    }

    /* Close to the threshold, rounding decides. */
    const double excess = hypot (across, down) / 4 - EDGES_THRESHOLD;
    if (fabs (excess) > 0.002)
      largest = fmax (largest, fabs (picture_at (actual, 0, x, y) - (excess > 0 ? 235.0 : 16.0)));
  }
  return judge (largest, REFERENCE_TOLERANCE);
}

/* Returns whether the job's colour table, if it has one, is the one that the tests generate. */
static gboolean
has_known_table (const Job *job)
{
  const gchar *path = job_get (job, "lut-location");
  g_autofree gchar *expected = path ? cube_text_new (0, JOB_CUBE_SIZE) : NULL;
  g_autofree gchar *actual = NULL;

  return !path ||
      (g_file_get_contents (path, &actual, NULL, NULL) && g_str_equal (actual, expected));
}

static GstGpuLut *
get_table (void)
{
  static GstGpuLut *table;

  if (!table)
    table = lut_new (0, JOB_CUBE_SIZE);
  return table;
}

/* The limits are those of docs/accuracy.md. Dither moves a code by up to a half more. */
static double
get_tolerance (const Job *job, const GstVideoInfo *out)
{
  const guint depth = GST_VIDEO_INFO_COMP_DEPTH (out, 0);
  const gchar *dither = job_get (job, "dither");
  const gboolean warps_or_relights = job_get (job, "undistort") ||
      job->in.video.colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
      job->in.video.colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
  const gboolean filters = job_get (job, "lut-location") || job_get (job, "denoise") ||
      job_get (job, "blur") || job_get (job, "sharpen");
  double tolerance = REFERENCE_TOLERANCE;

  if (warps_or_relights && depth > 10)
    tolerance = depth > 12 ? 4 : 1;
  else if (filters && depth > 10)
    tolerance = 1;
  return tolerance + (dither && !g_str_equal (dither, "none") ? 0.5 : 0);
}

static Verdict
verify_picture (const Job *job, const Picture *in, const Picture *actual)
{
  static const gchar *const known[] = { "crop-left", "crop-right", "crop-top", "crop-bottom",
    "undistort", "video-direction", "scale-method", "antialias", "brightness", "contrast",
    "saturation", "hue", "lut-location", "denoise", "blur", "sharpen", "dither", NULL };
  const GstVideoInfo *out = &actual->info;
  Reference reference = describe_scaling (job, in, out);
  GstGpuSettings stages = *STAGES (.brightness = job_get_number (job, "brightness", 0),
      .contrast = job_get_number (job, "contrast", 1),
      .saturation = job_get_number (job, "saturation", 1), .hue = job_get_number (job, "hue", 0),
      .lut = job_get (job, "lut-location") ? get_table () : NULL,
      .denoise = job_get_number (job, "denoise", 0), .blur = job_get_number (job, "blur", 0),
      .sharpen = job_get_number (job, "sharpen", 0));

  /* A fixed shape of the output's pixels can bring borders, whose place is the element's choice. */
  if (!job_sets_only (job, known) || !has_known_table (job) ||
      !get_numbers (job, "undistort", stages.undistort, 9) ||
      reference.direction >= GST_VIDEO_ORIENTATION_AUTO || GST_VIDEO_INFO_IS_INTERLACED (out) ||
      gst_structure_has_field (gst_caps_get_structure (job->out_caps, 0), "pixel-aspect-ratio"))
    return unchecked;

  reference.stages = &stages;
  const gsize step = choose_step (
      out->width, out->height, stages.blur > WIDE_BLUR ? N_WIDE_BLUR_SAMPLES : N_SAMPLES);
  return judge (reference_compare (&reference, actual, step).largest, get_tolerance (job, out));
}

Verdict
verify (const Job *job, GstBuffer *source, GstBuffer *output, const GstCaps *out_caps)
{
  g_autoptr (Picture) in = picture_new_from_frame_info (&job->in, source);
  GstVideoInfo out;

  if (job->is_tensor)
    return verify_tensor (job, in, output);
  if (!gst_video_info_from_caps (&out, out_caps))
    return unchecked;

  g_autoptr (Picture) actual = picture_new (&out, output);

  /* All inputs are the same, and the adaptive deinterlacer must keep a still picture. */
  if (job->deinterlaces)
    return job_get (job, "method") ? unchecked
                                   : judge (pictures_are_equal (in, actual) ? 0 : INFINITY, 0);
  return job->edges ? verify_edges (job, in, actual) : verify_picture (job, in, actual);
}
