/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Passes that only move the codes of packed 4:2:2, for the kernels that cannot work on it as it is.
 */
#include "kernels/v210.h"
#include "process/graph/builder.h"

extern const GstGpuKernelCode gst_gpu_v210_kernels[];

/* A scratch picture with the codes of @image, which is packed 4:2:2, in another @format. */
static GstGpuImage
acquire_like (GstGpuPlanBuilder *builder, GstGpuImage image, const gchar *format)
{
  gst_gpu_image_set_format (&image, gst_gpu_format_find (format));
  image.format.is_v210 = FALSE;
  gst_gpu_builder_acquire_scratch (builder, &image);
  return image;
}

/* Copies the codes within the bounds of @source to @target, which differs only in its layout. */
static void
repack (GstGpuPlanBuilder *builder, GstGpuImage source, GstGpuImage target, const gchar *reason)
{
  source.picture = target.picture = source.bounds;
  source.interlaced = target.interlaced = FALSE;
  source.decoder = target.encoder = GST_GPU_AFFINE_IDENTITY;
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
    source.decoder.m[c][GPU_MAX_COMPONENTS] = (1 << source.format.components[c].depth) / 2.0;
  target.dithered = 0;
  builder->reason = reason;
  gst_gpu_builder_render (builder, gst_gpu_fused_start (&source), &target);
}

static void
pack_v210 (GstGpuPlanBuilder *builder, const GstGpuImage *source, const GstGpuImage *target)
{
  builder->reason = "v210 has three samples in a word";

  GstGpuPass *pass = gst_gpu_builder_add_pass (builder, gst_gpu_v210_kernels, sizeof (GpuV210Args));
  GpuJob *job = &((GpuV210Args *) pass->args)->job;

  gst_gpu_pass_set_plane (pass, job->in, source->planes[0]);
  gst_gpu_pass_set_plane (pass, job->out, target->planes[0]);
  /* An odd width ends with the chroma of a pixel whose luma is not there. */
  job->in->row_size -= source->bounds.w % 2 * 2;
  job->right = job->out->row_size / 4;
  job->bottom = target->planes[0].rows;
  pass->grid[0] = (job->right - 1) / (GPU_V210_WORDS * GPU_THREADS) + 1;
  pass->grid[1] = job->bottom;
  pass->n_jobs = 1;
  gst_gpu_builder_release_scratch (builder, source);
}

void
gst_gpu_builder_align_v210 (GstGpuPlanBuilder *builder, GstGpuImage *image)
{
  if (!image->format.is_v210 || image->alignment >= 8)
    return;

  /* It is copied as if its bytes were grey pixels. */
  GstGpuImage bytes = *image;

  gst_gpu_image_set_format (&bytes, gst_gpu_format_find ("GRAY8"));
  bytes.bounds.w = image->planes[0].row_size;

  GstGpuImage copy = bytes;
  gst_gpu_builder_acquire_scratch (builder, &copy);
  repack (builder, bytes, copy, "the rows of v210 must start on multiples of 8 bytes");
  image->planes[0] = copy.planes[0];
  image->alignment = copy.alignment;
}

GstGpuImage
gst_gpu_builder_acquire_planar_422 (GstGpuPlanBuilder *builder, const GstGpuImage *image)
{
  return acquire_like (builder, *image, gst_gpu_image_is_bytes (image) ? "Y42B" : "I422_10LE");
}

GstGpuImage
gst_gpu_builder_unpack_422 (GstGpuPlanBuilder *builder, const GstGpuImage *image)
{
  GstGpuImage source = *image;

  gst_gpu_builder_align_v210 (builder, &source);

  const GstGpuImage planar = gst_gpu_builder_acquire_planar_422 (builder, &source);
  repack (builder, source, planar, "v210 cannot be sampled as it is");
  return planar;
}

void
gst_gpu_builder_pack_422 (
    GstGpuPlanBuilder *builder, const GstGpuImage *planar, const GstGpuImage *target)
{
  const GstGpuImage packed =
      target->format.is_v210 ? acquire_like (builder, *target, "v210") : *target;

  repack (builder, *planar, packed, "interleaves luma and chroma");
  if (target->format.is_v210)
    pack_v210 (builder, &packed, target);
}

gboolean
gst_gpu_builder_render_packed_422 (
    GstGpuPlanBuilder *builder, GstGpuFused fused, const GstGpuImage *target)
{
  if (!target->format.is_v210)
    return gst_gpu_builder_render (builder, fused, target);

  const GstGpuImage packed = acquire_like (builder, *target, "v210");
  const gboolean is_done = gst_gpu_builder_render (builder, fused, &packed);

  if (is_done)
    pack_v210 (builder, &packed, target);
  gst_gpu_builder_release_scratch (builder, &packed);
  return is_done;
}
