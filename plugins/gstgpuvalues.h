/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads and checks the values of gpuprocess that are lists or files. None is empty. Each function
 * sets its own field, and its error gives the cause alone. */
#pragma once

#include "process/settings.h"

/* @form shows the @count numbers, for an error. */
gboolean gst_gpu_read_list (
    const GValue *list, double *numbers, guint count, const gchar *form, GError **error);

gboolean gst_gpu_load_white_balance (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_undistort (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_perspective (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_remap (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_lut (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_kernel_location (
    GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_kernel_source (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_kernel_params (GstGpuSettings *settings, const GValue *value, GError **error);
gboolean gst_gpu_load_kernel_data (GstGpuSettings *settings, const GValue *value, GError **error);
