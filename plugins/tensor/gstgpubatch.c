/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpubatch
 *
 * Makes one tensor of the frames of several inputs, or of regions in them. Each row is what
 * gputensor would give, and a GstGpuBatchMeta says where it comes from.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 gpubatch name=batch width=640 height=640 fit=letterbox ! fakesink \
 *     videotestsrc ! gpuupload ! batch.  videotestsrc pattern=ball ! gpuupload ! batch.
 * ]|
 */
#include "base/caps.h"
#include "base/fields.h"
#include "base/messages.h"
#include "batch-pad.h"
#include "elements.h"
#include "memory/tensor-meta.h"
#include "tensor-common.h"

#define MOST_ROWS 1024
#define DEFAULT_TIMEOUT (33 * GST_MSECOND)

enum {
  PROP_BATCH_SIZE = GST_GPU_TENSOR_FIRST_FREE_ID,
  PROP_TIMEOUT,
  PROP_ROWS,
  PROP_LABELS,
};

typedef enum {
  ROWS_FRAMES,
  ROWS_REGIONS,
} Rows;

G_DECLARE_FINAL_TYPE (GstGpuBatch, gst_gpu_batch, GST, GPU_BATCH, GstGpuAggregator)

struct _GstGpuBatch {
  GstGpuAggregator parent;

  /* Properties, under the object lock. */
  GstGpuTensorProperties tensor;
  guint batch_size;
  GstClockTime timeout;
  Rows rows;
  gchar *labels;

  /* From start to stop, for the source pad's thread. */
  GstGpuTensorSpec spec; /* the first row gives it any side that it lacks */
  guint n_first_pads;    /* how many there were when the first frame came; 0 until then */
  guint n_rows;          /* of the tensor; 0 until the first row */
  GArray *waiting;       /* of GstGpuRow */
  GstClockTime last_time;
};

G_DEFINE_TYPE (GstGpuBatch, gst_gpu_batch, GST_TYPE_GPU_AGGREGATOR)
GST_ELEMENT_REGISTER_DEFINE (gpubatch, "gpubatch", GST_RANK_NONE, gst_gpu_batch_get_type ())

#define PARENT_CLASS GST_AGGREGATOR_CLASS (gst_gpu_batch_parent_class)
#define ROW(self, i) (&g_array_index ((self)->waiting, GstGpuRow, i))

static gboolean
gst_gpu_batch_start (GstAggregator *aggregator)
{
  GstGpuBatch *self = GST_GPU_BATCH (aggregator);

  self->n_first_pads = self->n_rows = 0;
  self->last_time = 0;
  return PARENT_CLASS->start (aggregator) &&
      gst_gpu_tensor_properties_read (&self->tensor, self->parent.priv->executor, &self->spec);
}

static gboolean
gst_gpu_batch_stop (GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (aggregator);

  for (guint i = 0; i < pads->len; i++)
    gst_gpu_orientation_clear (&GST_GPU_BATCH_PAD (pads->pdata[i])->orientation);
  g_array_set_size (GST_GPU_BATCH (aggregator)->waiting, 0);
  return PARENT_CLASS->stop (aggregator);
}

static GstFlowReturn
gst_gpu_batch_flush (GstAggregator *aggregator)
{
  g_array_set_size (GST_GPU_BATCH (aggregator)->waiting, 0);
  GST_GPU_BATCH (aggregator)->last_time = 0;
  return PARENT_CLASS->flush (aggregator);
}

static gboolean
gst_gpu_batch_sink_event (GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event)
{
  gst_gpu_orientation_watch (&GST_GPU_BATCH_PAD (pad)->orientation, GST_PAD (pad), event);

  /* GstAggregator learns from this query whether an input that has just started is live. */
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT) {
    g_autoptr (GstQuery) query = gst_query_new_latency ();

    PARENT_CLASS->src_query (aggregator, query);
  }
  return PARENT_CLASS->sink_event (aggregator, pad, event);
}

static GstClockTime
get_timeout (GstGpuBatch *self)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  return self->timeout;
}

