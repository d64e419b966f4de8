/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Draws frames with a kernel, into the application's own memory, and saves them as rings.mov.
 *
 *   nvcc appsrc.cu $(pkg-config --cflags-only-I --libs gstreamer-gpu-1.0 gstreamer-app-1.0) */
#undef __noinline__ /* CUDA 12 defines it, which breaks the headers of GLib before 2.76 */

#include <gst/app/app.h>
#include <gst/gpu/gpu.h>

#define WIDTH 640
#define HEIGHT 480
#define LINE \
  "appsrc name=src format=time ! " \
  "video/x-raw(memory:GPUMemory),format=GRAY8,width=640,height=480,framerate=30/1 ! " \
  "gpuprocess ! gpudownload ! jpegenc ! qtmux ! filesink location=rings.mov"

static GAsyncQueue *spare;

__global__ void
draw (guint8 *pixels, int number)
{
  const float radius = hypotf (threadIdx.x - WIDTH / 2.0f, blockIdx.x - HEIGHT / 2.0f);

  pixels[blockIdx.x * WIDTH + threadIdx.x] = 128 + 100 * sinf ((radius - number) / 8);
}

/* The pipeline has finished with this memory. */
static void
take_back (gpointer pixels)
{
  g_async_queue_push (spare, pixels);
}

static int
fail (const gchar *message)
{
  g_printerr ("%s\n", message);
  return 1;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  cudaStream_t stream;
  guint8 *memory;

  gst_init (&argc, &argv);
  g_autoptr (GstGpuContext) context = gst_gpu_context_new ("cuda:0", &error);
  g_autoptr (GstElement) pipeline = context ? gst_parse_launch (LINE, &error) : NULL;
  if (error)
    return fail (error->message);
  if (cudaStreamCreateWithFlags (&stream, cudaStreamNonBlocking) ||
      cudaMalloc (&memory, 8 * WIDTH * HEIGHT))
    return fail (cudaGetErrorString (cudaGetLastError ()));

  spare = g_async_queue_new ();
  for (int i = 0; i < 8; i++)
    take_back (memory + i * WIDTH * HEIGHT);

  g_autoptr (GstElement) src = gst_bin_get_by_name (GST_BIN (pipeline), "src");
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  for (int number = 0; number < 90; number++) {
    guint8 *pixels = (guint8 *) g_async_queue_timeout_pop (spare, 10 * G_USEC_PER_SEC);

    if (!pixels)
      break;
    draw<<<HEIGHT, WIDTH, 0, stream>>> (pixels, number);

    /* The pipeline's work on the frame waits for that kernel. This thread does not. */
    GstBuffer *buffer = gst_gpu_buffer_new_wrapped (context, GST_MEMORY_FLAG_READONLY, pixels,
        WIDTH * HEIGHT, stream, pixels, take_back, &error);
    if (!buffer)
      break;
    GST_BUFFER_PTS (buffer) = number * GST_SECOND / 30;
    GST_BUFFER_DURATION (buffer) = GST_SECOND / 30;
    gst_app_src_push_buffer (GST_APP_SRC (src), buffer);
  }

  gst_app_src_end_of_stream (GST_APP_SRC (src));
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (GST_ELEMENT_BUS (pipeline),
      GST_CLOCK_TIME_NONE, (GstMessageType) (GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR && !error)
    gst_message_parse_error (end, &error, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  cudaFree (memory);
  return error ? fail (error->message) : 0;
}
