/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include <gst/base/gstpushsrc.h>

#include "bench/ends.h"

G_DECLARE_FINAL_TYPE (BenchSource, bench_source, BENCH, SOURCE, GstPushSrc)

struct _BenchSource {
  GstPushSrc parent;

  const Workload *workload;
  const Footage *footage;
  GstVideoInfo info;
  guint64 n_frames;
  guint n_filled;
  gint64 next_time;
};

G_DEFINE_TYPE (BenchSource, bench_source, GST_TYPE_PUSH_SRC)

static GstCaps *
bench_source_get_caps (GstBaseSrc *base, GstCaps *filter)
{
  return gst_video_info_to_caps (&BENCH_SOURCE (base)->info);
}

static gboolean
bench_source_decide_allocation (GstBaseSrc *base, GstQuery *query)
{
  const BenchSource *self = BENCH_SOURCE (base);
  g_autoptr (GstBufferPool) pool = NULL;
  guint size = 0, min = 0, max = 0;

  if (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_parse_nth_allocation_pool (query, 0, &pool, &size, &min, &max);
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);

  if (self->workload->memory != MEMORY_POOL) {
    gst_clear_object (&pool);
    while (gst_query_get_n_allocation_params (query) > 0)
      gst_query_remove_nth_allocation_param (query, 0);
  }
  if (!pool)
    pool = gst_video_buffer_pool_new ();

  if (self->workload->memory != MEMORY_FRESH) {
    GstStructure *config = gst_buffer_pool_get_config (pool);
    GstCaps *caps;

    size = MAX (size, self->info.size);
    gst_query_parse_allocation (query, &caps, NULL);
    gst_buffer_pool_config_set_params (config, caps, size, min, max);
    if (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL))
      gst_buffer_pool_config_add_option (config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config (pool, config);
    gst_query_add_allocation_pool (query, pool, size, min, max);
  }
  return GST_BASE_SRC_CLASS (bench_source_parent_class)->decide_allocation (base, query);
}

static GstBuffer *
wrap (const BenchSource *self, guint variant)
{
  return gst_buffer_new_wrapped_full (0, (gpointer) footage_get_frame (self->footage, variant),
      self->info.size, 0, self->info.size, NULL, NULL);
}

/* Returns the variant that a pooled buffer holds, filling it if it is new. */
static guint
fill_once (BenchSource *self, GstBuffer *buffer)
{
  const GQuark quark = g_quark_from_static_string ("bench-variant");
  const guint mark = GPOINTER_TO_UINT (gst_mini_object_get_qdata (GST_MINI_OBJECT (buffer), quark));

  if (mark > 0)
    return mark - 1;

  const guint variant = self->n_filled++ % N_VARIANTS;
  g_autoptr (GstBuffer) noise = wrap (self, variant);
  GstVideoFrame from, to;

  if (!gst_video_frame_map (&from, &self->info, noise, GST_MAP_READ) ||
      !gst_video_frame_map (&to, &self->info, buffer, GST_MAP_WRITE))
    g_error ("cannot fill a frame");
  gst_video_frame_copy (&to, &from);
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  gst_mini_object_set_qdata (GST_MINI_OBJECT (buffer), quark, GUINT_TO_POINTER (variant + 1), NULL);
  return variant;
}

static GstFlowReturn
bench_source_create (GstPushSrc *push, GstBuffer **buffer)
{
  BenchSource *self = BENCH_SOURCE (push);
  guint variant = self->n_frames % N_VARIANTS;

  if (self->workload->memory == MEMORY_FRESH) {
    *buffer = wrap (self, variant);
  } else {
    g_autoptr (GstBufferPool) pool = gst_base_src_get_buffer_pool (GST_BASE_SRC (push));
    const GstFlowReturn flow = gst_buffer_pool_acquire_buffer (pool, buffer, NULL);

    if (flow != GST_FLOW_OK)
      return flow;
    variant = fill_once (self, *buffer);
  }

  GST_BUFFER_PTS (*buffer) = gst_util_uint64_scale (self->n_frames++, GST_SECOND, self->info.fps_n);
  GST_BUFFER_OFFSET (*buffer) = variant;
  GST_BUFFER_OFFSET_END (*buffer) =
      self->workload->rate ? pace (&self->next_time, self->workload->rate) : 0;
  return GST_FLOW_OK;
}

static void
bench_source_class_init (BenchSourceClass *klass)
{
  static GstStaticPadTemplate src =
      GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("video/x-raw"));

  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &src);
  GST_BASE_SRC_CLASS (klass)->get_caps = bench_source_get_caps;
  GST_BASE_SRC_CLASS (klass)->decide_allocation = bench_source_decide_allocation;
  GST_PUSH_SRC_CLASS (klass)->create = bench_source_create;
}

static void
bench_source_init (BenchSource *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
}

GstElement *
bench_source_new (const Workload *workload, const Footage *footage)
{
  BenchSource *self = g_object_new (bench_source_get_type (), NULL);

  self->workload = workload;
  self->footage = footage;
  self->info = workload_get_input (workload);
  return GST_ELEMENT (self);
}
