/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The first and the last stage: from the input's codes to R'G'B', and from that to the output's. */
#include "process/draft.h"
#include "process/kernels.h"
#include "process/light.h"
#include "process/resample.h"

static GstGpuImage
image_of (const GstGpuFrameInfo *info, GstGpuView view, GstVideoRectangle picture)
{
  return (GstGpuImage){
    .format = gst_gpu_format_find (info->video.finfo->name),
    .view = view,
    .width = info->video.width,
    .height = info->video.height,
    .site = info->video.chroma_site,
    .picture = picture,
  };
}

/* Where the samples of @packed, which is v210, lie with two bytes each. */
static GstGpuImage
unpacked_image (GstGpuDraft *draft, const GstGpuImage *packed, gint width, gint height)
{
  GstGpuImage image = gst_gpu_draft_get_scratch (draft, packed->format, width, height);

  image.site = packed->site;
  image.picture = packed->picture;
  return image;
}

static void
add_v210_pass (GstGpuDraft *draft, const GstGpuKernelCode *code, const GstGpuImage *unpacked,
    const GstGpuImage *dst, gsize row_size)
{
  /* An odd width ends with the chroma of a pixel whose luma is not there. Unpacking gives that luma
   * all the same, because later passes load whole words. */
  const gint n_samples = 2 * unpacked->width + unpacked->width % 2 * (row_size ? 1 : 2);
  const GpuV210Args args = { .n_words = row_size ? (int) row_size / 4 : (n_samples + 2) / 3,
    .height = unpacked->height,
    .n_samples = n_samples };

  draft->dst = *dst;
  gst_gpu_draft_add_pass (
      draft, code, &args, sizeof args, (GstGpuTiling){ args.n_words, args.height });
  draft->src = *dst;
}

void
gst_gpu_stage_unpack (GstGpuDraft *draft)
{
  const GstGpuRequest *request = &draft->plan->request;
  const GstVideoRectangle *visible = &request->visible;
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&draft->in->video);

  draft->src = image_of (draft->in, (GstGpuView){ GST_GPU_SURFACE_INPUT }, *visible);
  draft->src.alignment = request->alignment;
  for (int p = 0; p < GPU_MAX_PLANES; p++)
    draft->src.rows[p] = request->rows[p];
  draft->interlaced = request->interlaced;
  draft->matrix = gst_gpu_encoding_get_decoder (&encoding);

  if (draft->src.format->is_v210) {
    const GstGpuImage unpacked =
        unpacked_image (draft, &draft->src, visible->x + visible->w, visible->y + visible->h);

    add_v210_pass (draft, &gst_gpu_kernel_unpack_v210, &unpacked, &unpacked, 0);
  }
}

static GstGpuAffine
get_encoder (const GstGpuDraft *draft)
{
  const GstGpuEncoding in = gst_gpu_encoding_of (&draft->in->video);
  GstGpuEncoding out = gst_gpu_encoding_of (&draft->out->video);

  /* The grey of a YUV picture is its luma, whatever the matrix. */
  if (in.format->model == GST_GPU_MODEL_YUV && out.format->model == GST_GPU_MODEL_GREY &&
      !gst_gpu_light_changes (&draft->in->video, &draft->out->video, draft->settings)) {
    out.kr = in.kr;
    out.kb = in.kb;
  }
  return gst_gpu_encoding_get_encoder (&out);
}

void
gst_gpu_stage_pack (GstGpuDraft *draft)
{
  const GstGpuLayout *layout = &draft->out->layout;
  GstGpuImage output = image_of (draft->out, draft->out_view, draft->plan->geometry.to);
  const gboolean is_subsampled = gst_gpu_format_is_subsampled (output.format);

  for (guint p = 0; p < layout->n_planes; p++)
    output.rows[p] = (gint) layout->planes[p].rows;
  output.overflows = draft->settings->covers;
  if (draft->settings->float_size > 0) {
    draft->floats = gst_gpu_format_widen (output.format, (int) draft->settings->float_size);
    output.format = &draft->floats;
  }

  /* Borders come only from resampling, and chroma from that or a user's kernel. Resampling filters
   * before it shades. */
  if (is_subsampled && (draft->shade.has_light || draft->shade.has_lut))
    gst_gpu_draft_begin_on_floats (draft, gst_gpu_step_resample);
  else if ((is_subsampled && !draft->custom_makes_chroma) || !gst_gpu_image_is_full (&output) ||
      !draft->step)
    gst_gpu_draft_begin (draft, gst_gpu_step_resample);
  draft->matrix = gst_gpu_affine_chain (draft->matrix, get_encoder (draft));

  if (output.format->is_v210) {
    const GstGpuImage unpacked = unpacked_image (draft, &output, output.width, output.height);

    gst_gpu_draft_close (draft, &unpacked);
    add_v210_pass (
        draft, &gst_gpu_kernel_pack_v210, &unpacked, &output, layout->planes[0].row_size);
  } else {
    gst_gpu_draft_close (draft, &output);
  }
}