/* Adds the timeout, and the latencies that the pads have kept to themselves. */
static gboolean
gst_gpu_batch_src_query (GstAggregator *aggregator, GstQuery *query)
{
  const gboolean is_answered = PARENT_CLASS->src_query (aggregator, query);
  GstClockTime own, min = 0, max = GST_CLOCK_TIME_NONE;
  gboolean is_live;

  if (!is_answered || GST_QUERY_TYPE (query) != GST_QUERY_LATENCY)
    return is_answered;

  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (aggregator);
  for (guint i = 0; i < pads->len; i++) {
    GstGpuBatchPad *pad = pads->pdata[i];
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

    min = MAX (min, pad->min_latency);
    max = MIN (max, pad->max_latency);
  }

  gst_query_parse_latency (query, &is_live, &own, NULL);
  own += is_live ? get_timeout (GST_GPU_BATCH (aggregator)) : 0;
  /* Batches do not line their inputs up in time, so a quick input need not wait for a slow one. */
  gst_query_set_latency (
      query, is_live, min + own, GST_CLOCK_TIME_IS_VALID (max) ? MAX (max, min) + own : max);
  return TRUE;
}

static GstClockTime
get_deadline (GstGpuBatch *self)
{
  return self->waiting->len > 0 ? ROW (self, 0)->arrival + get_timeout (self) : GST_CLOCK_TIME_NONE;
}

/* With a live input, this is when to go on without the pads that have no frame. */
static GstClockTime
gst_gpu_batch_get_next_time (GstAggregator *aggregator)
{
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (aggregator);

  for (guint i = 0; i < pads->len; i++) {
    if (gst_aggregator_pad_has_buffer (pads->pdata[i]))
      return 0;
  }
  return get_deadline (GST_GPU_BATCH (aggregator));
}

static GstFlowReturn
gst_gpu_batch_update_src_caps (GstAggregator *aggregator, GstCaps *allowed, GstCaps **result)
{
  const GstGpuBatch *self = GST_GPU_BATCH (aggregator);

  if (self->n_rows == 0)
    return GST_AGGREGATOR_FLOW_NEED_DATA;

  g_autoptr (GstCaps) own = gst_gpu_caps_new_tensor ();
  gst_gpu_tensor_describe (&self->spec, self->n_rows, gst_caps_get_structure (own, 0));
  *result = gst_caps_intersect (own, allowed);
  if (gst_caps_is_empty (*result))
    gst_gpu_refusal_explain (aggregator->srcpad, own);
  return GST_FLOW_OK;
}

