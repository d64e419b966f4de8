/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/outsiders.h"

#include <gst/gpu/aggregator.h>
#include <gst/gpu/filter.h>
#include <string.h>

#define CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CAPS_FEATURE_MEMORY_GPU, "{ GRAY8, RGB }")

enum {
  ADD = 1,
  SCALES,
  PAST,
  FUTURE,
  OUTPUTS,
  FAIL,
  N_VALUES
};

static const gchar *const names[N_VALUES] = {
  [ADD] = "add",
  [SCALES] = "scales",
  [PAST] = "past",
  [FUTURE] = "future",
  [OUTPUTS] = "outputs",
  [FAIL] = "fail",
};

static guint
get (gpointer element, guint id)
{
  return GPOINTER_TO_UINT (g_object_get_data (element, names[id]));
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  g_object_set_data (object, names[id], GUINT_TO_POINTER (g_value_get_uint (value)));
  if ((id == PAST || id == FUTURE) && GST_IS_GPU_FILTER (object))
    gst_gpu_filter_set_window (GST_GPU_FILTER (object), get (object, PAST), get (object, FUTURE));
}

static void
describe (GstElementClass *klass, const gchar *sink_name, GType sink_type, GType src_type)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);

  gst_element_class_set_static_metadata (klass, "Test", "Filter/Video", "Test", "Test");
  gst_element_class_add_pad_template (klass,
      gst_pad_template_new_with_gtype (sink_name, GST_PAD_SINK,
          strchr (sink_name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS, caps, sink_type));
  gst_element_class_add_pad_template (
      klass, gst_pad_template_new_with_gtype ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps, src_type));
}

static void
describe_transform (gpointer klass)
{
  describe (klass, "sink", GST_TYPE_PAD, GST_TYPE_PAD);
  G_OBJECT_CLASS (klass)->set_property = set_property;
  for (guint id = ADD; id < N_VALUES; id++)
    g_object_class_install_property (klass, id,
        g_param_spec_uint (names[id], NULL, NULL, 0, 255, id == OUTPUTS,
            G_PARAM_WRITABLE | G_PARAM_CONSTRUCT | GST_PARAM_CONTROLLABLE));
}

static guint8 *
row_of (const GstGpuPlanes *planes, gsize y)
{
  return (guint8 *) planes->address[0] + (gssize) y * planes->stride[0];
}

static void
add (gpointer element, const GstGpuPlanes *in, const GstGpuPlanes *out)
{
  const guint amount = get (element, ADD);

  for (gsize y = 0; y < out->height; y++) {
    for (gsize x = 0; x < out->row_size[0]; x++)
      row_of (out, y)[x] =
          row_of (in, y * in->height / out->height)[x * in->width / out->width] + amount;
  }
}

static gboolean
filter_process (GstGpuFilter *self, gpointer stream, const GstGpuPlanes *in,
    const GstGpuPlanes *out, guint index, GError **error)
{
  guint8 seen[6] = { [5] = (guint8) index };

  if (get (self, FAIL) == 1)
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE, "The kernel is unwell.");
  for (gint i = 0; i < 5; i++) {
    const GstGpuPlanes *other = gst_gpu_filter_get_input (self, i - 2);

    seen[i] = other ? *row_of (other, 0) : 0;
  }
  add (self, in, out);
  if (get (self, PAST) || get (self, FUTURE) || get (self, OUTPUTS) > 1)
    memcpy (row_of (out, 0), seen, sizeof seen);
  return get (self, FAIL) == 0;
}

static gboolean
filter_process_in_place (
    GstGpuFilter *self, gpointer stream, const GstGpuPlanes *frame, GError **error)
{
  return filter_process (self, stream, frame, frame, 0, error);
}

static guint
filter_count_outputs (GstGpuFilter *self, GstBuffer *input)
{
  return get (self, OUTPUTS);
}

static GstCaps *
filter_transform_caps (
    GstBaseTransform *self, GstPadDirection direction, GstCaps *caps, GstCaps *filter)
{
  g_autoptr (GstCaps) other = gst_caps_copy (caps);

  for (guint i = 0; get (self, SCALES) && i < gst_caps_get_size (other); i++)
    gst_structure_remove_fields (gst_caps_get_structure (other, i), "width", "height", NULL);
  return filter ? gst_caps_intersect_full (filter, other, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&other);
}

static void
filter_class_init (gpointer data, gpointer in_place)
{
  GstGpuFilterClass *klass = data;

  describe_transform (klass);
  klass->parent_class.transform_caps = filter_transform_caps;
  klass->count_outputs = filter_count_outputs;
  if (in_place)
    klass->process_in_place = filter_process_in_place;
  else
    klass->process = filter_process;
}

