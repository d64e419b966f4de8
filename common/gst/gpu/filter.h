/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base class for an element that runs its own kernels on one stream of frames. */
#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/gpu/gpu.h>

G_BEGIN_DECLS

#define GST_TYPE_GPU_FILTER (gst_gpu_filter_get_type ())
#define GST_GPU_FILTER(object) \
  (G_TYPE_CHECK_INSTANCE_CAST (object, GST_TYPE_GPU_FILTER, GstGpuFilter))
#define GST_GPU_FILTER_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST (klass, GST_TYPE_GPU_FILTER, GstGpuFilterClass))
#define GST_IS_GPU_FILTER(object) (G_TYPE_CHECK_INSTANCE_TYPE (object, GST_TYPE_GPU_FILTER))

typedef struct _GstGpuFilter GstGpuFilter;
typedef struct _GstGpuFilterClass GstGpuFilterClass;
typedef struct _GstGpuFilterPrivate GstGpuFilterPrivate;

/**
 * GstGpuFilter:
 *
 * A subclass adds the pad templates "sink" and "src", whose caps have
 * %GST_CAPS_FEATURE_MEMORY_GPU, and a function that queues its kernels. The base class works on the
 * device that the frames are on. It orders the kernels after whatever writes their input, keeps
 * that input until they have ended, and pushes the output while they still run. It also allocates,
 * flushes, drains, applies controllers, reports errors, and has the property "stats".
 *
 * The output has the caps of the input, unless the subclass overrides transform_caps. An override
 * of any other function of #GstBaseTransform must chain up. When the base class's stop returns, no
 * kernel is running any more.
 */
struct _GstGpuFilter {
  GstBaseTransform parent;

  /*< private >*/
  GstGpuFilterPrivate *priv;
  gpointer _gst_reserved[GST_PADDING];
};

/**
 * GstGpuFilterClass:
 * @parent_class: the parent class
 * @process: Queues work on the stream that fills the whole output from the input. The output's
 *     buffer is writable, and has the input's timestamps, flags and metas. The index counts the
 *     outputs of one input from 0.
 * @process_in_place: Queues work on the stream that changes a frame. A frame that anybody else can
 *     see is first copied on the device. The caps must be the same on both pads.
 * @count_outputs: Optional. Says how many outputs an input gives, which is otherwise 1. With 0 the
 *     input is dropped. Several outputs share its duration equally.
 *
 * A subclass sets either @process or @process_in_place. They are called on the streaming thread,
 * with the device's CUDA context current, and must not wait for the stream. On the cpu device the
 * stream is %NULL, and they do the work before they return. If one returns %FALSE, its error is
 * posted on the bus and the pipeline stops. The planes are valid only during the call.
 */
struct _GstGpuFilterClass {
  GstBaseTransformClass parent_class;

  /*< public >*/
  gboolean (*process) (GstGpuFilter *filter, gpointer stream, const GstGpuPlanes *input,
      const GstGpuPlanes *output, guint index, GError **error);
  gboolean (*process_in_place) (
      GstGpuFilter *filter, gpointer stream, const GstGpuPlanes *frame, GError **error);
  guint (*count_outputs) (GstGpuFilter *filter, GstBuffer *input);

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
};

GType gst_gpu_filter_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuFilter, gst_object_unref)

/**
 * gst_gpu_filter_set_window:
 * @filter: a filter
 * @n_past: how many frames before each input it needs, at most 64
 * @n_future: how many frames after it, at most 64
 *
 * Asks for the neighbours of each input; see gst_gpu_filter_get_input(). Future frames delay the
 * output, and are reported as latency. Call this when the instance is made, or on the streaming
 * thread outside process.
 */
void gst_gpu_filter_set_window (GstGpuFilter *filter, guint n_past, guint n_future);

/**
 * gst_gpu_filter_get_input:
 * @filter: a filter, inside its process or process_in_place
 * @offset: 0 for the present input, -1 for the one before, 1 for the one after
 *
 * Gives a frame of the window, which the stream may read. The window never reaches across the start
 * or the end of the stream, a flush, a gap, a discontinuity, a drain, or a change of segment, caps
 * or device. The frames next to those are still processed, with fewer neighbours.
 *
 * Returns: (transfer none) (nullable): its planes, or %NULL if there is no such frame
 */
const GstGpuPlanes *gst_gpu_filter_get_input (GstGpuFilter *filter, gint offset);

G_END_DECLS
