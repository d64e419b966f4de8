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
  GstGpuSamples rows = get_samples (image->picture.y, image->picture.h, image->bounds.y,
      image->bounds.y + image->bounds.h, component->sub_y,
      image->site & GST_VIDEO_CHROMA_SITE_V_COSITED);

  /* A picture that reaches the frame's bottom includes the extra chroma row of interlaced 4:2:0. */
  if (gst_gpu_image_has_fields (image) && component->sub_y > 0 && rows.end % 2 == 1 &&
      rows.end + 1 == image->planes[component->plane].rows)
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

/* The @field of the plane of component @c, from its row @top on. */
static GstGpuImagePlane
get_plane (const GstGpuImage *image, gint c, gint field, gint top)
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

GpuChannel
gst_gpu_image_get_channel (
    const GstGpuImage *image, gint c, gint field, gint top, GstGpuAddress *address)
{
  const GpuComponent *component = &image->format.components[c];
  const GstGpuImagePlane plane = get_plane (image, c, field, top);
  const gint shift = component->shift % 8;
  const guint byte = image->format.is_v210 ? 2 * (c == 2) : component->offset + component->shift / 8;
  GpuChannel channel = {
    .stride = (int) plane.stride,
    .step = image->format.is_v210 ? GPU_STEP_V210 : component->step,
    .row_size = plane.row_size,
    .rows = plane.rows,
    .alignment = (int) image->alignment,
  };

  *address = plane.address;
  if (component->depth == GST_GPU_FLOAT_DEPTH) {
    channel.selector = 0x3210;
    channel.mask = G_MAXUINT32;
    return channel;
  }

  /* With this exponent, the sample's lowest bit is worth one. */
  channel.exponent = GPU_ROUNDER_BITS - (shift << 23);
  channel.centre = gpu_bits_to_float (channel.exponent) + (float) (1 << (component->depth - 1));
  channel.mask = ((1u << component->depth) - 1) << shift;
  if (component->size == 1)
    channel.selector = 0x7650 | byte;
  else
    channel.selector = component->big_endian ? byte << 4 | (byte + 1) : (byte + 1) << 4 | byte;
  return channel;
}

static GpuOutput
get_output (const GstGpuImage *image, gint c)
{
  const GpuComponent *component = &image->format.components[c];
  const gint word_size = image->layout == GPU_LAYOUT_PACKED_422 ? image->format.components[0].step : 4;
  GpuOutput output = {
    .step = component->step,
    .dither = (float) (image->dithered >> c & 1),
    .gain = image->floats.gain[c],
    .bias = image->floats.bias[c],
  };

  if (image->floats.size == 0) {
    output.most = (1 << component->depth) - 1;
    output.place[component->offset / word_size] = 1u
        << (8 * (component->offset % word_size) + component->shift);
  }
  return output;
}

GpuTarget
gst_gpu_image_get_target (const GstGpuImage *image, gint field, gint left, GstGpuAddress *addresses)
{
  const GpuComponent *first = &image->format.components[0];
  GpuTarget target = {
    .layout = image->layout,
    .left = left,
    .byte_order = first->big_endian || image->format.components[1].big_endian ? 0x4501 : 0x5410,
    .dithers = (image->dithered & image->components) != 0,
    .float_size = image->floats.size,
    .low = image->floats.low,
    .high = image->floats.high,
  };
  /* The spare byte of a format such as BGRx is opaque, in case anything takes it for alpha. */
  guint32 spare = image->layout == GPU_LAYOUT_PACKED && first->size == 1 ? G_MAXUINT32 : 0;

  /* The first component comes last, so that the limits are its own. */
  for (gint c = GPU_ALPHA; c >= 0; c--) {
    if (!(image->components >> c & 1))
      continue;

    const GstGpuSamples columns = gst_gpu_image_get_columns (image, c);
    const GstGpuSamples rows = gst_gpu_samples_of_field (gst_gpu_image_get_rows (image, c), field);
    const GstGpuImagePlane plane = get_plane (image, c, field, rows.begin);
    GpuOutput *output = &target.outputs[c];

    *output = get_output (image, c);
    output->stride = (int) plane.stride;
    addresses[c] = plane.address;
    addresses[c].offset += (gssize) (columns.begin - left) * output->step;
    target.right = left + columns.end - columns.begin;
    target.bottom = rows.end - rows.begin;
    spare &= ~(output->most * output->place[0]);
  }
  target.filler[0] = spare;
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
