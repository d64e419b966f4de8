/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpuoutcaps.h"

#include "memory/nvcodec.h"

gboolean
gst_gpu_out_caps_query (GstPad *pad, GstPad *other, GstQuery *query)
{
  const gboolean is_sink = GST_PAD_IS_SINK (pad);
  const GstGpuCapsMemory there = is_sink ? GST_GPU_DOWNLOAD_OUTPUTS : GST_GPU_CAPS_BOTH;
  g_autoptr (GstCaps) other_template = gst_pad_get_pad_template_caps (other);
  GstCaps *filter;

  gst_query_parse_caps (query, &filter);
  g_autoptr (GstCaps) peer_filter = filter ? gst_gpu_caps_move (filter, there, NULL) : NULL;
  g_autoptr (GstCaps) peer = gst_pad_peer_query_caps (other, peer_filter);
  g_autoptr (GstCaps) possible =
      gst_caps_intersect_full (peer, other_template, GST_CAPS_INTERSECT_FIRST);

  /* Anything there allows the first memory here, but only some of it the second. */
  g_autoptr (GstCaps) some =
      gst_gpu_caps_select (possible, is_sink ? GST_GPU_CAPS_HOST : GST_GPU_CAPS_GPU);
  g_autoptr (GstCaps) result = gst_gpu_caps_filter (
      gst_caps_merge (
          gst_gpu_caps_move (possible, is_sink ? GST_GPU_CAPS_GPU : GST_GPU_CAPS_HOST, NULL),
          gst_gpu_caps_move (some, is_sink ? GST_GPU_CAPS_HOST : GST_GPU_CAPS_NVCODEC, NULL)),
      filter);

  gst_query_set_caps_result (query, result);
  return TRUE;
}

gboolean
gst_gpu_out_caps_accept (GstPad *sinkpad, GstPad *srcpad, GstQuery *query)
{
  g_autoptr (GstCaps) template = gst_pad_get_pad_template_caps (sinkpad);
  GstCaps *caps;

  gst_query_parse_accept_caps (query, &caps);
  g_autoptr (GstCaps) moved = gst_gpu_out_caps_choose (srcpad, caps, FALSE);
  gst_query_set_accept_caps_result (query,
      gst_caps_can_intersect (caps, template) && gst_pad_peer_query_accept_caps (srcpad, moved));
  return TRUE;
}

static gboolean
names (const GstCaps *peer, GstGpuCapsMemory memory, const GstCaps *caps)
{
  g_autoptr (GstCaps) named = gst_gpu_caps_select (peer, memory);
  g_autoptr (GstCaps) moved = gst_gpu_caps_move (caps, memory, NULL);

  return gst_caps_can_intersect (named, moved);
}

static GstGpuCapsMemory
choose_memory (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host)
{
  if (!gst_gpu_caps_are_on_gpu (in_caps) || !gst_gpu_nvcodec_is_available ())
    return GST_GPU_CAPS_HOST;

  /* With no filter, or a peer that takes anything would seem to name every memory. */
  g_autoptr (GstCaps) peer = gst_pad_peer_query_caps (srcpad, NULL);

  /* A peer that takes our own memory is a gpuupload, so the trip to the host is meant. */
  if ((prefer_host || names (peer, GST_GPU_CAPS_GPU, in_caps)) &&
      names (peer, GST_GPU_CAPS_HOST, in_caps))
    return GST_GPU_CAPS_HOST;
  return names (peer, GST_GPU_CAPS_NVCODEC, in_caps) ? GST_GPU_CAPS_NVCODEC : GST_GPU_CAPS_HOST;
}

GstCaps *
gst_gpu_out_caps_choose (GstPad *srcpad, const GstCaps *in_caps, gboolean prefer_host)
{
  return gst_gpu_caps_move (in_caps, choose_memory (srcpad, in_caps, prefer_host), NULL);
}
