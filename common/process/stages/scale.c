/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The scale stage: where the picture goes between its borders. */
#include <math.h>

#include "process/stages/stage.h"

/* Centres about @ideal pixels in @length. The edges fall on multiples of @unit, so that no chroma
 * sample is shared between picture and border. */
static void
centre (double ideal, gint unit, gint *start, gint *length)
{
  const gint size = MAX (1, (gint) lround (ideal / unit)) * unit;

  if (size < *length) {
    *start += (*length - size) / 2 / unit * unit;
    *length = size;
  }
}

/* Lets about @ideal pixels overflow @length, rounding as torchvision's Resize and CenterCrop do. */
static void
overflow (double ideal, gint *start, gint *length)
{
  const gint size = (gint) MIN (ideal + 1e-6, G_MAXINT / 2);

  *start -= (gint) rint ((size - *length) / 2.0);
  *length = size;
}

static void
keep_shape (const GstGpuGraph *graph, GstVideoRectangle *picture)
{
  const GstVideoInfo *in = &graph->in->video;
  const GstVideoInfo *out = &graph->out->video;
  const GpuComponent *chroma = &gst_gpu_format_find (out->finfo->name)->components[1];

  if (in->par_n <= 0 || out->par_n <= 0)
    return;

  /* Width over height: as seen, and then in output pixels. */
  const double pixel = (double) in->par_n / in->par_d;
  const double seen =
      (double) graph->width / graph->height * (graph->geometry.turn.transpose ? 1 / pixel : pixel);
  const double shape = seen * out->par_d / out->par_n;
  const double width = picture->h * shape;
  const double height = picture->w / shape;

  if (graph->settings->covers) {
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
    centre (height, 1 << (chroma->sub_y + graph->interlaced), &picture->y, &picture->h);
}

static void
emit (GstGpuGraph *graph)
{
  const GstGpuSettings *settings = graph->settings;
  GstVideoRectangle *picture = &graph->geometry.to;

  if (settings->custom && settings->kernel_resizes)
    return;
  if (settings->add_borders || settings->covers)
    keep_shape (graph, picture);
  if (picture->w == graph->width && picture->h == graph->height)
    return;

  gst_gpu_graph_premultiply (graph);
  graph->width = picture->w;
  graph->height = picture->h;
  gst_gpu_graph_add (graph, GST_GPU_OP_SCALE)->filter =
      (GstGpuScaleFilter){ settings->scale_method, settings->antialias };
  gst_gpu_graph_unpremultiply (graph);
}

static const GEnumValue methods[] = {
  { GST_GPU_SCALE_NEAREST, "The nearest pixel", "nearest" },
  { GST_GPU_SCALE_BILINEAR, "Bilinear", "bilinear" },
  { GST_GPU_SCALE_BICUBIC, "Bicubic, with a = -0.5", "bicubic" },
  { GST_GPU_SCALE_LANCZOS, "Lanczos, with three lobes", "lanczos" },
  { GST_GPU_SCALE_AREA, "The mean of exactly what each pixel covers", "area" },
  { 0 },
};

static const GstGpuProperty properties[] = {
  { "scale-method", "Scale method", "The filter that changes the size",
      GST_GPU_FIELD (scale_method, G_TYPE_ENUM), .enum_name = "GstGpuScaleMethod",
      .values = methods },
  { "antialias", "Antialias", "Widen the filter when shrinking, so that every input pixel counts",
      GST_GPU_FIELD (antialias, G_TYPE_BOOLEAN) },
  { "add-borders", "Add borders",
      "Keep the picture's shape with borders, if the output has another",
      GST_GPU_FIELD (add_borders, G_TYPE_BOOLEAN) },
  { "border-color", "Border colour",
      "The colour of borders, and of what a warp finds outside the picture, as 0xAARRGGBB",
      GST_GPU_FIELD (border_color, G_TYPE_UINT), .most = G_MAXUINT32 },
  { NULL },
};

const GstGpuStage gst_gpu_stage_scale = { "scale", properties, emit };
