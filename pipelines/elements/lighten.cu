/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A plugin whose element "lighten" keeps the brighter of two inputs. It is built as invert.cu is.
 */
#undef __noinline__ /* CUDA 12 defines it, which breaks the headers of GLib before 2.76 */

#include <gst/gpu/aggregator.h>

#define PACKAGE "lighten"
#define CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CAPS_FEATURE_MEMORY_GPU, "BGRx")

/* The inputs may differ in size, and each is black beyond its edges. */
__host__ __device__ static guint8
sample (const GstGpuPlanes &in, gsize x, gssize y)
{
  return x < in.row_size[0] && y < in.rows[0] ? ((guint8 *) in.address[0])[y * in.stride[0] + x]
                                              : 0;
}

__host__ __device__ static void
lighten_row (const GstGpuPlanes &a, const GstGpuPlanes &b, const GstGpuPlanes &out, gssize y,
    gsize first, gsize step)
{
  for (gsize x = first; x < out.row_size[0]; x += step)
    ((guint8 *) out.address[0])[y * out.stride[0] + x] = MAX (sample (a, x, y), sample (b, x, y));
}

__global__ static void
lighten_rows (GstGpuPlanes a, GstGpuPlanes b, GstGpuPlanes out)
{
  lighten_row (a, b, out, blockIdx.x, threadIdx.x, blockDim.x);
}

static gboolean
process (GstGpuAggregator *aggregator, gpointer stream, GstPad **pads, const GstGpuPlanes *inputs,
    guint n_inputs, const GstGpuPlanes *out, GError **error)
{
  if (n_inputs > 2) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_PAD, "lighten takes only two inputs.");
    return FALSE;
  }

  /* When one input has ended, the other goes on alone. */
  const GstGpuPlanes &a = inputs[0], &b = inputs[n_inputs - 1];
  if (!stream) {
    for (guint y = 0; y < out->height; y++)
      lighten_row (a, b, *out, y, 0, 1);
    return TRUE;
  }

  lighten_rows<<<out->height, 256, 0, (cudaStream_t) stream>>> (a, b, *out);
  const cudaError_t result = cudaGetLastError ();
  if (result != cudaSuccess)
    g_set_error_literal (
        error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, cudaGetErrorString (result));
  return result == cudaSuccess;
}

typedef GstGpuAggregator Lighten;
typedef GstGpuAggregatorClass LightenClass;
G_DEFINE_TYPE (Lighten, lighten, GST_TYPE_GPU_AGGREGATOR)

static void
lighten_class_init (LightenClass *klass)
{
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);

  gst_element_class_set_static_metadata (
      element, "Lighten", "Filter/Editor/Video", "Keeps the brighter of two pictures", "You");
  gst_element_class_add_pad_template (element,
      gst_pad_template_new_with_gtype (
          "sink_%u", GST_PAD_SINK, GST_PAD_REQUEST, caps, GST_TYPE_AGGREGATOR_PAD));
  gst_element_class_add_pad_template (element,
      gst_pad_template_new_with_gtype (
          "src", GST_PAD_SRC, GST_PAD_ALWAYS, caps, GST_TYPE_AGGREGATOR_PAD));
  klass->process = process;
}

static void
lighten_init (Lighten *self)
{
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "lighten", GST_RANK_NONE, lighten_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, lighten, "An example of GstGpuAggregator",
    plugin_init, "1.0", "LGPL", PACKAGE, "Unknown package origin")