static GstFlowReturn
plain_transform (GstBaseTransform *self, GstBuffer *input, GstBuffer *output)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (self->sinkpad);
  g_autoptr (GError) error = NULL;
  GstGpuPlanes in = { NULL }, out;

  if ((input == output || gst_gpu_planes_borrow (&in, input, caps, GST_MAP_READ, NULL, &error)) &&
      gst_gpu_planes_borrow (&out, output, caps, GST_MAP_READWRITE, NULL, &error)) {
    add (self, input == output ? &out : &in, &out);
    gst_gpu_planes_give_back (&out, NULL, &error);
  }
  if (in.buffer)
    gst_gpu_planes_give_back (&in, NULL, error ? NULL : &error);
  if (error)
    GST_ELEMENT_ERROR (self, LIBRARY, FAILED, ("%s", error->message), (NULL));
  return error ? GST_FLOW_ERROR : GST_FLOW_OK;
}

static GstFlowReturn
plain_transform_ip (GstBaseTransform *self, GstBuffer *buffer)
{
  return plain_transform (self, buffer, buffer);
}

static void
plain_class_init (gpointer data, gpointer in_place)
{
  GstBaseTransformClass *klass = data;

  describe_transform (klass);
  if (in_place)
    klass->transform_ip = plain_transform_ip;
  else
    klass->transform = plain_transform;
}

static gboolean
average (const GstGpuPlanes *inputs, guint n_inputs, const GstGpuPlanes *out)
{
  guint sum = 0;

  for (guint i = 0; i < n_inputs; i++) {
    if (inputs[i].context != out->context)
      return FALSE;
    sum += *row_of (&inputs[i], 0);
  }
  for (gsize y = 0; y < out->height; y++)
    memset (row_of (out, y), (int) (sum / MAX (n_inputs, 1)), out->row_size[0]);
  return TRUE;
}

static gboolean
mix_process (GstGpuAggregator *self, gpointer stream, GstPad **pads, const GstGpuPlanes *inputs,
    guint n_inputs, const GstGpuPlanes *out, GError **error)
{
  return average (inputs, n_inputs, out);
}

static void
mix_class_init (gpointer klass, gpointer unused)
{
  describe (klass, "sink_%u", GST_TYPE_AGGREGATOR_PAD, GST_TYPE_AGGREGATOR_PAD);
  GST_GPU_AGGREGATOR_CLASS (klass)->process = mix_process;
}

static gboolean
video_mix_process (GstGpuVideoAggregator *self, gpointer stream, GstPad **pads,
    const GstGpuPlanes *inputs, guint n_inputs, const GstGpuPlanes *out, GError **error)
{
  for (guint i = 0; i < n_inputs; i++) {
    if ((gint) inputs[i].width != GST_VIDEO_AGGREGATOR_PAD (pads[i])->info.width)
      return FALSE;
  }
  return average (inputs, n_inputs, out);
}

static void
video_mix_class_init (gpointer klass, gpointer unused)
{
  describe (klass, "sink_%u", GST_TYPE_GPU_VIDEO_AGGREGATOR_PAD, GST_TYPE_AGGREGATOR_PAD);
  GST_GPU_VIDEO_AGGREGATOR_CLASS (klass)->process = video_mix_process;
}

/* The type's name starts with GstGpu, so that the rig collects its messages. */
static void
add_element (const gchar *name, GType parent, GClassInitFunc class_init, gboolean in_place)
{
  g_autofree gchar *type_name = g_strconcat ("GstGpu_", name, NULL);
  GTypeQuery sizes;

  g_type_query (parent, &sizes);
  const GTypeInfo info = {
    .class_size = (guint16) sizes.class_size,
    .class_init = class_init,
    .class_data = GINT_TO_POINTER (in_place),
    .instance_size = (guint16) sizes.instance_size,
  };
  gst_element_register (
      NULL, name, GST_RANK_NONE, g_type_register_static (parent, type_name, &info, 0));
}

void
register_outsiders (void)
{
  add_element ("testfilter", GST_TYPE_GPU_FILTER, filter_class_init, FALSE);
  add_element ("testinplace", GST_TYPE_GPU_FILTER, filter_class_init, TRUE);
  add_element ("testplain", GST_TYPE_BASE_TRANSFORM, plain_class_init, FALSE);
  add_element ("testplainip", GST_TYPE_BASE_TRANSFORM, plain_class_init, TRUE);
  add_element ("testmix", GST_TYPE_GPU_AGGREGATOR, mix_class_init, FALSE);
  add_element ("testvideomix", GST_TYPE_GPU_VIDEO_AGGREGATOR, video_mix_class_init, FALSE);
}
