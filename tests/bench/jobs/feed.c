/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/jobs/feed.h"

#include <dlfcn.h>
#include <gst/gpu/gpu.h>
#include <math.h>

#include "support/picture.h"

/* This many bytes pass between two uses of a frame: over twice the cache of an H100 or H200. */
#define CACHE_SPAN ((gsize) 128 << 20)
#define LONGEST_RING 128

struct Feed {
  FeedOptions options;
  GstElement *pipeline, *filter;
  GstPad *uploaded; /* the uploader's source pad */
  GstBuffer *source;
  GPtrArray *inputs;
  guint n_pushed;
  GQueue outputs; /* oldest first */
  guint n_held;   /* the most outputs to keep */
  GstCaps *in_caps, *out_caps;
};

static guint
get_ring_length (const Feed *feed, gsize bytes)
{
  return feed->options.is_cold ? (guint) CLAMP (CACHE_SPAN / bytes + 1, 2, LONGEST_RING) : 1;
}

static gboolean
report (const Feed *feed, const gchar *fallback)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (feed->pipeline);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;

  if (message)
    gst_message_parse_error (message, &error, NULL);
  g_printerr ("%s failed: %s\n", feed->options.is_peer ? "nvcodec" : "The pipeline",
      error ? error->message : fallback);
  return FALSE;
}

static GstPadProbeReturn
catch_input (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  const Feed *feed = data;

  g_ptr_array_add (feed->inputs, gst_buffer_ref (GST_PAD_PROBE_INFO_BUFFER (info)));
  return GST_PAD_PROBE_DROP;
}

static void
catch_output (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data)
{
  Feed *feed = data;

  gst_clear_caps (&feed->out_caps);
  feed->out_caps = gst_pad_get_current_caps (pad);
  g_queue_push_tail (&feed->outputs, gst_buffer_ref (buffer));
  while (feed->outputs.length > feed->n_held)
    gst_buffer_unref (g_queue_pop_head (&feed->outputs));
}

/* Returns the frame @plain with the job's padding. */
static GstBuffer *
lay_out (const Job *job, GstBuffer *plain)
{
  const GstGpuLayout *layout = &job->in.layout;
  gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 }, size = 0;
  gint strides[GST_VIDEO_MAX_PLANES] = { 0 };

  if (job->pad == 0 && job->gap == 0)
    return gst_buffer_ref (plain);

  for (guint p = 0; p < layout->n_planes; p++) {
    offsets[p] = p ? size + job->gap : 0;
    strides[p] = (gint) layout->planes[p].stride + job->pad;
    size = offsets[p] + (gsize) strides[p] * layout->planes[p].rows;
  }

  guint8 *data = g_malloc0 (size);
  for (guint p = 0; p < layout->n_planes; p++) {
    const GstGpuPlane *plane = &layout->planes[p];

    for (gsize y = 0; y < plane->rows; y++)
      gst_buffer_extract (plain, plane->offset + y * plane->stride,
          data + offsets[p] + y * strides[p], plane->row_size);
  }

  GstBuffer *padded = gst_buffer_new_wrapped (data, size);
  gst_buffer_add_video_meta_full (padded, GST_VIDEO_FRAME_FLAG_NONE, layout->format->format,
      layout->width, layout->height, layout->n_planes, offsets, strides);
  return padded;
}

