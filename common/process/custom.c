/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stages that run the user's kernel. The simple form is a step like any other. The full form
 * needs raw planes, so the other stages pack their result for it, unless the input will do. */
#include "kernels/custom-args.h"

#include "process/draft.h"

G_STATIC_ASSERT (sizeof ((GpuCustomArgs *) NULL)->params == GPU_PARAMS_SIZE);

static gboolean
has_form (const GstGpuSettings *settings, gboolean is_full_form)
{
  return settings->custom && settings->custom->program->is_full_form == is_full_form;
}

gboolean
gst_gpu_custom_resizes (const GstGpuSettings *settings, gboolean is_full_form)
{
  return has_form (settings, is_full_form) && settings->kernel_resizes;
}

/* @size is that of what the kernel writes. */
static void
add_surfaces (GstGpuDraft *draft, const GstGpuFormat *format, gsize size)
{
  const GstGpuCustom *custom = draft->settings->custom;

  for (guint i = 0; i < custom->n_arrays; i++)
    gst_gpu_draft_send (draft, GST_GPU_SURFACE_ARRAYS + i, custom->arrays[i]->data);
  if (custom->program->uses_previous) {
    draft->plan->surfaces[GST_GPU_SURFACE_PREVIOUS].size = size;
    draft->plan->previous_format = format;
  }
}

static GpuPicture
get_picture (const GstGpuImage *image, const GstGpuAffine *to_rgb)
{
  return (GpuPicture){
    .width = image->picture.w,
    .height = image->picture.h,
    .reader = gst_gpu_image_get_reader (image, -1),
    .to_rgb = gst_gpu_affine_to_matrix (to_rgb),
  };
}

static void
step_custom (GstGpuDraft *draft)
{
  const GstGpuImage *dst = &draft->dst;
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&draft->out->video);
  const GstGpuAffine from_output = gst_gpu_image_is_float (dst)
      ? GST_GPU_AFFINE_IDENTITY
      : gst_gpu_encoding_get_decoder (&encoding);
  GpuCustomArgs args = {
    .input = get_picture (&draft->src, &draft->before_custom),
    .previous = get_picture (dst, &from_output),
    .sink = gst_gpu_draft_get_sink (draft),
  };

  /* The kernel sees both fields. */
  if (draft->field > 0)
    return;

  gst_gpu_image_get_chroma_weights (dst, FALSE, args.across);
  gst_gpu_image_get_chroma_weights (dst, TRUE, args.down);
  add_surfaces (draft, dst->format,
      dst->view.surface == GST_GPU_SURFACE_OUTPUT ? draft->out->layout.size
                                                  : (gsize) dst->view.strides[0] * dst->height);
  gst_gpu_draft_add_pass (draft, NULL, &args, sizeof args,
      (GstGpuTiling){ dst->width, dst->height,
          .shared_size = sizeof (GpuFloat4[GPU_CUSTOM_ROWS][GPU_CUSTOM_PITCH]) })
      ->field = -1;
}

void
gst_gpu_stage_custom (GstGpuDraft *draft)
{
  if (!has_form (draft->settings, FALSE))
    return;

  /* Each field has chroma of its own, which only resampling knows. */
  if (draft->step || draft->shade.has_light || draft->shade.has_lut ||
      (draft->interlaced && draft->src.format->components[1].sub_y > 0))
    gst_gpu_draft_begin_on_floats (draft, step_custom);
  else
    gst_gpu_draft_begin (draft, step_custom);

  draft->before_custom = draft->matrix;
  draft->matrix = GST_GPU_AFFINE_IDENTITY;
  draft->custom_makes_chroma = !draft->interlaced;
  draft->width = draft->plan->geometry.to.w;
  draft->height = draft->plan->geometry.to.h;
}

