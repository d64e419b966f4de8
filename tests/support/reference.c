/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stacks the reference's layers, and packs the topmost. */
#include <math.h>

#include "support/layer.h"

typedef struct {
  Layer *top;
  gboolean is_finished; /* the top is scaled and recoloured already */
  GstVideoRectangle to;
} Stack;

GstGpuSettings
reference_get_settings (const Reference *r)
{
  static const gchar *const methods[] = { "nearest", "bilinear", "bicubic", "lanczos", "area" };
  GstGpuSettings settings = r->stages ? *r->stages : gst_gpu_settings_default;

  settings.framing.direction = r->direction;
  settings.antialias = !r->aliased;
  settings.add_borders = r->to.w > 0;
  settings.border_color = r->border;
  for (GstGpuScaleMethod method = 0; method < G_N_ELEMENTS (methods); method++) {
    if (g_str_equal (r->method ? r->method : "bilinear", methods[method]))
      settings.scale_method = method;
  }
  return settings;
}

double
layer_at (const Layer *layer, int c, int x, int y)
{
  const gsize index = (gsize) y * layer->picture.w + x;
  double offset, scale;

  if (!layer->stage) {
    quantisation (&layer->info, c, &offset, &scale);
    if (GST_VIDEO_INFO_IS_GRAY (&layer->info)) {
      const GstGpuFraming *framing = &layer->settings->framing;
      const double white = framing->white_level ? framing->white_level : offset + scale;

      offset = framing->black_level ? framing->black_level : offset;
      scale = white - offset;
    }
    return (picture_at (layer->reference->in, c, x, y) - offset) / scale;
  }
  if (!layer->known[index])
    layer->stage (layer, x, y, layer->pixels[index]);
  layer->known[index] = TRUE;
  return layer->pixels[index][c];
}

static void
push (Stack *stack, Stage stage, int width, int height)
{
  Layer *layer = g_memdup2 (stack->top, sizeof (Layer));

  gst_video_info_set_format (&layer->info, GST_VIDEO_FORMAT_RGBA, width, height);
  layer->picture = (GstVideoRectangle){ 0, 0, width, height };
  layer->below = stack->top;
  layer->stage = stage;
  layer->pixels = g_malloc_n ((gsize) width * height, sizeof *layer->pixels);
  layer->known = g_malloc0_n (width, height);
  stack->top = layer;
}

static void
stage_scale (const Layer *layer, int x, int y, double *rgba)
{
  resample (layer->below, TRUE, &layer->info, layer->picture, 0, x, y, rgba);
  recolour (layer, rgba);
}

static void
stage_resize (const Layer *layer, int x, int y, double *rgba)
{
  resample (layer->below, TRUE, &layer->info, layer->picture, 0, x, y, rgba);
}

static void
stage_recolour (const Layer *layer, int x, int y, double *rgba)
{
  resample (layer->below, FALSE, &layer->info, layer->picture, 0, x, y, rgba);
  recolour (layer, rgba);
}

static void
stage_premultiply (const Layer *layer, int x, int y, double *rgba)
{
  resample (layer->below, FALSE, &layer->info, layer->picture, 0, x, y, rgba);
  for (int c = 0; c < 3; c++)
    rgba[c] *= rgba[3];
}

static void
stage_unpremultiply (const Layer *layer, int x, int y, double *rgba)
{
  rgba[3] = layer_at (layer->below, 3, x, y);
  for (int c = 0; c < 3; c++)
    rgba[c] = rgba[3] > 0 ? CLAMP (layer_at (layer->below, c, x, y) / rgba[3], 0, 1) : 0;
}

static void
push_if (Stack *stack, gboolean condition, Stage stage)
{
  if (condition)
    push (stack, stage, stack->top->picture.w, stack->top->picture.h);
}

static GstVideoRectangle
or_whole (GstVideoRectangle part, const GstVideoInfo *info)
{
  return part.w > 0 ? part : (GstVideoRectangle){ 0, 0, info->width, info->height };
}

