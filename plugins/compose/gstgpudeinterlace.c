/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-gpudeinterlace
 *
 * Makes a progressive frame from each field of interlaced video, on the GPU. It takes interleaved,
 * mixed and alternate streams, and progressive frames pass through.
 *
 * ## Example launch line
 * |[
 * gst-launch-1.0 videotestsrc pattern=ball ! video/x-raw,interlace-mode=interleaved ! \
 *     gpuupload ! gpudeinterlace ! gpuprocess ! gpudownload ! autovideosink
 * ]|
 */
#include "base/caps.h"
#include "base/filter-private.h"
#include "base/meta.h"
#include "deinterlace-caps.h"
#include "elements.h"
#include "process/deinterlace.h"

typedef enum {
  ORDER_AUTO,
  ORDER_TOP_FIRST,
  ORDER_BOTTOM_FIRST,
} Order;

typedef enum {
  METHOD_ADAPTIVE,
  METHOD_LINEAR,
} Method;

enum {
  PROP_MODE = 1,
  PROP_FIELDS,
  PROP_TFF,
  PROP_METHOD,
  N_PROPERTIES,
};

G_DECLARE_FINAL_TYPE (GstGpuDeinterlace, gst_gpu_deinterlace, GST, GPU_DEINTERLACE, GstGpuFilter)

struct _GstGpuDeinterlace {
  GstGpuFilter parent;

  gint properties[N_PROPERTIES]; /* atomic */

  /* What those mean for the present caps. Under the stream lock. */
  DeinterlaceMode mode;     /* disabled if all frames pass through */
  DeinterlaceFields fields; /* never auto */
  Order order;
  Method method;
};

G_DEFINE_TYPE (GstGpuDeinterlace, gst_gpu_deinterlace, GST_TYPE_GPU_FILTER)
GST_ELEMENT_REGISTER_DEFINE (
    gpudeinterlace, "gpudeinterlace", GST_RANK_NONE, gst_gpu_deinterlace_get_type ())

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS (gst_gpu_deinterlace_parent_class)

static gint
get_setting (const GstGpuDeinterlace *self, guint id)
{
  return g_atomic_int_get (&self->properties[id]);
}

/* Negotiation. */

static GstCaps *
gst_gpu_deinterlace_transform_caps (
    GstBaseTransform *trans, GstPadDirection side, GstCaps *caps, GstCaps *filter)
{
  const GstGpuDeinterlace *self = GST_GPU_DEINTERLACE (trans);
  GstCaps *other = gst_gpu_caps_deinterlace (
      caps, side, get_setting (self, PROP_MODE), get_setting (self, PROP_FIELDS));

  return gst_gpu_caps_filter (other, filter);
}

/* The base class takes a filter to the other pad and the answer back. If a property changes the
 * rate between the two, nothing is left, so the query is asked again. */
static gboolean
gst_gpu_deinterlace_query (GstBaseTransform *trans, GstPadDirection side, GstQuery *query)
{
  const GstGpuDeinterlace *self = GST_GPU_DEINTERLACE (trans);

  for (;;) {
    const gint mode = get_setting (self, PROP_MODE), fields = get_setting (self, PROP_FIELDS);
    const gboolean is_answered = PARENT_CLASS->query (trans, side, query);

    if (GST_QUERY_TYPE (query) != GST_QUERY_CAPS ||
        (mode == get_setting (self, PROP_MODE) && fields == get_setting (self, PROP_FIELDS)))
      return is_answered;
  }
}

/* The base class would choose the input's rate, where it has the choice. If a property has changed
 * since it found what is @allowed, that serves until the negotiation that follows. */
static GstCaps *
gst_gpu_deinterlace_fixate_caps (
    GstBaseTransform *trans, GstPadDirection side, GstCaps *caps, GstCaps *allowed)
{
  g_autoptr (GstCaps) owned = allowed;
  g_autoptr (GstCaps) preferred = gst_gpu_deinterlace_transform_caps (trans, side, caps, NULL);
  g_autoptr (GstCaps) ordered =
      gst_caps_intersect_full (preferred, owned, GST_CAPS_INTERSECT_FIRST);

  return gst_caps_fixate (gst_caps_ref (gst_caps_is_empty (ordered) ? owned : ordered));
}

