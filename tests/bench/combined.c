/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/combined.h"

#include <string.h>

#define CUBE_SIZE 33

Reference
combined_get_reference (void)
{
  static GstGpuSettings stages;
  const GstGpuMargins crop = COMBINED_CROP;

  if (!stages.lut)
    stages = *STAGES (COMBINED_LENS, .lut = lut_new (0, CUBE_SIZE), .sharpen = 0.5);
  return (Reference){
    .from = { crop.left, crop.top, 3840 - crop.left - crop.right, 2160 - crop.top - crop.bottom },
    .method = "lanczos",
    .border = 0xff000000,
    .stages = &stages,
  };
}

gchar *
combined_get_properties (TempFile **table)
{
  const Reference reference = combined_get_reference ();
  const GstGpuMargins crop = COMBINED_CROP;
  g_autofree gchar *text = cube_text_new (0, CUBE_SIZE);
  GString *line = g_string_new (NULL);

  *table = temp_file_new (text, strlen (text));
  g_string_printf (line,
      "crop-left=%d crop-right=%d crop-top=%d crop-bottom=%d scale-method=%s lut-location=\"%s\" "
      "sharpen=%g undistort=\"",
      crop.left, crop.right, crop.top, crop.bottom, reference.method, *table,
      reference.stages->sharpen);
  for (int i = 0; i < 9; i++)
    g_string_append_printf (line, "%c%g", i ? ',' : '<', reference.stages->undistort[i]);
  return g_string_free (g_string_append (line, ">\""), FALSE);
}
