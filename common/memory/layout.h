/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where the bytes of a frame lie in its buffer. Covers raw video, Bayer and tensors. */
#pragma once

#include <gst/video/video.h>

#include "util/error.h"

#define GST_GPU_MAX_SIDE 16384

typedef struct {
  gsize offset; /* of the top row */
  gssize stride;
  gsize row_size;
  guint rows;
} GstGpuPlane;

typedef struct {
  const GstVideoFormatInfo *format; /* a grey format for Bayer; NULL for a tensor */
  guint width, height;
  guint frame_height; /* 0, unless this is a single field; then @height counts only its own rows */
  guint n_planes;
  GstGpuPlane planes[GST_VIDEO_MAX_PLANES];
  gsize size; /* where the frame ends */
} GstGpuLayout;

/* What caps say about their frames. */
typedef struct {
  GstGpuLayout layout; /* of a buffer with no GstVideoMeta */
  gboolean is_video;   /* video/x-raw */
  GstVideoInfo video;  /* set for that; for Bayer it describes the RGB that the mosaic samples */
  gchar bayer[12];     /* the format of video/x-bayer, else empty */
  guint peak;          /* the brightest that HDR video gets, in cd/m2; 0 if the caps do not say */
  GstClockTime frame_duration;
} GstGpuFrameInfo;

/* Fails for fixed caps over the size limit. */
gboolean gst_gpu_caps_check_size (const GstCaps *caps, GError **error);

/* Fails for incomplete caps, and for frames over the size limit. */
gboolean gst_gpu_frame_info_from_caps (GstGpuFrameInfo *info, const GstCaps *caps, GError **error);

/* Sets the picture's size, and with it each plane's rows and row size. */
void gst_gpu_layout_set_dimensions (GstGpuLayout *layout, guint width, guint height);

/* The same frame with no padding at all, as FFmpeg's rawvideo has it. */
GstGpuLayout gst_gpu_layout_tighten (const GstGpuLayout *layout);

/* The range of the buffer that a plane's rows cover. */
gssize gst_gpu_plane_get_start (const GstGpuPlane *plane);
gssize gst_gpu_plane_get_end (const GstGpuPlane *plane);

/* The same, for all planes. */
gssize gst_gpu_layout_get_start (const GstGpuLayout *layout);
gssize gst_gpu_layout_get_end (const GstGpuLayout *layout);

/* How many bytes hold pixels, as opposed to padding. */
gsize gst_gpu_layout_get_payload (const GstGpuLayout *layout);

/* This also counts the luma of a pixel that is not there, as in YUY2 of odd width. */
gboolean gst_gpu_layout_has_padding (const GstGpuLayout *layout);

/* Whether the two differ only in where they start, so that one linear copy converts between them.
 */
gboolean gst_gpu_layouts_are_congruent (const GstGpuLayout *a, const GstGpuLayout *b);

/* Whether a reader that expects @expected can read a buffer laid out as @actual. */
gboolean gst_gpu_layout_matches (const GstGpuLayout *actual, const GstGpuLayout *expected);
