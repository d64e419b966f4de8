/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Looks for jobs that cost much more than the rows of the table suggest.
 *
 * A random job is a variation of a row: it has other sizes and another ratio, and may have other
 * formats of the same kind and depth, a related direction, a crop, padding and dither. Its time for
 * each byte is compared with that of the nearest row. Its name is its text, which --job accepts. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bench/jobs/run.h"

#define MOST_TIMES_NEAREST 1.5

/* A row of the table, taken apart. */
typedef struct {
  const Row *row;
  gchar **parts; /* of its text */
  const gchar *properties;
  const GstVideoFormatInfo *in, *out;
  int width, height; /* of the larger end */
  double ratio;      /* of the input's width to the output's */
  double cost;       /* in microseconds for each byte, or 0 until it has been measured */
} Model;

typedef struct {
  gchar *text;
  const Model *nearest;
  Outcome outcome;
  double times_nearest;
} Variation;

static void
model_clear (gpointer model)
{
  g_strfreev (((Model *) model)->parts);
}

static void
variation_clear (gpointer variation)
{
  g_free (((Variation *) variation)->text);
}

static Model
model_of (const Row *row)
{
  g_autoptr (Job) job = job_new (row->job, 1);
  const GstStructure *out = gst_caps_get_structure (job->out_caps, 0);
  gchar **parts = g_strsplit (row->job, " ! ", -1);
  int width = job->in.video.width, height = job->in.video.height;

  gst_structure_get_int (out, "width", &width);
  gst_structure_get_int (out, "height", &height);
  return (Model){
    .row = row,
    .parts = parts,
    .properties = parts[2] ? parts[1] : "",
    .in = job->in.video.finfo,
    .out = gst_video_format_get_info (
        gst_video_format_from_string (gst_structure_get_string (out, "format"))),
    .width = MAX (width, job->in.video.width),
    .height = MAX (height, job->in.video.height),
    .ratio = (double) job->in.video.width / width,
  };
}

static gboolean
one_in (GRand *rand, int n)
{
  return g_rand_int_range (rand, 0, n) == 0;
}

/* Returns a random format with the colour model and the depth of @like. */
static const GstVideoFormatInfo *
choose_format (GRand *rand, gchar **formats, const GstVideoFormatInfo *like)
{
  for (;;) {
    const gchar *name = formats[g_rand_int_range (rand, 0, (gint32) g_strv_length (formats))];
    const GstVideoFormatInfo *format =
        gst_video_format_get_info (gst_video_format_from_string (name));

    if (format->depth[0] == like->depth[0] &&
        GST_VIDEO_FORMAT_INFO_IS_RGB (format) == GST_VIDEO_FORMAT_INFO_IS_RGB (like))
      return format;
  }
}

/* Half of all sides are round numbers, as most real ones are. */
static int
choose_side (GRand *rand, double about)
{
  return one_in (rand, 2) ? GST_ROUND_UP_8 ((int) about) : (int) about;
}

static void
append_input (GString *text, GRand *rand, const Model *model, const GstVideoFormatInfo *format,
    const int size[2])
{
  /* Deep samples stay aligned to the words that hold them. */
  const int unit = format->depth[0] == 8 ? 1 : format->pixel_stride[0] == 2 ? 2 : 4;
  const gchar *fields = strchr (model->parts[0], ',');

  g_string_append_printf (text, "%s@%dx%d%s", format->name, size[0], size[1], fields ? fields : "");
  if (one_in (rand, 3)) {
    g_string_append_printf (text, ",pad=%d", unit * g_rand_int_range (rand, 1, 64 / unit + 1));
    g_string_append_printf (text, ",gap=%d", unit * g_rand_int_range (rand, 0, 16));
  }
}

/* Returns whether the properties turn the picture on its side. */
static gboolean
append_properties (GString *text, GRand *rand, const Model *model, const int crop[2])
{
  static const gchar *const flips[] = { "horiz", "vert", "180" };
  static const gchar *const turns[] = { "90r", "90l", "ul-lr", "ur-ll" };
  const gboolean is_turned = g_str_equal (model->properties, "video-direction=90r");

  if (is_turned)
    g_string_append_printf (text, " video-direction=%s", turns[g_rand_int_range (rand, 0, 4)]);
  else if (g_str_equal (model->properties, "video-direction=horiz"))
    g_string_append_printf (text, " video-direction=%s", flips[g_rand_int_range (rand, 0, 3)]);
  else if (*model->properties)
    g_string_append_printf (text, " %s", model->properties);
  if (crop[0] || crop[1])
    g_string_append_printf (text, " crop-left=%d crop-top=%d", crop[0], crop[1]);
  if (one_in (rand, 4))
    g_string_append (text, " dither=bayer");
  return is_turned;
}

