/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/image.h"

#include <math.h>

gboolean
gst_gpu_image_is_cosited (const GstGpuImage *image, gboolean vertically)
{
  return (image->site &
             (vertically ? GST_VIDEO_CHROMA_SITE_V_COSITED : GST_VIDEO_CHROMA_SITE_H_COSITED)) != 0;
}

gboolean
gst_gpu_image_is_full (const GstGpuImage *image)
{
  return image->picture.w == image->width && image->picture.h == image->height;
}

gboolean
gst_gpu_image_is_float (const GstGpuImage *image)
{
  return image->format == gst_gpu_format_float ();
}

static GstGpuSamples
get_samples (const GstGpuImage *image, gboolean vertically, int sub)
{
  const gint start = vertically ? image->picture.y : image->picture.x;
  const gint length = vertically ? image->picture.h : image->picture.w;
  const gint limit = !image->overflows ? G_MAXINT : vertically ? image->height : image->width;
  const gint step = 1 << sub;

  return (GstGpuSamples){
    .origin = gst_gpu_image_is_cosited (image, vertically) ? 0.5 : step / 2.0,
    .step = step,
    .begin = MAX (start, 0) >> sub,
    .end = ((MIN (start + length, limit) - 1) >> sub) + 1,
    .start = start,
    .length = length,
  };
}

GstGpuSamples
gst_gpu_image_get_columns (const GstGpuImage *image, int c)
{
  return get_samples (image, FALSE, image->format->components[c].sub_x);
}

GstGpuSamples
gst_gpu_image_get_rows (const GstGpuImage *image, int c, gint field)
{
  const GpuComponent *component = &image->format->components[c];
  GstGpuSamples rows = get_samples (image, TRUE, component->sub_y);

  /* A picture that reaches the frame's bottom includes the extra chroma row of interlaced 4:2:0. */
  if (field >= 0 && component->sub_y > 0 && rows.end % 2 == 1 &&
      rows.end + 1 == image->rows[component->plane])
    rows.end++;
  return gst_gpu_samples_of_field (rows, field);
}

static GpuSiting
get_siting (GstGpuSamples samples)
{
  return (GpuSiting){
    .bias = (int) lround ((samples.start + 0.5 - samples.origin) * GPU_ONE_PIXEL),
    .shift = ilogb (samples.step),
    .first = samples.begin,
    .last = samples.end - 1,
  };
}

GpuReader
gst_gpu_image_get_reader (const GstGpuImage *image, gint field)
{
  GpuReader reader;

  for (int c = 0; c < GPU_MAX_COMPONENTS; c++)
    reader.inputs[c] = image->format->components[c];
  for (int c = 0; c < 2; c++) {
    reader.x[c] = get_siting (gst_gpu_image_get_columns (image, c));
    reader.y[c] = get_siting (gst_gpu_image_get_rows (image, c, field));
  }
  return reader;
}

void
gst_gpu_image_get_chroma_weights (const GstGpuImage *image, gboolean vertically, float weights[4])
{
  static const float midway[] = { 1, 3, 3, 1 }, cosited[] = { 1, 2, 1, 0 }, own[] = { 0, 1, 0, 0 };
  const float *chosen = gst_gpu_image_is_cosited (image, vertically) ? cosited : midway;

  memcpy (
      weights, vertically && image->format->components[1].sub_y == 0 ? own : chosen, sizeof own);
}
