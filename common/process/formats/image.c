/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/formats/image.h"

#include <math.h>

#define ROW_ALIGNMENT 32

GstGpuSamples
gst_gpu_samples_of_field (GstGpuSamples samples, gint field)
{
  if (field >= 0) {
    samples.origin += field * samples.step;
    samples.step *= 2;
    samples.begin = (samples.begin + 1 - field) / 2;
    samples.end = (samples.end + 1 - field) / 2;
  }
  return samples;
}

void
gst_gpu_image_set_format (GstGpuImage *image, const GstGpuFormat *format)
{
  image->format = *format;
  image->layout = gst_gpu_format_get_layout (format);
  image->components = 0;
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
    image->components |= (format->components[c].depth > 0) << c;
}

gsize
gst_gpu_image_lay_out (GstGpuImage *image, struct _GstGpuResource *resource)
{
  const GstVideoRectangle *bounds = &image->bounds;
  gsize size = 0;

  memset (image->planes, 0, sizeof image->planes);
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *component = &image->format.components[c];
    GstGpuImagePlane *plane = &image->planes[component->plane];
    const gint columns = GST_VIDEO_SUB_SCALE (component->sub_x, bounds->x + bounds->w);
    const gint rows = GST_VIDEO_SUB_SCALE (component->sub_y, bounds->y + bounds->h);

    if (image->components >> c & 1) {
      plane->row_size = MAX (plane->row_size, columns * component->step);
      plane->rows = image->interlaced && component->sub_y > 0 ? GST_ROUND_UP_2 (rows) : rows;
    }
  }

  /* A row of v210 is whole groups of 48 pixels. */
  if (image->format.is_v210)
    image->planes[0].row_size = (bounds->x + bounds->w + 47) / 48 * 128;

  for (GstGpuImagePlane *plane = image->planes; plane < image->planes + GST_VIDEO_MAX_PLANES;
       plane++) {
    plane->address = (GstGpuAddress){ .resource = resource, .offset = (gssize) size };
    plane->stride = GST_ROUND_UP_N (plane->row_size, ROW_ALIGNMENT);
    size += plane->stride * plane->rows;
  }
  image->alignment = ROW_ALIGNMENT;
  return size;
}

gboolean
gst_gpu_image_is_subsampled (const GstGpuImage *image)
{
  return image->components & GPU_CHROMA && image->format.components[1].sub_x > 0;
}

gboolean
gst_gpu_image_has_fields (const GstGpuImage *image)
{
  return image->interlaced && image->picture.h > 1 << image->format.components[1].sub_y;
}

gboolean
gst_gpu_image_is_bytes (const GstGpuImage *image)
{
  const GpuComponent *first = &image->format.components[g_bit_nth_lsf (image->components, -1)];

  return first->depth == 8 && first->size == 1;
}

static GstGpuSamples
get_samples (gint start, gint length, gint low, gint high, gint sub, gboolean is_cosited)
{
  const gint step = 1 << sub;

  return (GstGpuSamples){
    .origin = is_cosited ? 0.5 : step / 2.0,
    .step = step,
    .begin = MAX (start, low) >> sub,
    .end = ((MIN (start + length, high) - 1) >> sub) + 1,
    .start = start,
    .length = length,
  };
}

GstGpuSamples
gst_gpu_image_get_columns (const GstGpuImage *image, gint c)
{
  return get_samples (image->picture.x, image->picture.w, image->bounds.x,
      image->bounds.x + image->bounds.w, image->format.components[c].sub_x,
      image->site & GST_VIDEO_CHROMA_SITE_H_COSITED);
}

GstGpuSamples
gst_gpu_image_get_rows (const GstGpuImage *image, gint c)
{
  const GpuComponent *component = &image->format.components[c];
  const gint bottom = image->bounds.y + image->bounds.h;
  GstGpuSamples rows = get_samples (image->picture.y, image->picture.h, image->bounds.y, bottom,
      component->sub_y, image->site & GST_VIDEO_CHROMA_SITE_V_COSITED);

  /* A picture that reaches the frame's bottom includes the extra chroma row of interlaced 4:2:0.
   * With an odd height no pixel belongs to that row, and other elements do not write it. */
  if (gst_gpu_image_has_fields (image) && component->sub_y > 0 && bottom % 4 == 2 &&
      rows.end + 1 == image->planes[component->plane].rows &&
      image->picture.y + image->picture.h >= bottom)
    rows.end++;
  return rows;
}

void
gst_gpu_image_reorder (GstGpuImage *image, const gint *order)
{
  const GstGpuImage was = *image;

  image->components = image->dithered = 0;
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    image->format.components[c] = was.format.components[order[c]];
    image->components |= (was.components >> order[c] & 1) << c;
    image->dithered |= (was.dithered >> order[c] & 1) << c;
    image->floats.gain[c] = was.floats.gain[order[c]];
    image->floats.bias[c] = was.floats.bias[order[c]];
  }
}

GstGpuImagePlane
gst_gpu_image_get_plane (const GstGpuImage *image, gint c, gint field, gint top)
{
  GstGpuImagePlane plane = image->planes[image->format.components[c].plane];

  if (field >= 0) {
    plane.address.offset += field * plane.stride;
    plane.stride *= 2;
    plane.rows = (plane.rows + 1 - field) / 2;
  }
  plane.address.offset += top * plane.stride;
  plane.rows -= top;
  return plane;
}

