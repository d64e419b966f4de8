/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times the conversion between every two formats. Each input format is uploaded once, and the
 * element is then asked for one output format after another. The frames are not checked. */
#include <math.h>
#include <stdio.h>

#include "bench/jobs/run.h"

#define N_FRAMES 5
#define MOST_FLOORS 3

typedef struct {
  gchar name[48];
  Outcome outcome;
} Pair;

gchar **
list_formats (void)
{
  g_autoptr (GstElement) element = gst_element_factory_make ("gpuprocess", NULL);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (gst_object_ref_sink (element), "src");
  g_autoptr (GstCaps) caps = gst_caps_normalize (gst_pad_get_pad_template_caps (pad));
  GPtrArray *names = g_ptr_array_new ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const gchar *name = gst_structure_get_string (gst_caps_get_structure (caps, i), "format");

    if (name && gst_video_format_from_string (name) != GST_VIDEO_FORMAT_UNKNOWN &&
        !g_ptr_array_find_with_equal_func (names, name, g_str_equal, NULL))
      g_ptr_array_add (names, g_strdup (name));
  }
  g_ptr_array_add (names, NULL);
  return (gchar **) g_ptr_array_free (names, FALSE);
}

static void
print_pair (const Bench *bench, const Pair *pair)
{
  print_outcome_start (bench, pair->name, &pair->outcome);
  print_outcome_end (&pair->outcome);
}

/* Returns the microseconds for each byte. A pair that failed is the worst of all. */
static double
get_cost (const Pair *pair)
{
  const double cost = pair->outcome.reading.time / pair->outcome.bytes;

  return isnan (cost) ? INFINITY : cost;
}

static int
compare_costs (const void *a, const void *b)
{
  return (get_cost (a) < get_cost (b)) - (get_cost (a) > get_cost (b));
}

/* Starts the @feed if there is none, and ends it after an error. */
static Outcome
measure (Bench *bench, Feed **feed, const gchar *in, const gchar *out)
{
  g_autofree gchar *text = g_strdup_printf ("%s ! %s", in, out);
  g_autoptr (Job) job = job_new (text, bench->shrink);
  const FeedOptions options = bench_get_feed_options (bench);
  const int n_frames = bench->n_frames ? bench->n_frames : options.warms_up ? N_FRAMES : 1;

  if (job && !*feed)
    *feed = feed_new (job, "", &options);

  const Reading reading = job && *feed ? feed_measure (*feed, job->out_caps, n_frames) : NO_READING;
  if (!isnan (reading.time))
    return (Outcome){ .reading = reading, .bytes = count_bytes (job, *feed) };

  g_clear_pointer (feed, feed_free);
  bench->failed = TRUE;
  return (Outcome){ .reading = reading, .bytes = NAN };
}

void
run_pairs (Bench *bench)
{
  g_auto (GStrv) formats = list_formats ();
  g_autoptr (GArray) pairs = g_array_new (FALSE, FALSE, sizeof (Pair));
  int n_wanted = 0, n_slow = 0;

  printf ("pair\t" OUTCOME_START "\t" OUTCOME_END "\n");
  fflush (stdout);
  for (gchar **in = formats; *in; in++) {
    g_autoptr (Feed) feed = NULL;

    for (gchar **out = formats; *out; out++) {
      Pair pair;

      g_snprintf (pair.name, sizeof pair.name, "%s-%s", *in, *out);
      if (in == out || !bench_wants (bench, pair.name) || n_wanted++ % bench->every != 0)
        continue;

      pair.outcome = measure (bench, &feed, *in, *out);
      n_slow += get_cost (&pair) * bench->copy_rate > MOST_FLOORS;
      g_array_append_val (pairs, pair);
      if (bench->prints_all)
        print_pair (bench, &pair);
    }
  }

  g_array_sort (pairs, compare_costs);
  for (guint i = 0; i < MIN (pairs->len, N_WORST) && !bench->prints_all; i++)
    print_pair (bench, &g_array_index (pairs, Pair, i));
  if (pairs->len > 0 && isfinite (bench->copy_rate))
    printf ("# %d of %u pairs take over %d floors, and the median takes %.2f\n", n_slow, pairs->len,
        MOST_FLOORS, get_cost (&g_array_index (pairs, Pair, pairs->len / 2)) * bench->copy_rate);
  else
    printf ("# %u pairs ran\n", pairs->len);
}