static gboolean
upload (Feed *feed, const Job *job, GstPad *entry)
{
  g_autoptr (GstBuffer) frame = lay_out (job, feed->source);
  const guint count = get_ring_length (feed, job->in.layout.size);
  GstFlowReturn flow = GST_FLOW_OK;
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  if (gst_element_set_state (feed->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE ||
      !gst_pad_send_event (entry, gst_event_new_stream_start ("noise")) ||
      !gst_pad_send_event (entry, gst_event_new_caps (job->in_caps)) ||
      !gst_pad_send_event (entry, gst_event_new_segment (&segment)))
    return report (feed, "It does not take the input's caps.");

  const gulong probe =
      gst_pad_add_probe (feed->uploaded, GST_PAD_PROBE_TYPE_BUFFER, catch_input, feed, NULL);
  for (guint i = 0; i < count && flow == GST_FLOW_OK; i++)
    flow = gst_pad_chain (entry, gst_buffer_ref (frame));
  gst_pad_remove_probe (feed->uploaded, probe);

  feed->in_caps = gst_pad_get_current_caps (feed->uploaded);
  return feed->inputs->len == count || report (feed, "A frame was not uploaded.");
}

static void
set_filter (const Feed *feed, const GstCaps *caps)
{
  g_autoptr (GstCaps) wanted = gst_caps_copy (caps);

  gst_caps_set_features_simple (wanted,
      gst_caps_features_from_string (
          feed->options.is_peer ? "memory:CUDAMemory" : GST_CAPS_FEATURE_MEMORY_GPU));
  g_object_set (feed->filter, "caps", wanted, NULL);
}

Feed *
feed_new (const Job *job, const gchar *properties, const FeedOptions *options)
{
  /* Each feed has other noise, so that an output which is left over cannot pass the check. */
  static guint32 seed;
  g_autofree gchar *line = g_strdup_printf ("%s name=upload ! %s %s ! capsfilter name=filter ! "
                                            "fakesink name=sink sync=false async=false "
                                            "enable-last-sample=false signal-handoffs=true",
      options->is_peer ? "cudaupload" : "gpuupload",
      options->is_peer        ? "cudaconvertscale"
          : job->is_tensor    ? "gputensor"
          : job->deinterlaces ? "gpudeinterlace"
                              : "gpuprocess",
      properties);
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_parse_launch_full (line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);

  if (!pipeline) {
    g_printerr ("Cannot make \"%s\": %s\n", line, error ? error->message : "");
    return NULL;
  }

  g_autoptr (GstElement) uploader = gst_bin_get_by_name (GST_BIN (pipeline), "upload");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstPad) entry = gst_element_get_static_pad (uploader, "sink");
  g_autoptr (Feed) feed = g_new (Feed, 1);

  *feed = (Feed){
    .options = *options,
    .pipeline = gst_object_ref_sink (pipeline),
    .filter = gst_bin_get_by_name (GST_BIN (pipeline), "filter"),
    .uploaded = gst_element_get_static_pad (uploader, "src"),
    .source = noise_buffer_new (job->in.layout.size, seed++),
    .inputs = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref),
  };
  g_signal_connect (sink, "handoff", G_CALLBACK (catch_output), feed);
  set_filter (feed, job->out_caps);
  if (!upload (feed, job, entry))
    return NULL;

  /* The deinterlacer holds one frame back. */
  if (job->deinterlaces)
    gst_pad_push (feed->uploaded, gst_buffer_ref (feed->inputs->pdata[feed->inputs->len - 1]));
  return g_steal_pointer (&feed);
}

static void
drop_outputs (Feed *feed)
{
  g_queue_clear_full (&feed->outputs, (GDestroyNotify) gst_buffer_unref);
}

void
feed_free (Feed *feed)
{
  drop_outputs (feed);
  g_ptr_array_unref (feed->inputs);
  gst_element_set_state (feed->pipeline, GST_STATE_NULL);
  gst_object_unref (feed->uploaded);
  gst_object_unref (feed->filter);
  gst_object_unref (feed->pipeline);
  gst_buffer_unref (feed->source);
  gst_clear_caps (&feed->in_caps);
  gst_clear_caps (&feed->out_caps);
  g_free (feed);
}

/* nvcodec works in a CUDA context of its own. Its library is not linked, because the benchmark
 * must run on other versions of GStreamer than it was built with. */
gboolean
feed_wait_for_peer (GstBuffer *output)
{
  /* This is the public start of GstCudaMemory. */
  const struct {
    GstMemory parent;
    GstObject *context;
  } *memory = (gconstpointer) gst_buffer_peek_memory (output, 0);
  static gpointer (*get_handle) (GstObject *);

  if (!get_handle) {
    gpointer library = dlopen ("libgstcuda-1.0.so.0", RTLD_NOW);

    get_handle = library ? dlsym (library, "gst_cuda_context_get_handle") : NULL;
  }
  return get_handle && gst_memory_is_type (gst_buffer_peek_memory (output, 0), "gst.cuda.memory") &&
      stopwatch_wait (get_handle (memory->context));
}

