/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/demosaic.h"

#include <string.h>

#include "process/direct.h"
#include "process/kernels.h"

/* A name gives the colours of the first two pixels of two rows, and then perhaps "10le". */
#define PATTERN_LENGTH 4

gint
gst_gpu_bayer_get_depth (const GstGpuFrameInfo *info)
{
  if (strlen (info->bayer) < PATTERN_LENGTH)
    return 0;
  return CLAMP ((gint) g_ascii_strtoll (info->bayer + PATTERN_LENGTH, NULL, 10), 8, 16);
}

gboolean
gst_gpu_black_level_check (guint level, const GstGpuFrameInfo *in, GError **error)
{
  const gint depth = gst_gpu_bayer_get_depth (in);

  if (depth == 0 || level < (1u << depth) - 1)
    return TRUE;

  g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
      "black-level=%u leaves nothing of %s, whose white is %u.", level, in->bayer,
      (1u << depth) - 1);
  return FALSE;
}

/* Returns the largest gain. */
static float
set_pattern (GpuDemosaicArgs *args, const GstGpuDraft *draft)
{
  const GstGpuSettings *settings = draft->settings;
  const double black = settings->framing.black_level;
  const double range = (1 << args->source.depth) - 1 - black;
  float largest = 0;

  for (int y = 0; y < 2; y++) {
    for (int x = 0; x < 2; x++) {
      const gchar colour = draft->in->bayer[(args->top + y) % 2 * 2 + (args->left + x) % 2];
      const double gain = settings->white_balance[colour == 'r' ? 0
                                  : colour == 'g'               ? 1
                                                                : 2] /
          range;

      args->gains[y][x] = (float) gain;
      args->biases[y][x] = (float) (-black * gain);
      args->starts_green |= x == 0 && y == 0 && colour == 'g';
      args->first_is_red |= y == 0 && colour == 'r';
      largest = MAX (largest, args->gains[y][x]);
    }
  }
  return largest;
}

static void
step_demosaic (GstGpuDraft *draft)
{
  const GstVideoRectangle *picture = &draft->src.picture;
  const gint depth = gst_gpu_bayer_get_depth (draft->in);
  const int size = depth > 8 ? 2 : 1;
  const guint out_size = gst_gpu_format_get_rgb_size (draft->dst.format);
  GpuDemosaicArgs args = {
    .cells = { .width = picture->w, .height = picture->h },
    .source = { .step = size,
        .size = size,
        .depth = depth,
        .big_endian = g_str_has_suffix (draft->in->bayer, "be") },
    .left = picture->x,
    .top = picture->y,
    .sink = gst_gpu_draft_get_sink (draft),
  };
  const float gain = set_pattern (&args, draft);

  if (depth == 8 && gain < GPU_DEMOSAIC_GAIN_LIMIT && out_size > 0 &&
      gst_gpu_draft_keeps_rgb (draft) && (picture->x | picture->w) % GPU_CELL == 0 &&
      picture->h > 1 && draft->src.alignment >= 4) {
    args.cells.order = gst_gpu_cell_order (draft->dst.format, args.first_is_red);
    gst_gpu_draft_add_pass (draft,
        out_size == 3 ? &gst_gpu_kernel_demosaic_to_rgb24 : &gst_gpu_kernel_demosaic_to_rgb32,
        &args, sizeof args, gst_gpu_cell_tiling (&draft->dst));
  } else {
    gst_gpu_draft_add_pass (draft, &gst_gpu_kernel_demosaic, &args, sizeof args,
        (GstGpuTiling){ picture->w, picture->h });
  }
}

void
gst_gpu_stage_demosaic (GstGpuDraft *draft)
{
  if (gst_gpu_bayer_get_depth (draft->in) > 0) {
    gst_gpu_draft_begin (draft, step_demosaic);
    draft->matrix = GST_GPU_AFFINE_IDENTITY;
  }
}
