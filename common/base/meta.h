/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Copies timestamps, flags and metas from an input buffer to its output. */
#pragma once

#include "memory/layout.h"
#include "process/geometry.h"

/* GStreamer's analytics meta exists from version 1.24. Its library is found at run time, so one
 * build serves every version. */
gboolean gst_gpu_meta_is_analytics (const GstMeta *meta);

/* Copies such a @meta of @src to @dst, by scaling it to the same size. The plain copy of GStreamer
 * 1.28.1 loses every detection. */
gboolean gst_gpu_analytics_copy (GstBuffer *dst, GstMeta *meta, GstBuffer *src);

/* For where GStreamer cannot do it: copies such a @meta of @src to @dst, and moves its boxes. One
 * that a warp leaves nothing of becomes empty. Does nothing if the meta holds other results that
 * depend on the position, such as masks. */
void gst_gpu_analytics_move (
    GstBuffer *dst, GstMeta *meta, GstBuffer *src, const GstGpuGeometry *geometry);

/* GStreamer's matrix transform leaves a box's angle as it is. This reverses the angles in the meta
 * of @dst that has the type of @meta, if @turn mirrors the picture. */
void gst_gpu_analytics_mirror_angles (GstBuffer *dst, const GstMeta *meta, const GpuTurn *turn);

/* A region of interest, or a detection of the analytics meta. */
typedef struct {
  const gchar *label; /* interned; may be empty */
  GstVideoRectangle box;
  float confidence; /* negative if there is none */
  gboolean has_track;
  guint64 track;
} GstGpuDetection;

/* Appends those of @buffer to @detections. Fails if there are some that it cannot read. */
gboolean gst_gpu_buffer_list_detections (GstBuffer *buffer, GArray *detections, GError **error);

/* Whether @labels, which stand between commas, hold the label of @detection or an asterisk. */
gboolean gst_gpu_detection_is_listed (const GstGpuDetection *detection, const gchar *labels);

/* What an element has done to a frame. A struct of zeros stands for a plain copy. */
typedef struct {
  GstGpuGeometry geometry;
  gboolean keep_crop; /* a crop meta has not been applied */

  /* Set if the pixels were converted or scaled. */
  const GstGpuFrameInfo *in, *out;
} GstGpuChange;

/* Metas about the input's memory stay behind. Regions of interest, overlays and detections follow
 * the picture. Other metas that the change makes untrue follow if they know how, and else are
 * dropped. */
void gst_gpu_copy_metadata (GstBuffer *dst, GstBuffer *src, const GstGpuChange *change);

/* Adds only the regions of interest, overlays and detections of @src, to those that @dst has. */
void gst_gpu_add_placed_metas (GstBuffer *dst, GstBuffer *src, const GstGpuChange *change);
