/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A picture in memory, as a pass reads or writes it, and its description for the kernels. */
#pragma once

#include "kernels/sampled.h"
#include "process/formats/encoding.h"

/* A place that is known only when a plan runs: in one of its resources, or else in a frame. */
typedef struct {
  struct _GstGpuResource *resource;
  guint frame, plane; /* frame 0 is the output, and the inputs follow */
  gssize offset;
} GstGpuAddress;

typedef struct {
  GstGpuAddress address;
  gssize stride;
  gint row_size, rows;
} GstGpuImagePlane;

/* Codes that are stored as floats. Each is clipped, and then scaled in place of being rounded. */
typedef struct {
  gint size; /* 0 for an image of codes */
  float low, high;
  float gain[GPU_MAX_COMPONENTS], bias[GPU_MAX_COMPONENTS];
} GstGpuFloats;

typedef struct {
  GstGpuFormat format;
  GpuLayout layout;
  guint components; /* the mask of those that exist and that a pass should touch */
  GstGpuImagePlane planes[GST_VIDEO_MAX_PLANES];
  guint alignment; /* a power of two that divides the address of every row */
  GstVideoChromaSite site;
  gboolean interlaced;
  GstVideoRectangle bounds;  /* the part of the frame that may be touched */
  GstVideoRectangle picture; /* it may leave room for borders, or overflow the bounds */

  GstGpuAffine decoder; /* from centred samples to R'G'B' and alpha */
  GstGpuAffine encoder; /* from those to codes */
  guint dithered;       /* a mask of components */
  GstGpuFloats floats;
} GstGpuImage;

/* Samples along one axis of a frame. Positions are in pixels; the first pixel's centre is at 0.5.
 */
typedef struct {
  double origin, step; /* sample i lies at origin + i * step */
  gint begin, end;     /* the samples that belong to the picture */
  gint start, length;  /* the picture, in pixels */
} GstGpuSamples;

/* The samples of one field. A @field of -1 stands for both, here and below. */
GstGpuSamples gst_gpu_samples_of_field (GstGpuSamples samples, gint field);

void gst_gpu_image_set_format (GstGpuImage *image, const GstGpuFormat *format);

/* Gives @image planes of its own for its bounds, from offset 0 of @resource, and returns their
 * size.
 */
gsize gst_gpu_image_lay_out (GstGpuImage *image, struct _GstGpuResource *resource);

gboolean gst_gpu_image_is_subsampled (const GstGpuImage *image);

/* Whether it is interlaced, and each field has a row of every component. */
gboolean gst_gpu_image_has_fields (const GstGpuImage *image);

/* Whether all its components are whole bytes. */
gboolean gst_gpu_image_is_bytes (const GstGpuImage *image);

/* The picture's samples of component @c. */
GstGpuSamples gst_gpu_image_get_columns (const GstGpuImage *image, gint c);
GstGpuSamples gst_gpu_image_get_rows (const GstGpuImage *image, gint c);

/* Makes each component c what component @order[c] was. */
void gst_gpu_image_reorder (GstGpuImage *image, const gint *order);

/* The @field of the plane of component @c, from its row @top on. */
GstGpuImagePlane gst_gpu_image_get_plane (const GstGpuImage *image, gint c, gint field, gint top);

/* From codes to the values that kernels store. */
GstGpuAffine gst_gpu_image_get_normaliser (const GstGpuImage *image);

/* The format as that of a source, and as that of a target. */
void gst_gpu_image_get_channels (const GstGpuImage *image, GpuChannel *channels);
GpuTarget gst_gpu_image_get_target (const GstGpuImage *image);

GpuSampler gst_gpu_image_get_sampler (
    const GstGpuImage *image, gint field, const GstGpuAffine *to_rgb);
