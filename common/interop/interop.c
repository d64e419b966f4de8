/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "interop/interop.h"

static gpointer
find_available (gpointer unused)
{
  static const GstGpuInterop *const all[] = { &gst_gpu_nvcodec_interop, &gst_gpu_gl_interop };
  static const GstGpuInterop *available[G_N_ELEMENTS (all) + 1];

  for (gsize i = 0, count = 0; i < G_N_ELEMENTS (all); i++) {
    if (!all[i]->is_available || all[i]->is_available ())
      available[count++] = all[i];
  }
  return available;
}

const GstGpuInterop *const *
gst_gpu_interop_list (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, find_available, NULL);
}

const GstGpuInterop *
gst_gpu_interop_for_features (const GstCapsFeatures *features)
{
  GST_GPU_FOREACH_INTEROP (interop) {
    if (!gst_caps_features_is_any (features) &&
        gst_caps_features_contains (features, interop->feature))
      return interop;
  }
  return NULL;
}

const GstGpuInterop *
gst_gpu_interop_for_buffer (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_n_memory (buffer) > 0 ? gst_buffer_peek_memory (buffer, 0) : NULL;

  GST_GPU_FOREACH_INTEROP (interop) {
    if (memory && memory->allocator && interop->owns (memory))
      return interop;
  }
  return NULL;
}

gboolean
gst_gpu_interop_is_sync_meta (const GstMeta *meta)
{
  GST_GPU_FOREACH_INTEROP (interop) {
    if (g_strcmp0 (g_type_name (meta->info->api), interop->sync_meta) == 0)
      return TRUE;
  }
  return FALSE;
}
