/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The scale stage: where the picture goes between its borders. */
#include <math.h>

#include "process/draft.h"
#include "process/resample.h"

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

/* Lets about @ideal pixels overflow @length, rounding as torchvision's Resize and CenterCrop do. */
static void
overflow (double ideal, gint *start, gint *length)
{
  const gint size = (gint) MIN (ideal + 1e-6, G_MAXINT / 2);

  *start = -(gint) rint ((size - *length) / 2.0);
  *length = size;
}

static void
keep_shape (const GstGpuDraft *draft, GstVideoRectangle *picture)
{
  const GstVideoInfo *in = &draft->in->video;
  const GstVideoInfo *out = &draft->out->video;
  const GpuComponent *chroma = &gst_gpu_format_find (out->finfo->name)->components[1];

  if (in->par_n <= 0 || out->par_n <= 0)
    return;

  /* Width over height: as seen, and then in output pixels. */
  const double pixel = (double) in->par_n / in->par_d;
  const double seen =
      (double) draft->width / draft->height * (draft->turn.transpose ? 1 / pixel : pixel);
  const double shape = seen * out->par_d / out->par_n;
  const double width = picture->h * shape;
  const double height = picture->w / shape;

  if (draft->settings->covers) {
    if (width > picture->w)
      overflow (width, &picture->x, &picture->w);
    else
      overflow (height, &picture->y, &picture->h);
    return;
  }

  /* A size that was rounded to whole pixels needs none. */
  if (fabs (width - picture->w) < 1 || fabs (height - picture->h) < 1)
    return;

  if (width < picture->w)
    centre (width, 1 << chroma->sub_x, &picture->x, &picture->w);
  else
    centre (
        height, 1 << (chroma->sub_y + draft->plan->request.interlaced), &picture->y, &picture->h);
}

void
gst_gpu_stage_scale (GstGpuDraft *draft)
{
  GstVideoRectangle picture = { 0, 0, draft->out->video.width, draft->out->video.height };

  draft->plan->geometry.to = picture;
  if (gst_gpu_custom_resizes (draft->settings, FALSE))
    return;

  if (draft->settings->add_borders || draft->settings->covers)
    keep_shape (draft, &picture);
  if (picture.w != draft->width || picture.h != draft->height)
    gst_gpu_draft_begin (draft, gst_gpu_step_resample);

  draft->width = picture.w;
  draft->height = picture.h;
  draft->plan->geometry.to = picture;
}