/* Gives the tensor the shape that the first row and "batch-size" call for. */
static GstFlowReturn
update_shape (GstGpuBatch *self)
{
  GstAggregator *aggregator = GST_AGGREGATOR (self);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  const guint n_rows = self->batch_size ? self->batch_size : MIN (self->n_first_pads, MOST_ROWS);
  GST_OBJECT_UNLOCK (self);
  if (n_rows == self->n_rows)
    return GST_FLOW_OK;

  GstGpuTensorSpec turned = self->spec;
  turned.direction = ROW (self, 0)->described.direction;
  turned = gst_gpu_tensor_spec_with_size (turned, &ROW (self, 0)->info.video);
  self->spec.width = turned.width;
  self->spec.height = turned.height;

  const gsize row_size = gst_gpu_tensor_get_picture (&self->spec).layout.size;
  if (row_size > G_MAXUINT / n_rows) {
    gst_gpu_refuse (&error,
        "A batch of %u rows of %ux%u would take %.1f GB, but the limit is 4.2 GB. Lower "
        "batch-size, or use a smaller dtype.",
        n_rows, turned.width, turned.height, 1e-9 * n_rows * (double) row_size);
    return gst_gpu_executor_report (self->parent.priv->executor, error);
  }

  self->n_rows = n_rows;
  if (gst_aggregator_negotiate (aggregator))
    return GST_FLOW_OK;
  self->n_rows = 0;
  return GST_PAD_IS_FLUSHING (aggregator->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
}

/* What an input of the engine points to. */
typedef struct {
  GstGpuFrameInfo info;
  GstGpuSettings settings;
} Source;

static gboolean
run_engine (GstGpuBatch *self, guint n_used, const GstGpuFrameInfo *picture,
    const GstGpuFrame *output, GError **error)
{
  const GstGpuSettings settings = gst_gpu_tensor_get_settings (&self->spec);
  g_autofree Source *sources = g_new (Source, n_used);
  g_autofree GstGpuInput *inputs = g_new (GstGpuInput, self->n_rows);

  for (guint i = 0; i < self->n_rows; i++) {
    const GstGpuRow *row = i < n_used ? ROW (self, i) : NULL;

    inputs[i] = (GstGpuInput){ .info = picture, .settings = &settings };
    if (!row || row->is_outside)
      continue;

    Source *source = &sources[i];
    memcpy (&source->info, &row->info, sizeof source->info);
    memcpy (&source->settings, &settings, sizeof settings);
    source->settings.framing.direction = row->described.direction;
    source->settings.framing.crop = row->crop;

    /* A network sees both fields as one picture. */
    gst_gpu_fields_treat_as_picture (&source->info);
    source->info.video.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
    if (!gst_gpu_plan_check (&source->info, picture, error) ||
        !gst_gpu_fields_adapt_settings (&source->settings, &row->frame, error))
      return FALSE;
    inputs[i] =
        (GstGpuInput){ .info = &source->info, .settings = &source->settings, .frame = &row->frame };
  }
  return gst_gpu_executor_run_engine (self->parent.priv->executor,
      &(GstGpuScene){
          .inputs = inputs, .n_inputs = self->n_rows, .batch_stride = picture->layout.size },
      picture, output, error);
}

static void
add_meta (GstGpuBatch *self, guint n_used, GstBuffer *output)
{
  const GstGpuPlan *plan = gst_gpu_engine_get_plan (self->parent.priv->executor->engine);
  g_autofree GstGpuBatchRow *rows = g_new (GstGpuBatchRow, n_used);

  for (guint i = 0; i < n_used; i++) {
    const GstGpuRow *row = ROW (self, i);
    const GstGpuGeometry nothing = { .turn = gst_gpu_turn_for (row->described.direction) };
    const GstGpuPlacement placement =
        gst_gpu_placement_of (&row->frame, row->is_outside ? &nothing : &plan->geometries[i]);

    rows[i] = row->described;
    rows[i].region = placement.region;
    rows[i].width = placement.mapping.width;
    rows[i].height = placement.mapping.height;
    rows[i].scale_x = placement.mapping.scale_x;
    rows[i].scale_y = placement.mapping.scale_y;
    rows[i].offset_x = placement.mapping.offset_x;
    rows[i].offset_y = placement.mapping.offset_y;
  }
  gst_gpu_buffer_add_batch_meta (output, rows, n_used);
}

/* A batch has the time of its earliest row, but time does not go back for an input that is behind.
 */
static void
set_time (GstGpuBatch *self, guint n_used, GstBuffer *output)
{
  GstClockTime earliest = GST_CLOCK_TIME_NONE;

  for (guint i = 0; i < n_used; i++)
    earliest = MIN (earliest, ROW (self, i)->described.running_time);
  if (GST_CLOCK_TIME_IS_VALID (earliest)) {
    self->last_time = MAX (self->last_time, earliest);
    gst_gpu_aggregator_set_running_time (GST_AGGREGATOR (self), output, self->last_time);
  }
}

/* Takes the first of the waiting rows. */
static GstFlowReturn
make_batch (GstGpuBatch *self, GstBuffer **batch)
{
  GstGpuExecutor *executor = self->parent.priv->executor;
  const guint n_used = MIN (self->waiting->len, self->n_rows);
  const GstGpuFrameInfo picture = gst_gpu_tensor_get_picture (&self->spec);
  g_autofree GstGpuFrame *frames = g_new (GstGpuFrame, n_used);
  GstGpuLayout layout = picture.layout;
  g_auto (GstGpuFrame) output = { NULL };
  g_autoptr (GError) error = NULL;
  g_auto (GstGpuRange) range;

  layout.size *= self->n_rows;
  for (guint i = 0; i < n_used; i++)
    frames[i] = ROW (self, i)->frame;

  gst_gpu_executor_begin_frame (executor, &range, frames[0].buffer, layout.size);
  if (gst_gpu_executor_acquire (executor, &layout, &output, &error) &&
      run_engine (self, n_used, &picture, &output, &error) &&
      gst_gpu_executor_commit (executor, frames, n_used, &output, &error)) {
    add_meta (self, n_used, output.buffer);
    set_time (self, n_used, output.buffer);
  }
  g_array_remove_range (self->waiting, 0, n_used);
  if (error)
    return gst_gpu_executor_report (executor, error);

  gst_gpu_executor_count_frame (executor);
  if (!gst_gpu_executor_make_room (executor, layout.size))
    return GST_FLOW_ERROR;
  *batch = g_steal_pointer (&output.buffer);
  return GST_FLOW_OK;
}

/* Takes one frame from each pad that has one, so that no input can starve another. */
static GstFlowReturn
take_frames (GstGpuBatch *self, GstClockTime now, gboolean *has_ended)
{
  GstAggregator *aggregator = GST_AGGREGATOR (self);
  g_autoptr (GPtrArray) pads = gst_gpu_aggregator_ref_sink_pads (aggregator);
  g_autoptr (GError) error = NULL;

  GST_OBJECT_LOCK (self);
  g_autofree gchar *labels = g_strdup (self->labels);
  const GstGpuRowChoice choice = {
    .direction = self->spec.direction, .takes_regions = self->rows == ROWS_REGIONS, .labels = labels
  };
  GST_OBJECT_UNLOCK (self);

  *has_ended = pads->len > 0;
  for (guint i = 0; i < pads->len; i++) {
    g_autoptr (GstBuffer) buffer = gst_aggregator_pad_pop_buffer (pads->pdata[i]);
    g_auto (GstGpuFrame) frame = { NULL };

    *has_ended &= !buffer && gst_aggregator_pad_is_eos (pads->pdata[i]);
    if (!buffer)
      continue;

    const GstFlowReturn flow =
        gst_gpu_aggregator_read_frame (aggregator, pads->pdata[i], buffer, &frame);
    if (flow != GST_FLOW_OK)
      return flow;
    if (frame.buffer &&
        !gst_gpu_batch_pad_add_rows (pads->pdata[i], &frame, &choice, now, self->waiting, &error))
      return gst_gpu_executor_report (self->parent.priv->executor, error);
    if (self->n_first_pads == 0)
      self->n_first_pads = pads->len;
  }
  return GST_FLOW_OK;
}

static GstFlowReturn
gst_gpu_batch_aggregate (GstAggregator *aggregator, gboolean timeout)
{
  GstGpuBatch *self = GST_GPU_BATCH (aggregator);
  const GstClockTime running_time = gst_element_get_current_running_time (GST_ELEMENT (self));
  const GstClockTime now = GST_CLOCK_TIME_IS_VALID (running_time) ? running_time : 0;
  const gboolean is_live = GST_CLOCK_TIME_IS_VALID (gst_aggregator_get_latency (aggregator));
  gboolean has_ended;
  GstFlowReturn flow = take_frames (self, now, &has_ended);

  while (flow == GST_FLOW_OK && self->waiting->len > 0 &&
      (flow = update_shape (self)) == GST_FLOW_OK &&
      (self->waiting->len >= self->n_rows || has_ended ||
          (is_live && now >= get_deadline (self)))) {
    GstBuffer *batch = NULL;

    flow = make_batch (self, &batch);
    flow = batch ? gst_aggregator_finish_buffer (aggregator, batch) : MIN (flow, GST_FLOW_OK);
  }
  if (flow == GST_FLOW_OK && has_ended)
    return gst_gpu_executor_drain (self->parent.priv->executor) ? GST_FLOW_EOS : GST_FLOW_ERROR;
  return flow;
}

static void
gst_gpu_batch_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuBatch *self = GST_GPU_BATCH (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_BATCH_SIZE:
      self->batch_size = g_value_get_uint (value);
      break;
    case PROP_TIMEOUT:
      self->timeout = g_value_get_uint64 (value);
      break;
    case PROP_ROWS:
      self->rows = g_value_get_enum (value);
      break;
    case PROP_LABELS:
      g_free (self->labels);
      self->labels = g_value_dup_string (value);
      break;
    default:
      gst_gpu_tensor_properties_set (&self->tensor, id, value);
  }
}