/* Takes up the properties, as far as the negotiated caps agree with them. */
static void
update_settings (GstGpuDeinterlace *self)
{
  const GstGpuFrameInfo *in = &self->parent.priv->in, *out = &self->parent.priv->out;
  const DeinterlaceFields fields = get_setting (self, PROP_FIELDS);
  const gboolean has_rate = in->video.fps_n > 0;
  const gboolean doubles =
      has_rate && (in->video.fps_n != out->video.fps_n || in->video.fps_d != out->video.fps_d);

  if (!in->is_video || GST_VIDEO_INFO_IS_INTERLACED (&out->video))
    self->mode = MODE_DISABLED;
  else if (get_setting (self, PROP_MODE) == MODE_INTERLACED)
    self->mode = MODE_INTERLACED;
  else
    self->mode = GST_VIDEO_INFO_IS_INTERLACED (&in->video) ? MODE_AUTO : MODE_DISABLED;

  if (has_rate ? doubles : fields == FIELDS_ALL || fields == FIELDS_AUTO)
    self->fields = FIELDS_ALL;
  else
    self->fields = fields == FIELDS_BOTTOM ? FIELDS_BOTTOM : FIELDS_TOP;
  self->order = get_setting (self, PROP_TFF);
  self->method = get_setting (self, PROP_METHOD);

  const guint for_two_fields = in->layout.frame_height > 0 ? 2 : 1;
  const guint reach =
      self->mode == MODE_DISABLED || self->method == METHOD_LINEAR ? 0 : for_two_fields;
  gst_gpu_filter_set_window (&self->parent, reach, reach);
}

static gboolean
gst_gpu_deinterlace_set_caps (GstBaseTransform *trans, GstCaps *in_caps, GstCaps *out_caps)
{
  if (!PARENT_CLASS->set_caps (trans, in_caps, out_caps))
    return FALSE;

  update_settings (GST_GPU_DEINTERLACE (trans));
  return TRUE;
}

static gboolean
gst_gpu_deinterlace_propose_allocation (GstBaseTransform *trans, GstQuery *decided, GstQuery *query)
{
  if (GST_GPU_DEINTERLACE (trans)->mode == MODE_DISABLED)
    return gst_pad_peer_query (trans->srcpad, query);

  /* The progressive frames of a mixed stream are held here first, and then downstream. */
  GstGpuFilter *filter = GST_GPU_FILTER (trans);
  GstGpuExecutor *executor = filter->priv->executor;
  GstGpuAllocation allocation = gst_gpu_filter_get_allocation (filter);

  if (filter->priv->in.video.interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED)
    allocation.min_buffers += executor->downstream.min_buffers;
  return gst_gpu_executor_propose_allocation (executor, trans->sinkpad, &allocation, query);
}

/* Fields. */

/* The fields of a buffer, in the order in which they are played. Top and bottom ones take turns. */
typedef struct {
  gint count; /* 0 for a progressive frame */
  gboolean starts_with_bottom;
} Sequence;

static gboolean
is_bottom (Sequence sequence, gint place)
{
  return sequence.starts_with_bottom != (place % 2 != 0);
}

static gboolean
plays_backwards (const GstGpuDeinterlace *self)
{
  return self->parent.parent.segment.rate < 0;
}