/* Returns the text of a random job like @model that scales by about @ratio. */
static gchar *
vary (GRand *rand, gchar **formats, const Model *model, double ratio)
{
  const gchar *fields = strchr (model->parts[g_strv_length (model->parts) - 1], ',');
  const GstVideoFormatInfo *in = model->in, *out = model->out;
  const gboolean is_cropped = one_in (rand, 3);
  GString *text = g_string_new (NULL);
  int from[2], to[2], crop[2];

  /* A row that names colorimetry keeps its formats, for which that is valid. */
  if (!fields && one_in (rand, 2)) {
    in = choose_format (rand, formats, model->in);
    out = model->in == model->out ? in : choose_format (rand, formats, model->out);
    if (model->in != model->out && in == out)
      in = model->in, out = model->out;
  }

  for (int i = 0; i < 2; i++) {
    const int larger = choose_side (
        rand, (i ? model->height : model->width) * g_rand_double_range (rand, 0.7, 1.2));
    const int smaller = ratio == 1 ? larger : choose_side (rand, larger / MAX (ratio, 1 / ratio));

    crop[i] = is_cropped ? g_rand_int_range (rand, 0, 16) : 0;
    from[i] = (ratio > 1 ? larger : smaller) + crop[i];
    to[i] = ratio > 1 ? smaller : larger;
  }

  append_input (text, rand, model, in, from);
  g_string_append (text, " !");
  const gboolean is_turned = append_properties (text, rand, model, crop);
  g_string_append_printf (text, "%s %s", text->str[text->len - 1] == '!' ? "" : " !", out->name);
  if (ratio != 1)
    g_string_append_printf (text, "@%dx%d", to[is_turned], to[!is_turned]);
  g_string_append (text, fields ? fields : "");
  return g_string_free (text, FALSE);
}

/* Of the rows that scale the way @model does and differ from it only in their sizes, returns the
 * one closest to @ratio. */
static Model *
find_nearest (GArray *models, Model *model, double ratio)
{
  Model *nearest = model;

  for (guint i = 0; i < models->len; i++) {
    Model *other = &g_array_index (models, Model, i);

    if (other->in == model->in && other->out == model->out &&
        log (other->ratio) * log (model->ratio) > 0 &&
        g_str_equal (other->properties, model->properties) &&
        fabs (log (other->ratio / ratio)) < fabs (log (nearest->ratio / ratio)))
      nearest = other;
  }
  return nearest;
}

static double
get_cost (const Outcome *outcome)
{
  return outcome->reading.time / outcome->bytes;
}

static gboolean
is_broken (const Variation *variation)
{
  return isnan (variation->outcome.reading.time) || variation->outcome.verdict.is_wrong;
}

/* Jobs that failed or gave a wrong frame come first, so that they are printed. */
static int
compare_variations (const void *a, const void *b)
{
  const double first = is_broken (a) ? INFINITY : ((const Variation *) a)->times_nearest;
  const double second = is_broken (b) ? INFINITY : ((const Variation *) b)->times_nearest;

  return (first < second) - (first > second);
}

static void
print_variation (const Bench *bench, const Variation *variation)
{
  print_outcome_start (bench, variation->text, &variation->outcome);
  printf ("\t%s", variation->nearest->row->name);
  print_cell (bench->is_timed ? variation->times_nearest : NAN, 2);
  print_outcome_end (&variation->outcome);
}

static Variation
try_variation (Bench *bench, GRand *rand, gchar **formats, GArray *models, Model *model)
{
  const double ratio = pow (model->ratio, g_rand_double_range (rand, 0.15, 1.6));
  Model *nearest = find_nearest (models, model, ratio);
  Variation variation = { .text = vary (rand, formats, model, ratio), .nearest = nearest };

  if (nearest->cost == 0) {
    const Outcome outcome = bench_run_job (bench, nearest->row->job);

    nearest->cost = get_cost (&outcome);
    if (isnan (outcome.reading.time) || outcome.verdict.is_wrong)
      printf ("# The row %s failed or gave a wrong frame\n", nearest->row->name);
  }
  variation.outcome = bench_run_job (bench, variation.text);
  variation.times_nearest = get_cost (&variation.outcome) / nearest->cost;
  return variation;
}

