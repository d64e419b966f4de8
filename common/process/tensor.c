/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/tensor.h"

#include <math.h>

static const struct {
  const gchar *name;
  guint size;
} types[] = {
  [GST_GPU_TENSOR_FLOAT32] = { "float32", 4 },
  [GST_GPU_TENSOR_FLOAT16] = { "float16", 2 },
  [GST_GPU_TENSOR_UINT8] = { "uint8", 1 },
};

static guint
to_side (double length)
{
  return (guint) CLAMP (round (length), 1, GST_GPU_MAX_SIDE);
}

/* A side that is not given keeps the picture's shape. With neither, the input's pixels are kept. */
GstGpuTensorSpec
gst_gpu_tensor_spec_with_size (GstGpuTensorSpec spec, const GstVideoInfo *in)
{
  if (!in || (spec.width && spec.height))
    return spec;

  GstVideoInfo turned = *in;
  gst_gpu_framing_apply (&(GstGpuFraming){ .direction = spec.direction }, &turned);
  const double shape = (double) turned.width / turned.height *
      (in->par_n > 0 ? (double) turned.par_n / turned.par_d : 1);

  if (spec.width) {
    spec.height = to_side (spec.width / shape);
  } else if (spec.height) {
    spec.width = to_side (spec.height * shape);
  } else {
    spec.width = turned.width;
    spec.height = turned.height;
  }
  return spec;
}

void
gst_gpu_tensor_describe (const GstGpuTensorSpec *spec, guint n_rows, GstStructure *fields)
{
  const guint n_channels = spec->channels == GST_GPU_CHANNELS_GRAY ? 1 : 3;
  g_autofree gchar *dimensions = spec->layout == GST_GPU_TENSOR_NCHW
      ? g_strdup_printf ("%u:%u:%u:%u", spec->width, spec->height, n_channels, n_rows)
      : g_strdup_printf ("%u:%u:%u:%u", n_channels, spec->width, spec->height, n_rows);

  gst_structure_set (fields, "types", G_TYPE_STRING, types[spec->type].name, NULL);
  if (spec->width && spec->height)
    gst_structure_set (fields, "dimensions", G_TYPE_STRING, dimensions, NULL);
}

GstGpuFrameInfo
gst_gpu_tensor_get_picture (const GstGpuTensorSpec *spec)
{
  static const GstVideoFormat formats[][3] = {
    [GST_GPU_TENSOR_NCHW] = { GST_VIDEO_FORMAT_RGBP, GST_VIDEO_FORMAT_BGRP,
        GST_VIDEO_FORMAT_GRAY8 },
    [GST_GPU_TENSOR_NHWC] = { GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_BGR, GST_VIDEO_FORMAT_GRAY8 },
  };
  GstGpuFrameInfo out = { .is_video = TRUE };

  /* The matrix matters only for grey, and gives the weights that OpenCV and torchvision use. The
   * transfer and the primaries matter only as the target for HDR. */
  gst_video_info_set_format (
      &out.video, formats[spec->layout][spec->channels], spec->width, spec->height);
  out.video.colorimetry = (GstVideoColorimetry){ .range = GST_VIDEO_COLOR_RANGE_0_255,
    .matrix = GST_VIDEO_COLOR_MATRIX_BT601,
    .transfer = GST_VIDEO_TRANSFER_BT709,
    .primaries = GST_VIDEO_COLOR_PRIMARIES_BT709 };

  out.layout = gst_gpu_layout_tighten (
      &(GstGpuLayout){ .format = out.video.finfo, .width = spec->width, .height = spec->height });
  const guint size = types[spec->type].size;
  for (GstGpuPlane *plane = out.layout.planes; plane < out.layout.planes + out.layout.n_planes;
       plane++)
    *plane = (GstGpuPlane){ .offset = plane->offset * size,
      .stride = plane->stride * size,
      .row_size = plane->row_size * size,
      .rows = plane->rows };
  out.layout.size *= size;
  return out;
}

GstGpuSettings
gst_gpu_tensor_get_settings (const GstGpuTensorSpec *spec)
{
  GstGpuSettings settings = gst_gpu_settings_default;

  settings.framing.direction = spec->direction;
  settings.scale_method = spec->scale_method;
  settings.antialias = spec->antialias;
  settings.add_borders = spec->fit == GST_GPU_FIT_LETTERBOX;
  settings.covers = spec->fit == GST_GPU_FIT_CROP;
  settings.border_color = 0xff000000 | spec->pad_value * 0x010101;
  settings.float_size = spec->type == GST_GPU_TENSOR_UINT8 ? 0 : types[spec->type].size;
  memcpy (settings.mean, spec->mean, sizeof settings.mean);
  memcpy (settings.std, spec->std, sizeof settings.std);
  return settings;
}
