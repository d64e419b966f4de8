/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/type-names.h"

#include <gst/video/video.h>

static gboolean
append_type (const GMatchInfo *match, GString *result, gpointer unused)
{
  g_autofree gchar *name = g_match_info_fetch (match, 1);

  g_string_append_printf (result, "(%s)", g_type_from_name (name) ? name : "string");
  return FALSE;
}

static gpointer
prepare (gpointer unused)
{
  /* Most decoders put this into their caps. */
  g_type_ensure (GST_TYPE_VIDEO_MULTIVIEW_FLAGSET);
  /* GStreamer's own short names are in lower case, and a bracket in a string is escaped. */
  return g_regex_new ("\\(([A-Z]\\w*)\\)", G_REGEX_RAW, 0, NULL);
}

gchar *
gst_gpu_replace_unknown_types (const gchar *text)
{
  static GOnce once = G_ONCE_INIT;
  const GRegex *cast = g_once (&once, prepare, NULL);

  return g_regex_replace_eval (cast, text, -1, 0, 0, append_type, NULL, NULL);
}
