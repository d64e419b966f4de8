/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A complete GStreamer plugin, whose element "invert" makes a negative with a kernel of its own.
 *
 *   nvcc -shared -Xcompiler -fPIC -o libgstinvert.so invert.cu \
 *       $(pkg-config --cflags-only-I --libs gstreamer-gpu-1.0) */
#undef __noinline__ /* CUDA 12 defines it, which breaks the headers of GLib before 2.76 */

#include <gst/gpu/filter.h>

#define PACKAGE "invert"
#define CAPS GST_VIDEO_CAPS_MAKE_WITH_FEATURES (GST_CAPS_FEATURE_MEMORY_GPU, "{ BGRx, RGB, GRAY8 }")

__host__ __device__ static void
invert_row (const GstGpuPlanes &in, const GstGpuPlanes &out, gssize y, gsize first, gsize step)
{
  const guint8 *from = (const guint8 *) in.address[0] + y * in.stride[0];
  guint8 *to = (guint8 *) out.address[0] + y * out.stride[0];

  for (gsize x = first; x < out.row_size[0]; x += step)
    to[x] = 255 - from[x];
}

__global__ static void
invert_rows (GstGpuPlanes in, GstGpuPlanes out)
{
  invert_row (in, out, blockIdx.x, threadIdx.x, blockDim.x);
}

static gboolean
process (GstGpuFilter *filter, gpointer stream, const GstGpuPlanes *in, const GstGpuPlanes *out,
    guint index, GError **error)
{
  /* The cpu device has no stream. Serving it lets the element be tested without a GPU. */
  if (!stream) {
    for (guint y = 0; y < out->height; y++)
      invert_row (*in, *out, y, 0, 1);
    return TRUE;
  }

  invert_rows<<<out->height, 256, 0, (cudaStream_t) stream>>> (*in, *out);
  const cudaError_t result = cudaGetLastError ();
  if (result != cudaSuccess)
    g_set_error_literal (
        error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, cudaGetErrorString (result));
  return result == cudaSuccess;
}

typedef GstGpuFilter Invert;
typedef GstGpuFilterClass InvertClass;
G_DEFINE_TYPE (Invert, invert, GST_TYPE_GPU_FILTER)

static void
invert_class_init (InvertClass *klass)
{
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  g_autoptr (GstCaps) caps = gst_caps_from_string (CAPS);

  gst_element_class_set_static_metadata (
      element, "Invert", "Filter/Effect/Video", "Makes a negative on the GPU", "You");
  gst_element_class_add_pad_template (
      element, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  gst_element_class_add_pad_template (
      element, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
  klass->process = process;
}

static void
invert_init (Invert *self)
{
}

static gboolean
plugin_init (GstPlugin *plugin)
{
  return gst_element_register (plugin, "invert", GST_RANK_NONE, invert_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, invert, "An example of GstGpuFilter",
    plugin_init, "1.0", "LGPL", PACKAGE, "Unknown package origin")
