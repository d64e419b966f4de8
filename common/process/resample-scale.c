/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up kernels/scale.h. */
#include "process/kernels.h"
#include "process/records.h"
#include "process/resample.h"

#define LONGEST_RUN 248

static gboolean
add_long_pass (GstGpuDraft *draft, GpuScaleArgs *args, int kind)
{
  static const GstGpuKernelCode *const kernels[] = {
    [GPU_SCALE_RGB_32] = &gst_gpu_kernel_scale_rgb32,
    [GPU_SCALE_WORDS] = &gst_gpu_kernel_scale_words,
    [GPU_SCALE_FLOATS] = &gst_gpu_kernel_scale_floats,
  };
  const GstGpuImage *src = &draft->src;

  args->run = gst_gpu_records_choose_run (draft->tables, &args->x, GPU_SCALE_WIDTH, LONGEST_RUN);
  args->last_left = src->picture.x + src->picture.w - GPU_SCALE_WIDTH;
  args->last_row = gst_gpu_image_get_rows (src, 0, draft->field).end - 1;
  args->group_taps = gst_gpu_records_count_taps (draft->tables, &args->y, GPU_SCALE_BATCH);
  args->columns = gst_gpu_records_for_columns (&args->x, args->run);
  args->rows = gst_gpu_records_for_rows (args->group_taps);

  const gsize shared_size = sizeof (GpuFloat4) *
      (GPU_SCALE_HEIGHT * GPU_SCALE_WIDTH + args->columns.size + args->rows.size);
  if (args->run == 0 || args->last_left < 0 || shared_size > GST_GPU_MOST_SHARED)
    return FALSE;

  gst_gpu_records_append_columns (
      &args->columns, draft->tables, &args->x, args->run, 0, args->x.count);
  gst_gpu_records_append_rows (&args->rows, draft->tables, &args->y,
      kind == GPU_SCALE_FLOATS ? 1 : GPU_FULL_BOOST, 0, args->y.count);
  gst_gpu_draft_add_pass (draft, kernels[kind], args, sizeof *args,
      (GstGpuTiling){ args->x.count, args->y.count, args->run, GPU_SCALE_HEIGHT, shared_size });
  return TRUE;
}

gboolean
gst_gpu_add_scale_pass (GstGpuDraft *draft, const GpuGridArgs *common)
{
  const GstGpuImage *src = &draft->src, *dst = &draft->dst;
  GpuScaleArgs args = {
    .x = common->grids[0].x[0], .y = common->grids[0].y[0], .sink = common->sink
  };

  if (common->n_grids > 1 || !gst_gpu_turn_is_none (&draft->turn) || !gst_gpu_image_is_full (dst) ||
      args.x.taps * args.y.taps <= 1)
    return FALSE;
  if (gst_gpu_image_is_float (src))
    return add_long_pass (draft, &args, GPU_SCALE_FLOATS);
  if (gst_gpu_format_get_rgb_size (src->format) != 4 || src->alignment < 4)
    return FALSE;

  if (gst_gpu_format_get_rgb_size (dst->format) != 4 || !gst_gpu_draft_keeps_rgb (draft)) {
    gst_gpu_format_match_bytes (src->format, gst_gpu_format_find ("RGBA"), args.picks);
    return add_long_pass (draft, &args, GPU_SCALE_WORDS);
  }

  args.filler = gst_gpu_format_match_bytes (src->format, dst->format, args.picks);
  if (MAX (args.x.taps, args.y.taps) > GPU_SHORT_TAPS)
    return add_long_pass (draft, &args, GPU_SCALE_RGB_32);

  gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_scale_short, &args, sizeof args,
      (GstGpuTiling){ args.x.count, args.y.count });
  return TRUE;
}