static Sequence
get_sequence (const GstGpuDeinterlace *self, GstBuffer *buffer)
{
  const GstVideoInfo *video = &self->parent.priv->in.video;
  const gboolean has_top_flag = GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_TFF);
  Sequence sequence = { .count = 2 };

  if (self->mode == MODE_DISABLED ||
      (self->mode == MODE_AUTO && video->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
          !GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED)))
    return (Sequence){ .count = 0 };
  if (video->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE)
    return (Sequence){ .count = 1, .starts_with_bottom = !has_top_flag };

  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_ONEFIELD))
    sequence.count = 1;
  else if (GST_BUFFER_FLAG_IS_SET (buffer, GST_VIDEO_BUFFER_FLAG_RFF))
    sequence.count = 3;

  if (self->order != ORDER_AUTO)
    sequence.starts_with_bottom = self->order == ORDER_BOTTOM_FIRST;
  else
    sequence.starts_with_bottom = GST_VIDEO_INFO_IS_INTERLACED (video) && !has_top_flag &&
        GST_VIDEO_INFO_FIELD_ORDER (video) != GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST;

  if (plays_backwards (self))
    sequence.starts_with_bottom = is_bottom (sequence, sequence.count - 1);
  return sequence;
}

/* Returns the place of the first field that gives an output. It may be past the last field. */
static gint
find_first_wanted (const GstGpuDeinterlace *self, Sequence sequence)
{
  return self->fields != FIELDS_ALL &&
      sequence.starts_with_bottom != (self->fields == FIELDS_BOTTOM);
}

static guint
gst_gpu_deinterlace_count_outputs (GstGpuFilter *filter, GstBuffer *input)
{
  const GstGpuDeinterlace *self = GST_GPU_DEINTERLACE (filter);
  const Sequence sequence = get_sequence (self, input);

  if (sequence.count == 0)
    return 1;
  return self->fields == FIELDS_ALL ? sequence.count
                                    : find_first_wanted (self, sequence) < sequence.count;
}

/* Returns the frame with the field at @place, which counts from the present frame's first field and
 * may lie in a neighbour. Returns NULL unless there is such a field, and it is the one wanted. */
static const GstGpuFrame *
find_field (GstGpuDeinterlace *self, gint place, gboolean wants_bottom)
{
  const gint step = place < 0 ? -1 : 1;
  const GstGpuFrame *frame;

  for (gint offset = MIN (step, 0); (frame = gst_gpu_filter_get_frame (&self->parent, offset));
       offset += step) {
    const Sequence sequence = get_sequence (self, frame->buffer);

    /* A progressive frame has the rows of either field. */
    if (sequence.count == 0)
      return frame;
    if (step < 0)
      place += sequence.count;
    if (place >= 0 && place < sequence.count)
      return is_bottom (sequence, place) == wants_bottom ? frame : NULL;
    if (step > 0)
      place -= sequence.count;
  }
  return NULL;
}

static GstGpuFieldWindow
get_field_window (GstGpuDeinterlace *self, Sequence sequence, gint place)
{
  const gint reach = self->method == METHOD_ADAPTIVE ? GPU_FIELD_PRESENT : 0;
  GstGpuFieldWindow window = { .is_bottom = is_bottom (sequence, place) };

  for (gint i = -reach; i <= reach; i++)
    window.frames[GPU_FIELD_PRESENT + i] =
        find_field (self, place + i, is_bottom (sequence, place + i));
  return window;
}

/* Outputs. */

/* Gives @output, which has the times of its input, those of its field. */
static void
set_times (const GstGpuDeinterlace *self, GstBuffer *output, Sequence sequence, guint nth)
{
  const GstGpuFilterPrivate *base = self->parent.priv;
  GstClockTime duration = GST_BUFFER_DURATION (output);

  if (!GST_CLOCK_TIME_IS_VALID (duration) && GST_CLOCK_TIME_IS_VALID (base->in.frame_duration))
    duration = base->in.frame_duration * sequence.count / 2;

  /* A single field also stands for the one that is dropped. */
  if (GST_CLOCK_TIME_IS_VALID (duration) && self->fields != FIELDS_ALL &&
      base->in.layout.frame_height > 0)
    duration *= 2;
  gst_gpu_filter_share_time (&self->parent, output, duration, nth);
}

