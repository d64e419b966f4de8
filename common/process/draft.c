/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/draft.h"

#include "process/resample.h"

#define SCRATCH_ALIGNMENT 16

GstGpuImage
gst_gpu_draft_get_scratch (GstGpuDraft *draft, const GstGpuFormat *format, gint width, gint height)
{
  const GstGpuSurfaceId id = draft->src.view.surface == GST_GPU_SURFACE_SCRATCH_A
      ? GST_GPU_SURFACE_SCRATCH_B
      : GST_GPU_SURFACE_SCRATCH_A;
  const gint stride =
      GST_ROUND_UP_N (GST_ROUND_UP_2 (width) * format->components[0].step, SCRATCH_ALIGNMENT);
  GstGpuSurface *surface = &draft->plan->surfaces[id];

  surface->size = MAX (surface->size, (gsize) stride * height);
  return (GstGpuImage){
    .format = format,
    .view = { id, { stride } },
    .width = width,
    .height = height,
    .rows = { height },
    .alignment = SCRATCH_ALIGNMENT,
    .picture = { 0, 0, width, height },
  };
}

/* Whether each field has a row of every component. */
static gboolean
has_two_fields (const GstGpuImage *image)
{
  return image->picture.h > 1 << image->format->components[1].sub_y;
}

void
gst_gpu_draft_close (GstGpuDraft *draft, const GstGpuImage *dst)
{
  const gboolean by_field =
      draft->interlaced && has_two_fields (&draft->src) && has_two_fields (dst);

  draft->dst = *dst;
  for (draft->field = by_field ? 0 : -1; draft->field < (by_field ? 2 : 0); draft->field++)
    draft->step (draft);

  draft->field = -1;
  draft->src = *dst;
  draft->step = NULL;
  draft->turn = (GpuTurn){ FALSE };
  draft->shade = (GpuShade){ FALSE };
  draft->matrix = GST_GPU_AFFINE_IDENTITY;
}

void
gst_gpu_draft_begin_on_floats (GstGpuDraft *draft, GstGpuStep step)
{
  const GstGpuImage floats =
      gst_gpu_draft_get_scratch (draft, gst_gpu_format_float (), draft->width, draft->height);

  if (!draft->step)
    draft->step = gst_gpu_step_resample;
  gst_gpu_draft_close (draft, &floats);
  draft->step = step;
}

void
gst_gpu_draft_begin (GstGpuDraft *draft, GstGpuStep step)
{
  if (draft->step && draft->step != step)
    gst_gpu_draft_begin_on_floats (draft, step);
  draft->step = step;
}

GpuMatrix
gst_gpu_draft_take_matrix (GstGpuDraft *draft)
{
  const GpuMatrix matrix = gst_gpu_affine_to_matrix (&draft->matrix);

  draft->matrix = GST_GPU_AFFINE_IDENTITY;
  return matrix;
}

void
gst_gpu_draft_send (GstGpuDraft *draft, GstGpuSurfaceId surface, GBytes *contents)
{
  draft->plan->surfaces[surface] =
      (GstGpuSurface){ g_bytes_get_size (contents), g_bytes_ref (contents) };
}

gboolean
gst_gpu_draft_keeps_rgb (const GstGpuDraft *draft)
{
  const GstGpuCustom *custom = draft->settings->custom;

  return !draft->recoloured && (!custom || custom->program->is_full_form) &&
      draft->settings->dither == GST_GPU_DITHER_NONE &&
      gst_gpu_format_get_rgb_size (gst_gpu_format_find (draft->out->video.finfo->name)) > 0 &&
      gst_gpu_encodings_agree (&draft->in->video, &draft->out->video);
}

gint
gst_gpu_draft_count_rows (const GstGpuDraft *draft)
{
  const GstGpuSamples rows = gst_gpu_image_get_rows (&draft->dst, 0, draft->field);

  return rows.end - rows.begin;
}

/* A filter may overshoot RGB, as torchvision's does. Other input is clipped, as it is on its way to
 * RGB anywhere else.
 */
static GpuFloats
get_floats (const GstGpuDraft *draft)
{
  const GstGpuSettings *settings = draft->settings;
  const gboolean clips = !draft->in->is_video || GST_VIDEO_INFO_IS_YUV (&draft->in->video);
  GpuFloats floats = { (int) settings->float_size, clips ? 0 : -G_MAXFLOAT,
    clips ? 255 : G_MAXFLOAT };

  for (int c = 0; c < 3; c++) {
    floats.gain[c] = (float) (1 / (255 * settings->std[c]));
    floats.bias[c] = (float) (-settings->mean[c] / settings->std[c]);
  }
  return floats;
}

GpuSink
gst_gpu_draft_get_sink (const GstGpuDraft *draft)
{
  const GstGpuFormat *format = draft->dst.format;
  const guint pixel_size = gst_gpu_format_get_pixel_size (format);
  const gboolean is_word = pixel_size % 2 == 0 && format->model != GST_GPU_MODEL_GREY;
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&draft->out->video);
  const GstGpuAffine encoder = gst_gpu_encoding_get_encoder (&encoding);
  GpuSink sink = {
    .shade = draft->shade,
    .matrix = gst_gpu_affine_to_matrix (&draft->matrix),
    .pixel_size = is_word ? (int) pixel_size : 0,
    .dither = draft->settings->dither == GST_GPU_DITHER_BAYER,
  };
  double border[GPU_MAX_COMPONENTS];

  gst_gpu_unpack_colour (draft->settings->border_color, border);
  gst_gpu_affine_apply (&encoder, border);
  for (int c = 0; c < GPU_MAX_COMPONENTS; c++) {
    sink.outputs[c] = format->components[c];
    sink.border[c] = (float) border[c];
  }
  if (format == &draft->floats)
    sink.floats = get_floats (draft);
  if (gst_gpu_format_get_rgb_size (format) == 4)
    sink.filler = gst_gpu_format_match_bytes (format, format, (int[4]){ 0 });
  return sink;
}

GstGpuPass *
gst_gpu_draft_add_pass (GstGpuDraft *draft, const GstGpuKernelCode *code, gconstpointer args,
    gsize args_size, GstGpuTiling tiling)
{
  GArray *passes = draft->plan->passes;
  const GstGpuPass pass = {
    .code = code,
    .grid = { (tiling.width - 1) / (tiling.tile_width ? tiling.tile_width : GPU_TILE_WIDTH) + 1,
        (tiling.height - 1) / (tiling.tile_height ? tiling.tile_height : GPU_TILE_HEIGHT) + 1 },
    .shared_size = tiling.shared_size,
    .args = g_memdup2 (args, args_size),
    .args_size = args_size,
    .src = draft->src.view,
    .dst = draft->dst.view,
    .field = draft->field,
  };

  g_array_append_val (passes, pass);
  return &g_array_index (passes, GstGpuPass, passes->len - 1);
}
