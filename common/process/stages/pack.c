/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The pack stage. Every plan ends by making codes, so this only says how. */
#include "process/stages/stage.h"

static void
emit (GstGpuGraph *graph)
{
  graph->dithers = graph->settings->dither == GST_GPU_DITHER_BAYER;
}

static const GEnumValue dithers[] = {
  { GST_GPU_DITHER_NONE, "Round to the nearest code", "none" },
  { GST_GPU_DITHER_BAYER, "Ordered, with Bayer's 8x8 matrix", "bayer" },
  { 0 },
};

static const GstGpuProperty properties[] = {
  { "dither", "Dither", "How values become codes", GST_GPU_FIELD (dither, G_TYPE_ENUM),
      .enum_name = "GstGpuDither", .values = dithers },
  { NULL },
};

const GstGpuStage gst_gpu_stage_pack = { "pack", properties, emit };