/* Returns where the frame starts. On the cpu device, this also waits until it has been written. */
static guint8 *
find_frame (GstBuffer *buffer, const GstCaps *caps)
{
  GstGpuPlanes planes;

  if (!gst_gpu_planes_borrow (&planes, buffer, caps, GST_MAP_READ, NULL, NULL))
    return NULL;

  guint8 *address = (guint8 *) planes.address[0];
  return gst_gpu_planes_give_back (&planes, NULL, NULL) ? address : NULL;
}

static gboolean
push_frame (gpointer data)
{
  Feed *feed = data;
  GstBuffer *input = feed->inputs->pdata[feed->n_pushed++ % feed->inputs->len];
  const GstFlowReturn flow = gst_pad_push (feed->uploaded, gst_buffer_ref (input));
  GstBuffer *output = feed_get_output (feed);

  if (flow != GST_FLOW_OK || !output)
    return report (feed, flow != GST_FLOW_OK ? gst_flow_get_name (flow) : "No frame came out.");

  const gboolean ended = feed->options.is_peer ? feed_wait_for_peer (output)
      : feed->options.on_gpu                   ? stopwatch_wait (NULL)
                                               : find_frame (output, feed->out_caps) != NULL;
  return ended || report (feed, "Cannot wait for the frame.");
}

/* Fills the ring of outputs, and uses every input once, because nvcodec uploads on first use. */
static gboolean
warm_up (Feed *feed)
{
  if (!push_frame (feed))
    return FALSE;

  feed->n_held = get_ring_length (
      feed, gst_buffer_get_size (feed->source) + gst_buffer_get_size (feed_get_output (feed)));
  for (guint i = 0; i <= feed->n_held || feed->n_pushed < feed->inputs->len; i++) {
    if (!push_frame (feed))
      return FALSE;
  }
  return TRUE;
}

Reading
feed_measure (Feed *feed, const GstCaps *caps, int n_frames)
{
  drop_outputs (feed);
  feed->n_held = 1;
  set_filter (feed, caps);
  if (feed->options.warms_up && !warm_up (feed))
    return NO_READING;
  return stopwatch_measure (push_frame, feed, n_frames);
}

typedef struct {
  void (*call) (const guint8 *src, guint8 *dst);
  guint8 *inputs[LONGEST_RING], *outputs[LONGEST_RING];
  guint n_inputs, n_outputs, count;
} Calls;

static gboolean
make_call (gpointer data)
{
  Calls *calls = data;
  const guint8 *src = calls->inputs[calls->count % calls->n_inputs];
  guint8 *dst = calls->outputs[calls->count++ % calls->n_outputs];

  if (!src || !dst)
    return FALSE;
  calls->call (src, dst);
  return stopwatch_wait (NULL);
}

Reading
feed_measure_call (Feed *feed, void (*call) (const guint8 *src, guint8 *dst), int n_frames)
{
  Calls calls = { .call = call, .n_inputs = feed->inputs->len, .n_outputs = feed->outputs.length };

  for (guint i = 0; i < calls.n_inputs; i++)
    calls.inputs[i] = find_frame (feed->inputs->pdata[i], feed->in_caps);
  for (guint i = 0; i < calls.n_outputs; i++)
    calls.outputs[i] = find_frame (g_queue_peek_nth (&feed->outputs, i), feed->out_caps);

  /* The first round is the warm-up. */
  stopwatch_measure (make_call, &calls, (int) calls.n_inputs);
  return stopwatch_measure (make_call, &calls, n_frames);
}

GstBuffer *
feed_get_source (const Feed *feed)
{
  return feed->source;
}

GstBuffer *
feed_get_output (Feed *feed)
{
  return g_queue_peek_tail (&feed->outputs);
}

const GstCaps *
feed_get_output_caps (const Feed *feed)
{
  return feed->out_caps;
}
