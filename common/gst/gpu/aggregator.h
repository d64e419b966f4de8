/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base classes for an element that runs its own kernels on frames from several pads. */
#pragma once

#include <gst/gpu/gpu.h>
#include <gst/video/gstvideoaggregator.h>

G_BEGIN_DECLS

#define GST_TYPE_GPU_AGGREGATOR (gst_gpu_aggregator_get_type ())
#define GST_GPU_AGGREGATOR(object) \
  (G_TYPE_CHECK_INSTANCE_CAST (object, GST_TYPE_GPU_AGGREGATOR, GstGpuAggregator))
#define GST_GPU_AGGREGATOR_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST (klass, GST_TYPE_GPU_AGGREGATOR, GstGpuAggregatorClass))
#define GST_IS_GPU_AGGREGATOR(object) (G_TYPE_CHECK_INSTANCE_TYPE (object, GST_TYPE_GPU_AGGREGATOR))

typedef struct _GstGpuAggregator GstGpuAggregator;
typedef struct _GstGpuAggregatorClass GstGpuAggregatorClass;
typedef struct _GstGpuAggregatorPrivate GstGpuAggregatorPrivate;

/**
 * GstGpuAggregator:
 *
 * Takes the next frame from each sink pad, whatever its time, and makes one output of them. The
 * frames may be pictures or tensors. The output has the earliest of their running times, and the
 * element ends when all of its inputs have.
 *
 * A subclass adds pad templates of the type #GstAggregatorPad, whose caps have
 * %GST_CAPS_FEATURE_MEMORY_GPU, and a function that queues its kernels. The base class does for it
 * all that #GstGpuFilter does. It works on the device of the first frame, and copies frames from
 * other devices there. A buffer that does not hold a frame is left out, with a warning.
 *
 * The output has the caps of the first sink pad, unless the subclass overrides update_src_caps. An
 * override of any other function of #GstAggregator must chain up.
 */
struct _GstGpuAggregator {
  GstAggregator parent;

  /*< private >*/
  GstGpuAggregatorPrivate *priv;
  gpointer _gst_reserved[GST_PADDING];
};

/**
 * GstGpuAggregatorClass:
 * @parent_class: the parent class
 * @process: Queues work on the stream that fills the whole output. It gets the pads that have a
 *     frame, in the element's order, and as many inputs, which may differ in their caps. It is
 *     called as the process function of #GstGpuFilterClass is.
 */
struct _GstGpuAggregatorClass {
  GstAggregatorClass parent_class;

  /*< public >*/
  gboolean (*process) (GstGpuAggregator *aggregator, gpointer stream, GstPad **pads,
      const GstGpuPlanes *inputs, guint n_inputs, const GstGpuPlanes *output, GError **error);

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
};

GType gst_gpu_aggregator_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuAggregator, gst_object_unref)

#define GST_TYPE_GPU_VIDEO_AGGREGATOR (gst_gpu_video_aggregator_get_type ())
#define GST_GPU_VIDEO_AGGREGATOR(object) \
  (G_TYPE_CHECK_INSTANCE_CAST (object, GST_TYPE_GPU_VIDEO_AGGREGATOR, GstGpuVideoAggregator))
#define GST_GPU_VIDEO_AGGREGATOR_CLASS(klass) \
  (G_TYPE_CHECK_CLASS_CAST (klass, GST_TYPE_GPU_VIDEO_AGGREGATOR, GstGpuVideoAggregatorClass))
#define GST_IS_GPU_VIDEO_AGGREGATOR(object) \
  (G_TYPE_CHECK_INSTANCE_TYPE (object, GST_TYPE_GPU_VIDEO_AGGREGATOR))

typedef struct _GstGpuVideoAggregator GstGpuVideoAggregator;
typedef struct _GstGpuVideoAggregatorClass GstGpuVideoAggregatorClass;

/**
 * GstGpuVideoAggregator:
 *
 * As #GstGpuAggregator, for pictures that are matched by their time. #GstVideoAggregator chooses
 * the output's caps and which frame each pad shows, so inputs may differ in rate, and a live one
 * may stall. The sink pad template has the type #GstGpuVideoAggregatorPad, or a subclass.
 */
struct _GstGpuVideoAggregator {
  GstVideoAggregator parent;

  /*< private >*/
  GstGpuAggregatorPrivate *priv;
  gpointer _gst_reserved[GST_PADDING];
};

/**
 * GstGpuVideoAggregatorClass:
 * @parent_class: the parent class
 * @process: As that of #GstGpuAggregatorClass. The pads come in the order of their "zorder", and
 *     there are none if no pad has a frame for the output's time.
 */
struct _GstGpuVideoAggregatorClass {
  GstVideoAggregatorClass parent_class;

  /*< public >*/
  gboolean (*process) (GstGpuVideoAggregator *aggregator, gpointer stream, GstPad **pads,
      const GstGpuPlanes *inputs, guint n_inputs, const GstGpuPlanes *output, GError **error);

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING_LARGE];
};

GType gst_gpu_video_aggregator_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuVideoAggregator, gst_object_unref)

#define GST_TYPE_GPU_VIDEO_AGGREGATOR_PAD (gst_gpu_video_aggregator_pad_get_type ())

typedef struct _GstGpuVideoAggregatorPad GstGpuVideoAggregatorPad;
typedef struct _GstGpuVideoAggregatorPadClass GstGpuVideoAggregatorPadClass;

/**
 * GstGpuVideoAggregatorPad:
 *
 * Leaves its frames on the device. Its parent would map each one, which copies it to the host.
 */
struct _GstGpuVideoAggregatorPad {
  GstVideoAggregatorPad parent;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
};

struct _GstGpuVideoAggregatorPadClass {
  GstVideoAggregatorPadClass parent_class;

  /*< private >*/
  gpointer _gst_reserved[GST_PADDING];
};

GType gst_gpu_video_aggregator_pad_get_type (void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuVideoAggregatorPad, gst_object_unref)

G_END_DECLS
