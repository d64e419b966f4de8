/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads each frame with a kernel on the application's own stream, and prints the mean brightness.
 *
 *   nvcc appsink.cu $(pkg-config --cflags-only-I --libs gstreamer-gpu-1.0 gstreamer-app-1.0) */
#undef __noinline__ /* CUDA 12 defines it, which breaks the headers of GLib before 2.76 */

#include <gst/app/app.h>
#include <gst/gpu/gpu.h>

#define LINE \
  "videotestsrc num-buffers=100 ! gpuupload device=cuda ! gpuprocess ! " \
  "video/x-raw(memory:GPUMemory),format=GRAY8 ! appsink name=sink sync=false max-buffers=4"

__device__ unsigned long long total;

__global__ void
add_up (const guint8 *pixels, gssize stride, guint width)
{
  unsigned long long sum = 0;

  for (guint x = threadIdx.x; x < width; x += blockDim.x)
    sum += pixels[blockIdx.x * stride + x];
  atomicAdd (&total, sum);
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  unsigned long long sum = 0, n_pixels = 0;
  cudaStream_t stream;

  gst_init (&argc, &argv);
  g_autoptr (GstElement) pipeline = gst_parse_launch (LINE, &error);
  if (error || cudaStreamCreateWithFlags (&stream, cudaStreamNonBlocking) != cudaSuccess) {
    g_printerr ("%s\n", error ? error->message : cudaGetErrorString (cudaGetLastError ()));
    return 1;
  }

  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  while (!error) {
    g_autoptr (GstSample) sample =
        gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 10 * GST_SECOND);
    GstGpuPlanes frame;

    if (!sample ||
        !gst_gpu_planes_borrow (&frame, gst_sample_get_buffer (sample),
            gst_sample_get_caps (sample), GST_MAP_READ, stream, &error))
      break;
    add_up<<<frame.height, 256, 0, stream>>> (
        (const guint8 *) frame.address[0], frame.stride[0], frame.width);
    n_pixels += frame.width * frame.height;

    /* The kernel may not have started yet. The frame stays until it has ended. */
    gst_gpu_planes_give_back (&frame, stream, &error);
  }

  g_autoptr (GstMessage) failure =
      gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR);
  if (failure && !error)
    gst_message_parse_error (failure, &error, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);

  cudaMemcpyFromSymbolAsync (&sum, total, sizeof sum, 0, cudaMemcpyDeviceToHost, stream);
  if (error || cudaStreamSynchronize (stream) != cudaSuccess) {
    g_printerr ("%s\n", error ? error->message : cudaGetErrorString (cudaGetLastError ()));
    return 1;
  }
  g_print ("Mean brightness: %.2f\n", (double) sum / n_pixels);
  return 0;
}
