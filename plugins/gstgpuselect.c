/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuselect.h"

#include "gstgpuelements.h"

const gchar *
gst_gpu_default_device (void)
{
  const gchar *device = g_getenv ("GST_GPU_DEVICE");

  return device && *device ? device : "auto";
}

static GstGpuContext *
get_own_context (GstElement *element)
{
  g_autoptr (GstContext) selector = gst_element_get_context (element, GST_GPU_CONTEXT_TYPE);

  return selector ? gst_gpu_context_from_selector (selector) : NULL;
}

/* Returns whether to go on to the next pad. */
static gboolean
ask_peer (GstElement *element, GstPad *pad, gpointer unused)
{
  g_autoptr (GstQuery) query = gst_query_new_context (GST_GPU_CONTEXT_TYPE);
  GstContext *selector = NULL;

  if (gst_pad_peer_query (pad, query))
    gst_query_parse_context (query, &selector);
  if (selector)
    gst_element_set_context (element, selector);
  return !selector;
}

static GstGpuContext *
find_pipeline_context (GstElement *element)
{
  GstGpuContext *context = get_own_context (element);

  if (context)
    return context;

  if (gst_element_foreach_src_pad (element, ask_peer, NULL) &&
      (element->numsinkpads == 0 || gst_element_foreach_sink_pad (element, ask_peer, NULL)))
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_GPU_CONTEXT_TYPE));
  return get_own_context (element);
}

static void
announce (GstElement *element, GstGpuContext *context)
{
  GstContext *selector = gst_context_new (GST_GPU_CONTEXT_TYPE, FALSE);

  gst_gpu_context_store (context, selector);
  gst_element_set_context (element, selector);
  gst_element_post_message (element, gst_message_new_have_context (GST_OBJECT (element), selector));
}

static GstGpuContext *
open_best_device (GstElement *element, GError **error)
{
  g_autoptr (GError) no_gpu = NULL;
  GstGpuContext *context = gst_gpu_context_get ("cuda", &no_gpu);

  if (context)
    return context;

  context = gst_gpu_context_get ("cpu", error);
  if (context)
    GST_ELEMENT_WARNING (element, RESOURCE, NOT_FOUND,
        ("Running on the CPU, which is much slower. %s", no_gpu->message), (NULL));
  return context;
}

static gboolean
is_gpu (GstGpuContext *context)
{
  return g_str_has_prefix (gst_gpu_device_get_name (gst_gpu_context_get_device (context)), "cuda");
}

GstGpuContext *
gst_gpu_select_context (GstElement *element, const gchar *device, GError **error)
{
  g_autoptr (GstGpuContext) shared = find_pipeline_context (element);
  const gboolean any = g_str_equal (device, "auto");

  if (shared && (any || (g_str_equal (device, "cuda") && is_gpu (shared))))
    return g_steal_pointer (&shared);

  GstGpuContext *context =
      any ? open_best_device (element, error) : gst_gpu_context_get (device, error);
  if (context && !shared)
    announce (element, context);
  return context;
}

gboolean
gst_gpu_answer_context_query (GstElement *element, GstQuery *query)
{
  const gchar *type;

  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type (query, &type) ||
      !g_str_equal (type, GST_GPU_CONTEXT_TYPE))
    return FALSE;

  g_autoptr (GstContext) selector = gst_element_get_context (element, GST_GPU_CONTEXT_TYPE);
  if (selector)
    gst_query_set_context (query, selector);
  return selector != NULL;
}