/* Changes the flags and metas of a whole input, which @output has, to those of one field. */
static void
describe_output (const GstGpuDeinterlace *self, GstBuffer *output, Sequence sequence)
{
  const GstGpuFilterPrivate *base = self->parent.priv;
  const guint nth = plays_backwards (self) ? base->n_outputs - 1 - base->index : base->index;
  GstVideoTimeCodeMeta *time_code = gst_buffer_get_video_time_code_meta (output);
  GstMeta *caption;

  set_times (self, output, sequence, nth);
  GST_BUFFER_FLAG_UNSET (output,
      GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF |
          GST_VIDEO_BUFFER_FLAG_ONEFIELD);

  /* A decoder of captions would show each letter twice. */
  while (nth > 0 && (caption = gst_buffer_get_meta (output, GST_VIDEO_CAPTION_META_API_TYPE)))
    gst_buffer_remove_meta (output, caption);

  if (time_code) {
    GstVideoTimeCode *code = &time_code->tc;

    if (self->fields == FIELDS_ALL) {
      code->config.fps_n *= 2;
      code->frames = 2 * code->frames + (nth > 0 || (sequence.count == 1 && code->field_count > 1));
    }
    code->config.flags &= ~GST_VIDEO_TIME_CODE_FLAGS_INTERLACED;
    code->field_count = 0;
  }
}

/* Makes @output from what is visible of the progressive @frame, with the picture engine. */
static gboolean
copy_visible (GstGpuDeinterlace *self, const GstGpuFrame *frame, const GstGpuFrame *output,
    GstGpuChange *change, GError **error)
{
  const GstGpuFilterPrivate *base = self->parent.priv;
  const GstGpuInput input = {
    .info = &base->out,
    .settings = &gst_gpu_settings_default,
    .frame = frame,
  };

  if (!gst_gpu_plan_check (&base->out, &base->out, error) ||
      !gst_gpu_executor_run_engine (base->executor,
          &(GstGpuScene){ .inputs = &input, .n_inputs = 1 }, &base->out, output, error))
    return FALSE;

  change->geometry = gst_gpu_engine_get_plan (base->executor->engine)->geometries[0];
  return TRUE;
}

/* Makes @scratch a frame on the device that reaches to the right and bottom edge of @crop. */
static gboolean
allocate_scratch (const GstGpuFilterPrivate *base, const GstVideoCropMeta *crop,
    GstGpuFrame *scratch, GError **error)
{
  g_autoptr (GstAllocator) allocator = gst_gpu_allocator_new (
      base->executor->element_queue->context, GST_GPU_PLACE_DEVICE, base->executor->stats);
  GstGpuLayout *layout = &scratch->layout;

  *scratch = (GstGpuFrame){
    .layout = { .format = base->out.layout.format },
    .visible = { (gint) crop->x, (gint) crop->y, (gint) crop->width, (gint) crop->height },
    .has_crop = TRUE,
  };
  gst_gpu_layout_set_dimensions (layout, crop->x + crop->width, crop->y + crop->height);
  for (GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes; plane++) {
    plane->offset = layout->size;
    plane->stride = (gssize) GST_ROUND_UP_16 (plane->row_size);
    layout->size += (gsize) plane->stride * plane->rows;
  }

  scratch->buffer = gst_buffer_new_allocate (allocator, layout->size, NULL);
  if (!scratch->buffer)
    gst_gpu_allocator_take_error (allocator, error);
  return scratch->buffer && gst_gpu_buffer_begin_write (scratch->buffer, error);
}