static GpuChannel
get_channel (const GstGpuFormat *format, gint c)
{
  const GpuComponent *component = &format->components[c];
  const gint shift = component->shift % 8;
  const guint byte = format->is_v210 ? 2 * (c == 2) : component->offset + component->shift / 8;
  const guint two_bytes = component->big_endian ? byte << 4 | (byte + 1) : (byte + 1) << 4 | byte;
  /* With this exponent, the sample's lowest bit is worth one. */
  const u32 exponent = GPU_ROUNDER_BITS - (shift << 23);

  /* A component that is not there reads as zero from any texel. */
  if (component->depth == 0)
    return (GpuChannel){ .selector = 0x7654, .exponent = GPU_ROUNDER_BITS, .centre = GPU_ROUNDER };
  if (component->depth == GST_GPU_FLOAT_DEPTH)
    return (
        GpuChannel){ .step = component->step, .selector = 0x3210, .mask = G_MAXUINT32, .unit = 1 };

  return (GpuChannel){
    .step = component->step,
    .selector = component->size == 1 ? 0x7650 | byte : two_bytes,
    .mask = ((1u << component->depth) - 1) << shift,
    .exponent = exponent,
    .centre = gpu_bits_to_float (exponent) + (float) (1 << (component->depth - 1)),
    .unit = 1 / (GPU_WEIGHED_UNIT * (float) (1 << shift)),
    .middle = (float) (1 << (component->depth - 1)),
  };
}

void
gst_gpu_image_get_channels (const GstGpuImage *image, GpuChannel *channels)
{
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
    channels[c] = get_channel (&image->format, c);
}

/* The largest code of component @c, or 0 if it has no codes. */
static guint
get_most (const GstGpuImage *image, gint c)
{
  return image->floats.size > 0 ? 0 : (1u << image->format.components[c].depth) - 1;
}

/* The value of one code, as a kernel's matrix has it. For a deep component it is a near fraction
 * with few bits, so that half a code stays exact and is rounded to the even one. */
static float
get_unit (const GstGpuImage *image, gint c)
{
  const float most = (float) MAX (get_most (image, c), 1);

  return most < G_MAXUINT8 ? 1 / most : (most + 2) / ((most + 1) * (most + 1));
}

GstGpuAffine
gst_gpu_image_get_normaliser (const GstGpuImage *image)
{
  GstGpuAffine normaliser = GST_GPU_AFFINE_IDENTITY;

  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
    normaliser.m[c][c] = get_unit (image, c);
  return normaliser;
}

GpuTarget
gst_gpu_image_get_target (const GstGpuImage *image)
{
  const GpuComponent *first = &image->format.components[0];
  const gboolean is_422 = image->layout == GPU_LAYOUT_PACKED_422;
  const gint word_size = is_422 ? first->step : 4;
  GpuTarget target = {
    .layout = image->layout,
    .byte_order = first->big_endian || image->format.components[1].big_endian ? 0x4501 : 0x5410,
    .dithers = image->dithered != 0,
    .float_size = image->floats.size,
    .low = image->floats.low,
    .high = image->floats.high,
  };
  /* The spare byte of a format such as BGRx is opaque, in case anything takes it for alpha. */
  guint32 spare = image->layout == GPU_LAYOUT_PACKED && first->size == 1 ? G_MAXUINT32 : 0;

  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *component = &image->format.components[c];
    const guint most = get_most (image, c), word = component->offset / word_size;
    GpuOutput *output = &target.outputs[c];

    *output = (GpuOutput){
      .step = component->step,
      .gain = image->floats.gain[c],
      .bias = image->floats.bias[c],
    };
    if (most == 0)
      continue;

    /* It undoes the rounding of the unit too, which would send all halves the same way. */
    output->most = 1 / get_unit (image, c);
    output->dither = (float) (image->dithered >> c & 1) / output->most;
    output->place[word] = 1u << (8 * (component->offset % word_size) + component->shift);
    spare &= ~(most * output->place[0]);
    for (gint w = 0; w < 2; w++) {
      if (image->layout != GPU_LAYOUT_SEMI_PLANAR || GPU_CHROMA >> c & 1)
        target.filler[w] -= GPU_ROUNDER_BITS * output->place[is_422 && c == 0 ? 0 : w];
    }
  }
  target.filler[0] += spare;
  return target;
}

static GpuSiting
get_siting (GstGpuSamples samples)
{
  return (GpuSiting){
    .bias = (int) lround ((samples.start + 0.5 - samples.origin) * GPU_ONE_PIXEL),
    .shift = ilogb (samples.step),
    .first = samples.begin,
    .last = samples.end - 1,
  };
}

GpuSampler
gst_gpu_image_get_sampler (const GstGpuImage *image, gint field, const GstGpuAffine *to_rgb)
{
  GpuSampler sampler = {
    .width = image->picture.w,
    .height = image->picture.h,
    .to_rgb = gst_gpu_affine_to_matrix (to_rgb, TRUE),
  };

  for (gint c = 0; c < 2; c++) {
    sampler.x[c] = get_siting (gst_gpu_image_get_columns (image, c));
    sampler.y[c] = get_siting (gst_gpu_samples_of_field (gst_gpu_image_get_rows (image, c), field));
  }
  return sampler;
}
