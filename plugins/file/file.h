/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpufilesrc and gpufilesink have in common: most of their properties, and their way to a
 * device. */
#pragma once

#include "base/executor.h"
#include "storage/store.h"

enum {
  GST_GPU_FILE_PROP_LOCATION = 1,
  GST_GPU_FILE_PROP_IO,
  GST_GPU_FILE_PROP_ACTIVE_IO,
  GST_GPU_FILE_PROP_PACKING,
  GST_GPU_FILE_PROP_ALIGNMENT,
  GST_GPU_FILE_PROP_STATS,
  GST_GPU_FILE_N_PROPS,
};

typedef struct {
  GstElement *element;
  GstGpuExecutor *executor;

  /* Under the element's object lock. */
  gchar *location;
  GstGpuIo io;
  GstGpuActiveIo active_io;
  GstGpuPacking packing;
  guint alignment;

  /* From start to stop. */
  GstGpuStore *store;
} GstGpuFile;

void gst_gpu_file_install_properties (GObjectClass *klass);
void gst_gpu_file_init (GstGpuFile *file, GstElement *element);
void gst_gpu_file_finalize (GstGpuFile *file);
void gst_gpu_file_set_property (GstGpuFile *file, guint id, const GValue *value, GParamSpec *pspec);
void gst_gpu_file_get_property (GstGpuFile *file, guint id, GValue *value, GParamSpec *pspec);

gboolean gst_gpu_file_open (GstGpuFile *file, gboolean writable, GError **error);

/* Chooses the way to the device of @context, and posts which it is and why. The log gives
 * @why_there as the reason for that device. */
gboolean gst_gpu_file_attach (
    GstGpuFile *file, GstGpuContext *context, const gchar *why_there, GError **error);

void gst_gpu_file_close (GstGpuFile *file);