void
gst_gpu_stage_prepare_full_kernel (GstGpuDraft *draft)
{
  const GstGpuLayout *layout = &draft->staged.layout;

  if (!has_form (draft->settings, TRUE))
    return;

  draft->final = draft->out;
  draft->staged = *draft->out;
  if (draft->settings->kernel_resizes) {
    g_autoptr (GstCaps) caps = gst_video_info_to_caps (&draft->out->video);
    GstVideoInfo size = draft->in->video;

    size.width = MIN (draft->plan->request.visible.w, GST_GPU_MAX_SIDE);
    size.height = MIN (draft->plan->request.visible.h, GST_GPU_MAX_SIDE);
    gst_gpu_framing_apply (&draft->settings->framing, &size);
    gst_caps_set_simple (caps, "width", G_TYPE_INT, MAX (size.width, 1), "height", G_TYPE_INT,
        MAX (size.height, 1), "pixel-aspect-ratio", GST_TYPE_FRACTION, size.par_n, size.par_d,
        NULL);
    gst_gpu_frame_info_from_caps (&draft->staged, caps, NULL);
    draft->staged.peak = draft->out->peak;
  }

  draft->out = &draft->staged;
  draft->out_view.surface = GST_GPU_SURFACE_STAGED;
  for (guint p = 0; p < layout->n_planes; p++) {
    draft->out_view.strides[p] = (gint) layout->planes[p].stride;
    draft->out_view.offsets[p] = layout->planes[p].offset;
  }
}

static gboolean
input_will_do (const GstGpuDraft *draft)
{
  const GstGpuRequest *request = &draft->plan->request;
  const GstVideoRectangle whole = { 0, 0, draft->in->video.width, draft->in->video.height };

  return gst_gpu_plan_keeps_format (draft->in, draft->out) &&
      gst_gpu_plan_is_idle (draft->in, draft->out, draft->settings) && request->alignment >= 4 &&
      memcmp (&request->visible, &whole, sizeof whole) == 0;
}

void
gst_gpu_stage_full_kernel (GstGpuDraft *draft)
{
  if (!has_form (draft->settings, TRUE))
    return;

  const GstVideoInfo *in = &draft->out->video, *out = &draft->final->video;
  const guint *block = draft->settings->custom->program->block;
  GpuKernelArgs args = {
    .version = GPU_KERNEL_VERSION,
    .in = { .width = in->width, .height = in->height },
    .out = { .width = out->width, .height = out->height },
    .previous = { .width = out->width, .height = out->height },
  };

  if (input_will_do (draft)) {
    g_array_set_size (draft->plan->passes, 0);
    g_array_set_size (draft->tables, 0);
    draft->src.view = (GstGpuView){ GST_GPU_SURFACE_INPUT };
  } else {
    draft->plan->surfaces[GST_GPU_SURFACE_STAGED].size = draft->out->layout.size;
  }
  if (draft->settings->kernel_resizes)
    draft->plan->geometry.to = (GstVideoRectangle){ 0, 0, out->width, out->height };

  g_strlcpy (args.format, out->finfo->name, sizeof args.format);
  add_surfaces (draft, draft->src.format, draft->final->layout.size);
  draft->dst.view = (GstGpuView){ GST_GPU_SURFACE_OUTPUT };
  gst_gpu_draft_add_pass (draft, NULL, &args, sizeof args,
      (GstGpuTiling){ out->width, out->height, (gint) block[0], (gint) block[1] });
}

static void
bind_image (GpuImage *image, const GpuPlanes *planes)
{
  memcpy (image->planes, planes->data, sizeof image->planes);
  memcpy (image->strides, planes->stride, sizeof image->strides);
}

void
gst_gpu_custom_bind (const GstGpuCustom *custom, const GstGpuPass *pass, const GpuBindings *bound,
    const GstGpuMoment *moment)
{
  if (custom->program->is_full_form) {
    GpuKernelArgs *args = pass->args;

    bind_image (&args->in, &bound->src);
    bind_image (&args->out, &bound->dst);
    bind_image (&args->previous, &moment->previous);
    args->has_previous = moment->previous.data[0] != NULL;
    args->number = moment->number;
    args->time = moment->time;
    memcpy (args->param_bytes, moment->params, GPU_PARAMS_SIZE);
  } else {
    GpuCustomArgs *args = pass->args;

    args->bound = *bound;
    args->input.planes = bound->src;
    args->previous.planes = moment->previous;
    args->has_previous = moment->previous.data[0] != NULL;
    args->number = moment->number;
    args->time = moment->time;
    memcpy (args->params, moment->params, GPU_PARAMS_SIZE);
  }
}
