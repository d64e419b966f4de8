/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/properties.h"

#include <gst/gst.h>

#define MOST_IN_FLIGHT 64

GType
gst_gpu_transfer_mode_get_type (void)
{
  static const GEnumValue values[] = {
    { GST_GPU_TRANSFER_AUTO, "Mapped if the GPU shares the host's memory, else DMA", "auto" },
    { GST_GPU_TRANSFER_DMA, "The copy engines move each frame", "dma" },
    { GST_GPU_TRANSFER_MAPPED, "Kernels read or write pinned host memory directly", "mapped" },
    { 0 },
  };
  static GType type;

  if (g_once_init_enter (&type))
    g_once_init_leave (&type, g_enum_register_static ("GstGpuTransferMode", values));
  return type;
}

GParamSpec *
gst_gpu_param_spec_stats (void)
{
  return g_param_spec_boxed ("stats", "Statistics", "Counters since the element started",
      GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
}

GParamSpec *
gst_gpu_param_spec_max_in_flight (void)
{
  return g_param_spec_uint ("max-in-flight", "Maximum in flight",
      "Most frames queued at once (0 = choose by frame size, 1 = wait for each copy)", 0,
      MOST_IN_FLIGHT, 0, G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING | G_PARAM_STATIC_STRINGS);
}

GParamSpec *
gst_gpu_param_spec_transfer_mode (void)
{
  return g_param_spec_enum ("transfer-mode", "Transfer mode", "How frames cross the link",
      GST_TYPE_GPU_TRANSFER_MODE, GST_GPU_TRANSFER_AUTO,
      G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS);
}

guint
gst_gpu_resolve_max_in_flight (guint setting, gsize frame_size)
{
  if (setting > 0)
    return setting;

  /* Four frames keep three stages busy through a late wake-up. Small frames are gone sooner than a
   * thread wakes, so they need more; huge ones take long enough with fewer, and memory is short. */
  const gsize size = MAX (frame_size, 1);
  const gsize busy = CLAMP (((gsize) 16 << 20) / size, 4, 16);
  const gsize affordable = MAX (((gsize) 512 << 20) / size, 2);
  return (guint) MIN (busy, affordable);
}

gboolean
gst_gpu_resolve_is_mapped (GstGpuTransferMode mode, GstGpuDevice *device)
{
  return mode == GST_GPU_TRANSFER_MAPPED ||
      (mode == GST_GPU_TRANSFER_AUTO && gst_gpu_device_shares_host_memory (device));
}

GParamSpec *
gst_gpu_param_spec_device (void)
{
  return g_param_spec_string ("device", "Device",
      "auto, cuda, cuda:N or cpu. GST_GPU_DEVICE sets the default", "auto",
      G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY | G_PARAM_STATIC_STRINGS);
}
