/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/selection.h"

#include "interop/interop.h"
#include "memory/log.h"

GstGpuContext *
gst_gpu_get_selected_context (GstElement *element)
{
  g_autoptr (GstContext) selector = gst_element_get_context (element, GST_GPU_CONTEXT_TYPE);

  return selector ? gst_gpu_context_from_selector (selector) : NULL;
}

/* Returns a reference to the GstContext that the peer of @pad answers with, or NULL. */
static GstContext *
query_selector (GstPad *pad)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_GPU_CONTEXT_TYPE);
  GstContext *selector = NULL;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &selector);
  return selector ? gst_context_ref (selector) : NULL;
}

GstGpuContext *
gst_gpu_ask_peer_for_context (GstPad *pad)
{
  g_autoptr (GstContext) selector = query_selector (pad);

  return selector ? gst_gpu_context_from_selector (selector) : NULL;
}

/* Returns whether to go on to the next pad. */
static gboolean
ask_peer (GstElement *element, GstPad *pad, gpointer unused)
{
  g_autoptr (GstContext) selector = query_selector (pad);

  if (selector)
    gst_element_set_context (element, selector);
  return !selector;
}

static GstGpuContext *
find_pipeline_context (GstElement *element)
{
  GstGpuContext *context = gst_gpu_get_selected_context (element);

  if (context)
    return context;

  if (gst_element_foreach_src_pad (element, ask_peer, NULL) &&
      (element->numsinkpads == 0 || gst_element_foreach_sink_pad (element, ask_peer, NULL)))
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_GPU_CONTEXT_TYPE));
  return gst_gpu_get_selected_context (element);
}

/* Takes over @selector, which may be NULL. */
static void
announce (GstElement *element, GstContext *selector)
{
  if (selector) {
    gst_element_set_context (element, selector);
    gst_element_post_message (
        element, gst_message_new_have_context (GST_OBJECT (element), selector));
  }
}

/* Offers @context to each library that the pipeline has no context for. A decoder that decodebin
 * plugs asks the pipeline, because it is not linked yet. */
static void
share_with_neighbours (GstElement *element, GstGpuContext *context)
{
  GST_GPU_FOREACH_INTEROP (interop) {
    g_autoptr (GstContext) earlier =
        interop->share ? gst_element_get_context (element, interop->context_type) : NULL;

    if (interop->share && !earlier)
      announce (element, interop->share (context));
  }
}

static GstGpuContext *
open_best_device (GstElement *element, GError **error)
{
  g_autoptr (GError) no_gpu = NULL;
  GstGpuContext *context = gst_gpu_context_get_best (&no_gpu, error);

  if (context && no_gpu)
    GST_ELEMENT_WARNING (element, RESOURCE, NOT_FOUND,
        ("Running on the CPU, which is much slower. %s", no_gpu->message), (NULL));
  return context;
}

static gboolean
is_gpu (GstGpuContext *context)
{
  return g_str_has_prefix (gst_gpu_context_get_device_name (context), "cuda");
}

GstGpuContext *
gst_gpu_select_context (
    GstElement *element, const gchar *device, const gchar **reason, GError **error)
{
  g_autoptr (GstGpuContext) shared = find_pipeline_context (element);
  const gboolean any = g_str_equal (device, "auto");

  GstGpuContext *context;

  if (shared && (any || (g_str_equal (device, "cuda") && is_gpu (shared)))) {
    *reason = "the pipeline already uses it";
    context = gst_object_ref (shared);
  } else if (any) {
    context = open_best_device (element, error);
    *reason = context && is_gpu (context) ? "it is the first GPU" : "no GPU can be used";
  } else {
    *reason = "the device property or GST_GPU_DEVICE names it";
    context = gst_gpu_context_get (device, error);
  }

  if (context && !shared)
    announce (element, gst_gpu_context_to_selector (context, FALSE));
  if (context)
    share_with_neighbours (element, context);
  return context;
}

gboolean
gst_gpu_query_asks_for_context (GstQuery *query, const gchar *wanted)
{
  const gchar *type;

  return GST_QUERY_TYPE (query) == GST_QUERY_CONTEXT &&
      gst_query_parse_context_type (query, &type) && g_str_equal (type, wanted);
}

static gboolean
answer (GstElement *element, GstQuery *query, const gchar *type)
{
  g_autoptr (GstContext) selector = gst_element_get_context (element, type);

  if (selector)
    gst_query_set_context (query, selector);
  return selector != NULL;
}

gboolean
gst_gpu_answer_context_query (GstElement *element, GstQuery *query)
{
  return gst_gpu_query_asks_for_context (query, GST_GPU_CONTEXT_TYPE) &&
      answer (element, query, GST_GPU_CONTEXT_TYPE);
}

gboolean
gst_gpu_answer_neighbour_query (GstElement *element, const gchar *device, GstQuery *query)
{
  GST_GPU_FOREACH_INTEROP (interop) {
    if (!interop->share || !gst_gpu_query_asks_for_context (query, interop->context_type))
      continue;

    /* A failure is reported when the element starts. */
    const gchar *reason;
    g_autoptr (GstGpuContext) context = gst_gpu_select_context (element, device, &reason, NULL);
    return context && answer (element, query, interop->context_type);
  }
  return FALSE;
}