/* Queues the work that makes @output from a field of the present frame. */
static gboolean
deinterlace (GstGpuDeinterlace *self, Sequence sequence, const GstGpuFrame *output,
    GstGpuChange *change, GError **error)
{
  const GstGpuFilterPrivate *base = self->parent.priv;
  const GstGpuElementQueue *element_queue = base->executor->element_queue;
  const GstGpuFieldWindow window =
      get_field_window (self, sequence, find_first_wanted (self, sequence) + (gint) base->index);
  const GstVideoCropMeta *crop =
      gst_buffer_get_video_crop_meta (gst_gpu_filter_get_frame (&self->parent, 0)->buffer);
  g_auto (GstGpuFrame) scratch = { NULL };

  const gboolean is_direct = !crop ||
      (crop->x == 0 && crop->y == 0 && crop->width == output->layout.width &&
          crop->height == output->layout.height);
  if (!is_direct && !allocate_scratch (base, crop, &scratch, error))
    return FALSE;

  const gchar *kernel =
      gst_gpu_deinterlace_run (element_queue, &window, is_direct ? output : &scratch, error);
  if (!kernel)
    return FALSE;

  gst_gpu_executor_note (base->executor, "The kernel is %s%s.", kernel,
      is_direct ? "" : ", and the crop takes a second pass");
  return is_direct ||
      (copy_visible (self, &scratch, output, change, error) &&
          gst_gpu_executor_commit (base->executor, &scratch, 1, output, error));
}

/* Without a meta the caps say where the planes lie, and progressive caps can say otherwise than
 * mixed ones: those leave room for one more row of 4:2:0 chroma. */
static gboolean
suits_downstream (const GstGpuFilterPrivate *base, const GstGpuFrame *frame)
{
  return (gst_buffer_get_video_meta (frame->buffer) ||
             gst_gpu_layout_matches (&frame->layout, &base->out.layout)) &&
      gst_gpu_allocation_accepts (&base->executor->downstream, frame, &base->out);
}

static GstBuffer *
gst_gpu_deinterlace_submit (GstGpuFilter *filter, GstGpuFrame *frame, GError **error)
{
  GstGpuDeinterlace *self = GST_GPU_DEINTERLACE (filter);
  const GstGpuFilterPrivate *base = filter->priv;
  const Sequence sequence = get_sequence (self, frame->buffer);
  g_auto (GstGpuFrame) output = { NULL };
  GstGpuChange change = { 0 };

  if (self->mode == MODE_DISABLED || (sequence.count == 0 && suits_downstream (base, frame))) {
    gst_gpu_executor_note (base->executor, "The frame passes through, because %s.",
        get_setting (self, PROP_MODE) == MODE_DISABLED ? "the mode is disabled"
                                                       : "it is progressive");
    return gst_buffer_ref (frame->buffer);
  }

  if (!gst_gpu_executor_follow (base->executor, frame, error) ||
      !gst_gpu_executor_acquire (base->executor, &base->out.layout, &output, error) ||
      !(sequence.count > 0 ? deinterlace (self, sequence, &output, &change, error)
                           : copy_visible (self, frame, &output, &change, error)) ||
      !gst_gpu_filter_commit (filter, &output, error))
    return NULL;

  gst_gpu_copy_metadata (output.buffer, frame->buffer, &change);
  if (sequence.count > 0)
    describe_output (self, output.buffer, sequence);
  return g_steal_pointer (&output.buffer);
}

/* The settings follow the caps, which the base class may negotiate here. */
static GstFlowReturn
gst_gpu_deinterlace_submit_input_buffer (
    GstBaseTransform *trans, gboolean is_discont, GstBuffer *buffer)
{
  const GstFlowReturn flow = PARENT_CLASS->submit_input_buffer (trans, is_discont, buffer);

  if (flow == GST_FLOW_OK)
    update_settings (GST_GPU_DEINTERLACE (trans));
  return flow;
}

/* The object. */

static void
gst_gpu_deinterlace_set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuDeinterlace *self = GST_GPU_DEINTERLACE (object);

  if (get_setting (self, id) == g_value_get_enum (value))
    return;

  g_atomic_int_set (&self->properties[id], g_value_get_enum (value));
  if (id == PROP_MODE || id == PROP_FIELDS)
    gst_base_transform_reconfigure_src (GST_BASE_TRANSFORM (self));

  /* Upstream has to learn how many frames are held now, and which layouts are taken. */
  if (id == PROP_MODE || id == PROP_METHOD)
    gst_base_transform_reconfigure_sink (GST_BASE_TRANSFORM (self));
}

