/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The custom stage, which runs the user's kernel. The element compiles what these properties give,
 * and puts the result into the settings' field "custom". */
#include "process/stages/stage.h"

static void
emit (GstGpuGraph *graph)
{
  const GstGpuCustom *custom = graph->settings->custom;

  if (!custom)
    return;

  graph->width = graph->geometry.to.w;
  graph->height = graph->geometry.to.h;
  gst_gpu_graph_add (
      graph, custom->program->is_full_form ? GST_GPU_OP_USER_PLANES : GST_GPU_OP_USER_PIXELS)
      ->custom = custom;
}

static gboolean
load_location (gpointer field, const GValue *value, GError **error)
{
  return (*(GstGpuSource **) field = gst_gpu_source_load (g_value_get_string (value), error)) !=
      NULL;
}

static gboolean
load_source (gpointer field, const GValue *value, GError **error)
{
  *(GstGpuSource **) field = gst_gpu_source_new ("kernel-source", g_value_get_string (value));
  return TRUE;
}

static gboolean
load_params (gpointer field, const GValue *value, GError **error)
{
  *(GRefString **) field = g_ref_string_new (g_value_get_string (value));
  return TRUE;
}

static gboolean
load_data (gpointer field, const GValue *value, GError **error)
{
  return (*(GHashTable **) field = gst_gpu_arrays_load (g_value_get_string (value), error)) != NULL;
}

static const GstGpuProperty properties[] = {
  { "kernel-location", "Kernel location",
      "A file with a kernel of your own: CUDA source, PTX or a fatbin",
      GST_GPU_SHARED_FIELD (kernel_location, g_atomic_rc_box_acquire, gst_gpu_source_unref),
      .load = load_location },
  { "kernel-source", "Kernel source", "The text of such a kernel, in place of a file",
      GST_GPU_SHARED_FIELD (kernel_source, g_atomic_rc_box_acquire, gst_gpu_source_unref),
      .load = load_source },
  { "kernel-params", "Kernel parameters", "The kernel's parameters, as name=value,...",
      GST_GPU_SHARED_FIELD (kernel_params, g_ref_string_acquire, g_ref_string_release),
      .load = load_params },
  { "kernel-data", "Kernel data", "The kernel's arrays, as name=file.npy,...",
      GST_GPU_SHARED_FIELD (kernel_data, g_hash_table_ref, g_hash_table_unref), .load = load_data },
  { "kernel-resizes", "Kernel resizes",
      "Skip scaling, and give the kernel an input and an output of different sizes",
      GST_GPU_FIELD (kernel_resizes, G_TYPE_BOOLEAN) },
  { NULL },
};

const GstGpuStage gst_gpu_stage_custom = { "custom", properties, emit };