static void
gst_gpu_batch_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuBatch *self = GST_GPU_BATCH (object);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (self));

  switch (id) {
    case PROP_BATCH_SIZE:
      g_value_set_uint (value, self->batch_size);
      break;
    case PROP_TIMEOUT:
      g_value_set_uint64 (value, self->timeout);
      break;
    case PROP_ROWS:
      g_value_set_enum (value, self->rows);
      break;
    case PROP_LABELS:
      g_value_set_string (value, self->labels);
      break;
    default:
      gst_gpu_tensor_properties_get (&self->tensor, id, value);
  }
}

static void
gst_gpu_batch_finalize (GObject *object)
{
  GstGpuBatch *self = GST_GPU_BATCH (object);

  gst_gpu_tensor_properties_clear (&self->tensor);
  g_array_unref (self->waiting);
  g_free (self->labels);

  G_OBJECT_CLASS (gst_gpu_batch_parent_class)->finalize (object);
}

static void
install_properties (GObjectClass *klass)
{
  static const GEnumValue rows[] = {
    { ROWS_FRAMES, "A row for each frame", "frames" },
    { ROWS_REGIONS, "A row for each region of interest or detection", "regions" },
    { 0 },
  };
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;

  gst_gpu_tensor_properties_install (klass);
  g_object_class_install_property (klass, PROP_BATCH_SIZE,
      g_param_spec_uint ("batch-size", "Batch size",
          "The rows of the tensor (0 = the number of pads at the start)", 0, MOST_ROWS, 0,
          flags | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property (klass, PROP_TIMEOUT,
      g_param_spec_uint64 ("timeout", "Timeout",
          "Nanoseconds after its first frame at which a live batch goes out partly filled", 0,
          G_MAXINT64 / 2, DEFAULT_TIMEOUT, flags | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (klass, PROP_ROWS,
      g_param_spec_enum ("rows", "Rows", "What a row is made from",
          gst_gpu_enum_type ("GstGpuBatchRows", rows), ROWS_FRAMES,
          flags | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property (klass, PROP_LABELS,
      g_param_spec_string ("labels", "Labels",
          "The labels of the regions to take, between commas (empty = all)", NULL,
          flags | GST_PARAM_MUTABLE_PLAYING));
}

static void
gst_gpu_batch_class_init (GstGpuBatchClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstAggregatorClass *aggregator_class = GST_AGGREGATOR_CLASS (klass);

  object_class->set_property = gst_gpu_batch_set_property;
  object_class->get_property = gst_gpu_batch_get_property;
  object_class->finalize = gst_gpu_batch_finalize;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU batch maker",
      "Filter/Muxer/Video/Tensor/Hardware",
      "Turns several videos on the GPU, or regions in them, into a network's batch",
      GST_GPU_AUTHOR);
  gst_gpu_aggregator_add_pad_templates (element_class, GST_TYPE_GPU_BATCH_PAD,
      gst_gpu_caps_new_processable (GST_PAD_SINK), gst_gpu_caps_new_tensor ());

  aggregator_class->start = gst_gpu_batch_start;
  aggregator_class->stop = gst_gpu_batch_stop;
  aggregator_class->flush = gst_gpu_batch_flush;
  aggregator_class->sink_event = gst_gpu_batch_sink_event;
  aggregator_class->src_query = gst_gpu_batch_src_query;
  aggregator_class->get_next_time = gst_gpu_batch_get_next_time;
  aggregator_class->update_src_caps = gst_gpu_batch_update_src_caps;
  aggregator_class->aggregate = gst_gpu_batch_aggregate;
}

static void
gst_gpu_batch_init (GstGpuBatch *self)
{
  self->parent.priv->ignores_sink_caps = TRUE;
  self->timeout = DEFAULT_TIMEOUT;
  self->waiting = g_array_new (FALSE, FALSE, sizeof (GstGpuRow));
  g_array_set_clear_func (self->waiting, (GDestroyNotify) gst_gpu_row_clear);
  gst_gpu_tensor_properties_init (&self->tensor);
}