void
run_geometries (Bench *bench, int count)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (bench->seed);
  g_auto (GStrv) formats = list_formats ();
  g_autoptr (GArray) models = g_array_new (FALSE, FALSE, sizeof (Model));
  g_autoptr (GArray) variations = g_array_new (FALSE, FALSE, sizeof (Variation));
  g_autoptr (GPtrArray) wanted = g_ptr_array_new ();
  int n_cliffs = 0;

  g_array_set_clear_func (models, model_clear);
  g_array_set_clear_func (variations, variation_clear);
  for (const Row *row = target_rows; row->name; row++) {
    const Model model = model_of (row);

    g_array_append_val (models, model);
  }
  for (guint i = 0; i < models->len; i++) {
    Model *model = &g_array_index (models, Model, i);

    /* A row that scales is taken twice, because its ratio varies too. */
    if (bench_wants (bench, model->row->name) && bench_can_run (bench, model->row->job)) {
      g_ptr_array_add (wanted, model);
      if (model->ratio != 1)
        g_ptr_array_add (wanted, model);
    }
  }

  printf ("job\t" OUTCOME_START "\tnearest\ttimes-nearest\t" OUTCOME_END "\n");
  fflush (stdout);
  for (int i = 0; i < count && wanted->len > 0; i++) {
    const Variation variation =
        try_variation (bench, rand, formats, models, wanted->pdata[i % wanted->len]);

    n_cliffs += variation.times_nearest > MOST_TIMES_NEAREST;
    g_array_append_val (variations, variation);
    if (bench->prints_all)
      print_variation (bench, &variation);
  }

  g_array_sort (variations, compare_variations);
  for (guint i = 0; i < MIN (variations->len, N_WORST) && !bench->prints_all; i++)
    print_variation (bench, &g_array_index (variations, Variation, i));
  if (bench->is_timed)
    printf ("# With seed %d, %d of %u jobs cost over %.1f times their nearest row for each byte\n",
        bench->seed, n_cliffs, variations->len, MOST_TIMES_NEAREST);
}

/* The first stage makes @middle of 4K NV12, and the second makes @out of that. */
static const struct {
  const gchar *name, *first, *middle, *second, *out;
} stage_pairs[] = {
  { "scale+convert", "", "NV12@1920x1080", "", "BGRx@1920x1080" },
  { "scale+contrast", "", "NV12@1920x1080", "contrast=1.2", "NV12@1920x1080" },
  { "scale+cube", "", "NV12@1920x1080", "lut-location=@cube", "NV12@1920x1080" },
  { "scale+sharpen", "", "NV12@1920x1080", "sharpen=1", "NV12@1920x1080" },
  { "turn+scale", "video-direction=90r", "NV12@2160x3840", "", "NV12@1080x1920" },
  { "mirror+convert", "video-direction=horiz", "NV12", "", "BGRx" },
  { "undistort+scale", LENS, "NV12", "", "NV12@1920x1080" },
  { "contrast+blur", "contrast=1.2", "NV12", "blur=2", "NV12" },
  { "denoise+sharpen", "denoise=1", "NV12", "sharpen=1", "NV12" },
};

void
run_stage_pairs (Bench *bench)
{
  printf ("stages\t" OUTCOME_START "\tfirst-us\tsecond-us\ttimes-sum\t" OUTCOME_END "\n");
  for (gsize i = 0; i < G_N_ELEMENTS (stage_pairs); i++) {
    const __typeof__ (*stage_pairs) *p = &stage_pairs[i];

    if (!bench_wants (bench, p->name))
      continue;

    g_autofree gchar *first = g_strdup_printf ("NV12 ! %s ! %s", p->first, p->middle);
    g_autofree gchar *second = g_strdup_printf ("%s ! %s ! %s", p->middle, p->second, p->out);
    g_autofree gchar *both = g_strdup_printf ("NV12 ! %s %s ! %s", p->first, p->second, p->out);
    const Outcome alone[] = { bench_run_job (bench, first), bench_run_job (bench, second) };
    const Outcome together = bench_run_job (bench, both);
    const double sum = alone[0].reading.time + alone[1].reading.time;

    if (alone[0].verdict.is_wrong || alone[1].verdict.is_wrong)
      printf ("# A stage of %s gave a wrong frame on its own\n", p->name);
    print_outcome_start (bench, p->name, &together);
    print_cell (bench->is_timed ? alone[0].reading.time : NAN, 1);
    print_cell (bench->is_timed ? alone[1].reading.time : NAN, 1);
    print_cell (bench->is_timed ? together.reading.time / sum : NAN, 2);
    print_outcome_end (&together);
  }
}
