/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A user's kernel together with the values of its parameters. */
#pragma once

#include "kernels/gst/gpu/kernel.h"
#include "process/parsers/npy.h"
#include "process/user/program.h"

#define GST_GPU_MAX_ARRAYS 8

/* Never changes. Refcounted with g_atomic_rc_box_acquire(). */
typedef struct {
  GstGpuProgram *program;
  guint8 params[GPU_PARAMS_SIZE]; /* the kernel's struct, but for the addresses of its arrays */
  guint n_arrays;
  GstGpuArray *arrays[GST_GPU_MAX_ARRAYS];
  gsize array_offsets[GST_GPU_MAX_ARRAYS];
} GstGpuCustom;

/* Loads "name=file.npy,..." into a table of GstGpuArray by name. The error gives the cause alone.
 */
GHashTable *gst_gpu_arrays_load (const gchar *list, GError **error);

/* @values is "name=value,...". It and @arrays may be NULL. The error names the property. */
GstGpuCustom *gst_gpu_custom_new (
    GstGpuProgram *program, const gchar *values, GHashTable *arrays, GError **error);
void gst_gpu_custom_unref (GstGpuCustom *custom);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuCustom, gst_gpu_custom_unref)
