/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A user's kernel, from its text to the device. Errors give the cause, and leave it to the caller
 * to say of what. The objects never change, and are refcounted with g_atomic_rc_box_acquire(). */
#pragma once

#include "device/device.h"
#include "device/queue.h"

/* CUDA source, PTX or a fatbin. */
typedef struct {
  gchar *name;
  GBytes *contents; /* followed by a zero that is not counted */
} GstGpuSource;

GstGpuSource *gst_gpu_source_new (const gchar *name, const gchar *text);
GstGpuSource *gst_gpu_source_load (const gchar *path, GError **error);
void gst_gpu_source_unref (GstGpuSource *source);

/* An image for gst_gpu_module_new(). Slow if it @has_compiled. Needs no GPU. */
GBytes *gst_gpu_source_compile (
    const GstGpuSource *source, const GstGpuTarget *target, gboolean *has_compiled, GError **error);

typedef struct {
  const GstGpuKernel *kernel;
  gboolean is_full_form;
  gboolean uses_previous;
  guint block[2];
  gchar *declarations; /* what GPU_PARAMS holds */

  GstGpuModule *module;
  GstGpuFence *last_use; /* set by the engine as it lets go; the end waits for it */
} GstGpuProgram;

GstGpuProgram *gst_gpu_program_new (
    GstGpuDevice *device, const GstGpuSource *source, gboolean *has_compiled, GError **error);
void gst_gpu_program_unref (GstGpuProgram *program);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuSource, gst_gpu_source_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstGpuProgram, gst_gpu_program_unref)
