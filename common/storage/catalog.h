/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What frames a file holds, and where. It comes from an index, from Y4M's headers, or from caps. */
#pragma once

#include "storage/store.h"

/* Planes of Y4M for which GStreamer has no format, so that the CPU repacks them. */
typedef struct {
  guint depth;        /* in bits; 0 for frames that need no repacking */
  guint sub_x, sub_y; /* the chroma's subsampling, as shifts */
} GstGpuPlanar;

/* A run of frames with the same caps. */
typedef struct {
  GstCaps *caps; /* with no memory feature */
  GstGpuFrameInfo info;
  GstGpuLayout layout; /* in the file, or after any repacking */
  GstGpuPlanar planar;
} GstGpuSection;

typedef struct {
  guint64 offset;
  GstClockTime pts, duration;
  guint flags; /* GstBufferFlags and GstVideoBufferFlags */
  guint section;
} GstGpuEntry;

typedef struct {
  GArray *sections; /* of GstGpuSection */
  guint64 n_frames;
  gchar *warning;      /* about frames that were left out, or NULL */
  gboolean is_checked; /* the index has proved to be the file's own */
  gboolean needs_repacking;

  /* Either each frame is listed, or they are @pitch bytes apart from the start of the file. */
  GArray *entries;
  guint64 pitch;
  gboolean is_unordered; /* listed timestamps are missing, or start again */
} GstGpuCatalog;

GstGpuCatalog *gst_gpu_catalog_new (void);
void gst_gpu_catalog_free (GstGpuCatalog *catalog);

/* How many bytes of the file a frame of @section covers. */
gsize gst_gpu_section_get_stored_size (const GstGpuSection *section);

/* How many samples of a component the file has, across and down, in a section that is repacked. */
gsize gst_gpu_section_get_stored_width (const GstGpuSection *section, guint component);
gsize gst_gpu_section_get_stored_height (const GstGpuSection *section, guint component);

GstGpuEntry gst_gpu_catalog_get (const GstGpuCatalog *catalog, guint64 number);

/* The frame that shows at @time, or the next if none does. It may be n_frames. */
guint64 gst_gpu_catalog_find (const GstGpuCatalog *catalog, GstClockTime time);

/* Where the last frame ends, or GST_CLOCK_TIME_NONE. */
GstClockTime gst_gpu_catalog_get_end (const GstGpuCatalog *catalog);

/* The parsers of the index and of Y4M build a catalog with the functions below. Their errors give
 * only the cause, and the caller adds the file's name. */

/* Adds a section with the layout that @packing gives. The result is valid until the next is added.
 */
GstGpuSection *gst_gpu_catalog_add_section (
    GstGpuCatalog *catalog, const GstCaps *caps, GstGpuPacking packing, GError **error);

/* Frame @number of the last section, timed by its frame rate. */
GstGpuEntry gst_gpu_catalog_make_entry (
    const GstGpuCatalog *catalog, guint64 number, guint64 offset);

#define gst_gpu_catalog_refuse(error, ...) gst_gpu_fail (error, GST_GPU_ERROR_READ, __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuCatalog, gst_gpu_catalog_free)
