/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties of gpuprocess, which all live in a GstGpuSettings. */
#pragma once

#include "process/settings.h"

void gst_gpu_settings_install_properties (GObjectClass *klass);

/* gputensor has these two as well. */
GParamSpec *gst_gpu_param_spec_scale_method (GParamFlags flags);
GParamSpec *gst_gpu_param_spec_antialias (GParamFlags flags);

/* Whether the output's caps may have to change with this property. */
gboolean gst_gpu_settings_is_framing (guint id);

/* For the properties that are one number, which GObject has checked. They serve any struct whose
 * properties have for their @id one more than their field's offset. */
void gst_gpu_settings_set (gpointer settings, guint id, const GValue *value);
void gst_gpu_settings_get (gconstpointer settings, guint id, GValue *value);

/* Whether a property is instead a list or a file, and so can turn out to be bad. */
gboolean gst_gpu_settings_is_loaded (const GParamSpec *pspec);

/* Sets such a property in @loaded, which has the defaults. Slow: it may read a file. */
gboolean gst_gpu_settings_load (
    GstGpuSettings *loaded, const GParamSpec *pspec, const GValue *value, GError **error);

/* Exchanges the field of such a property. */
void gst_gpu_settings_swap (GstGpuSettings *a, GstGpuSettings *b, const GParamSpec *pspec);
