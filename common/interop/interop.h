/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How frames come from and go to other libraries that keep video on the GPU. There is a table of
 * functions for each library, and nothing else knows one from another. Any thread may call them. */
#pragma once

#include "device/queue.h"
#include "memory/context.h"

/* A plane of a picture in our memory, and its place in a neighbour's buffer. */
typedef struct {
  guint8 *address;
  gsize stride;
  gsize offset; /* as in that buffer's GstVideoMeta, plus that of any crop */
  gsize row_size, rows;
} GstGpuInteropPlane;

/* A function may be NULL unless the comment above its group says otherwise. */
typedef struct {
  const gchar *name;                /* of the memory, for messages */
  const gchar *feature;             /* of the caps, which hold only whole frames of raw video */
  const gchar *field, *field_value; /* a string that those caps also have, or NULL */
  const gchar *sync_meta;           /* the name of a meta API that only its own buffers may have */
  const gchar *sync_option;         /* with which its pools add that meta */

  /* Choosing it. None of these opens a device. */
  gboolean (*is_available) (void);
  /* Whether the peer of @srcpad works on the GPU of @context. If this is set, the host is slow to
   * read the memory, so a peer that also takes host memory gets it only by offering a pool. */
  gboolean (*is_on_same_gpu) (GstPad *srcpad, GstGpuContext *context);

  /* Returns a GstContext of @context_type, which makes the library work in the CUDA context of
   * @context and not in one of its own. Returns NULL if it cannot. */
  const gchar *context_type;
  GstContext *(*share) (GstGpuContext *context);

  /* Recognising its things. These three are always set. A buffer is reached if the device of
   * @context can use it without the host. @why_not is set to a static clause. */
  gboolean (*owns) (GstMemory *memory);
  gboolean (*is_pool) (GstBufferPool *pool);
  gboolean (*is_reached) (GstBuffer *buffer, GstGpuContext *context, const gchar **why_not);

  /* The layout that its memory has, whether or not a meta says so. */
  const GstVideoInfo *(*get_layout) (GstMemory *memory);

  /* Returns an unconfigured pool for the peer of @srcpad. It is always set. @context may be NULL.
   */
  GstBufferPool *(*pool_new) (GstPad *srcpad, GstGpuContext *context, const gchar **why_not);

  /* Importing with no copy. The result has no metadata, and keeps @buffer alive. */
  gboolean (*can_lend) (GstBuffer *buffer, GstGpuContext *context);
  GstBuffer *(*lend) (GstBuffer *buffer, GstGpuContext *context, GError **error);

  /* Copying to and from a buffer that is reached. Exactly one of these is set.
   *
   * The first is for memory that has addresses. It maps that for the device, adds a reference for
   * @map, and returns a fence for whoever used it last. The second queues the copy itself: from
   * @planes if @access is GST_MAP_WRITE, and else to them. */
  GstGpuFence *(*map) (GstMemory *memory, GstMapFlags access, GstGpuContext *context,
      GstMapInfo *map, GError **error);
  gboolean (*copy) (GstBuffer *buffer, GstMapFlags access, const GstGpuInteropPlane *planes,
      GstGpuContext *context, GstGpuQueue *queue, GError **error);
} GstGpuInterop;

extern const GstGpuInterop gst_gpu_nvcodec_interop, gst_gpu_gl_interop;

/* Those that are available, the best first and NULL last. */
const GstGpuInterop *const *gst_gpu_interop_list (void);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GST_GPU_FOREACH_INTEROP(interop) \
  for (const GstGpuInterop *const *next_ = gst_gpu_interop_list (), *interop; (interop = *next_); \
       next_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These return NULL for anybody else's. The second looks at the first memory. */
const GstGpuInterop *gst_gpu_interop_for_features (const GstCapsFeatures *features);
const GstGpuInterop *gst_gpu_interop_for_buffer (GstBuffer *buffer);

gboolean gst_gpu_interop_is_sync_meta (const GstMeta *meta);
