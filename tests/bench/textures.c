/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A 4K RGBA frame from GPU memory to a texture that OpenGL then reads. See docs/performance.md.
 *
 *   textures [WIDTH HEIGHT]
 */
#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>
#include <stdio.h>

#define WARM_UP 30 /* frames */
#define N_FRAMES 200

static const struct {
  const gchar *name, *upload, *download;
} contenders[] = {
  { "gst-gpu", "gpuupload", "gpudownload" },
  { "gst-gpu, through the host", "gpuupload",
      "gpudownload ! video/x-raw ! identity drop-allocation=true" },
  { "nvcodec", "cudaupload", "cudadownload" },
  { "nvcodec, told to make textures", "cudaupload", "cudadownload ! video/x-raw(memory:GLMemory)" },
};

typedef void (*CopyImage) (guint from, guint from_target, int from_level, int from_x, int from_y,
    int from_z, guint to, guint to_target, int to_level, int to_x, int to_y, int to_z, int width,
    int height, int depth);

/* Only the GL thread uses it while the pipeline plays. */
typedef struct {
  GstGLMemory *frame;
  guint copy;
  int count;
  gint64 start, end;
} Reader;

/* Copies the frame into a texture of the reader's own. */
static void
read_frame (GstGLContext *context, gpointer data)
{
  Reader *reader = data;
  const GstGLFuncs *gl = context->gl_vtable;
  const int width = gst_gl_memory_get_texture_width (reader->frame);
  const int height = gst_gl_memory_get_texture_height (reader->frame);
  const CopyImage copy = gst_gl_context_get_proc_address (context, "glCopyImageSubData");
  GstMapInfo map;

  if (reader->count == 0) {
    gl->GenTextures (1, &reader->copy);
    gl->BindTexture (GL_TEXTURE_2D, reader->copy);
    gl->TexImage2D (GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    gl->TexParameteri (GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  }
  if (!copy || !gst_memory_map (GST_MEMORY_CAST (reader->frame), &map, GST_MAP_READ | GST_MAP_GL))
    return;

  copy (*(const guint *) map.data, GL_TEXTURE_2D, 0, 0, 0, 0, reader->copy, GL_TEXTURE_2D, 0, 0, 0,
      0, width, height, 1);
  gl->Flush ();
  gst_memory_unmap (map.memory, &map);

  if (gl->GetError () != GL_NO_ERROR)
    return;
  if (++reader->count == WARM_UP || reader->count == WARM_UP + N_FRAMES) {
    gl->Finish ();
    *(reader->count == WARM_UP ? &reader->start : &reader->end) = g_get_monotonic_time ();
  }
}

static void
on_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, Reader *reader)
{
  reader->frame = GST_GL_MEMORY_CAST (gst_buffer_peek_memory (buffer, 0));
  gst_gl_context_thread_add (reader->frame->mem.context, read_frame, reader);
}

/* Returns the milliseconds for a frame, or 0. */
static double
measure (const gchar *line)
{
  g_autoptr (GstElement) pipeline =
      gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL);
  Reader reader = { .count = 0 };

  if (!pipeline)
    return 0;

  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_signal_connect (sink, "handoff", G_CALLBACK (on_frame), &reader);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  gst_message_unref (gst_bus_timed_pop_filtered (
      pipeline->bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return reader.end ? 1e-3 * (double) (reader.end - reader.start) / N_FRAMES : 0;
}

int
main (int argc, char **argv)
{
  gboolean has_ours = TRUE;

  gst_init (NULL, NULL);
  printf ("contender\tms a frame\n");
  for (gsize i = 0; i < G_N_ELEMENTS (contenders); i++) {
    g_autofree gchar *line = g_strdup_printf (
        "videotestsrc num-buffers=1 ! video/x-raw,format=RGBA,width=%s,height=%s ! %s ! "
        "imagefreeze num-buffers=%d ! %s ! glupload ! video/x-raw(memory:GLMemory) ! "
        "fakesink name=sink sync=false signal-handoffs=true",
        argc == 3 ? argv[1] : "3840", argc == 3 ? argv[2] : "2160", contenders[i].upload,
        WARM_UP + N_FRAMES, contenders[i].download);
    const double time = measure (line);

    if (time > 0)
      printf ("%s\t%.3f\n", contenders[i].name, time);
    else
      printf ("# not run: %s\n", contenders[i].name);
    fflush (stdout);
    has_ours &= time > 0 || !g_str_has_prefix (contenders[i].name, "gst-gpu");
  }
  return !has_ours;
}