static Stack
stack_new (const Reference *r)
{
  const GstGpuSettings *s = r->stages ? r->stages : &gst_gpu_settings_default;
  const GstGpuArray *remap = s->framing.remap;
  const Layer input = { r, s, r->in->info, or_whole (r->from, &r->in->info) };
  Stack stack = { g_memdup2 (&input, sizeof input), .to = or_whole (r->to, r->out) };

  if (r->bayer)
    push (&stack, stage_demosaic, input.picture.w, input.picture.h);

  const gboolean warps =
      remap || s->undistort[0] != 0 || s->fisheye[0] != 0 || s->perspective[8] != 0;
  push_if (&stack, warps && s->premultiply, stage_premultiply);
  if (remap)
    push (&stack, stage_warp, (int) remap->shape[1], (int) remap->shape[0]);
  else
    push_if (&stack, warps, stage_warp);
  push_if (&stack, warps && s->premultiply, stage_unpremultiply);

  const gboolean scales_premultiplied =
      s->premultiply && (stack.top->picture.w != stack.to.w || stack.top->picture.h != stack.to.h);
  const gboolean filters_premultiplied = s->premultiply && s->blur + s->sharpen > 0;

  /* Without these, each component goes straight to the output's samples. */
  stack.is_finished = scales_premultiplied || light_changes (&input) || s->lut ||
      s->denoise + s->blur + s->sharpen > 0;
  push_if (&stack, scales_premultiplied, stage_premultiply);
  if (stack.is_finished)
    push (&stack, scales_premultiplied ? stage_resize : stage_scale, stack.to.w, stack.to.h);
  push_if (&stack, scales_premultiplied, stage_unpremultiply);
  push_if (&stack, scales_premultiplied, stage_recolour);
  push_if (&stack, s->denoise > 0, stage_denoise);
  push_if (&stack, filters_premultiplied, stage_premultiply);
  push_if (&stack, s->blur > 0, stage_blur);
  push_if (&stack, s->sharpen > 0, stage_sharpen);
  push_if (&stack, filters_premultiplied, stage_unpremultiply);
  return stack;
}

static void
stack_clear (Stack *stack)
{
  for (Layer *layer; (layer = stack->top); g_free (layer)) {
    stack->top = layer->below;
    g_free (layer->pixels);
    g_free (layer->known);
  }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Stack, stack_clear)

static gboolean
is_inside (int sample, guint sub, int start, int length)
{
  return (sample + 1) << sub > start && sample << sub < start + length;
}

static double
code_at (const Stack *stack, int c, int x, int y)
{
  const Reference *r = stack->top->reference;
  const GstVideoFormatInfo *format = r->out->finfo;
  const GstVideoInfo *model = r->out;
  double v[4], offset, scale;

  if (is_inside (x, format->w_sub[c], stack->to.x, stack->to.w) &&
      is_inside (y, format->h_sub[c], stack->to.y, stack->to.h)) {
    resample (stack->top, !stack->is_finished, r->out, stack->to, c, x, y, v);
    if (!stack->is_finished)
      recolour (stack->top, v);
    /* The grey of a YUV picture is its luma. */
    if (GST_VIDEO_INFO_IS_GRAY (r->out) && GST_VIDEO_INFO_IS_YUV (&r->in->info) &&
        !light_changes (stack->top))
      model = &r->in->info;
  } else {
    unpack_border (r, v);
  }

  from_rgb (model, v);
  quantisation (r->out, c, &offset, &scale);
  return CLAMP (offset + scale * v[c], 0, (1 << format->depth[c]) - 1);
}

double
reference_at (const Reference *reference, int c, int x, int y)
{
  g_auto (Stack) stack = stack_new (reference);

  return code_at (&stack, c, x, y);
}

Difference
reference_compare (const Reference *reference, const Picture *actual, gsize step)
{
  g_auto (Stack) stack = stack_new (reference);
  Difference difference = { 0 };
  gsize count = 0;

  for (int c = 0; c < actual->n_components; c++) {
    for (gsize i = 0; i < (gsize) actual->width[c] * actual->height[c]; i += step, count++) {
      const int x = (int) (i % actual->width[c]);
      const int y = (int) (i / actual->width[c]);
      const double error = picture_at (actual, c, x, y) - code_at (&stack, c, x, y);

      if (!(fabs (error) <= difference.largest))
        difference =
            (Difference){ isnan (error) ? INFINITY : fabs (error), difference.mean, c, x, y };
      difference.mean += error;
    }
  }
  difference.mean /= (double) count;
  return difference;
}
