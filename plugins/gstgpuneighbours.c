/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuneighbours.h"

#include "memory/allocator.h"

/* A pipeline can have a loop. */
#define MOST_STEPS 256

gboolean
gst_gpu_is_our_element (gpointer object)
{
  GstElementFactory *factory = GST_IS_ELEMENT (object) ? gst_element_get_factory (object) : NULL;

  return factory &&
      g_strcmp0 (gst_plugin_feature_get_plugin_name (GST_PLUGIN_FEATURE (factory)), "gpu") == 0;
}

/* Has each linked pad that @pads gives wait its turn. Takes over @pads. */
static void
add_peers (GQueue *peers, GstIterator *pads)
{
  for (GValue item = G_VALUE_INIT; pads && gst_iterator_next (pads, &item) == GST_ITERATOR_OK;
       g_value_unset (&item)) {
    GstPad *peer = gst_pad_get_peer (g_value_get_object (&item));

    if (peer)
      g_queue_push_tail (peers, peer);
  }
  if (pads)
    gst_iterator_free (pads);
}

gchar *
gst_gpu_find_far_end (GstElement *element, GstPadDirection direction)
{
  GQueue peers = G_QUEUE_INIT;
  gboolean found_ours = FALSE;
  gchar *name = NULL;

  add_peers (&peers,
      direction == GST_PAD_SRC ? gst_element_iterate_src_pads (element)
                               : gst_element_iterate_sink_pads (element));
  for (int step = 0; step < MOST_STEPS && peers.length > 0 && !found_ours; step++) {
    g_autoptr (GstPad) pad = g_queue_pop_head (&peers);
    g_autoptr (GstObject) parent = gst_pad_get_parent (pad);

    found_ours = gst_gpu_is_our_element (parent);
    if (GST_IS_ELEMENT (parent)) {
      g_free (name);
      name = gst_object_get_name (parent);
    }
    add_peers (&peers, gst_pad_iterate_internal_links (pad));
  }
  g_queue_clear_full (&peers, gst_object_unref);
  if (found_ours)
    g_clear_pointer (&name, g_free);
  return name;
}

gchar *
gst_gpu_explain_staging (GstElement *element, GstBuffer *input, gboolean offered_pool)
{
  const GstAllocator *allocator =
      gst_buffer_n_memory (input) > 0 ? gst_buffer_peek_memory (input, 0)->allocator : NULL;
  const gchar *type = allocator ? allocator->mem_type : "unknown";

  if (g_str_equal (G_OBJECT_TYPE_NAME (element), "GstGpuDownload"))
    return g_strdup ("downstream's own pool has memory that cannot be pinned; put identity "
                     "drop-allocation=true after it, to use the pinned pool");
  if (g_str_equal (type, "GPUMemory"))
    return NULL;

  return g_strdup_printf ("upstream %s, and its memory (%s) %s; have it write into the pool, or "
                          "reuse a few buffers of system memory",
      offered_pool ? "did not use the pinned pool that it was offered"
                   : "never asked for the pinned pool",
      type, input->pool ? "cannot be pinned" : "is new for every frame or cannot be pinned");
}
