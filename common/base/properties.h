/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Properties that several elements have. */
#pragma once

#include "device/device.h"

#define GST_TYPE_GPU_TRANSFER_MODE (gst_gpu_transfer_mode_get_type ())
GType gst_gpu_transfer_mode_get_type (void);

typedef enum {
  GST_GPU_TRANSFER_AUTO,
  GST_GPU_TRANSFER_DMA,
  GST_GPU_TRANSFER_MAPPED,
} GstGpuTransferMode;

GParamSpec *gst_gpu_param_spec_stats (void);
GParamSpec *gst_gpu_param_spec_max_in_flight (void);
GParamSpec *gst_gpu_param_spec_transfer_mode (void);

/* What a "max-in-flight" of @setting means for frames of @frame_size bytes. */
guint gst_gpu_resolve_max_in_flight (guint setting, gsize frame_size);

/* Whether a "transfer-mode" of @mode means zero-copy on @device. */
gboolean gst_gpu_resolve_is_mapped (GstGpuTransferMode mode, GstGpuDevice *device);

GParamSpec *gst_gpu_param_spec_device (void);
