/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/jobs/job.h"

#include <string.h>

#include "bench/edges-source.h"

#define LARGEST_PADDING 65536

static GstCaps *
parse_end (const gchar *text, int shrink, gboolean is_input)
{
  g_autoptr (GString) line = g_string_new (text);
  const gssize head = (gssize) strcspn (text, ",");

  if (g_str_equal (text, "tensor")) {
    g_string_assign (line, "other/tensors");
  } else if (g_str_equal (text, "deinterlaced")) {
    g_string_assign (line, "video/x-raw");
  } else if (!memchr (text, '/', head)) {
    const gchar *size = memchr (text, '@', head);
    const gchar *cross = size ? memchr (size, 'x', text + head - size) : NULL;

    g_string_printf (line, "video/x-%s,format=%.*s", strspn (text, "rgb") == 4 ? "bayer" : "raw",
        (int) (cross ? size - text : head), text);
    if (cross)
      g_string_append_printf (
          line, ",width=%.*s,height=%s", (int) (cross - size - 1), size + 1, cross + 1);
    else
      g_string_append (line, text + head);
  }

  GstCaps *caps = gst_caps_from_string (line->str);
  if (!caps || gst_caps_get_size (caps) != 1) {
    gst_clear_caps (&caps);
    return NULL;
  }

  GstStructure *fields = gst_caps_get_structure (caps, 0);
  for (int i = 0; i < 2; i++) {
    const gchar *name = i ? "height" : "width";
    int side = i ? 2160 : 3840;

    if (gst_structure_get_int (fields, name, &side) ||
        (is_input && !gst_structure_has_field (fields, name)))
      gst_structure_set (fields, name, G_TYPE_INT, side / shrink, NULL);
  }
  if (is_input && !gst_structure_has_field (fields, "framerate"))
    gst_structure_set (fields, "framerate", GST_TYPE_FRACTION, 30, 1, NULL);
  return caps;
}

/* Writes @contents to a file, and puts its path in the place of @word. */
static TempFile *
substitute (GString *properties, const gchar *word, const gchar *contents)
{
  TempFile *file = temp_file_new (contents, strlen (contents));
  g_autofree gchar *quoted = g_strdup_printf ("\"%s\"", file);

  g_string_replace (properties, word, quoted, 0);
  return file;
}

static gboolean
set_properties (Job *job, const gchar *text, GError **error)
{
  GString *properties = g_string_new (text);

  if (strstr (text, "@cube")) {
    g_autofree gchar *table = cube_text_new (0, JOB_CUBE_SIZE);

    job->cube = substitute (properties, "@cube", table);
  }
  if (strstr (text, "@edges"))
    job->edges = substitute (properties, "@edges", EDGES_SOURCE);
  job->properties = g_string_free (properties, FALSE);

  if (*text)
    return g_shell_parse_argv (job->properties, NULL, &job->settings, error);
  job->settings = g_new0 (gchar *, 1);
  return TRUE;
}

static gboolean
parse (Job *job, const gchar *text, int shrink, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, "!", -1);
  const guint n_parts = g_strv_length (parts);

  if (n_parts != 2 && n_parts != 3)
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, "Write INPUT ! PROPERTIES ! OUTPUT.");

  job->in_caps = parse_end (g_strstrip (parts[0]), shrink, TRUE);
  job->out_caps = parse_end (g_strstrip (parts[n_parts - 1]), shrink, FALSE);
  if (!job->in_caps || !job->out_caps || !gst_caps_is_fixed (job->in_caps))
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT,
        "Write each end as FORMAT[@WIDTHxHEIGHT][,FIELD=VALUE...], or as caps.");

  GstStructure *fields = gst_caps_get_structure (job->in_caps, 0);
  gst_structure_get_int (fields, "pad", &job->pad);
  gst_structure_get_int (fields, "gap", &job->gap);
  gst_structure_remove_fields (fields, "pad", "gap", NULL);
  if (MIN (job->pad, job->gap) < 0 || MAX (job->pad, job->gap) > LARGEST_PADDING)
    return gst_gpu_fail (
        error, GST_GPU_ERROR_FORMAT, "pad and gap must be from 0 to %d.", LARGEST_PADDING);

  job->deinterlaces = g_str_equal (parts[n_parts - 1], "deinterlaced");
  job->is_tensor =
      gst_structure_has_name (gst_caps_get_structure (job->out_caps, 0), "other/tensors");
  if (!gst_gpu_frame_info_from_caps (&job->in, job->in_caps, error))
    return FALSE;
  if (!job->in.layout.format)
    return gst_gpu_fail (error, GST_GPU_ERROR_FORMAT, "The input must be a picture.");
  return set_properties (job, n_parts == 3 ? g_strstrip (parts[1]) : "", error);
}

Job *
job_new (const gchar *text, int shrink)
{
  g_autoptr (Job) job = g_new0 (Job, 1);
  g_autoptr (GError) error = NULL;

  if (parse (job, text, shrink, &error))
    return g_steal_pointer (&job);
  g_printerr ("Cannot read the job \"%s\". %s\n", text, error->message);
  return NULL;
}

void
job_free (Job *job)
{
  gst_clear_caps (&job->in_caps);
  gst_clear_caps (&job->out_caps);
  g_free (job->properties);
  g_strfreev (job->settings);
  g_clear_pointer (&job->cube, temp_file_free);
  g_clear_pointer (&job->edges, temp_file_free);
  g_free (job);
}

const gchar *
job_get (const Job *job, const gchar *name)
{
  const gchar *value = NULL;

  for (gchar **setting = job->settings; *setting; setting++) {
    if (g_str_has_prefix (*setting, name) && (*setting)[strlen (name)] == '=')
      value = *setting + strlen (name) + 1;
  }
  return value;
}

double
job_get_number (const Job *job, const gchar *name, double fallback)
{
  const gchar *value = job_get (job, name);

  return value ? g_ascii_strtod (value, NULL) : fallback;
}

gboolean
job_sets_only (const Job *job, const gchar *const *names)
{
  for (gchar **setting = job->settings; *setting; setting++) {
    g_autofree gchar *name = g_strndup (*setting, strcspn (*setting, "="));

    if (!g_strv_contains (names, name))
      return FALSE;
  }
  return TRUE;
}

GstVideoRectangle
job_get_crop (const Job *job)
{
  const int left = (int) job_get_number (job, "crop-left", 0);
  const int top = (int) job_get_number (job, "crop-top", 0);

  return (GstVideoRectangle){
    .x = left,
    .y = top,
    .w = (int) job->in.layout.width - left - (int) job_get_number (job, "crop-right", 0),
    .h = (int) job->in.layout.height - top - (int) job_get_number (job, "crop-bottom", 0),
  };
}
