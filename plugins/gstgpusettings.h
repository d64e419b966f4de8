/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The properties of gpuprocess, which all live in a GstGpuSettings. */
#pragma once

#include "process/plan.h"

void gst_gpu_settings_install_properties (GObjectClass *klass);

/* Returns whether the output's size may have to change. */
gboolean gst_gpu_settings_set (GstGpuSettings *settings, guint id, const GValue *value);

void gst_gpu_settings_get (const GstGpuSettings *settings, guint id, GValue *value);
