/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sets up kernels/scale.h. */
#include "process/kernels.h"
#include "process/resample.h"

#define SECTOR_PIXELS 8
#define LONGEST_RUN 256
#define MOST_SHARED ((gsize) 48 * 1024)

/* As many output pixels as a block's input can feed, in whole sectors of memory. May be 0. */
static int
choose_run (const GArray *tables, const GpuAxis *axis)
{
  int run = 0;

  for (int step = LONGEST_RUN / 2; step >= SECTOR_PIXELS; step /= 2) {
    if (gst_gpu_taps_get_span (tables, axis, run + step) <= GPU_SCALE_WIDTH)
      run += step;
  }
  return run;
}

static int
first_of (const GArray *tables, const GpuAxis *axis, int i)
{
  return g_array_index (tables, int, axis->first + i);
}

static float
weight_of (const GArray *tables, const GpuAxis *axis, int i, int tap)
{
  return g_array_index (tables, float, axis->weights + tap * axis->count + i);
}

/* Makes room for the records, as zeros. */
static void
append_records (GArray *tables, GpuRecords *records, int count)
{
  records->start = (int) GST_ROUND_UP_4 (tables->len) / 4;
  g_array_set_size (tables, 4 * (records->start + count * records->size));
}

static void
append_columns (GArray *tables, GpuScaleArgs *args)
{
  append_records (tables, &args->columns, (args->x.count - 1) / args->run + 1);
  for (int x = 0; x < args->x.count; x++) {
    const int at = 4 * (args->columns.start + x / args->run * args->columns.size) + x % args->run;

    g_array_index (tables, int, at) = first_of (tables, &args->x, x);
    for (int t = 0; t < args->x.taps; t++)
      g_array_index (tables, float, at + (1 + t) * args->run) = weight_of (tables, &args->x, x, t);
  }
}

static void
append_rows (GArray *tables, GpuScaleArgs *args, float boost)
{
  append_records (tables, &args->rows, (args->y.count - 1) / GPU_SCALE_HEIGHT + 1);
  for (int y = 0; y < args->y.count; y++) {
    const int record = args->rows.start + y / GPU_SCALE_HEIGHT * args->rows.size;
    const int group = y % GPU_SCALE_HEIGHT / GPU_SCALE_GROUP, r = y % GPU_SCALE_GROUP;
    const int first = first_of (tables, &args->y, y - r);
    const int tap = record + 1 + group * args->group_taps + first_of (tables, &args->y, y) - first;

    g_array_index (tables, int, 4 * record + group) = first;
    for (int t = 0; t < args->y.taps; t++)
      g_array_index (tables, float, 4 * (tap + t) + r) = boost * weight_of (tables, &args->y, y, t);
  }
}

static gboolean
add_long_pass (GstGpuDraft *draft, GpuScaleArgs *args, int kind)
{
  static const GstGpuKernelCode *const kernels[] = {
    [GPU_SCALE_RGB_32] = &gst_gpu_kernel_scale_rgb32,
    [GPU_SCALE_WORDS] = &gst_gpu_kernel_scale_words,
    [GPU_SCALE_FLOATS] = &gst_gpu_kernel_scale_floats,
  };
  const GstGpuImage *src = &draft->src;
  const int batch = GPU_SCALE_BATCH;

  args->run = choose_run (draft->tables, &args->x);
  args->last_left = src->picture.x + src->picture.w - GPU_SCALE_WIDTH;
  args->last_row = gst_gpu_image_get_rows (src, 0, draft->field).end - 1;
  args->group_taps =
      (gst_gpu_taps_get_span (draft->tables, &args->y, GPU_SCALE_GROUP) + batch - 1) / batch *
      batch;
  args->columns.size = args->run * (1 + args->x.taps) / 4;
  args->rows.size = 1 + GPU_SCALE_HEIGHT / GPU_SCALE_GROUP * args->group_taps;

  const gsize shared_size = sizeof (GpuFloat4) *
      (GPU_SCALE_HEIGHT * GPU_SCALE_WIDTH + args->columns.size + args->rows.size);
  if (args->run == 0 || args->last_left < 0 || shared_size > MOST_SHARED)
    return FALSE;

  append_columns (draft->tables, args);
  append_rows (draft->tables, args, kind == GPU_SCALE_FLOATS ? 1 : GPU_FULL_BOOST);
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