static void
gst_gpu_deinterlace_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  g_value_set_enum (value, get_setting (GST_GPU_DEINTERLACE (object), id));
}

static void
install_choice (GObjectClass *klass, guint id, const gchar *name, const gchar *blurb,
    const gchar *type_name, const GEnumValue *values)
{
  const GType type = g_enum_register_static (type_name, values);

  g_object_class_install_property (klass, id,
      g_param_spec_enum (name, name, blurb, type, 0,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
  gst_type_mark_as_plugin_api (type, 0);
}

static void
install_properties (GObjectClass *klass)
{
  static const GEnumValue modes[] = {
    { MODE_AUTO, "What the caps and the flags say is interlaced", "auto" },
    { MODE_INTERLACED, "All frames", "interlaced" },
    { MODE_DISABLED, "None", "disabled" },
    { MODE_AUTO_STRICT, "The same as auto, as every format can be deinterlaced", "auto-strict" },
    { 0 },
  };
  static const GEnumValue fields[] = {
    { FIELDS_ALL, "All fields, which doubles the rate", "all" },
    { FIELDS_TOP, "Top fields only", "top" },
    { FIELDS_BOTTOM, "Bottom fields only", "bottom" },
    { FIELDS_AUTO, "All if downstream takes that rate, else the top ones", "auto" },
    { 0 },
  };
  static const GEnumValue orders[] = {
    { ORDER_AUTO, "As the caps and the flags say", "auto" },
    { ORDER_TOP_FIRST, "Top field first", "tff" },
    { ORDER_BOTTOM_FIRST, "Bottom field first", "bff" },
    { 0 },
  };
  static const GEnumValue methods[] = {
    { METHOD_ADAPTIVE, "Motion-adaptive, from the frames before and after", "adaptive" },
    { METHOD_LINEAR, "From one field, with no delay", "linear" },
    { 0 },
  };

  install_choice (
      klass, PROP_MODE, "mode", "Which frames to deinterlace", "GstGpuDeinterlaceMode", modes);
  install_choice (
      klass, PROP_FIELDS, "fields", "Which fields give a frame", "GstGpuDeinterlaceFields", fields);
  install_choice (
      klass, PROP_TFF, "tff", "Which field of a frame is first", "GstGpuDeinterlaceOrder", orders);
  install_choice (klass, PROP_METHOD, "method", "How to make the rows that a field lacks",
      "GstGpuDeinterlaceMethod", methods);
}

static void
gst_gpu_deinterlace_class_init (GstGpuDeinterlaceClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseTransformClass *trans_class = GST_BASE_TRANSFORM_CLASS (klass);

  object_class->set_property = gst_gpu_deinterlace_set_property;
  object_class->get_property = gst_gpu_deinterlace_get_property;
  install_properties (object_class);

  gst_element_class_set_static_metadata (element_class, "GPU deinterlacer",
      "Filter/Effect/Video/Deinterlace/Hardware", "Deinterlaces video on the GPU", GST_GPU_AUTHOR);
  gst_gpu_add_pad_templates (element_class, gst_gpu_caps_new_processable (GST_PAD_SINK),
      gst_gpu_caps_new_processable (GST_PAD_SINK));

  trans_class->transform_caps = gst_gpu_deinterlace_transform_caps;
  trans_class->query = gst_gpu_deinterlace_query;
  trans_class->fixate_caps = gst_gpu_deinterlace_fixate_caps;
  trans_class->set_caps = gst_gpu_deinterlace_set_caps;
  trans_class->propose_allocation = gst_gpu_deinterlace_propose_allocation;
  trans_class->submit_input_buffer = gst_gpu_deinterlace_submit_input_buffer;
  GST_GPU_FILTER_CLASS (klass)->count_outputs = gst_gpu_deinterlace_count_outputs;
}

static void
gst_gpu_deinterlace_init (GstGpuDeinterlace *self)
{
  self->parent.priv->submit = gst_gpu_deinterlace_submit;
}
