/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The demosaic stage, for video/x-bayer. */
#include "kernels/demosaic.h"

#include <string.h>

#include "process/stages/stage.h"

#define LARGEST_GAIN 256

extern const GstGpuKernelCode gst_gpu_demosaic_kernels[];

/* 0, 1 or 2 for red, green or blue at (@x, @y) of the picture. */
static int
get_colour (const GstGpuGraph *graph, int x, int y)
{
  const GstVideoRectangle *picture = &graph->geometry.from;
  const gchar colour = graph->in->bayer[(picture->y + y) % 2 * 2 + (picture->x + x) % 2];

  return colour == 'r' ? 0 : colour == 'g' ? 1 : 2;
}

static void
emit (GstGpuGraph *graph)
{
  static const GstGpuAffine swap = { { { 0, 0, 1 }, { 0, 1 }, { 1 }, { 0, 0, 0, 1 } } };
  const gint depth = gst_gpu_bayer_get_depth (graph->in);

  if (depth == 0)
    return;

  const GstGpuLevels levels = gst_gpu_levels_get (&graph->settings->framing, graph->in);
  const double black = levels.black, n_codes = 1 << depth;
  GpuDemosaicArgs args = { .starts_green = get_colour (graph, 0, 0) == 1 };

  for (int y = 0; y < 2; y++) {
    for (int x = 0; x < 2; x++) {
      /* A lone row is its own mirror image. */
      const int colour = get_colour (graph, x, graph->height > 1 ? y + args.starts_green : 0);
      const double gain = graph->settings->white_balance[colour] / (levels.white - black);

      args.gains[y][x] = (float) gain;
      args.biases[y][x] = (float) ((n_codes / 2 - black) * gain);
    }
  }

  const GstGpuKernelCode *code = gst_gpu_demosaic_kernels + (depth == 8 ? 2 : 0);
  const GstGpuSampledOp sampled = {
    .kernels = { { code, code + 1 } },
    .tile = { GPU_DEMOSAIC_WIDTH, GPU_DEMOSAIC_HEIGHT },
    .extra_rows = args.starts_green,
    .ignores_fields = TRUE,
    .radius = 1.25,
  };

  gst_gpu_graph_add_sampled (graph, &sampled, &args, sizeof args);
  if (get_colour (graph, 0, args.starts_green) != 0)
    gst_gpu_graph_add (graph, GST_GPU_OP_MATRIX)->matrix = swap;
}

static gboolean
load_white_balance (gpointer field, const GValue *value, GError **error)
{
  double *gains = field;

  if (!gst_gpu_read_list (value, gains, 3, "<r,g,b>", error))
    return FALSE;
  for (int c = 0; c < 3; c++) {
    if (gains[c] < 0 || gains[c] > LARGEST_GAIN)
      return gst_gpu_refuse (error, "The gain %g is not between 0 and %d.", gains[c], LARGEST_GAIN);
  }
  return TRUE;
}

static const GstGpuProperty properties[] = {
  { "white-balance", "White balance", "The gains <r,g,b> for Bayer input",
      GST_GPU_FIELD (white_balance, G_TYPE_BOXED), .load = load_white_balance },
  { NULL },
};

const GstGpuStage gst_gpu_stage_demosaic = { "demosaic", properties, emit };
