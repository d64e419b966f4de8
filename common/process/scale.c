/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The scale stage: the filter, and where the picture goes between its borders. */
#include <math.h>

#include "process/draft.h"

/* Centres about @ideal pixels in @length. The edges fall on multiples of @unit, so that no chroma
 * sample is shared between picture and border. */
static void
centre (double ideal, gint unit, gint *start, gint *length)
{
  const gint size = MAX (1, (gint) lround (ideal / unit)) * unit;

  if (size < *length) {
    *start = (*length - size) / 2 / unit * unit;
    *length = size;
  }
}

static void
add_borders (GstGpuDraft *draft)
{
  const GstVideoInfo *in = &draft->in.info->video;
  const GstVideoInfo *out = &draft->out.info->video;
  const GpuComponent *chroma = &draft->out.format->components[1];
  GstVideoRectangle *picture = &draft->out.picture;

  if (in->par_n <= 0 || out->par_n <= 0)
    return;

  /* Width over height: as seen, and then in output pixels. */
  const double seen = (double) draft->in.picture.w / draft->in.picture.h * in->par_n / in->par_d;
  const double shape = (draft->turn.transpose ? 1 / seen : seen) * out->par_d / out->par_n;
  const double width = picture->h * shape;
  const double height = picture->w / shape;

  /* A size that was rounded to whole pixels needs none. */
  if (fabs (width - picture->w) < 1 || fabs (height - picture->h) < 1)
    return;

  if (width < picture->w)
    centre (width, 1 << chroma->sub_x, &picture->x, &picture->w);
  else
    centre (height, 1 << (chroma->sub_y + draft->request->interlaced), &picture->y, &picture->h);
}

void
gst_gpu_stage_scale (GstGpuDraft *draft)
{
  const GstGpuSettings *settings = &draft->request->settings;

  draft->filter = (GstGpuFilter){ settings->scale_method, settings->antialias };
  if (settings->add_borders)
    add_borders (draft);
}
